//! USB CDC, serviced by its interrupt so that the host is answered during inference.

use core::cell::RefCell;

use attnscope_wire::board::USB_PRODUCT;
use board_runtime::{clock, inbox};
use cortex_m::peripheral::NVIC;
use critical_section::Mutex;
use rp235x_hal::pac::{Interrupt, interrupt};
use rp235x_hal::usb::UsbBus;
use usb_device::bus::UsbBusAllocator;
use usb_device::prelude::*;
use usbd_serial::{SerialPort, USB_CLASS_CDC};

/// A host that takes nothing for this long has no program reading the port.
const PATIENCE_MICROS: u64 = 200_000;

struct Usb {
    device: UsbDevice<'static, UsbBus>,
    port: SerialPort<'static, UsbBus>,
}

static USB: Mutex<RefCell<Option<Usb>>> = Mutex::new(RefCell::new(None));

fn with_usb<T>(action: impl FnOnce(&mut Usb) -> T) -> Option<T> {
    critical_section::with(|section| USB.borrow_ref_mut(section).as_mut().map(action))
}

/// The sending side. It never looks at DTR, which some monitors do not raise.
pub struct Serial {
    /// When the host last took bytes.
    accepted: u64,
}

impl Serial {
    pub fn new(bus: UsbBus) -> Self {
        let bus = cortex_m::singleton!(: UsbBusAllocator<UsbBus> = UsbBusAllocator::new(bus));
        let bus = &*bus.unwrap();
        let port = SerialPort::new(bus);
        let names =
            StringDescriptors::default().manufacturer("attnscope").product("attnscope Pico 2");
        let device = UsbDeviceBuilder::new(bus, UsbVidPid(USB_PRODUCT.0, USB_PRODUCT.1))
            .strings(&[names])
            .and_then(|builder| builder.max_packet_size_0(64))
            .unwrap()
            .device_class(USB_CLASS_CDC)
            .build();
        critical_section::with(|section| USB.replace(section, Some(Usb { device, port })));
        Serial { accepted: 0 }
    }

    pub fn listen(&mut self) {
        // SAFETY: Critical sections disable all interrupts, so none relies on this one's mask.
        unsafe { NVIC::unmask(Interrupt::USBCTRL_IRQ) };
    }

    /// Waits for a host that is reading, and drops what any other leaves.
    pub fn send(&mut self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let taken = with_usb(|usb| match usb.device.state() {
                UsbDeviceState::Configured => usb.port.write(bytes).unwrap_or(0),
                _ => 0,
            });
            let now = clock::micros();
            match taken {
                Some(taken @ 1..) => (bytes, self.accepted) = (&bytes[taken..], now),
                _ if now > self.accepted + PATIENCE_MICROS => return,
                _ => {}
            }
        }
    }
}

#[interrupt]
fn USBCTRL_IRQ() {
    with_usb(|Usb { device, port }| {
        device.poll(&mut [port]);
        // An unread packet would raise this interrupt again at once, so all are read.
        let mut packet = [0; 64];
        while let Ok(count @ 1..) = port.read(&mut packet) {
            packet[..count].iter().for_each(|&byte| inbox::put(Some(byte)));
        }
    });
}
