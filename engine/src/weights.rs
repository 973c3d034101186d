//! Where a text model's numbers are: in a checkpoint, or in a flash image.

use anyhow::Result;
use attnscope_model::internal::{Method, any_model, tables_of};
use attnscope_model::{Checkpoint, Config, Image, Model, TaskHead};

self_cell::self_cell!(
    /// A flash image with its own bytes.
    pub struct Packed {
        owner: Vec<u8>,
        #[covariant]
        dependent: Image,
    }

    impl {Debug}
);

#[derive(Debug)]
pub enum Weights {
    Checkpoint(Box<Checkpoint>),
    Packed(Packed),
}

impl Weights {
    /// `bytes` are an image in one of today's formats.
    pub fn packed(bytes: Vec<u8>) -> Result<Self> {
        Ok(Self::Packed(Packed::try_new(bytes, |bytes| Image::parse(bytes))?))
    }

    pub fn checkpoint(&self) -> Option<&Checkpoint> {
        match self {
            Self::Checkpoint(checkpoint) => Some(checkpoint),
            Self::Packed(_) => None,
        }
    }

    pub fn image(&self) -> Option<&Image<'_>> {
        match self {
            Self::Checkpoint(_) => None,
            Self::Packed(packed) => Some(packed.borrow_dependent()),
        }
    }

    pub fn model(&self) -> Model<'_> {
        match self {
            Self::Checkpoint(checkpoint) => checkpoint.model(),
            Self::Packed(packed) => any_model(packed.borrow_dependent()),
        }
    }

    pub fn config(&self) -> &Config {
        self.model().config()
    }

    pub fn has_integers(&self) -> bool {
        self.image().is_some_and(Image::has_integers)
    }

    /// Whether it is a flash image whose tokenizer takes no other text.
    pub fn reads_only_ascii(&self) -> bool {
        let method = self.image().map(|image| tables_of(&image.tokenizer()).rules.method);
        matches!(method, Some(Method::WordPiece { .. }))
    }

    pub fn task_head(&self) -> Option<TaskHead<'_>> {
        self.checkpoint()?.task_head()
    }

    /// Whether `id` ends a decoder's text.
    pub fn is_end(&self, id: u32) -> bool {
        self.checkpoint().map_or(self.config().is_end(id), |it| it.end_tokens().contains(&id))
    }
}
