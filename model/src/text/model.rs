//! A model's weights, and the choices that change how it runs.

use core::ops::Range;

use attnscope_kernel::layer::{Layer, Projections};
use attnscope_kernel::{Backend, Linear, Options, Orientation};

use super::buckets::Buckets;
use super::parallel::spread::Spread;
use super::weights::integers::{Fault, Integers};
use super::weights::parameter::{Columns, Parameter, Parameters};
use super::weights::slot::{Part, Shape, Slot};
use crate::{
    AttentionRules, Config, Error, HeadId, Kind, Observer, Parallel, Plan, Position, Rotary, Site,
};

/// A borrowed model. It is cheap to copy, so make a variant for each experiment.
#[derive(Clone, Copy)]
#[must_use]
pub struct Model<'a> {
    config: &'a Config,
    parameters: &'a dyn Parameters,
    backend: Backend,
    ablated: &'a [HeadId],
    positions: bool,
    spread: Option<&'a dyn Spread>,
    numbers: &'static dyn Numbers,
}

/// Some consecutive tokens for the encoder or the decoder.
pub(crate) struct Tokens<'a> {
    pub kind: Kind,
    pub positions: Range<usize>,
    pub ids: &'a [u32],
    /// Each token's segment, or none.
    pub types: &'a [u32],
    /// The number of tokens that a cross-attention sees.
    pub source: usize,
}

/// A text's forward pass in one kind of number. A model refers to one, so a program links only that.
pub(crate) trait Numbers: Sync {
    /// Checks that the model can run in an arena of this plan.
    fn check(&self, model: &Model<'_>, plan: &Plan) -> Result<(), Error>;

    fn run(
        &self,
        model: &Model<'_>,
        memory: (&Plan, &mut [f32]),
        tokens: Tokens<'_>,
        observer: &mut dyn Observer,
    ) -> Result<(), Error>;

    /// The logits of one token of the batch that ran last, counted from its start, or their softmax.
    fn predict<'a>(
        &self,
        model: &Model<'_>,
        memory: (&Plan, &'a mut [f32]),
        token: usize,
        wants_softmax: bool,
    ) -> Result<&'a mut [f32], Error>;
}

impl<'a> Model<'a> {
    pub(crate) fn new(
        config: &'a Config,
        parameters: &'a dyn Parameters,
        numbers: &'static dyn Numbers,
    ) -> Self {
        let backend = Backend::best();
        Self { config, parameters, backend, ablated: &[], positions: true, spread: None, numbers }
    }

    /// Runs on this back end instead of the fastest.
    pub const fn with_backend(self, backend: Backend) -> Self {
        Self { backend, ..self }
    }

    /// Shares the linear layers and attentions among the threads that the session's plan is
    /// [made for](crate::Plan::with_threads).
    pub const fn with_parallel(self, parallel: &'a impl Parallel) -> Self {
        Self { spread: Some(parallel), ..self }
    }

    /// Zeroes these heads' outputs at every position, before the output projection. A pass refuses
    /// a head that the model does not have. For any other change to a stage, there is
    /// [`Observer::replace`](crate::Observer::replace).
    pub const fn with_ablated(self, heads: &'a [HeadId]) -> Self {
        Self { ablated: heads, ..self }
    }

    /// Leaves out the position scheme, so that only a causal mask can tell the order of the tokens.
    pub const fn without_positions(self) -> Self {
        Self { positions: false, ..self }
    }

    /// The model's sizes and design.
    pub const fn config(&self) -> &'a Config {
        self.config
    }

    /// The back end that it runs on.
    pub const fn backend(&self) -> Backend {
        self.backend
    }

    /// Whether it has a head that predicts words: a decoder's next one, or an encoder's masked one.
    pub fn predicts(&self) -> bool {
        !matches!(self.parameter(Slot::Unembedding), Err(Error::NoPredictions))
    }

    /// An attention's mask, window, scale and softcap. The forward pass takes them from here, and so
    /// should whatever computes its weights again.
    pub fn attention_rules(&self, site: Site) -> AttentionRules {
        AttentionRules::of(self.config, site)
    }

    /// The options that an attention gives the kernel. With them, the observed queries and keys, and
    /// any [`position_bias`](Self::position_bias), the kernel computes its weights again.
    pub(crate) fn attention_options(&self, site: Site) -> Options {
        self.attention_rules(site).options().backend(self.backend)
    }

    /// Whether an attention adds a [`position_bias`](Self::position_bias) to its scores.
    pub(crate) fn has_position_bias(&self, site: Site) -> bool {
        self.buckets(site.kind).is_some()
    }

