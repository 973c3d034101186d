//! A network as a list of a few primitives, each with a fixed shape.
//!
//! Every ONNX operator is spelled in these once, so that the later steps meet one spelling of each
//! meaning. A graph is for one sample. A node with no numbers at all is always a constant.

#![allow(missing_docs, reason = "most fields and variants say all in their names")]

mod build;
mod bytes;
mod evaluate;
mod formula;
pub mod limits;
mod products;
mod prune;
mod rearrange;
mod tensor;

use std::ops::Range;
use std::sync::Arc;

pub use evaluate::evaluate;
pub use formula::{Formula, of};
pub use tensor::Tensor;

/// A node's place in [`Graph::nodes`]. It also names the one tensor that the node gives.
pub type Id = usize;

/// Nodes in an order in which each comes after its inputs.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// The name of the nodes that are added next.
    name: Arc<str>,
    used: limits::Used,
}

/// An input or an output of the whole graph.
#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub node: Id,
    /// The axis along which a file stacks its samples, whose size here is 1. If there is none, a
    /// file stacks them along a new first axis.
    pub batch_axis: Option<usize>,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub op: Op,
    pub inputs: Vec<Id>,
    pub shape: Vec<usize>,
    pub kind: Kind,
    /// The name of the file's node that this spells, or a part of. Messages and reports show it.
    pub name: Arc<str>,
}

/// What a tensor's numbers are. Every width of float is `Float`, and likewise for integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    Integer,
    /// 0 or 1.
    Bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Op {
    /// One of [`Graph::inputs`].
    Input,
    /// A node whose inputs are all constant is folded into this as it is added.
    Constant(Arc<Tensor>),

    /// The same numbers in the same order, in the node's shape.
    Reshape,
    /// Axis `i` of the result is axis `order[i]` of the input.
    Transpose {
        order: Vec<usize>,
    },
    /// Along one axis, the node's size of places from `start`, `step` apart. `step` is at least 1.
    Slice {
        axis: usize,
        start: usize,
        step: usize,
    },
    /// Repeats axes of size 1, up to the node's shape. The rank stays.
    Expand,
    /// Joins two or more inputs. Padding is spelled with this, and constants or gathers.
    Concat {
        axis: usize,
    },
    /// `[data, indices]`: the indices' shape takes the place of `axis`. An index below 0 counts
    /// from the end, and one out of range is an error. Constant indices are never negative.
    Gather {
        axis: usize,
    },

    /// Changes the kind and no number: the conversions that do are `Trunc` and a comparison.
    Cast,
    Unary(Unary),
    /// The inputs have the node's rank, and each of their axes has the node's size or 1.
    Binary(Binary),
    /// `[condition, chosen, otherwise]`, with shapes as for `Binary`.
    Where,

    /// `[…, m, k] × […, k, n]`. Both have the node's rank, and each batch axis the node's size or 1.
    MatMul,
    /// `[x, weights]`: `[n, channels, height, width]` and `[outputs, channels / groups, height,
    /// width]`. A convolution in one dimension has a height of 1. A bias is an `Add` after it.
    Conv {
        window: Window,
        groups: usize,
    },
    /// Over the last two axes of `[n, channels, height, width]`, leaving out the padding.
    MaxPool {
        window: Window,
    },
    /// The same for a sum. An average is this times a constant.
    SumPool {
        window: Window,
    },
    /// Over neighbouring axes, which stay, with a size of 1.
    Reduce {
        how: Reduce,
        axes: Range<usize>,
    },
    /// Over one axis.
    Softmax {
        axis: usize,
    },
    LogSoftmax {
        axis: usize,
    },

    /// Only in a step of a stream. Its input has one place along `axis`, and it has the node's size of
    /// them: what the input was in the latest steps, the oldest first, and zeros before the first step.
    History {
        axis: usize,
    },
    /// Only there too: how many steps came before this one.
    Position,
}

/// A window that slides over height and width. The node's shape says where it stops, so the padding
/// after the last place needs no field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// The padding before the first place.
    pub padding: [usize; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Abs,
    Sqrt,
    Exp,
    Log,
    Sin,
    Cos,
    Erf,
    Tanh,
    Sigmoid,
    Softplus,
    Floor,
    Trunc,
    /// To the nearest whole number, and a half to the even one.
    Round,
    IsNan,
}

/// A comparison gives a `Bool`. Logic is spelled with these: `Min`, `Max` and `Equal`.
/// Both inputs are of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    /// Of floats. Whole numbers are divided with `Div` and `Trunc`, unless they are constant.
    Div,
    Pow,
    Min,
    Max,
    Equal,
    Less,
    LessOrEqual,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduce {
    Sum,
    Mean,
    Max,
    Min,
    Product,
    /// The first place of the largest.
    ArgMax,
}
