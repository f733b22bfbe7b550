//! Root-mean-square normalisation.

use ndarray::{Array1, Array2};

pub(super) struct Norm {
    pub(super) gains: Array1<f32>,
    pub(super) epsilon: f32,
}

impl Norm {
    /// Normalises each stretch that is as wide as the gains: a whole row, or one head of it.
    #[expect(clippy::cast_precision_loss, reason = "widths are far below 2^24")]
    pub(super) fn apply(&self, mut states: Array2<f32>) -> Array2<f32> {
        let width = self.gains.len();
        for mut row in states.rows_mut() {
            for mut stretch in row.exact_chunks_mut(width) {
                let scale = (stretch.dot(&stretch) / width as f32 + self.epsilon).sqrt().recip();
                stretch.zip_mut_with(&self.gains, |x, gain| *x *= scale * gain);
            }
        }
        states
    }
}
