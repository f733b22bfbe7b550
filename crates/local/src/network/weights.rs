//! Reads safetensors files, and hands out their tensors by name and expected shape.

use std::collections::HashMap;

use candle_core::safetensors::SliceSafetensors;
use candle_core::{DType, Device};
use ndarray::Array1;

use super::matrix::Matrix;
use super::norm::Norm;
use crate::error::Unusable;
use crate::folder::{CONFIG, Folder};

#[derive(Default)]
pub(super) struct Weights {
    matrices: HashMap<String, Matrix>,
    vectors: HashMap<String, Array1<f32>>,
    norm_epsilon: f32,
}

impl Weights {
    pub(super) fn load(folder: Folder<'_>, norm_epsilon: f32) -> Result<Self, Unusable> {
        let mut weights = Self { norm_epsilon, ..Self::default() };
        for shard in folder.shards()? {
            let bytes = folder.bytes(&shard)?;
            let file = SliceSafetensors::new(&bytes).map_err(|error| damaged(&shard, error))?;
            for (name, _) in file.tensors() {
                weights.add(&file, &name).map_err(|error| damaged(&name, error))?;
            }
        }
        Ok(weights)
    }

    fn add(&mut self, file: &SliceSafetensors<'_>, name: &str) -> candle_core::Result<()> {
        let Some(layer) = name.strip_suffix(".weight") else { return Ok(()) };
        let tensor = file.load(name, &Device::Cpu)?;
        if tensor.rank() == 1 {
            self.vectors.insert(layer.to_owned(), tensor.to_dtype(DType::F32)?.to_vec1()?.into());
        } else {
            self.matrices.insert(layer.to_owned(), Matrix::quantize(&tensor)?);
        }
        Ok(())
    }

    /// The number of parameters not yet handed out, leaving aside the few in norms.
    pub(super) fn size(&self) -> usize {
        self.matrices.values().map(Matrix::shape).map(|(height, width)| height * width).sum()
    }

    pub(super) fn matrix(&mut self, name: &str, shape: (usize, usize)) -> Result<Matrix, Unusable> {
        let matrix = self.matrices.remove(name).filter(|matrix| matrix.shape() == shape);
        matrix.ok_or_else(|| missing(name, &[shape.0, shape.1]))
    }

    pub(super) fn norm(&mut self, name: &str, width: usize) -> Result<Norm, Unusable> {
        let gains = self.vectors.remove(name).filter(|gains| gains.len() == width);
        Ok(Norm {
            gains: gains.ok_or_else(|| missing(name, &[width]))?,
            epsilon: self.norm_epsilon,
        })
    }
}

fn damaged(place: &str, error: candle_core::Error) -> Unusable {
    match error {
        candle_core::Error::WithBacktrace { inner, .. } => Unusable::at(place, inner),
        error => Unusable::at(place, error),
    }
}

fn missing(name: &str, shape: &[usize]) -> Unusable {
    Unusable(format!(
        "the weights have no `{name}.weight` of the shape {shape:?} that {CONFIG} implies"
    ))
}
