//! The demo on an ESP32-C3, over the chip's own USB serial port.
//!
//! It takes no interrupts, since USB holds bytes back until they are read.

#![no_std]
#![no_main]

mod mapping;

use attnscope_boards::ESP32_C3;
use board_runtime::{Hardware, inbox};
use esp_hal::Blocking;
use esp_hal::clock::CpuClock;
use esp_hal::time::Instant;
use esp_hal::usb::usb_serial_jtag::UsbSerialJtag;

/// A host that takes nothing for this long has no program reading the port.
const PATIENCE_MICROS: u64 = 200_000;
/// A whole packet of 64 bytes would tell the host to wait for more.
const PACKET: usize = 63;

// The boot loader starts only a program that describes itself.
esp_bootloader_esp_idf::esp_app_desc!();

struct Esp {
    serial: UsbSerialJtag<'static, Blocking>,
    /// When the host last took bytes.
    accepted: u64,
}

impl Hardware for Esp {
    fn name(&self) -> &'static str {
        ESP32_C3.name
    }

    /// Waits for a host that is reading, and drops what any other leaves.
    fn send(&mut self, bytes: &[u8]) {
        for packet in bytes.chunks(PACKET) {
            for &byte in packet {
                while self.serial.write_byte_nb(byte).is_err() {
                    if self.micros() > self.accepted + PATIENCE_MICROS {
                        return;
                    }
                }
            }
            // This starts the packet on its way. The next byte waits until it has gone.
            let _ = self.serial.flush_tx_nb();
            self.accepted = self.micros();
        }
    }

    fn listen(&mut self) {
        while inbox::room() > 0
            && let Ok(byte) = self.serial.read_byte()
        {
            inbox::put(Some(byte));
        }
    }

    /// Boards with this chip have their LEDs on different pins, and of different kinds.
    fn set_led(&mut self, _: bool) {}

    fn micros(&self) -> u64 {
        Instant::now().duration_since_epoch().as_micros()
    }

    /// The port is polled, so the processor stays awake.
    fn idle(&mut self) {}
}

#[esp_hal::main]
fn main() -> ! {
    let chip = esp_hal::init(esp_hal::Config::default().with_cpu_clock(CpuClock::max()));
    if cfg!(not(feature = "model")) {
        mapping::map_model();
    }
    board_runtime::run!(Esp { serial: UsbSerialJtag::new(chip.USB_DEVICE), accepted: 0 })
}

/// The explorer follows a reset, and a monitor shows the banner again.
#[panic_handler]
fn restart(_: &core::panic::PanicInfo<'_>) -> ! {
    esp_hal::system::software_reset()
}
