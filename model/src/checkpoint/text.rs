//! The text files of a checkpoint.

use std::borrow::ToOwned;
use std::path::Path;
use std::string::String;
use std::vec::Vec;

use serde_json::{Map, Value};

use super::error::CheckpointError;

/// The bytes of a file.
pub fn read(path: &Path) -> Result<Vec<u8>, CheckpointError> {
    std::fs::read(path).map_err(|cause| CheckpointError::Read { path: path.to_owned(), cause })
}

/// The object that the bytes of `file` hold.
pub fn json(file: &'static str, bytes: &[u8]) -> Result<Map<String, Value>, CheckpointError> {
    serde_json::from_slice(without_bom(bytes))
        .map_err(|cause| CheckpointError::Json { file, cause })
}

/// A text without the mark that some editors put in front.
pub fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
