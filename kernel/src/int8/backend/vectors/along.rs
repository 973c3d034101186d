//! Dot products with vectors along the terms, for rows that are too few to repay any packing.

use super::isa::{Simd, Vector};
use super::pack::SIGNS;
use super::product::add;
use super::room::Row;
use crate::Matrix;

/// The terms that each row must have, for every row that shares the matrix, to repay the sums
/// across the lanes.
const TERMS_A_ROW: usize = 64;
const MOST_ROWS: usize = 4;

/// Sets `sums` to the dot products of the leading terms, and returns how many those are: all whole
/// vectors, or none. With `WIDE`, the bytes of `rows` are 16-bit numbers.
#[inline(always)]
pub fn dots<S: Simd, const QUADS: bool, const WIDE: bool>(
    simd: S,
    rows: &[&[i8]],
    matrix: &Matrix<'_, i8>,
    sums: &mut [Row],
) -> usize {
    let (step, size) = (if QUADS { 4 } else { 2 } * S::LANES, if WIDE { 2 } else { 1 });
    let (vectors, last) = (matrix.cols() / step, matrix.rows().saturating_sub(1));
    if rows.len() > MOST_ROWS
        || vectors * step < rows.len() * TERMS_A_ROW
        || rows.iter().any(|row| row.len() / size < matrix.cols())
    {
        return 0;
    }
    let (zero, signs) = (simd.splat(0), simd.splat(SIGNS));
    for (row, sums) in rows.iter().zip(sums) {
        let groups = sums.as_chunks_mut::<4>().0.iter_mut().take(matrix.rows().div_ceil(4));
        for (group, sums) in groups.enumerate() {
            // A ragged group repeats the last row.
            let mut lanes = [(matrix.as_ptr(), zero, zero); 4];
            for (index, (other, ..)) in lanes.iter_mut().enumerate() {
                *other = other.wrapping_add((4 * group + index).min(last) * matrix.stride());
            }
            for term in (0..vectors).map(|vector| vector * step) {
                // SAFETY: each row has these terms, and a load takes `step` of them.
                unsafe {
                    let from = row.as_ptr().add(term * size);
                    let mut left = if QUADS || WIDE { simd.load(from) } else { simd.widen(from) };
                    if QUADS && S::UNSIGNED_LEFT {
                        left = left ^ signs;
                    }
                    for (other, sum, excess) in &mut lanes {
                        let from = other.add(term);
                        let right = if QUADS { simd.load(from) } else { simd.widen(from) };
                        *sum = add::<S, QUADS>(simd, *sum, left, right);
                        if QUADS && S::UNSIGNED_LEFT {
                            *excess = simd.add_quads(*excess, signs, right);
                        }
                    }
                }
            }
            let [(_, a, w), (_, b, x), (_, c, y), (_, d, z)] = lanes;
            *sums = Vector::sums([a - w, b - x, c - y, d - z]);
        }
    }
    vectors * step
}
