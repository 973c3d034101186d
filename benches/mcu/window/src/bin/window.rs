//! Runs each converted network on its first sample, and prints the bits of its outputs.

#![no_std]
#![no_main]

use core::hint::black_box;

use attnscope_model::Error;
use emulated_runtime::println;
use window_bench::{Live, counted};

/// Counts one run, and prints a line for it.
fn count<const N: usize>(
    (network, column): (&str, &str),
    mut run: impl FnMut(&mut [f32; N]) -> Result<(), Error>,
) {
    let mut output = [0.0; N];
    assert!(counted(|| run(&mut output)).is_ok());
    println!("{network} {column} {:x?}", output.map(f32::to_bits));
}

macro_rules! measure {
    ($name:literal, $source:literal) => {{
        mod network {
            include!($source);
        }
        let mut buffer = [0.0; network::BUFFER_LEN];
        let (window, buffer) = black_box((&network::SAMPLE_WINDOWS[0], &mut buffer));
        count(($name, "instructions"), |output| network::run(window, output, buffer));
        count(($name, "live"), |output| network::observe(window, output, buffer, &mut Live));
    }};
}

fn main() {
    include!(concat!(env!("OUT_DIR"), "/networks.rs"));
}

emulated_runtime::entry!(main);
