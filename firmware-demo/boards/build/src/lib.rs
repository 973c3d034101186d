//! The build script that the boards share: it picks the flash image, checks that it fits, sizes the
//! model's static memory, and writes the memory map.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

pub use attnscope_boards::*;
use attnscope_convert::source::Costs;
use attnscope_convert::{builtin, open};
use attnscope_model::Image;
use attnscope_model::internal::format::Detail;

const IMAGE_VARIABLE: &str = "ATTNSCOPE_IMAGE";

/// Prepares a board's build. In `memory`, `CODE_ORIGIN`, `FLASH_BYTES` and `RAM_BYTES` stand for the
/// board's values. On Arm it is `cortex-m-rt`'s `memory.x`, and must place the section `.model`. On
/// RISC-V it is the whole linker script.
pub fn configure(board: &Board, memory: &str) {
    println!("cargo::rerun-if-env-changed={IMAGE_VARIABLE}");
    if let Err(error) = generate(board, memory) {
        println!("cargo::error={error}");
    }
}

/// What the firmware needs to know of an image.
struct Contents {
    /// An expression for the function that opens it. What that does not name stays out of flash.
    program: String,
    image: Vec<u8>,
    /// The `f32`s of its arena.
    words: usize,
    /// How to make it smaller.
    advice: &'static str,
}

impl Contents {
    fn of(bytes: Vec<u8>) -> Result<Self, Box<dyn Error>> {
        if !open::holds_network(&bytes) {
            let bytes = open::text(bytes)?.bytes;
            let text = Image::parse(&bytes)?;
            let numbers = if text.has_integers() { "integers" } else { "floats" };
            return Ok(Self {
                program: format!("TextProgram::{numbers}"),
                image: text.bytes().to_vec(),
                words: text.plan()?.board_words(),
                advice: "pack it with --store int8, a smaller --vocab or fewer --tokens",
            });
        }
        let network = open::stored(bytes)?;
        let operators = network.operators(Detail::Stages).into_iter();
        let operators =
            String::from_iter(operators.map(|it| format!("&Operator::{}, ", it.name())));
        Ok(Self {
            program: format!(
                "|image: &'static [u8], arena: &'static mut [f32]| NetworkProgram::new(image, &[{operators}], arena)"
            ),
            image: network.network().bytes().to_vec(),
            words: Costs::of(&network).demo_words(),
            advice: "convert it with --store int8, or with shorter windows",
        })
    }
}

fn generate(board: &Board, memory: &str) -> Result<(), Box<dyn Error>> {
    let (name, bytes) = chosen_image(board)?;
    let Contents { program, image, words, advice } =
        Contents::of(bytes).map_err(|error| format!("{name}: {error:#}"))?;
    let length = image.len();
    let needs = Needs::new(length, words * size_of::<f32>());
    board.fits(needs).map_err(|error| format!("{name}: {error}; {advice}"))?;
    let copied = if board.has_room_for_a_copy(needs) { length } else { 0 };

    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("model.img"), image)?;
    fs::write(out.join("program.rs"), format!("{{ use board_runtime::app::*; {program} }}"))?;
    println!("cargo::rustc-env=MODEL_SYMBOL={MODEL_SYMBOL}");
    println!("cargo::rustc-env=ARENA_WORDS={words}");
    println!("cargo::rustc-env=IMAGE_BYTES={length}");
    println!("cargo::rustc-env=COPIED_BYTES={copied}");

    let memory = memory.replace("CODE_ORIGIN", &format!("{:#x}", board.origin));
    let memory = memory.replace("FLASH_BYTES", &board.flash.to_string());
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

/// The image's name in messages, and its bytes.
fn chosen_image(board: &Board) -> Result<(String, Vec<u8>), String> {
    let Some(given) = env::var_os(IMAGE_VARIABLE).filter(|path| !path.is_empty()) else {
        let image = if board.prefers_integers { builtin::image_int8() } else { builtin::image() };
        return Ok(("the built-in model".into(), image));
    };
    // A build script runs in the board's folder, which is where the user typed the path.
    let path = std::path::absolute(&given).unwrap_or(given.into());
    let name = path.display().to_string();
    println!("cargo::rerun-if-changed={name}");
    let bytes = fs::read(&path)
        .map_err(|error| format!("cannot read {name}, which {IMAGE_VARIABLE} names: {error}"))?;
    Ok((name, bytes))
}
