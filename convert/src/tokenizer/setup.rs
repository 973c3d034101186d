//! Reads a checkpoint's files, and puts its tokenizer together.

use attnscope_model::internal::text;
use serde_json::{Value, json};

use super::added::Added;
use super::class::{self, Class};
use super::error::TokenizerError as E;
use super::files::{Files, malformed};
use super::tokens::Tokens;
use super::{steps, vocab_txt};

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
    /// Why the ids may differ from those of `transformers`, to show to the user.
    pub note: Option<String>,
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
    /// Reads a folder through `read`, which gives the UTF-8 bytes of the file of that name if there
    /// is one. The result is `None` if there is neither a `tokenizer.json` nor a `vocab.txt`.
    ///
    /// # Errors
    ///
    /// If `read` fails, a file is malformed, or the tokenizer's class needs more than these files.
    pub fn read<Error: From<E>>(
        mut read: impl FnMut(&'static str) -> Result<Option<Vec<u8>>, Error>,
    ) -> Result<Option<Self>, Error> {
        let files = Files::read(&mut read)?;
        files.check_flags()?;
        let class = class::named(&files)?;
        if let Some(bytes) = read("tokenizer.json")? {
            let file = text::json("tokenizer.json", &bytes).map_err(E::from)?.into();
            return Ok(Some(from_tokenizer_json(&files, class, file)?));
        }
        Ok(read("vocab.txt")?.map(|lines| from_vocab_txt(&files, class, &lines)).transpose()?)
    }
}

fn from_tokenizer_json(
    files: &Files,
    name: Option<&str>,
    file: Value,
) -> Result<TokenizerSetup, E> {
    let pieces = &file["model"]["vocab"];
    if !pieces.is_object() && !pieces.is_array() {
        return Err(malformed("tokenizer.json", "has no model with a vocab"));
    }
    let (mut class, mut doubt) = class::choose(name, files, &file);
    let mut tokens = Tokens::read(files, class, &file)?;
    if let Some(token) = tokens.lacking(class, pieces) {
        doubt = Some(format!("{} needs {token}, which is not in the vocabulary", class.name()));
        class = Class::AsWritten;
        tokens = Tokens::read(files, class, &file)?;
    }
    let mut setup = set_up(files, class, &tokens, file);
    setup.note = doubt.map(|doubt| {
        format!("{doubt}; tokenizer.json is run as written, and transformers may give other ids")
    });
    Ok(setup)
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
    if let Some(token) = tokens.lacking(Class::Bert, &file["model"]["vocab"]) {
        return Err(malformed("vocab.txt", &format!("has no {token}")));
    }
    Ok(set_up(files, Class::Bert, &tokens, file))
}

fn set_up(files: &Files, class: Class, tokens: &Tokens, file: Value) -> TokenizerSetup {
    let added = Added::new(tokens, &file["model"]["vocab"]);
    let mut json = steps::rebuild(class, files, tokens, &added, file);
    json["added_tokens"] = added.to_json();
    json["padding"] = Value::Null;
    json["truncation"] = Value::Null;
    TokenizerSetup {
        json,
        mask: tokens.role("mask_token").map(ToOwned::to_owned),
        splits_special_tokens: files.flag("split_special_tokens") == Some(true),
        note: None,
        roles: tokens.roles.iter().map(|(role, it)| (role.clone(), it.content.clone())).collect(),
        chat_template: files.settings["chat_template"].clone(),
        sanitizes_chat: files.flag("sanitize_control_tokens") == Some(true),
        unlisted: added.unlisted,
    }
}
