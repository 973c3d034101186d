//! A finished run, kept so that it can be resumed from any layer.

use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use attnscope_kernel::Mask;
use attnscope_model::{Model, Observer, Plan, Session, Task};

use crate::engine::Engine;
use crate::inference::cache_store;
use crate::threads::Threads;
use crate::trace::{Kind, Prediction, Recording, Request, Stage, Trace, Vectors};

/// A model's run on a text, and where its score is read.
pub(super) struct Run {
    pub engine: Engine,
    pub trace: Trace,
    pub request: Request,
    /// The encoder or the decoder, whichever the model is.
    pub kind: Kind,
    /// The token whose prediction is scored, or that the task head reads.
    pub position: usize,
    /// The tokens of the reply that is scored. It is empty where one answer is.
    pub reply: Range<usize>,
    threads: Threads,
    /// The stages that the trace of a long text lacks, once something has needed them.
    stream: OnceLock<Recording>,
}

impl Run {
    /// With `of_reply`, the score is that of the trace's reply, if it has one.
    pub fn new(engine: &Engine, trace: &Trace, of_reply: bool) -> Result<Self> {
        let request = trace.request.clone().context("only a model's run has a score")?;
        let last = position(engine, trace)?;
        let reply = Some(trace.reply_in(trace.primary()));
        let reply = reply.filter(|reply| of_reply && engine.replies() && !reply.is_empty());
        Ok(Run {
            engine: engine.clone(),
            trace: trace.clone(),
            kind: trace.primary().kind(),
            position: reply.as_ref().map_or(last, |reply| reply.start - 1),
            reply: reply.unwrap_or_default(),
            threads: Threads::get(request.compute.threads)?,
            stream: OnceLock::new(),
            request,
        })
    }

    /// Whether every stage is at hand, without another run.
    pub fn is_whole(&self) -> bool {
        self.trace.recording.contains_key(&(self.kind.layer(0), Stage::Joined))
    }

    /// The tokens at which the score is read.
    pub fn readers(&self) -> Range<usize> {
        self.position..self.position + self.reply.len().max(1)
    }

    /// The multiply-adds of one layer for the whole text.
    pub fn layer_work(&self) -> u64 {
        let (config, tokens) = (self.engine.config(), self.tokens());
        let queries = config.heads * config.head_dim;
        let widths =
            2 * (queries + config.kv_width()) + (2 + usize::from(config.gated)) * config.inner;
        let seen = if self.kind == Kind::Decoder { tokens / 2 } else { tokens };
        (config.width as u64 * widths as u64 + 2 * (seen * queries) as u64) * tokens as u64
    }

    /// The model, changed as the request asks.
    pub fn model(&self) -> Model<'_> {
        self.engine.model(&self.request, &self.threads)
    }

    pub fn layers(&self) -> usize {
        self.trace.primary().layers()
    }

    pub fn tokens(&self) -> usize {
        self.trace.tokens().len()
    }

    /// The model's first choices, likeliest first.
    pub fn candidates(&self) -> &[Prediction] {
        match (&self.trace.verdict, self.trace.blanks.first()) {
            (Some(verdict), _) => &verdict.candidates,
            (None, Some(blank)) => &blank.candidates,
            (None, None) => &self.trace.next,
        }
    }

    /// Runs the model again if the trace lacks this stage.
    pub fn stage(&self, layer: usize, stage: Stage) -> Result<&Vectors> {
        let place = (self.kind.layer(layer), stage);
        if let Some(kept) = self.trace.recording.get(&place) {
            return Ok(kept);
        }
        let stream = match self.stream.get() {
            Some(stream) => stream,
            None => self.engine.stream(&self.request).map(|it| self.stream.get_or_init(|| it))?,
        };
        stream.get(&place).context("a stage was not kept")
    }

    /// The scored token's vector at one stage.
    pub fn scored(&self, layer: usize, stage: Stage) -> Result<&[f32]> {
        self.stage(layer, stage)?.row(self.position).context("a token was not kept")
    }

    /// Memory for this many variants of the text at once.
    pub fn session(&self, variants: usize) -> Result<Session<Vec<f32>>> {
        let plan = Plan::new(self.engine.config(), self.tokens(), cache_store(&self.request))?
            .with_variants(variants)
            .with_threads(self.threads.count());
        Ok(Session::new(plan, vec![0.0; plan.words()])?)
    }

    /// Runs a variant for each of `masks`, from the vectors that entered `layer`.
    pub fn resume(
        &self,
        session: &mut Session<Vec<f32>>,
        layer: usize,
        masks: &[Option<Mask<'_>>],
        observer: &mut dyn Observer,
    ) -> Result<()> {
        let entering = match layer.checked_sub(1) {
            Some(before) => self.stage(before, Stage::Hidden)?,
            None => self.stage(0, Stage::Input)?,
        };
        Ok(session.resume(&self.model(), layer, &entering.values, masks, observer)?)
    }

    /// The reply's log-probability, or else the answer's logit minus the foil's, in one of the
    /// variants that `session` ran last.
    pub fn score(
        &self,
        session: &mut Session<Vec<f32>>,
        variant: usize,
        (answer, foil): (u32, Option<u32>),
    ) -> Result<f32> {
        let (model, first) = (self.model(), variant * self.tokens());
        if !self.reply.is_empty() {
            let term = |(at, &id)| Ok(log_probability(session.logits(&model, first + at)?, id));
            return Ok(
                self.readers().zip(&self.request.reply).map(term).sum::<Result<f64>>()? as f32
            );
        }
        let Some(head) = self.engine.task_head() else {
            let mut logit = |id| session.logit(&model, first + self.position, id);
            return Ok(logit(answer)? - foil.map_or(Ok(0.0), logit)?);
        };
        let ids: Vec<_> = self.trace.tokens().iter().map(|token| token.id).collect();
        let read = head.positions(&ids);
        let logits = session.task_logits(&model, &head, first + read.start..first + read.end)?;
        Ok(logits[answer as usize] - foil.map_or(0.0, |foil| logits[foil as usize]))
    }
}

