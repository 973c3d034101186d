//! The operations that have 8-bit weights: linear layers, convolutions and tables.

use anyhow::{Result, ensure};
use attnscope_kernel::int8::linear_scratch_len;
use attnscope_kernel::internal::passes::can_project;
use attnscope_model::internal::format::{Channel, Span};
use attnscope_model::program::Operator;

use super::{CURE, Choice, Encoder, MOST_SUMMED};
use crate::compile::image::{Operand, PLACES, by_tap, is_depthwise};
use crate::compile::program::{Job, rows};
use crate::graph::Kind;
use crate::quantise::weights::{Input, Rounded, multiplier};

/// The most taps of a depthwise convolution whose sum cannot overflow.
const MOST_TAPS: usize = 256;

impl Encoder<'_> {
    pub(super) fn layer(&mut self) -> Result<Choice> {
        let (operation, outputs) = (self.operation, self.operation.shape[3]);
        let (len, is_linear) =
            (operation.input_shape(1)[3], matches!(operation.job, Job::Linear { .. }));
        ensure!(
            len <= MOST_SUMMED,
            "it has {len} inputs, and the limit in integers is {MOST_SUMMED}; {CURE}"
        );
        let Some(weights) = self
            .program
            .weights(operation)
            .filter(|_| self.program.constant(&operation.inputs[0]).is_none())
        else {
            ensure!(is_linear, "a convolution in integers needs constant weights; {CURE}");
            return Ok((&Operator::INT_PRODUCT, self.inputs()));
        };
        let mut rounded = self.round(weights, len);
        let rows = operation.shape[2] * if is_linear { 1 } else { operation.shape[1] };
        // A few rows go one at a time, which takes a quarter of the scratch.
        let kernel = linear_scratch_len(len).div_ceil(if rows < 4 { 4 } else { 1 });
        let remainders = if self.is_wide { (outputs * rows.min(4)).div_ceil(2) } else { 0 };
        self.scratch = (kernel + remainders) * size_of::<i32>();
        let has_dense_channels = outputs == 1 || operation.inputs[0].strides[3] == 1;
        let is_frame = self.program.stream.is_some() && operation.size() == outputs;
        let operator = if is_linear
            && is_frame
            && !self.is_wide
            && can_project(len, &rounded.biases)
        {
            self.scratch = (len + outputs) * size_of::<i32>();
            &Operator::INT_FRAME_LINEAR
        } else if is_linear {
            &Operator::INT_LINEAR
        } else if is_depthwise(self.program, operation) && has_dense_channels && len <= MOST_TAPS {
            let halves = rounded.weights.chunks(outputs * len);
            rounded.weights = halves.flat_map(|weights| by_tap(weights, outputs)).collect();
            self.scratch =
                outputs * size_of::<i32>() + (outputs * size_of::<i16>()).next_multiple_of(4);
            &Operator::INT_DEPTHWISE
        } else {
            self.scratch += PLACES * len * size_of::<i16>();
            &Operator::INT_CONVOLUTION
        };
        let finish = &mut self.extras.finish;
        (finish.biases, finish.multipliers) =
            (self.bytes.add(&rounded.biases), self.bytes.add(&rounded.multipliers));
        finish.has_remainder = self.is_wide.into();
        let weights = self.bytes.add(&rounded.weights);
        Ok((operator, vec![self.input(0, None), self.bytes_at(1, weights)]))
    }

    fn bytes_at(&self, input: usize, constant: Span) -> Operand {
        Operand {
            view: self.operation.inputs[input],
            constant: Some(constant),
            size: 1,
            exponent: None,
        }
    }

    /// The scale and the mean of each column of the input.
    fn columns(&self) -> Vec<Input> {
        let (view, shape) = (self.operation.inputs[0], self.operation.input_shape(0));
        let column = |column: usize| {
            let means = rows(shape)
                .map(|[i, j, k, _]| self.ranges.mean(view.buffer, view.at([i, j, k, column])));
            let mean = means.sum::<f64>() / shape[..3].iter().product::<usize>() as f64;
            Input { channel: self.scales.at(view.buffer, view.at([0, 0, 0, column])), mean }
        };
        (0..shape[3]).map(column).collect()
    }

    fn round(&self, weights: &[f32], len: usize) -> Rounded {
        let (operation, columns) = (self.operation, self.columns());
        let (groups, biases) = match &operation.job {
            Job::Convolution { groups, biases, .. } => (*groups, biases),
            Job::Linear { biases, .. } => (1, biases),
            _ => unreachable!("only those have weights"),
        };
        let by_group = Vec::from_iter(
            columns.chunks(columns.len() / groups).map(|own| own.repeat(len / own.len())),
        );
        let inputs = |output: usize| &by_group[output * groups / operation.shape[3]];
        let channel = |output: usize| {
            self.scales.at(operation.output.buffer, operation.output.offset + output)
        };
        let mut rounded = Rounded::default();
        let remainders = Vec::from_iter(weights.chunks(len).enumerate().map(|(output, row)| {
            let (row, bias) = (
                Vec::from_iter(row.iter().map(|&weight| f64::from(weight))),
                biases.get(output).copied().unwrap_or(0.0),
            );
            // Silence must stay exactly zero, or a norm would scale the correction up.
            let is_corrected = !self.is_wide && !self.ranges.zeros[self.index].contains(&output);
            rounded.add(&row, bias.into(), inputs(output), channel(output), is_corrected)
        }));
        for (output, row) in remainders.iter().enumerate().filter(|_| self.is_wide) {
            // The first bias has taken the centres in for the whole weights.
            let uncentred = |channel: Channel| Channel { centre: 0, ..channel };
            let inputs = Vec::from_iter(
                inputs(output)
                    .iter()
                    .map(|input| Input { channel: uncentred(input.channel), mean: 0.0 }),
            );
            rounded.add(row, 0.0, &inputs, uncentred(channel(output)), false);
        }
        rounded
    }

    pub(super) fn gather(&mut self) -> Choice {
        let (operation, exponent) = (self.operation, self.output_exponent());
        let (table, ids) = (operation.inputs[0], operation.inputs[1]);
        if self.program.constant(&ids).is_none() {
            self.extras.centre = self.scales.at(ids.buffer, ids.offset).centre;
        }
        let [_, outer, _, width] = operation.shape;
        let is_small =
            outer > 1 || width < 8 || self.program.buffers[table.buffer].kind != Kind::Float;
        let Some(values) = self.program.constant(&table).filter(|_| !is_small && !self.is_wide)
        else {
            return (
                &Operator::INT_GATHER,
                vec![self.input(0, Some(exponent)), self.input(1, Some(0))],
            );
        };
        let (mut bytes, mut multipliers) = (Vec::new(), Vec::new());
        for row in values.chunks(width) {
            let scale = row.iter().fold(f32::MIN_POSITIVE, |peak, x| x.abs().max(peak))
                / f32::from(i8::MAX);
            bytes.extend(row.iter().map(|x| (x / scale).round() as i8));
            multipliers.push(multiplier(f64::from(scale) / 2_f64.powi(exponent)));
        }
        self.extras.finish.multipliers = self.bytes.add(&multipliers);
        let table = self.bytes.add(&bytes);
        (&Operator::INT_EMBEDDING, vec![self.bytes_at(0, table), self.input(1, Some(0))])
    }
}
