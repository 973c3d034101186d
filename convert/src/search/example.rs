//! Some inputs of a network, and the outputs that PyTorch gave for them.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::measure::Yardstick;
use crate::network::Windows;
use crate::tensors::TensorFile;

/// `x` and `y` of an example file.
#[derive(Clone, Debug)]
pub struct Example {
    /// The inputs.
    pub x: Windows,
    /// `[windows][rows][outputs]`.
    y: Vec<f32>,
    /// The rows of a window's output, unless the network pools them into one.
    pub(super) rows: Option<usize>,
    pub(super) outputs: usize,
    /// What errors are measured against.
    pub(super) yardstick: Yardstick,
}

impl Example {
    /// Reads `x [n, frames, channels]`, and `y [n, outputs]` or `[n, frames, outputs]`.
    pub fn open(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path)?;
        Self::read(&file).with_context(|| format!("cannot use {} as the example", path.display()))
    }

    fn read(file: &TensorFile) -> Result<Self> {
        let (x, shape) = (Windows::read(file)?, file.require_shape("y")?);
        let (windows, rows, outputs) = match *shape {
            [windows, outputs] => (windows, None, outputs),
            [windows, rows, outputs] => (windows, Some(rows), outputs),
            _ => bail!(
                "y is {shape:?}, and must be [n, outputs] or [n, frames, outputs]; save what the \
                 network returns for x, not the labels, and keep an axis of one output"
            ),
        };
        ensure!(
            windows == x.len(),
            "x is {:?} and y is {shape:?}; both must start with the number of windows, as with \
             batch_first=True",
            x.shape()
        );
        ensure!(!shape.contains(&0), "y is {shape:?}, which is empty");
        let y = file.require("y")?;
        y.check_finite("y")?;
        let yardstick = Yardstick::new(&y.values, outputs, file.dtype("y"));
        ensure!(yardstick.size > 0.0, "y is all zeros; save what the network returns for x");
        Ok(Example { x, y: y.values, rows, outputs, yardstick })
    }

    /// PyTorch's outputs for every window.
    pub fn y(&self) -> &[f32] {
        &self.y
    }

    /// PyTorch's output for one window.
    pub(super) fn output(&self, window: usize) -> &[f32] {
        let len = self.y.len() / self.x.len();
        &self.y[window * len..][..len]
    }

    /// The same example, had its `x` been saved as `[n, channels, frames]`.
    pub(super) fn transposed(&self) -> Self {
        Example { x: self.x.transposed(), ..self.clone() }
    }

    /// The same example, to be reproduced by a network whose last layer has this gain.
    pub(super) fn with_gain(&self, gain: f64) -> Self {
        Example { yardstick: self.yardstick.with_gain(gain), ..self.clone() }
    }

    /// What seems to have been applied to the outputs of the last linear layer, if anything.
    pub(super) fn last_step(&self) -> Option<&'static str> {
        let sums_to_one = |term: fn(f32) -> f32| {
            let mut rows = self.y.chunks(self.outputs);
            self.outputs > 1
                && rows.all(|row| (row.iter().map(|&y| term(y)).sum::<f32>() - 1.0).abs() < 1e-3)
        };
        if sums_to_one(f32::abs) {
            Some("a softmax")
        } else if sums_to_one(f32::exp) {
            Some("a log-softmax")
        } else {
            self.y.iter().all(|y| (0.0..=1.0).contains(y)).then_some("a sigmoid")
        }
    }
}
