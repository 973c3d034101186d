//! Chooses how each operation runs in integers.

mod elementwise;
mod layers;

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use attnscope_kernel::int8::scratch_len;
use attnscope_kernel::internal::passes::weights_scratch_len;
use attnscope_model::int8::Normaliser;
use attnscope_model::internal::Reduction;
use attnscope_model::internal::format::{Channel, Head, PortRecord};
use attnscope_model::program::Operator;

use super::floors::Floor;
use super::ranges::Ranges;
use super::scales::{Scales, exponent_for};
use super::weights::{gains, multiplier, unit};
use crate::compile::image::{Bytes, Encoded, Extras, Guard, Numbers, Operand};
use crate::compile::program::{Job, Norm, Operation, Rules, View};
use crate::compile::{MASKING, Program};

/// The most values in one sum, with which it cannot overflow.
const MOST_SUMMED: usize = 1 << 16;

/// The widest key that the kernel takes with 16-bit queries.
pub const MOST_KEY_DIM: usize = 256;

const CURE: &str = "use --store f16";

#[derive(Clone, Copy)]
pub struct Integers<'a> {
    pub ranges: &'a Ranges,
    pub scales: &'a Scales,
    /// The operations whose weights have 16 bits, by their place in the program.
    pub widened: &'a BTreeSet<usize>,
    pub floors: &'a [Floor],
    pub guards: &'a [Guard],
}

/// One operation on its way to integers.
struct Encoder<'a> {
    program: &'a Program,
    operation: &'a Operation,
    /// Its place in the program.
    index: usize,
    ranges: &'a Ranges,
    scales: &'a Scales,
    is_wide: bool,
    /// Whether very low constants stand for −∞.
    hides: bool,
    bytes: &'a mut Bytes,
    extras: Extras,
    scratch: usize,
}

/// An operator and its inputs.
type Choice = (&'static Operator, Vec<Operand>);

impl Numbers for Integers<'_> {
    fn weight_bits(&self) -> u32 {
        8
    }

    fn encode(
        &self,
        program: &Program,
        index: usize,
        bytes: &mut Bytes,
    ) -> Result<Option<Encoded>> {
        let Self { ranges, scales, .. } = *self;
        let (operation, is_wide) = (&program.operations[index], self.widened.contains(&index));
        let is_plain = program.constant(&operation.output).is_some()
            || scales.plain(operation.output.buffer).is_some();
        let hides = match operation.job {
            Job::Stage { .. } if !is_plain => return Ok(None),
            Job::Stage { stage, .. } => stage == attnscope_model::Stage::Mask,
            Job::Attention(_) | Job::Weights(_) => false,
            _ => ranges.hides[operation.output.buffer],
        };
        let floor = self.floors.iter().find(|floor| floor.index == index);
        let mut encoder = Encoder {
            program,
            operation,
            index,
            ranges,
            scales,
            is_wide,
            hides,
            bytes,
            extras: Extras { floor: floor.map_or(0, |floor| floor.counts), ..Extras::default() },
            scratch: 0,
        };
        let (operator, inputs) = encoder.choose()?;
        let output = if matches!(operation.job, Job::Stage { .. }) {
            inputs[0]
        } else {
            encoder.result(operation.output)
        };
        let masked = match operation.job {
            Job::Attention(_) => operation.inputs.get(3),
            Job::Softmax => operation.inputs.first(),
            _ => None,
        };
        let needs_keys =
            masked.is_some_and(|it| ranges.hides[it.buffer]) && !ranges.has_blind_queries;
        let flags = if operation.job.writes() && is_plain { Head::IS_SHOWN } else { 0 }
            | if hides { Head::HIDES } else { 0 }
            | if needs_keys { Head::NEEDS_KEYS } else { 0 };
        Ok(Some(Encoded {
            operator,
            flags,
            output,
            inputs,
            extras: encoder.extras,
            scratch: encoder.scratch,
        }))
    }

    fn guards(&self) -> &[Guard] {
        self.guards
    }

    fn describe_port(
        &self,
        _: &Program,
        operation: &Operation,
        port: &mut PortRecord,
        bytes: &mut Bytes,
    ) {
        let all = Vec::from_iter(
            operation.results().map(|at| self.scales.at(operation.output.buffer, at)),
        );
        let divisors = |len: usize| (1..=len).filter(move |&n| len.is_multiple_of(n));
        let stride = divisors(all.len())
            .rev()
            .find(|&len| all.chunks(len).all(|run| run.iter().all(|it| *it == run[0])));
        let turns = Vec::from_iter(all.iter().copied().step_by(stride.unwrap_or(1)));
        let count = divisors(turns.len())
            .find(|&len| turns.chunks(len).all(|round| *round == turns[..len]));
        port.channels = bytes.add(&turns[..count.unwrap_or(turns.len())]);
        port.channel_stride = stride.unwrap_or(1) as u32;
        // As 32-bit integers, an output's columns share the finest unit that holds them all.
        let size = |channel: &Channel| (f64::from(channel.centre).abs() + 32768.0) * unit(*channel);
        let finest = all.iter().map(|channel| channel.exponent).min().unwrap_or(0);
        port.exponent = if port.kind == 0 {
            (exponent_for(all.iter().map(size).fold(0.0, f64::max)) - 15).max(finest)
        } else {
            0
        };
    }
}

