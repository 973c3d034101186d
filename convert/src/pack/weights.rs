//! Converts a checkpoint's weights to an image's tensors.

use attnscope_kernel::{Weights, f16};
use attnscope_model::internal::{self, Columns, Element, Parameter, Shape, Slot};
use attnscope_model::{Checkpoint, Config, Error};

use super::error::PackError;
use super::options::Precision;
use crate::image::writer::{Placed, Tensors};

/// Every parameter that `config` calls for. The tables of words keep only the rows in `kept`.
pub(super) fn convert(
    checkpoint: &Checkpoint,
    config: &Config,
    kept: &[u32],
    precision: Precision,
) -> Result<Tensors, PackError> {
    let model = checkpoint.model();
    let mut tensors = Tensors::new(match precision {
        Precision::F16 => Element::F16,
        Precision::F32 => Element::F32,
        Precision::Int8 => return Err(PackError::Uncalibrated),
    });
    let mut embedding = (Vec::new(), 0);
    for slot in Slot::all(config) {
        let (Some(shape), Ok(parameter)) = (slot.shape(config), internal::parameter(&model, slot))
        else {
            continue;
        };
        let rows: Vec<usize> = match slot {
            Slot::Tokens | Slot::Unembedding => kept.iter().map(|&id| id as usize).collect(),
            _ => (0..shape.rows).collect(),
        };
        let (values, bias) = select(parameter, shape, &rows)?;
        let name = internal::module_name(checkpoint, slot);
        let mut append =
            |values: &[f32]| encode(&name, values, precision).map(|bytes| tensors.append(&bytes));
        let tied = slot == Slot::Unembedding && values == embedding.0;
        let weight = if tied { embedding.1 } else { append(&values)? };
        let bias = bias.as_deref().map(append).transpose()?;
        tensors.placed.push(Placed { slot, shape, weight, bias });
        if slot == Slot::Tokens {
            embedding = (values, weight);
        }
    }
    Ok(tensors)
}

/// Some rows of a parameter: its weight as `[outputs, inputs]`, and its bias.
fn select(
    parameter: Parameter<'_>,
    Shape { cols, .. }: Shape,
    rows: &[usize],
) -> Result<(Vec<f32>, Option<Vec<f32>>), Error> {
    let read = |weights: Weights<'_>| {
        let mut values = vec![0.0; weights.len()];
        weights.read(&mut values).map(|()| values)
    };
    let (first, row_stride, col_stride) = match parameter.transposed {
        Some(Columns { first, of }) => (first, 1, of),
        None => (0, cols, 1),
    };
    let (weight, bias) = (read(parameter.weight)?, parameter.bias.map(read).transpose()?);
    let places = rows
        .iter()
        .flat_map(|row| (0..cols).map(move |col| (first + row) * row_stride + col * col_stride));
    let bias = bias.map(|bias| rows.iter().map(|row| bias[first + row]).collect());
    Ok((places.map(|place| weight[place]).collect(), bias))
}

pub(super) fn encode(
    name: &str,
    values: &[f32],
    precision: Precision,
) -> Result<Vec<u8>, PackError> {
    let mut bytes = Vec::new();
    for &value in values {
        match precision {
            Precision::F16 => match f16::from_f32(value) {
                narrow if narrow.is_finite() => bytes.extend(narrow.to_le_bytes()),
                _ => return Err(PackError::Range { tensor: name.into(), value }),
            },
            _ if value.is_finite() => bytes.extend(value.to_le_bytes()),
            _ => return Err(PackError::NotFinite { tensor: name.into(), value }),
        }
    }
    Ok(bytes)
}
