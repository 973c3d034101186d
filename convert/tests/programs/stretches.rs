//! A quiet stretch of a signal is right in integers, or is out of range, whatever silence the example has.

use attnscope_convert::conversion::{Converted, Options, Precision, convert};
use attnscope_convert::graph::{Graph, Id, Kind, Reduce, Tensor, Window, of};
use attnscope_convert::measure::distance_among;
use attnscope_convert::samples::Samples;
use attnscope_model::Observer;
use fastrand::Rng;

use crate::support::{Function, Net, changed, error_on, graph_of, in_integers, plain, samples};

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
    ("log of spread", |net, x| {
        let frames = net.reshape(x, &[LEN / 20, 20]);
        let mean = net.mean(frames);
        let centred = net.of(of(frames) - mean);
        let power = power(net, centred);
        net.of((of(power).sqrt() + 100.0).log())
    }),
    ("signs", |net, x| {
        let x = net.reshape(x, &[LEN / 4, 4]);
        net.of(of(x).below(0.0).choose(-1.0, 1.0) + of(x) * 0.002)
    }),
    ("patches", |net, x| {
        let x = net.reshape(x, &[5, 3, 4, 4]);
        let x = net.transpose(x, &[0, 2, 1, 3]);
        let x = net.reshape(x, &[20, 12]);
        net.norm(x)
    }),
];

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

/// A network in integers, with the outputs of its example. An error is a share of their spread.
struct Subject<'a> {
    graph: &'a Graph,
    converted: Converted,
    typical: Vec<Tensor>,
}

impl<'a> Subject<'a> {
    fn new(graph: &'a Graph, example: Vec<Vec<Tensor>>) -> Self {
        let typical = example.iter().map(|sample| plain(graph, sample).remove(0)).collect();
        Self { graph, converted: in_integers(graph, example).unwrap(), typical }
    }

    /// The error of each sample that is out of range, or of each that is not.
    fn errors(&self, samples: &[Vec<Tensor>], is_stopped: bool) -> Vec<f64> {
        let error = |sample: &Vec<Tensor>| {
            let (answer, wanted) =
                (self.converted.network.run(sample, &mut ()).unwrap(), plain(self.graph, sample));
            let error = distance_among(
                &[&answer.outputs[0]],
                &[&wanted[0]],
                &Vec::from_iter(&self.typical),
            );
            (answer.out_of_range.is_some() == is_stopped).then_some(error.whole)
        };
        samples.iter().filter_map(error).collect()
    }

    /// Over the samples that have a good status.
    fn silent_error(&self, samples: &[Vec<Tensor>]) -> f64 {
        let errors = self.errors(samples, false);
        (errors.iter().map(|error| error * error).sum::<f64>() / errors.len().max(1) as f64).sqrt()
    }

    /// How many samples are out of range though they are right.
    fn false_alarms(&self, samples: &[Vec<Tensor>]) -> usize {
        self.errors(samples, true).into_iter().filter(|&error| error < 0.025).count()
    }
}

