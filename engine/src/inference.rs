//! One sequence on its way through a model, and the trace of it so far.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_kernel::Shape;
use attnscope_model::internal::{has_position_bias, position_bias};
use attnscope_model::{self as model, Model, Plan, Session, Task};

use crate::loaded::{LoadedModel, MAX_TOKENS, SAME_MODEL};
use crate::picture::{Patches, Photo};
use crate::recorder::{Keep, Recorder};
use crate::threads::Threads;
use crate::tokenizer::Encoded;
use crate::trace::{
    Addend, Attention, Blank, Block, Kind, Operand, Prediction, Projections, Recording, Request,
    Rules, Site, Stage, Store, Token, Trace, Verdict,
};

/// How many candidates a prediction lists.
const CANDIDATES: usize = 10;

/// The most tokens that a decoder runs at once. More would take memory and gain no speed.
const BATCH: usize = 256;

pub struct Inference {
    loaded: Arc<LoadedModel>,
    request: Request,
    threads: Threads,
    session: Session<Vec<f32>>,
    recorder: Recorder,
    /// What the encoder read, if there is one.
    source: Option<Encoded>,
    /// What the decoder was given, if there is one, and what it has written since.
    prompt: Option<Encoded>,
    written: Vec<u32>,
    next: Vec<Prediction>,
    blanks: Vec<Blank>,
    verdict: Option<Arc<Verdict>>,
    ended: bool,
}

impl Inference {
    /// Runs the model over `input`. With `will_grow`, the cache has room for [`step`](Self::step).
    pub fn start(
        loaded: &Arc<LoadedModel>,
        request: &Request,
        input: Encoded,
        keep: Keep,
        will_grow: bool,
    ) -> Result<Self> {
        let (config, request) = (loaded.config(), loaded.resolve(request)?);
        check_length(loaded, "text", &input)?;
        let (source, prompt) = match (config.encoder_layers, config.decoder_layers) {
            (0, _) => (None, Some(input)),
            (_, 0) => (Some(input), None),
            _ => (Some(input), Some(decoder_input(loaded, request.target.as_deref())?)),
        };
        let prompt = prompt.map(|prompt| loaded.tokenizer.extend(&prompt, &request.reply));
        prompt.iter().try_for_each(|whole| check_length(loaded, "text with its reply", whole))?;
        let longest = source.iter().chain(&prompt).map(|side| side.ids.len()).max().unwrap_or(0);
        request.compute.store.require_floats()?;
        let has_integers = loaded.weights.has_integers();
        let store = if has_integers { model::Store::Int8 } else { cache_store(&request) };
        let threads = Threads::get(request.compute.threads)?;
        // A task head may read any token, and only those of the last batch can be read.
        let batch = if loaded.weights.task_head().is_some() { longest } else { BATCH };
        let plan = Plan::new(config, if will_grow { loaded.capacity() } else { longest }, store)?
            .with_batch(batch)
            .with_threads(threads.count());
        let mut inference = Inference {
            loaded: Arc::clone(loaded),
            request,
            threads,
            session: Session::new(plan, vec![0.0; plan.words()])?,
            recorder: Recorder::new(keep, config, longest).with_weights(has_integers),
            source,
            prompt,
            written: Vec::new(),
            next: Vec::new(),
            blanks: Vec::new(),
            verdict: None,
            ended: false,
        };
        inference.read()?;
        if !matches!(keep, Keep::Attention | Keep::Stream) {
            inference.predict()?;
            inference.verdict = inference.judge()?.map(Arc::new);
        }
        Ok(inference)
    }

    fn read(&mut self) -> Result<()> {
        let model = variant(&self.loaded, &self.request, &self.threads);
        if let (Some(photo), Some(preparation)) = (self.photo(), &self.loaded.preparation) {
            let weights =
                (self.loaded.weights.checkpoint().context("an image reads no pictures")?, &model);
            let mut patches = Patches::new(weights, preparation, &photo, &mut self.recorder)?;
            self.session.encode(&model, &vec![0; photo.patches().end], &[], &mut patches)?;
        } else if let Some(Encoded { ids, types, .. }) = &self.source {
            // RoBERTa has one segment, whatever its tokenizer says of a pair.
            let types = if model.config().token_types > 1 { &types[..] } else { &[] };
            self.session.encode(&model, ids, types, &mut self.recorder)?;
        }
        if let Some(prompt) = &self.prompt {
            self.session.decode(&model, &prompt.ids, &mut self.recorder)?;
        }
        Ok(())
    }

    fn photo(&self) -> Option<Arc<Photo>> {
        self.source.as_ref()?.photo.clone()
    }

