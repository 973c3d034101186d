//! NumPy's `.npy` and `.npz` files.
//!
//! [`Header::read`] gives an array's type and shape, so that a caller can refuse it before any element
//! is read. The method for its [`Kind`] then gives the elements, with the last axis varying fastest.

mod archive;
mod header;
#[cfg(test)]
mod tests;

use std::io::Read;

use anyhow::{Context, Error, Result, anyhow, bail};
use half::{bf16, f16};

pub use self::archive::Archive;
use self::header::bytes;
pub use self::header::{Header, MAGIC};
use super::tensor::room_for;

/// The most letters in an array of texts.
const MAX_LETTERS: usize = 1 << 22;
/// How many elements are read at a time.
const CHUNK: usize = 1 << 16;

/// What an array's elements are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// f16, bf16, f32 or f64.
    Float,
    /// Of 8 to 64 bits, with or without a sign.
    Integer,
    /// [`Header::integers`] reads these as 0 and 1.
    Boolean,
    /// Python's `str`.
    Text,
    /// Python objects, stored as a pickle. They are never read, since loading one can run any code.
    Pickle,
    /// Such as complex numbers or dates.
    Other,
}

impl Header {
    /// What the elements are.
    pub fn kind(&self) -> Kind {
        match self.code().as_bytes() {
            b"f2" | b"V2" | b"f4" | b"f8" => Kind::Float,
            [b'i' | b'u', b'1' | b'2' | b'4' | b'8'] => Kind::Integer,
            b"b1" => Kind::Boolean,
            [b'U', ..] => Kind::Text,
            [b'O', ..] => Kind::Pickle,
            _ => Kind::Other,
        }
    }

    /// The type without its byte order, such as `f4`.
    fn code(&self) -> &str {
        self.descr.trim_start_matches(['<', '>', '|', '='])
    }

    /// Reads floats.
    pub fn floats(&self, file: &mut dyn Read) -> Result<Vec<f32>> {
        match self.code() {
            "f2" => self.elements(file, |bytes| f16::from_le_bytes(bytes).to_f32()),
            // NumPy has no bf16, and saves that of JAX and ml_dtypes as two bytes of no type.
            "V2" => self.elements(file, |bytes| bf16::from_le_bytes(bytes).to_f32()),
            "f4" => self.elements(file, f32::from_le_bytes),
            "f8" => self.elements(file, |bytes| f64::from_le_bytes(bytes) as f32),
            _ => Err(self.not_floats()),
        }
    }

    /// Reads integers or booleans.
    pub fn integers(&self, file: &mut dyn Read) -> Result<Vec<i64>> {
        match self.code() {
            "b1" => self.elements(file, |[byte]| i64::from(byte != 0)),
            "i1" => self.elements(file, |bytes| i8::from_le_bytes(bytes).into()),
            "u1" => self.elements(file, |bytes| u8::from_le_bytes(bytes).into()),
            "i2" => self.elements(file, |bytes| i16::from_le_bytes(bytes).into()),
            "u2" => self.elements(file, |bytes| u16::from_le_bytes(bytes).into()),
            "i4" => self.elements(file, |bytes| i32::from_le_bytes(bytes).into()),
            "u4" => self.elements(file, |bytes| u32::from_le_bytes(bytes).into()),
            "i8" => self.elements(file, i64::from_le_bytes),
            "u8" => (self.elements(file, u64::from_le_bytes)?.into_iter())
                .map(|n| i64::try_from(n).with_context(|| format!("{n} is too large for an int64")))
                .collect(),
            _ => bail!("its elements are {:?}; save integers, as with .astype(\"i8\")", self.descr),
        }
    }

    /// Reads texts.
    pub fn texts(&self, file: &mut dyn Read) -> Result<Vec<String>> {
        let width = self.code().strip_prefix('U').and_then(|width| width.parse::<usize>().ok());
        let width = width.context("its elements are not texts; save a list of str")?;
        let count = self.count()?.checked_mul(width).filter(|&count| count <= MAX_LETTERS);
        let count = count.with_context(|| format!("its texts have over {MAX_LETTERS} letters"))?;
        let letter = |bytes| char::from_u32(u32::from_le_bytes(bytes)).unwrap_or('\u{fffd}');
        let letters = self.as_stored(file, count, letter)?;
        let text = |letters: &[char]| letters.iter().take_while(|&&c| c != '\0').collect();
        self.by_rows(letters.chunks(width.max(1)).map(text).collect())
    }

    /// The bytes of all the elements, if they are floats.
    pub fn float_bytes(&self) -> Result<u64> {
        let width: u64 = match self.code() {
            "f2" | "V2" => 2,
            "f4" => 4,
            "f8" => 8,
            _ => return Err(self.not_floats()),
        };
        Ok(width.saturating_mul(self.count()? as u64))
    }

    fn not_floats(&self) -> Error {
        anyhow!("its elements are {:?}; save floats, as with .astype(\"f4\")", self.descr)
    }

    fn count(&self) -> Result<usize> {
        let count = self.shape.iter().try_fold(1_usize, |count, &size| count.checked_mul(size));
        count.with_context(|| format!("its shape, {:?}, is too large", self.shape))
    }

    fn elements<const N: usize, T: Clone>(
        &self,
        file: &mut dyn Read,
        from_le_bytes: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        self.by_rows(self.as_stored(file, self.count()?, from_le_bytes)?)
    }

    fn as_stored<const N: usize, T>(
        &self,
        file: &mut dyn Read,
        count: usize,
        from_le_bytes: impl Fn([u8; N]) -> T,
    ) -> Result<Vec<T>> {
        let mut values = room_for(count)?;
        while values.len() < count {
            let mut chunk = bytes(file, N * CHUNK.min(count - values.len()))?;
            let (elements, _) = chunk.as_chunks_mut::<N>();
            if self.descr.starts_with('>') {
                elements.iter_mut().for_each(|element| element.reverse());
            }
            values.extend(elements.iter().map(|&element| from_le_bytes(element)));
        }
        Ok(values)
    }

    /// In Fortran's order the first axis varies fastest.
    fn by_rows<T: Clone>(&self, values: Vec<T>) -> Result<Vec<T>> {
        if !self.fortran_order {
            return Ok(values);
        }
        let source = |at: usize| {
            let step = |(rest, source), &size: &usize| (rest / size, source * size + rest % size);
            self.shape.iter().rfold((at, 0), step).1
        };
        let mut rows = room_for(values.len())?;
        rows.extend((0..values.len()).map(|at| values[source(at)].clone()));
        Ok(rows)
    }
}
