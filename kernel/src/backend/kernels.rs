//! The micro-kernels: all that a back end supplies.

#[cfg(portable)]
use core::ops::Range;

use half::f16;

use crate::element::Element;
use crate::matrix::{Matrix, MatrixMut};
#[cfg(portable)]
use crate::scaling::Scaling;

/// The minimax polynomial of degree 5 with `p(0) = 1`, highest power first. It is within 9.2e-8 of
/// `eʳ` for `|r| ≤ ln 2 / 2`.
#[cfg(any(portable, cortex_m))]
pub const EXP_POLYNOMIAL: [f32; 6] =
    [0.008_290_307, 0.041_897_975, 0.166_676_37, 0.499_991_5, 0.999_999_7, 1.0];

/// What a product does with its destination.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Write {
    Set,
    Add,
}

/// The micro-kernels.
///
/// Every method is safe for any arguments: where sizes disagree it works on the part that all of
/// its operands have, and touches nothing outside that part.
pub trait Kernels: Copy {
    const NAME: &str;

    /// `c = a · bᵀ`: each element is the dot product of a row of `a` and a row of `b`.
    fn dots<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);

    /// `c = a · b`: each row is a mix of the rows of `b`.
    fn product<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);

    /// `to = fromᵀ`.
    #[cfg(any(portable, helium))]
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

/// The micro-kernels that only targets with SIMD have. They are as safe as [`Kernels`].
///
/// Most are for scores that have a row for each key and a column for each query. Of those, all but
/// the products work only on whole multiples of `LANES` columns.
#[cfg(portable)]
pub trait VectorKernels: Kernels {
    /// A power of two.
    const LANES: usize;

    /// Calls `work`, and lets the compiler use the back end's instructions for what it inlines.
    fn vectorise(self, work: impl FnOnce());

    /// Turns dot products into scores.
    fn rescale(self, dots: &mut [f32], scaling: Scaling);

    /// Adds each bias to its score, or a single bias to every score. −∞ hides any score.
    fn mask_row<T: Element>(self, scores: &mut [f32], biases: &[T]);

    /// [`product`](Kernels::product), for a `b` that is one tile, however far apart its rows lie.
    fn tile_product<T: Element>(
        self,
        a: Matrix<'_>,
        b: Matrix<'_, T>,
        c: MatrixMut<'_>,
        write: Write,
    );

    /// [`tile_product`](Self::tile_product) for a single row, which may sum in another order.
    #[inline(always)]
    fn row_product<T: Element>(self, a: &[f32], b: Matrix<'_, T>, c: &mut [f32], write: Write) {
        self.tile_product(Matrix::from_row(a), b, MatrixMut::from_row(c), write);
    }

    /// `c = aᵀ · b`: each column of `a` weighs the rows of `b`.
    fn mix<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, c: MatrixMut<'_>, write: Write);

    /// [`max_rows`](Kernels::max_rows), for columns.
    fn max_columns(self, scores: Matrix<'_>, maxes: &mut [f32]);

    /// [`exp_rows`](Kernels::exp_rows), for columns.
    fn exp_columns(self, scores: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]);

    /// [`scale_rows`](Kernels::scale_rows), for columns.
    fn scale_columns(self, matrix: MatrixMut<'_>, factors: &[f32]);

    /// Multiplies each column by the inverse of its divisor.
    fn divide_columns(self, matrix: MatrixMut<'_>, divisors: &[f32]);

    /// [`mask_row`](Self::mask_row), for each column and its row of `biases`. The scores of a
    /// column that has no row may become anything.
    fn mask_columns<T: Element>(self, scores: MatrixMut<'_>, biases: Matrix<'_, T>);

    /// Hides each score unless its column minus its row is in `kept`.
    fn keep_diagonals(self, scores: MatrixMut<'_>, kept: Range<isize>);
}
