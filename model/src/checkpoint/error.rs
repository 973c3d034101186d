use std::boxed::Box;
use std::format;
use std::path::PathBuf;
use std::string::String;
use std::vec::Vec;

use super::alteration::Alteration;

/// Why a checkpoint cannot be used. The message names the cause and what to do.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it and its fields are")]
pub enum CheckpointError {
    #[error("cannot read {}: {cause}", path.display())]
    Read { path: PathBuf, cause: std::io::Error },

    #[error("{} has no model.safetensors; give a folder written by save_pretrained()", .0.display())]
    NoWeights(PathBuf),

    #[error(
        "{} has only pickled PyTorch weights, which are not read; load them in transformers and \
         call save_pretrained() to write model.safetensors",
        .0.display()
    )]
    Pickled(PathBuf),

    #[error(
        "its weights are GGUF, which is not read; give the model that they were converted from, \
         which has model.safetensors"
    )]
    Gguf,

    #[error("it is not a checkpoint of llama2.c: {0}")]
    NotLlama2c(String),

    #[error("it is in version {0} of llama2.c's format, and only 0, 1 and 2 are read")]
    Llama2cVersion(i32),

    #[error(
        "it has {len} bytes, and a checkpoint of llama2.c with its header has {needed}; download or \
         export it again"
    )]
    Llama2cLength { len: usize, needed: u128 },

    #[error("modules.json needs a list whose first module has a path directly inside its folder")]
    Modules,

    #[error("generation_config.json has a {0} that is not made of token ids")]
    Generation(&'static str),

    #[error("{file} is not a JSON object: {cause}")]
    Json { file: &'static str, cause: serde_json::Error },

    #[error("model.safetensors.index.json needs a weight_map that names files in its own folder")]
    Index,

    #[error("config.json has no model_type; add one of {MODEL_TYPES}")]
    NoModelType,

    #[error(
        "config.json has model_type {0:?}, which is not supported; use one of {MODEL_TYPES}. To see \
         any other model's attention, save its weights from Python and open them with --tensors \
         (docs/exploring.md#saved-weights)"
    )]
    ModelType(String),

    #[error("config.json has {key} = {value}, but it must be {expected}")]
    Value { key: &'static str, value: String, expected: &'static str },

    #[error(
        "config.json has {key} = {value}, which is not supported; use a model with {supported}"
    )]
    Unsupported { key: &'static str, value: String, supported: String },

    #[error("config.json has {heads} heads, which do not divide its hidden size of {width}")]
    Heads { width: usize, heads: usize },

    #[error("config.json is not usable: {0}")]
    Config(crate::Error),

    #[error(
        "{file} is cut short: it has {len} bytes and needs {needed}; download or copy it again"
    )]
    Truncated { file: String, len: u64, needed: u64 },

    #[error("{0} is a Git LFS pointer, not the weights; run `git lfs pull` in its folder")]
    LfsPointer(String),

    #[error("{file} is not a valid safetensors file ({cause}); download or copy it again")]
    Safetensors { file: String, cause: String },

    #[error("the weights have no tensor {0:?}, which config.json calls for; {MISMATCH}")]
    Missing(String),

    #[error("the weights have {name:?}, but config.json stops at {layers} layers; {MISMATCH}")]
    ExtraLayer { name: String, layers: usize },

    #[error("the weights hold several models, under {0:?}; save the one that you want alone")]
    SeveralModels(Vec<String>),

    #[error(
        "tensor {name:?} has shape {found:?}, but config.json calls for {expected:?}; {MISMATCH}"
    )]
    Shape { name: String, found: Vec<usize>, expected: Vec<usize> },

    #[error("tensor {name:?} is {dtype}; save the model unquantised, as F32, F16 or BF16")]
    Dtype { name: String, dtype: String },

    #[error(
        "the weights have {}, which this kind of model does not read, so its results may be wrong; \
         to run without a tensor or a module, give --ignore NAME",
        listed(.0)
    )]
    Unread(Vec<String>),

    #[error("--ignore {0:?} names no tensor or module in the weights")]
    NothingToIgnore(String),

    #[error("its task head cannot run: {cause}. To run without the head, give --ignore {module}")]
    TaskHead { module: &'static str, cause: Box<Self> },

    #[error("the weights have {name:?}, {alteration}")]
    Altered { name: String, alteration: Alteration },

    #[error(
        "the weights have {name:?}, a bias that config.json does not declare; {}",
        key.map_or("this model_type has none there, so check that it is the right one".into(), |key| {
            format!("set {key} to true there if the model was trained with it")
        })
    )]
    UndeclaredBias { name: String, key: Option<&'static str> },

    #[error(
        "it holds only an adapter ({0}), and no model; merge the adapter into its base model, as \
         with PEFT's merge_and_unload(), and save the result"
    )]
    AdapterAlone(&'static str),

    #[error(
        "it holds an adapter ({0}) beside its weights, which is not applied; merge the adapter, as \
         with PEFT's merge_and_unload(), and save the result in a new folder. To run the weights as \
         they are, copy them to a folder without the adapter's files"
    )]
    AdapterBeside(&'static str),
}

const MODEL_TYPES: &str = "bert, distilbert, roberta, xlm-roberta, camembert, modernbert, gpt2, \
                           gpt_neox, llama, mistral, qwen2, qwen3, gemma3_text, t5, vit and \
                           dinov2";
const MISMATCH: &str = "check that both files come from the same model";

impl From<crate::Error> for CheckpointError {
    fn from(error: crate::Error) -> Self {
        Self::Config(error)
    }
}

/// The first few of `names`, quoted, and how many more there are.
pub(super) fn listed(names: &[String]) -> String {
    const LISTED: usize = 3;
    let quoted: Vec<_> = names.iter().take(LISTED).map(|name| format!("{name:?}")).collect();
    match names.len().saturating_sub(LISTED) {
        0 => quoted.join(", "),
        more => format!("{} and {more} more", quoted.join(", ")),
    }
}
