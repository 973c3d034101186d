//! Version 1: a fixed header, a table of offsets, a WordPiece tokenizer and f16 tensors.
//!
//! Nothing writes it, but users have stored it, so no byte of it may change its meaning.

mod header;
mod table;

use self::header::Header;
pub(super) use self::table::Table;
use super::contents::{Contents, MAX_TOKENS, as_name};
use super::envelope;
use super::error::ImageError;
use super::reader::Reader;
use crate::Tokenizer;
use crate::text::tokenizer::pieces::Pieces;

pub(super) const VERSION: u32 = 1;

pub(super) fn read(image: &[u8]) -> Result<(Contents<'_>, Table<'_>), ImageError> {
    let mut rest = envelope::body(image);
    let header = rest.array().and_then(Header::decode);
    let header = header.filter(|header| header.config.check().is_ok());
    let header = header.filter(|header| header.config.positions <= MAX_TOKENS);
    let header = header.ok_or(ImageError::Malformed("header"))?;
    let (contents, table) =
        sections(image, &header, rest).ok_or(ImageError::Malformed("layout"))?;
    if !contents.tokenizer.is_sound() {
        return Err(ImageError::Malformed("vocabulary"));
    }
    if !table.is_complete(&contents.config) {
        return Err(ImageError::Malformed("tensor table"));
    }
    Ok((contents, table))
}

fn sections<'a>(
    image: &'a [u8],
    header: &Header,
    mut rest: Reader<'a>,
) -> Option<(Contents<'a>, Table<'a>)> {
    let Header { config, rules, .. } = *header;
    let offsets = rest.words(2 * table::len(&config))?.as_chunks().0;
    let (ends, sorted) = (rest.words(config.vocab)?, rest.words(config.vocab)?);
    let (source_ids, specials) = (rest.words(config.vocab)?, rest.words(header.specials)?);
    let pieces = Pieces { ends, sorted, text: rest.bytes(header.text_len)? };
    let tokenizer = Tokenizer { rules, pieces, source_ids, specials, ..Tokenizer::NONE };
    let name = as_name(rest.bytes(header.name_len)?)?;
    Some((Contents { name, config, tokenizer }, Table { image, offsets }))
}
