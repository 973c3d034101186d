//! The steps of a block that only text models have: RoPE, and a gated feed-forward network.

use super::batch::{Batch, Scaled, TextSteps};
use super::ops::{activated, narrowed};
use super::reporter::{Reporter, Values};
use crate::ops::int8::{Scale, multiply, rotate, shift_rounding};
use crate::ops::vector::{rows, take};
use crate::text::plan::integers::cast;
use crate::text::weights::integers::{Fault, ROTATED_BITS};
use crate::text::weights::slot::{Part, Slot};
use crate::{Model, Site, Stage};

pub(super) struct OfText;

impl TextSteps for OfText {
    fn turn(
        &self,
        model: &Model<'_>,
        reporter: &mut Reporter<'_>,
        (site, part): (Site, Part),
        angles: &[i16],
        Scaled { values, scale }: Scaled<'_>,
    ) -> Result<(), Fault> {
        let config = model.config();
        if model.position().is_some() {
            let (stage, width) = match part {
                Part::Query => (Stage::UnrotatedQuery, config.query_width()),
                _ => (Stage::UnrotatedKey, config.kv_width()),
            };
            let scale = scale.shifted(-ROTATED_BITS);
            reporter.report((site, stage), width, Values::Wide(values), scale);
            let mut angles = angles.get(reporter.first * config.head_dim..).unwrap_or_default();
            for token in rows(values, width) {
                rotate(token, angles.split_off(..config.head_dim).ok_or(Fault::Damaged)?);
            }
        }
        values
            .iter_mut()
            .for_each(|x| *x = shift_rounding((*x).into(), ROTATED_BITS as u32) as i16);
        Ok(())
    }

    fn gate(&self, batch: &mut Batch<'_>, site: Site) -> Result<Scale, Fault> {
        let Batch { model, config, tokens, ref mut work, .. } = *batch;
        let (up, mut wide) = (&model.integers(Slot::Block(site, Part::Up))?, cast(batch.wide));
        let [inner, gates] = [(); 2].map(|()| take(&mut wide, tokens * config.inner));
        let input = narrowed(up, tokens, batch.branch.values, &mut &mut *work.bytes)?;
        activated(&model.integers(Slot::Block(site, Part::Gate))?, input, gates, work.scratch)?;
        activated(up, input, inner, work.scratch)?;
        let &[shift] = up.constants()?;
        multiply(inner, gates, shift);
        Ok(up.scale)
    }
}
