//! Every head as one tensor.

use std::io::Write;

use anyhow::Result;
use safetensors::Dtype;
use serde_json::Value;

use super::contents::{bounds, maps, named};
use super::json::description;
use crate::tensors::{Entry, write_header, write_values};
use crate::trace::{Lens, Trace};

/// Writes `ids` and each attention as `[layers, heads, queries, keys]`. The JSON export's other
/// fields go in the metadata. A masked cell is 0, and a missing row is NaN. A layer that is smaller
/// than others is padded with zeros.
pub fn safetensors(out: &mut dyn Write, trace: &Trace, lens: Lens) -> Result<()> {
    let attentions = named(trace, lens)?;
    let keys = trace.primary().key_axis(lens);
    let mut entries: Vec<Entry> = vec![("ids", Dtype::I64, vec![keys.labels().len()])];
    for (name, attention) in &attentions {
        entries.push((name, Dtype::F32, bounds(attention, lens).to_vec()));
    }
    let as_text = |(key, value)| match value {
        Value::String(text) => (key, text),
        other => (key, other.to_string()),
    };
    let fields: Vec<_> = description(trace, lens)?.into_iter().map(as_text).collect();
    let metadata: Vec<_> = fields.iter().map(|(key, text)| (*key, text.as_str())).collect();
    write_header(out, &entries, &metadata)?;

    for token in keys.labels() {
        out.write_all(&i64::from(token.id).to_le_bytes())?;
    }
    for (_, attention) in attentions {
        let [layers, heads, queries, keys] = bounds(attention, lens);
        let zeros = |out: &mut dyn Write, count| write_values(out, &vec![0.0; count]);
        for layer in 0..layers {
            let mut left = heads;
            for map in maps(attention, layer, lens) {
                let map = map?;
                let missing = vec![f32::NAN; map.keys().len()];
                for query in 0..map.queries().len() {
                    write_values(out, map.row(query).unwrap_or(&missing))?;
                    zeros(out, keys - missing.len())?;
                }
                zeros(out, (queries - map.queries().len()) * keys)?;
                left -= 1;
            }
            zeros(out, left * queries * keys)?;
        }
    }
    Ok(())
}
