//! The families that read pictures: ViT and DINOv2.

use serde_json::json;

use super::description::{Description, base};
use super::keys::Keys;
use crate::Family;
use crate::checkpoint::error::CheckpointError as E;

pub(super) fn vit(keys: Keys<'_>) -> Result<Description, E> {
    let mut description = patches(keys, Family::Vit, 16, 1e-12)?;
    description.config.inner = keys.size("intermediate_size", 3072)?;
    Ok(description)
}

pub(super) fn dinov2(keys: Keys<'_>) -> Result<Description, E> {
    keys.only("use_swiglu_ffn", &json!(false))?;
    let mut description = patches(keys, Family::Dinov2, 14, 1e-6)?;
    description.config.inner =
        (description.config.width as f32 * keys.number("mlp_ratio", 4.0)?) as usize;
    Ok(description)
}

/// What the two share. `patch` and `epsilon` are a family's defaults.
fn patches(keys: Keys<'_>, family: Family, patch: usize, epsilon: f32) -> Result<Description, E> {
    keys.only("num_channels", &json!(3))?;
    let (width, heads) = (keys.size("hidden_size", 768)?, keys.size("num_attention_heads", 12)?);
    let mut description = base(keys, family, width, heads)?;
    description.patch = Some(keys.count("patch_size", patch)?);
    description.biases.projections = keys.flag("qkv_bias", true)?;
    let across = keys.size("image_size", 224)? / keys.count("patch_size", patch)?;
    let config = &mut description.config;
    (config.vocab, config.positions) = (1, across.saturating_mul(across).saturating_add(1));
    config.encoder_layers = keys.size("num_hidden_layers", 12)?;
    config.norm_first = true;
    config.epsilon = keys.number("layer_norm_eps", epsilon)?;
    config.activation = keys.activation("hidden_act", "gelu")?;
    Ok(description)
}
