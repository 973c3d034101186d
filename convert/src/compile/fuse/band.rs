//! Finds the band of keys that a constant mask leaves each query. The kernel skips all others, and a
//! mask that says no more than its band need not be stored.

use std::collections::BTreeSet;

use crate::compile::program::Band;
use crate::graph::Tensor;

/// The narrowest band that holds every key whose entry is above `hidden`, and whether the mask is 0
/// throughout that band. A mask that leaves some query no key has no band, unless it hides with −∞.
pub fn find(mask: &Tensor, [queries, keys]: [(usize, usize); 2], hidden: f32) -> (Band, bool) {
    let values = mask.to_floats();
    let index = |at: usize, (axis, _): (usize, usize)| {
        at / mask.shape[axis + 1..].iter().product::<usize>() % mask.shape[axis]
    };
    let is_whole = [queries, keys].iter().all(|&(axis, size)| mask.shape[axis] == size);
    let ahead = |at: usize| index(at, keys).cast_signed() - index(at, queries).cast_signed();
    let seen = || (0..values.len()).filter(|&at| values[at] > hidden);

    let key_stride: usize = mask.shape[keys.0 + 1..].iter().product();
    let has_key = |at: usize| (0..keys.1).any(|key| values[at + key * key_stride] > hidden / 10.0);
    let mut firsts = (0..values.len()).filter(|&at| index(at, keys) == 0);
    if !is_whole || (hidden.is_finite() && !firsts.all(has_key)) {
        return (Band::default(), mask.is_all(0.0));
    }
    let (back, forward) =
        seen().map(ahead).fold((0, 0), |(back, forward), far| (back.max(-far), forward.max(far)));
    let is_exact =
        (0..values.len()).all(|at| values[at] == 0.0 || !(-back..=forward).contains(&ahead(at)));
    // A mask that skips keys may only have been cut off between two, unless it ends with a longer gap.
    let steps = Vec::from_iter(BTreeSet::from_iter(seen().map(ahead)));
    let gap = steps.windows(2).map(|pair| pair[0].abs_diff(pair[1])).max().unwrap_or(1);
    let limit = |far: isize, count: usize| {
        Some(far.cast_unsigned()).filter(|&far| far == 0 && count > 1 || far + gap < count)
    };
    (Band { look_back: limit(back, queries.1), look_ahead: limit(forward, keys.1) }, is_exact)
}
