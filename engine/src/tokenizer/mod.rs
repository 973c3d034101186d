//! Text to ids as `transformers` does it, and ids back to text.

#[cfg(test)]
mod alone_tests;
#[cfg(test)]
mod board_tests;
mod chat;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail};
use attnscope_convert::tokenizer::TokenizerSetup;
use attnscope_model::builtin;
use attnscope_model::internal::model_folder;

use self::chat::{Template, Wrapping};
use crate::cache::{ANY_VOCABULARY, CHAT_TEMPLATE};
use crate::catalog::SAVE_AGAIN;
use crate::files::{read_bytes, read_verbatim};
use crate::labels::{Piece, label};
use crate::picture::Photo;
use crate::text::safe;
use crate::trace::Token;

/// A space, and how SentencePiece and byte-level vocabularies spell one.
pub const SPACES: [char; 3] = [' ', '▁', 'Ġ'];

/// A text and the tokens that it was cut into.
#[derive(Clone, Debug, Default)]
pub struct Encoded {
    pub text: String,
    pub ids: Vec<u32>,
    /// For each token, 0 or, in the second text of a pair, usually 1.
    pub types: Vec<u32>,
    /// For each token, its bytes in `text`. Empty for a token that the tokenizer added.
    pub spans: Vec<Range<usize>>,
    /// Where the user's own text is, if a chat template made `text` of it.
    pub wrapping: Option<Wrapping>,
    /// The picture whose patches the tokens are, in place of a text.
    pub photo: Option<Arc<Photo>>,
}

impl Encoded {
    /// Adds a token that spells no text.
    pub fn push(&mut self, id: u32) {
        self.ids.push(id);
        self.types.push(0);
        self.spans.push(self.text.len()..self.text.len());
    }
}

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// Markers such as `[CLS]`, but not the tokens that stand for a word.
    markers: HashSet<u32>,
    /// The token for a word that the vocabulary cannot spell.
    pub unknown: Option<u32>,
    /// The token that asks for a prediction.
    pub mask: Option<u32>,
    /// Ids from here on only spell out words that the model never saw.
    pub spelling_from: Option<u32>,
    chat: Option<Template>,
    /// Whether a marker in a chat's text must not be read as one.
    sanitizes_chat: bool,
}

impl Tokenizer {
    /// Reads a model's vocabulary, and the files that go with it.
    pub fn open(folder: &Path) -> Result<Self> {
        const LARGEST: u64 = 256 << 20;
        let folder = model_folder(folder)?;
        Self::read(|name| match folder.join(name) {
            path if !path.exists() => Ok(None),
            path if name.ends_with(".model") => read_bytes(&path, LARGEST).map(Some),
            path => Ok(Some(read_verbatim(&path, LARGEST)?.into_bytes())),
        })
    }

    /// The built-in model's tokenizer.
    pub fn builtin() -> Result<Self> {
        let file = |name| Ok((name == "tokenizer.json").then(|| builtin::TOKENIZER.to_vec()));
        let tokenizer = Self::read(file)?;
        // Its vocabulary lists the words that it was trained on, then single characters.
        Ok(Self { spelling_from: tokenizer.id("!"), ..tokenizer })
    }

    /// That of a model for pictures, which spells nothing.
    pub fn none() -> Self {
        let inner = tokenizers::Tokenizer::new(tokenizers::models::bpe::BPE::default());
        let (markers, sanitizes_chat) = Default::default();
        Self {
            inner,
            markers,
            unknown: None,
            mask: None,
            spelling_from: None,
            chat: None,
            sanitizes_chat,
        }
    }

