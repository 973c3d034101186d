//! Opens a checkpoint of llama2.c together with its tokenizer, which is a file of its own.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use attnscope_model::Checkpoint;

use crate::tokenizer::{ScoredPieces, TokenizerSetup};

/// The most bytes in a tokenizer's file. Llama 2's has under half a million.
const LARGEST: u64 = 16 << 20;

/// The checkpoint at `path`, with the `tokenizer` that is named or else the one beside it.
pub fn open(path: &Path, tokenizer: Option<&Path>) -> Result<(Checkpoint, TokenizerSetup)> {
    let checkpoint = Checkpoint::open_llama2c(path)?;
    let vocab = checkpoint.config().vocab;
    let pieces = match tokenizer {
        Some(file) => read(file, vocab)?,
        None => find(path, vocab)?,
    };
    Ok((checkpoint, pieces.setup()))
}

/// The files beside a checkpoint that are named as llama2.c names a tokenizer, such as `tok512.bin`
/// and `tokenizer.bin`.
pub fn tokenizers_beside(path: &Path) -> Vec<PathBuf> {
    let folder = path.parent().filter(|it| !it.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
    let is_tokenizer = |name: &str| name.starts_with("tok") && name.ends_with(".bin");
    let names = names.filter(|name| name.to_str().is_some_and(is_tokenizer));
    let files = names.map(|name| path.with_file_name(name));
    let mut files = Vec::from_iter(files.filter(|file| file != path && file.is_file()));
    files.sort();
    files
}

/// A checkpoint does not say which tokenizer is its own, and the wrong one makes nonsense of it.
fn find(path: &Path, vocab: usize) -> Result<ScoredPieces> {
    let (mut fitting, mut refusal) = (Vec::new(), None);
    for file in tokenizers_beside(path) {
        match read(&file, vocab) {
            Ok(pieces) => fitting.push((file, pieces)),
            Err(error) => refusal = refusal.or(Some(error)),
        }
    }
    fitting.dedup_by(|a, b| a.1 == b.1);
    if let [(first, _), (second, _), ..] = &fitting[..] {
        let (first, second) = (first.display(), second.display());
        bail!("both {first} and {second} could be its tokenizer; name one with --tokenizer");
    }
    let absent = || {
        anyhow!(
            "no tok{vocab}.bin or tokenizer.bin lies beside it; name its tokenizer with --tokenizer"
        )
    };
    fitting.pop().map(|(_, pieces)| pieces).ok_or_else(|| refusal.unwrap_or_else(absent))
}

fn parse(file: &Path) -> Result<ScoredPieces> {
    let (name, mut bytes) = (file.display(), Vec::new());
    File::open(file)
        .and_then(|file| file.take(LARGEST + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    let failure = || format!("{name} is not a tokenizer as llama2.c's tokenizer.py writes it");
    ensure!(bytes.len() as u64 <= LARGEST, "{}: it has over {LARGEST} bytes", failure());
    ScoredPieces::parse(&bytes).with_context(failure)
}

fn read(file: &Path, vocab: usize) -> Result<ScoredPieces> {
    let (name, pieces) = (file.display(), parse(file)?);
    ensure!(
        pieces.count() == vocab,
        "{name} has {} pieces, and the model {vocab}; name its own tokenizer with --tokenizer",
        pieces.count()
    );
    Ok(pieces)
}

/// Whether a file is a whole checkpoint or a whole tokenizer.
pub fn is_whole(path: &Path) -> bool {
    Checkpoint::open_llama2c(path).is_ok() || parse(path).is_ok()
}
