//! The families with RoPE: Llama and its kin, GPT-NeoX and ModernBERT.

use super::description::{Biases, Description, base};
use super::keys::Keys;
use super::rope::{self, Older};
use super::window;
use crate::checkpoint::error::CheckpointError as E;
use crate::{Family, Norm};

/// The sizes that a family has where its `config.json` is silent.
struct Defaults {
    vocab: usize,
    positions: usize,
    width: usize,
    inner: usize,
    layers: usize,
    heads: usize,
    /// None for as many as there are heads.
    kv_heads: Option<usize>,
    /// None for the width divided by the heads.
    head_dim: Option<usize>,
    end_token: Option<u32>,
}

const LLAMA: Defaults = Defaults {
    vocab: 32_000,
    positions: 2048,
    width: 4096,
    inner: 11_008,
    layers: 32,
    heads: 32,
    kv_heads: None,
    head_dim: None,
    end_token: Some(2),
};

const QWEN: Defaults = Defaults {
    vocab: 151_936,
    positions: 32_768,
    inner: 22_016,
    kv_heads: Some(32),
    end_token: None,
    ..LLAMA
};

/// A decoder that normalises first, under the keys that all of these families share.
fn decoder(keys: Keys<'_>, family: Family, defaults: &Defaults) -> Result<Description, E> {
    let width = keys.size("hidden_size", defaults.width)?;
    let heads = keys.size("num_attention_heads", defaults.heads)?;
    let mut description = base(keys, family, width, heads)?;
    let config = &mut description.config;
    config.vocab = keys.size("vocab_size", defaults.vocab)?;
    config.positions = keys.size("max_position_embeddings", defaults.positions)?;
    config.inner = keys.size("intermediate_size", defaults.inner)?;
    config.decoder_layers = keys.size("num_hidden_layers", defaults.layers)?;
    config.norm_first = true;
    config.start_token = keys.token("bos_token_id")?;
    description.set_end_tokens(keys.end_tokens(defaults.end_token)?);
    Ok(description)
}

/// Such a decoder with Llama's norms, grouped heads and gate, and no biases.
fn like_llama(keys: Keys<'_>, family: Family, defaults: &Defaults) -> Result<Description, E> {
    let mut description = decoder(keys, family, defaults)?;
    description.biases = Biases::NONE;
    let config = &mut description.config;
    let kv_heads = defaults.kv_heads.unwrap_or(config.heads);
    config.kv_heads = keys.size_or_null("num_key_value_heads", kv_heads)?.unwrap_or(config.heads);
    config.head_dim = keys.size("head_dim", defaults.head_dim.unwrap_or(config.head_dim))?;
    (config.norm, config.epsilon) = (Norm::Rms, keys.number("rms_norm_eps", 1e-6)?);
    config.gated = true;
    if family != Family::Gemma3 {
        config.activation = keys.activation("hidden_act", "silu")?;
        rope::whole(keys, config)?;
    }
    Ok(description)
}

pub(super) fn llama(keys: Keys<'_>) -> Result<Description, E> {
    let mut description = like_llama(keys, Family::Llama, &LLAMA)?;
    description.biases = Biases::NONE.with_attention(keys.flag("attention_bias", false)?);
    description.biases.feed_forward = keys.flag("mlp_bias", false)?;
    Ok(description)
}

pub(super) fn mistral(keys: Keys<'_>) -> Result<Description, E> {
    let defaults = Defaults { positions: 131_072, inner: 14_336, kv_heads: Some(8), ..LLAMA };
    let mut description = like_llama(keys, Family::Mistral, &defaults)?;
    window::set(keys, &mut description.config, window::causal_reach(keys)?, |_| true)?;
    Ok(description)
}

pub(super) fn qwen2(keys: Keys<'_>) -> Result<Description, E> {
    let mut description = qwen(keys, Family::Qwen2, &QWEN)?;
    description.biases.projections = true;
    Ok(description)
}

pub(super) fn qwen3(keys: Keys<'_>) -> Result<Description, E> {
    let mut description = qwen(keys, Family::Qwen3, &Defaults { head_dim: Some(128), ..QWEN })?;
    description.biases = Biases::NONE.with_attention(keys.flag("attention_bias", false)?);
    description.config.norm_queries_and_keys = true;
    Ok(description)
}

fn qwen(keys: Keys<'_>, family: Family, defaults: &Defaults) -> Result<Description, E> {
    let mut description = like_llama(keys, family, defaults)?;
    let is_used = keys.flag("use_sliding_window", false)?;
    let reach = if is_used { window::causal_reach(keys)? } else { None };
    let first = keys.size("max_window_layers", 28)?;
    window::set(keys, &mut description.config, reach, |layer| layer >= first)?;
    Ok(description)
}

