//! What an image of any version says besides its tensors.

use crate::{Config, Tokenizer};

/// The most tokens that an image can be packed for.
pub const MAX_TOKENS: usize = 4096;

/// The most bytes in an image's name.
pub const MAX_NAME: usize = 64;

/// What each version's reader gives, and its writer takes.
#[derive(Clone, Copy)]
pub(crate) struct Contents<'a> {
    pub name: &'a str,
    pub config: Config,
    /// It may be [`Tokenizer::NONE`].
    pub tokenizer: Tokenizer<'a>,
}

/// A name goes to serial monitors as it is, so it can hold no escape sequence.
pub fn as_name(bytes: &[u8]) -> Option<&str> {
    let is_name = bytes.len() <= MAX_NAME && bytes.iter().all(|byte| matches!(byte, b' '..=b'~'));
    str::from_utf8(bytes).ok().filter(|_| is_name)
}
