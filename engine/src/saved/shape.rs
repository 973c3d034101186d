//! What the axes of saved weights are.

use anyhow::{Result, bail, ensure};

use crate::loaded::MAX_TOKENS;
use crate::tensors::check_size;

pub const MAX_LAYERS: usize = 256;
const MAX_HEADS: usize = 1024;

/// What the user has said of a batch among the axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Batch {
    /// Nothing, so the file must show what its axes are.
    #[default]
    Unstated,
    /// There is none.
    Absent,
    /// There is one, and this item of it is to be shown.
    Item(usize),
}

impl Batch {
    pub(super) fn item(self) -> Option<usize> {
        if let Self::Item(item) = self { Some(item) } else { None }
    }
}

/// The shape of an array that the explorer can lay out.
#[derive(Clone, Copy)]
pub struct Shape {
    /// `[layers, heads, queries, keys]` of one item of the batch.
    pub axes: [usize; 4],
    batch: usize,
    item: usize,
}

impl Shape {
    /// With an `item` to show, the array has a batch: after the layers if it has five axes, and
    /// first if it has three or four.
    pub fn new(shape: &[usize], item: Option<usize>) -> Result<Self> {
        let (batch, axes) = match (shape, item) {
            (&[queries, keys], _) => (1, [1, 1, queries, keys]),
            (&[heads, queries, keys], None) => (1, [1, heads, queries, keys]),
            (&[batch, queries, keys], Some(_)) => (batch, [1, 1, queries, keys]),
            (&[layers, heads, queries, keys], None) => (1, [layers, heads, queries, keys]),
            (&[batch, heads, queries, keys], Some(_)) => (batch, [1, heads, queries, keys]),
            (&[layers, batch, heads, queries, keys], _) => (batch, [layers, heads, queries, keys]),
            _ => bail!(
                "the attention is {shape:?}; it must be [layers, heads, queries, keys], or one \
                 layer's, or one head's"
            ),
        };
        ensure!(!shape.contains(&0), "the attention is {shape:?}, which is empty");
        ensure!(
            item.map_or(batch == 1, |item| item < batch),
            "the attention is {shape:?}, a batch of {batch}; choose an --item from 0 to {}",
            batch - 1
        );
        let limits = [
            ("layers", MAX_LAYERS),
            ("heads", MAX_HEADS),
            ("queries", MAX_TOKENS),
            ("keys", MAX_TOKENS),
        ];
        for (count, (what, limit)) in axes.into_iter().zip(limits) {
            ensure!(count <= limit, "the attention has {count} {what}, and the limit is {limit}");
        }
        check_size("the attention", shape)?;
        Ok(Self { axes, batch, item: item.unwrap_or(0) })
    }

    /// Of the array's `values`, those of the chosen item.
    pub fn select(&self, mut values: Vec<f32>) -> Result<Vec<f32>> {
        let [layers, within @ ..] = self.axes;
        let size: usize = within.iter().product();
        ensure!(values.len() == layers * self.batch * size, "the attention has no whole row");
        if self.batch > 1 {
            for layer in 0..layers {
                let start = (layer * self.batch + self.item) * size;
                values.copy_within(start..start + size, layer * size);
            }
            values.truncate(layers * size);
        }
        Ok(values)
    }
}
