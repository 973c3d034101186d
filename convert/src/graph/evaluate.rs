//! The plain evaluation, which folds constants and is what a finished program is checked against.
//! Each node is worked out in f64, and rounded once.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};

use super::tensor::{around, places, strides};
use super::{Binary, Graph, Id, Kind, Node, Op, Reduce, Tensor, Unary, products};

/// Gives the graph's outputs for one sample. `see` is shown every node's result.
pub fn evaluate(
    graph: &Graph,
    inputs: &[Tensor],
    see: &mut dyn FnMut(Id, &Tensor),
) -> Result<Vec<Tensor>> {
    let (wanted, given) = (graph.inputs.len(), inputs.len());
    ensure!(wanted == given, "the graph takes {wanted} inputs, not {given}");
    let mut results: Vec<Option<Cow<'_, Tensor>>> = vec![None; graph.nodes.len()];
    for (port, input) in graph.inputs.iter().zip(inputs) {
        let Node { shape, kind, .. } = &graph.nodes[port.node];
        ensure!(*shape == input.shape, "{:?} must be {shape:?}, not {:?}", port.name, input.shape);
        results[port.node] = Some(Cow::Owned(input.clone().into_kind(*kind)));
    }
    let mut last_use: Vec<Id> = (0..graph.nodes.len()).collect();
    for (id, node) in graph.nodes.iter().enumerate() {
        node.inputs.iter().for_each(|&input| last_use[input] = id);
    }
    graph.outputs.iter().for_each(|port| last_use[port.node] = Id::MAX);

    for (id, node) in graph.nodes.iter().enumerate() {
        let result = match &node.op {
            Op::Input => results[id].take().context("an input has no port")?,
            Op::Constant(tensor) => Cow::Borrowed(&**tensor),
            _ => {
                let inputs = node.inputs.iter().filter_map(|&input| results[input].as_deref());
                let result = apply(node, &inputs.collect::<Vec<_>>());
                Cow::Owned(result.with_context(|| format!("in the node {:?}", node.name))?)
            }
        };
        see(id, &result);
        results[id] = Some(result);
        for &done in node.inputs.iter().chain([&id]).filter(|&&used| last_use[used] == id) {
            results[done] = None;
        }
    }
    Ok(graph.outputs.iter().filter_map(|port| results[port.node].as_deref().cloned()).collect())
}

/// One node's result.
pub(super) fn apply(node: &Node, inputs: &[&Tensor]) -> Result<Tensor> {
    let (x, shape) = (inputs[0], &node.shape[..]);
    let result = match &node.op {
        Op::History { .. } | Op::Position => bail!("a step of a stream cannot be evaluated alone"),
        Op::Input | Op::Constant(_) => bail!("an input or a constant takes no inputs"),
        Op::Reshape | Op::Cast => x.clone().reshape(shape),
        Op::Transpose { order } => x.transpose(order),
        &Op::Slice { axis, start, step } => x.slice(axis, start, step, shape[axis]),
        Op::Expand => x.pick(shape, spread(x, shape)),
        &Op::Concat { axis } => Tensor::concat(inputs, axis),
        &Op::Gather { axis } => gather(x, inputs[1], axis, shape)?,
        &Op::Unary(Unary::Abs) if x.kind() != Kind::Float => {
            Tensor::integers(shape, x.to_integers().iter().map(|x| x.wrapping_abs()).collect())
        }
        &Op::Unary(op) => {
            let values = x.to_floats().iter().map(|&x| unary(op, x.into()) as f32).collect();
            Tensor::floats(shape, values)
        }
        &Op::Binary(op) => binary(op, x, inputs[1], shape)?,
        Op::Where => select(x, inputs[1], inputs[2], shape),
        Op::MatMul => products::matmul(x, inputs[1], shape),
        Op::Conv { window, groups } => products::conv(x, inputs[1], window, *groups, shape),
        Op::MaxPool { window } => products::pool(x, window, shape, f64::NEG_INFINITY, larger),
        Op::SumPool { window } => products::pool(x, window, shape, 0.0, |sum, x| sum + x),
        Op::Reduce { how, axes } => reduce(*how, x, around(&x.shape, axes.clone()), shape),
        &Op::Softmax { axis } => softmax(x, axis, f64::exp),
        &Op::LogSoftmax { axis } => softmax(x, axis, |logarithm| logarithm),
    };
    Ok(result.into_kind(node.kind))
}

/// The places in `x` when it is broadcast to `shape`.
fn spread(x: &Tensor, shape: &[usize]) -> impl Iterator<Item = usize> + use<> {
    places(shape, &strides(&x.shape))
}

/// An index as a place along an axis of `size`. One below 0 counts from the end.
pub(super) fn place(index: i64, size: usize) -> Result<usize> {
    let place = if index < 0 { index + size as i64 } else { index };
    ensure!((0..size as i64).contains(&place), "the index {index} is out of range for {size} rows");
    Ok(place as usize)
}

fn gather(data: &Tensor, indices: &Tensor, axis: usize, shape: &[usize]) -> Result<Tensor> {
    let [outer, size, inner] = around(&data.shape, axis..axis + 1);
    let rows =
        indices.to_integers().iter().map(|&at| place(at, size)).collect::<Result<Vec<_>>>()?;
    let starts = (0..outer).flat_map(|at| rows.iter().map(move |row| (at * size + row) * inner));
    Ok(data.pick(shape, starts.flat_map(|start| start..start + inner)))
}

