//! Activations, each as its textbook formula.

use anyhow::Result;

use super::spelling::Spelling::{Each, One};
use super::spelling::{Operator, plus_optional};
use crate::graph::{Formula, Graph, Id, of};
use crate::onnx::call::Call;

pub const OPERATORS: &[Operator] = &[
    Operator("Relu", "", Each(|x, _| Ok(of(x).max(0.0)))),
    Operator("Sigmoid", "", Each(|x, _| Ok(of(x).sigmoid()))),
    Operator("Tanh", "", Each(|x, _| Ok(of(x).tanh()))),
    Operator("Softplus", "", Each(|x, _| Ok(of(x).softplus()))),
    Operator("Softsign", "", Each(|x, _| Ok(of(x) / (of(x).abs() + 1.0)))),
    Operator("Mish", "", Each(|x, _| Ok(of(x) * of(x).softplus().tanh()))),
    Operator("Clip", "", Each(clip)),
    Operator("LeakyRelu", "alpha", Each(|x, n| Ok(leaky(x, n.float("alpha", 0.01)?)))),
    Operator("PRelu", "", Each(|x, n| Ok(leaky(x, n.input(1)?)))),
    Operator("ThresholdedRelu", "alpha", Each(thresholded)),
    Operator("Shrink", "bias lambd", Each(shrink)),
    Operator("Elu", "alpha", Each(|x, n| Ok(elu(x, n.float("alpha", 1.0)?, 1.0)))),
    Operator("Celu", "alpha", Each(|x, n| n.float("alpha", 1.0).map(|alpha| elu(x, alpha, alpha)))),
    Operator("Selu", "alpha gamma", Each(selu)),
    Operator("HardSigmoid", "alpha beta", Each(hard_sigmoid)),
    Operator("HardSwish", "", Each(|x, _| Ok(of(x) * ramp(x, 1.0 / 6.0, 0.5)))),
    Operator("Swish", "alpha", Each(|x, n| Ok(of(x).swish(n.float("alpha", 1.0)?)))),
    Operator("SwiGLU", "alpha", Each(|x, n| Ok(of(x).swish(n.float("alpha", 1.0)?) * n.input(1)?))),
    Operator("Gelu", "approximate", Each(gelu)),
    Operator("GeGLU", "approximate", Each(|x, n| Ok(gelu(x, n)? * n.input(1)?))),
    Operator("com.microsoft.Gelu", "", Each(|x, _| Ok(of(x).gelu()))),
    Operator(
        "com.microsoft.QuickGelu",
        "alpha",
        Each(|x, n| Ok(of(x).swish(n.float("alpha", 1.702)?))),
    ),
    Operator("com.microsoft.BiasGelu", "", One(|g, n| biased(g, n, Formula::gelu))),
    Operator("com.microsoft.FastGelu", "", One(|g, n| biased(g, n, Formula::tanh_gelu))),
];

fn clip(x: Id, n: &Call<'_>) -> Result<Formula> {
    let raised = n.optional(1)?.into_iter().fold(of(x), Formula::max);
    Ok(n.optional(2)?.into_iter().fold(raised, Formula::min))
}

fn leaky(x: Id, slope: impl Into<Formula>) -> Formula {
    of(x).below(0.0).choose(of(x) * slope, x)
}

fn thresholded(x: Id, n: &Call<'_>) -> Result<Formula> {
    Ok(of(x).above(n.float("alpha", 1.0)?).choose(x, 0.0))
}

fn shrink(x: Id, n: &Call<'_>) -> Result<Formula> {
    let (bias, limit) = (n.float("bias", 0.0)?, n.float("lambd", 0.5)?);
    Ok(of(x).below(-limit).choose(of(x) + bias, of(x).above(limit).choose(of(x) - bias, 0.0)))
}

fn elu(x: Id, alpha: f32, width: f32) -> Formula {
    of(x).below(0.0).choose(((of(x) / width).exp() - 1.0) * alpha, x)
}

fn selu(x: Id, n: &Call<'_>) -> Result<Formula> {
    Ok(elu(x, n.float("alpha", 1.673_263_2)?, 1.0) * n.float("gamma", 1.050_701)?)
}

fn ramp(x: Id, slope: f32, offset: f32) -> Formula {
    (of(x) * slope + offset).max(0.0).min(1.0)
}

fn hard_sigmoid(x: Id, n: &Call<'_>) -> Result<Formula> {
    Ok(ramp(x, n.float("alpha", 0.2)?, n.float("beta", 0.5)?))
}

fn gelu(x: Id, n: &Call<'_>) -> Result<Formula> {
    let is_exact = n.choice("approximate", &["none", "tanh"])? == "none";
    Ok(if is_exact { of(x).gelu() } else { of(x).tanh_gelu() })
}

fn biased(g: &mut Graph, n: &Call<'_>, activation: fn(Formula) -> Formula) -> Result<Id> {
    let x = plus_optional(g, n.input(0)?, n, 1)?;
    g.formula(activation(of(x)))
}
