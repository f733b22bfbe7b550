//! What a run has spent, and whether its budget has room for one more call.

use std::collections::BTreeMap;
use std::time::Duration;

use redraft_agents::Request;
use redraft_graph::Budget;
use serde::{Deserialize, Serialize};

use super::TaskId;
use crate::Usage;
use crate::models::Terms;

/// The cap on an answer, where a budget needs one and neither the flow nor the price table has it.
const ASSUMED_CAP: u32 = 8_192;
/// The lowest cap that a budget sets, since the Responses API refuses any lower.
const LEAST_CAP: u32 = 16;
/// What a chat template may add to each message, and to the request.
const TOKENS_PER_MESSAGE: usize = 24;

/// The most that any provider counts for an image that a model is shown.
const TOKENS_PER_IMAGE: usize = 50_000;

/// An amount of each thing that a budget limits per call.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Spend {
    pub calls: u64,
    pub tokens: u64,
    pub usd: f64,
}

impl std::ops::Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            calls: self.calls + other.calls,
            tokens: self.tokens.saturating_add(other.tokens),
            usd: self.usd + other.usd,
        }
    }
}

impl std::iter::Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), |sum, spend| sum + spend)
    }
}

impl std::ops::Sub for Spend {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self {
            calls: self.calls - other.calls,
            tokens: self.tokens.saturating_sub(other.tokens),
            usd: self.usd - other.usd,
        }
    }
}

impl Spend {
    /// What `budget` has left after this.
    pub(crate) fn leaves(self, budget: Budget) -> Budget {
        Budget {
            calls: budget.calls.map(|limit| limit.saturating_sub(self.calls)),
            tokens: budget.tokens.map(|limit| limit.saturating_sub(self.tokens)),
            usd: budget.usd.map(|limit| (limit - self.usd).max(0.0)),
            time: budget.time,
        }
    }

    /// All that `budget` allows, of the things that it limits.
    pub(crate) fn all_of(budget: Budget) -> Self {
        Self {
            calls: budget.calls.unwrap_or_default(),
            tokens: budget.tokens.unwrap_or_default(),
            usd: budget.usd.unwrap_or_default(),
        }
    }
}

/// The most that one call can take.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Reservation {
    pub spend: Spend,
    /// Whether the cap on its answer was lowered to fit.
    pub squeezed: bool,
    /// Whether a limit on tokens or dollars set it aside.
    #[serde(default)]
    pub is_limited: bool,
}

impl Reservation {
    /// Together with what a batch's budget has then reserved for the same call.
    pub(crate) fn within(self, shared: Self) -> Self {
        let squeezed = self.squeezed || shared.squeezed;
        Self { squeezed, is_limited: self.is_limited || shared.is_limited, ..shared }
    }

    /// What the call is charged if it is abandoned. A worst case that no limit asked for would
    /// swallow a budget that is only given later.
    pub(crate) fn stake(&self) -> Spend {
        if self.is_limited { self.spend } else { Spend { calls: 1, ..Spend::default() } }
    }

    /// Leaves out input that was never sent.
    pub(crate) fn hand_back(&mut self, tokens: u64, terms: &Terms) {
        self.spend.tokens = self.spend.tokens.saturating_sub(tokens);
        let usd = terms.facts.price.unwrap_or_default().at_most(tokens, 0);
        self.spend.usd = (self.spend.usd - usd).max(0.0);
    }
}

pub(crate) enum Admission {
    Granted(Reservation),
    /// Calls in flight may hand back enough.
    Later,
    Refused,
}

/// `Key` tells the calls in flight apart.
#[derive(Default)]
pub(crate) struct Ledger<Key = TaskId> {
    pub budget: Budget,
    pub usage: Usage,
    /// The run's working clock, which stands still while it waits.
    pub time: Duration,
    /// Set once something did not fit. Nothing new starts after that.
    pub is_spent: bool,
    charged: Spend,
    reserved: BTreeMap<Key, Spend>,
    /// The sum of `reserved`.
    held: Spend,
}

impl<Key: Ord + Default> Ledger<Key> {
    /// A ledger for many runs, which have spent `charged` so far.
    pub(crate) fn shared(budget: Budget, charged: Spend) -> Self {
        Self { budget, charged, ..Self::default() }
    }

    /// Begins a stretch of work, with these limits in place of the old.
    pub(super) fn reopen(&mut self, budget: Budget) {
        (self.budget, self.is_spent) = (budget.or(self.budget), false);
        (self.reserved, self.held) = Default::default();
    }

    pub(super) fn time_left(&self) -> Option<Duration> {
        self.budget.time.map(|limit| limit.saturating_sub(self.time))
    }

