//! Writes the bytes of a flash image, which `docs/formats.md` describes.

pub(crate) mod fields;
pub(crate) mod pieces;
pub(crate) mod writer;
