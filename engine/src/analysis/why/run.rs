//! A finished run, kept so that it can be resumed from any layer.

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
    threads: Threads,
    stream: Recording,
}

impl Run {
    /// Takes the stages from `trace`. For a long text, that runs the model again.
    pub fn new(engine: &Engine, trace: &Trace) -> Result<Self> {
        let request = trace.request.clone().context("only a model's run has a score")?;
        let position = position(engine, trace)?;
        let kind = trace.primary().kind();
        let is_whole = trace.recording.contains_key(&(kind.layer(0), Stage::Joined));
        Ok(Run {
            engine: engine.clone(),
            trace: trace.clone(),
            kind,
            position,
            threads: Threads::get(request.compute.threads)?,
            stream: if is_whole { trace.recording.clone() } else { engine.stream(&request)? },
            request,
        })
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

    pub fn stage(&self, layer: usize, stage: Stage) -> Result<&Vectors> {
        self.stream.get(&(self.kind.layer(layer), stage)).context("a stage was not kept")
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

    /// The answer's logit minus the foil's, in one of the variants that `session` ran last.
    pub fn score(
        &self,
        session: &mut Session<Vec<f32>>,
        variant: usize,
        (answer, foil): (u32, Option<u32>),
    ) -> Result<f32> {
        let (model, first) = (self.model(), variant * self.tokens());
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
