//! How a model is asked to run.

use std::sync::Arc;

use attnscope_convert::settings::Compute;
use attnscope_model::HeadId;

use crate::picture::Bitmap;

/// One run of a model.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The text.
    pub text: String,
    /// What a model for pictures reads, in place of a text.
    pub picture: Option<Arc<Bitmap>>,
    /// A second text, joined to the first as the tokenizer joins a pair.
    pub pair: Option<String>,
    /// What an encoder-decoder's decoder reads. Without it, the model writes its own. In a
    /// decoder's chat, it is the start of the reply.
    pub target: Option<String>,
    /// The tokens that a decoder reads after all that: a reply that it wrote, or was given.
    pub reply: Vec<u32>,
    /// Whether the text is wrapped in the model's chat template, as one turn of the user.
    pub chat: bool,
    /// Heads whose outputs are zeroed. In a model without an encoder, the encoder's heads stand
    /// for the decoder's.
    pub ablate: Vec<HeadId>,
    /// Whether to keep the model from knowing where its tokens stand.
    pub no_positions: bool,
    /// The back end, the storage type and the threads.
    pub compute: Compute,
}

impl Request {
    /// A plain run on `text`.
    pub fn new(text: impl Into<String>) -> Self {
        Request { text: text.into(), ..Request::default() }
    }
}
