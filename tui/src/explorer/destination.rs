//! Somewhere to go: what to load, and what to select once it is there.

use std::sync::Arc;

use attnscope_convert::loaded::LoadedNetwork;
use attnscope_convert::samples::Samples;
use attnscope_engine::analysis::spans::LONG;
use attnscope_engine::analysis::why::Question;
use attnscope_engine::trace::{Kind, Lens, Measure, SPACE, Task, Token, Trace};
use attnscope_engine::{ModelFlags, Request, network};

use super::tab::Tab;

/// What is explored.
#[derive(Clone, Debug)]
pub enum Source {
    /// A model's run on a text.
    Model {
        /// An alias, a hub id or a folder. `None` is the model in use, or else the built-in one.
        name: Option<String>,
        /// What to run. At the start, an empty text stands for the model's first stop of the tour.
        request: Request,
    },
    /// A network's run on one of its windows, by its index.
    Window(Arc<Input>, usize),
    /// A finished trace, with no model behind it.
    Trace(Box<Trace>),
}

/// A network, and the windows of a signal that it is to read.
#[derive(Debug)]
pub struct Input {
    /// The network.
    pub network: LoadedNetwork,
    /// Its windows.
    pub windows: Samples,
}

impl Input {
    /// Runs one window.
    pub fn trace(&self, window: usize) -> anyhow::Result<Trace> {
        network::trace(&self.network, &self.windows, window)
    }
}

/// Where the explorer opens.
#[derive(Clone, Debug)]
pub struct Start {
    /// What to explore.
    pub source: Source,
    /// What the user said about the files of that source's model.
    pub flags: ModelFlags,
    /// Which attention of an encoder-decoder.
    pub kind: Option<Kind>,
    /// The layer. With neither a layer nor a head, the model opens on its best-known head.
    pub layer: Option<usize>,
    /// The head.
    pub head: Option<usize>,
    /// The measure, and the merging and hiding.
    pub lens: Lens,
    /// What the user should know about how the text was read.
    pub remark: Option<&'static str>,
}

/// A source and a place in it. Whatever is `None` stays as it is, as far as the source allows.
#[derive(Clone, Debug)]
pub struct Destination {
    /// What to load.
    pub source: Source,
    /// The view to show.
    pub tab: Option<Tab>,
    /// Which of that view's pages.
    pub page: Option<&'static str>,
    /// Which attention of an encoder-decoder.
    pub kind: Option<Kind>,
    /// The layer.
    pub layer: Option<usize>,
    /// The head.
    pub head: Option<usize>,
    /// The measure, and the merging and hiding.
    pub lens: Option<Lens>,
    /// The token that looks.
    pub query: Option<Pick>,
    /// The token that is looked at.
    pub key: Option<Pick>,
    /// The text for Compare to set beside this one.
    pub other: Option<String>,
    /// The answer for Why to explain, and its foil.
    pub question: Option<Question>,
    /// The stop of the tour that this is, by its index.
    pub stop: Option<usize>,
    /// Whether it leads back from the tour, to what the user had open.
    pub is_return: bool,
    /// What to say beneath the view, for as long as the same head is shown.
    pub caption: Option<Arc<str>>,
}

impl Destination {
    /// `source`, with everything else as it is.
    pub fn new(source: Source) -> Self {
        Self {
            source,
            tab: None,
            page: None,
            kind: None,
            layer: None,
            head: None,
            lens: None,
            query: None,
            key: None,
            other: None,
            question: None,
            stop: None,
            is_return: false,
            caption: None,
        }
    }

    /// The model in use, run on `request`.
    pub fn run(request: Request) -> Self {
        Self::new(Source::Model { name: None, request })
    }
}

/// A token named before the text is tokenized.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pick {
    text: String,
    near: usize,
}

impl Pick {
    /// The token or word that reads `text`, in either case, and is nearest to the token at `near`.
    pub fn near(text: &str, near: usize) -> Self {
        Self { text: text.to_lowercase(), near }
    }

    /// The token at `index`, to be found again in a text like this one.
    pub fn at(tokens: &[Token], index: usize) -> Option<Self> {
        Some(Self::near(&tokens.get(index)?.text, index))
    }

