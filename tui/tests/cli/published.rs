//! Checkpoints in the forms in which people publish them.

use std::fs;

use attnscope_engine::tensors::Tensor;
use serde_json::{Value, from_value, json};

use crate::support::{Scratch, altered, assert_close, fixtures, run};
use crate::why::Tiny;

const TEXT: &str = "w9 w31 [MASK] w14 w9 w22 w40";

fn tiny(name: &str) -> Tiny {
    Tiny::new(&format!("model/tests/fixtures/{name}"))
}

fn add_tensors(model: &Tiny, tensors: impl IntoIterator<Item = (String, Tensor)>) {
    let (scratch, weights) = (Scratch::new(), format!("{}/model.safetensors", model.folder));
    fs::copy(altered(&scratch, "w", &weights, |all| all.extend(tensors)), &weights).unwrap();
}

/// `tests/fixtures/why/edited.py` writes the cases.
#[test]
fn yarn_and_the_task_heads_of_decoders_agree_with_transformers() {
    let cases = fs::read(fixtures().join("why/edited.json")).unwrap();
    for case in serde_json::from_slice::<Vec<Value>>(&cases).unwrap() {
        let model = tiny(case["model"].as_str().unwrap()).with_config(case["config"].clone());
        add_tensors(
            &model,
            case["tensors"].as_object().unwrap().iter().map(|(name, tensor)| {
                let (shape, values): (Vec<usize>, Vec<f32>) = from_value(tensor.clone()).unwrap();
                (name.clone(), Tensor::new(shape, values))
            }),
        );
        let place = format!("{} {}", case["model"], case["config"]);
        let found = model.run(&["export", TEXT, "-o", "-"]).json();
        let last_layer = found["attention"].as_array().unwrap().last().unwrap();
        assert_close(&last_layer[0][8], &case["last_row"], 2e-5, &place);
        assert_close(&found["logits"], &case["logits"], 5e-5, &place);
        if case["score"].is_number() {
            assert!(found["next"].as_array().is_none_or(Vec::is_empty), "{place}");
            let why = model.run(&["why", TEXT, "--answer=LABEL_0", "--json"]).json();
            assert_close(&why["score"], &case["score"], 1e-4, &place);
            assert_close(&why["hidden"][2], &case["hidden_2"], 1e-4, &place);
        }
    }
}

#[test]
fn a_decoder_tags_more_tokens_than_it_usually_runs_at_once() {
    let class = ["Qwen3ForTokenClassification"];
    let model = tiny("qwen3").with_config(
        json!({"architectures": class, "max_position_embeddings": 400, "token_classification_bias": false}),
    );
    let config: Value =
        serde_json::from_slice(&fs::read(format!("{}/config.json", model.folder)).unwrap())
            .unwrap();
    let width = config["hidden_size"].as_u64().unwrap() as usize;
    add_tensors(&model, [("score.weight".into(), Tensor::new([1, width], vec![1.0; width]))]);
    let tags = |words| {
        model.run(&["export", &"w9 w7 ".repeat(words), "--layer=0", "--head=0", "-o", "-"]).json()
    };
    assert_close(&tags(150)["logits"][2], &tags(1)["logits"][2], 1e-5, "the third token");
}

#[test]
fn a_task_head_runs_whole_or_is_refused() {
    let export = ["export", "w7", "-o", "-"];
    let logits = Tiny::task("bert-text").run(&export).json()["logits"].clone();
    let labelled = |labels| Tiny::task("bert-text").with_config(json!({"id2label": labels}));
    let from_one = labelled(json!({"1": "a", "2": "b", "3": "c"})).run(&export).json();
    assert_eq!((&from_one["logits"], &from_one["labels"][1]), (&logits, &json!("LABEL_1")));

    let too_few = labelled(json!({"0": "no", "1": "yes"}));
    too_few.run(&export).fails(1, &["classifier.weight", "--ignore classifier"]);
    assert!(
        too_few.run(&[&export[..], &["--ignore=classifier"]].concat()).json()["logits"].is_null()
    );
    for name in ["classifier.hidden.weight", "bert.pooler.gate.weight"] {
        let model = Tiny::task("bert-text");
        add_tensors(&model, [(name.into(), Tensor::new([1], vec![1.0]))]);
        model.run(&export).fails(1, &[name, "--ignore"]);
    }
}

#[test]
fn generation_config_says_where_a_text_ends() {
    let scratch = Scratch::new();
    let model = scratch.model("t5", "m");
    let export = || run(&["export", "the cat", "-m", &model, "-o", "-"]);
    let written = export().json()["decoder_ids"].clone();
    assert!(written.as_array().unwrap().len() > 1);
    let ends = json!({"eos_token_id": [900, 901, 902, 903, written[1]]});
    scratch.write("m/generation_config.json", ends.to_string());
    assert_eq!(export().json()["decoder_ids"], json!([written[0]]));
    scratch.write("m/generation_config.json", r#"{"eos_token_id": "</s>"}"#);
    export().fails(1, &["generation_config.json", "eos_token_id"]);
}

#[test]
fn an_answer_without_a_space_is_the_piece_without_one() {
    let model = tiny("llama-linear");
    let pieces = ["<unk>", "▁", "s", "t", "e", "▁s", "▁t"];
    let vocab: Value = pieces.into_iter().zip(0..).collect();
    let tokenizer = json!({"model": {"type": "BPE", "vocab": vocab, "merges": ["▁ s", "▁ t"]}});
    fs::write(format!("{}/tokenizer.json", model.folder), tokenizer.to_string()).unwrap();
    let settings = r#"{"tokenizer_class": "LlamaTokenizer"}"#;
    fs::write(format!("{}/tokenizer_config.json", model.folder), settings).unwrap();
    for (typed, id) in [("s", 2), (" s", 5), ("▁s", 5), ("e", 4)] {
        let why = model.run(&["why", "s t", "--answer", typed, "--only=direct", "--json"]).json();
        assert_eq!(why["answer"]["id"], id, "{typed:?}");
    }
}

#[test]
fn a_model_opens_in_the_subfolder_that_modules_json_names() {
    let scratch = Scratch::new();
    scratch.model("bert", "m/0_Transformer");
    scratch.write("m/config.json", r#"{"__version__": "0.3.2"}"#);
    let name = |path| scratch.write("m/modules.json", json!([{"path": path}]).to_string());
    let (model, image) = (scratch.path("m"), scratch.path("a.img"));
    let export = |model| run(&["export", "the cat", "-m", model, "-o", "-"]);
    name("0_Transformer");
    assert_eq!(export(&model).json()["attention"], export("./bert").json()["attention"]);
    run(&["pack", "-m", &model, "-o", &image]).ok();
    name("../m/0_Transformer");
    export(&model).fails(1, &["modules.json"]);
}

#[test]
fn gguf_is_refused_as_gguf() {
    let scratch = Scratch::new();
    fs::create_dir_all(scratch.path("large/Q4")).unwrap();
    scratch.write("large/Q4/part-1.gguf", "GGUF");
    for model in [scratch.write("tiny.Q4.gguf", "GGUF"), scratch.path(""), scratch.path("large")] {
        run(&["show", "the cat", "-m", &model]).fails(1, &["GGUF"]);
    }
}
