//! `c = a · b`, by broadcasting elements of `a` over vectors of `b`.

use super::{Operands, Simd, Vector, whole};
use crate::backend::scalar::Scalar;
use crate::backend::{Kernels, Write};
use crate::element::Element;
use crate::matrix::ALL;
use crate::{Matrix, MatrixMut};

#[inline(always)]
pub fn product<S: Simd, T: Element>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_, T>,
    mut c: MatrixMut<'_>,
    write: Write,
) {
    let (rows, cols) = (a.rows().min(c.rows()), b.cols().min(c.cols()));
    let operands = Operands::new(a, b, &mut c, a.cols().min(b.rows()), write);

    // Twelve sums, 6 × 2 or 3 × 4 vectors, hide the latency of two multiply-add units and leave
    // four registers for the operands.
    let mut col = 0;
    while col < whole::<S>(cols) {
        let vectors = (cols - col) / S::LANES;
        // SAFETY: `rows`, `depth` and `cols` are within all three matrices, and each panel is at
        // most `vectors` wide.
        col += unsafe {
            match vectors {
                4.. if rows <= 3 => panel::<S, T, 4>(simd, operands, rows, col),
                2.. => panel::<S, T, 2>(simd, operands, rows, col),
                _ => panel::<S, T, 1>(simd, operands, rows, col),
            }
        };
    }
    if col < cols {
        Scalar.product(a, b.part(ALL, col..cols), c.part(ALL, col..cols), write);
    }
}

/// Computes `WIDTH` vectors of every row, and returns how many columns that is.
///
/// # Safety
/// The operands must have `rows` rows, and those columns.
#[inline(always)]
unsafe fn panel<S: Simd, T: Element, const WIDTH: usize>(
    simd: S,
    operands: Operands<T>,
    rows: usize,
    col: usize,
) -> usize {
    let mut row = 0;
    while row < rows {
        // SAFETY: each tile is no taller than the rows that remain.
        row += unsafe {
            match rows - row {
                1 => tile::<S, T, 1, WIDTH>(simd, operands, row, col),
                2 => tile::<S, T, 2, WIDTH>(simd, operands, row, col),
                left if left == 3 || WIDTH > 2 => tile::<S, T, 3, WIDTH>(simd, operands, row, col),
                // 4 + 4 and 4 + 3 keep both units busy, where 6 + 2 and 6 + 1 would not.
                4 | 7 | 8 => tile::<S, T, 4, WIDTH>(simd, operands, row, col),
                5 => tile::<S, T, 5, WIDTH>(simd, operands, row, col),
                _ => tile::<S, T, 6, WIDTH>(simd, operands, row, col),
            }
        };
    }
    WIDTH * S::LANES
}

/// Computes `HEIGHT` rows of `WIDTH` vectors in registers, and returns `HEIGHT`.
///
/// # Safety
/// The operands must have those rows and columns.
#[inline(always)]
unsafe fn tile<S: Simd, T: Element, const HEIGHT: usize, const WIDTH: usize>(
    simd: S,
    Operands { a, b, c, depth, write }: Operands<T>,
    row: usize,
    col: usize,
) -> usize {
    let zero = simd.splat(0.0);
    let mut sums = [[zero; WIDTH]; HEIGHT];
    // SAFETY: every access is in the tile's rows and columns, and below `depth`.
    unsafe {
        for step in 0..depth {
            let mut ys = [zero; WIDTH];
            for (j, y) in ys.iter_mut().enumerate() {
                *y = simd.load(b.at(step, col + j * S::LANES));
            }
            for (i, sums) in sums.iter_mut().enumerate() {
                let x = simd.splat(*a.at(row + i, step));
                for (sum, &y) in sums.iter_mut().zip(&ys) {
                    *sum = x.mul_add(y, *sum);
                }
            }
        }
        if write == Write::Add {
            for (i, sums) in sums.iter_mut().enumerate() {
                for (j, sum) in sums.iter_mut().enumerate() {
                    *sum = *sum + simd.load(c.at(row + i, col + j * S::LANES));
                }
            }
        }
        for (i, sums) in sums.iter().enumerate() {
            for (j, sum) in sums.iter().enumerate() {
                sum.store(c.at(row + i, col + j * S::LANES));
            }
        }
    }
    HEIGHT
}
