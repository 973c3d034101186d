//! Parts a text into paragraphs, sentences or tokens.

use std::ops::Range;

use crate::picture::Photo;
use crate::trace::{Trace, names};

/// A text of more tokens than this is read as a text, and explained by its paragraphs first.
pub const LONG: usize = 64;

/// The words after which a full stop seldom ends a sentence.
const ABBREVIATIONS: [&str; 10] = ["Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Mt", "vs", "e.g", "i.e"];

/// How finely a text is parted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    /// Every token alone, whoever wrote it.
    Token,
    /// The sentences of the user's text.
    Sentence,
    /// Its paragraphs, which blank lines part.
    Paragraph,
    /// The blocks of patches in a picture, four along each side.
    Region,
}

/// Some tokens that belong together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Span {
    /// `¶3` for a paragraph, `¶3.2` for its second sentence, or a token's name. Safe for a terminal.
    pub name: String,
    /// What it says. Not safe for a terminal.
    pub text: String,
    /// Its tokens, in order.
    pub tokens: Vec<usize>,
}

impl Span {
    /// What its tokens have of `row` together.
    pub fn share(&self, row: &[f32]) -> f32 {
        self.tokens.iter().filter_map(|&token| row.get(token)).fold(0.0, |sum, part| sum + part)
    }
}

impl By {
    /// From the finest.
    pub const ALL: [Self; 4] = [Self::Token, Self::Sentence, Self::Paragraph, Self::Region];

    /// Its name on the command line, which is also that of one span.
    pub fn name(self) -> &'static str {
        ["token", "sentence", "paragraph", "region"][self as usize]
    }

    /// Whether a span says more than its name.
    pub fn has_text(self) -> bool {
        matches!(self, Self::Sentence | Self::Paragraph)
    }

    /// Tokens for a short text. For a long one, the largest parts of which it has several.
    pub fn suited(trace: &Trace) -> Self {
        let coarse =
            [Self::Region, Self::Paragraph, Self::Sentence].into_iter().filter(|_| is_long(trace));
        coarse.into_iter().find(|by| by.spans(trace).len() > 1).unwrap_or(Self::Token)
    }

    /// The spans of a trace's input. A token belongs to the sentence and the paragraph that hold its
    /// first character that is not white space. Those of a template or a reply belong to none.
    pub fn spans(self, trace: &Trace) -> Vec<Span> {
        let tokens = trace.tokens();
        if self == Self::Token {
            let span = |(at, name): (usize, String)| Span {
                name,
                text: tokens[at].text.clone(),
                tokens: vec![at],
            };
            return names(tokens).into_iter().enumerate().map(span).collect();
        }
        if self == Self::Region {
            return trace.photo.as_deref().map(regions).unwrap_or_default();
        }
        let Some(request) = &trace.request else { return Vec::new() };
        let (mut text, mut parts) = (request.text.clone(), paragraphs(&request.text));
        if let Some(pair) = &request.pair {
            let shift = text.len() + 1;
            parts.extend(paragraphs(pair).into_iter().map(|it| it.start + shift..it.end + shift));
            text = format!("{text} {pair}");
        }
        let mut named = Vec::new();
        for (number, part) in (1..).zip(parts) {
            if self == Self::Paragraph {
                named.push((format!("¶{number}"), part));
            } else {
                let each = (1..).zip(sentences(&text, part));
                named.extend(each.map(|(nth, sentence)| (format!("¶{number}.{nth}"), sentence)));
            }
        }
        let span = |(name, bytes): &(String, Range<usize>)| Span {
            name: name.clone(),
            text: text[bytes.clone()].to_owned(),
            tokens: Vec::new(),
        };
        let mut spans = Vec::from_iter(named.iter().map(span));
        for (index, token) in tokens[..trace.reply_in(trace.primary()).start].iter().enumerate() {
            let first =
                text.get(token.span.clone()).and_then(|own| own.find(|c: char| !c.is_whitespace()));
            if let Some(at) = first.map(|first| token.span.start + first)
                && let Some(span) =
                    spans.get_mut(named.partition_point(|(_, bytes)| bytes.end <= at))
            {
                span.tokens.push(index);
            }
        }
        spans
    }

    /// The next finer spans within one of these, if it has several.
    pub fn within(self, trace: &Trace, outer: &Span) -> Option<(Self, Vec<Span>)> {
        let is_inside =
            |span: &Span| span.tokens.first().is_some_and(|it| outer.tokens.contains(it));
        let parts = |by: Self| (by, Vec::from_iter(by.spans(trace).into_iter().filter(is_inside)));
        Self::ALL[..self as usize]
            .iter()
            .rev()
            .copied()
            .map(parts)
            .find(|(_, spans)| spans.len() > 1)
    }
}

