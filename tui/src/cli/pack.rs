//! `attnscope pack`: a model as a flash image, and what it needs on each board.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use attnscope_kernel::f16;
use attnscope_model::image::{PackOptions, pack};
use attnscope_model::{Checkpoint, Image, Vocabulary, builtin};
use attnscope_wire::board::{BOARDS, Board, Needs};

use super::locate_model;
use crate::files::write_atomically;
use crate::text::{counted, safe};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A model with a WordPiece tokenizer: builtin, an alias such as bert-tiny, a hub id or a folder
    #[arg(long, value_name = "MODEL")]
    model: String,
    /// Keep N pieces in all: the special and single-character ones, then the lowest ids
    #[arg(long, value_name = "N")]
    vocab: Option<usize>,
    /// The most tokens in a text, which sets the RAM needed [default: 32 for an encoder, 64 for a decoder]
    #[arg(long, value_name = "N")]
    tokens: Option<usize>,
    /// The image to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let failure = || format!("cannot pack {}", args.model);
    let source = Source::open(&args).with_context(failure)?;
    let bytes = source.pack(args.vocab).with_context(failure)?;
    let image = Image::parse(&bytes)?;
    let needs = needs(&image)?;
    write_atomically(&args.output, |out| Ok(out.write_all(&bytes)?))?;

    let (config, out) = (image.config(), &mut io::stdout().lock());
    writeln!(
        out,
        "{}: {}, {} of {} pieces, up to {}, {} KiB\n",
        safe(&args.output.to_string_lossy()),
        image.name(),
        config.vocab,
        source.vocabulary.pieces().len(),
        counted(config.positions, "token"),
        kib(bytes.len()),
    )?;
    writeln!(out, "{:<13}{:>20}{:>20}", "with firmware", "flash, KiB", "RAM, KiB")?;
    for board in BOARDS {
        let share = |needed, available| format!("{} of {}", kib(needed), kib(available));
        let (flash, ram) = (share(needs.flash, board.flash), share(needs.ram, board.ram));
        let verdict = source.verdict(board, &image, needs);
        writeln!(out, "{:<13}{flash:>20}{ram:>20}   {verdict}", board.name)?;
    }
    Ok(())
}

/// A model to pack.
struct Source {
    checkpoint: Checkpoint,
    vocabulary: Vocabulary,
    options: PackOptions,
}

impl Source {
    fn open(args: &Args) -> Result<Self> {
        let (checkpoint, vocabulary, name) = match locate_model(&args.model)? {
            None => (builtin::checkpoint(), builtin::vocabulary(), builtin::NAME.into()),
            Some(folder) => (
                Checkpoint::open(&folder)?,
                Vocabulary::open(&folder)?,
                label(&args.model, &folder),
            ),
        };
        let options = args.tokens.into_iter().fold(PackOptions::new(&name), PackOptions::tokens);
        Ok(Self { checkpoint, vocabulary, options })
    }

    fn pack(&self, vocab: Option<usize>) -> Result<Vec<u8>> {
        let options = vocab.into_iter().fold(self.options.clone(), PackOptions::vocab);
        Ok(pack(&self.checkpoint, &self.vocabulary, &options)?)
    }

    fn verdict(&self, board: &Board, image: &Image<'_>, needs: Needs) -> String {
        if board.fits(needs).is_ok() {
            "fits".into()
        } else if needs.flash <= board.flash {
            "try fewer --tokens".into()
        } else if let Some(vocab) = self.vocab_for(board, image, needs) {
            format!("try --vocab {vocab}")
        } else {
            "too large".into()
        }
    }

    /// The largest round size of vocabulary with which the image fits a board's flash, if any does.
    fn vocab_for(&self, board: &Board, image: &Image<'_>, needs: Needs) -> Option<usize> {
        let (config, room) = (image.config(), image.bytes().len() - (needs.flash - board.flash));
        // A large model is ruled out by its feed-forward weights, without packing it again.
        let layers = config.encoder_layers + config.decoder_layers;
        room.checked_sub(layers * 2 * config.width * config.inner * size_of::<f16>())?;
        let sizes: Vec<usize> = (100..config.vocab).step_by(100).collect();
        // A size that is too small to pack counts as fitting until the search is over.
        let fitting = sizes
            .partition_point(|&size| !self.pack(Some(size)).is_ok_and(|bytes| bytes.len() > room));
        sizes[..fitting].last().copied().filter(|&size| self.pack(Some(size)).is_ok())
    }
}

/// The name that a board announces. A folder gives only its last part, and a slash that keeps it
/// from being taken for an alias.
fn label(model: &str, folder: &Path) -> String {
    if Path::new(model) != folder {
        return model.into();
    }
    let whole = folder.canonicalize().unwrap_or_default();
    format!("{}/", whole.file_name().unwrap_or_default().display())
}

fn needs(image: &Image<'_>) -> Result<Needs> {
    Ok(Needs::new(image.bytes().len(), image.plan()?.board_words() * size_of::<f32>()))
}

fn kib(bytes: usize) -> usize {
    bytes.div_ceil(1024)
}
