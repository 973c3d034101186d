//! `why` and the task heads, against what `transformers` computes.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::{Finished, Scratch, assert_close, fixtures, page_data, run};

/// Where the checkpoints with task heads are, from the repository's root.
const TASKS: &str = "tests/fixtures/why";
const PRONOUN: &str = "The queen saw the boy when she";

/// A copy of a tiny checkpoint, with the tokenizer that all of them share.
pub struct Tiny {
    _scratch: Scratch,
    pub folder: String,
}

impl Tiny {
    pub fn new(model: &str) -> Self {
        let scratch = Scratch::new();
        let folder = scratch.model(&format!("../../{model}"), "model");
        for name in ["tokenizer.json", "tokenizer_config.json"] {
            std::fs::copy(fixtures().join("why").join(name), Path::new(&folder).join(name))
                .unwrap();
        }
        Tiny { _scratch: scratch, folder }
    }

    pub fn task(name: &str) -> Self {
        Tiny::new(&format!("{TASKS}/{name}"))
    }

    pub fn with_config(self, changes: Value) -> Self {
        let path = Path::new(&self.folder).join("config.json");
        let mut config: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        config.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        std::fs::write(path, config.to_string()).unwrap();
        self
    }

    pub fn run(&self, args: &[&str]) -> Finished {
        run(&[args, &["--model", &self.folder]].concat())
    }
}

fn check_all(command: &str, more: &[&str], tolerance: f64) -> usize {
    let cases = std::fs::read(fixtures().join("why/expected.json")).unwrap();
    let mut cases: Vec<Value> = serde_json::from_slice(&cases).unwrap();
    cases.retain(|case| case["args"][0] == command);
    for case in &cases {
        let model = case["model"].as_str().unwrap();
        let args = case["args"].as_array().unwrap().iter().map(|arg| arg.as_str().unwrap());
        let finished = Tiny::new(model).run(&Vec::from_iter(args.chain(more.iter().copied())));
        assert!(!finished.stderr.contains("its head"), "{model}: {}", finished.stderr);
        assert_close(&finished.json(), &case["fields"], tolerance, model);
    }
    cases.len()
}

#[test]
fn every_task_head_of_every_family_agrees_with_transformers() {
    assert_eq!(check_all("export", &[], 2e-5), 14);
}

#[test]
fn every_effect_in_every_family_agrees_with_transformers() {
    assert_eq!(check_all("why", &[], 5e-5), 19);
    check_all("why", &["--backend", "scalar", "--threads", "1"], 5e-5);
}

#[test]
fn without_biases_the_direct_effects_leave_nothing_of_the_score() {
    for family in ["mistral", "llama-bf16", "gemma3", "gpt2"] {
        let model = Tiny::new(&format!("model/tests/fixtures/{family}"));
        let found = model.run(&["why", "w9 w31 w14 w22", "--only", "direct", "--json"]).json();
        let sum = |list: &Value| {
            list.as_array().unwrap().iter().map(|it| it.as_f64().unwrap()).sum::<f64>()
        };
        let heads: f64 = found["direct"].as_array().unwrap().iter().map(sum).sum();
        let (networks, embedding) =
            (sum(&found["rest"]["feed_forward"]), found["rest"]["embedding"].as_f64().unwrap());
        let left = found["score"].as_f64().unwrap() - heads - networks - embedding;
        assert!(
            networks.abs() > 1e-3 && (left.abs() < 1e-4) == (family != "gpt2"),
            "{family}: {left}"
        );
        assert_close(&found["rest"]["biases"], &json!(left), 1e-4, family);
    }
}

#[test]
fn a_sweep_gives_what_a_whole_run_with_that_head_off_gives() {
    // At this length a layer's heads no longer fit in one batch, and nor do the tokens.
    let text = format!("{}{PRONOUN}", "The cat saw the dogs when they barked . ".repeat(6));
    let question = ["why", &text, "--answer", "waved", "--foil", "ran", "--store", "f16", "--json"];
    let whole = run(&question).json();
    assert_eq!(whole["hidden"].as_array().unwrap().len(), 62);
    for (layer, head) in [(0, 3), (1, 1), (2, 0)] {
        let off = format!("{layer}.{head}");
        let without = run(&[&question[..], &["--ablate", &off, "--split", &off]].concat()).json();
        let lost = whole["score"].as_f64().unwrap() - without["score"].as_f64().unwrap();
        assert_close(&whole["ablated"][layer][head], &json!(lost), 2e-3, &off);
        assert_close(&without["direct"][layer][head], &json!(0), 0.0, &off);
        assert_close(&without["sources"]["effects"], &json!(vec![0; 62]), 0.0, &off);
    }
}

