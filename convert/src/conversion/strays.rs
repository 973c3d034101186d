//! Finds the samples of an example that lie far outside the others.

use std::collections::BTreeSet;

use crate::graph::{Kind, Tensor};

/// A sample strays if it is this many times as far out as nearly all others.
const FAR: f32 = 8.0;

/// The most samples from which a value's middle and spread are taken.
const MOST_COMPARED: usize = 63;

#[derive(Default)]
pub struct Strays {
    /// At most one sample in fifty for each input, which dwarf all of its channels.
    pub glitches: BTreeSet<usize>,
    /// Others, at most one in ten for each, which dwarf them or only a channel's own spread.
    pub rare: BTreeSet<usize>,
}

impl Strays {
    pub fn find(samples: &[Vec<Tensor>], distinct: &[usize]) -> Self {
        let mut strays = Self::default();
        for input in (0..samples[0].len()).filter(|&input| samples[0][input].kind() == Kind::Float)
        {
            let all = Vec::from_iter(distinct.iter().map(|&at| samples[at][input].to_floats()));
            let compared = || all.iter().step_by(all.len().div_ceil(MOST_COMPARED));
            let (middles, spreads): (Vec<_>, Vec<_>) = (0..all[0].len())
                .map(|at| {
                    let middle = top_of(2, compared().map(|sample| sample[at]));
                    (middle, top_of(5, compared().map(|sample| (sample[at] - middle).abs())))
                })
                .unzip();
            let beyond = |one_in: usize, unit: &dyn Fn(usize) -> f32| {
                let furthest = |sample: &[f32]| {
                    let each = sample.iter().zip(&middles).enumerate();
                    let each = each.map(|(at, (x, middle))| (x - middle).abs() / unit(at));
                    each.filter(|far| far.is_finite()).fold(0.0, f32::max)
                };
                let distances = Vec::from_iter(all.iter().map(|sample| furthest(sample)));
                let ordinary = top_of(one_in, distances.iter().copied());
                let each = distinct.iter().copied().zip(distances);
                each.filter(move |&(_, far)| ordinary > 0.0 && far > FAR * ordinary)
                    .map(|(at, _)| at)
            };
            strays.glitches.extend(beyond(50, &|_| 1.0));
            strays.rare.extend(beyond(10, &|_| 1.0).chain(beyond(10, &|at| spreads[at])));
        }
        strays.rare = &strays.rare - &strays.glitches;
        strays
    }
}

/// The largest value that is left when the top one in `one_in` are set aside.
fn top_of(one_in: usize, values: impl Iterator<Item = f32>) -> f32 {
    let mut values = Vec::from_iter(values);
    let place = values.len().div_ceil(one_in);
    *values.select_nth_unstable_by(place, |a, b| b.total_cmp(a)).1
}
