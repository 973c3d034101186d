//! How large a graph may be. Each limit is checked before anything is allocated or computed.

#![allow(unexpected_cfgs, reason = "`tests/fuzz/run` sets `fuzzing`")]

use std::fmt;

use anyhow::Result;

/// Under a fuzzer the limits are lower, so that only work which escapes them is slow or large.
const SHRINK: u32 = if cfg!(fuzzing) { 12 } else { 0 };

/// The most primitives in a graph, constants included.
pub const MAX_NODES: usize = 1_000_000;
/// The most axes of one tensor.
pub const MAX_RANK: usize = 12;
/// The most numbers in one tensor.
pub const MAX_TENSOR: usize = 1 << (26 - SHRINK);
/// The most numbers in all constants: the weights, and what is folded from them.
pub const MAX_CONSTANTS: u64 = 1 << (28 - SHRINK);
/// The most numbers that the other nodes give for one sample.
pub const MAX_RESULTS: u64 = 1 << (30 - SHRINK);
/// The most steps of arithmetic in folding constants.
pub const MAX_FOLDING: u64 = 1 << (31 - SHRINK);
/// The most steps of arithmetic for one sample.
pub const MAX_STEPS: u64 = 1 << (36 - SHRINK);

/// The error for a limit that is passed, after which there is no use in reading on.
#[derive(Debug)]
pub struct TooLarge(String);

impl fmt::Display for TooLarge {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for TooLarge {}

/// Refuses a `count` of `what` that is over `limit`.
pub fn at_most<T: PartialOrd + fmt::Display>(count: T, limit: T, what: &str) -> Result<()> {
    if count > limit {
        return Err(TooLarge(format!("it has more {what} than the limit of {limit}")).into());
    }
    Ok(())
}

/// How many numbers a tensor of this shape has, if it is within the limits.
pub fn size_of(shape: &[usize]) -> Result<usize> {
    at_most(shape.len(), MAX_RANK, "axes in one tensor")?;
    // An axis of size 0 must not hide the others, which loops still run over.
    let room = shape.iter().fold(1, |room: usize, &size| room.saturating_mul(size.max(1)));
    if room > MAX_TENSOR {
        at_most(room, MAX_TENSOR, &format!("numbers in a tensor of {shape:?}"))?;
    }
    Ok(shape.iter().product())
}

/// How much of each limit a graph has taken.
#[derive(Clone, Debug, Default)]
pub(super) struct Used {
    constants: u64,
    results: u64,
    folding: u64,
    steps: u64,
}

impl Used {
    /// Counts a constant that is already there. The next check refuses one too many.
    pub fn count_constant(&mut self, size: usize) {
        self.constants += size as u64;
    }

    pub fn check_constant(&self, size: usize) -> Result<()> {
        at_most(self.constants + size as u64, MAX_CONSTANTS, "weights and other constant numbers")
    }

    pub fn fold(&mut self, steps: u64) -> Result<()> {
        self.folding = self.folding.saturating_add(steps);
        at_most(self.folding, MAX_FOLDING, "steps of arithmetic on constants")
    }

    pub fn run(&mut self, size: usize, steps: u64) -> Result<()> {
        self.results += size as u64;
        self.steps = self.steps.saturating_add(steps);
        at_most(self.results, MAX_RESULTS, "numbers in its nodes' results")?;
        at_most(self.steps, MAX_STEPS, "steps of arithmetic for one sample")
    }
}
