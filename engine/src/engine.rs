//! Opens models, and runs them into traces.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::model_files::ModelFlags;
use attnscope_model::{Config, Model, TaskHead};

use crate::generation::Generation;
use crate::inference::{Inference, variant};
use crate::loaded::LoadedModel;
use crate::progress::Progress;
use crate::recorder::Keep;
use crate::threads::Threads;
use crate::tokenizer::{Encoded, Tokenizer};
use crate::trace::{Block, Compute, Kind, Recording, Request, Site, Token, Trace};
use crate::worker::Worker;

/// The most bytes of text that are even tokenized.
pub const MAX_TEXT: usize = 1 << 16;

/// A model and its tokenizer. A clone shares them.
#[derive(Clone)]
pub struct Engine {
    model: Arc<LoadedModel>,
    worker: Worker,
}

impl Engine {
    /// Opens an alias, a hub id, a folder or a file. Only a download reports `progress`.
    pub fn open(name: &str, progress: impl Fn(Progress) + Send + Sync + 'static) -> Result<Self> {
        Self::open_with(name, &ModelFlags::default(), progress)
    }

    /// The same, with what `flags` say about its files.
    pub fn open_with(name: &str, flags: &ModelFlags, progress: impl Fn(Progress)) -> Result<Self> {
        LoadedModel::open(name, flags, progress).map(Self::new)
    }

    /// The teaching model inside the program.
    pub fn builtin() -> Result<Self> {
        LoadedModel::builtin().map(Self::new)
    }

    fn new(model: LoadedModel) -> Self {
        Engine { model: model.into(), worker: Worker::start() }
    }

    /// `builtin`, the hub id or the folder's own name. Safe for a terminal, and to share.
    pub fn name(&self) -> &str {
        &self.model.name
    }

    /// Where its files are, which tells two models of one name apart.
    pub fn folder(&self) -> Option<&Path> {
        self.model.folder.as_deref()
    }

    /// Whether this is the teaching model.
    pub fn is_builtin(&self) -> bool {
        self.folder().is_none()
    }

    /// Whether a request may ask for [`chat`](Request::chat).
    pub fn has_chat_template(&self) -> bool {
        self.model.tokenizer.has_chat_template()
    }

    /// The model's sizes and design.
    pub fn config(&self) -> &Config {
        self.model.config()
    }

    /// Whether `id` ends a decoder's text.
    pub fn is_end(&self, id: u32) -> bool {
        self.model.weights.is_end(id)
    }

