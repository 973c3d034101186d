//! A board's serial port: finding it, opening it, and opening it again when it comes back.

use std::io::{ErrorKind, Write};
use std::thread;

use anyhow::{Context, Result, anyhow, bail};
use attnscope_boards::{BOARDS, ESPRESSIF};
use serialport::{SerialPort, SerialPortInfo, SerialPortType, UsbPortInfo};

use crate::line::{Heard, Line, POLL, read_some};

/// A serial port that outlasts being unplugged.
pub struct Port {
    path: String,
    baud: u32,
    /// What finds the device again if it comes back under another name.
    identity: Option<UsbPortInfo>,
    open: Option<Box<dyn SerialPort>>,
}

impl Port {
    /// Opens the port at `path`.
    pub fn open(path: &str, baud: u32) -> Result<Self> {
        let listed = usb_ports().into_iter().find(|(name, _)| name == path);
        let identity = listed.map(|(_, usb)| usb).filter(|usb| usb.serial_number.is_some());
        let open = connect(path, baud, identity.as_ref());
        let open = open.map_err(|error| anyhow!(explain(path, &error)))?;
        Ok(Port { path: path.to_owned(), baud, identity, open: Some(open) })
    }

    /// Opens the one demo board that is plugged in, or lists the candidates.
    pub fn find(baud: u32) -> Result<Self> {
        let ports = serialport::available_ports()
            .context("cannot list the serial ports; name the board's with --port")?;
        Port::open(&choose(&ports)?, baud)
    }

    fn reopen(&mut self) {
        if let Some(identity) = &self.identity {
            let Some(path) = find_again(identity, &self.path, usb_ports()) else { return };
            self.path = path;
        }
        self.open = connect(&self.path, self.baud, self.identity.as_ref()).ok();
    }
}

/// The name under which a device is among `ports`. It may have several, so the old name comes first.
fn find_again(
    identity: &UsbPortInfo,
    old: &str,
    ports: Vec<(String, UsbPortInfo)>,
) -> Option<String> {
    // On Windows the product's name ends in the port's, such as "(COM7)", and so changes with it.
    let ids = |usb: &UsbPortInfo| (usb.vid, usb.pid, usb.serial_number.clone());
    let own = ports.into_iter().filter(|(_, usb)| ids(usb) == ids(identity));
    own.map(|(path, _)| path).min_by_key(|path| path != old)
}

impl Line for Port {
    fn listen(&mut self) -> Result<Heard> {
        if self.open.is_none() {
            thread::sleep(POLL * 8);
            self.reopen();
        }
        if let Some(bytes) = self.open.as_mut().and_then(read_some) {
            return Ok(Heard::Bytes(bytes));
        }
        self.open = None;
        Ok(Heard::Unplugged(format!("{} went away; plug the board in again", self.path)))
    }

    fn say(&mut self, bytes: &[u8]) {
        if let Some(port) = &mut self.open {
            // A write may have to wait for the line: 11 bytes a millisecond at 115200 baud.
            let _ = port.set_timeout(POLL * 30);
            let _ = bytes.chunks(1024).try_for_each(|chunk| port.write_all(chunk));
            let _ = port.set_timeout(POLL);
        }
    }

    fn name(&self) -> String {
        self.path.clone()
    }

    fn advice(&self) -> &'static str {
        "check that this is the board's port, that it is flashed, and --baud; then press its reset"
    }
}

fn connect(
    path: &str,
    baud: u32,
    identity: Option<&UsbPortInfo>,
) -> serialport::Result<Box<dyn SerialPort>> {
    let mut port = serialport::new(path, baud).timeout(POLL).open()?;
    if wants_dtr(identity) {
        // Some drivers pass DTR on only with RTS. A pseudo-terminal has neither, and fails.
        let _ =
            port.write_data_terminal_ready(true).and_then(|()| port.write_request_to_send(true));
    }
    Ok(port)
}

/// Windows leaves DTR low, and a Pico SDK program sends nothing until it is high. An ESP32's own port
/// does not need it, and takes the two lines as requests for a reset and for its boot loader.
fn wants_dtr(identity: Option<&UsbPortInfo>) -> bool {
    identity.is_none_or(|usb| usb.vid != ESPRESSIF)
}

fn explain(path: &str, error: &serialport::Error) -> String {
    let advice = match error.kind() {
        serialport::ErrorKind::Io(ErrorKind::NotFound) => {
            "plug the board in, or leave out --port to have it found"
        }
        serialport::ErrorKind::Io(ErrorKind::PermissionDenied) if cfg!(target_os = "linux") => {
            "join the group that owns it with `sudo usermod -aG dialout $USER` (`uucp` on Arch), \
             and log in again"
        }
        serialport::ErrorKind::Io(ErrorKind::PermissionDenied)
        | serialport::ErrorKind::NoDevice => {
            "check that the board is plugged in, and close any serial monitor that holds the port"
        }
        _ => "check that it is a serial port; a recording is opened with --replay",
    };
    format!("cannot open {path}: {error}; {advice}")
}

/// macOS lists each device twice, and opening its `tty.` name waits for a modem's carrier.
fn is_dial_in(port: &SerialPortInfo) -> bool {
    port.port_name.starts_with("/dev/tty.")
}

