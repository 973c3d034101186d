//! Copies, and functions of one value or of two.

use anyhow::{Result, bail};
use attnscope_model::internal::settings::Term;
use attnscope_model::internal::{Arithmetic, Function};
use attnscope_model::program::Operator;
use bytemuck::Pod;

use super::{CURE, Choice, Encoder};
use crate::compile::image::Operand;
use crate::compile::layout::{Layout, without_repeats};
use crate::compile::program::{Job, Operation, View};
use crate::compile::{affine, apply};
use crate::quantise::scales::MOST;
use crate::quantise::tables::tabulate;
use crate::quantise::weights::unit;

impl Encoder<'_> {
    pub(super) fn elementwise(&mut self) -> Result<Choice> {
        let operation = self.operation;
        let constant =
            |at: usize| self.program.constant(&operation.inputs[at]).map(|values| &values[..]);
        if let Some(clamp) = self.clamp() {
            return Ok(clamp);
        }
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
        // Under its floor a function saturates, which is out of range. In a mask, that would only hide.
        let floor = if self.hides { 0.0 } else { f32::from(self.extras.floor) };
        let result = |(count, result): (&f32, f32)| {
            if count.abs() < floor { f64::INFINITY } else { f64::from(result) / to }
        };
        let (regions, points) = tabulate(|counts| {
            let results = function(&Vec::from_iter(counts.iter().map(|count| count * from as f32)));
            counts.iter().zip(results).map(result).collect()
        });
        (self.extras.table, self.extras.points) =
            (self.bytes.add(&regions), self.bytes.add(&points));
        (&Operator::INT_LOOKUP, vec![input])
    }

    /// A ReLU, or the greater or the lesser of a result and one number.
    fn clamp(&mut self) -> Option<Choice> {
        let Operation { job, inputs, .. } = self.operation;
        let x = inputs.iter().position(|view| self.program.constant(view).is_none())?;
        let bound = || match self.program.constant(&inputs[1 - x])?[..] {
            [bound] => Some(f64::from(bound)),
            _ => None,
        };
        let [least, most] = match job {
            Job::Function(Function::Relu) => [0.0, f64::INFINITY],
            Job::Arithmetic(Arithmetic::Max) => [bound()?, f64::INFINITY],
            Job::Arithmetic(Arithmetic::Min) => [f64::NEG_INFINITY, bound()?],
            _ => return None,
        };
        let (input, output) = (self.result(inputs[x]), self.output_exponent());
        let exponent = input.exponent?;
        let [least, most] = [least, most].map(|bound| bound / 2_f64.powi(exponent));
        // Rounding a bound to the input's unit must cost no more than rounding the result does.
        let is_exact = |bound: f64| bound.round() == bound || exponent <= output;
        let suits = least <= MOST && most >= -MOST && is_exact(least) && is_exact(most);
        let hides = self.hides || self.ranges.hides[inputs[x].buffer];
        (suits && !hides && (exponent - output).abs() <= 15).then(|| {
            self.extras.bounds = [least, most].map(|bound| bound.round() as i16);
            (&Operator::INT_CLAMP, vec![input])
        })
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
        let exponents = || inputs.iter().filter_map(|input| input.exponent);
        let above = |exponent: i32| self.output_exponent() - exponent;
        let operator = match function {
            _ if self.hides => &Operator::INT_ARITHMETIC,
            Arithmetic::Add | Arithmetic::Subtract
                if (-13..=16).contains(&above(exponents().max().unwrap_or(0))) =>
            {
                &Operator::INT_SUM
            }
            Arithmetic::Multiply if (1..=30).contains(&above(exponents().sum())) => {
                &Operator::INT_MULTIPLY
            }
            _ => &Operator::INT_ARITHMETIC,
        };
        (operator, inputs)
    }
}
