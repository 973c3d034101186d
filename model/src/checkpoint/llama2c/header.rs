//! The start of a checkpoint of llama2.c, in each of its three versions.

use std::format;
use std::string::String;

use crate::checkpoint::error::CheckpointError as E;
use crate::{Activation, Config, Family, Norm, Position, Rotary};

/// What versions 1 and 2 start with: "ak42" as a little-endian number.
const MAGIC: [u8; 4] = *b"24ka";

/// The bytes of the header in version 0, and in the later ones.
const SHORT: usize = 28;
pub(super) const LONG: usize = 256;

/// The tokens that start and end a text. A model that was trained on many texts in a row ends one by
/// starting the next.
const START: u32 = 1;
const END: u32 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Version {
    /// Version 0, in floats, which has no magic.
    Legacy,
    /// Version 1.
    Floats,
    /// Version 2, whose matrices are bytes with a scale for each `group` of them.
    Bytes { group: usize },
}

pub(super) struct Header {
    pub version: Version,
    pub config: Config,
    /// Whether the token embedding is also the output matrix.
    pub is_tied: bool,
    pub len: usize,
}

impl Header {
    pub fn read(bytes: &[u8]) -> Result<Self, E> {
        refuse_other_files(bytes)?;
        let has_magic = bytes.starts_with(&MAGIC);
        let len = if has_magic { LONG } else { SHORT };
        let too_short = || E::NotLlama2c(format!("its {} bytes do not hold a header", bytes.len()));
        let bytes = bytes.get(..len).ok_or_else(too_short)?;
        let number = |at: usize| i32::from_le_bytes(std::array::from_fn(|byte| bytes[at + byte]));
        let first = if has_magic { 8 } else { 0 };
        let mut sizes: [i64; 7] = std::array::from_fn(|at| number(first + 4 * at).into());
        let version = match has_magic.then(|| number(4)) {
            None => Version::Legacy,
            Some(1) => Version::Floats,
            Some(2) => Version::Bytes { group: size("group_size", number(37).into())? },
            Some(other) => return Err(E::Llama2cVersion(other)),
        };
        // Version 0 says by the sign of its vocabulary's size whether the classifier is shared.
        let is_tied = if has_magic { bytes[36] != 0 } else { sizes[5] > 0 };
        if !has_magic {
            sizes[5] = sizes[5].abs();
        }
        Ok(Self { version, config: config(sizes)?, is_tied, len })
    }
}

fn config(
    [width, inner, layers, heads, kv_heads, vocab, positions]: [i64; 7],
) -> Result<Config, E> {
    let (width, heads) = (size("dim", width)?, size("n_heads", heads)?);
    if !width.is_multiple_of(2 * heads) {
        return Err(invalid(format!("{heads} heads do not cut a dim of {width} into even parts")));
    }
    let config = Config {
        family: Family::Llama,
        vocab: size("vocab_size", vocab)?,
        positions: size("seq_len", positions)?,
        width,
        inner: size("hidden_dim", inner)?,
        heads,
        kv_heads: size("n_kv_heads", kv_heads)?,
        head_dim: width / heads,
        decoder_layers: size("n_layers", layers)?,
        norm: Norm::Rms,
        norm_first: true,
        epsilon: 1e-5,
        activation: Activation::Silu,
        gated: true,
        position: Position::Rotary(Rotary::new(10_000.0)),
        start_token: Some(START),
        end_tokens: [Some(START), Some(END), None, None],
        ..Config::PLAIN
    };
    config.check().map_err(|error| invalid(format!("{error}")))?;
    Ok(config)
}

fn size(name: &str, value: i64) -> Result<usize, E> {
    let size = usize::try_from(value).ok().filter(|size| (1..=1 << 24).contains(size));
    size.ok_or_else(|| invalid(format!("{name} is {value}")))
}

fn invalid(finding: String) -> E {
    E::NotLlama2c(format!("by its header, {finding}"))
}

/// Names the other files that end in `.bin`, or stand in for one.
fn refuse_other_files(bytes: &[u8]) -> Result<(), E> {
    let what = match bytes {
        [b'P', b'K', 3, 4, ..] | [0x80, 2..=5, 0x8a | 0x95, ..] => {
            "it holds pickled PyTorch weights, which are not read; give the folder that \
             save_pretrained() writes, or the file that llama2.c's export.py does"
        }
        _ if bytes.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer; run `git lfs pull` in its folder"
        }
        _ if bytes.get(12..17) == Some(b"<unk>") => {
            "it is a tokenizer; give the model's own file, and this one as --tokenizer"
        }
        _ => return Ok(()),
    };
    Err(E::NotLlama2c(what.into()))
}
