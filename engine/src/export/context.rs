//! The fields that let an export open as it was. Each is written only where it says something.

use anyhow::Result;
use attnscope_model::Scoring;
use serde_json::{Map, Value, json};

use super::contents::{named, sizes};
use super::masks::Masks;
use crate::trace::{Axis, Kind, Lens, Task, Trace, looks_special};

pub(super) fn context(trace: &Trace, lens: Lens) -> Result<Vec<(&'static str, Value)>> {
    let (queries, keys) = (trace.primary().query_axis(lens), trace.primary().key_axis(lens));
    let mut fields = Vec::new();
    let mut add = |name, value: Option<Value>| fields.extend(value.map(|value| (name, value)));

    let changes = trace.changes();
    add("ablated", (!changes.ablated.is_empty()).then(|| json!(changes.ablated)));
    add("no_positions", changes.no_positions.then_some(json!(true)));
    add("special", special(&keys));
    let primary = trace.primary();
    let each = (0..primary.layers()).map(|layer| json!(sizes(primary, layer, lens)));
    add("sizes", (!primary.is_even()).then(|| each.collect()));
    add(
        "out_of_range",
        trace.signal.as_ref().and_then(|it| it.out_of_range.clone()).map(Value::from),
    );
    if let Some(decoder) = trace.attentions().iter().skip(1).find(|it| it.kind() == Kind::Decoder) {
        add("decoder_special", special(&decoder.query_axis(lens)));
    }

    let (mut visible, mut masked) = (Map::new(), Map::new());
    for (name, attention) in named(trace, lens)? {
        let Masks { ranges, bitmaps } = Masks::of(attention, lens)?;
        visible.extend(ranges.iter().any(Option::is_some).then(|| (name.into(), json!(ranges))));
        masked.extend(bitmaps.iter().any(Option::is_some).then(|| (name.into(), json!(bitmaps))));
    }
    add("visible", (!visible.is_empty()).then(|| visible.into()));
    add("masked", (!masked.is_empty()).then(|| masked.into()));

    let count = keys.labels().len();
    let is_by_token = !trace.blanks.is_empty()
        || trace.signal.as_ref().is_some_and(|signal| signal.is_by_token())
        || trace.verdict.as_ref().is_some_and(|verdict| verdict.task != Task::Text);
    let positions = || (0..count).map(|index| keys.span(index).start).collect();
    add("positions", (is_by_token && count < trace.tokens().len()).then(positions));

    match trace.verdict.as_deref() {
        Some(verdict) if verdict.task == Task::Text => {
            let scoring = match verdict.scoring {
                Scoring::Softmax => Some("softmax"),
                Scoring::Sigmoid => Some("sigmoid"),
                _ => None,
            };
            add("scoring", scoring.map(Value::from));
            add(
                "read_token",
                verdict.position.and_then(|at| queries.index_of(at)).map(Value::from),
            );
        }
        Some(verdict) if verdict.task == Task::Span => {
            let mut marked =
                Vec::from_iter(verdict.marked.iter().filter_map(|&at| keys.index_of(at)));
            marked.dedup();
            add("answer_tokens", Some(json!(marked)));
        }
        _ => {}
    }
    Ok(fields)
}

/// Which tokens are special, unless their spellings show it.
fn special(axis: &Axis) -> Option<Value> {
    let tokens = axis.labels();
    let is_plain = tokens.iter().all(|token| token.special == looks_special(&token.piece));
    (!is_plain).then(|| (0..tokens.len()).filter(|&at| tokens[at].special).collect())
}
