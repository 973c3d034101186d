//! Integers that count a power of two, and their way to and from floats with no float arithmetic.

use super::scale::compose;
pub(crate) use super::vector::saturate;

const SIGN: u32 = 1 << 31;

/// `x · 2^by` to the nearest, with halves up. It saturates.
#[inline]
pub fn shift(x: i32, by: i32) -> i32 {
    match by {
        ..-31 => 0,
        -31..0 => (x >> -by) + (x >> (-by - 1) & 1),
        0.. => {
            let by = by.min(31);
            if x << by >> by == x { x << by } else { i32::MAX ^ (x >> 31) }
        }
    }
}

/// The count of `2^exponent` that is nearest to `value`. It saturates, as does a NaN.
pub fn to_fixed(value: f32, exponent: i32) -> i32 {
    let bits = value.to_bits();
    let size = match (bits >> 23 & 0xff) as i32 {
        0 => 0,
        0xff => i32::MAX,
        biased => {
            shift((bits & 0x7f_ffff | 0x80_0000) as i32, (biased - 150).saturating_sub(exponent))
        }
    };
    if bits & SIGN == 0 { size } else { -size }
}

/// [`to_fixed`] in a few steps, for a count that is under 2²³ in size. `exponent` is within ±96.
#[inline(always)]
pub(crate) fn to_fixed_if_usual(value: f32, exponent: i32) -> Option<i32> {
    let bits = value.to_bits();
    let dropped = exponent.wrapping_add(149).wrapping_sub((bits << 1 >> 24).cast_signed());
    let halves = ((bits << 8 | SIGN) >> 8).unbounded_shr(u32::try_from(dropped).ok()?);
    let size = (halves + 1).cast_signed() >> 1;
    Some(if bits & SIGN == 0 { size } else { -size })
}

/// `count · 2^exponent`, cut to a float's 24 bits. `exponent` is within ±96.
pub fn to_float(count: i32, exponent: i32) -> f32 {
    let size = compose(count.unsigned_abs(), exponent.clamp(-96, 96));
    f32::from_bits(size | count.cast_unsigned() & SIGN)
}

/// The natural logarithm of a positive float, in units of 2⁻¹⁵ and within three of them.
pub(crate) fn logarithm(value: f32) -> i32 {
    const LN_2: i64 = (core::f64::consts::LN_2 * (1 << 30) as f64) as i64;
    let bits = value.to_bits();
    let (mut log_2, mut mantissa) =
        ((bits >> 23) as i32 - 127, (bits & 0x7f_ffff | 0x80_0000) >> 8);
    // Squaring a number from 1 to 2 doubles its logarithm, which shows the next bit.
    for _ in 0..15 {
        let square = (mantissa * mantissa + (1 << 14)) >> 15;
        let bit = square >> 16 & 1;
        (log_2, mantissa) = (log_2 << 1 | bit as i32, square >> bit);
    }
    ((i64::from(log_2) * LN_2) >> 30) as i32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shift_rounds_halves_up_and_saturates() {
        for x in [i32::MIN, -70_001, -3, -1, 0, 1, 3, 6, 70_001, i32::MAX] {
            for by in -40..40 {
                let exact = (f64::from(x) * 2_f64.powi(by) + 0.5).floor();
                assert_eq!(shift(x, by), exact as i32, "{x} by {by}");
            }
        }
    }

    #[test]
    fn floats_go_to_the_nearest_count_and_come_back_exactly() {
        for exponent in [-40, -12, 0, 9] {
            for count in [-16_000_001, -32_768, -1, 0, 1, 12_345, 16_777_215] {
                let value = count as f32 * 2_f32.powi(exponent);
                assert_eq!((to_float(count, exponent), to_fixed(value, exponent)), (value, count));
            }
        }
        let counts = [0.37, -0.38, 1e30, f32::NEG_INFINITY].map(|value| to_fixed(value, -2));
        assert_eq!(counts, [1, -2, i32::MAX, -i32::MAX]);
    }

    #[test]
    fn the_short_way_gives_the_same_count_and_declines_what_is_not_finite() {
        for exponent in [-96, -12, 0, 96] {
            let mut taken = 0;
            for value in (0..=u32::MAX).step_by(65_521).map(f32::from_bits) {
                let Some(count) = to_fixed_if_usual(value, exponent) else { continue };
                assert!(value.is_finite() && count == to_fixed(value, exponent), "{value}");
                taken += 1;
            }
            assert!(taken > 8000);
        }
    }

    #[test]
    fn the_logarithm_is_within_its_bound() {
        for value in (1..20_000).map(|at| at as f32 / 19_999.0) {
            let error = f64::from(logarithm(value)) - f64::from(value).ln() * 32_768.0;
            assert!(error.abs() < 3.0, "ln {value} is off by {error}");
        }
    }
}
