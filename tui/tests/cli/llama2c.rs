//! The checkpoints of llama2.c, against a pass in NumPy that `tests/fixtures/llama2c/make.py` runs.

use std::fs;

use serde_json::{Value, json};

use crate::support::{Finished, Scratch, assert_close, command, finish, fixtures, run};

fn read(name: &str) -> Vec<u8> {
    fs::read(fixtures().join("llama2c").join(name)).unwrap()
}

fn expected() -> Value {
    serde_json::from_slice(&read("expected.json")).unwrap()
}

fn export(text: &str, model: &str, more: &[&str]) -> Finished {
    run(&[&["export", text, "--model", model, "-o", "-"], more].concat())
}

/// The last query's weights in each head, and the likeliest next token.
fn gist(exported: &Value) -> Value {
    let list = |value: &Value| value.as_array().unwrap().clone();
    let last = |layer: &Value| Value::from_iter(list(layer).iter().map(|head| list(head).pop()));
    let rows = Value::from_iter(list(&exported["attention"]).iter().map(last));
    json!({"last_rows": rows, "next": exported["next"][0]})
}

#[test]
fn every_version_gives_its_attention_with_a_shared_classifier_or_its_own() {
    let expected = expected();
    let (prompt, models) = (expected["prompt"].as_str().unwrap(), &expected["models"]);
    for (name, wanted) in models.as_object().unwrap() {
        let exported = export(prompt, &format!("llama2c/{name}"), &[]).json();
        assert_eq!(exported["model"], **name);
        assert_close(&gist(&exported), wanted, 2e-5, name);
    }
    assert!(run(&["why", prompt, "--model", "llama2c/v0.bin"]).ok().contains("café"));
}

#[test]
fn a_text_has_the_same_ids_in_the_checkpoint_and_in_its_images() {
    let (scratch, expected) = (Scratch::new(), expected());
    let (floats, integers) = (scratch.path("f16.img"), scratch.path("int8.img"));
    let pack = ["pack", "--model", "llama2c/v1.bin", "-o"];
    assert!(run(&[&pack[..], &[&floats]].concat()).ok().contains("v1.bin, 300 of 300 pieces"));
    run(&[&pack[..], &[&integers, "--store", "int8"]].concat()).ok();
    for (text, ids) in expected["ids"].as_object().unwrap() {
        for model in ["llama2c/v1.bin", &floats, &integers] {
            assert_eq!(export(text, model, &[]).json()["ids"], *ids, "{text:?} in {model}");
        }
    }
    let exported = export(expected["prompt"].as_str().unwrap(), &floats, &[]).json();
    assert_close(&gist(&exported), &expected["models"]["v1.bin"], 5e-3, "f16");
}

#[test]
fn the_tokenizer_is_the_one_that_fits_or_the_one_that_is_named() {
    let (scratch, pieces) = (Scratch::new(), read("tok300.bin"));
    let model = scratch.write("model.bin", read("v0.bin"));
    export("a cat", &model, &[]).fails(1, &["no tok300.bin or tokenizer.bin", "--tokenizer"]);
    let named = scratch.write("pieces", &pieces);
    export("a cat", &model, &["--tokenizer", &named]).ok();
    run(&["pack", "-m", &model, "-z", &named, "-o", &scratch.path("a.img")]).ok();

    let longer = [&pieces[..], &[0, 0, 0, 0, 1, 0, 0, 0, b'Q']].concat();
    scratch.write("tokenizer.bin", longer);
    export("a cat", &model, &[]).fails(1, &["has 301 pieces, and the model 300"]);
    let beside = scratch.write("tok300.bin", &pieces);
    export("a cat", &model, &[]).ok();
    let mut other = pieces.clone();
    other[4] = 1;
    scratch.write("tokenizer.bin", other);
    export("a cat", &model, &[]).fails(1, &["could be its tokenizer"]);

    export("a cat", "gpt2/", &["--tokenizer", &named]).fails(1, &["has its own tokenizer"]);
    export("a cat", &beside, &[]).fails(1, &["it is a tokenizer"]);
    run(&["pack", "-m", &model, "-o", &beside, "--force"]).fails(1, &["would replace the input"]);
    run(&["pack", "-m", "builtin", "-o", &model]).fails(1, &["attnscope did not write it"]);
}

