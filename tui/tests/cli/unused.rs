//! What a model's folder or a state dict holds beyond the weights that run.

use std::fs;

use attnscope_engine::tensors::Tensor;

use crate::layer::{ENCODER, NO_BIAS, altered, layer};
use crate::support::{Finished, Scratch, run};

fn one(name: &str) -> (String, Tensor) {
    (name.into(), Tensor::new([1], vec![1.0]))
}

#[test]
fn an_adapter_is_refused_beside_the_weights_or_alone() {
    for file in ["adapter_config.json", "adapter_model.safetensors"] {
        let scratch = Scratch::new();
        let (model, image) = (scratch.model("bert", "m"), scratch.path("a.img"));
        scratch.write(&format!("m/{file}"), "{}");
        let refused = |how| {
            for command in [&["show", "the cat"][..], &["pack", "-o", &image]] {
                run(&[command, &["--model", &model]].concat()).fails(1, &[file, how, "merge the"]);
            }
        };
        refused("beside its weights");
        for name in ["config.json", "model.safetensors"] {
            fs::remove_file(format!("{model}/{name}")).unwrap();
        }
        refused("only an adapter");
    }
}

#[test]
fn every_command_refuses_an_unread_tensor_until_it_is_ignored() {
    let scratch = Scratch::new();
    let (model, image) = (scratch.model("bert", "m"), scratch.path("a.img"));
    altered(&scratch, "m/model.safetensors", "bert/model.safetensors", |all| {
        all.push(one("bert.embeddings_project.gain\u{1b}"));
    });
    for command in [
        &["show", "the cat"][..],
        &["export", "the cat", "-o", "-"],
        &["why", "the [MASK]"],
        &["heads"],
        &["probe"],
        &["pack", "-o", &image],
    ] {
        let with = |more: &[&str]| run(&[command, &["-m", &model], more].concat());
        with(&[]).fails(1, &[r"bert.embeddings_project.gain\u{1b}", "--ignore"]);
        with(&["--ignore", "embeddings_project"]).ok();
    }
}

/// Converts a layer after renaming some of its tensors and adding others.
fn convert(renamed: (&str, &str), added: &[&str], flags: &str) -> Finished {
    let scratch = Scratch::new();
    let weights = altered(&scratch, "w.safetensors", NO_BIAS, |all| {
        all.iter_mut().for_each(|(name, _)| *name = name.replacen(renamed.0, renamed.1, 1));
        all.extend(added.iter().copied().map(one));
    });
    layer(&weights, &format!("--heads 1 --causal{flags}"), &["-o", &scratch.path("a.rs")])
}

#[test]
fn a_layer_that_computes_more_than_its_weights_is_refused_with_the_cure() {
    let (same, packed) = (("", ""), "in_proj_weight");
    for (renamed, added, cure) in [
        (same, "k_norm.weight", "queries or keys"),
        (same, "q_bias", "in_proj_bias"),
        (same, "out_proj.lora_A", "merge the adapter"),
        (same, "in_proj_bias_mask", "prune.remove"),
        (("", "attn.base_layer."), "attn.lora_A.default.weight", "merge the adapter"),
        ((packed, "in_proj_weight_orig"), "in_proj_weight_mask", "prune.remove"),
        (("out_proj.weight", "out_proj.weight_orig"), "out_proj.weight_mask", "prune.remove"),
        ((packed, "in_proj_weight_v"), "in_proj_weight_g", "remove_weight_norm"),
        (
            (packed, "parametrizations.in_proj_weight.original1"),
            "parametrizations.in_proj_weight.original0",
            "remove_parametrizations",
        ),
    ] {
        convert(renamed, &[added], "").fails(1, &[added, cure]);
    }
}

#[test]
fn a_layers_other_tensors_are_refused_and_its_neighbours_are_not() {
    let with = |flags| convert(("", ""), &["a", "b", "c", "head_scale", "logit_scale"], flags);
    with("").fails(1, &[r#""a", "b", "c" and 2 more"#, "--ignore"]);
    with(" --ignore a,b,c --ignore head_scale").fails(1, &["logit_scale"]);
    with(" --ignore a,b,c,head_scale,logit_scale").ok();
    let scratch = Scratch::new();
    for (file, flags) in [(ENCODER, "--heads 2 --prefix layers.1"), (NO_BIAS, "--heads 1")] {
        let run = layer(file, flags, &["--causal", "-o", &scratch.path("a.rs")]);
        assert!(run.status == Some(0) && !run.stderr.contains("note:"), "{run:?}");
    }
}
