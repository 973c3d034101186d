//! Tells the files that attnscope wrote from people's weights and source code.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};
use attnscope_convert::tensors::{PRODUCER, TensorFile};
use attnscope_model::internal::is_llama2c;

use super::extension;

/// The extensions of files that take hours to make again: weights, and source code.
const PRECIOUS: [&str; 12] =
    ["safetensors", "onnx", "pt", "pth", "gguf", "npy", "npz", "rs", "h", "c", "cpp", "py"];

/// How our Rust, C, flash images and recordings begin.
const BEGINNINGS: [&[u8]; 4] =
    [b"// Written by `attnscope ", b"/* Written by `attnscope ", b"ATTNSIMG", b"\x89ATTNREC"];

/// Which existing file an output may take the place of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replace {
    /// Any but weights or source code that attnscope did not write.
    Safely,
    /// Those too, as with `--force`.
    ByForce,
}

/// Fails if `output` is, or is a link to, someone else's weights or source code.
pub(super) fn protect_others(output: &Path, replace: Replace) -> Result<()> {
    let Ok(target) = fs::canonicalize(output) else { return Ok(()) };
    let is_precious = [output, &target].iter().any(|path| PRECIOUS.contains(&&*extension(path)));
    let has_contents = fs::metadata(&target).is_ok_and(|file| file.is_file() && file.len() > 0);
    // Firmware ends in `.bin` too, so llama2.c's weights are known by their header.
    let is_precious = is_precious || (has_contents && is_llama2c(&target));
    ensure!(
        replace == Replace::ByForce || !(is_precious && has_contents) || is_ours(&target),
        "{} exists, and attnscope did not write it; give another name, or --force to replace it",
        output.display()
    );
    Ok(())
}

fn is_ours(path: &Path) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(32).read_to_end(&mut start)).is_ok()
        && (BEGINNINGS.iter().any(|beginning| start.starts_with(beginning))
            || TensorFile::open(path).is_ok_and(|file| are_our_tensors(&file)))
}

fn are_our_tensors(file: &TensorFile) -> bool {
    if let Some(producer) = file.metadata("producer") {
        return producer == PRODUCER;
    }
    // Stored files may not name their producer. Anyone's may have a version, so the names decide.
    let names = file.names();
    let is_result = matches!(
        Vec::from_iter(names.iter().map(String::as_str))[..],
        ["output"]
            | ["output", "weights"]
            | ["k", "output", "q", "v", "weights"]
            | ["k", "mask", "output", "q", "v", "weights"]
            | ["attention", "ids"]
            | ["attention", "decoder_attention", "ids"]
            | ["attention", "cross_attention", "decoder_attention", "ids"]
    );
    is_result && file.metadata("version") == Some("1")
}
