//! The tuned micro-kernels for Helium, which stable Rust cannot ask for.
//!
//! Dot products hold rows in registers as they are, so nothing is packed. For 16-bit rows, the
//! other side is widened as it is loaded. Four lanes of scores are one vector,
//! so the softmax takes no step across it.

use core::ptr::null;

use super::operands::{Channels, Peaks};
use super::plain;
pub use super::plain::pack;
use super::product::{Product, lanes_of};
use crate::int8::exp::{FLOOR, FRACTION, HALF_ENTRY, INDEX, POWERS, Rate};
use crate::int8::input::Input;
use crate::int8::lanes::Lanes;
use crate::int8::multiplier::Multiplier;
use crate::int8::output::Output;
use crate::{Matrix, MatrixMut};

pub const NAME: &str = "helium";

/// The vectors of terms that a single row holds in registers, which leaves four for `b`.
const HELD: usize = 4;

#[inline(always)]
pub fn dots<I: Input>(
    rows: &Matrix<'_, I>,
    packed: &[i32],
    matrix: &Matrix<'_, i8>,
    sums: &mut [i32],
) {
    let lanes = Lanes::Four.filled_by(rows.rows());
    let product = Product::dots(lanes, packed, matrix, sums)
        .filter(|product| rows.rows() > 0 && rows.cols() == product.terms)
        .map(|product| Product { a: rows.as_ptr().cast(), ..product });
    let four_lanes = if I::WIDE { dots_four_i16_lanes } else { dots_four_i8_lanes };
    match (lanes, product) {
        // SAFETY: the product is checked, and has four rows that lie this far apart.
        (Lanes::Four, Some(product)) => unsafe {
            four_lanes(&product, rows.stride().wrapping_mul(size_of::<I>()))
        },
        // Only a network, whose rows have 16 bits, ends in so few outputs that this repays its flash.
        (Lanes::One, Some(product @ Product { cols: ..4, .. })) if I::WIDE => {
            dots_few_columns::<I>(&product)
        }
        (Lanes::One, Some(product @ Product { cols: 4.., .. })) => {
            product.in_tiles::<4>(
                lanes,
                0,
                #[inline(always)]
                |part| dots_one_lane::<I>(*part),
            );
        }
        _ => plain::dots(rows, packed, matrix, sums),
    }
}

/// Too few columns for a tile: each fills one by itself.
#[inline(never)]
fn dots_few_columns<I: Input>(whole: &Product) {
    let mut tile = [0; 4];
    for col in 0..whole.cols {
        let column = whole.columns(Lanes::One, col, tile.len());
        dots_one_lane::<I>(Product { col_step: 0, sums: tile.as_mut_ptr(), ..column });
        // SAFETY: the product is checked, so it has a sum for each column.
        unsafe { column.sums.write(tile[0]) };
    }
}

/// Takes whole tiles of a checked product in passes, of which the first has the ragged terms.
#[inline(always)]
fn dots_one_lane<I: Input>(whole: Product) {
    let [one, two, three, four, four_more] = match I::WIDE {
        true => [hold_one_i16, hold_two_i16, hold_three_i16, hold_four_i16, hold_four_more_i16],
        false => [hold_one_i8, hold_two_i8, hold_three_i8, hold_four_i8, hold_four_more_i8],
    };
    let vector = 16 / size_of::<I>();
    let mut done = (whole.terms - 1) % (HELD * vector) + 1;
    let first = match (done - 1) / vector {
        0 => one,
        1 => two,
        2 => three,
        _ => four,
    };
    // SAFETY: each pass has the number of vectors that its routine holds, within the product.
    unsafe {
        first(&Product { terms: done, ..whole });
        while done < whole.terms {
            let (a, b) = (whole.a.byte_add(done * size_of::<I>()), whole.b.add(done));
            four_more(&Product { a, b, terms: HELD * vector, ..whole });
            done += HELD * vector;
        }
    }
}

#[inline(always)]
pub fn weigh(lanes: Lanes, scores: &mut [i32], rate: &Rate, peaks: &mut Peaks) {
    if scores.is_empty() {
        *peaks = Peaks::NONE;
    } else {
        let routine = if lanes == Lanes::Four { weigh_four_lanes } else { weigh_one_lane };
        // SAFETY: the routine writes these scores, and the peaks.
        unsafe { routine(scores.as_mut_ptr(), scores.len(), rate, peaks) };
    }
}

#[inline(always)]
pub fn mix(lanes: Lanes, weights: &mut [i32], values: &Matrix<'_, i8>, sums: &mut [i32]) {
    let Some(product @ Product { cols: 4.., .. }) = Product::mix(lanes, weights, values, sums)
    else {
        return plain::mix(lanes, weights, values, sums);
    };
    // SAFETY: each routine gets whole tiles of a checked product, for its number of lanes.
    unsafe {
        if lanes == Lanes::Four {
            return product.in_tiles::<4>(lanes, 0, |part| mix_four_lanes(part));
        }
        let mut wide = product.cols / 16 * 16;
        if wide > 0 {
            mix_sixteen_columns(&product.columns(lanes, 0, wide));
        } else if product.cols >= 8 {
            wide = 8;
            mix_eight_columns(&product.columns(lanes, 0, wide));
        }
        product.in_tiles::<4>(lanes, wide, |part| mix_four_columns(part));
    }
}

