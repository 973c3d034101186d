//! A text field that wraps, and takes pastes.

use std::sync::Arc;

use attnscope_engine::text::safe;
use crossterm::event::{Event, KeyEvent};
use ratatui::text::Span;
use tui_input::Input;
use tui_input::backend::crossterm::EventHandler;
use unicode_segmentation::UnicodeSegmentation;

use crate::explorer::saving::Export;
use crate::explorer::scope::Scope;
use crate::explorer::widgets::{Canvas, width, wrap};

const MOST_LINES: usize = 6;

/// What a field's text is for.
pub(in crate::explorer) enum Purpose {
    /// The text, with the scope that Esc goes back to.
    Text(Box<Scope>),
    Pair,
    Target,
    Model,
    /// The path of a picture, for the model of this name or else the one in use.
    Picture(Option<String>),
    Export(Arc<Export>),
    Prompt,
    Window,
    /// The view's own question.
    Answer,
}

pub(in crate::explorer) struct Field {
    pub purpose: Purpose,
    /// Whether Enter was pressed. The field stays until the work succeeds, so nothing typed is lost.
    pub is_submitted: bool,
    title: String,
    input: Input,
    refusal: Option<String>,
}

/// A grapheme as it is shown, and where.
struct Placed {
    text: String,
    x: usize,
    line: usize,
    has_cursor: bool,
}

impl Field {
    pub fn new(purpose: Purpose, title: String, text: String) -> Self {
        Self { purpose, is_submitted: false, title, input: Input::new(text), refusal: None }
    }

    pub fn text(&self) -> &str {
        self.input.value()
    }

    /// Takes an editing key, and says whether it changed the text.
    pub fn key(&mut self, key: KeyEvent) -> bool {
        let changed = self.input.handle_event(&Event::Key(key)).is_some_and(|change| change.value);
        if changed {
            (self.is_submitted, self.refusal) = (false, None);
        }
        changed
    }

    pub fn clear(&mut self) {
        self.replace(String::new(), 0);
    }

    /// Whether its text goes to a model, and so may hold a newline.
    pub fn takes_lines(&self) -> bool {
        matches!(self.purpose, Purpose::Text(_) | Purpose::Pair | Purpose::Target | Purpose::Answer)
    }

    /// Inserts `pasted` in one piece. Terminals send its line ends as CR, and a last one by accident,
    /// so this drops those at its end, and says whether there were any.
    pub fn paste(&mut self, pasted: &str) -> bool {
        let pasted = pasted.replace("\r\n", "\n").replace('\r', "\n");
        self.insert(pasted.strip_suffix('\n').unwrap_or(&pasted));
        pasted.ends_with('\n')
    }

    /// Inserts `new` at the cursor.
    pub fn insert(&mut self, new: &str) {
        let (mut text, cursor) = (self.text().to_owned(), self.input.cursor());
        text.insert_str(text.char_indices().nth(cursor).map_or(text.len(), |(at, _)| at), new);
        self.replace(text, cursor + new.chars().count());
    }

    fn replace(&mut self, text: String, cursor: usize) {
        self.input = Input::new(text).with_cursor(cursor);
        (self.is_submitted, self.refusal) = (false, None);
    }

    /// Says why the text will not do.
    pub fn refuse(&mut self, reason: String) {
        (self.is_submitted, self.refusal) = (false, Some(reason));
    }

    /// The lines that it takes in `columns`, with its frame.
    pub fn height(&self, columns: usize) -> usize {
        let columns = columns.saturating_sub(4);
        let lines = self.placed(columns).last().map_or(1, |last| last.line + 1);
        lines.min(MOST_LINES) + self.refusal_lines(columns).len() + 2
    }

    fn refusal_lines(&self, columns: usize) -> Vec<String> {
        wrap(self.refusal.as_deref().unwrap_or_default(), columns)
    }

    pub fn draw(&self, canvas: &mut Canvas) {
        let theme = canvas.theme;
        let mut canvas = canvas.panel(canvas.area(), Span::styled(&self.title, theme.accent()), "");
        let refusal = self.refusal_lines(canvas.width());
        let lines = canvas.height().saturating_sub(refusal.len()).max(1);
        let placed = self.placed(canvas.width());
        let cursor = placed.iter().find(|it| it.has_cursor).map_or(0, |it| it.line);
        let top = (cursor + 1).saturating_sub(lines);
        for it in placed.iter().filter(|it| (top..top + lines).contains(&it.line)) {
            let style = if it.has_cursor { theme.selected() } else { theme.text() };
            canvas.text(it.x, it.line - top, &it.text, style);
        }
        for (y, line) in refusal.iter().enumerate() {
            canvas.text(0, lines + y, line, theme.error());
        }
    }

    /// The graphemes around the cursor, then a blank for the cursor to stand on at the end.
    fn placed(&self, columns: usize) -> Vec<Placed> {
        let (mut x, mut line, mut chars) = (0, 0, 0);
        let mut placed = Vec::new();
        for grapheme in self.text().graphemes(true).chain([" "]) {
            let text = if grapheme == "\n" { "↵".into() } else { safe(grapheme) };
            if x + width(&text) > columns {
                (x, line) = (0, line + 1);
            }
            let span = chars..chars + grapheme.chars().count();
            // However much was pasted, only the part that can be on screen is kept.
            if chars.abs_diff(self.input.cursor()) <= 2 * MOST_LINES * columns.max(1) {
                let has_cursor = span.contains(&self.input.cursor());
                placed.push(Placed { text: text.to_string(), x, line, has_cursor });
            }
            (x, chars) = (x + width(&text), span.end);
        }
        placed
    }
}
