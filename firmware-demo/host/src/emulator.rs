//! A board in an emulator: QEMU or, for the Pico, rp2040js.
//!
//! The emulator runs in a pseudo-terminal that this process holds. However this process ends, even
//! when it is killed, the system hangs that terminal up and the emulator exits. The serial port is a
//! loopback connection, since QEMU's standard streams do not carry binary data on Windows.

mod program;

use std::io::{ErrorKind, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use attnscope_boards::Emulator::{Qemu, Rp2040js};
use attnscope_boards::Machine;
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use tempfile::{NamedTempFile, TempPath};

use self::program::Program;
use crate::checkout::{self, Source, source_of};
use crate::line::{Emulation, Heard, Line, POLL, read_some};

/// Checks that the machine's emulator is installed. rp2040js installs itself, given Node.js.
pub fn check_installed(machine: &Machine) -> Result<()> {
    match machine.emulator {
        Qemu { program, package, .. } => {
            Command::new(program).arg("--version").output().map(drop).map_err(|error| {
                anyhow!(
                    "cannot run {program}: {error}; install QEMU and put it on the PATH: `sudo apt \
                     install {package}`, `brew install qemu` or `winget install qemu`"
                )
            })
        }
        Rp2040js => {
            let mut node = Command::new("node");
            node.arg(pico_script()?).arg("--install").stdin(Stdio::null());
            let status = node.status().map_err(|error| {
                anyhow!(
                    "cannot run node, in which rp2040js emulates the Pico: {error}; install Node.js: \
                     `sudo apt install nodejs npm`, `brew install node` or `winget install OpenJS.NodeJS`"
                )
            })?;
            ensure!(status.success(), "npm did not install rp2040js, which emulates the Pico");
            Ok(())
        }
    }
}

fn pico_script() -> Result<PathBuf> {
    const SCRIPT: &str = "emulator/run.js";
    Ok(match source_of(SCRIPT)? {
        Source::Installed(script) => script,
        Source::Checkout(top) => top.join(checkout::BOARDS).join("pico").join(SCRIPT),
    })
}

/// The command that runs the program in `file`, and connects its serial port to `port`.
fn command(program: &Program, file: &Path, port: SocketAddr) -> Result<CommandBuilder> {
    let mut command;
    match program.machine.emulator {
        Qemu { program: qemu, flags, .. } => {
            command = CommandBuilder::new(qemu);
            command.args(flags);
            command.args(["-serial", &format!("tcp:{port},nodelay=on")]);
            command.args(program.is_demo.then_some(["-icount", "shift=0"]).iter().flatten());
            command.args(["-display", "none", "-monitor", "none", "-nic", "none", "-kernel"]);
        }
        Rp2040js => {
            command = CommandBuilder::new("node");
            command.arg(pico_script()?);
            command.args(["--connect", &port.port().to_string()]);
            command.args(program.is_demo.then_some("--count"));
        }
    }
    command.arg(std::path::absolute(file)?);
    Ok(command)
}

/// A running emulator, which ends with this value.
pub struct Emulator {
    program: Program,
    process: Box<dyn Child + Send + Sync>,
    _terminal: Box<dyn MasterPty + Send>,
    printed: mpsc::Receiver<Vec<u8>>,
    listener: TcpListener,
    serial: Option<TcpStream>,
    /// The file that it boots, if that was written only for it.
    temporary: Option<TempPath>,
}

impl Emulator {
    /// Boots an ELF, a UF2 or a Nucleo's raw `file` on the machine that it is linked for.
    pub fn start(file: &Path) -> Result<Self> {
        let program = Program::read(file)?;
        let name = program.machine.emulator.name();
        check_installed(program.machine)?;
        Emulator::spawn(program, file).with_context(|| format!("cannot start {name}"))
    }

    /// Boots what such a file would hold.
    pub fn start_with(contents: &[u8]) -> Result<Self> {
        let written = NamedTempFile::with_prefix("attnscope-")
            .and_then(|mut file| file.write_all(contents).map(|()| file.into_temp_path()));
        let file = written.context("cannot write the firmware to a temporary file")?;
        let mut emulator = Self::start(&file)?;
        emulator.temporary = Some(file);
        Ok(emulator)
    }

    fn spawn(program: Program, file: &Path) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let command = command(&program, file, listener.local_addr()?)?;

        let terminal = native_pty_system().openpty(PtySize::default())?;
        let printed = drain(terminal.master.try_clone_reader()?, terminal.master.take_writer()?);
        let process = terminal.slave.spawn_command(command)?;
        Ok(Emulator {
            program,
            process,
            _terminal: terminal.master,
            printed,
            listener,
            serial: None,
            temporary: None,
        })
    }

    /// How it ended: cleanly, as when firmware powers the machine off, or with an error.
    fn outcome(&mut self) -> Result<Heard> {
        let status = self.process.wait()?;
        if status.success() {
            return Ok(Heard::Ended);
        }
        let last_words = std::iter::from_fn(|| self.printed.recv_timeout(POLL * 10).ok());
        let printed: Vec<u8> = last_words.flatten().collect();
        let printed = String::from_utf8_lossy(&printed);
        // A crash is one line of cause, then the registers.
        let name = self.program.machine.emulator.name();
        let cause = printed.lines().rfind(|line| line.starts_with(&name.to_lowercase()));
        bail!("{name} stopped ({status}) {}", cause.unwrap_or_default())
    }
}

