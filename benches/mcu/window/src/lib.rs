//! Marks the pieces of a program that are counted.

#![no_std]

use core::hint::black_box;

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
