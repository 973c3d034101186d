//! Takes bytes and words off the front of an image.

use crate::text::tokenizer::pieces::Word;

/// The bytes that are left. Each method gives `None` if they are too few.
#[derive(Clone, Copy)]
pub(crate) struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn bytes(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    pub fn words(&mut self, len: usize) -> Option<&'a [Word]> {
        Some(self.bytes(len.checked_mul(size_of::<Word>())?)?.as_chunks().0)
    }

    pub fn array<const N: usize>(&mut self) -> Option<[u32; N]> {
        Some(self.words(N)?.first_chunk()?.map(u32::from_le_bytes))
    }
}
