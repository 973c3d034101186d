//! The micro-kernels for any instruction set with sixteen or more vector registers.
//!
//! A back end implements [`Simd`] and [`Vector`], and gets its micro-kernels from here. The ragged
//! end of a row is one more vector, loaded and stored in part.

/// Runs a block with the instruction set enabled, which takes a call.
///
/// Take views apart before the block, and inline that part always. A view that is passed whole is
/// copied in wide moves just after it was written in narrow ones, and the processor stalls on each.
macro_rules! enabled {
    ($simd:expr, $body:block) => {
        $simd.enable(
            #[inline(always)]
            move || $body,
        )
    };
}

mod access;
mod columns;
mod dots;
mod exp;
mod isa;
mod large;
mod masks;
mod one_row;
mod pack;
mod product;
mod rows;

use core::ops::Range;

use half::f16;

pub(super) use self::isa::{Simd, Vector, load_one_by_one, store_one_by_one};
use self::product::Left;
use super::kernels::{Kernels, VectorKernels, Write};
use crate::element::Element;
use crate::scaling::Scaling;
use crate::{Matrix, MatrixMut};

// Vector loads need no alignment, so `raw` lets aligned and unaligned elements share their code.
impl<S: Simd> Kernels for S {
    const NAME: &str = S::NAME;

    #[inline(always)]
    fn dots<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write) {
        large::dots(self, a, b.raw(), c, write);
    }

    #[inline(always)]
    fn product<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write) {
        large::product(self, a, b.raw(), c, write);
    }

    #[inline(always)]
    fn transpose<T: Element>(self, from: Matrix<'_, T>, to: MatrixMut<'_>) {
        pack::transpose(self, from.raw(), to);
    }

    #[inline(always)]
    fn copy<T: Element>(self, from: Matrix<'_, T>, to: MatrixMut<'_>) {
        pack::copy(self, from.raw(), to);
    }

    #[inline(always)]
    fn copy_to_f16(self, from: &[f32], to: &mut [f16]) {
        pack::copy_to_f16(self, from, to);
    }

    #[inline(always)]
    fn max_rows(self, rows: Matrix<'_>, maxes: &mut [f32]) {
        rows::max_rows(self, rows, maxes);
    }

    #[inline(always)]
    fn exp_rows(self, rows: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]) {
        rows::exp_rows(self, rows, maxes, scale, sums);
    }

    #[inline(always)]
    fn scale_rows(self, rows: MatrixMut<'_>, factors: &[f32]) {
        rows::scale_rows(self, rows, factors);
    }
}

impl<S: Simd> VectorKernels for S {
    const LANES: usize = S::LANES;

    #[inline(always)]
    fn rescale(self, dots: &mut [f32], scaling: Scaling) {
        masks::rescale(self, dots, scaling);
    }

    #[inline(always)]
    fn mask_row<T: Element>(self, scores: &mut [f32], biases: &[T]) {
        masks::mask_row(self, scores, biases);
    }

    #[inline(always)]
    fn vectorise(self, work: impl FnOnce()) {
        self.enable(work);
    }

    #[inline(always)]
    fn tile_product<T: Element>(
        self,
        a: Matrix<'_>,
        b: Matrix<'_, T>,
        c: MatrixMut<'_>,
        write: Write,
    ) {
        product::product(self, Left::plain(a), b.raw(), c, write);
    }

    #[inline(always)]
    fn row_product<T: Element>(self, a: &[f32], b: Matrix<'_, T>, c: &mut [f32], write: Write) {
        one_row::product(self, a, b.raw(), c, write);
    }

    #[inline(always)]
    fn mix<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write) {
        product::product(self, Left::transposed(a), b.raw(), c, write);
    }

    #[inline(always)]
    fn max_columns(self, scores: Matrix<'_>, maxes: &mut [f32]) {
        columns::max_columns(self, scores, maxes);
    }

    #[inline(always)]
    fn exp_columns(self, scores: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]) {
        columns::exp_columns(self, scores, maxes, scale, sums);
    }

    #[inline(always)]
    fn scale_columns(self, matrix: MatrixMut<'_>, factors: &[f32]) {
        columns::scale_columns::<S, false>(self, matrix, factors);
    }

    #[inline(always)]
    fn divide_columns(self, matrix: MatrixMut<'_>, divisors: &[f32]) {
        columns::scale_columns::<S, true>(self, matrix, divisors);
    }

    #[inline(always)]
    fn mask_columns<T: Element>(self, scores: MatrixMut<'_>, biases: Matrix<'_, T>) {
        masks::mask_columns(self, scores, biases);
    }

    #[inline(always)]
    fn keep_diagonals(self, scores: MatrixMut<'_>, kept: Range<isize>) {
        masks::keep_diagonals(self, scores, kept);
    }
}
