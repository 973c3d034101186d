//! The steps of attention, on their own.
//!
//! Each function runs on the fastest back end, and is also a method of [`Backend`].

use half::f16;

use crate::backend::float;
use crate::mask::hide_outside;
use crate::maxes::{NO_SCORE_YET, cap_infinities};
use crate::{Backend, Error, Matrix, MatrixMut, Options, Storage};

/// The most weights that are added one after another. Each addition rounds at the size of the sum so
/// far, so a longer run would drift.
const SUMMED_AT_ONCE: usize = 512;

/// The dot product of two vectors of the same length, summed in `f32`.
///
/// ```
/// assert_eq!(attnscope_kernel::dot(&[1.0, 2.0, 3.0], &[4.0, 5.0, 6.0]), Ok(32.0));
/// ```
pub fn dot<T: Storage>(a: &[f32], b: &[T]) -> Result<f32, Error> {
    Backend::best().dot(a, b)
}

/// Turns scores into weights that sum to 1, in place, whatever their size.
///
/// −∞ gives exactly 0, a row of nothing else gives zeros, and one NaN makes every weight NaN.
///
/// ```
/// let mut scores = [1e30, 1e30, f32::NEG_INFINITY];
/// attnscope_kernel::softmax(&mut scores);
/// assert_eq!(scores, [0.5, 0.5, 0.0]);
/// ```
pub fn softmax(scores: &mut [f32]) {
    Backend::best().softmax(scores);
}

/// Replaces each `x ≤ 0` with `eˣ`, with a relative error under 1e-6 down to −87. Below that,
/// it may give 0.
///
/// This is the softmax's `exp`, which never sees a positive number: what it gives for one is
/// unspecified.
pub fn exp(values: &mut [f32]) {
    Backend::best().exp(values);
}

/// Sets to −∞, in place, the score of every key `j > i + offset` in each row `i`.
///
/// ```
/// use attnscope_kernel::{MatrixMut, causal_mask};
///
/// let mut scores = [[1.0, 2.0], [3.0, 4.0]];
/// causal_mask(MatrixMut::from_rows(&mut scores), 0);
/// assert_eq!(scores, [[1.0, f32::NEG_INFINITY], [3.0, 4.0]]);
/// ```
pub fn causal_mask(mut scores: MatrixMut<'_>, offset: isize) {
    let window = Options::new().causal().offset(offset).reach.window(scores.rows(), scores.cols());
    for query in 0..scores.rows() {
        hide_outside(scores.row(query), window.allowed(query));
    }
}

/// Rounds each value to the nearest `f16`. Values beyond ±65504, infinities too, saturate.
///
/// ```
/// use attnscope_kernel::{f16, narrow};
///
/// let mut stored = [f16::ZERO; 2];
/// narrow(&[0.5, -1e9], &mut stored)?;
/// assert_eq!(stored, [f16::from_f32(0.5), f16::MIN]);
/// # Ok::<(), attnscope_kernel::Error>(())
/// ```
pub fn narrow(from: &[f32], to: &mut [f16]) -> Result<(), Error> {
    Backend::best().narrow(from, to)
}

/// Converts each `f16` to `f32`, exactly.
pub fn widen(from: &[f16], to: &mut [f32]) -> Result<(), Error> {
    Backend::best().widen(from, to)
}

impl Backend {
    /// [`dot`] on this back end.
    pub fn dot<T: Storage>(self, a: &[f32], b: &[T]) -> Result<f32, Error> {
        Error::unless_equal("the second vector's length", a.len(), b.len())?;
        let mut sum = 0.0;
        let result = MatrixMut::from_row(core::slice::from_mut(&mut sum));
        T::dots(self, Matrix::from_row(a), Matrix::from_row(b), result);
        Ok(sum)
    }

    /// [`softmax`] on this back end.
    pub fn softmax(self, scores: &mut [f32]) {
        let mut row = MatrixMut::from_row(scores);
        let (mut max, mut sum) = ([NO_SCORE_YET], [0.0]);
        self.max_rows(row.view(), &mut max);
        cap_infinities(&mut row, &mut max);
        for run in row.row(0).chunks_mut(SUMMED_AT_ONCE) {
            self.exp_rows(MatrixMut::from_row(run), &max, 1.0, &mut sum);
        }
        if sum != [0.0] {
            self.scale_rows(row, &sum.map(|sum| float::divide(1.0, sum)));
        }
    }

    /// [`exp`] on this back end.
    pub fn exp(self, values: &mut [f32]) {
        self.exp_rows(MatrixMut::from_row(values), &[0.0], 1.0, &mut [0.0]);
    }

    /// [`narrow`] on this back end.
    pub fn narrow(self, from: &[f32], to: &mut [f16]) -> Result<(), Error> {
        Error::unless_equal("the destination's length", from.len(), to.len())?;
        self.copy_to_f16(from, to);
        Ok(())
    }

    /// [`widen`] on this back end.
    pub fn widen(self, from: &[f16], to: &mut [f32]) -> Result<(), Error> {
        Error::unless_equal("the destination's length", from.len(), to.len())?;
        self.copy(Matrix::from_row(from), MatrixMut::from_row(to));
        Ok(())
    }
}
