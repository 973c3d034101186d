//! Fine-tuned models in the explorer.

use std::fs;
use std::path::Path;

use attnscope_engine::Request;

use crate::explorer::testing::Rig;
use crate::explorer::{Depth, Explorer, Source, Start, Theme};

/// The explorer on one of the tiny checkpoints with a task head.
fn on(name: &str) -> (Rig, tempfile::TempDir) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/fixtures/why");
    let folder = tempfile::tempdir().unwrap();
    let weights = ["config.json", "model.safetensors"].map(|file| Path::new(name).join(file));
    for file in
        weights.into_iter().chain(["tokenizer.json", "tokenizer_config.json"].map(Into::into))
    {
        fs::copy(fixtures.join(&file), folder.path().join(file.file_name().unwrap())).unwrap();
    }
    let request = Request { pair: Some("w17 w5 w33".into()), ..Request::new("w9 w31 w14") };
    let name = Some(folder.path().to_str().unwrap().to_owned());
    (Rig::new(Source::Model { name, request }), folder)
}

#[test]
fn a_classifier_opens_on_the_words_that_the_token_which_it_reads_looks_at() {
    let (mut rig, _folder) = on("bert-text");
    rig.shows("[CLS] looks at").shows("no specials").lacks("Generate");
    assert_eq!(rig.scope().layer, rig.scope().attention().layers() - 1);
    let map = rig.scope().map().unwrap();
    assert_eq!((&*map.queries()[0].text, map.queries().len()), ("[CLS]", 7));
    assert_eq!((&*map.keys()[0].text, map.keys().len()), ("w9", 6));
    rig.keys("2").survives_any_size().keys("4 b").enter("w9 w8 w14").shows("so-so");
}

#[test]
fn every_task_shows_what_an_ablation_changed() {
    for name in ["roberta-text", "bert-reranker", "distilbert-tokens", "modernbert-span"] {
        let (mut rig, _folder) = on(name);
        let position = rig.scope().trace.verdict.as_ref().unwrap().position;
        assert_eq!(Some(rig.scope().query), position, "{name}");
        rig.survives_any_size().keys("x").shows("before → after").survives_any_size();
    }
}

#[test]
fn why_explains_a_label_and_refuses_tags() {
    let (mut rig, _folder) = on("bert-text");
    rig.keys("7")
        .shows("Score lost by switching off")
        .keys("a Enter")
        .enter("GOOD")
        .shows("Why  good ");
    assert!(!rig.text().contains("direct"));
    let (mut rig, _folder) = on("bert-reranker");
    rig.keys("7").shows("Why  LABEL_0").keys("S").shows("has no foil").survives_any_size();
    let (mut rig, _folder) = on("bert-tokens");
    rig.keys("7").shows("token classification");
}

/// The explorer on a GPT-2 of this `class`, whose output matrix has the name `module`.
fn on_gpt2(class: &str, module: &str, ignored: &[&str]) -> (Rig, tempfile::TempDir) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (from, folder) =
        (root.join("model/tests/fixtures/gpt2-untied-f16"), tempfile::tempdir().unwrap());
    let write = |name, bytes: Vec<u8>| fs::write(folder.path().join(name), bytes).unwrap();
    let config = fs::read_to_string(from.join("config.json")).unwrap();
    write("config.json", config.replace("GPT2LMHeadModel", class).into());
    let mut weights = fs::read(from.join("model.safetensors")).unwrap();
    let old = br#""lm_head.weight""#;
    let at = weights.windows(old.len()).position(|name| name == old).unwrap();
    weights.splice(at..at + old.len(), format!("{:16}", format!("\"{module}.weight\"")).bytes());
    write("model.safetensors", weights);
    write("tokenizer.json", fs::read(root.join("tests/fixtures/why/tokenizer.json")).unwrap());
    let name = Some(folder.path().to_str().unwrap().to_owned());
    let start = Start {
        source: Source::Model { name, request: Request::new("w9 w31 w14") },
        flags: attnscope_engine::ModelFlags {
            ignored: ignored.iter().map(|&name| name.into()).collect(),
            tokenizer: None,
        },
        kind: None,
        layer: None,
        head: None,
        lens: Default::default(),
        remark: None,
    };
    (Rig::around(Explorer::new(start, Theme::dark(Depth::Indexed))), folder)
}

#[test]
fn a_decoder_that_classifies_opens_on_its_last_token_in_every_view() {
    let (mut rig, _folder) = on_gpt2("GPT2ForSequenceClassification", "score", &[]);
    assert_eq!(rig.shows("LABEL_").scope().query, 4);
    for view in ["2", "3", "5", "6", "1 x"] {
        rig.keys(view).survives_any_size();
    }
    rig.shows("before → after").keys("7").shows("Why  LABEL_").survives_any_size();
}

#[test]
fn the_explorer_leaves_out_what_it_was_told_to_ignore() {
    let (mut rig, _folder) = on_gpt2("GPT2Model", "stray", &["stray"]);
    rig.shows("looks at");
}
