//! One sequence of tokens, and the memory that it runs in.

#[cfg(feature = "std")]
mod experiments;

use core::ops::Range;

use super::model::Tokens;
use crate::{Error, Kind, Model, Observer, Plan};

/// A token, and how likely the model finds it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prediction {
    /// The token.
    pub id: u32,
    /// Its probability.
    pub p: f32,
}

/// One sequence on its way through a model.
///
/// All of its memory is the arena `A`: a `Vec<f32>` on a PC, a `&mut [f32]` on a board. It does not
/// borrow the model, so it can be kept beside it, and each call may use another variant of it.
#[derive(Clone, Debug)]
pub struct Session<A> {
    arena: A,
    /// Where the used part of the arena starts. It is chosen once, since a session may move.
    start: usize,
    state: State,
}

#[derive(Clone, Debug)]
struct State {
    plan: Plan,
    /// The number of tokens that the encoder last ran.
    source: usize,
    /// The number of tokens in the decoder's cache.
    decoded: usize,
    /// The positions whose final vectors are still in the arena.
    held: Range<usize>,
    /// The first stage of this sequence that was out of range. All later tokens depend on it.
    range: Result<(), Error>,
}

impl<A: AsMut<[f32]>> Session<A> {
    /// An empty session. What is in `arena` does not matter.
    ///
    /// # Errors
    ///
    /// If the arena is too small. [`Plan::words`] is enough.
    pub fn new(plan: Plan, mut arena: A) -> Result<Self, Error> {
        match (arena.as_mut().len(), plan.least_words()) {
            (found, needed) if found < needed => Err(Error::Arena { found, needed }),
            _ => Ok(Self { start: plan.start_in(arena.as_mut()), arena, state: State::new(plan) }),
        }
    }

    /// Starts a new sequence by running an encoder over `ids`. `types` gives each token's segment,
    /// or is empty if they are all in the first.
    ///
    /// # Errors
    ///
    /// If the model has no encoder, or the tokens are none, too many or not the model's.
    ///
    /// In integers, [`Error::StageOutOfRange`] comes after the whole pass, so a caller who wants its
    /// doubtful predictions can still read them.
    pub fn encode(
        &mut self,
        model: &Model<'_>,
        ids: &[u32],
        types: &[u32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.state.encode(model, &mut self.arena.as_mut()[self.start..], ids, types, observer)
    }

    /// Runs a decoder over `ids`, after the tokens that are already in its cache. An encoder-decoder
    /// must [`encode`](Self::encode) first, and begin with [`Config::start_token`](crate::Config).
    ///
    /// # Errors
    ///
    /// If the model has no decoder, or the tokens are none, too many or not the model's. None of them
    /// is then added.
    ///
    /// In integers, [`Error::StageOutOfRange`] comes after all of them are added, so a caller who wants
    /// their doubtful predictions can still read them. It then repeats until the next
    /// [`reset`](Self::reset).
    pub fn decode(
        &mut self,
        model: &Model<'_>,
        ids: &[u32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        self.state.decode(model, &mut self.arena.as_mut()[self.start..], ids, observer)
    }

    /// A decoder's logits for the token after `position`, or an encoder's for the token at it.
    ///
    /// # Errors
    ///
    /// If the model has no such head, or `position` was not in the batch that ran last.
    pub fn logits(&mut self, model: &Model<'_>, position: usize) -> Result<&[f32], Error> {
        self.state.predict(model, &mut self.arena.as_mut()[self.start..], position, false)
    }

    /// The softmax of the [`logits`](Self::logits).
    ///
    /// # Errors
    ///
    /// As for the logits, or if they are not finite.
    pub fn probabilities(&mut self, model: &Model<'_>, position: usize) -> Result<&[f32], Error> {
        self.state.predict(model, &mut self.arena.as_mut()[self.start..], position, true)
    }

    /// Fills `likeliest`, likeliest first, and returns the part that the vocabulary could fill.
    ///
    /// # Errors
    ///
    /// As for the [`probabilities`](Self::probabilities).
    pub fn predict<'p>(
        &mut self,
        model: &Model<'_>,
        position: usize,
        likeliest: &'p mut [Prediction],
    ) -> Result<&'p [Prediction], Error> {
        Ok(rank(self.probabilities(model, position)?, likeliest))
    }

    /// Decodes the likeliest next token, and returns it.
    ///
    /// # Errors
    ///
    /// If nothing has been decoded yet, or the sequence is full.
    pub fn generate(
        &mut self,
        model: &Model<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Prediction, Error> {
        let mut next = [Prediction::default()];
        self.predict(model, self.decoded().checked_sub(1).ok_or(Error::Empty)?, &mut next)?;
        self.decode(model, &[next[0].id], observer)?;
        Ok(next[0])
    }

    /// The number of tokens in the decoder's cache, which is the position of the next.
    pub fn decoded(&self) -> usize {
        self.state.decoded
    }

    /// The plan that it was made for.
    pub fn plan(&self) -> &Plan {
        &self.state.plan
    }

    /// Forgets the sequence.
    pub fn reset(&mut self) {
        self.state = State::new(self.state.plan);
    }
}

impl State {
    fn new(plan: Plan) -> Self {
        Self { plan, source: 0, decoded: 0, held: 0..0, range: Ok(()) }
    }

