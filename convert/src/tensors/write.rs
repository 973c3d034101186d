//! Writes a header first and the elements afterwards, so that no tensor need be whole in memory.

use std::io::Write;

use anyhow::{Result, ensure};
use safetensors::Dtype;
use serde_json::{Map, Value, json};

use super::read::MAX_HEADER;
use super::tensor::Tensor;

/// The version that every safetensors file of ours states in its metadata.
const VERSION: &str = "1";

/// The `producer` in its metadata, by which a later run knows that it may replace the file.
pub const PRODUCER: &str = "attnscope";

/// A tensor's name, element type and shape.
pub type Entry<'a> = (&'a str, Dtype, Vec<usize>);

/// Starts a file. The elements of `entries` must follow, in that order.
pub fn write_header(
    out: &mut dyn Write,
    entries: &[Entry],
    metadata: &[(&str, &str)],
) -> Result<()> {
    let metadata = [("version", VERSION), ("producer", PRODUCER)].iter().chain(metadata);
    let metadata: Map<_, _> = metadata.map(|&(key, value)| (key.into(), value.into())).collect();
    let mut header = Map::from_iter([("__metadata__".to_owned(), Value::Object(metadata))]);
    let mut end = 0;
    for (name, dtype, shape) in entries {
        let start = end;
        end +=
            shape.iter().map(|&size| size as u64).product::<u64>() * (dtype.bitsize() as u64 / 8);
        let entry = json!({"dtype": dtype, "shape": shape, "data_offsets": [start, end]});
        header.insert((*name).to_owned(), entry);
    }
    let mut header = serde_json::to_vec(&header)?;
    header.resize(header.len().next_multiple_of(8), b' ');
    ensure!(
        header.len() as u64 <= MAX_HEADER,
        "its header would have {} bytes, and the limit of safetensors is {MAX_HEADER}",
        header.len()
    );
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    Ok(out.write_all(&header)?)
}

/// Writes the next elements of an f32 tensor.
pub fn write_values(out: &mut dyn Write, values: &[f32]) -> Result<()> {
    for chunk in values.chunks(1 << 14) {
        let bytes: Vec<[u8; 4]> = chunk.iter().map(|value| value.to_le_bytes()).collect();
        out.write_all(bytes.as_flattened())?;
    }
    Ok(())
}

/// Writes a whole file of f32 tensors.
pub fn write(
    out: &mut dyn Write,
    tensors: &[(&str, &Tensor)],
    metadata: &[(&str, &str)],
) -> Result<()> {
    let mut entries = Vec::new();
    for (name, Tensor { shape, values }) in tensors {
        let count = values.len();
        ensure!(shape.iter().product::<usize>() == count, "{name} {shape:?} has {count} elements");
        entries.push((*name, Dtype::F32, shape.clone()));
    }
    write_header(out, &entries, metadata)?;
    tensors.iter().try_for_each(|(_, tensor)| write_values(out, &tensor.values))
}
