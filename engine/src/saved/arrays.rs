//! Finds the weights and their labels in NumPy's files and in safetensors.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::tensors::npy::{Archive, Header, Kind};
use serde_json::Value;

use super::contents::{Array, Contents, Description, NO_PICKLES};
use super::names::BY_TEXT;
use super::shape::MAX_LAYERS;
use crate::tensors::TensorFile;

fn header_of_weights(file: &mut dyn Read) -> Result<Header> {
    let header = Header::read(file)?;
    ensure!(header.kind() != Kind::Pickle, "it holds Python objects, as a pickle; {NO_PICKLES}");
    Ok(header)
}

/// One array or, where `np.save` was called several times on an open file, one for each layer.
pub fn npy(mut file: File) -> Result<Contents<'static>> {
    let (size, mut arrays) = (file.metadata()?.len(), Vec::new());
    while file.stream_position()? < size {
        ensure!(
            arrays.len() < MAX_LAYERS,
            "it has more than {MAX_LAYERS} arrays, which is the limit"
        );
        let header = header_of_weights(&mut file)
            .with_context(|| format!("in its array {}", arrays.len() + 1))?;
        let start = file.stream_position()?;
        let end = start.saturating_add(header.float_bytes()?);
        ensure!(end <= size, "it is cut short: it has {size} of {end} bytes");
        file.seek(SeekFrom::Start(end))?;
        arrays.push((header, start));
    }
    let shapes = Vec::from_iter(arrays.iter().map(|(header, _)| &header.shape[..]));
    let shape = stacked(&shapes)?;
    Ok(Contents::new(Array::new(shape, move || {
        let mut values = Vec::new();
        for (header, start) in arrays {
            file.seek(SeekFrom::Start(start))?;
            let layer = header.floats(&mut file)?;
            if values.is_empty() {
                values = layer;
            } else {
                values.try_reserve_exact(layer.len())?;
                values.extend(layer);
            }
        }
        Ok(values)
    })))
}

/// The shape of several layers together. It has a batch, so that no axis is in doubt.
fn stacked(shapes: &[&[usize]]) -> Result<Vec<usize>> {
    let (layers, first) = (shapes.len(), *shapes.first().context("it is empty")?);
    let other = shapes.iter().find(|&&shape| shape != first);
    match (first, other) {
        _ if layers == 1 => Ok(first.to_vec()),
        ([_, _, _], None) => Ok([&[layers, 1], first].concat()),
        ([_, _, _, _], None) => Ok([&[layers], first].concat()),
        _ => bail!(
            "it has {layers} arrays, such as {first:?} and {:?}; several arrays must be layers of \
             one shape, [heads, queries, keys]",
            other.unwrap_or(&first)
        ),
    }
}

/// `has_labels` says that the keys are labelled from elsewhere, and `item` which text is shown.
pub fn npz(archive: &Archive, has_labels: bool, item: Option<usize>) -> Result<Contents<'_>> {
    ensure!(!archive.is_pickle(), "it is a pickle, as torch.save writes; {NO_PICKLES}");
    let mut contents = Contents::find(archive.names(), |name| {
        let mut file = archive.open(name)?.context("it has no such array")?;
        let header = header_of_weights(&mut file)?;
        Ok(Array::new(header.shape.clone(), move || header.floats(&mut file)))
    })?;
    let shape = |name| Some(Header::read(&mut archive.open(name).ok()??).ok()?.shape);
    contents.texts = texts(BY_TEXT.into_iter().filter_map(shape));

    let labels = |name| {
        let Some(mut file) = archive.open(name)? else { return Ok(None) };
        let header = Header::read(&mut file)?;
        ensure!(
            header.kind() != Kind::Pickle,
            "its {name} are a pickle, which is never read; save np.array({name}, dtype=str), or \
             label the keys with --tokens"
        );
        let texts = header.texts(&mut file).with_context(|| format!("cannot read its {name}"))?;
        Ok(Some(match header.shape[..] {
            [rows, width] if rows > 1 && width > 0 => {
                texts.chunks(width).nth(item.unwrap_or(0)).unwrap_or_default().to_vec()
            }
            _ => texts,
        }))
    };
    let about = &mut contents.description;
    if !has_labels {
        about.tokens = labels("tokens")?.or(labels("encoder_tokens")?).or(labels("key_tokens")?);
    }
    about.query_tokens = labels("query_tokens")?;
    about.decoder_tokens = labels("decoder_tokens")?;
    Ok(contents)
}

/// How many texts a tokenizer's arrays of these `shapes` are for, if they say.
fn texts(mut shapes: impl Iterator<Item = Vec<usize>>) -> Option<usize> {
    shapes.find(|shape| shape.len() == 2).map(|shape| shape[0])
}

pub fn safetensors(file: &TensorFile) -> Result<Contents<'_>> {
    let contents = Contents::find(&file.names(), |name| {
        let (shape, name) = (file.require_shape(name)?.to_vec(), name.to_owned());
        Ok(Array::new(shape, move || Ok(file.require(&name)?.values)))
    })?;
    // The metadata holds the fields of a JSON export, with all but the texts written as JSON.
    let text = |key| Some(Ok((key, Value::from(file.metadata(key)?))));
    let json = |key| {
        let value = serde_json::from_str(file.metadata(key)?).map(|value: Value| (key, value));
        Some(value.with_context(|| format!("the metadata {key:?} is not JSON; use json.dumps")))
    };
    let fields = ["model", "measure", "scoring"].into_iter().filter_map(text);
    let fields = fields.chain(Description::FIELDS.split(' ').filter_map(json));
    let fields: Value = fields.collect::<Result<_>>()?;
    let description = serde_json::from_value(fields).context("its metadata is not understood")?;
    let texts = texts(BY_TEXT.into_iter().filter_map(|name| Some(file.shape(name)?.to_vec())));
    Ok(Contents { description, texts, ..contents })
}
