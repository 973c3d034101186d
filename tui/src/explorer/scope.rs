//! The state that all views share: the trace, and what is selected in it.

use std::ops::Deref;
use std::sync::Arc;

use anyhow::Result;
use attnscope_engine::analysis::spans::LONG;
use attnscope_engine::analysis::why::Question;
use attnscope_engine::export::{self, Figure};
use attnscope_engine::picture::Photo;
use attnscope_engine::trace::{
    Attention, Axis, Cell, Kind, Lens, Map, Measure, Prediction, Signal, Token, Trace, Verdict,
};
use attnscope_engine::{Engine, Request};
use attnscope_model::Config;

use super::command::stepped;
use super::destination::{Destination, Input};
use super::tab::Tab;
use super::widgets::Value;

/// The size from which a trace is too large for spare copies: about 450 tokens of GPT-2.
pub(super) const LARGE: usize = 48 << 20;

/// A shared value that equals only its own clones, which makes it a cheap key for background work.
#[derive(Debug)]
pub struct Same<T>(Arc<T>);

impl<T> From<Arc<T>> for Same<T> {
    fn from(value: Arc<T>) -> Self {
        Self(value)
    }
}

impl<T> From<T> for Same<T> {
    fn from(value: T) -> Self {
        Self(Arc::new(value))
    }
}

#[cfg(test)]
impl<T> Same<T> {
    pub(super) fn downgrade(&self) -> std::sync::Weak<T> {
        Arc::downgrade(&self.0)
    }
}

impl<T> Clone for Same<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T> PartialEq for Same<T> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl<T> Deref for Same<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// Everything that one map depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Focus {
    /// The trace.
    pub trace: Same<Trace>,
    /// Which of its attentions.
    pub kind: Kind,
    /// The layer.
    pub layer: usize,
    /// The head, which is 0 under rollout.
    pub head: usize,
    /// The measure, and the merging and hiding.
    pub lens: Lens,
}

impl Focus {
    /// The attention that the map is of.
    pub fn attention(&self) -> &Attention {
        self.trace.attention_at(self.kind, self.layer)
    }

    /// Computes the map.
    pub fn map(&self) -> Result<Map> {
        self.attention().map(self.layer, self.head, self.lens)
    }

    /// `head 6.10`, or the layers that a rollout spans.
    pub fn name(&self) -> String {
        match (self.lens.measure, self.layer) {
            (Measure::Rollout, 0) => "layer 0".to_owned(),
            (Measure::Rollout, layer) => format!("layers 0 to {layer}"),
            (_, layer) => format!("head {layer}.{}", self.head),
        }
    }
}

/// A map, and what it is of.
#[derive(Debug)]
pub struct Shown {
    /// What it is of.
    pub focus: Focus,
    /// The map, or why there is none.
    pub map: Result<Map>,
}

impl Shown {
    /// The map as it is exported.
    pub(super) fn figure(&self) -> Option<Figure> {
        let Focus { ref trace, kind, layer, head, lens } = self.focus;
        let map = Arc::new(self.map.as_ref().ok()?.clone());
        Some(Figure::new(trace, export::Shown { kind, layer, head, lens }, map))
    }
}

impl From<Cell> for Value {
    #[inline]
    fn from(cell: Cell) -> Self {
        match cell {
            Cell::Value(value) => Self::Number(value),
            Cell::Masked => Self::Masked,
            Cell::Missing => Self::Missing,
        }
    }
}

/// How the first view shows attention.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// Every query against every key.
    Map,
    /// One query's, over the text.
    Text,
    /// One query's, over the picture.
    Picture,
    /// One query's, over the story that a board is writing, with the map beside it.
    Story,
}

