//! A heatmap up close: a cell for each value, with its number where there is room.

use super::viewport::window;
use super::{Heatmap, Viewport, WIDEST_CELL, WIDEST_LABEL};
use crate::explorer::widgets::canvas::Canvas;
use crate::explorer::widgets::scale::Value;
use crate::explorer::widgets::text::width;

/// The columns of a number in a cell.
const NUMBER: usize = 3;
/// From this many lines on, the column labels are repeated beneath the grid if there is room.
const TALL: usize = 20;

impl<F: Fn(usize, usize) -> Value> Heatmap<'_, F> {
    pub(super) fn draw_cells(&self, canvas: &mut Canvas, viewport: &mut Viewport, left: usize) {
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
}

/// A number in about three columns.
fn short(number: f32) -> String {
    match number.abs() {
        size if size < 0.995 => format!("{number:.2}").replacen("0.", ".", 1),
        size if size < 9.95 => format!("{number:.1}"),
        _ => format!("{number:.0}"),
    }
}