    /// The token's index or, for a word of several pieces, that of its first.
    pub fn find(&self, tokens: &[Token]) -> Option<usize> {
        let matches = |&index: &usize| {
            let word = tokens[index..].iter().take_while(|token| token.word == tokens[index].word);
            let word: String = word.map(|token| token.text.as_str()).collect();
            [&word, &tokens[index].text].iter().any(|text| text.to_lowercase() == self.text)
        };
        (0..tokens.len()).filter(matches).min_by_key(|index| index.abs_diff(self.near))
    }
}

/// The query most worth a first look: the one that a task head reads, if any. In a signal, that is
/// a class token, or else the last one that a causal network reads, or else the one in the middle.
pub fn opening_token(trace: &Trace, kind: Kind, layer: usize) -> usize {
    let tokens = trace.attention_at(kind, layer).queries();
    match tokens.iter().position(|token| token.special) {
        _ if let Some(photo) = trace.photo_under(trace.attention_at(kind, layer)) => {
            let is_patch = photo.first == 0 && tokens.len() == photo.patches().end;
            if is_patch { photo.token(photo.rows / 2, photo.columns / 2) } else { 0 }
        }
        _ if let Some(read) = trace.verdict.as_ref().and_then(|it| it.position) => read,
        // In a long text, what matters is what a decoder goes on from.
        _ if kind == Kind::Decoder && tokens.len() > LONG => tokens.len() - 1,
        _ if trace.signal.is_none() => first_look(tokens),
        _ if kind == Kind::Decoder => tokens.len().saturating_sub(1),
        class_token => class_token.unwrap_or(tokens.len() / 2),
    }
}

/// A classifier gathers what it read in its last layer, and so does a picture's class token. Many
/// heads rest on special tokens there. This is the one that gives the words or the patches most.
pub fn gathering_head(trace: &Trace) -> Option<(usize, usize)> {
    let layer = trace.primary().layers() - 1;
    let attention = trace.attention_at(trace.primary().kind(), layer);
    let is_classifier = trace.verdict.as_ref().is_some_and(|verdict| verdict.task == Task::Text);
    let first =
        trace.photo_under(attention).map(|photo| photo.first).or(is_classifier.then_some(0))?;
    let query = opening_token(trace, attention.kind(), layer);
    let on_words = |head: usize| {
        let row = attention
            .mean_row([(layer, head)], Measure::Weights, query..query + 1)
            .unwrap_or_default();
        let keys = row.iter().zip(attention.keys()).skip(first);
        keys.filter(|(_, key)| !key.special).map(|(weight, _)| weight).sum::<f32>()
    };
    let heads = (0..attention.heads()).map(|head| (head, on_words(head)));
    heads.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(head, _)| (layer, head))
}

/// The token most worth a first look: the last pronoun, or else the last word.
pub(super) fn first_look(tokens: &[Token]) -> usize {
    const PRONOUNS: [&str; 7] = ["it", "he", "she", "they", "him", "her", "them"];
    let is_piece = |token: &Token| {
        let before = tokens.iter().find(|first| first.word == token.word);
        before.is_some_and(|first| first != token && first.text != SPACE)
    };
    let is_pronoun = |token: &Token| {
        PRONOUNS.iter().any(|p| token.text.eq_ignore_ascii_case(p)) && !is_piece(token)
    };
    let is_word = |token: &Token| !token.special && token.text.contains(char::is_alphanumeric);
    let found = tokens.iter().rposition(is_pronoun).or_else(|| tokens.iter().rposition(is_word));
    found.unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pick_finds_words_in_pieces_and_prefers_the_nearest() {
        let pieces = ["[CLS]", "the", "gi", "##raffe", "saw", "the", "sea", ".", "[SEP]"];
        let tokens = Token::from_word_pieces((0..).zip(pieces));
        assert_eq!(Pick::near("Giraffe", 0).find(&tokens), Some(2));
        assert_eq!(Pick::near("the", 4).find(&tokens), Some(5));
        assert_eq!(Pick::near("zebra", 0).find(&tokens), None);
        assert_eq!(first_look(&tokens), 6);
        let tokens = Token::from_word_pieces((0..).zip(["la", "##it", "frais"]));
        assert_eq!(first_look(&tokens), 2);
    }
}
