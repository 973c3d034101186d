//! The families without RoPE: BERT and its kin, GPT-2 and T5.

use serde_json::json;

use super::description::{Biases, Description, base};
use super::keys::{Keys, activation};
use crate::checkpoint::error::CheckpointError as E;
use crate::{Activation, Family, Norm, Position};

pub(super) fn bert(keys: Keys<'_>) -> Result<Description, E> {
    let (width, heads) = (keys.size("hidden_size", 768)?, keys.size("num_attention_heads", 12)?);
    let mut description = base(keys, Family::Bert, width, heads)?;
    let config = &mut description.config;
    config.vocab = keys.size("vocab_size", 30522)?;
    config.positions = keys.size("max_position_embeddings", 512)?;
    config.token_types = keys.size("type_vocab_size", 2)?;
    config.inner = keys.size("intermediate_size", 3072)?;
    config.encoder_layers = keys.size("num_hidden_layers", 12)?;
    config.epsilon = keys.number("layer_norm_eps", 1e-12)?;
    config.activation = keys.activation("hidden_act", "gelu")?;
    config.head_activation = config.activation;
    Ok(description)
}

pub(super) fn roberta(keys: Keys<'_>) -> Result<Description, E> {
    let mut description = bert(keys)?;
    let config = &mut description.config;
    let padding = keys.token("pad_token_id")?.unwrap_or(1);
    config.family = Family::Roberta;
    config.vocab = keys.size("vocab_size", 50265)?;
    config.position = Position::AfterPadding { padding };
    config.positions = config.positions.saturating_sub(padding as usize).saturating_sub(1);
    config.head_activation = Activation::Gelu;
    Ok(description)
}

pub(super) fn distilbert(keys: Keys<'_>) -> Result<Description, E> {
    let width = keys.size_or("hidden_size", "dim", 768)?;
    let heads = keys.size_or("num_attention_heads", "n_heads", 12)?;
    let mut description = base(keys, Family::DistilBert, width, heads)?;
    let config = &mut description.config;
    config.vocab = keys.size("vocab_size", 30522)?;
    config.positions = keys.size("max_position_embeddings", 512)?;
    config.inner = keys.size("hidden_dim", 3072)?;
    config.encoder_layers = keys.size_or("num_hidden_layers", "n_layers", 6)?;
    config.activation = keys.activation("activation", "gelu")?;
    config.head_activation = config.activation;
    Ok(description)
}

pub(super) fn gpt2(keys: Keys<'_>) -> Result<Description, E> {
    let width = keys.size_or("hidden_size", "n_embd", 768)?;
    let heads = keys.size_or("num_attention_heads", "n_head", 12)?;
    let mut description = base(keys, Family::Gpt2, width, heads)?;
    description.biases.unembedding = false;
    let config = &mut description.config;
    config.vocab = keys.size("vocab_size", 50257)?;
    config.positions = keys.size_or("max_position_embeddings", "n_positions", 1024)?;
    config.inner = keys.size("n_inner", width.saturating_mul(4))?;
    config.decoder_layers = keys.size_or("num_hidden_layers", "n_layer", 12)?;
    config.norm_first = true;
    config.epsilon = keys.number("layer_norm_epsilon", 1e-5)?;
    config.activation = keys.activation("activation_function", "gelu_new")?;
    config.scale_scores = keys.flag("scale_attn_weights", true)?;
    config.scale_by_layer = keys.flag("scale_attn_by_inverse_layer_idx", false)?;
    config.start_token = keys.token("bos_token_id")?;
    description.set_end_tokens(keys.end_tokens(Some(50256))?);
    Ok(description)
}

pub(super) fn t5(keys: Keys<'_>) -> Result<Description, E> {
    let width = keys.size_or("hidden_size", "d_model", 512)?;
    let heads = keys.size_or("num_attention_heads", "num_heads", 8)?;
    let mut description = base(keys, Family::T5, width, heads)?;
    description.biases = Biases::NONE;
    let config = &mut description.config;
    config.vocab = keys.size("vocab_size", 32128)?;
    config.positions = keys.size("n_positions", 512)?;
    config.inner = keys.size("d_ff", 2048)?;
    config.head_dim = keys.size_or("head_dim", "d_kv", 64)?;
    config.encoder_layers = keys.size_or("num_hidden_layers", "num_layers", 6)?;
    if keys.get("architectures") != Some(&json!(["T5EncoderModel"])) {
        config.decoder_layers = keys.size("num_decoder_layers", config.encoder_layers)?;
    }
    (config.norm, config.norm_first) = (Norm::Rms, true);
    config.epsilon = keys.number("layer_norm_epsilon", 1e-6)?;
    (config.activation, config.gated) = t5_feed_forward(keys)?;
    config.position = Position::Relative {
        buckets: keys.size("relative_attention_num_buckets", 32)?,
        max_distance: keys.size("relative_attention_max_distance", 128)?,
    };
    config.scale_scores = false;
    config.scale_logits = keys.flag("scale_decoder_outputs", description.tied)?;
    config.start_token = Some(keys.token("pad_token_id")?.unwrap_or(0));
    description.set_end_tokens(keys.end_tokens(Some(1))?);
    Ok(description)
}

fn t5_feed_forward(keys: Keys<'_>) -> Result<(Activation, bool), E> {
    let (name, gated) = match keys.text("feed_forward_proj", "relu")? {
        "gated-gelu" => ("gelu_new", true),
        other => other.strip_prefix("gated-").map_or((other, false), |name| (name, true)),
    };
    if activation(name).is_none() {
        return Err(keys.unsupported("feed_forward_proj", "gelu, relu or silu, gated or not"));
    }
    Ok((keys.activation("dense_act_fn", name)?, keys.flag("is_gated_act", gated)?))
}