fn unary(op: Unary, x: f64) -> f64 {
    match op {
        Unary::Abs => x.abs(),
        Unary::Sqrt => x.sqrt(),
        Unary::Exp => x.exp(),
        Unary::Log => x.ln(),
        Unary::Sin => x.sin(),
        Unary::Cos => x.cos(),
        Unary::Erf => libm::erf(x),
        Unary::Tanh => x.tanh(),
        Unary::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Unary::Softplus => x.max(0.0) + (-x.abs()).exp().ln_1p(),
        Unary::Floor => x.floor(),
        Unary::Trunc => x.trunc(),
        Unary::Round => x.round_ties_even(),
        Unary::IsNan => x.is_nan().into(),
    }
}

/// Unlike `f64::max`, this keeps a NaN.
fn larger(a: f64, b: f64) -> f64 {
    if a > b || a.is_nan() { a } else { b }
}

fn of_floats(op: Binary, a: f64, b: f64) -> f64 {
    match op {
        Binary::Add => a + b,
        Binary::Sub => a - b,
        Binary::Mul => a * b,
        Binary::Div => a / b,
        Binary::Pow => a.powf(b),
        Binary::Min => -larger(-a, -b),
        Binary::Max => larger(a, b),
        Binary::Equal => (a == b).into(),
        Binary::Less => (a < b).into(),
        Binary::LessOrEqual => (a <= b).into(),
    }
}

fn of_integers(op: Binary, a: i64, b: i64) -> i64 {
    match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Sub => a.wrapping_sub(b),
        Binary::Mul => a.wrapping_mul(b),
        Binary::Div => a.wrapping_div(b),
        Binary::Pow => (a as f64).powf(b as f64) as i64,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::Equal => (a == b).into(),
        Binary::Less => (a < b).into(),
        Binary::LessOrEqual => (a <= b).into(),
    }
}

fn binary(op: Binary, a: &Tensor, b: &Tensor, shape: &[usize]) -> Result<Tensor> {
    let pairs = spread(a, shape).zip(spread(b, shape));
    if a.kind() == Kind::Float {
        let (a, b) = (a.to_floats(), b.to_floats());
        let values = pairs.map(|(i, j)| of_floats(op, a[i].into(), b[j].into()) as f32);
        return Ok(Tensor::floats(shape, values.collect()));
    }
    let (a, b) = (a.to_integers(), b.to_integers());
    ensure!(op != Binary::Div || !b.contains(&0), "it divides a whole number by 0");
    Ok(Tensor::integers(shape, pairs.map(|(i, j)| of_integers(op, a[i], b[j])).collect()))
}

fn select(condition: &Tensor, chosen: &Tensor, otherwise: &Tensor, shape: &[usize]) -> Tensor {
    let flat = |x: &Tensor| x.clone().reshape(&[x.size()]);
    let both = Tensor::concat(&[&flat(chosen), &flat(otherwise)], 0);
    let (holds, second) = (condition.to_integers(), chosen.size());
    let places = spread(condition, shape).zip(spread(chosen, shape).zip(spread(otherwise, shape)));
    both.pick(shape, places.map(|(at, (i, j))| if holds[at] != 0 { i } else { second + j }))
}

/// The places of each line of numbers along the middle one of three axes.
fn lines(
    [outer, size, inner]: [usize; 3],
) -> impl Iterator<Item = impl Iterator<Item = usize> + Clone> {
    let firsts = places(&[outer, inner], &[size * inner, 1]);
    firsts.map(move |first| (0..size).map(move |at| first + at * inner))
}

fn reduce(how: Reduce, x: &Tensor, axes: [usize; 3], shape: &[usize]) -> Tensor {
    let (op, start) = match how {
        Reduce::Sum | Reduce::Mean => (Binary::Add, 0.0),
        Reduce::Product => (Binary::Mul, 1.0),
        Reduce::Min => (Binary::Min, f64::INFINITY),
        Reduce::Max | Reduce::ArgMax => (Binary::Max, f64::NEG_INFINITY),
    };
    if how == Reduce::ArgMax {
        let x = x.to_floats();
        let first_largest = lines(axes).map(|line| {
            let best = line.enumerate().reduce(|a, b| if x[b.1] > x[a.1] { b } else { a });
            best.map_or(0, |(at, _)| at as i64)
        });
        Tensor::integers(shape, first_largest.collect())
    } else if x.kind() == Kind::Float {
        let (x, count) = (x.to_floats(), if how == Reduce::Mean { axes[1] as f64 } else { 1.0 });
        let step = |so_far, at: usize| of_floats(op, so_far, x[at].into());
        let values = lines(axes).map(|line| (line.fold(start, step) / count) as f32);
        Tensor::floats(shape, values.collect())
    } else {
        let start = if x.kind() == Kind::Bool { start.max(0.0) } else { start } as i64;
        let x = x.to_integers();
        let step = |so_far, at: usize| of_integers(op, so_far, x[at]);
        Tensor::integers(shape, lines(axes).map(|line| line.fold(start, step)).collect())
    }
}

/// `finish` is given the logarithm of each weight.
fn softmax(x: &Tensor, axis: usize, finish: fn(f64) -> f64) -> Tensor {
    let (scores, mut result) = (x.to_floats(), vec![0.0; x.size()]);
    let score = |at: usize| f64::from(scores[at]);
    for line in lines(around(&x.shape, axis..axis + 1)) {
        let largest = line.clone().map(score).fold(f64::NEG_INFINITY, larger);
        let total = line.clone().map(|at| (score(at) - largest).exp()).sum::<f64>().ln();
        line.for_each(|at| result[at] = finish(score(at) - largest - total) as f32);
    }
    Tensor::floats(&x.shape, result)
}
