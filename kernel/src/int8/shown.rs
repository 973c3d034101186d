//! The weights of a whole head as floats, for a chip to show as it runs.

use super::attention::Attention;
use super::backend::pass_operands::Share;
use super::backend::{Backend, Peaks, passes};
use super::exp::Rate;
use super::lanes::Lanes;
use super::limits::TILE;
use crate::Error;
use crate::tensor::RowSet;

/// The `i32`s of scratch for [`show_weights`]. Long rows go one at a time, so that they take less.
pub const fn weights_scratch_len(keys: usize, key_dim: usize) -> usize {
    keys.saturating_add(key_dim).saturating_mul(most_lanes(keys).count()).saturating_add(keys)
}

const fn most_lanes(keys: usize) -> Lanes {
    if keys <= TILE { Lanes::Four } else { Lanes::One }
}

/// Calls `show` with each query of the first head, and its weights.
///
/// Like those that [`Attention::run`] uses, they are rounded to 1/32767 of the largest. That makes
/// them several times faster than [`Attention::weights`]. They add up to within 10⁻⁴ of 1.
pub fn show_weights(
    Attention(call): &Attention<'_, i16>,
    scratch: &mut [i32],
    show: &mut dyn FnMut(usize, &[f32]),
) -> Result<(), Error> {
    let (keys, queries, backend) = (call.keys.head(0), call.queries.head(0), call.options.backend);
    let needed = weights_scratch_len(keys.rows(), keys.cols());
    Error::unless_holds("the scratch", needed, scratch.len())?;
    let (row, rest) = scratch.split_at_mut_checked(keys.rows()).unwrap_or_default();
    let (row, most) =
        (bytemuck::try_cast_slice_mut(row).unwrap_or_default(), most_lanes(keys.rows()));
    let (packed, scores) =
        rest.split_at_mut_checked(keys.cols() * most.count()).unwrap_or_default();
    let (window, rate) = (call.window(), Rate::new::<i16>(call.score_scale()));
    let mut done = 0;
    while done < queries.rows() {
        let lanes = most.filled_by(queries.rows() - done);
        let rows = done..done + lanes.count();
        let (set, block) = (RowSet::down(0, rows.clone()), queries.part(rows, 0..queries.cols()));
        let scores = lanes.cut(scores, keys.rows());
        backend.pack(&block, packed);
        backend.dots(&block, packed, &keys, scores);
        call.adjust(&set, 0, scores);
        if call.mask.is_some() || !window.allows_all(done, set.last_row(), &(0..keys.rows())) {
            call.hide(&window, &set, 0, scores);
        }
        let mut peaks = Peaks::NONE;
        Backend::best().weigh(lanes, scores, &rate, &mut peaks);
        for (lane, &total) in peaks.totals.iter().enumerate().take(lanes.count()) {
            passes::to_floats(scores.get(lane..).unwrap_or_default(), lanes, Share::of(total), row);
            show(done, row);
            done += 1;
        }
    }
    Ok(())
}
