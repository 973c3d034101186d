//! Finds the mask among a user's tensors, whatever they called it.
//!
//! Libraries agree on what a mask of floats means, and seldom on what true does. So a mask under
//! another name than `mask` is applied only where its meaning is certain, and is refused otherwise.

use anyhow::{Result, bail};
use safetensors::Dtype;

use super::read::TensorFile;
use super::tensor::Tensor;

/// What libraries call floats that are added to the scores, if they hold floats.
const ADDED: [&str; 5] = ["attn_mask", "attention_mask", "src_mask", "attn_bias", "attention_bias"];

const ADVICE: &str = "save it as bool (true = attend) or as floats to add to the scores, under the \
                      name \"mask\". If it is no mask, leave it out";

impl TensorFile {
    /// The mask's shape, from the header alone, if there is a mask.
    pub fn mask_shape(&self) -> Result<Option<&[usize]>> {
        Ok(self.mask_name()?.and_then(|name| self.shape(&name)))
    }

    /// The mask as numbers to add to the scores, where −∞ hides a key.
    pub fn mask(&self) -> Result<Option<Tensor>> {
        let Some(name) = self.mask_name()? else { return Ok(None) };
        let (shape, dtype) = (self.require_shape(&name)?, self.dtype(&name));
        let is_bool = dtype == Some(Dtype::BOOL);
        let is_float = matches!(dtype, Some(Dtype::F32 | Dtype::F16 | Dtype::BF16 | Dtype::F64));
        let numbers = self.numbers(&name)?;
        let is_flags = numbers.values.iter().all(|&value| value == 0.0 || value == 1.0);
        // A tokenizer of `transformers` gives one row, with 1 for a token and 0 for padding.
        let is_tokenizers = name == "attention_mask" && matches!(shape, [_] | [1, _]);
        let has_ones = numbers.values.contains(&1.0);

        if (name == "mask" && is_bool) || (is_tokenizers && is_flags && has_ones) {
            let term = |&attend: &f32| if attend == 0.0 { f32::NEG_INFINITY } else { 0.0 };
            Ok(Some(Tensor::new(shape, numbers.values.iter().map(term).collect())))
        } else if is_float && (name == "mask" || !(is_flags && has_ones)) {
            Ok(Some(numbers))
        } else if is_bool || is_float {
            bail!(
                "{name} could mean either kind of mask: true or 1 is a key to attend to in \
                 scaled_dot_product_attention, and one to hide in nn.MultiheadAttention; {ADVICE}"
            )
        } else {
            let dtype = dtype.map(|dtype| dtype.to_string()).unwrap_or_default();
            bail!("{name} is {dtype}, which could mean either kind of mask; {ADVICE}")
        }
    }

    fn mask_name(&self) -> Result<Option<String>> {
        let mut masks = self.names();
        masks.retain(|name| sounds_like_mask(name) || self.dtype(name) == Some(Dtype::BOOL));
        match &masks[..] {
            [] => Ok(None),
            [name] if name == "mask" || ADDED.contains(&name.as_str()) => Ok(masks.pop()),
            [name] => bail!("{name} looks like a mask, whose meaning is not certain; {ADVICE}"),
            [first, second, ..] => bail!(
                "{first} and {second} both look like masks; combine them into one, and {ADVICE}"
            ),
        }
    }
}

/// Whether `name` is that of a mask, a bias on the scores, or lengths that stand for a mask.
fn sounds_like_mask(name: &str) -> bool {
    const PARTS: &str = "mask padding causal alibi attn_bias attention_bias position_bias pos_bias \
                         rel_bias relative_bias score_bias scores_bias seqlen seq_len valid_len \
                         kv_len key_len segment_ids";
    // A state dict may share the file, and its modules' own tensors are no masks of the input.
    let name = name.to_lowercase();
    let is_parameter = name.ends_with(".weight") || name.ends_with(".bias");
    ["bias", "pad", "lengths"].contains(&&*name)
        || (!is_parameter && PARTS.split(' ').any(|part| name.contains(part)))
}
