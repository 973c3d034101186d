//! What is fused, what is left out, and how little memory and flash a program takes.

use attnscope_convert::conversion::Precision;
use attnscope_convert::graph::{Id, Reduce, Window, of};
use attnscope_model::internal::format::{Detail, Framing};

use crate::networks::{CHANNELS, FRAMES, WIDTH, classifier};
use crate::support::{Net, changed, convert_on, error_on, in_floats, jobs, samples};

/// The operations between the input and the output of a function of `[3, 7]`.
fn jobs_of(function: fn(&mut Net, Id) -> Id) -> Vec<String> {
    let mut net = Net::new(1);
    let x = net.input(&[3, 7]);
    let y = function(&mut net, x);
    let jobs = jobs(&in_floats(&net.finish(&[y])));
    jobs[1..jobs.len() - 1].to_vec()
}

#[test]
fn an_activation_is_one_operation_however_it_is_spelled() {
    assert_eq!(jobs_of(Net::gelu), ["gelu"]);
    assert_eq!(jobs_of(|net, x| net.of(of(x) / ((-of(x)).exp() + 1.0))), ["silu"]);
    assert_eq!(
        jobs_of(|net, x| net.of(of(x) * (of(x) + 3.0).max(0.0).min(6.0) / 6.0)),
        ["hard swish"]
    );
    let tanh = |net: &mut Net, x| {
        net.of(0.5 * of(x) * (1.0 + (0.797_884_6 * (of(x) + 0.044_715 * of(x).pow(3.0))).tanh()))
    };
    assert_eq!(jobs_of(tanh), ["gelu tanh"]);
}

#[test]
fn what_only_looks_like_an_activation_on_the_example_is_kept_as_it_is() {
    assert_eq!(jobs_of(|net, x| net.of(of(x).max(0.0).min(1e6))), ["relu", "min"]);
}

#[test]
fn a_norm_is_one_operation_however_it_is_spelled() {
    assert_eq!(jobs_of(Net::norm), ["norm"]);
    let keras = |net: &mut Net, x| {
        let (mean, squares, gain) = (net.mean(x), net.of(of(x) * x), net.random(&[7], 1.0));
        let mean_square = net.mean(squares);
        let factor = net.of(1.0 / (of(mean_square) - of(mean) * mean + 1e-3).sqrt() * gain);
        net.of(of(x) * factor + (0.5 - of(mean) * factor))
    };
    assert_eq!(jobs_of(keras), ["norm"]);
    let rms = |net: &mut Net, x| {
        let squares = net.of(of(x).pow(2.0));
        let sum = net.graph.reduce(Reduce::Sum, squares, 1..2).unwrap();
        net.of(of(x) * (of(sum) + 1e-6).pow(-0.5))
    };
    assert_eq!(jobs_of(rms), ["norm"]);
}

#[test]
fn an_epsilon_outside_the_root_is_not_taken_for_one_inside() {
    let outside = |net: &mut Net, x| {
        let squares = net.of(of(x) * x);
        let mean = net.mean(squares);
        net.of(of(x) / (of(mean).sqrt() + 1e-6))
    };
    assert!(!jobs_of(outside).contains(&"norm".into()));
}

#[test]
fn constants_for_each_channel_are_folded_into_the_layer_before_them() {
    let folded = |net: &mut Net, x| {
        let (y, mean, gain) =
            (net.linear(x, 6), net.random(&[2, 3, 1], 1.0), net.random(&[2, 3, 1], 1.0));
        let y = net.transpose(y, &[1, 0]);
        let y = net.reshape(y, &[2, 3, 3]);
        let y = net.of((of(y) - mean) * gain + 0.5);
        net.transpose(y, &[2, 0, 1])
    };
    assert_eq!(jobs_of(folded), ["linear"]);
}

