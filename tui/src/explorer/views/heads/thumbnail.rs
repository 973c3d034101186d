//! A head's map, shrunk to a few pixels.

use attnscope_engine::trace::Map;

use crate::explorer::widgets::{Canvas, Scale, Value, pixels, pooled, share};

/// The most pixels along a side that are kept, and so the most that are drawn.
pub(super) const DETAIL: usize = 32;

pub(super) enum Thumbnail {
    Map(Pixels),
    /// What one query gives each patch of a picture.
    Patches(Vec<f32>),
}

pub(super) struct Pixels {
    rows: usize,
    columns: usize,
    values: Vec<Value>,
    scale: Scale,
}

impl Pixels {
    pub fn new(map: &Map) -> Self {
        let (queries, keys) = (map.queries().len(), map.keys().len());
        let (rows, columns) = (queries.min(DETAIL), keys.min(DETAIL));
        let pixel = |index: usize| {
            let block =
                (share(index / columns, rows, queries), share(index % columns, columns, keys));
            pooled(block.0, block.1, |query, key| map.cell(query, key).into())
        };
        // Shrinking keeps each block's largest value, which a square root would brighten further.
        let scale = Scale::Between(0.0, map.max());
        Self { rows, columns, values: (0..rows * columns).map(pixel).collect(), scale }
    }

    /// Draws it `rows` by `columns` pixels large.
    pub fn draw(&self, canvas: &mut Canvas, (rows, columns): (usize, usize)) {
        if self.values.is_empty() {
            return;
        }
        pixels(canvas, (rows, columns), self.scale, |y, x| {
            let block = (share(y, rows, self.rows), share(x, columns, self.columns));
            pooled(block.0, block.1, |row, column| self.values[row * self.columns + column])
        });
    }
}
