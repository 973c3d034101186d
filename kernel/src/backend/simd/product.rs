//! `c = a · b`, by broadcasting elements of `a` over vectors of `b`.

use super::{Operands, Rows, Simd, Vector, whole};
use crate::backend::scalar::Scalar;
use crate::backend::{Kernels, Write};
use crate::element::Element;
use crate::matrix::ALL;
use crate::{Matrix, MatrixMut};

/// The steps in one turn of the inner loop, which share its address arithmetic.
const UNROLL: usize = 4;

#[inline]
pub fn product<S: Simd, T: Element>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_, T>,
    mut c: MatrixMut<'_>,
    write: Write,
) {
    enabled!(simd, {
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
    });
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
                // Even halves keep both units busy, where six rows and the rest would not.
                4 | 7 | 8 => tile::<S, T, 4, WIDTH>(simd, operands, row, col),
                5 | 10 => tile::<S, T, 5, WIDTH>(simd, operands, row, col),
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
    let mut sums = [[simd.splat(0.0); WIDTH]; HEIGHT];
    let (mut a, mut b) = (Rows(a.at(row, 0), a.1), Rows(b.at(0, col), b.1));
    // SAFETY: every access is in the tile's rows and columns, and `depth` steps are taken.
    unsafe {
        for _ in 0..depth / UNROLL {
            for _ in 0..UNROLL {
                step(simd, &mut a, &mut b, &mut sums);
            }
        }
        for _ in 0..depth % UNROLL {
            step(simd, &mut a, &mut b, &mut sums);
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

/// Adds the outer product of `a`'s first column and `b`'s first row, and moves both on.
///
/// # Safety
/// That column must have `HEIGHT` elements, and that row `WIDTH` vectors.
#[inline(always)]
unsafe fn step<S: Simd, T: Element, const HEIGHT: usize, const WIDTH: usize>(
    simd: S,
    a: &mut Rows<*const f32>,
    b: &mut Rows<*const T>,
    sums: &mut [[S::Vector; WIDTH]; HEIGHT],
) {
    let (mut xs, mut ys) = ([simd.splat(0.0); HEIGHT], [simd.splat(0.0); WIDTH]);
    // SAFETY: the caller vouches for the column and the row.
    unsafe {
        // Only the shorter side is held in registers; the longer passes through one.
        if HEIGHT < WIDTH {
            for (i, x) in xs.iter_mut().enumerate() {
                *x = simd.splat(*a.at(i, 0));
            }
            for j in 0..WIDTH {
                let y = simd.load(b.at(0, j * S::LANES));
                for (sums, x) in sums.iter_mut().zip(&xs) {
                    let sum = sums.get_unchecked_mut(j);
                    *sum = x.mul_add(y, *sum).pin();
                }
            }
        } else {
            for (j, y) in ys.iter_mut().enumerate() {
                *y = simd.load(b.at(0, j * S::LANES));
            }
            for (i, sums) in sums.iter_mut().enumerate() {
                let x = simd.splat(*a.at(i, 0));
                for (sum, &y) in sums.iter_mut().zip(&ys) {
                    *sum = x.mul_add(y, *sum);
                }
            }
        }
    }
    (a.0, b.0) = (a.at(0, 1), b.at(1, 0));
}
