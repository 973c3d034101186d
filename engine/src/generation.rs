//! Writing text token by token.

use std::ops::ControlFlow;

use anyhow::Result;

use crate::inference::Inference;
use crate::trace::Trace;

/// The most tokens that a model writes at one go. Some never stop by themselves.
pub const MAX_REPLY: usize = 256;

/// A decoder in the middle of a text, with its KV cache.
pub struct Generation {
    inference: Inference,
    prompt_len: usize,
}

impl Generation {
    pub(crate) fn new(inference: Inference) -> Self {
        Generation { prompt_len: inference.decoded(), inference }
    }

    /// Appends the token `choice`, or else the likeliest, and computes only that token's row.
    /// Returns `false`, and appends nothing, at an end token or once the cache is full.
    pub fn step(&mut self, choice: Option<u32>) -> Result<bool> {
        self.inference.step(choice)
    }

    /// The attention so far, and the candidates for the next token.
    pub fn trace(&self) -> Result<Trace> {
        self.inference.trace()
    }

    /// Appends the likeliest tokens until the text ends, [`MAX_REPLY`] are written, or `each` breaks.
    pub fn write(&mut self, mut each: impl FnMut(u32) -> ControlFlow<()>) -> Result<&[u32]> {
        while self.inference.written().len() < MAX_REPLY && self.step(None)? {
            if self.inference.written().last().is_some_and(|&id| each(id).is_break()) {
                break;
            }
        }
        Ok(self.inference.written())
    }

    /// How many tokens the decoder was given.
    pub fn prompt_len(&self) -> usize {
        self.prompt_len
    }

    /// How many tokens are in the cache.
    #[expect(clippy::len_without_is_empty, reason = "a generation always holds its prompt")]
    pub fn len(&self) -> usize {
        self.inference.decoded()
    }

    /// How many fit.
    pub fn capacity(&self) -> usize {
        self.inference.capacity()
    }

    /// Whether an end token was chosen.
    pub fn ended(&self) -> bool {
        self.inference.ended()
    }
}
