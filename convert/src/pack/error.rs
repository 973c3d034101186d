//! Why a model was not packed.

use attnscope_model::{Error, ImageError};

/// Why a model cannot be packed. The message gives the values, and what to do.
#[derive(Debug, thiserror::Error)]
pub enum PackError {
    #[error(
        "the tokenizer has {pieces} pieces and the model only {vocab}; check that both come from \
         the same model"
    )]
    Mismatch { pieces: usize, vocab: usize },

    #[error(
        "a vocabulary of {asked} cannot hold the {least} special and single-character pieces; keep \
         at least that many"
    )]
    Vocab { asked: usize, least: usize },

    #[error("an image without a tokenizer cannot be trimmed to {asked} tokens; keep all {vocab}")]
    Untrimmable { asked: usize, vocab: usize },

    #[error("cannot pack for {asked} tokens; this model's image can take from 1 to {most}")]
    Tokens { asked: usize, most: usize },

    #[error("{tensor} holds {value}, which does not fit f16 (±65504); pack another checkpoint")]
    Range { tensor: String, value: f32 },

    #[error("{tensor} holds {value}, which is not finite; pack another checkpoint")]
    NotFinite { tensor: String, value: f32 },

    #[error("the model has {0}, which the pass in integers lacks; store it as f16")]
    NotInIntegers(&'static str),

    #[error("there is nothing to calibrate int8 on; give some samples that the model can read")]
    Uncalibrated,

    #[error(
        "too few texts are this short for int8 to be judged on them; pack it for more --tokens"
    )]
    Unjudged,

    #[error(
        "in int8, {finding}, and the limit is {limit}. Most of the error arises in {culprits}. Use \
         --store f16, or allow more with --max-error"
    )]
    TooFar { finding: String, limit: String, culprits: String },

    #[error(
        "it has a task head, {0}, which an image cannot hold. To run the whole model on a chip, export \
         it as ONNX for `attnscope convert`. For its attention alone, add --ignore {0}"
    )]
    TaskHead(&'static str),

    #[error(transparent)]
    Image(#[from] ImageError),

    #[error(transparent)]
    Model(#[from] Error),

    #[error("the model has {0} end tokens, and an image holds four; list fewer in eos_token_id")]
    EndTokens(usize),

    #[error("the image would be over 4 GiB; pack a smaller model")]
    TooLarge,
}
