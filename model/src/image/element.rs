//! The types that a tensor's elements can have.

#![allow(missing_docs, reason = "only `internal` exports these")]

use attnscope_kernel::Dtype;

/// A type of element, with its code in a version 2 image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F32 = 0,
    F16 = 1,
    I8 = 2,
    I32 = 3,
    I16 = 4,
}

impl Element {
    pub fn from_code(code: u32) -> Option<Self> {
        [Self::F32, Self::F16, Self::I8, Self::I32, Self::I16]
            .into_iter()
            .find(|&known| known as u32 == code)
    }

    /// The size of one element, in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::F16 | Self::I16 => 2,
            Self::F32 | Self::I32 => 4,
        }
    }

    /// The kernel's name for a float. An integer has none, and stands for itself times a scale.
    pub fn float(self) -> Option<Dtype> {
        match self {
            Self::F32 => Some(Dtype::F32),
            Self::F16 => Some(Dtype::F16),
            Self::I8 | Self::I16 | Self::I32 => None,
        }
    }
}
