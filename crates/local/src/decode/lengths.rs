//! How long a reply, and each part of one, should be.

use redraft_agents::Request;

/// Below this many parameters a model loses the thread after a paragraph or two.
pub(crate) const SMALL_MODEL: usize = 300_000_000;

/// All but `items` are in tokens.
#[derive(Clone, Copy)]
pub(crate) struct Lengths {
    /// No reply is longer.
    pub(crate) cap: usize,
    /// Past this, prose is steered to an end.
    pub(super) prose: usize,
    /// Past this, a JSON string is steered to an end.
    pub(super) string: usize,
    /// The most items in an array whose schema sets no limit.
    pub(super) items: usize,
}

impl Lengths {
    /// `room` is what the prompt leaves of the context.
    pub(crate) fn new(parameters: usize, room: usize, request: &Request) -> Self {
        let usual = if parameters < SMALL_MODEL {
            Self { cap: 1024, prose: 140, string: 24, items: 4 }
        } else {
            Self { cap: 4096, prose: 1200, string: 600, items: 16 }
        };
        let cap = request.max_tokens.map_or(usual.cap, |tokens| tokens as usize).min(room);
        Self { cap, prose: usual.prose.min(cap / 2), string: usual.string.min(cap / 4), ..usual }
    }
}
