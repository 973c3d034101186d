//! The integer kernel: its oracle, its longest inputs, and its refusals.

use attnscope_kernel::int8::*;
use attnscope_kernel::internal::{MAX_INPUTS, MAX_KEY_DIM, MAX_KEYS, TILE};
use attnscope_kernel::{Cursor, Error, Matrix, MatrixMut, Shape, Strides, Tensor, TensorMut};

use crate::EFFORTS;
use crate::oracle::int8::Number;
use crate::oracle::{Effort, int8 as oracle};

#[test]
fn attention_matches_the_oracle_with_the_same_bits_on_each_back_end() {
    EFFORTS.into_iter().for_each(|effort| _ = oracle::attention::<i8>(effort));
    oracle::attention::<i8>(Effort { cases: 30, rows: 40, width: MAX_KEY_DIM });
}

#[test]
fn whole_blocks_have_the_plain_bits() {
    oracle::whole_blocks::<i8>(30);
}

#[test]
fn the_faintest_keys_weigh_nothing() {
    oracle::faintest_keys();
}

#[test]
fn a_ring_matches_the_oracle() {
    EFFORTS.into_iter().for_each(oracle::ring::<i8>);
}

#[test]
fn linear_layers_and_multipliers_are_exact() {
    EFFORTS.into_iter().for_each(|effort| _ = oracle::linear::<i8>(effort));
    oracle::multipliers(200_000);
}

#[test]
fn the_passes_between_products_are_exact() {
    oracle::passes(2000);
}

#[test]
fn the_bits_are_those_of_every_other_processor() {
    assert_eq!(oracle::digest::<i8>(), i8::DIGEST);
}

/// Attends from one query to the most keys allowed, which give `key · scale` as their scores.
/// Returns the 16-bit output, and the exact one.
fn longest(scale: f32, token: impl Fn(usize) -> (i16, i8)) -> (f64, f64) {
    let (keys, values): (Vec<i16>, Vec<i8>) = (0..MAX_KEYS).map(token).unzip();
    let largest = keys.iter().max().unwrap();
    let weights = keys.iter().map(|key| (f64::from(key - largest) * f64::from(scale)).exp());
    let terms = weights.clone().zip(&values).map(|(weight, &value)| weight * f64::from(value));
    let expected = 256.0 * terms.sum::<f64>() / weights.sum::<f64>();

    let digits: Vec<i8> =
        keys.iter().flat_map(|key| [(key / 100) as i8, (key % 100) as i8]).collect();
    let keys = Tensor::new(&digits, Shape::new(1, MAX_KEYS, 2)).unwrap();
    let values = Tensor::new(&values, Shape::new(1, MAX_KEYS, 1)).unwrap();
    let options = Options::new(Multiplier::new(scale).unwrap());
    let attention =
        Attention::new(Tensor::from_heads(&[[[100, 1]]]), keys, values, options).unwrap();
    let mut output = [[[0_i16]]];
    attention.run(TensorMut::from_heads(&mut output), &mut [0; scratch_len(2, 1)]).unwrap();
    (output[0][0][0].into(), expected)
}

#[test]
fn the_longest_rows_neither_overflow_nor_drift() {
    for value in [i8::MIN, 1, i8::MAX] {
        let (found, expected) = longest(0.3, |_| (12_000, value));
        assert_eq!(found, expected);
    }
    let ramp = |key: usize| (key / 256) as i32 as i8 / 2 + 60;
    let cases = [
        // The largest score rises, or falls, by a little in every tile.
        longest(1e-4, |key| ((key / 8) as i16, ramp(key))),
        longest(1e-3, |key| (-((key / 8) as i16), ramp(key))),
        longest(50.0, |key| ((key / 8) as i16, ramp(key))),
        // Each key of the tail weighs less than 15 bits can hold, and together they weigh a third.
        longest(0.01, |key| if key == 0 { (1180, 0) } else { (0, 100) }),
        longest(0.01, |key| if key == MAX_KEYS - 1 { (1180, 0) } else { (0, 100) }),
    ];
    for (found, expected) in cases {
        assert!((found - expected).abs() <= 0.003 * expected.abs() + 1.0, "{found}, {expected}");
    }
}

#[test]
fn a_tail_that_one_tile_rounds_away_stays_within_the_stated_bound() {
    let (found, expected) = longest(0.01, |key| match key {
        0 => (1110, i8::MIN),
        1..TILE => (0, i8::MAX),
        _ => (-12_000, 0),
    });
    assert_eq!(found, -32768.0, "the tail is not the worst case");
    assert!((100.0..0.006 * 32768.0).contains(&(expected - found)), "{expected}");
}

#[test]
fn the_widest_sums_do_not_overflow() {
    let lowest = [i8::MIN; MAX_INPUTS];
    let multipliers = [Multiplier::new(1.0 / (1 << 20) as f32).unwrap()];
    let layer = Linear::new(Matrix::from_row(&lowest), &multipliers).unwrap();
    for (bias, expected) in [(0, 1024), (i32::MAX, 2048), (i32::MIN, -1024)] {
        let (mut output, scratch) = ([0_i16], &mut vec![0; linear_scratch_len(MAX_INPUTS)]);
        let (bias, y) = ([bias], MatrixMut::from_row(&mut output));
        layer.with_bias(&bias).unwrap().apply(Matrix::from_row(&lowest), y, scratch).unwrap();
        assert_eq!(output, [expected]);
    }
}

