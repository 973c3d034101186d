//! Writes the bytes of a flash image, which `docs/image-format.md` describes.

pub(crate) mod fields;
pub(crate) mod pieces;
pub(crate) mod writer;
