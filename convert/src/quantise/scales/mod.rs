//! Chooses what each 16-bit value stands for.
//!
//! A result usually has one scale. An input's channels and an output's columns may have different
//! units and large offsets, so they get a scale and a centre each, wherever the operations beside
//! them can take that in for nothing.

mod demands;
mod groups;

use attnscope_model::internal::format::Channel;

pub use self::demands::{MOST, exponent_for};
use self::groups::Groups;
pub use self::groups::InputScales;
use super::ranges::Ranges;
use crate::compile::Program;
use crate::compile::program::BufferId;

#[derive(PartialEq)]
pub struct Scales {
    /// Where each buffer's values start in `channels`.
    starts: Vec<usize>,
    channels: Vec<Channel>,
}

impl Scales {
    pub fn new(program: &Program, ranges: &Ranges, inputs: InputScales) -> Self {
        let mut groups = Groups::find(program, ranges, inputs);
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
