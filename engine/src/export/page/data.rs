//! What a page's script reads. `page.js` describes the same fields.

use std::ops::Range;

use anyhow::Result;
use attnscope_model::Task;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::export::contents::amounts;
use crate::export::figure::{Opening, details};
use crate::picture::Photo;
use crate::trace::{Attention, Axis, Cell, Lens, Prediction, Signal, Trace, kind_name};

/// A cell takes 16 bits: a share of its map's largest value in so many steps, or one of two marks.
const STEPS: u16 = 0xfffd;
const MISSING: u16 = 0xfffe;
const MASKED: u16 = 0xffff;
/// The pixels along the longer side of a picture.
const PHOTO: usize = 336;

pub fn page(trace: &Trace, attentions: &[&Attention], opening: Opening) -> Result<Value> {
    let Opening { shown, query, key } = opening;
    let (first, lens) = (trace.require(shown.kind)?.at(shown.layer), shown.lens);
    first.check_measure(lens.measure)?;
    // A network's layers of each size are shown as an attention of their own.
    let parts = attentions
        .iter()
        .flat_map(|&it| it.stretches().into_iter().map(move |layers| (it, layers)));
    let parts = Vec::from_iter(parts);
    let opened = parts
        .iter()
        .position(|(it, layers)| it.kind() == shown.kind && layers.contains(&shown.layer));
    let all = parts
        .iter()
        .map(|(it, layers)| attention(trace, &it.at(layers.start), layers.clone(), lens));
    let all = all.collect::<Result<Vec<_>>>()?;
    Ok(json!({
        "model": trace.model,
        "details": details(trace, lens),
        "measure": lens.measure.name(),
        "caveat": lens.measure.caveat(),
        "notes": trace.notes,
        "attentions": all,
        "guesses": guesses(trace),
        "signal": trace.signal.as_ref().map(signal),
        "photo": trace.photo.as_deref().map(photo),
        "opening": {
            "attention": opened,
            "layer": shown.layer - opened.map_or(0, |at| parts[at].1.start),
            "head": shown.head.min(first.heads_under(lens.measure) - 1),
            "query": first.query_axis(lens).index_of(query).unwrap_or(0),
            "key": key.and_then(|key| first.key_axis(lens).index_of(key)),
        },
    }))
}

/// What the model predicts, as a title, and bars of a label, a length and a number.
fn guesses(trace: &Trace) -> Value {
    let is_score = trace.verdict.as_ref().is_some_and(|verdict| !verdict.has_probabilities);
    let bar = |label: &str, p: f32| {
        let text = if is_score { format!("{p:.2}") } else { format!("{:.1}%", 100.0 * p) };
        json!({"label": label, "value": p, "text": text})
    };
    let bars =
        |list: &[Prediction]| Vec::from_iter(list.iter().map(|it| bar(&it.token.text, it.p)));
    let (title, bars) = match (&trace.verdict, trace.blanks.first()) {
        (Some(verdict), _) if verdict.task == Task::Tokens => {
            let tagged = |&at: &usize| {
                let Prediction { token: tag, p } = &verdict.tags[at];
                bar(&format!("{}: {}", trace.tokens()[at].text, tag.text), *p)
            };
            ("Tags", verdict.marked.iter().map(tagged).collect())
        }
        (Some(verdict), _) if verdict.task == Task::Span => ("Answer", bars(&verdict.candidates)),
        (Some(verdict), _) => ("Label", bars(&verdict.candidates)),
        (None, Some(blank)) => ("Masked word", bars(&blank.candidates)),
        (None, None) => ("Next token", bars(&trace.next)),
    };
    json!({"title": title, "bars": bars})
}

fn attention(
    trace: &Trace,
    attention: &Attention,
    layers: Range<usize>,
    lens: Lens,
) -> Result<Value> {
    let (mut cells, mut peaks) = (Vec::new(), Vec::new());
    for map in layers.clone().flat_map(|layer| amounts(attention, layer, lens)) {
        let map = map?;
        peaks.push(map.max());
        for query in 0..map.queries().len() {
            cells.extend((0..map.keys().len()).flat_map(|key| {
                u16::to_le_bytes(match map.cell(query, key) {
                    Cell::Value(value) => (value / map.max() * f32::from(STEPS)).round() as u16,
                    Cell::Masked => MASKED,
                    Cell::Missing => MISSING,
                })
            }));
        }
    }
    let (queries, keys) = (attention.query_axis(lens), attention.key_axis(lens));
    Ok(json!({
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
        "heads": attention.heads_under(lens.measure),
        "queries": tokens(&queries),
        "keys": tokens(&keys),
        "peaks": peaks,
        "cells": STANDARD.encode(cells),
    }))
}

fn tokens(axis: &Axis) -> Value {
    let tokens = axis.labels().iter().zip(axis.names()).enumerate();
    let described = tokens.map(|(index, (token, name))| {
        json!({
            "text": token.text,
            "name": name,
            "index": axis.span(index).start,
            "spaced": token.space_before,
            "special": token.special,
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
