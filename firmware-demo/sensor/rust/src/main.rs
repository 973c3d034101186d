//! Runs one network a window at a time and another a frame at a time, on the start of their
//! examples, and prints each class beside PyTorch's.

#![no_std]
#![no_main]

mod board;
// `build.rs` writes these two with `attnscope convert`.
mod window {
    include!(concat!(env!("OUT_DIR"), "/window.rs"));
}
mod stream {
    include!(concat!(env!("OUT_DIR"), "/stream.rs"));
}

use attnscope_model::Error;
use panic_halt as _;

/// The stream's sensor gives ten frames a second, and its class is printed once a second.
const FRAMES_A_LINE: usize = 10;

#[cortex_m_rt::entry]
fn main() -> ! {
    board::start();
    match classify_windows().and_then(|()| follow_stream()) {
        Ok(()) => board::print(format_args!("ok")),
        Err(error) => board::print(format_args!("{error}")),
    }
    board::finish()
}

fn classify_windows() -> Result<(), Error> {
    let (mut scores, mut buffer) = (window::ZERO_OUTPUT, [0.0; window::BUFFER_LEN]);
    for (index, samples) in window::SAMPLE_WINDOWS.iter().enumerate() {
        window::run(samples, &mut scores, &mut buffer)?;
        report("window", index, &scores, &window::SAMPLE_OUTPUTS[index]);
    }
    Ok(())
}

fn follow_stream() -> Result<(), Error> {
    // A state of zeros has seen no frame. `stream::reset` makes it so again.
    let (mut scores, mut state) = (stream::ZERO_OUTPUT, [0.0; stream::STATE_LEN]);
    for (index, frame) in stream::SAMPLE_FRAMES.iter().enumerate() {
        stream::step(frame, &mut scores, &mut state)?;
        if (index + 1) % FRAMES_A_LINE == 0 {
            report("frame", index, &scores, &stream::SAMPLE_OUTPUTS[index]);
        }
    }
    Ok(())
}

fn report(what: &str, index: usize, scores: &[f32], pytorch: &[f32]) {
    let (found, wanted) = (class(scores), class(pytorch));
    board::print(format_args!("{what} {index}: class {found}, PyTorch {wanted}"));
}

fn class(scores: &[f32]) -> usize {
    (0..scores.len()).fold(0, |best, class| if scores[class] > scores[best] { class } else { best })
}
