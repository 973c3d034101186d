//! No file makes the importer, or the evaluation of what it gives, panic.

use std::panic::catch_unwind;

use attnscope_convert::graph::evaluate;
use attnscope_convert::onnx::import_bytes;
use attnscope_convert::samples::{PortShape, SampleFile, Samples};
use fastrand::Rng;

use crate::cases::with_samples;

const ROUNDS: usize = 60;

/// Whether the model could be run.
fn runs(model: &[u8], file: &SampleFile) -> bool {
    let Ok(graph) = import_bytes(model, None, file) else { return false };
    // A damaged size can ask for work that is within the limits, and still takes seconds.
    let is_small = graph.nodes.iter().all(|node| node.shape.iter().product::<usize>() < 10_000);
    let samples = Samples::read(file, &PortShape::of(&graph, &graph.inputs), &[]);
    is_small && samples.and_then(|x| evaluate(&graph, &x.inputs[0], &mut |_, _| {})).is_ok()
}

fn damage(model: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..model.len());
    match rng.u8(..8) {
        0 => model.truncate(at + 1),
        1 => model[at] = rng.u8(..),
        2 => model[at] ^= 1 << rng.u8(..8),
        // Where this falls on a stored integer, that becomes an extreme one.
        3 | 4 => {
            let extreme = [i64::MIN, i64::MAX, -1, 0, 1 << 40][rng.usize(..5)].to_le_bytes();
            model[at..].iter_mut().zip(extreme).for_each(|(byte, new)| *byte = new);
        }
        _ => model[at] = rng.u8(..6),
    }
}

#[test]
fn a_damaged_model_is_refused_or_runs() {
    let (mut rng, mut counts) = (Rng::with_seed(1), [0; 2]);
    for (name, case) in with_samples() {
        for _ in 0..ROUNDS {
            let mut model = case.model.clone();
            (0..rng.u8(1..3)).for_each(|_| damage(&mut model, &mut rng));
            let outcome = catch_unwind(|| runs(&model, &case.samples));
            counts[usize::from(outcome.unwrap_or_else(|_| panic!("{name} as {model:?}")))] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 1000), "refused and ran: {counts:?}");
}
