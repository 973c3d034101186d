//! What `--tensors` opens: attention that was computed elsewhere, or a user's q, k and v.

mod arrays;
mod contents;
mod json;
mod labels;
mod names;
mod outputs;
mod shape;
mod spelling;
mod weights;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_convert::tensors::npy;

use self::contents::NO_PICKLES;
pub use self::shape::Batch;
use crate::files::extension;
use crate::picture::{Bitmap, Photo};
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

/// How to open a file.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// A file with a label for each key, in place of any that were saved with the tensors.
    pub tokens: Option<&'a Path>,
    /// The picture whose patches the keys are.
    pub picture: Option<&'a Bitmap>,
    /// Whether the weights are a batch, and which of its items to show.
    pub batch: Batch,
    /// The mask and the scale, for `q`, `k` and `v`.
    pub rules: Rules,
    /// The back end and the storage type, for the same.
    pub compute: Compute,
}

/// Judges a file's outline: a trace with all of its tokens and sizes, and none of its weights.
pub type Fits<'a> = &'a dyn Fn(&Trace) -> Result<()>;

/// Opens saved weights, or `q`, `k` and `v`, unless `fits` refuses them before they are read.
pub fn open(path: &Path, options: Options<'_>, fits: Fits<'_>) -> Result<Trace> {
    let Some(picture) = options.picture else { return read(path, options, fits) };
    let pictured = |mut trace: Trace| {
        let photo = Photo::under_keys(picture.clone(), trace.tokens().len())?;
        if photo.is_stretched() {
            let note = "the picture has another shape than its grid; if the model cropped it, give it as cropped";
            trace.notes.push(note.to_owned());
        }
        trace.photo = Some(photo.into());
        anyhow::Ok(trace)
    };
    pictured(read(path, options, &|outline| fits(&pictured(outline.clone())?))?)
}

fn read(path: &Path, options: Options<'_>, fits: Fits<'_>) -> Result<Trace> {
    let Options { tokens, batch, rules, compute, .. } = options;
    let format = Format::of(path)?;
    let labels = tokens.map(labels::read).transpose()?;
    ensure!(
        matches!(format, Format::Inputs) || rules == Rules::default(),
        "{} holds finished weights; the flags for the mask and the scale go with q, k and v",
        path.display()
    );
    let failure = || format!("cannot read {}", path.display());
    let archive;
    let contents = match &format {
        Format::Inputs => {
            ensure!(
                batch.item().is_none(),
                "--item goes with saved weights; save one item of q, k and v"
            );
            let keys = labels.map(|labels| spelling::tokens(&labels, None));
            return tensors::open_trace(path, keys, rules, compute, fits);
        }
        Format::Npy => arrays::npy(File::open(path)?).with_context(failure)?,
        Format::Npz => {
            archive = npy::Archive::new(File::open(path)?).with_context(failure)?;
            arrays::npz(&archive, labels.is_some(), batch.item()).with_context(failure)?
        }
        Format::Weights(file) => arrays::safetensors(file).with_context(failure)?,
        Format::Json => json::read(path)?,
    };
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let trace = contents.into_trace(&name, labels.as_deref(), batch, fits);
    trace.with_context(|| format!("cannot show {}", path.display()))
}
