//! The board's tokenizer, on the built-in vocabulary. Its pieces must spell the text.

#![no_main]

use std::sync::LazyLock;

use attnscope_convert::builtin;
use attnscope_fuzz::tokenize;
use attnscope_model::{Image, Tokenizer};

static FLASH: LazyLock<Vec<u8>> = LazyLock::new(builtin::image);
static TOKENIZER: LazyLock<Tokenizer> = LazyLock::new(|| Image::parse(&FLASH).unwrap().tokenizer());

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let Some(pieces) = tokenize(&TOKENIZER, text) else { return };
    if pieces.iter().all(|&(id, _)| id != TOKENIZER.unknown()) {
        let spelled =
            pieces.iter().skip(1).flat_map(|(_, piece)| piece.trim_start_matches("##").bytes());
        let typed = text.iter().copied().filter(u8::is_ascii_graphic);
        assert!(spelled.collect::<Vec<_>>().eq_ignore_ascii_case(&typed.collect::<Vec<_>>()));
    }
});
