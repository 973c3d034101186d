//! Which folder holds a model, and the kinds of folder that are refused.

use std::borrow::ToOwned;
use std::path::{Path, PathBuf};
use std::string::String;

use serde_json::Value;

use super::error::CheckpointError as E;
use super::text;

pub(super) const SINGLE: &str = "model.safetensors";
pub(super) const INDEX: &str = "model.safetensors.index.json";
const MODULES: &str = "modules.json";
const PICKLES: [&str; 2] = ["pytorch_model.bin", "pytorch_model.bin.index.json"];
const ADAPTER: [&str; 3] =
    ["adapter_config.json", "adapter_model.safetensors", "adapter_model.bin"];

/// The folder with a model's files: `root`, or the one in it that its `modules.json` names.
///
/// # Errors
///
/// If `modules.json` is malformed.
pub fn model_folder(root: &Path) -> Result<PathBuf, E> {
    let modules = root.join(MODULES);
    let name = modules.exists().then(|| subfolder(&text::read(&modules)?)).transpose()?.flatten();
    // A model that was moved up out of its subfolder often keeps the old `modules.json`.
    let inner = name.map(|name| root.join(name)).filter(|it| it.exists() || !has_weights(root));
    Ok(inner.unwrap_or_else(|| root.to_owned()))
}

/// The subfolder of the first module in a `modules.json` of sentence-transformers, if it has one.
///
/// # Errors
///
/// If `modules` is not such a file, or names a folder that is not directly inside its own.
pub fn subfolder(modules: &[u8]) -> Result<Option<String>, E> {
    let modules: Value = serde_json::from_slice(text::without_bom(modules)).or(Err(E::Modules))?;
    let path = modules[0]["path"].as_str().ok_or(E::Modules)?;
    match path.trim_start_matches("./").trim_end_matches('/') {
        "" | "." => Ok(None),
        name if is_plain_name(name) => Ok(Some(name.to_owned())),
        _ => Err(E::Modules),
    }
}

/// Whether `name` stays inside the folder that it is joined to.
pub(super) fn is_plain_name(name: &str) -> bool {
    Path::new(name).file_name() == Some(name.as_ref()) && !name.contains(char::is_control)
}

fn has_weights(folder: &Path) -> bool {
    [SINGLE, INDEX].iter().any(|name| folder.join(name).exists())
}

/// Refuses weights in another format, and an adapter, which `transformers` would apply.
pub(super) fn refuse_other_formats(folder: &Path) -> Result<(), E> {
    let has = |name: &&str| folder.join(name).exists();
    let (has_weights, is_pickled) = (has_weights(folder), PICKLES.iter().any(has));
    match ADAPTER.into_iter().find(has) {
        Some(file) if has_weights || is_pickled => Err(E::AdapterBeside(file)),
        Some(file) => Err(E::AdapterAlone(file)),
        None if has_weights => Ok(()),
        None if is_pickled => Err(E::Pickled(folder.to_owned())),
        None if has_gguf(folder) => Err(E::Gguf),
        None => Ok(()),
    }
}

/// A large model has a subfolder for each of its precisions.
fn has_gguf(folder: &Path) -> bool {
    let entries =
        |folder: &Path| folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
    let is_gguf =
        |file: PathBuf| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("gguf"));
    let is_parted = || {
        !folder.join(MODULES).exists() && entries(folder).flat_map(|it| entries(&it)).any(is_gguf)
    };
    entries(folder).any(is_gguf) || is_parted()
}
