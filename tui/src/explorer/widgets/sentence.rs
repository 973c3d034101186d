//! Running text, with each token tinted by a value.

use std::borrow::Cow;
use std::ops::Range;

use attnscope_engine::trace::{CARRIER, CONTINUED};
use ratatui::style::Style;
use unicode_segmentation::UnicodeSegmentation;

use super::canvas::{Canvas, Hits};
use super::scale::{Scale, Value};
use super::text::{clip, width};
use crate::explorer::theme::Theme;

/// Below this level a tint would only look like dirt behind the text.
const FAINTEST_TINT: f32 = 0.12;

/// A token in running text.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    /// Its text, with no space around it.
    pub text: &'a str,
    /// Whether a space comes before it.
    pub spaced: bool,
    /// What tints it. Only a number does.
    pub value: Value,
    /// Its style where it is not tinted. Modifiers, such as an underline, stay under a tint too.
    pub style: Style,
}

/// Wrapped text that keeps its selected token in view.
#[derive(Clone, Debug)]
pub struct Sentence<'a> {
    /// The tokens, in order.
    pub words: Vec<Word<'a>>,
    /// The colours of the tints.
    pub scale: Scale,
    /// The tokens to mark.
    pub selected: Range<usize>,
    /// The token to keep in view.
    pub focus: usize,
}

impl Sentence<'_> {
    /// The lines that the whole text takes at this width.
    pub fn height(&self, columns: usize) -> usize {
        self.lay_out(columns, &[]).lines()
    }

    /// Draws the lines around the focus, and returns where each token is, by its index.
    pub fn draw(&self, canvas: &mut Canvas) -> Hits<usize> {
        let prose = self.lay_out(canvas.width(), &[]);
        let top = prose.line_of(self.focus).saturating_sub(canvas.height() / 2);
        self.draw_from(canvas, &prose, top.min(prose.lines().saturating_sub(canvas.height())))
    }

    /// Draws the lines of `prose` from `top` on, and returns where each token is.
    pub fn draw_from(&self, canvas: &mut Canvas, prose: &Prose, top: usize) -> Hits<usize> {
        let mut hits = Hits::default();
        for (index, (text, &(x, line))) in self.texts().iter().zip(&prose.0).enumerate() {
            if (top..top + canvas.height()).contains(&line) {
                let style = self.style(index, canvas.theme);
                let end = canvas.text(x, line - top, &clip(text, canvas.width()), style);
                hits.add(canvas.rect(x, line - top, end - x, 1), index);
            }
        }
        hits
    }

    fn style(&self, index: usize, theme: &Theme) -> Style {
        let word = &self.words[index];
        let level = match word.value {
            _ if self.selected.contains(&index) => return word.style.patch(theme.selected()),
            Value::Number(value) => self.scale.level(value).abs(),
            Value::Masked | Value::Missing => 0.0,
        };
        match level {
            ..FAINTEST_TINT if theme.is_plain() => word.style,
            // A muted colour that was also dimmed could not be read.
            ..FAINTEST_TINT => word.style.not_dim(),
            0.45.. if theme.is_plain() => word.style.bold(),
            _ => word.style.patch(self.scale.fill(theme, word.value).style),
        }
    }

    /// What is written for each token. A sign that starts a token goes back to its letter, so that
    /// the word reads as it was typed, unless that would leave the token nothing to tint.
    fn texts(&self) -> Vec<Cow<'_, str>> {
        let mut texts: Vec<Cow<str>> = Vec::with_capacity(self.words.len());
        for word in &self.words {
            let (first, rest) =
                word.text.split_at(word.text.graphemes(true).next().map_or(0, str::len));
            match (first.strip_prefix(CARRIER), texts.last_mut()) {
                (Some(signs), Some(last))
                    if !(word.spaced
                        || signs.is_empty()
                        || rest.is_empty()
                        || last == CONTINUED) =>
                {
                    last.to_mut().push_str(signs);
                    texts.push(rest.into());
                }
                _ => texts.push(word.text.into()),
            }
        }
        texts
    }

    /// Places the tokens, each after as many line breaks as `breaks` has for it. The pieces of a word
    /// stay together if a line can hold them.
    pub fn lay_out(&self, columns: usize, breaks: &[usize]) -> Prose {
        let mut places = Vec::with_capacity(self.words.len());
        let (mut x, mut line) = (0, 0);
        let widths: Vec<_> = self.texts().iter().map(|text| width(text)).collect();
        let breaks = |index: usize| breaks.get(index).copied().unwrap_or(0);
        let indices = Vec::from_iter(0..self.words.len());
        for pieces in indices.chunk_by(|_, &next| !self.words[next].spaced && breaks(next) == 0) {
            if breaks(pieces[0]) > 0 {
                (x, line) = (0, line + breaks(pieces[0]));
            }
            let pieces = &widths[places.len()..][..pieces.len()];
            let whole: usize = pieces.iter().sum();
            x += usize::from(x > 0);
            for (i, &piece) in pieces.iter().enumerate() {
                let needed = if i == 0 && whole <= columns { whole } else { piece };
                if x > 0 && x + needed > columns {
                    (x, line) = (0, line + 1);
                }
                places.push((x, line));
                x += piece;
            }
        }
        Prose(places)
    }
}

/// The column and the line of each token of a text.
#[derive(Clone, Debug, Default)]
pub struct Prose(Vec<(usize, usize)>);

impl Prose {
    /// How many lines it has.
    pub fn lines(&self) -> usize {
        self.0.last().map_or(0, |(_, line)| line + 1)
    }

    /// The line of a token.
    pub fn line_of(&self, token: usize) -> usize {
        self.0.get(token).map_or(0, |(_, line)| *line)
    }

    /// The token above `token` or below it, on the nearest line that has any.
    pub fn neighbour(&self, token: usize, is_below: bool) -> Option<usize> {
        let &(x, own) = self.0.get(token)?;
        let lines = self.0.iter().map(|&(_, line)| line);
        let line = match is_below {
            true => lines.filter(|&line| line > own).min()?,
            false => lines.filter(|&line| line < own).max()?,
        };
        (0..self.0.len())
            .filter(|&at| self.0[at].1 == line)
            .min_by_key(|&at| self.0[at].0.abs_diff(x))
    }
}
