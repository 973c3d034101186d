//! The passes over 16-bit results that a network makes between its products.
//!
//! Each is safe for any arguments, and goes as far as the shortest of them. Within what it asks of
//! them, it gives the same bits on every processor.

pub use super::backend::pass_operands::{
    Column, GAIN_BITS, Line, REGION_BITS, Regions, Scaling, Taps,
};
use super::backend::pass_operands::{Strip, Window};
use super::backend::passes::{self as backend, COLUMNS};
pub use super::backend::passes::{
    add_scaled, clamp, copy, look_up, may_be_saturated, moments, multiply, narrow_row, normalise,
};
use super::backend::{Backend, Channels};
use super::lanes::Lanes;
use super::limits::MAX_SHORT_INPUTS;
use super::linear::{Linear, Work};
use super::long_sums;
use super::multiplier::Multiplier;
pub use super::shown::{show_weights, weights_scratch_len};
use crate::{Error, Matrix, MatrixMut};

/// Brings each column down to bytes, along the line that `line` draws from its channel and its least
/// and greatest values. The results must fit.
#[inline(always)]
pub fn narrow_columns<T>(
    from: &Matrix<'_, i16>,
    to: &mut MatrixMut<'_, i8>,
    (channels, shift): (&mut [T], u32),
    line: impl Fn(&mut T, [i32; 2]) -> Line,
) {
    let Some(mut strip) = Strip::new(Some(from), to, channels.len(), shift) else { return };
    for channels in channels.chunks_mut(COLUMNS) {
        let [mut gains, mut offsets] = backend::extremes(&strip);
        for ((channel, gain), offset) in channels.iter_mut().zip(&mut gains).zip(&mut offsets) {
            Line { gain: *gain, offset: *offset } = line(channel, [*gain, *offset]);
        }
        backend::map_columns(&mut strip, &[gains, offsets]);
    }
}

/// Maps each column of `from`, or else of `to` itself, along its channel's line. The results saturate.
#[inline(always)]
pub fn map_columns<T>(
    from: Option<&Matrix<'_, i16>>,
    to: &mut MatrixMut<'_, i16>,
    (channels, shift): (&[T], u32),
    line: impl Fn(&T) -> Line,
) {
    let Some(mut strip) = Strip::new(from, to, channels.len(), shift) else { return };
    for channels in channels.chunks(COLUMNS) {
        let [mut gains, mut offsets] = [[0; COLUMNS]; 2];
        for ((channel, gain), offset) in channels.iter().zip(&mut gains).zip(&mut offsets) {
            Line { gain: *gain, offset: *offset } = line(channel);
        }
        backend::map_columns(&mut strip, &[gains, offsets]);
    }
}

/// The square root of a number from 2³⁰ up, rounded down. The core library's takes a table of 512 bytes.
#[inline(always)]
pub fn root(square: u32) -> u32 {
    if cfg!(thumb1) {
        // A bit at a time, on a core that cannot divide.
        return (0..15).rev().fold(1 << 15, |root, bit| {
            let trial: u32 = root | 1 << bit;
            if trial.wrapping_mul(trial) <= square { trial } else { root }
        });
    }
    // The tangent at 2³² is at most a quarter too high, and three of Newton's steps leave at most 1.
    let step = |root: u32| (root + square.checked_div(root).unwrap_or(0)) >> 1;
    let root = step(step(step((square >> 17) + (1 << 15)))).min(u16::MAX.into());
    root - u32::from(root * root > square)
}

/// `dividend / divisor`, unless that is over 127. The divisor is from 1 to 2²⁴.
#[inline(always)]
pub fn small_quotient(dividend: u32, divisor: u32) -> Option<i8> {
    if !cfg!(thumb1) {
        return i8::try_from(dividend.checked_div(divisor)?).ok();
    }
    // A bit at a time, on a core that cannot divide.
    let step = |(rest, quotient): (u32, u32), bit: u32| match rest >> bit >= divisor {
        true => (rest - (divisor << bit), quotient + (1 << bit)),
        false => (rest, quotient),
    };
    (dividend >> 7 < divisor).then(|| (0..7).rev().fold((dividend, 0), step).1 as i8)
}

/// One row through a linear layer, with none of the set-up that many rows need. No sum with its bias
/// may overflow. `scratch` has room for the input and the output.
#[inline(always)]
pub fn project(
    (input, weights): (&[i16], &[i8]),
    (multipliers, bias): (&[Multiplier], &[i32]),
    scratch: &mut [i32],
    output: &mut [i16],
) -> Result<(), Error> {
    Error::unless_within("the number of inputs", input.len(), MAX_SHORT_INPUTS)?;
    Error::unless_holds("the scratch", input.len() + output.len(), scratch.len())?;
    let weights = Matrix::new(weights, output.len(), input.len())?;
    let layer = Linear::new(weights, multipliers)?.with_bias(bias)?.for_input::<i16>();
    let (packed, sums) = scratch.split_at_mut_checked(input.len()).unwrap_or_default();
    let work = &mut Work { backend: Backend::best(), lanes: Lanes::One, packed, sums };
    layer.run(&Matrix::from_row(input), &mut MatrixMut::from_row(output), work);
    Ok(())
}

/// Whether [`project`] takes a layer with this many inputs, and these biases.
pub fn can_project(inputs: usize, bias: &[i32]) -> bool {
    !long_sums::needed(Backend::PLAIN, inputs, Some(bias))
}

/// One place of a convolution in which each channel has only itself as its input. `size` is the taps
/// downwards and across, and no sum with its bias may overflow. `sums` has room for each output.
#[inline]
pub fn depthwise(
    (inputs, weights, size): (Taps<'_, i16>, Taps<'_, i8>, [usize; 2]),
    (multipliers, bias): (&[Multiplier], &[i32]),
    sums: &mut [i32],
    output: &mut [i16],
) -> Result<(), Error> {
    for len in [multipliers.len(), bias.len(), output.len()] {
        Error::unless_equal("the number of channels", sums.len(), len)?;
    }
    match Window::new(inputs, weights, size, sums)? {
        Some(mut window) => backend::sum_taps(&mut window),
        None => sums.fill(0),
    }
    let (channels, output) =
        (Channels { multipliers, bias: Some(bias) }, &mut MatrixMut::from_row(output));
    Backend::best().round_channels::<i16, i16>(sums, &channels, output);
    Ok(())
}
