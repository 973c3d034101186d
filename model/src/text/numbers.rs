//! A text's pass in each kind of number.

use crate::text::model::{Numbers, Tokens};
use crate::text::pass::{self, integers};
use crate::{Error, Kind, Model, Observer, Plan, Store};

pub(crate) struct InFloats;

impl Numbers for InFloats {
    fn check(&self, model: &Model<'_>, plan: &Plan) -> Result<(), Error> {
        if plan.store == Store::Int8 {
            return Err(Error::Integers);
        }
        (*model.config() == plan.config).then_some(()).ok_or(Error::OtherModel)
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

pub(crate) struct InIntegers;

impl Numbers for InIntegers {
    /// Only the sizes are compared, since a config also holds floats.
    fn check(&self, model: &Model<'_>, plan: &Plan) -> Result<(), Error> {
        if plan.store != Store::Int8 {
            return Err(Error::Floats);
        }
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
        sizes(model.config()).eq(sizes(&plan.config)).then_some(()).ok_or(Error::OtherModel)
    }

    fn run(
        &self,
        model: &Model<'_>,
        (plan, arena): (&Plan, &mut [f32]),
        tokens: Tokens<'_>,
        observer: &mut dyn Observer,
    ) -> Result<(), Error> {
        integers::run(model, plan.integer_layout().divide(arena), tokens, observer)
    }

    fn predict<'a>(
        &self,
        model: &Model<'_>,
        (plan, arena): (&Plan, &'a mut [f32]),
        token: usize,
        wants_softmax: bool,
    ) -> Result<&'a mut [f32], Error> {
        integers::predict(model, plan.integer_layout().divide(arena), token, wants_softmax)
    }
}
