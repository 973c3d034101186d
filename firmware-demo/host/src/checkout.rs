//! A checkout of attnscope, which has the source of whatever was not installed with this program.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;

use crate::installed;

/// Names a checkout, which is then used in place of any installed files.
const VARIABLE: &str = "ATTNSCOPE_CHECKOUT";

/// The folder of a checkout that has the firmware and the Pico's emulator.
pub(crate) const BOARDS: &str = "firmware-demo/boards";

/// Where something that this program needs comes from.
pub(crate) enum Source {
    /// The file or folder itself.
    Installed(PathBuf),
    /// The top of a checkout.
    Checkout(PathBuf),
}

/// Finds what would be installed as `name`.
pub(crate) fn source_of(name: &str) -> Result<Source> {
    if let Some(named) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        let named = std::path::absolute(named)?;
        ensure!(is_checkout(&named), "{VARIABLE} names {}, which is no checkout", named.display());
        return Ok(Source::Checkout(named));
    }
    installed::find(name)
        .map(Source::Installed)
        .or_else(|| find().map(Source::Checkout))
        .with_context(|| {
            format!(
                "share/attnscope/{name} was not installed with this command, and there is no \
                 checkout to take it from; run this in a checkout of attnscope, or name one in \
                 {VARIABLE}"
            )
        })
}

fn is_checkout(folder: &Path) -> bool {
    folder.join(BOARDS).join("table").join("Cargo.toml").is_file()
}

/// The checkout that this program lies in, or was installed from, or else the one that the user is in.
fn find() -> Option<PathBuf> {
    let program = installed::program();
    let recorded = program.as_deref().and_then(installed_from);
    let mut places = [program, recorded, env::current_dir().ok()].into_iter().flatten();
    places
        .find_map(|place| place.ancestors().find(|folder| is_checkout(folder)).map(Path::to_owned))
}

/// The folder that `cargo install --path` was given, which cargo records beside `bin`.
fn installed_from(program: &Path) -> Option<PathBuf> {
    let record = fs::read(program.parent()?.with_file_name(".crates2.json")).ok()?;
    let record: serde_json::Value = serde_json::from_slice(&record).ok()?;
    record["installs"].as_object()?.keys().find_map(|package| folder_of(package))
}

/// A package is recorded as `attnscope 0.1.0 (path+file:///home/me/attnscope/tui)`.
fn folder_of(package: &str) -> Option<PathBuf> {
    let (_, address) = package.strip_prefix("attnscope ")?.split_once(" (path+file://")?;
    let path = percent_decode_str(address.strip_suffix(')')?).decode_utf8().ok()?;
    // On Windows, a slash stands before the letter of the drive.
    Some(path.strip_prefix('/').filter(|_| cfg!(windows)).unwrap_or(&path).into())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn cargos_record_gives_a_folder_only_for_an_install_from_one() {
        let folder = folder_of("attnscope 0.1.0 (path+file:///home/me/a%20(caf%C3%A9)/tui)");
        assert_eq!(folder, Some("/home/me/a (café)/tui".into()));
        assert_eq!(folder_of("attnscope 0.1.0 (git+file:///home/me/attnscope#cefa175)"), None);
        assert_eq!(folder_of("attnscope-c 0.1.0 (path+file:///home/me/other)"), None);
    }
}
