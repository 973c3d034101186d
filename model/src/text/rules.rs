//! The rules of each attention in a model. They are derived here and nowhere else.

use attnscope_kernel::Options;

use crate::{Config, Kind, Site};

/// Which keys an attention's queries may see, and how its scores are scaled.
///
/// They come from [`Model::attention_rules`](crate::Model::attention_rules).
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct AttentionRules {
    /// Whether a query sees only the keys up to its own position.
    pub causal: bool,
    /// The most keys before its position that a query sees, if it has a window.
    pub look_back: Option<usize>,
    /// The most keys after its position that a query sees, if it has a window.
    pub look_ahead: Option<usize>,
    /// What the dot products are multiplied by.
    pub scale: f32,
    /// The `cap` of `cap · tanh(score / cap)`, if the scaled scores are squashed.
    pub softcap: Option<f32>,
}

impl AttentionRules {
    pub(crate) fn of(config: &Config, site: Site) -> Self {
        let Config { scale_scores, scale_by_layer, head_dim, score_dim, .. } = *config;
        let dim = score_dim.unwrap_or(head_dim as f32);
        let scale = if scale_scores { 1.0 / libm::sqrtf(dim) } else { 1.0 };
        let scale = if scale_by_layer { scale / (site.layer as f32 + 1.0) } else { scale };
        Self { scale, ..Self::unscaled(config, site) }
    }

    /// The rules but for the scale, which an image of integers holds with its queries.
    pub(crate) fn unscaled(config: &Config, site: Site) -> Self {
        let causal = site.kind == Kind::Decoder;
        let reach = config.window_at(site).map(|window| window.reach);
        Self {
            causal,
            look_back: reach,
            look_ahead: reach.filter(|_| !causal),
            scale: 1.0,
            softcap: None,
        }
    }

    /// The kernel's options for these rules, on the fastest back end.
    pub fn options(self) -> Options {
        let options = self.window().scale(self.scale);
        self.softcap.map_or(options, |cap| options.softcap(cap))
    }

    /// The options that say which keys a query sees.
    pub(crate) fn window(self) -> Options {
        let Self { causal, look_back, look_ahead, .. } = self;
        let mut options = if causal { Options::new().causal() } else { Options::new() };
        options = look_back.map_or(options, |keys| options.look_back(keys));
        look_ahead.map_or(options, |keys| options.look_ahead(keys))
    }
}
