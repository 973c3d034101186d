//! The converter's tests, as one binary.

mod builtin;
mod damaged_bpe;
mod helpers;
mod int8_text;
mod loud;
mod packing;
mod stored_text;
#[path = "../../../model/tests/model/strategies.rs"]
mod strategies;
#[allow(dead_code, reason = "the model's tests use the rest")]
#[path = "../../../model/tests/model/support.rs"]
mod support;
mod vocabulary;
