//! The model that cargo links in, so that `cargo run` has one ELF to hand to a probe.

use std::{env, fs};

use attnscope_boards::{Board, Firmware};
use attnscope_convert::builtin;
use attnscope_convert::flashable::Flashable;

const IMAGE_VARIABLE: &str = "ATTNSCOPE_IMAGE";

/// The flash image, and the firmware that it fits beside.
pub fn chosen(board: &Board) -> Result<(Vec<u8>, Firmware), String> {
    let (name, bytes) = read(board)?;
    let Flashable { image, needs } =
        Flashable::new(bytes).map_err(|error| format!("{name}: {error:#}"))?;
    let firmware = Firmware::around(needs.kind);
    let fits = board.fits_beside(&firmware, needs);
    fits.map_err(|error| format!("{name}: {error}; {}", error.advice()))?;
    Ok((image, firmware))
}

/// The image's name in messages, and its bytes.
fn read(board: &Board) -> Result<(String, Vec<u8>), String> {
    println!("cargo::rerun-if-env-changed={IMAGE_VARIABLE}");
    let Some(given) = env::var_os(IMAGE_VARIABLE).filter(|path| !path.is_empty()) else {
        return Ok(("the built-in model".into(), builtin::image_for(board)));
    };
    // A build script runs in the board's folder, which is where the user typed the path.
    let path = std::path::absolute(&given).unwrap_or(given.into());
    let name = path.display().to_string();
    println!("cargo::rerun-if-changed={name}");
    let bytes = fs::read(&path)
        .map_err(|error| format!("cannot read {name}, which {IMAGE_VARIABLE} names: {error}"))?;
    Ok((name, bytes))
}
