use std::path::Path;
use std::sync::Arc;

use attnscope_convert::network::Windows;
use attnscope_convert::pack::Precision;
use attnscope_convert::search::{Conversion, Example, Pins};
use attnscope_engine::tensors::TensorFile;

use super::*;
use crate::explorer::Input;
use crate::explorer::widgets::figure;

/// The explorer on one of the tiny networks, and PyTorch's outputs for its windows.
fn open(name: &str) -> (Rig, Vec<f32>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/networks");
    let [weights, example] =
        ["", "-example"].map(|end| folder.join(format!("{name}{end}.safetensors")));
    let found = Conversion::find(&weights, &Example::open(&example).unwrap(), &Pins::default());
    let network = found.unwrap().pack(Precision::F32).unwrap();
    let input = Input { windows: Windows::open(&example, network.design()).unwrap(), network };
    let outputs = TensorFile::open(&example).unwrap().require("y").unwrap().values;
    (Rig::new(Source::Window(Arc::new(input), 0)), outputs)
}

#[test]
fn each_window_shows_pytorchs_scores_and_keeps_the_selection() {
    let (mut rig, outputs) = open("every-part");
    let scores: Vec<_> = outputs.chunks(outputs.len() / 8).collect();
    insta::assert_snapshot!("network", rig.keys("Down Down .").text());
    for (keys, window) in [("<", 0), ("> >", 2), ("g 7 Enter >", 7)] {
        rig.keys(keys).shows(&format!("window {window}  layer 0  head 1")).shows("t1 looks at");
        scores[window].iter().for_each(|&score| _ = rig.shows(&figure(score)));
    }
    rig.keys("g").enter("8").shows("there is no window 8").enter("last").shows("a whole number");
}

#[test]
fn without_pooling_the_outputs_are_those_of_the_selected_token() {
    let (mut rig, outputs) = open("by-frame");
    rig.keys("Home Down").shows("outputs at").shows(&figure(outputs[2])).shows(&figure(outputs[3]));
}

#[test]
fn steps_starts_from_the_frames_and_every_view_fits_any_size() {
    let (mut rig, _) = open("every-part");
    rig.keys("Down Down 3 Left Left").shows("is made from frames 1 to 4").shows("from the stem");
    rig.keys(&"Right ".repeat(9)).shows("widened");
    for keys in ["3", "2", "1", "s v v", "-"] {
        rig.keys(keys).survives_any_size();
    }
    open("one-of-each").0.survives_any_size();
}
