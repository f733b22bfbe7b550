//! Turns scores into the passages that a search gives.

use std::collections::HashMap;
use std::io;

use crate::index::Snapshot;
use crate::meaning::Likeness;
use crate::query::Part;
use crate::{Limits, Passage};

/// How far down each ranking fusion looks.
const DEPTH: usize = 100;
/// The usual constant of reciprocal rank fusion.
const DAMPING: f32 = 60.0;

/// Slots, with their scores.
type Scores = Vec<(usize, f32)>;

pub(crate) fn search(
    snapshot: &Snapshot,
    query: &[Part],
    likeness: Option<&Likeness>,
    limits: Limits,
) -> io::Result<Vec<Passage>> {
    let mut scores = snapshot.by_words(query).map_err(io::Error::other)?;
    if let Some(likeness) = likeness {
        let depth = DEPTH.max(limits.passages);
        scores = fuse([scores, likeness.scores()].map(|scores| best(snapshot, scores, depth)));
    }
    let (mut passages, mut room) = (Vec::new(), limits.bytes);
    for (slot, _) in best(snapshot, scores, limits.passages) {
        let mut passage = snapshot.passage(&snapshot.slots[slot])?;
        if passages.is_empty() {
            // Part of the best passage is worth more than the whole of a worse one.
            passage.text.truncate(passage.text.floor_char_boundary(room));
        }
        if passage.text.is_empty() || passage.text.len() > room {
            break;
        }
        room -= passage.text.len();
        passages.push(passage);
    }
    Ok(passages)
}

/// The highest `count`, in an order that does not depend on how the index came to be.
fn best(snapshot: &Snapshot, mut scores: Scores, count: usize) -> Scores {
    let id = |slot: usize| snapshot.slots[slot].id;
    let order = |a: &(usize, f32), b: &(usize, f32)| {
        b.1.total_cmp(&a.1).then_with(|| id(a.0).cmp(&id(b.0)))
    };
    if count < scores.len() {
        scores.select_nth_unstable_by(count, order);
        scores.truncate(count);
    }
    scores.sort_unstable_by(order);
    scores
}

fn fuse(rankings: [Scores; 2]) -> Scores {
    let mut fused = HashMap::<usize, f32>::new();
    for ranking in rankings {
        let mut place = DAMPING;
        for (slot, _) in ranking {
            place += 1.0;
            *fused.entry(slot).or_default() += place.recip();
        }
    }
    fused.into_iter().collect()
}
