//! The passes between the products, a word at a time. They define the bits that Helium's give too.

use bytemuck::Pod;

#[cfg(int8 = "dsp")]
pub use super::dsp_passes::{add_scaled, normalise};
#[cfg(not(any(int8 = "dsp", int8 = "thumb")))]
use super::pass_operands::Scaling;
use super::pass_operands::{Column, GAIN_BITS, Share, Strip, Window};
#[cfg(not(int8 = "thumb"))]
use super::pass_operands::{REGION_BITS, Regions};
#[cfg(int8 = "thumb")]
pub use super::thumb_passes::{look_up, map_columns, normalise};
use crate::int8::lanes::Lanes;
use crate::int8::output::Output;

/// The columns that go down their rows together. A Cortex-M0 has the registers for only one.
pub const COLUMNS: usize = if cfg!(int8 = "thumb") { 1 } else { 2 };

#[inline(always)]
fn saturate<O: Output>(value: i32) -> O {
    O::saturate(value)
}

/// `to = from`.
#[inline(always)]
pub fn copy<T: Pod>(to: &mut [T], from: &[T]) {
    to.iter_mut().zip(from).for_each(|(to, &from)| *to = from);
}

/// False only if every value is within ±32,766. It is false whenever they are within ±16,383.
#[inline(never)]
pub fn may_be_saturated(values: &[i16]) -> bool {
    // The top two bits of a large value differ, and one word holds two values.
    let (before, words, after) = bytemuck::pod_align_to::<i16, [u32; 4]>(values);
    let differ = |bits: u32, word: u32| bits | (word ^ word << 1);
    let bits = words
        .iter()
        .fold(0, |bits, &[a, b, c, d]| differ(differ(differ(differ(bits, a), b), c), d));
    let half = |bits, value: &i16| differ(bits, value.cast_unsigned().into()) & 0x8000 | bits;
    after.iter().fold(before.iter().fold(bits, half), half) & 0x8000_8000 != 0
}

/// `to = (to · left + from · right) / 2^shift`, rounded and saturated. The factors are within ±2¹⁴,
/// and `shift` is at most 30.
#[cfg(not(int8 = "dsp"))]
#[inline(never)]
pub fn add_scaled(to: &mut [i16], from: &[i16], [left, right]: [i16; 2], shift: u32) {
    let (left, right, half) = (i32::from(left), i32::from(right), 1_i32.wrapping_shl(shift) >> 1);
    for (a, &b) in to.iter_mut().zip(from) {
        let sum = (i32::from(*a) * left + half).wrapping_add(i32::from(b) * right);
        *a = saturate(sum.wrapping_shr(shift));
    }
}

/// `to = to · from / 2^shift`, rounded and saturated. `shift` is at most 30.
#[inline(never)]
pub fn multiply(to: &mut [i16], from: &[i16], shift: u32) {
    let half = 1_i32.wrapping_shl(shift) >> 1;
    for (a, &b) in to.iter_mut().zip(from) {
        *a = saturate((i32::from(*a) * i32::from(b) + half).wrapping_shr(shift));
    }
}

/// Holds each value within its bounds, and multiplies it by `2^by`, rounded and saturated. `by` is
/// within ±15.
#[inline(never)]
pub fn clamp(values: &mut [i16], [least, most]: [i16; 2], by: i32) {
    let [left, right] = [by, by.wrapping_neg()].map(|bits| bits.clamp(0, 15));
    if (least, most, right) == (0, i16::MAX, 0) {
        // That is a ReLU, whose two comparisons are one instruction on most Arm cores.
        let relu = |x: i16| (i32::from(x) << left).clamp(0, i16::MAX.into()) as i16;
        return values.iter_mut().for_each(|x| *x = relu(*x));
    }
    for x in values {
        let held = i32::from((*x).max(least).min(most));
        *x = saturate(((held << left) + (1 << right >> 1)) >> right);
    }
}

/// The sum of at most 2¹⁶ values, and that of their squares.
#[inline(never)]
pub fn moments(values: &[i16]) -> (i32, u64) {
    let add = |(sum, squares): (i32, u64), [a, b]: [i16; 2]| {
        let (a, b) = (i32::from(a), i32::from(b));
        let both = (a * a).cast_unsigned() + (b * b).cast_unsigned();
        (sum.wrapping_add(a + b), squares.wrapping_add(both.into()))
    };
    let (pairs, last) = values.as_chunks();
    pairs.iter().copied().fold(add((0, 0), [last.first().copied().unwrap_or(0), 0]), add)
}

