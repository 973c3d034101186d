//! One query's numbers from the kernel, and the figures that sum them up.

use anyhow::{Context, Result};
use attnscope_engine::trace::{Head, Measure, RoundedHead, Stages, Token, WhatIf, names};

use crate::explorer::scope::{Focus, Scope};

/// Everything that the arithmetic depends on.
#[derive(Clone, Debug, PartialEq)]
pub struct Question {
    focus: Focus,
    /// Unlike the focus's, this is a real head under rollout too.
    head: usize,
    query: usize,
    what_if: WhatIf,
}

impl Question {
    pub fn new(scope: &Scope, what_if: WhatIf) -> Self {
        Self { focus: scope.focus(), head: scope.head, query: scope.query, what_if }
    }

    pub fn answer(&self) -> Result<Arithmetic> {
        let Self { focus, query, what_if, .. } = self;
        let head = self.head().context("this source has weights, but no q, k and v")?;
        let stages = |what_if| head.stages(*query, what_if);
        let measured = match focus.lens.measure {
            Measure::Weights => None,
            measure => {
                let strip =
                    focus.attention().strip(focus.layer, focus.head, measure.into(), *query)?;
                strip.row(0).map(|row| (measure, row.to_vec()))
            }
        };
        Ok(Arithmetic {
            question: self.clone(),
            rounded: head.rounded(*what_if)?,
            query_name: names(focus.attention().queries()).swap_remove(*query),
            key_names: names(focus.attention().keys()),
            scale: head.scale(),
            softcap: head.softcap(),
            shown: stages(*what_if)?,
            real: stages(WhatIf::default())?,
            scaled: stages(WhatIf { no_scale: false, ..*what_if })?,
            unscaled: stages(WhatIf { no_scale: true, ..*what_if })?,
            unmasked: stages(WhatIf { no_mask: true, ..*what_if })?,
            measured,
        })
    }

    fn head(&self) -> Option<Head<'_>> {
        self.focus.attention().head(self.focus.layer, self.head)
    }
}

/// One query's way through one head.
pub struct Arithmetic {
    question: Question,
    rounded: Option<RoundedHead>,
    /// The tokens' texts, numbered where they repeat.
    pub query_name: String,
    pub key_names: Vec<String>,
    /// What the head multiplies its dot products by.
    pub scale: f32,
    pub softcap: Option<f32>,
    /// With the toggles as they stand.
    pub shown: Stages,
    /// What the head really does.
    pub real: Stages,
    /// These three differ from `shown` by one toggle at most, to show what that step is good for.
    pub scaled: Stages,
    pub unscaled: Stages,
    pub unmasked: Stages,
    /// The query's row under the chosen measure, unless that is the weights.
    pub measured: Option<(Measure, Vec<f32>)>,
}

impl Arithmetic {
    pub fn what_if(&self) -> WhatIf {
        self.question.what_if
    }

    pub fn is_altered(&self) -> bool {
        self.what_if() != WhatIf::default()
    }

    pub fn keys(&self) -> &[Token] {
        self.question.focus.attention().keys()
    }

    /// The head with the toggles as they stand, so that the terms shown add up to the sums shown.
    fn head(&self) -> Option<Head<'_>> {
        self.rounded.as_ref().map(RoundedHead::head).or_else(|| self.question.head())
    }

    pub fn q(&self) -> &[f32] {
        self.head().map_or(&[], |head| head.query(self.question.query))
    }

    pub fn k(&self, key: usize) -> &[f32] {
        self.head().map_or(&[], |head| head.key(key))
    }

    pub fn v(&self, key: usize) -> &[f32] {
        self.head().map_or(&[], |head| head.value(key))
    }

    /// The terms of q·k.
    pub fn products(&self, key: usize) -> Vec<f32> {
        self.q().iter().zip(self.k(key)).map(|(q, k)| q * k).collect()
    }

    /// What one key adds to the output.
    pub fn weighted(&self, key: usize) -> Vec<f32> {
        self.v(key).iter().map(|v| self.shown.weights[key] * v).collect()
    }

    /// Whether the head's scale is the usual 1/√d.
    pub fn divides_by_root(&self) -> bool {
        (self.scale * (self.q().len() as f32).sqrt() - 1.0).abs() < 1e-6
    }

    pub fn is_masked(&self, key: usize) -> bool {
        self.shown.masked[key] == f32::NEG_INFINITY
    }

    /// The largest score, which is taken off them all, if their powers would not fit a column.
    pub fn shift(&self) -> Option<f32> {
        let largest = self.shown.masked.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        (largest.is_finite() && !(-2.0..=11.0).contains(&largest)).then_some(largest)
    }

    /// The scores that e is raised to.
    pub fn exponents(&self) -> Vec<f32> {
        let shift = self.shift().unwrap_or(0.0);
        self.shown.masked.iter().map(|score| score - shift).collect()
    }

    /// Softmax's numerators.
    pub fn exponentials(&self) -> Vec<f32> {
        self.exponents().into_iter().map(f32::exp).collect()
    }

    /// The key whose weight the toggles move most, and by how much, if they move any.
    pub fn largest_change(&self) -> Option<(usize, f32)> {
        let changes = self.shown.weights.iter().zip(&self.real.weights).map(|(now, was)| now - was);
        let moved = changes.enumerate().filter(|(_, change)| *change != 0.0);
        moved.max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
    }
}

/// The standard deviation of the scores that are not masked.
pub fn spread(stages: &Stages) -> f32 {
    let scores =
        || stages.masked.iter().filter(|score| score.is_finite()).map(|&score| f64::from(score));
    let count = scores().count().max(1) as f64;
    let mean = scores().sum::<f64>() / count;
    (scores().map(|score| (score - mean).powi(2)).sum::<f64>() / count).sqrt() as f32
}

/// The entropy of the weights in bits: 0 when one key has them all.
pub fn entropy(stages: &Stages) -> f32 {
    attnscope_engine::analysis::heads::entropy(&stages.weights)
}

/// How many keys the query may see.
pub fn allowed(stages: &Stages) -> usize {
    stages.masked.iter().filter(|&&score| score != f32::NEG_INFINITY).count()
}
