use std::path::Path;
use std::sync::Arc;

use attnscope_convert::open;

use super::*;
use crate::explorer::Input;
use crate::explorer::widgets::figure;

fn rig(network: &str, example: &str) -> (Rig, Vec<f32>) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures");
    let (network, windows) =
        open::with_samples(&folder.join(network), &folder.join(example)).unwrap();
    let outputs = attnscope_convert::loaded::flat(windows.outputs[0].as_ref().unwrap());
    (Rig::new(Source::Window(Arc::new(Input { network, windows }), 0)), outputs)
}

/// The explorer on one of the stored images, and PyTorch's outputs for its windows.
fn open(name: &str) -> (Rig, Vec<f32>) {
    rig(
        &format!("stored/networks/{name}-f32.img"),
        &format!("stored/networks/{name}-example.safetensors"),
    )
}

fn graph(name: &str) -> Rig {
    rig(&format!("networks/{name}/model.onnx"), &format!("networks/{name}/example.safetensors")).0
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

#[test]
fn layers_of_different_sizes_each_show_their_own_heads_and_tokens() {
    let mut rig = graph("two_sizes");
    rig.keys("End")
        .shows("5 looks at")
        .keys(&". ".repeat(8))
        .shows("layer 1  head 0")
        .shows("3 looks at");
    rig.keys(". . . .").shows("layer 1  head 2").keys("2").shows("0.7").shows("1.2");
    for keys in ["r", "r", "r", "3", "Left Left Left", "1", "v v v"] {
        rig.keys(keys).survives_any_size();
    }
}

#[test]
fn every_kind_of_graph_has_every_step_that_it_offers() {
    for (name, first) in
        [("kwt", "[CLS]"), ("masked", "t0"), ("ids", "#"), ("cross", "queries  0 1 2 3")]
    {
        let mut rig = graph(name);
        rig.shows(first).keys("2").survives_any_size();
        rig.keys("3 Left Left Left");
        for _ in 0..10 {
            let screen = rig.keys("Right").text();
            assert!(!screen.contains("too large") && !screen.contains("error"), "{screen}");
        }
    }
}
