//! The softmax's passes over rows of scores, and the vector `exp`.

use core::f32::consts::{LN_2, LOG2_E};

use super::{Simd, Vector, whole};
use crate::backend::tile::LANES;
use crate::mask::HIDDEN;
use crate::{EXP_CUTOFF, Matrix, MatrixMut};

/// `eˣ` for `x ≤ 0`, as `2ⁿ · eʳ` with `|r| ≤ ln 2 / 2`.
///
/// The relative error is under 1e-6 down to [`EXP_CUTOFF`], which a test checks for every `f32`.
/// Below that, where `2ⁿ` would be subnormal, the result is 0.
#[inline(always)]
fn exp<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    /// Adding 1.5 · 2²³ rounds to an integer and leaves it in the low bits; 127 is the exponent bias.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    /// `ln 2` in two parts. The first is short enough that its product with `n` is exact.
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = (core::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
    /// The minimax polynomial of degree 5 with `p(0) = 1`, highest power first: within 9.2e-8.
    const POLYNOMIAL: [f32; 6] =
        [0.008_290_307, 0.041_897_975, 0.166_676_37, 0.499_991_5, 0.999_999_7, 1.0];

    let rounded = x.mul_add(simd.splat(LOG2_E), simd.splat(ROUNDER));
    let n = rounded - simd.splat(ROUNDER);
    let r = if S::Vector::FUSED {
        n.mul_add(simd.splat(-LN_2), x)
    } else {
        n.mul_add(simd.splat(-LN_2_LOW), n.mul_add(simd.splat(-LN_2_HIGH), x))
    };
    let [highest, rest @ ..] = POLYNOMIAL;
    let mut p = simd.splat(highest);
    for coefficient in rest {
        p = p.mul_add(r, simd.splat(coefficient));
    }
    (p * rounded.low_bits_as_exponent()).zero_where_less(x, simd.splat(EXP_CUTOFF))
}

/// Loads the start of `values`, which must hold a vector; if not, gives zeros.
#[inline(always)]
fn read<S: Simd>(simd: S, values: &[f32]) -> S::Vector {
    // SAFETY: the length is checked.
    if values.len() >= S::LANES { unsafe { simd.load(values.as_ptr()) } } else { simd.splat(0.0) }
}

/// Stores to the start of `values`, if that holds a vector.
#[inline(always)]
fn write<S: Simd>(vector: S::Vector, values: &mut [f32]) {
    if values.len() >= S::LANES {
        // SAFETY: the length is checked.
        unsafe { vector.store(values.as_mut_ptr()) };
    }
}

#[inline(always)]
pub fn max_rows<S: Simd>(simd: S, rows: Matrix<'_>, maxes: &mut [f32]) {
    for (row, max) in maxes.iter_mut().enumerate() {
        let vectors = rows.row(row).chunks_exact(S::LANES);
        let rest = vectors.remainder();
        let mut largest = simd.splat(*max);
        for vector in vectors {
            largest = largest.max(read(simd, vector));
        }
        *max = rest.iter().fold(largest.largest(), |max, &x| max.max(x));
    }
}

#[inline(always)]
pub fn exp_rows<S: Simd>(
    simd: S,
    mut rows: MatrixMut<'_>,
    maxes: &[f32],
    scale: f32,
    sums: &mut [f32],
) {
    const { assert!(S::LANES <= LANES) };
    let scale = simd.splat(scale);
    for (row, (&max, sum)) in maxes.iter().zip(sums).enumerate() {
        let (max, mut total) = (simd.splat(max), simd.splat(0.0));
        let mut vectors = rows.row(row).chunks_exact_mut(S::LANES);
        for vector in &mut vectors {
            let weights = exp(simd, (read(simd, vector) - max) * scale);
            write::<S>(weights, vector);
            total = total + weights;
        }
        if let rest @ [_, ..] = vectors.into_remainder() {
            let mut padded = [HIDDEN; LANES];
            padded.iter_mut().zip(&*rest).for_each(|(to, &from)| *to = from);
            let weights = exp(simd, (read(simd, &padded) - max) * scale);
            write::<S>(weights, &mut padded);
            rest.iter_mut().zip(padded).for_each(|(to, from)| *to = from);
            total = total + weights;
        }
        *sum += total.sum();
    }
}

#[inline(always)]
pub fn scale_rows<S: Simd>(simd: S, mut rows: MatrixMut<'_>, factors: &[f32]) {
    let split = whole::<S>(rows.cols());
    for (row, &factor) in factors.iter().enumerate() {
        let Some((vectors, rest)) = rows.row(row).split_at_mut_checked(split) else { return };
        for vector in vectors.chunks_exact_mut(S::LANES) {
            write::<S>(read(simd, vector) * simd.splat(factor), vector);
        }
        rest.iter_mut().for_each(|x| *x *= factor);
    }
}
