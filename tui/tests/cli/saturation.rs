//! Keys and values beyond f16's range are never clamped in silence.

use attnscope_engine::tensors::Tensor;

use crate::layer::{NO_BIAS, altered, entry};
use crate::support::{Scratch, run};

/// Runs `command` with each store, of which only f16 may say `words`.
#[track_caller]
fn assert_noted(command: &[&str], words: &str) {
    for store in ["f16", "f32"] {
        let run = run(&[command, &["--store", store]].concat());
        let is_noted = run.stderr.contains("saturates at ±65504") && run.stderr.contains(words);
        assert_eq!((run.status, is_noted), (Some(0), store == "f16"), "{}", run.stderr);
    }
}

#[test]
fn a_tensor_file_is_noted() {
    let scratch = Scratch::new();
    for name in ["k", "v"] {
        let file = altered(&scratch, "in.safetensors", NO_BIAS, |all| {
            entry(all, name).values[..3].copy_from_slice(&[7e4, -1e6, 65504.0]);
        });
        let words = format!("in 2 of {name}'s values");
        assert_noted(&["attend", &file, "-o", &scratch.path("out.safetensors")], &words);
        assert_noted(&["show", "--tensors", &file], &words);
        assert_noted(&["export", "--tensors", &file, "-o", "-"], &words);
    }
}

#[test]
fn a_layers_sample_is_noted_in_its_stages_and_its_source() {
    let scratch = Scratch::new();
    let input = altered(&scratch, "x.safetensors", NO_BIAS, |all| entry(all, "x").values[0] = 1e8);
    for output in ["out.safetensors", "a.rs", "a.h"].map(|name| scratch.path(name)) {
        let command = ["layer", NO_BIAS, "--heads=1", "--causal", "--input", &input, "-o", &output];
        assert_noted(&command, "of k's values");
    }
}

#[test]
fn a_model_is_noted_by_every_command() {
    let scratch = Scratch::new();
    let (model, image) = (scratch.model("bert", "m"), scratch.path("a.img"));
    assert!(!run(&["pack", "--model", &model, "-o", &image]).stderr.contains("65504"));
    // Each weight fits f16, and their sums do not.
    altered(&scratch, "m/model.safetensors", "bert/model.safetensors", |all| {
        for part in ["weight", "bias"] {
            let Tensor { values, .. } =
                entry(all, &format!("bert.encoder.layer.1.attention.self.value.{part}"));
            values.iter_mut().for_each(|value| *value = 6e4_f32.copysign(*value));
        }
    });
    for command in [&["show", "the cat"][..], &["export", "the cat", "-o", "-"], &["heads"]] {
        assert_noted(&[command, &["--model", &model]].concat(), "the values of layer 1");
    }
    assert_noted(&["probe", "--model", &model], " rows, and the model never saw a word");
    let packed = run(&["pack", "--model", &model, "-o", &image]);
    packed.fails(1, &["saturates at ±65504 in layer 1"]);
}
