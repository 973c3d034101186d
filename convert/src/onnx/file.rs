//! Reads a model's file and the external data beside it.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Component, Path};

use anyhow::{Context, Result, bail, ensure};

use super::limits::MAX_FILE_BYTES;
use crate::graph::limits::at_most;

/// The line of Python that writes a PyTorch model as a file that attnscope reads.
pub const EXPORT: &str = r#"torch.onnx.export(model.eval(), (x[:1],), "model.onnx")"#;

/// The open file, and its first few bytes.
pub fn start(path: &Path) -> Result<(File, Vec<u8>)> {
    let (mut file, mut bytes) = (File::open(path)?, Vec::new());
    (&mut file).take(64).read_to_end(&mut bytes)?;
    check_format(&bytes)?;
    at_most(file.metadata()?.len(), MAX_FILE_BYTES, "bytes")?;
    Ok((file, bytes))
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    let (file, mut bytes) = start(path)?;
    file.take(MAX_FILE_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Refuses what is often given in a model's place, by how it starts.
fn check_format(start: &[u8]) -> Result<()> {
    let (what, cure) = match start {
        [] => bail!("it is empty"),
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => {
            ("a safetensors state dict, which holds weights but no graph", EXPORT)
        }
        [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, ..] => {
            ("a pickle or a zip archive, as torch.save writes, and not an ONNX graph", EXPORT)
        }
        [0x89, b'H', b'D', b'F', ..] => {
            ("a Keras file, and not an ONNX graph", r#"model.export("model.onnx", format="onnx")"#)
        }
        _ if start.starts_with(b"version https://git-lfs") => {
            bail!("it is only a Git LFS pointer; fetch the model with `git lfs pull`")
        }
        _ => return Ok(()),
    };
    bail!("it is {what}. Export the model from Python, and convert that file:\n    {cure}")
}

/// `length` bytes from `offset` in the file `location`, which must lie beside `model`.
pub fn external(model: &Path, location: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
    let elsewhere = || format!("its weights are in {location:?}, which does not lie beside it");
    let is_plain = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    ensure!(Path::new(location).components().all(is_plain), elsewhere());
    let folder = model.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let path = fs::canonicalize(folder.join(location))
        .with_context(|| format!("its weights are in {location:?}; copy that file beside it"))?;
    // In Hugging Face's cache, the model and its data are both links into one folder of blobs.
    let is_beside = path.starts_with(fs::canonicalize(folder)?)
        || path.parent() == fs::canonicalize(model)?.parent();
    ensure!(is_beside, "{}: it is a link that leads elsewhere", elsewhere());

    let found = fs::metadata(&path)?;
    ensure!(found.is_file(), "its weights are in {location:?}, which is not a file");
    let (size, needed) = (found.len(), offset.saturating_add(length));
    ensure!(needed <= size, "{location:?} is cut short: it has {size} of at least {needed} bytes");
    let (mut file, mut bytes) = (File::open(path)?, vec![0; length.try_into()?]);
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}
