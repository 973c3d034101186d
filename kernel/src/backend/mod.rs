//! The back ends: the micro-kernels that the algorithms are written over, and all of the `unsafe`.

#[cfg(avx2)]
mod avx2;
#[cfg(cortex_m)]
mod cortex_m;
#[cfg(portable)]
mod portable;
mod scalar;
#[cfg(portable)]
mod simd;
pub(crate) mod tile;

use core::fmt;

use half::f16;

#[cfg(cortex_m)]
pub(crate) use self::cortex_m::sqrt;
#[cfg(not(cortex_m))]
pub(crate) use libm::sqrtf as sqrt;

use crate::element::Element;
use crate::{Matrix, MatrixMut};

/// What a product does with its destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Write {
    Set,
    Add,
}

/// The micro-kernels.
///
/// Every method is safe for any arguments: where sizes disagree it works on the part that all of
/// its operands have, and touches nothing outside that part.
trait Kernels: Copy {
    const NAME: &str;
    /// The number of queries from which packing a tile repays its cost.
    const PACK_FROM: usize;

    /// `c = a · bᵀ`: each element is the dot product of a row of `a` and a row of `b`.
    fn dots<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);

    /// `c = a · b`: each row is a mix of the rows of `b`.
    fn product<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);

    /// `to = fromᵀ`.
    fn transpose<T: Element>(self, from: Matrix<'_, T>, to: MatrixMut<'_>);

    /// `to = from`.
    fn copy<T: Element>(self, from: Matrix<'_, T>, to: MatrixMut<'_>);

    /// `to = from`, rounded to nearest even and saturated.
    fn copy_to_f16(self, from: &[f32], to: &mut [f16]);

    /// Raises each of `maxes` to its row's largest element. A row with a NaN may give anything.
    fn max_rows(self, rows: Matrix<'_>, maxes: &mut [f32]);

    /// Replaces each `x ≤ max` with `exp((x − max) · scale)`, and adds each row's total to its sum.
    /// `x = max` gives exactly 1, −∞ gives exactly 0, and NaN gives NaN.
    fn exp_rows(self, rows: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]);

    /// Multiplies each row by its factor.
    fn scale_rows(self, rows: MatrixMut<'_>, factors: &[f32]);
}

/// A set of micro-kernels that this processor can run.
///
/// | Name | Where |
/// | --- | --- |
/// | `scalar` | everywhere: plain loops, and `libm` |
/// | `portable` | SSE2, NEON and WebAssembly SIMD, through `wide` |
/// | `avx2` | x86-64 with AVX2, FMA and F16C, detected at run time |
/// | `cortex-m` | the FPU of a Cortex-M4F, M7 or M33, on the hard-float targets |
/// | `helium` | a Cortex-M55 or M85, in place of `cortex-m`, with the cargo feature `helium` |
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Backend(Kind);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Scalar(scalar::Scalar),
    #[cfg(portable)]
    Portable(portable::Portable),
    #[cfg(avx2)]
    Avx2(avx2::Avx2),
    #[cfg(cortex_m)]
    CortexM(cortex_m::CortexM),
}

/// Evaluates `$body` with `$kernels` bound to the back end's micro-kernels.
macro_rules! dispatch {
    ($backend:expr, |$kernels:ident| $body:expr) => {
        match $backend.0 {
            Kind::Scalar($kernels) => {
                #[cfg(cortex_m)]
                core::hint::cold_path();
                $body
            }
            #[cfg(portable)]
            Kind::Portable($kernels) => $body,
            #[cfg(avx2)]
            Kind::Avx2($kernels) => $body,
            #[cfg(cortex_m)]
            Kind::CortexM($kernels) => $body,
        }
    };
}

/// Defines each micro-kernel as a method of [`Backend`]. Choosing once a call, for a whole strip,
/// costs next to nothing, and leaves one copy of each algorithm in flash.
macro_rules! forward {
    ($(fn $name:ident $(<$type:ident>)? ($($argument:ident: $kind:ty),*);)*) => {$(
        #[cfg_attr(optimize_size, inline)]
        #[cfg_attr(not(optimize_size), inline(always))]
        pub(crate) fn $name $(<$type: Element>)? (self, $($argument: $kind),*) {
            dispatch!(self, |kernels| kernels.$name($($argument),*))
        }
    )*};
}

impl Backend {
    /// Plain loops, which run everywhere.
    pub const SCALAR: Self = Self(Kind::Scalar(scalar::Scalar));

    /// The back ends that this processor can run, fastest first.
    #[inline]
    pub fn available() -> impl Iterator<Item = Self> {
        let candidates = [
            #[cfg(avx2)]
            avx2::Avx2::detect().map(Kind::Avx2),
            #[cfg(portable)]
            Some(Kind::Portable(portable::Portable)),
            #[cfg(cortex_m)]
            Some(Kind::CortexM(cortex_m::CortexM)),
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

    #[inline]
    pub(crate) fn pack_from(self) -> usize {
        fn pack_from<K: Kernels>(_: K) -> usize {
            K::PACK_FROM
        }
        dispatch!(self, |kernels| pack_from(kernels))
    }

    forward! {
        fn dots<T>(a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);
        fn product<T>(a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);
        fn transpose<T>(from: Matrix<'_, T>, to: MatrixMut<'_>);
        fn copy<T>(from: Matrix<'_, T>, to: MatrixMut<'_>);
        fn copy_to_f16(from: &[f32], to: &mut [f16]);
        fn max_rows(rows: Matrix<'_>, maxes: &mut [f32]);
        fn exp_rows(rows: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]);
        fn scale_rows(rows: MatrixMut<'_>, factors: &[f32]);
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
