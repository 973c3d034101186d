//! A matrix as colours: labelled cells up close, and half-block pixels from afar.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Style};

use super::canvas::Canvas;
use super::scale::{Scale, Value};
use super::text::{clip, scrolled, width};
use crate::explorer::theme::Fill;

/// A map with more rows or columns than this opens zoomed out, to show its whole shape first.
pub const LONG: usize = 64;
const WIDEST_LABEL: usize = 12;
const WIDEST_CELL: usize = 13;
/// The columns of a number in a cell.
const NUMBER: usize = 3;
/// From this many lines on, the column labels are repeated beneath the grid if there is room.
const TALL: usize = 20;

/// A labelled matrix to draw.
pub struct Heatmap<'a, F> {
    /// The labels of the rows.
    pub queries: &'a [String],
    /// The labels of the columns.
    pub keys: &'a [String],
    /// The cell at a row and a column.
    pub value: F,
    /// The colours.
    pub scale: Scale,
    /// The selected row, which is kept in view, and has numbers even where cells are narrow.
    pub query: Option<usize>,
    /// The selected column.
    pub key: Option<usize>,
}

/// The zoom and scroll of a heatmap, and where it was last drawn.
#[derive(Clone, Debug, Default)]
pub struct Viewport {
    /// Tokens a pixel, or 0 for labelled cells. `None` until the user zooms.
    chosen: Option<usize>,
    /// The zoom of the last draw, and the one at which everything would have fitted.
    zoom: usize,
    whole: usize,
    /// The queries and the keys that shared a pixel then. A short axis shrinks less than a long one.
    block: (usize, usize),
    /// Whether it cannot scroll, and so must zoom out when cells would not fit.
    is_fixed: bool,
    /// Whether the tokens are steps in time. It then opens whole, its pixels widen to fill the
    /// room, and a ruler stands in for the column labels.
    pub is_timeline: bool,
    grid: Rect,
    /// The columns and lines of a cell, or the columns of a pixel.
    cell: (usize, usize),
    queries: Range<usize>,
    keys: Range<usize>,
}

impl Viewport {
    /// A viewport that always shows the whole matrix, for printing.
    pub fn fixed() -> Self {
        Self { is_fixed: true, ..Self::default() }
    }

    /// Shows more tokens, until all fit.
    pub fn zoom_out(&mut self) {
        self.zoom = (self.zoom * 2).clamp(1, self.whole.max(1));
        self.chosen = Some(self.zoom);
    }

    /// Shows fewer tokens, until they have labels.
    pub fn zoom_in(&mut self) {
        self.zoom = self.zoom.next_power_of_two() / 2;
        self.chosen = Some(self.zoom);
    }

    /// How many tokens share a pixel's side, or 0 when each has a labelled cell.
    pub fn zoom(&self) -> usize {
        self.zoom
    }

    /// How many queries share a pixel, and how many keys.
    pub fn block(&self) -> (usize, usize) {
        self.block
    }

    /// The rows and the columns that were drawn.
    pub fn visible(&self) -> (Range<usize>, Range<usize>) {
        (self.queries.clone(), self.keys.clone())
    }

    /// The screen's columns that the visible keys take, as the first and how many.
    pub fn across(&self) -> (u16, u16) {
        (self.grid.x, (self.keys.len().div_ceil(self.block.1.max(1)) * self.cell.0) as u16)
    }

    /// The row and the column at a screen position. A label has only one of them.
    pub fn at(&self, position: Position) -> (Option<usize>, Option<usize>) {
        let index = |at: u16, start: u16, range: &Range<usize>, cell: usize, pixels: usize| {
            let offset = usize::from(at.checked_sub(start)?);
            Some(range.start + offset / cell.max(1) * pixels.max(1))
                .filter(|index| range.contains(index))
        };
        (
            index(position.y, self.grid.y, &self.queries, self.cell.1, 2 * self.block.0),
            index(position.x, self.grid.x, &self.keys, self.cell.0, self.block.1),
        )
    }
}

