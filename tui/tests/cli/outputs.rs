//! What `-o` may and may not replace, and what it may not give away.

use std::fs::{self, File};
use std::path::Path;

use attnscope_engine::tensors::{self, Tensor};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::json;

use crate::support::{Scratch, command, finish, fixtures, run};

#[test]
fn a_models_files_are_never_written() {
    let scratch = Scratch::new();
    let model = scratch.model("bert", "m");
    for name in ["m/model.safetensors", "m/config.json", "m/../m/config.json", "m/tokenizer.json"] {
        let (path, before) = (scratch.path(name), fs::read(scratch.path(name)).ok());
        for args in [
            &["export", "the", "-m", &model, "-o"][..],
            &["export", "the", "-o"],
            &["pack", "--model", &model, "-o"],
            &["live", "--port", "./no-such-port", "--record"],
        ] {
            run(&[args, &[&path]].concat()).fails(1, &["give another name"]);
            assert_eq!(fs::read(&path).ok(), before, "{args:?} {name}");
        }
    }
    for _ in 0..2 {
        run(&["export", "the", "-m", &model, "-o", &scratch.path("m/attention.json")]).ok();
    }
}

#[test]
#[cfg(unix)]
fn links_do_not_hide_a_models_file() {
    use std::os::unix::fs::symlink;

    let scratch = Scratch::new();
    let (model, config) = (scratch.model("bert", "m"), scratch.path("m/config.json"));
    let [blob, soft, hard] = ["blob.json", "soft.json", "hard.json"].map(|name| scratch.path(name));
    // As in the hub's cache, the model's own file is a link.
    fs::rename(&config, &blob).unwrap();
    symlink(&blob, &config).unwrap();
    symlink(&config, &soft).unwrap();
    fs::hard_link(&blob, &hard).unwrap();
    for path in [&blob, &soft, &hard] {
        run(&["export", "the", "-m", &model, "-o", path]).fails(1, &["would replace"]);
        run(&["pack", "--model", &model, "-o", path]).fails(1, &["would replace"]);
    }
}

#[test]
fn redirected_input_is_not_replaced() {
    let scratch = Scratch::new();
    let text = scratch.write("in.csv", "the boy");
    let export = |output: &str| {
        let mut export = command(["export", "--file", "-", "-o", output]);
        export.stdin(File::open(&text).unwrap()).output().unwrap().status.code()
    };
    assert_eq!((export(&text), export(&scratch.write("other.csv", "old"))), (Some(1), Some(0)));
    assert_eq!(fs::read(&text).unwrap(), b"the boy");
}

#[test]
fn a_dash_is_standard_output() {
    let (scratch, mut input) = (Scratch::new(), Vec::new());
    let one = Tensor::new([1, 1], vec![1.0]);
    tensors::write(&mut input, &[("q", &one), ("k", &one), ("v", &one)], &[]).unwrap();
    for args in [&["attend", &scratch.write("in", input)][..], &["pack", "--model", "builtin"]] {
        run(&[args, &["-o", &scratch.path("out")]].concat()).ok();
        let printed = command(args).args(["-o", "-"]).current_dir(scratch.path("")).output();
        assert!(printed.unwrap().stdout == fs::read(scratch.path("out")).unwrap(), "{args:?}");
        assert!(!Path::new(&scratch.path("-")).exists());
    }
}

/// Someone's own safetensors file, with a number under each of `names`.
fn theirs(names: &[&str], metadata: &[(&str, &str)]) -> Vec<u8> {
    let one = || TensorView::new(Dtype::F32, vec![1, 1], &[0; 4]).unwrap();
    let metadata = metadata.iter().map(|&(key, value)| (key.into(), value.into())).collect();
    safetensors::serialize(names.iter().map(|name| (name, one())), Some(metadata)).unwrap()
}

#[test]
fn other_peoples_weights_and_source_are_replaced_only_by_force() {
    let scratch = Scratch::new();
    let attend = format!("attend {}", scratch.write("in", theirs(&["q", "k", "v"], &[])));
    let convert = "convert networks/cross/model.onnx --example networks/cross/example.safetensors";
    let network =
        "run stored/networks/by-frame-f32.img --input stored/networks/by-frame-example.safetensors";
    let weights = theirs(&["weights"], &[("version", "1")]);
    let source = b"// Calls what was Written by `attnscope convert`.\n".to_vec();
    for (args, name, before) in [
        (&*attend, "a.safetensors", &weights),
        ("export the", "b.SafeTensors", &weights),
        (network, "c.safetensors", &weights),
        ("pack --model builtin", "e.safetensors", &weights),
        (convert, "b.rs", &source),
        (convert, "b.h", &source),
    ] {
        let path = scratch.write(name, before);
        let args = Vec::from_iter(args.split(' ').chain(["-o", &path]));
        run(&args).fails(1, &[name, "did not write it", "--force"]);
        assert_eq!(&fs::read(&path).unwrap(), before, "{name}");
        run(&[&args[..], &["--force"]].concat()).ok();
        assert_ne!(&fs::read(&path).unwrap(), before, "{name}");
        // It is ours now.
        run(&args).ok();
    }
    let main = scratch.write("main.rs", &source);
    run(&["live", "--port", "./no-such-port", "--record", &main]).fails(1, &["--force"]);
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&main, scratch.path("link.json")).unwrap();
        run(&["export", "the", "-o", &scratch.path("link.json")]).fails(1, &["--force"]);
    }
}

#[test]
fn an_empty_file_or_a_stored_result_is_replaced() {
    let scratch = Scratch::new();
    let stages = fs::read(fixtures().join("stored/cross.safetensors")).unwrap();
    let results = [&["output"][..], &["output", "weights"], &["ids", "attention"]];
    let results = results.map(|names| theirs(names, &[("version", "1")]));
    for before in [Vec::new(), stages].into_iter().chain(results) {
        run(&["export", "the", "-o", &scratch.write("old.safetensors", before)]).ok();
    }
}

#[test]
fn what_is_written_names_a_folder_and_not_its_path() {
    let scratch = Scratch::new();
    let model = scratch.model("bert", "client/tuned") + "/";
    let is_discreet = |bytes: &[u8]| {
        let text = String::from_utf8_lossy(bytes);
        text.contains("tuned") && !text.contains("client/") && !text.contains("client\\")
    };
    let stored = json!({"version": 1, "model": "C:\\client\\tuned", "attention": [[1]]});
    let stored = scratch.write("stored.json", stored.to_string());
    for (args, names) in [
        (&["export", "the", "-m", &model][..], "a.html a.svg a.json a.safetensors"),
        (&["export", "the", "-m", &model, "--all-heads"], "b.svg"),
        (&["export", "--tensors", &stored], "c.html c.json"),
        (&["why", "the [MASK]", "-m", &model], "d.svg"),
        (&["pack", "--model", &model], "e.img"),
    ] {
        for path in names.split(' ').map(|name| scratch.path(name)) {
            run(&[args, &["-o", &path]].concat()).ok();
            assert!(is_discreet(&fs::read(&path).unwrap()), "{path}");
        }
    }
    assert_eq!(run(&["heads", "-m", &model, "--json"]).json()["model"], "tuned");
    let inside = finish(command(["export", "the", "-m", ".", "-o", "-"]).current_dir(&model), b"");
    assert_eq!(inside.json()["model"], "tuned");
}
