//! What the back ends without vectors share: the passes over sums and scores, a word at a time.

use core::slice::from_raw_parts_mut;

use super::operands::{Channels, Peaks};
use super::product::lanes_of;
use crate::MatrixMut;
use crate::int8::input::Input;
use crate::int8::lanes::Lanes;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;

/// One lane of a tile's scores. Routines in assembly load the fields in this order.
#[repr(C)]
pub struct Lane {
    pub first: *mut i32,
    /// At least 1.
    pub len: usize,
    /// In bytes.
    pub step: usize,
    pub max: i32,
}

/// Has `raise` find each lane's largest score, and `weigh` make its weights and return their total.
#[inline(always)]
pub fn weigh_lanes(
    lanes: Lanes,
    scores: &mut [i32],
    peaks: &mut Peaks,
    raise: impl Fn(&[[i32; 4]], &mut [i32; 4]),
    weigh: impl Fn(&Lane) -> u32,
) {
    let (len, step) = (lanes.within(scores.len()), lanes.count() * size_of::<i32>());
    *peaks = Peaks::NONE;
    let (fours, rest) = scores.as_chunks();
    raise(fours, &mut peaks.maxes);
    if lanes == Lanes::One {
        let [max, others @ ..] = &mut peaks.maxes;
        *max = others.iter().chain(rest).fold(*max, |max, &score| max.max(score));
    }
    if len > 0 {
        let each = peaks.totals.iter_mut().zip(&peaks.maxes).take(lanes.count());
        for (lane, (total, &max)) in each.enumerate() {
            *total = weigh(&Lane { first: scores.as_mut_ptr().wrapping_add(lane), len, step, max });
        }
    }
}

/// Finds the largest in each place of `fours`.
#[cfg(not(int8 = "dsp"))]
#[inline(never)]
pub fn raise_maxes(fours: &[[i32; 4]], maxes: &mut [i32; 4]) {
    #[inline(always)]
    fn raise(max: &mut i32, score: i32) {
        if score > *max {
            core::hint::cold_path();
            *max = score;
        }
    }
    let [mut a, mut b, mut c, mut d] = *maxes;
    for &[first, second, third, fourth] in fours {
        raise(&mut a, first);
        raise(&mut b, second);
        raise(&mut c, third);
        raise(&mut d, fourth);
    }
    *maxes = [a, b, c, d];
}

#[inline(always)]
pub fn round_lanes<O: Output>(
    sums: &[i32],
    shares: &[Multiplier; 4],
    output: &mut MatrixMut<'_, O>,
) {
    let Some(lanes) = lanes_of(output, sums) else { return };
    for (lane, share) in shares.iter().enumerate().take(lanes.count()) {
        let to = output.as_mut_ptr().wrapping_add(lane * output.stride());
        // SAFETY: the lane has a row of the output, and a sum for each of its columns.
        unsafe {
            round_row(sums.as_ptr().add(lane), *share, from_raw_parts_mut(to, output.cols()), lanes)
        };
    }
}

#[inline(never)]
unsafe fn round_row<O: Output>(
    mut from: *const i32,
    share: Multiplier,
    row: &mut [O],
    lanes: Lanes,
) {
    let mut next = || {
        // SAFETY: the caller has a sum in this lane for each output.
        let sum = unsafe { *from };
        from = from.wrapping_add(lanes.count());
        sum
    };
    match share.reduction() {
        Some(share) => row.iter_mut().for_each(|to| *to = O::saturate(share.apply(next()))),
        None => row.iter_mut().for_each(|to| *to = O::saturate(share.apply_any(next()))),
    }
}

#[inline(always)]
pub fn round_channels<I: Input, O: Output>(
    sums: &[i32],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    let Some(lanes) = lanes_of(output, sums).filter(|_| channels.suit(output.cols())) else {
        return;
    };
    let (to, stride) = (output.as_mut_ptr(), output.stride());
    // SAFETY: each lane has a row of the output, and a sum and a channel for each of its columns.
    unsafe {
        match lanes {
            Lanes::Four => round_columns::<4, I, O>(sums.as_ptr(), channels, to, stride),
            Lanes::One => round_columns::<1, I, O>(sums.as_ptr(), channels, to, stride),
        }
    }
}

/// Sums on their way to at least one column of outputs. The routine loads the fields in this order.
#[cfg(not(int8 = "riscv"))]
#[repr(C)]
pub struct Columns {
    len: usize,
    sums: *const i32,
    multipliers: *const Multiplier,
    bias: *const i32,
    /// In bytes, as `stride` is.
    bias_step: usize,
    to: *mut u8,
    stride: usize,
}

/// Rounds the sums of 16-bit inputs with a `routine`, which must suit the lanes and the output's type.
///
/// Such a routine takes only small multipliers, and a bias that cannot overflow. 16-bit inputs nearly
/// always have the first, and always have the second.
#[cfg(not(int8 = "riscv"))]
#[inline(always)]
pub unsafe fn round_wide<I: Input, O: Output>(
    routine: unsafe extern "C" fn(&Columns) -> usize,
    sums: &[i32],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    let len = output.cols();
    let Some(lanes) = lanes_of(output, sums).filter(|_| channels.suit(len)) else { return };
    let (bias, bias_step) = biases(channels);
    let columns = Columns {
        len,
        sums: sums.as_ptr(),
        multipliers: channels.multipliers.as_ptr(),
        bias,
        bias_step: bias_step * size_of::<i32>(),
        to: output.as_mut_ptr().cast(),
        stride: output.stride().wrapping_mul(size_of::<O>()),
    };
    // SAFETY: each lane has a row of the output, and a sum and a channel for each of its columns.
    let done = len - unsafe { routine(&columns) };
    if done < len {
        let sums = sums.get(done * lanes.count()..).unwrap_or_default();
        let mut output = output.part(crate::matrix::ALL, done..len);
        round_channels::<I, O>(sums, &channels.part(done..len), &mut output);
    }
}

/// Unpacks each channel once for all of its lanes.
#[inline(never)]
unsafe fn round_columns<const LANES: usize, I: Input, O: Output>(
    mut sums: *const i32,
    channels: &Channels<'_>,
    mut column: *mut O,
    stride: usize,
) {
    let (mut bias, bias_step) = biases(channels);
    for &multiplier in channels.multipliers {
        // SAFETY: the caller has a bias, sums and a column of the output for each multiplier.
        unsafe {
            let sum = |lane| I::add_bias(*sums.add(lane), *bias);
            if let Some(reduction) = multiplier.reduction() {
                (0..LANES).for_each(|lane| {
                    *column.add(lane * stride) = O::saturate(reduction.apply(sum(lane)))
                });
            } else {
                (0..LANES).for_each(|lane| {
                    *column.add(lane * stride) = O::saturate(multiplier.apply_any(sum(lane)))
                });
            }
            (sums, bias, column) = (sums.add(LANES), bias.add(bias_step), column.add(1));
        }
    }
}

/// The first channel's bias, and the step to the next. Without a bias, one 0 serves every channel.
#[inline(always)]
fn biases(channels: &Channels<'_>) -> (*const i32, usize) {
    static NO_BIAS: i32 = 0;
    channels.bias.map_or((&raw const NO_BIAS, 0), |bias| (bias.as_ptr(), 1))
}
