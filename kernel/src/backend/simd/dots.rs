//! `c = a · bᵀ`, with vectors along the sums, so that `b` is read as it lies.

use super::{Operands, Simd, Vector, whole};
use crate::backend::scalar::Scalar;
use crate::backend::{Kernels, Write};
use crate::element::Element;
use crate::matrix::ALL;
use crate::{Matrix, MatrixMut};

/// The rows of `b` in a tile. With three of `a`, that is twelve sums.
const WIDTH: usize = 4;

#[inline]
pub fn dots<S: Simd, T: Element>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_, T>,
    mut c: MatrixMut<'_>,
    write: Write,
) {
    enabled!(simd, {
        let (rows, cols) = (a.rows().min(c.rows()), b.rows().min(c.cols()));
        let depth = a.cols().min(b.cols());
        let operands = Operands::new(a, b, &mut c, whole::<S>(depth), write);

        let mut col = 0;
        while cols - col >= WIDTH {
            let mut row = 0;
            while row < rows {
                // SAFETY: `rows`, `depth` and `cols` are within all three matrices, and each tile is no
                // larger than what remains of them.
                row += unsafe {
                    match rows - row {
                        1 => tile::<S, T, 1>(simd, operands, row, col),
                        2 | 4 => tile::<S, T, 2>(simd, operands, row, col),
                        _ => tile::<S, T, 3>(simd, operands, row, col),
                    }
                };
            }
            col += WIDTH;
        }
        for col in col..cols {
            for row in 0..rows {
                // SAFETY: as above.
                unsafe { single(simd, operands, row, col) };
            }
        }
        if operands.depth < depth {
            let rest = operands.depth..depth;
            Scalar.dots(a.part(ALL, rest.clone()), b.part(ALL, rest), c, Write::Add);
        }
    });
}

/// Computes `HEIGHT` × `WIDTH` dot products in registers, and returns `HEIGHT`.
///
/// # Safety
/// The operands must have those rows, and a depth of whole vectors.
#[inline(always)]
unsafe fn tile<S: Simd, T: Element, const HEIGHT: usize>(
    simd: S,
    Operands { a, b, c, depth, write }: Operands<T>,
    row: usize,
    col: usize,
) -> usize {
    let zero = simd.splat(0.0);
    let mut sums = [[zero; WIDTH]; HEIGHT];
    // The tiles of a column take turns to fetch the next column's rows of `b`.
    let upcoming = b.at(col + WIDTH + row / 3 % WIDTH, 0);
    // SAFETY: every access is in the tile's rows, and below `depth`.
    unsafe {
        for vector in 0..depth / S::LANES {
            let step = vector * S::LANES;
            simd.prefetch(upcoming.wrapping_add(step));
            let mut xs = [zero; HEIGHT];
            for (i, x) in xs.iter_mut().enumerate() {
                *x = simd.load(a.at(row + i, step));
            }
            for j in 0..WIDTH {
                let y = simd.load(b.at(col + j, step));
                for (sums, x) in sums.iter_mut().zip(&xs) {
                    if let Some(sum) = sums.get_mut(j) {
                        *sum = x.mul_add(y, *sum).pin();
                    }
                }
            }
        }
        for (i, &sums) in sums.iter().enumerate() {
            let to = c.at(row + i, col).cast::<[f32; WIDTH]>();
            let mut totals = Vector::sums(sums);
            if write == Write::Add {
                totals.iter_mut().zip(*to).for_each(|(total, old)| *total += old);
            }
            *to = totals;
        }
    }
    HEIGHT
}

/// Computes one dot product, in four independent sums.
///
/// # Safety
/// The operands must have that row and column, and a depth of whole vectors.
#[inline(always)]
unsafe fn single<S: Simd, T: Element>(
    simd: S,
    Operands { a, b, c, depth, write }: Operands<T>,
    row: usize,
    col: usize,
) {
    let mut sums = [simd.splat(0.0); 4];
    let mut step = 0;
    // SAFETY: every access is in the two rows, and below `depth`.
    unsafe {
        while depth - step >= sums.len() * S::LANES {
            for sum in &mut sums {
                *sum = simd.load(a.at(row, step)).mul_add(simd.load(b.at(col, step)), *sum);
                step += S::LANES;
            }
        }
        let [w, x, y, z] = sums;
        let mut sum = (w + x) + (y + z);
        while step < depth {
            sum = simd.load(a.at(row, step)).mul_add(simd.load(b.at(col, step)), sum);
            step += S::LANES;
        }
        let to = c.at(row, col);
        *to = if write == Write::Add { *to + sum.sum() } else { sum.sum() };
    }
}
