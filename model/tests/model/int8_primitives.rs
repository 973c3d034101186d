//! The integer primitives against f64, within the bounds that their documentation states.

use attnscope_model::Norm;
use attnscope_model::int8::{Curve, Normaliser, Scale, Softmax, add, multiply, narrow, rotate};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn seeded() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..Default::default() }
}

/// Values of any size from 1 bit to 16, with the extremes among them.
fn values(len: impl Into<proptest::collection::SizeRange>) -> impl Strategy<Value = Vec<i16>> {
    let value = prop_oneof![8 => any::<i16>(), 1 => Just(i16::MIN), 1 => Just(i16::MAX)];
    (vec(value, len), 0..16).prop_map(|(all, shift)| all.iter().map(|x| x >> shift).collect())
}

fn error(found: i16, exact: f64) -> f64 {
    (f64::from(found) - exact.clamp(-32768.0, 32767.0)).abs()
}

#[test]
fn every_integer_becomes_a_float_exactly_and_comes_back() {
    for scale in [0.0, 1e-30, 3.1e-5, 0.37, 1.0, 255.0, 1e30, f32::NAN].map(Scale::at_least) {
        for value in i16::MIN..=i16::MAX {
            let float = scale.to_float(value);
            assert_eq!(f64::from(float), f64::from(value) * f64::from(scale.get()));
            assert_eq!(scale.to_integer(float), value.max(-i16::MAX));
        }
    }
}

#[test]
fn halves_round_away_from_zero_and_what_is_too_large_saturates() {
    let floats = [1.5, -1.5, 1.499_999_9, -0.0, 1e-45, 98_302.0, f32::NEG_INFINITY, f32::NAN];
    let integers = floats.map(|value| Scale::at_least(3.0).to_integer(value));
    assert_eq!(integers, [1, -1, 0, 0, 0, 32767, -32767, 32767]);
}

#[test]
fn a_curve_follows_gelu_and_silu_at_every_input() {
    let gelu = |x: f64| x * 0.5 * libm::erfc(-x * std::f64::consts::FRAC_1_SQRT_2);
    let functions: [(&dyn Fn(f64) -> f64, f64); 3] =
        [(&gelu, 0.8), (&|x| x / (1.0 + (-x).exp()), 0.5), (&|x| x.max(0.0), 0.0)];
    for ((function, bend), reach) in functions.iter().flat_map(|f| [(f, 2.0), (f, 16.0), (f, 99.0)])
    {
        let [input, output] = [32768.0, 30000.0].map(|units| Scale::at_least(reach / units));
        let table = Curve::tabulate(|x| function(x.into()) as f32, input, output);
        let mut results = Vec::from_iter(i16::MIN..=i16::MAX);
        Curve::new(&table).apply(&mut results);
        let [input, output] = [input, output].map(|scale| f64::from(scale.get()));
        let bound = 1.0 + (256.0 * input).powi(2) / 8.0 * bend / output;
        for (x, y) in (i16::MIN..=i16::MAX).zip(results) {
            assert!(error(y, function(f64::from(x) * input) / output) < bound, "{x} gives {y}");
        }
    }
}

