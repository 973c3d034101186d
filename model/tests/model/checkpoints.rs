//! Checkpoints as they are published, and as they go wrong.

use std::collections::BTreeMap;

use attnscope_model::internal::shard_names;
use attnscope_model::{Checkpoint, Config, Error, Kind, Store, builtin};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};

use crate::support::{Fixture, assert_close, edited_config, path, read};

type Tensors<'a> = BTreeMap<String, TensorView<'a>>;

fn edited_weights(name: &str, edit: impl FnOnce(Tensors<'_>) -> Tensors<'_>) -> Vec<u8> {
    let bytes = read(&format!("{name}/model.safetensors"));
    let tensors = SafeTensors::deserialize(&bytes).unwrap().tensors().into_iter().collect();
    safetensors::serialize(edit(tensors), None).unwrap()
}

fn renamed(name: &str, rename: impl Fn(&str) -> Option<String>) -> Vec<u8> {
    edited_weights(name, |all| {
        all.into_iter().filter_map(|(old, view)| Some((rename(&old)?, view))).collect()
    })
}

/// Checks that other bytes give the fixture's logits.
#[track_caller]
fn assert_same(name: &str, changes: &Value, weights: Vec<u8>) {
    let fixture = Fixture::open(name);
    let checkpoint = Checkpoint::from_bytes(&edited_config(name, changes), weights).unwrap();
    let model = checkpoint.model();
    let (mut session, _) = fixture.run(&model, fixture.plan(Store::F32));
    assert_close(&fixture.logits(&model, &mut session), &fixture.floats("logits"), 1e-5, name);
}

#[track_caller]
fn assert_says(result: Result<Checkpoint, impl ToString>, words: &[&str]) {
    let message = result.expect_err("it was accepted").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{message}");
    assert!(!message.contains(char::is_control), "{message:?}");
}

fn with_config(name: &str, changes: &Value) -> Result<Checkpoint, impl ToString + use<>> {
    Checkpoint::from_bytes(
        &edited_config(name, changes),
        read(&format!("{name}/model.safetensors")),
    )
}

fn with_weights(name: &str, weights: Vec<u8>) -> Result<Checkpoint, impl ToString + use<>> {
    Checkpoint::from_bytes(&read(&format!("{name}/config.json")), weights)
}

#[test]
fn tensors_may_be_at_any_alignment() {
    for name in ["bert", "gpt2", "gpt2-untied-f16", "llama-bf16"] {
        for padding in 1..4 {
            let mut bytes = read(&format!("{name}/model.safetensors"));
            let header = u64::from_le_bytes(*bytes.first_chunk().unwrap()) as usize;
            bytes.splice(8 + header..8 + header, vec![b' '; padding]);
            bytes[..8].copy_from_slice(&((header + padding) as u64).to_le_bytes());
            assert_same(name, &json!({}), bytes);
        }
    }
}

#[test]
fn a_wrapper_may_prefix_every_name() {
    let older = ["bert", "distilbert", "roberta", "gpt2-untied-f16", "llama-linear", "t5-gated"];
    for name in older.into_iter().chain(["gemma3", "gpt-neox", "modernbert"]) {
        assert_same(name, &json!({}), renamed(name, |old| Some(format!("_orig_mod.{old}"))));
    }
}

#[test]
fn tied_weights_may_be_kept_under_any_of_their_names() {
    for (name, old, new) in [
        ("llama-bf16", "model.embed_tokens.weight", "lm_head.weight"),
        ("t5", "shared.weight", "decoder.embed_tokens.weight"),
        ("gpt-neox", "embed_out.weight", "lm_head.weight"),
        ("bert", "cls.predictions.bias", "cls.predictions.decoder.bias"),
    ] {
        let weights = renamed(name, |name| Some(name.replace(old, new)));
        assert!(SafeTensors::deserialize(&weights).unwrap().tensor(new).is_ok());
        assert_same(name, &json!({}), weights);
    }
}

#[test]
fn a_config_may_be_written_by_an_older_transformers_or_saved_with_a_bom() {
    let older = json!({
        "rope_parameters": null, "rope_theta": 100, "rope_scaling": {"type": "linear", "factor": 2},
        "rope_interleaved": false, "pruned_heads": {}, "pad_token_id": -1, "head_dim": null,
    });
    assert_same("llama-linear", &older, read("llama-linear/model.safetensors"));
    let with_bom = ["\u{feff}".as_bytes(), builtin::CONFIG].concat();
    assert_eq!(&Config::from_json(&with_bom).unwrap(), builtin::checkpoint().config());
}

/// The published models have these keys, and the fixtures have those that took their place.
#[test]
fn windows_and_ropes_may_be_written_as_transformers_4_did() {
    for (name, mut older) in [
        ("qwen2", json!({"rope_theta": 10_000})),
        ("qwen3", json!({"sliding_window": 2, "max_window_layers": 0})),
        ("gpt-neox", json!({"rotary_pct": 0.4, "rotary_emb_base": 50})),
        (
            "gemma3",
            json!({
                "sliding_window_pattern": 2, "rope_theta": 300, "rope_local_base_freq": 20,
                "rope_scaling": {"rope_type": "linear", "factor": 2},
            }),
        ),
        (
            "modernbert",
            json!({
                "global_attn_every_n_layers": 2, "global_rope_theta": 300, "local_rope_theta": 20,
                "position_embedding_type": "absolute",
            }),
        ),
    ] {
        (older["rope_parameters"], older["layer_types"]) = (Value::Null, Value::Null);
        assert_same(name, &older, read(&format!("{name}/model.safetensors")));
    }
}

#[test]
fn the_layers_that_have_a_window_are_those_that_the_config_names() {
    let windowed = |config: Value| {
        let config = Config::from_json(config.to_string().as_bytes()).unwrap();
        let windows = config.sites().filter_map(|at| Some((at.layer, config.window_at(at)?.reach)));
        windows.collect::<Vec<_>>()
    };
    let mistral = json!({"model_type": "mistral", "num_hidden_layers": 128});
    assert_eq!(windowed(mistral), Vec::from_iter((0..128).map(|layer| (layer, 4095))));
    assert_eq!(windowed(json!({"model_type": "mistral", "sliding_window": null})), []);
    let types = ["full_attention", "sliding_attention"];
    let mixed = json!({"model_type": "mistral", "num_hidden_layers": 2, "layer_types": types});
    assert_eq!(windowed(mixed), [(1, 4095)]);
    let qwen = json!({"model_type": "qwen3", "use_sliding_window": true, "num_hidden_layers": 30});
    assert_eq!(windowed(qwen), [(28, 4095), (29, 4095)]);
    let gemma = windowed(json!({"model_type": "gemma3_text", "num_hidden_layers": 7}));
    assert_eq!(gemma, [0, 1, 2, 3, 4, 6].map(|layer| (layer, 4095)));
    let modern = windowed(json!({"model_type": "modernbert", "num_hidden_layers": 5}));
    assert_eq!(modern, [(1, 64), (2, 64), (4, 64)]);
}

#[test]
fn a_family_that_does_not_run_is_pointed_to_saved_weights() {
    let other = with_config("qwen3", &json!({"model_type": "phi3"}));
    assert_says(other, &["\"phi3\"", "gemma3_text", "--tensors"]);
}

#[test]
fn a_checkpoint_may_lack_its_head_or_its_decoder() {
    let headless = renamed("llama-linear", |name| name.strip_prefix("model.").map(Into::into));
    assert!(!with_weights("llama-linear", headless).ok().unwrap().model().predicts());

    let config = edited_config("t5", &json!({"architectures": ["T5EncoderModel"]}));
    let encoder = renamed("t5", |name| (!name.starts_with("decoder.")).then(|| name.into()));
    let checkpoint = Checkpoint::from_bytes(&config, encoder).unwrap();
    assert_eq!(checkpoint.config().sites().last(), Some(Kind::Encoder.layer(1)));
}

#[test]
fn an_option_that_is_not_implemented_is_refused_by_name() {
    for (name, key, value) in [
        ("bert", "position_embedding_type", json!("relative_key")),
        ("bert", "is_decoder", json!(true)),
        ("bert", "pruned_heads", json!({"0": [1]})),
        ("bert", "hidden_act", json!("mish\u{1b}\u{9b}")),
        ("bert", "auto_map", json!({"AutoModel": "custom.Model"})),
        ("bert", "model_type", json!("mamba\n")),
        ("bert", "hidden_size", json!("15")),
        ("distilbert", "activation", json!("tanh")),
        ("gpt2", "add_cross_attention", json!(true)),
        ("gpt2", "n_head", json!(-3)),
        ("llama-bf16", "quantization_config", json!({"bits": 4})),
        ("llama-bf16", "rope_scaling", json!({"rope_type": "longrope", "factor": 2})),
        ("llama-bf16", "rope_parameters", json!({"rope_type": "proportional"})),
        ("llama-bf16", "rope_interleaved", json!(true)),
        ("llama-bf16", "partial_rotary_factor", json!(0.5)),
        ("llama-bf16", "sliding_window", json!(4)),
        ("llama-bf16", "layer_types", json!(["full_attention", "sliding_attention"])),
        ("llama-bf16", "is_causal", json!(false)),
        ("qwen2", "rope_scaling", json!({"type": "su", "factor": 4})),
        ("qwen2", "layer_types", json!(["full_attention", "linear_attention"])),
        ("qwen3", "layer_types", json!(["full_attention", "sliding_attention"])),
        ("qwen3", "partial_rotary_factor", json!(0.5)),
        ("mistral", "layer_types", json!(["sliding_attention"])),
        ("mistral", "sliding_window", json!(0)),
        ("gemma3", "attn_logit_softcapping", json!(50)),
        ("gemma3", "final_logit_softcapping", json!(30)),
        ("gemma3", "sliding_window_pattern", json!(0)),
        ("gemma3", "rope_parameters", json!({"rope_theta": 100})),
        ("gemma3", "rope_parameters", json!({"sliding_attention": {"rope_type": "longrope"}})),
        ("gpt-neox", "sliding_window", json!(4)),
        ("modernbert", "is_causal", json!(true)),
        ("modernbert", "classifier_activation", json!("tanh")),
        ("t5", "feed_forward_proj", json!("gated-mish")),
    ] {
        assert_says(with_config(name, &json!({ key: value })), &[key]);
    }
}

#[test]
fn impossible_sizes_are_refused_with_their_values() {
    assert_says(with_config("bert", &json!({"num_attention_heads": 4})), &["4 heads", "15"]);
    assert_says(with_config("bert", &json!({"num_attention_heads": 0})), &["0 heads"]);
    assert_says(with_config("bert", &json!({"num_hidden_layers": 1u64 << 40})), &["1099511627776"]);
    assert_says(with_config("bert", &json!({"layer_norm_eps": -1})), &["epsilon"]);
    assert_says(
        with_config("llama-bf16", &json!({"num_key_value_heads": 4})),
        &["6 query heads", "4"],
    );
    assert_says(with_config("llama-bf16", &json!({"head_dim": 5})), &["even"]);
    let odd = json!({"rope_parameters": null, "rotary_pct": 0.5});
    assert_says(with_config("gpt-neox", &odd), &["rotary_pct = 0.5", "even"]);
    assert_says(with_config("mistral", &json!({"num_hidden_layers": 129})), &["129", "128"]);
    assert_says(with_config("gemma3", &json!({"query_pre_attn_scalar": 0})), &["divisor"]);
    assert_says(
        with_config("t5", &json!({"relative_attention_max_distance": 3})),
        &["distance is 3"],
    );
}

#[test]
fn weights_that_do_not_match_the_config_are_refused() {
    let shape = ["word_embeddings.weight", "[41, 15]", "[42, 15]"];
    assert_says(with_config("bert", &json!({"vocab_size": 42})), &shape);
    assert_says(with_config("bert", &json!({"num_hidden_layers": 3})), &["no tensor", "layer.2."]);
    assert_says(with_config("bert", &json!({"num_hidden_layers": 1})), &["layer.1.", "1 layers"]);
    assert_says(with_config("llama-bf16", &json!({"attention_bias": true})), &["q_proj.bias"]);
    assert_says(with_weights("bert", read("gpt2/model.safetensors")), &["no tensor", "same model"]);

    let twice = edited_weights("gpt2", |all| {
        let under =
            |prefix| all.iter().map(move |(name, view)| (format!("{prefix}.{name}"), view.clone()));
        under("student").chain(under("teacher")).collect()
    });
    assert_says(with_weights("gpt2", twice), &["student.", "teacher."]);

    let quantised = edited_weights("gpt2", |mut all| {
        all.insert(
            "wpe.weight".into(),
            TensorView::new(Dtype::I8, vec![20, 15], &[0; 300]).unwrap(),
        );
        all
    });
    assert_says(with_weights("gpt2", quantised), &["wpe.weight", "I8"]);
}

#[test]
fn a_file_cut_anywhere_is_called_cut_short() {
    let whole = read("gpt2/model.safetensors");
    for len in [0, 5, 8, 100, whole.len() / 2, whole.len() - 1] {
        assert_says(
            with_weights("gpt2", whole[..len].into()),
            &["cut short", &format!("has {len} bytes")],
        );
    }
    assert_says(with_weights("gpt2", whole[..9000].into()), &[&format!("needs {}", whole.len())]);
    assert_says(
        with_weights("gpt2", b"<html>Not found</html>".into()),
        &["not a valid safetensors"],
    );
    assert_says(
        with_weights("gpt2", b"version https://git-lfs.github.com/spec/v1".into()),
        &["git lfs pull"],
    );
}

#[test]
fn a_folder_without_usable_files_says_what_it_needs() {
    let folder = tempfile::tempdir().unwrap();
    let add = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    assert_says(Checkpoint::open(&folder), &["cannot read", "config.json"]);
    add("config.json", b"{\"model_type\": ");
    assert_says(Checkpoint::open(&folder), &["config.json", "line 1"]);
    add("config.json", &read("llama3-sharded/config.json"));
    assert_says(Checkpoint::open(&folder), &["no model.safetensors"]);
    add("pytorch_model.bin", b"PK");
    assert_says(Checkpoint::open(&folder), &["pickled", "save_pretrained"]);
    add("model.safetensors.index.json", &read("llama3-sharded/model.safetensors.index.json"));
    assert_says(Checkpoint::open(&folder), &["cannot read", "model-00001"]);
    add("model.safetensors", b"");
    assert_says(Checkpoint::open(&folder), &["cut short"]);
}

#[test]
fn an_index_names_only_files_beside_it() {
    let names = shard_names(&read("llama3-sharded/model.safetensors.index.json")).unwrap();
    assert!(names.len() > 1 && names.iter().all(|name| path("llama3-sharded").join(name).exists()));
    for name in ["../other.safetensors", "/other.safetensors", "..", ""] {
        assert!(
            shard_names(json!({"weight_map": {"a": name}}).to_string().as_bytes()).is_err(),
            "{name}"
        );
    }
}

#[test]
fn a_weight_that_is_not_a_number_is_an_error_and_not_a_prediction() {
    const NAN: [[u8; 4]; 15] = [f32::NAN.to_le_bytes(); 15];
    let weights = edited_weights("gpt2", |mut all| {
        all.insert(
            "ln_f.bias".into(),
            TensorView::new(Dtype::F32, vec![15], NAN.as_flattened()).unwrap(),
        );
        all
    });
    let (fixture, checkpoint) =
        (Fixture::open("gpt2"), with_weights("gpt2", weights).ok().unwrap());
    let (mut session, _) = fixture.run(&checkpoint.model(), fixture.plan(Store::F32));
    assert_eq!(session.generate(&checkpoint.model(), &mut ()), Err(Error::NotFinite));
}
