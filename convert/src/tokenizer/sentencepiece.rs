//! Reads a SentencePiece model, and lays its vocabulary out as `transformers` does for each class.

use std::collections::HashMap;

use anyhow::{Context, ensure};
use attnscope_model::internal::Spelling;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value, json};

use super::class::Class;
use super::error::TokenizerError as E;
use super::files::{Files, malformed};
use super::steps::{SPACE, decoder, doubling, metaspace, replace, trimming};
use super::tokens::{Token, Tokens, sentinels};
use crate::onnx::wire::Message;

/// The numbers that `sentencepiece_model.proto` gives to the fields and the kinds that are read.
mod proto {
    pub const PIECES: u64 = 1;
    pub const TRAINER: u64 = 2;
    pub const NORMALIZER: u64 = 3;

    pub const PIECE_TEXT: u64 = 1;
    pub const PIECE_SCORE: u64 = 2;
    pub const PIECE_KIND: u64 = 3;
    pub const NORMAL: i64 = 1;
    pub const CONTROL: i64 = 3;
    pub const USER_DEFINED: i64 = 4;

    pub const ALGORITHM: u64 = 3;
    pub const UNIGRAM: i64 = 1;
    pub const BPE: i64 = 2;
    pub const BYTE_FALLBACK: u64 = 35;
    pub const UNKNOWN_ID: u64 = 40;
    pub const START_ID: u64 = 41;
    pub const END_ID: u64 = 42;

    pub const CHARACTER_MAP: u64 = 2;
    pub const ADDS_SPACE: u64 = 3;
    pub const TRIMS_SPACES: u64 = 4;
    pub const ESCAPES_SPACES: u64 = 5;
}

/// SentencePiece's own bound on a piece's bytes. Finding its merges takes the square of this.
const LONGEST_PIECE: usize = 8000;

struct Piece<'a> {
    text: &'a str,
    score: f32,
    kind: i64,
}

/// A SentencePiece model, as one class reads it.
pub struct Model<'a> {
    class: Class,
    pieces: Vec<Piece<'a>>,
    trainer: Message<'a>,
    normalizer: Message<'a>,
    is_bpe: bool,
}

