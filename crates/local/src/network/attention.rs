//! Causal, grouped-query attention with rotary positions.

use ndarray::{Array2, ArrayViewMut1, ArrayViewMut2, Axis, Zip, s};
use rayon::prelude::*;

use super::matrix::{Matrix, WORTH_A_THREAD};
use super::norm::Norm;
use super::weights::Weights;
use crate::config::Config;
use crate::error::Unusable;

pub(super) struct Attention {
    config: Config,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    output: Matrix,
    head_norms: Option<(Norm, Norm)>,
}

/// One layer's keys and values for the tokens so far.
pub(super) struct Past(Vec<KeyHead>);

/// Has a row for each token.
#[derive(Clone)]
struct KeyHead {
    keys: Array2<f32>,
    values: Array2<f32>,
}

impl Past {
    pub(super) fn new(config: Config) -> Self {
        let empty = Array2::zeros((0, config.head_width));
        Self(vec![KeyHead { keys: empty.clone(), values: empty }; config.key_heads])
    }

    fn extend(&mut self, keys: &Array2<f32>, values: &Array2<f32>) {
        let width = keys.ncols() / self.0.len();
        for (index, head) in self.0.iter_mut().enumerate() {
            let columns = s![.., index * width..(index + 1) * width];
            for (rows, more) in [(&mut head.keys, keys), (&mut head.values, values)] {
                rows.append(Axis(0), more.slice(columns)).expect("all heads are equally wide");
            }
        }
    }
}

impl Attention {
    pub(super) fn take(
        weights: &mut Weights,
        name: &str,
        config: Config,
    ) -> Result<Self, Unusable> {
        let Config { width, head_width, .. } = config;
        let (queries, keys) = (config.heads * head_width, config.key_heads * head_width);
        let mut norm = |part| weights.norm(&format!("{name}.{part}_norm"), head_width);
        Ok(Self {
            config,
            head_norms: if config.has_head_norms { Some((norm("q")?, norm("k")?)) } else { None },
            query: weights.matrix(&format!("{name}.q_proj"), (queries, width))?,
            key: weights.matrix(&format!("{name}.k_proj"), (keys, width))?,
            value: weights.matrix(&format!("{name}.v_proj"), (keys, width))?,
            output: weights.matrix(&format!("{name}.o_proj"), (width, queries))?,
        })
    }

    pub(super) fn apply(
        &self,
        input: &Array2<f32>,
        rotation: &Rotation,
        past: &mut Past,
    ) -> Array2<f32> {
        let (mut queries, mut keys) = (self.query.apply(input), self.key.apply(input));
        if let Some((query_norm, key_norm)) = &self.head_norms {
            (queries, keys) = (query_norm.apply(queries), key_norm.apply(keys));
        }
        rotation.apply(&mut queries);
        rotation.apply(&mut keys);
        past.extend(&keys, &self.value.apply(input));

        let group_width = queries.ncols() / self.config.key_heads;
        let work = 2 * input.nrows() * group_width * past.0[0].keys.nrows();
        let groups: Vec<_> = queries.axis_chunks_iter_mut(Axis(1), group_width).collect();
        groups
            .into_par_iter()
            .zip(&past.0)
            .with_min_len(WORTH_A_THREAD.div_ceil(work))
            .for_each(|(group, head)| head.answer(group));
        self.output.apply(&queries)
    }
}

impl KeyHead {
    /// Replaces the latest tokens' queries, from all the heads that share these keys, with the
    /// mix of values that each one attends to.
    #[expect(clippy::cast_precision_loss, reason = "widths are far below 2^24")]
    fn answer(&self, mut group: ArrayViewMut2<'_, f32>) {
        let (length, width) = self.keys.dim();
        let (tokens, heads) = (group.nrows(), group.ncols() / width);
        let queries = group.to_shape((tokens * heads, width)).expect("the size is unchanged");
        let mut scores = queries.dot(&self.keys.t()) / (width as f32).sqrt();
        for (index, row) in scores.rows_mut().into_iter().enumerate() {
            let (seen, mut future) = row.split_at(Axis(0), length - tokens + index / heads + 1);
            softmax(seen);
            future.fill(0.0);
        }
        let mixed = scores.dot(&self.values);
        group.assign(&mixed.to_shape((tokens, heads * width)).expect("the size is unchanged"));
    }
}

fn softmax(mut scores: ArrayViewMut1<'_, f32>) {
    let highest = scores.fold(f32::NEG_INFINITY, |highest, &score| highest.max(score));
    // The floor keeps out subnormal numbers, which some processors multiply very slowly.
    scores.mapv_inplace(|score| (score - highest).max(-60.0).exp());
    let total = scores.sum();
    scores /= total;
}

/// The sine and cosine by which each token of a batch turns each pair of a head's dimensions.
pub(super) struct Rotation(Array2<(f32, f32)>);

impl Rotation {
    #[expect(clippy::cast_precision_loss, reason = "positions and widths are far below 2^24")]
    pub(super) fn new(config: Config, start: usize, tokens: usize) -> Self {
        let pairs = config.head_width / 2;
        Self(Array2::from_shape_fn((tokens, pairs), |(token, pair)| {
            let frequency = config.rope_theta.powf(-(pair as f32) / pairs as f32);
            ((start + token) as f32 * frequency).sin_cos()
        }))
    }

    fn apply(&self, states: &mut Array2<f32>) {
        let pairs = self.0.ncols();
        for mut head in states.axis_chunks_iter_mut(Axis(1), 2 * pairs) {
            let (first, second) = head.multi_slice_mut((s![.., ..pairs], s![.., pairs..]));
            Zip::from(first).and(second).and(&self.0).for_each(|x, y, &(sin, cos)| {
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
            });
        }
    }
}
