//! A tensor in memory.

/// A tensor of f32 in row-major order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tensor {
    /// The size of each axis.
    pub shape: Vec<usize>,
    /// The elements, the last axis varying fastest.
    pub values: Vec<f32>,
}

impl Tensor {
    /// A tensor of `shape`.
    pub fn new(shape: impl Into<Vec<usize>>, values: Vec<f32>) -> Self {
        Tensor { shape: shape.into(), values }
    }

    /// The index on each axis of the element at `flat` in `values`.
    pub fn index(&self, mut flat: usize) -> Vec<usize> {
        let mut index = self.shape.clone();
        for size in index.iter_mut().rev() {
            (flat, *size) = (flat / (*size).max(1), flat % (*size).max(1));
        }
        index
    }

    /// Fails at the first NaN or infinity, saying where in the tensor `name` it is.
    pub fn check_finite(&self, name: &str) -> anyhow::Result<()> {
        match self.values.iter().position(|value| !value.is_finite()) {
            Some(at) => anyhow::bail!(
                "{name}{:?} is {}; every element of {name} must be finite",
                self.index(at),
                self.values[at]
            ),
            None => Ok(()),
        }
    }
}

/// An empty vector with room for `count` elements, or an error where `with_capacity` would abort.
pub(super) fn room_for<T>(count: usize) -> anyhow::Result<Vec<T>> {
    let mut values = Vec::new();
    let megabytes = count.saturating_mul(size_of::<T>()).div_ceil(1_000_000);
    anyhow::ensure!(
        values.try_reserve_exact(count).is_ok(),
        "its {count} elements need {megabytes} MB, which is more memory than there is"
    );
    Ok(values)
}
