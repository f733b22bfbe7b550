//! A weight matrix, held in 8 bits.

use candle_core::quantized::GgmlType;
use candle_core::quantized::k_quants::{BlockQ8_0 as Block, QK8_0 as BLOCK};
use candle_core::{DType, Tensor};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

/// The rows that one task handles.
const TILE: usize = 128;
/// From this many tokens on, expanding a tile to floats pays for itself.
const MANY_TOKENS: usize = 8;
/// Fewer multiplications than this are done before another thread would have woken up.
pub(super) const WORTH_A_THREAD: usize = 1 << 19;

/// Has a row for each output and a column for each input.
pub(super) struct Matrix {
    blocks: Vec<Block>,
    height: usize,
    width: usize,
}

impl Matrix {
    pub(super) fn quantize(tensor: &Tensor) -> candle_core::Result<Self> {
        let (height, width) = tensor.dims2()?;
        if width == 0 || !width.is_multiple_of(BLOCK) {
            candle_core::bail!("its width of {width} is not a multiple of {BLOCK}");
        }
        let mut blocks = vec![Block::zeros(); height * width / BLOCK];
        blocks.par_chunks_mut(width / BLOCK).enumerate().try_for_each(|(index, row)| {
            Block::from_float(&tensor.get(index)?.to_dtype(DType::F32)?.to_vec1()?, row);
            candle_core::Result::Ok(())
        })?;
        Ok(Self { blocks, height, width })
    }

    pub(super) fn shape(&self) -> (usize, usize) {
        (self.height, self.width)
    }

    /// Looks up an embedding for each token.
    pub(super) fn rows(&self, tokens: &[u32]) -> Array2<f32> {
        let stride = self.width / BLOCK;
        let row = |&token: &u32| &self.blocks[token as usize * stride..][..stride];
        self.expand(&tokens.iter().flat_map(row).cloned().collect::<Vec<_>>())
    }

    /// Maps each row of `input` to a row of output.
    pub(super) fn apply(&self, input: &Array2<f32>) -> Array2<f32> {
        if input.nrows() >= MANY_TOKENS {
            return self.by_tiles(input.nrows(), |tile, mut output| {
                general_mat_mul(1.0, input, &self.expand(tile).t(), 0.0, &mut output);
            });
        }
        let mut quantized = vec![Block::zeros(); input.len() / BLOCK];
        Block::from_float(&input.flatten().to_vec(), &mut quantized);
        let stride = self.width / BLOCK;
        self.by_tiles(input.nrows(), |tile, mut output| {
            for (token, outputs) in quantized.chunks(stride).zip(output.rows_mut()) {
                for (row, output) in tile.chunks(stride).zip(outputs) {
                    *output = Block::vec_dot(self.width, row, token);
                }
            }
        })
    }

    fn by_tiles(
        &self,
        tokens: usize,
        multiply: impl Fn(&[Block], ArrayViewMut2<'_, f32>) + Sync,
    ) -> Array2<f32> {
        let mut output = Array2::zeros((tokens, self.height));
        let columns: Vec<_> = output.axis_chunks_iter_mut(Axis(1), TILE).collect();
        self.blocks
            .par_chunks(TILE * self.width / BLOCK)
            .zip(columns)
            .with_min_len(WORTH_A_THREAD.div_ceil(tokens * TILE * self.width))
            .for_each(|(tile, columns)| multiply(tile, columns));
        output
    }

    fn expand(&self, rows: &[Block]) -> Array2<f32> {
        let mut floats = Array2::zeros((rows.len() * BLOCK / self.width, self.width));
        Block::to_float(rows, floats.as_slice_mut().expect("a new array is contiguous"));
        floats
    }
}
