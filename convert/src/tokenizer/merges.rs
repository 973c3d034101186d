//! Reads GPT-2's pair of files, `vocab.json` and `merges.txt`.

use attnscope_model::internal::text;
use serde_json::{Value, json};

use super::error::TokenizerError as E;
use super::files::{MERGES, VOCAB_JSON, malformed, utf8};

/// A `tokenizer.json` that has only their model.
pub fn parse(vocab: &[u8], merges: &[u8]) -> Result<Value, E> {
    let vocab = text::json(VOCAB_JSON, vocab)?;
    if let Some((piece, _)) = vocab.iter().find(|(_, id)| !id.is_u64()) {
        return Err(malformed(VOCAB_JSON, &format!("gives {piece:?} no whole number as its id")));
    }
    // A byte-level piece has no white space of its own.
    let lines = utf8(MERGES, merges)?.lines().flat_map(|line| line.trim_end().split('\r'));
    let rules =
        lines.zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with("#version"));
    let rules = rules.map(|(line, number)| {
        let pair = line.split_once(' ').filter(|&(left, right)| {
            [left, right, &format!("{left}{right}")].iter().all(|&piece| vocab.contains_key(piece))
        });
        pair.ok_or_else(|| {
            malformed(
                MERGES,
                &format!("has no two pieces that {VOCAB_JSON} joins in line {number}"),
            )
        })
    });
    let rules = rules.collect::<Result<Vec<_>, _>>()?;
    if rules.is_empty() {
        return Err(malformed(MERGES, "has no merges; download or copy it again"));
    }
    Ok(json!({"model": {"type": "BPE", "vocab": vocab, "merges": rules}}))
}
