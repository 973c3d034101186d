//! The built-in teaching model: a small Llama, trained on generated sentences about pronouns.
//!
//! These are the files of an ordinary Hugging Face folder. Only those that a program uses are
//! linked into it.

/// `config.json`.
pub const CONFIG: &[u8] = include_bytes!("../builtin/config.json");
/// `model.safetensors`.
pub const WEIGHTS: &[u8] = include_bytes!("../builtin/model.safetensors");
/// `tokenizer.json`.
pub const TOKENIZER: &[u8] = include_bytes!("../builtin/tokenizer.json");
/// `tokenizer_config.json`.
pub const TOKENIZER_CONFIG: &[u8] = include_bytes!("../builtin/tokenizer_config.json");

/// The name that the model goes by, in the explorer and in its flash image.
pub const NAME: &str = "builtin";

/// The model.
#[cfg(feature = "std")]
pub fn checkpoint() -> crate::Checkpoint {
    crate::Checkpoint::from_bytes(CONFIG, WEIGHTS).expect("the built-in model is tested to load")
}
