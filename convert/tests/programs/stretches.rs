//! A quiet stretch of a signal is right in integers, or is out of range, whatever silence the example has.

use attnscope_convert::conversion::{Converted, Options, Precision, convert};
use attnscope_convert::graph::{Graph, Id, Kind, Reduce, Tensor, Window, of};
use attnscope_convert::measure::distance_among;
use attnscope_convert::samples::Samples;
use fastrand::Rng;

use crate::support::{Function, Net, changed, error_on, in_integers, plain, samples};

/// The values of a signal, which are in raw units.
const LEN: usize = 240;
const LOUDNESS: f32 = 3000.0;

/// `[frames, 8]`, from windows of 10 values that are 5 apart. It has no bias.
fn convolve(net: &mut Net, x: Id, padding: usize) -> Id {
    let window = Window { size: [1, 10], stride: [1, 5], dilation: [1, 1], padding: [0, padding] };
    let frames = (LEN + 2 * padding - 10) / 5 + 1;
    let (x, weights) = (net.reshape(x, &[1, 1, 1, LEN]), net.random(&[8, 1, 1, 10], 0.3));
    let y = net.graph.conv(x, weights, window, 1, [1, frames]).unwrap();
    let y = net.reshape(y, &[8, frames]);
    net.transpose(y, &[1, 0])
}

fn levelled(net: &mut Net, x: Id) -> Id {
    let y = convolve(net, x, 0);
    net.norm(y)
}

/// With no bias after the norm, so that silence stays zero.
fn levelled_plainly(net: &mut Net, x: Id) -> Id {
    let y = convolve(net, x, 0);
    let squares = net.of(of(y).pow(2.0));
    let power = net.mean(squares);
    net.of(of(y) / (of(power) + 1e-5).sqrt())
}

fn power(net: &mut Net, x: Id) -> Id {
    let frames = net.reshape(x, &[LEN / 20, 20]);
    let squares = net.of(of(frames) * frames);
    net.mean(squares)
}

/// Networks that scale stretches of `[LEN]` up.
const NETWORKS: &[(&str, Function)] = &[
    ("frames", levelled),
    ("padded frames", |net, x| {
        let y = convolve(net, x, 7);
        net.norm(y)
    }),
    ("two layers", |net, x| {
        let (y, weights) = (levelled_plainly(net, x), net.random(&[8, 8], 0.3));
        let y = net.gelu(y);
        let y = net.matmul(y, weights);
        net.norm(y)
    }),
    ("mean of frames", |net, x| {
        let y = levelled(net, x);
        let y = net.gelu(y);
        let y = net.graph.reduce(Reduce::Mean, y, 0..1).unwrap();
        net.linear(y, 4)
    }),
    ("largest of frames", |net, x| {
        let y = levelled(net, x);
        let y = net.linear(y, 8);
        net.graph.reduce(Reduce::Max, y, 0..1).unwrap()
    }),
    ("gathered frames", |net, x| {
        let ids = net.graph.floats(&[29, 16], |at| (at / 16 * 8 + at % 16) as f32).unwrap();
        let ids = net.graph.cast(ids, Kind::Integer).unwrap();
        let frames = net.graph.gather(x, ids, 0).unwrap();
        net.norm(frames)
    }),
    ("peaks", |net, x| {
        let frames = net.reshape(x, &[LEN / 20, 20]);
        let sizes = net.of(of(frames).abs());
        let peaks = net.graph.reduce(Reduce::Max, sizes, 1..2).unwrap();
        net.of(of(frames) / (of(peaks) + 1.0))
    }),
    ("log of size", |net, x| {
        let frames = net.reshape(x, &[LEN / 20, 20]);
        let sizes = net.of(of(frames).abs());
        let sizes = net.mean(sizes);
        net.of((of(sizes) + 1.0).log())
    }),
    ("log of power", |net, x| {
        let power = power(net, x);
        net.of((of(power) + 1e5).log())
    }),
    ("root of power", |net, x| {
        let power = power(net, x);
        net.of(of(power).sqrt())
    }),
    ("patches", |net, x| {
        let x = net.reshape(x, &[5, 3, 4, 4]);
        let x = net.transpose(x, &[0, 2, 1, 3]);
        let x = net.reshape(x, &[20, 12]);
        net.norm(x)
    }),
];

fn graph_of(network: Function) -> Graph {
    let mut net = Net::new(1);
    let x = net.input(&[LEN]);
    let y = network(&mut net, x);
    net.finish(&[y])
}

/// Signals with a pause of up to `most` values somewhere, which is `gain` times as loud as the rest.
fn with_pauses(graph: &Graph, count: usize, seed: u64, most: usize, gain: f32) -> Vec<Vec<Tensor>> {
    let mut rng = Rng::with_seed(seed);
    let pause = |sample| {
        let len = rng.usize(most / 2..=most);
        let start = rng.usize(..=LEN - len);
        let gain = |at| if (start..start + len).contains(&at) { gain } else { 1.0 };
        changed(vec![sample], |at, x| LOUDNESS * x * gain(at))
    };
    samples(graph, count, seed).into_iter().flat_map(pause).collect()
}

/// A gain for each halving of the loudness, down to far less than one count.
fn gains() -> impl Iterator<Item = f32> {
    (0..18).map(|halvings| 0.5_f32.powi(halvings))
}

