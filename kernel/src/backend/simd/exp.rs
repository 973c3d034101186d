//! The vector `exp`, `exp2` and `tanh`.

use core::f32::consts::{LN_2, LOG2_E};

use super::isa::{Simd, Vector};
use crate::backend::kernels::EXP_POLYNOMIAL;

/// Adding 1.5 · 2²³ rounds to an integer and leaves it in the low bits; 127 is the exponent bias.
const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// Here `n` is −127, whose exponent field is 0, so `2ⁿ` and the result come out as exactly 0.
const FLOOR: f32 = -88.0;
/// `ln 2` in two parts. The first is short enough that its product with `n` is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (core::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;

/// `eˣ` for `x ≤ 0`, as `2ⁿ · eʳ` with `|r| ≤ ln 2 / 2`. The vectors advance in step, to hide each
/// other's latency.
///
/// The relative error is under 1e-6 down to −87, which a test checks
/// for every `f32`.
#[inline(always)]
pub fn exp<S: Simd, const N: usize>(simd: S, xs: [S::Vector; N]) -> [S::Vector; N] {
    let (mut rs, mut powers) = (xs, xs);
    for (r, power) in rs.iter_mut().zip(&mut powers) {
        (*r, *power) = reduce(simd, r.at_least(simd.splat(FLOOR)));
    }
    evaluate(simd, EXP_POLYNOMIAL, rs, powers)
}

/// `2ˣ` for `x ≤ 0`, as `2ⁿ · 2ʳ` with `|r| ≤ ½`. It is as accurate as [`exp`], and needs no
/// multiplication to find `n` and `r`.
#[inline(always)]
pub fn exp2<S: Simd, const N: usize>(simd: S, xs: [S::Vector; N]) -> [S::Vector; N] {
    const POLYNOMIAL: [f32; 6] = {
        let [c5, c4, c3, c2, c1, c0] = EXP_POLYNOMIAL;
        [
            per_doubling(c5, 5),
            per_doubling(c4, 4),
            per_doubling(c3, 3),
            per_doubling(c2, 2),
            per_doubling(c1, 1),
            c0,
        ]
    };
    let (mut rs, mut powers) = (xs, xs);
    for (r, power) in rs.iter_mut().zip(&mut powers) {
        let x = r.at_least(simd.splat(-127.0));
        let rounded = x + simd.splat(ROUNDER);
        (*r, *power) = (x - (rounded - simd.splat(ROUNDER)), rounded.low_bits_as_exponent());
    }
    evaluate(simd, POLYNOMIAL, rs, powers)
}

/// Turns the coefficient of a power of `r` in `eʳ` into that in `2ʳ`.
const fn per_doubling(coefficient: f32, power: u32) -> f32 {
    let (mut product, mut left) = (coefficient as f64, power);
    while left > 0 {
        (product, left) = (product * core::f64::consts::LN_2, left - 1);
    }
    product as f32
}

/// The polynomial at each of `rs`, times its power of two.
#[inline(always)]
fn evaluate<S: Simd, const N: usize>(
    simd: S,
    [highest, rest @ ..]: [f32; 6],
    rs: [S::Vector; N],
    powers: [S::Vector; N],
) -> [S::Vector; N] {
    let mut results = [simd.splat(highest); N];
    for coefficient in rest {
        let coefficient = simd.splat(coefficient);
        for (result, &r) in results.iter_mut().zip(&rs) {
            *result = result.mul_add(r, coefficient).pin();
        }
    }
    for (result, power) in results.iter_mut().zip(powers) {
        *result = *result * power;
    }
    results
}

/// `tanh x = m / (m + 2)`, with `m = e²ˣ − 1` summed so that a small `x` keeps its precision.
#[inline(always)]
pub fn tanh<S: Simd>(simd: S, x: S::Vector) -> S::Vector {
    /// From here on, `tanh` rounds to 1.
    const LIMIT: f32 = 10.0;
    /// The Taylor series of `(eʳ − 1) / r`, highest power first. What it leaves out is under 2e-8.
    const SERIES: [f32; 7] = [1. / 5040., 1. / 720., 1. / 120., 1. / 24., 1. / 6., 0.5, 1.0];

    let (one, limit) = (simd.splat(1.0), simd.splat(LIMIT));
    let x = limit.if_below(x, limit, x.at_least(simd.splat(-LIMIT)));
    let (r, power) = reduce(simd, x + x);
    let [highest, rest @ ..] = SERIES;
    let mut series = simd.splat(highest);
    for coefficient in rest {
        series = series.mul_add(r, simd.splat(coefficient));
    }
    let m = (series * r).mul_add(power, power - one);
    m / (m + (one + one))
}

/// Returns the `r` and the `2ⁿ` of `eˣ = 2ⁿ · eʳ`.
#[inline(always)]
fn reduce<S: Simd>(simd: S, x: S::Vector) -> (S::Vector, S::Vector) {
    let rounded = x.mul_add(simd.splat(LOG2_E), simd.splat(ROUNDER));
    let n = rounded - simd.splat(ROUNDER);
    let r = if S::Vector::FUSED {
        n.mul_add(simd.splat(-LN_2), x)
    } else {
        n.mul_add(simd.splat(-LN_2_LOW), n.mul_add(simd.splat(-LN_2_HIGH), x))
    };
    (r, rounded.low_bits_as_exponent())
}
