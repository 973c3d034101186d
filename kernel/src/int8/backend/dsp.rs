//! The tuned micro-kernels for the DSP instructions of a Cortex-M4, M7 or M33.
//!
//! `smlad` multiplies two pairs of 16-bit numbers at once, and stable Rust cannot ask for it. So
//! rows and weights are packed in pairs, and the routines take terms in groups: four dimensions of
//! a key, which are one load, or two keys' values. The first group is the ragged one. It loads as
//! many terms as the others do, but its surplus is multiplied by 0, and is loaded again next.

use super::operands::{Channels, Peaks};
use super::plain;
pub use super::plain::magnitude;
use super::product::Product;
pub use super::words::round_lanes;
use super::words::{self, Columns, Lane};
use crate::int8::exp::{FRACTION, HALF_ENTRY, INDEX, POWERS, Rate};
use crate::int8::input::Input;
use crate::int8::lanes::Lanes;
use crate::int8::output::Output;
use crate::{Matrix, MatrixMut};

pub const NAME: &str = "dsp";

/// The groups in one turn of a loop. A build for size gives up some speed for less flash.
const GROUPS: u32 = if cfg!(optimize_size) { 2 } else { 4 };

/// For each group of four dimensions, a pair of the even ones in each lane, and then of the odd.
#[inline(always)]
pub fn pack<I: Input>(rows: &Matrix<'_, I>, packed: &mut [i32]) {
    let lanes = Lanes::Four.filled_by(rows.rows());
    if rows.rows() == 0 || !(4..=lanes.within(packed.len())).contains(&rows.cols()) {
        return;
    }
    let pack_row = if I::WIDE { pack_i16_row } else { pack_i8_row };
    for lane in 0..lanes.count() {
        let from = rows.as_ptr().wrapping_add(lane * rows.stride());
        let to = packed.as_mut_ptr().wrapping_add(lane);
        // SAFETY: the row has at least four numbers, and its lane has room for as many words.
        unsafe { pack_row(from.cast(), rows.cols(), to, lanes.count() * size_of::<i32>()) };
    }
}

#[inline(always)]
pub fn dots<I: Input>(
    rows: &Matrix<'_, I>,
    packed: &[i32],
    matrix: &Matrix<'_, i8>,
    sums: &mut [i32],
) {
    let lanes = Lanes::Four.filled_by(rows.rows());
    // SAFETY: each routine gets whole tiles of a checked product, with a whole group of terms.
    unsafe {
        match (lanes, Product::dots(lanes, packed, matrix, sums)) {
            (Lanes::Four, Some(product @ Product { terms: 4.., .. })) => dots_four_lanes(&product),
            (Lanes::One, Some(product @ Product { terms: 4.., cols: 4.., .. })) => {
                product.in_tiles::<4>(lanes, 0, |part| dots_one_lane(part));
            }
            _ => plain::dots(rows, packed, matrix, sums),
        }
    }
}

/// Leaves each lane's weights in pairs, in the first half of the scores.
#[inline(always)]
pub fn weigh(lanes: Lanes, scores: &mut [i32], rate: &Rate, peaks: &mut Peaks) {
    let weigh_lane = if lanes == Lanes::Four { weigh_one_of_four } else { weigh_only_lane };
    // SAFETY: each routine gets whole slices, or a lane that exists and has its step.
    unsafe {
        let raise = |fours: &[_], maxes: &mut _| raise_maxes(fours.as_ptr(), fours.len(), maxes);
        words::weigh_lanes(lanes, scores, peaks, raise, |lane| weigh_lane(lane, rate))
    }
}

#[inline(always)]
pub fn mix(lanes: Lanes, weights: &mut [i32], values: &Matrix<'_, i8>, sums: &mut [i32]) {
    // SAFETY: each routine gets whole tiles of a checked product, with a whole group of terms.
    unsafe {
        match (lanes, Product::mix(lanes, weights, values, sums)) {
            (Lanes::Four, Some(product @ Product { terms: 2.., cols: 2.., .. })) => {
                product.in_tiles::<2>(lanes, 0, |part| mix_four_lanes(part));
            }
            (Lanes::One, Some(product @ Product { terms: 2.., cols: 4.., .. })) => {
                product.in_tiles::<4>(lanes, 0, |part| mix_one_lane(part));
            }
            _ => plain::mix(lanes, unpair(lanes, weights), values, sums),
        }
    }
}

