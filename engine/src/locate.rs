//! From a model's name to its folder.

use std::path::PathBuf;

use anyhow::Result;

use crate::cache::{Settings, loose_files};
use crate::catalog::{self, Origin};
#[cfg(feature = "hub")]
use crate::hub::locate as from_hub;
use crate::progress::Progress;

/// The folder of the model that `name` stands for, downloaded if need be, or its one file. The
/// built-in one has neither.
pub fn locate(name: &str, progress: impl Fn(Progress)) -> Result<Option<PathBuf>> {
    match catalog::origin(name)? {
        Origin::Builtin => Ok(None),
        Origin::Folder(path) | Origin::File(path) => Ok(Some(path)),
        Origin::Hub(id) => {
            let folder = from_hub(&Settings::from_env(), id, &progress)?;
            Ok(Some(loose_files(id).map_or(folder.clone(), |[weights, _]| folder.join(weights))))
        }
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