    /// Fails only if a pass did not finish.
    fn note(&mut self, outcome: Result<(), Error>) -> Result<(), Error> {
        if !matches!(outcome, Err(Error::StageOutOfRange { .. })) {
            return outcome;
        }
        self.range = self.range.and(outcome);
        Ok(())
    }

    fn encode(
        &mut self,
        model: &Model<'_>,
        arena: &mut [f32],
        ids: &[u32],
        types: &[u32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let numbers = model.numbers(&self.plan)?;
        self.check(model, Kind::Encoder, 0, ids)?;
        check_types(types, ids.len(), model.config().token_types)?;
        *self = Self::new(self.plan);
        let tokens = Tokens { kind: Kind::Encoder, positions: 0..ids.len(), ids, types, source: 0 };
        self.note(numbers.run(model, (&self.plan, arena), tokens, observer))?;
        self.source = ids.len();
        // An encoder-decoder predicts from its decoder alone.
        if model.config().decoder_layers == 0 {
            self.held = 0..ids.len();
        }
        self.range
    }

    fn decode(
        &mut self,
        model: &Model<'_>,
        arena: &mut [f32],
        ids: &[u32],
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let numbers = model.numbers(&self.plan)?;
        self.check(model, Kind::Decoder, self.decoded, ids)?;
        if model.config().encoder_layers > 0 && self.source == 0 {
            return Err(Error::NoSource);
        }
        self.held = 0..0;
        let mut positions = self.decoded..self.decoded;
        for ids in ids.chunks(self.plan.batch()) {
            positions = positions.end..positions.end + ids.len();
            let (kind, source) = (Kind::Decoder, self.source);
            let tokens = Tokens { kind, positions: positions.clone(), ids, types: &[], source };
            self.note(numbers.run(model, (&self.plan, arena), tokens, observer))?;
        }
        (self.decoded, self.held) = (positions.end, positions);
        self.range
    }

    fn predict<'a>(
        &self,
        model: &Model<'_>,
        arena: &'a mut [f32],
        position: usize,
        wants_softmax: bool,
    ) -> Result<&'a [f32], Error> {
        let numbers = model.numbers(&self.plan)?;
        if !self.held.contains(&position) {
            return Err(Error::Position(position));
        }
        let token = position - self.held.start;
        Ok(numbers.predict(model, (&self.plan, arena), token, wants_softmax)?)
    }

    fn check(
        &self,
        model: &Model<'_>,
        kind: Kind,
        before: usize,
        ids: &[u32],
    ) -> Result<(), Error> {
        model.ablated().iter().try_for_each(|&head| model.check_head(head))?;
        let (tokens, limit, vocab) = (before + ids.len(), self.plan.tokens(), model.config().vocab);
        match ids.iter().find(|&&id| id as usize >= vocab) {
            _ if model.config().layers(kind) == 0 => Err(Error::Lacks(kind)),
            _ if ids.is_empty() => Err(Error::Empty),
            _ if tokens > limit => Err(Error::TooLong { tokens, limit }),
            Some(&id) => Err(Error::Token { id, vocab }),
            None => Ok(()),
        }
    }
}

/// A model without segments, such as DistilBERT, takes a pair of texts and ignores their types.
fn check_types(given: &[u32], tokens: usize, types: usize) -> Result<(), Error> {
    match given.iter().find(|&&found| types > 0 && found as usize >= types) {
        _ if !given.is_empty() && given.len() != tokens => {
            Err(Error::TypeCount { types: given.len(), tokens })
        }
        Some(&found) => Err(Error::TokenType { found, types }),
        None => Ok(()),
    }
}

/// Keeps the largest of `probabilities` in order. Of equals, the lower id comes first.
fn rank<'p>(probabilities: &[f32], likeliest: &'p mut [Prediction]) -> &'p [Prediction] {
    let len = likeliest.len().min(probabilities.len());
    let likeliest = &mut likeliest[..len];
    likeliest.fill(Prediction { id: 0, p: -1.0 });
    for (id, &p) in (0..).zip(probabilities) {
        // Unlike `>`, this order takes no float instruction.
        let is_likelier = |kept: &Prediction| p.total_cmp(&kept.p).is_gt();
        if likeliest.last().is_some_and(is_likelier) {
            let place = likeliest.partition_point(|kept| !is_likelier(kept));
            likeliest.copy_within(place..len - 1, place + 1);
            likeliest[place] = Prediction { id, p };
        }
    }
    likeliest
}
