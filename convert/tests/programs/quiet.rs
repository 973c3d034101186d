//! A quiet input in integers is right, or is out of range.

use attnscope_convert::conversion::{Options, Precision, convert};
use attnscope_convert::graph::{Id, Reduce, Tensor, of};
use attnscope_convert::samples::Samples;

use crate::networks::{CHANNELS, FRAMES};
use crate::support::{Function, Net, changed, error_on, graph_of, in_integers, samples};

/// Ways to scale `[FRAMES, CHANNELS]` up, whatever its loudness.
const LEVELLERS: [Function; 4] = [
    |net, x| {
        let x = net.transpose(x, &[1, 0]);
        let mean = net.graph.reduce(Reduce::Mean, x, 1..2).unwrap();
        let squares = net.of((of(x) - mean) * (of(x) - mean));
        let variance = net.graph.reduce(Reduce::Mean, squares, 1..2).unwrap();
        let x = net.of((of(x) - mean) / (of(variance) + 1e-12).pow(0.5));
        net.transpose(x, &[1, 0])
    },
    |net, x| {
        let sizes = net.of(of(x).abs());
        let peak = net.graph.reduce(Reduce::Max, sizes, 0..2).unwrap();
        net.of(of(x) / peak)
    },
    |net, x| {
        let sizes = net.of(of(x).abs());
        let mean = net.graph.reduce(Reduce::Mean, sizes, 0..2).unwrap();
        net.of(of(x) / (of(mean) + 1e-7))
    },
    |_, x| x,
];

#[test]
fn a_quiet_input_is_right_or_out_of_range_and_is_refused_only_if_the_network_scales_it_up() {
    for (kind, level) in LEVELLERS.iter().enumerate() {
        let mut net = Net::new(kind as u64);
        let x = net.input(&[FRAMES, CHANNELS]);
        let (levelled, is_levelled) = (level(&mut net, x), kind < 3);
        let y = net.linear(levelled, 4);
        let graph = net.finish(&[y]);
        let converted = in_integers(&graph, samples(&graph, 64, 1)).unwrap();
        for halvings in 0..20 {
            let test = changed(samples(&graph, 24, 2), |_, x| x / 2_f32.powi(halvings));
            let (error, out_of_range) = error_on(&graph, &converted, &test);
            let case =
                format!("{kind}, {halvings} halvings: {error:?}, {out_of_range} out of range");
            assert!(!is_levelled || error.whole < 0.05, "{case}");
            assert!(out_of_range == 0 || is_levelled && halvings > 3, "{case}");
        }
        if kind == 0 {
            // One channel may be quiet by itself, even so quiet that it rounds to zeros.
            for gain in [2e-3, 1e-5] {
                let quiet = |at: usize, x: f32| if at % CHANNELS == 1 { x * gain } else { x };
                assert_eq!(
                    error_on(&graph, &converted, &changed(samples(&graph, 8, 2), quiet)).1,
                    8
                );
            }
        } else if kind == 2 {
            let silence = changed(samples(&graph, 1, 2), |_, x| x * 0.0);
            assert!(!matches!(
                converted.network.run(&silence[0], &mut ()).unwrap().out_of_range,
                Some(0)
            ));
        }
    }
}

/// Ways to scale each column of `[FRAMES, CHANNELS]` up by itself, of which none is a norm.
const COLUMN_LEVELLERS: [Function; 5] = [
    |net, x| {
        let peak = column_peak(net, x);
        net.of(of(x) / (of(peak) + 1e-8))
    },
    |net, x| {
        let peak = column_peak(net, x);
        net.of(of(x) * of(peak).pow(-1.0))
    },
    |net, x| {
        let peak = column_peak(net, x);
        net.of((of(peak) + 1e-8).log())
    },
    |net, x| {
        let [least, most] =
            [Reduce::Min, Reduce::Max].map(|how| net.graph.reduce(how, x, 0..1).unwrap());
        net.of((of(x) - least) / (of(most) - least + 1e-8))
    },
    |net, x| {
        let squares = net.of(of(x) * x);
        let power = net.graph.reduce(Reduce::Mean, squares, 0..1).unwrap();
        net.of(of(x) / (of(power).sqrt() + 1e-3))
    },
];

fn column_peak(net: &mut Net, x: Id) -> Id {
    let sizes = net.of(of(x).abs());
    net.graph.reduce(Reduce::Max, sizes, 0..1).unwrap()
}

#[test]
fn one_quiet_channel_is_right_or_out_of_range_wherever_it_is_scaled_up() {
    for (kind, level) in COLUMN_LEVELLERS.iter().enumerate() {
        let graph = graph_of(kind, &[4 * FRAMES, CHANNELS], *level);
        let converted = in_integers(&graph, samples(&graph, 64, 1)).unwrap();
        for (halvings, offset) in (0..16).flat_map(|it| [(it, 0.0), (it, 0.7)]) {
            let quiet = |at: usize, x: f32| match at % CHANNELS {
                1 => x / 2_f32.powi(halvings) + offset,
                _ => x,
            };
            let (error, out_of_range) =
                error_on(&graph, &converted, &changed(samples(&graph, 24, 2), quiet));
            let case = format!(
                "{kind}, {halvings} halvings about {offset}: {error:?}, {out_of_range} out of range"
            );
            assert!(error.whole < 0.05, "{case}");
            assert!(out_of_range == 0 || halvings > 1, "{case}");
        }
    }
}

