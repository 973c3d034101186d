//! Why a call was refused.

use core::fmt;

/// Why a call was refused. A refused call has changed nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// A size is not the one that the other arguments imply.
    Mismatch {
        /// Which size, such as "the key width".
        what: &'static str,
        /// What the other arguments imply.
        expected: usize,
        /// What was given.
        found: usize,
    },
    /// A buffer is too short.
    TooShort {
        /// Which buffer.
        what: &'static str,
        /// The least number of elements that would do.
        needed: usize,
        /// The number that it has.
        found: usize,
    },
    /// A size is past a stated limit.
    TooLarge {
        /// Which size.
        what: &'static str,
        /// The limit.
        most: usize,
        /// What was given.
        found: usize,
    },
    /// An index is past the end.
    OutOfRange {
        /// What was counted, such as "head".
        what: &'static str,
        /// The index.
        index: usize,
        /// How many there are.
        len: usize,
    },
    /// The query heads cannot be shared evenly among the key-value heads.
    Groups {
        /// The number of query heads.
        heads: usize,
        /// The number of key-value heads.
        kv_heads: usize,
    },
    /// The strides of an output make two of its elements share memory.
    Overlap,
    /// A shape has more elements than `usize` can count.
    Overflow,
    /// The cache has no room for the new tokens.
    Full {
        /// The number of tokens that the cache can hold.
        capacity: usize,
    },
}

impl Error {
    #[inline]
    pub(crate) const fn unless_equal(
        what: &'static str,
        expected: usize,
        found: usize,
    ) -> Result<(), Self> {
        if expected == found { Ok(()) } else { Err(Self::Mismatch { what, expected, found }) }
    }

    #[inline]
    pub(crate) const fn unless_holds(
        what: &'static str,
        needed: usize,
        found: usize,
    ) -> Result<(), Self> {
        if needed <= found { Ok(()) } else { Err(Self::TooShort { what, needed, found }) }
    }

    #[inline]
    pub(crate) const fn unless_within(
        what: &'static str,
        found: usize,
        most: usize,
    ) -> Result<(), Self> {
        if found <= most { Ok(()) } else { Err(Self::TooLarge { what, most, found }) }
    }

    #[inline]
    pub(crate) const fn unless_below(
        what: &'static str,
        index: usize,
        len: usize,
    ) -> Result<(), Self> {
        if index < len { Ok(()) } else { Err(Self::OutOfRange { what, index, len }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Mismatch { what, expected, found } => {
                write!(f, "{what} is {found}, but must be {expected}")
            }
            Self::TooShort { what, needed, found } => {
                write!(f, "{what} has {found} elements, but needs {needed}")
            }
            Self::TooLarge { what, most, found } => {
                write!(f, "{what} is {found}, but can be at most {most}")
            }
            Self::OutOfRange { what, index, len } => {
                write!(f, "there is no {what} {index}: there are {len}, counted from 0")
            }
            Self::Groups { heads, kv_heads } => {
                write!(f, "{heads} query heads do not divide among {kv_heads} key-value heads")
            }
            Self::Overlap => f.write_str("the output's strides make its rows overlap"),
            Self::Overflow => f.write_str("the shape has more elements than usize can count"),
            Self::Full { capacity } => {
                write!(f, "the cache is full at {capacity} tokens: clear it, or let it slide")
            }
        }
    }
}

impl core::error::Error for Error {}
