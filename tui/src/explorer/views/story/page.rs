//! A story on screen: its text, its map, and what may come next.

use attnscope_engine::text::counted;
use attnscope_engine::trace::{CONTINUED, SPACE};
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Position, Rect};
use ratatui::text::Span;

use super::{Moment, is_unseen};
use crate::explorer::predictions;
use crate::explorer::scope::Scope;
use crate::explorer::theme::Theme;
use crate::explorer::views::walk::mark_more;
use crate::explorer::widgets::{
    Canvas, Hits, Prose, Scale, Sentence, Value, Word, columns, pixels, pooled, rows, scrolled,
    share,
};

/// The least width of a screen that has the map, and the most that a line of text takes.
const NARROW: usize = 56;
const LONGEST_LINE: usize = 84;

/// The most pixels along a side of one cell of the map.
const LARGEST_CELL: usize = 4;

/// A word that gets less than this share of what the brightest does is not lit, so the page stays clean.
const DIMMEST: f32 = 0.06;

/// The columns and the lines of a panel's frame.
const FRAME: (usize, usize) = (4, 2);

/// What was drawn where.
#[derive(Default)]
pub struct Page {
    prose: Prose,
    /// How many words of `prose` come before the trace's own tokens.
    earlier: usize,
    /// The first line in view, and how many there are.
    top: usize,
    height: usize,
    /// Whether the user has scrolled back, so that the view does not follow the selection.
    is_scrolled: bool,
    hits: Hits<usize>,
}

impl Page {
    pub fn at(&self, position: Position) -> Option<usize> {
        self.hits.at(position)?.checked_sub(self.earlier)
    }

    pub fn neighbour(&self, token: usize, is_below: bool) -> usize {
        let word = self.prose.neighbour(self.earlier + token, is_below);
        word.map_or(token, |word| word.saturating_sub(self.earlier))
    }

    pub fn scroll(&mut self, pages: isize) {
        self.top =
            self.top.saturating_add_signed(pages * self.height.saturating_sub(2).max(1) as isize);
        self.is_scrolled = self.top + self.height < self.prose.lines();
    }

    /// Brings the selection back into view.
    pub fn follow(&mut self) {
        self.is_scrolled = false;
    }

    pub fn draw(&mut self, canvas: &mut Canvas, scope: &Scope, moment: &Moment) {
        // The map is square, as large as the height allows beside a readable text.
        let guesses = if canvas.height() < 26 { 5 } else { 7 };
        let tallest = 2 * canvas.height().saturating_sub(guesses + FRAME.1);
        let side = match canvas.width() {
            ..NARROW => 0,
            all => (tallest + FRAME.0).clamp(22, all * 2 / 5),
        };
        let [left, right] = columns(canvas.area(), [Fill(1), Length(side as u16)]);
        let map = (side.saturating_sub(FRAME.0).div_ceil(2) + FRAME.1) as u16;
        let [upper, lower] = rows(right, [Length(map), Fill(1)]);
        self.text(canvas, left, scope, moment);
        draw_map(canvas, upper, moment);
        // The stream may be a token ahead of the moment.
        predictions::panel(canvas, lower, &Scope::new(moment.gaze.focus.trace.clone()));
    }

    fn text(&mut self, canvas: &mut Canvas, area: Rect, scope: &Scope, moment: &Moment) {
        let theme = canvas.theme;
        let brightest = moment.brightest().map_or(1.0, |(_, light)| light);
        let (scale, (words, mut breaks)) =
            (Scale::Heat(brightest), words(theme, moment, brightest));
        self.earlier = moment.story.earlier.len();
        let focus = self.earlier + moment.gaze.query;
        let sentence = Sentence { words, scale, selected: focus..focus + 1, focus };

        let mut panel = canvas.panel(area, moment.gaze.title(theme, scope), scale.legend(theme));
        let (width, margin) = (panel.width().min(LONGEST_LINE), usize::from(panel.height() >= 20));
        let x = (panel.width() - width) / 2;
        self.height = panel.height() - 2 * margin;
        breaks.iter_mut().for_each(|lines| *lines = (*lines).min(1) * (1 + margin));
        self.prose = sentence.lay_out(width, &breaks);
        let (line, lines) = (self.prose.line_of(focus), self.prose.lines());
        self.top = match self.is_scrolled {
            true => self.top.min(lines.saturating_sub(self.height)),
            false => scrolled(self.top, line, self.height, lines),
        };
        let mut inside = panel.part(x, margin, width, self.height);
        self.hits = sentence.draw_from(&mut inside, &self.prose, self.top);
        mark_more(&mut canvas.within(area), self.top > 0, self.top + self.height < lines);
    }
}

/// The whole story as a reader would have it, and the line breaks before each token. What the
/// selected token cannot see is muted.
fn words<'a>(theme: &Theme, moment: &'a Moment, brightest: f32) -> (Vec<Word<'a>>, Vec<usize>) {
    let (earlier, query) = (moment.story.earlier.len(), moment.gaze.query);
    let (mut words, mut breaks, mut is_spaced) = (Vec::new(), Vec::new(), false);
    for (index, token) in moment.story.earlier.iter().chain(moment.tokens()).enumerate() {
        let key = index.checked_sub(earlier).filter(|&key| key <= query);
        let text = match &*token.text {
            SPACE if key == Some(query) => " ",
            _ if is_unseen(token) && key == Some(query) => {
                if token.special {
                    "∎"
                } else {
                    "↵"
                }
            }
            SPACE | CONTINUED => "",
            _ if is_unseen(token) => "",
            text => text,
        };
        let light = key.map(|key| moment.light[key]);
        // A space before what is not shown passes to the next token that is.
        is_spaced |= token.space_before || token.text == SPACE;
        words.push(Word {
            text,
            spaced: !text.is_empty() && std::mem::take(&mut is_spaced),
            value: light
                .filter(|&it| it >= DIMMEST * brightest)
                .map_or(Value::Masked, Value::Number),
            style: if key.is_some() { theme.text() } else { theme.muted() },
        });
        breaks.push(token.breaks);
    }
    (words, breaks)
}

/// The tokens in the board's cache, fitted to the panel, with a mark beside the selected one.
fn draw_map(canvas: &mut Canvas, area: Rect, moment: &Moment) {
    let (theme, Moment { rows, story, .. }) = (canvas.theme, moment);
    let keys = moment.tokens().len();
    let title = Span::styled("map", theme.strong());
    let held = format!("{keys} of {}", counted(story.positions, "position"));
    let mut inside = canvas.panel(area, title, Span::styled(held, theme.muted()));
    let side = inside.width().min(2 * inside.height()).min(keys * LARGEST_CELL);
    if side == 0 {
        return;
    }
    // Each row has its own scale. A later token spreads its weight over more keys, and would fade.
    let most = |row: &Vec<f32>| {
        let words = row.iter().zip(moment.tokens()).filter(|(_, key)| !key.special);
        words.fold(1e-6, |most, (weight, _)| weight.max(most))
    };
    let largest = Vec::from_iter(rows.iter().map(most));
    let cell = |query: usize, key: usize| match rows[query].get(key).filter(|_| key <= query) {
        Some(weight) => Value::Number(weight / largest[query]),
        None => Value::Masked,
    };
    pixels(&mut inside, (side, side), Scale::Heat(1.0), |y, x| {
        pooled(share(y, side, keys), share(x, side, keys), cell)
    });
    let line = (2 * moment.gaze.query + 1) * side / (4 * keys);
    canvas.within(area).text(1, 1 + line, "▸", theme.accent());
}
