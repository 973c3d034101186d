//! Writing to the cache beside other programs.

use std::fs::{self, File, TryLockError};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, symlink};
#[cfg(windows)]
use std::os::windows::fs::symlink_file as symlink;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use crate::cache::Repository;
use crate::files::{Replace, write_atomically};

/// The right to write one blob, until this is dropped.
pub struct Blob {
    pub path: PathBuf,
    /// Where its bytes gather until they are checked.
    pub partial: PathBuf,
    etag: String,
    _lock: File,
}

impl Blob {
    /// Waits for as long as another program holds the lock, and tells `waiting` how far that has come.
    ///
    /// `File::try_lock` is `flock` on Unix and `LockFileEx` on Windows, as Python's `filelock` is.
    pub fn lock(repository: &Repository, etag: &str, waiting: impl Fn(u64)) -> io::Result<Self> {
        let (blobs, path) =
            (repository.folder.join("blobs"), repository.locks.join(format!("{etag}.lock")));
        fs::create_dir_all(&blobs)?;
        fs::create_dir_all(&repository.locks)?;
        loop {
            let lock = File::options().append(true).read(true).create(true).open(&path)?;
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => {}
                // Some versions of `filelock` delete the file as they unlock it.
                Ok(()) if !is_at(&lock, &path)? => {}
                // On a file system without locks, two programs write the same bytes to the same places.
                Ok(()) | Err(TryLockError::Error(_)) => {
                    let (path, partial) =
                        (blobs.join(etag), blobs.join(format!("{etag}.incomplete")));
                    return Ok(Blob { path, partial, etag: etag.to_owned(), _lock: lock });
                }
            }
            drop(lock);
            let files = fs::read_dir(&blobs)?.flatten();
            let drafts = files.filter(|file| file.file_name().to_string_lossy().starts_with(etag));
            waiting(drafts.filter_map(|file| Some(file.metadata().ok()?.len())).max().unwrap_or(0));
            thread::sleep(Duration::from_millis(100));
        }
    }

    /// Turns the checked partial file into the blob, and that into the snapshot's file `path`.
    pub fn admit(&self, path: &Path, symlinks: bool) -> io::Result<()> {
        let replaces = self.path.exists();
        fs::rename(&self.partial, &self.path)?;
        // Other snapshots may link to a blob that was there before.
        self.place(path, symlinks, !replaces)
    }

    /// Makes the blob the snapshot's file `path`.
    pub fn share(&self, path: &Path, symlinks: bool) -> io::Result<()> {
        self.place(path, symlinks, false)
    }

    fn place(&self, path: &Path, symlinks: bool, may_move: bool) -> io::Result<()> {
        path.parent().map_or(Ok(()), fs::create_dir_all)?;
        // The link climbs out of the snapshot, and out of any subfolder in it.
        let climb = path.ancestors().skip(1).take_while(|folder| !self.path.starts_with(folder));
        let target: PathBuf = climb.map(|_| "..").chain(["blobs", &self.etag]).collect();
        // The draft takes the file's place in one step, so that a reader never finds it missing.
        let draft = path.with_file_name(format!(".{}.{}", self.etag, std::process::id()));
        // Windows lets few users make links.
        if !(symlinks && symlink(target, &draft).is_ok()) {
            if may_move {
                return fs::rename(&self.path, path);
            }
            fs::copy(&self.path, &draft)?;
        }
        fs::rename(draft, path)
    }
}

#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    let inode = file.metadata()?.ino();
    Ok(path.metadata().is_ok_and(|found| found.ino() == inode))
}

#[cfg(windows)]
fn is_at(_: &File, path: &Path) -> io::Result<bool> {
    path.try_exists()
}

/// Notes that the hub has no such file, so that `transformers` does not miss it when offline.
pub fn note_absent(repository: &Repository, commit: &str, name: &str) -> io::Result<()> {
    let mark = repository.absence(commit, name);
    mark.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(mark, "")
}

/// Makes `commit` the one in use.
pub fn publish(repository: &Repository, commit: &str) -> anyhow::Result<()> {
    let path = repository.main_ref();
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    write_atomically(&path, Replace::Safely, |file| Ok(file.write_all(commit.as_bytes())?))
}

/// Creates the cache's folder, with the tag that tells backup programs to skip it.
pub fn create(cache: &Path) -> io::Result<()> {
    fs::create_dir_all(cache)?;
    let tag = cache.join("CACHEDIR.TAG");
    if !tag.exists() {
        // The folder may be another user's, and the tag is only a courtesy.
        fs::write(tag, "Signature: 8a477f597d28d172789f06886806bc55\n").ok();
    }
    Ok(())
}
