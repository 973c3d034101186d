//! The back ends: the micro-kernels that the algorithms are written over, and all of the `unsafe`.

#[cfg(cortex_m)]
mod cortex_m;
pub(crate) mod float;
#[cfg(any(x86, neon))]
pub(crate) mod intrinsics;
mod kernels;
#[cfg(neon)]
mod neon;
#[cfg(portable)]
mod portable;
mod scalar;
#[cfg(portable)]
mod simd;
pub(crate) mod tile;
#[cfg(x86)]
pub(crate) mod x86;

use core::fmt;

use half::f16;

use self::kernels::Kernels;
#[cfg(portable)]
use self::kernels::VectorKernels;
pub(crate) use self::kernels::Write;
use crate::element::Element;
use crate::matrix::{Matrix, MatrixMut};
use crate::scaling::Scaling;

/// A set of micro-kernels that this processor can run.
///
/// | Name | Where |
/// | --- | --- |
/// | `scalar` | everywhere: plain loops, and `libm` |
/// | `portable` | SSE2, NEON and WebAssembly SIMD, through `wide` |
/// | `avx2` | x86-64 with AVX2, FMA and F16C, detected at run time |
/// | `avx512` | x86-64 that also has AVX-512 F, BW, DQ and VL, detected at run time |
/// | `neon` | 64-bit Arm, such as Apple silicon and the Raspberry Pi |
/// | `cortex-m` | the FPU of a Cortex-M4F, M7 or M33, on the hard-float targets or with the cargo feature `fpu` |
/// | `helium` | a Cortex-M55 or M85, in place of `cortex-m`, with the cargo feature `helium` |
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(Kind);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    #[cfg(not(one_backend))]
    Scalar(scalar::Scalar),
    #[cfg(portable)]
    Portable(portable::Portable),
    #[cfg(x86)]
    Avx2(x86::Avx2),
    #[cfg(x86)]
    Avx512(x86::Avx512),
    #[cfg(neon)]
    Neon(neon::Neon),
    #[cfg(cortex_m)]
    CortexM(cortex_m::CortexM),
}

/// Evaluates `$body` with `$kernels` bound to the back end's micro-kernels.
macro_rules! dispatch {
    ($backend:expr, |$kernels:ident| $body:expr) => {
        match $backend.0 {
            #[cfg(not(one_backend))]
            Kind::Scalar($kernels) => {
                #[cfg(cortex_m)]
                core::hint::cold_path();
                $body
            }
            #[cfg(portable)]
            Kind::Portable($kernels) => $body,
            #[cfg(x86)]
            Kind::Avx2($kernels) => $body,
            #[cfg(x86)]
            Kind::Avx512($kernels) => $body,
            #[cfg(neon)]
            Kind::Neon($kernels) => $body,
            #[cfg(cortex_m)]
            Kind::CortexM($kernels) => $body,
        }
    };
}

