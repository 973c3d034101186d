//! A linear layer, for a network that is put together by hand.

use core::ffi::c_void;

use attnscope_kernel::{Linear, Orientation, Weights};

use crate::memory::Call;
use crate::status::*;
use crate::tensor::*;

/// `y = W * x + b`, with `W` as `[outputs][inputs]`, the way PyTorch's `nn.Linear` stores it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct attnscope_linear {
    /// `W`. On a Cortex-M, f16 weights are fastest at a multiple of 4 bytes.
    pub weights: *const c_void,
    /// The bytes at `weights`.
    pub weights_size: usize,
    /// The weights' type: `ATTNSCOPE_F32` or `ATTNSCOPE_F16`.
    pub dtype: attnscope_dtype,
    /// The length of `x`.
    pub inputs: usize,
    /// The length of `y`.
    pub outputs: usize,
    /// `b`, or null.
    pub bias: *const f32,
    /// The bytes at `bias`, or 0 without one.
    pub bias_size: usize,
}

/// Applies `linear` to each row of `input`, `[1][rows][inputs]`, giving `[1][rows][outputs]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn attnscope_linear_apply(
    linear: *const attnscope_linear,
    input: *const attnscope_tensor,
    output: *const attnscope_output,
) -> attnscope_status {
    entry!(|call| {
        let linear = call.linear(&call.copy(linear)?)?;
        Ok(linear.apply(call.matrix(input)?, call.matrix_mut(output)?)?)
    })
}

impl<'a> Call<'a> {
    fn linear(&mut self, given: &attnscope_linear) -> Result<Linear<'a>> {
        let attnscope_linear { weights, weights_size, inputs, outputs, .. } = *given;
        require(inputs > 0 && outputs > 0, ATTNSCOPE_ERROR_SHAPE)?;
        let len = inputs.checked_mul(outputs).ok_or(Failure(ATTNSCOPE_ERROR_OVERFLOW))?;
        let linear = match given.dtype {
            ATTNSCOPE_F32 => {
                let weights = Weights::from_f32(self.sized(weights.cast(), weights_size, len)?);
                Linear::new(weights, inputs, outputs, Orientation::OutputMajor)?
            }
            ATTNSCOPE_F16 => {
                let weights = Weights::from_f16(self.sized(weights.cast(), weights_size, len)?);
                Linear::new(weights, inputs, outputs, Orientation::OutputMajor)?
            }
            _ => return Err(Failure(ATTNSCOPE_ERROR_DTYPE)),
        };
        if given.bias.is_null() && given.bias_size == 0 {
            return Ok(linear);
        }
        Ok(linear.with_bias(Weights::from_f32(self.sized(
            given.bias,
            given.bias_size,
            outputs,
        )?))?)
    }
}
