//! Whether a file is what the hub sent.
//!
//! Hashing a model takes longer than opening it. So a file that passes gets a stamp, beside the
//! locks, of its size and times, and is hashed again only once those change.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use ring::digest::{Algorithm, Context, SHA1_FOR_LEGACY_USE_ONLY as SHA1, SHA256};
use serde_json::Value;

use crate::cache::Repository;
use crate::files::read_text;

/// Whether the file has the hash `etag`, or `None` if that is no hash.
///
/// The hub gives the SHA-256 of a large file and Git's SHA-1 of a small one. A mirror may give the
/// plain SHA-1.
pub fn has_hash(path: &Path, etag: &str) -> io::Result<Option<bool>> {
    let gives = |algorithm, prefix: &str| {
        io::Result::Ok(hash(algorithm, prefix, path)?.eq_ignore_ascii_case(etag))
    };
    Ok(match etag.len() {
        _ if !etag.chars().all(|c| c.is_ascii_hexdigit()) => None,
        64 => Some(gives(&SHA256, "")?),
        40 => {
            Some(gives(&SHA1, &format!("blob {}\0", path.metadata()?.len()))? || gives(&SHA1, "")?)
        }
        _ => None,
    })
}

/// The hash of `prefix` and then the file, in hexadecimal.
fn hash(algorithm: &'static Algorithm, prefix: &str, path: &Path) -> io::Result<String> {
    let mut context = Context::new(algorithm);
    context.update(prefix.as_bytes());
    let mut file = BufReader::with_capacity(1 << 18, File::open(path)?);
    while let bytes @ [_, ..] = file.fill_buf()? {
        context.update(bytes);
        let read = bytes.len();
        file.consume(read);
    }
    Ok(context.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A file of a snapshot.
pub struct CachedFile {
    pub path: PathBuf,
    stamp: PathBuf,
}

impl CachedFile {
    pub fn new(repository: &Repository, commit: &str, name: &str) -> Self {
        CachedFile {
            path: repository.snapshot_folder(commit).join(name),
            stamp: repository.locks.join(format!("{commit}.{name}.checked")),
        }
    }

    /// Checks the file against the hub's `etag`, or else against what the cache knows of it.
    pub fn is_sound(&self, etag: Option<&str>) -> io::Result<bool> {
        let state = state(&self.path)?;
        let stamp = fs::read_to_string(&self.stamp).unwrap_or_default();
        let (stamped_etag, stamped_state) = stamp.split_once(' ').unwrap_or_default();
        if stamped_state == state && etag.is_none_or(|etag| etag == stamped_etag) {
            return Ok(true);
        }
        // In a cache that is read-only, the hash would be computed at every start.
        if etag.is_none() && self.write_stamp(stamped_etag, "").is_err() {
            return is_well_formed(&self.path);
        }
        let blob = fs::read_link(&self.path).unwrap_or_default();
        let blob = blob.file_name().filter(|_| blob.parent().is_some_and(|p| p.ends_with("blobs")));
        let etag = etag.or(blob.and_then(|name| name.to_str())).unwrap_or(stamped_etag);
        let sound = has_hash(&self.path, etag)?.map_or_else(|| is_well_formed(&self.path), Ok)?;
        if sound {
            // Without a stamp, the next start only takes longer.
            self.write_stamp(etag, &state).ok();
        }
        Ok(sound)
    }

    /// Notes that the file, as it is now, has the hash `etag`.
    pub fn vouch(&self, etag: &str) -> io::Result<()> {
        self.write_stamp(etag, &state(&self.path)?)
    }

    fn write_stamp(&self, etag: &str, state: &str) -> io::Result<()> {
        self.stamp.parent().map_or(Ok(()), fs::create_dir_all)?;
        fs::write(&self.stamp, format!("{etag} {state}"))
    }
}

/// Text that changes whenever the file does.
fn state(path: &Path) -> io::Result<String> {
    let file = path.metadata()?;
    let modified = file.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    let state = format!("{} {}", file.len(), modified.as_nanos());
    #[cfg(unix)]
    let state = {
        use std::os::unix::fs::MetadataExt;
        format!("{state} {}.{:09}", file.ctime(), file.ctime_nsec())
    };
    Ok(state)
}

/// The check for a file whose hash is unknown, as on Windows, where the cache has no links to name
/// it. This finds an error page, and weights or JSON that are cut short.
fn is_well_formed(path: &Path) -> io::Result<bool> {
    let mut file = File::open(path)?;
    if path.extension().is_some_and(|extension| extension == "safetensors") {
        let (size, mut length) = (file.metadata()?.len(), [0; 8]);
        let Some(rest) = size.checked_sub(8) else { return Ok(false) };
        file.read_exact(&mut length)?;
        let length = u64::from_le_bytes(length);
        let header = BufReader::new(file.take(length));
        let tensors = serde_json::from_reader::<_, safetensors::tensor::Metadata>(header);
        return Ok(tensors.is_ok_and(|t| rest.checked_sub(length) == Some(t.data_len() as u64)));
    }
    if path.extension().is_some_and(|extension| extension == "model") {
        // A SentencePiece model starts with the key of its first piece.
        let mut first = [0];
        return Ok(file.read(&mut first)? == 1 && first == [0x0a]);
    }
    if path.extension().is_some_and(|extension| extension == "bin") {
        return Ok(attnscope_convert::llama2c::is_whole(path));
    }
    let Ok(text) = read_text(path, 256 << 20) else { return Ok(false) };
    Ok(if path.extension().is_some_and(|extension| extension == "json") {
        // `vocab.json` may give the word "error" an id.
        let is_error = |json: &Value| !json["error"].is_null() && !json["error"].is_u64();
        serde_json::from_str(&text)
            .is_ok_and(|json: Value| (json.is_object() || json.is_array()) && !is_error(&json))
    } else if path.ends_with("vocab.txt") {
        text.contains("[UNK]") || text.contains("<unk>")
    } else {
        let start = text.trim_start().as_bytes();
        !["<!doctype", "<html"].iter().any(|page| {
            start.get(..page.len()).is_some_and(|it| it.eq_ignore_ascii_case(page.as_bytes()))
        })
    })
}