/// Gives each weight its own word again, from the last to the first.
#[inline(never)]
fn unpair(lanes: Lanes, weights: &mut [i32]) -> &mut [i32] {
    let odd = lanes.within(weights.len()) % 2;
    for at in (0..weights.len()).rev() {
        let key = lanes.within(at);
        let half = if key == 0 { 0 } else { key + odd };
        let pair = weights.get(at - (key - half / 2) * lanes.count()).copied().unwrap_or_default();
        if let Some(weight) = weights.get_mut(at) {
            *weight = (pair >> (half % 2 * 16)) & 0xffff;
        }
    }
    weights
}

#[inline(always)]
pub fn round_channels<I: Input, O: Output>(
    sums: &[i32],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    if !I::WIDE {
        return words::round_channels::<I, O>(sums, channels, output);
    }
    let routine = match (Lanes::Four.filled_by(output.rows()), size_of::<O>()) {
        (Lanes::One, 1) => round_one_lane_to_i8,
        (Lanes::Four, 1) => round_four_lanes_to_i8,
        (Lanes::One, _) => round_one_lane_to_i16,
        (Lanes::Four, _) => round_four_lanes_to_i16,
    };
    // SAFETY: the routine suits the lanes and the output's type.
    unsafe { words::round_wide::<I, O>(routine, sums, channels, output) }
}

routines! {
    /// Packs a row into every word that is `step` bytes from the last.
    fn pack_i8_row(from: *const u8, len: usize, to: *mut i32, step: usize) = ["dsp/pack.s"], size = 1;
    fn pack_i16_row(from: *const u8, len: usize, to: *mut i32, step: usize) = ["dsp/pack.s"], size = 2;
    fn raise_maxes(fours: *const [i32; 4], len: usize, maxes: &mut [i32; 4]) = ["dsp/max.s"];
    fn weigh_one_of_four(lane: &Lane, rate: &Rate) -> u32 = ["dsp/weigh.s"],
        step = 16, fraction = FRACTION, index = INDEX, half_entry = HALF_ENTRY, &POWERS;
    fn weigh_only_lane(lane: &Lane, rate: &Rate) -> u32 = ["dsp/weigh.s"],
        step = 4, fraction = FRACTION, index = INDEX, half_entry = HALF_ENTRY, &POWERS;
    fn dots_four_lanes(product: &Product) = ["dsp/frame.s", "dsp/dots_four_lanes.s", "dsp/tiles.s"],
        lanes = 4, cols = 1, group = 4, groups = GROUPS;
    fn dots_one_lane(product: &Product) = ["dsp/frame.s", "dsp/dots_one_lane.s", "dsp/tiles.s"],
        lanes = 1, cols = 4, group = 4, groups = GROUPS;
    fn mix_four_lanes(product: &Product) = ["dsp/frame.s", "dsp/mix_four_lanes.s", "dsp/tiles.s"],
        lanes = 4, cols = 2, group = 2, groups = GROUPS;
    fn mix_one_lane(product: &Product) = ["dsp/frame.s", "dsp/mix_one_lane.s", "dsp/tiles.s"],
        lanes = 1, cols = 4, group = 2, groups = GROUPS;
    fn round_one_lane_to_i8(columns: &Columns) -> usize = ["dsp/round.s"], lanes = 1, size = 1;
    fn round_four_lanes_to_i8(columns: &Columns) -> usize = ["dsp/round.s"], lanes = 4, size = 1;
    fn round_one_lane_to_i16(columns: &Columns) -> usize = ["dsp/round.s"], lanes = 1, size = 2;
    fn round_four_lanes_to_i16(columns: &Columns) -> usize = ["dsp/round.s"], lanes = 4, size = 2;
}