/// A probability would round to 0 long before its logarithm is out of range.
fn log_probability(logits: &[f32], id: u32) -> f64 {
    let largest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let total: f64 = logits.iter().map(|logit| f64::from((logit - largest).exp())).sum();
    f64::from(logits[id as usize] - largest) - total.ln()
}

/// Where the score is read, or why there is no single one.
fn position(engine: &Engine, trace: &Trace) -> Result<usize> {
    const TRY: &str = "try a decoder, a masked word or a text classifier";
    let (name, kind) = (&trace.model, trace.primary().kind());
    match (&trace.verdict, trace.blanks.first()) {
        _ if engine.has_integers() => {
            bail!(
                "{name} is in int8, and only floats can be explained; open the model that it was packed from"
            )
        }
        _ if trace.attentions().len() > 1 => {
            bail!("{name} is an encoder-decoder, and has no single score to explain; {TRY}")
        }
        (Some(verdict), _) if verdict.task == Task::Text => Ok(verdict.position.unwrap_or(0)),
        (Some(verdict), _) if verdict.task == Task::Tokens => {
            bail!("{name} does token classification, and has no single score to explain; {TRY}")
        }
        (Some(_), _) => {
            bail!("{name} does question answering, and has no single score to explain; {TRY}")
        }
        (None, Some(blank)) => Ok(blank.position),
        _ if kind == Kind::Decoder && !trace.next.is_empty() => Ok(trace.tokens().len() - 1),
        _ if let Some(mask) = engine.mask_token() => {
            bail!("{name} predicts only a masked word; put {mask} in the text")
        }
        _ => bail!("{name} has no head that predicts, and so no score to explain; {TRY}"),
    }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;
    use std::sync::Arc;

    use super::*;
    use crate::analysis::spans::By;
    use crate::analysis::why::{Question, Sweep, Why};
    use crate::inference::Inference;
    use crate::loaded::LoadedModel;
    use crate::recorder::Keep;

    #[test]
    fn a_long_texts_paragraphs_take_a_pass_each_and_no_other() {
        let (engine, loaded) = (Engine::builtin().unwrap(), LoadedModel::builtin().unwrap().into());
        let request = Request::new("the dog ran\n\nthe cat saw the dog\n\nand it");
        let found = [Keep::Outline, Keep::AllIfSmall].map(|keep| {
            let run =
                Inference::start(&loaded, &request, engine.encode(&request).unwrap(), keep, false);
            let trace = run.unwrap().trace().unwrap();
            let why = Arc::new(Why::new(&engine, &trace, &Question::default()).unwrap());
            let (sweep, mut layers) =
                (Sweep::hiding(&why, By::Paragraph, By::Paragraph.spans(&trace)), 0);
            let mut count = |_, _| {
                layers += 1;
                ControlFlow::Continue(())
            };
            sweep.run(&mut count).unwrap();
            why.attention().unwrap();
            assert!(why.run.stream.get().is_none() && layers <= 3 * why.run.layers());
            (why.score, sweep.effects(), why.find_direct().unwrap().0.clone())
        });
        assert_eq!(found[0], found[1]);
    }
}
