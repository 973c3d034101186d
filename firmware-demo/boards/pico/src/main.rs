//! The demo on a Raspberry Pi Pico, as a USB serial port.

#![no_std]
#![no_main]

use attnscope_boards::PICO;
use board_runtime::cortex;
use pico_usb::{Pico, Usb};
use rp2040_hal::gpio::Pins;
use rp2040_hal::pac::{self, Interrupt, interrupt};
use rp2040_hal::usb::UsbBus;
use rp2040_hal::{Clock, Sio, Watchdog, clocks};
use usb_device::bus::UsbBusAllocator;

const CRYSTAL_HERTZ: u32 = 12_000_000;

/// The boot ROM runs this first. It sets the flash up for code to run from it.
///
/// `#[used]` would mark the ELF as GNU's, which picotool 2.0 refuses, so `memory.ld` names it instead.
#[unsafe(link_section = ".boot2")]
#[unsafe(no_mangle)]
static SECOND_STAGE: [u8; 256] = rp2040_boot2::BOOT_LOADER_W25Q080;

static USB: Usb<UsbBus> = Usb::stopped();

#[rp2040_hal::entry]
fn main() -> ! {
    let id = flash_id();
    let core = cortex_m::Peripherals::take().unwrap();
    let mut chip = pac::Peripherals::take().unwrap();
    let mut watchdog = Watchdog::new(chip.WATCHDOG);
    let (resets, plls) = (&mut chip.RESETS, (chip.PLL_SYS, chip.PLL_USB));
    let clocks = clocks::init_clocks_and_plls(
        CRYSTAL_HERTZ,
        chip.XOSC,
        chip.CLOCKS,
        plls.0,
        plls.1,
        resets,
        &mut watchdog,
    )
    .unwrap();
    cortex::start_clock(core.SYST, clocks.system_clock.freq().to_Hz());

    let bus = UsbBus::new(chip.USBCTRL_REGS, chip.USBCTRL_DPRAM, clocks.usb_clock, true, resets);
    let bus = cortex_m::singleton!(: UsbBusAllocator<UsbBus> = UsbBusAllocator::new(bus));
    USB.start(bus.unwrap(), "attnscope Pico", id);

    let pins = Pins::new(chip.IO_BANK0, chip.PADS_BANK0, Sio::new(chip.SIO).gpio_bank0, resets);
    let led = pins.gpio25.into_push_pull_output();
    board_runtime::run!(Pico::new(PICO.name, &USB, Interrupt::USBCTRL_IRQ, led))
}

/// An RP2040 has no number of its own, but the flash chip beside it has.
fn flash_id() -> u64 {
    let mut id = [0; 8];
    // SAFETY: Nothing else reads the flash meanwhile: interrupts are off, the second core has not been
    // started, and there is no DMA.
    cortex_m::interrupt::free(|_| unsafe { rp2040_flash::flash::flash_unique_id(&mut id, true) });
    u64::from_be_bytes(id)
}

#[interrupt]
fn USBCTRL_IRQ() {
    USB.serve(Interrupt::USBCTRL_IRQ);
}
