//! Adds the nodes that only move numbers.

use anyhow::{Context, Result, ensure};

use super::evaluate::place;
use super::limits::size_of;
use super::tensor::{broadcast, places, strides};
use super::{Graph, Id, Kind, Op};

impl Graph {
    pub fn size_along(&self, x: Id, axis: usize) -> Result<usize> {
        let shape = &self.nodes[x].shape;
        shape.get(axis).copied().with_context(|| format!("{shape:?} has no axis {axis}"))
    }

    pub fn reshape(&mut self, x: Id, shape: &[usize]) -> Result<Id> {
        let from = self.shape(x);
        ensure!(size_of(shape)? == size_of(&from)?, "{from:?} cannot be reshaped to {shape:?}");
        match self.nodes[x].op {
            _ if from == shape => Ok(x),
            Op::Reshape => self.reshape(self.nodes[x].inputs[0], shape),
            _ => self.add(Op::Reshape, &[x], shape, self.kind(x)),
        }
    }

    /// Puts axes of size 1 in front, up to `rank`.
    pub fn with_rank(&mut self, x: Id, rank: usize) -> Result<Id> {
        self.reshape(x, &[vec![1; rank.saturating_sub(self.rank(x))], self.shape(x)].concat())
    }

    pub fn transpose(&mut self, x: Id, order: &[usize]) -> Result<Id> {
        let from = self.shape(x);
        let is_order = order.len() == from.len() && (0..from.len()).all(|at| order.contains(&at));
        ensure!(is_order, "{order:?} is no order of the axes of {from:?}");
        if order.is_sorted() {
            return Ok(x);
        }
        let shape: Vec<_> = order.iter().map(|&axis| from[axis]).collect();
        self.add(Op::Transpose { order: order.to_vec() }, &[x], &shape, self.kind(x))
    }

    /// Exchanges two axes.
    pub fn swap(&mut self, x: Id, a: usize, b: usize) -> Result<Id> {
        self.size_along(x, a.max(b))?;
        let mut order: Vec<_> = (0..self.rank(x)).collect();
        order.swap(a, b);
        self.transpose(x, &order)
    }

    /// `count` places along `axis`, from `start` and `step` apart.
    pub fn slice(
        &mut self,
        x: Id,
        axis: usize,
        start: usize,
        step: usize,
        count: usize,
    ) -> Result<Id> {
        let (size, mut shape) = (self.size_along(x, axis)?, self.shape(x));
        let step = if count > 1 { step } else { 1 };
        let last = start.saturating_add(step.saturating_mul(count.saturating_sub(1)));
        ensure!(
            step > 0 && (count == 0 || last < size),
            "axis {axis} of {shape:?} has no place {last}"
        );
        if count == size {
            return Ok(x);
        }
        shape[axis] = count;
        self.add(Op::Slice { axis, start, step }, &[x], &shape, self.kind(x))
    }

    /// Broadcasts `x` with `shape`, so an axis of size 1 in `shape` keeps its size.
    pub fn expand(&mut self, x: Id, shape: &[usize]) -> Result<Id> {
        size_of(shape)?;
        let shape = broadcast(&self.shape(x), shape)?;
        let x = self.with_rank(x, shape.len())?;
        if self.nodes[x].shape == shape {
            return Ok(x);
        }
        self.add(Op::Expand, &[x], &shape, self.kind(x))
    }

    /// `x` with a size of 1 along each axis on which it is known only to repeat.
    pub fn without_repeats(&mut self, mut x: Id) -> Result<Id> {
        while self.nodes[x].op == Op::Expand {
            x = self.nodes[x].inputs[0];
        }
        for axis in 0..self.rank(x) {
            let Some(tensor) = self.value(x).filter(|tensor| tensor.size() > 0) else { break };
            let mut first_only = strides(&tensor.shape);
            first_only[axis] = 0;
            let repeats = tensor.pick(&tensor.shape, places(&tensor.shape, &first_only)) == *tensor;
            self.used.fold(tensor.size() as u64)?;
            if repeats {
                x = self.slice(x, axis, 0, 1, 1)?;
            }
        }
        Ok(x)
    }

