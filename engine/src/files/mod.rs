//! Reading people's text files, and writing results without endangering what is already there.

mod draft;
mod ours;
mod protect;

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use self::draft::Draft;
pub use self::draft::discard_drafts;
pub use self::ours::Replace;
use self::ours::protect_others;
use self::protect::protect_models;
pub use self::protect::{model_files, protect, same_file};

/// Writes `path` through `write`. The file appears whole or, if anything fails, stays as it was.
/// A model's file is refused, and so is any other that `allowed` does not cover.
pub fn write_atomically(
    path: &Path,
    allowed: Replace,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    protect_models(path)?;
    protect_others(path, allowed)?;
    replace(path, write).with_context(|| format!("cannot write {}", path.display()))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &File| -> Result<()> {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        Ok(out.flush()?)
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|old| !old.is_file()) {
        // A pipe or a device is written to, never renamed over.
        return fill(&File::options().write(true).open(path)?);
    }
    // Writing through a symbolic link keeps the link.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("it is not a file name")?;
    ensure!(folder.is_dir(), "the folder {} does not exist", folder.display());
    let draft = Draft::new(folder)?;
    fill(&draft.file)?;
    if let Some(old) = existing {
        draft.file.set_permissions(old.permissions())?;
    }
    Ok(draft.finish(&path)?)
}

/// Reads a text file of at most `limit` bytes, or standard input for `-`.
///
/// The text is UTF-8, or UTF-16 with a byte-order mark. Lines come back ending in `\n`.
pub fn read_text(path: &Path, limit: u64) -> Result<String> {
    Ok(with_line_feeds(&read_verbatim(path, limit)?))
}

fn with_line_feeds(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

/// A file's name in a message.
fn shown(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// The bytes of a file, or of standard input for `-`, unless there are more than `limit`.
pub(crate) fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let (stdin, name) = (path == Path::new("-"), shown(path));
    let size = fs::metadata(path).map_or(0, |file| file.len());
    ensure!(stdin || size <= limit, "{name} has {size} bytes, and the limit is {limit}");
    let mut bytes = Vec::new();
    let read = if stdin {
        io::stdin().take(limit + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
    };
    let read = read.with_context(|| format!("cannot read {name}"))? as u64;
    ensure!(read <= limit, "{name} has at least {read} bytes, and the limit is {limit}");
    Ok(bytes)
}

/// Like [`read_text`], but leaves the ends of lines as they are.
pub(crate) fn read_verbatim(path: &Path, limit: u64) -> Result<String> {
    let (bytes, name) = (read_bytes(path, limit)?, shown(path));
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let is_bad = |c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
    if let Some(at) = text.find(is_bad) {
        let line = with_line_feeds(&text[..at]).matches('\n').count();
        bail!("line {} of {name} is not UTF-8 text; save the file as UTF-8", line + 1);
    }
    Ok(text.into_owned())
}

/// The last part of a path from any system: all that a file meant for sharing may say of it.
pub fn own_name(path: &str) -> &str {
    path.rsplit(['/', '\\']).find(|part| !part.is_empty()).unwrap_or(path)
}

/// The extension of `path` in lower case, or an empty string.
pub fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_no_draft() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("result.json");
        write_atomically(&path, Replace::Safely, |out| Ok(out.write_all(b"good")?)).unwrap();
        let failure = write_atomically(&path, Replace::Safely, |out| {
            out.write_all(&[0; 100_000])?;
            bail!("the disk is full")
        });
        assert!(format!("{:#}", failure.unwrap_err()).ends_with("result.json: the disk is full"));
        assert_eq!(fs::read(&path).unwrap(), b"good");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    /// What has no name cannot be left behind, whichever signal comes.
    #[test]
    #[cfg(target_os = "linux")]
    fn a_file_has_no_name_until_it_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let count = || fs::read_dir(&folder).unwrap().count();
        write_atomically(&folder.path().join("result.json"), Replace::Safely, |out| {
            out.write_all(&[0; 100_000])?;
            ensure!(count() == 0, "a draft is in the folder");
            Ok(())
        })
        .unwrap();
        assert_eq!(count(), 1);
    }

    fn read(bytes: &[u8], limit: u64) -> Result<String> {
        let file = tempfile::NamedTempFile::new()?;
        fs::write(&file, bytes)?;
        read_text(file.path(), limit)
    }

    #[test]
    fn text_reads_alike_however_it_was_saved() {
        for bytes in [&b"\xef\xbb\xbf\xc3\xa9\r\nb"[..], b"\xff\xfe\xe9\0\n\0b\0", b"\xc3\xa9\rb"] {
            assert_eq!(read(bytes, 100).unwrap(), "é\nb");
        }
    }

    #[test]
    fn unreadable_and_oversized_text_is_refused() {
        assert!(read(b"ok\ncaf\xe9", 100).unwrap_err().to_string().starts_with("line 2 of"));
        let message = read(b"0123456789", 4).unwrap_err().to_string();
        assert!(message.ends_with("has 10 bytes, and the limit is 4"), "{message}");
    }
}