#[test]
fn sizes_past_the_limits_are_refused() {
    let zeros = [0; MAX_INPUTS + 1];
    let repeated = |rows, cols| {
        Tensor::strided(&zeros, Shape::new(1, rows, cols), Strides { head: 0, row: 0 }).unwrap()
    };
    let refusal = |rows, cols| {
        let keys = repeated(rows, cols);
        let attention =
            Attention::new(repeated(1, cols), keys, keys, Options::new(Multiplier::ONE));
        attention.err().map(|error| error.to_string())
    };
    assert_eq!(refusal(MAX_KEYS, MAX_KEY_DIM), None);
    assert_eq!(
        refusal(65_537, 1).unwrap(),
        "the number of keys is 65537, but can be at most 65536"
    );
    assert_eq!(refusal(1, 1025).unwrap(), "the key width is 1025, but can be at most 1024");

    let layer = Linear::new(Matrix::from_row(&zeros), &[Multiplier::ONE]);
    assert!(matches!(layer, Err(Error::TooLarge { most: MAX_INPUTS, .. })));
    let (mut buffers, mut cursor) = ([zeros; 2], Cursor::EMPTY);
    let [keys, values] =
        buffers.each_mut().map(|all| TensorMut::new(all, Shape::new(1, MAX_KEYS + 1, 1)));
    let cache = KvCache::new(keys.unwrap(), values.unwrap(), &mut cursor);
    assert!(matches!(cache, Err(Error::TooLarge { most: MAX_KEYS, .. })));
}

#[test]
fn too_little_scratch_is_refused_and_changes_nothing() {
    let ones = Tensor::from_heads(&[[[1; 3]]]);
    let attention = Attention::new(ones, ones, ones, Options::new(Multiplier::ONE)).unwrap();
    let (mut output, needed) = ([[[9_i8; 3]]], scratch_len(3, 3) / 4);
    let refusal = attention.run(TensorMut::from_heads(&mut output), &mut vec![0; needed - 1]);
    assert_eq!(refusal, Err(Error::TooShort { what: "the scratch", needed, found: needed - 1 }));
    assert_eq!(output, [[[9; 3]]]);
}

#[test]
fn empty_shapes_give_zeros_or_means() {
    let options = Options::new(Multiplier::ONE);
    let mut output = [[[9_i16; 1]; 5]];
    fixed::Attention::<2, 1>::new().run(&[[[1; 2]; 5]], &[[]], &[[]], &mut output, options);
    assert_eq!(output, [[[0]; 5]]);
    fixed::Attention::<0, 1>::new().run(
        &[[[]; 5]],
        &[[[]; 2]],
        &[[[1], [2]]],
        &mut output,
        options,
    );
    assert_eq!(output, [[[384]; 5]]);
    let layer = fixed::Linear::<0, 5>::new(&[[]; 5], &[Multiplier::ONE; 5]).with_bias(&[3; 5]);
    assert_eq!(layer.apply::<i8>(&[]), [3; 5]);
}

#[test]
fn a_scale_that_is_no_scale_makes_no_multiplier() {
    for scale in [-1.0, f32::NAN, f32::INFINITY] {
        assert_eq!(Multiplier::new(scale), None);
        assert_eq!(Multiplier::for_scores(scale, scale, 4), None);
    }
    for zero in [0.0, -0.0, 1e-40] {
        assert_eq!(Multiplier::new(zero), Some(Multiplier::ZERO));
    }
    assert_eq!(Multiplier::new(1.0), Some(Multiplier::ONE));
    assert_eq!(Multiplier::for_scores(3.0, 2.0, 36), Some(Multiplier::ONE));
    assert!(Multiplier::for_scores(1e30, 1e30, 2).unwrap().to_f32() > 1e37);
}

#[test]
fn a_fixed_cache_steps_as_a_windowed_call_does() {
    let rng = &mut fastrand::Rng::with_seed(1);
    let mut random = || [[(); 7]; 2].map(|head| head.map(|()| [(); 5].map(|()| rng.i8(..))));
    let (queries, [keys, values]) = (random(), random());
    let options = Options::new(Multiplier::for_scores(0.02, 0.02, 5).unwrap());
    let mut whole = [[[0_i16; 5]; 7]; 2];
    let windowed = options.causal().look_back(2);
    fixed::Attention::<5>::new().run(&queries, &[keys], &[values], &mut whole, windowed);

    let mut cache = fixed::KvCache::<1, 3, 5>::new();
    for token in 0..7 {
        let (query, key, value) = (queries.map(|head| head[token]), [keys[token]], [values[token]]);
        let output = cache.try_step(&query, &key, &value, options).unwrap_or_else(|error| {
            assert!(token >= 3 && error == Error::Full { capacity: 3 });
            cache.step::<i16, 2>(&query, &key, &value, options)
        });
        assert_eq!((output, cache.len()), (whole.map(|head| head[token]), 3.min(token + 1)));
    }
}
