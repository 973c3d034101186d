//! `why --reply` and `why --by`.

use serde_json::{Value, json};

use crate::support::{Finished, Scratch, assert_close, run};

const FIRST: &str = "The queen heard the bell. It rang.";
const REST: &str = "The dog scared the cat.\nIt ran.\n \nThe girl saw the boy when";

/// The built-in model with room for long texts, and a chat template that adds only `the` at the end.
struct Roomy(Scratch);

impl Roomy {
    fn new() -> Self {
        let scratch = Scratch::new();
        let config = scratch.model("../../model/builtin", "model") + "/config.json";
        let mut keys: Value = serde_json::from_slice(&std::fs::read(&config).unwrap()).unwrap();
        keys["max_position_embeddings"] = 2048.into();
        std::fs::write(config, keys.to_string()).unwrap();
        scratch.write("model/chat_template.jinja", "{{ messages[0].content }} the");
        Self(scratch)
    }

    fn why(&self, args: &[&str]) -> Finished {
        run(&[&["why", "--model", &self.0.path("model")], args].concat())
    }
}

#[test]
fn a_replys_score_is_the_sum_of_its_tokens_log_probabilities() {
    let (mut text, mut sum) = ("The dog scared the cat because it".to_owned(), 0.0);
    let found = run(&["why", &text, "--reply", "barked at the", "--json"]).json();
    for word in ["barked", "at", "the"] {
        let next = run(&["export", &text, "-o", "-"]).json()["next"].take();
        let listed = next.as_array().unwrap().iter().find(|it| it["token"] == word).unwrap();
        sum += listed["p"].as_f64().unwrap().ln();
        text = format!("{text} {word}");
    }
    let wanted = json!({"score": sum, "reply": "barked at the", "position": 7, "answer": null, "direct": null});
    assert_close(&found, &wanted, 1e-5, "why");
}

#[test]
fn without_a_text_the_model_writes_the_reply() {
    let why = |reply: &[&str]| {
        run(&[&["why", "The girl heard the bell when it", "--json", "--reply"], reply].concat())
    };
    assert_eq!(why(&[]).json(), why(&["rang."]).json());
}

#[test]
fn hiding_the_first_paragraph_is_deleting_it_where_only_distances_count() {
    let (model, whole) = (Roomy::new(), format!("{FIRST}\n\n\n{REST}"));
    let why = |text: &str, by| {
        model.why(&[text, "--chat", "--reply", "queen waved", "--by", by, "--json"]).json()
    };
    let (found, without) = (why(&whole, "paragraph"), why(REST, "paragraph"));
    assert_eq!(
        found["spans"],
        json!([FIRST, "The dog scared the cat.\nIt ran.", "The girl saw the boy when"])
    );
    let lost = found["score"].as_f64().unwrap() - without["score"].as_f64().unwrap();
    assert!(lost.abs() > 0.01);
    assert_close(&found["hidden"][0], &json!(lost), 1e-3, "hidden");

    let sentences = why(&whole, "sentence");
    assert_eq!(
        (&sentences["spans"][1], &sentences["spans"][3]),
        (&json!("It rang."), &json!("It ran."))
    );
    assert_close(&sentences["hidden"][4], &found["hidden"][2], 1e-5, "the last");
    // The template's token and the reply's have the rest of the attention.
    let tokens = why(&whole, "token")["attention"].take();
    let sum = |list: &[Value]| list.iter().map(|it| it.as_f64().unwrap()).sum::<f64>();
    let tokens = tokens.as_array().unwrap();
    let own = sum(&tokens[..tokens.len() - 3]);
    assert!(
        (sum(tokens) - 1.0).abs() < 1e-4
            && (sum(found["attention"].as_array().unwrap()) - own).abs() < 1e-5
    );
}

#[test]
fn a_long_text_is_explained_by_its_largest_parts_and_no_slow_sweep_starts_unasked() {
    let model = Roomy::new();
    let by = |text: &str| model.why(&[text, "--json", "--only", "hidden"]).json()["by"].take();
    let sentences = "The cat saw the dog when it barked. ".repeat(8);
    assert_eq!(
        [by(REST), by(&sentences), by(&format!("{sentences}\n\n{REST}"))],
        ["token", "sentence", "paragraph"]
    );
    let report = model.why(&[&format!("{FIRST}\n\n{sentences}")]).ok();
    assert!(
        report.contains("lost  attention  paragraph") && report.contains("¶1 The queen heard"),
        "{report}"
    );

    let finished = model.why(&[&"the dog ".repeat(1000), "--reply", "ran", "--json"]);
    assert!(finished.stderr.contains("2002 runs of 2002 tokens; --only hidden"), "{finished:?}");
    assert!(finished.json()["hidden"].is_null());
}

#[test]
fn what_has_no_reply_is_refused() {
    run(&["why", "the [MASK]", "-m", "./bert", "--reply", "cat"]).fails(1, &["needs a decoder"]);
    run(&["why", "a cat", "-m", "./t5", "--reply"]).fails(1, &["needs a decoder"]);
    run(&["why", "the dog", "--reply", " "]).fails(1, &["the reply is empty"]);
    run(&["why", "the dog", "--reply", &"ran ".repeat(70)])
        .fails(1, &["with its reply has 73 tokens"]);
    run(&["why", "The dog barked at the moon.", "--reply"]).fails(1, &["adds nothing"]);
    run(&["why", "the dog", "--reply", "ran", "--only", "lens"]).fails(1, &["explains one token"]);
    run(&["why", "the dog", "--reply", "ran", "--answer", "ran"]).fails(2, &["--answer"]);
    run(&["why", "the dog", "--by", "sentence", "--only", "lens"]).fails(2, &["--by goes with"]);
}
