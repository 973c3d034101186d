//! Gathers the added and special tokens from every file that can name them.

use std::collections::BTreeMap;

use serde_json::Value;

use super::class::Class;
use super::error::TokenizerError as E;
use super::files::{ADDED, Files, SETTINGS, SPECIAL_MAP, malformed};

/// The roles that every class knows, in the order in which their tokens are added.
pub const ROLES: [&str; 7] =
    ["bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"];

/// The most sentinels, such as `<extra_id_0>`, that T5's settings may ask for.
const MAX_SENTINELS: u64 = 100_000;

/// A token that is looked for in the text before the rest is cut up.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Token {
    pub content: String,
    pub single_word: bool,
    pub lstrip: bool,
    pub rstrip: bool,
    /// Whether it is looked for in the normalized text. If unsaid, it is unless it is special.
    pub normalized: Option<bool>,
    pub special: bool,
}

impl Token {
    fn special(content: &str) -> Self {
        Self { content: content.to_owned(), special: true, ..Self::default() }
    }

    /// A token is written as its text alone, or as an object with its switches.
    fn parse(file: &'static str, value: &Value) -> Result<Self, E> {
        if let Some(content) = value.as_str() {
            return Ok(Self::special(content));
        }
        let content = value["content"].as_str();
        let content =
            content.ok_or_else(|| malformed(file, &format!("has {value} in place of a token")))?;
        Ok(Self {
            content: content.to_owned(),
            single_word: value["single_word"] == true,
            lstrip: value["lstrip"] == true,
            rstrip: value["rstrip"] == true,
            normalized: value["normalized"].as_bool(),
            special: value["special"] == true || file == SPECIAL_MAP,
        })
    }

    fn parse_list(file: &'static str, list: &Value) -> Result<Vec<Self>, E> {
        list.as_array().into_iter().flatten().map(|token| Self::parse(file, token)).collect()
    }
}

/// The tokens that the files and the class ask for.
pub struct Tokens {
    /// Those that `tokenizer.json` brings along, if it runs as written.
    pub kept: Vec<Token>,
    /// Those that a file gives an id.
    pub listed: BTreeMap<u64, Token>,
    /// Those with a role, such as `cls_token`.
    pub roles: Vec<(String, Token)>,
    /// The special ones without a role.
    pub extra: Vec<Token>,
}

impl Tokens {
    /// `file` is `tokenizer.json`, or null.
    pub fn read(files: &Files, class: Class, file: &Value) -> Result<Self, E> {
        let mut own = Vec::new();
        for token in file["added_tokens"].as_array().into_iter().flatten() {
            let parsed = Token::parse("tokenizer.json", token)?;
            own.push((id("tokenizer.json", &parsed.content, token["id"].as_u64())?, parsed));
        }
        let kept = own.iter().filter(|_| class == Class::AsWritten);
        let kept = kept.map(|(_, token)| token.clone()).collect();
        let stated = stated_extra(files)?;
        let mut listed = listed(files, stated.as_deref().unwrap_or_default())?;
        if files.settings.get("added_tokens_decoder").is_none() {
            listed.extend(own);
        }
        let extra = stated.map_or_else(|| usual_extra(files, class), Ok)?;
        Ok(Self { kept, listed, roles: roles(files, class, usual_roles(class, file))?, extra })
    }

    /// The same for a SentencePiece model, which has tokens of its `own`, and pieces for the first
    /// three of [`ROLES`].
    pub fn with_own(
        files: &Files,
        class: Class,
        mut own: Vec<Token>,
        [start, end, unknown]: [&str; 3],
    ) -> Result<Self, E> {
        let mut tokens = Self::read(files, class, &Value::Null)?;
        if class == Class::AsWritten {
            tokens.roles = roles(files, class, [start, end, unknown, "", "", "", ""])?;
        }
        if stated_extra(files)?.is_none() {
            if class == Class::T5 {
                own.extend(sentinels(files)?.map(|sentinel| Token::special(&sentinel)));
            }
            tokens.extra = own;
        }
        Ok(tokens)
    }

    /// The text of the token that has `role`.
    pub fn role(&self, role: &str) -> Option<&str> {
        self.roles.iter().find(|(name, _)| name == role).map(|(_, token)| &*token.content)
    }

    /// A token that `class` puts in every text, or in place of a word, and that no file gives an id.
    /// If the files leave its role empty, this is the role's name.
    pub fn lacking(&self, class: Class, pieces: &Value) -> Option<String> {
        let needed: &[&str] = match class {
            Class::Bert => &["unk_token", "cls_token", "sep_token"],
            Class::Roberta => &["cls_token", "sep_token"],
            Class::Camembert | Class::XlmRoberta => &["bos_token", "eos_token"],
            Class::T5 => &["eos_token"],
            _ => &[],
        };
        needed.iter().find_map(|&role| match self.role(role) {
            None => Some(role.to_owned()),
            Some(content) if piece_id(pieces, content).is_some() => None,
            // The vocabulary's own code emits the unknown token, and cannot see added ones.
            Some(content) if role != "unk_token" && self.lists(content) => None,
            Some(content) => Some(content.to_owned()),
        })
    }

    fn lists(&self, content: &str) -> bool {
        self.listed.values().any(|token| token.content == content)
    }
}

/// A piece's id in a vocabulary, which is a map to ids or a list of pieces and their scores.
pub fn piece_id(pieces: &Value, piece: &str) -> Option<u64> {
    match pieces {
        Value::Array(scored) => {
            scored.iter().rposition(|item| item[0] == piece).map(|id| id as u64)
        }
        _ => pieces[piece].as_u64(),
    }
}

fn id(file: &'static str, content: &str, id: Option<u64>) -> Result<u64, E> {
    id.ok_or_else(|| malformed(file, &format!("gives {content:?} no whole number as its id")))
}

