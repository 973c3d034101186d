//! 16-bit inputs at the ends of their range, where a careless sum would overflow.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::int8::*;
use attnscope_kernel::{Matrix, MatrixMut, Shape, Strides, Tensor, TensorMut};

use super::multiplier::exact;
use crate::oracle::naive;

/// Layers of each of these widths, whose products are all the largest or all the smallest.
pub fn largest_sums(widths: &[usize]) {
    for &inputs in widths {
        let (input, scratch) = (vec![i16::MIN; inputs], &mut vec![7; linear_scratch_len(inputs)]);
        // With 511 inputs, the first bias is the largest that 32 bits have room for.
        let biases = [(1 << 22) - 1, 1 << 22, i32::MAX, i32::MIN];
        for (weight, bias) in [i8::MIN, i8::MAX].into_iter().flat_map(|w| biases.map(|b| (w, b))) {
            // From those that saturate the output to those that leave nothing of the sum.
            let multipliers = [100, 0, -17, -24, -35, -90].map(Multiplier::power_of_two);
            let sum = inputs as i64 * i64::from(i16::MIN) * i64::from(weight) + i64::from(bias);
            let expected = multipliers.map(|multiplier| exact(sum, multiplier) as i16);

            let (weights, biases) = (vec![weight; inputs], [bias; 6]);
            let layer = Linear::new(Matrix::strided(&weights, 6, inputs, 0).unwrap(), &multipliers);
            let layer = layer.unwrap().with_bias(&biases).unwrap().for_input();
            let (input, mut found) = (Matrix::strided(&input, 5, inputs, 0).unwrap(), [[7; 6]; 5]);
            layer.apply(input, MatrixMut::from_rows(&mut found), scratch).unwrap();
            assert_eq!(found, [expected; 5], "{inputs} weights of {weight}, and a bias of {bias}");
        }
    }
}

/// Scores as far apart as they can be, within a tile and between tiles, at scales from those where
/// the gap hardly counts to those where a gap of 1 leaves no weight.
pub fn largest_scores() {
    const KEYS: usize = 258;
    // The first tile has only the lowest score. The largest is in the last, just over the second's.
    let level = |key| match key {
        128 | 256 => -127,
        257 => i8::MIN,
        _ => i8::MAX,
    };
    let values: Vec<i8> = (0..KEYS).map(|key| if key == 257 { 100 } else { -20 }).collect();
    let bias: Vec<i16> = (0..KEYS).map(|key| i16::from(level(key).signum()) * -i16::MAX).collect();
    for (dim, rows) in [(128, 1), (129, 1), (256, 1), (256, 4)] {
        let queries = vec![i16::MIN; dim];
        let queries =
            Tensor::strided(&queries, Shape::new(1, rows, dim), Strides { head: 0, row: 0 });
        let keys: Vec<i8> = (0..KEYS * dim).map(|at| level(at / dim)).collect();
        let [keys, values] = [(&keys, dim), (&values, 1)]
            .map(|(data, cols)| Tensor::new(data, Shape::new(1, KEYS, cols)).unwrap());
        let scales = [-50, -38, -35, -32, -29, -27, -26, -25, -22, -11, 0, 3, 40];
        for scale in scales.map(Multiplier::power_of_two).into_iter().chain([Multiplier::ZERO]) {
            let attention =
                Attention::for_queries(queries.unwrap(), keys, values, Options::new(scale));
            let attention = attention.unwrap();
            let dots =
                |key| f64::from(level(key)) * -32768.0 * dim as f64 * f64::from(scale.to_f32());
            check(attention, values, dots);
            if scale.to_f32() < 1e-3 {
                let entries = Tensor::new(&bias, Shape::new(1, 1, KEYS)).unwrap();
                let biased = attention.with_bias(entries, Multiplier::power_of_two(-14)).unwrap();
                check(biased, values, |key| dots(key) + f64::from(bias[key]) / 16384.0);
            }
        }
    }
}

/// Holds the last query's weights and output to the softmax of these scores.
fn check(attention: Attention<'_, i16>, values: Tensor<'_, i8>, score: impl Fn(usize) -> f64) {
    let (shape, scale) = (attention.weights_shape(), attention.score_scale());
    let weights = naive::softmax((0..shape.cols).map(score));
    let (mut row, scratch) = (vec![7; shape.cols], &mut vec![7; scratch_len(256, 1)]);
    attention.weights(0, shape.rows - 1, &mut row, scratch).unwrap();
    for (&found, weight) in row.iter().zip(&weights) {
        let expected = weight * f64::from(WEIGHT_ONE);
        let error = (f64::from(found) - expected).abs();
        assert!(error <= 1.0 + 1e-3 * expected, "{found}, {expected}: {scale:?}");
    }

    let mut output = vec![7_i16; shape.rows];
    attention.run(TensorMut::new(&mut output, attention.output_shape()).unwrap(), scratch).unwrap();
    let terms =
        weights.iter().enumerate().map(|(key, w)| w * f64::from(values.head(0).row(key)[0]));
    let (found, expected) = (f64::from(output[shape.rows - 1]), 256.0 * terms.sum::<f64>());
    assert!(
        (found - expected).abs() <= 0.003 * expected.abs() + 1.0,
        "{found}, {expected}: {scale:?}"
    );
}
