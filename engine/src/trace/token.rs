//! Tokens, as a person reads them.

use std::ops::Range;

use crate::picture::Photo;
use crate::text::safe;

/// One token of a sequence or, in a map merged into words, one word.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Token {
    /// Its number in the vocabulary.
    pub id: u32,
    /// What the user typed for it, without the space before it. Safe for a terminal.
    pub text: String,
    /// Its spelling in the vocabulary, such as `Ġthe` or `##ing`. Not safe for a terminal.
    pub piece: String,
    /// Its bytes in the text. Empty if the tokenizer added it, or the text is unknown.
    pub span: Range<usize>,
    /// Whether a space separates it from the token before.
    pub space_before: bool,
    /// How many lines end between the start of the token before and its own start.
    pub breaks: usize,
    /// Which word it belongs to, from 0. A word's tokens are neighbours.
    pub word: usize,
    /// Whether it is a marker such as `[CLS]`, and no part of the text.
    pub special: bool,
    /// Whether the model never saw its word in training.
    pub unseen: bool,
}

impl Token {
    /// One token a label, each a word of its own: for time steps and tensor files.
    pub fn labelled(labels: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<Token> {
        let token = |(word, label): (usize, &str)| Token {
            id: word as u32,
            text: safe(label).into_owned(),
            piece: label.to_owned(),
            space_before: word > 0,
            word,
            ..Token::default()
        };
        labels.into_iter().enumerate().map(|(i, label)| token((i, label.as_ref()))).collect()
    }

    /// Tokens labelled by their positions.
    pub fn numbered(count: usize) -> Vec<Token> {
        Token::labelled((0..count).map(|position| position.to_string()))
    }

    /// A picture's class tokens, and then its patches, each named after its row and its column.
    pub fn of_patches(photo: &Photo) -> Vec<Token> {
        let name = |token| {
            photo.place(token).map_or("[CLS]".into(), |(row, column)| format!("r{row}c{column}"))
        };
        let mut tokens = Token::labelled((0..photo.patches().end).map(name));
        tokens[..photo.first].iter_mut().for_each(|token| token.special = true);
        tokens
    }

    /// Tokens from ids and WordPiece spellings, where the typed text is unknown, as from a board.
    pub fn from_word_pieces<'a>(pieces: impl IntoIterator<Item = (u32, &'a str)>) -> Vec<Token> {
        let mut tokens: Vec<Token> = Vec::new();
        for (id, piece) in pieces {
            let rest = piece.strip_prefix("##").filter(|rest| !rest.is_empty());
            let closes = matches!(piece, "." | "," | ";" | ":" | "!" | "?" | ")" | "'");
            let last = tokens.last();
            tokens.push(Token {
                id,
                text: safe(rest.unwrap_or(piece)).into_owned(),
                piece: piece.to_owned(),
                span: 0..0,
                breaks: 0,
                space_before: rest.is_none() && !closes && last.is_some_and(|t| t.piece != "'"),
                word: last.map_or(0, |last| last.word + usize::from(rest.is_none())),
                special: matches!(piece, "[CLS]" | "[SEP]" | "[PAD]" | "[BOS]" | "[EOS]"),
                unseen: piece == "[UNK]",
            });
        }
        tokens
    }

    /// Its text, to go straight after that of the token before.
    fn continuation(&self) -> &str {
        let rest = self.text.strip_prefix(CARRIER);
        rest.filter(|rest| !rest.is_empty() && !self.space_before).unwrap_or(&self.text)
    }

    /// The pieces of one word, as one token.
    pub(crate) fn joined(pieces: &[Token]) -> Token {
        let mut word = pieces.first().cloned().unwrap_or_default();
        for piece in pieces.iter().skip(1) {
            if word.text == SPACE {
                word.text.clear();
            }
            if piece.text != CONTINUED {
                word.text.push_str(piece.continuation());
            }
            word.span.end = piece.span.end;
            word.piece.push_str(&piece.piece);
            word.unseen |= piece.unseen;
        }
        word
    }
}

/// One candidate for a token or a label.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// The candidate.
    pub token: Token,
    /// Its probability.
    pub p: f32,
}

/// The text of a token that holds the later bytes of a character that an earlier token shows.
pub const CONTINUED: &str = "⋯";

/// What carries an accent or a vowel sign at the start of a token's text.
pub const CARRIER: char = '◌';

/// The text of a token that holds only spaces.
pub const SPACE: &str = "␣";

/// Whether `piece` is the usual spelling of a special token.
pub(crate) fn looks_special(piece: &str) -> bool {
    const NAMES: [&str; 12] = [
        "[CLS]",
        "[SEP]",
        "[PAD]",
        "[BOS]",
        "[EOS]",
        "<s>",
        "</s>",
        "<pad>",
        "<bos>",
        "<eos>",
        "<start_of_turn>",
        "<end_of_turn>",
    ];
    NAMES.contains(&piece) || piece.starts_with("<|") && piece.ends_with("|>")
}

/// The text that `tokens` spell, without special tokens. Safe for a terminal.
pub fn sentence(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens.iter().filter(|token| !token.special && token.text != CONTINUED) {
        if (token.space_before || token.text == SPACE) && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(if token.text == SPACE { "" } else { token.continuation() });
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn word_pieces_read_as_a_sentence() {
        let pieces = ["[CLS]", "the", "gi", "##raffe", "ran", "."];
        let tokens = Token::from_word_pieces((0..).zip(pieces));
        assert_eq!(sentence(&tokens), "the giraffe ran.");
        assert_eq!(tokens.iter().map(|t| t.word).collect::<Vec<_>>(), [0, 1, 2, 2, 3, 4]);
    }
}
