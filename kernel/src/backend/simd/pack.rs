//! Moving numbers between layouts and formats.

use super::{Rows, Simd, Vector, whole};
use crate::backend::Kernels;
use crate::backend::scalar::Scalar;
use crate::element::Element;
use crate::{Matrix, MatrixMut};

#[inline]
pub fn transpose<S: Simd, T: Element>(simd: S, from: Matrix<'_, T>, mut to: MatrixMut<'_>) {
    enabled!(simd, {
        let (rows, cols) = (from.rows().min(to.cols()), from.cols().min(to.rows()));
        let (source, target) =
            (Rows(from.as_ptr(), from.stride()), Rows(to.as_mut_ptr(), to.stride()));
        if rows < S::LANES || cols < S::LANES {
            return Scalar.transpose(from, to);
        }
        // The last square in each direction steps back to fit, and so redoes a few elements.
        for down in 0..rows.div_ceil(S::LANES) {
            let row = (down * S::LANES).min(rows - S::LANES);
            for across in 0..cols.div_ceil(S::LANES) {
                let col = (across * S::LANES).min(cols - S::LANES);
                // SAFETY: the square ends within `rows` and `cols`, which both matrices have.
                unsafe {
                    simd.transpose_square(
                        (source.at(row, col), source.1),
                        (target.at(col, row), target.1),
                    )
                };
            }
        }
    });
}

#[inline]
pub fn copy<S: Simd, T: Element>(simd: S, from: Matrix<'_, T>, mut to: MatrixMut<'_>) {
    enabled!(simd, {
        let (rows, cols) = (from.rows().min(to.rows()), from.cols().min(to.cols()));
        let (source, target) =
            (Rows(from.as_ptr(), from.stride()), Rows(to.as_mut_ptr(), to.stride()));
        for row in 0..rows {
            for vector in 0..cols / S::LANES {
                let col = vector * S::LANES;
                // SAFETY: the vector ends within `rows` and `cols`, which both matrices have.
                unsafe { simd.load(source.at(row, col)).store(target.at(row, col)) };
            }
        }
        let rest = whole::<S>(cols)..cols;
        if !rest.is_empty() {
            Scalar.copy(from.part(0..rows, rest.clone()), to.part(0..rows, rest));
        }
    });
}
