//! All the layers and heads of one kind of attention.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};

use super::map::Grid;
use super::{Axis, Head, Kind, Lens, Map, Measure, Projections, Rows, Token, rollout};
use crate::text::counted;

#[derive(Clone, Debug)]
enum Source {
    /// One entry a layer. They grow with the text, where maps grow with its square.
    Projections(Arc<[Projections]>),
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
    /// What the source's rows hold. Only an export that is opened again has other than weights.
    measure: Measure,
    /// One entry a layer, since each builds on the one before.
    rollouts: Arc<[OnceLock<rollout::Kept>]>,
}

impl Attention {
    /// Attention from rows that were computed elsewhere.
    pub fn from_rows(kind: Kind, queries: Arc<[Token]>, keys: Arc<[Token]>, rows: Rows) -> Self {
        Self::new(kind, queries, keys, [rows.layers, rows.heads], Source::Rows(rows))
    }

    pub(crate) fn from_projections(
        kind: Kind,
        queries: Arc<[Token]>,
        keys: Arc<[Token]>,
        layers: Vec<Projections>,
    ) -> Self {
        let size = [layers.len(), layers.first().map_or(0, |layer| layer.shape().heads)];
        Self::new(kind, queries, keys, size, Source::Projections(layers.into()))
    }

    fn new(
        kind: Kind,
        queries: Arc<[Token]>,
        keys: Arc<[Token]>,
        [layers, heads]: [usize; 2],
        source: Source,
    ) -> Self {
        let rollouts = (0..layers).map(|_| OnceLock::new()).collect();
        Attention {
            kind,
            queries,
            keys,
            layers,
            heads,
            source,
            measure: Measure::Weights,
            rollouts,
        }
    }

    /// The same rows, known to hold `measure`.
    pub(crate) fn holding(self, measure: Measure) -> Self {
        Attention { measure, ..self }
    }

    /// What it shows by default: weights, unless it was saved as another measure.
    pub fn measure(&self) -> Measure {
        self.measure
    }

    /// `lens`, with [`measure`](Self::measure) in place of the default one.
    pub fn fitted(&self, lens: Lens) -> Lens {
        if lens.measure == Measure::Weights { Lens { measure: self.measure, ..lens } } else { lens }
    }

    /// One head's queries, keys and values, unless the source gave only finished rows.
    pub fn head(&self, layer: usize, head: usize) -> Option<Head<'_>> {
        let Source::Projections(layers) = &self.source else { return None };
        layers.get(layer).filter(|_| head < self.heads).map(|layer| layer.head(head))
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

    /// Whether the heads of `layer` may hide different keys.
    pub(crate) fn masks_by_head(&self, layer: usize) -> bool {
        match &self.source {
            Source::Projections(layers) => layers[layer].masks_by_head(),
            Source::Rows(_) => true,
        }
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
        let crosses = self.kind == Kind::Cross || self.queries.len() != self.keys.len();
        match measure {
            _ if measure == self.measure => Ok(()),
            _ if self.measure != Measure::Weights => {
                bail!("only the {} was saved, not the weights", self.measure.name())
            }
            Measure::Contribution if matches!(self.source, Source::Rows(_)) => {
                bail!("contribution needs the values, and this source sends only weights")
            }
            Measure::Rollout if crosses => {
                bail!("rollout needs queries and keys to be the same tokens, and here they differ")
            }
            _ => Ok(()),
        }
    }

    /// The rows that a map has through `lens`.
    pub fn query_axis(&self, lens: Lens) -> Axis {
        Axis::new(&self.queries, lens, false)
    }

    /// The columns that a map has through `lens`.
    pub fn key_axis(&self, lens: Lens) -> Axis {
        Axis::new(&self.keys, Lens { kept_row: None, ..lens }, self.kind == Kind::Decoder)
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
        let lens = self.fitted(lens);
        self.check_measure(lens.measure)?;
        let rows = queries.extent();
        let grid = match (lens.measure, self.head(layer, head)) {
            (Measure::Rollout, _) if self.measure == Measure::Weights => {
                self.rollout(layer)?.grid(rows)
            }
            (Measure::Contribution, Some(head)) => head.contributions(rows)?,
            _ => self.weights(layer, head, rows)?,
        };
        Ok(Map::new(queries, self.key_axis(lens), grid))
    }

    fn weights(&self, layer: usize, head: usize, queries: Range<usize>) -> Result<Grid> {
        match &self.source {
            Source::Projections(layers) => layers[layer].head(head).weights(queries),
            Source::Rows(rows) => Ok(rows.grid(layer, head, queries, self.keys.len())),
        }
    }

    fn rollout(&self, layer: usize) -> Result<&rollout::Kept> {
        if let Some(known) = self.rollouts[layer].get() {
            return Ok(known);
        }
        let before = layer.checked_sub(1).map(|before| self.rollout(before)).transpose()?;
        let tokens = self.keys.len();
        let heads = (0..self.heads).map(|head| self.weights(layer, head, 0..tokens));
        let kept = rollout::step(heads, tokens, before)?;
        Ok(self.rollouts[layer].get_or_init(|| kept))
    }
}
