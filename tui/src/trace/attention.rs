//! All the layers and heads of one kind of attention.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::map::Grid;
use super::{Axis, Kind, Lens, Map, Measure, Rows, Token};
use crate::text::counted;

#[derive(Clone, Debug)]
enum Source {
    Rows(Rows),
}

/// All the layers and heads of one kind of attention. A clone shares their numbers.
#[derive(Clone, Debug)]
pub struct Attention {
    kind: Kind,
    queries: Arc<[Token]>,
    keys: Arc<[Token]>,
    layers: usize,
    heads: usize,
    source: Source,
}

impl Attention {
    /// Attention from rows that were computed elsewhere.
    pub fn from_rows(kind: Kind, queries: Arc<[Token]>, keys: Arc<[Token]>, rows: Rows) -> Self {
        let (layers, heads) = (rows.layers, rows.heads);
        Attention { kind, queries, keys, layers, heads, source: Source::Rows(rows) }
    }

    /// Whether this is an encoder's, a decoder's or cross-attention.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The tokens that look.
    pub fn queries(&self) -> &[Token] {
        &self.queries
    }

    /// The tokens that are looked at.
    pub fn keys(&self) -> &[Token] {
        &self.keys
    }

    /// How many layers there are.
    pub fn layers(&self) -> usize {
        self.layers
    }

    /// How many heads a layer has.
    pub fn heads(&self) -> usize {
        self.heads
    }

    /// How many maps a layer has under `measure`: rollout has one for all heads.
    pub fn heads_under(&self, measure: Measure) -> usize {
        if measure == Measure::Rollout { 1 } else { self.heads }
    }

    /// Fails, with the counts, unless there is such a head.
    pub fn check_head(&self, layer: usize, head: usize) -> Result<()> {
        ensure!(
            layer < self.layers && head < self.heads,
            "there is no head {layer}.{head} in {} of {}; both count from 0",
            counted(self.layers, "layer"),
            counted(self.heads, "head"),
        );
        Ok(())
    }

    /// Fails, with the reason, unless `measure` can be taken of this attention.
    pub fn check_measure(&self, measure: Measure) -> Result<()> {
        match measure {
            Measure::Weights => Ok(()),
            _ => bail!("{} needs the values, and this source sends only weights", measure.name()),
        }
    }

    /// The rows that a map has through `lens`.
    pub fn query_axis(&self, lens: Lens) -> Axis {
        Axis::new(&self.queries, lens, false)
    }

    /// The columns that a map has through `lens`.
    pub fn key_axis(&self, lens: Lens) -> Axis {
        Axis::new(&self.keys, lens, self.kind == Kind::Decoder)
    }

    /// One head's map. It is computed anew, so keep it while it is on screen.
    pub fn map(&self, layer: usize, head: usize, lens: Lens) -> Result<Map> {
        self.map_of(self.query_axis(lens), layer, head, lens)
    }

    /// A map of only the row that holds the query `token`, at a fraction of the whole map's cost.
    pub fn strip(&self, layer: usize, head: usize, lens: Lens, token: usize) -> Result<Map> {
        let count = self.queries.len();
        ensure!(token < count, "there is no token {token} among {count}");
        self.map_of(self.query_axis(lens).only(&self.queries, token), layer, head, lens)
    }

    fn map_of(&self, queries: Axis, layer: usize, head: usize, lens: Lens) -> Result<Map> {
        self.check_head(layer, head)?;
        self.check_measure(lens.measure)?;
        let grid = self.weights(layer, head, 0..self.queries.len()).slice(queries.extent());
        Ok(Map::new(queries, self.key_axis(lens), grid))
    }

    fn weights(&self, layer: usize, head: usize, queries: Range<usize>) -> Grid {
        match &self.source {
            Source::Rows(rows) => rows.grid(layer, head, queries, self.keys.len()),
        }
    }
}
