//! The files that an output must not replace.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use attnscope_convert::llama2c::tokenizers_beside;
use same_file::Handle;

use super::ours::{Replace, protect_others};
use crate::cache::{
    ADAPTER, COMPANIONS, CONFIG, INDEX, MODULES, PREPROCESSOR, VOCABULARIES, WEIGHTS, shards,
};

/// What `save_pretrained` may write beside the files that attnscope reads.
const UNREAD: [&str; 3] = ["pytorch_model.bin", ADAPTER, "adapter_model.safetensors"];

/// Whether two paths lead to one regular file, through any links. An `input` of `-` is also the
/// file that standard input is redirected from.
pub fn same_file(input: &Path, output: &Path) -> bool {
    // Opening a pipe or a port could block, and writing to one replaces nothing.
    let open = |path: &Path| path.is_file().then(|| Handle::from_path(path).ok()).flatten();
    open(output).is_some_and(|output| {
        open(input).is_some_and(|input| input == output)
            || (input == Path::new("-") && Handle::stdin().is_ok_and(|input| input == output))
    })
}

/// Fails if `output`, which `flag` names, is one of `inputs`, belongs to a model, or is a file
/// that `allowed` does not cover. Call it before the work, so that a refusal comes at once.
pub fn protect(
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
    flag: &str,
    output: &Path,
    allowed: Replace,
) -> Result<()> {
    if inputs.into_iter().any(|input| same_file(input.as_ref(), output)) {
        bail!("{flag} would replace the input {}; give another name", output.display());
    }
    protect_models(output)?;
    protect_others(output, allowed)
}

/// The paths that have a meaning in a model's folder, whether or not they exist. A flash image is its
/// model's only file, and a checkpoint of llama2.c has a tokenizer beside it.
pub fn model_files(folder: &Path) -> Vec<PathBuf> {
    if folder.is_file() {
        return [vec![folder.into()], tokenizers_beside(folder)].concat();
    }
    let usual = [
        &[CONFIG, WEIGHTS, INDEX, MODULES, PREPROCESSOR][..],
        &VOCABULARIES.concat(),
        &COMPANIONS,
        &UNREAD,
    ];
    let usual = usual.concat().into_iter().map(String::from);
    let shards = shards(&folder.join(INDEX)).unwrap_or_default();
    usual.chain(shards).map(|name| folder.join(name)).collect()
}

/// Fails if `output` would replace a file of any model, or be mistaken for one, as a new
/// `tokenizer.json` would beside a `vocab.txt`.
pub(super) fn protect_models(output: &Path) -> Result<()> {
    let places = [std::path::absolute(output), fs::canonicalize(output)];
    for path in places.into_iter().flatten() {
        let Some(folder) = path.parent() else { continue };
        let has = |name| folder.join(name).is_file();
        let is_taken = |file: &PathBuf| *file == path || same_file(file, &path);
        let is_model = has(CONFIG) && (has(WEIGHTS) || has(INDEX));
        ensure!(
            !(is_model && model_files(folder).iter().any(is_taken)),
            "{} belongs to the model in {}; give another name",
            output.display(),
            folder.display()
        );
    }
    Ok(())
}
