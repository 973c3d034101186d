//! What an export of every head holds.

use anyhow::{Context, Result, ensure};

use crate::tensors::check_size;
use crate::trace::{Attention, Kind, Lens, Map, Trace};

/// The attentions that `lens` applies to, under their names in a file. The first must be one.
pub(super) fn named(trace: &Trace, lens: Lens) -> Result<Vec<(&'static str, &Attention)>> {
    trace.primary().check_measure(lens.measure)?;
    let name = |(index, attention): (usize, &Attention)| match (index, attention.kind()) {
        (0, _) => "attention",
        (_, Kind::Cross) => "cross_attention",
        _ => "decoder_attention",
    };
    let all = trace.attentions().iter().enumerate().map(|entry| (name(entry), entry.1));
    Ok(all.filter(|(_, attention)| attention.check_measure(lens.measure).is_ok()).collect())
}

/// Fails, from its sizes alone, if `trace` has too many weights to export them all as data.
pub fn check_data(trace: &Trace) -> Result<()> {
    let sizes = |it: &Attention| bounds(it, Lens::default());
    (trace.attentions().iter().try_for_each(|it| check_size("the attention", &sizes(it))))
        .context("cannot export every head; save fewer, or export one as .csv or .svg")
}

/// One layer's `[heads, queries, keys]` through `lens`.
pub(super) fn sizes(attention: &Attention, layer: usize, lens: Lens) -> [usize; 3] {
    let own = attention.at(layer);
    let [queries, keys] =
        [own.query_axis(lens), own.key_axis(lens)].map(|axis| axis.labels().len());
    [own.heads_under(lens.measure), queries, keys]
}

/// The least `[layers, heads, queries, keys]` that holds every layer.
pub(super) fn bounds(attention: &Attention, lens: Lens) -> [usize; 4] {
    let all =
        Vec::from_iter(attention.stretches().iter().map(|it| sizes(attention, it.start, lens)));
    let most = |axis: usize| all.iter().map(|sizes| sizes[axis]).max().unwrap_or(0);
    [attention.layers(), most(0), most(1), most(2)]
}

/// The maps of one layer, head by head.
pub(super) fn maps(
    attention: &Attention,
    layer: usize,
    lens: Lens,
) -> impl Iterator<Item = Result<Map>> {
    (0..attention.at(layer).heads_under(lens.measure))
        .map(move |head| attention.map(layer, head, lens))
}

/// The same, for a picture of every head, whose colours run from 0 up.
pub(super) fn amounts(
    attention: &Attention,
    layer: usize,
    lens: Lens,
) -> impl Iterator<Item = Result<Map>> {
    maps(attention, layer, lens).enumerate().map(move |(head, map)| {
        let map = map?;
        ensure!(
            !map.has_negatives(),
            "head {layer}.{head} has negative values, which a picture of every head cannot show; \
             save the weights after the softmax, or export one head as .svg or .csv"
        );
        Ok(map)
    })
}
