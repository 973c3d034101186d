//! The tuned micro-kernels of a core that multiplies one pair at a time.
//!
//! Rows are widened to a word a number, as weights already are. So both products are one routine,
//! which `isa` has for four lanes and for one.

#[cfg_attr(int8 = "thumb", path = "thumb.rs")]
#[cfg_attr(int8 = "riscv", path = "riscv.rs")]
mod isa;

pub use self::isa::{NAME, round_channels};
use super::operands::Peaks;
use super::plain;
pub use super::plain::magnitude;
use super::product::Product;
use super::words;
pub use super::words::round_lanes;
use crate::Matrix;
use crate::int8::exp::Rate;
use crate::int8::input::Input;
use crate::int8::lanes::Lanes;

#[inline(never)]
pub fn pack<I: Input>(rows: &Matrix<'_, I>, packed: &mut [i32]) {
    if rows.rows() < 4 {
        return packed.iter_mut().zip(rows.row(0)).for_each(|(to, &from)| *to = from.into());
    }
    let (mut column, step) = (rows.as_ptr(), rows.stride());
    for to in packed.as_chunks_mut().0.iter_mut().take(rows.cols()) {
        // SAFETY: `rows` has this column in each of its first four rows.
        unsafe {
            let third = column.add(2 * step);
            *to = [
                (*column).into(),
                (*column.add(step)).into(),
                (*third).into(),
                (*third.add(step)).into(),
            ];
        }
        column = column.wrapping_add(1);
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
    match Product::dots(lanes, packed, matrix, sums) {
        Some(product) if product.cols >= isa::narrowest(lanes) => isa::dots(lanes, &product),
        _ => plain::dots(rows, packed, matrix, sums),
    }
}

#[inline(always)]
pub fn mix(lanes: Lanes, weights: &mut [i32], values: &Matrix<'_, i8>, sums: &mut [i32]) {
    match Product::mix(lanes, weights, values, sums) {
        Some(product) if product.cols >= isa::narrowest(lanes) => isa::mix(lanes, &product),
        _ => plain::mix(lanes, weights, values, sums),
    }
}

#[inline(always)]
pub fn weigh(lanes: Lanes, scores: &mut [i32], rate: &Rate, peaks: &mut Peaks) {
    // SAFETY: `weigh_lanes` passes a lane that exists.
    words::weigh_lanes(lanes, scores, peaks, words::raise_maxes, |lane| unsafe {
        isa::weigh_lane(lane, rate)
    })
}
