//! What a page's script reads. `script/data.js` describes the same fields.

use std::ops::Range;

use anyhow::Result;
use attnscope_model::Task;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use super::cells::{Cells, Mean};
use super::rows::{held, most_rows, reply_start};
use super::typed::typed;
use crate::export::contents::{amounts, named, sizes};
use crate::export::figure::{Opening, details};
use crate::picture::Photo;
use crate::trace::{
    Attention, Axis, Kind, Lens, Measure, Prediction, Signal, Trace, kind_name, names,
};

/// The pixels along the longer side of a picture.
const PHOTO: usize = 336;
/// The most tokens of a text that a page opens with a map for.
const SHORT: usize = 64;

/// Whether a page shows `attention` as running text, and its map only when asked.
pub fn reads_as_text(trace: &Trace, attention: &Attention) -> bool {
    let is_chat = trace.request.as_ref().is_some_and(|request| request.chat);
    let is_long = attention.keys().len().max(attention.queries().len()) > SHORT;
    trace.photo.is_none() && trace.signal.is_none() && (is_long || is_chat)
}

pub fn page(trace: &Trace, opening: Opening, on_mean: bool) -> Result<Value> {
    let Opening { shown, query, key } = opening;
    let (first, lens) = (trace.require(shown.kind)?.at(shown.layer), shown.lens);
    // A network's layers of each size are shown as an attention of their own.
    let parts = named(trace, lens)?
        .into_iter()
        .flat_map(|(_, it)| it.stretches().into_iter().map(move |layers| (it, layers)));
    let parts = Vec::from_iter(parts);
    first.check_measure(lens.measure)?;
    let opened = parts
        .iter()
        .position(|(it, layers)| it.kind() == shown.kind && layers.contains(&shown.layer));
    let part_sizes = parts.iter().map(|(it, layers)| {
        let [heads, queries, keys] = sizes(it, layers.start, lens);
        [layers.len() * heads, queries, keys]
    });
    let most = most_rows(trace, &Vec::from_iter(part_sizes));
    let axis = first.query_axis(lens);
    // A token that is hidden gives way to the nearest before it.
    let row = (0..=query).rev().find_map(|token| axis.index_of(token)).unwrap_or(0);
    let all = parts.iter().map(|(it, layers)| {
        let it = it.at(layers.start);
        let chosen = if it.queries() == first.queries() { row } else { 0 };
        attention(trace, &it, layers.clone(), lens, most, chosen)
    });
    let all = all.collect::<Result<Vec<_>>>()?;
    Ok(json!({
        "model": trace.model,
        "details": details(trace, lens),
        "measure": lens.measure.name(),
        "caveat": lens.measure.caveat(),
        "notes": trace.notes,
        "attentions": all,
        "guesses": guesses(trace),
        "blanks": blanks(trace),
        "signal": trace.signal.as_ref().map(signal),
        "photo": trace.photo.as_deref().map(photo),
        "opening": {
            "attention": opened,
            "layer": shown.layer - opened.map_or(0, |at| parts[at].1.start),
            "head": shown.head.min(first.heads_under(lens.measure) - 1),
            "mean": on_mean,
            "query": row,
            "key": key.and_then(|key| first.key_axis(lens).index_of(key)),
        },
    }))
}

/// A label, a length and a number.
fn bar(trace: &Trace, label: &str, p: f32) -> Value {
    let is_score = trace.verdict.as_ref().is_some_and(|verdict| !verdict.has_probabilities);
    let text = if is_score { format!("{p:.2}") } else { format!("{:.1}%", 100.0 * p) };
    json!({"label": label, "value": p, "text": text})
}

fn bars(trace: &Trace, list: &[Prediction]) -> Vec<Value> {
    list.iter().map(|it| bar(trace, &it.token.text, it.p)).collect()
}

/// What the model predicts for the whole text, as a title and bars.
fn guesses(trace: &Trace) -> Value {
    let Some(verdict) = &trace.verdict else {
        return json!({"title": "After the last token comes", "bars": bars(trace, &trace.next)});
    };
    let tagged = |&at: &usize| {
        let Prediction { token: tag, p } = &verdict.tags[at];
        bar(trace, &format!("{}: {}", trace.tokens()[at].text, tag.text), *p)
    };
    let (title, bars) = match verdict.task {
        Task::Tokens => ("Tags", verdict.marked.iter().map(tagged).collect()),
        Task::Span => ("Answer", bars(trace, &verdict.candidates)),
        _ => ("Label", bars(trace, &verdict.candidates)),
    };
    json!({"title": title, "bars": bars})
}

