//! Keys and values beyond f16's range are refused, and never clamped.

use attnscope_engine::tensors::Tensor;

use crate::support::{Scratch, altered, entry, run};

/// Runs `command` in f32, and then in f16, which must be refused with `words`.
#[track_caller]
fn assert_refused_in_f16(command: &[&str], words: &str) {
    run(&[command, &["--store", "f32"]].concat()).ok();
    run(&[command, &["--store", "f16"]].concat()).fails(1, &["saturates at ±65504", words]);
}

#[test]
fn a_tensor_file_is_refused() {
    let scratch = Scratch::new();
    for name in ["k", "v"] {
        let file = altered(&scratch, "in.safetensors", "stored/cross.safetensors", |all| {
            entry(all, name).values[..3].copy_from_slice(&[7e4, -1e6, 65504.0]);
        });
        let words = format!("in 2 of {name}'s values");
        assert_refused_in_f16(&["attend", &file, "-o", &scratch.path("out.safetensors")], &words);
        assert_refused_in_f16(&["show", "--tensors", &file], &words);
        assert_refused_in_f16(&["export", "--tensors", &file, "-o", "-"], &words);
    }
}

#[test]
fn a_model_is_refused_by_every_command() {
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
    for command in
        [&["show", "the cat"][..], &["export", "the cat", "-o", "-"], &["heads"], &["probe"]]
    {
        assert_refused_in_f16(&[command, &["--model", &model]].concat(), "in layer 1");
    }
    let packed = run(&["pack", "--model", &model, "-o", &image]);
    packed.fails(1, &["saturates at ±65504 in layer 1"]);
}
