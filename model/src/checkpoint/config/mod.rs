//! Reads a Hugging Face `config.json`. A missing key takes the default that `transformers` gives it.

mod classic;
mod description;
mod keys;
mod rope;
mod rotary;
mod task;
mod vision;
mod window;

use std::borrow::ToOwned;

use serde_json::{Value, json};

pub(super) use self::description::Description;
use self::keys::Keys;
use super::error::CheckpointError as E;
use super::text;
use crate::Family::{Gemma3, Mistral, ModernBert, Qwen2, Qwen3};
use crate::{Config, Position};

pub(super) const GENERATION: &str = "generation_config.json";

pub(super) fn parse(bytes: &[u8]) -> Result<Description, E> {
    let keys = text::json("config.json", bytes)?;
    let keys = Keys(&keys);
    let mut description = match keys.text("model_type", "")? {
        "bert" => classic::bert(keys)?,
        "distilbert" => classic::distilbert(keys)?,
        "roberta" | "xlm-roberta" | "camembert" => classic::roberta(keys)?,
        "gpt2" => classic::gpt2(keys)?,
        "t5" => classic::t5(keys)?,
        "llama" => rotary::llama(keys)?,
        "qwen2" => rotary::qwen2(keys)?,
        "qwen3" => rotary::qwen3(keys)?,
        "mistral" => rotary::mistral(keys)?,
        "gemma3_text" => rotary::gemma3(keys)?,
        "gpt_neox" => rotary::gpt_neox(keys)?,
        "modernbert" => rotary::modernbert(keys)?,
        "vit" => vision::vit(keys)?,
        "dinov2" => vision::dinov2(keys)?,
        "" => return Err(E::NoModelType),
        other => return Err(E::ModelType(other.to_owned())),
    };
    refuse_variants(keys, &description.config)?;
    description.config.check()?;
    if let Some(id) = keys.token("decoder_start_token_id")? {
        description.config.start_token = Some(id);
    }
    Ok(description)
}

/// Takes the tokens that start and end a decoder's text from a `generation_config.json`, which
/// `transformers` prefers to `config.json` when it generates.
pub(super) fn apply_generation(description: &mut Description, bytes: &[u8]) -> Result<(), E> {
    const START: &str = "decoder_start_token_id";
    let keys = text::json(GENERATION, bytes)?;
    let keys = Keys(&keys);
    let ends = keys.end_tokens(None).or(Err(E::Generation("eos_token_id")))?;
    if !ends.is_empty() {
        description.set_end_tokens(ends);
    }
    if let Some(id) = keys.token(START).or(Err(E::Generation(START)))? {
        description.config.start_token = Some(id);
    }
    Ok(())
}

/// Refuses the options that change what a model computes in a way that the forward pass cannot.
fn refuse_variants(keys: Keys<'_>, config: &Config) -> Result<(), E> {
    for key in [
        "quantization_config",
        "auto_map",
        "attention_chunk_size",
        "attn_logit_softcapping",
        "final_logit_softcapping",
    ] {
        keys.only(key, &Value::Null)?;
    }
    keys.only("pruned_heads", &json!({}))?;
    keys.only("add_cross_attention", &json!(false))?;
    keys.only("rope_interleaved", &json!(false))?;
    // No family with RoPE reads this key, whatever it says.
    if !matches!(config.position, Position::Rotary(_)) {
        keys.only("position_embedding_type", &json!("absolute"))?;
    }
    keys.only("is_causal", &json!(config.decoder_layers > 0))?;
    if config.encoder_layers > 0 {
        keys.only("is_decoder", &json!(false))?;
    }
    if matches!(config.family, Qwen2 | Qwen3 | Mistral | Gemma3 | ModernBert) {
        return Ok(());
    }
    keys.only("sliding_window", &Value::Null)?;
    match keys.get("layer_types").and_then(Value::as_array) {
        Some(types) if types.iter().any(|kind| kind != "full_attention") => {
            Err(keys.unsupported("layer_types", "\"full_attention\" in every layer"))
        }
        _ => Ok(()),
    }
}