    /// Fills `row` with what a head adds to the scores of the query at `position`, for the keys from
    /// position 0. It depends on the distance alone, and is the same in every layer.
    ///
    /// # Errors
    ///
    /// If the model has no such head.
    pub(crate) fn position_bias(
        &self,
        head: HeadId,
        position: usize,
        row: &mut [f32],
    ) -> Result<(), Error> {
        self.check_head(head)?;
        let Some(buckets) = self.buckets(head.site.kind) else {
            row.fill(0.0);
            return Ok(());
        };
        let table = self.parameter(Slot::RelativeBias(head.site.kind))?.weight;
        for (key, bias) in row.iter_mut().enumerate() {
            let at = buckets.of(position, key) * self.config.heads + head.head;
            table.slice(at..at + 1)?.read(core::slice::from_mut(bias))?;
        }
        Ok(())
    }

    /// One head's share of the output projection, without the bias: from one of its values to what
    /// that adds to a token's vector.
    ///
    /// # Errors
    ///
    /// If the model has no such head.
    pub(crate) fn output_projection(&self, head: HeadId) -> Result<Linear<'a>, Error> {
        self.check_head(head)?;
        let start = head.head * self.config.head_dim;
        let whole = self.linear(Slot::Block(head.site, Part::Output))?;
        Ok(whole.select_inputs(start..start + self.config.head_dim)?)
    }

    /// Checks that the model has a head.
    ///
    /// # Errors
    ///
    /// If not, with the numbers of its layers and heads.
    pub fn check_head(&self, HeadId { site, head }: HeadId) -> Result<(), Error> {
        match (self.config.layers(site.kind), self.config.heads) {
            (0, _) => Err(Error::Lacks(site.kind)),
            (layers, heads) if site.layer < layers && head < heads => Ok(()),
            (layers, heads) => Err(Error::Head { layer: site.layer, head, layers, heads }),
        }
    }

    /// What shares out a step, if there is more than one thread to give it to.
    pub(crate) fn spread(&self, threads: usize) -> Option<&'a dyn Spread> {
        self.spread.filter(|_| threads > 1)
    }

    /// Its pass, if that can run it in an arena of this plan.
    pub(crate) fn numbers(&self, plan: &Plan) -> Result<&'static dyn Numbers, Error> {
        self.numbers.check(self, plan).map(|()| self.numbers)
    }

    pub(crate) fn ablated(&self) -> &'a [HeadId] {
        self.ablated
    }

    /// The position scheme, unless it is turned off.
    pub(crate) fn position(&self) -> Option<Position> {
        self.positions.then_some(self.config.position)
    }

    /// An attention's RoPE, unless it has none or positions are turned off.
    pub(crate) fn rotary(&self, site: Site) -> Option<&'a Rotary> {
        self.config.rotary_at(site).filter(|_| self.positions)
    }

    fn buckets(&self, kind: Kind) -> Option<Buckets> {
        match self.position()? {
            Position::Relative { buckets: count, max_distance } if kind != Kind::Cross => {
                Some(Buckets { count, max_distance, both_ways: kind == Kind::Encoder })
            }
            _ => None,
        }
    }

    pub(crate) fn parameter(&self, slot: Slot) -> Result<Parameter<'a>, Error> {
        self.parameters.get(slot)
    }

    pub(crate) fn integers(&self, slot: Slot) -> Result<Integers<'a>, Fault> {
        self.parameters.integers(slot)
    }

    pub(crate) fn linear(&self, slot: Slot) -> Result<Linear<'a>, Error> {
        let Parameter { weight, bias, transposed } = self.parameter(slot)?;
        let Shape { rows, cols } = slot.shape(self.config).ok_or(Error::NoPredictions)?;
        let (Columns { first, of }, orientation) = match transposed {
            Some(columns) => (columns, Orientation::InputMajor),
            None => (Columns { first: 0, of: rows }, Orientation::OutputMajor),
        };
        let linear = Linear::new(weight, cols, of, orientation)?;
        let linear = bias.map_or(Ok(linear), |bias| linear.with_bias(bias))?;
        Ok(linear.select_outputs(first..first + rows)?)
    }

    pub(crate) fn layer(&self, site: Site) -> Result<Layer<'a>, Error> {
        let linear = |part| self.linear(Slot::Block(site, part));
        let projections = Projections {
            query: linear(Part::Query)?,
            key: linear(Part::Key)?,
            value: linear(Part::Value)?,
            output: linear(Part::Output)?,
        };
        Ok(Layer::new(projections, self.config.heads)?.with_options(self.attention_options(site)))
    }
}

impl core::fmt::Debug for Model<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        let Self { config, backend, ablated, positions, .. } = self;
        f.debug_struct("Model")
            .field("config", config)
            .field("backend", backend)
            .field("ablated", ablated)
            .field("positions", positions)
            .finish_non_exhaustive()
    }
}
