//! Turns a graph into a list of operations. A node that only rearranges becomes a [`Layout`].

mod attention;
mod builder;
mod loops;
mod moves;
mod products;

use std::ops::Range;

use attnscope_model::internal::{Arithmetic, Function, Reduction};

use self::builder::Builder;
use super::fuse::{Fused, Fusions};
use super::layout::{Layout, Run, merged};
use super::program::{Job, Program, View};
use crate::graph::{Binary, Graph, Id, Kind, Node, Op, Port, Reduce, Unary};
use crate::samples::PortShape;

pub fn lower(graph: &Graph, fusions: &Fusions) -> Program {
    let layouts = vec![None; graph.nodes.len()];
    let mut lowering = Lowering { graph, fusions, layouts, builder: Builder::default() };
    graph.inputs.iter().enumerate().for_each(|(index, port)| lowering.input(index, port));
    // In the graph's own order, each node finds its operands ready, and nothing recurses far.
    for id in fusions.needed(graph) {
        lowering.layout(id);
    }
    graph.outputs.iter().enumerate().for_each(|(index, port)| lowering.output(index, port));
    let [inputs, outputs] =
        [&graph.inputs, &graph.outputs].map(|ports| PortShape::of(graph, ports));
    Program { inputs, outputs, ..lowering.builder.program }
}

struct Lowering<'a> {
    graph: &'a Graph,
    fusions: &'a Fusions,
    layouts: Vec<Option<Layout>>,
    builder: Builder,
}

impl Lowering<'_> {
    fn input(&mut self, index: usize, port: &Port) {
        let (Node { shape, kind, .. }, builder) = (&self.graph.nodes[port.node], &mut self.builder);
        let size = shape.iter().product();
        let buffer = builder.program.buffer(size, *kind);
        builder.name = port.name.as_str().into();
        builder.add(Job::Input(index), [1, 1, 1, size], View::flat(buffer), Vec::new());
        self.layouts[port.node] = Some(Layout::dense(buffer, shape));
    }

    fn output(&mut self, index: usize, port: &Port) {
        let (mut layout, builder) = (self.layout(port.node), &mut self.builder);
        builder.name = port.name.as_str().into();
        if builder.is_constant(&layout) || !layout.ends_dense(layout.rank()) {
            layout = builder.copied(&layout);
        }
        let view = View { offset: layout.offset, ..View::flat(layout.buffer) };
        builder.add(
            Job::Output(index),
            [1, 1, 1, layout.shape().iter().product()],
            view,
            vec![view],
        );
    }

    /// Where a node's result lies, after the operations that make it.
    fn layout(&mut self, id: Id) -> Layout {
        if let Some(layout) = &self.layouts[id] {
            return layout.clone();
        }
        let operands = Vec::from_iter(
            self.fusions.operands(self.graph, id).into_iter().map(|id| self.layout(id)),
        );
        let node = &self.graph.nodes[id];
        self.builder.name = node.name.clone();
        let layout = match self.fusions.get(id) {
            Some(fused) => self.builder.fused(fused, node, &operands),
            None => self.builder.node(node, &operands),
        };
        self.layouts[id] = Some(layout.clone());
        layout
    }
}

impl Builder {
    fn fused(&mut self, fused: &Fused, node: &Node, operands: &[Layout]) -> Layout {
        match fused {
            Fused::Function { function, .. } => {
                self.elementwise(Job::Function(*function), operands, &node.shape, node.kind)
            }
            Fused::Norm { axes, norm, .. } => {
                self.along(Job::Norm(norm.clone()), &operands[0], axes.clone(), node)
            }
            Fused::Attention(attention) => self.attention(attention, operands),
        }
    }

