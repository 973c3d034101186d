//! Seeded checks of the integer kernel: the plain back end against `f64`, and every other against
//! its bits.

mod attention;
mod extremes;
mod linear;
mod multiplier;
mod passes;

use alloc::vec::Vec;

pub use attention::{attention, faintest_keys, ring};
use attnscope_kernel::Tensor;
use attnscope_kernel::int8::{Attention, Input, Multiplier};
pub use extremes::{largest_scores, largest_sums};
use fastrand::Rng;
pub use linear::linear;
pub use multiplier::multipliers;
pub use passes::passes;

use super::Effort;

/// A type of input, and what the checks need of it.
pub trait Number: Input + From<i8> + Into<i32> {
    /// What [`digest`] gives on every processor. It changes only if the arithmetic does.
    const DIGEST: u32;
    /// The bits that it has beyond 8.
    const EXTRA_BITS: i32 = 8 * (size_of::<Self>() as i32 - 1);

    /// `len` numbers: over the whole range, small, only the two extremes, or all the lowest.
    fn random(rng: &mut Rng, len: usize) -> Vec<Self>;

    /// Adds a bias, if such queries can have one.
    fn biased<'a>(
        attention: Attention<'a, Self>,
        _bias: Tensor<'a, i16>,
        _unit: Multiplier,
    ) -> Attention<'a, Self> {
        attention
    }
}

macro_rules! random {
    ($type:ident) => {
        fn random(rng: &mut Rng, len: usize) -> Vec<Self> {
            let kind = rng.u8(0..8);
            let number = |_| match kind {
                0 => Self::MIN,
                1 if rng.bool() => Self::MIN,
                1 => Self::MAX,
                2 => rng.$type(-9..10),
                _ => rng.$type(..),
            };
            (0..len).map(number).collect()
        }
    };
}

impl Number for i8 {
    const DIGEST: u32 = 1_252_409_446;

    random!(i8);
}

impl Number for i16 {
    const DIGEST: u32 = 594_335_749;

    random!(i16);

    fn biased<'a>(
        attention: Attention<'a, Self>,
        bias: Tensor<'a, i16>,
        unit: Multiplier,
    ) -> Attention<'a, Self> {
        attention.with_bias(bias, unit).unwrap()
    }
}

/// A hash of the outputs of some fixed cases, each of which has been checked too.
pub fn digest<I: Number>() -> u32 {
    let (small, long) =
        (Effort { cases: 30, rows: 9, width: 20 }, Effort { cases: 20, rows: 500, width: 5 });
    hash(0, [attention::<I>(small), attention::<I>(long), linear::<I>(small)].map(u32::cast_signed))
}

/// Calls that fill several of a 64-bit processor's blocks, with heads from small to very wide.
pub fn whole_blocks<I: Number>(cases: u64) {
    attention::blocks::<I>(Effort { cases: 8 * cases, rows: 300, width: 16 }, 50);
    attention::blocks::<I>(Effort { cases: 2 * cases, rows: 300, width: 70 }, 40);
    let widest = if I::EXTRA_BITS > 0 { 256 } else { 1024 };
    attention::blocks::<I>(Effort { cases, rows: 200, width: widest }, 12);
    linear::tall_linear::<I>(Effort { cases, rows: 300, width: 200 }, 70);
}

fn hash(start: u32, numbers: impl IntoIterator<Item = i32>) -> u32 {
    numbers.into_iter().fold(start, |hash, number| (hash ^ number as u32).wrapping_mul(0x0100_0193))
}

/// A size from 1 to `most`. Seeds give the same sizes whatever the width of `usize`.
fn size(rng: &mut Rng, most: usize) -> usize {
    rng.u32(1..=most as u32) as usize
}

/// A scale between two powers of two, and its multiplier.
fn scale(rng: &mut Rng, powers: core::ops::Range<i32>) -> (f64, Multiplier) {
    let scale = libm::ldexpf(1.0 + rng.f32(), rng.i32(powers));
    (scale.into(), Multiplier::new(scale).unwrap())
}
