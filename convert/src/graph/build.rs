//! Adds nodes to a graph. Each method works out the shape, broadcasts as NumPy does, folds
//! constants, and skips what changes nothing. Those that only move numbers are in `rearrange`.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::evaluate::apply;
use super::limits::{MAX_NODES, MAX_TENSOR, at_most, size_of};
use super::tensor::broadcast;
use super::{Binary, Graph, Id, Kind, Node, Op, Port, Reduce, Tensor, Unary, Window};

impl Graph {
    /// Names the nodes that are added from now on.
    pub fn name(&mut self, name: &str) {
        self.name = name.into();
    }

    pub fn shape(&self, id: Id) -> Vec<usize> {
        self.nodes[id].shape.clone()
    }

    pub fn rank(&self, id: Id) -> usize {
        self.nodes[id].shape.len()
    }

    pub fn kind(&self, id: Id) -> Kind {
        self.nodes[id].kind
    }

    /// The node's result, if it is constant.
    pub fn value(&self, id: Id) -> Option<&Tensor> {
        match &self.nodes[id].op {
            Op::Constant(tensor) => Some(tensor),
            _ => None,
        }
    }

    fn node(&self, op: Op, inputs: &[Id], shape: &[usize], kind: Kind) -> Node {
        Node { op, inputs: inputs.to_vec(), shape: shape.to_vec(), kind, name: self.name.clone() }
    }

