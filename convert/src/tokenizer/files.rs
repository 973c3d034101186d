//! The files that say how a vocabulary is used.

use attnscope_model::internal::text;
use serde_json::{Map, Value};

use super::error::TokenizerError as E;

pub const SETTINGS: &str = "tokenizer_config.json";
pub const SPECIAL_MAP: &str = "special_tokens_map.json";
pub const ADDED: &str = "added_tokens.json";
/// What sentence-transformers does to a text before the tokenizer reads it.
pub const SENTENCE_SETTINGS: &str = "sentence_bert_config.json";

pub const VOCAB_JSON: &str = "vocab.json";
pub const MERGES: &str = "merges.txt";
/// The usual names of a SentencePiece model.
pub const SENTENCEPIECE: [&str; 3] = ["tokenizer.model", "spiece.model", "sentencepiece.bpe.model"];

/// The sets of files that can hold a vocabulary. With the first, no other is read.
pub const VOCABULARIES: [&[&str]; 6] = [
    &["tokenizer.json"],
    &["vocab.txt"],
    &[VOCAB_JSON, MERGES],
    &[SENTENCEPIECE[0]],
    &[SENTENCEPIECE[1]],
    &[SENTENCEPIECE[2]],
];

/// Each is an object, which is empty if the file is missing.
pub struct Files {
    /// `config.json`.
    pub config: Value,
    pub settings: Value,
    pub special_map: Value,
    pub added: Map<String, Value>,
    pub sentence: Value,
}

impl Files {
    pub fn read<Error: From<E>>(
        mut read: impl FnMut(&'static str) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Self, Error> {
        let mut object = |name| -> Result<_, Error> {
            Ok(read(name)?
                .map(|bytes| text::json(name, &bytes))
                .transpose()
                .map_err(E::from)?
                .unwrap_or_default())
        };
        let (config, settings) = (object("config.json")?, object(SETTINGS)?);
        // This list took the place of two files, which often still lie beside it.
        let (special_map, added) = if settings.contains_key("added_tokens_decoder") {
            Default::default()
        } else {
            (object(SPECIAL_MAP)?, object(ADDED)?)
        };
        Ok(Self {
            config: config.into(),
            settings: settings.into(),
            special_map: special_map.into(),
            added,
            sentence: object(SENTENCE_SETTINGS)?.into(),
        })
    }

    /// A switch in `tokenizer_config.json`.
    pub fn flag(&self, key: &str) -> Option<bool> {
        self.settings[key].as_bool()
    }

    /// Refuses a switch that is written as anything but `true`, `false` or `null`.
    pub fn check_flags(&self) -> Result<(), E> {
        let flags = FLAGS.into_iter().map(|key| (SETTINGS, key, &self.settings[key]));
        let lower = (SENTENCE_SETTINGS, "do_lower_case", &self.sentence["do_lower_case"]);
        for (file, key, value) in flags.chain([lower]) {
            if !value.is_null() && !value.is_boolean() {
                let problem = format!("has {key} = {value}, but it must be true or false");
                return Err(malformed(file, &problem));
            }
        }
        Ok(())
    }
}

/// The switches that change the ids.
const FLAGS: [&str; 9] = [
    "add_bos_token",
    "add_eos_token",
    "add_prefix_space",
    "do_lower_case",
    "legacy",
    "sanitize_control_tokens",
    "split_special_tokens",
    "strip_accents",
    "tokenize_chinese_chars",
];

pub fn malformed(file: &'static str, problem: &str) -> E {
    E::File { file, problem: problem.to_owned() }
}

pub fn utf8<'a>(file: &'static str, bytes: &'a [u8]) -> Result<&'a str, E> {
    str::from_utf8(text::without_bom(bytes)).map_err(|error| {
        malformed(file, &format!("is not UTF-8 ({error}); save the file as UTF-8"))
    })
}
