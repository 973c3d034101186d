//! Gathers and scatters. Each is one `Gather` of rows, from a tensor whose indexed axes are merged.

use std::collections::HashSet;

use anyhow::{Context, Result, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::One;
use crate::graph::{Binary, Graph, Id, of};
use crate::onnx::call::Call;

pub const OPERATORS: &[Operator] = &[
    Operator("Gather", "axis", One(gather)),
    Operator("GatherElements", "axis", One(gather_elements)),
    Operator("GatherND", "batch_dims", One(gather_nd)),
    Operator("ScatterElements", "axis reduction", One(scatter_elements)),
    Operator("ScatterND", "reduction", One(scatter_nd)),
];

fn gather(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let data = n.input(0)?;
    g.gather(data, n.input(1)?, n.axis(0, g.rank(data))?)
}

/// The places along `axis` of a tensor of `shape`, ready to broadcast over it.
fn own_places(g: &mut Graph, shape: &[usize], axis: usize) -> Result<Id> {
    let mut line = vec![1; shape.len()];
    line[axis] = shape[axis];
    g.integers(&line, |at| at as i64)
}

/// The rows that `indices` name, one tensor of them for each axis of `sizes`.
fn rows(g: &mut Graph, indices: &[Id], sizes: &[usize]) -> Result<Id> {
    let mut rows = g.integers(&[], |_| 0)?;
    for (axis, &index) in indices.iter().enumerate() {
        // A table, not a product, so that an index may count from the end and is checked.
        let stride: usize = sizes[axis + 1..].iter().product();
        let table = g.integers(&[sizes[axis]], |at| (at * stride) as i64)?;
        let offsets = g.gather(table, index, 0)?;
        rows = g.formula(of(rows) + offsets)?;
    }
    Ok(rows)
}

/// `data` with its first `count` axes merged into one.
fn merged(g: &mut Graph, data: Id, count: usize) -> Result<Id> {
    let shape = g.shape(data);
    g.reshape(data, &[&[shape[..count].iter().product()], &shape[count..]].concat())
}

/// The places in `data` that `GatherElements` reads, and `ScatterElements` writes.
fn element_rows(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (sizes, indices) = (g.shape(n.input(0)?), n.input(1)?);
    let (shape, axis) = (g.shape(indices), n.axis(0, sizes.len())?);
    ensure!(shape.len() == sizes.len(), "indices of {shape:?} do not fit {sizes:?}");
    let along = |at| if at == axis { Ok(indices) } else { own_places(g, &shape, at) };
    let indices = (0..shape.len()).map(along).collect::<Result<Vec<_>>>()?;
    rows(g, &indices, &sizes)
}

/// The same for `GatherND` and `ScatterND`, with the number of axes that a row stands for.
fn nd_rows(g: &mut Graph, n: &Call<'_>) -> Result<(Id, usize)> {
    let (sizes, tuples) = (g.shape(n.input(0)?), n.input(1)?);
    let mut shape = g.shape(tuples);
    let length = shape.pop().context("its indices have no axes")?;
    let batch = usize::try_from(n.integer("batch_dims", 0)?).unwrap_or(usize::MAX);
    let fits = batch <= shape.len() && batch + length <= sizes.len();
    ensure!(fits, "indices of {:?} do not fit {sizes:?}", g.shape(tuples));
    let mut indices =
        (0..batch).map(|axis| own_places(g, &shape, axis)).collect::<Result<Vec<_>>>()?;
    for at in 0..length {
        let index = g.slice(tuples, shape.len(), at, 1, 1)?;
        indices.push(g.reshape(index, &shape)?);
    }
    let rows = match indices[..] {
        [only] if g.value(only).is_none() => only,
        _ => rows(g, &indices, &sizes[..indices.len()])?,
    };
    Ok((g.expand(rows, &shape)?, indices.len()))
}

fn gather_elements(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (data, indices) = (n.input(0)?, n.input(1)?);
    let (axis, mut shape) = (n.axis(0, g.rank(data))?, g.shape(data));
    let (count, line) = (g.size_along(indices, axis)?, g.without_repeats(indices)?);
    shape[axis] = count;
    // Indices that are the same on every line, as in picking a token, take whole rows.
    let line_shape = g.shape(line);
    if shape == g.shape(indices)
        && line_shape[axis] == count
        && line_shape.iter().product::<usize>() == count
    {
        let line = g.reshape(line, &[count])?;
        return g.gather(data, line, axis);
    }
    let (rows, data) = (element_rows(g, n)?, merged(g, data, shape.len())?);
    g.gather(data, rows, 0)
}

fn gather_nd(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (rows, axes) = nd_rows(g, n)?;
    let data = merged(g, n.input(0)?, axes)?;
    g.gather(data, rows, 0)
}

fn scatter_elements(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let rows = element_rows(g, n)?;
    scatter(g, n, rows, g.rank(n.input(0)?))
}

fn scatter_nd(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (rows, axes) = nd_rows(g, n)?;
    scatter(g, n, rows, axes)
}

/// Puts the updates after the data, and gathers each row from one or the other.
fn scatter(g: &mut Graph, n: &Call<'_>, rows: Id, axes: usize) -> Result<Id> {
    let targets = g.value(rows).context("where it writes depends on the data; use torch.where")?;
    let targets = targets.to_integers().into_owned();
    let data = merged(g, n.input(0)?, axes)?;
    let mut shape = g.shape(data);
    let count = std::mem::replace(&mut shape[0], targets.len());
    let mut updates = g.reshape(n.input(2)?, &shape)?;
    let op = match n.choice("reduction", &["none", "add", "mul", "max", "min"])? {
        "add" => Some(Binary::Add),
        "mul" => Some(Binary::Mul),
        "max" => Some(Binary::Max),
        "min" => Some(Binary::Min),
        _ => None,
    };
    if let Some(op) = op {
        let is_once = targets.iter().collect::<HashSet<_>>().len() == targets.len();
        ensure!(is_once, "it combines several updates in one place; use a MatMul or a reduction");
        let old = g.pick(data, 0, targets.len(), |at| targets[at])?;
        updates = g.binary(op, old, updates)?;
    }
    let mut sources: Vec<_> = (0..count).collect();
    targets.iter().enumerate().for_each(|(at, &row)| sources[row as usize] = count + at);
    let both = g.concat(&[data, updates], 0)?;
    let result = g.pick(both, 0, count, |at| sources[at] as i64)?;
    g.reshape(result, &g.shape(n.input(0)?))
}
