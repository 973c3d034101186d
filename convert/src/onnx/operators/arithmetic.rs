//! Elementwise arithmetic, comparisons, logic and conversions.

use anyhow::{Result, ensure};
use safetensors::Dtype;

use super::spelling::Operator;
use super::spelling::Spelling::{Each, One, Several};
use crate::graph::{Binary, Formula, Graph, Id, Kind, Tensor, of};
use crate::onnx::call::Call;
use crate::onnx::stored::dtype;

pub const OPERATORS: &[Operator] = &[
    Operator("Identity", "", One(|_, n| n.input(0))),
    Operator("Dropout", "ratio seed", Several(dropout)),
    Operator("Cast", "to saturate round_mode", One(cast)),
    Operator(
        "CastLike",
        "saturate round_mode",
        One(|g, n| g.cast(n.input(0)?, g.kind(n.input(1)?))),
    ),
    Operator("Add", "", Each(|x, n| Ok(of(x) + n.input(1)?))),
    Operator("Sub", "", Each(|x, n| Ok(of(x) - n.input(1)?))),
    Operator("Mul", "", Each(|x, n| Ok(of(x) * n.input(1)?))),
    Operator("Div", "", Each(|x, n| Ok(of(x) / n.input(1)?))),
    Operator("Pow", "", One(power)),
    Operator("Mod", "fmod", One(|g, n| remainder(g, n.input(0)?, n.input(1)?, n.flag("fmod")?))),
    Operator("Sum", "", One(|g, n| combine(g, n, Binary::Add))),
    Operator("Min", "", One(|g, n| combine(g, n, Binary::Min))),
    Operator("Max", "", One(|g, n| combine(g, n, Binary::Max))),
    Operator("Mean", "", One(mean)),
    Operator("Neg", "", Each(|x, _| Ok(-of(x)))),
    Operator("Abs", "", Each(|x, _| Ok(of(x).abs()))),
    Operator("Sign", "", Each(|x, _| Ok(sign(x)))),
    Operator("Reciprocal", "", Each(|x, _| Ok(1.0 / of(x)))),
    Operator("Sqrt", "", Each(|x, _| Ok(of(x).sqrt()))),
    Operator("Floor", "", Each(|x, _| Ok(of(x).floor()))),
    Operator("Ceil", "", Each(|x, _| Ok(-(-of(x)).floor()))),
    Operator("Round", "", Each(|x, _| Ok(of(x).round()))),
    Operator("Exp", "", Each(|x, _| Ok(of(x).exp()))),
    Operator("Log", "", Each(|x, _| Ok(of(x).log()))),
    Operator("Erf", "", Each(|x, _| Ok(of(x).erf()))),
    Operator("Sin", "", Each(|x, _| Ok(of(x).sin()))),
    Operator("Cos", "", Each(|x, _| Ok(of(x).cos()))),
    Operator("Tan", "", Each(|x, _| Ok(of(x).sin() / of(x).cos()))),
    Operator("Cosh", "", Each(|x, _| Ok(cosh(x)))),
    // These three keep their precision near 0, where a difference of two numbers would lose it.
    Operator("Sinh", "", Each(|x, _| Ok(of(x).tanh() * cosh(x)))),
    Operator("Expm1", "", Each(|x, _| Ok((of(x) * 0.5).tanh() * (of(x).exp() + 1.0)))),
    Operator("Log1p", "", One(log_1p)),
    Operator("Equal", "", Each(|x, n| Ok(of(x).equals(n.input(1)?)))),
    Operator("Less", "", Each(|x, n| Ok(of(x).below(n.input(1)?)))),
    Operator("LessOrEqual", "", Each(|x, n| Ok(of(x).at_most(n.input(1)?)))),
    Operator("Greater", "", Each(|x, n| Ok(of(x).above(n.input(1)?)))),
    Operator("GreaterOrEqual", "", Each(|x, n| Ok(of(n.input(1)?).at_most(x)))),
    Operator("IsNaN", "", Each(|x, _| Ok(of(x).nans()))),
    Operator("IsInf", "detect_negative detect_positive", Each(is_infinite)),
    Operator("Not", "", Each(|x, _| Ok(!of(x)))),
    Operator("And", "", Each(|x, n| Ok(of(x).min(n.input(1)?)))),
    Operator("Or", "", Each(|x, n| Ok(of(x).max(n.input(1)?)))),
    Operator("Xor", "", Each(|x, n| Ok(!of(x).equals(n.input(1)?)))),
    Operator("Where", "", Each(|x, n| Ok(of(x).choose(n.input(1)?, n.input(2)?)))),
];

