//! Linear layers, products of two results, and convolutions. Weights have 8 bits.

use attnscope_kernel::int8::{self, Multiplier};
use attnscope_kernel::internal::passes::{self, Taps};
use attnscope_kernel::{Matrix, MatrixMut};

use super::range::check;
use crate::ops::int8::fixed::{saturate, shift};
use crate::ops::int8::remainder::{add_remainder, add_terms};
use crate::program::call::{Call, Done, Fault, Memory, carve, cast_mut};
use crate::program::format::View;
use crate::program::matrices::{each_matrix, part};
use crate::program::settings::{Convolution, Finish, Linear};
use crate::program::sliding::{Cover, convolve};

pub(in crate::program) fn linear(call: &mut Call<'_>) -> Done {
    let (linear, memory) = (call.settings::<Linear>()?, call.memory);
    let layers =
        Layers { memory: &memory, weights: &linear.weights, finish: &linear.finish, groups: 1 };
    each_matrix(call, linear, &mut |_, input, output, scratch| {
        layers.apply(0, input, output, scratch)
    })?;
    check(call)
}

pub(in crate::program) fn convolution(call: &mut Call<'_>) -> Done {
    let (convolution @ Convolution { weights, finish, groups, .. }, memory) =
        (call.settings()?, call.memory);
    let layers = Layers { memory: &memory, weights, finish, groups: *groups as usize };
    convolve(call, convolution, &mut |group, patches, output, scratch| {
        layers.apply(group, patches, output, scratch)
    })?;
    check(call)
}

/// One layer for each group of outputs, and perhaps one more for each remainder.
struct Layers<'a> {
    memory: &'a Memory<'a>,
    weights: &'a View,
    finish: &'a Finish,
    groups: usize,
}

impl<'a> Layers<'a> {
    #[inline(never)]
    fn layer(&self, index: usize, [inputs, outputs]: [usize; 2]) -> Done<int8::Linear<'a, i16>> {
        let Self { memory, weights, finish, .. } = *self;
        let weights = part(memory.from(weights, [0; 3]), index, inputs.saturating_mul(outputs));
        let multipliers = part(memory.constants(finish.multipliers)?, index, outputs);
        let layer = int8::Linear::new(Matrix::new(weights, outputs, inputs)?, multipliers)?;
        Ok(layer.with_bias(part(memory.constants(finish.biases)?, index, outputs))?.for_input())
    }

    #[inline(never)]
    fn apply(
        &self,
        group: usize,
        input: Matrix<'_, i16>,
        mut output: MatrixMut<'_, i16>,
        mut scratch: &mut [u8],
    ) -> Done {
        let sizes = [input.cols(), output.cols()];
        self.layer(group, sizes)?.apply(input, output.reborrow(), cast_mut(scratch))?;
        if self.finish.has_remainder == 0 {
            return Ok(());
        }
        let remainder = self.layer(self.groups.wrapping_add(group), sizes)?;
        let room = carve::<i16>(&mut scratch, output.cols().saturating_mul(input.rows().min(4)))?;
        Ok(add_remainder(&remainder, input, output, room, cast_mut(scratch))?)
    }
}

/// A product whose two sides both have 16 bits, and so whose sums need 64.
pub(in crate::program) fn product(call: &mut Call<'_>) -> Done {
    let (Linear { input, inputs, weights, .. }, memory) = (call.settings()?, call.memory);
    let [left, right, output] =
        [input, weights, &call.head().output].map(|view| i32::from(view.exponent));
    call.each_row::<i16>(&mut |row, place @ [i, j, _]| {
        let values = memory.row::<i16>(input, place).first(*inputs as usize)?;
        for (k, to) in row.iter_mut().enumerate() {
            let terms =
                values.clone().zip(memory.row::<i16>(weights, [i, j, k]).first(*inputs as usize)?);
            let sum: i64 = terms.map(|(a, b)| i64::from(i32::from(a) * i32::from(b))).sum();
            let long = || ((sum >> 16).clamp(i32::MIN.into(), i32::MAX.into()) as i32, 16);
            let (count, dropped) = i32::try_from(sum).map_or_else(|_| long(), |sum| (sum, 0));
            *to = saturate(shift(count, left + right + dropped - output));
        }
        Ok(())
    })?;
    check(call)
}

/// A convolution in which each channel has only itself as its input. The PC keeps the taps few enough,
/// and the biases small enough, that no sum saturates.
pub(in crate::program) fn depthwise(call: &mut Call<'_>) -> Done {
    let (Convolution { sliding, weights, finish, .. }, memory) = (call.settings()?, call.memory);
    let (weights, biases) =
        (memory.from::<i8>(weights, [0; 3]), memory.constants::<i32>(finish.biases)?);
    let multipliers: &[Multiplier] = memory.constants(finish.multipliers)?;
    let (channels, mut scratch) = (call.head().sizes()[3], core::mem::take(&mut call.scratch));
    let (sums, input) = (carve::<i32>(&mut scratch, channels)?, memory.rows::<i16>(&sliding.input));
    let terms = carve::<i16>(&mut scratch, if finish.has_remainder == 0 { 0 } else { channels })?;
    if channels > 1 && sliding.input.strides[3] != 1 {
        return Err(Fault::Damaged);
    }
    let steps = [channels.wrapping_mul(sliding.size[1] as usize), channels];
    let layer = |index| {
        let weights = part(weights, index, steps[0].wrapping_mul(sliding.size[0] as usize));
        (weights, (part(multipliers, index, channels), part(biases, index, channels)))
    };
    let layers = [layer(0), layer(1)];
    call.each_row::<i16>(&mut |to, place| {
        let cover = Cover::new(sliding, place);
        let inputs = Taps { values: input.starting(cover.start).values, steps: cover.steps };
        let count = if terms.is_empty() { 1 } else { 2 };
        for (&(weights, finish), to) in
            layers.iter().zip([&mut *to, &mut *terms].iter_mut()).take(count)
        {
            let values = weights.get(cover.first_tap.wrapping_mul(channels)..).unwrap_or_default();
            passes::depthwise((inputs, Taps { values, steps }, cover.size), finish, sums, to)?;
        }
        if !terms.is_empty() {
            add_terms(to, terms);
        }
        Ok(())
    })?;
    check(call)
}
