//! Finds which values must share a scale.

use std::collections::BTreeMap;

use crate::compile::program::{BufferId, Job, Operation, View, rows};
use crate::compile::{Program, affine};
use crate::graph::Kind;
use crate::quantise::ranges::{Range, Ranges};
use crate::samples::PortShape;

/// Whether the channels of an input share one scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputScales {
    /// They do, so that one which was nearly silent in the example has as much room as the others.
    Shared,
    /// Each has its own, and its own centre.
    Apart,
}

/// The buffers whose values may have scales of their own: inputs and what is made of them with
/// constants, outputs, and copies of either.
fn free_buffers(program: &Program, inputs: InputScales) -> Vec<bool> {
    let (mut is_input, mut is_output) =
        (vec![true; program.buffers.len()], vec![true; program.buffers.len()]);
    for operation @ Operation { job, inputs: read, output, .. } in
        program.operations.iter().filter(|it| it.job.writes())
    {
        is_input[output.buffer] &= match job {
            Job::Input(port) => {
                inputs == InputScales::Apart || program.inputs[*port].kind == Kind::Integer
            }
            Job::Copy | Job::History { .. } => is_input[read[0].buffer],
            _ => affine(program, operation).is_some_and(|(x, _)| is_input[read[x].buffer]),
        };
    }
    for Operation { job, inputs, output, .. } in program.operations.iter().rev() {
        let leads_out = matches!(job, Job::Output(_) | Job::Stage { .. })
            || (*job == Job::Copy && is_output[output.buffer]);
        inputs.iter().for_each(|input| is_output[input.buffer] &= leads_out);
    }
    is_input.into_iter().zip(is_output).map(|(is_input, is_output)| is_input || is_output).collect()
}

/// The values of all results, joined into groups that share a scale.
pub struct Groups<'a> {
    pub program: &'a Program,
    pub starts: Vec<usize>,
    pub parents: Vec<usize>,
    /// The buffers that have one scale and no centre.
    pub is_plain: Vec<bool>,
    /// Values that must have no centre, although their buffers are not plain.
    pub uncentred: Vec<usize>,
}

impl<'a> Groups<'a> {
    pub fn find(program: &'a Program, ranges: &Ranges, inputs: InputScales) -> Self {
        let mut groups = Groups::new(program);
        let is_free = free_buffers(program, inputs);
        (0..program.buffers.len())
            .filter(|&buffer| !is_free[buffer])
            .for_each(|buffer| groups.make_plain(buffer));
        program.operations.iter().for_each(|operation| groups.constrain(operation, ranges));
        groups
    }

    fn new(program: &'a Program) -> Self {
        let mut starts = vec![0];
        for buffer in &program.buffers {
            starts.push(
                starts[starts.len() - 1] + if buffer.constant.is_some() { 0 } else { buffer.len },
            );
        }
        let (parents, is_plain) =
            ((0..starts[starts.len() - 1]).collect(), vec![false; program.buffers.len()]);
        Self { program, starts, parents, is_plain, uncentred: Vec::new() }
    }

    pub fn root(&mut self, mut value: usize) -> usize {
        while self.parents[value] != value {
            self.parents[value] = self.parents[self.parents[value]];
            value = self.parents[value];
        }
        value
    }

    /// Joins values of two buffers in pairs. A constant takes whatever scale it is wanted in.
    fn join(&mut self, buffers: [BufferId; 2], pairs: impl Iterator<Item = (usize, usize)>) {
        if buffers.iter().all(|&buffer| self.program.buffers[buffer].constant.is_none()) {
            for (a, b) in pairs {
                let [a, b] = [self.starts[buffers[0]] + a, self.starts[buffers[1]] + b]
                    .map(|value| self.root(value));
                self.parents[a.max(b)] = a.min(b);
            }
        }
    }

    fn make_plain(&mut self, buffer: BufferId) {
        if !std::mem::replace(&mut self.is_plain[buffer], true) {
            self.join([buffer; 2], (0..self.program.buffers[buffer].len).map(|at| (0, at)));
        }
    }

    /// Joins the values of each column of a view.
    fn join_columns(&mut self, view: View, shape: [usize; 4]) {
        let columns =
            rows(shape).flat_map(|[i, j, k, _]| (0..shape[3]).map(move |column| [i, j, k, column]));
        self.join(
            [view.buffer; 2],
            columns.map(|place| (view.at([0, 0, 0, place[3]]), view.at(place))),
        );
    }

