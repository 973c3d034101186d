//! The demo firmware and a model, joined in one file for a board or its emulator.

mod cargo;
pub mod drive;
mod layout;

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use attnscope_boards::{AN547, BOARDS, Board, Firmware, NUCLEO_F4};
use attnscope_convert::flashable::Flashable;
use attnscope_model::internal::MAGIC;

use crate::checkout::{self, Source, source_of};

/// The variable that names the flash image for a board's build.
pub const IMAGE_VARIABLE: &str = "ATTNSCOPE_IMAGE";

/// Whether a file begins as a flash image does.
pub fn is_image(path: &Path) -> bool {
    let mut start = [0; MAGIC.len()];
    fs::File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == MAGIC
}

/// Reads a flash image that is whole, and no larger than a board can hold.
pub fn read_image(path: &Path) -> Result<Vec<u8>> {
    let read = || -> Result<_> {
        let (file, mut bytes) = (fs::File::open(path)?, Vec::new());
        let (size, limit) = (
            file.metadata()?.len(),
            BOARDS.iter().map(|board| board.flash as u64).fold(0, u64::max),
        );
        if size > limit {
            bail!(
                "it has {size} bytes, and the largest board has {limit} of flash; make an image with `attnscope pack --vocab N`"
            );
        }
        file.take(limit).read_to_end(&mut bytes)?;
        Flashable::new(bytes.clone())?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// The board that `--board` names.
pub fn board(name: &str) -> Option<&'static Board> {
    BOARDS.iter().find(|board| board.folder == name)
}

/// The board to emulate with a `model`: the one `named`, or else the smaller that it fits of the two
/// that have an FPU.
pub fn choose_board(
    named: Option<&'static Board>,
    model: Option<&Flashable>,
) -> Result<&'static Board> {
    let Some(&Flashable { needs, .. }) = model else { return Ok(named.unwrap_or(&NUCLEO_F4)) };
    let board = named.unwrap_or(if NUCLEO_F4.fits(needs).is_ok() { &NUCLEO_F4 } else { &AN547 });
    board.fits(needs).context(match named {
        Some(_) => "name a larger --board, or make the image smaller",
        None => {
            "no emulated board is large enough; use --store int8, or pack with a smaller --vocab"
        }
    })?;
    Ok(board)
}

/// The file that puts the firmware and a `model` on a board. `say` is told before anything is built.
pub fn join(board: &Board, model: &Flashable, say: impl FnOnce(&str)) -> Result<Vec<u8>> {
    board.fits(model.needs).map_err(|error| anyhow!("{error}; {}", error.advice()))?;
    let firmware = board.firmware_for(model.needs.kind);
    let prebuilt = prebuilt(board, firmware, say)?;
    layout::file(board, firmware, &prebuilt, &model.image)
        .with_context(|| format!("the firmware for the {} is damaged", board.name))
}

/// The firmware alone, from the installed files or else from a checkout.
fn prebuilt(board: &Board, firmware: &Firmware, say: impl FnOnce(&str)) -> Result<Vec<u8>> {
    let extension = board.format.prebuilt_extension();
    match source_of(&format!("firmware/{}-{}.{extension}", board.folder, firmware.name))? {
        Source::Installed(path) => {
            let bytes =
                fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
            ensure!(
                layout::has_mark(&bytes, board, firmware),
                "{} is damaged, or is from another version of attnscope; install it again",
                path.display()
            );
            Ok(bytes)
        }
        Source::Checkout(top) => {
            say(&format!("Building the firmware for the {} in {}", board.name, top.display()));
            cargo::build(&top.join(checkout::BOARDS), board, firmware)
        }
    }
}
