//! Worked values, and the limits of sizes and positions.

use attnscope_kernel::*;

const HIDDEN: f32 = f32::NEG_INFINITY;

fn output_of<T: Storage>(attention: Attention<'_, T>) -> Vec<f32> {
    let shape = attention.output_shape();
    let mut output = vec![f32::NAN; shape.elements().unwrap()];
    attention
        .run(TensorMut::new(&mut output, shape).unwrap(), &mut [0.0; MIN_SCRATCH_LEN])
        .unwrap();
    output
}

#[test]
fn inspection_hands_out_each_stage_in_order() {
    let query = Tensor::from_heads(&[[[2.0, 0.0, 0.0, 0.0]]]);
    let keys = Tensor::from_heads(&[[[3.0; 4], [3.0; 4], [5.0; 4]]]);
    let attention = Attention::new(query, keys, keys).unwrap();
    let mut seen = Vec::new();
    let attention = attention.with_options(Options::new().causal().offset(1));
    attention.inspect(0, 0, &mut [0.0; 3], |stage, row| seen.push((stage, row.to_vec()))).unwrap();
    let expected = [
        (Stage::Dots, vec![6.0, 6.0, 10.0]),
        (Stage::Scaled, vec![3.0, 3.0, 5.0]),
        (Stage::Masked, vec![3.0, 3.0, HIDDEN]),
        (Stage::Weights, vec![0.5, 0.5, 0.0]),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn softmax_handles_infinities_and_nan() {
    for backend in Backend::available() {
        let softmax = |mut scores: [f32; 3]| {
            backend.softmax(&mut scores);
            scores
        };
        assert_eq!(softmax([HIDDEN; 3]), [0.0; 3]);
        assert_eq!(softmax([f32::INFINITY, 1e38, f32::INFINITY]), [0.5, 0.0, 0.5]);
        assert_eq!(softmax([f32::MIN, HIDDEN, f32::MIN]), [0.5, 0.0, 0.5]);
        assert_eq!(softmax([f32::MAX, f32::MIN, 0.0]), [1.0, 0.0, 0.0]);
        assert!(softmax([1.0, f32::NAN, HIDDEN]).iter().all(|weight| weight.is_nan()));
    }
}

#[test]
fn the_causal_mask_takes_any_offset() {
    let masked = |offset| {
        let mut scores = [[1.0; 2]; 2];
        causal_mask(MatrixMut::from_rows(&mut scores), offset);
        scores
    };
    assert_eq!(masked(-1), [[HIDDEN, HIDDEN], [1.0, HIDDEN]]);
    assert_eq!(masked(1), [[1.0; 2]; 2]);
    assert_eq!(masked(isize::MAX), [[1.0; 2]; 2]);
    assert_eq!(masked(isize::MIN), [[HIDDEN; 2]; 2]);
}

#[test]
fn extreme_windows_do_not_wrap() {
    let zeros = Tensor::from_heads(&[[[0.0]; 2]]);
    let attention = Attention::new(zeros, zeros, Tensor::from_heads(&[[[2.0], [4.0]]])).unwrap();
    let with = |options| output_of(attention.with_options(options));
    assert_eq!(with(Options::new().offset(isize::MAX)), [3.0; 2]);
    assert_eq!(with(Options::new().offset(isize::MIN)), [3.0; 2]);
    assert_eq!(with(Options::new().offset(isize::MAX).look_back(5)), [0.0; 2]);
    assert_eq!(with(Options::new().offset(isize::MIN).look_ahead(5)), [0.0; 2]);
    assert_eq!(with(Options::new().causal().look_ahead(5)), [2.0, 3.0]);
}

#[test]
fn keys_of_no_width_are_weighted_evenly() {
    let empty = Tensor::<f32>::from_heads(&[[[]; 2]]);
    let attention = Attention::new(empty, empty, Tensor::from_heads(&[[[2.0], [4.0]]])).unwrap();
    assert_eq!(output_of(attention), [3.0; 2]);
}

#[test]
fn rows_of_no_width_may_have_any_stride() {
    let empty = |rows| {
        Tensor::<f32>::strided(&[], Shape::new(1, rows, 0), Strides { head: 0, row: usize::MAX })
    };
    let values = Tensor::from_heads(&[[[2.0], [4.0], [6.0], [8.0]]]);
    let attention = Attention::new(empty(16).unwrap(), empty(4).unwrap(), values).unwrap();
    let mut output = [[[0.0]; 16]];
    attention.run(TensorMut::from_heads(&mut output), &mut [0.0; scratch_len(0, 1)]).unwrap();
    assert_eq!(output, [[[5.0]; 16]]);
}

#[test]
fn f16_sums_may_pass_65504() {
    let zeros = [[[f16::ZERO; 8]; 600]];
    let values = [[[f16::MAX; 8]; 600]];
    let query = Tensor::from_heads(&[[[0.0; 8]]]);
    let attention = Attention::new(query, Tensor::from_heads(&zeros), Tensor::from_heads(&values));
    assert!(output_of(attention.unwrap()).iter().all(|mean| (mean - 65504.0).abs() < 0.5));
}

#[test]
fn tiles_that_a_mask_hides_are_never_read() {
    let (mut values, mut allowed) = ([[[f32::NAN]; 4096]], [[[false; 4096]]]);
    values[0][..2048].fill([5.0]);
    allowed[0][0][0] = true;
    let (query, keys) = (Tensor::from_heads(&[[[0.0]]]), Tensor::from_heads(&[[[0.0]; 4096]]));
    let attention = Attention::new(query, keys, Tensor::from_heads(&values)).unwrap();
    let mask = Mask::Boolean(Tensor::from_heads(&allowed));
    assert_eq!(output_of(attention.with_mask(mask).unwrap()), [5.0]);
    assert_eq!(output_of(attention.with_options(Options::new().causal().offset(0))), [5.0]);
}

/// With keys and values of 0 and 1, each query's output is the logistic function of it.
#[test]
fn a_block_of_queries_keeps_the_precision_of_small_weights() {
    let queries: Vec<f32> = (0..64_000).map(|step| step as f32 / -800.0).collect();
    let (shape, pair) = (Shape::new(1, queries.len(), 1), Tensor::from_heads(&[[[0.0], [1.0]]]));
    let attention = Attention::new(Tensor::new(&queries, shape).unwrap(), pair, pair).unwrap();
    for backend in Backend::available() {
        let mut output = vec![0.0; queries.len()];
        let attention = attention.with_options(Options::new().backend(backend));
        let view = TensorMut::new(&mut output, shape).unwrap();
        attention.run(view, &mut [0.0; scratch_len(1, 1)]).unwrap();
        for (&query, found) in queries.iter().zip(output) {
            let (x, found) = (f64::from(query), f64::from(found));
            // Scaling a score rounds it, which moves its weight by that share of the score.
            let bound = 1e-6 + 1e-7 * x.abs();
            assert!((found * (1.0 + (-x).exp()) - 1.0).abs() < bound, "{backend}: {query}");
        }
    }
}

#[test]
fn a_long_softmax_sums_to_one() {
    for backend in Backend::available() {
        let mut scores = vec![-0.3; 65_536];
        scores[0] = 0.0;
        backend.softmax(&mut scores);
        let sum: f64 = scores.into_iter().map(f64::from).sum();
        assert!((sum - 1.0).abs() < 3e-5, "{backend}: {sum}");
    }
}
