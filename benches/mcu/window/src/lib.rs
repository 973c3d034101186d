//! What the programs share: the marks around a piece that is counted, and an observer.

#![no_std]

use core::hint::black_box;

use attnscope_model::{HeadId, Observer, Site};

/// Asks for what `attnscope live` does: the weights of every head.
pub struct Live;

impl Observer for Live {
    fn wants_stages(&self) -> bool {
        false
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, _: HeadId, _: usize, weights: &[f32]) {
        black_box(weights);
    }
}

// The trace is cut at these two names. Their bodies differ, so that they are not merged.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn bench_start() {
    black_box(0);
}

#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn bench_stop() {
    black_box(1);
}

/// Does `work` as one piece. The program must then print a line that names it.
#[inline(always)]
pub fn counted<T>(work: impl FnOnce() -> T) -> T {
    bench_start();
    let result = black_box(work());
    bench_stop();
    result
}
