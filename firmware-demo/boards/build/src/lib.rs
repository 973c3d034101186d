//! The build script that the boards share. It finds out from a board's cargo features which firmware
//! is wanted, and writes its memory map.

#[cfg(feature = "model")]
mod model;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

pub use attnscope_boards::*;

/// Prepares a board's build. In `memory`, `CODE_ORIGIN`, `FLASH_BYTES` and `RAM_BYTES` stand for the
/// board's values, and `LINKED_BYTES` for the flash that the linker may fill. On Arm it is
/// `cortex-m-rt`'s `memory.x`, and must place the section `.model`. On RISC-V it is the whole linker
/// script.
pub fn configure(board: &Board, memory: &str) {
    println!("cargo::rerun-if-changed=build.rs");
    if let Err(error) = generate(board, memory) {
        println!("cargo::error={error}");
    }
}

/// What a build runs, and where it finds that.
struct Build {
    kinds: u8,
    /// It is 0 if the model is linked in.
    model_address: u32,
    model_flash: usize,
    linked: usize,
}

#[cfg(feature = "model")]
fn chosen(board: &Board, out: &Path) -> Result<Build, Box<dyn Error>> {
    let (image, Firmware { kinds, .. }) = model::chosen(board)?;
    fs::write(out.join("model.img"), &image)?;
    Ok(Build { kinds, model_address: 0, model_flash: image.len(), linked: board.flash })
}

#[cfg(not(feature = "model"))]
fn chosen(board: &Board, _: &Path) -> Result<Build, Box<dyn Error>> {
    let features = env::var("CARGO_CFG_FEATURE").unwrap_or_default();
    let is_named = |firmware: &&Firmware| features.split(',').any(|name| name == firmware.name);
    let [firmware] = Vec::from_iter(board.firmware.iter().filter(is_named))[..] else {
        let names = Vec::from_iter(board.firmware.iter().map(|firmware| firmware.name)).join(", ");
        return Err(format!("without the feature model, give one of these: {names}").into());
    };
    Ok(Build {
        kinds: firmware.kinds,
        model_address: board.model_address(firmware),
        model_flash: board.model_flash(firmware),
        linked: firmware.flash,
    })
}

fn generate(board: &Board, memory: &str) -> Result<(), Box<dyn Error>> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let Build { kinds, model_address, model_flash, linked } = chosen(board, &out)?;
    let (model_ram, mark) = (board.model_ram(), Mark::new(model_address, model_flash, kinds));
    let constant = format!(
        "board_runtime::Build {{ kinds: {kinds}, model_address: {model_address:#x}, \
         model_flash: {model_flash}, model_ram: {model_ram}, mark: board_runtime::{mark:?} }}"
    );
    fs::write(out.join("build.rs"), constant)?;

    let memory = memory.replace("CODE_ORIGIN", &format!("{:#x}", board.origin));
    let memory = memory.replace("FLASH_BYTES", &board.flash.to_string());
    let memory = memory.replace("LINKED_BYTES", &linked.to_string());
    let is_arm = board.target.starts_with("thumb");
    let (file, script) = if is_arm { ("memory.x", "link.x") } else { ("board.x", "board.x") };
    fs::write(out.join(file), memory.replace("RAM_BYTES", &board.ram.to_string()))?;
    println!("cargo::rustc-link-search={}", out.display());
    // Here and not in .cargo/config.toml, where a RUSTFLAGS variable would replace them.
    println!("cargo::rustc-link-arg-bins=-T{script}");
    if is_arm {
        println!("cargo::rustc-link-arg-bins=--nmagic");
    }
    Ok(())
}
