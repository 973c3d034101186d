//! Gives each group of values the finest scale that has room for what it may hold.

use std::collections::{BTreeMap, BTreeSet};

use attnscope_model::internal::format::Channel;
use attnscope_model::internal::{Arithmetic, Function};

use super::groups::Groups;
use crate::compile::MASKING;
use crate::compile::program::Job;
use crate::graph::Kind;
use crate::quantise::ranges::{HEADROOM, Range, Ranges};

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

impl Groups<'_> {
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

    pub fn choose(&mut self, ranges: &Ranges) -> Vec<Channel> {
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
