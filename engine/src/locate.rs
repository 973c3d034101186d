//! From a model's name to its folder.

use std::path::PathBuf;

use anyhow::Result;

use crate::cache::Settings;
use crate::catalog::{self, Origin};
#[cfg(feature = "hub")]
use crate::hub::locate as from_hub;
use crate::progress::Progress;

/// The folder of the model that `name` stands for, downloaded if need be, or its flash image. The
/// built-in one has neither.
pub fn locate(name: &str, progress: impl Fn(Progress)) -> Result<Option<PathBuf>> {
    match catalog::origin(name)? {
        Origin::Builtin => Ok(None),
        Origin::Folder(path) | Origin::Image(path) => Ok(Some(path)),
        Origin::Hub(id) => from_hub(&Settings::from_env(), id, &progress).map(Some),
    }
}

#[cfg(not(feature = "hub"))]
fn from_hub(settings: &Settings, id: &str, _: &dyn Fn(Progress)) -> Result<PathBuf> {
    let Some(snapshot) = crate::cache::Repository::new(&settings.cache, id).snapshot() else {
        anyhow::bail!(
            "{id} is not in {}, and this build has no `hub` feature to download it; {}",
            settings.cache.display(),
            catalog::choices()
        )
    };
    Ok(snapshot.folder)
}
