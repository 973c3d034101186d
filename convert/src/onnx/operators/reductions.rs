//! Reductions over axes, and running sums.

use anyhow::Result;

use super::spelling::Operator;
use super::spelling::Spelling::One;
use crate::graph::Reduce::{self, ArgMax, Max, Mean, Min, Product, Sum};
use crate::graph::{Formula, Graph, Id, of};
use crate::onnx::call::{Call, axes, axis};

const AXES: &str = "axes keepdims noop_with_empty_axes";
const AXIS: &str = "axis keepdims select_last_index";

pub const OPERATORS: &[Operator] = &[
    Operator("ReduceSum", AXES, One(|g, n| plain(g, n, Sum))),
    Operator("ReduceMean", AXES, One(|g, n| plain(g, n, Mean))),
    Operator("ReduceMax", AXES, One(|g, n| plain(g, n, Max))),
    Operator("ReduceMin", AXES, One(|g, n| plain(g, n, Min))),
    Operator("ReduceProd", AXES, One(|g, n| plain(g, n, Product))),
    Operator("ReduceL1", AXES, One(|g, n| reduction(g, n, |g, x, axes| norm(g, x, axes, 1)))),
    Operator("ReduceL2", AXES, One(|g, n| reduction(g, n, |g, x, axes| norm(g, x, axes, 2)))),
    Operator(
        "ReduceSumSquare",
        AXES,
        One(|g, n| reduction(g, n, |g, x, axes| sum(g, of(x) * x, axes))),
    ),
    Operator("ReduceLogSum", AXES, One(|g, n| reduction(g, n, log_sum))),
    Operator("ReduceLogSumExp", AXES, One(|g, n| reduction(g, n, log_sum_exp))),
    Operator("ArgMax", AXIS, One(|g, n| place_of_largest(g, n, 1.0))),
    Operator("ArgMin", AXIS, One(|g, n| place_of_largest(g, n, -1.0))),
    Operator("GlobalAveragePool", "", One(|g, n| global(g, n, Mean))),
    Operator("GlobalMaxPool", "", One(|g, n| global(g, n, Max))),
    Operator("CumSum", "exclusive reverse", One(running_sum)),
];

/// Reduces any axes, a run of neighbours at a time. They stay, with a size of 1.
pub fn over(g: &mut Graph, how: Reduce, x: Id, axes: &[usize]) -> Result<Id> {
    let mut axes = axes.to_vec();
    axes.sort_unstable();
    let mut runs = axes.chunk_by(|a, b| a + 1 == *b).rev();
    runs.try_fold(x, |x, run| g.reduce(how, x, run[0]..run[0] + run.len()))
}

fn sum(g: &mut Graph, terms: Formula, axes: &[usize]) -> Result<Id> {
    let terms = g.formula(terms)?;
    over(g, Sum, terms, axes)
}

/// The `p`th root of the sum of the `p`th powers.
pub fn norm(g: &mut Graph, x: Id, axes: &[usize], p: usize) -> Result<Id> {
    let root = match p {
        2 => of(sum(g, of(x) * x, axes)?).sqrt(),
        _ => of(sum(g, of(x).abs().pow(p as f32), axes)?).pow((p as f32).recip()),
    };
    g.formula(root)
}

fn log_sum(g: &mut Graph, x: Id, axes: &[usize]) -> Result<Id> {
    let total = over(g, Sum, x, axes)?;
    g.formula(of(total).log())
}

fn log_sum_exp(g: &mut Graph, x: Id, axes: &[usize]) -> Result<Id> {
    let largest = over(g, Max, x, axes)?;
    let shift = g.formula(of(largest).max(f32::MIN).min(f32::MAX))?;
    let total = sum(g, (of(x) - shift).exp(), axes)?;
    g.formula(of(total).log() + shift)
}

/// Drops the reduced axes, unless the node keeps them.
fn finish(g: &mut Graph, n: &Call<'_>, x: Id, axes: &[usize]) -> Result<Id> {
    let (shape, keeps) = (g.shape(x), n.integer("keepdims", 1)? != 0);
    let kept = (0..shape.len()).filter(|axis| keeps || !axes.contains(axis));
    g.reshape(x, &kept.map(|axis| shape[axis]).collect::<Vec<_>>())
}

fn reduction(
    g: &mut Graph,
    n: &Call<'_>,
    reduce: impl Fn(&mut Graph, Id, &[usize]) -> Result<Id>,
) -> Result<Id> {
    let x = n.input(0)?;
    let mut axes = axes(&n.moved_list(g, "axes")?.unwrap_or_default(), g.rank(x))?;
    if axes.is_empty() && !n.flag("noop_with_empty_axes")? {
        axes.extend(0..g.rank(x));
    }
    let result = reduce(g, x, &axes)?;
    let result = g.cast(result, g.kind(x))?;
    finish(g, n, result, &axes)
}

fn plain(g: &mut Graph, n: &Call<'_>, how: Reduce) -> Result<Id> {
    reduction(g, n, |g, x, axes| over(g, how, x, axes))
}

fn global(g: &mut Graph, n: &Call<'_>, how: Reduce) -> Result<Id> {
    let x = n.input(0)?;
    g.reduce(how, x, 2..g.rank(x))
}

fn place_of_largest(g: &mut Graph, n: &Call<'_>, sign: f32) -> Result<Id> {
    let x = g.formula(of(n.input(0)?) * sign)?;
    let axis = n.axis(0, g.rank(x))?;
    let place = if n.flag("select_last_index")? {
        let (reversed, size) = (g.reverse(x, axis)?, g.size_along(x, axis)?);
        let from_the_end = g.reduce(ArgMax, reversed, axis..axis + 1)?;
        g.formula((size as f32 - 1.0) - of(from_the_end))?
    } else {
        g.reduce(ArgMax, x, axis..axis + 1)?
    };
    finish(g, n, place, &[axis])
}

/// A product with a triangle of ones.
fn running_sum(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let (axis, last) = (axis(n.single(g, 1)?.to_integers()[0], g.rank(x))?, g.rank(x) - 1);
    let (size, gap) = (g.size_along(x, axis)?, usize::from(n.flag("exclusive")?));
    let is_reversed = n.flag("reverse")?;
    let triangle = g.floats(&[size, size], |at| {
        let (from, to) = (at / size, at % size);
        f32::from(if is_reversed { to + gap <= from } else { from + gap <= to })
    })?;
    let lines = g.swap(x, axis, last)?;
    let sums = g.matmul(lines, triangle)?;
    let sums = g.swap(sums, axis, last)?;
    g.cast(sums, g.kind(x))
}
