//! A checkpoint's tokenizer as a vocabulary for packing, if a board can reproduce it.

use std::collections::BTreeSet;
use std::path::Path;

use attnscope_model::internal::{
    CONTINUES, Cuts, MAX_SPECIALS, MAX_WORD, Method, NO_TOKEN, Rules, model_folder, text,
};
use serde_json::{Map, Value};

use super::class::model_kind;
use super::classes::classes;
use super::error::{TokenizerError as E, refuse};
use super::pairs;
use super::setup::TokenizerSetup;
use super::steps::flattened;

/// A vocabulary and its tokenizer's settings, ready for [`pack`](crate::pack::pack).
#[derive(Clone, Debug)]
pub struct Vocabulary {
    pub(crate) pieces: Vec<String>,
    pub(crate) specials: BTreeSet<u32>,
    pub(crate) rules: Rules,
    /// For BPE, these two are as an image lists them.
    pub(crate) merges: Vec<[u32; 4]>,
    pub(crate) classes: Vec<u32>,
}

impl Vocabulary {
    /// Reads a folder's tokenizer, as [`TokenizerSetup`] does.
    ///
    /// # Errors
    ///
    /// If there is none, or it is not one that a board's [`Tokenizer`](attnscope_model::Tokenizer) matches.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, E> {
        let folder = model_folder(folder.as_ref())?;
        Self::read(|name| {
            let path = folder.join(name);
            Ok(path.exists().then(|| text::read(&path)).transpose()?)
        })
    }

    /// Reads the bytes of a `vocab.txt`, and of the `tokenizer_config.json` beside it if any.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn from_vocab_txt(lines: &[u8], settings: Option<&[u8]>) -> Result<Self, E> {
        Self::from_bytes("vocab.txt", lines, settings)
    }

    /// Reads the bytes of a `tokenizer.json`, and of the `tokenizer_config.json` beside it if any.
    ///
    /// # Errors
    ///
    /// As [`open`](Self::open).
    pub fn from_tokenizer_json(json: &[u8], settings: Option<&[u8]>) -> Result<Self, E> {
        Self::from_bytes("tokenizer.json", json, settings)
    }

    fn from_bytes(file: &str, bytes: &[u8], settings: Option<&[u8]>) -> Result<Self, E> {
        Self::read(|name| match name {
            "tokenizer_config.json" => Ok(settings.map(<[u8]>::to_vec)),
            _ => Ok((name == file).then(|| bytes.to_vec())),
        })
    }

    fn read(read: impl FnMut(&'static str) -> Result<Option<Vec<u8>>, E>) -> Result<Self, E> {
        let setup = TokenizerSetup::read(read)?;
        Self::new(&setup.ok_or_else(|| refuse("there is no tokenizer.json or other vocabulary"))?)
    }

    /// The vocabulary of a tokenizer that is set up.
    ///
    /// # Errors
    ///
    /// If a board would give other ids for some text.
    pub fn new(setup: &TokenizerSetup) -> Result<Self, E> {
        let (file, model) = (&setup.json, &setup.json["model"]);
        let kind = model_kind(model);
        let vocab = model["vocab"].as_object().filter(|_| matches!(kind, "WordPiece" | "BPE"));
        let vocab = vocab.ok_or_else(|| refuse(&format!("it is {kind}")))?;
        let mut added: Vec<&Value> =
            file["added_tokens"].as_array().into_iter().flatten().collect();
        // The weights have no row for a token such as `[MASK]` that only the class knows of.
        let is_new = |token: &&Value| !vocab.contains_key(content(token));
        let listed = added.iter().copied().filter(is_new).count().saturating_sub(setup.unlisted);
        let mut new = 0;
        added.retain(|token| {
            new += usize::from(is_new(token));
            !is_new(token) || new <= listed
        });
        if added.len() > MAX_SPECIALS {
            return Err(refuse(&format!(
                "it has {} added tokens, over {MAX_SPECIALS}",
                added.len()
            )));
        }
        let (method, merges, unknown) = if kind == "BPE" {
            let (rules, merges) = pairs::read(file, vocab, &added, setup.splits_special_tokens)?;
            (Method::Pairs(rules), merges, model["unk_token"].as_str())
        } else {
            let unknown = model["unk_token"].as_str().or(Some("[UNK]"));
            (word_piece(setup, vocab, &added)?, Vec::new(), unknown)
        };
        let (pieces, specials) = pieces(vocab, &added)?;
        let id = |token: Option<&str>| token.map(|token| id_of(&pieces, token)).transpose();
        let [opening, closing] = template(&file["post_processor"])?.map(id);
        let unknown = id(unknown)?.unwrap_or(NO_TOKEN);
        let rules = Rules { method, unknown, opening: opening?, closing: closing? };
        let by_class = matches!(method, Method::Pairs(rules) if matches!(rules.cuts, Cuts::ByClass | Cuts::ByClassAndNumeral));
        let classes = if by_class { classes()? } else { Vec::new() };
        Ok(Self { pieces, specials, rules, merges, classes })
    }

    /// The pieces, by id.
    pub fn pieces(&self) -> &[String] {
        &self.pieces
    }
}

fn content(token: &Value) -> &str {
    token["content"].as_str().unwrap_or_default()
}

