//! The choices in packing a model.

use attnscope_model::internal::MAX_NAME;

/// The share of its predictions that may change in int8, unless the user names another.
pub const MAX_ERROR: f64 = 0.1;

/// What to keep of a model.
#[derive(Clone, Debug)]
#[must_use]
pub struct PackOptions {
    pub(super) name: String,
    pub(super) vocab: Option<usize>,
    pub(super) tokens: Option<usize>,
    pub(super) precision: Precision,
    pub(super) calibration: Option<String>,
    /// Without one, an image in int8 is not judged.
    pub(super) max_error: Option<f64>,
}

impl PackOptions {
    /// Keeps the whole vocabulary, and 64 positions of a decoder or 32 of an encoder, if it has them.
    /// The weights become f16.
    ///
    /// `name` is only a label. It is cut to [`MAX_NAME`] characters of printable ASCII.
    pub fn new(name: &str) -> Self {
        let printable = |c| if matches!(c, ' '..='~') { c } else { '?' };
        Self {
            name: name.chars().map(printable).take(MAX_NAME).collect(),
            vocab: None,
            tokens: None,
            precision: Precision::F16,
            calibration: None,
            max_error: Some(MAX_ERROR),
        }
    }

    /// Keeps this many pieces in all: the special and single-character ones, then the lowest ids. Those
    /// that no text on a board can have come last.
    pub fn vocab(self, pieces: usize) -> Self {
        Self { vocab: Some(pieces), ..self }
    }

    /// Keeps this many positions, which also sets the RAM that a board needs.
    pub fn tokens(self, tokens: usize) -> Self {
        Self { tokens: Some(tokens), ..self }
    }

    /// Stores the weights in this type.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Calibrates [`Precision::Int8`] on this text, a sample on each line, and judges it on the
    /// quarter that is held back. Where there are too few, the model's own texts are added.
    pub fn calibration(self, text: &str) -> Self {
        Self { calibration: Some(text.into()), ..self }
    }

    /// Refuses [`Precision::Int8`] if more than this share of the predictions change.
    pub fn max_error(self, share: f64) -> Self {
        Self { max_error: Some(share), ..self }
    }

    /// Takes [`Precision::Int8`] as calibration leaves it, for a model that is known to pass so.
    pub(crate) fn unjudged(self) -> Self {
        Self { max_error: None, ..self }
    }
}

/// The type in which weights are packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Rounded to two bytes each.
    F16,
    /// Exact, in four bytes each.
    F32,
    /// In one byte each, for a pass that runs wholly in integers. Its scales are calibrated on samples.
    Int8,
}