#[test]
fn a_transposition_of_more_axes_than_an_operation_has_is_still_right() {
    let mut net = Net::new(1);
    let x = net.input(&[2, 3, 2, 4, 3, 2]);
    let y = net.transpose(x, &[5, 3, 1, 4, 2, 0]);
    let graph = net.finish(&[y]);
    assert_eq!(error_on(&graph, &in_floats(&graph), &samples(&graph, 2, 7)).0.whole, 0.0);
}

#[test]
fn the_last_block_computes_only_the_token_that_the_head_reads() {
    let converted = in_floats(&classifier(1, true));
    let (tokens, layer) = (FRAMES + 1, WIDTH * WIDTH);
    let for_each_query = 6 * layer + 2 * tokens * WIDTH;
    let blocks = 2 * tokens * 2 * layer + (tokens + 1) * for_each_query;
    let multiply_adds: usize = converted.image.costs.iter().map(|cost| cost.multiply_adds).sum();
    assert_eq!(multiply_adds, FRAMES * CHANNELS * WIDTH + blocks + WIDTH * 4);
}

#[test]
fn results_share_the_arena_and_only_used_operators_are_listed() {
    let converted = in_floats(&classifier(1, true));
    // The stream, and beside it a norm with its queries, keys and values.
    assert_eq!(converted.network.outline().header().arena as usize, 5 * (FRAMES + 1) * WIDTH);
    let mut names = Vec::from_iter(
        converted.network.operators(Detail::Outputs).iter().map(|operator| operator.name()),
    );
    assert_eq!(names[0], "LINEAR", "the busiest is found first");
    names.sort_unstable();
    assert_eq!(
        names,
        ["ACTIVATION", "ARITHMETIC", "ATTENTION", "COPY", "INPUT", "LINEAR", "NORM", "OUTPUT"]
    );
}

#[test]
fn tokens_are_traced_to_their_frames() {
    let mut net = Net::new(1);
    let (x, weights) =
        (net.input(&[1, CHANNELS, 1, 20]), net.random(&[WIDTH, CHANNELS, 1, 5], 0.2));
    let window = Window { size: [1, 5], stride: [1, 3], dilation: [1, 1], padding: [0, 2] };
    let tokens = net.graph.conv(x, weights, window, 1, [1, 7]).unwrap();
    let tokens = net.reshape(tokens, &[WIDTH, 7]);
    let (tokens, class) = (net.transpose(tokens, &[1, 0]), net.random(&[1, WIDTH], 1.0));
    let tokens = net.graph.concat(&[class, tokens], 0).unwrap();
    let y = net.block(tokens, true);
    let converted = in_floats(&net.finish(&[y]));
    let framing = Framing { axis: 3, class_tokens: 1, kernel: 5, stride: 3, padding: 2 };
    assert_eq!(converted.network.outline().header().framing, framing);
}

#[test]
fn a_layer_that_f16_would_spoil_stays_in_f32() {
    let mut net = Net::new(2);
    let (x, weights) = (net.input(&[FRAMES, CHANNELS]), net.random(&[CHANNELS, CHANNELS], 0.5));
    // The stem's bias cancels a large offset, which rounded weights would not.
    let offset = net.graph.floats(&[1, CHANNELS], |_| 300.0).unwrap();
    let (product, bias) = (net.matmul(x, weights), net.matmul(offset, weights));
    let frames = net.of(of(product) - bias);
    let y = net.classify(frames, true, 4);
    let graph = net.finish(&[y]);
    let raw = |seed| changed(samples(&graph, 16, seed), |_, x| x + 300.0);
    let converted = convert_on(&graph, raw(1), Precision::F16, 0.01).unwrap();
    assert_eq!(converted.rounding.as_ref().unwrap().widened, [1]);
    assert!(error_on(&graph, &converted, &raw(2)).0.whole < 0.005);
    assert!(
        converted.image.bytes.len() < in_floats(&classifier(2, true)).image.bytes.len() * 3 / 4
    );
}
