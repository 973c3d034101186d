//! Gives each token the stretch of the user's own text that it stands for, and its word.

use std::collections::BTreeSet;
use std::ops::Range;

use unicode_segmentation::UnicodeSegmentation;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::text::safe;
use crate::trace::{CARRIER, CONTINUED, SPACE, Token};

/// What a tokenizer knows of one token.
#[derive(Default)]
pub struct Piece {
    pub id: u32,
    pub spelling: String,
    /// Its bytes in the text. Tokens that share a character overlap.
    pub span: Range<usize>,
    pub special: bool,
    /// It holds only spaces.
    pub blank: bool,
    /// It stands for a word that is not in the text, like a generated `[UNK]`.
    pub unspelled: bool,
    pub unseen: bool,
}

/// Shares `text` out among `pieces`. Each of its code points goes to the first token that touches
/// it. An emoji goes there whole, with its joiners, and an accent that no token touches stays with
/// its letter.
pub fn label(text: &str, pieces: impl Iterator<Item = Piece>) -> Vec<Token> {
    let pieces: Vec<Piece> = pieces.collect();
    let cuts = cuts(text, &pieces);
    let round_up = |at: usize| cuts.range(at..).next().copied().unwrap_or(text.len());
    let words: Vec<usize> = text.split_word_bound_indices().map(|(start, _)| start).collect();

    let mut tokens: Vec<Token> = Vec::new();
    // The end of the text shown so far, and the stretch between word bounds of the last token.
    let (mut shown, mut last_stretch) = (0, None);
    let mut last_start = 0;
    for piece in pieces {
        let end = round_up(piece.span.end).max(shown);
        let start = end
            - text[round_up(piece.span.start).clamp(shown, end)..end].trim_start_matches(' ').len();
        let own = &text[start..end];
        let apart = piece.special || piece.unspelled;
        let mut space_before = text[shown..start].contains(char::is_whitespace);
        let mut stretch = Some(words.partition_point(|&bound| bound <= start));
        let label = if apart {
            (space_before, stretch) = (!tokens.is_empty(), None);
            safe(&piece.spelling).into_owned()
        } else if piece.blank {
            // SentencePiece's lone space claims the next character, which stays the next token's.
            if own.is_empty() {
                (space_before, stretch) = (false, None);
            }
            SPACE.to_owned()
        } else if own.is_empty() {
            stretch = last_stretch;
            CONTINUED.to_owned()
        } else if needs_carrier(own) {
            format!("{CARRIER}{}", safe(own))
        } else if own.width() == 0 {
            own.escape_default().to_string()
        } else {
            safe(own).into_owned()
        };
        let breaks = text[last_start.min(start)..start].matches('\n').count();
        last_start = start;
        shown = if piece.blank { start } else { end };
        let last = tokens.last();
        let joins = stretch.is_some() && stretch == last_stretch;
        last_stretch = stretch;
        tokens.push(Token {
            id: piece.id,
            text: label,
            piece: piece.spelling,
            span: piece.span,
            breaks,
            space_before: space_before || last.is_some_and(|last| last.special),
            word: last.map_or(0, |last| last.word + usize::from(!joins)),
            special: piece.special,
            unseen: piece.unseen,
        });
    }
    for word in tokens.chunk_by_mut(|a, b| a.word == b.word) {
        let unseen = word.iter().any(|token| token.unseen);
        word.iter_mut().for_each(|token| token.unseen = unseen);
    }
    tokens
}

/// Where one label may end and the next begin.
fn cuts(text: &str, pieces: &[Piece]) -> BTreeSet<usize> {
    let characters: BTreeSet<usize> = text.grapheme_indices(true).map(|(at, _)| at).collect();
    // In Devanagari and its kin, one character on the screen is a syllable of several letters and
    // signs, and tokens often part within it.
    let in_syllable = |at: usize| {
        let start = characters.range(..=at).next_back();
        text.is_char_boundary(at)
            && start.is_some_and(|&start| text[start..].starts_with(char::is_alphabetic))
    };
    let mut cuts = characters.clone();
    let mut touched = 0;
    for piece in pieces.iter().filter(|piece| !piece.blank && !piece.span.is_empty()) {
        cuts.extend(Some(piece.span.start.max(touched)).filter(|&at| in_syllable(at)));
        touched = touched.max(piece.span.end);
    }
    cuts
}

