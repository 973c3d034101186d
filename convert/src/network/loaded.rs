//! A network's flash image, and its outputs.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_model::internal::MAGIC;
use attnscope_model::network::{Design, Pooling};
use attnscope_model::{Network, Observer};

use super::windows::Windows;
use crate::tensors::{Tensor, check_size};

/// The largest buffer that a network may ask for, in `f32`s: 1 GiB.
const MAX_WORDS: usize = 1 << 28;

/// A checked image of a network. Its clones share the bytes.
#[derive(Clone, Debug)]
pub struct LoadedNetwork {
    bytes: Arc<[u8]>,
    design: Design,
}

impl LoadedNetwork {
    /// Reads an image that `convert` wrote.
    pub fn open(path: &Path) -> Result<Self> {
        let read = || -> Result<Self> {
            // What is not an image is refused by its first bytes, however long it is.
            let (mut file, mut bytes) = (File::open(path)?, Vec::new());
            (&mut file).take(MAGIC.len() as u64).read_to_end(&mut bytes)?;
            ensure!(
                bytes == MAGIC,
                "it is not a flash image; make one with `attnscope convert -o FILE.img`"
            );
            file.take(u32::MAX.into()).read_to_end(&mut bytes)?;
            Self::new(bytes)
        };
        read().with_context(|| format!("cannot open {}", path.display()))
    }

    /// Checks the bytes of an image.
    pub fn new(bytes: Vec<u8>) -> Result<Self> {
        let bytes = Arc::<[u8]>::from(bytes);
        let network = Network::parse(&bytes)?;
        let (design, words) = (*network.design(), network.words());
        ensure!(
            words <= MAX_WORDS,
            "the network needs {words} words of memory, and the limit is {MAX_WORDS}"
        );
        Ok(LoadedNetwork { bytes, design })
    }

    /// The image, opened.
    pub fn network(&self) -> Network<'_> {
        Network::parse_trusted(&self.bytes).expect("`new` has checked these bytes")
    }

    /// The bytes of the image.
    pub fn bytes(&self) -> &Arc<[u8]> {
        &self.bytes
    }

    /// Its sizes and choices.
    pub fn design(&self) -> &Design {
        &self.design
    }

    /// Its output for one window: `[rows][outputs]`.
    pub fn run(&self, window: &[f32], observer: &mut dyn Observer) -> Result<Vec<f32>> {
        let (network, mut output) = (self.network(), vec![0.0; self.design.output_len()]);
        network.run(window, &mut output, &mut vec![0.0; network.words()], observer)?;
        Ok(output)
    }

    /// The shape of its outputs for this many windows, as PyTorch gives them.
    pub fn output_shape(&self, windows: usize) -> Vec<usize> {
        let rows = (self.design.pooling == Pooling::None).then(|| self.design.output_rows());
        [Some(windows), rows, Some(self.design.outputs)].into_iter().flatten().collect()
    }

    /// Its outputs for every window. Fails at the first that is not finite.
    pub fn run_all(&self, windows: &Windows) -> Result<Tensor> {
        let (network, shape) = (self.network(), self.output_shape(windows.len()));
        check_size("the output", &shape)?;
        let (mut values, mut buffer) =
            (vec![0.0; shape.iter().product()], vec![0.0; network.words()]);
        let outputs = values.chunks_mut(self.design.output_len());
        for (index, (window, output)) in windows.iter().zip(outputs).enumerate() {
            network.run(window, output, &mut buffer, &mut ())?;
            check_finite(index, output)?;
        }
        Ok(Tensor::new(shape, values))
    }
}

/// Fails unless all of the `output` for a window is finite.
pub fn check_finite(window: usize, output: &[f32]) -> Result<()> {
    ensure!(
        output.iter().all(|value| value.is_finite()),
        "the network gives NaN or infinity for window {window}; check that x is scaled as it was in training"
    );
    Ok(())
}