/// Keeps the start of what the emulator prints, and never lets it block on a full terminal.
fn drain(
    mut terminal: Box<dyn Read + Send>,
    mut keyboard: Box<dyn Write + Send>,
) -> mpsc::Receiver<Vec<u8>> {
    let (keep, printed) = mpsc::sync_channel(256);
    thread::spawn(move || {
        while let Some(bytes) = read_some(&mut terminal) {
            // A Windows console starts nothing until it is told where the cursor is.
            if bytes.windows(4).any(|window| window == b"\x1b[6n") {
                let _ = keyboard.write_all(b"\x1b[1;1R");
            }
            let _ = keep.try_send(bytes);
        }
    });
    printed
}

impl Line for Emulator {
    fn listen(&mut self) -> Result<Heard> {
        if let Some(serial) = &mut self.serial {
            let Some(bytes) = read_some(serial) else { return self.outcome() };
            // A program that speaks has been loaded, and a kill now leaves no file behind.
            self.temporary.take_if(|_| !bytes.is_empty());
            return Ok(Heard::Bytes(bytes));
        }
        let has_exited = self.process.try_wait()?.is_some();
        match self.listener.accept() {
            Ok((serial, _)) => {
                serial.set_nonblocking(false)?;
                serial.set_nodelay(true)?;
                serial.set_read_timeout(Some(POLL))?;
                // Firmware that never reads would otherwise block the greeting in the end.
                serial.set_write_timeout(Some(Duration::from_millis(100)))?;
                self.serial = Some(serial);
            }
            Err(_) if has_exited => return self.outcome(),
            Err(error) if error.kind() == ErrorKind::WouldBlock => thread::sleep(POLL),
            Err(error) => return Err(error).context("the emulator's serial port did not connect"),
        }
        Ok(Heard::Bytes(Vec::new()))
    }

    fn say(&mut self, bytes: &[u8]) {
        if let Some(serial) = &mut self.serial {
            let _ = serial.write_all(bytes);
        }
    }

    fn name(&self) -> String {
        let Machine { name, emulator, .. } = self.program.machine;
        format!("the {name} in {}", emulator.name())
    }

    fn advice(&self) -> &'static str {
        self.program.machine.advice
    }

    fn emulation(&self) -> Option<Emulation> {
        let Program { machine, is_demo } = self.program;
        Some(Emulation { emulator: machine.emulator.name(), counts_instructions: is_demo })
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        // Once it has been waited for, its process id may be another's.
        if let Ok(None) = self.process.try_wait() {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
    }
}
