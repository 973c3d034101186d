//! Finds how small an argument may be, for the operations that magnify its rounding.
//!
//! A norm, a division, a logarithm and a negative power make as much of a few counts as of thousands. So
//! one quiet channel or frame is enough to make them wrong, however loud the rest of the input is.

use attnscope_model::internal::{Arithmetic, Function, Reduction};

use super::ranges::{Ranges, magnified};
use super::scales::Scales;
use super::weights::unit;
use crate::compile::program::{Job, Operation};
use crate::compile::{Program, affine};
use crate::graph::Kind;

/// Rounding is 2% of a value that has this many counts.
pub const BLURRED: f64 = 16.0;

/// There is room for values this many times fainter than all that calibration saw, if they keep any bits.
const FAINTER: f64 = 4.0;

/// The size under which one operation's [`magnified`] input is out of range.
#[derive(Clone, Copy)]
pub struct Floor {
    /// The operation's place in the program.
    pub index: usize,
    /// Which of its inputs that is.
    pub input: usize,
    /// As that input's counts.
    pub counts: u16,
    /// The counts under which rounding is over 2%.
    pub blur: f64,
    /// Whether rounding may be over 4% above it. An example that has silence leaves a norm no floor.
    pub is_weak: bool,
}

/// In the order of the operations.
pub fn floors(program: &Program, ranges: &Ranges, scales: &Scales) -> Vec<Floor> {
    let mut blur = Blur { program, scales, inherited: vec![0.0; program.buffers.len()] };
    let floor = |(index, operation): (usize, &Operation)| {
        blur.pass_through(operation);
        let input = magnified(program, operation)?;
        let view = operation.inputs[input];
        let (blur, faintest) = (blur.of(view.buffer, view.offset), ranges.faintest[index]);
        let most = match operation.job {
            // A norm's root is a mean over its row, so the rounding of each value counts for less.
            Job::Norm(_) => blur,
            Job::Function(Function::Log) | Job::Arithmetic(Arithmetic::Divide) => 2.0 * blur,
            Job::Power if program.constant(&operation.inputs[1])?.iter().all(|&it| it < 0.0) => {
                2.0 * blur
            }
            // Whether it matters that a small root or a close decision is off depends on its use.
            _ => 0.0,
        };
        // Quieter samples get less room where they would be under what is needed.
        let size = (blur / 2.0).max(faintest / FAINTER).min(faintest / 2.0).min(most);
        let (unit, is_weak) = (unit(scales.at(view.buffer, view.offset)), size < blur / 2.0);
        Some(Floor { index, input, counts: (size / unit) as u16, blur: blur / unit, is_weak })
    };
    program.operations.iter().enumerate().filter_map(floor).collect()
}

/// The size under which rounding is over 2% of a value.
struct Blur<'a> {
    program: &'a Program,
    scales: &'a Scales,
    /// For each buffer, that size by the rounding of earlier results. It can be far above the buffer's
    /// own, as where a mean has been subtracted, or for the root of a square.
    inherited: Vec<f64>,
}

impl Blur<'_> {
    fn of(&self, buffer: usize, at: usize) -> f64 {
        match &self.program.buffers[buffer] {
            exact if exact.constant.is_some() || exact.kind != Kind::Float => 0.0,
            _ => self.inherited[buffer].max(BLURRED * unit(self.scales.at(buffer, at))),
        }
    }

    fn pass_through(&mut self, operation: &Operation) {
        use Arithmetic::{Add, Max, Min, Multiply, Subtract};
        let output = operation.output.buffer;
        if !operation.job.writes() || self.scales.plain(output).is_none() {
            return;
        }
        let each = |input: usize| {
            let (blur, buffer) = (&*self, operation.inputs[input].buffer);
            operation.reads(input).map(move |at| blur.of(buffer, at))
        };
        let of = |input: usize| each(input).fold(0.0, f64::max);
        let inherited = match operation.job {
            _ if let Some((x, terms)) = affine(self.program, operation) => {
                let scaled = |(blur, [factor, _]): (f64, [f32; 2])| blur * f64::from(factor.abs());
                each(x).zip(terms).map(scaled).fold(0.0, f64::max)
            }
            Job::Reduce { how: Reduction::Sum, len } => of(0) * (len as f64).sqrt(),
            Job::Copy
            | Job::History { .. }
            | Job::Pool { .. }
            | Job::Reduce { .. }
            | Job::Function(Function::Abs | Function::Relu) => of(0),
            Job::Select | Job::Arithmetic(Add | Subtract | Min | Max) => of(0).max(of(1)),
            Job::Arithmetic(Multiply) => of(0) * of(1),
            Job::Function(Function::Square) => of(0) * of(0),
            // A root has half of its argument's relative error.
            Job::Function(Function::Sqrt) => (of(0) / 2.0).sqrt(),
            _ => 0.0,
        };
        self.inherited[output] = self.inherited[output].max(inherited);
    }
}