/// Whether the user's own text has more than [`LONG`] tokens.
pub fn is_long(trace: &Trace) -> bool {
    let prompt = &trace.tokens()[..trace.reply_in(trace.primary()).start];
    prompt.iter().filter(|token| !token.special).count() > LONG
}

fn regions(photo: &Photo) -> Vec<Span> {
    let bands = |count: usize| {
        (0..4).map(move |band| band * count / 4..(band + 1) * count / 4).filter(|it| !it.is_empty())
    };
    let region = |(rows, columns): (Range<usize>, Range<usize>)| {
        let name =
            format!("r{}-{} c{}-{}", rows.start, rows.end - 1, columns.start, columns.end - 1);
        let tokens =
            rows.flat_map(|row| columns.clone().map(move |column| photo.token(row, column)));
        Span { text: name.clone(), name, tokens: tokens.collect() }
    };
    bands(photo.rows)
        .flat_map(|rows| bands(photo.columns).map(move |it| (rows.clone(), it)))
        .map(region)
        .collect()
}

/// `bytes` of `text` without the white space at their ends, unless nothing is left.
fn trimmed(text: &str, bytes: Range<usize>) -> Option<Range<usize>> {
    let part = text[bytes.clone()].trim_start();
    let start = bytes.end - part.len();
    (!part.is_empty()).then(|| start..start + part.trim_end().len())
}

fn paragraphs(text: &str) -> Vec<Range<usize>> {
    let (mut all, mut start, mut end) = (Vec::new(), 0, 0);
    for line in text.split_inclusive('\n') {
        end += line.len();
        if line.trim().is_empty() || end == text.len() {
            all.extend(trimmed(text, start..end));
            start = end;
        }
    }
    all
}

/// A sentence ends after its mark and any closing quotes, where white space follows. A line break
/// alone ends none, since prose is often wrapped. Chinese and Japanese marks need no space.
fn sentences(text: &str, paragraph: Range<usize>) -> Vec<Range<usize>> {
    const CLOSERS: [char; 10] = ['"', '\'', '”', '’', ')', ']', '»', '」', '』', '）'];
    let (mut all, mut start) = (Vec::new(), paragraph.start);
    for (at, mark) in text[paragraph.clone()].match_indices(['.', '!', '?', '।', '。', '！', '？'])
    {
        let at = paragraph.start + at;
        let rest = text[at + mark.len()..paragraph.end].trim_start_matches(CLOSERS);
        let word = text[start.min(at)..at].rsplit(|c: char| c.is_whitespace() || c == '(').next();
        let ends = match mark {
            "。" | "！" | "？" => !rest.starts_with(['。', '！', '？']),
            "." if word.is_some_and(|word| ABBREVIATIONS.contains(&word)) => false,
            _ => rest.starts_with(char::is_whitespace),
        };
        if ends {
            let end = paragraph.end - rest.len();
            all.extend(trimmed(text, start..end));
            start = end;
        }
    }
    all.extend(trimmed(text, start..paragraph.end));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blank_lines_part_paragraphs_whatever_they_hold() {
        let text = "\n a\nb \r\n \t\r\n\nc\n\nd";
        let found = Vec::from_iter(paragraphs(text).into_iter().map(|bytes| &text[bytes]));
        assert_eq!(found, ["a\nb", "c", "d"]);
    }

    #[test]
    fn a_sentence_ends_at_a_mark_before_a_space() {
        let text = "Dr. Ito paid 3.50 for\nit. \"Why?!\" she asked... no idea。好！ok";
        let found = Vec::from_iter(sentences(text, 0..text.len()).into_iter().map(|it| &text[it]));
        let wanted =
            ["Dr. Ito paid 3.50 for\nit.", "\"Why?!\"", "she asked...", "no idea。", "好！", "ok"];
        assert_eq!(found, wanted);
    }
}
