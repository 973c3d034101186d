//! Models from folders, the cache and the hub, against what `transformers` computes.

use std::process::Command;

use attnscope_kernel::Backend;
use serde_json::{Value, json};

use crate::support::{Scratch, assert_close, command, finish, fixtures, run};

/// Runs the command in `expected/NAME.json`, changed by `adapt`, and compares its output.
fn check(name: &str, tolerance: f64, adapt: impl FnOnce(&mut Command) -> &mut Command) {
    let case = std::fs::read(fixtures().join(format!("expected/{name}.json"))).unwrap();
    let case: Value = serde_json::from_slice(&case).unwrap();
    let mut command =
        command(case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap()));
    let found = finish(adapt(&mut command), b"").json();
    assert_eq!(found["version"], 1);
    assert_close(&found, &case["fields"], tolerance, name);
}

#[test]
fn every_back_end_agrees_with_transformers() {
    for name in
        ["pair", "rollout", "contribution", "probe", "bytes", "ablated", "target", "generated"]
    {
        for backend in Backend::available().map(Backend::name).chain(["auto"]) {
            check(name, 2e-5, |command| command.args(["--backend", backend]));
        }
    }
}

#[test]
fn a_back_end_that_this_processor_lacks_is_refused_with_those_that_it_has() {
    let outcome = command(["show", "a cat", "--backend", "helium"]).output().unwrap();
    let message = String::from_utf8(outcome.stderr).unwrap();
    assert_eq!(outcome.status.code(), Some(2));
    assert!(
        message.contains("cannot run helium") && message.contains("portable, scalar"),
        "{message}"
    );
}

#[test]
fn the_number_of_threads_has_limits() {
    for count in ["0", "257", "many"] {
        let outcome = command(["show", "a cat", "--threads", count]).output().unwrap();
        assert!(String::from_utf8(outcome.stderr).unwrap().contains("from 1 to 256"));
    }
}

#[test]
#[cfg(feature = "hub")]
#[ignore = "needs the Hugging Face hub; tests/run runs it"]
fn any_number_of_threads_exports_the_same_bytes() {
    // The fixtures are too small for the command to share their work.
    let text = "the cat sat on the mat ".repeat(25);
    let export = |threads| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_attnscope"));
        command.args(["export", &text, "-m", "bert-tiny", "-o", "-", "--threads", threads]);
        finish(&mut command, b"").ok()
    };
    let alone = export("1");
    assert!(["2", "5"].into_iter().all(|threads| export(threads) == alone));
}

/// The values are those of `transformers` in float64. Its own f32 run of Pythia is 4e-3 from them.
#[test]
#[cfg(feature = "hub")]
#[ignore = "needs the Hugging Face hub; tests/run runs it"]
fn pythia_and_modernbert_agree_with_transformers_on_their_published_weights() {
    let export = |model, repeats, end| {
        let text = "The boss told the employee that he must work overtime. ".repeat(repeats) + end;
        let mut command = Command::new(env!("CARGO_BIN_EXE_attnscope"));
        command.args(["export", &text, "-m", model, "-o", "-"]);
        finish(&mut command, b"").json()
    };
    let pythia = export("pythia", 2, "The boss told the");
    assert_close(&pythia["next"][0], &json!({"id": 8183, "p": 0.5590}), 8e-3, "Pythia");
    assert_close(&pythia["attention"][1][0][25][10], &json!(0.16257), 1e-4, "Pythia");

    let modern = export("modernbert", 6, "The capital of France is [MASK].");
    let paris = &modern["masks"][0]["candidates"][0];
    assert_close(paris, &json!({"id": 7785, "p": 0.8338}), 1e-3, "ModernBERT");
    // Layer 1 has a window of 64 keys on either side.
    let row = modern["attention"][1][0][72].as_array().unwrap();
    assert_eq!(row.iter().position(|weight| weight != 0.0), Some(72 - 64));
    assert_close(&row[72], &json!(0.72385), 1e-4, "ModernBERT");
}

#[test]
fn f16_storage_changes_the_weights_a_little() {
    check("bytes", 5e-3, |command| command.args(["--store", "f16"]));
    let export =
        |store| run(&["export", "a cat", "-m", "./gpt2", "-o", "-", "--store", store]).ok();
    assert_ne!(export("f16"), export("f32"));
}

#[test]
#[cfg(feature = "hub")]
#[ignore = "needs the Hugging Face hub; tests/run runs it"]
fn bert_tiny_downloads_and_then_opens_offline() {
    let scratch = Scratch::new();
    let cache = scratch.path("cache");
    check("bert-tiny", 2e-5, |command| {
        command.env("HF_HUB_CACHE", &cache).env_remove("HF_HUB_OFFLINE")
    });
    check("bert-tiny", 2e-5, |command| command.env("HF_HUB_CACHE", &cache));
}

#[test]
fn a_cached_model_opens_offline_unless_a_file_is_lacking() {
    let scratch = Scratch::new();
    let snapshot = scratch.model("bert", "hub/models--owner--name/snapshots/abc");
    std::fs::create_dir(scratch.path("hub/models--owner--name/refs")).unwrap();
    scratch.write("hub/models--owner--name/refs/main", "abc");
    let mut export = command(["export", "the cat", "-m", "owner/name", "-o", "-"]);
    export
        .env_remove("HF_HUB_CACHE")
        .env_remove("HUGGINGFACE_HUB_CACHE")
        .env("HF_HOME", scratch.path(""));
    assert_eq!(finish(&mut export, b"").json()["model"], "owner/name");
    std::fs::remove_file(format!("{snapshot}/model.safetensors")).unwrap();
    finish(&mut export, b"").fails(1, &["owner/name is not in"]);
}

