//! Tensors that a checkpoint holds, and that the forward pass does not read.

use attnscope_model::{Checkpoint, CheckpointError};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::support::{FIXTURES, Fixture, path, read};

const BERT_QUERY: &str = "bert.encoder.layer.0.attention.self.query";

/// A fixture without the tensor `removed`, and with one that holds `value` under each of `added`.
fn changed(
    fixture: &str,
    removed: &str,
    added: &[impl AsRef<str>],
    value: f32,
) -> Result<Checkpoint, CheckpointError> {
    let (bytes, value) = (read(&format!("{fixture}/model.safetensors")), value.to_le_bytes());
    let mut tensors = SafeTensors::deserialize(&bytes).unwrap().tensors();
    tensors.retain(|(name, _)| name != removed);
    let view = TensorView::new(Dtype::F32, vec![1], &value).unwrap();
    tensors.extend(added.iter().map(|name| (name.as_ref().into(), view.clone())));
    let weights = safetensors::serialize(tensors, None).unwrap();
    Checkpoint::from_bytes(&read(&format!("{fixture}/config.json")), weights)
}

#[track_caller]
fn assert_refused(result: Result<Checkpoint, CheckpointError>, name: &str, cure: &str) {
    let message = result.expect_err(name).to_string();
    assert!(message.contains(name) && message.contains(cure), "{message}");
}

#[test]
fn a_tensor_that_changes_the_result_is_refused_with_its_cure() {
    for (fixture, name, cure) in [
        ("llama-bf16", "model.layers.1.self_attn.k_proj.bias", "set attention_bias to true"),
        ("llama-bf16", "model.layers.0.mlp.up_proj.bias", "set mlp_bias to true"),
        ("llama-bf16", "model.norm.bias", "has none there"),
        ("gpt2", "lm_head.bias", "has none there"),
        ("t5", "decoder.block.1.layer.1.EncDecAttention.v.bias", "has none there"),
        ("llama-bf16", "model.layers.0.self_attn.q_norm.weight", "queries or keys"),
        ("bert", "bert.encoder.layer.1.attention.self.layer_norm_k.weight", "queries or keys"),
        ("gpt2", "h.1.attn.c_attn.lora_A", "merge the adapter"),
        ("gpt2", "wte.lora_embedding_A.default", "merge the adapter"),
        ("bert", "bert.encoder.layer.1.output.dense.weight_mask", "prune.remove"),
    ] {
        assert_refused(changed(fixture, "", &[name], 1.0), name, cure);
    }
}

#[test]
fn a_tensor_that_stands_in_for_a_weight_is_refused_with_its_cure() {
    // The first is how a model is found, and without the last it would pass for having no head.
    for module in [BERT_QUERY, "bert.embeddings.word_embeddings", "cls.predictions.transform.dense"]
    {
        for (endings, cure) in [
            (&["weight_mask", "weight_orig"][..], "prune.remove"),
            (&["parametrizations.weight.original"], "remove_parametrizations"),
            (&["weight_g", "weight_v"], "remove_weight_norm"),
            (&["weight_u", "weight_v", "weight_orig"], "remove_spectral_norm"),
            (&["base_layer.weight", "lora_A.default.weight"], "merge the adapter"),
        ] {
            let names: Vec<_> = endings.iter().map(|ending| format!("{module}.{ending}")).collect();
            let result = changed("bert", &format!("{module}.weight"), &names, 1.0);
            assert_refused(result, &names[0], cure);
        }
    }
}

#[test]
fn any_other_unread_tensor_is_refused_wherever_it_lies() {
    for (fixture, name) in [
        ("bert", "bert.embeddings.task_embeddings.weight"),
        ("bert", "bert.embeddings_project.weight"),
        ("bert", "bert.encoder.layer.1.gamma_1"),
        ("bert", "bert.encoder.layer.1.attention.bias"),
        ("bert", "bert.encoder.layer.7.output.dense.weight"),
        ("bert", "bert.encoder.LayerNorm.weight"),
        ("bert", "cls.predictions.transform.gate.weight"),
        ("bert", "prefix_encoder.embedding.weight"),
        ("bert-bare-f16", "embeddings_project.weight"),
        ("gpt2", "soft_prompt"),
        ("llama-linear", "lm_head.scale"),
        ("t5", "decoder.gate.weight"),
        ("t5", "encoder.block.1.layer.0.SelfAttention.relative_attention_bias.weight"),
    ] {
        assert_refused(changed(fixture, "", &[name], 1.0), name, "--ignore");
    }
}

#[test]
fn what_is_ignored_is_listed_and_must_exist() {
    let open = |ignored: &str| Checkpoint::open_ignoring(path("bert"), &[ignored.to_owned()]);
    let headless = open("predictions").unwrap();
    assert!(!headless.model().predicts());
    assert!(headless.unused_tensors().contains(&"cls.predictions.bias".to_owned()));
    assert_refused(open("prediction"), "prediction", "names no tensor");
}

#[test]
fn buffers_zero_biases_and_modules_that_never_run_pass_in_silence() {
    for (fixture, name, value) in [
        ("gpt2", "h.0.attn.bias", 1.0),
        ("gpt2", "h.0.attn.masked_bias", -1e4),
        ("llama-bf16", "model.layers.0.self_attn.rotary_emb.inv_freq", 1.0),
        ("llama-bf16", "model.layers.0.self_attn.o_proj.bias", 0.0),
        ("t5", "decoder.block.0.layer.1.EncDecAttention.relative_attention_bias.weight", 1.0),
        ("bert", "bert.embeddings.position_ids", 1.0),
        ("bert", "bert.pooler.dense.weight", 1.0),
        ("bert", "cls.seq_relationship.weight", 1.0),
        ("bert", "classifier.lora_A.weight", 1.0),
        ("gpt2", "v_head.summary.weight", 1.0),
    ] {
        assert_eq!(changed(fixture, "", &[name], value).unwrap().unused_tensors(), [""; 0]);
    }
    for name in FIXTURES {
        assert_eq!(Fixture::open(name).checkpoint.unused_tensors(), [""; 0], "{name}");
    }
}
