//! How far each value of a program reaches on some samples.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use attnscope_model::Observer;
use attnscope_model::internal::{Arithmetic, Function};

use super::masks;
use crate::compile::image::Cost;
use crate::compile::program::{BufferId, Job, Operation};
use crate::compile::{MASKING, Program};
use crate::graph::{Kind, Tensor};
use crate::loaded::LoadedNetwork;

/// A result has room for at least this many times what calibration saw, and for less than twice that.
pub const HEADROOM: f64 = 8.0;

/// A score to which [`MASKING`] was added is below this.
const MASKED: f32 = MASKING / 2.0;

/// The least and the most of some values. With none, the least is above the most.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub least: f32,
    pub most: f32,
}

impl Range {
    pub const EMPTY: Self = Self { least: f32::INFINITY, most: f32::NEG_INFINITY };

    pub fn joined(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), most: self.most.max(other.most) }
    }

    /// The largest size of any value.
    pub fn peak(self) -> f64 {
        self.most.max(-self.least).max(0.0).into()
    }

    pub fn middle(self) -> f64 {
        if self.least <= self.most { f64::from(self.least).midpoint(self.most.into()) } else { 0.0 }
    }

    /// How far the values lie from their middle.
    pub fn reach(self) -> f64 {
        ((f64::from(self.most) - f64::from(self.least)) / 2.0).max(0.0)
    }
}

pub struct Ranges {
    /// For each value of each result.
    ranges: Vec<Vec<Range>>,
    sums: Vec<Vec<f64>>,
    /// Those values in the latest run.
    latest: Vec<Vec<f32>>,
    /// For each operation that is a layer, the outputs that have been exactly zero, as in silence.
    pub zeros: Vec<BTreeSet<usize>>,
    /// For each operation, the least size of its [`magnified`] input: for a norm, of a row's root.
    pub faintest: Vec<f64>,
    /// How often the program has run: once for each sample, or for each frame of a stream.
    runs: usize,
    /// For each buffer, whether its very low values only hide something, and so were left out.
    pub hides: Vec<bool>,
    /// Whether a mask has left some query no key. If none has, that counts as out of range.
    pub has_blind_queries: bool,
}

impl Ranges {
    pub fn new(program: &Program) -> Self {
        let lens = || {
            program
                .buffers
                .iter()
                .map(|buffer| if buffer.constant.is_some() { 0 } else { buffer.len })
        };
        let (ranges, sums) = (
            lens().map(|len| vec![Range::EMPTY; len]).collect(),
            lens().map(|len| vec![0.0; len]).collect(),
        );
        let latest = lens().map(|len| vec![0.0; len]).collect();
        let faintest = vec![f64::INFINITY; program.operations.len()];
        Self {
            ranges,
            sums,
            latest,
            zeros: vec![BTreeSet::new(); program.operations.len()],
            faintest,
            runs: 0,
            hides: masks::find(program),
            has_blind_queries: false,
        }
    }

    /// Takes one more sample in. `floats` is the program's image in floats, and `costs` its operations.
    pub fn include(
        &mut self,
        program: &Program,
        floats: &LoadedNetwork,
        costs: &[Cost],
        sample: &[Tensor],
    ) -> Result<()> {
        let mut watcher =
            Watcher { ranges: self, program, costs, places: Box::new(0..0), not_finite: None };
        floats.run(sample, &mut watcher)?;
        if let Some(number) = watcher.not_finite {
            bail!(
                "{} gives NaN or infinity, which integers cannot hold; use --store f16",
                floats.describe(number)
            );
        }
        Ok(())
    }

    /// Makes sure that a result can hold values up to `room`, whatever the samples showed.
    pub fn leave_room(&mut self, buffer: BufferId, room: f64) {
        let most = (room / HEADROOM) as f32;
        let least = Range { least: -most, most };
        self.ranges[buffer].iter_mut().for_each(|range| *range = range.joined(least));
    }

    pub fn of(&self, buffer: BufferId) -> &[Range] {
        &self.ranges[buffer]
    }

    pub fn mean(&self, buffer: BufferId, at: usize) -> f64 {
        self.sums[buffer][at] / self.runs as f64
    }
}

/// The input whose rounding an operation magnifies when that input is small.
pub(super) fn magnified(program: &Program, operation: &Operation) -> Option<usize> {
    let input = match operation.job {
        Job::Norm(_) | Job::Function(Function::Log | Function::Sqrt) => 0,
        Job::Power if program.constant(&operation.inputs[1])?.iter().all(|&it| it < 1.0) => 0,
        Job::Arithmetic(Arithmetic::Divide) => 1,
        // A decision makes as much of one count as of thousands.
        _ if operation.job.decides() => {
            operation.inputs.iter().position(|it| program.constant(it).is_none())?
        }
        _ => return None,
    };
    let buffer = &program.buffers[operation.inputs[input].buffer];
    (buffer.constant.is_none() && buffer.kind == Kind::Float).then_some(input)
}

/// The least size of an input's values in `buffer`, or the least that a norm divides any row by.
fn least_size(operation: &Operation, input: usize, buffer: &[f32]) -> f64 {
    let values = Vec::from_iter(operation.reads(input).map(|at| buffer[at]));
    let Job::Norm(norm) = &operation.job else {
        return values.iter().fold(f64::INFINITY, |least, x| least.min(x.abs().into()));
    };
    let root = |row: &[f32]| {
        let mean = |term: &dyn Fn(f64) -> f64| {
            row.iter().map(|&x| term(x.into())).sum::<f64>() / row.len() as f64
        };
        let centre = if norm.is_centred { mean(&|x| x) } else { 0.0 };
        (mean(&|x| (x - centre).powi(2)) + f64::from(norm.epsilon)).sqrt()
    };
    values.chunks(norm.gains.len()).map(root).fold(f64::INFINITY, f64::min)
}

struct Watcher<'a> {
    ranges: &'a mut Ranges,
    program: &'a Program,
    costs: &'a [Cost],
    /// Where the rest of the present operation's values lie.
    places: Box<dyn Iterator<Item = usize>>,
    not_finite: Option<usize>,
}

impl Observer for Watcher<'_> {
    fn operation(&mut self, number: usize, first: usize, values: &[f32]) {
        let index = self.costs[number].index;
        let operation = &self.program.operations[index];
        self.ranges.runs += usize::from((number, first) == (0, 0));
        let (buffer, Ranges { ranges, sums, latest, zeros, faintest, hides, .. }) =
            (operation.output.buffer, &mut *self.ranges);
        if first == 0 {
            self.places = Box::new(operation.results());
            if let Some(input) = magnified(self.program, operation) {
                let least = least_size(operation, input, &latest[operation.inputs[input].buffer]);
                faintest[index] = faintest[index].min(least);
            }
        }
        if self.program.weights(operation).is_some() {
            let silent = (first..).zip(values).filter(|&(_, &value)| value == 0.0);
            zeros[index].extend(silent.map(|(at, _)| at % operation.shape[3]));
        }
        for (&value, at) in values
            .iter()
            .zip(&mut self.places)
            .filter(|&(&value, _)| !(hides[buffer] && value <= MASKED))
        {
            ranges[buffer][at] = ranges[buffer][at].joined(Range { least: value, most: value });
            latest[buffer][at] = value;
            sums[buffer][at] += f64::from(value);
            if !value.is_finite() {
                self.not_finite.get_or_insert(number);
            }
        }
    }
}
