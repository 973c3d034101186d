//! Tokens as they were typed. Their labels are made for a terminal's cells, and a browser can
//! show the text itself.

use crate::trace::{CARRIER, CONTINUED, SPACE, Token};

/// One token's part of a running text.
#[derive(Debug, Default)]
pub struct Typed {
    /// The white space before it.
    pub gap: String,
    /// Its own text. Empty if an earlier token shows the whole character.
    pub text: String,
}

/// What a label spells out, and a page can show as it is. What reorders text stays spelled out.
const ESCAPES: [(&str, &str); 6] = [
    (r"\n", "\n"),
    (r"\t", "\t"),
    (r"\r", ""),
    (r"\u{200c}", "\u{200c}"),
    (r"\u{200d}", "\u{200d}"),
    (r"\u{fe0f}", "\u{fe0f}"),
];

/// The running text of `tokens`. Where their spans lie in `source`, it has the white space that
/// their tokenizer dropped.
pub fn typed(tokens: &[Token], source: &str) -> Vec<Typed> {
    let (mut all, mut shown) = (Vec::<Typed>::new(), 0);
    for (index, token) in tokens.iter().enumerate() {
        let before = all.last().map_or("", |last| &*last.text);
        let is_blank = token.text == SPACE && !token.piece.contains(SPACE);
        let mut own = Typed { gap: String::new(), text: unlabelled(token) };
        if let Some((gap, start)) = gap_in(source, shown, token) {
            shown = if is_blank { start } else { shown.max(token.span.end) };
            own = if is_blank { Typed { gap: own.gap, text: gap } } else { Typed { gap, ..own } };
        } else if is_blank {
            own.text = " ".repeat(token.piece.chars().count().max(1));
        } else {
            own.gap = "\n".repeat(token.breaks.saturating_sub(before.matches('\n').count()));
            if own.gap.is_empty() && token.space_before && index > 0 && !token.special {
                own.gap.push(' ');
            }
        }
        // A marker stands apart from its neighbours.
        let borders_marker = index > 0 && (token.special || tokens[index - 1].special);
        if borders_marker && token.space_before && own.gap.is_empty() && !before.ends_with('\n') {
            own.gap.push(' ');
        }
        all.push(own);
    }
    all
}

/// The white space from `shown` up to the first letter of `token`, and where that letter is.
fn gap_in(source: &str, shown: usize, token: &Token) -> Option<(String, usize)> {
    let end = Some(token.span.end.max(shown)).filter(|_| !token.span.is_empty())?;
    let start = end - source.get(token.span.start.max(shown)..end)?.trim_start_matches(' ').len();
    let spaces = source.get(shown..start)?.chars().filter(|&c| c.is_whitespace() && c != '\r');
    Some((spaces.map(|c| if matches!(c, '\n' | '\t') { c } else { ' ' }).collect(), start))
}

/// A token's label without the marks that stand for something else.
fn unlabelled(token: &Token) -> String {
    let Token { text, piece, .. } = token;
    if text == CONTINUED && !piece.contains(CONTINUED) {
        return String::new();
    }
    let rest = text.strip_prefix(CARRIER).filter(|it| !it.is_empty() && !piece.contains(CARRIER));
    let escapes = ESCAPES.iter().filter(|_| !piece.contains('\\'));
    escapes.fold(rest.unwrap_or(text).to_owned(), |text, &(from, to)| text.replace(from, to))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::labels::{Piece, label};

    /// The running text of `text`, cut at `spans`, with or without the text at hand.
    fn running(text: &str, spans: &[(usize, usize)], is_known: bool) -> String {
        let pieces = spans.iter().map(|&(start, end)| {
            let spelling = text[start..end].to_owned();
            let blank = spelling.chars().all(|c| c == ' ');
            Piece { span: start..end, spelling, blank, ..Piece::default() }
        });
        let all = typed(&label(text, pieces), if is_known { text } else { "" });
        all.into_iter().map(|it| it.gap + &it.text).collect()
    }

    #[test]
    fn a_text_comes_back_as_it_was_typed() {
        for (text, spans) in [
            ("नमस्ते", &[(0, 9), (9, 15), (15, 18)][..]),
            ("a 王", &[(0, 1), (1, 5), (2, 5)]),
            ("if:\n    x\n", &[(0, 2), (2, 3), (3, 4), (4, 7), (7, 9), (9, 10)]),
            ("a\n\nb", &[(0, 1), (3, 4)]),
            (r"a \n", &[(0, 1), (1, 4)]),
        ] {
            assert_eq!([true, false].map(|is_known| running(text, spans, is_known)), [text; 2]);
        }
    }

    #[test]
    fn white_space_that_no_token_holds_comes_from_the_text() {
        assert_eq!(running("if\r\n\t  x", &[(0, 2), (7, 8)], true), "if\n\t  x");
    }

    #[test]
    fn what_reorders_text_stays_spelled_out() {
        assert_eq!(running("a\u{202e}b", &[(0, 5)], true), r"a\u{202e}b");
    }
}
