//! One node's inputs and attributes, as an operator reads them.

use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, bail, ensure};

use super::limits::MAX_LIST;
use super::stored;
use super::wire::fields::attribute;
use super::wire::{DAMAGED, Message};
use crate::graph::limits::at_most;
use crate::graph::{Graph, Id, Kind, Tensor};

/// What a name in the file stands for.
#[derive(Clone, Debug)]
pub enum Value {
    Tensor(Id),
    Sequence(Rc<[Id]>),
    /// The result of a node that cannot run, or of one that needs such a result. The number is its
    /// place among the refusals.
    Unknown(usize),
}

/// `AttributeProto.AttributeType`.
#[derive(Clone, Copy, Debug)]
enum Type {
    Float = 1,
    Integer = 2,
    Text = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Integers = 7,
}

pub type Attributes<'a> = Vec<(&'a str, Message<'a>)>;

pub struct Call<'a> {
    /// An input that is left out is `None`.
    pub inputs: Vec<Option<Value>>,
    pub attributes: Attributes<'a>,
    /// How many outputs the node has.
    pub outputs: usize,
    pub opset: i64,
    pub model: Option<&'a Path>,
}

impl<'a> Call<'a> {
    pub fn optional(&self, index: usize) -> Result<Option<Id>> {
        match self.inputs.get(index) {
            None | Some(None) => Ok(None),
            Some(Some(Value::Tensor(id))) => Ok(Some(*id)),
            Some(Some(_)) => bail!("its input {index} is not a tensor"),
        }
    }

    pub fn input(&self, index: usize) -> Result<Id> {
        self.optional(index)?.with_context(|| format!("it lacks its input {index}"))
    }

    pub fn all_inputs(&self) -> Result<Vec<Id>> {
        (0..self.inputs.len().max(1)).map(|index| self.input(index)).collect()
    }

    pub fn sequence(&self) -> Result<&[Id]> {
        match self.inputs.first() {
            Some(Some(Value::Sequence(items))) => Ok(items),
            _ => bail!("its first input is not a sequence"),
        }
    }

