//! Opens models, and runs them into traces.

mod cache;
pub mod catalog;
mod generation;
#[cfg(feature = "hub")]
mod hub;
mod labels;
mod pass;
mod recorder;
mod tokenizer;
mod worker;

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_model::{Checkpoint, Config, builtin};

use self::catalog::{BUILTIN, Origin};
pub use self::generation::Generation;
use self::pass::Pass;
use self::recorder::Keep;
pub(crate) use self::tokenizer::{Encoded, Tokenizer};
use self::worker::Worker;
use crate::text::{counted, safe};
pub use crate::trace::Request;
use crate::trace::{Block, Compute, HeadId, Kind, Site, Token, Trace, kind_name};

/// The most tokens in one sequence, however many positions a model has. A map grows with the
/// square of it.
pub const MAX_TOKENS: usize = 2048;

/// The most bytes of text that are even tokenized.
pub const MAX_TEXT: usize = 1 << 16;

const SAVE_AGAIN: &str =
    "load it in transformers, and give the folder that save_pretrained() writes";

const SAME_MODEL: &str = "check that all the files come from the same model";

/// How far the download of one file has come, in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    /// The file's name.
    pub file: String,
    /// The bytes so far.
    pub done: u64,
    /// Its size.
    pub total: u64,
}

/// The folder of the model that `name` stands for, downloaded if need be. The built-in one has none.
pub fn locate(
    name: &str,
    progress: impl Fn(Progress) + Send + Sync + 'static,
) -> Result<Option<PathBuf>> {
    match catalog::origin(name)? {
        Origin::Builtin => Ok(None),
        Origin::Folder(folder) => Ok(Some(folder)),
        Origin::Hub(id) => {
            cache::snapshot(id).map_or_else(|| download(id, Arc::new(progress)), Ok).map(Some)
        }
    }
}

#[cfg(feature = "hub")]
use hub::download;

#[cfg(not(feature = "hub"))]
fn download(id: &str, _: Arc<dyn Fn(Progress) + Send + Sync>) -> Result<PathBuf> {
    let (cache, choices) = (cache::root(), catalog::choices());
    anyhow::bail!(
        "{id} is not in {}, and this build has no `hub` feature to download it; {choices}",
        cache.display()
    )
}

/// A model and its tokenizer. A clone shares them.
#[derive(Clone)]
pub struct Engine {
    name: Arc<str>,
    builtin: bool,
    checkpoint: Arc<Checkpoint>,
    tokenizer: Arc<Tokenizer>,
    worker: Worker,
}

impl Engine {
    /// Opens an alias, a hub id or a folder. Only a download reports `progress`.
    pub fn open(name: &str, progress: impl Fn(Progress) + Send + Sync + 'static) -> Result<Self> {
        let Some(folder) = locate(name, progress)? else { return Self::builtin() };
        let failure = || format!("cannot open the model in {}", folder.display());
        let checkpoint = Checkpoint::open(&folder).with_context(failure)?;
        let tokenizer = Tokenizer::open(&folder).with_context(failure)?;
        let (pieces, vocab) = (tokenizer.pieces(), checkpoint.config().vocab);
        ensure!(
            pieces <= vocab,
            "{}: its tokenizer has {pieces} tokens, and its weights only {vocab}; {SAME_MODEL}",
            failure()
        );
        let name = match catalog::origin(name)? {
            Origin::Hub(id) => id,
            _ => name,
        };
        Ok(Engine {
            name: safe(name).into(),
            builtin: false,
            checkpoint: checkpoint.into(),
            tokenizer: tokenizer.into(),
            worker: Worker::start(),
        })
    }

    /// The teaching model inside the program.
    pub fn builtin() -> Result<Self> {
        let mut tokenizer = Tokenizer::from_json(builtin::TOKENIZER, &serde_json::Value::Null)?;
        // Its vocabulary lists the words that it was trained on, then single characters.
        tokenizer.spelling_from = tokenizer.id("!");
        Ok(Engine {
            name: BUILTIN.into(),
            builtin: true,
            checkpoint: builtin::checkpoint().into(),
            tokenizer: tokenizer.into(),
            worker: Worker::start(),
        })
    }

    /// `builtin`, the hub id or the folder. Safe for a terminal.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether this is the teaching model.
    pub fn is_builtin(&self) -> bool {
        self.builtin
    }

    /// The model's sizes and design.
    pub fn config(&self) -> &Config {
        self.checkpoint.config()
    }

    /// The model's weights.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    /// The most tokens that a text may have.
    pub fn capacity(&self) -> usize {
        self.config().positions.min(MAX_TOKENS)
    }