fn usb(port: &SerialPortInfo) -> Option<&UsbPortInfo> {
    match &port.port_type {
        SerialPortType::UsbPort(usb) => Some(usb),
        _ => None,
    }
}

fn usb_ports() -> Vec<(String, UsbPortInfo)> {
    let ports = serialport::available_ports().unwrap_or_default();
    let ports = ports.iter().filter(|port| !is_dial_in(port));
    ports.filter_map(|port| Some((port.port_name.clone(), usb(port)?.clone()))).collect()
}

fn is_demo_board(usb: &UsbPortInfo) -> bool {
    BOARDS.iter().any(|board| board.usb.contains(&(usb.vid, usb.pid)))
}

/// Only a known board is opened unasked, since greeting it writes to the port.
fn choose(ports: &[SerialPortInfo]) -> Result<String> {
    let mut ports: Vec<_> = ports.iter().filter(|port| !is_dial_in(port)).collect();
    ports.sort_by_key(|port| (usb(port).is_none(), &port.port_name));
    let boards: Vec<_> = ports.iter().filter(|port| usb(port).is_some_and(is_demo_board)).collect();
    let list = ports.iter().map(|port| {
        let product = usb(port).and_then(|usb| usb.product.as_deref()).unwrap_or_default();
        format!("\n  {}  {product}", port.port_name).trim_end().to_owned()
    });
    let list: String = list.collect();
    match boards[..] {
        [board] => Ok(board.port_name.clone()),
        [] if ports.is_empty() => bail!(
            "there is no serial port; plug a board in with a data cable, or run one in QEMU with \
             `attnscope live --emulate`"
        ),
        [] => bail!(
            "no demo board is plugged in; run one in QEMU with `attnscope live --emulate`, or \
             name one of these with --port:{list}"
        ),
        _ => bail!("{} boards are plugged in; name one with --port:{list}", boards.len()),
    }
}

#[cfg(test)]
mod tests {
    use attnscope_boards::USB_PRODUCT;

    use super::*;

    fn listed(name: &str, (vid, pid): (u16, u16)) -> SerialPortInfo {
        let product = Some("Gadget".to_owned());
        let usb = UsbPortInfo { vid, pid, serial_number: None, manufacturer: None, product };
        SerialPortInfo { port_name: name.into(), port_type: SerialPortType::UsbPort(usb) }
    }

    const NUCLEO: (u16, u16) = (0x0483, 0x374b);
    const ADAPTER: (u16, u16) = (0x0403, 0x6001);

    #[test]
    fn the_one_board_is_chosen_by_its_callout_name() {
        let ports = [
            listed("/dev/tty.usbmodem1", NUCLEO),
            listed("/dev/cu.usbserial", ADAPTER),
            listed("/dev/cu.usbmodem1", NUCLEO),
        ];
        assert_eq!(choose(&ports).unwrap(), "/dev/cu.usbmodem1");
    }

    #[test]
    fn otherwise_the_candidates_are_listed() {
        let refusal = |ports: &[_]| choose(ports).unwrap_err().to_string();
        assert!(refusal(&[]).contains("--emulate"));
        assert!(refusal(&[listed("COM3", ADAPTER)]).ends_with("--port:\n  COM3  Gadget"));
        assert_eq!(
            refusal(&[listed("COM5", USB_PRODUCT), listed("COM4", NUCLEO)]),
            "2 boards are plugged in; name one with --port:\n  COM4  Gadget\n  COM5  Gadget"
        );
    }

    fn device((vid, pid): (u16, u16), serial_number: &str) -> UsbPortInfo {
        let serial_number = Some(serial_number.to_owned());
        UsbPortInfo { vid, pid, serial_number, manufacturer: None, product: None }
    }

    #[test]
    fn a_board_is_found_again_by_its_serial_number() {
        let (ours, other) = (device(USB_PRODUCT, "E660"), device(USB_PRODUCT, "E661"));
        let ports = vec![("COM3".to_owned(), other), ("COM7".to_owned(), ours.clone())];
        assert_eq!(find_again(&ours, "COM3", ports[..1].to_vec()), None);
        assert_eq!(find_again(&ours, "COM3", ports).unwrap(), "COM7");
    }

    #[test]
    fn a_board_is_found_again_when_windows_renames_it() {
        let on = |port| UsbPortInfo {
            product: Some(format!("USB Serial Device ({port})")),
            ..device(USB_PRODUCT, "E660")
        };
        let ports = vec![("COM4".into(), device(ADAPTER, "E660")), ("COM7".into(), on("COM7"))];
        assert_eq!(find_again(&on("COM3"), "COM3", ports).unwrap(), "COM7");
    }

    #[test]
    fn dtr_is_raised_for_all_but_an_esp32() {
        assert!(wants_dtr(None) && wants_dtr(Some(&device(USB_PRODUCT, "1"))));
        assert!(!wants_dtr(Some(&device((ESPRESSIF, 0x1001), "1"))));
    }

    #[test]
    fn a_denied_permission_says_what_to_do() {
        let denied = std::io::Error::from(ErrorKind::PermissionDenied).into();
        let advice =
            if cfg!(target_os = "linux") { "usermod -aG dialout" } else { "serial monitor" };
        assert!(explain("/dev/ttyACM0", &denied).contains(advice));
    }
}
