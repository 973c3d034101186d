//! Reads BERT's vocabulary file, in which a line's number is its piece's id.

use serde_json::{Map, Value};

use super::error::TokenizerError as E;
use super::files::utf8;
use super::tokens::Tokens;

/// The map from pieces to ids. Of two equal lines, the later counts.
pub fn parse(bytes: &[u8], tokens: &Tokens) -> Result<Value, E> {
    let text = utf8("vocab.txt", bytes)?;
    // Beside line feeds, a carriage return ends no line.
    let line_end = if text.trim_end().contains('\n') { '\n' } else { '\r' };
    let lines: Vec<&str> = text.trim_end().split(line_end).map(str::trim_end).collect();
    let mut pieces: Map<String, Value> =
        lines.iter().zip(0u64..).map(|(&line, id)| (line.to_owned(), id.into())).collect();

    // A blank line at the end is an editor's slip, unless the added tokens are numbered past it.
    let end = lines.len() as u64;
    let first_added = tokens.listed.iter().find(|(_, token)| !pieces.contains_key(&token.content));
    let has_blank = text[text.trim_end().len()..].matches(line_end).count() > 1;
    if has_blank && first_added.is_some_and(|(&id, _)| id > end) {
        pieces.insert(String::new(), end.into());
    }
    Ok(pieces.into())
}
