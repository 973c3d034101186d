//! What `--tensors` opens: attention that was computed elsewhere, or a user's q, k and v.

mod arrays;
mod contents;
mod json;
mod labels;
mod outputs;
mod spelling;
mod weights;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::tensors::npy;

use self::contents::{Contents, NO_PICKLES};
use crate::files::extension;
use crate::tensors::{self, TensorFile};
use crate::trace::{Compute, Rules, Trace};

/// What a file's first bytes say that it is.
enum Format {
    Npy,
    Npz,
    Json,
    Weights(Box<TensorFile>),
    /// A safetensors file with `q`, or with no weights.
    Inputs,
}

impl Format {
    fn of(path: &Path) -> Result<Self> {
        let mut start = Vec::new();
        File::open(path)
            .and_then(|file| file.take(9).read_to_end(&mut start))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Ok(match &start[..] {
            [_, _, _, _, 0, 0, 0, 0, b'{'] => {
                let file = TensorFile::open(path)?;
                let has_inputs = ["q", "k", "v"].iter().any(|name| file.shape(name).is_some());
                if has_inputs { Self::Inputs } else { Self::Weights(file.into()) }
            }
            _ if start.starts_with(npy::MAGIC) => Self::Npy,
            [b'P', b'K', ..] => Self::Npz,
            [0x80, ..] => bail!("{} is a pickle; {NO_PICKLES}", path.display()),
            _ if start.starts_with(b"{") || extension(path) == "json" => Self::Json,
            _ => bail!("{} is not an .npy, .npz, safetensors or JSON file", path.display()),
        })
    }
}

/// Opens saved weights, or the `q`, `k` and `v` that `rules` and `compute` apply to. The file
/// `tokens` has a label for each key, in place of any that were saved with the tensors.
pub fn open(path: &Path, tokens: Option<&Path>, rules: Rules, compute: Compute) -> Result<Trace> {
    let format = Format::of(path)?;
    let labels = tokens.map(labels::read).transpose()?;
    ensure!(
        matches!(format, Format::Inputs) || rules == Rules::default(),
        "{} holds finished weights; the flags for the mask and the scale go with q, k and v",
        path.display()
    );
    let contents = match format {
        Format::Inputs => {
            let keys = labels.map(|labels| spelling::tokens(&labels, None));
            return tensors::open_trace(path, keys, rules, compute);
        }
        Format::Npy => arrays::npy(path),
        Format::Npz => arrays::npz(path),
        Format::Weights(file) => arrays::safetensors(&file),
        Format::Json => return json::read(path).and_then(|it| trace(it, path, labels)),
    };
    trace(contents.with_context(|| format!("cannot read {}", path.display()))?, path, labels)
}

fn trace(contents: Contents, path: &Path, labels: Option<Vec<String>>) -> Result<Trace> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    contents.into_trace(&name, labels).with_context(|| format!("cannot show {}", path.display()))
}

/// Fails, from its header, if a file's `q` and `k` make too many weights to export them all.
pub fn check_export(path: &Path) -> Result<()> {
    match Format::of(path)? {
        Format::Inputs => tensors::check_export(path),
        _ => Ok(()),
    }
}
