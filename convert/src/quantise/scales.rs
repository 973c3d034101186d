//! Chooses what each 16-bit value stands for.
//!
//! A result usually has one scale. An input's channels and an output's columns may have different
//! units and large offsets, so they get a scale and a centre each, wherever the operations beside
//! them can take that in for nothing.

use std::collections::{BTreeMap, BTreeSet};

use attnscope_model::internal::format::Channel;
use attnscope_model::internal::{Arithmetic, Function};

use super::ranges::{HEADROOM, Range, Ranges};
use crate::compile::program::{BufferId, Job, Operation, View, rows};
use crate::compile::{MASKING, Program, affine};
use crate::graph::Kind;
use crate::samples::PortShape;

/// Like [`HEADROOM`], for an input. It is less, so that results stay in range for nearly any input that does.
const INPUT_HEADROOM: f64 = 4.0;

/// Masked scores have at least this range, so that the least integer is far below any of them.
const LEAST_MASKED: f64 = 64.0;

/// The largest integer that does not count as saturated.
pub const MOST: f64 = i16::MAX as f64 - 1.0;

/// The exponent at which `peak` just fits.
pub fn exponent_for(peak: f64) -> i32 {
    ((peak / MOST).log2().ceil() as i32).clamp(-90, 90)
}

/// Whether the channels of an input share one scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InputScales {
    /// They do, so that one which was nearly silent in the example has as much room as the others.
    Shared,
    /// Each has its own, and its own centre.
    Apart,
}

#[derive(PartialEq)]
pub struct Scales {
    /// Where each buffer's values start in `channels`.
    starts: Vec<usize>,
    channels: Vec<Channel>,
}

impl Scales {
    pub fn new(program: &Program, ranges: &Ranges, inputs: InputScales) -> Self {
        let mut groups = Groups::new(program);
        let is_free = free_buffers(program, inputs);
        (0..program.buffers.len())
            .filter(|&buffer| !is_free[buffer])
            .for_each(|buffer| groups.make_plain(buffer));
        program.operations.iter().for_each(|operation| groups.constrain(operation, ranges));
        let channels = groups.choose(ranges);
        Self { starts: groups.starts, channels }
    }

    /// What one value of a result stands for.
    pub fn at(&self, buffer: BufferId, at: usize) -> Channel {
        self.channels[self.starts[buffer] + at]
    }

    /// A result's one exponent, if all of its values have it and none has a centre.
    pub fn plain(&self, buffer: BufferId) -> Option<i32> {
        let all = &self.channels[self.starts[buffer]..self.starts[buffer + 1]];
        let first = all.first()?;
        (first.centre == 0 && all.iter().all(|channel| channel == first)).then_some(first.exponent)
    }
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
struct Groups<'a> {
    program: &'a Program,
    starts: Vec<usize>,
    parents: Vec<usize>,
    /// The buffers that have one scale and no centre.
    is_plain: Vec<bool>,
    /// Values that must have no centre, although their buffers are not plain.
    uncentred: Vec<usize>,
}

/// What a group's scale must allow.
#[derive(Clone, Copy)]
struct Demand {
    range: Range,
    /// The size that it must have room for, about 0.
    room: f64,
    headroom: f64,
    is_whole: bool,
    may_centre: bool,
}

impl<'a> Groups<'a> {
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

