//! Opens a network with its samples, from a flash image or from the `.onnx` file itself.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use attnscope_model::internal::MAGIC;

use crate::conversion::{Precision, convert};
use crate::loaded::LoadedNetwork;
use crate::onnx;
use crate::samples::{PortShape, SampleFile, Samples};

/// The network at `network`, and the samples that `input` has for it. A graph is converted in f32,
/// with those samples as its example.
pub fn open(network: &Path, input: &Path) -> Result<(LoadedNetwork, Samples)> {
    let read = |network: &LoadedNetwork, file: &SampleFile| {
        Samples::read(file, &network.inputs(), &network.outputs())
    };
    if is_image(network)? {
        let network = LoadedNetwork::open(network)?;
        let samples = read(&network, &SampleFile::open(input)?)?;
        return Ok((network, samples));
    }
    let file = SampleFile::open(input)?;
    let graph = onnx::import(network, &file)?;
    let [inputs, outputs] =
        [&graph.inputs, &graph.outputs].map(|ports| PortShape::of(&graph, ports));
    let example = Samples::read(&file, &inputs, &outputs)?;
    let name = network.file_stem().unwrap_or_default().to_string_lossy();
    let converted = convert(&graph, &example, &name, Precision::F32, Precision::F32.max_error())
        .with_context(|| format!("cannot convert {}", network.display()))?;
    Ok((converted.network, example))
}

/// Whether a file is meant as a flash image: it starts as one, or is named `.img`.
pub fn is_image(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start))
        .with_context(|| format!("cannot open {}", path.display()))?;
    Ok(start == MAGIC || path.extension().is_some_and(|extension| extension == "img"))
}
