//! Reads the tokenizer file of llama2.c: the length of its longest piece, and then each piece's score,
//! length and text.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use attnscope_model::internal::{Spelling, byte_of_piece};
use serde_json::{Map, json};

use super::setup::TokenizerSetup;
use super::steps::{decoder, markers};

/// The unknown token, and those that start and end a text.
const MARKERS: usize = 3;

/// Far more than the 16 characters that SentencePiece allows by default. Finding the merges of a
/// piece takes the square of its length.
const LONGEST_PIECE: usize = 1024;

/// The pieces of a vocabulary by id, each with its score.
#[derive(Debug, PartialEq)]
pub struct ScoredPieces(Vec<(String, f32)>);

impl ScoredPieces {
    pub fn parse(mut bytes: &[u8]) -> Result<Self> {
        let word = |bytes: &mut &[u8]| <[u8; 4]>::try_from(bytes.split_off(..4)?).ok();
        let longest = u32::from_le_bytes(word(&mut bytes).context("it is empty")?) as usize;
        let mut pieces = Vec::new();
        while !bytes.is_empty() {
            let id = pieces.len();
            let cut = || format!("it ends within piece {id}");
            let (score, len) = word(&mut bytes).zip(word(&mut bytes)).with_context(cut)?;
            let (score, len) = (f32::from_le_bytes(score), u32::from_le_bytes(len) as usize);
            ensure!((1..=longest.min(LONGEST_PIECE)).contains(&len), "piece {id} has {len} bytes");
            ensure!(!score.is_nan(), "the score of piece {id} is not a number");
            let text = str::from_utf8(bytes.split_off(..len).with_context(cut)?);
            let text = text.ok().with_context(|| format!("piece {id} is not UTF-8"))?;
            // The file has line breaks around its markers, to print them by.
            let marker = Some(text.trim_matches('\n')).filter(|it| id < MARKERS && !it.is_empty());
            pieces.push((marker.unwrap_or(text).to_owned(), score));
        }
        ensure!(pieces.len() > MARKERS, "it has only {} pieces", pieces.len());
        for (id, (marker, _)) in pieces[..MARKERS].iter().enumerate() {
            let is_repeated = pieces[id + 1..].iter().any(|(piece, _)| piece == marker);
            ensure!(!is_repeated, "piece {id} is a marker, and comes again");
        }
        Ok(Self(pieces))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The tokenizer that gives the ids of llama2.c's `encode`. That puts a space before every text,
    /// and finds no special token in one.
    pub fn setup(&self) -> TokenizerSetup {
        let piece = |id: usize| self.0[id].0.as_str();
        let added = (0..MARKERS).map(|id| {
            json!({
                "id": id, "content": piece(id), "special": true, "normalized": false,
                "single_word": false, "lstrip": false, "rstrip": false,
            })
        });
        let vocab = Map::from_iter((0..self.count()).map(|id| (piece(id).into(), id.into())));
        let json = json!({
            "version": "1.0",
            "added_tokens": Vec::from_iter(added),
            "normalizer": {"type": "Prepend", "prepend": " "},
            "pre_tokenizer": null,
            "model": {
                "type": "BPE", "vocab": vocab, "merges": self.merges(), "unk_token": piece(0),
                "byte_fallback": true,
            },
            "post_processor": markers(Some((piece(1), 1)), None, 0),
            "decoder": decoder(Spelling::Plain, true),
        });
        TokenizerSetup::bare(json, true)
    }

    /// Every two pieces that make a third, by the falling score of that.
    fn merges(&self) -> Vec<(&str, &str)> {
        let texts = self.0[MARKERS..].iter().filter(|(piece, _)| byte_of_piece(piece).is_none());
        // Adding 0 makes −0 equal to it.
        let scores: HashMap<&str, f32> = texts.map(|(it, score)| (&**it, score + 0.0)).collect();
        let splits = scores.iter().flat_map(|(&whole, &score)| {
            whole.char_indices().skip(1).map(move |(at, _)| (score, whole.split_at(at)))
        });
        let mut merges =
            Vec::from_iter(splits.filter(|(_, (left, right))| {
                scores.contains_key(left) && scores.contains_key(right)
            }));
        // Of equal scores, which Llama 2 gives to its rows of spaces, llama2.c takes the first pair in
        // the text. That is the one whose left piece has grown the most.
        let order = |(left, right): (&str, &str)| (Reverse(left.len()), [left, right].concat());
        merges.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| order(a.1).cmp(&order(b.1))));
        merges.into_iter().map(|(_, pair)| pair).collect()
    }
}
