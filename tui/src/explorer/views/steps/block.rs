//! The layer around the attention: one token's vectors before it and after it.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use attnscope_convert::listing;
use attnscope_engine::Engine;
use attnscope_engine::trace::{Block, Kind, Signal, Trace, names};
use attnscope_model::{Config, Norm, Site, Stage};

use super::page::{Page, Row};
use super::step::Step;
use crate::explorer::destination::Input;
use crate::explorer::scope::Scope;
use crate::explorer::signal;
use crate::explorer::widgets::clip;

/// Every token's vectors in one layer.
pub struct Layer {
    /// A model's design. A network has none.
    config: Option<Config>,
    norm_first: bool,
    /// How many heads the queries have, and how many the keys and values.
    heads: [usize; 2],
    block: Arc<Block>,
}

impl Layer {
    /// A model can run again for the stages that its trace did not keep.
    pub fn run(
        engine: Option<&Engine>,
        input: Option<&Input>,
        trace: &Trace,
        site: Site,
    ) -> Result<Self> {
        if let Some(engine) = engine {
            let config @ Config { norm_first, heads, kv_heads, .. } = *engine.config();
            let block = engine.block(trace, site)?;
            return Ok(Self { config: Some(config), norm_first, heads: [heads, kv_heads], block });
        }
        let of_network = || {
            let outline = input?.network.outline();
            let layer = outline.layers().nth(site.layer)?;
            let own = listing::stages(outline).filter(|&(layer, ..)| layer == site.layer);
            let mut before =
                own.map(|(_, stage, _)| stage).take_while(|&stage| stage != Stage::Query);
            let norm_first = before.any(|stage| stage == Stage::AttentionNorm);
            let heads = [layer.heads, layer.kv_heads];
            Some(Self { config: None, norm_first, heads, block: trace.block(site)? })
        };
        of_network().context("this network is too large to keep every stage")
    }

    fn has(&self, option: fn(&Config) -> bool) -> bool {
        self.config.as_ref().is_some_and(option)
    }

    /// What `step` does to the selected token.
    pub fn page(&self, step: Step, scope: &Scope) -> Page {
        let token = &scope.attention().queries()[scope.query];
        let walk = Walk { layer: self, scope };
        let (title, rows) = match step {
            Step::Embed if scope.timeline().is_some() && !scope.attention().crosses() => {
                (format!(" is {}", signal::origin(token)), walk.stem())
            }
            Step::Embed if scope.input.is_some() => (" enters the network".into(), walk.stem()),
            Step::Embed if scope.photo().is_some() => (" enters the model".into(), walk.embed()),
            Step::Embed => {
                (format!(" is id {}, at position {}", token.id, scope.query), walk.embed())
            }
            Step::Project => (format!(" enters layer {}", scope.layer), walk.project()),
            Step::Join => (format!(" hears from all {} heads", self.heads[0]), walk.join()),
            Step::Add => (" keeps its vector, and adds to it".to_owned(), walk.add()),
            _ => (" on its own".to_owned(), walk.feed_forward()),
        };
        Page {
            token: clip(&names(scope.attention().queries())[scope.query], 16).into_owned(),
            title,
            rows: rows.into_iter().flatten().collect(),
            notes: walk.note(step).into_iter().collect(),
        }
    }
}

/// The rows of each step. A stage that the model does not have is `None`.
struct Walk<'a> {
    layer: &'a Layer,
    scope: &'a Scope,
}

