//! The bytes of an image, in which the same constant is stored only once.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use attnscope_model::internal::format::{Header, Span, VERSION};
use attnscope_model::internal::{CRC, MAGIC, PREAMBLE};
use bytemuck::Pod;

pub struct Bytes {
    all: Vec<u8>,
    /// By their length and their first bytes.
    known: HashMap<(usize, Vec<u8>), Vec<usize>>,
}

impl Bytes {
    pub(super) fn new() -> Self {
        Self { all: vec![0; PREAMBLE + size_of::<Header>()], known: HashMap::new() }
    }

    pub(super) fn len(&self) -> usize {
        self.all.len()
    }

    /// Where `values` lie. Offsets may be cut to 32 bits, since `finish` refuses an image that long.
    pub fn add<T: Pod>(&mut self, values: &[T]) -> Span {
        let bytes: &[u8] = bytemuck::cast_slice(values);
        let alike =
            self.known.entry((bytes.len(), bytes[..bytes.len().min(64)].to_vec())).or_default();
        let offset = alike
            .iter()
            .copied()
            .find(|&offset| self.all[offset..].starts_with(bytes))
            .unwrap_or_else(|| {
                let offset = self.all.len();
                self.all.extend(bytes);
                self.all.resize(self.all.len().next_multiple_of(4), 0);
                alike.push(offset);
                offset
            });
        Span { offset: offset as u32, len: bytes.len() as u32 }
    }

    pub(super) fn finish(mut self, header: &Header) -> Result<Vec<u8>> {
        ensure!(
            u32::try_from(self.all.len()).is_ok(),
            "its image would be over the limit of 4 GiB"
        );
        self.all[PREAMBLE..][..size_of::<Header>()].copy_from_slice(bytemuck::bytes_of(header));
        let words = [VERSION, self.all.len() as u32, CRC.checksum(&self.all[PREAMBLE..])]
            .map(u32::to_le_bytes);
        self.all[..PREAMBLE].copy_from_slice(&[&MAGIC[..], words.as_flattened()].concat());
        Ok(self.all)
    }
}
