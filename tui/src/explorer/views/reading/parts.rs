//! The parts of a text that is read, and the names of the places in it.

use attnscope_engine::analysis::spans::{By, Span};
use attnscope_engine::trace::{Attention, Axis, Kind, Lens, SPACE, Token, Trace};

use crate::explorer::widgets::clip;

pub const REPLY: &str = "reply";

pub struct Parts {
    /// The paragraphs, or else the sentences of the only one, and then any reply.
    pub spans: Vec<Span>,
    sentences: Vec<Span>,
    pub words: Axis,
    /// Whether each token is a marker, a template's, white space, or a decoder's first. Those soak up
    /// spare weight.
    pub is_idle: Vec<bool>,
    is_chat: bool,
}

impl Parts {
    pub fn new(trace: &Trace, attention: &Attention) -> Self {
        let is_input = attention.kind() == trace.primary().kind();
        let of = |by: By| if is_input { by.spans(trace) } else { Vec::new() };
        let (mut spans, sentences) = (of(By::Paragraph), of(By::Sentence));
        if spans.len() == 1 && sentences.len() > 1 {
            spans.clone_from(&sentences);
        }
        let reply = Vec::from_iter(trace.reply_in(attention));
        if !reply.is_empty() {
            spans.push(Span { name: REPLY.to_owned(), text: String::new(), tokens: reply });
        }
        let is_idle = |(at, token): (usize, &Token)| {
            token.special || is_blank(token) || at == 0 && attention.kind() == Kind::Decoder
        };
        Self {
            spans,
            sentences,
            words: attention.key_axis(Lens { words: true, ..Lens::default() }),
            is_idle: attention.keys().iter().enumerate().map(is_idle).collect(),
            is_chat: trace.request.as_ref().is_some_and(|request| request.chat),
        }
    }

    pub fn span_of(&self, token: usize) -> Option<&Span> {
        self.spans.iter().find(|span| span.tokens.binary_search(&token).is_ok())
    }

    /// What the tokens outside every span are called.
    pub fn rest(&self) -> &'static str {
        if self.is_chat { "template" } else { "other" }
    }

    /// The text of the word that holds `token`.
    pub fn word(&self, token: usize) -> &str {
        self.words.index_of(token).map_or("", |word| &self.words.labels()[word].text)
    }

    /// A token by its word and its place, as in `“7” of “1871” in ¶4, sentence 2`.
    pub fn name(&self, tokens: &[Token], token: usize) -> String {
        let (piece, word) = (&*tokens[token].text, self.word(token));
        let name = match piece == word || is_blank(&tokens[token]) {
            true => format!("“{}”", clip(piece, 20)),
            false => format!("“{}” of “{}”", clip(piece, 10), clip(word, 20)),
        };
        let sentence = self.sentences.iter().find(|span| span.tokens.binary_search(&token).is_ok());
        match sentence.and_then(|span| span.name.split_once('.')) {
            Some((paragraph, nth)) => format!("{name} in {paragraph}, sentence {nth}"),
            None if self.span_of(token).is_some() => format!("{name} in the reply"),
            None if self.is_chat && tokens[token].special => format!("{name} in the template"),
            None => format!("{name} at token {token}"),
        }
    }

    /// The other words by what `row` gives them, from the most, each as its strongest token and its
    /// sum. A reply's tokens always look at their neighbours, so for those this ranks the text alone.
    pub fn ranked(&self, row: &[f32], query: usize) -> Vec<(usize, f32)> {
        let reply = self.spans.last().filter(|span| span.name == REPLY).map(|span| span.tokens[0]);
        let end = reply.filter(|&start| query >= start).unwrap_or(row.len());
        let words = (0..self.words.labels().len()).map(|word| self.words.span(word));
        let ranked =
            words.filter(|word| word.start < end && !word.contains(&query)).filter_map(|word| {
                let pieces = word.filter(|&token| !self.is_idle[token] && row[token] > 0.0);
                let strongest = pieces.clone().max_by(|&a, &b| row[a].total_cmp(&row[b]))?;
                Some((strongest, pieces.map(|token| row[token]).sum()))
            });
        let mut ranked: Vec<(usize, f32)> = ranked.collect();
        ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
        ranked
    }

    /// Each span's share of `row`, and then that of the rest.
    pub fn shares(&self, row: &[f32]) -> Vec<(&str, f32)> {
        let total = row.iter().sum::<f32>().max(f32::MIN_POSITIVE);
        let mut shares =
            Vec::from_iter(self.spans.iter().map(|it| (&*it.name, it.share(row) / total)));
        let rest = 1.0 - shares.iter().map(|(_, share)| share).sum::<f32>();
        shares.extend((rest > 0.0005 && !shares.is_empty()).then_some((self.rest(), rest)));
        shares
    }
}

fn is_blank(token: &Token) -> bool {
    token.text == SPACE || token.text.replace("\\n", "").replace("\\r", "").trim().is_empty()
}
