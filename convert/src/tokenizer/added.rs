//! Gives the added tokens their ids.
//!
//! The ids in the files only set the order. A token that is in the vocabulary has its id from
//! there, and the others are numbered on from the vocabulary's size.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use super::tokens::{ROLES, Token, Tokens};

/// The added tokens and their ids, in the order of their adding.
pub struct Added {
    tokens: Vec<(u64, Token)>,
    /// How many of the highest ids went to tokens that have one of [`ROLES`], and no id in any file.
    pub unlisted: usize,
}

impl Added {
    pub fn new(tokens: &Tokens, pieces: &Value) -> Self {
        let listed = tokens.listed.values().filter(|token| !tokens.kept.contains(token));
        let known: HashSet<&String> =
            tokens.kept.iter().chain(tokens.listed.values()).map(|token| &token.content).collect();
        let roles = tokens.roles.iter().map(|(_, token)| token);
        let has_role = |token: &Token| roles.clone().any(|role| role.content == token.content);
        let others = roles.clone().chain(&tokens.extra);
        let others = others.filter(|token| !known.contains(&token.content));
        let asked = listed.chain(others).map(|token| {
            let special = token.special || has_role(token);
            Token { special, ..token.clone() }
        });

        let scored = pieces.as_array().into_iter().flatten();
        let scored: HashMap<&str, u64> =
            scored.zip(0..).filter_map(|(item, id)| Some((item[0].as_str()?, id))).collect();
        let size = pieces.as_array().map(Vec::len).or(pieces.as_object().map(|map| map.len()));
        let mut next = size.unwrap_or_default() as u64;
        let mut added = Self { tokens: Vec::new(), unlisted: 0 };
        let mut places: HashMap<String, usize> = HashMap::new();
        for token in tokens.kept.iter().cloned().chain(asked) {
            let content = &token.content;
            if let Some(&place) = places.get(content) {
                // Of two tokens with one text, the later one's switches hold.
                added.tokens[place].1 = token;
            } else if !content.is_empty() {
                let id = scored.get(&**content).copied().or(pieces[content].as_u64());
                let id = id.unwrap_or_else(|| {
                    let unlisted = !known.contains(content)
                        && ROLES.iter().any(|role| tokens.role(role) == Some(content));
                    added.unlisted = if unlisted { added.unlisted + 1 } else { 0 };
                    next += 1;
                    next - 1
                });
                places.insert(content.clone(), added.tokens.len());
                added.tokens.push((id, token));
            }
        }
        added
    }

    pub fn id(&self, content: &str) -> Option<u64> {
        self.tokens.iter().find(|(_, token)| token.content == content).map(|&(id, _)| id)
    }

    /// The `added_tokens` of a `tokenizer.json`.
    pub fn to_json(&self) -> Value {
        let entry = |(id, token): &(u64, Token)| {
            json!({
                "id": id,
                "content": token.content,
                "single_word": token.single_word,
                "lstrip": token.lstrip,
                "rstrip": token.rstrip,
                "normalized": token.normalized.unwrap_or(!token.special),
                "special": token.special,
            })
        };
        self.tokens.iter().map(entry).collect()
    }
}
