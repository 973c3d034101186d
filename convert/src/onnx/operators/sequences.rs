//! Splits, joins, and sequences of tensors, whose lengths and indices are constant.

use anyhow::{Result, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::{One, Sequence, Several};
use crate::graph::limits::at_most;
use crate::graph::{Graph, Id};
use crate::onnx::call::{Call, sizes};
use crate::onnx::limits::MAX_LIST;

pub const OPERATORS: &[Operator] = &[
    Operator("Split", "axis split num_outputs", Several(split)),
    Operator("Concat", "axis", One(|g, n| join(g, n, &n.all_inputs()?))),
    Operator("SplitToSequence", "axis keepdims", Sequence(split_to_sequence)),
    Operator("ConcatFromSequence", "axis new_axis", One(|g, n| join(g, n, n.sequence()?))),
    Operator("SequenceEmpty", "dtype", Sequence(|_, _| Ok(Vec::new()))),
    Operator("SequenceConstruct", "", Sequence(|_, n| n.all_inputs())),
    Operator("SequenceInsert", "", Sequence(insert)),
    Operator("SequenceErase", "", Sequence(erase)),
    Operator("SequenceAt", "", One(|g, n| Ok(n.sequence()?[position(g, n, 1, 0)?]))),
    Operator("SequenceLength", "", One(length)),
];

/// Parts of `each` places, and a last one of what is left.
fn even_parts(size: usize, each: usize, count: usize) -> Result<Vec<usize>> {
    at_most(count, MAX_LIST, "tensors in a sequence")?;
    Ok((0..count).map(|part| size.saturating_sub(part * each).min(each)).collect())
}

fn cut(g: &mut Graph, x: Id, axis: usize, parts: &[usize]) -> Result<Vec<Id>> {
    let (size, mut end) = (g.size_along(x, axis)?, 0);
    ensure!(parts.iter().sum::<usize>() == size, "parts of {parts:?} do not add up to {size}");
    let part = |&count: &usize| {
        end += count;
        g.slice(x, axis, end - count, 1, count)
    };
    parts.iter().map(part).collect()
}

fn split(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let x = n.input(0)?;
    let axis = n.axis(0, g.rank(x))?;
    let (size, count) = (g.size_along(x, axis)?, n.count("num_outputs", n.outputs as i64)?);
    let parts = match n.moved_list(g, "split")? {
        Some(parts) => sizes(&parts)?,
        None => even_parts(size, size.div_ceil(count), count)?,
    };
    ensure!(parts.len() == n.outputs, "it has not one output for each part");
    cut(g, x, axis, &parts)
}

fn split_to_sequence(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let x = n.input(0)?;
    let (axis, mut shape) = (n.axis(0, g.rank(x))?, g.shape(x));
    let size = shape.remove(axis);
    let Some(given) = n.optional(1)? else {
        let parts = cut(g, x, axis, &even_parts(size, 1, size)?)?;
        let keeps = n.integer("keepdims", 1)? != 0;
        return parts
            .into_iter()
            .map(|x| if keeps { Ok(x) } else { g.reshape(x, &shape) })
            .collect();
    };
    let parts = match sizes(&n.list(g, 1)?)?[..] {
        [each] if g.rank(given) == 0 && each > 0 => even_parts(size, each, size.div_ceil(each))?,
        ref parts => parts.to_vec(),
    };
    cut(g, x, axis, &parts)
}

fn join(g: &mut Graph, n: &Call<'_>, parts: &[Id]) -> Result<Id> {
    let (rank, is_new) = (parts.iter().map(|&x| g.rank(x)).max().unwrap_or(1), n.flag("new_axis")?);
    let axis = n.axis(0, rank + usize::from(is_new))?;
    let mut parts = parts.to_vec();
    for part in parts.iter_mut().filter(|_| is_new) {
        let mut shape = g.shape(*part);
        shape.insert(axis.min(shape.len()), 1);
        *part = g.reshape(*part, &shape)?;
    }
    g.concat(&parts, axis)
}

/// The input `index` as a place in the sequence, or `beyond` its end. The default is the last.
fn position(g: &Graph, n: &Call<'_>, index: usize, beyond: i64) -> Result<usize> {
    let length = n.sequence()?.len() as i64;
    let given = match n.optional(index)? {
        Some(_) => n.single(g, index)?.to_integers()[0],
        None => length + beyond - 1,
    };
    ensure!(
        (-length..length + beyond).contains(&given),
        "a sequence of {length} has no place {given}"
    );
    Ok(if given < 0 { given + length } else { given } as usize)
}

fn insert(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let mut items = n.sequence()?.to_vec();
    at_most(items.len() + 1, MAX_LIST, "tensors in a sequence")?;
    items.insert(position(g, n, 2, 1)?, n.input(1)?);
    Ok(items)
}

fn erase(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let mut items = n.sequence()?.to_vec();
    items.remove(position(g, n, 1, 0)?);
    Ok(items)
}

fn length(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let length = n.sequence()?.len();
    g.integers(&[], |_| length as i64)
}