/// The settings of a WordPiece tokenizer, if it is BERT's.
fn word_piece(
    setup: &TokenizerSetup,
    vocab: &Map<String, Value>,
    added: &[&Value],
) -> Result<Method, E> {
    let (model, normalizer) = (&setup.json["model"], &setup.json["normalizer"]);
    if model["continuing_subword_prefix"] != CONTINUES {
        return Err(refuse("it is not WordPiece with ## pieces"));
    }
    if normalizer["type"] != "BertNormalizer" || normalizer["clean_text"] == false {
        return Err(refuse("its normalizer is not a BertNormalizer with clean_text"));
    }
    if setup.json["pre_tokenizer"]["type"] != "BertPreTokenizer" {
        return Err(refuse("its pre_tokenizer is not a BertPreTokenizer"));
    }
    if setup.splits_special_tokens {
        return Err(refuse("split_special_tokens is set"));
    }
    let lowercase = normalizer["lowercase"] != false;
    check_added(vocab, added, lowercase)?;
    match model["max_input_chars_per_word"].as_u64().unwrap_or(MAX_WORD as u64) {
        most if most <= MAX_WORD as u64 => {
            Ok(Method::WordPiece { lowercase, longest_word: most as usize })
        }
        most => Err(refuse(&format!("max_input_chars_per_word is {most}, over {MAX_WORD}"))),
    }
}

/// A board finds an added token wherever the text has exactly its bytes, and nowhere else.
fn check_added(vocab: &Map<String, Value>, added: &[&Value], lowercase: bool) -> Result<(), E> {
    // The highest ids first: those are the tokens that someone added by choice.
    for token in added.iter().rev() {
        let piece = content(token);
        let is_new = !vocab.contains_key(piece);
        // A board keeps added tokens among the pieces, where it would spell words with them.
        let rest = piece.strip_prefix(CONTINUES);
        let is_lower = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit();
        let spells = lowercase
            && rest.unwrap_or(piece).bytes().all(is_lower)
            && piece.bytes().any(|byte| byte.is_ascii_lowercase())
            || rest.is_some_and(|rest| rest.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let problem = match () {
            () if token["normalized"] == true => "is looked for in the normalized text",
            () if token["single_word"] == true => "counts only as a single_word",
            () if is_new && spells => "would be taken for a piece of a word",
            () => continue,
        };
        return Err(refuse(&format!("it adds {piece:?}, which {problem}")));
    }
    Ok(())
}

/// Every piece by id, and the ids of the added ones, which match the raw text.
fn pieces(vocab: &Map<String, Value>, added: &[&Value]) -> Result<(Vec<String>, BTreeSet<u32>), E> {
    // Ids count up from 0 with few gaps, so the entries bound the list and no id in the file does.
    let mut pieces = vec![String::new(); 2 * (vocab.len() + added.len())];
    let mut place = |piece: &str, id: &Value| {
        let id = id.as_u64().and_then(|id| u32::try_from(id).ok());
        let id = id.filter(|&id| (id as usize) < pieces.len());
        let id =
            id.ok_or_else(|| refuse(&format!("{piece:?} has an id far outside the vocabulary")))?;
        piece.clone_into(&mut pieces[id as usize]);
        Ok::<_, E>(id)
    };
    for (piece, id) in vocab {
        place(piece, id)?;
    }
    let mut specials = BTreeSet::new();
    let taken: BTreeSet<u64> = vocab.values().filter_map(Value::as_u64).collect();
    for token in added.iter().rev() {
        let (piece, id) = (content(token), &token["id"]);
        if !vocab.contains_key(piece) && id.as_u64().is_some_and(|id| taken.contains(&id)) {
            return Err(refuse(&format!("it adds {piece:?}, which has the id of another piece")));
        }
        specials.insert(place(piece, id)?);
    }
    pieces.truncate(pieces.iter().rposition(|piece| !piece.is_empty()).map_or(0, |last| last + 1));
    specials.retain(|&id| (id as usize) < pieces.len());
    Ok((pieces, specials))
}

/// The tokens that a post-processor puts before and after one text.
fn template(processor: &Value) -> Result<[Option<&str>; 2], E> {
    fn token(item: &Value) -> Option<&str> {
        item["SpecialToken"]["id"].as_str()
    }
    let is_text = |item: &Value| !item["Sequence"].is_null();
    // GPT-2's step only moves the offsets.
    let mut steps = flattened(processor, "processors");
    steps.retain(|step| step["type"] != "ByteLevel");
    let processor = match steps[..] {
        [] => return Ok([None, None]),
        [only] => only,
        _ => processor,
    };
    let single = processor["single"].as_array().map(Vec::as_slice);
    match (processor["type"].as_str(), single) {
        (None, _) => Ok([None, None]),
        (Some("BertProcessing" | "RobertaProcessing"), _) => {
            Ok(["cls", "sep"].map(|key| processor[key][0].as_str()))
        }
        (_, Some([text])) if is_text(text) => Ok([None, None]),
        (_, Some([before, text])) if is_text(text) => Ok([token(before), None]),
        (_, Some([text, after])) if is_text(text) => Ok([None, token(after)]),
        (_, Some([before, text, after])) if is_text(text) => Ok([token(before), token(after)]),
        _ => Err(refuse("its post_processor does more than put one token on each side of a text")),
    }
}

fn id_of(pieces: &[String], token: &str) -> Result<u32, E> {
    let id = pieces.iter().rposition(|piece| piece == token).and_then(|id| u32::try_from(id).ok());
    id.ok_or_else(|| refuse(&format!("its vocabulary has no {token:?}")))
}
