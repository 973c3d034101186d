//! The steps of a layer in integers.

use super::attention;
use super::batch::Batch;
use super::ops::{activated, copy, norm, project};
use crate::ops::int8::{multiply, saturate, shift_rounding};
use crate::ops::vector::take;
use crate::text::pass::blocks::{Steps, Vectors};
use crate::text::weights::integers::Fault;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Site, Stage};

impl Steps for Batch<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn should_stop(&mut self) -> bool {
        self.reporter.observer.should_stop()
    }

    fn fork(&mut self) {
        copy(self.branch.values, self.stream.values);
        self.branch.scale = self.stream.scale;
    }

    fn norm(&mut self, vectors: Vectors, slot: Slot) -> Result<(), Error> {
        let vectors = if vectors == Vectors::Stream { &mut self.stream } else { &mut self.branch };
        Ok(norm(self.model, slot, vectors)?)
    }

    #[inline(always)]
    fn attend(&mut self, site: Site) -> Result<(), Error> {
        attention::attend(self, site)?;
        Ok(contract(self, Slot::Block(site, Part::Output), self.config.query_width())?)
    }

    fn feed_forward(&mut self, site: Site) -> Result<(), Error> {
        expand(self, site)?;
        Ok(contract(self, Slot::Block(site, Part::Down), self.config.inner)?)
    }

    /// The sum takes the branch's scale, which is never the finer of the two. No image of integers has
    /// a parallel residual.
    #[inline(never)]
    fn add(&mut self) {
        let bits = self.branch.scale.doublings_from(self.stream.scale).min(30);
        for (to, &x) in self.stream.values.iter_mut().zip(&*self.branch.values) {
            *to = saturate(shift_rounding((*to).into(), bits) + i32::from(x));
        }
        self.stream.scale = self.branch.scale;
    }

    #[inline(never)]
    fn report(&mut self, vectors: Vectors, site: Site, stage: Stage) {
        let vectors = if vectors == Vectors::Stream { &mut self.stream } else { &mut self.branch };
        self.reporter.report((site, stage), self.config.width, vectors.values, vectors.scale);
    }
}

/// Starts the work buffer with the feed-forward network's inner vectors.
#[inline(never)]
fn expand(batch: &mut Batch<'_>, site: Site) -> Result<(), Fault> {
    let Batch { model, config, tokens, ref mut scratch, .. } = *batch;
    let (mut work, from) = (&mut *batch.work, (&*batch.branch.values, tokens));
    let inner = take(&mut work, tokens * config.inner);
    let up = &model.integers(Slot::Block(site, Part::Up))?;
    if config.gated {
        let (gates, &[shift]) = (take(&mut work, inner.len()), up.constants()?);
        activated(&model.integers(Slot::Block(site, Part::Gate))?, from, gates, scratch)?;
        project(up, from, inner, scratch)?;
        multiply(inner, gates, shift);
    } else {
        activated(up, from, inner, scratch)?;
    }
    batch.reporter.report((site, Stage::Inner), config.inner, inner, up.scale);
    Ok(())
}

/// Replaces the branch with a projection of the vectors of `width` that start the work buffer.
#[inline(never)]
fn contract(batch: &mut Batch<'_>, slot: Slot, width: usize) -> Result<(), Fault> {
    let (layer, tokens) = (&batch.model.integers(slot)?, batch.tokens);
    let from = take(&mut &mut *batch.work, tokens * width);
    batch.branch.scale = layer.scale;
    project(layer, (from, tokens), batch.branch.values, batch.scratch)
}