    fn predict(&mut self) -> Result<()> {
        let model = variant(&self.loaded, &self.request, &self.threads);
        if !model.predicts() {
            return Ok(());
        }
        let (last, masks) = (self.decoded().checked_sub(1), self.masks());
        let mut at = |position| -> Result<Vec<Prediction>> {
            let mut likeliest = [model::Prediction::default(); CANDIDATES];
            let likeliest = self.session.predict(&model, position, &mut likeliest)?.iter();
            Ok(likeliest
                .map(|c| Prediction { token: self.loaded.tokenizer.token(c.id), p: c.p })
                .collect())
        };
        match last {
            Some(last) => self.next = at(last)?,
            None => {
                let blank = |position| Ok(Blank { position, candidates: at(position)? });
                self.blanks = masks.into_iter().map(blank).collect::<Result<_>>()?;
            }
        }
        Ok(())
    }

    /// Runs the task head, if there is one.
    fn judge(&mut self) -> Result<Option<Verdict>> {
        let text = self.source.as_ref().or(self.prompt.as_ref());
        let (Some(head), Some(text)) = (self.loaded.weights.task_head(), text) else {
            return Ok(None);
        };
        let model = variant(&self.loaded, &self.request, &self.threads);
        let read = head.positions(&text.ids);
        // A picture's head always reads the class token, if not that alone.
        let position = (read.len() == 1 || text.photo.is_some()).then_some(read.start);
        let logits = self.session.task_logits(&model, &head, read)?;
        let (labels, tokens) = (head.labels(), self.loaded.tokenizer.tokens(text));
        Ok(Some(match head.task() {
            Task::Tokens => Verdict::of_tokens(labels, logits, &tokens),
            Task::Span => {
                Verdict::of_span(labels, logits, &tokens, passage(&self.request, &tokens))
            }
            _ => Verdict::of_text(labels, logits, head.scoring(), position),
        }))
    }

    /// Where the source asks for a word.
    fn masks(&self) -> Vec<usize> {
        let ids = self.source.iter().flat_map(|source| &source.ids).enumerate();
        ids.filter(|&(_, &id)| Some(id) == self.loaded.tokenizer.mask).map(|(at, _)| at).collect()
    }

    /// Decodes `choice`, or else the likeliest token, unless that ends the text or has no room.
    pub fn step(&mut self, choice: Option<u32>) -> Result<bool> {
        let id = choice.or(self.next.first().map(|likeliest| likeliest.token.id));
        let id =
            id.context("this checkpoint has no head that predicts tokens, so it cannot generate")?;
        self.ended = self.loaded.weights.is_end(id);
        if self.ended || self.decoded() == self.capacity() {
            return Ok(false);
        }
        self.session.decode(
            &variant(&self.loaded, &self.request, &self.threads),
            &[id],
            &mut self.recorder,
        )?;
        self.written.push(id);
        self.predict()?;
        Ok(true)
    }

    /// The tokens that were written.
    pub fn written(&self) -> &[u32] {
        &self.written
    }

    pub fn decoded(&self) -> usize {
        self.session.decoded()
    }

    pub fn capacity(&self) -> usize {
        self.session.plan().tokens()
    }

    pub fn ended(&self) -> bool {
        self.ended
    }

    pub fn block(&self, site: Site) -> Block {
        Block::new(&self.recorder.recording, site)
    }

    pub fn into_recording(self) -> Recording {
        self.recorder.recording
    }

    pub fn trace(&self) -> Result<Trace> {
        let tokenizer = &self.loaded.tokenizer;
        let tokens = |text: &Encoded| Arc::<[Token]>::from(tokenizer.tokens(text));
        let source = self.source.as_ref().map(tokens);
        let decoded =
            self.prompt.as_ref().map(|prompt| tokens(&tokenizer.extend(prompt, &self.written)));
        let sides = [
            (Kind::Encoder, &source, &source),
            (Kind::Decoder, &decoded, &decoded),
            (Kind::Cross, &decoded, &source),
        ];
        let attentions = sides.into_iter().filter_map(|(kind, queries, keys)| {
            Some(self.attention(kind, queries.clone()?, keys.clone()?))
        });
        Ok(Trace {
            signal: None,
            story: None,
            photo: self.photo(),
            by_layer: Vec::new(),
            model: self.loaded.name.clone(),
            next: self.next.clone(),
            blanks: self.blanks.clone(),
            verdict: self.verdict.clone(),
            request: Some(self.request.clone()),
            saved_changes: Default::default(),
            notes: self.notes(),
            attentions: attentions.collect::<Result<_>>()?,
            recording: self.recorder.recording.clone(),
            outline: self.recorder.outline.clone(),
        })
    }

