//! Tests that drive the real binary, one module a subject.

mod attend;
mod bad_input;
mod chat;
mod convert;
mod convert_int8;
mod exports;
#[cfg(unix)]
mod flash;
#[cfg(unix)]
mod installed;
mod limits;
mod live;
mod llama2c;
#[path = "../../../convert/tests/convert/loud.rs"]
mod loud;
mod masks;
mod migration;
mod models;
mod networks;
mod outputs;
mod pack;
mod packed;
mod page;
mod pictures;
mod published;
mod replies;
mod saturation;
mod saved;
mod saved_layouts;
mod stored;
mod support;
#[cfg(unix)]
mod terminal;
mod unused;
mod why;
