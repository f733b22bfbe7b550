//! Scores passages by the terms that they share with a query.
//!
//! The formula and the postings are Tantivy's. Its own queries count deleted passages in their
//! statistics, so a folder would rank differently for having been edited. These do not.

use std::collections::HashMap;

use tantivy::query::Bm25Weight;
use tantivy::schema::IndexRecordOption;
use tantivy::{DocId, SegmentReader, Term};

use super::{FIELDS, Snapshot, words};
use crate::query::Part;

/// A longer query is searched by its most telling terms.
const MOST_TERMS: usize = 256;
/// BM25's `k3`: however often a query repeats a word, it counts at most three times.
const SATURATION: f32 = 2.0;

impl Snapshot {
    /// The score of each slot that matches at all.
    pub(crate) fn by_words(&self, query: &[Part]) -> tantivy::Result<Vec<(usize, f32)>> {
        let terms = self.weigh(query)?;
        let mut scores = Vec::new();
        for segment in self.searcher.segment_readers() {
            let lengths = segment.get_fieldnorms_reader(FIELDS.terms)?;
            let mut sums = vec![0.0; segment.max_doc() as usize];
            for (term, weight) in &terms {
                each_posting(segment, term, |doc, count| {
                    sums[doc as usize] += weight.score(lengths.fieldnorm_id(doc), count);
                })?;
            }
            scores.push(sums);
        }
        let scores = self
            .slots
            .iter()
            .map(|slot| scores[slot.address.segment_ord as usize][slot.address.doc_id as usize]);
        Ok(scores.enumerate().filter(|&(_, score)| score > 0.0).collect())
    }

    fn weigh(&self, query: &[Part]) -> tantivy::Result<Vec<(Term, Bm25Weight)>> {
        let (all, mut terms) = (self.slots.len() as u64, Vec::new());
        for (word, boost) in boosts(query) {
            let term = Term::from_field_text(FIELDS.terms, &word);
            let holders = self.holders(&term)?;
            if holders > 0 {
                let weight =
                    Bm25Weight::for_one_term_without_explain(holders, all, self.mean_length);
                terms.push((term, weight.boost_by(boost)));
            }
        }
        terms.sort_by(|a, b| {
            b.1.max_score().total_cmp(&a.1.max_score()).then_with(|| a.0.cmp(&b.0))
        });
        terms.truncate(MOST_TERMS);
        Ok(terms)
    }

    /// How many passages hold `term`.
    fn holders(&self, term: &Term) -> tantivy::Result<u64> {
        let mut holders = 0;
        for segment in self.searcher.segment_readers() {
            match segment.alive_bitset() {
                None => holders += u64::from(segment.inverted_index(FIELDS.terms)?.doc_freq(term)?),
                Some(alive) => {
                    each_posting(segment, term, |doc, _| {
                        holders += u64::from(alive.is_alive(doc));
                    })?;
                }
            }
        }
        Ok(holders)
    }
}

/// Visits each passage that holds `term`, with how often it does.
fn each_posting(
    segment: &SegmentReader,
    term: &Term,
    mut visit: impl FnMut(DocId, u32),
) -> tantivy::Result<()> {
    let terms = segment.inverted_index(FIELDS.terms)?;
    let Some(mut block) = terms.read_block_postings(term, IndexRecordOption::WithFreqs)? else {
        return Ok(());
    };
    while !block.docs().is_empty() {
        for (&doc, &count) in block.docs().iter().zip(block.freqs()) {
            visit(doc, count);
        }
        block.advance();
    }
    Ok(())
}

/// How much each of the query's words counts.
fn boosts(query: &[Part]) -> HashMap<String, f32> {
    let (mut analyzer, mut boosts) = (words::analyzer(), HashMap::<_, f32>::new());
    for part in query {
        let mut repeats = HashMap::<_, f32>::new();
        analyzer.token_stream(&part.text).process(&mut |token| {
            *repeats.entry(token.text.clone()).or_default() += 1.0;
        });
        for (word, repeats) in repeats {
            let saturated = repeats * (SATURATION + 1.0) / (repeats + SATURATION);
            *boosts.entry(word).or_default() += part.weight * saturated;
        }
    }
    boosts
}
