//! `attnscope convert` and `attnscope run`, on networks that PyTorch exported.

use std::fs;
use std::path::Path;

use attnscope_engine::tensors::Tensor;
use serde_json::json;

use crate::networks::{Converted, convert, error, example, model, saved, tensor};
use crate::support::{Scratch, assert_close, page_data, run};

#[test]
fn each_network_gives_pytorchs_outputs_in_each_store() {
    let scratch = Scratch::new();
    for name in ["kwt", "masked", "ids", "cross", "two_sizes"] {
        for (store, bound) in [("f32", 1e-4), ("f16", 5e-3), ("int8", 0.03)] {
            let network = Converted::new(name, store, &scratch);
            let several = [("scores", "scores"), ("features", "features")];
            for (ours, theirs) in
                if name == "two_sizes" { &several[..] } else { &[("output", "y")] }
            {
                let error = error(&tensor(&network.saved, ours), &tensor(&network.input, theirs));
                assert!(error < bound, "{name} in {store} is off by {error}");
            }
        }
    }
}

#[test]
fn the_report_has_operations_attentions_memory_and_boards_and_run_has_the_accuracy() {
    let scratch = Scratch::new();
    let said = |name| Converted::new(name, "f32", &scratch).said;
    let kwt = said("kwt");
    // 25 frames of 12 values, each into 16.
    let stem = kwt.lines().find(|line| line.contains("linear")).unwrap();
    assert_eq!(Vec::from_iter(stem.split_whitespace())[1..4], ["linear", "25×16", "4800"]);
    for phrase in [
        "model: x [1, 1, 12, 25] → y [1, 5]",
        "It has 2 attentions, in the fused kernel",
        "2 heads of 8, 26 queries by 26 keys",
        "Flash: ",
        "RAM: ",
        "Stack: ",
        "Nucleo-F4",
        "On 64 samples, y is off by",
        "It is right on 64 of 64 labels",
    ] {
        assert!(kwt.contains(phrase), "no {phrase:?} in {kwt}");
    }
    assert!(said("ids").contains("8 queries by 8 keys, causal"));
    assert!(said("masked").contains("with a mask"));
}

#[test]
fn what_cannot_be_right_is_refused_and_nothing_is_written() {
    let scratch = Scratch::new();
    let out = scratch.path("out.img");
    let refused = |name, example: &str, phrases: &[&str]| {
        convert(name, example, &["-o", &out]).fails(1, phrases);
        assert!(!Path::new(&out).exists());
    };
    refused("recurrent", &example("recurrent"), &["LSTM", "TopK"]);

    let [x, y] = ["x", "y"].map(|name| tensor(&example("kwt"), name));
    let other = Tensor::new(&y.shape[..], y.values.iter().map(|y| y * 1.05).collect());
    let wrong = saved(&scratch, "wrong", &[("x", &x), ("y", &other)]);
    refused("kwt", &wrong, &["outputs that are in the example", "--max-error is 1.0%"]);
    let with_mask = saved(&scratch, "mask", &[("x", &x), ("attention_mask", &y)]);
    refused("kwt", &with_mask, &["attention_mask", "would be ignored"]);
    let without = saved(&scratch, "without", &[("x", &tensor(&example("masked"), "x"))]);
    refused("masked", &without, &["padding"]);

    convert("kwt", &wrong, &["--max-error", "10%", "-o", &out]).ok();
    convert("kwt", &wrong, &["--max-error", "0", "-o", &out]).fails(2, &["above 0"]);
    run(&["convert", &model("kwt"), "-o", &out]).fails(2, &["--example"]);
}

#[test]
fn a_state_dict_gets_the_line_that_exports_its_model() {
    let out = Scratch::new().path("out.img");
    for flags in [&[][..], &["--example", &example("kwt")]] {
        run(&[&["convert", "bert/model.safetensors", "-o", &out], flags].concat())
            .fails(1, &["state dict", "torch.onnx.export("]);
    }
}

#[test]
fn run_refuses_other_samples_and_damaged_images() {
    let scratch = Scratch::new();
    let (network, out) = (Converted::new("ids", "f32", &scratch), scratch.path("out"));
    let on = |image: &str, input: &str| run(&["run", image, "--input", input, "-o", &out]);
    on(&network.image, &example("kwt")).fails(1, &["[64, 1, 12, 25]", "[samples, 8]"]);
    let beyond = saved(&scratch, "beyond", &[("input_ids", &Tensor::new([1, 8], vec![20.0; 8]))]);
    on(&network.image, &beyond).fails(1, &["sample 0", "the id 20"]);
    on(&model("ids"), &network.input).fails(1, &["not a flash image"]);
    let mut bytes = fs::read(&network.image).unwrap();
    bytes[1000] ^= 1;
    on(&scratch.write("damaged.img", bytes), &network.input).fails(1, &["corrupt"]);
    assert!(!Path::new(&out).exists());
}

#[test]
fn names_in_a_file_cannot_break_out_of_generated_source() {
    let scratch = Scratch::new();
    let graph = fs::read(crate::support::fixtures().join(model("cross"))).unwrap();
    let (graph, header) = (scratch.write("a`b.onnx", graph), scratch.path("1 b.h"));
    run(&["convert", &graph, "--example", &example("cross"), "-o", &header]).ok();
    let header = fs::read_to_string(header).unwrap();
    assert!(header.starts_with("/* Written by `attnscope convert` from a_b."), "{}", &header[..80]);
    assert!(header.contains("  float memory[7][5];\n} network_1_b_window;"));
}

#[test]
fn an_image_and_its_graph_show_the_same_attention_and_a_mask_hides_its_keys() {
    let scratch = Scratch::new();
    let network = Converted::new("masked", "f32", &scratch);
    let export = |image: &str| {
        run(&["export", "--image", image, "--input", &network.input, "-o", "-"]).json()
    };
    let found = export(&network.image);
    assert_eq!(found, export(&model("masked")));
    let real =
        tensor(&network.input, "padding").values[..10].iter().filter(|&&it| it == 0.0).count();
    assert!(real < 10);
    assert_eq!(found["visible"]["attention"][0][0], json!([0, real]));
    assert_close(&found["output"], &network.output()[0], 0.0, "output");
}

#[test]
fn layers_of_different_sizes_are_exported_whole_and_open_again() {
    let scratch = Scratch::new();
    let (graph, input) = (model("two_sizes"), example("two_sizes"));
    let export = |to: &str| run(&["export", "--image", &graph, "--input", &input, "-o", to]);
    let found = export("-").json();
    assert_eq!(found["sizes"], json!([[8, 6, 6], [3, 4, 4]]));
    assert_eq!(found["attention"][1][2][3].as_array().unwrap().len(), 4);
    for name in ["a.json", "a.safetensors"] {
        export(&scratch.path(name)).ok();
        let again = run(&["export", "--tensors", &scratch.path(name), "-o", "-"]);
        assert_eq!(again.stderr, "");
        assert_close(&again.json(), &found, 1e-7, name);
    }
    export(&scratch.path("a.html")).ok();
    let parts =
        json!([{"name": "layer 0", "heads": 8}, {"name": "layer 1", "first": 1, "heads": 3}]);
    assert_close(&page_data(&scratch.path("a.html"))["attentions"], &parts, 0.0, "page");
}
