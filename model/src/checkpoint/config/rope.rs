//! RoPE's keys. `transformers` 4 writes `rope_scaling` and a key for each theta, and 5 puts them all
//! in `rope_parameters`.

use std::f64::consts::TAU;

use serde_json::Value;

use super::keys::Keys;
use super::window::{FULL, SLIDING};
use crate::checkpoint::error::CheckpointError as E;
use crate::{Config, Position, Rotary, Yarn};

const SCALING: &str = "rope_scaling";
const PARAMETERS: &str = "rope_parameters";
const FRACTION: &str = "partial_rotary_factor";

/// Gives every layer the same RoPE, over the whole of each head.
pub(super) fn whole(keys: Keys<'_>, config: &mut Config) -> Result<(), E> {
    let rope = keys.object(keys.first_of(SCALING, PARAMETERS))?;
    refuse_partial([keys, Keys(&rope)])?;
    let theta = keys.number("rope_theta", 10_000.0)?;
    config.position = Position::Rotary(rotary(keys, Keys(&rope), theta, config)?);
    Ok(())
}

/// Gives every layer the same RoPE, over the first part of each head, as GPT-NeoX does.
pub(super) fn partial(keys: Keys<'_>, config: &mut Config) -> Result<(), E> {
    let rope = keys.object(keys.first_of(SCALING, PARAMETERS))?;
    let rope = Keys(&rope);
    let (holder, key) =
        if rope.get(FRACTION).is_some() { (rope, FRACTION) } else { (keys, "rotary_pct") };
    let fraction = holder.read(key, "a number", Value::as_f64)?.unwrap_or(0.25);
    let dims = (config.head_dim as f64 * fraction) as usize;
    if !(2..=config.head_dim).contains(&dims) || !dims.is_multiple_of(2) {
        return Err(holder.unsupported(key, "RoPE on an even number of each head's dimensions"));
    }
    config.unrotated_dims = config.head_dim - dims;
    let theta = keys.number("rotary_emb_base", 10_000.0)?;
    config.position = Position::Rotary(rotary(keys, rope, theta, config)?);
    Ok(())
}

/// One kind of layer's RoPE, as `transformers` 4 wrote it.
pub(super) struct Older {
    pub theta: f32,
    /// Whether `rope_scaling` is for this kind too.
    pub is_scaled: bool,
}

/// Gives the layers without the window one RoPE, and those with it another.
pub(super) fn by_layer(
    keys: Keys<'_>,
    config: &mut Config,
    [full, sliding]: [Older; 2],
) -> Result<(), E> {
    let both = keys.object(PARAMETERS)?;
    if both.keys().any(|kind| kind != FULL && kind != SLIDING) {
        return Err(keys.unsupported(PARAMETERS, "an object there for each type of layer"));
    }
    let of = |kind, Older { theta, is_scaled }| {
        let mut rope = Keys(&both).object(kind)?;
        if is_scaled {
            rope.extend(keys.object(SCALING)?);
        }
        refuse_partial([keys, Keys(&rope)])?;
        rotary(keys, Keys(&rope), theta, config)
    };
    let (full, sliding) = (of(FULL, full)?, of(SLIDING, sliding)?);
    config.position = Position::Rotary(full);
    if let Some(window) = &mut config.window {
        window.rotary = Some(sliding).filter(|&sliding| sliding != full);
    }
    Ok(())
}

fn refuse_partial(places: [Keys<'_>; 2]) -> Result<(), E> {
    for keys in places {
        if keys.number(FRACTION, 1.0)? != 1.0 {
            return Err(keys.unsupported(FRACTION, "1.0"));
        }
    }
    Ok(())
}

/// Reads `rope`, which came from `keys`. It may have a theta of its own.
fn rotary(keys: Keys<'_>, rope: Keys<'_>, theta: f32, config: &Config) -> Result<Rotary, E> {
    let theta = rope.number("rope_theta", theta)?;
    // No pair makes a whole turn a position, so these bounds stretch them all.
    let plain = Rotary { theta, factor: 1.0, slow_turns: 1.0, fast_turns: 1.0, yarn: None };
    match rope.text(rope.first_of("rope_type", "type"), "default")? {
        // A dynamic stretch starts only past the model's positions, where no text goes.
        "default" | "dynamic" => Ok(plain),
        "yarn" => yarn(keys, rope, plain, config),
        "linear" => Ok(Rotary { factor: rope.number("factor", 1.0)?, ..plain }),
        "llama3" => {
            let trained = trained_positions(keys, rope, config)?;
            Ok(Rotary {
                theta,
                factor: rope.number("factor", 8.0)?,
                slow_turns: rope.number("low_freq_factor", 1.0)? / trained,
                fast_turns: rope.number("high_freq_factor", 4.0)? / trained,
                yarn: None,
            })
        }
        _ => {
            let key = keys.first_of(SCALING, PARAMETERS);
            Err(keys.unsupported(key, "the rope_type default, linear, dynamic, llama3 or yarn"))
        }
    }
}

/// How many positions the model had before it was stretched.
fn trained_positions(keys: Keys<'_>, rope: Keys<'_>, config: &Config) -> Result<f32, E> {
    const KEY: &str = "original_max_position_embeddings";
    Ok(keys.count(KEY, rope.count(KEY, config.positions)?)? as f32)
}

fn yarn(keys: Keys<'_>, rope: Keys<'_>, plain: Rotary, config: &Config) -> Result<Rotary, E> {
    let trained = trained_positions(keys, rope, config)?;
    let factor = rope.number("factor", config.positions as f32 / trained)?;
    // Among these keys, 0 is as good as none.
    let given = |key| rope.number(key, 0.0).map(|value| Some(value).filter(|&it| it != 0.0));
    let gain = |weight: f32| 1.0 + 0.1 * weight * factor.max(1.0).ln();
    let gain = match given("mscale")?.zip(given("mscale_all_dim")?) {
        Some((weight, of_all)) => gain(weight) / gain(of_all),
        None => gain(1.0),
    };
    let dims = config.rotated_dims() as f64;
    // The number of the pair that makes so many turns over the trained positions.
    let pair = |turns: f32| {
        dims / 2.0 * (f64::from(trained) / (f64::from(turns) * TAU)).log(plain.theta.into())
    };
    let mut start = pair(given("beta_fast")?.unwrap_or(32.0));
    let mut end = pair(given("beta_slow")?.unwrap_or(1.0));
    if rope.flag("truncate", true)? {
        (start, end) = (start.floor(), end.ceil());
    }
    let (start, end) = (start.max(0.0), end.min(dims - 1.0));
    let end = if end == start { end + 0.001 } else { end };
    let [start, end] = [start, end].map(|pair| (pair / (dims / 2.0)) as f32);
    let yarn = Yarn { start, end, gain: rope.number("attention_factor", gain)? };
    Ok(Rotary { factor, yarn: Some(yarn), ..plain })
}
