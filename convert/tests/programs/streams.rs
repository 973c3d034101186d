//! A stream gives what its graph gives on the whole signal, or is refused.

use anyhow::Result;
use attnscope_convert::conversion::{Converted, Options, Precision, convert};
use attnscope_convert::graph::{Graph, Id, Reduce, Tensor, Window, of};
use attnscope_convert::loaded::flat;
use attnscope_convert::measure::distance;
use attnscope_convert::samples::Samples;
use fastrand::Rng;

use crate::support::{Net, plain, samples};

const CHANNELS: usize = 3;
const HEADS: usize = 2;
const WIDTH: usize = 8;

#[derive(Clone, Copy, Debug)]
enum Padding {
    /// The convolution pads on the left.
    Own,
    /// Zeros are joined to the frames first.
    Joined,
    /// It pads on both sides, and the last places are cut off.
    Chomped,
}

/// The same network can be built for any number of frames.
#[derive(Clone, Copy, Debug)]
struct Design {
    seed: u64,
    kernel: usize,
    dilation: usize,
    padding: Padding,
    /// For each layer, how many keys a query sees before its own.
    bands: [usize; 2],
    has_slopes: bool,
    has_positions: bool,
}

impl Design {
    fn seeded(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (kernel, dilation) = (rng.usize(1..=4), rng.usize(1..=3));
        let padding = [Padding::Own, Padding::Joined, Padding::Chomped][seed as usize % 3];
        let bands = [rng.usize(..9), rng.usize(..9)];
        Self {
            seed,
            kernel,
            dilation,
            padding,
            bands,
            has_slopes: rng.bool(),
            has_positions: false,
        }
    }

    fn graph(&self, frames: usize) -> Graph {
        let mut net = Net::new(self.seed);
        let x = net.input(&[1, frames, CHANNELS]);
        // Each frame less the one before it.
        let delayed = net.graph.pad(x, 1, [1, 0], 0.0).unwrap();
        let delayed = net.graph.slice(delayed, 1, 0, 1, frames).unwrap();
        let x = net.of(of(x) - of(delayed) * 0.5);
        let mut x = self.convolved(&mut net, x, frames);
        if self.has_positions {
            let table = net.graph.floats(&[frames, WIDTH], |at| (at as f32).sin()).unwrap();
            x = net.of(of(x) + table);
        }
        for band in self.bands {
            let attended = self.attended(&mut net, x, frames, band);
            x = net.of(of(x) + of(attended).gelu());
        }
        net.finish(&[x])
    }

    fn convolved(&self, net: &mut Net, x: Id, frames: usize) -> Id {
        let x = net.transpose(x, &[0, 2, 1]);
        let (mut x, reach) =
            (net.reshape(x, &[1, CHANNELS, 1, frames]), (self.kernel - 1) * self.dilation);
        let (padding, places) = match self.padding {
            Padding::Own => (reach, frames),
            Padding::Chomped => (reach, frames + reach),
            Padding::Joined => {
                x = net.graph.pad(x, 3, [reach, 0], 0.0).unwrap();
                (0, frames)
            }
        };
        let window = Window {
            size: [1, self.kernel],
            stride: [1; 2],
            dilation: [1, self.dilation],
            padding: [0, padding],
        };
        let weights = net.random(&[WIDTH, CHANNELS, 1, self.kernel], 0.4);
        let y = net.graph.conv(x, weights, window, 1, [1, places]).unwrap();
        let y = net.graph.slice(y, 3, 0, 1, frames).unwrap();
        let y = net.reshape(y, &[1, WIDTH, frames]);
        net.transpose(y, &[0, 2, 1])
    }

    fn attended(&self, net: &mut Net, x: Id, frames: usize, band: usize) -> Id {
        let [q, k, v] = [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]].map(|order| {
            let weights = net.random(&[WIDTH, WIDTH], 0.3);
            let projected = net.matmul(x, weights);
            let heads = net.reshape(projected, &[1, frames, HEADS, WIDTH / HEADS]);
            net.transpose(heads, &order)
        });
        let term = |at: usize| match (at / frames % frames)
            .checked_sub(at % frames)
            .filter(|&far| far <= band)
        {
            None => f32::NEG_INFINITY,
            Some(far) => {
                -0.3 * f32::from(self.has_slopes) * (far * (1 + at / (frames * frames))) as f32
            }
        };
        let (dots, mask) =
            (net.matmul(q, k), net.graph.floats(&[HEADS, frames, frames], term).unwrap());
        let scores = net.of(of(dots) * 0.5 + mask);
        let weights = net.softmax(scores);
        let sums = net.matmul(weights, v);
        let joined = net.transpose(sums, &[0, 2, 1, 3]);
        net.reshape(joined, &[1, frames, WIDTH])
    }
}

fn streamed(graph: &Graph, precision: Precision) -> Result<Converted> {
    let count = if precision == Precision::Int8 { 32 } else { 2 };
    let example = Samples { inputs: samples(graph, count, 1), outputs: vec![None], labels: None };
    convert(graph, &example, "test", Options { precision, max_error: None, stream: true })
}

