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
use attnscope_convert::tokenizer::SENTENCE_SETTINGS;
pub use attnscope_convert::tokenizer::VOCABULARIES;
use attnscope_model::internal::{model_folder, shard_names};

pub use self::settings::{Settings, Token};

pub const CONFIG: &str = "config.json";
/// What a model may have beside its vocabulary and its weights.
pub const COMPANIONS: [&str; 6] = [
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    CHAT_TEMPLATE,
    GENERATION,
    SENTENCE_SETTINGS,
];
pub const CHAT_TEMPLATE: &str = "chat_template.jinja";
/// What a model for pictures has in place of a vocabulary.
pub const PREPROCESSOR: &str = "preprocessor_config.json";
pub const GENERATION: &str = "generation_config.json";
/// Says in which subfolder a model of sentence-transformers lies.
pub const MODULES: &str = "modules.json";
/// The [`VOCABULARIES`], in a message.
pub const ANY_VOCABULARY: &str =
    "tokenizer.json, vocab.txt, vocab.json with merges.txt, or SentencePiece model";
/// Marks a repository that holds one of PEFT's adapters.
pub const ADAPTER: &str = "adapter_config.json";
pub const WEIGHTS: &str = "model.safetensors";
pub const INDEX: &str = "model.safetensors.index.json";

/// The repository of llama2.c's story models. Its id stands for the smallest.
pub const STORIES: &str = "karpathy/tinyllamas";

/// The checkpoint and the tokenizer, if `id` has those of llama2.c in place of the usual files.
pub fn loose_files(id: &str) -> Option<[&'static str; 2]> {
    (id == STORIES).then_some(["stories260K/stories260K.bin", "stories260K/tok512.bin"])
}

/// One model's place in the cache.
pub struct Repository {
    pub folder: PathBuf,
    pub locks: PathBuf,
    loose_files: Option<[&'static str; 2]>,
}

/// One commit of a model, with every file that it needs.
pub struct Snapshot {
    pub folder: PathBuf,
    pub commit: String,
    /// The files that opening it reads, by their paths in `folder`.
    pub files: Vec<String>,
}

impl Repository {
    pub fn new(cache: &Path, id: &str) -> Self {
        let name = format!("models--{}", id.replace('/', "--"));
        Repository {
            folder: cache.join(&name),
            locks: cache.join(".locks").join(name),
            loose_files: loose_files(id),
        }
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
        if let Some(names) = self.loose_files {
            let is_whole = names.iter().all(|name| folder.join(name).is_file());
            return is_whole.then(|| Snapshot {
                folder,
                commit,
                files: names.map(Into::into).into(),
            });
        }
        let model = model_folder(&folder).ok()?;
        let has = |name: &&str| model.join(name).is_file();
        let vocabularies = VOCABULARIES.into_iter().filter(|set| set.iter().all(has));
        let mut names = vocabularies.collect::<Vec<_>>().concat();
        names.extend((names.is_empty() && has(&PREPROCESSOR)).then_some(PREPROCESSOR));
        names.first()?;
        names.extend(COMPANIONS.into_iter().filter(has).chain([CONFIG]));
        let weights = if has(&WEIGHTS) { WEIGHTS } else { INDEX };
        let shards = if weights == INDEX { shards(&model.join(INDEX)).ok()? } else { Vec::new() };
        names.extend(shards.iter().map(String::as_str).chain([weights]));
        let inner = model.strip_prefix(&folder).ok()?.to_str()?;
        let mut files: Vec<_> = names.iter().map(|name| within(inner, name)).collect();
        files.extend(folder.join(MODULES).is_file().then(|| MODULES.to_owned()));
        names.iter().all(has).then_some(Snapshot { folder, commit, files })
    }

    /// The mark which says that the hub has no such file.
    pub fn absence(&self, commit: &str, name: &str) -> PathBuf {
        self.folder.join(".no_exist").join(commit).join(name)
    }
}

/// The hub's path of a file in `subfolder`, which may be empty.
pub fn within(subfolder: &str, name: &str) -> String {
    if subfolder.is_empty() { name.to_owned() } else { format!("{subfolder}/{name}") }
}

/// The files among which an index divides a checkpoint.
pub fn shards(index: &Path) -> Result<Vec<String>> {
    Ok(shard_names(&fs::read(index)?)?)
}
