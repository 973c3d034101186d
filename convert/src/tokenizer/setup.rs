//! Reads a checkpoint's files, and puts its tokenizer together.

use attnscope_model::internal::text;
use serde_json::{Value, json};

use super::added::Added;
use super::class::{self, Class};
use super::error::TokenizerError as E;
use super::files::{Files, MERGES, SENTENCEPIECE, VOCAB_JSON, malformed};
use super::tokens::Tokens;
use super::{merges, sentencepiece, steps, vocab_txt};

/// A checkpoint's tokenizer, as `AutoTokenizer.from_pretrained` would set it up.
///
/// It only describes the tokenizer. The `tokenizers` crate can run the description.
#[derive(Clone, Debug)]
pub struct TokenizerSetup {
    /// A `tokenizer.json` with every setting and added token worked in, and without padding or
    /// truncation.
    pub json: Value,
    /// The token that asks for a prediction, if the class or the files name one.
    pub mask: Option<String>,
    /// Whether a special token in a text is cut up like any other word.
    pub splits_special_tokens: bool,
    /// The special tokens that have a role, each after the role's name, such as `bos_token`.
    pub roles: Vec<(String, String)>,
    /// The `chat_template` of `tokenizer_config.json` as it is written there, or null.
    pub chat_template: Value,
    /// Whether a special token in a chat's message must not be read as one.
    pub sanitizes_chat: bool,
    /// The last added tokens, which have a role such as padding, but no id in any file.
    pub(super) unlisted: usize,
}

impl TokenizerSetup {
    /// A `tokenizer.json` with no other file beside it.
    pub(super) fn bare(json: Value, splits_special_tokens: bool) -> Self {
        Self {
            json,
            mask: None,
            splits_special_tokens,
            roles: Vec::new(),
            chat_template: Value::Null,
            sanitizes_chat: false,
            unlisted: 0,
        }
    }

    /// Reads a folder through `read`, which gives the bytes of the file of that name if there is
    /// one, in UTF-8 if it is text. The result is `None` if it has none of the
    /// [`VOCABULARIES`](super::VOCABULARIES).
    ///
    /// # Errors
    ///
    /// If `read` fails, a file is malformed, or the tokenizer's class needs more than these files.
    pub fn read<Error: From<E>>(
        mut read: impl FnMut(&'static str) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Option<Self>, Error> {
        let files = Files::read(&mut read)?;
        files.check_flags()?;
        let name = class::named(&files)?;
        let class = class::asked(name, &files)?;
        if let Some(bytes) = read("tokenizer.json")? {
            let file = text::json("tokenizer.json", &bytes).map_err(E::from)?.into();
            return Ok(Some(from_tokenizer_json(&files, class, file)?));
        }
        let is_byte_level =
            matches!(class, Class::Gpt2 | Class::GptNeoX | Class::Qwen2 | Class::Roberta);
        let pair = read(VOCAB_JSON)?.zip(read(MERGES)?);
        if let Some((vocab, rules)) = pair.as_ref().filter(|_| is_byte_level) {
            let tokens = Tokens::read(&files, class, &Value::Null)?;
            let file = merges::parse(vocab, rules)?;
            return Ok(Some(from_vocabulary(&files, class, &tokens, VOCAB_JSON, file)?));
        }
        let mut other = pair.map(|_| VOCAB_JSON);
        for model in SENTENCEPIECE {
            let Some(bytes) = read(model)? else { continue };
            if is_byte_level || class == Class::Bert {
                other = Some(model);
                continue;
            }
            let parsed = sentencepiece::Model::parse(model, &bytes, class)?;
            let tokens = parsed.tokens(&files)?;
            let file = parsed.to_json(&files, &tokens)?;
            return Ok(Some(from_vocabulary(&files, class, &tokens, model, file)?));
        }
        match (read("vocab.txt")?, other) {
            (Some(lines), _) => Ok(Some(from_vocab_txt(&files, name, &lines)?)),
            (None, Some(file)) => {
                let problem = "does not suit the tokenizer's class; set tokenizer_class in \
                               tokenizer_config.json to the class that wrote it";
                Err(malformed(file, problem).into())
            }
            (None, None) => Ok(None),
        }
    }
}

fn from_tokenizer_json(files: &Files, class: Class, file: Value) -> Result<TokenizerSetup, E> {
    let pieces = &file["model"]["vocab"];
    if !pieces.is_object() && !pieces.is_array() {
        return Err(malformed("tokenizer.json", "has no model with a vocab"));
    }
    if class != Class::AsWritten && class::suits(class, &file) {
        let tokens = Tokens::read(files, class, &file)?;
        if tokens.lacking(class, pieces).is_none() {
            return Ok(set_up(files, class, &tokens, file));
        }
    }
    // A class that cannot be built around this vocabulary did not write the file.
    let tokens = Tokens::read(files, Class::AsWritten, &file)?;
    Ok(set_up(files, Class::AsWritten, &tokens, steps::as_written(files, file)))
}

fn from_vocab_txt(files: &Files, name: Option<&str>, lines: &[u8]) -> Result<TokenizerSetup, E> {
    if let Some(name) = name
        && !matches!(Class::from_name(name), Some(Class::Bert | Class::AsWritten))
    {
        let problem = format!("is not enough for {name:?}, which needs a tokenizer.json");
        return Err(malformed("vocab.txt", &problem));
    }
    let tokens = Tokens::read(files, Class::Bert, &Value::Null)?;
    let mut file = json!({"model": {}});
    file["model"]["vocab"] = vocab_txt::parse(lines, &tokens)?;
    from_vocabulary(files, Class::Bert, &tokens, "vocab.txt", file)
}

/// `file` was made from the file `name`, which does not say what goes around a text.
fn from_vocabulary(
    files: &Files,
    class: Class,
    tokens: &Tokens,
    name: &'static str,
    file: Value,
) -> Result<TokenizerSetup, E> {
    if let Some(token) = tokens.lacking(class, &file["model"]["vocab"]) {
        return Err(malformed(name, &format!("has no {token}")));
    }
    let added = Added::new(tokens, &file["model"]["vocab"]);
    let marker = |switch, role| {
        let content = tokens.role(role).filter(|_| files.flag(switch) == Some(true))?;
        Some((content, added.id(content)?))
    };
    let mut setup = set_up(files, class, tokens, file);
    if setup.json["post_processor"].is_null() {
        let (start, end) =
            (marker("add_bos_token", "bos_token"), marker("add_eos_token", "eos_token"));
        setup.json["post_processor"] = steps::markers(start, end, 1);
    }
    Ok(setup)
}

fn set_up(files: &Files, class: Class, tokens: &Tokens, file: Value) -> TokenizerSetup {
    let added = Added::new(tokens, &file["model"]["vocab"]);
    let mut json = steps::rebuild(class, files, tokens, &added, file);
    if files.sentence["do_lower_case"] == true {
        steps::lower_first(&mut json["normalizer"]);
    }
    json["added_tokens"] = added.to_json();
    json["padding"] = Value::Null;
    json["truncation"] = Value::Null;
    TokenizerSetup {
        json,
        mask: tokens.role("mask_token").map(ToOwned::to_owned),
        splits_special_tokens: files.flag("split_special_tokens") == Some(true),
        roles: tokens.roles.iter().map(|(role, it)| (role.clone(), it.content.clone())).collect(),
        chat_template: files.settings["chat_template"].clone(),
        sanitizes_chat: files.flag("sanitize_control_tokens") == Some(true),
        unlisted: added.unlisted,
    }
}