    fn root(&mut self, mut value: usize) -> usize {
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

    /// What the operations that write each buffer need of it besides its range: `[room, headroom]`.
    fn needs(&self, ranges: &Ranges) -> Vec<[f64; 2]> {
        let mut needs = Vec::from_iter(
            ranges.hides.iter().map(|&hides| [if hides { LEAST_MASKED } else { 0.0 }, 0.0]),
        );
        for operation in self.program.operations.iter().filter(|operation| operation.job.writes()) {
            let is_constant = |at: usize| self.program.constant(&operation.inputs[at]).is_some();
            let [room, headroom] = match &operation.job {
                Job::Input(_) => [0.0, INPUT_HEADROOM],
                Job::Norm(norm) => {
                    let most = |values: &[f32]| {
                        f64::from(values.iter().fold(0.0, |most, x| x.abs().max(most)))
                    };
                    [
                        most(&norm.gains) * (norm.gains.len() as f64).sqrt() * 1.01
                            + most(&norm.biases),
                        0.0,
                    ]
                }
                Job::Softmax => [0.999, 0.0],
                Job::Function(
                    Function::Sigmoid
                    | Function::Tanh
                    | Function::Erf
                    | Function::Sin
                    | Function::Cos,
                ) => [1.0, 0.0],
                // These give only values that their inputs have, or means of those.
                Job::Copy | Job::Select | Job::History { .. } | Job::Attention(_) => [0.0, 1.0],
                Job::Function(Function::Square) => [0.0, 2.0 * HEADROOM],
                Job::Arithmetic(Arithmetic::Multiply) if !is_constant(0) && !is_constant(1) => {
                    [0.0, 2.0 * HEADROOM]
                }
                _ => [0.0, HEADROOM],
            };
            // A constant that takes the result's scale must fit it, whether or not calibration met it.
            let copied = match operation.job {
                Job::Select => &operation.inputs[..2],
                Job::Gather { .. } => &operation.inputs[..1],
                _ => &[],
            };
            let hides = ranges.hides[operation.output.buffer];
            let values = copied
                .iter()
                .filter_map(|view| self.program.constant(view))
                .flat_map(|values| values.iter());
            let room = values
                .filter(|&&x| !(hides && x <= MASKING))
                .fold(room, |room, &x| room.max(x.abs().into()));
            let need = &mut needs[operation.output.buffer];
            *need = [need[0].max(room), need[1].max(headroom)];
        }
        needs
    }

    fn choose(&mut self, ranges: &Ranges) -> Vec<Channel> {
        let free = Demand {
            range: Range::EMPTY,
            room: 0.0,
            headroom: 0.0,
            is_whole: true,
            may_centre: true,
        };
        let roots = Vec::from_iter((0..self.parents.len()).map(|value| self.root(value)));
        let mut demands = BTreeMap::<usize, Demand>::new();
        for (buffer, [room, headroom]) in self.needs(ranges).into_iter().enumerate() {
            let own =
                roots[self.starts[buffer]..self.starts[buffer + 1]].iter().zip(ranges.of(buffer));
            for run in Vec::from_iter(own).chunk_by(|a, b| a.0 == b.0) {
                let range = run.iter().fold(Range::EMPTY, |all, (_, range)| all.joined(**range));
                let demand = demands.entry(*run[0].0).or_insert(free);
                *demand = Demand {
                    range: demand.range.joined(range),
                    room: demand.room.max(room).max(headroom * range.peak()),
                    headroom: demand.headroom.max(headroom),
                    is_whole: demand.is_whole && self.program.buffers[buffer].kind != Kind::Float,
                    may_centre: demand.may_centre && !self.is_plain[buffer],
                };
            }
        }
        self.uncentred
            .iter()
            .for_each(|&value| demands.entry(roots[value]).or_insert(free).may_centre = false);

        let mut channels = vec![Channel::default(); roots.len()];
        for buffer in 0..self.program.buffers.len() {
            let own = BTreeSet::from_iter(
                roots[self.starts[buffer]..self.starts[buffer + 1]]
                    .chunk_by(|a, b| a == b)
                    .map(|run| run[0]),
            );
            let mut reaches = Vec::from_iter(
                own.iter().map(|root| demands[root].range.reach()).filter(|&reach| reach > 0.0),
            );
            reaches.sort_by(f64::total_cmp);
            let typical = reaches.get(reaches.len() / 2).copied();
            own.iter()
                .filter(|&&root| root >= self.starts[buffer])
                .for_each(|&root| channels[root] = demands[&root].channel(typical));
        }
        roots.iter().map(|&root| channels[root]).collect()
    }
}

impl Demand {
    /// `typical` is the reach of the channels beside it, which one that never varied is given.
    fn channel(&self, typical: Option<f64>) -> Channel {
        if self.is_whole {
            // Ids only ever go up from 0, and with this centre they reach 65,532.
            let is_id = self.may_centre && self.range.least >= 0.0;
            return Channel { exponent: 0, centre: if is_id { MOST as i32 } else { 0 } };
        }
        let reach = Some(self.range.reach()).filter(|&reach| reach > 0.0).or(typical);
        let middle = self.range.middle();
        match reach {
            Some(reach) if self.may_centre && middle.abs() > 2.0 * reach => {
                // A unit finer than the float's own would only make the centre overflow.
                let exponent =
                    exponent_for((self.headroom.max(1.0) * reach).max(middle.abs() / 1024.0));
                Channel { exponent, centre: (middle / 2_f64.powi(exponent)).round() as i32 }
            }
            _ if self.room > 0.0 && self.range.reach() > 0.0 => {
                Channel { exponent: exponent_for(self.room), centre: 0 }
            }
            _ => Channel {
                exponent: exponent_for(
                    self.room.max(self.headroom.max(1.0) * reach.unwrap_or(1.0)),
                ),
                centre: 0,
            },
        }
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