    fn attention(
        &self,
        kind: Kind,
        queries: Arc<[Token]>,
        keys: Arc<[Token]>,
    ) -> Result<Attention> {
        let (model, config) =
            (variant(&self.loaded, &self.request, &self.threads), self.loaded.config());
        let bias = bias(&model, kind.layer(0), keys.len())?;
        let layer = |layer| {
            let site = kind.layer(layer);
            let operand = |stage, heads| {
                let vectors =
                    self.recorder.recording.get(&(site, stage)).context("a stage was not kept")?;
                // A NaN in any layer spreads to the last.
                let sound =
                    layer + 1 < config.layers(kind) || vectors.values.iter().all(|x| x.is_finite());
                ensure!(
                    sound,
                    "{} gives NaN or infinity on this text; check its weights",
                    self.loaded.name
                );
                Ok(Operand::interleaved(Arc::clone(&vectors.values), heads, config.head_dim))
            };
            let queries = operand(Stage::Query, config.heads)?;
            let operands = [
                queries,
                operand(Stage::Key, config.kv_heads)?,
                operand(Stage::Value, config.kv_heads)?,
            ];
            let rules = Rules::from(model.attention_rules(site));
            let layer = Projections::new(operands, bias.clone(), rules, self.request.compute)
                .with_context(|| format!("in layer {layer}"))?;
            Ok(match self.recorder.weights_at(site) {
                Some(weights) => layer.with_weights(Some(weights)),
                None => layer.owned_by(Arc::clone(&self.loaded.weights), site),
            })
        };
        let layers = (0..config.layers(kind)).map(layer).collect::<Result<_>>()?;
        Ok(Attention::from_projections(kind, queries, keys, layers))
    }

    fn notes(&self) -> Vec<String> {
        let (name, decoded) = (&self.loaded.name, self.decoded());
        let headless = !self.loaded.weights.model().predicts();
        let cut_off = !self.written.is_empty() && !self.ended && decoded == self.capacity();
        let (pieces, vocab) = (self.loaded.tokenizer.pieces(), self.loaded.config().vocab);
        let answers = self.verdict.as_ref().is_some_and(|verdict| verdict.task == Task::Span);
        let notes = [
            // Tables of embeddings are often padded, but only by a little.
            (
                pieces < vocab - vocab / 10 && self.photo().is_none(),
                format!(
                    "the tokenizer has only {pieces} of the model's {vocab} tokens; {SAME_MODEL}"
                ),
            ),
            (
                headless && !self.masks().is_empty(),
                format!("{name} has no head that fills in a masked word"),
            ),
            (
                headless && decoded > 0 && self.verdict.is_none(),
                format!("{name} has no head that predicts the next token"),
            ),
            (
                answers && self.request.pair.is_none(),
                format!("{name} answers from a passage; give it as the second text of a pair"),
            ),
            (cut_off, format!("{name} had not finished writing at its limit of {decoded} tokens")),
        ];
        let notes = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note));
        notes.chain(self.loaded.notes()).collect()
    }
}

/// The model, changed as `request` asks.
pub fn variant<'a>(
    loaded: &'a LoadedModel,
    request: &'a Request,
    threads: &'a Threads,
) -> Model<'a> {
    let model = loaded.weights.model().with_backend(request.compute.backend());
    let model = threads.lend_to(model).with_ablated(&request.ablate);
    if request.no_positions { model.without_positions() } else { model }
}

/// How the model keeps its keys and values.
pub fn cache_store(request: &Request) -> model::Store {
    if request.compute.store == Store::F16 { model::Store::F16 } else { model::Store::F32 }
}

/// The tokens in which an answer may lie: those of the second text, or else of the only one.
fn passage(request: &Request, tokens: &[Token]) -> Range<usize> {
    let start = request.pair.as_ref().map_or(0, |_| request.text.len());
    let is_within = |token: &Token| !token.special && token.span.end > start;
    let first = tokens.iter().position(is_within).unwrap_or(0);
    first..tokens.iter().rposition(is_within).map_or(0, |last| last + 1)
}

/// The start token, then the target without its end token.
fn decoder_input(loaded: &LoadedModel, target: Option<&str>) -> Result<Encoded> {
    let start = loaded.config().start_token.context("config.json has no decoder_start_token_id")?;
    let target = target.map(|target| loaded.tokenizer.encode(target, None, false));
    let mut input = target.transpose()?.unwrap_or_default();
    input.ids.insert(0, start);
    input.types.insert(0, 0);
    input.spans.insert(0, 0..0);
    check_length(loaded, "target", &input)?;
    Ok(input)
}

fn check_length(loaded: &LoadedModel, what: &str, input: &Encoded) -> Result<()> {
    let (tokens, positions) = (input.ids.len(), loaded.config().positions);
    let advice =
        if loaded.folder.is_none() { "shorten it, or try --model bert" } else { "shorten it" };
    ensure!(
        tokens <= positions,
        "the {what} has {tokens} tokens, and {} has {positions} positions; {advice}",
        loaded.name
    );
    ensure!(
        tokens <= MAX_TOKENS,
        "the {what} has {tokens} tokens, and the limit is {MAX_TOKENS}; shorten it"
    );
    Ok(())
}

/// A self-attention's bias by distance, which all its layers share.
fn bias(model: &Model<'_>, site: Site, tokens: usize) -> Result<Option<Addend>> {
    if !has_position_bias(model, site) {
        return Ok(None);
    }
    let shape = Shape::new(model.config().heads, tokens, tokens);
    let mut values = vec![0.0; shape.elements()?];
    for (index, row) in values.chunks_mut(tokens).enumerate() {
        position_bias(model, site.head(index / tokens), index % tokens, row)?;
    }
    Ok(Some(Addend::Bias(Operand::by_head(values, shape))))
}