impl Walk<'_> {
    fn row(&self, name: &str, stage: Stage) -> Option<Row> {
        Some(Row::new(name, self.layer.block.vector(stage, self.scope.query)?))
    }

    /// What the attention is added to. Cross-attention follows the decoder's own, so its input is
    /// recovered from the sum.
    fn input(&self) -> Option<Row> {
        let (block, token) = (&self.layer.block, self.scope.query);
        if self.scope.kind != Kind::Cross {
            return Some(Row::new("input", block.entering(token)?));
        }
        let mut sum = self.row("input", Stage::AttentionResidual)?;
        let added = block.vector(Stage::Projected, token)?;
        sum.values.iter_mut().zip(added).for_each(|(sum, added)| *sum -= added);
        Some(sum)
    }

    fn norm(&self) -> &'static str {
        match self.layer.config.map(|config| config.norm) {
            Some(Norm::Rms) => "RMS norm",
            Some(_) => "layer norm",
            None => "normed",
        }
    }

    /// The selected head's dimensions among those of all, at `stage`.
    fn slice(&self, stage: Stage) -> Range<usize> {
        let [heads, kv_heads] = self.layer.heads;
        let is_shared =
            [Stage::UnnormedKey, Stage::UnrotatedKey, Stage::Key, Stage::Value].contains(&stage);
        let count = if is_shared { kv_heads } else { heads };
        let width = self.layer.block.vector(stage, 0).map_or(0, <[f32]>::len) / count;
        let head = self.scope.head.min(heads - 1) / (heads / count);
        head * width..(head + 1) * width
    }

    fn embed(&self) -> Vec<Option<Row>> {
        let mut rows = vec![
            self.row(
                if self.scope.photo().is_some() { "its vector" } else { "word's row" },
                Stage::Embedding,
            ),
            self.row("+ position's", Stage::Position),
            self.row("+ segment's", Stage::TokenType),
        ];
        let Some(config) = &self.layer.config else { return rows };
        let name = match rows.iter().flatten().count() {
            _ if !config.norm_first => "sum, normed",
            _ if config.norm_input => self.norm(),
            1 if config.scale_input => "× √width",
            1 => "into layer 0",
            _ => "= sum",
        };
        rows.push(self.row(name, Stage::Input));
        rows
    }

    fn stem(&self) -> Vec<Option<Row>> {
        let span = &self.scope.attention().queries()[self.scope.query].span;
        let frames = self.scope.trace.signal.as_ref().and_then(|Signal { frames, .. }| {
            frames.values.get(span.start * frames.width..span.end * frames.width)
        });
        let (made, sum) =
            (self.row("from the stem", Stage::Embedding), self.row("= sum", Stage::Input));
        let added = made.as_ref().zip(sum.as_ref()).map(|(made, sum)| {
            let added = sum.values.iter().zip(&made.values).map(|(sum, made)| sum - made);
            Row::new("+ position's", &Vec::from_iter(added))
        });
        let name = if self.scope.attention().queries()[self.scope.query].special {
            "its vector"
        } else {
            "from the stem"
        };
        vec![
            frames.filter(|_| !span.is_empty()).map(|values| Row::new("its frames", values)),
            self.row(name, if made.is_some() { Stage::Embedding } else { Stage::Input }),
            added,
            sum.filter(|_| made.is_some()),
        ]
    }

    fn project(&self) -> Vec<Option<Row>> {
        let Self { layer, scope } = self;
        let token = if scope.attention().crosses() { scope.key } else { scope.query };
        let of_key = |name, stage| {
            Some(Row::new(name, layer.block.vector(stage, token)?).marked(self.slice(stage)))
        };
        // Each pair of stages that the model has leads to the next, by the step that is named here.
        let mut stages = [
            (Stage::UnnormedQuery, Stage::UnnormedKey, "normed"),
            (Stage::UnrotatedQuery, Stage::UnrotatedKey, "after RoPE"),
            (Stage::Query, Stage::Key, ""),
        ]
        .into_iter()
        .filter(|&(query, ..)| layer.block.vector(query, scope.query).is_some());
        let Some((query, key, mut step)) = stages.next() else { return Vec::new() };
        let mut rows = vec![
            self.input(),
            self.row(self.norm(), Stage::AttentionNorm).filter(|_| layer.norm_first),
            self.row("Q", query).map(|row| row.marked(self.slice(query))),
            of_key("K", key),
            of_key("V", Stage::Value),
        ];
        for (query, key, next) in stages {
            for (letter, stage, token) in [("q", query, scope.query), ("k", key, token)] {
                let values =
                    layer.block.vector(stage, token).and_then(|all| all.get(self.slice(stage)));
                rows.push(values.map(|values| Row::new(&format!("{letter}, {step}"), values)));
            }
            step = next;
        }
        rows
    }

    fn join(&self) -> Vec<Option<Row>> {
        let own = self.slice(Stage::Joined);
        let joined = self.row("heads joined", Stage::Joined);
        let name = format!("head {}'s sum", self.scope.head);
        vec![
            joined.as_ref().and_then(|row| Some(Row::new(&name, row.values.get(own.clone())?))),
            joined.map(|row| row.marked(own)),
            self.row("projected", Stage::Projected),
            self.row(self.norm(), Stage::AttentionOutputNorm),
        ]
    }

    fn add(&self) -> Vec<Option<Row>> {
        let norm = match self.layer.norm_first {
            true if self.is_before_cross() || self.layer.has(|config| config.parallel_residual) => {
                None
            }
            true => self.row(self.norm(), Stage::FeedForwardNorm),
            false => self.row(self.norm(), Stage::AttentionNorm),
        };
        vec![
            self.input(),
            self.row("+ attention", Stage::AttentionOutputNorm)
                .or_else(|| self.row("+ attention", Stage::Projected)),
            self.row("= residual", Stage::AttentionResidual),
            norm,
        ]
    }

    fn feed_forward(&self) -> Vec<Option<Row>> {
        let first = self.layer.norm_first;
        vec![
            self.input().filter(|_| self.layer.has(|config| config.parallel_residual)),
            self.row(
                "normed input",
                if first { Stage::FeedForwardNorm } else { Stage::AttentionNorm },
            ),
            self.row("widened", Stage::Inner),
            self.row("narrowed", Stage::FeedForward),
            self.row(self.norm(), Stage::FeedForwardOutputNorm),
            self.row("+ residual", Stage::FeedForwardResidual),
            self.row(self.norm(), Stage::FeedForwardNorm).filter(|_| !first),
            self.row("final norm", Stage::Output).filter(|_| first),
        ]
    }

    fn is_before_cross(&self) -> bool {
        self.scope.kind == Kind::Decoder && self.layer.has(|config| config.layers(Kind::Cross) > 0)
    }

    /// What sets this layer's RoPE apart from the usual one, if it ran.
    fn rope_note(&self) -> Option<String> {
        let (scope, config) = (self.scope, self.layer.config.as_ref()?);
        self.layer.block.vector(Stage::UnrotatedQuery, scope.query)?;
        if config.unrotated_dims > 0 {
            let (turned, all) = (config.rotated_dims(), config.head_dim);
            return Some(format!(
                "RoPE turns only the first {turned} of a head's {all} dimensions."
            ));
        }
        config.window?.rotary?;
        let site = scope.kind.layer(scope.layer);
        let with = if config.window_at(site).is_some() { "with" } else { "without" };
        let theta = config.rotary_at(site)?.theta;
        Some(format!("In the layers {with} a window, as here, RoPE's base is {theta}."))
    }

    fn note(&self, step: Step) -> Option<String> {
        let scope = self.scope;
        match step {
            Step::Project if scope.attention().crosses() => Some(format!(
                "K and V are those of \"{}\" in the source.",
                clip(&names(scope.attention().keys())[scope.key], 16)
            )),
            Step::Project => self.rope_note(),
            Step::Embed if self.layer.has(|config| config.norm_input && config.norm_first) => {
                Some("Layer 0 has no norm before its attention: this one serves.".to_owned())
            }
            Step::Join if scope.is_ablated(scope.layer, scope.head) => {
                Some("This head is switched off, so its slice is zero.".to_owned())
            }
            Step::Add if self.is_before_cross() => {
                Some("Cross-attention comes next, then the feed-forward network.".to_owned())
            }
            _ => None,
        }
    }
}
