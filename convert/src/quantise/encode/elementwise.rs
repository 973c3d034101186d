//! Copies, and functions of one value or of two.

use anyhow::{Result, bail};
use attnscope_model::internal::Arithmetic;
use attnscope_model::internal::settings::Term;
use attnscope_model::program::Operator;
use bytemuck::Pod;

use super::{CURE, Choice, Encoder};
use crate::compile::image::Operand;
use crate::compile::layout::{Layout, without_repeats};
use crate::compile::program::{Job, View};
use crate::compile::{affine, apply};
use crate::quantise::tables::tabulate;
use crate::quantise::weights::unit;

impl Encoder<'_> {
    pub(super) fn elementwise(&mut self) -> Result<Choice> {
        let operation = self.operation;
        let constant =
            |at: usize| self.program.constant(&operation.inputs[at]).map(|values| &values[..]);
        Ok(match operation.job {
            Job::Copy => (&Operator::INT_COPY, vec![self.copied()]),
            Job::Select => {
                let exponent = Some(self.output_exponent());
                (
                    &Operator::INT_SELECT,
                    vec![self.input(0, exponent), self.input(1, exponent), self.input(2, Some(0))],
                )
            }
            Job::Function(function) => self.lookup(0, |values| apply(function, values)),
            Job::Power => match (constant(0), constant(1)) {
                (_, Some(&[power])) => {
                    self.lookup(0, |values| values.iter().map(|x| x.powf(power)).collect())
                }
                (Some(&[base]), _) => {
                    self.lookup(1, |values| values.iter().map(|&x| base.powf(x)).collect())
                }
                _ => bail!(
                    "integers can raise only one number to a power, or to only one power; {CURE}"
                ),
            },
            Job::Arithmetic(function) => {
                self.rescale().unwrap_or_else(|| self.arithmetic(function))
            }
            _ => unreachable!("the job is elementwise"),
        })
    }

    /// A constant with a value for each result, stored once along each axis where it repeats.
    fn for_each_result<T: Pod + PartialEq>(&mut self, values: Vec<T>) -> Operand {
        let (values, kept) = without_repeats(values, &self.operation.shape);
        let layout = Layout::dense(0, &kept);
        let view = View {
            buffer: 0,
            offset: 0,
            strides: std::array::from_fn(|axis| layout.stride(axis).unwrap_or(0)),
        };
        Operand {
            view,
            constant: Some(self.bytes.add(&values)),
            size: size_of::<T>(),
            exponent: None,
        }
    }

    /// A constant takes the scales of the place that it is copied to.
    fn copied(&mut self) -> Operand {
        let (operation, scales) = (self.operation, self.scales);
        let Some(values) = self.program.constant(&operation.inputs[0]) else {
            return self.input(0, None);
        };
        let count = |(from, to)| self.count(values[from], scales.at(operation.output.buffer, to));
        self.for_each_result(operation.reads(0).zip(operation.results()).map(count).collect())
    }

    fn lookup(&mut self, at: usize, function: impl Fn(&[f32]) -> Vec<f32>) -> Choice {
        let input = self.input(at, None);
        let [from, to] = [input.exponent.unwrap_or(0), self.output_exponent()]
            .map(|exponent| 2_f64.powi(exponent));
        let (regions, points) = tabulate(|counts| {
            let results = function(&Vec::from_iter(counts.iter().map(|count| count * from as f32)));
            results.into_iter().map(|result| f64::from(result) / to).collect()
        });
        (self.extras.table, self.extras.points) =
            (self.bytes.add(&regions), self.bytes.add(&points));
        (&Operator::INT_LOOKUP, vec![input])
    }

    /// A sum or a product with a constant, where the input or the result has several scales or a centre.
    fn rescale(&mut self) -> Option<Choice> {
        let (operation, scales) = (self.operation, self.scales);
        let (x, terms) = affine(self.program, operation)?;
        let [from, to] = [operation.inputs[x].buffer, operation.output.buffer];
        if self.program.buffers[from].constant.is_some()
            || scales.plain(from).and(scales.plain(to)).is_some()
        {
            return None;
        }
        let term = |([factor, offset], (read, written)): ([f32; 2], (usize, usize))| {
            let (from, to) = (scales.at(from, read), scales.at(to, written));
            let factor = f64::from(factor) * unit(from) / unit(to);
            let offset = factor * f64::from(from.centre) + f64::from(offset) / unit(to)
                - f64::from(to.centre);
            let shift = (factor.abs() / f64::from(1 << 14))
                .max(offset.abs() / f64::from(1 << 30))
                .log2()
                .ceil()
                .clamp(-30.0, 30.0);
            let [factor, offset] = [factor, offset].map(|part| (part / shift.exp2()).round());
            Term { offset: offset as i32, factor: factor as i16, shift: shift as i16 }
        };
        let terms = terms.zip(operation.reads(x).zip(operation.results())).map(term).collect();
        Some((&Operator::INT_RESCALE, vec![self.input(x, None), self.for_each_result(terms)]))
    }

    fn arithmetic(&mut self, function: Arithmetic) -> Choice {
        let views = &self.operation.inputs;
        let result = views
            .iter()
            .find(|view| self.program.constant(view).is_none())
            .and_then(|&view| self.result(view).exponent);
        let inputs = Vec::from_iter((0..2).map(|at| {
            let fitting = self.program.constant(&views[at]).map(|values| self.fitting(values));
            // The operands are lined up within 14 bits, and one that is compared need only pass the other's range.
            let exponent = fitting.zip(result).map(|(fitting, other)| match function {
                Arithmetic::Multiply | Arithmetic::Divide => fitting,
                Arithmetic::Add | Arithmetic::Subtract => fitting.max(other - 14),
                _ => fitting.clamp(other - 14, other + 1),
            });
            self.input(at, exponent)
        }));
        let coarser = inputs.iter().filter_map(|input| input.exponent).max().unwrap_or(0);
        let is_sum = matches!(function, Arithmetic::Add | Arithmetic::Subtract);
        let is_simple =
            is_sum && !self.hides && (-13..=16).contains(&(self.output_exponent() - coarser));
        (if is_simple { &Operator::INT_SUM } else { &Operator::INT_ARITHMETIC }, inputs)
    }
}