pub(super) fn gemma3(keys: Keys<'_>) -> Result<Description, E> {
    let defaults = Defaults {
        vocab: 262_208,
        positions: 131_072,
        width: 2304,
        inner: 9216,
        layers: 26,
        heads: 8,
        kv_heads: Some(4),
        head_dim: Some(256),
        end_token: Some(1),
    };
    let mut description = like_llama(keys, Family::Gemma3, &defaults)?;
    description.biases = Biases::NONE.with_attention(keys.flag("attention_bias", false)?);
    let config = &mut description.config;
    config.activation = keys.activation("hidden_activation", "gelu_pytorch_tanh")?;
    (config.scale_input, config.norm_queries_and_keys, config.norm_outputs) = (true, true, true);
    let score_dim = keys.number("query_pre_attn_scalar", 256.0)?;
    config.score_dim = Some(score_dim).filter(|&dim| dim != config.head_dim as f32);

    let reach = if keys.flag("use_bidirectional_attention", false)? {
        config.encoder_layers = std::mem::take(&mut config.decoder_layers);
        (config.start_token, config.end_tokens) = (None, [None; 4]);
        description.end_tokens.clear();
        keys.size_or_null("sliding_window", 4096)?.map(|width| width / 2)
    } else {
        window::causal_reach(keys)?
    };
    let period = keys.count("sliding_window_pattern", 6)?;
    window::set(keys, config, reach, |layer| !(layer + 1).is_multiple_of(period))?;
    let full = Older { theta: keys.number("rope_theta", 1e6)?, is_scaled: true };
    let sliding = Older { theta: keys.number("rope_local_base_freq", 1e4)?, is_scaled: false };
    rope::by_layer(keys, config, [full, sliding])?;
    Ok(description)
}

pub(super) fn gpt_neox(keys: Keys<'_>) -> Result<Description, E> {
    let defaults =
        Defaults { vocab: 50_432, width: 6144, inner: 24_576, layers: 44, heads: 64, ..LLAMA };
    let mut description = decoder(keys, Family::GptNeoX, &defaults)?;
    description.biases = description.biases.with_attention(keys.flag("attention_bias", true)?);
    description.biases.unembedding = false;
    let config = &mut description.config;
    config.epsilon = keys.number("layer_norm_eps", 1e-5)?;
    config.activation = keys.activation("hidden_act", "gelu")?;
    config.parallel_residual = keys.flag("use_parallel_residual", true)?;
    rope::partial(keys, config)?;
    Ok(description)
}

pub(super) fn modernbert(keys: Keys<'_>) -> Result<Description, E> {
    let (width, heads) = (keys.size("hidden_size", 768)?, keys.size("num_attention_heads", 12)?);
    let mut description = base(keys, Family::ModernBert, width, heads)?;
    description.biases = Biases {
        feed_forward: keys.flag("mlp_bias", false)?,
        norms: keys.flag("norm_bias", false)?,
        head_dense: keys.flag("classifier_bias", false)?,
        unembedding: keys.flag("decoder_bias", true)?,
        ..Biases::NONE.with_attention(keys.flag("attention_bias", false)?)
    };
    let config = &mut description.config;
    config.vocab = keys.size("vocab_size", 50_368)?;
    config.positions = keys.size("max_position_embeddings", 8192)?;
    config.inner = keys.size("intermediate_size", 1152)?;
    config.encoder_layers = keys.size("num_hidden_layers", 22)?;
    (config.norm_first, config.norm_input) = (true, true);
    config.epsilon = keys.number("norm_eps", 1e-5)?;
    (config.activation, config.gated) = (keys.activation("hidden_activation", "gelu")?, true);
    config.head_activation = keys.activation("classifier_activation", "gelu")?;

    let reach = keys.size("sliding_window", keys.size("local_attention", 128)? / 2)?;
    let period = keys.count("global_attn_every_n_layers", 3)?;
    window::set(keys, config, Some(reach), |layer| !layer.is_multiple_of(period))?;
    let full = keys.number("global_rope_theta", 160_000.0)?;
    // `transformers` 4 wrote a null here for the same theta as in the other layers.
    let is_shared = keys.0.get("local_rope_theta").is_some_and(|theta| theta.is_null());
    let sliding = keys.number("local_rope_theta", if is_shared { full } else { 10_000.0 })?;
    rope::by_layer(keys, config, [full, sliding].map(|theta| Older { theta, is_scaled: true }))?;
    Ok(description)
}
