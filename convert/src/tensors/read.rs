//! Reads named tensors from a file, and leaves the others on disk.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::tensor::{Tensor, room_for};

/// The format's own limit.
pub(super) const MAX_HEADER: u64 = 100_000_000;

/// The most elements in a tensor that is read or written whole: 4 GiB as f32.
const MAX_ELEMENTS: u128 = 1 << 30;

/// How many elements are read at a time.
const CHUNK: usize = 1 << 16;

/// An open safetensors file.
#[derive(Debug)]
pub struct TensorFile {
    path: PathBuf,
    file: File,
    header: Metadata,
    data_start: u64,
}

impl TensorFile {
    /// Opens a file and checks its header against its size.
    pub fn open(path: &Path) -> Result<Self> {
        Self::read_header(path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn read_header(path: &Path) -> Result<Self> {
        let mut file = File::open(path)?;
        let size = file.metadata()?.len();
        let mut start = [0; 9];
        ensure!(size >= 9, "it has only {size} bytes, and is not a safetensors file");
        file.read_exact(&mut start)?;
        let [length @ .., first] = start;
        let header_size = u64::from_le_bytes(length);
        if first != b'{' || header_size > MAX_HEADER {
            let what = match start {
                [b'P', b'K', ..] | [0x80, ..] => "a pickle or zip archive, as torch.save writes,",
                _ => "in another format,",
            };
            bail!("it is {what} not safetensors; save it with safetensors.torch.save_file");
        }
        let data_start = 8 + header_size;
        let cut_short = |needed| format!("it is cut short: it has {size} of {needed} bytes");
        ensure!(data_start <= size, cut_short(format!("at least {data_start}")));
        let mut json = vec![0; header_size as usize];
        file.seek(SeekFrom::Start(8))?;
        file.read_exact(&mut json)?;
        let header: Metadata = serde_json::from_slice(&json).context("its header is damaged")?;
        let needed = data_start.saturating_add(header.data_len() as u64);
        ensure!(needed <= size, cut_short(needed.to_string()));
        Ok(TensorFile { path: path.to_owned(), file, header, data_start })
    }

    /// The names of its tensors, sorted.
    pub fn names(&self) -> Vec<String> {
        let mut names = self.header.offset_keys();
        names.sort();
        names
    }

    /// One entry of its text metadata.
    pub fn metadata(&self, key: &str) -> Option<&str> {
        self.header.metadata().as_ref()?.get(key).map(String::as_str)
    }

    /// The type of a tensor's elements, if there is such a tensor.
    pub fn dtype(&self, name: &str) -> Option<Dtype> {
        self.header.info(name).map(|info| info.dtype)
    }

    /// A tensor's shape, from the header alone, if there is such a tensor.
    pub fn shape(&self, name: &str) -> Option<&[usize]> {
        self.header.info(name).map(|info| &info.shape[..])
    }

    /// The shape of a tensor that must be there.
    pub fn require_shape(&self, name: &str) -> Result<&[usize]> {
        self.shape(name).with_context(|| self.lacks(name))
    }

    /// A floating-point tensor, if there is one of that name.
    pub fn get(&self, name: &str) -> Result<Option<Tensor>> {
        let Some(dtype) = self.dtype(name) else { return Ok(None) };
        let tensor = match dtype {
            Dtype::F32 => self.decode(name, f32::from_le_bytes),
            Dtype::F16 => self.decode(name, |bytes| f16::from_le_bytes(bytes).to_f32()),
            Dtype::BF16 => self.decode(name, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            Dtype::F64 => self.decode(name, |bytes| f64::from_le_bytes(bytes) as f32),
            _ => bail!(
                "{name} in {} is {dtype}; save it as f32, f16 or bf16, as with .float()",
                self.path.display()
            ),
        };
        tensor.map(Some)
    }

    /// A floating-point tensor that must be there.
    pub fn require(&self, name: &str) -> Result<Tensor> {
        self.get(name)?.with_context(|| self.lacks(name))
    }

    /// A tensor of any type, as its little-endian bytes.
    pub fn bytes(&self, name: &str) -> Result<(Dtype, Vec<u8>)> {
        let info = self.header.info(name).with_context(|| self.lacks(name))?;
        check_size(name, &info.shape)?;
        Ok((info.dtype, self.elements(name, info.data_offsets, |[byte]| byte)?))
    }

    /// An int8 tensor times the one number of `{name}_scale`, and that scale.
    pub fn scaled_integers(&self, name: &str) -> Result<(Tensor, f32)> {
        let scale_name = format!("{name}_scale");
        let shape = self.require_shape(&scale_name).with_context(|| {
            format!(
                "{name} is int8, so it needs a scale: one float that its integers are multiplied by"
            )
        })?;
        ensure!(
            shape.iter().all(|&size| size == 1),
            "{scale_name} is {shape:?}; int8 attention takes one scale for all of {name}"
        );
        let scale = self.require(&scale_name)?.values[0];
        ensure!(
            scale > 0.0 && (scale * 128.0).is_finite(),
            "{scale_name} is {scale}; a scale is positive, and 128 times it is finite"
        );
        let zero_name = format!("{name}_zero_point");
        if let Some(info) = self.header.info(&zero_name) {
            check_size(&zero_name, &info.shape)?;
            let bytes = self.elements(&zero_name, info.data_offsets, |[byte]| byte)?;
            ensure!(
                bytes.iter().all(|&byte| byte == 0),
                "{zero_name} is not 0; int8 attention takes symmetric scales, so quantise {name} \
                 without a zero point"
            );
        }
        Ok((self.decode(name, |bytes| f32::from(i8::from_le_bytes(bytes)) * scale)?, scale))
    }

    fn lacks(&self, name: &str) -> String {
        let names = self.names();
        let more = if names.len() > 8 { " and more" } else { "" };
        let listed = &names[..names.len().min(8)];
        format!("{} has no tensor {name:?}; it has {listed:?}{more}", self.path.display())
    }

    /// A tensor of floats, integers or booleans that must be there. True is 1.
    pub(super) fn numbers(&self, name: &str) -> Result<Tensor> {
        match self.dtype(name) {
            Some(Dtype::BOOL) => self.decode(name, |[byte]| f32::from(byte != 0)),
            Some(Dtype::U8) => self.decode(name, |[byte]| byte.into()),
            Some(Dtype::I8) => self.decode(name, |bytes| i8::from_le_bytes(bytes).into()),
            Some(Dtype::I16) => self.decode(name, |bytes| i16::from_le_bytes(bytes).into()),
            Some(Dtype::I32) => self.decode(name, |bytes| i32::from_le_bytes(bytes) as f32),
            Some(Dtype::I64) => self.decode(name, |bytes| i64::from_le_bytes(bytes) as f32),
            _ => self.require(name),
        }
    }

    fn decode<const N: usize>(
        &self,
        name: &str,
        decode: impl Fn([u8; N]) -> f32,
    ) -> Result<Tensor> {
        let info = self.header.info(name).context("no such tensor")?;
        check_size(name, &info.shape)?;
        Ok(Tensor::new(info.shape.clone(), self.elements(name, info.data_offsets, decode)?))
    }

    fn elements<const N: usize, T>(
        &self,
        name: &str,
        (start, end): (usize, usize),
        decode: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let count = (end - start) / N;
        let failure = || format!("cannot read {name} from {}", self.path.display());
        let mut values = room_for(count).with_context(failure)?;
        let mut buffer = vec![[0; N]; count.min(CHUNK)];
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.data_start + start as u64)).with_context(failure)?;
        while values.len() < count {
            let chunk = &mut buffer[..CHUNK.min(count - values.len())];
            file.read_exact(chunk.as_flattened_mut()).with_context(failure)?;
            values.extend(chunk.iter().map(|&element| decode(element)));
        }
        Ok(values)
    }
}

/// Fails if a tensor of `shape` is too large to be read or written whole.
pub fn check_size(name: &str, shape: &[usize]) -> Result<()> {
    let elements = shape.iter().fold(1, |count: u128, &size| count.saturating_mul(size as u128));
    ensure!(
        elements <= MAX_ELEMENTS,
        "{name} is {shape:?}, which is {elements} elements, and the limit is {MAX_ELEMENTS}"
    );
    Ok(())
}
