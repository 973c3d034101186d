//! Operators that move numbers to places that are known beforehand.

use anyhow::{Context, Result, bail, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::One;
use crate::graph::limits::size_of;
use crate::graph::{Graph, Id};
use crate::onnx::call::{Call, axes, axis, sizes};

pub const OPERATORS: &[Operator] = &[
    Operator("Reshape", "allowzero", One(reshape)),
    Operator("Flatten", "axis", One(flatten)),
    Operator("Squeeze", "axes", One(squeeze)),
    Operator("Unsqueeze", "axes", One(unsqueeze)),
    Operator("Transpose", "perm", One(transpose)),
    Operator("Expand", "", One(|g, n| g.expand(n.input(0)?, &sizes(&n.list(g, 1)?)?))),
    Operator("Tile", "", One(tile)),
    Operator("Slice", "", One(slice)),
    Operator("Pad", "mode", One(pad)),
    Operator("DepthToSpace", "blocksize mode", One(|g, n| blocks(g, n, true))),
    Operator("SpaceToDepth", "blocksize mode", One(|g, n| blocks(g, n, false))),
];

fn reshape(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (x, wanted, keeps_zero) = (n.input(0)?, n.list(g, 1)?, n.flag("allowzero")?);
    let free = wanted.iter().position(|&size| size == -1);
    let size = |(axis, &size): (usize, &i64)| match size {
        0 if !keeps_zero => g.size_along(x, axis),
        _ if free == Some(axis) => Ok(1),
        _ => usize::try_from(size).ok().with_context(|| format!("{wanted:?} is not a shape")),
    };
    let mut shape = wanted.iter().enumerate().map(size).collect::<Result<Vec<_>>>()?;
    if let Some(axis) = free {
        shape[axis] = size_of(&g.shape(x))? / size_of(&shape)?.max(1);
    }
    let cure =
        "its sizes were fixed by the export; export with a batch of 1 and the example's sizes";
    let fits = size_of(&shape)? == size_of(&g.shape(x))?;
    ensure!(fits, "{:?} cannot be reshaped to {wanted:?}. Perhaps {cure}", g.shape(x));
    g.reshape(x, &shape)
}

fn flatten(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (x, given) = (n.input(0)?, n.integer("axis", 1)?);
    let shape = g.shape(x);
    let (rows, columns) = shape.split_at(axis(given, shape.len() + usize::from(given >= 0))?);
    g.reshape(x, &[rows.iter().product(), columns.iter().product()])
}

fn squeeze(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let shape = g.shape(x);
    let dropped = axes(&n.moved_list(g, "axes")?.unwrap_or_default(), shape.len())?;
    let is_kept =
        |axis: &usize| if dropped.is_empty() { shape[*axis] != 1 } else { !dropped.contains(axis) };
    g.reshape(x, &(0..shape.len()).filter(is_kept).map(|axis| shape[axis]).collect::<Vec<_>>())
}

fn unsqueeze(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (x, added) = (n.input(0)?, n.moved_list(g, "axes")?.context("it has no axes")?);
    let mut shape = g.shape(x);
    let mut added = axes(&added, shape.len() + added.len())?;
    added.sort_unstable();
    added.into_iter().for_each(|axis| shape.insert(axis, 1));
    g.reshape(x, &shape)
}

fn transpose(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let order = n.integers("perm")?.unwrap_or((0..g.rank(x) as i64).rev().collect());
    g.transpose(x, &axes(&order, g.rank(x))?)
}

fn tile(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (mut x, repeats) = (n.input(0)?, sizes(&n.list(g, 1)?)?);
    ensure!(repeats.len() == g.rank(x), "it has not one count for each axis");
    for (axis, count) in repeats.into_iter().enumerate().filter(|&(_, count)| count != 1) {
        let shape = g.shape(x);
        let with = |sizes: &[usize]| [&shape[..axis], sizes, &shape[axis + 1..]].concat();
        x = g.reshape(x, &with(&[1, shape[axis]]))?;
        x = g.expand(x, &with(&[count, shape[axis]]))?;
        x = g.reshape(x, &with(&[count * shape[axis]]))?;
    }
    Ok(x)
}

fn slice(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (mut x, starts, ends) = (n.input(0)?, n.list(g, 1)?, n.list(g, 2)?);
    let count = starts.len();
    let axes = axes(&n.optional_list(g, 3)?.unwrap_or((0..count as i64).collect()), g.rank(x))?;
    let steps = n.optional_list(g, 4)?.unwrap_or(vec![1; count]);
    ensure!([ends.len(), axes.len(), steps.len()] == [count; 3], "its lists differ in length");
    ensure!(!steps.contains(&0), "its step is 0");
    for (at, axis) in axes.into_iter().enumerate() {
        let (size, step) = (g.size_along(x, axis)? as i64, steps[at]);
        let [start, end] =
            [starts[at], ends[at]].map(|place| if place < 0 { place + size } else { place });
        let count = |span: i64| (span.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
        x = if step > 0 {
            let (start, end) = (start.clamp(0, size), end.clamp(0, size));
            g.slice(x, axis, start as usize, step as usize, count(end - start))?
        } else {
            let (start, end) = (start.max(0).min(size - 1), end.clamp(-1, size - 1));
            g.pick(x, axis, count(start - end), |at| start + at as i64 * step)?
        };
    }
    Ok(x)
}

fn pad(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (mut x, pads) = (n.input(0)?, n.list(g, 1)?);
    let axes = axes(&n.optional_list(g, 3)?.unwrap_or((0..g.rank(x) as i64).collect()), g.rank(x))?;
    ensure!(pads.len() == 2 * axes.len(), "it has not two sizes for each axis");
    let mode = n.choice("mode", &["constant", "reflect", "edge", "wrap"])?;
    let fill = match n.optional(2)?.filter(|&fill| g.shape(fill) != [0]) {
        Some(fill) => g.reshape(fill, &[])?,
        None => g.scalar(0.0),
    };
    let fill = g.cast(fill, g.kind(x))?;
    for (at, &axis) in axes.iter().enumerate() {
        let ends = [pads[at], pads[axes.len() + at]];
        let cut = sizes(&ends.map(|pad| pad.saturating_neg().max(0)))?;
        let added = sizes(&ends.map(|pad| pad.max(0)))?;
        let size =
            g.size_along(x, axis)?.checked_sub(cut[0] + cut[1]).context("it cuts too much")?;
        let kept = g.slice(x, axis, cut[0], 1, size)?;
        let (mut shape, size) = (g.shape(kept), size as i64);
        let source = |place: i64| match mode {
            "reflect" => size - 1 - (place.rem_euclid((2 * size - 2).max(1)) - (size - 1)).abs(),
            "wrap" => place.rem_euclid(size.max(1)),
            _ => place.min(size - 1).max(0),
        };
        let mut end = |first: i64, count| {
            shape[axis] = count;
            match mode {
                "constant" => g.expand(fill, &shape),
                _ => g.pick(kept, axis, count, |at| source(first + at as i64)),
            }
        };
        let parts = [end(-(added[0] as i64), added[0])?, kept, end(size, added[1])?];
        x = g.concat(&parts, axis)?;
    }
    Ok(x)
}

/// Moves squares of places out of the channels if `to_space`, and otherwise into them.
fn blocks(g: &mut Graph, n: &Call<'_>, to_space: bool) -> Result<Id> {
    let (x, side) = (n.input(0)?, n.count("blocksize", 0)?);
    let [batch, channels, height, width] = g.shape(x)[..] else { bail!("it takes 4 axes") };
    let (area, is_depth_first) =
        (size_of(&[side, side])?, n.choice("mode", &["DCR", "CRD"])? == "DCR");
    let (split, order, joined) = if to_space {
        let joined = [batch, channels / area, height * side, width * side];
        match is_depth_first {
            true => ([batch, side, side, joined[1], height, width], [0, 3, 4, 1, 5, 2], joined),
            false => ([batch, joined[1], side, side, height, width], [0, 1, 4, 2, 5, 3], joined),
        }
    } else {
        let joined = [batch, channels * area, height / side, width / side];
        let order = if is_depth_first { [0, 3, 5, 1, 2, 4] } else { [0, 1, 3, 5, 2, 4] };
        ([batch, channels, joined[2], side, joined[3], side], order, joined)
    };
    let x = g.reshape(x, &split)?;
    let x = g.transpose(x, &order)?;
    g.reshape(x, &joined)
}
