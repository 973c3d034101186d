//! `attnscope pack`: a model as a flash image, and what it needs on each board.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result};
use attnscope_boards::BOARDS;
use attnscope_convert::pack::MAX_ERROR;
use attnscope_convert::packer::{Packer, needs, refuse_saturation};
use attnscope_engine::files::{model_files, read_text};
use attnscope_engine::text::{counted, safe};
use attnscope_host::firmware::{is_image, read_image};
use attnscope_model::Image;

use super::convert::share;
use super::flags::FileFlags;
use super::flash::ForBoard;
use super::output::{Binary, Force, usage};
use super::progress::locate_model;

/// The longest file to calibrate on. Only its first few thousand tokens are used.
const MAX_CALIBRATION: u64 = 16 << 20;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A model with a WordPiece or BPE tokenizer: builtin, an alias such as stories, a hub id, a folder or a .bin of llama2.c
    #[arg(long, short, value_name = "MODEL")]
    model: String,
    #[command(flatten)]
    files: FileFlags,
    /// Keep N pieces in all: the special and single-character ones, then the lowest ids that a board can read
    #[arg(long, value_name = "N")]
    vocab: Option<usize>,
    /// The most tokens in a text, which sets the RAM needed [default: 32 for an encoder, 64 for a decoder]
    #[arg(long, value_name = "N")]
    tokens: Option<usize>,
    /// The type in which the weights are kept
    #[arg(long, value_enum, default_value_t)]
    store: Store,
    /// For int8: texts like those that the model will read, one on each line [default: a decoder's own, or built-in sentences]
    #[arg(long, value_name = "FILE")]
    calibrate: Option<PathBuf>,
    /// For int8: the share of predictions that may change, above which nothing is written [default: 10%]
    #[arg(long, value_name = "SHARE", value_parser = share)]
    max_error: Option<f64>,
    #[command(flatten)]
    board: ForBoard,
    /// The image to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
enum Store {
    /// Half precision; the arithmetic is f32
    #[default]
    F16,
    /// 8-bit integers; the whole pass runs in integers, for chips with no FPU
    Int8,
}

impl Args {
    fn changes_the_model(&self) -> bool {
        let is_resized = self.vocab.is_some() || self.tokens.is_some();
        let has_files = self.files.tokenizer.is_some() || !self.files.ignore.is_empty();
        is_resized || has_files || self.store != Store::default()
    }
}

pub fn run(mut args: Args) -> Result<()> {
    if (args.calibrate.is_some() || args.max_error.is_some()) && args.store != Store::Int8 {
        return Err(usage("--calibrate and --max-error go with --store int8"));
    }
    let flash = args.board.check(&mut args.output)?;
    let output = Binary::new(&args.output, args.force)?;
    output.protect(args.calibrate.iter().chain(&args.files.tokenizer))?;
    let text = args.calibrate.as_ref().map(|path| read_text(path, MAX_CALIBRATION)).transpose()?;
    let failure = || format!("cannot pack {}", args.model);
    let folder = locate_model(&args.model).with_context(failure)?;
    output.protect(folder.as_deref().map(model_files).unwrap_or_default())?;
    let out: &mut dyn Write =
        if output == Binary::Stdout { &mut io::stderr() } else { &mut io::stdout() };
    if let (Some(flash), Some(image)) = (&flash, folder.as_deref().filter(|it| is_image(it))) {
        if args.changes_the_model() {
            return Err(usage("an image stays as it was packed; give only --board and -o"));
        }
        let next_step = flash.write(&read_image(image)?, output)?;
        return Ok(writeln!(
            out,
            "Wrote {}.\n\n{next_step}",
            safe(&args.output.to_string_lossy())
        )?);
    }
    let packer = Packer::open(&args.model, folder.as_deref(), &(&args.files).into(), args.tokens)
        .with_context(failure)?;
    let packer = if args.store == Store::Int8 {
        packer.in_int8(text, args.max_error.unwrap_or(MAX_ERROR))
    } else {
        packer
    };
    let (bytes, rounding) = packer.pack(args.vocab).with_context(failure)?;
    let image = Image::parse(&bytes)?;
    refuse_saturation(&image).with_context(failure)?;
    let (needs, trimming) = (needs(&image)?, packer.trimming(&image).with_context(failure)?);
    let next_step = match &flash {
        Some(flash) => Some(flash.write(&bytes, output).with_context(failure)?),
        None => output.write(|out| Ok(out.write_all(&bytes)?)).map(|()| None)?,
    };

    let config = image.config();
    writeln!(
        out,
        "{}: {}, {} of {} pieces, up to {}, {} KiB\n",
        safe(&args.output.to_string_lossy()),
        image.name(),
        config.vocab,
        packer.pieces(),
        counted(config.positions, "token"),
        kib(bytes.len()),
    )?;
    rounding.iter().try_for_each(|rounding| writeln!(out, "{rounding}\n"))?;
    trimming.iter().try_for_each(|trimming| writeln!(out, "{trimming}\n"))?;
    if let Some(next_step) = next_step {
        return Ok(writeln!(out, "{next_step}")?);
    }
    writeln!(out, "{:<13}{:>20}{:>20}", "with firmware", "flash, KiB", "RAM, KiB")?;
    for board in BOARDS {
        let of = |needed, available| format!("{} of {}", kib(needed), kib(available));
        let [flash, ram] = board.used_by(needs);
        let (flash, ram) = (of(flash, board.flash), of(ram, board.ram));
        let verdict = packer.verdict(board, &image, needs);
        writeln!(out, "{:<13}{flash:>20}{ram:>20}   {verdict}", board.name)?;
    }
    Ok(())
}

fn kib(bytes: usize) -> usize {
    bytes.div_ceil(1024)
}