/// What a view wants from the shell.
#[derive(Clone, Debug)]
pub(super) enum Wish {
    Open(Box<Destination>),
    Show(Tab),
    Ask { title: String, line: String },
    Offer { title: &'static str, items: Vec<(String, String)> },
    Say(String),
}

/// What a model says with all its heads on.
pub(super) struct Unablated {
    /// Its likeliest tokens, labels or answers.
    pub candidates: Vec<Prediction>,
    pub verdict: Option<Arc<Verdict>>,
}

/// The trace, and what is selected in it.
#[derive(Clone)]
pub struct Scope {
    /// The model that made the trace, if there is one. It changes only with the model.
    pub engine: Option<Same<Engine>>,
    /// The network that made the trace on this PC, if one did, and its other windows.
    pub input: Option<Arc<Input>>,
    /// The trace.
    pub trace: Same<Trace>,
    /// Which of its attentions.
    pub kind: Kind,
    /// The layer.
    pub layer: usize,
    /// The head. Under rollout it is only remembered: see [`Scope::focus`].
    pub head: usize,
    /// The measure, and the merging and hiding.
    pub lens: Lens,
    /// The token that looks, as an index into the attention's queries.
    pub query: usize,
    /// The token that is looked at, as an index into the attention's keys.
    pub key: usize,
    /// Whether the first view shows the map, once the user has chosen.
    pub shows_map: Option<bool>,
    /// Whether its other forms show the mean of all heads, in place of the selected one.
    pub all_heads: bool,
    /// The text that Compare sets beside this one, and that Why patches from.
    pub other: Option<String>,
    /// The answer that Why explains, and its foil.
    pub question: Question,
    /// Whether the trace is one of the tour's, so that what a beginner does not need is left out.
    pub is_touring: bool,
    /// The selected head's map. For a moment after a change, it is still the previous one.
    pub shown: Option<Arc<Shown>>,
    /// What the model predicts with all its heads on, while some are off.
    pub(super) unablated: Option<Arc<Unablated>>,
    pub(super) wishes: Vec<Wish>,
}

impl Scope {
    pub(super) fn new(trace: Same<Trace>) -> Self {
        Self {
            engine: None,
            input: None,
            kind: trace.primary().kind(),
            trace,
            layer: 0,
            head: 0,
            lens: Lens::default(),
            query: 0,
            key: 0,
            shows_map: None,
            all_heads: false,
            other: None,
            question: Question::default(),
            is_touring: false,
            shown: None,
            unablated: None,
            wishes: Vec::new(),
        }
    }

    /// The selected attention.
    pub fn attention(&self) -> &Attention {
        self.trace.attention_at(self.kind, self.layer)
    }

    /// Whether the source has what `tab`'s view needs. A board sends no q and k, and a file of
    /// tensors has no model to run.
    pub fn offers(&self, tab: Tab) -> bool {
        match tab {
            Tab::Map | Tab::Heads => true,
            Tab::Steps => self.attention().head(0, 0).is_some(),
            Tab::Compare | Tab::Probe => self.has_text(),
            Tab::Why => self.engine.is_some() && (self.has_text() || self.trace.verdict.is_some()),
            Tab::Generate => self.config().is_some_and(|config| config.decoder_layers > 0),
        }
    }

    /// The form that the first view has beside the map, if the source allows one.
    pub fn other_form(&self) -> Option<Form> {
        if self.photo().is_some() {
            return Some(Form::Picture);
        }
        if self.trace.story.is_some() {
            return Some(Form::Story);
        }
        let attention = self.attention();
        let has_words = attention.keys().iter().any(|key| key.text.contains(char::is_alphabetic));
        (has_words && !attention.crosses() && self.trace.signal.is_none()).then_some(Form::Text)
    }

    /// The form that it has now. A long text and a chat open as text.
    pub fn form(&self) -> Form {
        let is_short = !self.is_long() && self.request().is_none_or(|request| !request.chat);
        match self.other_form() {
            Some(form) if !self.shows_map.unwrap_or(form == Form::Text && is_short) => form,
            _ => Form::Map,
        }
    }

    /// Whether the map has too many keys to label them all.
    pub fn is_long(&self) -> bool {
        self.attention().keys().len() > LONG
    }

    /// Whether the first view shows the mean of all heads.
    pub fn pools_heads(&self) -> bool {
        self.all_heads && self.form() != Form::Map && self.lens.measure != Measure::Rollout
    }

    /// The shape of the model that made the trace on this PC, if one did.
    pub fn config(&self) -> Option<Config> {
        self.engine.as_ref().map(|engine| *engine.config())
    }

    /// The signal, if the selected layer's keys lie along it.
    pub fn timeline(&self) -> Option<&Signal> {
        self.trace.signal_under(self.attention())
    }

    /// The picture, if the selected layer's keys are its patches.
    pub fn photo(&self) -> Option<&Arc<Photo>> {
        self.trace.photo_under(self.attention())
    }

    /// Whether a model made the trace from a text, which can then be changed.
    pub fn has_text(&self) -> bool {
        self.engine.is_some() && self.trace.photo.is_none()
    }

    /// What the model was asked, if a model made the trace.
    pub fn request(&self) -> Option<&Request> {
        self.trace.request.as_ref()
    }

    /// Everything that the selected map depends on.
    pub fn focus(&self) -> Focus {
        let head = stepped(self.head, 0, self.attention().heads_under(self.lens.measure));
        Focus {
            trace: self.trace.clone(),
            kind: self.kind,
            layer: self.layer,
            head,
            lens: self.lens,
        }
    }

    /// The map on screen, once there is one.
    pub fn map(&self) -> Option<&Map> {
        self.shown.as_ref()?.map.as_ref().ok()
    }

    /// The selected query's text.
    pub fn query_text(&self) -> &str {
        label(self.map().map(Map::query_axis), self.attention().queries(), self.query)
    }