#[test]
fn a_divisor_that_is_never_small_takes_any_quiet_input() {
    let mut net = Net::new(1);
    let x = net.input(&[FRAMES, CHANNELS]);
    let peak = column_peak(&mut net, x);
    let y = net.of(of(x) / (of(peak) + 0.5));
    let graph = net.finish(&[y]);
    let converted = in_integers(&graph, samples(&graph, 64, 1)).unwrap();
    for gain in [0.1, 1e-3, 0.0] {
        let test = changed(samples(&graph, 8, 2), |_, x| x * gain);
        assert_eq!(error_on(&graph, &converted, &test).1, 0, "{gain}");
    }
}

/// Makes some frames, or one channel, of raw `[1, FRAMES, CHANNELS]` this many times as loud as the rest.
fn hushed(samples: Vec<Vec<Tensor>>, is_frames: bool, gain: f32, offset: f32) -> Vec<Vec<Tensor>> {
    changed(samples, |at, x| match is_frames {
        true if at / CHANNELS >= FRAMES - 3 => 300.0 * x * gain,
        false if at % CHANNELS == 1 => 300.0 * x * gain + offset,
        _ => 300.0 * x,
    })
}

#[test]
fn silence_in_the_example_lets_silence_through_but_nothing_that_is_only_quiet() {
    let after_a_product: Function = |net, x| {
        let weights = net.random(&[CHANNELS, 8], 0.5);
        let y = net.matmul(x, weights);
        net.norm(y)
    };
    let over_time: Function = |net, x| {
        let x = net.transpose(x, &[0, 2, 1]);
        net.norm(x)
    };
    let by_peak: Function = |net, x| {
        let sizes = net.of(of(x).abs());
        let peak = net.graph.reduce(Reduce::Max, sizes, 2..3).unwrap();
        net.of(of(x) / (of(peak) + 0.5))
    };
    // Whether it is frames that are silent, what a silent channel stays at, and whether it is a stream.
    let cases = [
        (Net::norm as Function, true, 0.0, false),
        (Net::norm, true, 0.0, true),
        (after_a_product, true, 0.0, false),
        (by_peak, true, 0.0, false),
        (over_time, false, 0.0, false),
        (over_time, false, 64.0, false),
    ];
    for (kind, (level, is_frames, offset, stream)) in cases.into_iter().enumerate() {
        let graph = graph_of(kind, &[1, FRAMES, CHANNELS], level);
        let hushed =
            |count, seed, gain| hushed(samples(&graph, count, seed), is_frames, gain, offset);
        let inputs = [hushed(48, 1, 1.0), hushed(16, 2, 0.0)].concat();
        let example = Samples { inputs, outputs: vec![None], labels: None };
        let options = Options { precision: Precision::Int8, max_error: None, stream };
        let converted = convert(&graph, &example, "test", options).unwrap();
        for gain in (0..20).map(|halvings| 0.5_f32.powi(halvings)).chain([0.0]) {
            let (error, out_of_range) = error_on(&graph, &converted, &hushed(24, 3, gain));
            let case = format!("{kind}, a gain of {gain}: {error:?}, {out_of_range} out of range");
            assert!(error.whole < 0.05, "{case}");
            assert!(out_of_range == 0 || 0.0 < gain && gain < 0.25, "{case}");
        }
    }
}

/// Functions of `[4 * FRAMES, CHANNELS]` that make as much of a quiet input as of a loud one.
const DECISIONS: [Function; 4] = [
    |net, x| {
        let x = net.reshape(x, &[1, 4 * FRAMES * CHANNELS]);
        net.graph.reduce(Reduce::ArgMax, x, 1..2).unwrap()
    },
    |net, x| {
        let mean = net.graph.reduce(Reduce::Mean, x, 0..1).unwrap();
        net.of(of(x).below(mean).choose(0.0, 1.0))
    },
    |net, x| net.of((of(x) * 200.0).tanh()),
    // One close decision is no sign that the input is quiet.
    |net, x| {
        let x = net.reshape(x, &[1, 4 * FRAMES * CHANNELS]);
        let logit = net.linear(x, 1);
        net.of(of(logit).below(0.0))
    },
];

#[test]
fn a_decision_on_a_quiet_input_is_right_or_out_of_range_and_a_close_one_on_a_loud_input_passes() {
    for (kind, decide) in DECISIONS.iter().enumerate() {
        let graph = graph_of(kind, &[4 * FRAMES, CHANNELS], *decide);
        let converted = in_integers(&graph, samples(&graph, 128, 1)).unwrap();
        assert_eq!(error_on(&graph, &converted, &samples(&graph, 1000, 2)).1, 0, "{kind}");
        for halvings in 0..if kind == 2 { 10 } else { 16 } {
            let test = changed(samples(&graph, 100, 3), |_, x| x / 2_f32.powi(halvings));
            let (error, out_of_range) = error_on(&graph, &converted, &test);
            assert!(
                error.whole < 0.1,
                "{kind}, {halvings} halvings: {error:?}, {out_of_range} out of range"
            );
        }
    }
}
