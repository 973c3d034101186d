//! The models that `fixtures/operators/make.py` writes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::Result;
use attnscope_convert::graph::{Graph, Tensor};
use attnscope_convert::onnx::import_bytes;
use attnscope_convert::samples::SampleFile;
use safetensors::SafeTensors;

pub struct Case {
    pub model: Vec<u8>,
    pub samples: SampleFile,
    /// The operators of its main graph. A model that a test asks for by name lists none, and has
    /// no samples.
    pub operators: Vec<String>,
}

pub static CASES: LazyLock<BTreeMap<String, Case>> = LazyLock::new(|| {
    let bytes = include_bytes!("../fixtures/operators/cases.safetensors");
    let (_, header) = SafeTensors::read_metadata(bytes).unwrap();
    let operators: BTreeMap<String, String> =
        serde_json::from_str(&header.metadata().as_ref().unwrap()["operators"]).unwrap();
    let mut parts = BTreeMap::<String, (Vec<u8>, Vec<_>)>::new();
    for (name, view) in SafeTensors::deserialize(bytes).unwrap().iter() {
        let (case, port) = name.split_once('/').unwrap();
        let (model, tensors) = parts.entry(case.to_owned()).or_default();
        if port == "model" {
            *model = view.data().to_vec();
        } else {
            let tensor = Tensor::from_bytes(view.dtype(), view.shape(), view.data()).unwrap();
            tensors.push((port.to_owned(), tensor));
        }
    }
    let case = |(name, (model, tensors)): (String, _)| {
        let operators = operators.get(&name).into_iter().flat_map(|list| list.split(' '));
        let (operators, samples) =
            (operators.map(String::from).collect(), SampleFile::new(&name, tensors));
        (name, Case { model, samples, operators })
    };
    parts.into_iter().map(case).collect()
});

/// The cases that have inputs and the outputs to expect.
pub fn with_samples() -> impl Iterator<Item = (&'static String, &'static Case)> {
    CASES.iter().filter(|(_, case)| !case.operators.is_empty())
}

/// Floats that count up from 0.
pub fn counting(shape: &[usize]) -> Tensor {
    Tensor::floats(shape, (0..shape.iter().product()).map(|at: usize| at as f32).collect())
}

pub fn file(tensors: &[(&str, Tensor)]) -> SampleFile {
    SampleFile::new("example", tensors.iter().map(|(name, x)| ((*name).to_owned(), x.clone())))
}

pub fn import(name: &str, example: &SampleFile) -> Result<Graph> {
    import_bytes(&CASES[name].model, None, example)
}

/// Asserts that `result` is an error that says each of `parts`, and gives its message.
#[track_caller]
pub fn refused<T>(result: Result<T>, parts: &[&str]) -> String {
    let message = format!("{:#}", result.err().expect("it was not refused"));
    assert!(parts.iter().all(|part| message.contains(part)), "{message}\nlacks one of {parts:?}");
    message
}
