//! Every spelling of attention runs in the fused kernel, and gives what the graph does.

use attnscope_convert::compile::program::Rules;
use attnscope_convert::graph::{Graph, Id, Kind, Reduce, Tensor, of};

use crate::support::{Net, error_on, in_floats, in_integers, jobs, samples};

const HEADS: usize = 4;
const TOKENS: usize = 6;
const DIM: usize = 8;

/// Attention whose scores pass through `before`, and whose weights through `after`.
fn spelled(before: fn(&mut Net, Id) -> Id, after: fn(&mut Net, Id) -> Id) -> Graph {
    let mut net = Net::new(3);
    let [queries, keys, values] = [[HEADS, TOKENS, DIM], [HEADS, DIM, TOKENS], [HEADS, TOKENS, 5]]
        .map(|shape| net.input(&shape));
    let scores = net.matmul(queries, keys);
    let scores = before(&mut net, scores);
    let weights = net.softmax(scores);
    let weights = after(&mut net, weights);
    let output = net.matmul(weights, values);
    net.finish(&[output])
}

fn unchanged(_: &mut Net, x: Id) -> Id {
    x
}

/// 0 from `back` keys before each query up to the query, and `hidden` elsewhere.
fn band(net: &mut Net, back: usize, hidden: f32) -> Id {
    let is_seen =
        |at: usize| (at / TOKENS).checked_sub(at % TOKENS).is_some_and(|behind| behind <= back);
    net.graph.floats(&[TOKENS, TOKENS], |at| if is_seen(at) { 0.0 } else { hidden }).unwrap()
}

/// Holds a graph's one attention to the graph in floats and in integers, and gives its rules and
/// whether it has a mask.
#[track_caller]
fn fused(graph: &Graph) -> (Rules, bool) {
    let converted = in_floats(graph);
    let unfused = ["softmax", "product"].map(String::from);
    assert!(!jobs(&converted).iter().any(|job| unfused.contains(job)), "{:?}", jobs(&converted));
    let [(attention, &rules)] = Vec::from_iter(converted.program.attentions())[..] else {
        panic!("{:?}", jobs(&converted))
    };
    assert!(error_on(graph, &converted, &samples(graph, 8, 2)).0.whole < 1e-5);
    if rules.softcap.is_none() {
        let (error, out_of_range) = error_on(
            graph,
            &in_integers(graph, samples(graph, 48, 1)).unwrap(),
            &samples(graph, 16, 2),
        );
        assert!(
            error.whole < 0.02 && out_of_range == 0,
            "{error:?}, with {out_of_range} out of range"
        );
    }
    (rules, attention.inputs.len() > 3)
}

#[test]
fn scales_anywhere_become_the_kernels_scale() {
    let mut net = Net::new(1);
    let [queries, keys, values] = [(); 3].map(|()| net.input(&[HEADS, TOKENS, DIM]));
    let (queries, keys) = (net.of(0.5 * of(queries)), net.of(of(keys) / 4.0));
    let keys = net.transpose(keys, &[0, 2, 1]);
    let scores = net.matmul(queries, keys);
    let scores = net.of(of(scores) * 3.0);
    let weights = net.softmax(scores);
    let output = net.matmul(weights, values);
    let graph = net.finish(&[output]);
    assert_eq!(fused(&graph).0.scale, 0.375);
    assert_eq!(jobs(&in_floats(&graph)).iter().filter(|job| *job == "multiply").count(), 0);
}

#[test]
fn a_constant_band_is_not_stored() {
    let causal = spelled(
        |net, scores| {
            let mask = band(net, TOKENS, f32::NEG_INFINITY);
            net.of(of(scores) + mask)
        },
        unchanged,
    );
    let (rules, has_mask) = fused(&causal);
    assert_eq!((rules.band.look_back, rules.band.look_ahead, has_mask), (None, Some(0), false));

    let filled = spelled(
        |net, scores| {
            let mask = band(net, 2, 1.0);
            net.of(of(mask).equals(0.0).choose(scores, -1e9) * 0.5)
        },
        unchanged,
    );
    let (rules, has_mask) = fused(&filled);
    assert_eq!((rules.band.look_back, rules.band.look_ahead, has_mask), (Some(2), Some(0), false));
}