/// Scales each value, multiplies it by its gain, and adds any bias. The results saturate.
#[cfg(not(any(int8 = "dsp", int8 = "thumb")))]
#[inline(always)]
pub fn normalise(values: &mut [i16], gains: &[i16], biases: &[i16], scaling: &Scaling) {
    match biases.get(..values.len().min(gains.len())) {
        Some(biases) => scale(values, gains, biases.iter().copied(), scaling),
        None => scale(values, gains, (0..gains.len()).map(|_| 0), scaling),
    }
}

// On its own, this loop has all the registers.
#[cfg(not(any(int8 = "dsp", int8 = "thumb")))]
#[inline(never)]
fn scale(values: &mut [i16], gains: &[i16], biases: impl Iterator<Item = i16>, scaling: &Scaling) {
    let Scaling { inverse, offset, shift } = *scaling;
    let half = 1_i32.wrapping_shl(shift) >> 1;
    for ((x, &gain), bias) in values.iter_mut().zip(gains).zip(biases) {
        let unit = i32::from(*x).wrapping_mul(inverse).wrapping_add(offset) >> 15;
        let scaled = unit.wrapping_mul(gain.into()).wrapping_add(half).wrapping_shr(shift);
        *x = saturate(scaled.wrapping_add(bias.into()));
    }
}

/// Follows straight lines between `points`. Two with inputs between them differ by under 2¹⁵.
#[cfg(not(int8 = "thumb"))]
#[inline(never)]
pub fn look_up(values: &mut [i16], regions: &Regions, points: &[i16]) {
    let Some(last) = points.len().checked_sub(2) else { return };
    for x in values {
        let region = (isize::from(*x) >> REGION_BITS) + regions.len().cast_signed() / 2;
        let Some(&[first, bits]) = regions.get(region.cast_unsigned()) else { return };
        // How many points the value is past the region's first, with 15 bits of fraction.
        let past = (u32::from(x.cast_unsigned()) << (32 - REGION_BITS) >> (17 - REGION_BITS))
            .wrapping_shr(bits.into());
        let at = usize::from(first) + (past >> 15) as usize;
        if at > last {
            return;
        }
        // SAFETY: `last` is the index of the last point but one.
        let (from, to) = unsafe {
            (i32::from(*points.as_ptr().add(at)), i32::from(*points.as_ptr().add(at + 1)))
        };
        *x = (from + (((to - from) * (past & 0x7fff).cast_signed() + (1 << 14)) >> 15)) as i16;
    }
}

/// Narrows values up to the first that is its column's reach or more from the centre, and gives how
/// many that was. The bytes after those may be anything.
#[inline(never)]
pub fn narrow_row(values: &[i16], columns: &[Column], bytes: &mut [i8]) -> usize {
    let len = columns.len().min(values.len()).min(bytes.len());
    let is_beyond = |((column, &x), byte): ((&Column, &i16), &mut i8)| {
        let distance = i32::from(x) - i32::from(column.centre);
        let scaled = distance.wrapping_mul(column.gain).wrapping_add(1 << (GAIN_BITS - 1));
        *byte = (scaled >> GAIN_BITS) as i8;
        distance.unsigned_abs() >= column.reach.into()
    };
    columns.iter().zip(values).zip(bytes).position(is_beyond).unwrap_or(len)
}

/// The least values of a strip's first columns, and the greatest.
#[inline(always)]
pub fn extremes<O>(strip: &Strip<'_, O>) -> [[i32; COLUMNS]; 2] {
    #[cfg(int8 = "dsp")]
    if let Some(both) = super::dsp_passes::extremes(strip) {
        return both;
    }
    let mut extremes = [[0; COLUMNS]; 2];
    let [least, most] = &mut extremes;
    for (at, (least, most)) in least.iter_mut().zip(most).enumerate().take(strip.cols) {
        // SAFETY: the strip has this column, and at least one row.
        (*least, *most) =
            unsafe { column_extremes(strip.from.add(at), strip.from_step, strip.rows) };
    }
    extremes
}

#[inline(never)]
unsafe fn column_extremes(mut from: *const i16, step: usize, rows: usize) -> (i32, i32) {
    // SAFETY: the caller has a value in each row.
    let read = |from: *const i16| i32::from(unsafe { *from });
    let (mut least, mut most) = (read(from), read(from));
    for _ in 1..rows {
        from = from.wrapping_byte_add(step);
        let x = read(from);
        if x < least {
            core::hint::cold_path();
            least = x;
        } else if x > most {
            core::hint::cold_path();
            most = x;
        }
    }
    (least, most)
}

/// Maps a strip's first columns along the lines with these gains and offsets, and leaves them out.
/// Bytes must fit.
#[cfg(not(int8 = "thumb"))]
#[inline(always)]
pub fn map_columns<O: Output>(strip: &mut Strip<'_, O>, lines: &[[i32; COLUMNS]; 2]) {
    match strip.cols {
        0 => {}
        1 => map::<false, O>(strip, lines),
        _ => map::<true, O>(strip, lines),
    }
    strip.skip(COLUMNS);
}