#[test]
fn a_stream_gives_the_whole_run_over_bands_dilations_and_resets() {
    for design in (0..18).map(Design::seeded) {
        let (short, long) = (design.graph(12), design.graph(170));
        let signals = samples(&long, 3, 2);
        let wanted = Vec::from_iter(signals.iter().map(|signal| plain(&long, signal).remove(0)));
        for (precision, bound) in
            [(Precision::F32, 1e-5), (Precision::F16, 3e-3), (Precision::Int8, 0.025)]
        {
            let network = streamed(&short, precision)
                .unwrap_or_else(|error| panic!("{design:?}: {error:#}"))
                .network;
            // One state serves every signal, and is reset between them.
            let mut state = network.buffer();
            let run = |signal: &Vec<Tensor>| {
                state.fill(0.0);
                let step = |frame: Vec<Tensor>| {
                    let answer = network.step(&flat(&frame), &mut state, &mut ()).unwrap();
                    assert_eq!(answer.out_of_range, None, "{design:?}");
                    flat(&answer.outputs)
                };
                Tensor::floats(&wanted[0].shape, network.steps(signal).flat_map(step).collect())
            };
            let found = Vec::from_iter(signals.iter().map(run));
            let error = distance(&Vec::from_iter(&found), &Vec::from_iter(&wanted)).whole;
            assert!(error < bound, "{design:?} in {precision:?} is off by {error}");
        }
    }
}

#[test]
fn nothing_grows_or_drifts_over_a_hundred_thousand_frames() {
    let graph = Design::seeded(4).graph(12);
    let signal = samples(&Design::seeded(4).graph(50), 1, 2).remove(0);
    let network = streamed(&graph, Precision::F32).unwrap().network;
    let (stream, mut state, mut output) = (network.network(), network.buffer(), [0.0; WIDTH]);
    let frames = flat(&signal);
    for frame in frames.chunks(CHANNELS).cycle().take(100_000) {
        stream.run(frame, &mut output, &mut state, &mut ()).unwrap();
    }
    let fresh = flat(&network.run(&signal, &mut ()).unwrap().outputs);
    for (found, wanted) in output.iter().zip(&fresh[49 * WIDTH..]) {
        assert!((found - wanted).abs() < 1e-5, "{found} for {wanted}");
    }
}

#[test]
fn a_position_table_or_a_mask_with_no_band_is_full_at_its_length() {
    let usual = Design::seeded(1);
    for design in [Design { has_positions: true, ..usual }, Design { bands: [3, 99], ..usual }] {
        for precision in [Precision::F32, Precision::Int8] {
            let network = streamed(&design.graph(12), precision).unwrap().network;
            let error = network.run(&samples(&design.graph(13), 1, 2)[0], &mut ()).unwrap_err();
            assert!(error.to_string().contains("full after 12 frames"), "{error}");
        }
    }
}

#[test]
fn a_mask_that_skips_keys_has_a_band_only_if_it_clearly_ends() {
    for (furthest, is_full) in [(99, true), (6, false)] {
        let mut net = Net::new(1);
        let x = net.input(&[1, 12, 4]);
        let is_seen = |far: usize| far.is_multiple_of(2) && far <= furthest;
        let term = |at: usize| {
            if (at / 12).checked_sub(at % 12).is_some_and(is_seen) {
                0.0
            } else {
                f32::NEG_INFINITY
            }
        };
        let (keys, mask) =
            (net.transpose(x, &[0, 2, 1]), net.graph.floats(&[12, 12], term).unwrap());
        let dots = net.matmul(x, keys);
        let scores = net.of(of(dots) + mask);
        let weights = net.softmax(scores);
        let y = net.matmul(weights, x);
        let network = streamed(&net.finish(&[y]), Precision::F32).unwrap().network;
        let longer = [Tensor::floats(&[1, 13, 4], vec![0.5; 13 * 4])];
        assert_eq!(network.run(&longer, &mut ()).is_err(), is_full);
    }
}

#[test]
fn the_first_frame_cannot_be_kept_for_ever() {
    let mut net = Net::new(1);
    let x = net.input(&[1, 6, 4]);
    net.graph.name("culprit");
    let first = net.graph.slice(x, 1, 0, 1, 1).unwrap();
    let y = net.of(of(x) - first);
    let message = format!("{:#}", streamed(&net.finish(&[y]), Precision::F32).err().unwrap());
    assert!(message.contains("\"culprit\"") && message.contains("picks one frame"), "{message}");
}

#[test]
fn whatever_reads_a_later_frame_is_refused_by_its_name() {
    let culprits: [fn(&mut Net, Id) -> Id; 5] = [
        |net, x| {
            let mean = net.graph.reduce(Reduce::Mean, x, 1..2).unwrap();
            net.of(of(x) - mean)
        },
        |net, x| net.graph.reverse(x, 1).unwrap(),
        |net, x| {
            let padded = net.graph.pad(x, 1, [0, 1], 0.0).unwrap();
            net.graph.slice(padded, 1, 1, 1, 6).unwrap()
        },
        |net, x| {
            let (picture, weights) =
                (net.reshape(x, &[1, 1, 6, 4]), net.random(&[1, 1, 3, 1], 1.0));
            let window = Window { size: [3, 1], stride: [1; 2], dilation: [1; 2], padding: [1, 0] };
            net.graph.conv(picture, weights, window, 1, [6, 4]).unwrap()
        },
        |net, x| {
            let keys = net.transpose(x, &[0, 2, 1]);
            let scores = net.matmul(x, keys);
            let weights = net.softmax(scores);
            net.matmul(weights, x)
        },
    ];
    for (at, culprit) in culprits.into_iter().enumerate() {
        let mut net = Net::new(1);
        let x = net.input(&[1, 6, 4]);
        net.graph.name("culprit");
        let y = culprit(&mut net, x);
        let message = format!("{:#}", streamed(&net.finish(&[y]), Precision::F32).err().unwrap());
        assert!(
            message.contains("\"culprit\"") && message.contains("reads later frames"),
            "{at}: {message}"
        );
    }
}
