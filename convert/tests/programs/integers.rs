//! A program in integers is right, or says that it is not.

use attnscope_convert::conversion::Precision;
use attnscope_convert::graph::{Graph, Id, Kind, Reduce, Tensor, Unary, Window, of};

use crate::networks::{CHANNELS, FRAMES, classifier};
use crate::support::{
    Function, Net, changed, convert_on, error_on, graph_of, in_integers, jobs, samples,
};

/// Holds a graph, calibrated on `example`, within `bound` and in range on `test`.
#[track_caller]
fn holds(graph: &Graph, example: Vec<Vec<Tensor>>, test: &[Vec<Tensor>], bound: f64) {
    let (error, out_of_range) = error_on(graph, &in_integers(graph, example).unwrap(), test);
    assert!(
        error.whole < bound && error.worst_column.1 < 4.0 * bound && out_of_range == 0,
        "{error:?}, with {out_of_range} out of range"
    );
}

const WINDOW: Window = Window { size: [3, 2], stride: [2, 1], dilation: [1, 2], padding: [1, 1] };

fn convolve(net: &mut Net, x: Id, outputs: usize, groups: usize) -> Id {
    let weights = net.random(&[outputs, 4 / groups, 3, 2], 0.3);
    net.graph.conv(x, weights, WINDOW, groups, [3, 6]).unwrap()
}

/// Functions of `[1, 4, 5, 6]`, and an operation that each must come to.
const FUNCTIONS: &[(&str, Function)] = &[
    ("convolution", |net, x| convolve(net, x, 6, 1)),
    ("convolution", |net, x| convolve(net, x, 6, 2)),
    ("depthwise", |net, x| convolve(net, x, 4, 4)),
    ("pool", |net, x| net.graph.max_pool(x, WINDOW, [3, 6]).unwrap()),
    ("pool", |net, x| net.graph.sum_pool(x, WINDOW, [3, 6]).unwrap()),
    ("mean", |net, x| net.graph.reduce(Reduce::Mean, x, 1..3).unwrap()),
    ("sum", |net, x| net.graph.reduce(Reduce::Sum, x, 3..4).unwrap()),
    ("min", |net, x| net.graph.reduce(Reduce::Min, x, 2..3).unwrap()),
    ("arg max", |net, x| net.graph.reduce(Reduce::ArgMax, x, 3..4).unwrap()),
    ("softmax", |net, x| net.graph.softmax(x, 1).unwrap()),
    ("log softmax", |net, x| net.graph.log_softmax(x, 3).unwrap()),
    ("norm", Net::norm),
    ("function", Net::gelu),
    ("function", |net, x| {
        net.of(of(x).sigmoid() + of(x).tanh() + of(x).sin() + (of(x).abs() + 0.1).log())
    }),
    ("function", |net, x| net.of((of(x).abs() + 0.5).pow(-0.5) + of(x).exp() + of(x).softplus())),
    ("divide", |net, x| net.of(of(x) / (of(x).cos() + 2.0))),
    ("multiply", |net, x| net.of(of(x) * of(x).sigmoid().max(0.3).min(1e9))),
    ("select", |net, x| net.of(of(x).below(0.25).choose(of(x) * 0.1 + 0.225, x))),
    ("product", |net, x| {
        let other = net.transpose(x, &[0, 1, 3, 2]);
        net.matmul(x, other)
    }),
    ("gather", |net, x| {
        let (ids, table) = (net.input_of(&[5], Kind::Integer), net.random(&[7, 12], 1.0));
        let (rows, x) = (net.graph.gather(table, ids, 0).unwrap(), net.reshape(x, &[10, 12]));
        let own = net.graph.gather(x, ids, 0).unwrap();
        net.of(of(rows) + own)
    }),
    ("max", |net, x| {
        let is_real = net.input_of(&[6], Kind::Bool);
        let masked = net.of(of(is_real).choose(x, f32::NEG_INFINITY));
        net.graph.reduce(Reduce::Max, masked, 3..4).unwrap()
    }),
    ("softmax", |net, x| {
        let is_real = net.input_of(&[6], Kind::Bool);
        let is_real = net.graph.cast(is_real, Kind::Float).unwrap();
        let masked = net.of(of(x) + (1.0 - of(is_real)) * -1e9);
        net.softmax(masked)
    }),
    ("copy", |net, x| net.graph.pad(x, 2, [1, 2], 0.5).unwrap()),
];