    fn read(mut file: impl FnMut(&'static str) -> Result<Option<Vec<u8>>>) -> Result<Self> {
        let setup = TokenizerSetup::read(&mut file)?
            .with_context(|| format!("there is no {ANY_VOCABULARY}; {SAVE_AGAIN}"))?;
        Self::new(setup, file(CHAT_TEMPLATE)?.map(String::from_utf8).transpose()?)
    }

    /// The tokenizer of `setup`, with the chat template from a file of its own if there is one.
    pub fn new(setup: TokenizerSetup, template: Option<String>) -> Result<Self> {
        let mut inner: tokenizers::Tokenizer = serde_json::from_value(setup.json)
            .context("cannot build the tokenizer from its files")?;
        inner.set_encode_special_tokens(setup.splits_special_tokens);

        let added = inner.get_added_tokens_decoder();
        let find = |names: [&str; 2]| {
            added.iter().find(|(_, token)| names.contains(&&*token.content)).map(|(&id, _)| id)
        };
        let unknown = find(["[UNK]", "<unk>"]);
        let mask = setup.mask.and_then(|name| inner.token_to_id(&name));
        let mask = mask.or_else(|| find(["[MASK]", "<mask>"]));
        let markers = added.iter().filter(|(_, token)| token.special).map(|(&id, _)| id);
        let markers = markers.filter(|&id| ![unknown, mask].contains(&Some(id))).collect();
        let chat = Template::new(template.map_or(setup.chat_template, Into::into), setup.roles);
        let sanitizes_chat = setup.sanitizes_chat;
        Ok(Self { inner, markers, unknown, mask, spelling_from: None, chat, sanitizes_chat })
    }

    pub fn has_chat_template(&self) -> bool {
        self.chat.is_some()
    }

    /// Cuts one turn of the user into tokens, within the chat template, and any start of a reply.
    pub fn encode_chat(&self, text: &str, reply: &str) -> Result<Encoded> {
        let template = self.chat.as_ref().context("the tokenizer has no chat template")?;
        let (wrapped, wrapping) = template.wrap(text)?;
        let chat = self.encode(&(wrapped + reply), None, false)?;
        let chat = Encoded { wrapping: Some(wrapping), ..chat };
        if let Some(marker) = self.typed_marker(&chat).filter(|_| self.sanitizes_chat) {
            bail!(
                "the text holds the marker {marker}, and sanitize_control_tokens in \
                 tokenizer_config.json is not supported; take the marker out"
            );
        }
        Ok(chat)
    }

    /// The note for a chat whose text could pass for the template's own.
    pub fn chat_note(&self, chat: &Encoded) -> Option<String> {
        let marker = self.typed_marker(chat)?;
        Some(format!("the model reads {marker} in the text as a marker, like the template's own"))
    }

    /// The first marker among the tokens of a chat's own text.
    fn typed_marker(&self, chat: &Encoded) -> Option<String> {
        let inner = &chat.wrapping.as_ref()?.inner;
        let mut tokens = chat.ids.iter().zip(&chat.spans);
        let (&id, _) = tokens.find(|(id, span)| {
            self.markers.contains(id) && inner.start < span.end && span.end <= inner.end
        })?;
        Some(safe(&self.inner.id_to_token(id)?).into_owned())
    }

    /// Cuts a text, or a pair of texts, into tokens, with the special ones if `specials`.
    pub fn encode(&self, text: &str, pair: Option<&str>, specials: bool) -> Result<Encoded> {
        let encoding = match pair {
            Some(pair) => self.inner.encode((text, pair), specials),
            None => self.inner.encode(text, specials),
        };
        let encoding = encoding.map_err(|e| anyhow!("cannot tokenize the text: {e}"))?;
        let mut second = false;
        let mut last = 0;
        let spans = encoding.get_offsets().iter().zip(encoding.get_sequence_ids());
        let spans = spans.zip(encoding.get_special_tokens_mask());
        let spans = spans.map(|((&(start, end), sequence), &added)| {
            second |= sequence == Some(1);
            let shift = if second { text.len() + 1 } else { 0 };
            let span = if added == 1 { last..last } else { start + shift..end + shift };
            last = span.end;
            span
        });
        Ok(Encoded {
            text: pair.map_or_else(|| text.to_owned(), |pair| format!("{text} {pair}")),
            ids: encoding.get_ids().to_vec(),
            types: encoding.get_type_ids().to_vec(),
            spans: spans.collect(),
            ..Encoded::default()
        })
    }

    /// Cuts a decoder's text into tokens. One that spells out the start token which the tokenizer
    /// would add has been written with its markers, and gets no more.
    pub fn encode_prompt(&self, text: &str, pair: Option<&str>) -> Result<Encoded> {
        let marked = self.encode(text, pair, true)?;
        let typed = marked.spans.iter().position(|span| !span.is_empty()).unwrap_or(0);
        let repeats = typed > 0 && marked.ids[typed] == marked.ids[0];
        if repeats { self.encode(text, pair, false) } else { Ok(marked) }
    }

    /// The piece that is `id` without the space that it starts with, if there is such a piece.
    pub fn without_space(&self, id: u32) -> Option<u32> {
        self.id(self.inner.id_to_token(id)?.strip_prefix(SPACES)?)
    }

    /// Whether `id` is a space and no more.
    pub fn is_space(&self, id: u32) -> bool {
        self.inner.id_to_token(id).is_some_and(|piece| piece.strip_prefix(SPACES) == Some(""))
    }

    /// `prompt`, followed by `ids` and the text that they spell.
    pub fn extend(&self, prompt: &Encoded, ids: &[u32]) -> Encoded {
        let mut whole = prompt.clone();
        let mut stream = self.inner.decode_stream(true);
        // Decoders drop the space before their first token, so a stand-in goes first.
        if let Some(letter) = self.inner.token_to_id("a") {
            stream.step(letter).ok();
        }
        let mut unfinished = whole.ids.len();
        for &id in ids {
            whole.push(id);
            // A token that ends within a character yields nothing until the rest has come.
            if let Ok(Some(text)) = stream.step(id) {
                let start = whole.text.len();
                whole.text.push_str(&text);
                whole.spans[unfinished..].fill(start..whole.text.len());
                unfinished = whole.ids.len();
            } else if self.markers.contains(&id) {
                unfinished = whole.ids.len();
            }
        }
        whole
    }

    /// The tokens of `encoded`, as a person reads them.
    pub fn tokens(&self, encoded: &Encoded) -> Vec<Token> {
        if let Some(photo) = &encoded.photo {
            return Token::of_patches(photo);
        }
        let piece = |(&id, span): (&u32, &Range<usize>)| {
            let special = self.markers.contains(&id);
            let spelling = self.inner.id_to_token(id).unwrap_or_else(|| format!("[{id}]"));
            let decoded = self.inner.decode(&[id], false);
            Piece {
                id,
                span: span.clone(),
                special,
                blank: decoded.is_ok_and(|text| text.chars().all(|c| c == ' ')),
                unspelled: span.is_empty() && [self.unknown, self.mask].contains(&Some(id)),
                unseen: Some(id) == self.unknown
                    || self.spelling_from.is_some_and(|from| id >= from),
                spelling,
            }
        };
        let mut tokens = label(&encoded.text, encoded.ids.iter().zip(&encoded.spans).map(piece));
        if let Some(wrapping) = &encoded.wrapping {
            for token in &mut tokens {
                token.special |= wrapping.wrote(&token.span);
                token.span = wrapping.own(&token.span);
            }
        }
        tokens
    }

    /// One token, as it reads in the middle of a text.
    pub fn token(&self, id: u32) -> Token {
        self.tokens(&self.extend(&Encoded::default(), &[id])).pop().unwrap_or_default()
    }

    /// How many tokens there are, apart from those added after training.
    pub fn pieces(&self) -> usize {
        self.inner.get_vocab_size(false)
    }

    pub fn id(&self, piece: &str) -> Option<u32> {
        self.inner.token_to_id(piece)
    }

    /// Whether `id` is a piece of text, and no marker, placeholder or gap in the vocabulary.
    pub fn is_ordinary(&self, id: u32) -> bool {
        let added = self.inner.get_added_vocabulary().get_added_tokens_decoder().contains_key(&id);
        let spelling = self.spelling_from.is_some_and(|from| id >= from);
        let piece = self.inner.id_to_token(id);
        !added && !spelling && piece.is_some_and(|piece| !piece.starts_with("[unused"))
    }
}
