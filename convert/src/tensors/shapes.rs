//! The shapes of a user's queries, keys and values, which are judged before any element is read.

use anyhow::{Result, bail, ensure};
use attnscope_kernel::Shape;

use super::read::{TensorFile, check_size};
use super::tensor::Tensor;

/// Shapes that agree with one another.
#[derive(Clone, Copy, Debug)]
pub struct Shapes {
    /// Of `q`, `k` and `v`.
    pub operands: [Shape; 3],
    pub mask: Option<Shape>,
}

impl Shapes {
    pub fn new([q, k, v]: [&[usize]; 3], mask: Option<&[usize]>) -> Result<Self> {
        let shapes = format!("q is {q:?}, k is {k:?} and v is {v:?}");
        let operands @ [q, k, v] = [operand("q", q)?, operand("k", k)?, operand("v", v)?];
        ensure!(q.cols == k.cols, "{shapes}; q and k must end in the same size");
        ensure!(k.rows == v.rows, "{shapes}; k and v must have the same number of rows");
        ensure!(k.heads == v.heads, "{shapes}; k and v must have the same number of heads");
        ensure!(q.heads % k.heads == 0, "{shapes}; q's heads must be a multiple of k's");
        let mask = mask.map(|mask| broadcast(mask, [q.heads, q.rows, k.rows])).transpose()?;
        Ok(Shapes { operands, mask })
    }

    /// Those in the header of `file`.
    pub fn of(file: &TensorFile) -> Result<Self> {
        let [q, k, v] = ["q", "k", "v"].map(|name| file.require_shape(name));
        Self::new([q?, k?, v?], file.mask_shape()?)
    }

    /// `[heads, queries, keys]`.
    pub fn weights(&self) -> [usize; 3] {
        let [q, k, _] = self.operands;
        [q.heads, q.rows, k.rows]
    }

    /// Fails if either result of `attend` would be too large.
    pub fn check_results(&self) -> Result<()> {
        let weights @ [heads, queries, _] = self.weights();
        check_size("the result \"weights\"", &weights)?;
        check_size("the result \"output\"", &[heads, queries, self.operands[2].cols])
    }
}

fn operand(name: &str, given: &[usize]) -> Result<Shape> {
    let shape = match *given {
        [rows, cols] => Shape::new(1, rows, cols),
        [heads, rows, cols] | [1, heads, rows, cols] => Shape::new(heads, rows, cols),
        [batch, _, _, _] => {
            bail!("{name} is {given:?}, a batch of {batch}; save one item, as {name}[0]")
        }
        _ => bail!("{name} is {given:?}; it must be [heads, rows, size] or [rows, size]"),
    };
    ensure!(!given.contains(&0), "{name} is {given:?}, which is empty");
    check_size(name, given)?;
    Ok(shape)
}

/// The shape of a mask as `[heads, queries, keys]`, where each size is 1 or that of the `scores`.
fn broadcast(given: &[usize], scores: [usize; 3]) -> Result<Shape> {
    let size = |from_end: usize| given.iter().rev().nth(from_end).copied().unwrap_or(1);
    let sizes = [size(2), size(1), size(0)];
    let fits = sizes.iter().zip(scores).all(|(&size, full)| size == 1 || size == full);
    ensure!(
        fits && given.iter().rev().skip(3).all(|&size| size == 1),
        "mask is {given:?}, which does not broadcast to [heads, queries, keys] = {scores:?}"
    );
    check_size("mask", given)?;
    Ok(Shape::new(sizes[0], sizes[1], sizes[2]))
}

/// Fails if a mask holds what cannot be added to a score.
pub fn check_terms(mask: &Tensor) -> Result<()> {
    if let Some(at) = mask.values.iter().position(|&term| term.is_nan() || term == f32::INFINITY) {
        let (index, term) = (mask.index(at), mask.values[at]);
        bail!("mask{index:?} is {term}; a mask holds finite numbers, or -inf to hide a key");
    }
    Ok(())
}