    fn node(&mut self, node: &Node, operands: &[Layout]) -> Layout {
        let (shape, kind) = (&node.shape[..], node.kind);
        let x = || &operands[0];
        match &node.op {
            Op::Input => unreachable!("the inputs are laid out first"),
            Op::Constant(tensor) => self.constant(&tensor.to_floats(), shape, kind),
            Op::Cast => x().clone(),
            &Op::History { axis } => self.history(x(), axis, shape[axis]),
            Op::Position => {
                let result = self.room(shape, &[0], kind);
                self.add(Job::Position, [1; 4], View::flat(result.buffer), Vec::new());
                result
            }
            Op::Reshape => self.viewed(x(), |x| x.reshape(shape)),
            Op::Transpose { order } => x().transpose(order),
            &Op::Slice { axis, start, step } => {
                self.viewed(x(), |x| x.slice(axis, start, step, shape[axis]))
            }
            Op::Expand => x().expand(shape),
            Op::Concat { axis } => self.concat(operands, *axis, kind),
            Op::Gather { axis } => self.gather(x(), &operands[1], *axis, shape),
            Op::Unary(unary) => {
                self.elementwise(Job::Function(function(*unary)), operands, shape, kind)
            }
            Op::Binary(binary) => self.elementwise(job(*binary), operands, shape, kind),
            Op::Where => {
                let reversed = Vec::from_iter(operands.iter().rev().cloned());
                self.elementwise(Job::Select, &reversed, shape, kind)
            }
            Op::MatMul => self.matmul(x(), &operands[1], shape, kind),
            Op::Conv { window, groups } => {
                self.convolution(x(), &operands[1], *window, *groups, shape)
            }
            Op::MaxPool { window } => self.pool(x(), *window, Reduction::Max, shape),
            Op::SumPool { window } => self.pool(x(), *window, Reduction::Sum, shape),
            Op::Reduce { how, axes } => {
                let len = axes.clone().map(|axis| x().size(axis)).product();
                self.along(Job::Reduce { how: reduction(*how), len }, x(), axes.clone(), node)
            }
            &Op::Softmax { axis } => self.along(Job::Softmax, x(), axis..axis + 1, node),
            &Op::LogSoftmax { axis } => self.along(Job::LogSoftmax, x(), axis..axis + 1, node),
        }
    }

    /// The latest `len` frames of `x`, each of which lies whole.
    fn history(&mut self, x: &Layout, axis: usize, len: usize) -> Layout {
        let (frame, width) = (self.dense(x), x.shape().iter().product());
        let buffer = self.program.buffer(len * width, self.kind(x));
        let input = View { offset: frame.offset, ..View::flat(frame.buffer) };
        let output = View { buffer, offset: 0, strides: [0, 0, width, 1] };
        self.add(Job::History { is_ring: false }, [1, 1, len, width], output, vec![input]);
        let mut result = Layout::dense(buffer, &x.shape());
        result.axes[axis] = merged([Run { size: len, stride: width }]);
        result
    }

    /// Adds a job whose rows run along some neighbouring axes.
    fn along(&mut self, job: Job, x: &Layout, axes: Range<usize>, node: &Node) -> Layout {
        let mut rows = x.clone();
        let mut runs = rows.axes.drain(axes.clone()).flatten().collect::<Vec<_>>();
        if matches!(job, Job::Reduce { how, .. } if how != Reduction::ArgMax) {
            runs.sort_by_key(|run| std::cmp::Reverse(run.stride));
        }
        rows.axes.push(merged(runs));
        let rows = self.suited(&rows, |rows| rows.stride(rows.rank() - 1).is_some());
        let sizes = &node.shape[axes.clone()];
        let kind = if matches!(job, Job::Reduce { .. }) { node.kind } else { Kind::Float };
        let mut result = self.by_rows(job, &[rows], sizes.iter().product(), kind);
        result.axes.pop();
        result.axes.splice(axes.start..axes.start, Layout::dense(result.buffer, sizes).axes);
        result
    }
}

fn function(unary: Unary) -> Function {
    match unary {
        Unary::Abs => Function::Abs,
        Unary::Sqrt => Function::Sqrt,
        Unary::Exp => Function::Exp,
        Unary::Log => Function::Log,
        Unary::Sin => Function::Sin,
        Unary::Cos => Function::Cos,
        Unary::Erf => Function::Erf,
        Unary::Tanh => Function::Tanh,
        Unary::Sigmoid => Function::Sigmoid,
        Unary::Softplus => Function::Softplus,
        Unary::Floor => Function::Floor,
        Unary::Trunc => Function::Trunc,
        Unary::Round => Function::Round,
        Unary::IsNan => Function::IsNan,
    }
}

fn job(binary: Binary) -> Job {
    Job::Arithmetic(match binary {
        Binary::Add => Arithmetic::Add,
        Binary::Sub => Arithmetic::Subtract,
        Binary::Mul => Arithmetic::Multiply,
        Binary::Div => Arithmetic::Divide,
        Binary::Pow => return Job::Power,
        Binary::Min => Arithmetic::Min,
        Binary::Max => Arithmetic::Max,
        Binary::Equal => Arithmetic::Equal,
        Binary::Less => Arithmetic::Less,
        Binary::LessOrEqual => Arithmetic::LessOrEqual,
    })
}

fn reduction(how: Reduce) -> Reduction {
    match how {
        Reduce::Sum => Reduction::Sum,
        Reduce::Mean => Reduction::Mean,
        Reduce::Max => Reduction::Max,
        Reduce::Min => Reduction::Min,
        Reduce::Product => Reduction::Product,
        Reduce::ArgMax => Reduction::ArgMax,
    }
}