/// The tokens in `added_tokens_decoder` or in `added_tokens.json`.
fn listed(files: &Files, extra: &[Token]) -> Result<BTreeMap<u64, Token>, E> {
    let mut listed = BTreeMap::new();
    for (key, token) in files.settings["added_tokens_decoder"].as_object().into_iter().flatten() {
        let token = Token::parse(SETTINGS, token)?;
        listed.insert(id(SETTINGS, &token.content, key.parse().ok())?, token);
    }
    let mut specials = extra.to_vec();
    for role in ROLES {
        specials.extend(stated_role(files, role)?.flatten());
    }
    for (content, number) in &files.added {
        let special = specials.iter().any(|token| token.content == *content);
        let token = Token { special, normalized: Some(!special), ..Token::special(content) };
        listed.insert(id(ADDED, content, number.as_u64())?, token);
    }
    Ok(listed)
}

/// What the files say of a role, if anything. They may say that no token has it.
fn stated_role(files: &Files, role: &str) -> Result<Option<Option<Token>>, E> {
    let in_map = files.special_map.get(role).map(|value| (SPECIAL_MAP, value));
    let stated = in_map.or(files.settings.get(role).map(|value| (SETTINGS, value)));
    let parse = |(file, value): (_, &Value)| (!value.is_null()).then(|| Token::parse(file, value));
    stated.map(|stated| parse(stated).transpose()).transpose()
}

fn roles(files: &Files, class: Class, usual: [&str; 7]) -> Result<Vec<(String, Token)>, E> {
    let mut roles = Vec::new();
    for (role, usual) in ROLES.into_iter().zip(usual) {
        let usual = (!usual.is_empty()).then(|| Token::special(usual));
        let mut token = stated_role(files, role)?.unwrap_or(usual);
        if let Some(mask) = &mut token
            && (class, role) == (Class::Camembert, "mask_token")
            && mask.normalized.is_none()
        {
            mask.lstrip = true;
        }
        roles.extend(token.map(|token| (role.to_owned(), token)));
    }
    // A model may have roles of its own, such as `image_token`.
    for (name, file) in [(SETTINGS, &files.settings), (SPECIAL_MAP, &files.special_map)] {
        let fields = file.as_object().into_iter().flatten().filter(|(key, value)| {
            let is_token = value.is_string() || value["content"].is_string();
            is_token && key.ends_with("_token") && !ROLES.contains(&key.as_str())
        });
        let extra = file["extra_special_tokens"].as_object().into_iter().flatten();
        for (role, token) in fields.chain(extra) {
            roles.push((role.clone(), Token::parse(name, token)?));
        }
    }
    Ok(roles)
}

/// The token that a class gives each of [`ROLES`], or an empty string.
fn usual_roles(class: Class, file: &Value) -> [&str; 7] {
    const END: &str = "<|endoftext|>";
    let padding = file["padding"]["pad_token"].as_str().unwrap_or_default();
    match class {
        Class::AsWritten => ["", "", "", "", padding, "", ""],
        Class::Bert => ["", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"],
        Class::Camembert | Class::Roberta | Class::XlmRoberta => {
            ["<s>", "</s>", "<unk>", "</s>", "<pad>", "<s>", "<mask>"]
        }
        Class::Gemma => ["<bos>", "<eos>", "<unk>", "", "<pad>", "", "<mask>"],
        Class::Gpt2 => [END, END, END, "", "", "", ""],
        Class::GptNeoX => [END, END, END, "", "<|padding|>", "", ""],
        Class::Llama => ["<s>", "</s>", "<unk>", "", padding, "", ""],
        Class::Qwen2 => ["", END, END, "", END, "", ""],
        Class::T5 => ["", "</s>", "<unk>", "", "<pad>", "", ""],
    }
}

/// The list of special tokens without a role, under its new name or its old one. Even an empty list
/// takes the place of the class's own.
fn stated_extra(files: &Files) -> Result<Option<Vec<Token>>, E> {
    let new = files.settings.get("extra_special_tokens").filter(|list| !list.is_object());
    let filled = new.filter(|list| list.get(0).is_some());
    let list = filled.or(files.settings.get("additional_special_tokens")).or(new);
    let mut extra = list.map(|list| Token::parse_list(SETTINGS, list)).transpose()?;
    if let list @ Value::Array(_) = &files.special_map["extra_special_tokens"] {
        extra.get_or_insert_default().extend(Token::parse_list(SPECIAL_MAP, list)?);
    }
    Ok(extra)
}

/// The same where the settings have no such list.
fn usual_extra(files: &Files, class: Class) -> Result<Vec<Token>, E> {
    let list = &files.special_map["additional_special_tokens"];
    let mut extra = Token::parse_list(SPECIAL_MAP, list)?;
    if class == Class::Camembert && list.is_null() {
        extra.extend(["<s>NOTUSED", "</s>NOTUSED", "<unk>NOTUSED"].map(Token::special));
    }
    if class == Class::T5 && !extra.iter().any(|token| token.content.contains("<extra_id_")) {
        extra.extend(sentinels(files)?.map(|sentinel| Token::special(&sentinel)));
    }
    Ok(extra)
}

/// T5's tokens for the blanks in a text.
pub fn sentinels(files: &Files) -> Result<impl DoubleEndedIterator<Item = String>, E> {
    let count = files.settings["extra_ids"].as_u64().unwrap_or(100);
    if count > MAX_SENTINELS {
        let problem = format!("has extra_ids = {count}, and the limit is {MAX_SENTINELS}");
        return Err(malformed(SETTINGS, &problem));
    }
    Ok((0..count).map(|number| format!("<extra_id_{number}>")))
}
