//! Feeds one window of a synthetic accelerometer signal to a PyTorch attention layer, a time step
//! at a time, and streams every stage to `attnscope live`.

#![no_std]
#![no_main]

mod attention;
#[cfg_attr(target_arch = "arm", path = "board/nucleo.rs")]
#[cfg_attr(target_arch = "riscv32", path = "board/virt.rs")]
mod board;

use core::convert::Infallible;

use attention::{Cache, FRAMES, HEADS, INPUT, LAYER};
use attnscope_wire::{Begin, Description, SendError, Sender};
use panic_halt as _;

/// Four samples make a time step, so this is a sensor at 80 Hz.
const STEPS_A_SECOND: u32 = 20;

#[board::entry]
fn main() -> ! {
    board::start();
    let (mut sender, mut cache) = (Sender::new(Serial), Cache::new());
    loop {
        // The explorer reports a run that was cut short, and the next one starts afresh.
        let _ = stream_window(&mut sender, &mut cache);
        (0..2 * STEPS_A_SECOND).for_each(|_| board::wait_a_step());
    }
}

fn stream_window(
    sender: &mut Sender<Serial>,
    cache: &mut Cache,
) -> Result<(), SendError<Infallible>> {
    let (heads, steps) = (HEADS as u16, FRAMES as u16);
    sender.describe(
        &Description::new(board::NAME, "tap finder", 1, heads, steps).with_causal(true),
    )?;
    sender.begin(Begin::new(steps))?;
    cache.clear();
    for (position, frame) in INPUT.iter().enumerate() {
        board::wait_a_step();
        // Firmware that is done with checking calls `LAYER.step(frame, cache)` instead.
        let (_output, sent) = LAYER.inspect_step(frame, cache, |step| {
            let stages = step.at(position, FRAMES);
            stages.try_for_each(|it| sender.tensor_part(it.name, it.shape, it.offset, it.values))
        });
        sent?;
    }
    sender.end(steps)
}

/// The board's serial port. A HAL's would do as well.
struct Serial;

impl embedded_io::ErrorType for Serial {
    type Error = Infallible;
}

impl embedded_io::Write for Serial {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, Infallible> {
        bytes.iter().copied().for_each(board::send);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