    /// Joins those values of an elementwise result that come from one group of an input.
    fn follow_groups(&mut self, operation: &Operation, input: usize) {
        let (start, mut firsts) = (self.starts[operation.inputs[input].buffer], BTreeMap::new());
        let pairs = operation.reads(input).zip(operation.results());
        let pairs = Vec::from_iter(
            pairs.map(|(from, to)| (*firsts.entry(self.root(start + from)).or_insert(to), to)),
        );
        self.join([operation.output.buffer; 2], pairs.into_iter());
    }

    fn constrain(&mut self, operation: &Operation, ranges: &Ranges) {
        let Operation { job, inputs, output, shape, .. } = operation;
        let mut plain = Vec::from_iter(inputs.iter().chain([output]).map(|view| view.buffer));
        match job {
            Job::Input(port) => {
                let [count, stride] =
                    channel_axis(&self.program.inputs[*port], ranges.of(output.buffer));
                self.join(
                    [output.buffer; 2],
                    (0..shape[3]).map(|at| (at / stride % count * stride, at)),
                );
                plain.retain(|&buffer| ranges.hides[buffer]);
            }
            Job::Output(port) => {
                let port = &self.program.outputs[*port];
                let width = port
                    .shape
                    .iter()
                    .rev()
                    .copied()
                    .find(|&size| size > 1 && port.kind == Kind::Float)
                    .unwrap_or(1);
                self.join_columns(
                    View { strides: [0, 0, width, 1], ..*output },
                    [1, 1, shape[3] / width, width],
                );
                plain.clear();
            }
            Job::Copy => {
                self.join(
                    [inputs[0].buffer, output.buffer],
                    operation.reads(0).zip(operation.results()),
                );
                plain.clear();
            }
            Job::History { .. } => {
                let frames = Vec::from_iter(operation.reads(0)).repeat(shape[2]);
                // It starts with the integer 0.
                self.uncentred.extend(frames.iter().map(|at| self.starts[inputs[0].buffer] + at));
                self.join(
                    [inputs[0].buffer, output.buffer],
                    frames.into_iter().zip(operation.results()),
                );
                plain.clear();
            }
            Job::Linear { .. } | Job::Convolution { .. }
                if self.program.weights(operation).is_some() =>
            {
                self.join_columns(inputs[0], operation.input_shape(0));
                self.join_columns(*output, *shape);
                if matches!(job, Job::Convolution { .. }) {
                    // Its padding is the integer 0.
                    self.uncentred
                        .extend(operation.reads(0).map(|at| self.starts[inputs[0].buffer] + at));
                }
                plain.clear();
            }
            Job::Stage { .. } => plain.clear(),
            Job::Arithmetic(_)
                if let Some((x, _)) = affine(self.program, operation)
                    && !ranges.hides[output.buffer] =>
            {
                if !self.is_plain[output.buffer] && !self.is_plain[inputs[x].buffer] {
                    self.follow_groups(operation, x);
                }
                plain.clear()
            }
            Job::Gather { .. } => {
                self.join([inputs[0].buffer, output.buffer], [(0, 0)].into_iter());
                self.join(
                    [inputs[1].buffer; 2],
                    operation.reads(1).map(|at| (inputs[1].offset, at)),
                );
                plain.remove(1);
            }
            Job::Select => (0..2)
                .for_each(|at| self.join([inputs[at].buffer, output.buffer], [(0, 0)].into_iter())),
            Job::Attention(_) => self.join([inputs[2].buffer, output.buffer], [(0, 0)].into_iter()),
            _ => {}
        }
        plain.into_iter().for_each(|buffer| self.make_plain(buffer));
    }
}

/// The axis of an input whose places differ the most in their ranges, as `[size, stride]`.
fn channel_axis(port: &PortShape, ranges: &[Range]) -> [usize; 2] {
    let all = ranges.iter().fold(Range::EMPTY, |all, &range| all.joined(range));
    let bits = |&[count, stride]: &[usize; 2]| {
        let mut channels = vec![Range::EMPTY; count];
        ranges.iter().enumerate().for_each(|(at, &range)| {
            channels[at / stride % count] = channels[at / stride % count].joined(range)
        });
        let reach = |range: &Range| if range.reach() > 0.0 { range.reach() } else { all.reach() };
        channels.iter().map(|range| reach(range).log2()).sum::<f64>() / count as f64
    };
    let axes =
        (0..port.shape.len()).filter(|&axis| port.kind == Kind::Float && port.shape[axis] > 1);
    let axes = axes.rev().map(|axis| [port.shape[axis], port.shape[axis + 1..].iter().product()]);
    axes.min_by(|a, b| bits(a).total_cmp(&bits(b))).unwrap_or([1, 1])
}
