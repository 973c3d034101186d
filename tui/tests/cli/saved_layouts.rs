//! Saved weights under other names, in several arrays, or with a batch.

use attnscope_engine::tensors::{self, Tensor};
use serde_json::{Value, json};

use crate::support::{Finished, Scratch, fixtures, npy_header, run};

const EVEN: [[f32; 2]; 2] = [[0.5, 0.5], [0.5, 0.5]];
const UNEVEN: [[f32; 2]; 2] = [[0.75, 0.25], [0.25, 0.75]];

fn export(bytes: impl AsRef<[u8]>, flags: &[&str]) -> Finished {
    let scratch = Scratch::new();
    run(&[&["export", "-o", "-", "--tensors", &scratch.write("saved", bytes)], flags].concat())
}

fn npy(shape: &[usize], maps: &[[[f32; 2]; 2]]) -> Vec<u8> {
    let values = maps.as_flattened().as_flattened().iter().flat_map(|value| value.to_le_bytes());
    npy_header("<f4", shape).into_iter().chain(values).collect()
}

#[test]
fn the_names_that_transformers_gives_are_all_read() {
    let maps = [UNEVEN, [[1.0, 0.0], [0.5, 0.5]], EVEN];
    for own in ["attentions", "encoder_attentions"] {
        let names = [own, "decoder_attentions", "cross_attentions"];
        let json = Value::from_iter(names.into_iter().zip(maps.map(|map| json!(map))));
        let arrays = maps.map(|map| Tensor::new([2, 2], map.concat()));
        let mut file = Vec::new();
        tensors::write(&mut file, &Vec::from_iter(names.into_iter().zip(&arrays)), &[]).unwrap();
        for file in [json.to_string().into_bytes(), file] {
            let found = export(file, &[]).json();
            let found = ["attention", "decoder_attention", "cross_attention"].map(|it| &found[it]);
            assert_eq!(found.map(Value::clone), maps.map(|map| json!([[map]])));
        }
    }
}

#[test]
fn a_decoder_that_was_saved_alone_keeps_its_cross_attention() {
    let (own, cross) = (json!([[1, 0], [0.5, 0.5]]), json!([[0.5, 0.25, 0.25], [0.0, 1.0, 0.0]]));
    let saved = json!({"attentions": own, "cross_attentions": cross, "tokens": ["a", "b"]});
    assert_eq!(export(saved.to_string(), &[]).json()["cross_attention"], json!([[cross]]));
}

#[test]
fn no_attention_or_measure_is_passed_over() {
    for (name, value, words) in [
        ("attentions", json!(EVEN), "both \"attention\" and \"attentions\""),
        ("global_attentions", json!(EVEN), "\"global_attentions\" would not be shown"),
        ("measure", json!("gradient"), "\"gradient\""),
    ] {
        export(json!({"attention": EVEN, name: value}).to_string(), &[]).fails(1, &[words]);
    }
}

#[test]
fn arrays_that_were_saved_in_turn_are_layers() {
    for shape in [&[1, 2, 2][..], &[1, 1, 2, 2]] {
        let file = [npy(shape, &[EVEN]), npy(shape, &[UNEVEN])].concat();
        assert_eq!(export(&file, &[]).json()["attention"], json!([[EVEN], [UNEVEN]]));
        export(&file[..file.len() - 1], &[]).fails(1, &["cut short"]);
    }
    let head = npy(&[2, 2], &[EVEN]);
    export([&head[..], &head].concat(), &[]).fails(1, &["2 arrays", "[2, 2]"]);
    export([npy(&[1, 2, 2], &[EVEN]), head].concat(), &[]).fails(1, &["2 arrays", "[1, 2, 2]"]);
}

#[test]
fn an_item_is_chosen_from_a_batch() {
    for shape in [&[2, 2, 2][..], &[2, 1, 2, 2], &[1, 2, 1, 2, 2]] {
        let file = npy(shape, &[EVEN, UNEVEN]);
        assert_eq!(export(&file, &["--item", "1"]).json()["attention"], json!([[UNEVEN]]));
        export(&file, &["--item", "2"]).fails(1, &["a batch of 2", "from 0 to 1"]);
    }
    let layers = npy(&[2, 1, 2, 2], &[EVEN, UNEVEN]).repeat(2);
    export(&layers, &[]).fails(1, &["a batch of 2", "--item"]);
    assert_eq!(export(&layers, &["--item", "1"]).json()["attention"], json!([[UNEVEN], [UNEVEN]]));
}

#[test]
fn a_batch_that_shows_itself_is_not_taken_for_layers() {
    let (whole, padded) = ([[0.5, 0.25, 0.25]; 3], [[0.5, 0.5, 0.0]; 3]);
    for saved in [
        json!({"attention": [[whole], [padded]], "tokens": ["a", "b", "c"]}),
        json!({"attention": [[whole], [whole]], "input_ids": [[1, 2, 3], [4, 5, 6]]}),
    ] {
        export(saved.to_string(), &[]).fails(1, &["a batch of 2", "--item"]);
        assert_eq!(export(saved.to_string(), &["--item=0"]).json()["attention"], json!([[whole]]));
    }
    for layers in [json!([[padded], [padded]]), json!([[[whole]], [[padded]]])] {
        let saved = json!({"attention": layers, "tokens": ["a", "b", "c"]});
        assert_eq!(export(saved.to_string(), &[]).json()["attention"][1], json!([padded]));
    }
}

#[test]
fn four_axes_are_layers_only_if_a_flag_or_one_texts_tokens_say_so() {
    let (bare, layers) = (npy(&[2, 1, 2, 2], &[EVEN, UNEVEN]), json!([[EVEN], [UNEVEN]]));
    export(&bare, &[]).fails(1, &["2 layers or a batch of 2", "--no-batch", "--item"]);
    export(&bare, &["--no-batch", "--item=0"]).fails(2, &["--no-batch"]);
    let scratch = Scratch::new();
    for flags in [&["--no-batch"][..], &["--tokens", &scratch.write("labels.txt", "a\nb\n")]] {
        assert_eq!(export(&bare, flags).json()["attention"], layers);
    }
    let with_ids = |ids| export(json!({"attention": layers, "input_ids": ids}).to_string(), &[]);
    assert_eq!(with_ids(json!([[1, 2]])).json()["attention"], layers);
    with_ids(json!([[1, 2], [3, 4], [5, 6]])).fails(1, &["--no-batch"]);
}

#[test]
fn an_archives_labels_are_those_of_the_item_and_are_never_dropped() {
    let [batch, pickled] = ["batch.npz", "object-tokens.npz"]
        .map(|name| std::fs::read(fixtures().join("saved").join(name)).unwrap());
    export(&batch, &[]).fails(1, &["a batch of 2", "--item"]);
    assert_eq!(export(&batch, &["--item", "1"]).json()["tokens"], json!(["c", "d"]));

    export(&pickled, &[]).fails(1, &["tokens are a pickle", "--tokens"]);
    let scratch = Scratch::new();
    let labels = scratch.write("labels.txt", "a\nb\nc\nd\n");
    assert_eq!(export(&pickled, &["--tokens", &labels]).json()["tokens"][3], "d");
}
