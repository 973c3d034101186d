//! Hugging Face checkpoints: a `config.json` and safetensors files, mapped and read in place.

mod alteration;
mod config;
mod error;
mod files;
mod layout;
mod locate;
mod names;
mod task;
pub mod text;
mod unused;

use std::boxed::Box;
use std::fmt;
use std::path::Path;
use std::string::String;
use std::vec::Vec;

use attnscope_kernel::Weights;

pub use self::alteration::Alteration;
pub use self::error::CheckpointError;
pub use self::files::shard_names;
use self::files::{Bytes, Files};
use self::layout::{Located, Span};
use self::locate::Finder;
use self::task::LocatedHead;
use crate::text::numbers::InFloats;
use crate::text::weights::parameter::{Parameter, Parameters};
use crate::text::weights::slot::Slot;
use crate::{Config, Error, Model, TaskHead};

/// A model's configuration and weights, checked against each other.
pub struct Checkpoint {
    config: Config,
    files: Vec<Bytes>,
    slots: Vec<Option<Located>>,
    unused: Vec<String>,
    task_head: Option<LocatedHead>,
    task_note: Option<String>,
}

impl Checkpoint {
    /// Opens a folder written by `save_pretrained()`: `config.json`, and `model.safetensors` or its
    /// shards. The weights are mapped, so the files must not change while this lives.
    ///
    /// # Errors
    ///
    /// If a file is missing or cut short, the config has an option that is not implemented, or the
    /// tensors do not match it. An adapter in the folder is refused, and so is a tensor that would
    /// change the result: an adapter's or a quantiser's, or a bias that the config does not declare.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, CheckpointError> {
        let folder = folder.as_ref();
        files::refuse_adapter(folder)?;
        let description = config::parse(&text::read(&folder.join("config.json"))?)?;
        Self::new(&description, Files::open(folder)?)
    }

    /// Takes the contents of a `config.json` and a `model.safetensors`.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn from_bytes(
        config: &[u8],
        weights: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self, CheckpointError> {
        let description = config::parse(config)?;
        let mut files = Files::default();
        files.add("model.safetensors", Box::new(weights))?;
        Self::new(&description, files)
    }

    fn new(description: &config::Description, mut files: Files) -> Result<Self, CheckpointError> {
        let explain = |error| unused::explain(error, &files);
        let finder = Finder::new(description, &files.tensors).map_err(explain)?;
        let (mut slots, known) = finder.all().map_err(explain)?;
        let (task_head, task_note) = task::find(&finder, &known);
        let unused = unused::check(&known, &files)?;
        layout::arrange(&description.config, &mut slots, &mut files)?;
        Ok(Self {
            config: description.config,
            files: files.contents,
            slots,
            unused,
            task_head,
            task_note,
        })
    }

    /// The head that a fine-tuned encoder classifies or answers with, if it has one that runs.
    pub fn task_head(&self) -> Option<TaskHead<'_>> {
        self.task_head.as_ref()?.lent(self.config.width, |located| self.lend(located))
    }

    /// Why a task head in the checkpoint does not run, or runs without some of its tensors. This
    /// quotes names from the files.
    pub fn task_note(&self) -> Option<&str> {
        self.task_note.as_deref()
    }

    /// The names of the tensors inside the model's blocks, embeddings and head that it does not
    /// read. If the model was trained with them, its results here are not its own.
    pub fn unused_tensors(&self) -> &[String] {
        &self.unused
    }

    /// The model's sizes and design.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The model, ready for a [`Session`](crate::Session).
    pub fn model(&self) -> Model<'_> {
        Model::new(&self.config, self).with_numbers(&InFloats)
    }

    pub(crate) fn module_name(&self, slot: Slot) -> String {
        names::module(&self.config, slot).unwrap_or_default()
    }

    fn weights(&self, span: &Span) -> Option<Weights<'_>> {
        let bytes = (**self.files.get(span.file)?).as_ref().get(span.range.clone())?;
        Weights::from_le_bytes(span.dtype, bytes).ok()
    }

    fn parameter(&self, slot: Slot) -> Option<Parameter<'_>> {
        self.lend(self.slots.get(slot.index(&self.config)?)?.as_ref()?)
    }

    fn lend(&self, Located { weight, transposed, bias }: &Located) -> Option<Parameter<'_>> {
        let bias = bias.as_ref().and_then(|bias| self.weights(bias));
        Some(Parameter { weight: self.weights(weight)?, transposed: *transposed, bias })
    }
}

impl Parameters for Checkpoint {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        self.parameter(slot).ok_or(Error::NoPredictions)
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checkpoint").field("config", &self.config).finish_non_exhaustive()
    }
}

impl Config {
    /// Reads a `config.json` alone, so that a model can be refused before its weights are fetched.
    ///
    /// # Errors
    ///
    /// If the file is malformed or has an option that is not implemented.
    pub fn from_json(json: &[u8]) -> Result<Self, CheckpointError> {
        Ok(config::parse(json)?.config)
    }
}