    pub(crate) fn task_head(&self) -> Option<TaskHead<'_>> {
        self.model.weights.task_head()
    }

    /// Whether it is a flash image in int8.
    pub(crate) fn has_integers(&self) -> bool {
        self.model.weights.has_integers()
    }

    /// What the user should know about the model's files. A trace's notes include these.
    pub fn notes(&self) -> Vec<String> {
        self.model.notes()
    }

    /// The most tokens that a text may have.
    pub fn capacity(&self) -> usize {
        self.model.capacity()
    }

    /// One token of the vocabulary, as it reads in the middle of a text.
    pub fn token(&self, id: u32) -> Token {
        self.model.tokenizer.token(id)
    }

    pub(crate) fn tokenizer(&self) -> &Tokenizer {
        &self.model.tokenizer
    }

    /// How a text asks for a word, if the model fills words in.
    pub(crate) fn mask_token(&self) -> Option<String> {
        let mask = self.tokenizer().mask.filter(|_| self.model.weights.model().predicts())?;
        Some(self.token(mask).text)
    }

    /// The model, changed as `request` asks.
    pub(crate) fn model<'a>(&'a self, request: &'a Request, threads: &'a Threads) -> Model<'a> {
        variant(&self.model, request, threads)
    }

    /// Runs the model. An encoder-decoder without a target writes its own, greedily.
    pub fn run(&self, request: &Request) -> Result<Trace> {
        let mut trace = self.in_turn(request, |engine, request| {
            engine.finish(request, Keep::AllIfSmall)?.trace()
        })?;
        trace.notes.extend(self.unseen_note(&trace));
        if request.chat {
            trace.notes.extend(self.model.tokenizer.chat_note(&self.encode(request)?));
        }
        Ok(trace)
    }

    /// Runs the model on ids, as they are, without predictions.
    pub fn run_ids(&self, ids: &[u32], compute: Compute) -> Result<Trace> {
        let input = self.model.tokenizer.extend(&Encoded::default(), ids);
        let request = Request { compute, ..Request::new(&input.text) };
        Inference::start(&self.model, &request, input, Keep::Attention, false)?.trace()
    }

    /// Runs the model over a text for its attention alone, without predictions.
    pub fn read(&self, request: &Request) -> Result<Trace> {
        Inference::start(&self.model, request, self.encode(request)?, Keep::Attention, false)?
            .trace()
    }

    /// Reads a prompt into a decoder's KV cache, ready to go on token by token.
    pub fn generate(&self, request: &Request) -> Result<Generation> {
        let decodes = self.config().decoder_layers > 0;
        ensure!(
            decodes,
            "{} is an encoder, and cannot generate; try --model gpt2",
            self.model.name
        );
        self.in_turn(request, |engine, request| {
            Inference::start(
                &engine.model,
                request,
                engine.encode(request)?,
                Keep::AllIfSmall,
                true,
            )
            .map(Generation::new)
        })
    }

    /// The tokens of a [`reply`](Request::reply), which is cut up alone and gets no special tokens.
    pub fn reply(&self, text: &str) -> Result<Vec<u32>> {
        let size = text.len();
        ensure!(size <= MAX_TEXT, "the reply has {size} bytes, and the limit is {MAX_TEXT}");
        let ids = self.tokenizer().encode(text, None, false)?.ids;
        ensure!(!ids.is_empty(), "the reply is empty; give a few words, or let the model write it");
        Ok(ids)
    }

    /// Whether it is a decoder alone that predicts tokens, and so can go on from a text.
    pub fn replies(&self) -> bool {
        self.config().encoder_layers == 0 && self.model.weights.model().predicts()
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

    /// Runs the model for the stages from which it can be resumed.
    pub(crate) fn stream(&self, request: &Request) -> Result<Recording> {
        self.in_turn(request, |engine, request| {
            Ok(engine.finish(request, Keep::Stream)?.into_recording())
        })
    }

    /// Fails if `request` asks for what this model does not have, whatever its text.
    pub fn check(&self, request: &Request) -> Result<()> {
        self.model.resolve(request).map(drop)
    }

    fn in_turn<T: Send + 'static>(
        &self,
        request: &Request,
        task: impl FnOnce(&Self, &Request) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let (engine, request) = (self.clone(), request.clone());
        self.worker.run(move || task(&engine, &request))
    }

    fn finish(&self, request: &Request, keep: Keep) -> Result<Inference> {
        let config = self.config();
        let is_given = request.target.is_some() || !request.reply.is_empty();
        let writes = config.encoder_layers > 0 && config.decoder_layers > 0 && !is_given;
        let mut inference =
            Inference::start(&self.model, request, self.encode(request)?, keep, writes)?;
        while writes && inference.step(None)? {}
        Ok(inference)
    }

    pub(crate) fn encode(&self, request: &Request) -> Result<Encoded> {
        match &request.picture {
            Some(picture) => return self.model.cut(picture),
            None => self.model.require_text()?,
        }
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
            if let Some(other) =
                text.chars().find(|c| !c.is_ascii() && self.model.weights.reads_only_ascii())
            {
                bail!(
                    "the {what} has {other:?}, and a flash image with WordPiece reads only ASCII, as a board does"
                );
            }
        }
        let (tokenizer, Request { text, pair, target, .. }) = (&self.model.tokenizer, request);
        let input = if request.chat {
            self.check(request)?;
            // An encoder-decoder's decoder reads the target by itself.
            let reply = target.as_deref().filter(|_| self.config().layers(Kind::Cross) == 0);
            tokenizer.encode_chat(text, reply.unwrap_or_default())?
        } else if self.config().encoder_layers == 0 {
            tokenizer.encode_prompt(text, pair.as_deref())?
        } else {
            tokenizer.encode(text, pair.as_deref(), true)?
        };
        ensure!(
            input.spans.iter().any(|span| !span.is_empty()),
            "the text has only characters that {} ignores; give a few words",
            self.model.name
        );
        Ok(input)
    }

    fn unseen_note(&self, trace: &Trace) -> Option<String> {
        let words = trace.tokens().chunk_by(|a, b| a.word == b.word).filter(|word| word[0].unseen);
        let words: Vec<_> = words.map(|word| Token::joined(word).text).collect();
        let more = if words.len() > 8 { " and more" } else { "" };
        let listed = words[..words.len().min(8)].join(", ");
        (self.is_builtin() && !words.is_empty()).then(|| {
            format!("the teaching model never saw {listed}{more}; try --model bert or --model gpt2")
        })
    }
}

impl fmt::Debug for Engine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Engine").field(&self.model.name).finish()
    }
}