/// How many samples are out of range though they are right. One that has silence may truly be wrong,
/// where a window holds only the last value before a pause, and that value is nearly zero.
fn false_alarms(graph: &Graph, converted: &Converted, samples: &[Vec<Tensor>]) -> usize {
    let all = Vec::from_iter(samples.iter().map(|sample| plain(graph, sample).remove(0)));
    let is_false = |&(sample, wanted): &(&Vec<Tensor>, &Tensor)| {
        let answer = converted.network.run(sample, &mut ()).unwrap();
        answer.out_of_range.is_some()
            && distance_among(&[&answer.outputs[0]], &[wanted], &Vec::from_iter(&all)).whole < 0.025
    };
    samples.iter().zip(&all).filter(is_false).count()
}

#[test]
fn no_pause_in_the_example_lets_a_quiet_stretch_be_wrong_with_a_good_status() {
    for (name, network) in NETWORKS {
        let graph = graph_of(*network);
        // With no pauses, with silent ones, and with noise in them.
        for noise in [1.0, 0.0, 0.05] {
            let converted = in_integers(&graph, with_pauses(&graph, 64, 1, 100, noise)).unwrap();
            let ordinary = with_pauses(&graph, 64, 2, 100, noise);
            assert_eq!(
                false_alarms(&graph, &converted, &ordinary),
                0,
                "{name}, with pauses at {noise}"
            );
            for (len, gain) in
                [30, 220].into_iter().flat_map(|len| gains().map(move |it| (len, it)))
            {
                let (error, _) =
                    error_on(&graph, &converted, &with_pauses(&graph, 16, 3, len, gain));
                assert!(
                    error.whole < 0.05,
                    "{name}, with pauses at {noise}: {len} at {gain}, {error:?}"
                );
            }
        }
    }
}

#[test]
fn a_flat_stretch_is_quiet_at_the_level_that_the_network_takes_away() {
    let less_a_constant: Function = |net, x| {
        let x = net.of(of(x) - 2000.0);
        levelled(net, x)
    };
    let patches = NETWORKS.iter().find(|(name, _)| *name == "patches").unwrap().1;
    for (network, levels) in [(less_a_constant, [2000.0; 2]), (patches, [5000.0, -700.0])] {
        let graph = graph_of(network);
        let about = |level: f32, seed, gain| {
            changed(with_pauses(&graph, 48, seed, 160, gain), |_, x| x + level)
        };
        let converted = in_integers(&graph, about(levels[0], 1, 0.0)).unwrap();
        for gain in gains() {
            let (error, _) = error_on(&graph, &converted, &about(levels[1], 2, gain));
            assert!(error.whole < 0.05, "{levels:?}, a gain of {gain}: {error:?}");
        }
        for gain in [0.0, 0.1] {
            assert_eq!(
                false_alarms(&graph, &converted, &about(levels[1], 2, gain)),
                0,
                "{levels:?}"
            );
        }
    }
}

#[test]
fn a_constant_that_rounds_to_zero_is_not_taken_for_silence() {
    let graph = graph_of(levelled);
    let converted = in_integers(&graph, with_pauses(&graph, 64, 1, 100, 0.0)).unwrap();
    let offset = changed(with_pauses(&graph, 8, 2, 100, 0.0), |_, x| x + 0.2);
    assert_eq!(error_on(&graph, &converted, &offset).1, 8);
}

#[test]
fn one_sample_of_the_example_that_is_too_quiet_is_named_and_many_are_refused() {
    let graph = graph_of(levelled);
    let (mut example, quiet) =
        (with_pauses(&graph, 64, 1, 100, 0.0), with_pauses(&graph, 3, 2, 200, 1e-4));
    example[9] = quiet[0].clone();
    let converted = in_integers(&graph, example.clone()).unwrap();
    assert_eq!(converted.rounding.as_ref().unwrap().too_quiet, [9]);
    assert_eq!(error_on(&graph, &converted, &example).1, 1);

    example[20..23].clone_from_slice(&quiet);
    let message = in_integers(&graph, example).err().unwrap().to_string();
    assert!(message.contains("3 of 63 samples are too quiet"), "{message}");
    assert!(message.contains("sample 9") && message.contains("--store f16"), "{message}");
}

#[test]
fn a_stream_judges_each_frame_that_a_convolution_takes_in() {
    const CHANNELS: usize = 6;
    let (mut net, frames) = (Net::new(1), LEN / CHANNELS);
    let x = net.input(&[1, frames, CHANNELS]);
    let (x, weights) = (net.transpose(x, &[0, 2, 1]), net.random(&[8, CHANNELS, 1, 3], 0.3));
    let x = net.reshape(x, &[1, CHANNELS, 1, frames]);
    let window = Window { size: [1, 3], stride: [1, 1], dilation: [1, 1], padding: [0, 2] };
    let y = net.graph.conv(x, weights, window, 1, [1, frames]).unwrap();
    let y = net.reshape(y, &[1, 8, frames]);
    let y = net.transpose(y, &[0, 2, 1]);
    let y = net.norm(y);
    let graph = net.finish(&[y]);
    let paused = |count, seed, gain: f32| {
        let gain = |at: usize| if (10..25).contains(&(at / CHANNELS)) { gain } else { 1.0 };
        changed(samples(&graph, count, seed), |at, x| LOUDNESS * x * gain(at))
    };
    let example = Samples { inputs: paused(48, 1, 0.0), outputs: vec![None], labels: None };
    let options = Options { precision: Precision::Int8, max_error: None, stream: true };
    let converted = convert(&graph, &example, "test", options).unwrap();
    for gain in gains().chain([0.0]) {
        let (error, stopped) = error_on(&graph, &converted, &paused(16, 2, gain));
        let case = format!("a gain of {gain}: {error:?}, {stopped} out of range");
        assert!(error.whole < 0.05 && (stopped == 0 || 0.0 < gain && gain < 0.25), "{case}");
    }
}
