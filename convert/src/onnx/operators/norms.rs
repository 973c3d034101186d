//! Normalisations and softmaxes.

use anyhow::{Result, bail, ensure};

use super::reductions::{norm, over};
use super::spelling::Spelling::{One, Several};
use super::spelling::{Operator, by_channel, plus_optional};
use crate::graph::{Graph, Id, Reduce, of};
use crate::onnx::call::{Call, axes};

const LAYER: &str = "axis epsilon stash_type";

pub const OPERATORS: &[Operator] = &[
    Operator("Softmax", "axis", One(|g, n| along_axis(g, n, Graph::softmax))),
    Operator("LogSoftmax", "axis", One(|g, n| along_axis(g, n, Graph::log_softmax))),
    Operator("Hardmax", "axis", One(|g, n| along_axis(g, n, hardmax))),
    Operator("LayerNormalization", LAYER, Several(layer)),
    Operator("RMSNormalization", LAYER, One(rms)),
    Operator("SimplifiedLayerNormalization", LAYER, One(rms)),
    Operator("com.microsoft.SkipLayerNormalization", "epsilon", Several(|g, n| skip(g, n, true))),
    Operator(
        "com.microsoft.SkipSimplifiedLayerNormalization",
        "epsilon",
        Several(|g, n| skip(g, n, false)),
    ),
    Operator("BatchNormalization", "epsilon momentum training_mode", One(batch)),
    Operator(
        "InstanceNormalization",
        "epsilon",
        One(|g, n| grouped(g, n, g.size_along(n.input(0)?, 1)?)),
    ),
    Operator(
        "GroupNormalization",
        "epsilon num_groups stash_type",
        One(|g, n| grouped(g, n, n.count("num_groups", 0)?)),
    ),
    Operator("LpNormalization", "axis p", One(unit_length)),
    Operator("MeanVarianceNormalization", "axes epsilon", One(mean_variance)),
];

/// Before opset 13, these work on all of the axes from `axis` on, as one.
fn along_axis(
    g: &mut Graph,
    n: &Call<'_>,
    op: fn(&mut Graph, Id, usize) -> Result<Id>,
) -> Result<Id> {
    let x = n.input(0)?;
    let shape = g.shape(x);
    if n.opset >= 13 {
        return op(g, x, n.axis(-1, shape.len())?);
    }
    let axis = n.axis(1, shape.len())?;
    let rows = g.reshape(x, &[&shape[..axis], &[shape[axis..].iter().product()]].concat())?;
    let result = op(g, rows, axis)?;
    g.reshape(result, &shape)
}

fn hardmax(g: &mut Graph, x: Id, axis: usize) -> Result<Id> {
    let mut line = vec![1; g.rank(x)];
    line[axis] = g.size_along(x, axis)?;
    let places = g.integers(&line, |at| at as i64)?;
    let best = g.reduce(Reduce::ArgMax, x, axis..axis + 1)?;
    g.formula(of(places).equals(best).choose(1.0, 0.0))
}

/// Scales the axes from `first` on to an RMS of 1, about their mean if `is_centred`. Gives that, the
/// mean, and the inverse of what they were divided by.
fn standardise(
    g: &mut Graph,
    x: Id,
    first: usize,
    epsilon: f32,
    is_centred: bool,
) -> Result<[Id; 3]> {
    let axes = first..g.rank(x);
    let mean = if is_centred { g.reduce(Reduce::Mean, x, axes.clone())? } else { g.scalar(0.0) };
    let centred = g.formula(of(x) - mean)?;
    let squares = g.formula(of(centred) * centred)?;
    let variance = g.reduce(Reduce::Mean, squares, axes)?;
    let spread = g.formula((of(variance) + epsilon).sqrt())?;
    Ok([g.formula(of(centred) / spread)?, mean, g.formula(1.0 / of(spread))?])
}

