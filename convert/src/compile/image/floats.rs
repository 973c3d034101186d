//! A program in floats, some of whose weights may be stored as f16.

use std::collections::BTreeSet;

use anyhow::Result;
use attnscope_model::internal::format::{Head, PortRecord};
use attnscope_model::program::Operator;
use half::f16;

use super::{Bytes, Encoded, Extras, Numbers, Operand, PLACES};
use crate::compile::program::{Job, Operation, Program};

#[derive(Default)]
pub struct Floats {
    /// The operations whose weights are f16, by their place in the program.
    pub halves: BTreeSet<usize>,
}

/// Which of an operation's inputs is a matrix or a table that could be stored in fewer bits.
pub fn large_constant(program: &Program, operation: &Operation) -> Option<usize> {
    match operation.job {
        Job::Gather { .. } => program.constant(&operation.inputs[0]).and(Some(0)),
        _ => program.weights(operation).and(Some(1)),
    }
}

/// Whether each channel of a convolution has only itself as its input, and constant weights.
pub fn is_depthwise(program: &Program, operation: &Operation) -> bool {
    matches!(operation.job, Job::Convolution { groups, channels: 1, .. } if groups == operation.shape[3])
        && program.weights(operation).is_some()
}

/// `[outputs][taps]` as `[taps][outputs]`, in which order a depthwise convolution reads them.
pub fn by_tap<T: Copy>(weights: &[T], outputs: usize) -> Vec<T> {
    let taps = weights.len() / outputs;
    (0..weights.len()).map(|at| weights[at % outputs * taps + at / outputs]).collect()
}

impl Numbers for Floats {
    fn weight_bits(&self) -> u32 {
        if self.halves.is_empty() { 32 } else { 16 }
    }

    fn encode(
        &self,
        program: &Program,
        index: usize,
        bytes: &mut Bytes,
    ) -> Result<Option<Encoded>> {
        let operation = &program.operations[index];
        let is_depthwise = is_depthwise(program, operation);
        let half = large_constant(program, operation)
            .filter(|_| self.halves.contains(&index) && !is_depthwise);
        let inputs = Vec::from_iter(operation.inputs.iter().enumerate().map(|(at, &view)| {
            let (constant, size) =
                match program.constant(&view) {
                    Some(values) if half == Some(at) => (
                        Some(bytes.add(&Vec::from_iter(
                            values.iter().map(|&x| f16::from_f32(x).to_bits()),
                        ))),
                        2,
                    ),
                    Some(values) if is_depthwise => {
                        (Some(bytes.add(&by_tap(values, operation.shape[3]))), 4)
                    }
                    values => (values.map(|values| bytes.add(values)), 4),
                };
            Operand { view, constant, size, exponent: None }
        }));

        let (mut extras, mut floats) = (Extras::default(), 0);
        let by_width = |whole, halved| if half.is_some() { halved } else { whole };
        let operator = match &operation.job {
            Job::Input(_) => &Operator::INPUT,
            Job::Output(_) => &Operator::OUTPUT,
            Job::Copy => &Operator::COPY,
            Job::Select => &Operator::SELECT,
            Job::Function(function) if function.activation().is_some() => &Operator::ACTIVATION,
            Job::Function(function) if function.wave().is_some() => &Operator::WAVE,
            Job::Function(_) => &Operator::FUNCTION,
            Job::Arithmetic(_) => &Operator::ARITHMETIC,
            Job::Power => &Operator::POWER,
            Job::Norm(norm) => {
                (extras.table, extras.finish.biases) =
                    (bytes.add(&norm.gains), bytes.add(&norm.biases));
                extras.epsilon = [norm.epsilon.to_bits(), 0];
                &Operator::NORM
            }
            Job::Softmax => &Operator::SOFTMAX,
            Job::LogSoftmax => &Operator::LOG_SOFTMAX,
            Job::Reduce { .. } => &Operator::REDUCE,
            Job::Pool { .. } => &Operator::POOL,
            Job::Gather { .. } => by_width(&Operator::GATHER, &Operator::GATHER_F16),
            Job::Linear { biases, .. } => {
                extras.finish.biases = bytes.add(biases);
                by_width(&Operator::LINEAR, &Operator::LINEAR_F16)
            }
            Job::Convolution { sliding, channels, biases, .. } => {
                (extras.finish.biases, floats) =
                    (bytes.add(biases), PLACES * sliding.taps() * channels);
                if is_depthwise {
                    &Operator::DEPTHWISE
                } else {
                    by_width(&Operator::CONVOLUTION, &Operator::CONVOLUTION_F16)
                }
            }
            Job::History { is_ring: false } => &Operator::HISTORY,
            Job::History { is_ring: true } => &Operator::RING,
            Job::Position => &Operator::POSITION,
            Job::Attention(_) if program.stream.is_some() => &Operator::RING_ATTENTION,
            Job::Attention(_) => &Operator::ATTENTION,
            Job::Weights(rules) => {
                floats = rules.keys;
                if program.stream.is_some() { &Operator::RING_WEIGHTS } else { &Operator::WEIGHTS }
            }
            Job::Stage { .. } => {
                floats = operation.size() / operation.shape[0];
                &Operator::STAGE
            }
        };
        let (flags, output) = match operation.job {
            Job::Stage { .. } => (0, inputs[0]),
            ref job => (
                if job.writes() { Head::IS_SHOWN } else { 0 },
                Operand { view: operation.output, constant: None, size: 4, exponent: None },
            ),
        };
        Ok(Some(Encoded {
            operator,
            flags,
            output,
            inputs,
            extras,
            scratch: floats * size_of::<f32>(),
        }))
    }

    fn describe_port(&self, _: &Program, _: &Operation, _: &mut PortRecord, _: &mut Bytes) {}
}
