//! A model's weights and tokenizer, and what may be asked of them.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_convert::builtin::NOTHING_TO_IGNORE;
use attnscope_model::{Checkpoint, Config, builtin};

use crate::catalog::{self, BUILTIN, Origin};
use crate::locate::locate;
use crate::progress::Progress;
use crate::text::{counted, safe};
use crate::tokenizer::Tokenizer;
use crate::trace::{HeadId, Kind, Request, kind_name};

/// The most tokens in one sequence, however many positions a model has. A map grows with the
/// square of it.
pub const MAX_TOKENS: usize = 2048;

/// The advice for a tokenizer and weights that disagree.
pub const SAME_MODEL: &str = "check that all the files come from the same model";

/// A model that is ready to run.
pub struct LoadedModel {
    /// `builtin`, the hub id or the folder's own name. Safe for a terminal, and to share.
    pub name: String,
    pub folder: Option<PathBuf>,
    pub checkpoint: Arc<Checkpoint>,
    pub tokenizer: Tokenizer,
}

impl LoadedModel {
    pub fn open(name: &str, ignored: &[String], progress: impl Fn(Progress)) -> Result<Self> {
        let Some(folder) = locate(name, progress)? else {
            ensure!(ignored.is_empty(), "{NOTHING_TO_IGNORE}");
            return Self::builtin();
        };
        let failure = || format!("cannot open the model in {}", folder.display());
        let checkpoint = Checkpoint::open_ignoring(&folder, ignored).with_context(failure)?;
        let tokenizer = Tokenizer::open(&folder).with_context(failure)?;
        let (pieces, vocab) = (tokenizer.pieces(), checkpoint.config().vocab);
        ensure!(
            pieces <= vocab,
            "{}: its tokenizer has {pieces} tokens, and its weights only {vocab}; {SAME_MODEL}",
            failure()
        );
        let name = match catalog::origin(name)? {
            Origin::Hub(id) => id.into(),
            _ => catalog::folder_name(name.as_ref()),
        };
        Ok(LoadedModel {
            name: safe(&name).into_owned(),
            folder: Some(folder),
            checkpoint: checkpoint.into(),
            tokenizer,
        })
    }

    pub fn builtin() -> Result<Self> {
        let tokenizer = Tokenizer::builtin()?;
        Ok(LoadedModel {
            name: BUILTIN.into(),
            folder: None,
            checkpoint: builtin::checkpoint().into(),
            tokenizer,
        })
    }

    pub fn config(&self) -> &Config {
        self.checkpoint.config()
    }

    /// What the user should know about the model's files, whatever the text.
    pub fn notes(&self) -> Vec<String> {
        let head = self.checkpoint.task_note();
        Vec::from_iter(head.map(|note| format!("{} opens, but {}", self.name, safe(note))))
    }

    /// The most tokens that a text may have.
    pub fn capacity(&self) -> usize {
        self.config().positions.min(MAX_TOKENS)
    }

    /// `request`, with its heads named as the model names them.
    pub fn resolve(&self, request: &Request) -> Result<Request> {
        let (config, name) = (self.config(), &self.name);
        ensure!(
            !request.chat || self.tokenizer.has_chat_template(),
            "{name} has no chat template; leave out --chat, or try --model smollm2"
        );
        ensure!(!request.chat || request.pair.is_none(), "a chat takes one text, and no pair");
        ensure!(
            request.target.is_none() || request.chat || config.layers(Kind::Cross) > 0,
            "--target needs --chat or an encoder-decoder such as t5, and {name} is not one"
        );
        let mut request = request.clone();
        for HeadId { site, head } in &mut request.ablate {
            if site.kind == Kind::Encoder && config.encoder_layers == 0 {
                site.kind = Kind::Decoder;
            }
            let (layers, heads) = (config.layers(site.kind), config.heads);
            ensure!(
                site.layer < layers && *head < heads,
                "cannot ablate {}.{head}: {name} has {} of {}; both count from 0",
                site.layer,
                counted(layers, &format!("{} layer", kind_name(site.kind))),
                counted(heads, "head"),
            );
        }
        Ok(request)
    }
}
