//! The parameters that a model can have, under one set of names for every family and file format.

use crate::{Config, Kind, Position, Site};

/// The place of one weight matrix and its bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    Tokens,
    Positions,
    Types,
    EmbeddingNorm,
    RelativeBias(Kind),
    FinalNorm(Kind),
    HeadDense,
    HeadNorm,
    Unembedding,
    Block(Site, Part),
}

/// A parameter that every layer has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Query,
    Key,
    Value,
    Output,
    AttentionNorm,
    Gate,
    Up,
    Down,
    FeedForwardNorm,
    QueryNorm,
    KeyNorm,
    AttentionOutputNorm,
    FeedForwardOutputNorm,
}

/// The shape of a weight as `[outputs, inputs]`, or as `[entries, size]` for a table. A bias has one
/// value a row, and a norm's gain is one column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub rows: usize,
    pub cols: usize,
}

/// The slots outside the layers. Flash images have their own numbering, so this order may change.
const SHARED: [Slot; 11] = [
    Slot::Tokens,
    Slot::Positions,
    Slot::Types,
    Slot::EmbeddingNorm,
    Slot::RelativeBias(Kind::Encoder),
    Slot::RelativeBias(Kind::Decoder),
    Slot::FinalNorm(Kind::Encoder),
    Slot::FinalNorm(Kind::Decoder),
    Slot::HeadDense,
    Slot::HeadNorm,
    Slot::Unembedding,
];

/// In the order of their declaration.
const PARTS: [Part; 13] = [
    Part::Query,
    Part::Key,
    Part::Value,
    Part::Output,
    Part::AttentionNorm,
    Part::Gate,
    Part::Up,
    Part::Down,
    Part::FeedForwardNorm,
    Part::QueryNorm,
    Part::KeyNorm,
    Part::AttentionOutputNorm,
    Part::FeedForwardOutputNorm,
];

impl Slot {
    /// Every slot, used or not.
    pub fn all(config: &Config) -> impl Iterator<Item = Self> {
        Self::shared().chain(config.sites().flat_map(Self::of))
    }

    /// The slots outside the layers.
    pub fn shared() -> impl Iterator<Item = Self> {
        SHARED.iter().copied()
    }

    /// The slots of one attention, and of the feed-forward network after it.
    pub fn of(site: Site) -> impl Iterator<Item = Self> {
        PARTS.iter().map(move |&part| Self::Block(site, part))
    }

    /// The slot's place among [`all`](Self::all).
    #[cfg(feature = "std")]
    pub fn index(self, config: &Config) -> Option<usize> {
        let Self::Block(site, part) = self else {
            return SHARED.iter().position(|&shared| shared == self);
        };
        let before = match site.kind {
            Kind::Encoder => 0,
            Kind::Decoder => config.encoder_layers,
            Kind::Cross => config.encoder_layers + config.decoder_layers,
        };
        (site.layer < config.layers(site.kind))
            .then(|| SHARED.len() + (before + site.layer) * PARTS.len() + part as usize)
    }

    /// Whether the slot belongs to the prediction head, which a checkpoint may leave out.
    pub fn is_head(self) -> bool {
        matches!(self, Self::HeadDense | Self::HeadNorm | Self::Unembedding)
    }

    /// Whether the slot is a table, whose rows are looked up and which has no use for a bias.
    pub fn is_table(self) -> bool {
        matches!(self, Self::Tokens | Self::Positions | Self::Types | Self::RelativeBias(_))
    }

    /// Whether the slot is a norm, whose weight is a gain.
    #[cfg(feature = "std")]
    pub fn is_norm(self) -> bool {
        match self {
            Self::EmbeddingNorm | Self::FinalNorm(_) | Self::HeadNorm => true,
            Self::Block(_, part) => matches!(
                part,
                Part::AttentionNorm
                    | Part::FeedForwardNorm
                    | Part::QueryNorm
                    | Part::KeyNorm
                    | Part::AttentionOutputNorm
                    | Part::FeedForwardOutputNorm
            ),
            _ => false,
        }
    }

    /// The slot's shape, or `None` if this architecture does not use it.
    pub fn shape(self, config: &Config) -> Option<Shape> {
        let Config { width, inner, .. } = *config;
        let when = |used: bool, rows, cols| used.then_some(Shape { rows, cols });
        let always = |rows, cols| when(true, rows, cols);
        match (self, config.position) {
            (Self::Tokens | Self::Unembedding, _) => always(config.vocab, width),
            (Self::Positions, Position::Learned) => always(config.positions, width),
            (Self::Positions, Position::AfterPadding { padding }) => {
                always(padding as usize + 1 + config.positions, width)
            }
            (Self::RelativeBias(kind), Position::Relative { buckets, .. }) => {
                when(config.layers(kind) > 0, buckets, config.heads)
            }
            (Self::Positions | Self::RelativeBias(_), _) => None,
            (Self::Types, _) => when(config.token_types > 0, config.token_types, width),
            (Self::EmbeddingNorm, _) => when(!config.norm_first || config.norm_input, width, 1),
            (Self::FinalNorm(kind), _) => {
                when(config.norm_first && config.layers(kind) > 0, width, 1)
            }
            (Self::HeadDense, _) => when(config.decoder_layers == 0, width, width),
            (Self::HeadNorm, _) => when(config.decoder_layers == 0, width, 1),
            (Self::Block(site, part), _) => {
                let feeds_forward = site.kind != Kind::Cross;
                match part {
                    Part::Query => always(config.query_width(), width),
                    Part::Key | Part::Value => always(config.kv_width(), width),
                    Part::Output => always(width, config.query_width()),
                    Part::AttentionNorm => when(!is_moved_to_input(config, site), width, 1),
                    Part::Gate => when(feeds_forward && config.gated, inner, width),
                    Part::Up => when(feeds_forward, inner, width),
                    Part::Down => when(feeds_forward, width, inner),
                    Part::FeedForwardNorm => when(feeds_forward, width, 1),
                    Part::QueryNorm | Part::KeyNorm => when(
                        config.norm_queries_and_keys && site.kind != Kind::Cross,
                        config.head_dim,
                        1,
                    ),
                    Part::AttentionOutputNorm => when(config.norm_outputs, width, 1),
                    Part::FeedForwardOutputNorm => {
                        when(config.norm_outputs && feeds_forward, width, 1)
                    }
                }
            }
        }
    }
}

/// Whether the input's norm stands in for the one before this attention.
fn is_moved_to_input(config: &Config, site: Site) -> bool {
    config.norm_first && config.norm_input && site.layer == 0 && site.kind != Kind::Cross
}