#[test]
fn the_question_defaults_to_the_models_first_two_choices() {
    let next = &run(&["export", PRONOUN, "-o", "-"]).json()["next"];
    let ids = |more: &[&str]| {
        let found = run(&[&["why", PRONOUN, "--json", "--only", "direct"], more].concat()).json();
        [found["answer"]["id"].clone(), found["foil"]["id"].clone()]
    };
    let [first, second] = [0, 1].map(|rank| next[rank]["id"].clone());
    assert_eq!(ids(&[]), [first.clone(), second.clone()]);
    let [name, other] = [0, 1].map(|rank| next[rank]["token"].as_str().unwrap());
    assert_eq!(ids(&["--foil", name]), [second.clone(), first.clone()]);
    assert_eq!(ids(&["--answer", other]), [second, first]);
}

#[test]
fn a_space_before_an_answer_counts() {
    let why = |answer| run(&["why", "a cat", "-m", "./gpt2", "--json", "--answer", answer]);
    assert_ne!(why(" c").json()["answer"]["id"], why("c").json()["answer"]["id"]);
    assert_eq!(why(" cat").json()["answer"], why("Ġcat").json()["answer"]);
    why("cat").fails(1, &["2 tokens (\"c\", \"at\")", "\" cat\" is one"]);
}

#[test]
fn what_cannot_be_explained_is_refused_with_the_reason() {
    let bert = |more: &[&str]| run(&[&["why", "the [MASK] ran", "-m", "./bert"], more].concat());
    bert(&["--answer", "giraffes"]).fails(1, &["3 tokens", "\"gi\", \"##raffe\", \"##s\""]);
    bert(&["--foil", "zebra"]).fails(1, &["the foil \"zebra\" is not in the model's vocabulary"]);
    bert(&["--answer", ""]).fails(1, &["has no token"]);
    bert(&["--answer", "cat", "--foil", "Cat"]).fails(1, &["are the same"]);
    bert(&["--against", "the cat [MASK] ran"]).fails(1, &["has 5 tokens", "second text has 6"]);
    bert(&["--against", " "]).fails(1, &["second text", "empty"]);
    bert(&["--only", "lens"]).fails(1, &["needs a decoder"]);
    bert(&["--only", "patched"]).fails(2, &["--against"]);
    run(&["why", PRONOUN, "--split", "3.0"]).fails(1, &["no head 3.0"]);
    run(&["why", "the cat", "-m", "./bert"]).fails(1, &["put [MASK] in the text"]);
    run(&["why", "a cat", "-m", "./t5"]).fails(1, &["encoder-decoder", "no single score"]);
    Tiny::task("bert-tokens").run(&["why", "w7"]).fails(1, &["token classification"]);
    Tiny::task("bert-span").run(&["why", "w7", "--pair", "w8"]).fails(1, &["question answering"]);
    let label = Tiny::task("bert-text").run(&["why", "w7", "--answer", "fine"]);
    label.fails(1, &["\"bad\", \"so-so\", \"good\""]);
    let foil = Tiny::task("bert-reranker").run(&["why", "w7", "--foil", "LABEL_0"]);
    foil.fails(1, &["one output"]);
}

#[test]
fn the_report_names_each_picture_and_its_limit() {
    let report = run(&["why", PRONOUN, "--against", "The queen saw the boy when he"]).ok();
    let titles =
        ["Direct effect\n", "by token, head", "switching off", "patching", "hiding", "lens"];
    let places = titles.map(|title| report.find(title).expect(title));
    assert!(places.is_sorted(), "{report}");
    assert!(report.contains("\"waved\" (") && report.contains("others may cover"), "{report}");
}

#[test]
fn each_picture_is_saved_with_the_numbers_of_the_json() {
    let scratch = Scratch::new();
    let question = ["why", PRONOUN, "--against", "The queen saw the boy when he"];
    let all = run(&[&question[..], &["--json"]].concat()).json();
    for (picture, first) in [
        ("direct", &all["direct"][0][0]),
        ("sources", &all["sources"]["effects"][0]),
        ("ablated", &all["ablated"][0][0]),
        ("patched", &all["patched"][0][0]),
        ("hidden", &all["hidden"][0]),
        ("lens", &all["lens"][0]),
    ] {
        let [csv, svg] = ["csv", "svg"].map(|extension| {
            let path = scratch.path(&format!("{picture}.{extension}"));
            run(&[&question[..], &["--only", picture, "-o", &path]].concat()).ok();
            std::fs::read_to_string(path).unwrap()
        });
        let column = if picture == "hidden" { 2 } else { 1 };
        let cell: f64 =
            csv.lines().nth(1).unwrap().split(',').nth(column).unwrap().parse().unwrap();
        assert_close(first, &json!(cell), 1e-5, picture);
        assert!(svg.contains("waved minus") && svg.ends_with("</svg>\n"), "{picture}");
        assert_eq!([csv, svg].map(|text| text.contains("waved 9")), [picture == "lens"; 2]);
    }
}

