//! Moving numbers between layouts and formats.

use half::f16;

use super::access::{Grid, Lanes, Ragged, Whole, for_vectors, load_transposed};
use super::isa::{Simd, Vector};
use crate::backend::kernels::Kernels;
use crate::backend::scalar::Scalar;
use crate::element::Element;
use crate::{Matrix, MatrixMut};

/// The vectors that one turn of a copy's loop moves.
const UNROLL: usize = 4;

#[inline(always)]
pub fn transpose<S: Simd, T: Element>(simd: S, from: Matrix<'_, T>, mut to: MatrixMut<'_>) {
    let (rows, cols) = (from.rows().min(to.cols()), from.cols().min(to.rows()));
    let (from, to) = (Grid::of(from), Grid::of_mut(&mut to));
    enabled!(simd, {
        for_vectors!(simd, rows, |row, down| {
            for_vectors!(simd, cols, |col, across| {
                // SAFETY: the lanes end within `rows` and `cols`, which both matrices have.
                unsafe {
                    let corner = Grid(from.at(row, col), from.1);
                    let mut square = load_transposed(simd, corner, down.len(), across);
                    for (index, &vector) in square.as_mut().iter().enumerate() {
                        if index < across.len() {
                            down.store(vector, to.at(col + index, row));
                        }
                    }
                }
            });
        });
    });
}

#[inline(always)]
pub fn copy<S: Simd, T: Element>(simd: S, from: Matrix<'_, T>, mut to: MatrixMut<'_>) {
    let (rows, cols) = (from.rows().min(to.rows()), from.cols().min(to.cols()));
    let (from, to) = (Grid::of(from), Grid::of_mut(&mut to));
    enabled!(simd, {
        // Rows that lie end to end on both sides are one long row, with one ragged end.
        let (rows, cols) =
            if from.1 == cols && to.1 == cols { (1, rows * cols) } else { (rows, cols) };
        macro_rules! copy {
            ($lanes:expr, $row:expr, $col:expr) => {
                // SAFETY: the lanes end within `rows` and `cols`, which both matrices have. The pin
                // keeps the compiler from making each short row a call to `memcpy`.
                unsafe { $lanes.store($lanes.load(from.at($row, $col)).pin(), to.at($row, $col)) }
            };
        }
        if let Some(last) = cols.checked_sub(S::LANES) {
            // The last vector steps back to fit, and so redoes a few elements.
            let vectors = last.div_ceil(S::LANES);
            let turns = vectors / UNROLL;
            for row in 0..rows {
                for turn in 0..turns {
                    for vector in UNROLL * turn..UNROLL * (turn + 1) {
                        copy!(Whole(simd), row, vector * S::LANES);
                    }
                }
                for vector in UNROLL * turns..vectors {
                    copy!(Whole(simd), row, vector * S::LANES);
                }
                copy!(Whole(simd), row, last);
            }
        } else if let Some(lanes) = Ragged::end_of(simd, cols) {
            for row in 0..rows {
                copy!(lanes, row, 0);
            }
        }
    });
}

#[inline]
pub fn copy_to_f16<S: Simd>(simd: S, from: &[f32], to: &mut [f16]) {
    enabled!(simd, {
        let len = from.len().min(to.len());
        if len < S::LANES {
            return Scalar.copy_to_f16(from, to);
        }
        // The last vector steps back to fit, and so redoes a few elements.
        for vector in 0..len.div_ceil(S::LANES) {
            let at = (vector * S::LANES).min(len - S::LANES);
            // SAFETY: the vector ends within both slices.
            unsafe { simd.narrow(from.as_ptr().add(at), to.as_mut_ptr().add(at)) };
        }
    });
}
