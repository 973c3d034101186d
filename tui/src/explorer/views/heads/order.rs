//! The orders that heads can be sorted in.

use std::path::PathBuf;

use anyhow::Result;
use attnscope_engine::analysis::heads::{self, Behaviours};
use attnscope_engine::trace::{Kind, Lens};

use crate::explorer::scope::{Focus, Scope};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Order {
    #[default]
    Place,
    Weight,
    Entropy,
    Previous,
    Duplicate,
    Induction,
}

/// A head and its score.
pub(super) type Ranked = (usize, usize, f32);

/// What a ranking was asked for. Switching a head off changes the scores, but not the question.
#[derive(Debug, PartialEq)]
pub(super) struct Question {
    order: Order,
    model: (String, Option<PathBuf>),
    /// The text's ids and how it is looked at, the query and the key, if the order uses each.
    text: Option<(Vec<u32>, Kind, Lens)>,
    query: Option<usize>,
    key: Option<usize>,
}

impl Order {
    /// Each order, by the name that a destination gives it.
    pub const NAMED: [(&str, Self); 6] = [
        ("place", Self::Place),
        ("weight", Self::Weight),
        ("entropy", Self::Entropy),
        ("previous", Self::Previous),
        ("duplicate", Self::Duplicate),
        ("induction", Self::Induction),
    ];

    /// What this order asks of `scope`, unless it ranks nothing.
    pub fn question(self, scope: &Scope) -> Option<Question> {
        let ids = || scope.trace.tokens().iter().map(|token| token.id).collect();
        let folder = || Some(scope.engine.as_ref()?.folder()?.to_owned());
        (self != Self::Place).then(|| Question {
            order: self,
            model: (scope.trace.model.clone(), folder()),
            text: (!self.is_behaviour()).then(|| (ids(), scope.kind, scope.lens)),
            query: (!self.is_behaviour()).then_some(scope.query),
            key: (self == Self::Weight).then_some(scope.key),
        })
    }

    /// The next order that `scope` can give. The last three need a model to run.
    pub fn next(self, scope: &Scope) -> Self {
        match self {
            Self::Place => Self::Weight,
            Self::Weight => Self::Entropy,
            Self::Entropy if scope.has_text() => Self::Previous,
            Self::Previous => Self::Duplicate,
            Self::Duplicate => Self::Induction,
            Self::Entropy | Self::Induction => Self::Place,
        }
    }

    /// Whether the scores are the model's own, and do not depend on the text.
    pub fn is_behaviour(self) -> bool {
        matches!(self, Self::Previous | Self::Duplicate | Self::Induction)
    }

    pub fn title(self, scope: &Scope) -> String {
        match self {
            Self::Place => "all heads".to_owned(),
            Self::Weight => format!("heads by {} → {}", scope.query_name(), scope.key_name()),
            Self::Entropy => format!("heads by the entropy of {}", scope.query_name()),
            Self::Previous => "previous-token heads".to_owned(),
            Self::Duplicate => "duplicate-token heads".to_owned(),
            Self::Induction => "induction heads".to_owned(),
        }
    }

    pub fn caption(self) -> Option<&'static str> {
        Some(match self {
            Self::Place => return None,
            Self::Weight => {
                "Most first. p and n change the token that looks, P and N the one looked at.\n\
                 Of many heads, one fits any sentence by chance: Probe tests it on more."
            }
            Self::Entropy => {
                "Sharpest first: low entropy means that the token looks at few places.\n\
                 It does not say where. Press s to leave out special tokens."
            }
            Self::Previous => {
                "The mean weight on the token just before.\n\
                 Measured on random tokens given twice, not on this text."
            }
            Self::Duplicate => {
                "The mean weight on the earlier copy of the same token.\n\
                 Measured on random tokens given twice, not on this text."
            }
            Self::Induction => {
                "The mean weight on whatever followed this token the last time.\n\
                 Measured on random tokens given twice, not on this text."
            }
        })
    }

    /// The heads by what `query` does in this text, best first.
    pub fn rank_text(self, focus: &Focus, query: usize, key: usize) -> Result<Vec<Ranked>> {
        let attention = focus.attention();
        if self == Self::Weight {
            return Ok(heads::ranked(&heads::weight_scores(attention, focus.lens, query, key)?));
        }
        let mut ranked = heads::ranked(&heads::entropy_scores(attention, focus.lens, query)?);
        ranked.sort_by(|a, b| a.2.total_cmp(&b.2));
        Ok(ranked)
    }

    /// The heads by one of the model's behaviours, best first.
    pub fn rank_behaviour(self, behaviours: &Behaviours) -> Vec<Ranked> {
        heads::ranked(match self {
            Self::Duplicate => &behaviours.duplicate,
            Self::Induction => &behaviours.induction,
            _ => &behaviours.previous,
        })
    }
}
