//! What a `config.json` says, and the start from which every family's is filled in.

use std::vec::Vec;

use super::keys::Keys;
use super::task::{self, TaskKeys};
use crate::checkpoint::error::CheckpointError as E;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Family};

/// The model's design, and which tensors to expect.
pub(in crate::checkpoint) struct Description {
    pub config: Config,
    /// Whether the token embedding may stand in for a missing output matrix.
    pub tied: bool,
    pub biases: Biases,
    pub task: TaskKeys,
    /// All of them, where the config has room for four.
    pub end_tokens: Vec<u32>,
    /// The pixels along a side of a patch, if it reads pictures.
    pub patch: Option<usize>,
}

impl Description {
    pub fn set_end_tokens(&mut self, ids: Vec<u32>) {
        self.config.end_tokens = std::array::from_fn(|at| ids.get(at).copied());
        self.end_tokens = ids;
    }
}

/// Which modules have a bias.
#[derive(Clone, Copy)]
pub(in crate::checkpoint) struct Biases {
    /// Those that make the queries, keys and values.
    pub projections: bool,
    pub output: bool,
    pub feed_forward: bool,
    pub norms: bool,
    pub head_dense: bool,
    pub unembedding: bool,
}

impl Biases {
    pub const NONE: Self = Self::all(false);

    const fn all(has: bool) -> Self {
        Self {
            projections: has,
            output: has,
            feed_forward: has,
            norms: has,
            head_dense: has,
            unembedding: has,
        }
    }

    /// The same, with or without a bias in each of the attention's four modules.
    pub const fn with_attention(self, has: bool) -> Self {
        Self { projections: has, output: has, ..self }
    }

    pub fn includes(self, slot: Slot) -> bool {
        match slot {
            _ if slot.is_norm() => self.norms,
            Slot::Block(_, Part::Query | Part::Key | Part::Value) => self.projections,
            Slot::Block(_, Part::Output) => self.output,
            Slot::Block(..) => self.feed_forward,
            Slot::HeadDense => self.head_dense,
            Slot::Unembedding => self.unembedding,
            _ => false,
        }
    }
}

/// A BERT with these sizes, from which the other families differ.
pub(super) fn base(
    keys: Keys<'_>,
    family: Family,
    width: usize,
    heads: usize,
) -> Result<Description, E> {
    use Family::{Gemma3, GptNeoX, Llama, Mistral, Qwen2, Qwen3, T5};
    // These state the size of a head, so theirs need not divide the width.
    let has_head_dim = matches!(family, Llama | Qwen2 | Qwen3 | Mistral | Gemma3 | T5);
    if !has_head_dim && !width.is_multiple_of(heads) {
        return Err(E::Heads { width, heads });
    }
    let head_dim = width.checked_div(heads).unwrap_or(0);
    let config = Config { family, width, heads, kv_heads: heads, head_dim, ..Config::PLAIN };
    let is_untied = matches!(family, Llama | Qwen2 | Qwen3 | Mistral | GptNeoX);
    let tied = keys.flag("tie_word_embeddings", !is_untied)?;
    let (biases, task) = (Biases::all(true), task::read(keys));
    Ok(Description { config, tied, biases, task, end_tokens: Vec::new(), patch: None })
}
