//! The micro-kernels for any instruction set with sixteen or more vector registers.
//!
//! A back end implements [`Simd`] and [`Vector`], and gets [`Kernels`] from here. Whatever is left
//! over after the whole vectors goes to the scalar loops.

/// Runs a block with the instruction set enabled.
macro_rules! enabled {
    ($simd:expr, $body:block) => {
        $simd.enable(
            #[inline(always)]
            move || $body,
        )
    };
}

mod dots;
mod exp;
mod large;
mod pack;
mod product;
mod rows;

use core::ops::{Add, Mul, Sub};

use half::f16;

use super::{Kernels, Write};
use crate::element::Element;
use crate::{Matrix, MatrixMut, Orientation};

/// An instruction set. Holding a value of the type proves that the processor has it.
pub(super) trait Simd: Copy {
    const NAME: &str;
    const LANES: usize;
    type Vector: Vector;

    /// Calls `work` with the instruction set enabled. Only what is inlined into it benefits, which
    /// is why its helpers are all `#[inline(always)]`.
    fn enable(self, work: impl FnOnce());

    fn splat(self, value: f32) -> Self::Vector;

    /// Loads and widens `LANES` elements.
    ///
    /// # Safety
    /// They must be readable. They need not be aligned.
    unsafe fn load<T: Element>(self, from: *const T) -> Self::Vector;

    /// Transposes a square of `LANES` × `LANES` elements.
    ///
    /// # Safety
    /// With these strides, one square must be readable and the other writable.
    unsafe fn transpose_square<T: Element>(self, from: (*const T, usize), to: (*mut f32, usize));

    /// Hints that memory will soon be read. Any address will do.
    #[inline(always)]
    fn prefetch<T>(self, _: *const T) {}

    #[inline(always)]
    fn narrow(self, from: &[f32], to: &mut [f16]) {
        super::scalar::Scalar.copy_to_f16(from, to);
    }
}

/// A register of `f32`s, which only a [`Simd`] can make.
pub(super) trait Vector:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self>
{
    /// Whether `mul_add` rounds only once.
    const FUSED: bool;

    /// # Safety
    /// A vector's worth of elements must be writable. They need not be aligned.
    unsafe fn store(self, to: *mut f32);

    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// The larger of each pair. With a NaN, either.
    fn max(self, other: Self) -> Self;
    fn largest(self) -> f32;
    fn sum(self) -> f32;
    fn sums(vectors: [Self; 4]) -> [f32; 4];
    /// Shifts each lane's lowest bits into its exponent field.
    fn low_bits_as_exponent(self) -> Self;
    /// Raises each lane to `floor`. NaN stays NaN.
    fn at_least(self, floor: Self) -> Self;

    /// Holds this value's computation in source order, among loads and other pinned values. Left to
    /// itself, the compiler undoes interleaving, and hoists loads until a full tile spills.
    #[inline(always)]
    fn pin(self) -> Self {
        self
    }
}

/// The row length from which `b` is taken to be a weight matrix that streams from memory.
const LARGE: usize = 320;
/// The rows of `a` from which it pays to copy a large `b` panel by panel, and to transpose it so.
const COPY_FROM: usize = 13;
const TRANSPOSE_FROM: usize = 48;

// Vector loads need no alignment, so `raw` lets aligned and unaligned elements share their code.
impl<S: Simd> Kernels for S {
    const NAME: &str = S::NAME;
    const PACK_FROM: usize = 8;

    #[inline]
    fn dots<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write) {
        if a.rows() >= TRANSPOSE_FROM && a.cols().min(b.cols()) >= LARGE {
            large::multiply(self, a, (b.raw(), Orientation::OutputMajor), c, write);
        } else {
            dots::dots(self, a, b.raw(), c, write);
        }
    }

    #[inline]
    fn product<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write) {
        if b.cols() < LARGE || a.cols().min(b.rows()) == 0 {
            product::product(self, a, b.raw(), c, write);
        } else if a.rows() >= COPY_FROM {
            large::multiply(self, a, (b.raw(), Orientation::InputMajor), c, write);
        } else {
            large::stream(self, a, b.raw(), c, write);
        }
    }

    #[inline]
    fn transpose<T: Element>(self, from: Matrix<'_, T>, to: MatrixMut<'_>) {
        pack::transpose(self, from.raw(), to);
    }

    #[inline]
    fn copy<T: Element>(self, from: Matrix<'_, T>, to: MatrixMut<'_>) {
        pack::copy(self, from.raw(), to);
    }

    #[inline]
    fn copy_to_f16(self, from: &[f32], to: &mut [f16]) {
        enabled!(self, { self.narrow(from, to) });
    }

    #[inline]
    fn max_rows(self, rows: Matrix<'_>, maxes: &mut [f32]) {
        rows::max_rows(self, rows, maxes);
    }

    #[inline]
    fn exp_rows(self, rows: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]) {
        rows::exp_rows(self, rows, maxes, scale, sums);
    }

    #[inline]
    fn scale_rows(self, rows: MatrixMut<'_>, factors: &[f32]) {
        rows::scale_rows(self, rows, factors);
    }
}

/// The operands of a product, as pointers to their first elements and row strides.
#[derive(Clone, Copy)]
struct Operands<T> {
    a: Rows<*const f32>,
    b: Rows<*const T>,
    c: Rows<*mut f32>,
    /// The number of terms in each sum.
    depth: usize,
    write: Write,
}

impl<T> Operands<T> {
    #[inline(always)]
    fn new(
        a: Matrix<'_>,
        b: Matrix<'_, T>,
        c: &mut MatrixMut<'_>,
        depth: usize,
        write: Write,
    ) -> Self {
        Self {
            a: Rows(a.as_ptr(), a.stride()),
            b: Rows(b.as_ptr(), b.stride()),
            c: Rows(c.as_mut_ptr(), c.stride()),
            depth,
            write,
        }
    }
}

/// A pointer to a matrix's first element, and its row stride.
#[derive(Clone, Copy)]
struct Rows<P>(P, usize);

impl<T> Rows<*const T> {
    #[inline(always)]
    fn at(self, row: usize, col: usize) -> *const T {
        self.0.wrapping_add(row.wrapping_mul(self.1)).wrapping_add(col)
    }
}

impl Rows<*mut f32> {
    #[inline(always)]
    fn at(self, row: usize, col: usize) -> *mut f32 {
        Rows(self.0.cast_const(), self.1).at(row, col).cast_mut()
    }
}

/// The largest multiple of the vector length that fits in `len`.
#[inline(always)]
const fn whole<S: Simd>(len: usize) -> usize {
    len - len % S::LANES
}
