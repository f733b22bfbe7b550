//! An embedding, kept at a byte a dimension.

/// Keeps the sum of products within an `i32`.
const MOST_DIMENSIONS: usize = 65_536;

pub(super) struct Vector {
    parts: Box<[i8]>,
    length: f32,
}

#[expect(clippy::cast_possible_truncation, clippy::cast_precision_loss, reason = "it is rounding")]
impl Vector {
    /// None if `numbers` is no embedding.
    pub(super) fn round(numbers: &[f32]) -> Option<Self> {
        if !numbers.iter().all(|number| number.is_finite()) {
            return None;
        }
        let largest = numbers.iter().fold(f32::MIN_POSITIVE, |most, it| most.max(it.abs()));
        Self::new(numbers.iter().map(|number| (number / largest * 127.0).round() as i8).collect())
    }

    pub(super) fn new(parts: Box<[i8]>) -> Option<Self> {
        (1..=MOST_DIMENSIONS).contains(&parts.len()).then(|| {
            let length = (dot(&parts, &parts).max(1) as f32).sqrt();
            Self { parts, length }
        })
    }

    pub(super) fn parts(&self) -> &[i8] {
        &self.parts
    }

    pub(super) fn width(&self) -> usize {
        self.parts.len()
    }

    pub(super) fn cosine(&self, other: &Self) -> f32 {
        dot(&self.parts, &other.parts) as f32 / (self.length * other.length)
    }
}

fn dot(a: &[i8], b: &[i8]) -> i32 {
    a.iter().zip(b).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}