#[cfg(not(int8 = "thumb"))]
#[inline(never)]
fn map<const BOTH: bool, O: Output>(strip: &Strip<'_, O>, lines: &[[i32; COLUMNS]; 2]) {
    let Strip { mut from, mut to, from_step, to_step, rows, shift, .. } = *strip;
    let [[gain, second_gain], [offset, second_offset]] = *lines;
    for _ in 0..rows {
        // SAFETY: both sides of the strip have the column, or both, in each of its rows.
        unsafe {
            map_one(from, to, [gain, offset], shift);
            if BOTH {
                map_one(from.add(1), to.add(1), [second_gain, second_offset], shift);
            }
        }
        (from, to) = (from.wrapping_byte_add(from_step), to.wrapping_byte_add(to_step));
    }
}

#[cfg(not(int8 = "thumb"))]
#[inline(always)]
unsafe fn map_one<O: Output>(from: *const i16, to: *mut O, [gain, offset]: [i32; 2], shift: u32) {
    // SAFETY: the caller has a value at each, and an `O` of one byte is an `i8`.
    unsafe {
        let y = i32::from(*from).wrapping_mul(gain).wrapping_add(offset).wrapping_shr(shift);
        if size_of::<O>() == 1 { *to.cast() = y as i8 } else { *to = saturate(y) }
    }
}

/// Sets a window's sums.
#[inline(never)]
pub fn sum_taps(window: &mut Window<'_>) {
    const CHANNELS: usize = 2 * COLUMNS;
    let whole = window.channels / CHANNELS;
    (0..whole).for_each(|at| sum_channels::<CHANNELS>(window, at * CHANNELS));
    (whole * CHANNELS..window.channels).for_each(|at| sum_channels::<1>(window, at));
}

/// The window has `N` channels from `first` on.
#[inline(always)]
fn sum_channels<const N: usize>(window: &Window<'_>, first: usize) {
    #[cfg(int8 = "dsp")]
    if N == 4 {
        // SAFETY: the window is checked, and has these channels.
        return unsafe { super::dsp_passes::sum_four_channels(window, first) };
    }
    let Window { size: [height, width], input_moves, weight_moves, .. } = *window;
    let (mut inputs, mut weights) =
        (window.inputs.wrapping_add(first), window.weights.wrapping_add(first));
    let mut sums = [0_i32; N];
    for _ in 0..height {
        for _ in 0..width {
            for (at, sum) in sums.iter_mut().enumerate() {
                // SAFETY: each tap has an input and a weight for each of the window's channels.
                let (input, weight) = unsafe { (*inputs.add(at), *weights.add(at)) };
                *sum = sum.wrapping_add(i32::from(input) * i32::from(weight));
            }
            inputs = inputs.wrapping_byte_add(input_moves[0]);
            weights = weights.wrapping_byte_add(weight_moves[0]);
        }
        inputs = inputs.wrapping_byte_add(input_moves[1]);
        weights = weights.wrapping_byte_add(weight_moves[1]);
    }
    // SAFETY: the window has a sum for each of its channels.
    unsafe { window.sums.add(first).cast::<[i32; N]>().write(sums) };
}

/// Fills `row` with the first lane of some weights, each as its share of their total.
#[inline(never)]
pub fn to_floats(weights: &[i32], lanes: Lanes, Share { factor, unit }: Share, row: &mut [f32]) {
    let mut at = 0;
    let mut next = || {
        at += lanes.count();
        weights.get(at - lanes.count()).map_or(0, |word| word.cast_unsigned())
    };
    let float = |weight: u32| {
        let count = weight.wrapping_mul(factor) >> 7;
        if cfg!(any(cortex_m, portable)) {
            // With an FPU, this is exact too.
            return count as f32 * f32::from_bits(unit);
        } else if count == 0 {
            return 0.0;
        }
        // Its top bit is brought to where a float's is implied, and so adds 1 to the exponent.
        let (mut count, mut exponent) = (count, unit + (22 << 23));
        for step in [8, 2, 1] {
            while count < 1 << (24 - step) {
                (count, exponent) = (count << step, exponent - (step << 23));
            }
        }
        f32::from_bits(exponent + count)
    };
    // The DSP instructions leave the weights in pairs, but for the first of an odd number.
    let (alone, pairs) = if cfg!(int8 = "dsp") { row.as_rchunks_mut() } else { (row, &mut [][..]) };
    alone.iter_mut().for_each(|to| *to = float(next()));
    for to in pairs {
        let pair = next();
        *to = [float(pair & 0xffff), float(pair >> 16)];
    }
}