/// The items in view: `visible` of `count`, moved from `old` as little as shows `selected`.
fn window(
    old: &Range<usize>,
    selected: Option<usize>,
    visible: usize,
    count: usize,
) -> Range<usize> {
    let first = scrolled(old.start, selected.unwrap_or(old.start), visible, count);
    first..count.min(first + visible)
}

impl<F: Fn(usize, usize) -> Value> Heatmap<'_, F> {
    /// Draws the part around the selection.
    pub fn draw(&self, canvas: &mut Canvas, viewport: &mut Viewport) {
        let (queries, keys) = (self.queries.len(), self.keys.len());
        let left = self.margin().min(canvas.width() / 3);
        let (columns, lines) = (canvas.width() - left, canvas.height().saturating_sub(1));
        if queries.min(keys).min(columns).min(lines) == 0 {
            *viewport = Viewport { chosen: viewport.chosen, ..Viewport::default() };
            return;
        }
        viewport.whole = keys.div_ceil(columns).max(queries.div_ceil(2 * lines));
        let opens_whole = match viewport.is_timeline {
            true => queries > lines || 2 * keys > columns,
            false => queries.max(keys) > LONG || viewport.is_fixed && keys > columns,
        };
        let opening = if opens_whole { viewport.whole } else { 0 };
        viewport.zoom = viewport.chosen.unwrap_or(opening).min(viewport.whole);
        // A square map stays square, so that its diagonal is one.
        let along =
            |needed| if queries == keys { viewport.zoom } else { viewport.zoom.min(needed) };
        viewport.block = (along(queries.div_ceil(2 * lines)), along(keys.div_ceil(columns)));
        if viewport.zoom == 0 {
            self.draw_cells(canvas, viewport, left);
        } else {
            self.draw_pixels(canvas, viewport, left);
        }
    }

    /// The columns that the row labels and their marker take.
    pub fn margin(&self) -> usize {
        self.queries.iter().map(|label| width(label)).max().unwrap_or(0).min(WIDEST_LABEL) + 1
    }

    fn draw_cells(&self, canvas: &mut Canvas, viewport: &mut Viewport, left: usize) {
        let (queries, keys) = (self.queries.len(), self.keys.len());
        let columns = canvas.width() - left;
        let cell_width = match columns / keys {
            1 if viewport.is_fixed => 1,
            0 | 1 => NUMBER,
            fitting => fitting.min(WIDEST_CELL),
        };
        // Column labels are staggered over as many lines as they need and the rows can spare.
        let longest = self.keys.iter().map(|label| width(label)).max().unwrap_or(0);
        let needed = (longest.min(WIDEST_LABEL) + 1).div_ceil(cell_width);
        let spare = canvas.height().saturating_sub(queries).clamp(2, 4);
        let top = if viewport.is_timeline { 1 } else { needed.min(spare).min(canvas.height() / 2) };
        let lines = canvas.height() - top;
        let cell_height = (lines / queries).clamp(1, (cell_width / 2).max(1));
        // A tall grid has its labels beneath it too, and stands in the middle of what room is left.
        let height = queries * cell_height;
        let slack =
            lines.checked_sub(height + top).filter(|_| height >= TALL && !viewport.is_timeline);
        let x = slack.map_or(0, |_| columns.saturating_sub(keys * cell_width) / 2);
        let canvas = &mut canvas.part(x, slack.unwrap_or(0) / 2, usize::MAX, usize::MAX);
        viewport.cell = (cell_width, cell_height);
        viewport.grid = canvas.rect(left, top, columns, lines);
        viewport.queries = window(&viewport.queries, self.query, lines / cell_height, queries);
        viewport.keys = window(&viewport.keys, self.key, columns / cell_width, keys);

        if viewport.is_timeline {
            self.ruler(canvas, viewport, left);
        } else {
            self.key_labels(&mut canvas.part(0, 0, usize::MAX, top), viewport, left, true);
        }
        if slack.is_some() {
            let mut beneath = canvas.part(0, top + height, usize::MAX, top);
            self.key_labels(&mut beneath, viewport, left, false);
        }
        for (row, query) in viewport.queries.clone().enumerate() {
            let y = top + row * cell_height;
            self.query_label(&mut canvas.part(0, y + (cell_height - 1) / 2, left, 1), query);
            for (column, key) in viewport.keys.clone().enumerate() {
                let x = left + column * cell_width;
                self.cell(&mut canvas.part(x, y, cell_width, cell_height), query, key);
            }
        }
        self.cursor(canvas, viewport, (left, top));
    }

    /// Brackets beside the cursor mark it, and leave it its colour.
    fn cursor(&self, canvas: &mut Canvas, viewport: &Viewport, (left, top): (usize, usize)) {
        let Some((query, key)) = self.query.zip(self.key) else { return };
        if !viewport.queries.contains(&query) || !viewport.keys.contains(&key) {
            return;
        }
        let (width, height) = viewport.cell;
        let x = left + (key - viewport.keys.start) * width;
        let y = top + (query - viewport.queries.start) * height;
        let [open, close] = if canvas.theme.is_plain() { ["[", "]"] } else { ["▐", "▌"] };
        for y in y..y + height {
            canvas.text(x.saturating_sub(1), y, open, canvas.theme.accent());
            canvas.text(x + width, y, close, canvas.theme.accent());
        }
    }

    fn query_label(&self, canvas: &mut Canvas, query: usize) {
        let theme = canvas.theme;
        let edge = canvas.width().saturating_sub(1);
        let label = clip(&self.queries[query], edge);
        let selected = self.query == Some(query);
        let style = if selected { theme.accent() } else { theme.muted() };
        canvas.text(edge - width(&label), 0, &label, style);
        if selected {
            canvas.text(edge, 0, "▸", style);
        }
    }

    /// Each label is centred on its column, and a rule leads there from a line further away. The
    /// selected one is written whole, over its neighbours.
    fn key_labels(&self, canvas: &mut Canvas, viewport: &Viewport, left: usize, is_above: bool) {
        let (theme, lines, columns) = (canvas.theme, canvas.height().max(1), canvas.width());
        let (keys, cell) = (&viewport.keys, viewport.cell.0);
        let start = |key: usize, length: usize| {
            let middle = 2 * (left + (key - keys.start) * cell) + cell;
            (middle.saturating_sub(length) / 2).min(columns.saturating_sub(length))
        };
        // Lines are counted towards the grid.
        let y = |line: usize| if is_above { line } else { lines - 1 - line };
        for key in keys.clone() {
            let style = if self.key == Some(key) { theme.accent() } else { theme.faint() };
            for line in key % lines + 1..lines {
                canvas.text(start(key, 1), y(line), "│", style);
            }
        }
        let mut taken = vec![0..0; lines];
        let selected = self.key.filter(|key| keys.contains(key));
        let whole = selected.map(|key| (key, clip(&self.keys[key], 2 * WIDEST_LABEL)));
        for key in keys.clone().filter(|key| self.key != Some(*key)) {
            let line = key % lines;
            let held = whole.as_ref().filter(|(held, _)| held % lines == line);
            let held = held.map_or(0..0, |(key, label)| {
                start(*key, width(label))..start(*key, width(label)) + width(label)
            });
            let is_clear = |&length: &usize| {
                let (x, end) = (start(key, length), start(key, length) + length);
                [&held, &taken[line]].iter().all(|it| it.is_empty() || x > it.end || end < it.start)
            };
            let longest = width(&self.keys[key]).min(lines * cell - 1);
            let label = clip(&self.keys[key], (1..=longest).rfind(is_clear).unwrap_or(0));
            let x = start(key, width(&label));
            taken[line] = x..canvas.text(x, y(line), &label, theme.muted());
        }
        if let Some((key, label)) = whole {
            canvas.text(start(key, width(&label)), y(key % lines), &label, theme.accent());
        }
    }

    /// The selected column's label, and as many of the others as have room, evenly spaced.
    fn ruler(&self, canvas: &mut Canvas, viewport: &Viewport, left: usize) {
        let (theme, keys, cell, zoom) =
            (canvas.theme, &viewport.keys, viewport.cell.0, viewport.block.1.max(1));
        let columns = canvas.width();
        let place = |key: usize| {
            let (length, middle) =
                (width(&self.keys[key]), 2 * (left + (key - keys.start) / zoom * cell) + cell);
            let x = (middle.saturating_sub(length) / 2).min(columns.saturating_sub(length));
            x..x + length
        };
        let selected = self.key.filter(|key| keys.contains(key));
        let (held, step) =
            (selected.map_or(0..0, place), (self.margin() + 1).div_ceil(cell) * zoom);
        for key in keys.clone().step_by(step) {
            if place(key).start > held.end || place(key).end < held.start {
                canvas.text(place(key).start, 0, &self.keys[key], theme.muted());
            }
        }
        canvas.text(held.start, 0, selected.map_or("", |key| &self.keys[key]), theme.accent());
    }

    fn cell(&self, canvas: &mut Canvas, query: usize, key: usize) {
        let (theme, columns) = (canvas.theme, canvas.width());
        let value = (self.value)(query, key);
        let fill = self.scale.fill(theme, value);
        let (mark, style) = match value {
            Value::Number(number) => {
                (0..canvas.height()).for_each(|y| canvas.fill(0, y, columns, fill));
                let text = short(number);
                if text.len() > columns || !self.is_numbered(canvas, query, key, number) {
                    return;
                }
                match (self.query == Some(query), self.key == Some(key)) {
                    (true, true) => (text, fill.style.bold()),
                    (false, _) if self.scale.level(number).abs() < 0.25 => {
                        (text, fill.style.patch(theme.muted()))
                    }
                    _ => (text, fill.style),
                }
            }
            Value::Masked | Value::Missing => (fill.glyph.to_owned(), fill.style),
        };
        let y = canvas.height().saturating_sub(1) / 2;
        canvas.text(columns.saturating_sub(width(&mark)) / 2, y, &mark, style);
    }

    /// The wider the cells, the more of them have numbers: the cursor, the large values in its row,
    /// those in every row, and then all that do not round to 0. None runs into the cursor's
    /// brackets, or hides the shade that stands in for a colour.
    fn is_numbered(&self, cell: &Canvas, query: usize, key: usize, number: f32) -> bool {
        let (is_selected, spare) = (self.query == Some(query), cell.width().saturating_sub(NUMBER));
        let distance = self.key.filter(|_| is_selected).map_or(usize::MAX, |at| at.abs_diff(key));
        let least = match (spare, cell.theme.is_plain()) {
            _ if distance == 0 => 0.0,
            (2.., false) => 0.005,
            (2.., true) => 0.095,
            (1, false) if distance > 1 => 0.095,
            (0, false) if distance > 1 && is_selected && self.stands_out(query, key, number) => {
                0.095
            }
            _ => f32::INFINITY,
        };
        number.abs() >= least
    }

    /// Whether a cell is larger than those beside it. Numbers that fill their cells would run together.
    fn stands_out(&self, query: usize, key: usize, number: f32) -> bool {
        let size = |key: Option<usize>| match key.filter(|&key| key < self.keys.len()) {
            Some(key) if let Value::Number(number) = (self.value)(query, key) => number.abs(),
            _ => 0.0,
        };
        number.abs() > size(key.checked_sub(1)) && number.abs() >= size(Some(key + 1))
    }

    fn draw_pixels(&self, canvas: &mut Canvas, viewport: &mut Viewport, left: usize) {
        let (theme, (down, across)) = (canvas.theme, viewport.block);
        let (columns, lines) = (canvas.width() - left, canvas.height() - 1);
        viewport.grid = canvas.rect(left, 1, columns, lines);
        viewport.queries =
            window(&viewport.queries, self.query, 2 * lines * down, self.queries.len());
        viewport.keys = window(&viewport.keys, self.key, columns * across, self.keys.len());
        let (queries, keys) = viewport.visible();
        let block = |range: &Range<usize>, i: usize, zoom: usize| {
            range.start + i * zoom..range.end.min(range.start + (i + 1) * zoom)
        };
        let size = (queries.len().div_ceil(down), keys.len().div_ceil(across));
        let wide = if viewport.is_timeline { (columns / size.1).clamp(1, WIDEST_CELL) } else { 1 };
        viewport.cell = (wide, 1);
        pixels(&mut canvas.within(viewport.grid), (size.0, size.1 * wide), self.scale, |y, x| {
            pooled(block(&queries, y, down), block(&keys, x / wide, across), &self.value)
        });

        let row = self.query.filter(|query| queries.contains(query));
        let row = row.map(|query| (query, 1 + (query - queries.start) / (2 * down)));
        for line in (0..size.0.div_ceil(2)).step_by(4) {
            if row.is_none_or(|(_, y)| y != line + 1) {
                let query = queries.start + 2 * line * down;
                let position = if viewport.is_timeline {
                    self.queries[query].clone()
                } else {
                    query.to_string()
                };
                canvas.text(
                    left.saturating_sub(position.len() + 1),
                    line + 1,
                    &position,
                    theme.muted(),
                );
            }
        }
        if let Some((query, y)) = row {
            self.query_label(&mut canvas.part(0, y, left, 1), query);
        }
        if let Some(key) = self.key.filter(|key| keys.contains(key)) {
            let x = left + (key - keys.start) / across * wide + (wide - 1) / 2;
            if viewport.is_timeline {
                self.ruler(canvas, viewport, left);
            } else {
                let label = clip(&self.keys[key], WIDEST_LABEL);
                let fits = x + 2 + width(&label) <= canvas.width();
                let start = if fits { x + 2 } else { x.saturating_sub(width(&label) + 1) };
                canvas.text(start, 0, &label, theme.accent());
                canvas.text(x, 0, "▾", theme.accent());
            }
            if let Some((_, y)) = row {
                canvas.text(x, y, "+", theme.accent());
            }
        }
    }
}

