//! A session's attention: its positions, and the kernel's call through the cache.

use attnscope_kernel::layer::Buffers;
use attnscope_kernel::{Mask, Shape, Tensor};

use super::attention::buffers;
use super::batch::{Attender, Batch};
use super::cache::Cache;
use super::ops::project;
use crate::ops::rope::rotate;
use crate::text::weights::slot::{Part, Slot};
use crate::{Error, Kind, Plan, Site, Stage};

impl Attender for Plan {
    fn place(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
        prepare_positions(batch, site)?;
        if batch.model.rotary(site).is_some() {
            turn_by_angles(batch, site);
        }
        Ok(())
    }

    fn attend(&self, batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
        let Batch {
            model, config, first, tokens, source, ref mut memory, ref mut reporter, ..
        } = *batch;
        let (cached, new_keys) =
            if site.kind == Kind::Cross { (source, 0) } else { (first, tokens) };
        let scores = Shape::new(config.heads, tokens, cached + new_keys);
        let bias = model
            .has_position_bias(site)
            .then(|| Tensor::new(&memory.position[..scores.elements()?], scores));
        let bias = bias.transpose()?.map(Mask::Additive);
        let watcher = reporter.watcher(model, site, memory.row);
        let mut buffers = buffers(config, site, tokens, memory.work);
        let (cache, crew) = (Cache::new(self, memory.cache, site, cached), &mut memory.crew);
        let cache = cache.shared(model.spread(crew.threads), crew);
        cache.attend(&model.layer(site)?, &mut buffers, bias, watcher)
    }
}

/// Turns the queries and keys by the angles in the batch's memory.
#[inline]
pub(super) fn turn_by_angles(batch: &mut Batch<'_>, site: Site) {
    let Batch { config, tokens, ref mut memory, ref mut reporter, .. } = *batch;
    let (query_width, kv_width) = (config.query_width(), config.kv_width());
    let Buffers { queries, keys, .. } = buffers(config, site, tokens, memory.work);
    reporter.report(site, Stage::UnrotatedQuery, query_width, queries);
    reporter.report(site, Stage::UnrotatedKey, kv_width, keys);
    rotate([config.rotated_dims(), config.head_dim], queries, query_width, memory.position);
    rotate([config.rotated_dims(), config.head_dim], keys, kv_width, memory.position);
}

/// Computes what a layer's self-attention needs to know about positions, unless the layer before it
/// needed the same.
fn prepare_positions(batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
    let Batch { model, config, first, tokens, ref mut memory, .. } = *batch;
    let (heads, dims, rotary) = (config.heads, config.rotated_dims(), model.rotary(site));
    let before = site.layer.checked_sub(1).map(|layer| site.kind.layer(layer));
    if before.is_some_and(|before| config.window.is_none() || model.rotary(before) == rotary) {
        return Ok(());
    }
    if let Some(rotary) = rotary {
        let rows = memory.position.get_mut(..tokens * dims).ok_or(Error::OtherModel)?;
        rotary.fill_angles(first, dims, rows);
    } else if model.has_position_bias(site) {
        let rows = memory.position.chunks_exact_mut(first + tokens).take(heads * tokens);
        for (index, row) in rows.enumerate() {
            model.position_bias(site.head(index / tokens), first + index % tokens, row)?;
        }
    }
    Ok(())
}

/// Fills the cache of every cross-attention with its keys and values of the encoder's output.
pub(super) fn cache_source(batch: &mut Batch<'_>, plan: &Plan) -> Result<(), Error> {
    let Batch { model, config, tokens, ref mut memory, ref mut reporter, .. } = *batch;
    for layer in 0..config.layers(Kind::Cross) {
        let site = Kind::Cross.layer(layer);
        let layer = model.layer(site)?;
        let mut buffers = layer.buffers(memory.work, 0, tokens)?;
        let (crew, plain) = (&mut memory.crew, |part| (Slot::Block(site, part), None));
        project(model, crew, plain(Part::Key), memory.stream, buffers.keys)?;
        project(model, crew, plain(Part::Value), memory.stream, buffers.values)?;
        reporter.report(site, Stage::Key, config.kv_width(), buffers.keys);
        reporter.report(site, Stage::Value, config.kv_width(), buffers.values);
        Cache::new(plan, memory.cache, site, 0).attend(&layer, &mut buffers, None, None)?;
    }
    Ok(())
}
