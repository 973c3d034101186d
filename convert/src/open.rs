//! Opens a flash image that any release wrote, or a network's `.onnx` file itself.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use attnscope_model::internal::{Envelope, MAGIC};
use attnscope_model::{Image, ImageError, Network};

use crate::conversion::{Converted, Options, convert};
use crate::loaded::LoadedNetwork;
use crate::samples::{PortShape, SampleFile, Samples};
use crate::{migrate, onnx};

/// The network at `network`, and the samples that `input` has for it. A graph is converted in f32,
/// with those samples as its example.
pub fn with_samples(network: &Path, input: &Path) -> Result<(LoadedNetwork, Samples)> {
    if is_image(network)? {
        let network = image(network)?;
        let samples = samples(&network, input)?;
        return Ok((network, samples));
    }
    let (converted, example) = graph(network, input, Options::default())?;
    Ok((converted.network, example))
}

/// Converts an `.onnx` file, and gives the samples of its example too.
pub fn graph(path: &Path, example: &Path, options: Options) -> Result<(Converted, Samples)> {
    let file = SampleFile::open(example)?;
    let graph = onnx::import(path, &file)?;
    let [inputs, outputs] =
        [&graph.inputs, &graph.outputs].map(|ports| PortShape::of(&graph, ports));
    let example = Samples::read(&file, &inputs, &outputs)?;
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    let converted = convert(&graph, &example, &name, options)
        .with_context(|| format!("cannot convert {}", path.display()))?;
    Ok((converted, example))
}

/// The samples that a file has for a network.
pub fn samples(network: &LoadedNetwork, path: &Path) -> Result<Samples> {
    let (file, inputs) = (SampleFile::open(path)?, network.inputs());
    let mut frames = 1;
    if network.network().is_stream() {
        // The file's own first axis, where it has one, runs over its samples.
        let given = &file.input(&inputs[0].name, inputs.len() == 1)?.shape;
        let axis = (given.len() + 1).checked_sub(inputs[0].shape.len());
        frames = axis.and_then(|axis| given.get(axis)).map_or(1, |&frames| frames.max(1));
    }
    let [inputs, outputs] = network.ports(frames);
    Samples::read(&file, &inputs, &outputs)
}

/// Reads a network's flash image.
pub fn image(path: &Path) -> Result<LoadedNetwork> {
    bytes(path).and_then(stored).with_context(|| format!("cannot open {}", path.display()))
}

/// Reads a flash image of either kind, unchecked. What is not one is refused by its first bytes.
pub fn bytes(path: &Path) -> Result<Vec<u8>> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
    ensure!(
        bytes == MAGIC,
        "it is not a flash image; make one with `attnscope convert -o FILE.img`, or with `attnscope pack`"
    );
    file.take(u32::MAX.into()).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A text model's image, in a version that a chip runs.
pub struct TextImage {
    pub bytes: Vec<u8>,
    /// The checksum of the older image that it was migrated from.
    pub migrated_from: Option<u32>,
}

/// Checks the bytes of a text model's image, and migrates one in the integers of version 2.
pub fn text(mut bytes: Vec<u8>) -> Result<TextImage> {
    match Image::parse(&bytes).map(|image| image.bytes().len()) {
        Err(ImageError::OldIntegers) => {
            let migrated_from = Some(Envelope::open_trusted(&bytes, 2)?.checksum);
            let bytes = migrate::text(&bytes).context("cannot migrate the image")?;
            Ok(TextImage { bytes, migrated_from })
        }
        len => {
            bytes.truncate(len?);
            Ok(TextImage { bytes, migrated_from: None })
        }
    }
}

/// Checks the bytes of a network's image, and migrates one of version 2.
pub fn stored(bytes: Vec<u8>) -> Result<LoadedNetwork> {
    match Network::parse(&bytes) {
        Err(ImageError::OldNetwork) => migrate::network(&bytes).context("cannot migrate the image"),
        _ => LoadedNetwork::new(bytes),
    }
}

/// Whether the bytes of an image are not a text model's.
pub fn holds_network(bytes: &[u8]) -> bool {
    Network::parse(bytes).err() != Some(ImageError::NotANetwork)
}

/// Whether a file is meant as a flash image: it starts as one, or is named `.img`.
pub fn is_image(path: &Path) -> Result<bool> {
    let mut start = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAGIC.len() as u64).read_to_end(&mut start))
        .with_context(|| format!("cannot open {}", path.display()))?;
    Ok(start == MAGIC || path.extension().is_some_and(|extension| extension == "img"))
}