    /// An input of a few numbers that must be known before the network runs.
    pub fn constant<'g>(&self, graph: &'g Graph, index: usize) -> Result<&'g Tensor> {
        let tensor = graph.value(self.input(index)?).context(
            "its shape or its places depend on the data; keep sizes fixed, and mask what is not \
             wanted with torch.where",
        )?;
        at_most(tensor.size(), MAX_LIST, "numbers in a list of sizes or axes")?;
        Ok(tensor)
    }

    /// A constant input of one number.
    pub fn single<'g>(&self, graph: &'g Graph, index: usize) -> Result<&'g Tensor> {
        let tensor = self.constant(graph, index)?;
        ensure!(tensor.size() == 1, "its input {index} is {:?}, not one number", tensor.shape);
        Ok(tensor)
    }

    /// A constant input of a few integers.
    pub fn list(&self, graph: &Graph, index: usize) -> Result<Vec<i64>> {
        let tensor = self.constant(graph, index)?;
        ensure!(tensor.kind() == Kind::Integer, "its input {index} does not hold integers");
        Ok(tensor.to_integers().into_owned())
    }

    pub fn optional_list(&self, graph: &Graph, index: usize) -> Result<Option<Vec<i64>>> {
        self.optional(index)?.map(|_| self.list(graph, index)).transpose()
    }

    /// A list that older opsets give as an attribute, and newer ones as input 1.
    pub fn moved_list(&self, graph: &Graph, name: &str) -> Result<Option<Vec<i64>>> {
        Ok(self.integers(name)?.or(self.optional_list(graph, 1)?))
    }

    pub fn has(&self, name: &str) -> bool {
        self.attributes.iter().any(|(found, _)| *found == name)
    }

    fn attribute(&self, name: &str, wanted: Type) -> Result<Option<Message<'a>>> {
        let Some(&(_, found)) = self.attributes.iter().find(|(found, _)| *found == name) else {
            return Ok(None);
        };
        let is_right = found.integer(attribute::TYPE) == Some(wanted as i64);
        ensure!(is_right, "its attribute {name} is not of the type {wanted:?}");
        Ok(Some(found))
    }

    fn required(&self, name: &str, wanted: Type) -> Result<Message<'a>> {
        self.attribute(name, wanted)?.with_context(|| format!("it lacks its attribute {name}"))
    }

    pub fn integer(&self, name: &str, default: i64) -> Result<i64> {
        let found = self.attribute(name, Type::Integer)?;
        Ok(found.map_or(default, |found| found.integer(attribute::INTEGER).unwrap_or(0)))
    }

    /// Whether an integer is there and not 0.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.integer(name, 0)? != 0)
    }

    /// An integer of at least 1. A `default` of 0 makes it required.
    pub fn count(&self, name: &str, default: i64) -> Result<usize> {
        let count = self.integer(name, default)?;
        ensure!((1..1 << 31).contains(&count), "its attribute {name} is missing or out of range");
        Ok(count as usize)
    }

    /// The attribute `axis`, as one of `rank` axes.
    pub fn axis(&self, default: i64, rank: usize) -> Result<usize> {
        axis(self.integer("axis", default)?, rank)
    }

    pub fn integers(&self, name: &str) -> Result<Option<Vec<i64>>> {
        let found = self.attribute(name, Type::Integers)?;
        let count = found.map_or(0, |found| found.integers(attribute::INTEGERS).count());
        at_most(count, MAX_LIST, "numbers in an attribute's list")?;
        Ok(found.map(|found| found.integers(attribute::INTEGERS).collect()))
    }

    pub fn float(&self, name: &str, default: f32) -> Result<f32> {
        let Some(found) = self.attribute(name, Type::Float)? else { return Ok(default) };
        let bytes = found.bytes(attribute::FLOAT).last().unwrap_or(&[0; 4]);
        Ok(f32::from_le_bytes(bytes.try_into().ok().context(DAMAGED)?))
    }

    pub fn floats(&self, name: &str) -> Result<Vec<f32>> {
        let parts = self.required(name, Type::Floats)?.bytes(attribute::FLOATS);
        let floats = || parts.flat_map(|part| part.as_chunks().0).map(|&x| f32::from_le_bytes(x));
        let floats: Vec<_> = floats().take(MAX_LIST + 1).collect();
        at_most(floats.len(), MAX_LIST, "numbers in an attribute's list")?;
        Ok(floats)
    }

    pub fn text(&self, name: &str, default: &'a str) -> Result<&'a str> {
        self.attribute(name, Type::Text)?.map_or(Ok(default), |found| found.text(attribute::TEXT))
    }

    /// A text that must be one of `choices`, of which the first is the default.
    pub fn choice(&self, name: &str, choices: &[&'a str]) -> Result<&'a str> {
        let text = self.text(name, choices[0])?;
        ensure!(choices.contains(&text), "its {name} is {text:?}; use one of {choices:?}");
        Ok(text)
    }

    pub fn tensor(&self, graph: &mut Graph, name: &str) -> Result<Id> {
        let tensor = self.required(name, Type::Tensor)?.required(attribute::TENSOR)?;
        stored::load(graph, tensor, self.model)
    }

    pub fn graph(&self, name: &str) -> Result<Message<'a>> {
        self.required(name, Type::Graph)?.required(attribute::GRAPH)
    }
}

/// One of `rank` axes. Below 0 it counts from the end.
pub fn axis(axis: i64, rank: usize) -> Result<usize> {
    let rank = rank as i64;
    ensure!((-rank..rank).contains(&axis), "a tensor of {rank} axes has no axis {axis}");
    Ok(axis.rem_euclid(rank) as usize)
}

/// Several of `rank` axes, none of them twice.
pub fn axes(list: &[i64], rank: usize) -> Result<Vec<usize>> {
    let mut axes = Vec::new();
    for &given in list {
        let axis = axis(given, rank)?;
        ensure!(!axes.contains(&axis), "it names axis {axis} twice");
        axes.push(axis);
    }
    Ok(axes)
}

/// Sizes, which are small enough that the sum of a few products of two cannot overflow.
pub fn sizes(list: &[i64]) -> Result<Vec<usize>> {
    ensure!(list.iter().all(|size| (0..1 << 30).contains(size)), "{list:?} cannot be sizes");
    Ok(list.iter().map(|&size| size as usize).collect())
}
