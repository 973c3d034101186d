//! All the layers and heads of one kind of attention.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, bail, ensure};
use attnscope_model::internal::add;

use super::map::Grid;
use super::{Axis, Head, Kind, Lens, Map, Measure, Projections, Rows, Size, Token, rollout};
use crate::text::counted;

#[derive(Clone, Debug)]
enum Source {
    /// One entry a layer. They grow with the text, where maps grow with its square.
    Projections(Arc<[Projections]>),
    Rows(Rows),
}

/// All the layers and heads of one kind of attention. A clone shares their numbers.
///
/// Where the layers differ in size, its tokens and heads are those of one: see [`at`](Self::at).
#[derive(Clone, Debug)]
pub struct Attention {
    kind: Kind,
    layers: usize,
    /// One for all layers or, if they differ, one for each.
    sizes: Arc<[Size]>,
    /// The layer whose tokens and heads it gives, where they differ.
    seen_from: usize,
    source: Source,
    /// What the source's rows hold. Only an export that is opened again has other than weights.
    measure: Measure,
    /// One entry a layer, since each builds on the one before.
    rollouts: Arc<[OnceLock<rollout::Kept>]>,
}

impl Attention {
    /// Attention from rows that were computed elsewhere.
    pub fn from_rows(kind: Kind, queries: Arc<[Token]>, keys: Arc<[Token]>, rows: Rows) -> Self {
        let size = Size { heads: rows.heads, queries, keys };
        Self::new(kind, rows.layers, vec![size], Source::Rows(rows))
    }

    /// The same, with a size for each layer. There is at least one.
    pub fn from_sized_rows(kind: Kind, sizes: Vec<Size>, rows: Rows) -> Self {
        Self::new(kind, sizes.len(), sizes, Source::Rows(rows))
    }

    pub(crate) fn from_projections(
        kind: Kind,
        queries: Arc<[Token]>,
        keys: Arc<[Token]>,
        layers: Vec<Projections>,
    ) -> Self {
        let heads = layers.first().map_or(0, |layer| layer.shape().heads);
        Self::from_sized_projections(kind, vec![Size { heads, queries, keys }], layers)
    }

    pub(crate) fn from_sized_projections(
        kind: Kind,
        sizes: Vec<Size>,
        layers: Vec<Projections>,
    ) -> Self {
        Self::new(kind, layers.len(), sizes, Source::Projections(layers.into()))
    }

    fn new(kind: Kind, layers: usize, mut sizes: Vec<Size>, source: Source) -> Self {
        if sizes.iter().skip(1).all(|size| *size == sizes[0]) {
            sizes.truncate(1);
        }
        let rollouts = (0..layers).map(|_| OnceLock::new()).collect();
        let (sizes, measure) = (sizes.into(), Measure::Weights);
        Attention { kind, layers, sizes, seen_from: 0, source, measure, rollouts }
    }

    /// Whether all of its layers have the same heads and tokens.
    pub fn is_even(&self) -> bool {
        self.sizes.len() == 1
    }

