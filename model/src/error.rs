//! Why a forward pass was refused.

use crate::{Kind, Stage};

/// Why a forward pass was refused. The message gives the values, and what to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it and its fields are")]
pub enum Error {
    #[error("the {what} is {value}, but must be from {least} to {most}")]
    Size { what: &'static str, value: usize, least: usize, most: usize },

    #[error("{heads} query heads do not divide among {kv_heads} key-value heads")]
    Groups { heads: usize, kv_heads: usize },

    #[error("it breaks the rule that {0}")]
    Config(&'static str),

    #[error("the network's image is damaged; convert it again")]
    Image,

    #[error("this build does not link operator {0}, which the network or its observer needs")]
    NotLinked(u8),

    #[error("the model's weights are integers, and this runs only floats")]
    Integers,

    #[error("the model's weights are floats, and this runs only integers; store it as int8")]
    Floats,

    #[error("the arena has {found} words and the plan needs {needed}")]
    Arena { found: usize, needed: usize },

    #[error("the session was planned for another model")]
    OtherModel,

    #[error("the model has no {}", match .0 {
        Kind::Encoder => "encoder",
        Kind::Decoder => "decoder",
        Kind::Cross => "cross-attention",
    })]
    Lacks(Kind),

    #[error(
        "there is no head {layer}.{head}: the model has {layers} layers of {heads} heads, counted \
         from 0"
    )]
    Head { layer: usize, head: usize, layers: usize, heads: usize },

    #[error("there are no tokens; give some text")]
    Empty,

    #[error("the text has {tokens} tokens and the limit is {limit}; shorten it")]
    TooLong { tokens: usize, limit: usize },

    #[error("token id {id} is outside the model's {vocab} tokens; use the model's own tokenizer")]
    Token { id: u32, vocab: usize },

    #[error("token type {found} is outside the model's {types}; it cannot take a pair of texts")]
    TokenType { found: u32, types: usize },

    #[error("there are {types} token types for {tokens} tokens; give one for each, or none")]
    TypeCount { types: usize, tokens: usize },

    #[error("the decoder has nothing to attend to; encode a source text first")]
    NoSource,

    #[error("the input has {found} values, and the network takes {needed}")]
    Input { found: usize, needed: usize },

    #[error("value {0} of the input is not finite")]
    InputNotFinite(usize),

    #[error("value {0} of the input is not a whole number under 2²⁴, as the network needs")]
    InputNotWhole(usize),

    #[error("the output has room for {found} values, and the network gives {needed}")]
    Output { found: usize, needed: usize },

    #[error(transparent)]
    Kernel(#[from] attnscope_kernel::Error),

    #[error("operation {operation} was given the id {id}, which is not in its table")]
    Id { id: i32, operation: usize },

    #[error("input {0} is far outside the range of the example, so the outputs may be wrong")]
    InputOutOfRange(usize),

    #[error("operation {0} is far outside the range of the example, so the outputs may be wrong")]
    OutOfRange(usize),

    #[error("the stream is full after {0} frames, the length that it was exported with; reset it")]
    Full(usize),

    #[error(
        "stage {} of layer {layer} is out of range, so the results may be wrong; pack the model \
         again, with texts like this one in --calibrate", .stage.name()
    )]
    StageOutOfRange { stage: Stage, layer: usize },

    #[error("the observer stopped the pass")]
    Stopped,

    #[error("position {0} was not among the tokens that ran last")]
    Position(usize),

    #[error("the checkpoint has no head that predicts words; use one saved with it")]
    NoPredictions,

    #[error("the model's output is not finite; check its weights for NaN and infinity")]
    NotFinite,
}