#[test]
fn every_operation_runs_in_integers() {
    for (at, (job, function)) in FUNCTIONS.iter().enumerate() {
        let graph = graph_of(at, &[1, 4, 5, 6], *function);
        let converted = in_integers(&graph, samples(&graph, 48, 1))
            .unwrap_or_else(|error| panic!("{at}: {error:#}"));
        let (error, out_of_range) = error_on(&graph, &converted, &samples(&graph, 32, 2));
        assert!(jobs(&converted).iter().any(|found| found == job), "{at}: {:?}", jobs(&converted));
        assert!(
            error.whole < 0.01 && out_of_range == 0,
            "{at}, {job}: {error:?}, with {out_of_range} out of range"
        );
    }
}

#[test]
fn no_calibration_and_no_loudness_gives_a_large_error_with_a_good_status() {
    let (mut right, mut refused) = (0, 0);
    for seed in 0..24_u64 {
        let graph = classifier(seed, seed % 2 == 0);
        let (calibrated, count) =
            ([0.1, 0.3, 1.0][seed as usize % 3], [32, 64][seed as usize / 2 % 2]);
        let Ok(converted) =
            in_integers(&graph, changed(samples(&graph, count, seed), |_, x| x * calibrated))
        else {
            continue;
        };
        for loudness in [0.5, 1.0, 2.0, 3.0, 5.0, 8.0, 30.0, 1000.0] {
            let test = changed(samples(&graph, 24, seed + 100), |_, x| x * calibrated * loudness);
            let (error, out_of_range) = error_on(&graph, &converted, &test);
            let case = format!(
                "seed {seed}, {loudness} times as loud: {error:?}, with {out_of_range} out of range"
            );
            assert!(error.whole < 0.1, "{case}");
            assert!(out_of_range == 0 || loudness > 2.0, "{case}");
            (right, refused) = (right + test.len() - out_of_range, refused + out_of_range);
        }
    }
    assert!(right > 2000 && refused > 1000, "{right} were right and {refused} out of range");
}

#[test]
fn a_glitch_in_the_example_is_left_out() {
    let graph = classifier(1, true);
    let mut example = samples(&graph, 64, 1);
    example[17] =
        changed(vec![example[17].clone()], |at, x| if at == 3 { 9999.0 } else { x }).remove(0);
    assert_eq!(in_integers(&graph, example.clone()).unwrap().rounding.unwrap().glitches, [17]);
    holds(&graph, example, &samples(&graph, 32, 2), 0.025);
}

#[test]
fn several_glitches_or_one_beside_larger_units_do_not_spoil_the_usual_samples() {
    for (large, glitchy) in [(1.0, &[5, 20, 41, 60][..]), (5000.0, &[17])] {
        let mut net = Net::new(1);
        let unit = |at: usize| if at.is_multiple_of(CHANNELS) { large } else { 1.0 };
        let (x, weights) = (net.input(&[FRAMES, CHANNELS]), net.random(&[CHANNELS, 4], 0.5));
        let units = net.graph.floats(&[CHANNELS], unit).unwrap();
        let x = net.of(of(x) / units);
        let y = net.matmul(x, weights);
        let graph = net.finish(&[y]);
        let raw = |count, seed| changed(samples(&graph, count, seed), |at, x| x * unit(at));
        let mut example = raw(64, 1);
        for &at in glitchy {
            let glitch = |at, x| if at == 1 { 32767.0 + x } else { x };
            example[at] = changed(vec![example[at].clone()], glitch).remove(0);
        }
        assert_eq!(
            in_integers(&graph, example.clone()).unwrap().rounding.unwrap().glitches,
            glitchy
        );
        holds(&graph, example, &raw(32, 2), 0.025);
    }
}

#[test]
fn an_image_is_never_out_of_range_on_its_own_example() {
    let mut net = Net::new(1);
    let x = net.input(&[FRAMES, CHANNELS]);
    let power = net.of(of(x) * x + 1e-6);
    let y = net.graph.unary(Unary::Log, power).unwrap();
    let y = net.graph.reduce(Reduce::Mean, y, 0..1).unwrap();
    let graph = net.finish(&[y]);
    let example = samples(&graph, 128, 1);
    match in_integers(&graph, example.clone()) {
        Ok(converted) => assert_eq!(error_on(&graph, &converted, &example).1, 0),
        Err(error) => assert!(error.to_string().contains("--store f16"), "{error}"),
    }
}

