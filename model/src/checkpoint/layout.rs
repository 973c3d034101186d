//! The ways in which families store a slot, and how each is brought to the one that the pass reads.

use std::boxed::Box;
use std::ops::Range;
use std::vec;
use std::vec::Vec;

use attnscope_kernel::{Dtype, Weights};

use super::files::Files;
use crate::text::weights::parameter::Columns;
use crate::text::weights::slot::{Part, Shape, Slot};
use crate::{Config, Error, Family};

/// A run of floats in one of the files.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub file: usize,
    pub range: Range<usize>,
    pub dtype: Dtype,
}

/// Where a slot's weight and bias are.
#[derive(Clone, Debug)]
pub(super) struct Located {
    pub weight: Span,
    pub transposed: Option<Columns>,
    pub bias: Option<Span>,
}

/// How a slot is stored. A fused tensor holds `of` slots, among which this one is number `index`.
#[derive(Clone, Copy)]
pub(super) enum Layout {
    /// As `[outputs, inputs]`, one slot after another.
    Rows { index: usize, of: usize },
    /// As `[inputs, outputs]`, with the slots side by side.
    Columns { index: usize, of: usize },
    /// As `[outputs, inputs]`, with the first head of every slot, then the second, and so on.
    Heads { index: usize, of: usize },
    /// As a norm's gain, less 1.
    GainLessOne,
    /// As a table behind an axis of 1, which is a tensor by itself and no module's weight.
    Bare,
}

impl Layout {
    pub fn of(family: Family, slot: Slot) -> Self {
        use Part::{Gate, Key, Query, Up, Value};
        match (family, slot) {
            _ if family.reads_pictures() && slot.is_table() => Self::Bare,
            (Family::Gemma3, _) if slot.is_norm() => Self::GainLessOne,
            (Family::Gpt2, Slot::Block(_, part @ (Query | Key | Value))) => {
                Self::Columns { index: part as usize, of: 3 }
            }
            (Family::Gpt2, Slot::Block(..)) if !slot.is_norm() => Self::Columns { index: 0, of: 1 },
            (Family::GptNeoX, Slot::Block(_, part @ (Query | Key | Value))) => {
                Self::Heads { index: part as usize, of: 3 }
            }
            (Family::ModernBert, Slot::Block(_, part @ (Query | Key | Value))) => {
                Self::Rows { index: part as usize, of: 3 }
            }
            (Family::ModernBert, Slot::Block(_, part @ (Gate | Up))) => {
                Self::Rows { index: usize::from(part == Up), of: 2 }
            }
            _ => Self::Rows { index: 0, of: 1 },
        }
    }

    /// The shape of the stored weight that holds a slot, and the length of its bias.
    pub fn stored_shape(self, slot: Slot, Shape { rows, cols }: Shape) -> (Vec<usize>, usize) {
        match self {
            Self::Rows { of, .. } | Self::Heads { of, .. } if !slot.is_norm() => {
                (vec![of * rows, cols], of * rows)
            }
            Self::Columns { of, .. } => (vec![cols, of * rows], of * rows),
            Self::Bare => (vec![1, rows, cols], rows),
            _ => (vec![rows], rows),
        }
    }
}

/// Narrows each slot from its stored tensors to its own numbers. What cannot be read in place is
/// copied to a new file in memory, so that the pass and the flash images need not know of it.
pub(super) fn arrange(
    config: &Config,
    slots: &mut [Option<Located>],
    files: &mut Files,
) -> Result<(), Error> {
    for (slot, located) in Slot::all(config).zip(slots) {
        let (Some(located), Some(shape)) = (located, slot.shape(config)) else { continue };
        let spans = std::iter::once(&mut located.weight).chain(&mut located.bias);
        match Layout::of(config.family, slot) {
            Layout::Rows { index, of } => spans.for_each(|span| span.keep_share(index, of)),
            Layout::Columns { index, of } => {
                located.transposed =
                    Some(Columns { first: index * shape.rows, of: of * shape.rows });
            }
            Layout::Heads { index, of } => {
                for span in spans {
                    let heads = span.bytes(files).chunks(span.range.len() / (of * config.heads));
                    let own = Vec::from_iter(heads.skip(index).step_by(of)).concat();
                    *span = Span::hold(own, span.dtype, files);
                }
            }
            Layout::Bare => {}
            Layout::GainLessOne => {
                let gain = located.weight.floats(files)?.into_iter().map(|gain| 1.0 + gain);
                located.weight = Span::hold_floats(gain, files);
            }
        }
    }
    Ok(())
}

impl Span {
    /// Its numbers.
    pub fn floats(&self, files: &Files) -> Result<Vec<f32>, Error> {
        let weights = Weights::from_le_bytes(self.dtype, self.bytes(files))?;
        let mut floats = vec![0.0; weights.len()];
        weights.read(&mut floats)?;
        Ok(floats)
    }

    /// Keeps `floats` in a new file in memory.
    pub fn hold_floats(floats: impl Iterator<Item = f32>, files: &mut Files) -> Self {
        Self::hold(floats.flat_map(f32::to_le_bytes).collect(), Dtype::F32, files)
    }

    fn hold(bytes: Vec<u8>, dtype: Dtype, files: &mut Files) -> Self {
        let span = Self { file: files.contents.len(), range: 0..bytes.len(), dtype };
        files.contents.push(Box::new(bytes));
        span
    }

    fn bytes<'a>(&self, files: &'a Files) -> &'a [u8] {
        &(*files.contents[self.file]).as_ref()[self.range.clone()]
    }

    fn keep_share(&mut self, index: usize, of: usize) {
        let len = self.range.len() / of;
        let start = self.range.start + index * len;
        self.range = start..start + len;
    }
}
