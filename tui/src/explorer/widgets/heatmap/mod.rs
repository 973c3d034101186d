//! A matrix as colours: labelled cells up close, and half-block pixels from afar.

mod cells;
mod far;
mod labels;
mod viewport;

pub use self::viewport::Viewport;
use super::canvas::Canvas;
use super::scale::{Scale, Value};
use super::text::width;

/// A map with more rows or columns than this opens zoomed out, to show its whole shape first.
pub const LONG: usize = 64;
const WIDEST_LABEL: usize = 12;
const WIDEST_CELL: usize = 13;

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
}
