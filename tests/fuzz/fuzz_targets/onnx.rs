//! ONNX files. The first two bytes choose the test case whose samples are the example.

#![no_main]

#[allow(dead_code, reason = "the converter's tests use the rest")]
#[path = "../../../convert/tests/onnx/cases.rs"]
mod cases;

use std::sync::LazyLock;

use attnscope_convert::graph::evaluate;
use attnscope_convert::onnx::import_bytes;
use attnscope_convert::samples::{PortShape, Samples};

static CASES: LazyLock<Vec<&cases::Case>> =
    LazyLock::new(|| cases::with_samples().map(|(_, case)| case).collect());

/// Starts the corpus with every case, where `run` has made its folder.
fn write_seeds() {
    for (at, case) in (0_u16..).zip(&*CASES) {
        let seed = [&at.to_le_bytes()[..], &case.model].concat();
        std::fs::write(format!("corpus/onnx/case-{at}"), seed).ok();
    }
}

libfuzzer_sys::fuzz_target!(init: write_seeds(), |bytes: &[u8]| {
    let Some((&at, model)) = bytes.split_first_chunk() else { return };
    let example = &CASES[usize::from(u16::from_le_bytes(at)) % CASES.len()].samples;
    let Ok(graph) = import_bytes(model, None, example) else { return };
    let [inputs, outputs] = [&graph.inputs, &graph.outputs].map(|x| PortShape::of(&graph, x));
    let _ = Samples::read(example, &inputs, &outputs);
    let Ok(samples) = Samples::read(example, &inputs, &[]) else { return };
    // An index may be out of range, which is an error. Every result must be as its node says.
    let _ = evaluate(&graph, &samples.inputs[0], &mut |id, result| {
        assert_eq!((&result.shape, result.kind()), (&graph.nodes[id].shape, graph.nodes[id].kind));
    });
});
