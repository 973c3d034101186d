//! What the Pico and the Pico 2 share: a USB serial port, which is serviced by its interrupt so that
//! the host is answered during inference.

#![no_std]

use core::cell::RefCell;
use core::fmt::Write;

use attnscope_boards::USB_PRODUCT;
use board_runtime::{Hardware, cortex, inbox};
use cortex_m::interrupt::InterruptNumber;
use cortex_m::peripheral::NVIC;
use critical_section::Mutex;
use embedded_hal::digital::OutputPin;
use heapless::String;
use usb_device::bus::{UsbBus, UsbBusAllocator};
use usb_device::prelude::*;
use usbd_serial::{SerialPort, USB_CLASS_CDC};

/// A host that takes nothing for this long has no program reading the port.
const PATIENCE_MICROS: u64 = 200_000;
const PACKET: usize = 64;

/// The port, for a `static` that the demo and the interrupt share.
pub struct Usb<B: UsbBus + 'static>(Mutex<RefCell<Option<Device<B>>>>);

struct Device<B: UsbBus + 'static> {
    device: UsbDevice<'static, B>,
    port: SerialPort<'static, B>,
}

impl<B: UsbBus> Usb<B> {
    /// A port that has not been started.
    pub const fn stopped() -> Self {
        Self(Mutex::new(RefCell::new(None)))
    }

    /// Connects to the host, once. `id` becomes the serial number, by which `attnscope live` knows
    /// the board when it comes back under another name.
    pub fn start(&self, bus: &'static UsbBusAllocator<B>, product: &'static str, id: u64) {
        let serial_number = cortex_m::singleton!(: String<16> = String::new()).unwrap();
        // Sixteen digits always fit.
        let _ = write!(serial_number, "{id:016X}");
        let names = StringDescriptors::default().manufacturer("attnscope").product(product);
        let port = SerialPort::new(bus);
        let device = UsbDeviceBuilder::new(bus, UsbVidPid(USB_PRODUCT.0, USB_PRODUCT.1))
            .strings(&[names.serial_number(serial_number)])
            .and_then(|builder| builder.max_packet_size_0(PACKET as u8))
            .unwrap()
            .device_class(USB_CLASS_CDC)
            .build();
        critical_section::with(|section| self.0.replace(section, Some(Device { device, port })));
    }

    fn with<T>(&self, action: impl FnOnce(&mut Device<B>) -> T) -> Option<T> {
        critical_section::with(|section| self.0.borrow_ref_mut(section).as_mut().map(action))
    }

    /// The body of the handler for `interrupt`.
    pub fn serve(&self, interrupt: impl InterruptNumber) {
        self.with(|Device { device, port }| {
            device.poll(&mut [port]);
            let mut packet = [0; PACKET];
            while inbox::room() >= PACKET {
                let Ok(count @ 1..) = port.read(&mut packet) else { return };
                packet[..count].iter().for_each(|&byte| inbox::put(Some(byte)));
            }
            // The host waits with what is unread, and this runs again once the inbox has room.
            NVIC::mask(interrupt);
            NVIC::pend(interrupt);
        });
    }
}

/// Either board. It never looks at DTR, which some monitors do not raise.
pub struct Pico<B: UsbBus + 'static, I, L> {
    name: &'static str,
    usb: &'static Usb<B>,
    interrupt: I,
    led: L,
    /// When the host last took bytes.
    accepted: u64,
}

impl<B: UsbBus, I, L> Pico<B, I, L> {
    /// A board whose `usb` has been started, and is served by `interrupt`.
    pub fn new(name: &'static str, usb: &'static Usb<B>, interrupt: I, led: L) -> Self {
        Self { name, usb, interrupt, led, accepted: 0 }
    }
}

impl<B: UsbBus, I: InterruptNumber, L: OutputPin> Hardware for Pico<B, I, L> {
    fn name(&self) -> &'static str {
        self.name
    }

    /// Waits for a host that is reading, and drops what any other leaves.
    fn send(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let taken = self.usb.with(|usb| match usb.device.state() {
                UsbDeviceState::Configured => usb.port.write(bytes).unwrap_or(0),
                _ => 0,
            });
            let now = cortex::micros();
            match taken {
                Some(taken @ 1..) => (bytes, self.accepted) = (&bytes[taken..], now),
                _ if now > self.accepted + PATIENCE_MICROS => return,
                _ => {}
            }
        }
    }

    fn listen(&mut self) {
        // SAFETY: Critical sections disable all interrupts, so none relies on this one's mask.
        unsafe { NVIC::unmask(self.interrupt) };
    }

    fn set_led(&mut self, on: bool) {
        let _ = self.led.set_state(on.into());
    }

    fn micros(&self) -> u64 {
        cortex::micros()
    }

    fn idle(&mut self) {
        cortex::idle();
    }
}