#[test]
fn biases_and_masks_in_any_order_become_one_mask() {
    let graph = spelled(
        |net, scores| {
            let (bias, causal) =
                (net.random(&[HEADS, TOKENS, TOKENS], 1.0), band(net, TOKENS, f32::NEG_INFINITY));
            let (is_real, temperature) =
                (net.input_of(&[TOKENS], Kind::Bool), net.random(&[HEADS, 1, 1], 0.3));
            let biased = (of(scores) * temperature + bias) * 0.7 + causal;
            net.of(of(is_real).choose(biased, f32::MIN))
        },
        |net, weights| net.of(of(weights).nans().choose(0.0, weights)),
    );
    let (rules, has_mask) = fused(&graph);
    assert_eq!((rules.band.look_ahead, has_mask), (Some(0), true));
}

#[test]
fn a_mask_that_is_applied_before_and_after_the_softmax_is_applied_once() {
    fn is_real(net: &mut Net) -> Id {
        let flags = net
            .graph
            .inputs
            .get(3)
            .map(|port| port.node)
            .unwrap_or_else(|| net.input_of(&[1, TOKENS, TOKENS], Kind::Bool));
        net.graph.cast(flags, Kind::Float).unwrap()
    }
    let before = |net: &mut Net, scores| {
        let is_real = is_real(net);
        net.of(of(scores) * 0.3 - (1.0 - of(is_real)) * 1e9)
    };
    assert!(
        fused(&spelled(before, |net, weights| {
            let is_real = is_real(net);
            net.of(of(weights) * is_real)
        }))
        .1
    );

    // Weights that are dropped only afterwards no longer add up to 1, which the kernel cannot give.
    let dropped = spelled(unchanged, |net, weights| {
        let is_real = is_real(net);
        net.of(of(weights) * is_real)
    });
    assert_eq!(in_floats(&dropped).program.attentions().count(), 0);
}

#[test]
fn a_query_whose_keys_are_all_filled_weighs_them_equally() {
    let graph = spelled(
        |net, scores| {
            let is_real = net.input_of(&[TOKENS, 1], Kind::Integer);
            net.of(of(is_real).below(3.0).choose(-1e4, scores))
        },
        unchanged,
    );
    let converted = in_floats(&graph);
    assert_eq!(converted.program.attentions().count(), 1);
    assert!(error_on(&graph, &converted, &samples(&graph, 8, 5)).0.whole < 1e-5);
}

#[test]
fn a_softcap_and_a_subtracted_maximum_are_recognised() {
    let graph = spelled(
        |net, scores| {
            let capped = net.of((of(scores) * 0.5 / 3.0).tanh() * 3.0);
            let largest = net.graph.reduce(Reduce::Max, capped, 2..3).unwrap();
            net.of(of(capped) - largest)
        },
        unchanged,
    );
    let (rules, has_mask) = fused(&graph);
    assert_eq!((rules.softcap, has_mask), (Some(3.0), false));
}

#[test]
fn keys_first_and_a_softmax_that_is_spelled_out_are_recognised() {
    let mut net = Net::new(2);
    let [keys, queries, values] =
        [[HEADS, 9, DIM], [HEADS, DIM, TOKENS], [HEADS, 5, 9]].map(|shape| net.input(&shape));
    let scores = net.matmul(keys, queries);
    let powers = net.of((of(scores) * 0.25).exp());
    let sum = net.graph.reduce(Reduce::Sum, powers, 1..2).unwrap();
    let weights = net.of(of(powers) / sum);
    let output = net.matmul(values, weights);
    assert_eq!(fused(&net.finish(&[output])).0.keys, 9);
}

#[test]
fn heads_that_share_keys_are_a_group_and_windows_are_a_batch() {
    let mut net = Net::new(4);
    let queries = net.input(&[3, TOKENS, HEADS, DIM]);
    let [keys, values] = [(); 2].map(|()| {
        let shared = net.input(&[3, 2, 1, TOKENS, DIM]);
        let repeated = net.graph.expand(shared, &[3, 2, 2, TOKENS, DIM]).unwrap();
        net.reshape(repeated, &[3, HEADS, TOKENS, DIM])
    });
    let (queries, keys) =
        (net.transpose(queries, &[0, 2, 1, 3]), net.transpose(keys, &[0, 1, 3, 2]));
    let scores = net.matmul(queries, keys);
    let (scores, mask) = (
        net.reshape(scores, &[3, 2, 2, TOKENS, TOKENS]),
        net.random(&[3, 1, 1, TOKENS, TOKENS], 1.0),
    );
    let scores = net.of(of(scores) * 0.3 + mask);
    let scores = net.reshape(scores, &[3 * HEADS, TOKENS, TOKENS]);
    let weights = net.softmax(scores);
    let weights = net.reshape(weights, &[3, HEADS, TOKENS, TOKENS]);
    let output = net.matmul(weights, values);
    let graph = net.finish(&[output]);
    assert_eq!(fused(&graph).0.kv_heads, 2);
    assert_eq!(
        in_floats(&graph).program.attentions().next().unwrap().0.shape,
        [3, HEADS, TOKENS, DIM]
    );
}

