//! `c = a · b` for a single row of `a`, as when one query mixes its values.
//!
//! One row makes too few sums to hide the latency of a multiply-add, unless it is wide. So a narrow
//! one sums several rows of `b` apart.

use super::access::{Grid, Lanes, Ragged, Whole, whole};
use super::isa::{Simd, Vector};
use crate::Matrix;
use crate::backend::kernels::Write;
use crate::element::Element;
use crate::matrix::pieces;

/// The independent sums that keep two multiply-add units busy.
const SUMS: usize = 8;
/// The rows of `b` that are finished before the next are begun, if they take several passes. Few
/// enough that `b` comes from memory nearly in order.
const BAND: usize = 8;

#[inline(always)]
pub fn product<S: Simd, T: Element>(
    simd: S,
    a: &[f32],
    b: Matrix<'_, T>,
    c: &mut [f32],
    write: Write,
) {
    let (depth, cols) = (a.len().min(b.rows()), b.cols().min(c.len()));
    let (b, c) = (Grid::of(b), c.as_mut_ptr());
    let band = if cols > 2 * SUMS * S::LANES { BAND } else { usize::MAX };
    enabled!(simd, {
        for rows in pieces(0..depth.max(1), band) {
            let write = if rows.start == 0 { write } else { Write::Add };
            let a = a.get(rows.start..rows.end.min(depth)).unwrap_or_default();
            let mut col = 0;
            macro_rules! pass {
                ($lanes:expr, $width:literal, $sets:literal) => {{
                    let b = Grid(b.at(rows.start, col), b.1);
                    // SAFETY: the rows and the columns are within all three operands.
                    unsafe { pass::<S, T, $width, $sets>(simd, $lanes, a, b, c.add(col), write) }
                }};
            }
            while col < whole::<S>(cols) {
                col += match (cols - col) / S::LANES {
                    SUMS.. => pass!(Whole(simd), 8, 1),
                    4.. => pass!(Whole(simd), 4, 2),
                    2.. => pass!(Whole(simd), 2, 4),
                    _ => pass!(Whole(simd), 1, 4),
                };
            }
            if let Some(lanes) = Ragged::end_of(simd, cols) {
                pass!(lanes, 1, 4);
            }
        }
    });
}

/// Computes `WIDTH` vectors of `c`, each in `SETS` sums, and returns how many columns that is.
///
/// # Safety
/// `b` must have a row for each of `a`, and both it and `c` those columns.
#[inline(always)]
unsafe fn pass<S: Simd, T: Element, const WIDTH: usize, const SETS: usize>(
    simd: S,
    lanes: impl Lanes<S>,
    a: &[f32],
    mut b: Grid<*const T>,
    c: *mut f32,
    write: Write,
) -> usize {
    let (mut sets, (turns, rest)) = ([[simd.splat(0.0); WIDTH]; SETS], a.as_chunks::<SETS>());
    let mut totals = [simd.splat(0.0); WIDTH];
    // SAFETY: every access is in those rows and columns.
    unsafe {
        macro_rules! add_row {
            ($factor:expr, $sums:expr) => {
                for (j, sum) in $sums.iter_mut().enumerate() {
                    *sum = simd.splat($factor).mul_add(lanes.load(b.at(0, j * S::LANES)), *sum);
                }
                b.0 = b.at(1, 0);
            };
        }
        for factors in turns {
            for (&factor, sums) in factors.iter().zip(&mut sets) {
                add_row!(factor, sums);
            }
        }
        for &factor in rest {
            add_row!(factor, totals);
        }
        for sums in &sets {
            for (total, &sum) in totals.iter_mut().zip(sums) {
                *total = *total + sum;
            }
        }
        for (j, &total) in totals.iter().enumerate() {
            let to = c.add(j * S::LANES);
            lanes.store(
                if write == Write::Add { total + lanes.load(to.cast_const()) } else { total },
                to,
            );
        }
    }
    WIDTH * S::LANES
}
