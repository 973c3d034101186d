//! The frames, and the mask, that a layer is tried on.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_kernel::{self as kernel, Attention, Shape};

use super::state_dict::StateDict;
use crate::settings::Rules;
use crate::tensors::{Tensor, TensorFile, broadcast, mask_shape};

/// Finite frames, `[frames, width]`, that fit a layer.
pub struct Input {
    pub(super) x: Tensor,
    pub(super) memory: Option<Tensor>,
    pub(super) mask: Option<Mask>,
}

/// Numbers to add to the scores, where −∞ hides a key.
pub(super) struct Mask {
    pub terms: Vec<f32>,
    /// `[heads, frames, keys]`, where a size of 1 stands for all.
    pub shape: Shape,
}

impl Input {
    /// Reads `x`, and `memory` and a mask if the file has them.
    pub fn read(path: &Path, layer: &StateDict) -> Result<Self> {
        let file = TensorFile::open(path)?;
        let scores = Self::scores(&file, layer).with_context(|| failure(path))?;
        Self::load(&file, layer, scores).with_context(|| failure(path))
    }

    /// `[heads, frames, keys]` for the input in `path`, from its header alone.
    pub(super) fn peek(path: &Path, layer: &StateDict) -> Result<[usize; 3]> {
        Self::scores(&TensorFile::open(path)?, layer).with_context(|| failure(path))
    }

    /// The shape of the scores, if the shapes in the header fit the layer.
    fn scores(file: &TensorFile, layer: &StateDict) -> Result<[usize; 3]> {
        let (x, memory) = (file.require_shape("x")?, file.shape("memory"));
        let (width, memory_width) = (layer.width, layer.memory_width());
        ensure!(
            memory.is_some() || memory_width == width,
            "the layer's keys come from frames of width {memory_width}, not {width}; save those \
             frames beside x, as memory"
        );
        let keys = memory.map(|memory| count_frames("memory", memory, memory_width)).transpose()?;
        let frames = count_frames("x", x, width)?;
        let scores = [layer.heads, frames, keys.unwrap_or(frames)];
        file.mask_shape()?.map(|mask| broadcast(mask, scores)).transpose()?;
        Ok(scores)
    }

    fn load(file: &TensorFile, layer: &StateDict, scores: [usize; 3]) -> Result<Self> {
        let [_, frames, keys] = scores;
        let read = |name, shape: [usize; 2]| -> Result<Tensor> {
            let tensor = file.require(name)?;
            tensor.check_finite(name)?;
            Ok(Tensor::new(shape, tensor.values))
        };
        let memory = file.shape("memory").map(|_| read("memory", [keys, layer.memory_width()]));
        let mask = file
            .mask()?
            .map(|mask| mask_shape(&mask, scores).map(|shape| Mask { terms: mask.values, shape }));
        let x = read("x", [frames, layer.width])?;
        Ok(Input { x, memory: memory.transpose()?, mask: mask.transpose()? })
    }

    /// The frames that keys and values come from.
    pub fn keys(&self) -> &Tensor {
        self.memory.as_ref().unwrap_or(&self.x)
    }

    /// The mask, unless it only hides keys that `rules` hide too.
    pub(super) fn mask_beyond(&self, rules: Rules) -> Result<Option<&Mask>> {
        let Some(mask) = &self.mask else { return Ok(None) };
        // Which keys the rules allow depends on the numbers of queries and keys alone.
        let (frames, keys) = (self.x.shape[0], self.keys().shape[0]);
        let zeros = vec![0.0_f32; frames.max(keys)];
        let column = |rows| kernel::Tensor::new(&zeros[..rows], Shape::new(1, rows, 1));
        let attention = Attention::new(column(frames)?, column(keys)?, column(keys)?)?;
        let attention = attention.with_options(rules.options());
        let changes = |head, query| {
            attention.allowed_keys(query).any(|key| mask.term(head, query, key) != 0.0)
        };
        let changes_any =
            (0..mask.shape.heads).any(|head| (0..frames).any(|query| changes(head, query)));
        Ok(changes_any.then_some(mask))
    }
}

impl Mask {
    pub fn term(&self, head: usize, query: usize, key: usize) -> f32 {
        let Shape { heads, rows, cols } = self.shape;
        self.terms[(head % heads * rows + query % rows) * cols + key % cols]
    }

    /// Whether it only hides keys, and the same ones in every head.
    pub fn is_one_boolean_matrix(&self) -> bool {
        let mut heads = self.terms.chunks(self.shape.rows * self.shape.cols);
        let first = heads.next().unwrap_or_default();
        first.iter().all(|&term| term == 0.0 || term == f32::NEG_INFINITY)
            && heads.all(|head| head == first)
    }
}

fn failure(path: &Path) -> String {
    format!("cannot use {}", path.display())
}

/// Allows a batch of 1, on whichever axis `batch_first` put it.
fn count_frames(name: &str, given: &[usize], width: usize) -> Result<usize> {
    match *given {
        [rows, cols] | [1, rows, cols] | [rows, 1, cols] if cols == width && rows > 0 => Ok(rows),
        [_, _, cols] if cols == width && !given.contains(&0) => {
            bail!("{name} is {given:?}, a batch; save one item of it, as [frames, {width}]")
        }
        _ => bail!("{name} is {given:?}, but the layer takes [frames, {width}]"),
    }
}