/// Attention with a causal mask that puts `fill` in the place of scores, and then adds it for padding.
/// Its samples are padded on the left, so that their first queries see no key.
fn left_padded(fill: f32) -> (Graph, Vec<Vec<Tensor>>) {
    let mut net = Net::new(3);
    let [queries, keys, values] =
        [[TOKENS, DIM], [DIM, TOKENS], [TOKENS, 5]].map(|shape| net.input(&shape));
    let is_real = net.input_of(&[1, TOKENS], Kind::Bool);
    let (scores, later) = (net.matmul(queries, keys), band(&mut net, TOKENS, 1.0));
    let (is_later, [low, zero]) =
        (net.graph.cast(later, Kind::Bool).unwrap(), [fill, 0.0].map(|x| net.graph.scalar(x)));
    let scores = net.graph.select(is_later, low, scores).unwrap();
    let padding = net.graph.select(is_real, zero, low).unwrap();
    let scores = net.of(of(scores) + padding);
    let weights = net.softmax(scores);
    let output = net.matmul(weights, values);
    let graph = net.finish(&[output]);
    let mut padded = samples(&graph, 8, 2);
    let is_real = Tensor::bools(&[1, TOKENS], (0..TOKENS).map(|at| at > 1));
    padded.iter_mut().for_each(|sample| sample[3] = is_real.clone());
    (graph, padded)
}

#[test]
fn a_query_that_two_masks_leave_no_key_gets_the_graphs_answer() {
    for fill in [-1e4, -1e9, f32::MIN] {
        let (graph, padded) = left_padded(fill);
        let (error, _) = error_on(&graph, &in_floats(&graph), &padded);
        assert!(error.whole < 1e-3, "{fill}: {error:?}");
    }
}

#[test]
fn in_integers_a_query_with_no_key_is_out_of_range_unless_the_example_has_some() {
    for fill in [-1e4, -1e9] {
        let (graph, padded) = left_padded(fill);
        let converted = in_integers(&graph, samples(&graph, 48, 1)).unwrap();
        assert_eq!(error_on(&graph, &converted, &samples(&graph, 16, 2)).1, 0);
        assert_eq!(error_on(&graph, &converted, &padded).1, padded.len());
        let mixed = [padded, samples(&graph, 48, 1)].concat();
        let refusal = in_integers(&graph, mixed).err().unwrap().to_string();
        assert!(refusal.contains("is off by"), "{refusal}");
    }
}

#[test]
fn a_class_token_alone_attends_in_the_kernel() {
    for (heads, is_learned) in [(HEADS, false), (HEADS, true), (1, false)] {
        let mut net = Net::new(5);
        let (keys, values) = (net.input(&[heads, DIM, TOKENS]), net.input(&[heads, TOKENS, DIM]));
        let shape = [heads, 1, DIM];
        let query = if is_learned { net.random(&shape, 0.5) } else { net.input(&shape) };
        let scores = net.matmul(query, keys);
        let weights = net.softmax(scores);
        let output = net.matmul(weights, values);
        fused(&net.finish(&[output]));
    }
}

#[test]
fn pooling_with_one_learned_vector_is_not_an_attention() {
    let mut net = Net::new(5);
    let (x, query) = (net.input(&[TOKENS, DIM]), net.random(&[1, DIM], 0.5));
    let keys = net.transpose(x, &[1, 0]);
    let scores = net.matmul(query, keys);
    let weights = net.softmax(scores);
    let output = net.matmul(weights, x);
    assert_eq!(in_floats(&net.finish(&[output])).program.attentions().count(), 0);
}
