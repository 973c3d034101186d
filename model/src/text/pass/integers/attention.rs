//! A block's attention in integers: its projections, and the kernel's call over the cache.
//!
//! The kernel takes 8-bit keys and values, so each of their channels has a centre and a reach. An
//! encoder finds those in the text itself. A decoder starts from the ones that calibration saw, and
//! stretches any that a token exceeds. Either way nothing is clipped. The softmax cancels the keys'
//! centres, and their reaches are folded into the 16-bit queries.

use attnscope_kernel::int8::{Attention, Multiplier, Options};
use attnscope_kernel::{Matrix, Shape, Tensor, TensorMut};

use super::batch::Batch;
use super::ops::{copy, project};
use crate::ops::int8::narrowing::{Range, narrow_columns, narrow_last_row};
use crate::ops::int8::{Scale, rotate, saturate};
use crate::ops::vector::{rows, take};
use crate::text::weights::integers::{Fault, Role};
use crate::text::weights::slot::{Part, Slot};
use crate::{AttentionRules, Config, Kind, Site, Stage};

/// Some consecutive tokens of a batch that attend at once.
#[derive(Clone, Copy)]
struct Turn {
    site: Site,
    /// The batch's tokens before them.
    skipped: usize,
    tokens: usize,
}

/// Starts the work buffer with the heads' outputs for the branch.
#[inline(always)]
pub(super) fn attend(batch: &mut Batch<'_>, site: Site) -> Result<(), Fault> {
    let (scores, scale) = project_heads(batch, site)?;
    // A decoder's token sees the ranges as they are at its own position, whatever the batch.
    let (turns, tokens) =
        if site.kind == Kind::Decoder { (batch.tokens, 1) } else { (1, batch.tokens) };
    for skipped in 0..turns {
        let turn = &Turn { site, skipped, tokens };
        keep(batch, turn)?;
        let bits = fold_queries(batch, turn);
        run(batch, turn, scores.times(Multiplier::power_of_two(bits.cast_signed())))?;
        widen(batch, turn);
    }
    batch.reporter.report(
        (site, Stage::Joined),
        batch.config.query_width(),
        take(&mut &mut *batch.work, batch.tokens * batch.config.query_width()),
        scale,
    );
    Ok(())
}

/// A turn's rows of the work buffer: the heads' outputs, the queries, the keys and the values.
#[inline(never)]
fn divide<'w>(
    (config, batch): (&Config, usize),
    turn: &Turn,
    mut work: &'w mut [i16],
) -> [&'w mut [i16]; 4] {
    let (queries, keys) = (config.query_width(), config.kv_width());
    [queries, queries, keys, keys].map(|width| {
        let mut all = take(&mut work, batch * width);
        take(&mut all, turn.skipped * width);
        take(&mut all, turn.tokens * width)
    })
}

/// Makes the branch's queries, keys and values. Gives the multiplier from a dot product to its score,
/// and the values' scale.
#[inline(never)]
fn project_heads(batch: &mut Batch<'_>, site: Site) -> Result<(Multiplier, Scale), Fault> {
    const PARTS: [(Part, Option<Stage>, Stage); 3] = [
        (Part::Query, Some(Stage::UnrotatedQuery), Stage::Query),
        (Part::Key, Some(Stage::UnrotatedKey), Stage::Key),
        (Part::Value, None, Stage::Value),
    ];
    let Batch { model, config, first, tokens, ref mut reporter, .. } = *batch;
    let [_, parts @ ..] = divide((config, tokens), &Turn { site, skipped: 0, tokens }, batch.work);
    let layer = &mut model.integers(Slot::Block(site, Part::Query))?;
    let (&[scores], angles) = (layer.constants()?, layer.get::<i16>(Role::Table));
    let [keys, values] = batch.caches.of(site);
    let mut ranges = [keys.ranges, values.ranges].into_iter();
    for (&(part, unrotated, stage), to) in PARTS.iter().zip(parts) {
        let width = if part == Part::Query { config.query_width() } else { config.kv_width() };
        if part != Part::Query {
            *layer = model.integers(Slot::Block(site, part))?;
            if let Some(ranges) = ranges.next().filter(|_| first == 0) {
                let ranges = bytemuck::try_cast_slice_mut(ranges).unwrap_or_default();
                copy(ranges, layer.get(Role::Ranges));
            }
        }
        project(layer, (batch.branch.values, tokens), to, batch.scratch)?;
        if let Some(unrotated) = unrotated.filter(|_| model.rotary(site).is_some()) {
            reporter.report((site, unrotated), width, to, layer.scale);
            let mut angles = angles.get(first * config.head_dim..).unwrap_or_default();
            for token in rows(to, width) {
                rotate(token, angles.split_off(..config.head_dim).ok_or(Fault::Damaged)?);
            }
        }
        reporter.report((site, stage), width, to, layer.scale);
    }
    Ok((Multiplier::from_bits(scores), layer.scale))
}

