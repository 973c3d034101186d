//! The integer back ends: the micro-kernels that the algorithms are written over, and all of the
//! `unsafe`.
//!
//! A target has `plain`, which says what each micro-kernel does, and at most one that is tuned.
//! A 64-bit processor has `vectors` instead, whose micro-kernels take a whole block of rows.
//! Every micro-kernel is safe for any arguments.

#[cfg(not(int8 = "plain"))]
#[macro_use]
mod assembly;
#[cfg(int8 = "dsp")]
mod dsp_passes;
mod operands;
pub mod pass_operands;
#[cfg_attr(int8 = "helium", path = "helium_passes.rs")]
pub mod passes;
mod plain;
#[cfg(not(int8 = "plain"))]
mod product;
#[cfg(int8 = "thumb")]
mod thumb_passes;
#[cfg(not(int8 = "plain"))]
#[cfg_attr(int8 = "dsp", path = "dsp.rs")]
#[cfg_attr(int8 = "helium", path = "helium.rs")]
#[cfg_attr(any(int8 = "thumb", int8 = "riscv"), path = "widened.rs")]
mod tuned;
#[cfg(int8_vectors)]
pub mod vectors;
#[cfg(any(int8 = "dsp", int8 = "thumb", int8 = "riscv"))]
mod words;

use core::fmt;

pub use self::operands::{Channels, Peaks};
#[cfg(int8 = "plain")]
use self::plain as tuned;
#[cfg(int8_vectors)]
use self::vectors::Vectors;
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
/// | `avx2` | x86-64 with AVX2, FMA and F16C, detected at run time |
/// | `avx512-vnni` | x86-64 that also has AVX-512 F, BW, DQ, VL and VNNI, detected at run time |
/// | `neon` | 64-bit Arm |
/// | `neon-dot` | 64-bit Arm with the dot product, detected at run time on Linux and Android, and elsewhere if the target has `dotprod` |
/// | `helium` | a Cortex-M55 or M85, with the cargo feature `helium` |
/// | `dsp` | a Cortex-M4 or M7, and an M33 with the cargo feature `dsp` |
/// | `thumb` | any other Cortex-M, such as the M0+ and the M3 |
/// | `riscv` | a 32-bit RISC-V core that multiplies |
#[derive(Clone, Copy)]
#[cfg_attr(not(int8_vectors), derive(PartialEq, Eq))]
pub struct Backend {
    tuned: bool,
    /// A tuned back end that names none has the processor's fastest, so that it can be a constant.
    #[cfg(int8_vectors)]
    vectors: Option<Vectors>,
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
    pub const PLAIN: Self = Self::new(cfg!(one_backend));

    const fn new(tuned: bool) -> Self {
        Self {
            tuned,
            #[cfg(int8_vectors)]
            vectors: None,
        }
    }

    /// The fastest back end that this processor can run.
    pub const fn best() -> Self {
        Self::new(cfg!(any(int8_vectors, not(int8 = "plain"))))
    }

    /// The back ends that this processor can run, fastest first.
    pub fn available() -> impl Iterator<Item = Self> {
        #[cfg(int8_vectors)]
        let tuned =
            Vectors::available().map(|vectors| Self { tuned: true, vectors: Some(vectors) });
        #[cfg(not(int8_vectors))]
        let tuned = Some(Self::best()).filter(|&best| best != Self::PLAIN).into_iter();
        tuned.chain([Self::PLAIN])
    }

    /// A short name in lower case, such as `dsp`.
    #[cfg(not(int8_vectors))]
    pub const fn name(self) -> &'static str {
        if self.tuned { tuned::NAME } else { plain::NAME }
    }

    /// A short name in lower case, such as `avx2`.
    #[cfg(int8_vectors)]
    pub fn name(self) -> &'static str {
        self.vectors().map_or(plain::NAME, Vectors::name)
    }

    #[cfg(int8_vectors)]
    #[inline]
    pub(super) fn vectors(self) -> Option<Vectors> {
        if self.tuned { self.vectors.or_else(|| Vectors::available().next()) } else { None }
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

#[cfg(int8_vectors)]
impl PartialEq for Backend {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

#[cfg(int8_vectors)]
impl Eq for Backend {}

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
