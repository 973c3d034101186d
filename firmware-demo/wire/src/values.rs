//! Floats as they travel: little-endian and unaligned.

use half::f16;

/// How wide each float of a tensor is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Precision {
    /// IEEE 754 binary16.
    F16,
    /// IEEE 754 binary32.
    F32,
}

impl Precision {
    /// The size of one value, which is also how a frame names the precision.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F16 => 2,
            Self::F32 => 4,
        }
    }
}

/// A float that a tensor can be sent in: `f32` or [`half::f16`].
pub trait Element: Copy + sealed::Sealed {}

impl Element for f16 {}
impl Element for f32 {}

pub(crate) mod sealed {
    use super::{Precision, f16};

    pub trait Sealed {
        const PRECISION: Precision;
        fn bytes(self) -> impl AsRef<[u8]>;
    }

    impl Sealed for f16 {
        const PRECISION: Precision = Precision::F16;
        fn bytes(self) -> impl AsRef<[u8]> {
            self.to_le_bytes()
        }
    }

    impl Sealed for f32 {
        const PRECISION: Precision = Precision::F32;
        fn bytes(self) -> impl AsRef<[u8]> {
            self.to_le_bytes()
        }
    }
}

/// The floats of a received frame, still in the decoder's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Values<'a> {
    precision: Precision,
    bytes: &'a [u8],
}

impl<'a> Values<'a> {
    /// `None` unless `bytes` holds a whole number of values.
    pub(crate) fn new(precision: Precision, bytes: &'a [u8]) -> Option<Self> {
        bytes.len().is_multiple_of(precision.bytes()).then_some(Self { precision, bytes })
    }

    /// The precision that they were sent in.
    pub fn precision(&self) -> Precision {
        self.precision
    }

    /// How many there are.
    pub fn len(&self) -> usize {
        self.bytes.len() / self.precision.bytes()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The values, widened to `f32`.
    pub fn iter(&self) -> impl Iterator<Item = f32> + use<'a> {
        self.bytes.chunks_exact(self.precision.bytes()).filter_map(|value| match *value {
            [a, b] => Some(f16::from_le_bytes([a, b]).to_f32()),
            [a, b, c, d] => Some(f32::from_le_bytes([a, b, c, d])),
            _ => None,
        })
    }
}
