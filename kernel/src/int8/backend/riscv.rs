//! The routines for a 32-bit RISC-V core that multiplies.
//!
//! A tile takes nearly all of its registers. Given the same tiles in Rust, the compiler reorders
//! the sums and spills them, and takes half as long again.

use crate::int8::backend::product::Product;
use crate::int8::backend::words::Lane;
pub use crate::int8::backend::words::round_channels;
use crate::int8::exp::{FRACTION, HALF_ENTRY, INDEX, POWERS, Rate};
use crate::int8::lanes::Lanes;

pub const NAME: &str = "riscv";

/// The terms in one turn of a loop. A build for size gives up some speed for less flash.
const TERMS: usize = if cfg!(optimize_size) { 2 } else { 4 };

/// The fewest columns that the routines take.
pub const fn narrowest(_: Lanes) -> usize {
    4
}

type Routine = unsafe extern "C" fn(&Product);

#[inline(always)]
pub fn dots(lanes: Lanes, product: &Product) {
    run(lanes, product, [dots_four_lanes, dots_eight_columns, dots_four_columns]);
}

#[inline(always)]
pub fn mix(lanes: Lanes, product: &Product) {
    run(lanes, product, [mix_four_lanes, mix_eight_columns, mix_four_columns]);
}

#[inline(always)]
fn run(lanes: Lanes, product: &Product, [four_lanes, wide, narrow]: [Routine; 3]) {
    let (done, routine) = match lanes {
        Lanes::Four => (0, four_lanes),
        Lanes::One => (product.cols / 8 * 8, narrow),
    };
    // SAFETY: each routine gets whole tiles of a checked product, for its number of lanes.
    unsafe {
        if done > 0 {
            wide(&product.columns(lanes, 0, done));
        }
        product.in_tiles::<4>(lanes, done, |part| routine(part));
    }
}

routines! {
    fn dots_four_lanes(product: &Product) = ["riscv/product.s"], dots = 1, lanes = 4, cols = 4, terms = TERMS;
    fn dots_eight_columns(product: &Product) = ["riscv/product.s"], dots = 1, lanes = 1, cols = 8, terms = 2 * TERMS;
    fn dots_four_columns(product: &Product) = ["riscv/product.s"], dots = 1, lanes = 1, cols = 4, terms = 2;
    fn mix_four_lanes(product: &Product) = ["riscv/product.s"], dots = 0, lanes = 4, cols = 4, terms = TERMS;
    fn mix_eight_columns(product: &Product) = ["riscv/product.s"], dots = 0, lanes = 1, cols = 8, terms = TERMS;
    fn mix_four_columns(product: &Product) = ["riscv/product.s"], dots = 0, lanes = 1, cols = 4, terms = 2;
    pub fn weigh_lane(lane: &Lane, rate: &Rate) -> u32 = ["riscv/weigh.s"],
        fraction = FRACTION, index = INDEX, half_entry = HALF_ENTRY, &POWERS;
}
