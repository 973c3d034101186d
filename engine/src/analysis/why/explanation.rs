//! One score, and what the one pass shows of it.

use anyhow::{Context, Result, ensure};
use attnscope_model as model;

use super::direct::Direct;
use super::picture::Picture;
use super::question::{Outputs, Question};
use super::run::Run;
use crate::analysis::heads::Scores;
use crate::engine::Engine;
use crate::text::safe;
use crate::trace::{Kind, Prediction, Stage, Trace};

/// How many tokens the lens lists for each layer.
const LIKELIEST: usize = 5;

/// A model's answer to a text, set against a foil.
pub struct Why {
    /// The token or label that is explained.
    pub answer: Prediction,
    /// What it is set against, unless the model has one output.
    pub foil: Option<Prediction>,
    /// The answer's logit minus the foil's.
    pub score: f32,
    /// What the user should know about the question.
    pub notes: Vec<String>,
    pub(super) run: Run,
    direct: Option<Direct>,
}

/// What a decoder would say if it stopped after one layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Reading {
    /// The score there.
    pub score: f32,
    /// Its first choices there.
    pub likeliest: Vec<Prediction>,
}

impl Why {
    /// Scores `trace`, which `engine` made, and finds a decoder's direct effects.
    pub fn new(engine: &Engine, trace: &Trace, question: &Question) -> Result<Self> {
        let run = Run::new(engine, trace)?;
        let mut session = run.session(1)?;
        run.resume(&mut session, run.layers(), &[None], &mut ())?;
        let outputs = match &trace.verdict {
            Some(verdict) => Outputs::Labels(&verdict.labels),
            None => Outputs::Words(
                engine.tokenizer(),
                session.probabilities(&run.model(), run.position)?,
            ),
        };
        let ranked: Vec<_> = run.candidates().iter().map(|listed| listed.token.id).collect();
        let ids = question.resolve(&outputs, &ranked)?;
        let candidate = |id: u32| match outputs {
            Outputs::Words(_, all) => {
                Some(Prediction { token: engine.token(id), p: all[id as usize] })
            }
            Outputs::Labels(_) => run.candidates().iter().find(|it| it.token.id == id).cloned(),
        };
        let (answer, foil) =
            (candidate(ids.0).context("no such label")?, ids.1.and_then(candidate));
        let notes = question.notes(&outputs);
        let direct = ids.1.filter(|_| run.kind == Kind::Decoder && trace.verdict.is_none());
        let direct = direct.map(|foil| Direct::new(&run, [ids.0, foil])).transpose()?;
        Ok(Why { answer, foil, score: run.score(&mut session, 0, ids)?, notes, run, direct })
    }

    /// The run that is explained.
    pub fn trace(&self) -> &Trace {
        &self.run.trace
    }

    /// The token at which the score is read.
    pub fn position(&self) -> usize {
        self.run.position
    }

    /// Whether the answer's and the foil's `p` are probabilities, and not plain scores.
    pub fn has_probabilities(&self) -> bool {
        self.trace().verdict.as_ref().is_none_or(|verdict| verdict.has_probabilities)
    }

    /// The names of the answer and of any foil. Two that read the same get their spellings.
    pub fn names(&self) -> (String, Option<String>) {
        let twins = self.foil.as_ref().is_some_and(|it| it.token.text == self.answer.token.text);
        let name = |Prediction { token, .. }: &Prediction| {
            if twins { safe(&token.piece).into_owned() } else { token.text.clone() }
        };
        (name(&self.answer), self.foil.as_ref().map(name))
    }

    /// The pictures that this model has, in the order to look at them.
    pub fn pictures(&self) -> Vec<Picture> {
        Picture::ALL.into_iter().filter(|&picture| self.check(picture).is_ok()).collect()
    }

    /// Fails, with the reason, unless this model has `picture`.
    pub fn check(&self, picture: Picture) -> Result<()> {
        ensure!(
            self.direct.is_some() || !picture.needs_decoder(),
            "{} is {}, and \"{}\" needs a decoder that predicts tokens; it has ablated, patched and \
             hidden",
            self.trace().model,
            if self.run.kind == Kind::Decoder { "a classifier" } else { "an encoder" },
            picture.name()
        );
        Ok(())
    }

    /// Each head's direct effect, in a decoder.
    pub fn direct(&self) -> Option<&Scores> {
        Some(&self.direct.as_ref()?.effects)
    }

    /// One head's direct effect, split by the token that it came from.
    pub fn sources(&self, head: (usize, usize)) -> Result<Vec<f32>> {
        self.check(Picture::Sources)?;
        self.direct.as_ref().map_or(Ok(Vec::new()), |direct| direct.sources(&self.run, head))
    }

    /// The logit lens: each layer's output, through the final norm and the unembedding.
    pub fn lens(&self) -> Result<Vec<Reading>> {
        self.check(Picture::Lens)?;
        let (run, model, (answer, foil)) = (&self.run, self.run.model(), self.ids());
        let mut session = run.session(1)?;
        let reading = |layer| {
            let vector = run.scored(layer, Stage::Hidden)?;
            session.resume(&model, run.layers(), vector, &[None], &mut ())?;
            let mut logit = |id| session.logit(&model, 0, id);
            let score = logit(answer)? - foil.map_or(Ok(0.0), logit)?;
            let mut likeliest = [model::Prediction::default(); LIKELIEST];
            let likeliest = session.predict(&model, 0, &mut likeliest)?.iter();
            let named = likeliest.map(|it| Prediction { token: run.engine.token(it.id), p: it.p });
            Ok(Reading { score, likeliest: named.collect() })
        };
        (0..run.layers()).map(reading).collect()
    }

    pub(super) fn ids(&self) -> (u32, Option<u32>) {
        (self.answer.token.id, self.foil.as_ref().map(|foil| foil.token.id))
    }
}
