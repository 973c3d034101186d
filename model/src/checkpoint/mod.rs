//! Checkpoints, mapped and read in place: Hugging Face's folders, and llama2.c's single files.

mod alteration;
mod config;
mod error;
mod files;
mod folder;
mod layout;
pub(crate) mod llama2c;
mod locate;
mod names;
mod task;
pub mod text;
mod unused;
mod vision;

use std::boxed::Box;
use std::fmt;
use std::path::Path;
use std::string::String;
use std::vec::Vec;

use attnscope_kernel::{Linear, Orientation, Weights};

pub use self::error::CheckpointError;
pub use self::files::shard_names;
use self::files::{Bytes, Files};
pub use self::folder::{model_folder, subfolder};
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
    ignored: Vec<String>,
    end_tokens: Vec<u32>,
    task_head: Option<LocatedHead>,
    task_note: Option<String>,
    /// The module that makes a task's logits, whether or not it runs.
    task_module: Option<&'static str>,
    stem: Option<vision::Stem>,
}

impl Checkpoint {
    /// Opens a folder written by `save_pretrained()`: `config.json`, `model.safetensors` or its
    /// shards, and any `generation_config.json`. These may lie in the subfolder that a `modules.json`
    /// names. The weights are mapped, so the files must not change while this lives.
    ///
    /// # Errors
    ///
    /// If a file is missing or cut short, the config has an option that is not implemented, or the
    /// tensors do not match it. An adapter in the folder is refused. So is every tensor that is not
    /// read, unless it is a pooler's, a saved buffer or part of another task's head.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, CheckpointError> {
        Self::open_ignoring(folder, &[])
    }

    /// Opens a folder as if it lacked some tensors. Each of `ignored` is a tensor's name, or any run
    /// of its dotted parts: `adapter` stands for the tensors of every module of that name.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open), or if one of `ignored` names no tensor.
    pub fn open_ignoring(
        folder: impl AsRef<Path>,
        ignored: &[String],
    ) -> Result<Self, CheckpointError> {
        folder::refuse_other_formats(folder.as_ref())?;
        let folder = &model_folder(folder.as_ref())?;
        folder::refuse_other_formats(folder)?;
        let mut description = config::parse(&text::read(&folder.join("config.json"))?)?;
        let generation = folder.join(config::GENERATION);
        if description.config.decoder_layers > 0 && generation.exists() {
            config::apply_generation(&mut description, &text::read(&generation)?)?;
        }
        let mut files = Files::open(folder)?;
        let ignored = unused::remove(&mut files, ignored)?;
        Ok(Self { ignored, ..Self::new(description, files)? })
    }

    /// Opens a `.bin` file of llama2.c, in version 0, 1 or 2. The integers of version 2 become the
    /// floats that they stand for. The file is mapped, so it must not change while this lives.
    ///
    /// # Errors
    ///
    /// If it is not such a file, is in another version, or has not the length that its header gives.
    pub fn open_llama2c(path: impl AsRef<Path>) -> Result<Self, CheckpointError> {
        let path = path.as_ref();
        let bytes =
            files::map(path).map_err(|cause| CheckpointError::Read { path: path.into(), cause })?;
        let mut files = Files::default();
        files.contents.push(Box::new(bytes));
        let (config, slots) = llama2c::read(&mut files)?;
        Ok(Self {
            config,
            files: files.contents,
            slots,
            ignored: Vec::new(),
            end_tokens: config.end_tokens.into_iter().flatten().collect(),
            task_head: None,
            task_note: None,
            task_module: None,
            stem: None,
        })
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
        Self::new(description, files)
    }

    fn new(description: config::Description, mut files: Files) -> Result<Self, CheckpointError> {
        let explain = |error| unused::explain(error, &files);
        let finder = Finder::new(&description, &files.tensors).map_err(explain)?;
        let task_head = task::find(&finder).map_err(explain)?;
        let (mut slots, mut known) = finder.all(task_head.is_some()).map_err(explain)?;
        for name in task_head.iter().flat_map(LocatedHead::tensors) {
            known.running.push(name.clone());
            known.tensors.insert(name.clone());
        }
        let stem = vision::find(&finder, &mut known).map_err(explain)?;
        let aside = unused::check(description.config.family, &known, &files)?;
        let task_note = task::note(&description, task_head.as_ref(), &aside);
        let task_module = task::module(task_head.as_ref(), &aside);
        layout::arrange(&description.config, &mut slots, &mut files)?;
        stem.iter()
            .try_for_each(|it| it.fold_gains(&description.config, &mut slots, &mut files))?;
        Ok(Self {
            config: description.config,
            files: files.contents,
            slots,
            ignored: Vec::new(),
            end_tokens: description.end_tokens,
            task_head,
            task_note,
            task_module,
            stem,
        })
    }

    /// The head that a fine-tuned model classifies or answers with, if it has one that runs.
    pub fn task_head(&self) -> Option<TaskHead<'_>> {
        self.task_head.as_ref()?.lent(self.config.width, |located| self.lend(located))
    }

    /// If it [reads pictures](crate::Family::reads_pictures): the pixels along a side of a patch, and
    /// the layer that makes an embedding of a patch's `[colour, row, column]`.
    pub fn patch_projection(&self) -> Option<(usize, Linear<'_>)> {
        let vision::Stem { patch, projection, .. } = self.stem.as_ref()?;
        let Parameter { weight, bias, .. } = self.lend(projection)?;
        let linear =
            Linear::new(weight, 3 * patch * patch, self.config.width, Orientation::OutputMajor);
        Some((*patch, linear.ok()?.with_bias(bias?).ok()?))
    }

    /// Why a task head in the checkpoint does not run, or has no names for its labels. This quotes
    /// names from the files.
    pub fn task_note(&self) -> Option<&str> {
        self.task_note.as_deref()
    }

    /// The names of the tensors that [`open_ignoring`](Self::open_ignoring) left out. If the model
    /// was trained with them, its results here are not its own.
    pub fn unused_tensors(&self) -> &[String] {
        &self.ignored
    }

    /// Every token that ends a decoder's text. The [`Config`] has room for only the first four.
    pub fn end_tokens(&self) -> &[u32] {
        &self.end_tokens
    }

    /// The model's sizes and design.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The model, ready for a [`Session`](crate::Session).
    pub fn model(&self) -> Model<'_> {
        Model::new(&self.config, self, &InFloats)
    }

    pub(crate) fn task_module(&self) -> Option<&'static str> {
        self.task_module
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
