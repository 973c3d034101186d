//! The small ONNX networks in `tests/fixtures/networks`, and the files that go with them.

use attnscope_convert::samples::SampleFile;
use attnscope_engine::tensors::{self, Tensor};
use serde_json::{Value, json};

use crate::support::{Finished, Scratch, fixtures, run};

pub fn model(name: &str) -> String {
    format!("networks/{name}/model.onnx")
}

pub fn example(name: &str) -> String {
    format!("networks/{name}/example.safetensors")
}

/// A tensor of a file, whose path is absolute or starts at the fixtures.
pub fn tensor(file: &str, name: &str) -> Tensor {
    let file = SampleFile::open(&fixtures().join(file)).unwrap();
    let tensor = file.get(name).unwrap().unwrap();
    Tensor::new(&tensor.shape[..], tensor.to_floats().into_owned())
}

/// Saves some tensors, and gives the path.
pub fn saved(scratch: &Scratch, name: &str, all: &[(&str, &Tensor)]) -> String {
    let mut bytes = Vec::new();
    tensors::write(&mut bytes, all, &[]).unwrap();
    scratch.write(name, bytes)
}

/// The RMS of the differences, as a share of that of `wanted` about the mean of each of its outputs.
pub fn error(found: &Tensor, wanted: &Tensor) -> f32 {
    assert_eq!(found.shape, wanted.shape);
    let (count, each) = (wanted.shape[0], wanted.values.len() / wanted.shape[0]);
    let mean =
        |at: usize| wanted.values.iter().skip(at % each).step_by(each).sum::<f32>() / count as f32;
    let spread: f32 = wanted.values.iter().enumerate().map(|(at, x)| (x - mean(at)).powi(2)).sum();
    let errors: f32 = found.values.iter().zip(&wanted.values).map(|(a, b)| (a - b).powi(2)).sum();
    (errors / spread).sqrt()
}

/// `convert` on one of the networks, with another example and more flags.
pub fn convert(name: &str, example: &str, flags: &[&str]) -> Finished {
    run(&[&["convert", &model(name), "--example", example], flags].concat())
}

/// The example's network that streams.
pub const STREAM: &str = "../../firmware-demo/sensor/stream";

/// One of the networks, converted.
pub struct Converted {
    pub image: String,
    /// Its example.
    pub input: String,
    /// The file that `run` wrote.
    pub saved: String,
    /// What `convert` printed, and then `run`.
    pub said: String,
}

impl Converted {
    pub fn new(name: &str, store: &str, scratch: &Scratch) -> Self {
        let [image, saved] =
            ["img", "out"].map(|end| scratch.path(&format!("{name}-{store}.{end}")));
        let input = example(name);
        let said = convert(name, &input, &["--store", store, "-o", &image]).ok()
            + &run(&["run", &image, "--input", &input, "-o", &saved]).ok();
        Converted { image, input, saved, said }
    }

    /// [`STREAM`], run on two signals of 40 frames, which is longer than its band.
    pub fn stream(store: &str, scratch: &Scratch) -> Self {
        let [graph, example] =
            ["model.onnx", "example.safetensors"].map(|name| format!("{STREAM}/{name}"));
        let x = tensor(&example, "x");
        let signals = x.values.chunks(x.values.len() / x.shape[0]).take(2);
        let values = Vec::from_iter(signals.flat_map(|signal| &signal[..40 * x.shape[2]]).copied());
        let input = saved(scratch, "signals", &[("x", &Tensor::new([2, 40, x.shape[2]], values))]);
        let [image, saved] = ["stream.img", "stream.out"].map(|name| scratch.path(name));
        let flags = ["--example", &example, "--stream", "--store", store, "-o", &image];
        let said = run(&[&["convert", &graph], &flags[..]].concat()).ok()
            + &run(&["run", &image, "--input", &input, "-o", &saved]).ok();
        Converted { image, input, saved, said }
    }

    /// What `run` gave under `name`, nested as JSON.
    pub fn nested(&self, name: &str) -> Value {
        let output = tensor(&self.saved, name);
        let flat: Vec<Value> = output.values.iter().map(|&value| json!(value)).collect();
        let nest = |items: Vec<Value>, &size: &usize| items.chunks(size).map(Value::from).collect();
        output.shape[1..].iter().rev().fold(flat, nest).into()
    }

    pub fn output(&self) -> Value {
        self.nested("output")
    }
}
