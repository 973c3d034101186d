//! Unpacks the C library that was installed with this program.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use attnscope_engine::files::{Replace, write_atomically};

use crate::checkout::{Source, source_of};

/// Copies the library into `folder`. A file there with other contents is replaced only by force, and
/// without that nothing at all is written.
pub fn unpack(folder: &Path, replace: Replace) -> Result<()> {
    let library = match source_of("c")? {
        Source::Installed(library) => library,
        Source::Checkout(checkout) => bail!(
            "the C library was not installed with this command; build it with `{} {}`",
            checkout.join("kernel").join("c").join("bundle").display(),
            folder.display()
        ),
    };
    let unreadable = || format!("cannot read {}", library.display());
    let mut wanted = Vec::new();
    for file in files_in(&library).with_context(unreadable)? {
        let copy = folder.join(file.strip_prefix(&library)?);
        let contents = fs::read(&file).with_context(unreadable)?;
        if copy.is_file() && fs::read(&copy).is_ok_and(|old| old == contents) {
            continue;
        }
        if let Some(other) = copy.ancestors().skip(1).find(|it| it.exists() && !it.is_dir()) {
            bail!("{} is not a folder; name another place", other.display());
        }
        ensure!(!copy.is_dir(), "{} is a folder; name another place", copy.display());
        ensure!(
            replace == Replace::ByForce || copy.symlink_metadata().is_err(),
            "{} exists, and is not the library's; name a new folder, such as {}, or give --force to \
             replace it",
            copy.display(),
            folder.join("attnscope").display()
        );
        wanted.push((copy, contents));
    }
    for (copy, contents) in wanted {
        let parent = copy.parent().unwrap_or(folder);
        fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
        write_atomically(&copy, replace, |out| Ok(out.write_all(&contents)?))?;
    }
    Ok(())
}

/// Every file under a folder, in order.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_in(&path)? } else { vec![path] });
    }
    files.sort();
    Ok(files)
}
