//! The vector `exp`.

use core::f32::consts::{LN_2, LOG2_E};

use super::{Simd, Vector};

/// Adding 1.5 · 2²³ rounds to an integer and leaves it in the low bits; 127 is the exponent bias.
const ROUNDER: f32 = 12_582_912.0 + 127.0;
/// Here `n` is −127, whose exponent field is 0, so `2ⁿ` and the result come out as exactly 0.
const FLOOR: f32 = -88.0;
/// `ln 2` in two parts. The first is short enough that its product with `n` is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (core::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;
/// The minimax polynomial of degree 5 with `p(0) = 1`, highest power first: within 9.2e-8 of `eʳ`.
const POLYNOMIAL: [f32; 6] =
    [0.008_290_307, 0.041_897_975, 0.166_676_37, 0.499_991_5, 0.999_999_7, 1.0];

/// `eˣ` for `x ≤ 0`, as `2ⁿ · eʳ` with `|r| ≤ ln 2 / 2`. The vectors advance in step, to hide each
/// other's latency.
///
/// The relative error is under 1e-6 down to [`EXP_CUTOFF`](crate::EXP_CUTOFF), which a test checks
/// for every `f32`.
#[inline(always)]
pub fn exp<S: Simd, const N: usize>(simd: S, xs: [S::Vector; N]) -> [S::Vector; N] {
    let (mut rs, mut powers) = (xs, xs);
    for (r, power) in rs.iter_mut().zip(&mut powers) {
        let x = r.at_least(simd.splat(FLOOR));
        let rounded = x.mul_add(simd.splat(LOG2_E), simd.splat(ROUNDER));
        let n = rounded - simd.splat(ROUNDER);
        *power = rounded.low_bits_as_exponent();
        *r = if S::Vector::FUSED {
            n.mul_add(simd.splat(-LN_2), x)
        } else {
            n.mul_add(simd.splat(-LN_2_LOW), n.mul_add(simd.splat(-LN_2_HIGH), x))
        };
    }
    let [highest, rest @ ..] = POLYNOMIAL;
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
