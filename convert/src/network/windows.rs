//! Windows of a signal, as a network reads them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_model::network::Design;

use crate::tensors::TensorFile;

/// At least one window, each of `[frames][channels]` finite values.
#[derive(Clone, Debug, PartialEq)]
pub struct Windows {
    frames: usize,
    channels: usize,
    values: Vec<f32>,
}

impl Windows {
    /// Reads `x` from a safetensors file, if its windows are those that `design` takes.
    pub fn open(path: &Path, design: &Design) -> Result<Self> {
        let file = TensorFile::open(path)?;
        let windows = check_shape(&file, design).and_then(|()| Self::read(&file));
        windows.with_context(|| format!("cannot use {} as the input", path.display()))
    }

    /// Reads `x [n, frames, channels]`.
    pub(crate) fn read(file: &TensorFile) -> Result<Self> {
        let [_, frames, channels] = shape_of(file)?;
        let x = file.require("x")?;
        x.check_finite("x")?;
        Ok(Self::new(frames, channels, x.values))
    }

    pub(crate) fn new(frames: usize, channels: usize, values: Vec<f32>) -> Self {
        Windows { frames, channels, values }
    }

    /// How many windows there are.
    #[allow(clippy::len_without_is_empty, reason = "there is always one")]
    pub fn len(&self) -> usize {
        self.iter().len()
    }

    /// `[windows, frames, channels]`.
    pub fn shape(&self) -> [usize; 3] {
        [self.len(), self.frames, self.channels]
    }

    /// One window, if there are that many.
    pub fn get(&self, index: usize) -> Option<&[f32]> {
        self.iter().nth(index)
    }

    /// Each window.
    pub fn iter(&self) -> std::slice::ChunksExact<'_, f32> {
        self.values.chunks_exact(self.frames * self.channels)
    }

    /// Every window, end to end.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// The same windows, with their frames taken for channels.
    pub(crate) fn transposed(&self) -> Self {
        let Self { frames, channels, .. } = *self;
        let values = self.iter().flat_map(|window| transpose(window, channels)).collect();
        Windows { frames: channels, channels: frames, values }
    }
}

/// The elements of a matrix of `cols` columns, a column at a time.
pub(crate) fn transpose(matrix: &[f32], cols: usize) -> impl Iterator<Item = f32> {
    (0..cols).flat_map(move |col| matrix.iter().skip(col).step_by(cols).copied())
}

fn shape_of(file: &TensorFile) -> Result<[usize; 3]> {
    let shape = file.require_shape("x")?;
    ensure!(!shape.contains(&0), "x is {shape:?}, which is empty");
    match *shape {
        [windows, frames, channels] => Ok([windows, frames, channels]),
        [_, _] => bail!(
            "x is {shape:?}, and must be [n, frames, channels]; save one window as x[None], or one \
             channel as x[..., None]"
        ),
        _ => bail!("x is {shape:?}, and must be [n, frames, channels]"),
    }
}

fn check_shape(file: &TensorFile, design: &Design) -> Result<()> {
    let (shape, Design { frames, channels, .. }) = (shape_of(file)?, *design);
    let advice = match shape[1..] {
        _ if shape[1..] == [frames, channels] => return Ok(()),
        [first, last] if [last, first] == [frames, channels] => {
            "its channels come first, so save x.transpose(1, 2).contiguous()"
        }
        [_, last] if last == channels => "convert the network again with an example of this length",
        _ => "check that it is meant for this network",
    };
    bail!("x is {shape:?}, and the network takes [n, {frames}, {channels}]; {advice}")
}
