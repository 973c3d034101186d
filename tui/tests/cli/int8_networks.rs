//! `convert --store int8`, and what `run` and the explorer make of its images.

use std::path::Path;

use attnscope_convert::network::{LoadedNetwork, Windows};
use attnscope_engine::tensors::TensorFile;
use attnscope_engine::trace::Lens;
use attnscope_model::{HeadId, Observer, Site};

use crate::support::{Scratch, fixtures, run};

fn example(name: &str) -> String {
    fixtures().join(format!("networks/{name}-example.safetensors")).display().to_string()
}

/// The report of converting one of PyTorch's networks to `output`.
fn convert(name: &str, output: &str) -> String {
    let weights = format!("networks/{name}.safetensors");
    run(&["convert", &weights, "--example", &example(name), "--store", "int8", "-o", output]).ok()
}

#[test]
fn run_moves_the_outputs_as_little_as_convert_says() {
    let scratch = Scratch::new();
    let (image, output) = (scratch.path("a.img"), scratch.path("out.safetensors"));
    for name in ["plain", "every-part", "by-frame", "last-token"] {
        let report = convert(name, &image);
        run(&["run", &image, "--input", &example(name), "-o", &output]).ok();
        let read =
            |path: &str, name| TensorFile::open(path.as_ref()).unwrap().require(name).unwrap();
        let (found, wanted) = (read(&output, "output").values, read(&example(name), "y"));
        let (outputs, wanted) = (*wanted.shape.last().unwrap(), wanted.values);
        let (mut moved, mut varies) = (0.0, 0.0);
        for (at, (found, &y)) in found.iter().zip(&wanted).enumerate() {
            let column = wanted[at % outputs..].iter().step_by(outputs).map(|&y| f64::from(y));
            let mean = column.clone().sum::<f64>() / column.len() as f64;
            moved += f64::from(found - y).powi(2);
            varies += (f64::from(y) - mean).powi(2);
        }
        let error = (moved / varies).sqrt();
        assert!((0.001..0.05).contains(&error), "{name} is off by {error}");
        let sentence = format!("on the example, the outputs move by {:.2}%", 100.0 * error);
        assert!(report.contains(&sentence), "no {sentence:?} in {report}");
    }
}

#[test]
fn a_trace_shows_the_very_weights_that_a_board_sends() {
    struct Rows(Vec<(HeadId, usize, Vec<f32>)>);
    impl Observer for Rows {
        fn wants_weights(&self, _: Site) -> bool {
            true
        }
        fn weights(&mut self, head: HeadId, query: usize, weights: &[f32]) {
            self.0.push((head, query, weights.into()));
        }
    }
    let scratch = Scratch::new();
    convert("every-part", &scratch.path("a.img"));
    let network = LoadedNetwork::open(Path::new(&scratch.path("a.img"))).unwrap();
    let windows = Windows::open(example("every-part").as_ref(), network.design()).unwrap();
    let (trace, mut rows) =
        (attnscope_engine::network::trace(&network, &windows, 1).unwrap(), Rows(Vec::new()));
    network.run(windows.get(1).unwrap(), &mut rows).unwrap();

    let design = network.design();
    assert_eq!(rows.0.len(), design.layers * design.heads * design.tokens());
    for (HeadId { site, head }, query, weights) in rows.0 {
        let map = trace.primary().map(site.layer, head, Lens::default()).unwrap();
        assert_eq!(map.row(query).unwrap()[..weights.len()], weights);
    }
}

#[test]
fn source_calls_only_the_pass_in_integers() {
    let scratch = Scratch::new();
    for (file, call, other) in
        [("a.rs", "network::run_integers(", "run_floats"), ("a.h", "_run_int8(", "_run_f32")]
    {
        convert("plain", &scratch.path(file));
        let source = std::fs::read_to_string(scratch.path(file)).unwrap();
        assert!(source.contains(call) && !source.contains(other), "{file}");
    }
}
