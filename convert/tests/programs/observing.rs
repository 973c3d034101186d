//! What an observer is shown, and may replace.

use std::collections::BTreeMap;

use attnscope_convert::conversion::Converted;
use attnscope_convert::graph::Tensor;
use attnscope_model::{Activations, ActivationsMut, HeadId, Observer, Site, Stage};

use crate::networks::{FRAMES, HEADS, WIDTH, classifier};
use crate::support::{in_floats, in_integers, samples};

const TOKENS: usize = FRAMES + 1;

#[derive(Default)]
struct Recorder {
    only_weights: bool,
    zeroed: Option<(usize, Stage)>,
    stages: BTreeMap<(usize, Stage), Vec<f32>>,
    order: Vec<(usize, Stage)>,
    weights: Vec<Vec<f32>>,
}

impl Observer for Recorder {
    fn replace(&mut self, activations: ActivationsMut<'_>) {
        if self.zeroed == Some((activations.site.layer, activations.stage)) {
            activations.values.fill(0.0);
        }
    }

    fn stage(&mut self, Activations { site, stage, values, first, .. }: Activations<'_>) {
        self.order.extend((first == 0).then_some((site.layer, stage)));
        self.stages.entry((site.layer, stage)).or_default().extend(values);
    }

    fn wants_stages(&self) -> bool {
        !self.only_weights
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, _: HeadId, _: usize, weights: &[f32]) {
        self.weights.push(weights.to_vec());
    }
}

fn both(is_norm_first: bool) -> ([Converted; 2], Vec<Tensor>) {
    let graph = classifier(1, is_norm_first);
    (
        [in_floats(&graph), in_integers(&graph, samples(&graph, 48, 1)).unwrap()],
        samples(&graph, 1, 9).remove(0),
    )
}

#[test]
fn a_block_shows_its_stages_in_the_order_of_its_design() {
    use Stage::*;
    let attention = [Query, Key, Value, Joined, Projected, AttentionResidual];
    let feed_forward = [Inner, FeedForward, FeedForwardResidual];
    let first = [
        &[Embedding, Input, AttentionNorm][..],
        &attention,
        &[FeedForwardNorm],
        &feed_forward,
        &[Hidden],
    ]
    .concat();
    let last = [
        &[Embedding, Input][..],
        &attention,
        &[AttentionNorm],
        &feed_forward,
        &[FeedForwardNorm, Hidden],
    ]
    .concat();
    for (is_norm_first, stages) in [(true, first), (false, last)] {
        let ((converted, sample), mut seen) = (both(is_norm_first), Recorder::default());
        converted[0].network.run(&sample, &mut seen).unwrap();
        assert_eq!(
            Vec::from_iter(
                seen.order.iter().filter(|(layer, _)| *layer == 0).map(|&(_, stage)| stage)
            ),
            stages
        );
    }
}

#[test]
fn rows_that_no_output_needs_are_right_for_an_observer() {
    let (converted, sample) = both(true);
    for (converted, tolerance) in converted.iter().zip([1e-5, 0.02]) {
        let (mut seen, mut weights_only) =
            (Recorder::default(), Recorder { only_weights: true, ..Recorder::default() });
        let watched = converted.network.run(&sample, &mut seen).unwrap().outputs;
        converted.network.run(&sample, &mut weights_only).unwrap();
        assert_eq!(
            (seen.weights.len(), &seen.weights),
            (2 * HEADS * TOKENS, &weights_only.weights)
        );

        let [queries, keys, values, joined] =
            [Stage::Query, Stage::Key, Stage::Value, Stage::Joined]
                .map(|stage| &seen.stages[&(1, stage)]);
        for (at, row) in seen.weights[HEADS * TOKENS..].iter().enumerate() {
            let (query, columns) =
                (at % TOKENS, at / TOKENS * WIDTH / HEADS..(at / TOKENS + 1) * WIDTH / HEADS);
            let power = |key: usize| {
                (0.35
                    * columns
                        .clone()
                        .map(|c| queries[query * WIDTH + c] * keys[key * WIDTH + c])
                        .sum::<f32>())
                .exp()
            };
            let sum: f32 = (0..TOKENS).map(power).sum();
            assert!(
                (0..TOKENS).all(|key| (row[key] - power(key) / sum).abs() < tolerance),
                "row {at}"
            );
            let mixed =
                |c: usize| (0..TOKENS).map(|key| row[key] * values[key * WIDTH + c]).sum::<f32>();
            assert!(
                columns.clone().all(|c| (joined[query * WIDTH + c] - mixed(c)).abs() < tolerance),
                "row {at}"
            );
        }

        let alone = converted.network.run(&sample, &mut ()).unwrap().outputs;
        let exact = if converted.network.network().has_integers() { 0.0 } else { tolerance };
        assert!(
            alone[0]
                .to_floats()
                .iter()
                .zip(&*watched[0].to_floats())
                .all(|(a, b)| (a - b).abs() <= exact)
        );
    }
}

#[test]
fn the_run_goes_on_from_what_an_observer_leaves() {
    let (converted, sample) = both(true);
    for converted in converted {
        let mut seen = Recorder { zeroed: Some((0, Stage::Value)), ..Recorder::default() };
        converted.network.run(&sample, &mut seen).unwrap();
        assert!(seen.stages[&(0, Stage::Joined)].iter().all(|&x| x == 0.0));
        assert!(seen.stages[&(1, Stage::Joined)].iter().any(|&x| x != 0.0));
    }
}
