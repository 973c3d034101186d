//! Reads a file of samples, in safetensors or NumPy's `.npz`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::PortShape;
use crate::graph::limits::{MAX_RANK, at_most};
use crate::graph::{Kind, Tensor};
use crate::tensors::TensorFile;
use crate::tensors::npy::{self, Archive, Header};

/// The most numbers in a file of samples.
pub const MAX_NUMBERS: usize = 1 << 28;
/// The most tensors in one.
const MAX_TENSORS: usize = 4096;

/// A tensor, or why it cannot be read. That matters only if it is asked for.
type Entry = Result<Tensor, String>;

/// The tensors of a file, by name.
#[derive(Clone, Debug)]
pub struct SampleFile {
    name: String,
    tensors: BTreeMap<String, Entry>,
}

/// Adds a tensor's numbers to `total`, before they are read.
fn count(total: &mut usize, shape: &[usize]) -> Result<()> {
    at_most(shape.len(), MAX_RANK + 1, "axes in one tensor")?;
    let room = shape.iter().fold(1, |room: usize, &size| room.saturating_mul(size.max(1)));
    *total = total.saturating_add(room);
    at_most(*total, MAX_NUMBERS, "numbers")
}

fn safetensors(file: &TensorFile) -> Result<BTreeMap<String, Entry>> {
    let (names, mut total) = (file.names(), 0);
    at_most(names.len(), MAX_TENSORS, "tensors")?;
    names.iter().try_for_each(|name| count(&mut total, file.require_shape(name)?))?;
    let read = |name: String| {
        let (dtype, bytes) = file.bytes(&name)?;
        let tensor = Tensor::from_bytes(dtype, file.require_shape(&name)?, &bytes);
        Ok((name, tensor.map_err(|why| why.to_string())))
    };
    names.into_iter().map(read).collect()
}

fn npz(archive: &Archive) -> Result<BTreeMap<String, Entry>> {
    ensure!(
        !archive.is_pickle(),
        "it is a pickle, as torch.save writes; save the samples with np.savez or \
         safetensors.torch.save_file"
    );
    at_most(archive.names().len(), MAX_TENSORS, "tensors")?;
    let (mut tensors, mut total) = (BTreeMap::new(), 0);
    for name in archive.names() {
        let mut array = archive.open(name)?.context("the archive is damaged")?;
        let header = Header::read(&mut array);
        if let Ok(header) = &header {
            count(&mut total, &header.shape)?;
        }
        let tensor = header.and_then(|header| numbers(&header, &mut array));
        tensors.insert(name.clone(), tensor.map_err(|why| format!("{why:#}")));
    }
    Ok(tensors)
}

fn numbers(header: &Header, array: &mut dyn Read) -> Result<Tensor> {
    let shape = &header.shape;
    Ok(match header.kind() {
        npy::Kind::Integer => Tensor::integers(shape, header.integers(array)?),
        npy::Kind::Boolean => {
            Tensor::integers(shape, header.integers(array)?).into_kind(Kind::Bool)
        }
        npy::Kind::Pickle => {
            bail!("it holds Python objects; pad the samples to one shape and stack them")
        }
        npy::Kind::Text => bail!("it holds texts; save their numbers"),
        npy::Kind::Float | npy::Kind::Other => Tensor::floats(shape, header.floats(array)?),
    })
}

impl SampleFile {
    /// Reads every tensor of a file, whose first bytes say which format it has.
    pub fn open(path: &Path) -> Result<Self> {
        let (name, mut start) = (path.display().to_string(), Vec::new());
        let failure = || format!("cannot read {name}");
        File::open(path)
            .and_then(|file| file.take(9).read_to_end(&mut start))
            .with_context(failure)?;
        let tensors = match start[..] {
            [b'P', b'K', 3 | 5, 4 | 6, ..] => Archive::new(File::open(path)?).and_then(|x| npz(&x)),
            _ if start.starts_with(npy::MAGIC) => bail!(
                "{name} is one array with no name; save it under its input's name, as with \
                 np.savez(\"example.npz\", x=x)"
            ),
            _ => safetensors(&TensorFile::open(path)?),
        };
        Ok(Self { tensors: tensors.with_context(failure)?, name })
    }

    /// Tensors that are already in memory. Messages call them `name`.
    pub fn new(name: &str, tensors: impl IntoIterator<Item = (String, Tensor)>) -> Self {
        let tensors = tensors.into_iter().map(|(name, tensor)| (name, Ok(tensor)));
        Self { name: name.to_owned(), tensors: tensors.collect() }
    }

    /// What messages call the file.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The names of its tensors, sorted.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    /// A tensor, if there is one of that name.
    pub fn get(&self, name: &str) -> Result<Option<&Tensor>> {
        match self.tensors.get(name) {
            Some(Err(why)) => bail!("cannot read {name:?} from {}: {why}", self.name),
            found => Ok(found.and_then(|found| found.as_ref().ok())),
        }
    }

    fn first_of<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Result<Option<&Tensor>> {
        let found = names.into_iter().find(|&name| self.tensors.contains_key(name));
        found.map_or(Ok(None), |name| self.get(name))
    }

    /// All samples of an input. A lone one may also be `x`, or the only array of an `np.savez`
    /// that named none.
    pub fn input(&self, name: &str, is_alone: bool) -> Result<&Tensor> {
        let unnamed = (self.tensors.len() == 1).then_some("arr_0");
        let others = ["x"].into_iter().chain(unnamed).filter(|_| is_alone);
        self.first_of([name].into_iter().chain(others))?.with_context(|| {
            let (names, or) =
                (self.names().take(12), if is_alone && name != "x" { " or \"x\"" } else { "" });
            let more = if self.tensors.len() > 12 { " and more" } else { "" };
            let (file, names) = (&self.name, names.collect::<Vec<_>>());
            format!("{file} lacks the input {name:?}{or}; it has {names:?}{more}")
        })
    }

    /// All samples of an output, if they are there. A lone one may also be `y`.
    pub fn output(
        &self,
        name: &str,
        is_alone: bool,
        inputs: &[PortShape],
    ) -> Result<Option<&Tensor>> {
        let is_free = |name: &&str| inputs.iter().all(|input| input.name != *name);
        self.first_of([name].into_iter().chain(is_alone.then_some("y").filter(is_free)))
    }
}
