//! Timing on a machine whose speed drifts.

use std::time::{Duration, Instant};

/// Something to time.
pub type Work<'a> = Box<dyn FnMut() + 'a>;

const ROUND: Duration = Duration::from_millis(20);
const ROUNDS: usize = 15;
/// Calls are timed in batches of at least this long, so that reading the clock does not count.
const BATCH: Duration = Duration::from_micros(20);

/// The median time of a call over one short round, in microseconds.
pub fn round(work: &mut dyn FnMut()) -> f64 {
    let mut time = |calls: u32| {
        let start = Instant::now();
        (0..calls).for_each(|_| work());
        start.elapsed()
    };
    let mut calls = 1;
    while time(calls) < BATCH {
        calls *= 2;
    }
    let (start, mut batches) = (Instant::now(), Vec::new());
    while batches.is_empty() || start.elapsed() < ROUND {
        batches.push(time(calls));
    }
    batches.sort();
    batches[batches.len() / 2].as_secs_f64() * 1e6 / f64::from(calls)
}

/// Each contender's best [`round`]. They take turns, so that a slow spell falls on all alike.
pub fn race(contenders: &mut [Work<'_>]) -> Vec<f64> {
    race_for(ROUNDS, contenders)
}

/// A [`race`] of this many rounds.
pub fn race_for(rounds: usize, contenders: &mut [Work<'_>]) -> Vec<f64> {
    let mut best = vec![f64::INFINITY; contenders.len()];
    for _ in 0..rounds {
        for (work, best) in contenders.iter_mut().zip(&mut best) {
            *best = best.min(round(work));
        }
    }
    best
}
