//! The micro-kernels in plain, safe loops. They define the bits that every back end gives.

use super::operands::{Channels, Peaks};
use crate::int8::exp::Rate;
use crate::int8::input::Input;
use crate::int8::lanes::Lanes;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::{Matrix, MatrixMut};

pub const NAME: &str = "plain";

/// Prepares one row or four for [`dots`], in at most as many words as they have numbers.
#[inline(always)]
pub fn pack<I: Input>(_rows: &Matrix<'_, I>, _packed: &mut [i32]) {}

/// Sets `sums`, as `[row of matrix][lane]`, to the dot products with one row or four.
#[inline(never)]
pub fn dots<I: Input>(
    rows: &Matrix<'_, I>,
    _packed: &[i32],
    matrix: &Matrix<'_, i8>,
    sums: &mut [i32],
) {
    let lanes = Lanes::Four.filled_by(rows.rows());
    for (at, sum) in lanes.cut(sums, matrix.rows()).iter_mut().enumerate() {
        let (other, lane) = lanes.split(at);
        let terms = rows.row(lane).iter().zip(matrix.row(other));
        *sum = terms.map(|(&a, &b)| a.into() * i32::from(b)).sum();
    }
}

/// Turns a tile's scores into weights, in whatever form the same back end's [`mix`] reads, and
/// sets the `peaks` of its lanes.
#[inline(never)]
pub fn weigh(lanes: Lanes, scores: &mut [i32], &rate: &Rate, peaks: &mut Peaks) {
    *peaks = Peaks::NONE;
    for (at, &score) in scores.iter().enumerate() {
        let Some(max) = peaks.maxes.get_mut(lanes.split(at).1) else { continue };
        *max = score.max(*max);
    }
    for (at, score) in scores.iter_mut().enumerate() {
        let (_, lane) = lanes.split(at);
        let (Some(max), Some(total)) = (peaks.maxes.get(lane), peaks.totals.get_mut(lane)) else {
            continue;
        };
        let weight = rate.weight(max.wrapping_sub(*score).cast_unsigned());
        (*score, *total) = (weight.cast_signed(), *total + weight);
    }
}

/// Sets `sums`, as `[column][lane]`, to the sums of the values' rows under `[row][lane]` weights.
#[inline(never)]
pub fn mix(lanes: Lanes, weights: &mut [i32], values: &Matrix<'_, i8>, sums: &mut [i32]) {
    let sums = lanes.cut(sums, values.cols());
    // A processor with vectors goes along the rows. Elsewhere the shortest code is best.
    if cfg!(portable) {
        return match lanes {
            Lanes::One => mix_rows::<1>(weights, values, sums),
            Lanes::Four => mix_rows::<4>(weights, values, sums),
        };
    }
    for (at, sum) in sums.iter_mut().enumerate() {
        let (col, lane) = lanes.split(at);
        let term = |row| {
            Some(weights.get(row * lanes.count() + lane)? * i32::from(*values.row(row).get(col)?))
        };
        *sum = (0..).map_while(term).sum();
    }
}

#[inline(always)]
fn mix_rows<const LANES: usize>(weights: &[i32], values: &Matrix<'_, i8>, sums: &mut [i32]) {
    sums.fill(0);
    for (row, weights) in weights.as_chunks::<LANES>().0.iter().enumerate() {
        // A weight has 15 bits, and every kind of vector can multiply 16 by 16.
        let weights = weights.map(|weight| i32::from(weight as i16));
        for (sums, &value) in sums.as_chunks_mut::<LANES>().0.iter_mut().zip(values.row(row)) {
            sums.iter_mut()
                .zip(weights)
                .for_each(|(sum, weight)| *sum += weight * i32::from(value));
        }
    }
}

/// Sets the one row or four of `output` to `[column][lane]` sums, each times its lane's share.
#[inline(never)]
pub fn round_lanes<O: Output>(
    sums: &[i32],
    shares: &[Multiplier; 4],
    output: &mut MatrixMut<'_, O>,
) {
    round(sums, output, |sum, lane, _| Some(shares.get(lane)?.apply(sum)));
}

/// A bound such that every number is from `−bound − 1` to `bound`. It is at most twice the largest
/// magnitude. Back ends may differ in it, since it only chooses between two ways to the same bits.
#[inline(always)]
pub fn magnitude(numbers: &[i32]) -> u32 {
    numbers.iter().fold(0, |bits, number| bits | (number ^ (number >> 31))).cast_unsigned()
}

/// Sets the one row or four of `output` to `[column][lane]` sums, each by its column's channel.
#[inline(never)]
pub fn round_channels<I: Input, O: Output>(
    sums: &[i32],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    round(sums, output, |sum, _, col| {
        let bias = channels.bias.map_or(Some(&0), |bias| bias.get(col))?;
        Some(channels.multipliers.get(col)?.apply(I::add_bias(sum, *bias)))
    });
}

#[inline(always)]
fn round<O: Output>(
    sums: &[i32],
    output: &mut MatrixMut<'_, O>,
    scale: impl Fn(i32, usize, usize) -> Option<i32>,
) {
    let lanes = Lanes::Four.filled_by(output.rows());
    for (at, &sum) in sums.iter().enumerate() {
        let (col, lane) = lanes.split(at);
        let Some(to) = output.row(lane).get_mut(col) else { return };
        *to = O::saturate(scale(sum, lane, col).unwrap_or_default());
    }
}