#[test]
fn a_channel_that_was_constant_in_the_example_may_vary_later() {
    let graph = classifier(1, true);
    let example = changed(samples(&graph, 64, 1), |at, x| if at % CHANNELS == 2 { 0.0 } else { x });
    holds(&graph, example, &samples(&graph, 32, 2), 0.025);
}

#[test]
fn channels_in_raw_units_and_outputs_in_their_own_are_each_right() {
    let (offsets, units) = ([101_325.0, 0.0, -40.0, 0.0, 0.0], [5.0, 1e-3, 0.5, 300.0, 1.0]);
    for is_folded in [false, true] {
        let mut net = Net::new(1);
        let x = net.input(&[FRAMES, CHANNELS]);
        let offset = net.graph.floats(&[1, CHANNELS], |at| offsets[at]).unwrap();
        let unit = net.graph.floats(&[CHANNELS], |at| units[at]).unwrap();
        let frames = if is_folded {
            let weights = net
                .graph
                .floats(&[CHANNELS, CHANNELS], |at| {
                    if at % (CHANNELS + 1) == 0 { units[at / CHANNELS].recip() } else { 0.0 }
                })
                .unwrap();
            let scaled = net.matmul(x, weights);
            net.of(of(scaled) - of(offset) / unit)
        } else {
            net.of((of(x) - offset) / unit)
        };
        let y = net.classify(frames, true, CHANNELS);
        let y = net.of(of(y) * unit + offset);
        let graph = net.finish(&[y]);
        let raw = |seed| {
            changed(samples(&graph, 64, seed), |at, x| {
                x * units[at % CHANNELS] + offsets[at % CHANNELS]
            })
        };
        holds(&graph, raw(1), &raw(2), 0.025);
    }
}

#[test]
fn repeated_samples_count_once() {
    let graph = classifier(1, true);
    let repeated = |count| Vec::from_iter(samples(&graph, count, 1).into_iter().cycle().take(400));
    let message = in_integers(&graph, repeated(31)).err().unwrap().to_string();
    assert!(message.contains("at least 32 distinct samples; this one has 31"), "{message}");
    let rounding = in_integers(&graph, repeated(32)).unwrap().rounding.unwrap();
    assert_eq!((rounding.calibrated_on, rounding.errors.samples), (24, 8));
}

/// Its second layer takes the small difference of large terms, and its third is harmless.
fn delicate() -> Graph {
    let mut net = Net::new(1);
    let (x, large, small) =
        (net.input(&[4, 8]), net.random(&[8, 8], 1.0), net.random(&[8, 8], 0.03));
    let (opposite, x) = (net.of(of(small) - large), net.of(of(x).tanh()));
    let (twice, weights) =
        (net.graph.concat(&[x, x], 1).unwrap(), net.graph.concat(&[large, opposite], 0).unwrap());
    net.graph.name("delicate");
    let y = net.matmul(twice, weights);
    net.graph.name("harmless");
    let y = net.linear(y, 8);
    net.finish(&[y])
}

#[test]
fn a_layer_that_costs_too_much_is_widened() {
    let graph = delicate();
    let converted = in_integers(&graph, samples(&graph, 64, 1)).unwrap();
    let widened = &converted.rounding.as_ref().unwrap().widened;
    assert_eq!(
        Vec::from_iter(widened.iter().map(|&number| &*converted.image.costs[number].name)),
        ["delicate"]
    );
    assert!(error_on(&graph, &converted, &samples(&graph, 32, 2)).0.whole < 0.02);
}

#[test]
fn an_error_that_stays_too_large_is_refused_with_the_operation_to_blame() {
    let graph = delicate();
    let message = convert_on(&graph, samples(&graph, 64, 1), Precision::Int8, 1e-4)
        .err()
        .unwrap()
        .to_string();
    assert!(message.contains("16 samples that calibration did not see"), "{message}");
    assert!(
        message.contains("--max-error is 0.01%") && message.contains("\"delicate\""),
        "{message}"
    );
}
