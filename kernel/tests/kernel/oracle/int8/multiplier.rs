//! Multipliers, against exact arithmetic.

use attnscope_kernel::int8::Multiplier;
use fastrand::Rng;

use super::scale;

/// The product, rounded upwards from a half. An `f64` holds it exactly, for a value of up to 37 bits.
pub fn exact(value: i64, multiplier: Multiplier) -> f64 {
    libm::floor(value as f64 * f64::from(multiplier.to_f32()) + 0.5)
}

/// A number of any magnitude.
pub fn any(rng: &mut Rng) -> i32 {
    rng.i32(..) >> rng.u8(0..32)
}

/// Multipliers keep 16 bits of their scale, and round once.
pub fn multipliers(cases: u64) {
    const EXACT_UP_TO: f64 = (1 << 29) as f64;
    let rng = &mut Rng::with_seed(0);
    for _ in 0..cases {
        let ((scale, multiplier), value) = (scale(rng, -40..40), any(rng));
        assert!((f64::from(multiplier.to_f32()) / scale - 1.0).abs() <= 1.0 / 65536.0);
        let (found, expected) =
            (f64::from(multiplier.apply(value)), exact(value.into(), multiplier));
        let beyond =
            expected.abs() >= EXACT_UP_TO && found * expected.signum() >= EXACT_UP_TO - 1.0;
        assert!(found == expected || beyond, "{value} times {multiplier:?} gave {found}");

        let (_, other) = super::scale(rng, -40..40);
        let product = f64::from(multiplier.to_f32()) * f64::from(other.to_f32());
        assert_nearest(multiplier.times(other), product);
        let [above, below] = [(); 2].map(|()| (rng.u32(..) >> rng.u8(0..32)).max(1));
        assert_nearest(
            Multiplier::ratio(above, below).unwrap(),
            f64::from(above) / f64::from(below),
        );
    }
}

#[track_caller]
fn assert_nearest(found: Multiplier, expected: f64) {
    let (fraction, exponent) = libm::frexp(expected);
    let nearest = libm::ldexp(libm::floor(fraction * 65536.0 + 0.5), exponent - 16);
    assert_eq!(Some(found), Multiplier::new(nearest as f32), "{expected}");
}
