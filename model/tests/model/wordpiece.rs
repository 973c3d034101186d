//! The board's tokenizer, case by case. The explorer's tests compare it with `tokenizers`.

use attnscope_model::{Image, TokenizeError};

use crate::images::VERSION_1;

fn pieces(image: &[u8], text: &str) -> String {
    let tokenizer = Image::parse(image).unwrap().tokenizer();
    let mut ids = heapless::Vec::<u32, 128>::new();
    tokenizer.encode(text.as_bytes(), &mut ids).unwrap();
    ids.iter().map(|&id| tokenizer.piece(id).unwrap()).collect::<Vec<_>>().join(" ")
}

#[test]
fn text_splits_as_in_bert() {
    for (text, expected) in [
        ("", ""),
        ("The CAT sat.", "the cat sat . "),
        ("unaffable cants", "un ##aff ##able cant ##s "),
        ("can't,\tcan\r\nt", "can ' t , can t "),
        ("catz ? cat", "[UNK] [UNK] cat "),
        ("c\0a\x0bt\x7f", "cat "),
        ("a[MASK]b [mask]", "a [MASK] b [UNK] [UNK] [UNK] "),
        ("##a", "[UNK] [UNK] a "),
    ] {
        assert_eq!(pieces(VERSION_1, text), format!("[CLS] {expected}[SEP]"), "{text:?}");
    }
}

#[test]
fn a_word_of_over_a_hundred_letters_is_unknown() {
    assert_eq!(pieces(VERSION_1, &"a".repeat(100)), format!("[CLS] a{} [SEP]", " ##a".repeat(99)));
    for len in [101, 102, 5000] {
        assert_eq!(pieces(VERSION_1, &"a".repeat(len)), "[CLS] [UNK] [SEP]");
    }
}

#[test]
fn text_that_is_too_long_or_not_ascii_is_refused_whole() {
    let tokenizer = Image::parse(VERSION_1).unwrap().tokenizer();
    let mut ids = heapless::Vec::<u32, 4>::new();
    assert_eq!(tokenizer.encode(b"a b", &mut ids), Ok(()));
    assert_eq!(
        tokenizer.encode(b"a b c a", &mut ids),
        Err(TokenizeError::TooLong { tokens: 6, limit: 4 })
    );
    assert!(ids.is_empty());
    assert_eq!(
        tokenizer.encode("a é".as_bytes(), &mut ids),
        Err(TokenizeError::NotAscii { byte: 0xc3, at: 2 })
    );
}
