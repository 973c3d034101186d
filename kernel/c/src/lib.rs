//! The attnscope kernel and its networks as a C static library.
//!
//! `include/attnscope.h` is generated from this crate, so its documentation is written for C.
//! Each function turns its pointers into slices in `memory.rs`, and the rest is safe code.

// On a PC, another crate of the same build may link `std`, which brings its own panic handler.
#![cfg_attr(target_os = "none", no_std)]
#![allow(unsafe_code, non_camel_case_types)]
// Every function has the same contract, which `header/start.h` states once: each pointer is null,
// or points to as much live memory as its type or its size says, which nothing else is writing.
#![allow(clippy::missing_safety_doc)]
#![warn(clippy::indexing_slicing, clippy::unwrap_used, clippy::expect_used, clippy::panic)]

/// Runs the body of an exported function, with a `Call` that lends it the caller's memory.
///
/// A function that goes deep into the kernel has two bodies: one that checks its arguments, and one
/// that works on what the first returns. The checks' stack is then free again for the work.
macro_rules! entry {
    ($check:expr, $work:expr $(,)?) => {{
        let steps = $crate::memory::Steps::new($check, $work);
        // SAFETY: the checks hand on only pointers and sizes from C, under the header's contract.
        unsafe { steps.run() }
    }};
    ($body:expr) => {{
        let body: &mut dyn FnMut(&mut $crate::memory::Call<'_>) -> _ = &mut $body;
        // SAFETY: the body hands on only pointers and sizes from C, under the header's contract.
        unsafe { $crate::memory::Call::run(body) }
    }};
}

// This has no C types, and cbindgen would take its `heapless::Vec` for the standard one.
/// cbindgen:ignore
mod memory;
/// cbindgen:ignore
mod operators;

// The header follows this order.
pub mod status;
pub mod tensor;

pub mod options;

pub mod attention;
pub mod primitives;

pub mod cache;

pub mod linear;

pub mod block;
pub mod network;

pub mod int8;

pub mod sender;

/// Nothing reaches this, as `tests/no-panic` shows, but a `no_std` library must have one.
#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    loop {}
}
