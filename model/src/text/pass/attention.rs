//! The projections before and after an attention, which are the same wherever its keys are kept.

use attnscope_kernel::layer::Buffers;

use super::batch::Batch;
use super::ops::{norm, project};
use crate::ops::vector::take;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Error, Kind, Site, Stage};

/// Divides `work` among an attention's stages. Every call gives the same parts.
#[inline]
pub(crate) fn buffers<'w>(
    config: &Config,
    site: Site,
    tokens: usize,
    mut work: &'w mut [f32],
) -> Buffers<'w> {
    // The source's keys are already in the cache.
    let new_keys = if site.kind == Kind::Cross { 0 } else { tokens };
    let (query_len, key_len) = (tokens * config.query_width(), new_keys * config.kv_width());
    Buffers {
        queries: take(&mut work, query_len),
        keys: take(&mut work, key_len),
        values: take(&mut work, key_len),
        joined: take(&mut work, query_len),
        scratch: work,
    }
}

/// Fills the [`buffers`] with the queries, keys and values of the branch, as the kernel takes them.
// Its frame is off the stack again when the kernel runs.
#[inline(never)]
pub(crate) fn project_heads(batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
    let Batch { model, config, tokens, ref mut memory, ref mut reporter, .. } = *batch;
    let (query_width, kv_width) = (config.query_width(), config.kv_width());
    let Buffers { queries, keys, values, .. } = buffers(config, site, tokens, memory.work);
    let (crew, plain) = (&mut memory.crew, |part| (Slot::Block(site, part), None));
    project(model, crew, plain(Part::Query), memory.branch, queries)?;
    if site.kind != Kind::Cross {
        project(model, crew, plain(Part::Key), memory.branch, keys)?;
        project(model, crew, plain(Part::Value), memory.branch, values)?;
        if config.norm_queries_and_keys {
            reporter.report(site, Stage::UnnormedQuery, query_width, queries);
            reporter.report(site, Stage::UnnormedKey, kv_width, keys);
            norm(model, Slot::Block(site, Part::QueryNorm), queries, memory.widened)?;
            norm(model, Slot::Block(site, Part::KeyNorm), keys, memory.widened)?;
        }
        batch.attender.place(batch, site)?;
    }

    let Buffers { queries, keys, values, .. } = buffers(config, site, tokens, batch.memory.work);
    batch.reporter.report(site, Stage::Query, query_width, queries);
    batch.reporter.report(site, Stage::Key, kv_width, keys);
    batch.reporter.report(site, Stage::Value, kv_width, values);
    Ok(())
}

/// Replaces the branch with the output projection of the heads' outputs.
#[inline(never)]
pub(crate) fn join_heads(batch: &mut Batch<'_>, site: Site) -> Result<(), Error> {
    let Batch { model, config, tokens, ref mut memory, ref mut reporter, .. } = *batch;
    let joined = buffers(config, site, tokens, memory.work).joined;
    reporter.report(site, Stage::Joined, config.query_width(), joined);
    project(model, &mut memory.crew, (Slot::Block(site, Part::Output), None), joined, memory.branch)
}
