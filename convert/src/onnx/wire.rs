//! Protocol Buffers, read in place and one level at a time, so that no file can make the reader
//! recurse or allocate by a length that it only claims.

use anyhow::{Context, Result, bail};

pub const DAMAGED: &str = "it is damaged or cut short, or is not an ONNX file";

/// A message whose own fields are known to be well formed. Those of its children may not be.
#[derive(Clone, Copy, Default)]
pub struct Message<'a>(&'a [u8]);

enum Field<'a> {
    Varint(u64),
    /// Four or eight bytes, or a stated number of them.
    Bytes(&'a [u8]),
}

fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let length = 1 + bytes.iter().take(10).position(|byte| byte & 0x80 == 0)?;
    Some(
        bytes.split_off(..length)?.iter().rfold(0, |high, byte| high << 7 | u64::from(byte & 0x7f)),
    )
}

fn field<'a>(bytes: &mut &'a [u8]) -> Option<(u64, Field<'a>)> {
    let key = varint(bytes).filter(|key| key >> 3 != 0)?;
    let length = match key & 7 {
        0 => return Some((key >> 3, Field::Varint(varint(bytes)?))),
        1 => 8,
        2 => varint(bytes)?.try_into().ok()?,
        5 => 4,
        _ => return None,
    };
    Some((key >> 3, Field::Bytes(bytes.split_off(..length)?)))
}

impl<'a> Message<'a> {
    pub fn new(bytes: &'a [u8]) -> Result<Self> {
        let mut rest = bytes;
        while !rest.is_empty() {
            field(&mut rest).context(DAMAGED)?;
        }
        Ok(Self(bytes))
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        self.0.len()
    }

    fn fields(self, number: u64) -> impl Iterator<Item = Field<'a>> {
        let mut rest = self.0;
        std::iter::from_fn(move || field(&mut rest))
            .filter_map(move |(found, field)| (found == number).then_some(field))
    }

    /// The bytes of each such field. Floats are these too, whether or not they are packed.
    pub fn bytes(self, number: u64) -> impl Iterator<Item = &'a [u8]> {
        self.fields(number).filter_map(|field| match field {
            Field::Bytes(bytes) => Some(bytes),
            Field::Varint(_) => None,
        })
    }

    /// Every integer of a repeated field, packed or not.
    pub fn integers(self, number: u64) -> impl Iterator<Item = i64> {
        self.fields(number).flat_map(|field| {
            let (single, mut packed) = match field {
                Field::Varint(value) => (Some(value), &[][..]),
                Field::Bytes(bytes) => (None, bytes),
            };
            let values = single.into_iter().chain(std::iter::from_fn(move || varint(&mut packed)));
            values.map(u64::cast_signed)
        })
    }

    pub fn integer(self, number: u64) -> Option<i64> {
        self.integers(number).last()
    }

    pub fn texts(self, number: u64) -> impl Iterator<Item = Result<&'a str>> {
        self.bytes(number).map(|bytes| str::from_utf8(bytes).ok().context(DAMAGED))
    }

    /// A text that is not there is empty.
    pub fn text(self, number: u64) -> Result<&'a str> {
        self.texts(number).last().unwrap_or(Ok(""))
    }

    pub fn children(self, number: u64) -> impl Iterator<Item = Result<Self>> {
        self.bytes(number).map(Self::new)
    }

    pub fn child(self, number: u64) -> Result<Option<Self>> {
        self.bytes(number).last().map(Self::new).transpose()
    }

    pub fn required(self, number: u64) -> Result<Self> {
        let Some(child) = self.child(number)? else { bail!(DAMAGED) };
        Ok(child)
    }
}

/// The numbers that `onnx.proto` gives to the fields that are read, a module for each message.
pub mod fields {
    macro_rules! messages {
        ($($message:ident { $($field:ident = $number:literal),* })*) => {
            $(pub mod $message { $(pub const $field: u64 = $number;)* })*
        };
    }

    messages! {
        model { GRAPH = 7, OPSETS = 8, FUNCTIONS = 25 }
        opset { DOMAIN = 1, VERSION = 2 }
        graph { NODES = 1, INITIALIZERS = 5, INPUTS = 11, OUTPUTS = 12, SPARSE_INITIALIZERS = 15 }
        function {
            NAME = 1, INPUTS = 4, OUTPUTS = 5, NODES = 7, OPSETS = 9, DOMAIN = 10, DEFAULTS = 11,
            OVERLOAD = 13
        }
        node {
            INPUTS = 1, OUTPUTS = 2, NAME = 3, OPERATOR = 4, ATTRIBUTES = 5, DOMAIN = 7,
            OVERLOAD = 8
        }
        attribute {
            NAME = 1, FLOAT = 2, INTEGER = 3, TEXT = 4, TENSOR = 5, GRAPH = 6, FLOATS = 7,
            INTEGERS = 8, TYPE = 20, REFERENCE = 21
        }
        tensor {
            SHAPE = 1, TYPE = 2, FLOATS = 4, INT32S = 5, INT64S = 7, NAME = 8, RAW = 9,
            DOUBLES = 10, UINT64S = 11, EXTERNAL = 13, LOCATION = 14
        }
        entry { KEY = 1, VALUE = 2 }
        port { NAME = 1, TYPE = 2 }
        port_type { TENSOR = 1 }
        tensor_type { ELEMENT = 1, SHAPE = 2 }
        shape { AXES = 1 }
        axis { SIZE = 1, NAME = 2 }
    }
}
