//! A text's pass in each kind of number. A session refers to one, so a program links only that.

use core::fmt::Debug;
use core::ops::Range;
use core::panic::RefUnwindSafe;

use crate::text::pass::{self, integers};
use crate::{Error, Kind, Model, Observer, Plan};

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

pub(crate) trait Numbers: Debug + Sync + RefUnwindSafe {
    /// Whether the model can run in an arena of this plan.
    fn suits(&self, model: &Model<'_>, plan: &Plan) -> bool;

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

#[derive(Debug)]
pub(crate) struct InFloats;

impl Numbers for InFloats {
    fn suits(&self, model: &Model<'_>, plan: &Plan) -> bool {
        *model.config() == plan.config
    }

    fn run(
        &self,
        model: &Model<'_>,
        (plan, arena): (&Plan, &mut [f32]),
        Tokens { kind, positions, ids, types, source }: Tokens<'_>,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let batch = &mut pass::batch(model, plan, arena, positions, observer);
        match kind {
            Kind::Encoder => pass::encode(batch, plan, ids, types),
            Kind::Decoder | Kind::Cross => pass::decode(batch, ids, source),
        }
    }

    fn predict<'a>(
        &self,
        model: &Model<'_>,
        (plan, arena): (&Plan, &'a mut [f32]),
        token: usize,
        wants_softmax: bool,
    ) -> Result<&'a mut [f32], Error> {
        let logits = pass::logits(model, plan.divide(arena), token)?;
        if wants_softmax {
            model.backend().softmax(logits);
            // One NaN spreads to them all.
            if logits.first().is_some_and(|p| p.is_nan()) {
                return Err(Error::NotFinite);
            }
        }
        Ok(logits)
    }
}

#[derive(Debug)]
pub(crate) struct InIntegers;

impl Numbers for InIntegers {
    /// Only the sizes are compared, since a config also holds floats.
    fn suits(&self, model: &Model<'_>, plan: &Plan) -> bool {
        let sizes = |config: &crate::Config| {
            [config.vocab, config.positions, config.width, config.inner, config.head_dim]
                .into_iter()
                .chain([
                    config.heads,
                    config.kv_heads,
                    config.encoder_layers,
                    config.decoder_layers,
                ])
                .chain([config.gated.into()])
        };
        sizes(model.config()).eq(sizes(&plan.config))
    }

    fn run(
        &self,
        model: &Model<'_>,
        (plan, arena): (&Plan, &mut [f32]),
        Tokens { kind, positions, ids, types, .. }: Tokens<'_>,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        let memory = (&plan.integer_layout(), arena);
        integers::text::run(model, memory, (kind, positions), [ids, types], observer)
    }

    fn predict<'a>(
        &self,
        model: &Model<'_>,
        (plan, arena): (&Plan, &'a mut [f32]),
        token: usize,
        wants_softmax: bool,
    ) -> Result<&'a mut [f32], Error> {
        integers::text::predict(model, plan.integer_layout().divide(arena), token, wants_softmax)
    }
}
