//! The routines for a Cortex-M0+, which every Cortex-M can run.
//!
//! That core has eight registers that it can load or multiply, and five more that it can only add
//! to. The sums live in those five. The compiler spills them instead, and takes twice as long.

use crate::MatrixMut;
use crate::int8::backend::operands::Channels;
use crate::int8::backend::product::Product;
use crate::int8::backend::words::{self, Columns, Lane};
use crate::int8::exp::{FRACTION, HALF_ENTRY, INDEX, POWERS, Rate};
use crate::int8::input::Input;
use crate::int8::lanes::Lanes;
use crate::int8::output::Output;

pub const NAME: &str = "thumb";

/// The terms in one turn of a loop: as many as a conditional branch can span, or half of that
/// in a build for size.
const TERMS: usize = if cfg!(optimize_size) { 4 } else { 8 };

/// The fewest columns that the routines take.
pub const fn narrowest(lanes: Lanes) -> usize {
    match lanes {
        Lanes::Four => 1,
        Lanes::One => 4,
    }
}

pub use dots as mix;

#[cfg_attr(optimize_size, inline(never))]
pub fn dots(lanes: Lanes, product: &Product) {
    // SAFETY: each routine gets whole tiles of a checked product, for its number of lanes.
    unsafe {
        match lanes {
            Lanes::Four => four_lanes(product),
            Lanes::One => product.in_tiles::<4>(lanes, 0, |part| one_lane(part)),
        }
    }
}

#[inline(always)]
pub fn round_channels<I: Input, O: Output>(
    sums: &[i32],
    channels: &Channels<'_>,
    output: &mut MatrixMut<'_, O>,
) {
    if !I::WIDE || size_of::<O>() == 1 {
        return words::round_channels::<I, O>(sums, channels, output);
    }
    let routine = if output.rows() < 4 { round_one_lane } else { round_four_lanes };
    // SAFETY: the routine suits the lanes, and the output has 16 bits.
    unsafe { words::round_wide::<I, O>(routine, sums, channels, output) }
}

routines! {
    fn round_one_lane(columns: &Columns) -> usize = ["thumb/saturate.s", "thumb/round.s"], lanes = 1;
    fn round_four_lanes(columns: &Columns) -> usize = ["thumb/saturate.s", "thumb/round.s"], lanes = 4;
    fn four_lanes(product: &Product) = ["thumb/frame.s", "thumb/four_lanes.s"], terms = TERMS;
    fn one_lane(product: &Product) = ["thumb/frame.s", "thumb/one_lane.s"], terms = TERMS;
    pub fn weigh_lane(lane: &Lane, rate: &Rate) -> u32 = ["thumb/weigh.s"],
        fraction = FRACTION, index = INDEX, half_entry = HALF_ENTRY, &POWERS;
}