#[test]
fn a_vector_with_no_spread_gives_the_biases() {
    let mut vectors = [7, 7, 7, i16::MIN, i16::MIN, i16::MIN, 5];
    Normaliser::new(Norm::Layer, &[900; 3], 15).with_biases(&[1, 2, 3]).apply(&mut vectors);
    assert_eq!(vectors, [1, 2, 3, 1, 2, 3, 5]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_float_becomes_the_nearest_integer(scale in 1e-9_f32..1e9, units in -4e4_f32..4e4) {
        let (value, rounded) = (units * scale, Scale::at_least(scale));
        prop_assert!((scale..scale * 1.008).contains(&rounded.get()));
        let exact = (f64::from(value) / f64::from(rounded.get())).round().clamp(-32767.0, 32767.0);
        prop_assert_eq!(f64::from(rounded.to_integer(value)), exact);
    }

    #[test]
    fn a_norm_is_within_its_bound(
        (vector, gains) in (1..800_usize).prop_flat_map(|len| (values(len), values(len))),
        norm in prop_oneof![Just(Norm::Layer), Just(Norm::Rms)],
        shift in 10..20_u32,
        epsilon in (any::<u64>(), 20..64).prop_map(|(bits, shift)| bits >> shift),
    ) {
        let mut results = vector.clone();
        Normaliser::new(norm, &gains, shift).with_epsilon(epsilon).apply(&mut results);
        let mean = vector.iter().map(|&x| f64::from(x)).sum::<f64>() / vector.len() as f64;
        let mean = if norm == Norm::Layer { mean } else { 0.0 };
        let about = |centre: f64| vector.iter().map(move |&x| f64::from(x) - centre);
        let root = (about(mean.round()).map(|d| d * d).sum::<f64>() + epsilon as f64).sqrt().max(1.0);
        let centre = mean.round() + ((mean - mean.round()) * 256.0).round() / 256.0;
        for ((d, &gain), &found) in about(centre).zip(&gains).zip(&results) {
            let gain = f64::from(gain) * f64::exp2(15.0 - f64::from(shift));
            let bound = 0.5 + gain.abs() * (f64::exp2(-13.0) + root * f64::exp2(-30.0));
            prop_assert!(error(found, gain * d / root) <= bound, "{d} gives {found}");
        }
    }

    #[test]
    fn sums_and_products_round_and_saturate(a in values(32), b in values(32), shift in 0..31_u32) {
        let (mut sums, mut products) = (a.clone(), a.clone());
        add(&mut sums, &b);
        multiply(&mut products, &b, shift);
        for at in 0..a.len() {
            let (a, b) = (f64::from(a[at]), f64::from(b[at]));
            prop_assert_eq!(error(sums[at], a + b), 0.0);
            prop_assert!(error(products[at], a * b / f64::exp2(shift.into())) <= 0.5);
        }
    }

    #[test]
    fn narrowing_is_within_half_a_unit(from in values(24), ranges in values(16)) {
        let (ranges, mut to) = (ranges.as_chunks::<2>().0, [0; 24]);
        narrow(&from, ranges, &mut to);
        for ((&x, to), &[centre, gain]) in from.iter().zip(to).zip(ranges.iter().cycle()) {
            let exact = (f64::from(x) - f64::from(centre)) * f64::from(gain) / 32768.0;
            prop_assert!(error(to.into(), exact.clamp(-128.0, 127.0)) <= 0.5);
        }
    }

    #[test]
    fn rope_turns_each_pair_of_each_head(heads in values(24), turns in vec(-7.0..7.0_f64, 4)) {
        let angles = turns.iter().map(|a| a.cos()).chain(turns.iter().map(|a| a.sin()));
        let angles = Vec::from_iter(angles.map(|x| (x * 16384.0).round() as i16));
        let mut turned = heads.clone();
        rotate(&mut turned, &angles);
        for at in (0..24).filter(|at| at % 8 < 4) {
            let ([x, y], (sin, cos)) = ([heads[at], heads[at + 4]].map(f64::from), turns[at % 8].sin_cos());
            let bound = 0.5 + x.hypot(y) / 16384.0;
            prop_assert!(error(turned[at], x * cos - y * sin) <= bound);
            prop_assert!(error(turned[at + 4], y * cos + x * sin) <= bound);
        }
    }

    #[test]
    fn every_probability_is_within_its_bound(logits in values(1..2000), power in -20.0..12.0_f32) {
        let scale = Scale::at_least(power.exp2());
        let softmax = Softmax::new(&logits, scale);
        let largest = f64::from(*logits.iter().max().unwrap());
        let raise = |logit: i16| ((f64::from(logit) - largest) * f64::from(scale.get())).exp();
        let sum: f64 = logits.iter().map(|&logit| raise(logit)).sum();
        for &logit in &logits {
            let (exact, found) = (raise(logit) / sum, f64::from(softmax.probability(logit)));
            let bound = exact * if exact >= 1e-5 { 6e-4 } else { 3e-3 };
            prop_assert!((found - exact).abs() <= bound.max(1.2e-38), "{found} is not {exact}");
        }
    }
}
