//! Plain, safe loops. The other back ends also use them for ragged edges.
//!
//! Beside a Cortex-M back end they stay out of line, where they cannot crowd its callers' registers.

use half::f16;

use super::{Kernels, Write};
use crate::element::{Element, saturate};
use crate::{Matrix, MatrixMut};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Scalar;

#[cfg_attr(cortex_m, inline(never))]
fn exp(x: f32) -> f32 {
    libm::expf(x)
}

impl Kernels for Scalar {
    const NAME: &str = "scalar";
    // Packing gains these loops nothing in `f32`, but converts each `f16` once for many queries.
    const PACK_FROM: usize = 4;

    #[cfg_attr(cortex_m, inline(never))]
    fn dots<T: Element>(self, a: Matrix<'_>, b: Matrix<'_, T>, mut c: MatrixMut<'_>, write: Write) {
        for row in 0..a.rows() {
            for (col, total) in c.row(row).iter_mut().take(b.rows()).enumerate() {
                let start = if write == Write::Add { *total } else { 0.0 };
                let pairs = a.row(row).iter().zip(b.row(col));
                *total = pairs.fold(start, |sum, (x, y)| sum + x * y.widen());
            }
        }
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn product<T: Element>(
        self,
        a: Matrix<'_>,
        b: Matrix<'_, T>,
        mut c: MatrixMut<'_>,
        write: Write,
    ) {
        for row in 0..a.rows() {
            let totals = c.row(row);
            if write == Write::Set {
                totals.iter_mut().take(b.cols()).for_each(|total| *total = 0.0);
            }
            for (step, x) in a.row(row).iter().take(b.rows()).enumerate() {
                totals.iter_mut().zip(b.row(step)).for_each(|(total, y)| *total += x * y.widen());
            }
        }
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn transpose<T: Element>(self, from: Matrix<'_, T>, mut to: MatrixMut<'_>) {
        for row in 0..from.rows() {
            for (col, value) in from.row(row).iter().enumerate() {
                if let Some(slot) = to.row(col).get_mut(row) {
                    *slot = value.widen();
                }
            }
        }
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn copy<T: Element>(self, from: Matrix<'_, T>, mut to: MatrixMut<'_>) {
        for row in 0..from.rows() {
            to.row(row).iter_mut().zip(from.row(row)).for_each(|(to, from)| *to = from.widen());
        }
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn copy_to_f16(self, from: &[f32], to: &mut [f16]) {
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = saturate(from));
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn max_rows(self, rows: Matrix<'_>, maxes: &mut [f32]) {
        for (row, max) in maxes.iter_mut().enumerate() {
            *max = rows.row(row).iter().fold(*max, |max, &x| if x > max { x } else { max });
        }
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn exp_rows(self, mut rows: MatrixMut<'_>, maxes: &[f32], scale: f32, sums: &mut [f32]) {
        for (row, (max, sum)) in maxes.iter().zip(sums).enumerate() {
            let mut total = 0.0;
            for x in rows.row(row) {
                *x = exp((*x - max) * scale);
                total += *x;
            }
            *sum += total;
        }
    }

    #[cfg_attr(cortex_m, inline(never))]
    fn scale_rows(self, mut rows: MatrixMut<'_>, factors: &[f32]) {
        for (row, factor) in factors.iter().enumerate() {
            rows.row(row).iter_mut().for_each(|x| *x *= factor);
        }
    }
}