    /// The same attention, with the tokens and the heads of `layer`.
    pub fn at(&self, layer: usize) -> Cow<'_, Self> {
        match self.is_even() || layer == self.seen_from {
            true => Cow::Borrowed(self),
            false => Cow::Owned(Attention { seen_from: layer, ..self.clone() }),
        }
    }

    fn size(&self, layer: usize) -> &Size {
        self.sizes.get(layer).unwrap_or(&self.sizes[0])
    }

    /// Whether `layer` has the same queries and keys as those that it gives.
    pub fn shares_tokens_with(&self, layer: usize) -> bool {
        let [own, other] = [self.seen_from, layer].map(|layer| self.size(layer));
        self.is_even() || (&own.queries, &own.keys) == (&other.queries, &other.keys)
    }

    /// Each stretch of neighbouring layers that have one size.
    pub fn stretches(&self) -> Vec<Range<usize>> {
        let layers = Vec::from_iter(0..self.layers);
        let alike = layers.chunk_by(|&a, &b| self.is_even() || self.size(a) == self.size(b));
        alike.map(|layers| layers[0]..layers[0] + layers.len()).collect()
    }

    /// Every layer and head that has a map under `measure`, in order.
    pub fn places(&self, measure: Measure) -> impl Iterator<Item = (usize, usize)> + use<> {
        let heads = |layer| if measure == Measure::Rollout { 1 } else { self.size(layer).heads };
        let heads = Vec::from_iter((0..self.layers).map(heads)).into_iter().enumerate();
        heads.flat_map(|(layer, heads)| (0..heads).map(move |head| (layer, head)))
    }

    /// Whether its queries are other tokens than its keys.
    pub fn crosses(&self) -> bool {
        self.kind == Kind::Cross || self.queries().len() != self.keys().len()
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
        layers.get(layer).filter(|_| head < self.size(layer).heads).map(|layer| layer.head(head))
    }

    /// Whether this is an encoder's, a decoder's or cross-attention.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// The tokens that look.
    pub fn queries(&self) -> &[Token] {
        &self.size(self.seen_from).queries
    }

    /// The tokens that are looked at.
    pub fn keys(&self) -> &[Token] {
        &self.size(self.seen_from).keys
    }

    /// How many layers there are.
    pub fn layers(&self) -> usize {
        self.layers
    }

    /// How many heads a layer has.
    pub fn heads(&self) -> usize {
        self.size(self.seen_from).heads
    }

    /// How many maps a layer has under `measure`: rollout has one for all heads.
    pub fn heads_under(&self, measure: Measure) -> usize {
        if measure == Measure::Rollout { 1 } else { self.heads() }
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
            layer < self.layers && head < self.size(layer).heads,
            "there is no head {layer}.{head} in {} of {}; both count from 0",
            counted(self.layers, "layer"),
            counted(self.size(layer).heads, "head"),
        );
        Ok(())
    }

    /// Fails, with the reason, unless `measure` can be taken of this attention.
    pub fn check_measure(&self, measure: Measure) -> Result<()> {
        let crosses =
            self.crosses() || !(0..self.layers).all(|layer| self.shares_tokens_with(layer));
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
        Axis::new(&self.size(self.seen_from).queries, lens, false)
    }

    /// The columns that a map has through `lens`.
    pub fn key_axis(&self, lens: Lens) -> Axis {
        Axis::new(
            &self.size(self.seen_from).keys,
            Lens { kept_row: None, ..lens },
            self.kind == Kind::Decoder,
        )
    }

    /// One head's map. It is computed anew, so keep it while it is on screen.
    pub fn map(&self, layer: usize, head: usize, lens: Lens) -> Result<Map> {
        let own = self.at(layer);
        own.map_of(own.query_axis(lens), layer, head, lens)
    }

    /// A map of only the row that holds the query `token`, at a fraction of the whole map's cost.
    pub fn strip(&self, layer: usize, head: usize, lens: Lens, token: usize) -> Result<Map> {
        let own = self.at(layer);
        let count = own.queries().len();
        ensure!(token < count, "there is no token {token} among {count}");
        own.map_of(own.query_axis(lens).only(own.queries(), token), layer, head, lens)
    }

    /// What each key gets under `measure`, as a mean over some queries and over some heads.
    pub fn mean_row(
        &self,
        heads: impl IntoIterator<Item = (usize, usize)>,
        measure: Measure,
        queries: Range<usize>,
    ) -> Result<Vec<f32>> {
        let count = self.queries().len();
        ensure!(queries.end <= count, "there is no token {} among {count}", queries.end - 1);
        let (mut sums, mut rows) = (vec![0.0; self.keys().len()], 0);
        for (layer, head) in heads.into_iter().filter(|&(layer, _)| self.shares_tokens_with(layer))
        {
            let grid = self.grid(layer, head, measure, queries.clone())?;
            for (row, _) in grid.values.chunks(grid.width).zip(grid.missing).filter(|it| !it.1) {
                add(&mut sums, row);
                rows += 1;
            }
        }
        Ok(sums.into_iter().map(|sum| sum / rows.max(1) as f32).collect())
    }

    fn map_of(&self, queries: Axis, layer: usize, head: usize, lens: Lens) -> Result<Map> {
        let grid = self.grid(layer, head, lens.measure, queries.extent())?;
        Ok(Map::new(queries, self.key_axis(lens), grid))
    }

    fn grid(
        &self,
        layer: usize,
        head: usize,
        measure: Measure,
        rows: Range<usize>,
    ) -> Result<Grid> {
        self.check_head(layer, head)?;
        let measure = self.fitted(measure.into()).measure;
        self.check_measure(measure)?;
        match (measure, self.head(layer, head)) {
            (Measure::Rollout, _) if self.measure == Measure::Weights => {
                Ok(self.rollout(layer)?.grid(rows))
            }
            (Measure::Contribution, Some(head)) => head.contributions(rows),
            _ => self.weights(layer, head, rows),
        }
    }

    fn weights(&self, layer: usize, head: usize, queries: Range<usize>) -> Result<Grid> {
        match &self.source {
            Source::Projections(layers) => layers[layer].head(head).weights(queries),
            Source::Rows(rows) => Ok(rows.grid(layer, head, queries, self.size(layer).keys.len())),
        }
    }

    fn rollout(&self, layer: usize) -> Result<&rollout::Kept> {
        if let Some(known) = self.rollouts[layer].get() {
            return Ok(known);
        }
        let before = layer.checked_sub(1).map(|before| self.rollout(before)).transpose()?;
        let tokens = self.keys().len();
        let heads = (0..self.size(layer).heads).map(|head| self.weights(layer, head, 0..tokens));
        let kept = rollout::step(heads, tokens, before)?;
        Ok(self.rollouts[layer].get_or_init(|| kept))
    }
}
