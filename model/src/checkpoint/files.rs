//! The safetensors files of a checkpoint, mapped and indexed by tensor name.

use std::borrow::ToOwned;
use std::boxed::Box;
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::ops::Range;
use std::path::Path;
use std::string::{String, ToString};
use std::vec::Vec;
use std::{format, vec};

use memmap2::Mmap;
use safetensors::tensor::Metadata;
use safetensors::{Dtype, SafeTensors};

use super::error::CheckpointError as E;
use super::folder::{INDEX, SINGLE, is_plain_name};
use super::text;

pub(super) type Bytes = Box<dyn AsRef<[u8]> + Send + Sync>;

/// Where a tensor is, and what it holds.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub file: usize,
    pub range: Range<usize>,
    pub dtype: Dtype,
    pub shape: Vec<usize>,
}

#[derive(Default)]
pub(super) struct Files {
    pub contents: Vec<Bytes>,
    pub tensors: BTreeMap<String, Entry>,
}

impl Files {
    pub fn open(folder: &Path) -> Result<Self, E> {
        let mut files = Self::default();
        for name in file_names(folder)? {
            let path = folder.join(name);
            let bytes = map(&path).map_err(|cause| E::Read { path: path.clone(), cause })?;
            files.add(&path.display().to_string(), Box::new(bytes))?;
        }
        Ok(files)
    }

    pub fn add(&mut self, label: &str, contents: Bytes) -> Result<(), E> {
        let bytes = (*contents).as_ref();
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(E::LfsPointer(label.to_owned()));
        }
        if let Some(needed) = announced_len(bytes).filter(|&needed| needed > bytes.len() as u64) {
            return Err(E::Truncated { file: label.to_owned(), len: bytes.len() as u64, needed });
        }
        let (header, metadata) = SafeTensors::read_metadata(bytes).map_err(|cause| {
            let cause = format!("{cause}").replace(char::is_control, "?");
            E::Safetensors { file: label.to_owned(), cause }
        })?;
        let data = size_of::<u64>() + header;
        for (name, info) in metadata.tensors() {
            let range = data + info.data_offsets.0..data + info.data_offsets.1;
            let (file, dtype, shape) = (self.contents.len(), info.dtype, info.shape.clone());
            self.tensors.insert(name, Entry { file, range, dtype, shape });
        }
        self.contents.push(contents);
        Ok(())
    }

    pub fn bytes(&self, entry: &Entry) -> &[u8] {
        &(*self.contents[entry.file]).as_ref()[entry.range.clone()]
    }
}

/// The weight files that a `model.safetensors.index.json` lists, for a downloader to fetch.
///
/// # Errors
///
/// If `index` is not such a file, or names a file outside its folder.
pub fn shard_names(index: &[u8]) -> Result<Vec<String>, E> {
    let index = text::json(INDEX, index)?;
    let map = index.get("weight_map").and_then(|map| map.as_object()).ok_or(E::Index)?;
    let names: Option<BTreeSet<&str>> =
        map.values().map(|name| name.as_str().filter(|name| is_plain_name(name))).collect();
    Ok(names.ok_or(E::Index)?.into_iter().map(ToOwned::to_owned).collect())
}

fn file_names(folder: &Path) -> Result<Vec<String>, E> {
    let has = |name| folder.join(name).exists();
    if has(SINGLE) {
        Ok(vec![SINGLE.to_owned()])
    } else if has(INDEX) {
        shard_names(&text::read(&folder.join(INDEX))?)
    } else {
        Err(E::NoWeights(folder.to_owned()))
    }
}

#[allow(unsafe_code)]
pub(super) fn map(path: &Path) -> std::io::Result<Mmap> {
    // SAFETY: the map is read-only, and its bytes are only ever read as floats, for which every
    // pattern is valid. As with any mapped file, another program must not cut it short meanwhile.
    unsafe { Mmap::map(&File::open(path)?) }
}

/// The least length that a safetensors file can have, judged by as much of its header as is there.
fn announced_len(bytes: &[u8]) -> Option<u64> {
    let Some((header_len, rest)) = bytes.split_first_chunk() else { return Some(8) };
    if rest.first().is_some_and(|&first| first != b'{') {
        return None;
    }
    let header_len = u64::from_le_bytes(*header_len);
    let data_len = match rest.get(..usize::try_from(header_len).ok()?) {
        Some(header) => serde_json::from_slice::<Metadata>(header).ok()?.data_len() as u64,
        None => 0,
    };
    Some(header_len.saturating_add(data_len).saturating_add(8))
}