impl Encoder<'_> {
    fn choose(&mut self) -> Result<Choice> {
        let Operation { job, shape, .. } = self.operation;
        let operator = match job {
            Job::Copy | Job::Select | Job::Function(_) | Job::Arithmetic(_) | Job::Power => {
                return self.elementwise();
            }
            Job::Linear { .. } | Job::Convolution { .. } => return self.layer(),
            Job::Gather { .. } => return Ok(self.gather()),
            Job::Attention(rules) | Job::Weights(rules) => return self.attention(rules),
            Job::Input(_) => &Operator::INT_INPUT,
            Job::Output(_) => &Operator::INT_OUTPUT,
            Job::Norm(norm) => self.norm(norm)?,
            Job::History { is_ring: false } => &Operator::INT_HISTORY,
            Job::History { is_ring: true } => &Operator::INT_RING,
            Job::Position => &Operator::INT_POSITION,
            Job::Softmax => &Operator::INT_SOFTMAX,
            Job::LogSoftmax => &Operator::INT_LOG_SOFTMAX,
            Job::Reduce { how, len } => {
                ensure!(
                    *how != Reduction::Product,
                    "integers cannot hold a product of many values; {CURE}"
                );
                let most = if *how == Reduction::ArgMax { i16::MAX as usize } else { MOST_SUMMED };
                ensure!(
                    *len <= most,
                    "it reduces {len} values, and the limit in integers is {most}; {CURE}"
                );
                &Operator::INT_REDUCE
            }
            Job::Pool { sliding, .. } => {
                ensure!(
                    sliding.taps() <= MOST_SUMMED,
                    "its window is over the limit of {MOST_SUMMED} values; {CURE}"
                );
                self.scratch = shape[3] * size_of::<i32>();
                &Operator::INT_POOL
            }
            Job::Stage { .. } => {
                self.scratch = self.operation.size() / shape[0] * size_of::<f32>();
                &Operator::STAGE
            }
        };
        Ok((operator, self.inputs()))
    }

    /// An operand that is in the arena. If its values have different scales, it states the first's.
    fn result(&self, view: View) -> Operand {
        let exponent = self.scales.at(view.buffer, view.offset).exponent;
        Operand { view, constant: None, size: size_of::<i16>(), exponent: Some(exponent) }
    }

    fn output_exponent(&self) -> i32 {
        self.scales.at(self.operation.output.buffer, self.operation.output.offset).exponent
    }

    /// The exponent at which a constant just fits.
    fn fitting(&self, values: &[f32]) -> i32 {
        let kept = values.iter().filter(|&&x| !(self.hides && x <= MASKING));
        exponent_for(kept.fold(0.0, |peak, &x| f64::from(x.abs()).max(peak)))
    }

    /// One of the operation's inputs. A constant gets `exponent`, or else the one at which it just fits.
    fn input(&mut self, at: usize, exponent: Option<i32>) -> Operand {
        let view = self.operation.inputs[at];
        let Some(values) = self.program.constant(&view) else { return self.result(view) };
        let exponent = exponent.unwrap_or_else(|| self.fitting(values));
        let counts =
            Vec::from_iter(values.iter().map(|&x| self.count(x, Channel { exponent, centre: 0 })));
        Operand {
            view,
            constant: Some(self.bytes.add(&counts)),
            size: size_of::<i16>(),
            exponent: Some(exponent),
        }
    }

    fn inputs(&mut self) -> Vec<Operand> {
        (0..self.operation.inputs.len()).map(|at| self.input(at, None)).collect()
    }

    fn count(&self, value: f32, channel: Channel) -> i16 {
        let count = (f64::from(value) / unit(channel) - f64::from(channel.centre)).round() as i16;
        if self.hides && value <= MASKING { i16::MIN } else { count.max(-i16::MAX) }
    }

    fn norm(&mut self, norm: &Norm) -> Result<&'static Operator> {
        let (width, most) = (norm.gains.len(), Normaliser::MAX_WIDTH);
        ensure!(
            width <= most,
            "it normalises {width} values, and the limit in integers is {most}; {CURE}"
        );
        let input = self.input(0, None).exponent.unwrap_or(0);
        let output = Channel { exponent: self.output_exponent(), centre: 0 };
        let (gains, shift) = gains(&norm.gains, unit(output));
        let biases = Vec::from_iter(norm.biases.iter().map(|&bias| self.count(bias, output)));
        let epsilon = (f64::from(norm.epsilon) * width as f64 / 4_f64.powi(input)).round() as u64;
        (self.extras.table, self.extras.finish.biases) =
            (self.bytes.add(&gains), self.bytes.add(&biases));
        (self.extras.epsilon, self.extras.shift) =
            ([epsilon as u32, (epsilon >> 32) as u32], shift);
        // A chip sums the floor's square over the row, in 32 bits.
        self.extras.floor = self.extras.floor.min((u32::MAX / width as u32).isqrt() as u16);
        Ok(&Operator::INT_NORM)
    }

    fn attention(&mut self, rules: &Rules) -> Result<Choice> {
        let ([_, _, queries, value_dim], Rules { keys, key_dim, .. }) =
            (self.operation.shape, *rules);
        ensure!(rules.softcap.is_none(), "attention in integers has no softcap; {CURE}");
        ensure!(
            key_dim <= MOST_KEY_DIM,
            "its keys are {key_dim} wide, and the limit in integers is {MOST_KEY_DIM}; {CURE}"
        );
        ensure!(
            keys <= MOST_SUMMED,
            "it has {keys} keys, and the limit in integers is {MOST_SUMMED}; {CURE}"
        );
        self.extras.multiplier = multiplier(f64::from(rules.scale) / f64::from(i8::MAX)).to_bits();
        let is_shown = matches!(self.operation.job, Job::Weights(_));
        let kernel = if is_shown {
            weights_scratch_len(keys, key_dim)
        } else {
            scratch_len(key_dim, value_dim)
        };
        let parts = [
            2 * queries * key_dim,
            keys * key_dim,
            keys * value_dim,
            4 * (key_dim + value_dim + kernel),
        ];
        self.scratch = parts.iter().map(|bytes| bytes.next_multiple_of(4)).sum();
        // Only the mask can be a constant.
        self.hides = true;
        if self.program.stream.is_some() {
            let queries = self.operation.shape[1] * key_dim * size_of::<i16>();
            self.scratch = queries.next_multiple_of(4) + 4 * kernel;
            let operator =
                if is_shown { &Operator::INT_RING_WEIGHTS } else { &Operator::INT_RING_ATTENTION };
            return Ok((operator, self.inputs()));
        }
        Ok((
            if is_shown { &Operator::INT_WEIGHTS } else { &Operator::INT_ATTENTION },
            self.inputs(),
        ))
    }
}
