//! The layout of the standard Hugging Face cache, which `transformers` shares.
//!
//! ```text
//! models--OWNER--NAME/refs/main               a commit's hash
//!                     snapshots/COMMIT/FILE   a link to a blob or, without links, the file itself
//!                     blobs/ETAG              the contents, named by their hash
//!                     .no_exist/COMMIT/FILE   says that the hub has no such file
//! .locks/models--OWNER--NAME/ETAG.lock        held by whoever writes that blob
//! ```

// Only the downloader reads most of the settings.
#![cfg_attr(not(feature = "hub"), allow(dead_code, unused_imports))]

mod settings;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::settings::{Settings, Token};

pub const CONFIG: &str = "config.json";
/// What a model may have beside its vocabulary.
pub const TOKENIZER_SETTINGS: [&str; 4] =
    ["tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", CHAT_TEMPLATE];
pub const CHAT_TEMPLATE: &str = "chat_template.jinja";
/// In order of preference.
pub const TOKENIZERS: [&str; 2] = ["tokenizer.json", "vocab.txt"];
/// Marks a repository that holds one of PEFT's adapters.
pub const ADAPTER: &str = "adapter_config.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const INDEX: &str = "model.safetensors.index.json";

/// One model's place in the cache.
pub struct Repository {
    pub folder: PathBuf,
    pub locks: PathBuf,
}

/// One commit of a model, with every file that it needs.
pub struct Snapshot {
    pub folder: PathBuf,
    pub commit: String,
    /// The files that opening it reads.
    pub files: Vec<String>,
}

impl Repository {
    pub fn new(cache: &Path, id: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Repository { folder: cache.join(&name), locks: cache.join(".locks").join(name) }
    }

    /// The file that names the commit in use.
    pub fn main_ref(&self) -> PathBuf {
        self.folder.join("refs").join("main")
    }

    pub fn snapshot_folder(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    /// The commit in use, unless it lacks a file.
    pub fn snapshot(&self) -> Option<Snapshot> {
        let commit = fs::read_to_string(self.main_ref()).ok()?.trim().to_owned();
        let folder = self.snapshot_folder(&commit);
        let has = |name: &str| folder.join(name).is_file();
        let mut files = vec![CONFIG.into(), TOKENIZERS.into_iter().find(|name| has(name))?.into()];
        files.extend(TOKENIZER_SETTINGS.into_iter().filter(|name| has(name)).map(String::from));
        if has(WEIGHTS) {
            files.push(WEIGHTS.into());
        } else {
            files.push(INDEX.into());
            files.extend(shards(&folder.join(INDEX)).ok()?);
        }
        files.iter().all(|name: &String| has(name)).then_some(Snapshot { folder, commit, files })
    }
}

/// The files among which an index divides a checkpoint.
pub fn shards(index: &Path) -> Result<Vec<String>> {
    Ok(attnscope_model::internal::shard_names(&fs::read(index)?)?)
}
