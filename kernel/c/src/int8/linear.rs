//! The integer linear layer.

use attnscope_kernel::Matrix;
use attnscope_kernel::int8::{Linear, Output};

use super::multiplier::attnscope_multiplier;
use crate::memory::Call;
use crate::status::*;
use crate::tensor::{Element, attnscope_output, attnscope_tensor};

/// `y = (W * x + b) * m`, with `W` as `[outputs][inputs]` and a multiplier `m` for each output.
/// Sums are exact, and are rounded once.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct attnscope_int8_linear {
    /// `W`.
    pub weights: *const i8,
    /// The bytes at `weights`.
    pub weights_size: usize,
    /// The length of `x`, up to `ATTNSCOPE_INT8_MAX_INPUTS`.
    pub inputs: usize,
    /// The length of `y`.
    pub outputs: usize,
    /// For each output, `input_scale * weight_scale / output_scale`.
    pub multipliers: *const attnscope_multiplier,
    /// The bytes at `multipliers`.
    pub multipliers_size: usize,
    /// `b`, with the scale `input_scale * weight_scale`, or null.
    pub bias: *const i32,
    /// The bytes at `bias`, or 0 without one.
    pub bias_size: usize,
}

/// Applies `linear` to each row of `input`, `[1][rows][inputs]`, giving `[1][rows][outputs]`. Both are
/// `ATTNSCOPE_I8`, and the output saturates. `ATTNSCOPE_INT8_LINEAR_SCRATCH_LEN` sizes `scratch`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_int8_linear_apply(
    linear: *const attnscope_int8_linear,
    input: *const attnscope_tensor,
    output: *const attnscope_output,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe { apply::<i8>(linear, input, output, scratch, scratch_size) }
}

/// Like `attnscope_int8_linear_apply`, with an output of `ATTNSCOPE_I16`. The multipliers alone set
/// its scale.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_int8_linear_apply16(
    linear: *const attnscope_int8_linear,
    input: *const attnscope_tensor,
    output: *const attnscope_output,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    // SAFETY: these are the caller's arguments, under the header's contract.
    unsafe { apply::<i16>(linear, input, output, scratch, scratch_size) }
}

#[inline(always)]
unsafe fn apply<O: Output + Element>(
    linear: *const attnscope_int8_linear,
    input: *const attnscope_tensor,
    output: *const attnscope_output,
    scratch: *mut i32,
    scratch_size: usize,
) -> attnscope_status {
    entry!(
        |call| {
            let (linear, input) = (call.integer_linear(linear)?, call.matrix(input)?);
            Ok((linear, input, call.matrix_mut::<O>(output)?, call.scratch(scratch, scratch_size)?))
        },
        |(linear, input, output, scratch)| Ok(linear.apply(*input, output.reborrow(), scratch)?),
    )
}

impl<'a> Call<'a> {
    fn integer_linear(&mut self, linear: *const attnscope_int8_linear) -> Result<Linear<'a>> {
        let given @ attnscope_int8_linear { inputs, outputs, .. } = self.copy(linear)?;
        require(inputs > 0 && outputs > 0, ATTNSCOPE_ERROR_SHAPE)?;
        let len = inputs.checked_mul(outputs).ok_or(Failure(ATTNSCOPE_ERROR_OVERFLOW))?;
        let weights =
            Matrix::new(self.sized(given.weights, given.weights_size, len)?, outputs, inputs)?;
        // A `Multiplier` is a `u32`, and any bits are one.
        let multipliers = self.sized(given.multipliers.cast(), given.multipliers_size, outputs)?;
        let linear = Linear::new(weights, multipliers)?;
        if given.bias.is_null() && given.bias_size == 0 {
            return Ok(linear);
        }
        Ok(linear.with_bias(self.sized(given.bias, given.bias_size, outputs)?)?)
    }
}
