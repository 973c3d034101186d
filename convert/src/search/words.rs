//! How a design's choices are written, in flags and in sentences.

use attnscope_model::Activation;
use attnscope_model::network::Pooling;

/// Where a network's positions come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Positions {
    /// It adds none.
    None,
    /// A table in the state dict.
    Table,
    /// The interleaved sines and cosines of "Attention Is All You Need".
    Sinusoids,
}

/// The values of one choice, simplest first, each with its name on the command line.
pub type Names<T> = &'static [(&'static str, T)];

/// Whether a step is taken.
pub const YES_OR_NO: Names<bool> = &[("no", false), ("yes", true)];
/// Whether a block's norms come first.
pub const NORM_ORDERS: Names<bool> = &[("last", false), ("first", true)];
/// The activations of a block or a head.
pub const ACTIVATIONS: Names<Activation> =
    &[("relu", Activation::Relu), ("gelu", Activation::Gelu)];
/// Those of a stem.
pub const STEM_ACTIVATIONS: Names<Option<Activation>> =
    &[("none", None), ("relu", Some(Activation::Relu)), ("gelu", Some(Activation::Gelu))];
/// The sources of positions.
pub const POSITIONS: Names<Positions> =
    &[("none", Positions::None), ("table", Positions::Table), ("sinusoids", Positions::Sinusoids)];
/// The poolings.
pub const POOLINGS: Names<Pooling> = &[
    ("none", Pooling::None),
    ("first", Pooling::First),
    ("last", Pooling::Last),
    ("mean", Pooling::Mean),
    ("max", Pooling::Max),
];

pub(super) fn name_of<T: PartialEq>(names: Names<T>, value: T) -> &'static str {
    names.iter().find(|(_, named)| *named == value).map_or("?", |(name, _)| name)
}

/// Up to `most` of `items`, and how many more there are.
pub(super) fn listed(items: &[String], most: usize) -> String {
    match items.len() {
        0 => "nothing".into(),
        all if all <= most => items.join(", "),
        all => format!("{} and {} more", items[..most].join(", "), all - most),
    }
}
