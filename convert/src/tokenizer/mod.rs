//! Works out which tokenizer `transformers` 5 builds from a checkpoint's files.
//!
//! It does not run `tokenizer.json` as written. Most classes take only the vocabulary from it, and
//! put their own steps around that. Other files then add tokens.

mod added;
mod class;
mod classes;
mod error;
mod files;
mod merges;
mod packed;
mod pairs;
mod scored;
mod sentencepiece;
mod setup;
mod steps;
mod tokens;
mod vocab_txt;
mod vocabulary;

pub use self::error::TokenizerError;
pub use self::files::{SENTENCE_SETTINGS, VOCABULARIES};
pub use self::packed::setup_of_packed;
pub use self::scored::ScoredPieces;
pub use self::setup::TokenizerSetup;
pub use self::vocabulary::Vocabulary;