    /// Reserves the call's worst case, lowering its cap to what is left. While other calls are in
    /// flight it waits for them instead, since a reply that is cut off is paid for in vain.
    /// `backlog` is the bytes of input that the request does not hold.
    pub(crate) fn admit(
        &mut self,
        task: Key,
        request: &mut Request,
        backlog: u64,
        terms: &Terms,
    ) -> Admission {
        let (input, price) =
            (most_input_tokens(request) + backlog, terms.facts.price.unwrap_or_default());
        let known_cap = request.max_tokens.or(terms.facts.max_output_tokens);
        let full_cap = known_cap.unwrap_or(ASSUMED_CAP);
        let is_limited = self.budget.tokens.is_some() || self.budget.usd.is_some();
        let is_counted = is_limited || self.budget.calls.is_some();
        let taken = self.taken();

        let cap = match self.room_for_output(taken, input, terms).min(full_cap) {
            _ if self.budget.calls.is_some_and(|limit| taken.calls >= limit) => 0,
            room if room == full_cap => room,
            // An image cannot be cut short.
            room @ LEAST_CAP.. if self.reserved.is_empty() && request.image.is_none() => room,
            _ => 0,
        };
        if cap == 0 {
            return if self.reserved.is_empty() { Admission::Refused } else { Admission::Later };
        }
        if cap < full_cap || (is_limited && known_cap.is_none()) {
            request.max_tokens = Some(cap);
        }
        let spend = Spend {
            calls: 1,
            tokens: input + u64::from(cap),
            usd: price.at_most(input, cap.into()),
        };
        if is_counted {
            self.reserve(task, spend);
        }
        Admission::Granted(Reservation { spend, squeezed: cap < full_cap, is_limited })
    }

    /// Reserves one of `parts` equal parts of what is unspent, unless others hold too much of it.
    pub(crate) fn set_aside(&mut self, key: Key, parts: u32) -> Option<Budget> {
        let (left, free) = (self.charged.leaves(self.budget), self.taken().leaves(self.budget));
        let part = Budget {
            calls: left.calls.map(|calls| calls.div_ceil(parts.into())),
            tokens: left.tokens.map(|tokens| tokens.div_ceil(parts.into())),
            usd: left.usd.map(|usd| usd / f64::from(parts)),
            time: None,
        };
        let fits = part.calls <= free.calls && part.tokens <= free.tokens && part.usd <= free.usd;
        fits.then(|| self.reserve(key, Spend::all_of(part))).map(|()| part)
    }

    pub(crate) fn has_no_calls_left(&self) -> bool {
        self.charged.leaves(self.budget).calls == Some(0)
    }

    fn taken(&self) -> Spend {
        self.charged + self.held
    }

    /// The longest answer that fits in what is left.
    #[expect(
        clippy::cast_possible_truncation,
        clippy::cast_sign_loss,
        reason = "the casts saturate and round down"
    )]
    fn room_for_output(&self, taken: Spend, input: u64, terms: &Terms) -> u32 {
        let by_tokens = self
            .budget
            .tokens
            .map(|limit| limit.saturating_sub(taken.tokens).saturating_sub(input));
        let by_dollars = self.budget.usd.zip(terms.facts.price).map(|(limit, price)| {
            let left = limit - taken.usd - price.at_most(input, 0);
            match price.ceiling(input).at_most(0, 1) {
                _ if left < 0.0 => 0,
                0.0 => u64::MAX,
                each => (left / each) as u64,
            }
        });
        by_tokens
            .into_iter()
            .chain(by_dollars)
            .min()
            .map_or(u32::MAX, |room| room.try_into().unwrap_or(u32::MAX))
    }

    pub(crate) fn reserve(&mut self, task: Key, spend: Spend) {
        self.held = self.held + spend - self.reserved.insert(task, spend).unwrap_or_default();
    }

    pub(crate) fn release(&mut self, task: &Key) {
        let freed = self.reserved.remove(task).unwrap_or_default();
        // Rounding must leave no dollars held once nothing is.
        self.held = if self.reserved.is_empty() { Spend::default() } else { self.held - freed };
    }

    pub(crate) fn charge(&mut self, spend: Spend, usage: Usage) {
        self.charged = self.charged + spend;
        self.usage += usage;
    }
}

/// No tokenizer makes more than one token of a byte, so this holds for every model.
fn most_input_tokens(request: &Request) -> u64 {
    let images: usize = request.messages.iter().map(|message| message.images().len()).sum();
    let pieces = request.messages.len() + request.tools.len();
    let messages = request.text_bytes() + pieces * TOKENS_PER_MESSAGE + images * TOKENS_PER_IMAGE;
    // A provider may add the schema to the prompt.
    let schema = request.schema.as_ref().map_or(0, |schema| schema.json().get().len());
    (messages + schema + TOKENS_PER_MESSAGE) as u64
}