/// A number in about three columns.
fn short(number: f32) -> String {
    match number.abs() {
        size if size < 0.995 => format!("{number:.2}").replacen("0.", ".", 1),
        size if size < 9.95 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}

/// The part of `count` items that pixel `index` of `pixels` stands for. It is never empty.
pub fn share(index: usize, pixels: usize, count: usize) -> Range<usize> {
    let start = index * count / pixels;
    start..((index + 1) * count / pixels).max(start + 1)
}

/// The one value that stands for a block of cells: the largest.
pub fn pooled(
    rows: Range<usize>,
    columns: Range<usize>,
    value: impl Fn(usize, usize) -> Value,
) -> Value {
    rows.fold(Value::Masked, |loudest, row| {
        columns.clone().fold(loudest, |loudest, column| loudest.louder(value(row, column)))
    })
}

/// Draws a matrix of `rows` by `columns` with two rows a line, which makes its pixels square.
pub fn pixels(
    canvas: &mut Canvas,
    (rows, columns): (usize, usize),
    scale: Scale,
    value: impl Fn(usize, usize) -> Value,
) {
    let theme = canvas.theme;
    let colour = |value| scale.fill(theme, value).style.bg;
    let half = |glyph, fg: Color, bg| Fill { glyph, style: Style { bg, ..Style::new().fg(fg) } };
    for y in 0..rows.div_ceil(2).min(canvas.height()) {
        for x in 0..columns.min(canvas.width()) {
            let upper = value(2 * y, x);
            let lower = if 2 * y + 1 < rows { value(2 * y + 1, x) } else { Value::Masked };
            let both = upper.louder(lower);
            let fill = match (colour(upper), colour(lower)) {
                _ if both == Value::Masked => continue,
                _ if both == Value::Missing => scale.fill(theme, both),
                (Some(upper), Some(lower)) if upper == lower => half(" ", upper, Some(lower)),
                (upper, Some(lower)) => half("▄", lower, upper),
                (Some(upper), None) => half("▀", upper, None),
                // Without colour a blank is a masked pixel, so a small weight needs a mark.
                (None, None) => match scale.fill(theme, both) {
                    Fill { glyph: " ", .. } => Fill { glyph: ".", style: theme.faint() },
                    shade => shade,
                },
            };
            canvas.fill(x, y, 1, fill);
        }
    }
}