    /// The selected key's text.
    #[cfg(test)]
    pub fn key_text(&self) -> &str {
        label(self.map().map(Map::key_axis), self.attention().keys(), self.key)
    }

    /// The selected query's text, with its number if it is repeated.
    pub fn query_name(&self) -> String {
        name(&self.attention().query_axis(self.lens), self.query)
    }

    /// The selected key's text, with its number if it is repeated.
    pub fn key_name(&self) -> String {
        name(&self.attention().key_axis(self.lens), self.key)
    }

    /// Whether the trace is so large that the explorer holds at most one more like it.
    pub fn is_large(&self) -> bool {
        self.trace.bytes() > LARGE
    }

    /// A picture's class token, the token that a task head reads, or the first that it marks.
    pub(super) fn read_token(&self) -> Option<usize> {
        let class_token =
            self.photo().filter(|photo| photo.first > 0 && !self.attention().crosses());
        class_token.map(|_| 0).or_else(|| self.trace.verdict.as_ref()?.position)
    }

    /// Whether the head is switched off.
    pub fn is_ablated(&self, layer: usize, head: usize) -> bool {
        let id = self.kind.layer(layer).head(head);
        self.request().is_some_and(|request| request.ablate.contains(&id))
    }

    /// Moves the query by `step` rows of the map.
    pub fn move_query(&mut self, step: isize) {
        self.query = moved(&self.attention().query_axis(self.lens), self.query, step);
    }

    /// Moves the key by `step` columns of the map.
    pub fn move_key(&mut self, step: isize) {
        self.key = moved(&self.attention().key_axis(self.lens), self.key, step);
    }

    /// Loads something else, after asking if that needs a download.
    pub fn open(&mut self, destination: Destination) {
        self.wishes.push(Wish::Open(Box::new(destination)));
    }

    /// Switches to another view.
    pub fn show(&mut self, tab: Tab) {
        self.wishes.push(Wish::Show(tab));
    }

    /// Asks for a line of text, starting from `line`. It arrives in the view's `answer`.
    pub fn ask(&mut self, title: &str, line: &str) {
        self.wishes.push(Wish::Ask { title: title.to_owned(), line: line.to_owned() });
    }

    /// Opens a menu of labels, each with a detail. The choice arrives in the view's `choose`.
    pub fn offer(&mut self, title: &'static str, items: Vec<(String, String)>) {
        self.wishes.push(Wish::Offer { title, items });
    }

    /// Shows a short message in the footer, until the next key.
    pub fn say(&mut self, message: impl Into<String>) {
        self.wishes.push(Wish::Say(message.into()));
    }

    /// Brings the selection back within the trace, after either has changed.
    pub(super) fn confine(&mut self) {
        self.layer = stepped(self.layer, 0, self.attention().layers());
        let attention = self.attention().clone();
        self.kind = attention.kind();
        self.head = stepped(self.head, 0, attention.heads());
        if attention.check_measure(self.lens.measure).is_err() {
            self.lens.measure = attention.measure();
        }
        self.lens.kept_row = self.read_token().filter(|&token| attention.queries()[token].special);
        self.move_query(0);
        self.move_key(0);
    }

    /// Selects the word that the query gives most weight, leaving aside special tokens and itself.
    pub(super) fn select_strongest_key(&mut self) {
        let lens = Lens { hide: true, ..Lens::default() };
        let Ok(strip) = self.attention().strip(self.layer, self.head, lens, self.query) else {
            return;
        };
        let keys = strip.row(0).unwrap_or_default().iter().enumerate();
        let keys = keys.map(|(column, weight)| (strip.key_axis().span(column).start, *weight));
        let others = keys.filter(|(key, _)| self.attention().crosses() || *key != self.query);
        self.key = others.max_by(|a, b| a.1.total_cmp(&b.1)).map_or(self.key, |(key, _)| key);
    }
}

fn label<'a>(axis: Option<&'a Axis>, tokens: &'a [Token], token: usize) -> &'a str {
    let merged = axis.and_then(|axis| axis.labels().get(axis.index_of(token)?));
    merged.or(tokens.get(token)).map_or("", |token| &token.text)
}

fn name(axis: &Axis, token: usize) -> String {
    axis.index_of(token).map(|index| axis.names().swap_remove(index)).unwrap_or_default()
}

/// The token `step` entries along `axis` from `token`, or from the nearest one that is not hidden.
fn moved(axis: &Axis, token: usize, step: isize) -> usize {
    let count = axis.labels().len();
    let nearest = || (0..count).min_by_key(|&index| axis.span(index).start.abs_diff(token));
    match axis.index_of(token) {
        Some(_) if step == 0 => token,
        held => {
            held.or_else(nearest).map_or(0, |index| axis.span(stepped(index, step, count)).start)
        }
    }
}