fn tokens(model: &str, text: &str, flags: &[&str]) -> Value {
    run(&[&["export", text, "-m", model, "-o", "-"], flags].concat()).json()["tokens"].take()
}

#[test]
fn tokens_read_as_they_were_typed() {
    assert_eq!(
        tokens("./bert", "Café didn't", &["--pair", "Zebra Giraffes"]),
        json!(["[CLS]", "Café", "didn", "'", "t", "[SEP]", "Zebra", "Gi", "raffe", "s", "[SEP]"])
    );
    assert_eq!(
        tokens("./gpt2", "á cat 😀\x1b", &[]),
        json!(["á", "⋯", "cat", "😀", "⋯", "⋯", "⋯", r"\u{1b}"])
    );
    assert_eq!(tokens("./t5", "the cats a", &[]), json!(["the", "cat", "s", "␣", "a", "</s>"]));
}

#[test]
fn pieces_merge_into_words() {
    let flags = ["--words", "--hide-special"];
    assert_eq!(
        tokens("./bert", "Giraffes didn't [MASK].", &flags),
        json!(["Giraffes", "didn't", "[MASK]", "."])
    );
    assert_eq!(tokens("./gpt2", "<|endoftext|>cát 😀", &flags), json!(["cát", "😀"]));
    assert_eq!(tokens("./t5", "the cats a.", &flags), json!(["the", "cats", "a", "."]));
}

#[test]
fn tokenizer_settings_are_obeyed() {
    let scratch = Scratch::new();
    let cased = scratch.model("bert", "cased");
    scratch.write("cased/tokenizer_config.json", r#"{"do_lower_case": false}"#);
    let ids = |model| run(&["export", "The the", "-m", model, "-o", "-"]).json()["ids"].take();
    assert_eq!((ids("./bert"), ids(&cased)), (json!([2, 5, 5, 3]), json!([2, 1, 5, 3])));

    let spaced = scratch.model("gpt2", "spaced");
    let settings = r#"{"tokenizer_class": "GPT2Tokenizer", "add_prefix_space": true}"#;
    scratch.write("spaced/tokenizer_config.json", settings);
    assert_eq!(tokens("./gpt2", "cat", &[]), json!(["c", "at"]));
    assert_eq!(tokens(&spaced, "cat", &[]), json!(["cat"]));
}

#[test]
fn a_tokenizer_class_that_is_not_implemented_is_refused() {
    let scratch = Scratch::new();
    let model = scratch.model("bert", "m");
    scratch.write("m/tokenizer_config.json", r#"{"tokenizer_class": "MPNetTokenizer"}"#);
    for command in [&["export", "cat", "-o", "-"][..], &["pack", "-o", &scratch.path("a.img")]] {
        run(&[command, &["-m", &model]].concat()).fails(1, &["MPNetTokenizer", "not supported"]);
    }
}

#[test]
fn text_comes_alike_from_a_file_and_from_standard_input() {
    let (scratch, saved) = (Scratch::new(), "\u{feff}a cat\r\nsat\r\n");
    let export = ["export", "-m", "./gpt2", "-o", "-"];
    let typed = run(&[&export[..], &["a cat\nsat"]].concat()).ok();
    assert_eq!(
        finish(command(export).args(["--file", &scratch.write("text", saved)]), b"").ok(),
        typed
    );
    assert_eq!(finish(command(export).args(["--file", "-"]), saved.as_bytes()).ok(), typed);
}

#[test]
fn the_probe_reports_the_rows_that_it_skips() {
    let table = std::fs::read_to_string(fixtures().join("pronouns.csv")).unwrap();
    let table =
        format!("{table}it saw it,it,cat,dog\n{}cat dog it,it,cat,dog\n", "the ".repeat(30));
    let result = finish(&mut command(["probe", "-", "-m", "./bert", "--json"]), table.as_bytes());
    assert!(result.stderr.contains("line 5: the pronoun \"it\" occurs twice"), "{}", result.stderr);
    assert!(result.stderr.contains("line 6: the text has 35 tokens"), "{}", result.stderr);
    assert_close(
        &result.json(),
        &json!({"rows": 3, "skipped": [{"line": 5}, {"line": 6}]}),
        0.0,
        "probe",
    );
}

#[test]
fn heads_scores_the_patterns_of_a_model_that_looks_everywhere_alike() {
    // With every parameter 0, a causal query at position p gives each key 1 / (p + 1).
    let scratch = Scratch::new();
    let model = scratch.model("gpt2", "flat");
    let mut bytes = std::fs::read(scratch.path("flat/model.safetensors")).unwrap();
    let header = u64::from_le_bytes(bytes[..8].try_into().unwrap()) as usize;
    bytes[8 + header..].fill(0);
    scratch.write("flat/model.safetensors", bytes);
    // Its 32 positions hold a start token and two runs of 15.
    let mean = |first: u32| {
        (first..=30).map(|p| 1.0 / f64::from(p + 1)).sum::<f64>() / f64::from(31 - first)
    };
    let all = |score: f64| [[score; 2]; 2];
    let expected = json!({"tokens": 15, "previous": all(mean(2)), "duplicate": all(mean(16)), "induction": all(mean(16))});
    assert_close(&run(&["heads", "-m", &model, "--json"]).json(), &expected, 1e-6, "heads");
    assert!(run(&["heads"]).ok().contains("31 random tokens"));
}
