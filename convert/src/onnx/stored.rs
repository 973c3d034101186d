//! The tensors that a file holds: initializers, and the values of attributes.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use safetensors::Dtype;

use super::file;
use super::wire::fields::{entry, tensor};
use super::wire::{DAMAGED, Message};
use crate::graph::limits::MAX_RANK;
use crate::graph::{Graph, Id, Tensor};

pub const QUANTISED: &str =
    "the graph is already quantised; export it in floats, and convert that with --store int8";

/// The type that a `TensorProto.DataType` stands for.
pub fn dtype(code: i64) -> Result<Dtype> {
    Ok(match code {
        1 => Dtype::F32,
        2 => Dtype::U8,
        3 => Dtype::I8,
        4 => Dtype::U16,
        5 => Dtype::I16,
        6 => Dtype::I32,
        7 => Dtype::I64,
        9 => Dtype::BOOL,
        10 => Dtype::F16,
        11 => Dtype::F64,
        12 => Dtype::U32,
        13 => Dtype::U64,
        16 => Dtype::BF16,
        8 => bail!("it holds texts; turn them into token ids before the network"),
        14 | 15 => bail!("it holds complex numbers; keep the real and imaginary parts apart"),
        17.. => bail!(QUANTISED),
        _ => bail!("its type, {code}, is not one of ONNX's"),
    })
}

/// Adds a tensor to the graph. `model` is the file that it is from, if there is one.
pub fn load(graph: &mut Graph, stored: Message<'_>, model: Option<&Path>) -> Result<Id> {
    let dtype = dtype(stored.integer(tensor::TYPE).unwrap_or(0))?;
    let shape = stored.integers(tensor::SHAPE).take(MAX_RANK + 1).map(usize::try_from);
    let shape: Vec<_> = shape.collect::<Result<_, _>>().ok().context(DAMAGED)?;
    let (count, width) = (graph.room_for(&shape)?, dtype.bitsize() / 8);
    let integers = |field| {
        let values = stored.integers(field).take(count + 1);
        values.flat_map(|value| value.to_le_bytes().into_iter().take(width)).collect()
    };
    let bytes: Cow<'_, [u8]> = match (stored.bytes(tensor::RAW).last(), dtype) {
        _ if stored.integer(tensor::LOCATION) == Some(1) => {
            external(stored, model, (count * width) as u64)?.into()
        }
        (Some(raw), _) => raw.into(),
        (None, Dtype::F32) => stored.bytes(tensor::FLOATS).flatten().copied().collect(),
        (None, Dtype::F64) => stored.bytes(tensor::DOUBLES).flatten().copied().collect(),
        (None, Dtype::I64) => integers(tensor::INT64S),
        (None, Dtype::U32 | Dtype::U64) => integers(tensor::UINT64S),
        (None, _) => integers(tensor::INT32S),
    };
    Ok(graph.constant(Tensor::from_bytes(dtype, &shape, &bytes)?))
}

fn external(stored: Message<'_>, model: Option<&Path>, needed: u64) -> Result<Vec<u8>> {
    let (mut location, mut offset, mut length) = ("", 0, needed);
    for entry in stored.children(tensor::EXTERNAL) {
        let entry = entry?;
        let value = entry.text(entry::VALUE)?;
        match entry.text(entry::KEY)? {
            "location" => location = value,
            "offset" => offset = value.parse().ok().context(DAMAGED)?,
            "length" => length = value.parse().ok().context(DAMAGED)?,
            _ => {}
        }
    }
    ensure!(length == needed, "it has {length} bytes of external data, and needs {needed}");
    let model = model.context("it has external data, and no folder to find that in")?;
    file::external(model, location, offset, length)
}
