//! A board's hardware, its inbox and its stack, as the demo sees them.

use attnscope_app::Board;
use embedded_io::{ErrorKind, ErrorType, Read, ReadReady, Write};

use crate::hardware::Hardware;
use crate::inbox;
use crate::memory::Stack;

pub struct Running<H> {
    pub hardware: H,
    pub stack: Stack,
}

impl<H> ErrorType for Running<H> {
    type Error = ErrorKind;
}

impl<H: Hardware> ReadReady for Running<H> {
    fn read_ready(&mut self) -> Result<bool, ErrorKind> {
        if inbox::is_half_empty() {
            self.hardware.listen();
        }
        Ok(!inbox::is_empty())
    }
}

impl<H: Hardware> Read for Running<H> {
    fn read(&mut self, buffer: &mut [u8]) -> Result<usize, ErrorKind> {
        let Some(slot) = buffer.first_mut() else { return Ok(0) };
        loop {
            if let Some(received) = inbox::take() {
                *slot = received.ok_or(ErrorKind::Other)?;
                return Ok(1);
            }
            self.hardware.listen();
        }
    }
}

impl<H: Hardware> Write for Running<H> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, ErrorKind> {
        self.hardware.send(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> Result<(), ErrorKind> {
        Ok(())
    }
}

impl<H: Hardware> Board for Running<H> {
    fn name(&self) -> &'static str {
        self.hardware.name()
    }

    fn micros(&self) -> u64 {
        self.hardware.micros()
    }

    fn set_led(&mut self, on: bool) {
        self.hardware.set_led(on);
    }

    fn idle(&mut self) {
        self.hardware.idle();
    }

    fn stack_high_water(&self) -> Option<usize> {
        Some(self.stack.high_water())
    }
}
