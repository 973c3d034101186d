//! Version 2: tagged fields, a directory of typed and scaled tensors, and a tokenizer or none.
//!
//! It grows by new tags, codes and tensor ids, which an older reader refuses by their numbers.
//! Version 4 is laid out in the same way, and holds a text model in integers.

pub(crate) mod directory;
pub(crate) mod fields;
pub(crate) mod id;
pub(crate) mod read;
pub mod tags;

pub(crate) use self::directory::Directory;
pub(crate) use self::tags::{INTEGER_VERSION, VERSION};
