//! Attention that arrives as finished rows, from a board, a recording or a file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::map::Grid;

/// For each layer that says so, the keys that each query sees, as a start and an end.
pub(crate) type Visible = Vec<Option<Vec<[usize; 2]>>>;

/// For each layer that says so, a bit for each masked cell, row by row and from the highest bit of a
/// byte down. There is a bitmap for each head, or one for them all.
pub(crate) type Masked = Vec<Option<Vec<Vec<u8>>>>;

/// Weight rows, given one by one or all at once. A row that was never set is missing.
///
/// Memory grows with the rows that are set, and a clone shares them.
#[derive(Clone, Debug)]
pub struct Rows {
    pub(super) layers: usize,
    pub(super) heads: usize,
    pub(super) causal: bool,
    /// By layer, head and query: the first key, and the weights from there on.
    rows: BTreeMap<[usize; 3], (usize, Arc<[f32]>)>,
    /// The rows that were given at once, end to end, with each head's count of queries and keys.
    whole: Option<([usize; 2], Arc<Vec<f32>>)>,
    visible: Arc<Visible>,
    masked: Arc<Masked>,
}

impl Rows {
    /// No rows yet. With `causal`, later keys are known to be masked even in a missing row.
    pub fn new(layers: usize, heads: usize, causal: bool) -> Self {
        let (visible, masked) = Default::default();
        Rows { layers, heads, causal, rows: BTreeMap::new(), whole: None, visible, masked }
    }

    /// Every row of a `[layers, heads, queries, keys]` tensor. One that starts with NaN is missing.
    pub(crate) fn whole(shape: [usize; 4], causal: bool, values: Vec<f32>) -> Self {
        let [layers, heads, queries, keys] = shape;
        Rows { whole: Some(([queries, keys], values.into())), ..Rows::new(layers, heads, causal) }
    }

    /// The same rows, with some zeros masked: those in a layer's bitmaps, or else outside `visible`.
    pub(crate) fn within(self, visible: Visible, masked: Masked) -> Self {
        Rows { visible: visible.into(), masked: masked.into(), ..self }
    }

    /// Sets a query's weights on the keys from `first_key` on. Its other keys are masked.
    pub fn set(&mut self, layer: usize, head: usize, query: usize, first_key: usize, row: &[f32]) {
        self.rows.insert([layer, head, query], (first_key, row.into()));
    }

    /// A query's first key, and its weights from there on.
    fn get(&self, layer: usize, head: usize, query: usize) -> Option<(usize, &[f32])> {
        if let Some((first, row)) = self.rows.get(&[layer, head, query]) {
            return Some((*first, row));
        }
        let ([queries, keys], values) = self.whole.as_ref()?;
        let row = values.chunks(*keys).nth((layer * self.heads + head) * queries + query)?;
        (!row[0].is_nan()).then_some((0, row))
    }

    pub(super) fn grid(
        &self,
        layer: usize,
        head: usize,
        queries: Range<usize>,
        keys: usize,
    ) -> Grid {
        let mut grid = Grid::zeros(queries.len(), keys);
        let bitmaps = self.masked.get(layer).and_then(Option::as_ref);
        let bitmap = bitmaps.and_then(|heads| heads.get(head).or(heads.first()));
        for (row, query) in queries.enumerate() {
            let given = self.get(layer, head, query);
            grid.missing[row] = given.is_none();
            let visible = self.visible.get(layer).and_then(|rows| rows.as_ref()?.get(query));
            let visible = visible.map_or(0..keys, |&[start, end]| start..end);
            for (key, cell) in grid.cells(row..row + 1).enumerate() {
                let weight = given.and_then(|(first, row)| row.get(key.checked_sub(first)?));
                let at = query * keys + key;
                let is_hidden = bitmap.map_or(!visible.contains(&key), |bitmap| {
                    bitmap.get(at / 8).is_some_and(|byte| byte & (0x80 >> (at % 8)) != 0)
                });
                let masked = (self.causal && key > query)
                    || (given.is_some() && weight.is_none())
                    || (is_hidden && weight.is_none_or(|&weight| weight == 0.0));
                grid.masked[cell] = masked;
                grid.values[cell] = weight.copied().filter(|_| !masked).unwrap_or_default();
            }
        }
        grid
    }
}
