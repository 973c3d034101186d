//! Products with a `b` too large for the caches: a linear layer's weights.
//!
//! `b` is cut into panels that fit the first-level cache. Each is widened and packed on the stack,
//! and while the rows of `a` pass over it, the next is fetched from memory.

use super::product::product;
use super::{Rows, Simd};
use crate::backend::{Kernels, Write};
use crate::element::Element;
use crate::matrix::{ALL, pieces};
use crate::{Matrix, MatrixMut, Orientation};

const CACHE_LINE: usize = 64;
const PANEL_LEN: usize = 4096;
/// The rows of `a` between two bursts of prefetches.
const BAND: usize = 6;

#[repr(align(64))]
struct Panel([f32; PANEL_LEN]);

/// `c = a · b`, or `a · bᵀ` if `b` is output-major.
#[inline(never)]
pub fn multiply<S: Simd, T: Element>(
    simd: S,
    a: Matrix<'_>,
    (b, orientation): (Matrix<'_, T>, Orientation),
    mut c: MatrixMut<'_>,
    write: Write,
) {
    // Panels are long in the direction that `b` is contiguous in, as memory prefers.
    let (width, depth, cols) = match orientation {
        Orientation::OutputMajor => (16, b.cols(), b.rows()),
        Orientation::InputMajor => (64, b.rows(), b.cols()),
    };
    let source = |steps, cols| match orientation {
        Orientation::OutputMajor => b.part(cols, steps),
        Orientation::InputMajor => b.part(steps, cols),
    };
    let (rows, cols) = (a.rows().min(c.rows()), cols.min(c.cols()));
    let mut panel = Panel([0.0; PANEL_LEN]);

    for steps in pieces(0..depth.min(a.cols()), PANEL_LEN / width) {
        let write = if steps.start == 0 { write } else { Write::Add };
        for cols in pieces(0..cols, width) {
            let Ok(mut packed) = MatrixMut::strided(&mut panel.0, steps.len(), cols.len(), width)
            else {
                return;
            };
            match orientation {
                Orientation::OutputMajor => {
                    simd.transpose(source(steps.clone(), cols.clone()), packed.reborrow())
                }
                Orientation::InputMajor => {
                    simd.copy(source(steps.clone(), cols.clone()), packed.reborrow())
                }
            }

            let next = source(steps.clone(), cols.end..cols.end + width);
            let share = next.rows().div_ceil(rows.div_ceil(BAND).max(1));
            for (index, band) in pieces(0..rows, BAND).enumerate() {
                prefetch(simd, next.part(index * share..(index + 1) * share, ALL));
                let (a, c) = (a.part(band.clone(), steps.clone()), c.part(band, cols.clone()));
                product(simd, a, packed.view(), c, write);
            }
        }
    }
}

/// `c = a · b` for too few rows to repay packing: a few rows of `b` at a time, end to end, which the
/// processor's own prefetcher can follow.
#[inline(never)]
pub fn stream<S: Simd, T: Element>(
    simd: S,
    a: Matrix<'_>,
    b: Matrix<'_, T>,
    mut c: MatrixMut<'_>,
    write: Write,
) {
    for steps in pieces(0..b.rows(), 8) {
        let write = if steps.start == 0 { write } else { Write::Add };
        product(simd, a.part(ALL, steps.clone()), b.part(steps, ALL), c.reborrow(), write);
    }
}

#[inline(always)]
fn prefetch<S: Simd, T>(simd: S, matrix: Matrix<'_, T>) {
    let (start, per_line) = (Rows(matrix.as_ptr(), matrix.stride()), CACHE_LINE / size_of::<T>());
    for row in 0..matrix.rows() {
        // One more than the row's length, since it seldom starts at the start of a line.
        for line in 0..matrix.cols() / per_line + 1 {
            simd.prefetch(start.at(row, line * per_line));
        }
    }
}