/// Whether `text` begins with an accent or a vowel sign, which would cling to whatever is shown
/// before it.
fn needs_carrier(text: &str) -> bool {
    text.chars().next().is_some_and(|first| {
        let is_invisible =
            matches!(first, '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}' | '\u{e0000}'..);
        let is_emoji = first.width() == Some(2);
        !is_invisible && !is_emoji && format!("{CARRIER}{first}").graphemes(true).count() == 1
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::sentence;

    /// The labels, each followed by its word's number.
    fn labels(text: &str, spans: &[(usize, usize)]) -> Vec<String> {
        let pieces =
            spans.iter().map(|&(start, end)| Piece { span: start..end, ..Piece::default() });
        label(text, pieces).iter().map(|token| format!("{}{}", token.text, token.word)).collect()
    }

    #[test]
    fn pieces_keep_their_case_and_group_into_words() {
        let spans = [(0, 2), (2, 7), (7, 8), (8, 9), (9, 10)];
        assert_eq!(labels("It didn't.", &spans), ["It0", "didn1", "'1", "t1", ".2"]);
    }

    #[test]
    fn a_character_goes_whole_to_the_first_of_its_tokens() {
        assert_eq!(labels("a 王", &[(0, 1), (1, 5), (2, 5)]), ["a0", "王1", "⋯1"]);
        assert_eq!(labels("👩‍🔬", &[(0, 4), (4, 7), (7, 11)]), ["👩‍🔬0", "⋯0", "⋯0"]);
        // BERT strips the accent, and its span stops short of it.
        assert_eq!(labels("cafe\u{301} x", &[(0, 4), (7, 8)]), ["cafe\u{301}0", "x1"]);
    }

    #[test]
    fn the_pieces_of_a_syllable_each_show_their_own_letters() {
        // Each code point has three bytes. The last four are one character on the screen.
        let word = "नमस्ते";
        assert_eq!(labels(word, &[(0, 6), (6, 12), (12, 18)]), ["नम0", "स्0", "ते0"]);
        assert_eq!(labels(word, &[(0, 9), (9, 15), (15, 18)]), ["नमस0", "◌्त0", "◌े0"]);
        // An uncased BERT drops the signs, and byte-level tokens share code points.
        assert_eq!(labels(word, &[(0, 6), (6, 9), (12, 15)]), ["नम0", "स्0", "ते0"]);
        let spans = [(0, 12), (9, 12), (9, 15), (15, 18)];
        assert_eq!(labels(word, &spans), ["नमस्0", "⋯0", "त0", "◌े0"]);
        assert_eq!(labels("தமிழ்", &[(0, 6), (6, 15)]), ["தம0", "◌ிழ்0"]);
    }

    #[test]
    fn the_pieces_of_a_syllable_join_up_again() {
        let pieces = [0..3, 3..9, 9..12].map(|span| Piece { span, ..Piece::default() });
        let tokens = label("भारत", pieces.into_iter());
        assert_eq!(tokens[1].text, "◌ार");
        assert_eq!((&*sentence(&tokens), &*Token::joined(&tokens).text), ("भारत", "भारत"));
    }

    #[test]
    fn invisible_text_is_spelled_out() {
        let spans = [(0, 1), (1, 2), (2, 5)];
        assert_eq!(labels("\x1b\n\u{200b}", &spans), [r"\u{1b}0", r"\n1", r"\u{200b}2"]);
    }

    #[test]
    fn a_lone_space_leaves_the_letter_that_it_claims() {
        let piece = |span, blank| Piece { span, blank, ..Piece::default() };
        let pieces = [piece(0..2, false), piece(3..4, true), piece(3..4, false)];
        let tokens = label("is a", pieces.into_iter());
        assert_eq!(tokens.iter().map(|t| &*t.text).collect::<Vec<_>>(), ["is", "␣", "a"]);
        assert_eq!(tokens[1].word, tokens[2].word);
        assert_eq!(sentence(&tokens), "is a");
    }
}
