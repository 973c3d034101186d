//! Finds an input too quiet for a network that scales it up, in whole or in stretches.
//!
//! Once an input is rounded, a very quiet stretch looks like a silent one, which is exact. So this
//! looks at the caller's own values too.

use super::ends;
use crate::program::call::{Call, Done, Fault, Memory, cast};
use crate::program::settings::{QuietInput, Quietness, Stretches};

/// Takes an input, which is out of range if its quiet stretches together cost too much.
pub(in crate::program) fn input(call: &mut Call<'_>) -> Done {
    ends::input(call)?;
    let QuietInput { input, quietness } = call.settings()?;
    let values = call.ends.input(input.port.into());
    for quietness in call.memory.constants(*quietness)? {
        let total = cost(&call.memory, quietness, values.words(), cast(call.output))?;
        call.is_out_of_range |= total > Quietness::BUDGET;
    }
    Ok(())
}

fn cost(memory: &Memory<'_>, quietness: &Quietness, words: &[u32], counts: &[i16]) -> Done<u32> {
    let (costs, mut total) = (memory.constants::<u32>(quietness.costs)?, 0_u32);
    for &Stretches { first, step, count, runs } in memory.constants(quietness.stretches)? {
        let runs = memory.constants(runs)?;
        for turn in 0..count.min(words.len() as u32) {
            let start = first.wrapping_add(turn.wrapping_mul(step)) as usize;
            let (words, counts) =
                words.get(start..).zip(counts.get(start..)).ok_or(Fault::Damaged)?;
            let bits = loudness(runs, quietness.is_centred == 1, costs.len(), words, counts);
            let cost = bits.and_then(|bits| costs.get(bits));
            total = total.saturating_add(*cost.unwrap_or(&0));
        }
    }
    Ok(total)
}

/// How many bits a stretch keeps, unless it is silent. That is the bits of its largest count, or if it
/// `is_centred`, of the furthest that any is from its first. It is silent if its values are all zeros,
/// or if it `is_centred`, all equal. The search ends when it has found `enough` bits.
///
/// Each of `runs` has a start and an end. `words` are the bits of the values that became `counts`.
pub fn loudness(
    runs: &[[u32; 2]],
    is_centred: bool,
    enough: usize,
    words: &[u32],
    counts: &[i16],
) -> Option<usize> {
    // Zeros are the same whatever their sign.
    let value = |at: u32| {
        let (&word, &count) = words.get(at as usize).zip(counts.get(at as usize))?;
        Some((if word << 1 == 0 { 0 } else { word }, count))
    };
    let middle = if is_centred { value(runs.first()?[0])? } else { (0, 0) };
    let (mut differences, mut bits) = (0, 0);
    for &[start, end] in runs {
        for at in start..end {
            let (word, count) = value(at)?;
            differences |= word ^ middle.0;
            while u32::from(count.abs_diff(middle.1)) >> bits != 0 {
                bits += 1;
            }
            if bits >= enough {
                return Some(bits);
            }
        }
    }
    (differences != 0).then_some(bits)
}
