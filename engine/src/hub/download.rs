//! Brings the files of one model into the cache.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use attnscope_model::internal::subfolder;
use attnscope_model::{CheckpointError, Config};

use super::client::{Client, Listing};
use super::failure::Failure;
use super::integrity::CachedFile;
use super::retry::Patience;
use super::store::{self, Blob};
use super::transfer::Transfer;
use crate::cache::{
    self, ADAPTER, ANY_VOCABULARY, COMPANIONS, CONFIG, GENERATION, INDEX, MODULES, PREPROCESSOR,
    Repository, Settings, Snapshot, VOCABULARIES, WEIGHTS, within,
};
use crate::catalog::{self, SAVE_AGAIN};
use crate::progress::Progress;
use crate::text::safe;

/// The model's folder in the cache, once whatever is missing or damaged has been downloaded.
pub fn locate(settings: &Settings, id: &str, report: &dyn Fn(Progress)) -> Result<PathBuf> {
    let repository = Repository::new(&settings.cache, id);
    let mut damaged = None;
    if let Some(snapshot) = repository.snapshot() {
        let mut files =
            snapshot.files.iter().map(|name| CachedFile::new(&repository, &snapshot.commit, name));
        // A file that cannot be read is reported when the model opens.
        damaged = files.find(|file| file.is_sound(None).is_ok_and(|sound| !sound));
        if damaged.is_none() {
            if settings.offline.is_none() && lacks_end_tokens(&repository, &snapshot) {
                Download::new(settings, id, String::new(), report)?.end_tokens(&snapshot.commit);
            }
            return Ok(snapshot.folder);
        }
    }
    let damage = damaged.map(|file| format!("{} is damaged", file.path.display()));
    if let Some(variable) = settings.offline {
        let forbidden = format!("and {variable} forbids a download");
        match damage {
            Some(damage) => bail!("{damage}, {forbidden}"),
            None => bail!(
                "{id} is not in {}, {forbidden}; {}",
                settings.cache.display(),
                catalog::choices()
            ),
        }
    }
    let problem = damage.unwrap_or_else(|| format!("{id} is not cached"));
    let download = Download::new(settings, id, problem, report)?;
    match cache::loose_files(id) {
        Some(names) => download.only(names),
        None => download.run(),
    }
}

/// Whether a decoder was cached by a program that never asked for its `generation_config.json`.
fn lacks_end_tokens(repository: &Repository, Snapshot { folder, commit, .. }: &Snapshot) -> bool {
    let config = || Config::from_json(&fs::read(folder.join(CONFIG)).ok()?).ok();
    !folder.join(GENERATION).exists()
        && !repository.absence(commit, GENERATION).exists()
        && config().is_some_and(|config| config.decoder_layers > 0)
}

/// A folder in the cache with the model's `config.json` and tokenizer, and perhaps no weights.
#[cfg(test)]
pub fn locate_tokenizer(settings: &Settings, id: &str) -> Result<PathBuf> {
    let download = Download::new(settings, id, format!("{id} is needed"), &|_| ())?;
    Ok(download.repository.snapshot_folder(&download.all_but_weights()?.0))
}

struct Download<'a> {
    settings: &'a Settings,
    id: &'a str,
    /// Why a download is needed.
    problem: String,
    repository: Repository,
    client: Client,
    report: &'a dyn Fn(Progress),
}

impl<'a> Download<'a> {
    fn new(
        settings: &'a Settings,
        id: &'a str,
        problem: String,
        report: &'a dyn Fn(Progress),
    ) -> Result<Self> {
        let (repository, client) =
            (Repository::new(&settings.cache, id), Client::new(settings, id)?);
        Ok(Download { settings, id, problem, repository, client, report })
    }

    /// Asks once and briefly for `generation_config.json`, since a cached model needs no network.
    fn end_tokens(&self, commit: &str) {
        let listing = self.client.head(commit, GENERATION, Duration::from_secs(2));
        self.settle(commit, GENERATION, listing).ok();
    }

