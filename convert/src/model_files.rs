//! The forms in which a text model is stored, and the flags that go with each.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::open::is_image;

/// What the user says about a model's files, besides where they are.
#[derive(Clone, Debug, Default)]
pub struct ModelFlags {
    /// The tensors and modules to leave out.
    pub ignored: Vec<String>,
    /// The tokenizer of a checkpoint of llama2.c, in place of the one beside it.
    pub tokenizer: Option<PathBuf>,
}

/// Where a model is, by its form.
pub enum Stored<'a> {
    Builtin,
    /// As `save_pretrained()` writes it.
    Folder(&'a Path),
    /// From `pack`.
    Image(&'a Path),
    Llama2c(&'a Path),
}

impl<'a> Stored<'a> {
    /// What lies at `path`, unless one of `flags` means nothing for it. The built-in model has no path.
    pub fn at(path: Option<&'a Path>, flags: &ModelFlags) -> Result<Self> {
        let (stored, noun) = match path {
            None => (Self::Builtin, "the built-in model"),
            Some(path) if !path.is_file() => (Self::Folder(path), "a folder"),
            Some(path) if is_image(path)? => (Self::Image(path), "a flash image"),
            Some(path) => (Self::Llama2c(path), "a checkpoint of llama2.c"),
        };
        ensure!(
            flags.ignored.is_empty() || matches!(stored, Self::Folder(_)),
            "{noun} has no tensor to --ignore"
        );
        ensure!(
            flags.tokenizer.is_none() || matches!(stored, Self::Llama2c(_)),
            "{noun} has its own tokenizer; --tokenizer goes with a checkpoint of llama2.c"
        );
        Ok(stored)
    }
}
