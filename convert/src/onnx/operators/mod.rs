//! Each ONNX operator, spelled once in the graph's primitives. A file holds one family, and starts
//! with its table. In all of them, `g` is the graph and `n` the node that is being spelled.

mod activations;
mod arithmetic;
mod attention;
mod constants;
mod indexing;
mod linear;
mod norms;
mod reductions;
mod resize;
mod sequences;
mod shapes;
mod windows;

use anyhow::{Context, Result, bail};

use super::call::{Call, Value};
use super::refusals::cure;
use crate::graph::{Formula, Graph, Id, of};

/// An operator's name, after its domain unless that is ONNX's own; the attributes that it may
/// have, parted by spaces; and its spelling.
pub struct Operator(&'static str, &'static str, Spelling);

enum Spelling {
    /// Elementwise arithmetic on the first input, and on any others.
    Each(fn(Id, &Call<'_>) -> Result<Formula>),
    One(fn(&mut Graph, &Call<'_>) -> Result<Id>),
    Several(fn(&mut Graph, &Call<'_>) -> Result<Vec<Id>>),
    Sequence(fn(&mut Graph, &Call<'_>) -> Result<Vec<Id>>),
}

fn all() -> impl Iterator<Item = &'static Operator> {
    let families = [
        activations::OPERATORS,
        arithmetic::OPERATORS,
        attention::OPERATORS,
        constants::OPERATORS,
        indexing::OPERATORS,
        linear::OPERATORS,
        norms::OPERATORS,
        reductions::OPERATORS,
        resize::OPERATORS,
        sequences::OPERATORS,
        shapes::OPERATORS,
        windows::OPERATORS,
    ];
    families.into_iter().flatten()
}

/// The name of every operator that can be read.
pub fn operators() -> impl Iterator<Item = &'static str> {
    all().map(|operator| operator.0).chain(["If"])
}

/// Makes the checks that need no shapes, so that they reach the nodes after a refused one too.
pub(super) fn find(name: &str, n: &Call<'_>) -> Result<&'static Operator> {
    let operator = all().find(|operator| operator.0 == name).with_context(|| cure(name))?;
    let is_known = |name| operator.1.split_whitespace().any(|known| known == name);
    if let Some((name, _)) = n.attributes.iter().find(|(name, _)| !is_known(*name)) {
        bail!("its attribute {name:?} is not supported; export it without that");
    }
    windows::check_dimensions(n.integers("kernel_shape")?.map_or(1, |sizes| sizes.len()))?;
    Ok(operator)
}

impl Operator {
    pub(super) fn spell(&self, g: &mut Graph, n: &Call<'_>) -> Result<Vec<Value>> {
        Ok(match self.2 {
            Spelling::Each(spell) => vec![Value::Tensor(g.formula(spell(n.input(0)?, n)?)?)],
            Spelling::One(spell) => vec![Value::Tensor(spell(g, n)?)],
            Spelling::Several(spell) => spell(g, n)?.into_iter().map(Value::Tensor).collect(),
            Spelling::Sequence(spell) => vec![Value::Sequence(spell(g, n)?.into())],
        })
    }
}

/// `x` plus the input `index`, if the node has that.
fn plus_optional(g: &mut Graph, x: Id, n: &Call<'_>, index: usize) -> Result<Id> {
    n.optional(index)?.map_or(Ok(x), |bias| g.formula(of(x) + bias))
}

/// A vector with a number for each channel, shaped to broadcast along axis 1 of `rank` axes.
fn by_channel(g: &mut Graph, vector: Id, rank: usize) -> Result<Id> {
    let mut shape = vec![1; rank.max(2) - 1];
    shape[0] = g.shape(vector).iter().product();
    g.reshape(vector, &shape)
}