/// The guesses at each `[MASK]`.
fn blanks(trace: &Trace) -> Vec<Value> {
    let names = names(trace.tokens());
    let each = trace.blanks.iter().map(|blank| {
        json!({
            "title": "Guesses for",
            "token": names.get(blank.position),
            "index": blank.position,
            "bars": bars(trace, &blank.candidates),
        })
    });
    each.collect()
}

/// Some `layers` of `attention`, with up to `most` rows of each head, among them the `chosen` one.
fn attention(
    trace: &Trace,
    attention: &Attention,
    layers: Range<usize>,
    lens: Lens,
    most: usize,
    chosen: usize,
) -> Result<Value> {
    let (queries, keys) = (attention.query_axis(lens), attention.key_axis(lens));
    let (count, heads) = (queries.labels().len(), attention.heads_under(lens.measure));
    let reply = reply_start(trace, attention)
        .and_then(|start| (start..attention.queries().len()).find_map(|it| queries.index_of(it)));
    let rows = held(count, most, chosen, reply);
    let is_rollout = lens.measure == Measure::Rollout;
    let has_mean = rows.len() < count || (!is_rollout && layers.len() * heads > 1);

    let (mut cells, mut mean) = (Cells::new(rows), Mean::new(count, keys.labels().len()));
    for layer in layers.clone() {
        for map in amounts(attention, layer, lens) {
            let map = map?;
            cells.push(&map);
            // The last layer's rollout already sums up the others.
            if has_mean && (!is_rollout || layer + 1 == layers.end) {
                mean.push(&map);
            }
        }
    }

    let source = trace.request.as_ref().map_or(String::new(), |request| match &request.pair {
        Some(pair) => format!("{} {pair}", request.text),
        None => request.text.clone(),
    });
    // The tokens of an encoder-decoder's decoder come from another text.
    let is_primary = attention.kind() == trace.primary().kind();
    let source_if = |is_input: bool| if is_input { &*source } else { "" };
    let omitted = attention.keys().iter().enumerate().filter(|it| keys.index_of(it.0).is_none());
    let mut described = json!({
        "kind": kind_name(attention.kind()),
        "name": match (attention.is_even(), layers.len()) {
            (true, _) => kind_name(attention.kind()).into(),
            (false, 1) => format!("layer {}", layers.start),
            (false, _) => format!("layers {} to {}", layers.start, layers.end - 1),
        },
        "first": layers.start,
        "layers": layers.len(),
        "timed": trace.signal_under(attention).is_some(),
        "pictured": trace.photo_under(attention).is_some(),
        "long": reads_as_text(trace, attention),
        "heads": heads,
        "queries": tokens(&queries, source_if(is_primary)),
        "keys": tokens(&keys, source_if(is_primary || attention.kind() == Kind::Cross)),
        "reply": reply,
        "absent": Vec::from_iter(omitted.map(|(_, token)| &token.text)),
        "mean": has_mean.then(|| mean.cells().to_json()),
    });
    if let (Value::Object(fields), Value::Object(more)) = (&mut described, cells.to_json()) {
        fields.extend(more);
    }
    Ok(described)
}

fn tokens(axis: &Axis, source: &str) -> Value {
    let tokens = axis.labels().iter().zip(axis.names()).zip(typed(axis.labels(), source));
    let described = tokens.enumerate().map(|(index, ((token, name), typed))| {
        json!({
            "text": typed.text,
            "gap": typed.gap,
            "name": name,
            "index": axis.span(index).start,
            "special": token.special,
            "unknown": (["[UNK]", "<unk>"].into_iter().find(|&it| token.piece.contains(it))),
            "unseen": token.unseen,
            "span": [token.span.start, token.span.end],
        })
    });
    described.collect()
}

fn photo(photo @ Photo { rows, columns, .. }: &Photo) -> Value {
    let size @ [width, height] = photo.bitmap.size_within([PHOTO; 2]);
    let pixels = STANDARD.encode(photo.resized(size).pixels.as_flattened());
    json!({"width": width, "height": height, "pixels": pixels, "rows": rows, "columns": columns})
}

fn signal(signal: &Signal) -> Value {
    let channel = |channel| Vec::from_iter(signal.channel(channel));
    json!({
        "channels": Vec::from_iter((0..signal.frames.width).map(channel)),
        "outputs": Vec::from_iter(signal.outputs.values.chunks(signal.outputs.width.max(1))),
    })
}