#[test]
fn show_prints_the_label_the_tags_or_the_answer_before_and_after_an_ablation() {
    for (name, heading, word) in [
        ("distilbert-text", "╭ label ", "so-so"),
        ("bert-reranker", "╭ score ", "LABEL_0"),
        ("roberta-tokens", "╭ tags ", "w31"),
        ("modernbert-span", "╭ answer ", "%"),
    ] {
        let (model, show) = (Tiny::task(name), ["show", "w9 w31 w14", "--pair", "w17 w5 w33"]);
        let whole = model.run(&show).ok();
        assert!(whole.split_once(heading).expect(&whole).1.contains(word), "{whole}");
        let ablated = model.run(&[&show[..], &["--ablate", "0.1"]].concat()).ok();
        let after = ablated.split_once(heading).expect(&ablated).1;
        assert!(
            after.contains("before → after") && after.contains("Switched off: 0.1"),
            "{ablated}"
        );
    }
}

#[test]
fn another_tasks_head_leaves_a_note_and_the_model_opens() {
    for (changes, phrase) in [
        (json!({"architectures": ["BertForMultipleChoice"]}), "(classifier) is not run"),
        (json!({"architectures": ["MyBertForSequenceClassification"]}), "names no class"),
        (json!({"architectures": null}), "names no class"),
        (json!({"architectures": ["BertForQuestionAnswering"]}), "lack the head"),
    ] {
        let finished =
            Tiny::task("bert-text").with_config(changes).run(&["export", "w7", "-o", "-"]);
        assert!(finished.stderr.contains(phrase), "{}", finished.stderr);
        let found = finished.json();
        assert!(found["attention"].is_array() && found["logits"].is_null());
    }
}

#[test]
fn labels_are_named_as_transformers_names_them_and_stay_text() {
    let labels = |names| {
        let model = Tiny::task("bert-text").with_config(json!({"id2label": names}));
        let shown = model.run(&["show", "w7"]).ok() + &model.run(&["why", "w7"]).ok();
        assert!(!shown.contains('\x1b'));
        model.run(&["export", "w7", "-o", "-"]).json()["labels"].clone()
    };
    assert_eq!(labels(Value::Null), json!(["LABEL_0", "LABEL_1", "LABEL_2"]));
    assert_eq!(labels(json!({"2": 5, "0": "\x1b[2J", "1": "é"})), json!(["\x1b[2J", "é", "5"]));
}

#[test]
fn a_flag_that_belongs_to_one_picture_chooses_the_one_that_is_saved() {
    let scratch = Scratch::new();
    let saved = |flags: &[&str]| {
        run(&[&["why", PRONOUN, "-o", &scratch.path("why.csv")], flags].concat()).ok();
        std::fs::read_to_string(scratch.path("why.csv")).unwrap()
    };
    let direct = saved(&[]);
    for (flag, picture) in
        [("--against=The queen saw the boy when he", "patched"), ("--split=1.1", "sources")]
    {
        assert_eq!(saved(&[flag]), saved(&[flag, "--only", picture]));
        assert_eq!(saved(&[flag, "--only", "direct"]), direct);
    }
}

#[test]
fn a_task_heads_export_opens_with_what_the_head_said() {
    let scratch = Scratch::new();
    let [saved, page] = ["saved.safetensors", "page.html"].map(|name| scratch.path(name));
    for name in ["bert-text", "bert-reranker", "roberta-tokens", "modernbert-span"] {
        let (model, export) = (Tiny::task(name), ["export", "w9 w31 w14", "--pair", "w17 w5 w33"]);
        for lens in [&[][..], &["--hide-special"]] {
            model.run(&[&export[..], lens, &["-o", &page]].concat()).ok();
            let direct = page_data(&page);
            model.run(&[&export[..], lens, &["-o", &saved]].concat()).ok();
            run(&["export", "--tensors", &saved, "-o", &page]).ok();
            let reopened = page_data(&page);
            assert!(direct["guesses"]["bars"][0].is_object(), "{name}");
            assert_close(&reopened["guesses"], &direct["guesses"], 1e-6, name);
            // The cells hold ModernBERT's window too.
            assert_eq!(reopened["attentions"][0]["cells"], direct["attentions"][0]["cells"]);
            if lens.is_empty() {
                assert_eq!(reopened["opening"], direct["opening"], "{name}");
            }
        }
    }
}
