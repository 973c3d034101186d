//! Several variants of one text in one batch. They share every step but the attention itself, so
//! each weight is fetched once for them all.

use attnscope_kernel::Mask;
use attnscope_kernel::layer::Buffers;

use super::attention::buffers;
use super::batch::{Attender, Batch};
use super::cache::Cache;
use super::{blocks, cached};
use crate::ops::vector::{copy, rows, take};
use crate::{Error, Plan, Site};

/// The attention of variants that lie one after another in a batch.
pub(crate) struct Variants<'a> {
    pub plan: &'a Plan,
    /// The tokens of each.
    pub tokens: usize,
    /// A mask for each, on top of the model's own.
    pub masks: &'a [Option<Mask<'a>>],
}

impl<'a> Variants<'a> {
    /// Gives every variant in `batch` the vectors `entering`, and runs the layers from `first` on.
    pub fn run(&'a self, mut batch: Batch<'a>, first: Site, entering: &[f32]) -> Result<(), Error> {
        batch.attender = self;
        rows(batch.memory.stream, entering.len()).for_each(|variant| copy(variant, entering));
        let (kind, config) = (first.kind, batch.config);
        blocks::layers(&mut batch, kind, first.layer..config.layers(kind))?;
        blocks::finish(&mut batch, kind)
    }
}

impl Attender for Variants<'_> {
    fn place(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
        let Some(rotary) = batch.model.rotary(site) else { return Ok(()) };
        let (dims, mut angles) = (batch.config.rotated_dims(), &mut *batch.memory.position);
        let first = take(&mut angles, self.tokens * dims);
        rotary.fill_angles(0, dims, first);
        rows(angles, first.len()).for_each(|variant| copy(variant, first));
        cached::turn_by_angles(batch, site);
        Ok(())
    }

    fn attend(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
        let Batch { model, config, tokens, ref mut memory, .. } = *batch;
        let (layer, mut all) = (model.layer(site)?, buffers(config, site, tokens, memory.work));
        let [query_len, key_len] =
            [config.query_width(), config.kv_width()].map(|it| it * self.tokens);
        for &mask in self.masks {
            let mut own = Buffers {
                queries: take(&mut all.queries, query_len),
                keys: take(&mut all.keys, key_len),
                values: take(&mut all.values, key_len),
                joined: take(&mut all.joined, query_len),
                scratch: all.scratch,
            };
            // No variant looks back at its keys, so the first layer's cache serves every layer.
            let cache = Cache::new(self.plan, memory.cache, site.kind.layer(0), 0);
            let crew = &mut memory.crew;
            cache.shared(model.spread(crew.threads), crew).attend(&layer, &mut own, mask, None)?;
        }
        Ok(())
    }
}