/// Defines each micro-kernel as a method of [`Backend`]. Choosing once a call, for a whole strip,
/// costs next to nothing, and leaves one copy of each algorithm in flash.
macro_rules! forward {
    ($($(#[$only:meta])? fn $name:ident $(<$type:ident>)? ($($argument:ident: $kind:ty),*);)*) => {$(
        $(#[$only])?
        #[cfg_attr(optimize_size, inline)]
        #[cfg_attr(not(optimize_size), inline(always))]
        pub(crate) fn $name $(<$type: Element>)? (self, $($argument: $kind),*) {
            dispatch!(self, |kernels| kernels.$name($($argument),*))
        }
    )*};
}

impl Backend {
    /// Plain loops, which run everywhere. The cargo feature `one-backend` leaves them out of a
    /// Cortex-M build that has another back end, and this then names that one.
    pub const SCALAR: Self = Self(cfg_select! {
        one_backend => Kind::CortexM(cortex_m::CortexM),
        _ => Kind::Scalar(scalar::Scalar),
    });

    /// The back ends that this processor can run, fastest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(x86)]
            x86::Avx512::detect().map(Kind::Avx512),
            #[cfg(x86)]
            x86::Avx2::detect().map(Kind::Avx2),
            #[cfg(neon)]
            Some(Kind::Neon(neon::Neon)),
            #[cfg(portable)]
            Some(Kind::Portable(portable::Portable)),
            #[cfg(cortex_m)]
            Some(Kind::CortexM(cortex_m::CortexM)),
            #[cfg(not(one_backend))]
            Some(Self::SCALAR.0),
        ];
        candidates.into_iter().flatten().map(Self)
    }

    /// The fastest back end that this processor can run.
    #[inline]
    pub fn best() -> Self {
        Self::available().next().unwrap_or(Self::SCALAR)
    }

    /// The back end with this [`name`](Self::name), if this processor can run it.
    pub fn by_name(name: &str) -> Option<Self> {
        Self::available().find(|backend| backend.name() == name)
    }

    /// A short name in lower case, such as `avx2`.
    pub fn name(self) -> &'static str {
        fn name<K: Kernels>(_: K) -> &'static str {
            K::NAME
        }
        dispatch!(self, |kernels| name(kernels))
    }

    #[inline(always)]
    pub(crate) fn vectorise(self, work: impl FnOnce()) {
        #[cfg(portable)]
        dispatch!(self, |kernels| kernels.vectorise(work));
        #[cfg(not(portable))]
        work();
    }

    forward! {
        fn dots<T>(a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);
        fn product<T>(a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);
        #[cfg(any(portable, helium))]
        fn transpose<T>(from: Matrix<'_, T>, to: MatrixMut<'_>);
        fn copy<T>(from: Matrix<'_, T>, to: MatrixMut<'_>);
        fn copy_to_f16(from: &[f32], to: &mut [f16]);
        fn max_rows(rows: Matrix<'_>, maxes: &mut [f32]);
        fn exp_rows(rows: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]);
        fn scale_rows(rows: MatrixMut<'_>, factors: &[f32]);
    }
}

/// Without SIMD, every back end shares these loops.
#[cfg(not(portable))]
impl Backend {
    #[inline(always)]
    pub(crate) fn rescale(self, dots: &mut [f32], scaling: Scaling) {
        // The micro-kernel takes less flash than a loop, but more stack where it must be dispatched.
        cfg_select! {
            any(soft_abi, one_backend) => {
                self.scale_row(dots, scaling.scale);
                scaling.cap(dots);
            }
            _ => scaling.apply(dots),
        }
    }

    /// Out of line, so that its arguments are off the stack again under the softcap.
    #[cfg(any(soft_abi, one_backend))]
    #[inline(never)]
    fn scale_row(self, row: &mut [f32], factor: f32) {
        self.scale_rows(MatrixMut::from_row(row), &[factor]);
    }

    #[inline(always)]
    pub(crate) fn mask_row<T: Element>(self, scores: &mut [f32], biases: &[T]) {
        scalar::mask_row(scores, biases);
    }
}

#[cfg(portable)]
impl Backend {
    /// The `f32`s in a vector.
    #[inline(always)]
    pub(crate) fn lanes(self) -> usize {
        fn lanes<K: VectorKernels>(_: K) -> usize {
            const { assert!(K::LANES.is_power_of_two()) };
            K::LANES
        }
        dispatch!(self, |kernels| lanes(kernels))
    }

    /// What is left of `len` after its whole vectors. This spares small calls a division.
    #[inline(always)]
    pub(crate) fn ragged(self, len: usize) -> usize {
        len & (self.lanes() - 1)
    }

    forward! {
        fn rescale(dots: &mut [f32], scaling: Scaling);
        fn mask_row<T>(scores: &mut [f32], biases: &[T]);
        fn tile_product<T>(a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);
        fn row_product<T>(a: &[f32], b: Matrix<'_, T>, c: &mut [f32], write: Write);
        fn mix<T>(a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);
        fn max_columns(scores: Matrix<'_>, maxes: &mut [f32]);
        fn exp_columns(scores: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]);
        fn scale_columns(matrix: MatrixMut<'_>, factors: &[f32]);
        fn divide_columns(matrix: MatrixMut<'_>, divisors: &[f32]);
        fn mask_columns<T>(scores: MatrixMut<'_>, biases: Matrix<'_, T>);
        fn keep_diagonals(scores: MatrixMut<'_>, kept: core::ops::Range<isize>);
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