#[test]
fn a_file_in_the_wrong_place_is_sent_to_the_right_one() {
    let scratch = Scratch::new();
    export("a cat", "llama2c/", &[]).fails(1, &["give the file", "v0-untied.bin"]);
    export("a cat", &scratch.write("a.uf2", "UF2"), &[]).fails(1, &["live --emulate"]);
    run(&["convert", "llama2c/v0.bin", "-o", &scratch.path("a.img")]).fails(1, &["pack --model"]);
}

#[test]
fn a_damaged_file_is_refused_with_its_cause() {
    let scratch = Scratch::new();
    scratch.write("tok300.bin", read("tok300.bin"));
    let with = |name, at: usize, number: i32| {
        let mut bytes = read(name);
        bytes[at..at + 4].copy_from_slice(&number.to_le_bytes());
        bytes
    };
    for (bytes, cause) in [
        (read("v0.bin")[..1000].to_vec(), "it has 1000 bytes"),
        ([read("v1.bin"), vec![0]].concat(), "with its header has"),
        (Vec::new(), "do not hold a header"),
        (with("v1.bin", 4, 3), "version 3"),
        (with("v0.bin", 0, -16), "dim is -16"),
        (with("v0.bin", 12, 3), "3 heads"),
        (with("v0.bin", 16, 3), "by its header"),
        (with("v0.bin", 8, 1 << 20), "by its header"),
        (with("v0.bin", 20, i32::MIN), "vocab_size is"),
        (with("v2.bin", 37, 0), "group_size is 0"),
        (with("v2.bin", 37, 7), "groups of 7"),
        (b"PK\x03\x04".to_vec(), "pickled"),
        (b"version https://git-lfs.github.com/spec/v1".to_vec(), "git lfs pull"),
    ] {
        export("a cat", &scratch.write("model.bin", bytes), &[]).fails(1, &[cause]);
    }
    for (bytes, cause) in [
        (read("tok300.bin")[..2000].to_vec(), "ends within piece"),
        (with("tok300.bin", 8, -1), "piece 0 has"),
        (with("tok300.bin", 12, -1), "not UTF-8"),
        (with("tok300.bin", 4, -1), "not a number"),
    ] {
        let named = scratch.write("pieces", bytes);
        export("a cat", "llama2c/v0.bin", &["--tokenizer", &named]).fails(1, &[cause]);
    }
}

#[test]
fn the_alias_opens_its_two_files_in_the_cache() {
    let scratch = Scratch::new();
    let (repository, files) = ("models--karpathy--tinyllamas", "snapshots/abc/stories260K");
    for folder in ["refs", files] {
        fs::create_dir_all(scratch.path(&format!("{repository}/{folder}"))).unwrap();
    }
    scratch.write(&format!("{repository}/refs/main"), "abc");
    scratch.write(&format!("{repository}/{files}/stories260K.bin"), read("v0.bin"));
    scratch.write(&format!("{repository}/{files}/tok512.bin"), read("tok300.bin"));
    let cached = |args: &[&str]| finish(command(args).env("HF_HUB_CACHE", scratch.path("")), b"");
    let exported = cached(&["export", "a cat", "--model", "stories", "-o", "-"]).json();
    assert_eq!(exported["model"], "karpathy/tinyllamas");
    let report = cached(&["pack", "--model", "stories", "-o", &scratch.path("a.img")]).ok();
    assert!(report.contains(": stories, 300 of 300 pieces"), "{report}");
}