    /// One token of the vocabulary, as it reads in the middle of a text.
    pub fn token(&self, id: u32) -> Token {
        self.tokenizer.token(id)
    }

    pub(crate) fn tokenizer(&self) -> &Tokenizer {
        &self.tokenizer
    }

    /// Runs the model. An encoder-decoder without a target writes its own, greedily.
    pub fn run(&self, request: &Request) -> Result<Trace> {
        let mut trace = self.in_turn(request, |engine, request| {
            engine.finish(request, Keep::AllIfSmall)?.trace()
        })?;
        trace.notes.extend(self.unseen_note(&trace));
        Ok(trace)
    }

    /// Runs the model on ids, as they are, without predictions.
    pub fn run_ids(&self, ids: &[u32], compute: Compute) -> Result<Trace> {
        let input = self.tokenizer.extend(&Encoded::default(), ids);
        let request = Request { compute, ..Request::new(&input.text) };
        Pass::start(self, &request, input, Keep::Attention, false)?.trace()
    }

    /// Runs the model over a text for its attention alone, without predictions.
    pub fn read(&self, request: &Request) -> Result<Trace> {
        Pass::start(self, request, self.encode(request)?, Keep::Attention, false)?.trace()
    }

    /// Reads a prompt into a decoder's KV cache, ready to go on token by token.
    pub fn generate(&self, request: &Request) -> Result<Generation> {
        let decodes = self.config().decoder_layers > 0;
        ensure!(decodes, "{} is an encoder, and cannot generate; try --model gpt2", self.name);
        self.in_turn(request, |engine, request| {
            Pass::start(engine, request, engine.encode(request)?, Keep::AllIfSmall, true)
                .map(Generation::new)
        })
    }

    /// Every stage of one layer of `trace`. For a long text, this runs the model again.
    pub fn block(&self, trace: &Trace, site: Site) -> Result<Arc<Block>> {
        if let Some(block) = trace.block(site) {
            return Ok(block);
        }
        let request = trace.request.as_ref().context("only a model's trace has whole layers")?;
        self.in_turn(request, move |engine, request| {
            Ok(Arc::new(engine.finish(request, Keep::Layer(site.layer))?.block(site)))
        })
    }

    /// Fails if `request` asks for what this model does not have, whatever its text.
    pub fn check(&self, request: &Request) -> Result<()> {
        self.resolve(request).map(drop)
    }

    /// `request`, with its heads named as the model names them.
    fn resolve(&self, request: &Request) -> Result<Request> {
        let (config, name) = (self.config(), &self.name);
        ensure!(
            request.target.is_none() || config.layers(Kind::Cross) > 0,
            "--target needs an encoder-decoder such as t5, and {name} is not one"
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

    fn in_turn<T: Send + 'static>(
        &self,
        request: &Request,
        task: impl FnOnce(&Self, &Request) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (engine, request) = (self.clone(), request.clone());
        self.worker.run(move || task(&engine, &request))
    }

    fn finish(&self, request: &Request, keep: Keep) -> Result<Pass> {
        let config = self.config();
        let writes =
            config.encoder_layers > 0 && config.decoder_layers > 0 && request.target.is_none();
        let mut pass = Pass::start(self, request, self.encode(request)?, keep, writes)?;
        while writes && pass.step(None)? {}
        Ok(pass)
    }

    fn encode(&self, request: &Request) -> Result<Encoded> {
        let texts = [
            ("text", Some(&request.text)),
            ("pair", request.pair.as_ref()),
            ("target", request.target.as_ref()),
        ];
        for (what, text) in texts {
            let Some(text) = text else { continue };
            let size = text.len();
            ensure!(size <= MAX_TEXT, "the {what} has {size} bytes, and the limit is {MAX_TEXT}");
            ensure!(!text.trim().is_empty(), "the {what} is empty; give a few words");
        }
        let input = self.tokenizer.encode(&request.text, request.pair.as_deref(), true)?;
        ensure!(
            input.spans.iter().any(|span| !span.is_empty()),
            "the text has only characters that {} ignores; give a few words",
            self.name
        );
        Ok(input)
    }

    fn unseen_note(&self, trace: &Trace) -> Option<String> {
        let words = trace.tokens().chunk_by(|a, b| a.word == b.word).filter(|word| word[0].unseen);
        let words: Vec<_> = words.map(|word| Token::joined(word).text).collect();
        let more = if words.len() > 8 { " and more" } else { "" };
        let listed = words[..words.len().min(8)].join(", ");
        (self.builtin && !words.is_empty()).then(|| {
            format!("the teaching model never saw {listed}{more}; try --model bert or --model gpt2")
        })
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.name).finish()
    }
}
