//! The files that models have beside, or in place of, the usual ones.

use super::*;
use crate::cache::{GENERATION, MODULES, STORIES, loose_files};

fn offer(user: &User, name: &str, contents: &str) {
    user.hub.state().files.insert(name.into(), contents.into());
}

#[test]
fn every_file_that_opening_reads_is_fetched() {
    for vocabulary in [&["vocab.json", "merges.txt"][..], &["spiece.model"], &["tokenizer.model"]] {
        let user = User::new();
        user.hub.state().files.remove("vocab.txt");
        for name in vocabulary.iter().chain(&[GENERATION, "sentence_bert_config.json"]) {
            offer(&user, name, "{}");
        }
        user.opens();
    }
}

#[test]
fn a_model_in_a_subfolder_is_fetched_from_there() {
    let user = User::new();
    let files = std::mem::take(&mut user.hub.state().files).into_iter();
    user.hub.state().files = files.map(|(name, it)| (format!("0_BERT/{name}"), it)).collect();
    offer(&user, MODULES, r#"[{"path": "0_BERT"}]"#);
    user.opens();
    user.hub.state().log.clear();
    user.opens();
    assert!(user.hub.state().log.is_empty());
}

#[test]
fn a_decoder_that_was_cached_without_its_end_tokens_gets_them() {
    let user = User::new();
    offer(&user, CONFIG, r#"{"model_type": "gpt2"}"#);
    offer(&user, GENERATION, r#"{"eos_token_id": [1, 2]}"#);
    user.opens();
    fs::remove_file(user.cached(GENERATION)).unwrap();
    user.opens();
}

#[test]
fn the_story_model_is_two_files_of_its_repository() {
    let user = User::new();
    let [weights, tokenizer] = loose_files(STORIES).unwrap();
    let open = || locate(&user.settings, STORIES, &|_| {});
    offer(&user, weights, "weights");
    assert!(open().unwrap_err().to_string().contains("lacks its file stories260K/tok512.bin"));
    offer(&user, tokenizer, "pieces");
    let folder = open().unwrap();
    assert_eq!(fs::read(folder.join(tokenizer)).unwrap(), b"pieces");
    assert!(!folder.join(CONFIG).exists());

    user.hub.state().log.clear();
    assert_eq!(open().unwrap(), folder);
    assert!(user.hub.state().log.is_empty());
    fs::write(folder.join(weights), "damaged").unwrap();
    assert_eq!(fs::read(open().unwrap().join(weights)).unwrap(), b"weights");
}