fn layer(g: &mut Graph, n: &Call<'_>) -> Result<Vec<Id>> {
    let x = n.input(0)?;
    let [x, mean, inverse] =
        standardise(g, x, n.axis(-1, g.rank(x))?, n.float("epsilon", 1e-5)?, true)?;
    let scaled = g.formula(of(x) * n.input(1)?)?;
    Ok(vec![plus_optional(g, scaled, n, 2)?, mean, inverse])
}

fn rms(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let [x, ..] = standardise(g, x, n.axis(-1, g.rank(x))?, n.float("epsilon", 1e-5)?, false)?;
    g.formula(of(x) * n.input(1)?)
}

/// The inputs are `x`, the skip, the gain, the norm's own bias if `is_centred`, and `x`'s bias.
fn skip(g: &mut Graph, n: &Call<'_>, is_centred: bool) -> Result<Vec<Id>> {
    let x = plus_optional(g, n.input(0)?, n, if is_centred { 4 } else { 3 })?;
    let sum = g.formula(of(x) + n.input(1)?)?;
    let last = g.rank(sum).saturating_sub(1);
    let [x, mean, inverse] = standardise(g, sum, last, n.float("epsilon", 1e-12)?, is_centred)?;
    let scaled = g.formula(of(x) * n.input(2)?)?;
    Ok(vec![if is_centred { plus_optional(g, scaled, n, 3)? } else { scaled }, mean, inverse, sum])
}

fn batch(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let is_training = n.flag("training_mode")? || n.opset < 14 && n.outputs > 1;
    ensure!(!is_training, "it is in training mode; call model.eval() before exporting");
    let x = n.input(0)?;
    let [gain, bias, mean, variance] =
        [1, 2, 3, 4].map(|at| by_channel(g, n.input(at)?, g.rank(x)));
    let scale = g.formula(of(gain?) / (of(variance?) + n.float("epsilon", 1e-5)?).sqrt())?;
    g.formula(of(x) * scale + (of(bias?) - of(mean?) * scale))
}

fn grouped(g: &mut Graph, n: &Call<'_>, groups: usize) -> Result<Id> {
    let x = n.input(0)?;
    let shape = g.shape(x);
    let [batch, channels, ref rest @ ..] = shape[..] else { bail!("{shape:?} has no channels") };
    ensure!(groups > 0 && channels % groups == 0, "{channels} channels are not {groups} groups");
    let each = channels / groups;
    let x = g.reshape(x, &[batch, groups, each * rest.iter().product::<usize>()])?;
    let [x, ..] = standardise(g, x, 2, n.float("epsilon", 1e-5)?, true)?;
    let x = g.reshape(x, &shape)?;
    let [gain, bias] = [1, 2].map(|at| {
        let mut vector = n.input(at)?;
        // Opset 18 has a number for each group, and opset 21 one for each channel.
        if g.shape(vector) == [groups] {
            vector = g.pick(vector, 0, channels, |channel| (channel / each) as i64)?;
        }
        by_channel(g, vector, shape.len())
    });
    g.formula(of(x) * gain? + bias?)
}

fn unit_length(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let length = norm(g, x, &[n.axis(-1, g.rank(x))?], n.count("p", 2)?)?;
    // A line of zeros stays so.
    g.formula(of(x) / of(length).max(f32::MIN_POSITIVE))
}

fn mean_variance(g: &mut Graph, n: &Call<'_>) -> Result<Id> {
    let x = n.input(0)?;
    let mut axes = axes(&n.integers("axes")?.unwrap_or(vec![0, 2, 3]), g.rank(x))?;
    if axes.is_empty() {
        axes.extend(0..g.rank(x));
    }
    let mean = over(g, Reduce::Mean, x, &axes)?;
    let centred = g.formula(of(x) - mean)?;
    let squares = g.formula(of(centred) * centred)?;
    let variance = over(g, Reduce::Mean, squares, &axes)?;
    g.formula(of(centred) / (of(variance).sqrt() + n.float("epsilon", 1e-9)?))
}
