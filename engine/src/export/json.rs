//! Every head as nested JSON arrays.

use std::io::Write;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::VERSION;
use super::contents::{maps, named};
use super::context::context;
use crate::trace::{Kind, Lens, Prediction, Task, Token, Trace};

/// Writes a whole trace. A masked cell is 0, and a missing row is `null`.
pub fn json(out: &mut dyn Write, trace: &Trace, lens: Lens) -> Result<()> {
    let attentions = named(trace, lens)?;
    write!(out, "{{\"version\":{VERSION}")?;
    for (key, value) in description(trace, lens)? {
        write!(out, ",\n\"{key}\":{value}")?;
    }
    for (name, attention) in attentions {
        write!(out, ",\n\"{name}\":")?;
        list(out, 0..attention.layers(), |out, layer| {
            list(out, maps(attention, layer, lens), |out, map| {
                let map = map?;
                let rows: Vec<_> = (0..map.queries().len()).map(|query| map.row(query)).collect();
                writeln!(out)?;
                Ok(serde_json::to_writer(out, &rows)?)
            })
        })?;
    }
    Ok(writeln!(out, "}}")?)
}

fn list<T>(
    out: &mut dyn Write,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut dyn Write, T) -> Result<()>,
) -> Result<()> {
    write!(out, "[")?;
    for (index, item) in items.enumerate() {
        write!(out, "{}", if index == 0 { "" } else { "," })?;
        write(out, item)?;
    }
    Ok(write!(out, "]")?)
}

/// All but the attention.
pub(super) fn description(trace: &Trace, lens: Lens) -> Result<Vec<(&'static str, Value)>> {
    let texts = |tokens: &[Token]| tokens.iter().map(|token| &*token.text).collect::<Value>();
    let ids = |tokens: &[Token]| tokens.iter().map(|token| token.id).collect::<Value>();
    let (queries, keys) = (trace.primary().query_axis(lens), trace.primary().key_axis(lens));
    let mut fields = vec![
        ("model", json!(trace.model)),
        ("measure", json!(lens.measure.name())),
        ("tokens", texts(keys.labels())),
        ("pieces", keys.labels().iter().map(|token| &*token.piece).collect()),
        ("ids", ids(keys.labels())),
    ];
    if queries.labels() != keys.labels() {
        fields.push(("query_tokens", texts(queries.labels())));
    }
    if let (Some(decoder), Some(_)) = (trace.attention(Kind::Decoder), trace.attention(Kind::Cross))
    {
        let tokens = decoder.query_axis(lens);
        fields.push(("decoder_tokens", texts(tokens.labels())));
        fields.push(("decoder_ids", ids(tokens.labels())));
    }
    if let Some(signal) = &trace.signal {
        let by_token = || json!(Vec::from_iter(signal.outputs.values.chunks(signal.outputs.width)));
        let spans = keys.labels().iter().map(|token| json!([token.span.start, token.span.end]));
        fields.push(("window", json!(signal.window)));
        fields.push(("windows", json!(signal.windows)));
        fields.push(("input", signal.frames.values.chunks(signal.frames.width.max(1)).collect()));
        fields.push(("frames", spans.collect()));
        fields.push((
            "output",
            if signal.is_by_token() { by_token() } else { json!(signal.scores(0)) },
        ));
    }
    if let Some(photo) = &trace.photo {
        fields.push(("grid", json!([photo.rows, photo.columns])));
    }
    if !trace.next.is_empty() {
        fields.push(("next", candidates(&trace.next)));
    }
    if !trace.blanks.is_empty() {
        let blanks = trace.blanks.iter().map(|blank| {
            json!({"position": blank.position, "candidates": candidates(&blank.candidates)})
        });
        fields.push(("masks", blanks.collect()));
    }
    if let Some(verdict) = &trace.verdict {
        fields.push(("labels", verdict.labels.iter().map(|label| &*label.piece).collect()));
        let rows = || verdict.rows().collect::<Vec<_>>();
        let logits = if verdict.task == Task::Text { json!(verdict.logits) } else { json!(rows()) };
        fields.push(("logits", logits));
        if verdict.task == Task::Span {
            fields.push(("answers", candidates(&verdict.candidates)));
        }
    }
    fields.extend(context(trace, lens)?);
    Ok(fields)
}

fn candidates(predictions: &[Prediction]) -> Value {
    #[derive(Serialize)]
    struct Candidate<'a> {
        id: u32,
        token: &'a str,
        p: f32,
    }
    let all = predictions.iter().map(|Prediction { token, p }| Candidate {
        id: token.id,
        token: &token.text,
        p: *p,
    });
    json!(all.collect::<Vec<_>>())
}
