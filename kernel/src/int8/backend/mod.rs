//! The integer back ends: the micro-kernels that the algorithms are written over, and all of the
//! `unsafe`.
//!
//! A target has `plain`, which says what each micro-kernel does, and at most one that is tuned.
//! Every micro-kernel is safe for any arguments.

#[cfg(not(int8 = "plain"))]
#[macro_use]
mod assembly;
mod operands;
mod plain;
#[cfg(not(int8 = "plain"))]
mod product;
#[cfg(not(int8 = "plain"))]
#[cfg_attr(int8 = "dsp", path = "dsp.rs")]
#[cfg_attr(int8 = "helium", path = "helium.rs")]
#[cfg_attr(any(int8 = "thumb", int8 = "riscv"), path = "widened.rs")]
mod tuned;
#[cfg(any(int8 = "dsp", int8 = "thumb", int8 = "riscv"))]
mod words;

use core::fmt;

pub use self::operands::{Channels, Peaks};
#[cfg(int8 = "plain")]
use self::plain as tuned;
use super::exp::Rate;
use super::input::Input;
use super::lanes::Lanes;
use super::multiplier::Multiplier;
use super::output::Output;
use crate::{Matrix, MatrixMut};

/// A set of integer micro-kernels that this processor can run. All give the same bits.
///
/// | Name | Where |
/// | --- | --- |
/// | `plain` | everywhere |
/// | `helium` | a Cortex-M55 or M85, with the cargo feature `helium` |
/// | `dsp` | a Cortex-M4 or M7, and an M33 with the cargo feature `dsp` |
/// | `thumb` | any other Cortex-M, such as the M0+ and the M3 |
/// | `riscv` | a 32-bit RISC-V core that multiplies |
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend {
    tuned: bool,
}

/// Defines each micro-kernel as a method of [`Backend`].
macro_rules! forward {
    ($(fn $name:ident $(<$($type:ident: $bound:ident),*>)? ($($argument:ident: $kind:ty),*) $(-> $result:ty)?;)*) => {$(
        #[inline(always)]
        pub(super) fn $name $(<$($type: $bound),*>)? (self, $($argument: $kind),*) $(-> $result)? {
            if cfg!(one_backend) || self.tuned {
                tuned::$name $(::<$($type),*>)? ($($argument),*)
            } else {
                plain::$name $(::<$($type),*>)? ($($argument),*)
            }
        }
    )*};
}

impl Backend {
    /// Plain loops, which run everywhere. Where the cargo feature `one-backend` drops them, this
    /// is the tuned back end.
    pub const PLAIN: Self = Self { tuned: cfg!(one_backend) };

    /// The fastest back end for this target.
    pub const fn best() -> Self {
        Self { tuned: !cfg!(int8 = "plain") }
    }

    /// The back ends of this target, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        Some(Self::best()).filter(|&best| best != Self::PLAIN).into_iter().chain([Self::PLAIN])
    }

    /// A short name in lower case, such as `dsp`.
    pub const fn name(self) -> &'static str {
        if self.tuned { tuned::NAME } else { plain::NAME }
    }

    forward! {
        fn pack<I: Input>(rows: &Matrix<'_, I>, packed: &mut [i32]);
        fn dots<I: Input>(rows: &Matrix<'_, I>, packed: &[i32], matrix: &Matrix<'_, i8>, sums: &mut [i32]);
        fn weigh(lanes: Lanes, scores: &mut [i32], rate: &Rate, peaks: &mut Peaks);
        fn mix(lanes: Lanes, weights: &mut [i32], values: &Matrix<'_, i8>, sums: &mut [i32]);
        fn round_lanes<O: Output>(sums: &[i32], shares: &[Multiplier; 4], output: &mut MatrixMut<'_, O>);
        fn magnitude(numbers: &[i32]) -> u32;
        fn round_channels<I: Input, O: Output>(sums: &[i32], channels: &Channels<'_>, output: &mut MatrixMut<'_, O>);
    }
}

impl Default for Backend {
    fn default() -> Self {
        Self::best()
    }
}

impl fmt::Debug for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
