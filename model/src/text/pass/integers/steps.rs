//! The steps of a layer in integers, for texts and for windows of a signal alike.

use super::attention;
use super::batch::Batch;
use super::ops::{copy, dense, norm};
use super::reporter::Values;
use crate::ops::int8::add;
use crate::ops::vector::take;
use crate::text::pass::blocks::{Steps, Vectors};
use crate::text::plan::integers::cast;
use crate::text::weights::integers::Fault;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Site, Stage};

impl Steps for Batch<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn should_stop(&mut self) -> bool {
        self.reporter.should_stop()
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
        Ok(attend(self, site)?)
    }

    fn feed_forward(&mut self, site: Site) -> Result<(), Error> {
        Ok(feed_forward(self, site)?)
    }

    /// The branch was made at the stream's scale. No image of integers has a parallel residual.
    fn add(&mut self) {
        add(self.stream.values, self.branch.values);
    }

    #[inline(never)]
    fn report(&mut self, vectors: Vectors, site: Site, stage: Stage) {
        let vectors = if vectors == Vectors::Stream { &mut self.stream } else { &mut self.branch };
        self.reporter.report(
            (site, stage),
            self.config.width,
            Values::Wide(vectors.values),
            vectors.scale,
        );
    }
}

#[inline(always)]
fn attend(batch: &mut Batch<'_>, site: Site) -> Result<(), Fault> {
    let scales = attention::project_heads(batch, site)?;
    attention::attend(batch, site, scales)?;
    attention::join_heads(batch, site, scales);
    contract(batch, Slot::Block(site, Part::Output), batch.config.query_width())
}

#[inline(never)]
fn feed_forward(batch: &mut Batch<'_>, site: Site) -> Result<(), Fault> {
    let (width, len) = (batch.config.inner, batch.tokens * batch.config.inner);
    let scale = match batch.text.filter(|_| batch.config.gated) {
        Some(text) => text.gate(batch, site)?,
        None => {
            let (up, inner) = (Slot::Block(site, Part::Up), take(&mut cast(batch.wide), len));
            dense(batch.model, &mut batch.work, (up, batch.tokens), batch.branch.values, inner)?
        }
    };
    let inner = Values::Wide(take(&mut cast(batch.wide), len));
    batch.reporter.report((site, Stage::Inner), width, inner, scale);
    contract(batch, Slot::Block(site, Part::Down), width)
}

/// Replaces the branch with a projection of the vectors of `width` that start the wide buffer.
#[inline(never)]
fn contract(batch: &mut Batch<'_>, slot: Slot, width: usize) -> Result<(), Fault> {
    let Batch { model, tokens, ref mut branch, ref mut work, .. } = *batch;
    let from = take(&mut cast(batch.wide), tokens * width);
    branch.scale = dense(model, work, (slot, tokens), from, branch.values)?;
    Ok(())
}
