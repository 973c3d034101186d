//! One score, and what the one pass shows of it.

use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use attnscope_model as model;

use super::direct::{Direct, Rest};
use super::picture::Picture;
use super::question::{Outputs, Question};
use super::run::Run;
use super::{signed, signed_among};
use crate::analysis::heads::Scores;
use crate::analysis::spans::is_long;
use crate::engine::Engine;
use crate::text::safe;
use crate::trace::{Kind, Measure, Prediction, Stage, Token, Trace, sentence};

/// How many tokens the lens lists for each layer.
const LIKELIEST: usize = 5;

/// A model's answer to a text, set against a foil.
pub struct Why {
    /// The token, the label or the whole reply that is explained.
    pub answer: Prediction,
    /// What it is set against, unless it is a reply or the model has one output.
    pub foil: Option<Prediction>,
    /// The answer's logit minus the foil's, or the sum of a reply's log-probabilities.
    pub score: f32,
    /// What the user should know about the question.
    pub notes: Vec<String>,
    pub(super) run: Run,
    direct: OnceLock<Direct>,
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
    /// Scores `trace`, which `engine` made. Any reply in it is the answer, unless `question` names one.
    pub fn new(engine: &Engine, trace: &Trace, question: &Question) -> Result<Self> {
        let run = Run::new(engine, trace, question.answer.is_none() && question.foil.is_none())?;
        let mut session = run.session(1)?;
        run.resume(&mut session, run.layers(), &[None], &mut ())?;
        if !run.reply.is_empty() {
            let score = run.score(&mut session, 0, (0, None))?;
            let text = sentence(&trace.tokens()[run.reply.clone()]);
            let answer = Prediction { token: Token { text, ..Token::default() }, p: score.exp() };
            return Ok(Why {
                answer,
                foil: None,
                score,
                notes: Vec::new(),
                run,
                direct: OnceLock::new(),
            });
        }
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
        let score = run.score(&mut session, 0, ids)?;
        let why = Why { answer, foil, score, notes, run, direct: OnceLock::new() };
        if why.has_direct() && why.run.is_whole() {
            why.find_direct()?;
        }
        Ok(why)
    }

    /// Whether the answer is a whole reply.
    pub fn is_reply(&self) -> bool {
        !self.run.reply.is_empty()
    }

    /// What the score is.
    pub fn score_name(&self) -> &'static str {
        match self.foil {
            _ if self.is_reply() => "log-probability",
            Some(_) => "logit difference",
            None => "logit",
        }
    }

    /// The weight that each token gets where the score is read, as a mean over all heads.
    pub fn attention(&self) -> Result<Vec<f32>> {
        let attention = self.trace().primary();
        attention.mean_row(attention.places(Measure::Weights), Measure::Weights, self.run.readers())
    }

    /// The run that is explained.
    pub fn trace(&self) -> &Trace {
        &self.run.trace
    }

    /// The token at which the score is read, or the first of them.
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
        let mut all = Vec::from_iter(Picture::ALL.into_iter().filter(|&it| self.check(it).is_ok()));
        if self.is_reply() || is_long(self.trace()) || self.trace().photo.is_some() {
            all.sort_by_key(|&picture| picture != Picture::Hidden);
        }
        all
    }

    /// Fails, with the reason, unless this model has `picture`.
    pub fn check(&self, picture: Picture) -> Result<()> {
        let (model, name) = (&self.trace().model, picture.name());
        ensure!(
            picture != Picture::Patched || self.trace().photo.is_none(),
            "{model} reads a picture, and patching needs two texts"
        );
        if picture.needs_decoder() {
            ensure!(
                !self.is_reply(),
                "\"{name}\" explains one token; a reply has ablated, patched and hidden"
            );
            ensure!(
                self.has_direct(),
                "{model} is {}, and \"{name}\" needs a decoder that predicts tokens; it has ablated, \
                 patched and hidden",
                if self.run.kind == Kind::Decoder { "a classifier" } else { "an encoder" },
            );
        }
        Ok(())
    }

    fn has_direct(&self) -> bool {
        self.foil.is_some() && self.run.kind == Kind::Decoder && self.trace().verdict.is_none()
    }

    /// Finds the direct effects. Those of a short text are known from the start, and a long one's take
    /// one more run of the model.
    pub fn find_direct(&self) -> Result<(&Scores, &Rest)> {
        self.check(Picture::Direct)?;
        if let (None, (answer, Some(foil))) = (self.direct.get(), self.ids()) {
            let found = Direct::new(&self.run, [answer, foil], self.score)?;
            self.direct.get_or_init(|| found);
        }
        self.direct().context("the model has no direct effects")
    }

    /// Each head's direct effect and the rest of the score, once they are found.
    pub fn direct(&self) -> Option<(&Scores, &Rest)> {
        self.direct.get().map(|direct| (&direct.effects, &direct.rest))
    }

    /// How the direct effects add up to the score, once they are found.
    pub fn account(&self) -> Option<String> {
        let (heads, Rest { embedding, feed_forward, biases }) = self.direct()?;
        let [heads, networks, embedding, biases] =
            [heads.iter().flatten().sum(), feed_forward.iter().sum(), *embedding, *biases]
                .map(|part| signed_among(part, 1.0));
        let score = signed(self.score);
        Some(format!(
            "Heads {heads}, feed-forward {networks}, embedding {embedding}, biases {biases}: {score} in all"
        ))
    }

    /// What it means that `lost` of the score goes, as in `the score rises from +3.36 to +4.82`.
    pub fn outcome(&self, lost: f32) -> String {
        let [before, after] = [self.score, self.score - lost].map(|it| signed_among(it, 1.0));
        match lost {
            _ if before == after => format!("the score stays at {before}"),
            0.0.. => format!("the score falls from {before} to {after}"),
            _ => format!("the score rises from {before} to {after}"),
        }
    }

    /// One head's direct effect, split by the token that it came from.
    pub fn sources(&self, head: (usize, usize)) -> Result<Vec<f32>> {
        self.check(Picture::Sources)?;
        self.find_direct()?;
        self.direct.get().map_or(Ok(Vec::new()), |direct| direct.sources(&self.run, head))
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
