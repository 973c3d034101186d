//! Runs a network on a whole window, and then its stream on one frame after another.

#![no_std]
#![no_main]

use core::hint::black_box;

use emulated_runtime::println;
use window_bench::counted;

macro_rules! measure {
    ("window", $source:literal) => {{
        mod network {
            include!($source);
        }
        let (mut buffer, mut output) = ([0.0; network::BUFFER_LEN], network::ZERO_OUTPUT);
        let (window, buffer) = black_box((&network::SAMPLE_WINDOWS[0], &mut buffer));
        assert!(counted(|| network::run(window, &mut output, buffer)).is_ok());
        black_box(output);
        println!("window");
        window
    }};
    ("step", $source:literal) => {{
        mod network {
            include!($source);
        }
        let (mut state, mut output) = ([0.0; network::STATE_LEN], network::ZERO_OUTPUT);
        move |frame: &network::Frame| {
            network::step(frame, black_box(&mut output), black_box(&mut state))
        }
    }};
}

fn main() {
    let (window, mut step) = include!(concat!(env!("OUT_DIR"), "/networks.rs"));
    // The window's frames fill every cache first. Steps differ a little, so as many again are counted.
    let mut each_frame = || window.iter().all(|frame| step(frame).is_ok());
    assert!(each_frame() && counted(each_frame));
    println!("steps {}", window.len());
}

emulated_runtime::entry!(main);