    fn push(&mut self, node: Node) -> Id {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn input(
        &mut self,
        name: &str,
        shape: &[usize],
        kind: Kind,
        batch_axis: Option<usize>,
    ) -> Result<Id> {
        let size = size_of(shape)?;
        ensure!(size > 0, "the input {name:?} is {shape:?}, which holds no numbers");
        self.used.run(size, 0)?;
        let node = self.push(Node { name: name.into(), ..self.node(Op::Input, &[], shape, kind) });
        self.inputs.push(Port { name: name.into(), node, batch_axis });
        Ok(node)
    }

    /// An [`Op::Position`].
    pub fn position(&mut self) -> Id {
        self.push(self.node(Op::Position, &[], &[1], Kind::Integer))
    }

    /// How many numbers a constant of this shape has, if the limits leave room for it.
    pub fn room_for(&self, shape: &[usize]) -> Result<usize> {
        at_most(self.nodes.len() + 1, MAX_NODES, "primitive operations")?;
        let size = size_of(shape)?;
        self.used.check_constant(size)?;
        Ok(size)
    }

    pub fn constant(&mut self, tensor: Tensor) -> Id {
        self.used.count_constant(tensor.size());
        let (shape, kind) = (tensor.shape.clone(), tensor.kind());
        self.push(self.node(Op::Constant(Arc::new(tensor)), &[], &shape, kind))
    }

    pub fn scalar(&mut self, value: f32) -> Id {
        self.constant(Tensor::floats(&[], vec![value]))
    }

    /// A constant of integers, each worked out from its place.
    pub fn integers(&mut self, shape: &[usize], value: impl FnMut(usize) -> i64) -> Result<Id> {
        let values = (0..self.room_for(shape)?).map(value).collect();
        Ok(self.constant(Tensor::integers(shape, values)))
    }

    /// A constant of floats, each worked out from its place.
    pub fn floats(&mut self, shape: &[usize], value: impl FnMut(usize) -> f32) -> Result<Id> {
        let values = (0..self.room_for(shape)?).map(value).collect();
        Ok(self.constant(Tensor::floats(shape, values)))
    }

    /// Adds a node whose inputs and shape are as [`Op`] asks, or the constant that it comes to.
    pub fn add(&mut self, op: Op, inputs: &[Id], shape: &[usize], kind: Kind) -> Result<Id> {
        at_most(self.nodes.len() + 1, MAX_NODES, "primitive operations")?;
        let size = size_of(shape)?;
        if size == 0 {
            return Ok(self.constant(Tensor::floats(shape, Vec::new()).into_kind(kind)));
        }
        let node = self.node(op, inputs, shape, kind);
        let steps = (size as u64).saturating_mul(self.steps_for_each(&node));
        if inputs.iter().any(|&input| self.value(input).is_none()) {
            self.used.run(size, steps)?;
            return Ok(self.push(node));
        }
        self.used.check_constant(size)?;
        self.used.fold(steps)?;
        let values: Vec<_> = inputs.iter().filter_map(|&input| self.value(input)).collect();
        let result = apply(&node, &values)?;
        Ok(self.constant(result))
    }

    /// The steps of arithmetic for each number of a node's result.
    fn steps_for_each(&self, node: &Node) -> u64 {
        let shape = |input: usize| &self.nodes[node.inputs[input]].shape;
        let sizes = match &node.op {
            Op::MatMul => &shape(0)[node.shape.len() - 1..],
            Op::Conv { .. } => &shape(1)[1..],
            Op::MaxPool { window } | Op::SumPool { window } => &window.size,
            Op::Reduce { axes, .. } => &shape(0)[axes.clone()],
            _ => &[],
        };
        sizes.iter().map(|&size| size as u64).product()
    }

    /// Converts as ONNX does: a float loses its fraction, and any number but 0 is true.
    pub fn cast(&mut self, x: Id, kind: Kind) -> Result<Id> {
        let whole = match (self.kind(x), kind) {
            (from, to) if from == to => return Ok(x),
            (_, Kind::Bool) => return self.formula(!super::of(x).equals(0.0)),
            (Kind::Float, _) => self.unary(Unary::Trunc, x)?,
            _ => x,
        };
        self.add(Op::Cast, &[whole], &self.shape(x), kind)
    }

    pub fn unary(&mut self, op: Unary, x: Id) -> Result<Id> {
        let is_whole = self.kind(x) != Kind::Float;
        let x = match op {
            Unary::Floor | Unary::Trunc | Unary::Round if is_whole => return Ok(x),
            Unary::Abs => x,
            _ => self.cast(x, Kind::Float)?,
        };
        let kind = if op == Unary::IsNan { Kind::Bool } else { self.kind(x) };
        self.add(Op::Unary(op), &[x], &self.shape(x), kind)
    }

    /// The first of float, integer and bool that one of the nodes is.
    pub(super) fn widest(&self, nodes: &[Id]) -> Kind {
        let is_there = |&kind: &Kind| nodes.iter().any(|&node| self.kind(node) == kind);
        [Kind::Float, Kind::Integer].into_iter().find(is_there).unwrap_or(Kind::Bool)
    }

    /// Whether `x` is a constant whose every number is `value`.
    fn is_all(&mut self, x: Id, value: f32) -> Result<bool> {
        self.used.fold(self.value(x).map_or(0, Tensor::size) as u64)?;
        Ok(self.value(x).is_some_and(|x| x.is_all(value)))
    }

    /// `x` in this kind and rank.
    fn operand(&mut self, x: Id, kind: Kind, rank: usize) -> Result<Id> {
        let x = self.cast(x, kind)?;
        self.with_rank(x, rank)
    }

    pub fn binary(&mut self, op: Binary, a: Id, b: Id) -> Result<Id> {
        use Binary::{Add, Div, Equal, Less, LessOrEqual, Mul, Pow, Sub};
        let shape = broadcast(&self.shape(a), &self.shape(b))?;
        let kind = match (op, self.widest(&[a, b])) {
            (Add | Sub | Div | Pow, Kind::Bool) => Kind::Integer,
            (_, kind) => kind,
        };
        let (a, b) = (self.operand(a, kind, shape.len())?, self.operand(b, kind, shape.len())?);

        match op {
            Add | Sub if self.is_all(b, 0.0)? => self.expand(a, &shape),
            Mul | Div | Pow if self.is_all(b, 1.0)? => self.expand(a, &shape),
            Add if self.is_all(a, 0.0)? => self.expand(b, &shape),
            Mul if self.is_all(a, 1.0)? => self.expand(b, &shape),
            Div if kind != Kind::Float && self.value(a).and(self.value(b)).is_none() => {
                let a = self.cast(a, Kind::Float)?;
                let quotient = self.binary(Div, a, b)?;
                self.cast(quotient, kind)
            }
            Equal | Less | LessOrEqual => self.add(Op::Binary(op), &[a, b], &shape, Kind::Bool),
            _ => self.add(Op::Binary(op), &[a, b], &shape, kind),
        }
    }

    pub fn select(&mut self, condition: Id, chosen: Id, otherwise: Id) -> Result<Id> {
        let shape = broadcast(&self.shape(chosen), &self.shape(otherwise))?;
        let shape = broadcast(&self.shape(condition), &shape)?;
        let kind = self.widest(&[chosen, otherwise]);
        let condition = self.operand(condition, Kind::Bool, shape.len())?;
        let chosen = self.operand(chosen, kind, shape.len())?;
        let otherwise = self.operand(otherwise, kind, shape.len())?;
        if self.is_all(condition, 1.0)? {
            self.expand(chosen, &shape)
        } else if self.is_all(condition, 0.0)? {
            self.expand(otherwise, &shape)
        } else {
            self.add(Op::Where, &[condition, chosen, otherwise], &shape, kind)
        }
    }

    /// As NumPy's `matmul`: a vector is a row on the left, and a column on the right.
    pub fn matmul(&mut self, a: Id, b: Id) -> Result<Id> {
        let (left, right, kind) = (self.shape(a), self.shape(b), self.widest(&[a, b]));
        let depth = right.get(right.len().saturating_sub(2));
        ensure!(depth.is_some() && left.last() == depth, "{left:?} cannot multiply {right:?}");
        let b = if right.len() == 1 { self.reshape(b, &[right[0], 1])? } else { b };
        let rank = left.len().max(self.rank(b));
        let (a, b) = (self.operand(a, Kind::Float, rank)?, self.operand(b, Kind::Float, rank)?);
        let mut shape = broadcast(&self.shape(a)[..rank - 2], &self.shape(b)[..rank - 2])?;
        shape.extend([self.shape(a)[rank - 2], self.shape(b)[rank - 1]]);
        let product = self.add(Op::MatMul, &[a, b], &shape, Kind::Float)?;
        if right.len() == 1 {
            shape.remove(rank - 1);
        }
        if left.len() == 1 {
            shape.remove(rank - 2);
        }
        let product = self.reshape(product, &shape)?;
        self.cast(product, kind)
    }

    /// `places` is the result's height and width.
    pub fn conv(
        &mut self,
        x: Id,
        weights: Id,
        window: Window,
        groups: usize,
        places: [usize; 2],
    ) -> Result<Id> {
        let ([n, channels], filters) = (self.planes(x, &window)?, self.shape(weights));
        ensure!(
            filters.get(2..) == Some(&window.size[..])
                && filters[1].checked_mul(groups) == Some(channels)
                && filters[0].is_multiple_of(groups),
            "weights of {filters:?} do not fit {channels} channels in {groups} groups"
        );
        let inputs = [self.cast(x, Kind::Float)?, self.cast(weights, Kind::Float)?];
        let shape = [n, filters[0], places[0], places[1]];
        self.add(Op::Conv { window, groups }, &inputs, &shape, Kind::Float)
    }

    pub fn max_pool(&mut self, x: Id, window: Window, places: [usize; 2]) -> Result<Id> {
        let shape = [self.planes(x, &window)?, places].concat();
        self.add(Op::MaxPool { window }, &[x], &shape, self.kind(x))
    }

    pub fn sum_pool(&mut self, x: Id, window: Window, places: [usize; 2]) -> Result<Id> {
        let (shape, x) = ([self.planes(x, &window)?, places].concat(), self.cast(x, Kind::Float)?);
        self.add(Op::SumPool { window }, &[x], &shape, Kind::Float)
    }

    /// The first two axes of a tensor that `window` can slide over.
    fn planes(&self, x: Id, window: &Window) -> Result<[usize; 2]> {
        let steps = [window.size, window.stride, window.dilation].concat();
        ensure!(!steps.contains(&0), "its window has a size, stride or dilation of 0");
        let longest = steps.into_iter().chain(window.padding).max().unwrap_or(0);
        at_most(longest, MAX_TENSOR, "places in a window's size, stride or padding")?;
        match self.shape(x)[..] {
            [n, channels, _, _] if channels > 0 => Ok([n, channels]),
            ref shape => bail!("a window cannot slide over {shape:?}"),
        }
    }

    /// The axes stay, with a size of 1.
    pub fn reduce(&mut self, how: Reduce, x: Id, axes: Range<usize>) -> Result<Id> {
        let mut shape = self.shape(x);
        let Some(sizes) = shape.get_mut(axes.clone()) else { bail!("it has no axes {axes:?}") };
        let is_single = sizes.iter().all(|&size| size == 1);
        sizes.fill(1);
        let x = match how {
            Reduce::ArgMax if is_single => return self.integers(&shape, |_| 0),
            _ if is_single => return Ok(x),
            Reduce::Mean => self.cast(x, Kind::Float)?,
            Reduce::Sum if self.kind(x) == Kind::Bool => self.cast(x, Kind::Integer)?,
            _ => x,
        };
        let kind = if how == Reduce::ArgMax { Kind::Integer } else { self.kind(x) };
        self.add(Op::Reduce { how, axes }, &[x], &shape, kind)
    }

    pub fn softmax(&mut self, x: Id, axis: usize) -> Result<Id> {
        self.along(Op::Softmax { axis }, x, axis)
    }

    pub fn log_softmax(&mut self, x: Id, axis: usize) -> Result<Id> {
        self.along(Op::LogSoftmax { axis }, x, axis)
    }

    fn along(&mut self, op: Op, x: Id, axis: usize) -> Result<Id> {
        self.size_along(x, axis)?;
        let x = self.cast(x, Kind::Float)?;
        self.add(op, &[x], &self.shape(x), Kind::Float)
    }
}
