//! Downloads from a mock hub.

mod access;
mod faults;
mod layouts;
mod mock;
mod sharing;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use self::mock::{Answer, Asked, COMMIT, Mock, etag};
use super::download::locate;
use crate::cache::{CONFIG, Repository, Settings, WEIGHTS};

const ID: &str = "owner/name";

/// A user with an empty cache, and a hub with one model.
struct User {
    hub: Mock,
    home: TempDir,
    settings: Settings,
}

/// A safetensors file of 200 kB.
fn weights(seed: u8) -> Vec<u8> {
    let header = br#"{"w":{"dtype":"U8","shape":[200000],"data_offsets":[0,200000]}}"#;
    let data: Vec<_> = (0..200_000).map(|i| (i % 251) as u8 ^ seed).collect();
    [&(header.len() as u64).to_le_bytes(), &header[..], &data].concat()
}

impl User {
    fn new() -> Self {
        Self::with(&[])
    }

    fn with(variables: &[(&str, &str)]) -> Self {
        let hub = Mock::start(BTreeMap::from([
            (CONFIG.into(), br#"{"model_type": "bert"}"#.to_vec()),
            ("vocab.txt".into(), b"[UNK]\ncat\n".to_vec()),
            (WEIGHTS.into(), weights(0)),
        ]));
        let home = TempDir::new().unwrap();
        let mut settings = Settings::new(home.path().into(), |name| {
            variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into())
        });
        settings.endpoint.clone_from(&hub.address);
        // No delay on a busy machine comes near these. The pauses between tries take no real time.
        settings.patience = Duration::from_secs(3000);
        (settings.etag_timeout, settings.download_timeout) = (settings.patience, settings.patience);
        User { hub, home, settings }
    }

    fn fault(&self, fault: impl FnMut(&Asked, &mut Answer) + Send + 'static) {
        self.hub.state().fault = Some(Box::new(fault));
    }

    /// Changes the first `times` answers that hold the bytes of `file`.
    fn spoil(
        &self,
        file: &'static str,
        mut times: usize,
        change: impl Fn(&mut Answer) + Send + 'static,
    ) {
        self.fault(move |asked, answer| {
            if asked.is("GET", file) && answer.status != 302 && times > 0 {
                times -= 1;
                change(answer);
            }
        });
    }

    /// Opens the model, and compares each of its files with the hub's.
    #[track_caller]
    fn opens(&self) {
        let folder = locate(&self.settings, ID, &|_| {}).unwrap();
        assert_eq!(folder, self.repository().snapshot().unwrap().folder);
        for (name, bytes) in &self.hub.state().files {
            assert!(fs::read(folder.join(name)).unwrap() == *bytes, "{name} differs");
        }
    }

    #[track_caller]
    fn fails(&self, words: &[&str]) -> String {
        let message = format!("{:#}", locate(&self.settings, ID, &|_| {}).unwrap_err());
        assert!(words.iter().all(|word| message.contains(word)), "{message}");
        message
    }

    /// The first byte of each request for the contents of `file` since the last call.
    fn fetches(&self, file: &str) -> Vec<usize> {
        let log = std::mem::take(&mut self.hub.state().log);
        let gets =
            log.iter().filter(|asked| asked.is("GET", file) && asked.path.starts_with("/contents"));
        gets.map(|asked| asked.from.unwrap_or(0)).collect()
    }

    fn repository(&self) -> Repository {
        Repository::new(&self.settings.cache, ID)
    }

    fn cached(&self, file: &str) -> PathBuf {
        self.repository().snapshot_folder(COMMIT).join(file)
    }

    fn etag(&self, file: &str) -> String {
        etag(file, &self.hub.state().files[file])
    }

    fn blob(&self, file: &str) -> PathBuf {
        self.repository().folder.join("blobs").join(self.etag(file))
    }
}

#[test]
fn a_download_has_pythons_layout_and_then_needs_no_hub() {
    let user = User::new();
    user.opens();
    let model = user.home.path().join(".cache/huggingface/hub/models--owner--name");
    assert_eq!(fs::read_to_string(model.join("refs/main")).unwrap(), COMMIT);
    assert!(model.join(".no_exist").join(COMMIT).join("tokenizer.json").is_file());
    // `git hash-object` gives this name.
    #[cfg(unix)]
    assert_eq!(
        fs::read_link(model.join("snapshots").join(COMMIT).join("vocab.txt")).unwrap(),
        PathBuf::from("../../blobs/24ff02c91b6f9c286405e2592fdb317ceabf90f7")
    );
    let log = std::mem::take(&mut user.hub.state().log);
    assert_eq!(log.iter().filter(|asked| asked.path.contains("/main/")).count(), 1, "{log:?}");
    user.opens();
    assert!(user.hub.state().log.is_empty());
}

#[test]
fn shards_are_downloaded_with_their_progress() {
    let user = User::new();
    let index = br#"{"weight_map": {"a": "part 1.safetensors", "b": "part 2.safetensors"}}"#;
    user.hub.state().files.remove(WEIGHTS);
    user.fails(&["has no model.safetensors"]);
    user.hub.state().files.insert("model.safetensors.index.json".into(), index.to_vec());
    user.hub.state().files.insert("part 1.safetensors".into(), weights(1));
    user.fails(&["lacks its file part 2.safetensors"]);
    user.hub.state().files.insert("part 2.safetensors".into(), weights(2));

    let seen = std::cell::RefCell::new(Vec::new());
    locate(&user.settings, ID, &|progress| seen.borrow_mut().push(progress)).unwrap();
    let (seen, size) = (seen.take(), weights(2).len() as u64);
    assert!(seen.iter().all(|step| step.file == "part 2.safetensors" && step.total == size));
    assert!(seen.is_sorted_by_key(|step| step.done));
    assert_eq!((seen[0].done, seen[seen.len() - 1].done), (0, size));
    user.opens();
}

#[test]
fn a_model_that_cannot_run_is_refused_before_its_weights() {
    let user = User::new();
    user.hub.state().files.insert(CONFIG.into(), br#"{"model_type": "resnet"}"#.to_vec());
    user.fails(&["cannot open owner/name", "resnet"]);
    assert_eq!(user.fetches(WEIGHTS), [0; 0]);
}

#[test]
fn an_adapter_is_refused_beside_the_weights_or_alone() {
    let user = User::new();
    user.hub.state().files.insert("adapter_config.json".into(), b"{}".to_vec());
    for _ in 0..2 {
        user.fails(&["cannot open owner/name", "beside its weights", "merge the adapter"]);
    }
    assert_eq!(user.fetches(WEIGHTS), [0; 0]);
    for file in [WEIGHTS, CONFIG] {
        user.hub.state().files.remove(file);
        user.fails(&["only an adapter", "merge the adapter"]);
    }
}

#[test]
fn a_mirror_need_not_redirect_or_give_a_hash() {
    let user = User::new();
    let files = user.hub.state().files.clone();
    user.fault(move |asked, answer| {
        *answer = match files.get_key_value(asked.path.rsplit('/').next().unwrap()) {
            Some((name, bytes)) => Answer::new(200, bytes)
                .with("x-repo-commit", COMMIT)
                .with("etag", format!("W/\"v-{}\"", name.len())),
            None => Answer::new(404, b""),
        };
    });
    user.opens();
    assert!(!user.repository().folder.join(".no_exist").exists());
    fs::write(user.cached(WEIGHTS), "short").unwrap();
    user.opens();
}