fn dropout(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let is_zero = |index| n.single(g, index).is_ok_and(|x| x.is_all(0.0));
    ensure!(
        n.optional(2)?.is_none() || is_zero(2) || is_zero(1),
        "it is in training mode; call model.eval() before exporting"
    );
    let x = n.input(0)?;
    if n.outputs < 2 {
        return Ok(vec![x]);
    }
    let kept = g.constant(Tensor::bools(&[], [true]));
    Ok(vec![x, g.expand(kept, &g.shape(x))?])
}

/// All floats are computed as f32, so a cast between two of their types changes nothing.
fn cast(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let (x, to) = (n.input(0)?, dtype(n.integer("to", 0)?)?);
    if g.kind(x) != Kind::Integer || Kind::of(to) != Kind::Integer || to.bitsize() > 16 {
        return g.cast(x, Kind::of(to));
    }
    // A narrow integer keeps only the low bits.
    let count = 1 << to.bitsize();
    let lowest = if matches!(to, Dtype::I8 | Dtype::I16) { -count / 2 } else { 0 } as f32;
    let (raised, count) = (g.formula(of(x) - lowest)?, g.integers(&[], |_| count)?);
    let low_bits = remainder(g, raised, count, false)?;
    g.formula(of(low_bits) + lowest)
}

fn power(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let power = g.binary(Binary::Pow, x, n.input(1)?)?;
    g.cast(power, g.kind(x))
}

/// It has the sign of `a` if `is_truncated`, and otherwise that of `b`.
fn remainder(g: &mut Graph, a: Id, b: Id, is_truncated: bool) -> Result<Id> {
    let rest = g.formula(of(a) - (of(a) / b).trunc() * b)?;
    if is_truncated {
        return Ok(rest);
    }
    let has_other_sign = of(b).below(0.0).choose(of(rest).above(0.0), of(rest).below(0.0));
    g.formula(has_other_sign.choose(of(rest) + b, rest))
}

fn combine(g: &mut Graph, n: &Call<'_>, op: Binary) -> Result<Id> {
    n.all_inputs()?[1..].iter().try_fold(n.input(0)?, |so_far, &x| g.binary(op, so_far, x))
}

fn mean(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let sum = combine(g, n, Binary::Add)?;
    g.formula(of(sum) / n.inputs.len() as f32)
}

fn sign(x: Id) -> Formula {
    of(x).above(0.0).choose(1.0, of(x).below(0.0).choose(-1.0, x))
}

fn cosh(x: Id) -> Formula {
    (of(x).exp() + (-of(x)).exp()) * 0.5
}

/// The last factor undoes the rounding of `1 + x`.
fn log_1p(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let sum = g.formula(of(x) + 1.0)?;
    g.formula(of(sum).equals(1.0).choose(x, of(sum).log() * (of(x) / (of(sum) - 1.0))))
}

fn is_infinite(x: Id, n: &Call<'_>) -> Result<Formula> {
    Ok(match (n.integer("detect_negative", 1)?, n.integer("detect_positive", 1)?) {
        (0, 0) => of(x).below(f32::NEG_INFINITY),
        (0, _) => of(x).equals(f32::INFINITY),
        (_, 0) => of(x).equals(f32::NEG_INFINITY),
        _ => of(x).abs().equals(f32::INFINITY),
    })
}
