//! The settings of an attention call that do not depend on its tensors.

use crate::Backend;
use crate::backend::float::{divide, sqrt};
use crate::scaling::Scaling;
use crate::window::Reach;

/// Which keys a query may see, and how its scores are scaled.
///
/// Query `i` stands at position `p = i + offset` among the keys. The steps run in the order scale,
/// softcap, mask, softmax.
///
/// ```
/// use attnscope_kernel::Options;
///
/// // Each token sees itself and the 15 before it.
/// const WINDOW: Options = Options::new().causal().look_back(15);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Options {
    pub(crate) reach: Reach,
    scale: Option<f32>,
    softcap: Option<f32>,
    backend: Option<Backend>,
}

impl Options {
    /// Every query sees every key, with scores scaled by `1/√d`, on the fastest back end.
    pub const fn new() -> Self {
        Self { reach: Reach::ALL, scale: None, softcap: None, backend: None }
    }

    /// Allows only keys `j ≤ p`.
    pub const fn causal(self) -> Self {
        self.look_ahead(0)
    }

    /// Allows only keys `j ≥ p − keys`. Of several limits, the tightest holds.
    pub const fn look_back(self, keys: usize) -> Self {
        Self { reach: self.reach.look_back(keys), ..self }
    }

    /// Allows only keys `j ≤ p + keys`. Of several limits, the tightest holds.
    pub const fn look_ahead(self, keys: usize) -> Self {
        Self { reach: self.reach.look_ahead(keys), ..self }
    }

    /// Sets the first query's position. The default, `keys − queries`, lines the last query up with
    /// the last key, as decoding through a cache needs.
    pub const fn offset(self, offset: isize) -> Self {
        Self { reach: self.reach.offset(offset), ..self }
    }

    /// Multiplies the dot products by `scale` instead of `1/√d`.
    pub const fn scale(self, scale: f32) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Squashes each scaled score `s` to `cap · tanh(s / cap)`. A cap that is not a positive, finite
    /// number turns this off.
    pub const fn softcap(self, cap: f32) -> Self {
        Self { softcap: if cap > 0.0 && cap.is_finite() { Some(cap) } else { None }, ..self }
    }

    /// Runs on this back end instead of the fastest.
    pub const fn backend(self, backend: Backend) -> Self {
        Self { backend: Some(backend), ..self }
    }

    /// The back end that these options run on.
    #[inline]
    pub(crate) fn chosen_backend(&self) -> Backend {
        self.backend.unwrap_or_else(Backend::best)
    }

    /// Makes the options causal, with the queries as the newest tokens.
    pub(crate) const fn streaming(self) -> Self {
        Self { reach: self.reach.streaming(), ..self }
    }

    pub(crate) fn scaling(&self, key_dim: usize) -> Scaling {
        let scale = self.scale.unwrap_or_else(|| divide(1.0, sqrt(key_dim.max(1) as f32)));
        Scaling { scale, softcap: self.softcap }
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::new()
    }
}
