//! The files that models have beside, or in place of, the usual ones.

use super::*;
use crate::cache::{GENERATION, MODULES};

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
