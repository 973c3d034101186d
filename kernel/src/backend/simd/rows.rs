//! The softmax's passes over rows of scores.
//!
//! Each pass is one long chain of dependent steps, so it walks four rows side by side.

use super::exp::exp;
use super::{Rows, Simd, Vector, whole};
use crate::backend::Kernels;
use crate::backend::scalar::Scalar;
use crate::backend::tile::LANES;
use crate::mask::HIDDEN;
use crate::matrix::ALL;
use crate::{Matrix, MatrixMut};

/// Runs `$pass::<_, N>(.., row)` over `$count` rows, `N` at a time.
macro_rules! in_bands {
    ($count:expr, $pass:ident($($argument:expr),*)) => {
        let mut row = 0;
        while row < $count {
            // SAFETY: the caller counted rows that every argument has, and each band is no taller
            // than the rows that remain.
            row += unsafe {
                match $count - row {
                    1 | 2 => $pass::<_, 1>($($argument,)* row),
                    3 | 6 => $pass::<_, 3>($($argument,)* row),
                    _ => $pass::<_, 4>($($argument,)* row),
                }
            };
        }
    };
}

#[inline]
pub fn max_rows<S: Simd>(simd: S, rows: Matrix<'_>, maxes: &mut [f32]) {
    enabled!(simd, {
        let (count, split) = (rows.rows().min(maxes.len()), whole::<S>(rows.cols()));
        in_bands!(count, max_band(simd, Rows(rows.as_ptr(), rows.stride()), split, maxes));
        if split < rows.cols() {
            Scalar.max_rows(rows.part(ALL, split..rows.cols()), maxes);
        }
    });
}

/// # Safety
/// `rows` and `maxes` must have `N` rows from `row` on, and `cols` must be whole vectors of them.
#[inline(always)]
unsafe fn max_band<S: Simd, const N: usize>(
    simd: S,
    rows: Rows<*const f32>,
    cols: usize,
    maxes: &mut [f32],
    row: usize,
) -> usize {
    // SAFETY: every access is in the band.
    unsafe {
        let maxes = maxes.get_unchecked_mut(row..row + N);
        let mut largest = splat_each::<S, N>(simd, maxes);
        for vector in 0..cols / S::LANES {
            for (i, largest) in largest.iter_mut().enumerate() {
                *largest = largest.max(simd.load(rows.at(row + i, vector * S::LANES)));
            }
        }
        for (max, largest) in maxes.iter_mut().zip(largest) {
            *max = largest.largest();
        }
    }
    N
}

#[inline]
pub fn exp_rows<S: Simd>(
    simd: S,
    mut rows: MatrixMut<'_>,
    maxes: &[f32],
    scale: f32,
    sums: &mut [f32],
) {
    enabled!(simd, {
        let (count, split) =
            (rows.rows().min(maxes.len()).min(sums.len()), whole::<S>(rows.cols()));
        let start = Rows(rows.as_mut_ptr(), rows.stride());
        in_bands!(count, exp_band(simd, start, split, maxes, scale, sums));

        // A partial vector goes through the same `exp`, so that equal scores get equal weights.
        const { assert!(S::LANES <= LANES) };
        for row in 0..if split < rows.cols() { count } else { 0 } {
            let rest = rows.row(row).get_mut(split..).unwrap_or_default();
            let mut padded = [HIDDEN; LANES];
            padded.iter_mut().zip(&*rest).for_each(|(to, &from)| *to = from);
            // SAFETY: `row` is below `count`, and a stride of 0 makes the padded vector that row.
            unsafe {
                exp_band::<S, 1>(
                    simd,
                    Rows(padded.as_mut_ptr(), 0),
                    S::LANES,
                    maxes,
                    scale,
                    sums,
                    row,
                )
            };
            rest.iter_mut().zip(padded).for_each(|(to, from)| *to = from);
        }
    });
}

/// # Safety
/// `rows`, `maxes` and `sums` must have `N` rows from `row` on, and `cols` must be whole vectors of
/// them.
#[inline(always)]
unsafe fn exp_band<S: Simd, const N: usize>(
    simd: S,
    rows: Rows<*mut f32>,
    cols: usize,
    maxes: &[f32],
    scale: f32,
    sums: &mut [f32],
    row: usize,
) -> usize {
    let (zero, scale) = (simd.splat(0.0), simd.splat(scale));
    // SAFETY: every access is in the band.
    unsafe {
        let maxes = splat_each::<S, N>(simd, maxes.get_unchecked(row..row + N));
        let mut totals = [zero; 4];
        for vector in 0..cols / S::LANES {
            let col = vector * S::LANES;
            let mut exponents = maxes;
            for (i, x) in exponents.iter_mut().enumerate() {
                *x = (simd.load(rows.at(row + i, col).cast_const()) - *x) * scale;
            }
            for (i, (weights, total)) in
                exp(simd, exponents).into_iter().zip(&mut totals).enumerate()
            {
                weights.store(rows.at(row + i, col));
                *total = *total + weights;
            }
        }
        for (sum, total) in
            sums.get_unchecked_mut(row..row + N).iter_mut().zip(Vector::sums(totals))
        {
            *sum += total;
        }
    }
    N
}

#[inline]
pub fn scale_rows<S: Simd>(simd: S, mut rows: MatrixMut<'_>, factors: &[f32]) {
    enabled!(simd, {
        let (start, cols) = (Rows(rows.as_mut_ptr(), rows.stride()), rows.cols());
        for (row, &factor) in factors.iter().take(rows.rows()).enumerate() {
            for vector in 0..cols / S::LANES {
                let at = start.at(row, vector * S::LANES);
                // SAFETY: the row exists, and the vector ends within it.
                unsafe { (simd.load(at.cast_const()) * simd.splat(factor)).store(at) };
            }
        }
        if whole::<S>(cols) < cols {
            Scalar.scale_rows(rows.part(ALL, whole::<S>(cols)..cols), factors);
        }
    });
}

#[inline(always)]
fn splat_each<S: Simd, const N: usize>(simd: S, values: &[f32]) -> [S::Vector; N] {
    let mut vectors = [simd.splat(0.0); N];
    for (vector, &value) in vectors.iter_mut().zip(values) {
        *vector = simd.splat(value);
    }
    vectors
}
