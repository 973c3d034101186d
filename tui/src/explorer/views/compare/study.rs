//! What Compare computes in the background.

use std::sync::Arc;

use anyhow::Result;
use attnscope_engine::analysis::compare::{Alignment, divergence};
use attnscope_engine::analysis::heads::ranked;
use attnscope_engine::trace::{Cell, Kind, Lens, Map, Token, Trace};

use crate::explorer::scope::{Focus, Same};

/// The first text's trace and the second's.
pub type Traces = [Same<Trace>; 2];

/// One head on both texts.
pub struct Picture {
    pub focus: Focus,
    pub traces: Traces,
    pub alignment: Alignment,
    pub maps: [Map; 2],
    pub difference: Arc<Map>,
}

impl Picture {
    pub fn new(focus: &Focus, second: &Same<Trace>) -> Result<Self> {
        let both = [focus.attention(), second.require(focus.kind)?];
        let alignment = Alignment::new(both, focus.lens);
        let focus = Focus { lens: alignment.lens(), ..focus.clone() };
        let maps = [focus.map()?, both[1].map(focus.layer, focus.head, focus.lens)?];
        let difference = alignment.difference(maps.each_ref()).into();
        Ok(Picture {
            traces: [focus.trace.clone(), second.clone()],
            focus,
            alignment,
            maps,
            difference,
        })
    }

    /// What one word gives each key that it sees: in text A, in text B, and the change.
    pub fn table(&self, row: usize) -> Map {
        let cells = |key| self.alignment.cells(self.maps.each_ref(), row, key);
        let names = self.difference.key_axis().names();
        let seen = Vec::from_iter((0..names.len()).filter(|&key| cells(key) != [Cell::Masked; 2]));
        let labels = Token::labelled(seen.iter().map(|&key| &names[key]));
        Map::from_cells(labels, Token::labelled(["A", "B", "B − A"]), |at, column| {
            cells(seen[at]).get(column).copied().unwrap_or(self.difference.cell(row, seen[at]))
        })
    }
}

/// One word in every head and layer.
#[derive(Default)]
pub struct Study {
    pub word: String,
    /// `(layer, head, change)` from the most changed. Empty if the second text lacks the word.
    pub ranking: Vec<(usize, usize, f32)>,
    /// The distance between the word's two vectors on entering the model, and after each layer.
    pub divergence: Vec<f32>,
    /// Whether a causal mask keeps every change from the word.
    pub too_late: bool,
}

impl Study {
    pub fn new(traces: &Traces, kind: Kind, lens: Lens, token: usize) -> Result<Self> {
        let both = [traces[0].require(kind)?, traces[1].require(kind)?];
        let alignment = Alignment::new(both, lens);
        let Some(row) = alignment.row_of(token) else { return Ok(Study::default()) };
        let divergence = match alignment.query_tokens(row) {
            [Some(first), Some(second)] => {
                divergence([&traces[0], &traces[1]], kind, [first, second])
            }
            _ => Vec::new(),
        };
        Ok(Study {
            word: alignment.queries[row][0]
                .map(|word| {
                    both[0].query_axis(Lens { words: true, ..lens }).names().swap_remove(word)
                })
                .unwrap_or_default(),
            ranking: alignment.shifts(both, row)?.as_ref().map(ranked).unwrap_or_default(),
            divergence,
            too_late: alignment.comes_too_late(both, row),
        })
    }
}
