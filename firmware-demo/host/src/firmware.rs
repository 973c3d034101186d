//! Builds the demo firmware from the checkout that this program was built in.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use attnscope_boards::{AN547, BOARDS, Board, NUCLEO_F4, Needs};
use attnscope_convert::source::Costs;
use attnscope_convert::{open, packer};
use attnscope_model::Image;
use attnscope_model::internal::MAGIC;

use crate::checkout;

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
        needs(&bytes)?;
        Ok(bytes)
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

/// The flash and RAM that the demo needs with the image of a text model or a network.
fn needs(image: &[u8]) -> Result<Needs> {
    match open::holds_network(image) {
        true => Ok(Costs::of(&open::stored(image.to_vec())?).in_demo()),
        false => packer::needs(&Image::parse(&open::text(image.to_vec())?.bytes)?),
    }
}

/// The emulated board that `--board` names.
pub fn emulated_board(name: &str) -> Option<&'static Board> {
    BOARDS.iter().find(|board| board.emulated && board.folder == name)
}

/// The board to emulate with a flash `image`: the one `named`, or else the smaller that it fits of
/// the two that have an FPU.
pub fn choose_board(named: Option<&'static Board>, image: Option<&[u8]>) -> Result<&'static Board> {
    let Some(image) = image else { return Ok(named.unwrap_or(&NUCLEO_F4)) };
    let needs = needs(image)?;
    let board = named.unwrap_or(if NUCLEO_F4.fits(needs).is_ok() { &NUCLEO_F4 } else { &AN547 });
    board.fits(needs).context(match named {
        Some(_) => "name a larger --board, or make the image smaller",
        None => {
            "no emulated board is large enough; use --store int8, or pack with a smaller --vocab"
        }
    })?;
    Ok(board)
}

/// Runs `cargo build --release` in a board's folder, and gives the ELF.
///
/// `image` is the flash image to link, in place of the built-in model's.
pub fn build(board: &Board, image: Option<&Path>) -> Result<PathBuf> {
    let folder = folder(board)?;
    check_target(board, &folder)?;
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(["build", "--release", "--message-format=json-render-diagnostics"]);
    // These were meant for the PC, and would override the board's own configuration.
    for variable in ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_BUILD_TARGET", IMAGE_VARIABLE] {
        cargo.env_remove(variable);
    }
    if let Some(image) = image {
        cargo.env(IMAGE_VARIABLE, std::path::absolute(image)?);
    }
    let built = cargo.current_dir(&folder).stderr(Stdio::inherit()).output();
    let built = built.context("cannot run cargo; install Rust, or name an ELF after --emulate")?;
    ensure!(built.status.success(), "the firmware in {} did not build", folder.display());
    let messages = serde_json::Deserializer::from_slice(&built.stdout).into_iter();
    let executables = messages
        .map_while(Result::ok)
        .filter_map(|message: serde_json::Value| message["executable"].as_str().map(PathBuf::from));
    executables.last().context("cargo built no firmware")
}

fn folder(board: &Board) -> Result<PathBuf> {
    checkout::in_boards(board.folder).with_context(|| {
        format!(
            "there is no checkout to build the firmware in; name an ELF, as in `attnscope live \
             --emulate FILE`, which `cargo build --release` makes in firmware-demo/boards/{}",
            board.folder
        )
    })
}

/// Without this check, a missing target is a page of errors about `core`.
fn check_target(board: &Board, folder: &Path) -> Result<()> {
    let mut rustc = Command::new("rustc");
    rustc.args(["--print", "target-libdir", "--target", board.target]).current_dir(folder);
    let Ok(printed) = rustc.output() else { return Ok(()) };
    ensure!(
        Path::new(String::from_utf8_lossy(&printed.stdout).trim()).is_dir(),
        "the {} needs a Rust target that is not installed; run `rustup target add {}`",
        board.name,
        board.target
    );
    Ok(())
}
