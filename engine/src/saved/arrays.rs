//! Finds the weights and their labels in NumPy's files and in safetensors.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::tensors::npy::{Archive, Header, Kind};
use serde_json::Value;

use super::contents::{CROSS, Contents, DECODER, Description, NO_PICKLES};
use super::weights::axes;
use crate::tensors::{Tensor, TensorFile};

/// The names that the weights may have. `attend` writes `weights`.
const NAMES: [&str; 3] = ["attention", "attentions", "weights"];

/// Which of a file's tensors is the attention. `np.savez` calls an array without a name `arr_0`.
fn choose(names: &[String]) -> Result<&str> {
    match NAMES.into_iter().find(|wanted| names.iter().any(|name| name == wanted)) {
        Some(name) => Ok(name),
        None if names == ["arr_0"] => Ok("arr_0"),
        None => {
            let more = if names.len() > 8 { " and more" } else { "" };
            bail!(
                "it has no tensor \"attention\", and no tensor \"q\" in safetensors; it has \
                 {:?}{more}. Stack the layers, and save them as \"attention\"",
                &names[..names.len().min(8)]
            )
        }
    }
}

/// An array of weights, unless its header shows that it cannot be one.
fn weights(file: &mut dyn Read) -> Result<Tensor> {
    let header = Header::read(file)?;
    ensure!(header.kind() != Kind::Pickle, "it holds Python objects, as a pickle; {NO_PICKLES}");
    axes(&header.shape)?;
    let values = header.floats(file)?;
    Ok(Tensor::new(header.shape, values))
}

pub fn npy(path: &Path) -> Result<Contents> {
    Ok(Contents::new(weights(&mut BufReader::new(File::open(path)?))?))
}

pub fn npz(path: &Path) -> Result<Contents> {
    let archive = Archive::new(File::open(path)?)?;
    ensure!(!archive.is_pickle(), "it is a pickle, as torch.save writes; {NO_PICKLES}");
    let mut contents = Contents::read(choose(archive.names())?, |name| {
        archive.open(name)?.map(|mut array| weights(&mut array)).transpose()
    })?;
    let Description { tokens, query_tokens, decoder_tokens, .. } = &mut contents.description;
    for (name, labels) in
        [("tokens", tokens), ("query_tokens", query_tokens), ("decoder_tokens", decoder_tokens)]
    {
        let Some(mut array) = archive.open(name)? else { continue };
        let header = Header::read(&mut array)?;
        if header.kind() == Kind::Pickle {
            contents
                .notes
                .push(format!("its {name} are a pickle, which is not read; use --tokens"));
        } else {
            *labels =
                Some(header.texts(&mut array).with_context(|| format!("cannot read its {name}"))?);
        }
    }
    Ok(contents)
}

pub fn safetensors(file: &TensorFile) -> Result<Contents> {
    let names = file.names();
    let name = choose(&names)?;
    for shape in [name, DECODER, CROSS].into_iter().filter_map(|name| file.shape(name)) {
        axes(shape)?;
    }
    // The metadata holds the fields of a JSON export, with all but the texts written as JSON.
    let text = |key| Some(Ok((key, Value::from(file.metadata(key)?))));
    let json = |key| {
        let value = serde_json::from_str(file.metadata(key)?).map(|value: Value| (key, value));
        Some(value.with_context(|| format!("the metadata {key:?} is not JSON; use json.dumps")))
    };
    let texts = ["model", "measure", "scoring"].into_iter().filter_map(text);
    let fields = texts.chain(Description::FIELDS.split(' ').filter_map(json));
    let fields: Value = fields.collect::<Result<_>>()?;
    let description = serde_json::from_value(fields).context("its metadata is not understood")?;
    Ok(Contents { description, ..Contents::read(name, |name| file.get(name))? })
}
