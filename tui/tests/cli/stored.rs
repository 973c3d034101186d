//! What users stored with an earlier version opens whole. `tests/fixtures/stored` has the files.

use serde_json::Value;

use crate::support::{assert_close, fixtures, run};

fn stored(name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(fixtures().join("stored").join(name)).unwrap()).unwrap()
}

fn export(file: &str) -> Value {
    run(&["export", "--tensors", &format!("stored/{file}"), "-o", "-"]).json()
}

#[test]
fn a_recording_replays_and_matches_its_flash_image() {
    let replay = ["live", "--replay", "stored/bert.rec", "--image", "stored/bert.img", "--json"];
    assert_close(&run(&replay).json(), &stored("replay.json"), 1e-4, "replay");
}

#[test]
fn a_layers_stages_give_the_same_attention() {
    assert_close(&export("cross.safetensors"), &stored("tensors.json"), 1e-4, "tensors");
}

#[test]
fn an_export_opens_whole() {
    for name in ["export.json", "tensors.json", "replay.json"] {
        let mut expected = stored(name);
        // The figures of a board's link are no part of a trace.
        expected.as_object_mut().unwrap().remove("board");
        assert_close(&export(name), &expected, 1e-7, name);
    }
}

#[test]
fn an_export_of_the_same_text_has_all_that_it_had() {
    let found = run(&["export", "the cat was [MASK]", "--model", "./bert", "-o", "-"]).json();
    assert_close(&found, &stored("export.json"), 1e-4, "export");
}

#[test]
fn images_with_bpe_give_their_models_ids_and_answers() {
    for (name, source) in [("llama2c", "llama2c/v0.bin"), ("gpt2", "./gpt2")] {
        let exported = |model| run(&["export", "the café's 1", "--model", model, "-o", "-"]).json();
        let image = format!("stored/text/{name}-bpe-v2.img");
        let (found, wanted) = (exported(&image), exported(source));
        assert_eq!([&found["ids"], &found["tokens"]], [&wanted["ids"], &wanted["tokens"]]);
        assert_close(&found["attention"], &wanted["attention"], 5e-3, name);
    }
}
