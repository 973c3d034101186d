//! Operators that make a tensor from attributes, sizes or places.

use anyhow::{Context, Result, bail, ensure};

use super::spelling::Operator;
use super::spelling::Spelling::One;
use crate::graph::{Graph, Id, Kind, Tensor, of};
use crate::onnx::call::{Call, sizes};
use crate::onnx::stored::dtype;

pub const OPERATORS: &[Operator] = &[
    Operator("Constant", "value value_float value_floats value_int value_ints", One(constant)),
    Operator("ConstantOfShape", "value", One(constant_of_shape)),
    Operator("Shape", "start end", One(shape)),
    Operator("Size", "", One(size)),
    Operator("Range", "stash_type", One(range)),
    Operator("EyeLike", "dtype k", One(eye)),
    Operator("Trilu", "upper", One(triangle)),
    Operator("OneHot", "axis", One(one_hot)),
];

fn constant(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    match n.attributes.first().context("it has no value")?.0 {
        name @ "value_float" => Ok(g.scalar(n.float(name, 0.0)?)),
        name @ "value_int" => Ok(g.constant(Tensor::integers(&[], vec![n.integer(name, 0)?]))),
        name @ "value_floats" => {
            let values = n.floats(name)?;
            g.floats(&[values.len()], |at| values[at])
        }
        name @ "value_ints" => {
            let values = n.integers(name)?.unwrap_or_default();
            g.integers(&[values.len()], |at| values[at])
        }
        name => n.tensor(g, name),
    }
}

fn constant_of_shape(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let value = if n.has("value") { n.tensor(g, "value")? } else { g.scalar(0.0) };
    let value = g.reshape(value, &[])?;
    g.expand(value, &sizes(&n.list(g, 0)?)?)
}

fn shape(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let shape = g.shape(n.input(0)?);
    let rank = shape.len() as i64;
    let clamp = |axis: i64| if axis < 0 { axis + rank } else { axis }.clamp(0, rank) as usize;
    let (start, end) = (clamp(n.integer("start", 0)?), clamp(n.integer("end", rank)?));
    g.integers(&[end.saturating_sub(start)], |at| shape[start + at] as i64)
}

fn size(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let size: usize = g.shape(n.input(0)?).iter().product();
    g.integers(&[], |_| size as i64)
}

fn range(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let [start, limit, step] = [n.single(g, 0)?, n.single(g, 1)?, n.single(g, 2)?];
    ensure!(!step.is_all(0.0), "its step is 0");
    if start.kind() == Kind::Float {
        let [start, limit, step] = [start, limit, step].map(|x| f64::from(x.to_floats()[0]));
        let count = ((limit - start) / step).ceil() as usize;
        return g.floats(&[count], |at| (start + at as f64 * step) as f32);
    }
    let [start, limit, step] = [start, limit, step].map(|x| x.to_integers()[0]);
    let count = ((limit as f64 - start as f64) / step as f64).ceil() as usize;
    g.integers(&[count], |at| start.wrapping_add(step.wrapping_mul(at as i64)))
}

/// How far each place of the last two axes of `x` lies to the right of the diagonal.
fn diagonals(g: &mut Graph, x: Id) -> Result<Id> {
    let [.., rows, columns] = g.shape(x)[..] else { bail!("it takes matrices") };
    g.integers(&[rows, columns], |at| (at % columns) as i64 - (at / columns) as i64)
}

fn eye(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (x, k) = (n.input(0)?, n.integer("k", 0)?);
    let kind = if n.has("dtype") { Kind::of(dtype(n.integer("dtype", 0)?)?) } else { g.kind(x) };
    let (diagonals, k) = (diagonals(g, x)?, g.integers(&[], |_| k)?);
    let eye = g.formula(of(diagonals).equals(k))?;
    g.cast(eye, kind)
}

fn triangle(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let k = n.optional(1)?.map_or_else(|| g.integers(&[], |_| 0), Ok)?;
    let diagonals = diagonals(g, x)?;
    let (low, high) = if n.integer("upper", 1)? != 0 { (k, diagonals) } else { (diagonals, k) };
    g.formula(of(low).at_most(high).choose(x, 0.0))
}

fn one_hot(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let indices = g.cast(n.input(0)?, Kind::Integer)?;
    let depth = sizes(&n.single(g, 1)?.to_integers())?[0];
    let mut shape = g.shape(indices);
    let axis = n.axis(-1, shape.len() + 1)?;
    shape.insert(axis, 1);
    let indices = g.reshape(indices, &shape)?;
    shape.fill(1);
    shape[axis] = depth;
    let places = g.integers(&shape, |at| at as i64)?;
    let (off, on) = (g.slice(n.input(2)?, 0, 0, 1, 1)?, g.slice(n.input(2)?, 0, 1, 1, 1)?);
    let index = of(indices).below(0.0).choose(of(indices) + depth as f32, indices);
    g.formula(index.equals(places).choose(on, off))
}
