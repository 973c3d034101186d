//! What a model's folder holds beyond the weights that run.

use std::fs;

use attnscope_engine::tensors::Tensor;

use crate::support::{Scratch, altered, run};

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
