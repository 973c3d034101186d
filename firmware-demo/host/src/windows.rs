//! The samples that a board is sent.

use std::path::Path;

use anyhow::{Result, ensure};
use attnscope_convert::graph::{Kind, Tensor};
use attnscope_convert::loaded::{LoadedNetwork, flat};
use attnscope_convert::open;
use attnscope_convert::samples::{PortShape, SampleFile, Samples};
use attnscope_model::Error;

/// The most windows in a series.
pub(crate) const MAX_WINDOWS: u32 = 1 << 20;

/// One window or more, each with the values of all of a network's inputs. For a stream, each frame of
/// each sample is a window, which ends with that frame's position.
#[derive(Debug)]
pub struct Windows {
    all: Vec<Vec<f32>>,
    /// The shape of the first input in one window.
    shape: Vec<usize>,
    /// For a stream, how many frames each sample has.
    pub(crate) frames: Option<usize>,
}

impl Windows {
    /// Reads the file that `--input` names. Without a `network` it has `x`, whose shape the board judges.
    pub fn open(path: &Path, network: Option<&LoadedNetwork>) -> Result<Self> {
        let (samples, first) = match network {
            Some(network) => (open::samples(network, path)?, network.inputs().swap_remove(0)),
            None => {
                let file = SampleFile::open(path)?;
                let mut shape = file.input("x", true)?.shape.clone();
                ensure!(
                    shape.len() > 1,
                    "x is {shape:?}; give [n, frames, channels], or the network as --image"
                );
                shape[0] = 1;
                let x =
                    PortShape { name: "x".into(), shape, kind: Kind::Float, batch_axis: Some(0) };
                (Samples::read(&file, std::slice::from_ref(&x), &[])?, x)
            }
        };
        let stream = network.filter(|network| network.network().is_stream());
        let frames = stream.map(|_| samples.inputs[0][0].shape[1]);
        if let Some((network, frames)) = stream.zip(frames) {
            let limit = network.outline().header().stream.limit as usize;
            ensure!(
                frames <= limit,
                "{} has {frames} frames, and {}",
                path.display(),
                Error::Full(limit)
            );
        }
        let windows = |sample: &Vec<Tensor>| match stream {
            Some(network) => Vec::from_iter(
                network
                    .steps(sample)
                    .enumerate()
                    .map(|(at, frame)| [flat(&frame), vec![at as f32]].concat()),
            ),
            None => vec![flat(sample)],
        };
        let all = Vec::from_iter(samples.inputs.iter().flat_map(windows));
        let (count, name) = (all.len(), path.display());
        ensure!(
            count <= MAX_WINDOWS as usize,
            "{name} has {count} windows, and a board is sent at most {MAX_WINDOWS}"
        );
        Ok(Self { all, shape: first.shape, frames })
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.all.len()
    }

    /// The values of one.
    pub fn get(&self, index: usize) -> Option<&[f32]> {
        self.all.get(index).map(Vec::as_slice)
    }

    /// The axes of a window's first input, but for those of size 1.
    pub(crate) fn axes(&self) -> Vec<usize> {
        self.shape.iter().copied().filter(|&size| size > 1).collect()
    }
}
