//! The USB drive by which a board takes a program.
//!
//! It is no real disk. The board flashes each block as it comes, and the drive goes away with the last
//! one, so a file must be written in place and in order, and nothing can be asked of it afterwards.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::Path;
use std::thread;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use attnscope_boards::{BOARDS, Board, Format, NUCLEO_F4};

const BLOCK: usize = 512;

/// A system takes a moment to notice that a drive has gone.
const PATIENCE: Duration = Duration::from_secs(3);
const LOOKS: u32 = 30;

/// A drive, as the files that it shows describe it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Drive {
    /// Whose it is, if it says so.
    board: Option<&'static Board>,
}

impl Drive {
    /// The drive that `folder` is, if it is one.
    pub fn at(folder: &Path) -> Option<Self> {
        if let Ok(info) = fs::read(folder.join("INFO_UF2.TXT")) {
            let info = String::from_utf8_lossy(&info);
            let id = info.lines().find_map(|line| line.strip_prefix("Board-ID:")).map(str::trim);
            let has_it = |board: &&Board| matches!(board.format, Format::Uf2 { drive, .. } if id == Some(drive));
            return Some(Self { board: BOARDS.iter().find(has_it) });
        }
        folder.join("MBED.HTM").is_file().then_some(Self { board: Some(&NUCLEO_F4) })
    }

    /// Fails if it would pass over a file for `board`, as a boot ROM does in silence, or misread it.
    pub fn check(self, board: &Board) -> Result<()> {
        match self.board {
            Some(own) if own.format != board.format => {
                bail!("it is the drive of a {}; give --board {}", own.name, own.folder)
            }
            None if !matches!(board.format, Format::Uf2 { .. }) => bail!("it takes only UF2 files"),
            _ => Ok(()),
        }
    }
}

/// Writes a file on a drive.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let is_gone = || {
        (0..LOOKS).any(|_| {
            thread::sleep(PATIENCE / LOOKS);
            !path.exists()
        })
    };
    let sent = File::create(path).and_then(|file| send(&file, bytes, || file.sync_all(), is_gone));
    // The cause is kept as text, since a broken pipe would pass for a reader that has had enough.
    sent.map_err(|error| anyhow!("cannot write {}: {error}", path.display()))
}

fn send(
    mut file: impl Write,
    bytes: &[u8],
    sync: impl FnOnce() -> io::Result<()>,
    is_gone: impl FnOnce() -> bool,
) -> io::Result<()> {
    let is_full = |error: &io::Error| error.kind() == ErrorKind::StorageFull;
    let (most, last) = bytes.split_at(bytes.len().saturating_sub(BLOCK));
    file.write_all(most)?;
    match file.write_all(last) {
        // The board may restart before it has answered.
        Err(error) if is_full(&error) || !is_gone() => Err(error),
        Err(_) => Ok(()),
        // Only now may the blocks be leaving the system's cache. What it writes after them finds no drive.
        Ok(()) => sync().or_else(|error| if is_full(&error) { Err(error) } else { Ok(()) }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends four blocks to a drive that fails after `room` bytes.
    fn sent(room: usize, sync: ErrorKind, is_gone: bool) -> Result<(), ErrorKind> {
        let (bytes, mut flash) = ([7; 4 * BLOCK], vec![0; room]);
        let outcome = send(&mut flash[..], &bytes, || Err(sync.into()), || is_gone);
        assert_eq!(flash, bytes[..room]);
        outcome.map_err(|error| error.kind())
    }

    #[test]
    fn a_drive_may_vanish_with_the_last_block_and_no_sooner() {
        assert_eq!(sent(4 * BLOCK, ErrorKind::Other, false), Ok(()));
        assert_eq!(sent(3 * BLOCK, ErrorKind::Other, true), Ok(()));
        assert_eq!(sent(3 * BLOCK, ErrorKind::Other, false), Err(ErrorKind::WriteZero));
        assert_eq!(sent(3 * BLOCK - 1, ErrorKind::Other, true), Err(ErrorKind::WriteZero));
        assert_eq!(sent(4 * BLOCK, ErrorKind::StorageFull, true), Err(ErrorKind::StorageFull));
    }
}
