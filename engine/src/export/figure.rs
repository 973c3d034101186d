//! One table of values, with the words that explain it.

use std::sync::Arc;

use crate::analysis::heads::Scores;
use crate::picture::{Overlay, Photo};
use crate::trace::{Cell, Kind, Lens, Map, Measure, Token, Trace, kind_name};

/// One map of a trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shown {
    /// Which attention.
    pub kind: Kind,
    /// Which layer.
    pub layer: usize,
    /// Which head.
    pub head: usize,
    /// How it is looked at.
    pub lens: Lens,
}

/// The map that a page opens on, and the tokens that are selected in it.
#[derive(Clone, Copy, Debug)]
pub struct Opening {
    /// The map. Its lens applies to the whole page.
    pub shown: Shown,
    /// The token that looks.
    pub query: usize,
    /// The token that is looked at. By default, the one that gets most weight.
    pub key: Option<usize>,
}

/// What kind of values a figure holds, which decides their colours and their cells.
#[derive(Clone, Debug, PartialEq)]
pub enum Shading {
    /// Values from 0 up, on one scale.
    Amounts,
    /// Values of either sign, on one scale.
    Signed,
    /// Values on one scale in two hues, which part at `middle` and are deepest `reach` from it.
    Around {
        /// The value without a colour.
        middle: f32,
        /// How far from it the colours go.
        reach: f32,
    },
    /// A bar for each value. The first `amounts` columns share a scale, and each later one is signed.
    Bars {
        /// How many columns hold attention.
        amounts: usize,
    },
    /// One column of attention, whose rows are the tokens of a text. An SVG has them as running text.
    Text {
        /// The value that gets the deepest colour.
        most: f32,
    },
    /// A value for each patch, which an SVG paints over the picture.
    Photo(Arc<Photo>, Overlay),
    /// A vector a row, each with the size that gets the deepest colour.
    ByRow(Vec<f32>),
    /// A table with a quantity a column, whose numbers are all written out.
    ByColumn,
}

impl Shading {
    /// Whether every number is written out.
    pub(super) fn is_table(&self) -> bool {
        matches!(self, Self::ByColumn | Self::Bars { .. })
    }
}

/// A map, ready to be saved as SVG or CSV. Its texts are safe for a terminal.
#[derive(Clone, Debug)]
pub struct Figure {
    /// A file name to suggest, without the extension.
    pub name: String,
    /// The heading.
    pub title: String,
    /// Short facts for the line beneath it.
    pub details: Vec<String>,
    /// What the values are.
    pub measure: &'static str,
    /// What the rows are, and the columns.
    pub axes: [&'static str; 2],
    /// What a cell without a value means.
    pub blank: &'static str,
    /// How the values are coloured.
    pub shading: Shading,
    /// The values.
    pub map: Arc<Map>,
    /// A column of text after the values.
    pub words: Option<Words>,
    /// Further pictures, which an SVG has beneath this one.
    pub beneath: Vec<Figure>,
}

/// A text for each row of a figure.
#[derive(Clone, Debug)]
pub struct Words {
    /// What they are.
    pub heading: &'static str,
    /// The texts.
    pub rows: Vec<String>,
}

/// How the maps of `trace` differ from those of a plain run.
pub(super) fn details(trace: &Trace, lens: Lens) -> Vec<String> {
    let mut details = Vec::from_iter(lens.words.then(|| "pieces merged into words".into()));
    details.extend(trace.signal.as_ref().map(|signal| format!("window {}", signal.window)));
    details.extend(trace.changes().phrases());
    details
}

impl Figure {
    /// `map`, described as the one that `shown` picks from `trace`.
    pub fn new(trace: &Trace, Shown { kind, layer, head, lens }: Shown, map: Arc<Map>) -> Self {
        let measure = lens.measure.name();
        let (name, title) = match lens.measure {
            Measure::Rollout => (format!("rollout-{layer}"), format!("Rollout to layer {layer}")),
            _ => (format!("{measure}-{layer}.{head}"), format!("Layer {layer}, head {head}")),
        };
        let mut details = vec![trace.model.clone()];
        details.extend(
            (trace.attentions().len() > 1).then(|| format!("{} attention", kind_name(kind))),
        );
        details.extend(self::details(trace, lens));
        let axes = ["query", "key"];
        let shading = if map.has_negatives() { Shading::Signed } else { Shading::Amounts };
        let (blank, words, beneath) = ("masked", None, Vec::new());
        Figure { name, title, details, measure, axes, blank, shading, map, words, beneath }
    }

    /// The same figure, with the patches' `values` in place of its own. There is one for each token.
    pub fn on_photo(self, photo: &Arc<Photo>, values: &[f32], overlay: Overlay) -> Self {
        let cell = |row, column| match values[photo.token(row, column)] {
            value if f32::is_nan(value) => Cell::Masked,
            value => Cell::Value(value),
        };
        let map =
            Map::from_cells(Token::numbered(photo.rows), Token::numbered(photo.columns), cell);
        let shading = Shading::Photo(Arc::clone(photo), overlay);
        Figure { axes: ["row", "column"], shading, map: map.into(), ..self }
    }

    /// One score a head of `model`, with layers down and heads across. NaN is left blank.
    pub fn of_scores(model: &str, title: &str, measure: &'static str, scores: &Scores) -> Self {
        let (layers, heads) = (scores.len(), scores.first().map_or(0, Vec::len));
        let cell = |layer: usize, head: usize| match scores[layer][head] {
            score if score.is_nan() => Cell::Masked,
            score => Cell::Value(score),
        };
        Figure {
            name: measure.replace(' ', "-"),
            title: title.to_owned(),
            details: vec![model.to_owned()],
            measure,
            axes: ["layer", "head"],
            blank: "unknown",
            shading: Shading::Amounts,
            map: Map::from_cells(Token::numbered(layers), Token::numbered(heads), cell).into(),
            words: None,
            beneath: Vec::new(),
        }
    }

    /// The mean of what the rows gave to hidden keys.
    pub(super) fn hidden(&self) -> f32 {
        let rows = self.map.queries().len();
        (0..rows).map(|row| self.map.hidden(row)).sum::<f32>() / rows.max(1) as f32
    }
}