impl<'a> Model<'a> {
    pub fn parse(file: &'static str, bytes: &'a [u8], class: Class) -> Result<Self, E> {
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(malformed(file, "is a Git LFS pointer; run `git lfs pull` in its folder"));
        }
        Self::read(bytes, class).map_err(|_| {
            let problem = "is damaged, or is no Unigram or BPE model of SentencePiece; give the \
                           model a tokenizer.json, as save_pretrained() does";
            malformed(file, problem)
        })
    }

    fn read(bytes: &'a [u8], class: Class) -> anyhow::Result<Self> {
        let model = Message::new(bytes)?;
        let pieces = model.children(proto::PIECES).map(|piece| {
            let piece = piece?;
            let score = piece.bytes(proto::PIECE_SCORE).last().unwrap_or(&[0; 4]);
            let (text, score) =
                (piece.text(proto::PIECE_TEXT)?, f32::from_le_bytes(score.try_into()?));
            ensure!((1..=LONGEST_PIECE).contains(&text.len()) && score.is_finite());
            Ok(Piece {
                text,
                score,
                kind: piece.integer(proto::PIECE_KIND).unwrap_or(proto::NORMAL),
            })
        });
        let pieces = pieces.collect::<anyhow::Result<Vec<_>>>()?;
        // These follow the pieces, so a file that is cut short between two fields lacks them.
        let (trainer, normalizer) =
            (model.required(proto::TRAINER)?, model.required(proto::NORMALIZER)?);
        let algorithm = trainer.integer(proto::ALGORITHM).unwrap_or(proto::UNIGRAM);
        ensure!(matches!(algorithm, proto::UNIGRAM | proto::BPE));
        let is_bpe = class.model().map_or(algorithm == proto::BPE, |kind| kind == "BPE");
        let model = Self { class, pieces, trainer, normalizer, is_bpe };
        model.piece(proto::UNKNOWN_ID, 0).context("it has no unknown piece")?;
        Ok(model)
    }

    /// The id and the text of the piece that a field of the trainer's names.
    fn piece(&self, field: u64, default: i64) -> Option<(usize, &'a str)> {
        let id = self.trainer.integer(field).unwrap_or(default).try_into().ok()?;
        self.pieces.get(id).map(|piece: &Piece<'a>| (id, piece.text))
    }

    /// The tokens that the files and the model itself ask for.
    pub fn tokens(&self, files: &Files) -> Result<Tokens, E> {
        let joins_whole = self.is_bpe && self.class != Class::AsWritten;
        let is_added = |piece: &&Piece<'_>| {
            piece.kind == proto::CONTROL || (joins_whole && piece.kind == proto::USER_DEFINED)
        };
        let token = |piece: &Piece<'_>| Token {
            content: piece.text.to_owned(),
            normalized: Some(false),
            special: piece.kind == proto::CONTROL,
            ..Token::default()
        };
        let own = self.pieces.iter().filter(is_added).map(token).collect();
        let roles = [(proto::START_ID, 1), (proto::END_ID, 2), (proto::UNKNOWN_ID, 0)];
        let roles = roles.map(|(field, id)| self.piece(field, id).map_or("", |(_, text)| text));
        let mut tokens = Tokens::with_own(files, self.class, own, roles)?;
        if self.class == Class::AsWritten && self.has(proto::ADDS_SPACE) {
            tokens.listed.values_mut().for_each(|token| token.normalized = Some(false));
        }
        Ok(tokens)
    }

    /// The `tokenizer.json` that the class starts from.
    pub fn to_json(&self, files: &Files, tokens: &Tokens) -> Result<Value, E> {
        let map = self.normalizer.bytes(proto::CHARACTER_MAP).last().filter(|map| !map.is_empty());
        let map = map.map(
            |map| json!({"type": "Precompiled", "precompiled_charsmap": STANDARD.encode(map)}),
        );
        let model = if self.is_bpe { self.bpe(tokens) } else { self.unigram(files, tokens)? };
        Ok(if self.class == Class::AsWritten {
            self.with_own_steps(files, map, model)
        } else {
            json!({"normalizer": map, "model": model})
        })
    }

    fn unigram(&self, files: &Files, tokens: &Tokens) -> Result<Value, E> {
        let role = |role| json!([tokens.role(role).unwrap_or_default(), 0.0]);
        let own = self.pieces.iter().map(|piece| json!([piece.text, f64::from(piece.score)]));
        let vocab: Vec<_> = match self.class {
            Class::T5 => own.chain(sentinels(files)?.rev().map(|it| json!([it, 0.0]))).collect(),
            // These two have the ids of fairseq, in which they were trained.
            Class::XlmRoberta => {
                let first = ["bos_token", "pad_token", "eos_token", "unk_token"].map(role);
                first.into_iter().chain(own.skip(3)).chain([role("mask_token")]).collect()
            }
            Class::Camembert => {
                let unused = |name, score| json!([format!("{name}NOTUSED"), score]);
                let (padding, unknown) = (role("pad_token"), role("unk_token"));
                let first = [
                    unused("<s>", 0.0),
                    padding,
                    unused("</s>", 0.0),
                    unknown,
                    unused("<unk>", -100.0),
                ];
                first.into_iter().chain(own.skip(1)).chain([role("mask_token")]).collect()
            }
            _ => own.collect(),
        };
        let unknown = self.piece(proto::UNKNOWN_ID, 0).map(|(id, _)| id);
        Ok(json!({"type": "Unigram", "vocab": vocab, "unk_id": unknown}))
    }

    fn bpe(&self, tokens: &Tokens) -> Value {
        let has_own_steps = self.class == Class::AsWritten;
        let mut texts: Vec<&str> = self.pieces.iter().map(|piece| piece.text).collect();
        // The settings may give a placeholder among the pieces another name.
        for (&id, token) in tokens.listed.iter().filter(|_| has_own_steps) {
            if (id as usize) < texts.len() && !texts.contains(&&*token.content) {
                texts[id as usize] = &token.content;
            }
        }
        let vocab: Map<_, _> =
            texts.iter().zip(0..).map(|(&it, id)| (it.into(), id.into())).collect();
        // A class joins any pieces, in the order of their ids. The model itself goes by the scores.
        let joins = |&id: &usize| !has_own_steps || self.pieces[id].kind == proto::NORMAL;
        let mut order: Vec<usize> = (0..texts.len()).filter(joins).collect();
        let ids: HashMap<&str, usize> = order.iter().map(|&id| (texts[id], id)).collect();
        if has_own_steps {
            order.sort_by(|&a, &b| self.pieces[b].score.total_cmp(&self.pieces[a].score));
        }
        let splits = order.into_iter().flat_map(|id| {
            let whole = texts[id];
            whole.char_indices().skip(1).map(move |(at, _)| whole.split_at(at))
        });
        let merges =
            splits.filter(|(left, right)| ids.contains_key(left) && ids.contains_key(right));
        json!({
            "type": "BPE",
            "vocab": vocab,
            "merges": Vec::from_iter(merges),
            "unk_token": self.piece(proto::UNKNOWN_ID, 0).map(|(id, _)| texts[id]),
            "fuse_unk": true,
            "ignore_merges": !self.user_defined().is_empty(),
        })
    }

    /// The steps that the model's own settings call for, where no class has any.
    fn with_own_steps(&self, files: &Files, map: Option<Value>, mut model: Value) -> Value {
        let [ends, rows] = trimming().map(|step| self.has(proto::TRIMS_SPACES).then_some(step));
        let (adds_space, is_legacy) =
            (self.has(proto::ADDS_SPACE), files.flag("legacy") != Some(false));
        let normalizers = [
            map,
            ends,
            rows,
            self.has(proto::ESCAPES_SPACES).then(|| replace(" ", SPACE)),
            // The step that adds a space adds none to a text that starts with one.
            (adds_space && is_legacy).then(doubling),
        ];
        let whole = self.user_defined();
        let cuts = [
            adds_space.then(|| metaspace(if is_legacy { "always" } else { "first" }, false)),
            (!whole.is_empty()).then(|| {
                json!({"type": "Split", "pattern": {"Regex": whole}, "behavior": "Isolated", "invert": false})
            }),
        ];
        let present = |steps: &[Option<Value>]| Vec::from_iter(steps.iter().flatten().cloned());
        model["byte_fallback"] = (self.trainer.integer(proto::BYTE_FALLBACK) == Some(1)).into();
        json!({
            "normalizer": {"type": "Sequence", "normalizers": present(&normalizers)},
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": present(&cuts)},
            "model": model,
            "decoder": decoder(Spelling::Marked, adds_space),
        })
    }

    /// A switch of the normalizer's. Each is on unless the file says otherwise.
    fn has(&self, switch: u64) -> bool {
        self.normalizer.integer(switch) != Some(0)
    }

    /// A pattern for the pieces that are never cut up, with the longest first.
    fn user_defined(&self) -> String {
        let whole = self.pieces.iter().filter(|piece| piece.kind == proto::USER_DEFINED);
        let mut whole: Vec<_> = whole.map(|piece| piece.text).collect();
        whole.sort_by_key(|text| std::cmp::Reverse(text.len()));
        let spelled = |text: &str| {
            String::from_iter(text.chars().map(|c| format!("\\x{{{:x}}}", u32::from(c))))
        };
        whole.into_iter().map(spelled).collect::<Vec<_>>().join("|")
    }
}