    /// The commit to download. All files come from it, even if the model changes meanwhile.
    fn newest_commit(&self) -> Result<String> {
        let listing = match self.ask("main", CONFIG) {
            Ok(listing) => listing,
            Err(Failure::NoFile { .. }) if self.ask("main", ADAPTER).is_ok() => {
                return Err(self.refuse(CheckpointError::AdapterAlone(ADAPTER)));
            }
            Err(Failure::NoFile { .. }) => {
                self.ask("main", MODULES).map_err(|_| self.gguf_or(self.unknown()))?
            }
            Err(Failure::NoModel) => bail!("{}. For a private model, set HF_TOKEN", self.unknown()),
            Err(failure) => return Err(self.explain(CONFIG, failure)),
        };
        Ok(listing.commit)
    }

    /// Brings `config.json` and the other small files. Returns their commit, and their subfolder or
    /// an empty name.
    fn all_but_weights(&self) -> Result<(String, String)> {
        let (id, commit) = (self.id, self.newest_commit()?);
        let folder = self.repository.snapshot_folder(&commit);
        let failure = || format!("cannot open {id}");
        let mut inner = String::new();
        if self.fetch(&commit, "", MODULES)? {
            let named = subfolder(&fs::read(folder.join(MODULES))?).with_context(failure)?;
            if let Some(named) = named
                && self.fetch(&commit, &named, CONFIG)?
            {
                inner = named;
            }
        }
        let fetch = |name| self.fetch(&commit, &inner, name);
        ensure!(fetch(CONFIG)?, "{id} has no {CONFIG}; {SAVE_AGAIN}");

        // A model that cannot run is refused before its weights are fetched.
        let config = Config::from_json(&fs::read(folder.join(&inner).join(CONFIG))?)
            .with_context(failure)?;
        if fetch(ADAPTER)? {
            let has = |name| self.ask(&commit, &within(&inner, name)).is_ok();
            return Err(self.refuse(if has(WEIGHTS) || has(INDEX) {
                CheckpointError::AdapterBeside(ADAPTER)
            } else {
                CheckpointError::AdapterAlone(ADAPTER)
            }));
        }
        if config.family.reads_pictures() {
            ensure!(fetch(PREPROCESSOR)?, "{id} has no {PREPROCESSOR}; {SAVE_AGAIN}");
            return Ok((commit, inner));
        }
        for name in COMPANIONS {
            fetch(name)?;
        }
        // Without the first, the tokenizer's class decides which of the others is read.
        let fetch_all =
            |set: &[&'static str]| set.iter().try_fold(true, |all, name| Ok(all && fetch(name)?));
        let [best, others @ ..] = VOCABULARIES;
        if !fetch_all(best)?
            && !others.map(fetch_all).into_iter().collect::<Result<Vec<_>>>()?.contains(&true)
        {
            return Err(self.gguf_or(anyhow!("{id} has no {ANY_VOCABULARY}; {SAVE_AGAIN}")));
        }
        Ok((commit, inner))
    }

    fn run(&self) -> Result<PathBuf> {
        let (id, (commit, inner)) = (self.id, self.all_but_weights()?);
        let folder = self.repository.snapshot_folder(&commit);
        let fetch = |name: &str| self.fetch(&commit, &inner, name);
        if !fetch(WEIGHTS)? {
            if !fetch(INDEX)? {
                return Err(self.gguf_or(anyhow!("{id} has no {WEIGHTS}; {SAVE_AGAIN}")));
            }
            let shards = cache::shards(&folder.join(&inner).join(INDEX));
            for shard in shards.with_context(|| format!("cannot open {id}"))? {
                ensure!(fetch(&shard)?, "{id} lacks its file {}", safe(&shard));
            }
        }
        store::publish(&self.repository, &commit)?;
        Ok(folder)
    }

    /// Brings just these files, of a model that has no `config.json`.
    fn only(&self, names: [&str; 2]) -> Result<PathBuf> {
        let commit = self.ask("main", names[0]).map_err(|it| self.explain(names[0], it))?.commit;
        for name in names {
            ensure!(self.fetch(&commit, "", name)?, "{} lacks its file {name}", self.id);
        }
        store::publish(&self.repository, &commit)?;
        Ok(self.repository.snapshot_folder(&commit))
    }

    /// The error for a model that lacks a file. By custom, the name of one in GGUF says so.
    fn gguf_or(&self, error: Error) -> Error {
        let is_gguf = self.id.to_ascii_lowercase().contains("gguf");
        if is_gguf { self.refuse(CheckpointError::Gguf) } else { error }
    }

    /// Brings a file into the snapshot, and says whether the model has one of that name.
    fn fetch(&self, commit: &str, subfolder: &str, name: &str) -> Result<bool> {
        let name = &within(subfolder, name);
        self.settle(commit, name, self.ask(commit, name)).map_err(|it| self.explain(name, it))
    }

    /// The same, with the hub's `answer` about the file.
    fn settle(
        &self,
        commit: &str,
        name: &str,
        answer: Result<Listing, Failure>,
    ) -> Result<bool, Failure> {
        match answer {
            Ok(listing) => {
                self.bring(name, &Listing { commit: commit.to_owned(), ..listing }).map(|()| true)
            }
            Err(Failure::NoFile { confirmed }) => {
                let file = CachedFile::new(&self.repository, commit, name);
                if file.path.exists() && !file.is_sound(None)? {
                    fs::remove_file(file.path)?;
                }
                if confirmed {
                    store::note_absent(&self.repository, commit, name)?;
                }
                Ok(false)
            }
            Err(failure) => Err(failure),
        }
    }

    fn ask(&self, revision: &str, name: &str) -> Result<Listing, Failure> {
        let Settings { etag_timeout, patience, .. } = *self.settings;
        let mut patience = Patience::new(patience);
        loop {
            let timeout = patience.listing_timeout(name, etag_timeout);
            match self.client.head(revision, name, timeout) {
                Ok(listing) => return Ok(listing),
                // Someone without a network is told at once. Later on, it is likelier to return.
                Err(failure @ Failure::Unreachable(_))
                    if (name == CONFIG || revision == "main") && patience.failures() >= 2 =>
                {
                    return Err(failure);
                }
                Err(failure) => patience.pause(failure)?,
            }
        }
    }

    fn bring(&self, name: &str, listing: &Listing) -> Result<(), Failure> {
        let Self { settings, client, .. } = self;
        let tell = |file: &str, done, total| {
            (self.report)(Progress { file: file.to_owned(), done, total })
        };
        store::create(&settings.cache)?;
        let blob = Blob::lock(&self.repository, &listing.etag, |done| {
            tell(
                &format!("{name} (waiting for another download)"),
                done,
                listing.size.unwrap_or(done),
            );
        })?;
        let file = CachedFile::new(&self.repository, &listing.commit, name);
        let fits = |found: fs::Metadata| listing.size.is_none_or(|size| size == found.len());
        if file.path.metadata().is_ok_and(fits) && file.is_sound(Some(&listing.etag))? {
            return Ok(());
        }
        let report = &|done, total| tell(name, done, total);
        let transfer = Transfer { settings, client, name, listing, report };
        if blob.path.exists() && transfer.matches(&blob.path)? {
            blob.share(&file.path, settings.symlinks)?;
        } else {
            transfer.complete(&blob.partial)?;
            blob.admit(&file.path, settings.symlinks)?;
        }
        Ok(file.vouch(&listing.etag)?)
    }

    fn refuse(&self, cause: CheckpointError) -> Error {
        Error::new(cause).context(format!("cannot open {}", self.id))
    }

    fn unknown(&self) -> Error {
        let id = self.id;
        if self.repository.snapshot().is_some() {
            return anyhow!("{}, and the hub no longer offers {id}", self.problem);
        }
        anyhow!(
            "there is no folder {id}, and no such public model on the hub; {}",
            catalog::choices()
        )
    }

    fn explain(&self, name: &str, failure: Failure) -> Error {
        let (id, name, page) = (self.id, safe(name), &self.client.page);
        match failure {
            Failure::Gated if self.client.has_token() => {
                anyhow!(
                    "{id} is gated, and your token has no access to it; ask for access at {page}"
                )
            }
            Failure::Gated => anyhow!(
                "{id} is gated; ask for access at {page}, then set HF_TOKEN or run `hf auth login`"
            ),
            Failure::Unreachable(_) => anyhow!(
                "{}, and {failure}; check the network, or use --model builtin or a folder",
                self.problem
            ),
            Failure::Disk(error) => {
                anyhow!(
                    "cannot download {name} of {id} into {}: {error}",
                    self.settings.cache.display()
                )
            }
            _ => anyhow!("{}, and {name} cannot be downloaded: {failure}", self.problem),
        }
    }
}