    pub fn concat(&mut self, parts: &[Id], axis: usize) -> Result<Id> {
        let kind = self.widest(parts);
        // PyTorch lets a tensor of shape [0] join any other.
        let parts: Vec<_> = match parts.iter().any(|&part| self.nodes[part].shape != [0]) {
            true => parts.iter().copied().filter(|&part| self.nodes[part].shape != [0]).collect(),
            false => parts.to_vec(),
        };
        let first = self.shape(*parts.first().context("it has nothing to join")?);
        let (mut shape, mut total, mut filled) = (first.clone(), 0, Vec::new());
        for part in parts {
            let (size, other) = (self.size_along(part, axis)?, self.shape(part));
            shape[axis] = size;
            ensure!(shape == other, "{first:?} and {other:?} do not join along axis {axis}");
            if size > 0 {
                total += size;
                filled.push(self.cast(part, kind)?);
            }
        }
        shape[axis] = total;
        match filled[..] {
            [only] => Ok(only),
            _ => self.add(Op::Concat { axis }, &filled, &shape, kind),
        }
    }

    /// Constant indices that repeat along an axis become an `Expand`, and evenly spaced ones a
    /// `Slice`.
    pub fn gather(&mut self, data: Id, indices: Id, axis: usize) -> Result<Id> {
        ensure!(self.kind(indices) != Kind::Float, "its indices are not integers");
        let (size, from) = (self.size_along(data, axis)?, self.shape(data));
        let shape_for = |indices: &[usize]| [&from[..axis], indices, &from[axis + 1..]].concat();
        let (whole, kind) = (shape_for(&self.shape(indices)), self.kind(data));
        if self.value(indices).is_none() || size_of(&whole)? == 0 {
            return self.add(Op::Gather { axis }, &[data, indices], &whole, kind);
        }
        let indices = self.without_repeats(indices)?;
        let (index_shape, shape) = (self.shape(indices), shape_for(&self.shape(indices)));
        let indices = self.value(indices).context("its indices are not constant")?.to_integers();
        let rows = indices.iter().map(|&index| place(index, size)).collect::<Result<Vec<_>>>()?;
        let step = rows.get(1).map_or(1, |second| second.saturating_sub(rows[0]));
        let picked = if step > 0 && rows.windows(2).all(|pair| pair[0] + step == pair[1]) {
            let picked = self.slice(data, axis, rows[0], step, rows.len())?;
            self.reshape(picked, &shape)?
        } else {
            let indices = self.integers(&index_shape, |at| rows[at] as i64)?;
            self.add(Op::Gather { axis }, &[data, indices], &shape, kind)?
        };
        self.expand(picked, &whole)
    }

    /// `count` places along `axis`, each worked out from its own.
    pub fn pick(
        &mut self,
        x: Id,
        axis: usize,
        count: usize,
        place: impl FnMut(usize) -> i64,
    ) -> Result<Id> {
        let indices = self.integers(&[count], place)?;
        self.gather(x, indices, axis)
    }

    /// Turns `axis` back to front.
    pub fn reverse(&mut self, x: Id, axis: usize) -> Result<Id> {
        self.pick(x, axis, self.size_along(x, axis)?, |at| -1 - at as i64)
    }

    /// Puts `before` and `after` places that hold the scalar `fill` at the ends of `axis`.
    pub fn pad(
        &mut self,
        x: Id,
        axis: usize,
        [before, after]: [usize; 2],
        fill: f32,
    ) -> Result<Id> {
        self.size_along(x, axis)?;
        let fill = self.scalar(fill);
        let (fill, mut shape) = (self.cast(fill, self.kind(x))?, self.shape(x));
        let mut end = |count| {
            shape[axis] = count;
            self.expand(fill, &shape)
        };
        let parts = [end(before)?, x, end(after)?];
        self.concat(&parts, axis)
    }
}
