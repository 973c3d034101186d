//! The integer kernel on 16-bit activations: its oracle, its extremes, and its refusals.

use attnscope_kernel::int8::*;
use attnscope_kernel::{Shape, Stage, Tensor};

use crate::EFFORTS;
use crate::oracle::int8::Number;
use crate::oracle::{Effort, int8 as oracle};

#[test]
fn attention_matches_the_oracle_with_and_without_a_bias() {
    EFFORTS.into_iter().for_each(|effort| _ = oracle::attention::<i16>(effort));
    oracle::attention::<i16>(Effort { cases: 60, rows: 140, width: 256 });
}

#[test]
fn whole_blocks_have_the_plain_bits() {
    oracle::whole_blocks::<i16>(30);
}

#[test]
fn a_ring_matches_the_oracle() {
    EFFORTS.into_iter().for_each(oracle::ring::<i16>);
}

#[test]
fn linear_layers_are_exact() {
    EFFORTS.into_iter().for_each(|effort| _ = oracle::linear::<i16>(effort));
    oracle::linear::<i16>(Effort { cases: 40, rows: 120, width: 400 });
}

#[test]
fn the_bits_are_those_of_every_other_processor() {
    assert_eq!(oracle::digest::<i16>(), i16::DIGEST);
}

#[test]
fn the_largest_sums_and_scores_do_not_overflow() {
    oracle::largest_sums(&[0, 1, 511, 512, 768, 769, 65_536]);
    oracle::largest_scores();
}

#[test]
fn inspection_shows_exact_dot_products_and_then_the_bias() {
    let query = Tensor::from_heads(&[[[1000_i16, -3]]]);
    let keys = Tensor::from_heads(&[[[2, 1], [-1, 0], [5, 5]]]);
    let bias = Tensor::from_heads(&[[[-3, 40, i16::MIN]]]);
    let options = Options::new(Multiplier::power_of_two(-10));
    let attention = Attention::for_queries(query, keys, keys, options).unwrap();
    let attention = attention.with_bias(bias, Multiplier::power_of_two(-4)).unwrap();
    let mut stages = Vec::new();
    let observe = |stage, row: &[i32]| stages.push((stage, row.to_vec()));
    attention.inspect(0, 0, &mut [0; 3], &mut [0; 2], observe).unwrap();

    assert_eq!(stages[0], (Stage::Dots, vec![1997, -1000, 4985]));
    let (stage, masked) = &stages[1];
    let scores = [0, 1].map(|key| masked[key] as f32 * attention.score_scale().to_f32());
    assert_eq!(scores, [1997.0 / 1024.0 - 3.0 / 16.0, 2.5 - 1000.0 / 1024.0]);
    assert_eq!((*stage, masked[2], stages[2].1[2]), (Stage::Masked, i32::MIN, 0));
}

#[test]
fn wide_keys_and_unfit_biases_are_refused() {
    let refusal = |dim: usize, scores, bias: Shape, unit| {
        let (queries, keys) = (vec![0_i16; 2 * dim], vec![0; 3 * dim]);
        let queries = Tensor::new(&queries, Shape::new(1, 2, dim)).unwrap();
        let keys = Tensor::new(&keys, Shape::new(1, 3, dim)).unwrap();
        let entries = vec![0; bias.elements().unwrap()];
        let [scores, unit] = [scores, unit].map(Multiplier::power_of_two);
        let attention = Attention::for_queries(queries, keys, keys, Options::new(scores));
        let biased = attention.and_then(|a| a.with_bias(Tensor::new(&entries, bias)?, unit));
        biased.err().map(|error| error.to_string()).unwrap_or_default()
    };
    let whole = Shape::new(1, 2, 3);
    assert_eq!(refusal(256, -10, whole, 5), "");
    assert_eq!(refusal(257, -20, whole, 0), "the key width is 257, but can be at most 256");
    assert_eq!(
        refusal(4, -20, Shape::new(1, 2, 2), 0),
        "the bias's number of keys is 2, but must be 3"
    );
    let coarse = "the largest score that the scales allow is 2097152, but can be at most 1048576";
    assert_eq!(refusal(256, -9, whole, 5), coarse);
    assert_eq!(refusal(256, -10, whole, 6), coarse);
}

#[test]
fn multipliers_are_made_from_integers_at_the_ends_of_their_range() {
    assert_eq!(Multiplier::ratio(1, 0), None);
    assert_eq!(Multiplier::ratio(0, 7), Some(Multiplier::ZERO));
    assert_eq!(Multiplier::ratio(u32::MAX, u32::MAX), Some(Multiplier::ONE));
    assert_eq!(Multiplier::ratio(u32::MAX, 1), Some(Multiplier::power_of_two(32)));
    assert_eq!(Multiplier::ratio(1, u32::MAX), Some(Multiplier::power_of_two(-32)));
    assert_eq!(Multiplier::new(0.125), Some(Multiplier::power_of_two(-3)));
    let [least, most] = [i32::MIN, i32::MAX].map(Multiplier::power_of_two);
    assert_eq!([least.times(least), most.times(most)], [least, most]);
    assert_eq!(most.times(Multiplier::ZERO), Multiplier::ZERO);
}
