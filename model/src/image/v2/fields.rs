//! Looks up tagged fields, and refuses an image with one that nothing asked for.

#![allow(missing_docs, reason = "only `internal` exports these")]

use super::tags::{FIRST_SKIPPABLE, LIMIT, Tag};
use crate::image::error::ImageError;
use crate::image::reader::Reader;
use crate::text::tokenizer::pieces::Word;

/// The fields of an image.
///
/// A field that is wrong reads as 0 or as empty, and [`finish`](Self::finish) gives the first such
/// fault. That takes much less flash than a way out after each field.
pub struct Fields<'a> {
    bytes: &'a [u8],
    /// A bit for each tag.
    asked: [u8; LIMIT / 8],
    fault: Option<ImageError>,
}

impl<'a> Fields<'a> {
    /// `None` unless `bytes` are whole fields with rising tags.
    pub fn new(bytes: &'a [u8]) -> Option<Self> {
        let (mut rest, mut last) = (Reader(bytes), 0);
        while !rest.0.is_empty() {
            (last, _) = next(&mut rest).filter(|&(tag, _)| tag > last)?;
        }
        Some(Self { bytes, asked: [0; LIMIT / 8], fault: None })
    }

    pub fn bytes(&mut self, tag: Tag) -> &'a [u8] {
        if let Some(asked) = self.asked.get_mut(tag as usize / 8) {
            *asked |= 1 << (tag as u32 % 8);
        }
        self.all().find(|&(found, _)| found == tag as u32).map_or(&[], |(_, value)| value)
    }

    /// A list of items of `N` words each.
    pub fn records<const N: usize>(&mut self, tag: Tag) -> &'a [[Word; N]] {
        let (records, rest) = self.words(tag, usize::MAX).as_chunks();
        self.require_length(tag, rest.is_empty());
        records
    }

    /// A list of up to `most` words.
    pub fn words(&mut self, tag: Tag, most: usize) -> &'a [Word] {
        let (words, rest) = self.bytes(tag).as_chunks();
        self.require_length(tag, rest.is_empty() && words.len() <= most);
        words
    }

    /// Exactly `N` words, or none.
    pub fn array<const N: usize>(&mut self, tag: Tag) -> Option<[u32; N]> {
        let words = self.words(tag, N);
        self.require_length(tag, words.is_empty() || words.len() == N);
        words.first_chunk().map(|words: &[Word; N]| words.map(u32::from_le_bytes))
    }

    /// A word, or none. Unlike a [`word`](Self::word), it tells 0 from an absent field.
    pub fn token(&mut self, tag: Tag) -> Option<u32> {
        self.words(tag, 1).first().copied().map(u32::from_le_bytes)
    }

    // One copy serves every field.
    #[inline(never)]
    pub fn word(&mut self, tag: Tag) -> u32 {
        self.token(tag).unwrap_or(0)
    }

    pub fn size(&mut self, tag: Tag) -> usize {
        self.word(tag) as usize
    }

    pub fn float(&mut self, tag: Tag) -> f32 {
        f32::from_bits(self.word(tag))
    }

    /// The one of `choices` whose place the field holds.
    pub fn choice<T: Copy, const N: usize>(&mut self, tag: Tag, choices: &[T; N]) -> T {
        *choices.get(self.code(tag, N)).unwrap_or(&choices[0])
    }

    /// Ends the reading. A field that was never asked for could have changed the result, so it is
    /// refused, unless its tag says that it cannot.
    pub fn finish(&self) -> Result<(), ImageError> {
        let was_asked = |tag: u32| {
            self.asked.get(tag as usize / 8).is_some_and(|bits| bits >> (tag % 8) & 1 == 1)
        };
        let is_ignored = |&tag: &u32| tag < FIRST_SKIPPABLE && !was_asked(tag);
        let ignored = self.all().map(|(tag, _)| tag).find(is_ignored);
        self.fault.or(ignored.map(ImageError::UnknownField)).map_or(Ok(()), Err)
    }

    #[inline(never)]
    fn code(&mut self, tag: Tag, codes: usize) -> usize {
        let code = self.word(tag);
        if code as usize >= codes {
            self.fault.get_or_insert(ImageError::UnknownCode { tag: tag as u32, code });
        }
        code as usize
    }

    fn require_length(&mut self, tag: Tag, is_right: bool) {
        if !is_right {
            self.fault.get_or_insert(ImageError::FieldLength(tag as u32));
        }
    }

    fn all(&self) -> impl Iterator<Item = (u32, &'a [u8])> {
        let mut rest = Reader(self.bytes);
        core::iter::from_fn(move || next(&mut rest))
    }
}

/// Takes a field's tag and value, and the padding that follows them.
fn next<'a>(rest: &mut Reader<'a>) -> Option<(u32, &'a [u8])> {
    let [tag, len] = rest.array()?;
    let padded = rest.words((len as usize).div_ceil(size_of::<Word>()))?;
    Some((tag, padded.as_flattened().get(..len as usize)?))
}
