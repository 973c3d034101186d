//! Vocabularies without a `tokenizer.json`, which `tests/fixtures/tokenizers/alone.py` writes.

use std::fs;
use std::path::Path;

use super::Tokenizer;
use super::tests::{differences, fixture, folder, ids, items, text};

fn read(name: &str) -> Vec<u8> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/tokenizers");
    fs::read(fixtures.join(name)).unwrap()
}

/// The folder of one of the cases.
pub(super) fn folder_of(case: &serde_json::Value) -> tempfile::TempDir {
    let folder = folder(&[]);
    for (name, source) in case["copies"].as_object().unwrap() {
        fs::write(folder.path().join(name), read(text(source))).unwrap();
    }
    for (name, contents) in case["files"].as_object().unwrap() {
        fs::write(folder.path().join(name), contents.to_string()).unwrap();
    }
    folder
}

#[test]
fn merges_and_sentencepiece_models_give_the_ids_of_transformers() {
    let alone = fixture("alone.json");
    let wrong = items(&alone["cases"]).flat_map(|case| {
        let folder = folder_of(case);
        differences(folder.path(), &alone, case, &format!("{} {}", case["copies"], case["files"]))
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn merges_read_alike_however_they_are_saved_and_a_stray_line_is_named() {
    let [vocab, merges] =
        ["vocab.json", "merges.txt"].map(|it| String::from_utf8(read(it)).unwrap());
    let with = |kind: &str, merges: &str| {
        let config = format!(r#"{{"model_type": "{kind}"}}"#);
        folder(&[("config.json", &config), ("vocab.json", &vocab), ("merges.txt", merges)])
    };
    let clean = ids(&with("gpt2", &merges), "the cat");
    assert_eq!(clean.len(), 2);
    for end in ["\n", "\r\n", "\r", " \n\n"] {
        let saved = format!("\u{feff}{}", merges.replace('\n', end));
        assert_eq!(ids(&with("gpt2", &saved), "the cat"), clean, "{end:?}");
    }
    let refusal =
        |kind, merges| Tokenizer::open(with(kind, merges).path()).err().unwrap().to_string();
    assert!(refusal("gpt2", "t h\nq q\n").contains("line 2"));
    assert!(refusal("gpt2", "#version: 0.2\n").contains("no merges"));
    assert!(refusal("llama", &merges).contains("tokenizer_class"));
}

#[test]
fn a_sentencepiece_model_that_is_cut_short_is_refused() {
    let (model, folder) = (read("unigram.model"), folder(&[]));
    for length in (0..model.len()).step_by(7) {
        fs::write(folder.path().join("tokenizer.model"), &model[..length]).unwrap();
        let message = Tokenizer::open(folder.path()).err().unwrap().to_string();
        assert!(message.contains("tokenizer.model is damaged"), "{length}: {message}");
    }
}
