//! Holds each operator to ONNX Runtime, or to ONNX's reference.

use anyhow::{Context, Result, ensure};
use attnscope_convert::compile::compile;
use attnscope_convert::compile::image::{Floats, Writer};
use attnscope_convert::graph::{Graph, Tensor, evaluate};
use attnscope_convert::loaded::LoadedNetwork;
use attnscope_convert::onnx::{import_bytes, operators};
use attnscope_convert::samples::{PortShape, Samples};

use crate::cases::{Case, with_samples};

/// A number may differ by this share of its size, or of 1 if it is smaller.
const TOLERANCE: f32 = 1e-5;

/// Gives a graph's outputs for one sample.
type Run = fn(&Graph, &[Tensor]) -> Result<Vec<Tensor>>;

/// Every way to run a graph. Each is held to every case.
const RUNS: &[(&str, Run)] = &[
    ("the plain evaluation", |graph, inputs| evaluate(graph, inputs, &mut |_, _| {})),
    ("the program", |graph, inputs| {
        let image = Writer::new(&compile(graph)?, "case").write(&Floats::default())?;
        Ok(LoadedNetwork::new(image.bytes)?.run(inputs, &mut ())?.outputs)
    }),
];

fn compare(got: &Tensor, wanted: &Tensor) -> Result<()> {
    let (found, due) = ((&got.shape, got.kind()), (&wanted.shape, wanted.kind()));
    ensure!(found == due, "it is {found:?}, not {due:?}");
    for (at, (&got, &wanted)) in got.to_floats().iter().zip(&*wanted.to_floats()).enumerate() {
        let is_near =
            wanted.is_finite() && (got - wanted).abs() <= TOLERANCE * wanted.abs().max(1.0);
        ensure!(got == wanted || is_near, "its number {at} is {got}, not {wanted}");
    }
    Ok(())
}

fn check(case: &Case) -> Result<()> {
    let graph = import_bytes(&case.model, None, &case.samples)?;
    let (inputs, outputs) =
        (PortShape::of(&graph, &graph.inputs), PortShape::of(&graph, &graph.outputs));
    let samples = Samples::read(&case.samples, &inputs, &outputs)?;
    for (way, run) in RUNS {
        let results = samples.inputs.iter().map(|inputs| run(&graph, inputs));
        let results = results.collect::<Result<Vec<_>>>().context(*way)?;
        for (at, port) in outputs.iter().enumerate() {
            let got =
                port.stack(&results.iter().map(|result| result[at].clone()).collect::<Vec<_>>());
            let wanted = case.samples.get(&port.name)?.context("the case lacks an output")?;
            compare(&got, wanted).with_context(|| format!("{} by {way}", port.name))?;
        }
    }
    Ok(())
}

#[test]
fn every_case_gives_its_outputs() {
    let fault = |(name, case)| check(case).err().map(|error| format!("{name}: {error:#}"));
    let faults: Vec<_> = with_samples().filter_map(fault).collect();
    assert!(faults.is_empty(), "{} cases fail:\n{}", faults.len(), faults.join("\n"));
}

#[test]
fn every_operator_has_at_least_two_cases() {
    let count =
        |name| with_samples().filter(|(_, case)| case.operators.iter().any(|x| x == name)).count();
    let lacking: Vec<_> = operators().filter(|&name| count(name) < 2).collect();
    assert!(lacking.is_empty(), "add cases to fixtures/operators for {lacking:?}");
}