/// Puts a turn's keys and values in the cache.
#[inline(never)]
fn keep(batch: &mut Batch<'_>, turn: &Turn) -> Result<(), Fault> {
    let [_, _, stages @ ..] = divide((batch.config, batch.tokens), turn, batch.work);
    let (width, end) = (batch.config.kv_width(), batch.first + turn.skipped + turn.tokens);
    for (from, mut cache) in stages.into_iter().zip(batch.caches.of(turn.site)) {
        let to = take(&mut cache.bytes, end * width);
        if turn.site.kind == Kind::Decoder {
            narrow_last_row(from, cache.ranges, to);
        } else {
            narrow_columns(Matrix::new(from, turn.tokens, width)?, true, cache.ranges, to);
        }
    }
    Ok(())
}

/// Multiplies a turn's queries by the reaches of their keys, and gives the bits that it dropped to
/// keep them within 16.
#[inline(never)]
fn fold_queries(batch: &mut Batch<'_>, turn: &Turn) -> u32 {
    let [_, queries, ..] = divide((batch.config, batch.tokens), turn, batch.work);
    let [keys, _] = batch.caches.of(turn.site);
    let largest = queries.iter().fold(0, |bits, x| bits | x.unsigned_abs());
    let widest = keys.ranges.iter().fold(0, |bits, range| bits | range.reach);
    let bits =
        (2 * u16::BITS - largest.leading_zeros() - widest.leading_zeros()).saturating_sub(15);
    each_head(batch.config, queries, keys.ranges, &mut |_, head, ranges| {
        head.iter_mut().zip(ranges).for_each(|(x, range)| *x = range.fold(*x, bits));
    });
    bits
}

/// Lets a turn's queries attend to all that is in the cache.
// The stack is deepest under this, so all that can be is done in other frames.
#[inline(never)]
fn run(batch: &mut Batch<'_>, turn: &Turn, scores: Multiplier) -> Result<(), Fault> {
    let [joined, queries, ..] = divide((batch.config, batch.tokens), turn, batch.work);
    let ([keys, values], first) = (batch.caches.of(turn.site), batch.first + turn.skipped);
    let attention = &call(batch.config, (turn, first), queries, [keys.bytes, values.bytes], scores);
    let attention = attention.as_ref().map_err(|&fault| fault)?;
    attention.run(TensorMut::interleaved(joined, attention.output_shape())?, batch.scratch)?;
    batch.reporter.show_weights(attention, (turn.site, first), batch.scratch)
}

#[inline(never)]
fn call<'a>(
    config: &Config,
    (turn, first): (&Turn, usize),
    queries: &'a [i16],
    [keys, values]: [&'a [i8]; 2],
    scores: Multiplier,
) -> Result<Attention<'a, i16>, Fault> {
    let shape = Shape::new(config.kv_heads, first + turn.tokens, config.head_dim);
    let len = shape.rows * config.kv_width();
    let kept = |all: &'a [i8]| Tensor::interleaved(all.get(..len).unwrap_or_default(), shape);
    let queries =
        Tensor::interleaved(queries, Shape::new(config.heads, turn.tokens, config.head_dim))?;
    let window = AttentionRules::unscaled(config, turn.site).window();
    let options = Options::new(scores).window_of(window);
    Ok(Attention::for_queries(queries, kept(keys)?, kept(values)?, options)?)
}

/// Brings a turn's outputs back to the units of the values, or to zero in an ablated head.
#[inline(never)]
fn widen(batch: &mut Batch<'_>, turn: &Turn) {
    let [joined, ..] = divide((batch.config, batch.tokens), turn, batch.work);
    let ([_, values], ablated) = (batch.caches.of(turn.site), batch.model.ablated());
    each_head(batch.config, joined, values.ranges, &mut |index, head, ranges| {
        if ablated.contains(&turn.site.head(index)) {
            head.fill(0);
        } else {
            head.iter_mut().zip(ranges).for_each(|(x, range)| *x = saturate(range.widen(*x)));
        }
    });
}

/// Is given a query head's number, its values, and the ranges of the key-value head that it shares.
type HeadWork<'a> = dyn FnMut(usize, &mut [i16], &[Range]) + 'a;

/// Calls `work` with each query head of each token.
#[inline(never)]
fn each_head(config: &Config, vectors: &mut [i16], ranges: &mut [Range], work: &mut HeadWork<'_>) {
    let group = config.heads.checked_div(config.kv_heads).unwrap_or(0);
    for mut token in rows(vectors, config.query_width()) {
        for (shared, ranges) in rows(ranges, config.head_dim).enumerate() {
            for index in shared * group..(shared + 1) * group {
                work(index, take(&mut token, config.head_dim), ranges);
            }
        }
    }
}