#[test]
fn no_pause_in_the_example_lets_a_quiet_stretch_be_wrong_with_a_good_status() {
    for (name, network) in NETWORKS {
        let graph = graph_of(1, &[LEN], *network);
        // With no pauses, with silent ones, and with noise in them.
        for noise in [1.0, 0.0, 0.05] {
            let subject = Subject::new(&graph, with_pauses(&graph, 64, 1, 100, noise));
            // At the edge of a silent pause, a window may hold only one value, and that nearly zero.
            let alarms = subject.false_alarms(&with_pauses(&graph, 200, 2, 100, noise));
            assert!(
                alarms <= if noise == 0.0 { 2 } else { 0 },
                "{name}, with pauses at {noise}: {alarms}"
            );
            // An example whose own error is near the limit is given half as much again.
            let own = subject.silent_error(&with_pauses(&graph, 64, 1, 100, noise));
            let bound = if own < 0.025 { 0.05 } else { 0.075 };
            for (len, gain) in
                [30, 220].into_iter().flat_map(|len| gains().map(move |it| (len, it)))
            {
                let error = subject.silent_error(&with_pauses(&graph, 16, 3, len, gain));
                assert!(error < bound, "{name}, with pauses at {noise}: {len} at {gain}, {error}");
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
        let graph = graph_of(1, &[LEN], network);
        let about = |level: f32, seed, gain| {
            changed(with_pauses(&graph, 48, seed, 160, gain), |_, x| x + level)
        };
        let subject = Subject::new(&graph, about(levels[0], 1, 0.0));
        for gain in gains() {
            let error = subject.silent_error(&about(levels[1], 2, gain));
            assert!(error < 0.05, "{levels:?}, a gain of {gain}: {error}");
        }
        for gain in [0.0, 0.1] {
            assert_eq!(subject.false_alarms(&about(levels[1], 2, gain)), 0, "{levels:?}");
        }
    }
}

#[test]
fn a_sensor_at_rest_is_quiet_though_each_channel_has_its_own_level() {
    const CHANNELS: usize = 4;
    let graph = graph_of(1, &[LEN], |net, x| {
        let x = net.reshape(x, &[LEN / CHANNELS, CHANNELS]);
        let [earlier, later] =
            [0, 1].map(|first| net.graph.slice(x, 0, first, 1, LEN / CHANNELS - 1).unwrap());
        let (changes, weights) = (net.of(of(later) - earlier), net.random(&[CHANNELS, 8], 0.5));
        let y = net.matmul(changes, weights);
        net.norm(y)
    });
    let resting = |seed, gain| {
        changed(with_pauses(&graph, 48, seed, 160, gain), |at, x| {
            x + [-900.0, 40.0, 5000.0, 2100.0][at % CHANNELS]
        })
    };
    // One example holds its readings at times, and the other has one sample that is all zeros.
    let dropout = [changed(samples(&graph, 1, 3), |_, _| 0.0), resting(1, 1.0)].concat();
    for (example, has_rests) in [(resting(1, 0.0), true), (dropout, false)] {
        let subject = Subject::new(&graph, example);
        for gain in gains() {
            let error = subject.silent_error(&resting(2, gain));
            assert!(error < 0.05, "{has_rests}, a gain of {gain}: {error}");
        }
        let gain = if has_rests { 0.0 } else { 1.0 };
        assert_eq!(subject.false_alarms(&resting(2, gain)), 0);
    }
}

#[test]
fn frames_that_a_mask_empties_are_silent() {
    let mut net = Net::new(1);
    let (x, is_real) = (net.input(&[LEN]), net.input_of(&[LEN / 8], Kind::Bool));
    let (frames, is_real) = (net.reshape(x, &[LEN / 8, 8]), net.reshape(is_real, &[LEN / 8, 1]));
    let kept = net.of(of(is_real).choose(frames, 0.0));
    let y = net.norm(kept);
    let graph = net.finish(&[y]);
    let converted = in_integers(&graph, with_pauses(&graph, 64, 1, 100, 1.0)).unwrap();
    assert_eq!(error_on(&graph, &converted, &with_pauses(&graph, 200, 2, 100, 1.0)).1, 0);
    for gain in gains() {
        let (error, _) = error_on(&graph, &converted, &with_pauses(&graph, 16, 3, 100, gain));
        assert!(error.whole < 0.05, "a gain of {gain}: {error:?}");
    }
}

#[test]
fn a_constant_that_rounds_to_zero_is_not_taken_for_silence() {
    let graph = graph_of(1, &[LEN], levelled);
    let converted = in_integers(&graph, with_pauses(&graph, 64, 1, 100, 0.0)).unwrap();
    let offset = changed(with_pauses(&graph, 8, 2, 100, 0.0), |_, x| x + 0.2);
    assert_eq!(error_on(&graph, &converted, &offset).1, 8);
}

#[test]
fn one_sample_of_the_example_that_is_too_quiet_is_named_and_many_are_refused() {
    let graph = graph_of(1, &[LEN], levelled);
    let (mut example, quiet) =
        (with_pauses(&graph, 64, 1, 100, 0.0), with_pauses(&graph, 3, 2, 200, 1e-4));
    example[9] = quiet[0].clone();
    let converted = in_integers(&graph, example.clone()).unwrap();
    assert_eq!(converted.rounding.as_ref().unwrap().too_quiet, [9]);
    assert_eq!(error_on(&graph, &converted, &example).1, 1);

    example[20..23].clone_from_slice(&quiet);
    let message = in_integers(&graph, example).err().unwrap().to_string();
    assert!(message.contains("3 of 63 samples are too quiet"), "{message}");
    assert!(
        message.contains("sample 9, which operation 2 (norm)") && message.contains("--store f16"),
        "{message}"
    );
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

#[test]
fn an_observer_changes_no_status() {
    struct Watching;
    impl Observer for Watching {}

    let graph = graph_of(1, &[LEN], |net, x| {
        let y = levelled(net, x);
        net.graph.slice(y, 0, 10, 1, 20).unwrap()
    });
    let network = in_integers(&graph, with_pauses(&graph, 64, 1, 100, 0.0)).unwrap().network;
    let stopped = |observer: &mut dyn Observer| {
        let samples = with_pauses(&graph, 32, 2, 40, 1e-4);
        Vec::from_iter(samples.iter().map(|it| network.run(it, observer).unwrap().out_of_range))
    };
    // A pause counts only in the frames that the output needs.
    let (alone, watched) = (stopped(&mut ()), stopped(&mut Watching));
    assert!(alone == watched && alone.contains(&None) && alone.contains(&Some(2)), "{alone:?}");
}
