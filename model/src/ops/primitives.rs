//! The steps around attention, on their own, for a network that `attnscope convert` cannot take.
//!
//! With the kernel's `Linear` and `Attention`, and with [`Activation::apply`](crate::Activation::apply),
//! they make a whole block. They are the forward pass's own code, and have no panic path.
//!
//! ```
//! use attnscope_model::primitives::{layer_norm, rope};
//! use attnscope_model::{Activation, Rotary};
//!
//! let mut tokens = [1.0, 3.0, 40.0, 20.0]; // Two vectors of two.
//! layer_norm(&mut tokens, &[1.0, 1.0], Some(&[0.0, 0.5]), 0.0)?;
//! assert_eq!(tokens, [-1.0, 1.5, 1.0, -0.5]);
//! Activation::Relu.apply(&mut tokens);
//! assert_eq!(tokens, [0.0, 1.5, 1.0, 0.0]);
//!
//! // At position 1, a head's first pair turns by one radian.
//! rope(&mut tokens[2..], 2, 1, &Rotary::new(10_000.0))?;
//! assert!((tokens[3] - 1_f32.sin()).abs() < 1e-6);
//! # Ok::<(), attnscope_model::Error>(())
//! ```

use attnscope_kernel::{Backend, Error as KernelError};

use super::norm::normalise_each;
use super::rope::turn;
use super::vector::{add, rows};
use crate::{Error, Norm, Rotary};

/// PyTorch's `nn.LayerNorm`, in place, on each of `vectors`. They are as long as `gain`.
///
/// # Errors
///
/// If the lengths do not agree.
pub fn layer_norm(
    vectors: &mut [f32],
    gain: &[f32],
    bias: Option<&[f32]>,
    epsilon: f32,
) -> Result<(), Error> {
    check_rows(vectors, gain.len())?;
    if let Some(bias) = bias.filter(|bias| bias.len() != gain.len()) {
        let (what, expected, found) = ("the bias's length", gain.len(), bias.len());
        return Err(KernelError::Mismatch { what, expected, found }.into());
    }
    normalise_each(Backend::best(), vectors, gain, Norm::Layer, epsilon);
    rows(vectors, gain.len()).for_each(|vector| add(vector, bias.unwrap_or_default()));
    Ok(())
}

/// PyTorch's `nn.RMSNorm`, in place, on each of `vectors`. They are as long as `gain`.
///
/// # Errors
///
/// If the lengths do not agree.
pub fn rms_norm(vectors: &mut [f32], gain: &[f32], epsilon: f32) -> Result<(), Error> {
    check_rows(vectors, gain.len())?;
    normalise_each(Backend::best(), vectors, gain, Norm::Rms, epsilon);
    Ok(())
}

/// Turns the queries or the keys of one token by its `position`, in place. `heads` holds them side
/// by side. As in `transformers`, the first half of a head pairs with the second.
///
/// # Errors
///
/// If `head_dim` is odd, or `heads` does not hold whole heads.
pub fn rope(
    heads: &mut [f32],
    head_dim: usize,
    position: usize,
    rotary: &Rotary,
) -> Result<(), Error> {
    check_rows(heads, head_dim)?;
    if !head_dim.is_multiple_of(2) {
        return Err(Error::Config("RoPE turns an even number of a head's dimensions"));
    }
    let pairs = head_dim / 2;
    for pair in 0..pairs {
        let (sin, cos) =
            rotary.sin_cos(position as f32 * rotary.frequency(pair as f32 / pairs as f32));
        for head in rows(heads, head_dim) {
            if let Ok([x, y]) = head.get_disjoint_mut([pair, pairs + pair]) {
                turn(x, y, cos, sin);
            }
        }
    }
    Ok(())
}

fn check_rows(values: &[f32], width: usize) -> Result<(), Error> {
    match values.len().checked_rem(width) {
        Some(0) => Ok(()),
        rest => {
            let (what, found) = ("the length of the vectors", values.len());
            Err(KernelError::Mismatch { what, expected: found - rest.unwrap_or(found), found }
                .into())
        }
    }
}
