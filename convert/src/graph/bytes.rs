//! Tensors from the bytes that files hold them as.

use anyhow::{Result, bail, ensure};
use half::{bf16, f16};
use safetensors::Dtype;

use super::{Kind, Tensor};

fn each<const N: usize, T>(bytes: &[u8], decode: impl Fn([u8; N]) -> T) -> Vec<T> {
    bytes.as_chunks().0.iter().map(|&element| decode(element)).collect()
}

/// A finite number stays finite: a mask's lowest f64 is multiplied by 0, which −∞ would not bear.
fn narrow(x: f64) -> f32 {
    if x.is_finite() { (x as f32).clamp(f32::MIN, f32::MAX) } else { x as f32 }
}

impl Kind {
    /// The kind that numbers of this type are read as.
    pub fn of(dtype: Dtype) -> Self {
        match dtype {
            Dtype::BOOL => Self::Bool,
            Dtype::I8 | Dtype::I16 | Dtype::I32 | Dtype::I64 => Self::Integer,
            Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => Self::Integer,
            _ => Self::Float,
        }
    }
}

impl Tensor {
    /// Reads little-endian numbers, which must be as many as `shape` says.
    pub fn from_bytes(dtype: Dtype, shape: &[usize], bytes: &[u8]) -> Result<Self> {
        let size = shape.iter().try_fold(dtype.bitsize(), |bits, &size| bits.checked_mul(size));
        let found = bytes.len();
        ensure!(size == found.checked_mul(8), "{found} bytes are not {shape:?} of {dtype}");
        let floats = |values| Self::floats(shape, values);
        let integers = |values| Self::integers(shape, values);
        Ok(match dtype {
            Dtype::F16 => floats(each(bytes, |x| f16::from_le_bytes(x).to_f32())),
            Dtype::BF16 => floats(each(bytes, |x| bf16::from_le_bytes(x).to_f32())),
            Dtype::F32 => floats(each(bytes, f32::from_le_bytes)),
            Dtype::F64 => floats(each(bytes, |x| narrow(f64::from_le_bytes(x)))),
            Dtype::BOOL => Self::bools(shape, bytes.iter().map(|&byte| byte != 0)),
            Dtype::I8 => integers(each(bytes, |x| i8::from_le_bytes(x).into())),
            Dtype::I16 => integers(each(bytes, |x| i16::from_le_bytes(x).into())),
            Dtype::I32 => integers(each(bytes, |x| i32::from_le_bytes(x).into())),
            Dtype::I64 => integers(each(bytes, i64::from_le_bytes)),
            Dtype::U8 => integers(each(bytes, |[x]| x.into())),
            Dtype::U16 => integers(each(bytes, |x| u16::from_le_bytes(x).into())),
            Dtype::U32 => integers(each(bytes, |x| u32::from_le_bytes(x).into())),
            Dtype::U64 => {
                integers(each(bytes, |x| u64::from_le_bytes(x).try_into().unwrap_or(i64::MAX)))
            }
            _ => bail!("its numbers are {dtype}; save them as f32"),
        })
    }
}
