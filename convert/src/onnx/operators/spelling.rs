//! What a row of a family's table is, and the steps that several families share.

use anyhow::Result;

use crate::graph::{Formula, Graph, Id, of};
use crate::onnx::call::{Call, Value};

/// An operator's name, after its domain unless that is ONNX's own; the attributes that it may
/// have, parted by spaces; and its spelling.
pub struct Operator(pub &'static str, pub &'static str, pub Spelling);

pub enum Spelling {
    /// Elementwise arithmetic on the first input, and on any others.
    Each(fn(Id, &Call<'_>) -> Result<Formula>),
    One(fn(&mut Graph, &Call<'_>) -> Result<Id>),
    Several(fn(&mut Graph, &Call<'_>) -> Result<Vec<Id>>),
    Sequence(fn(&mut Graph, &Call<'_>) -> Result<Vec<Id>>),
}

impl Operator {
    pub fn spell(&self, g: &mut Graph, n: &Call<'_>) -> Result<Vec<Value>> {
        Ok(match self.2 {
            Spelling::Each(spell) => vec![Value::Tensor(g.formula(spell(n.input(0)?, n)?)?)],
            Spelling::One(spell) => vec![Value::Tensor(spell(g, n)?)],
            Spelling::Several(spell) => spell(g, n)?.into_iter().map(Value::Tensor).collect(),
            Spelling::Sequence(spell) => vec![Value::Sequence(spell(g, n)?.into())],
        })
    }
}

/// `x` plus the input `index`, if the node has that.
pub fn plus_optional(g: &mut Graph, x: Id, n: &Call<'_>, index: usize) -> Result<Id> {
    n.optional(index)?.map_or(Ok(x), |bias| g.formula(of(x) + bias))
}

/// A vector with a number for each channel, shaped to broadcast along axis 1 of `rank` axes.
pub fn by_channel(g: &mut Graph, vector: Id, rank: usize) -> Result<Id> {
    let mut shape = vec![1; rank.max(2) - 1];
    shape[0] = g.shape(vector).iter().product();
    g.reshape(vector, &shape)
}
