//! Says when f16 storage cannot hold a key or a value.

use attnscope_convert::settings::{Store, beyond_f16};
use attnscope_model::Stage;

use super::block::Recording;

/// The note for the first layer of a model's run in which `store` clamps a key or a value.
pub(crate) fn first_saturation(recording: &Recording, store: Store) -> Option<String> {
    let stored = recording.iter().filter_map(|(&(site, stage), vectors)| match stage {
        Stage::Key if store == Store::F16 => Some((site, "keys", vectors)),
        Stage::Value if store == Store::F16 => Some((site, "values", vectors)),
        _ => None,
    });
    let clamped = stored.filter(|(.., vectors)| beyond_f16(&vectors.values) > 0);
    let (site, what, _) = clamped.min_by_key(|&(site, what, _)| (site, what))?;
    Some(format!("f16 saturates at ±65504 in the {what} of layer {}; use --store f32", site.layer))
}
