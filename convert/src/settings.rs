//! How the kernel is asked to run.

use std::num::NonZeroUsize;

use attnscope_kernel::{Backend, Options, f16};
use attnscope_model::AttentionRules;

/// The type in which keys and values are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Store {
    /// Single precision.
    #[default]
    F32,
    /// Half precision, as on a board.
    F16,
    /// 8-bit integers, queries too, through the integer kernel. It is for a user's own tensors.
    Int8,
}

impl Store {
    /// Fails for [`Int8`](Self::Int8), which a model cannot be run in as it stands.
    pub fn require_floats(self) -> anyhow::Result<()> {
        anyhow::ensure!(
            self != Store::Int8,
            "here --store int8 goes only with --tensors; to put a whole model in int8, use \
             `attnscope pack` or `attnscope convert`"
        );
        Ok(())
    }
}

/// The back end, the storage type and the threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Compute {
    /// Which back end does the arithmetic. By default, the fastest.
    pub backend: Option<Backend>,
    /// The type in which keys and values are kept.
    pub store: Store,
    /// How many threads run a model. By default, one for each core.
    pub threads: Option<NonZeroUsize>,
}

impl Compute {
    /// The kernel's back end of that choice.
    pub fn backend(self) -> Backend {
        self.backend.unwrap_or_default()
    }
}

/// Which keys a query sees, and how its scores are scaled.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rules {
    /// Whether a query sees only the keys up to its own position.
    pub causal: bool,
    /// The position of the first query. By default, keys − queries.
    pub offset: Option<isize>,
    /// The most keys that a query sees before its position.
    pub look_back: Option<usize>,
    /// The most keys that a query sees after its position.
    pub look_ahead: Option<usize>,
    /// What the dot products are multiplied by. By default, 1/√d.
    pub scale: Option<f32>,
    /// The bound on the scores, which become `softcap · tanh(score / softcap)`.
    pub softcap: Option<f32>,
}

impl From<AttentionRules> for Rules {
    fn from(rules: AttentionRules) -> Self {
        let AttentionRules { causal, look_back, look_ahead, scale, softcap, .. } = rules;
        Rules { causal, offset: None, look_back, look_ahead, scale: Some(scale), softcap }
    }
}

impl Rules {
    /// The kernel's options, on the fastest back end.
    pub fn options(self) -> Options {
        let mut options = if self.causal { Options::new().causal() } else { Options::new() };
        options = self.offset.map_or(options, |offset| options.offset(offset));
        options = self.look_back.map_or(options, |keys| options.look_back(keys));
        options = self.look_ahead.map_or(options, |keys| options.look_ahead(keys));
        options = self.scale.map_or(options, |scale| options.scale(scale));
        self.softcap.map_or(options, |cap| options.softcap(cap))
    }

    /// These rules, with `others` for whatever they leave unsaid.
    pub fn or(self, others: Rules) -> Rules {
        Rules {
            causal: self.causal || others.causal,
            offset: self.offset.or(others.offset),
            look_back: self.look_back.or(others.look_back),
            look_ahead: self.look_ahead.or(others.look_ahead),
            scale: self.scale.or(others.scale),
            softcap: self.softcap.or(others.softcap),
        }
    }
}

/// How many of `values` f16 would clamp.
pub fn beyond_f16(values: &[f32]) -> usize {
    values.iter().filter(|value| value.abs() > f16::MAX.to_f32()).count()
}

/// Fails if f16 would clamp any of the `values` of the tensor called `name`.
pub fn check_fits_f16(name: &str, values: &[f32]) -> anyhow::Result<()> {
    let count = beyond_f16(values);
    anyhow::ensure!(
        count == 0,
        "f16 saturates at ±65504 in {count} of {name}'s values, so the results would be wrong; use \
         --store f32"
    );
    Ok(())
}
