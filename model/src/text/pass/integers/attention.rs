//! A block's attention in integers: its projections, and the kernel's call over the cache.

use attnscope_kernel::int8::{Attention, Multiplier, Options};
use attnscope_kernel::{Shape, Tensor, TensorMut};

use super::batch::{Batch, Scaled};
use super::ops::{narrowed, project};
use super::reporter::Values;
use crate::ops::int8::{Scale, to_byte};
use crate::ops::vector::take;
use crate::text::plan::integers::cast;
use crate::text::weights::integers::{Fault, Role};
use crate::text::weights::slot::{Part, Slot};
use crate::{AttentionRules, Config, Site, Stage};

/// The scales that the projections leave for the attention.
#[derive(Clone, Copy)]
pub(super) struct Scales {
    scores: Multiplier,
    values: Scale,
}

/// Makes the branch's queries, which follow its narrowed self in the bytes, and puts its keys and
/// values in the cache.
#[inline(never)]
pub(super) fn project_heads(batch: &mut Batch<'_>, site: Site) -> Result<Scales, Fault> {
    let Batch { model, config, first, tokens, half_cache, ref mut work, .. } = *batch;
    let layer = &mut model.integers(Slot::Block(site, Part::Query))?;
    let (&[scores], angles) = (layer.constants()?, layer.get(Role::Table));
    let mut bytes = &mut *work.bytes;
    let input = narrowed(layer, tokens, batch.branch.values, &mut bytes)?;
    let start = cache_start(batch.cache, half_cache, site);
    let mut cache = batch.cache.get_mut(start..).unwrap_or_default();
    for &(part, stage) in
        &[(Part::Query, Stage::Query), (Part::Key, Stage::Key), (Part::Value, Stage::Value)]
    {
        let (room, width, skipped) = match part {
            Part::Query => (&mut *bytes, config.query_width(), 0),
            _ => (take(&mut cache, half_cache), config.kv_width(), first),
        };
        let to = room.get_mut(skipped * width..(skipped + tokens) * width).ok_or(Fault::Damaged)?;
        // They pass through 16 bits, so that only one kind of linear layer is linked.
        let values = take(&mut cast(batch.wide), to.len());
        *layer = model.integers(Slot::Block(site, part))?;
        project(layer, input, values, work.scratch)?;
        if let Some(text) = batch.text.filter(|_| !angles.is_empty() && part != Part::Value) {
            let vectors = Scaled { values, scale: layer.scale };
            text.turn(model, &mut batch.reporter, (site, part), angles, vectors)?;
        }
        to.iter_mut().zip(values).for_each(|(to, x)| *to = to_byte((*x).into()));
        batch.reporter.report((site, stage), width, Values::Narrow(to), layer.scale);
    }
    Ok(Scales { scores: Multiplier::from_bits(scores), values: layer.scale })
}

/// Lets the queries attend to all that is in the cache, into the start of the wide buffer.
// The stack is deepest under this, so all that can be is done in other frames.
#[inline(never)]
pub(super) fn attend(batch: &mut Batch<'_>, site: Site, scales: Scales) -> Result<(), Fault> {
    let Batch { config, first, tokens, half_cache, ref mut work, ref mut reporter, .. } = *batch;
    let memory = (&*work.bytes, &*batch.cache, half_cache);
    let attention = &call(config, site, [first, tokens], memory, scales.scores);
    let attention = attention.as_ref().map_err(|&fault| fault)?;
    let joined = take(&mut cast::<i16>(batch.wide), tokens * config.query_width());
    attention.run(TensorMut::interleaved(joined, attention.output_shape())?, work.scratch)?;
    reporter.show_weights(attention, site, work.scratch)
}

/// Zeroes any ablated heads of what [`attend`] made, and reports that.
#[inline(never)]
pub(super) fn join_heads(batch: &mut Batch<'_>, site: Site, scales: Scales) {
    let (width, head_dim) = (batch.config.query_width(), batch.config.head_dim);
    let joined = take(&mut cast(batch.wide), batch.tokens * width);
    for ablated in batch.model.ablated().iter().filter(|head| head.site == site) {
        // Filling each row's head would link `memset`, which nothing else in this pass needs.
        for (at, value) in joined.iter_mut().enumerate() {
            let head = at.checked_rem(width).and_then(|at| at.checked_div(head_dim));
            *value = if head == Some(ablated.head) { 0 } else { *value };
        }
    }
    let scale = scales.values.shifted(-8);
    batch.reporter.report((site, Stage::Joined), width, Values::Wide(joined), scale);
}

#[inline(never)]
fn call<'a>(
    config: &Config,
    site: Site,
    [first, tokens]: [usize; 2],
    (bytes, cache, half_cache): (&'a [i8], &'a [i8], usize),
    scores: Multiplier,
) -> Result<Attention<'a>, Fault> {
    #[inline(never)]
    fn heads(all: &[i8], start: usize, shape: Shape) -> Result<Tensor<'_, i8>, Fault> {
        let (own, len) = (all.get(start..), shape.elements()?);
        Ok(Tensor::interleaved(own.and_then(|own| own.get(..len)).unwrap_or_default(), shape)?)
    }
    let (start, Config { width, head_dim, .. }) = (cache_start(cache, half_cache, site), *config);
    let queries = heads(bytes, tokens * width, Shape::new(config.heads, tokens, head_dim))?;
    let shape = Shape::new(config.kv_heads, first + tokens, head_dim);
    let options = Options::new(scores).window_of(AttentionRules::unscaled(config, site).window());
    let keys = heads(cache, start, shape)?;
    Ok(Attention::new(queries, keys, heads(cache, start + half_cache, shape)?, options)?)
}

/// Where an attention's keys start, with its values `half` further on. Where there is room for only
/// one attention's, no later token will look back at them, and every layer uses it in turn.
fn cache_start(cache: &[i8], half: usize, site: Site) -> usize {
    if cache.len() > 2 * half { 2 * half * site.layer } else { 0 }
}