#[inline(always)]
pub fn magnitude(numbers: &[i32]) -> u32 {
    // SAFETY: the routine reads these numbers.
    unsafe { largest_magnitude(numbers.as_ptr(), numbers.len()) }
}

/// One lane of sums on its way to at least one output. The routine loads the fields in this order.
#[repr(C)]
struct Rounding {
    to: *mut u8,
    len: usize,
    sums: *const i32,
    /// One for each output, or a single one if `channels` is 0.
    multipliers: *const Multiplier,
    /// May be null.
    bias: *const i32,
    channels: usize,
}

/// There must be a multiplier for each lane, or with `channels`, one and any bias for each column.
#[inline(always)]
unsafe fn round<O: Output>(
    sums: &[i32],
    (multipliers, bias): (*const Multiplier, *const i32),
    channels: bool,
    output: &mut MatrixMut<'_, O>,
) {
    let Some(lanes) = lanes_of(output, sums) else { return };
    let routine = match (lanes, size_of::<O>()) {
        (Lanes::One, 1) => round_one_lane_to_i8,
        (Lanes::Four, 1) => round_four_lanes_to_i8,
        (Lanes::One, _) => round_one_lane_to_i16,
        (Lanes::Four, _) => round_four_lanes_to_i16,
    };
    let (to, len, sums) = (output.as_mut_ptr().cast(), output.cols(), sums.as_ptr());
    let mut lane = Rounding { to, len, sums, multipliers, bias, channels: channels.into() };
    for _ in 0..lanes.count() {
        // SAFETY: the routine suits the lanes and the output's type, and this lane has its row.
        unsafe { routine(&lane) };
        lane.to = lane.to.wrapping_add(output.stride().wrapping_mul(size_of::<O>()));
        lane.sums = lane.sums.wrapping_add(1);
        lane.multipliers = lane.multipliers.wrapping_add((!channels).into());
    }
}

#[inline(always)]
pub fn round_lanes<O: Output>(
    sums: &[i32],
    shares: &[Multiplier; 4],
    output: &mut MatrixMut<'_, O>,
) {
    // SAFETY: there are at most four lanes.
    unsafe { round(sums, (shares.as_ptr(), null()), false, output) };
}

#[allow(clippy::extra_unused_type_parameters, reason = "every back end has this signature")]
#[inline(always)]
pub fn round_channels<I: Input, O: Output>(
    sums: &[i32],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    if channels.suit(output.cols()) {
        let bias = channels.bias.map_or(null(), <[_]>::as_ptr);
        // SAFETY: there is a channel for each column.
        unsafe { round(sums, (channels.multipliers.as_ptr(), bias), true, output) };
    }
}

routines! {
    fn dots_four_i8_lanes(product: &Product, lane_step: usize) = ["helium/terms.s", "helium/dots_four_lanes.s"],
        bits = 8;
    fn hold_one_i8(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 8, vectors = 1, adds = 0;
    fn hold_two_i8(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 8, vectors = 2, adds = 0;
    fn hold_three_i8(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 8, vectors = 3, adds = 0;
    fn hold_four_i8(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 8, vectors = 4, adds = 0;
    fn hold_four_more_i8(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 8, vectors = 4, adds = 1;

    fn dots_four_i16_lanes(product: &Product, lane_step: usize) = ["helium/terms.s", "helium/dots_four_lanes.s"],
        bits = 16;
    fn hold_one_i16(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 16, vectors = 1, adds = 0;
    fn hold_two_i16(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 16, vectors = 2, adds = 0;
    fn hold_three_i16(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 16, vectors = 3, adds = 0;
    fn hold_four_i16(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 16, vectors = 4, adds = 0;
    fn hold_four_more_i16(product: &Product) = ["helium/terms.s", "helium/dots_one_lane.s"],
        bits = 16, vectors = 4, adds = 1;

    fn largest_magnitude(numbers: *const i32, len: usize) -> u32 = ["helium/magnitude.s"], bits = 32;

    fn weigh_four_lanes(scores: *mut i32, len: usize, rate: &Rate, peaks: &mut Peaks) = ["helium/weigh.s"],
        lanes = 4, floor = FLOOR.cast_unsigned(), fraction = FRACTION, index = INDEX, half_entry = HALF_ENTRY, &POWERS;
    fn weigh_one_lane(scores: *mut i32, len: usize, rate: &Rate, peaks: &mut Peaks) = ["helium/weigh.s"],
        lanes = 1, floor = FLOOR.cast_unsigned(), fraction = FRACTION, index = INDEX, half_entry = HALF_ENTRY, &POWERS;

    fn mix_four_lanes(product: &Product) = ["helium/mix.s"], lanes = 4, vectors = 1;
    fn mix_sixteen_columns(product: &Product) = ["helium/mix.s"], lanes = 1, vectors = 4;
    fn mix_eight_columns(product: &Product) = ["helium/mix.s"], lanes = 1, vectors = 2;
    fn mix_four_columns(product: &Product) = ["helium/mix.s"], lanes = 1, vectors = 1;

    fn round_one_lane_to_i8(rounding: &Rounding) = ["helium/round.s"], lanes = 1, size = 1;
    fn round_four_lanes_to_i8(rounding: &Rounding) = ["helium/round.s"], lanes = 4, size = 1;
    fn round_one_lane_to_i16(rounding: &Rounding) = ["helium/round.s"], lanes = 1, size = 2;
    fn round_four_lanes_to_i16(rounding: &Rounding) = ["helium/round.s"], lanes = 4, size = 2;
}
