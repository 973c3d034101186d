//! The start of an `.npy` file, which describes its array in a line of Python.

use std::io::Read;

use anyhow::{Context, Result, ensure};
use nom::IResult;
use nom::branch::{alt, permutation};
use nom::bytes::complete::{is_not, tag};
use nom::character::complete::{digit1, multispace0, one_of};
use nom::combinator::{all_consuming, map_res, opt, value};
use nom::multi::separated_list0;
use nom::sequence::{delimited, pair, tuple};

/// How every `.npy` file starts.
pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit is 10,000.
const MAX_HEADER: usize = 1 << 16;

/// What an array holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    /// The byte order, the kind and the size of an element, such as `<f4`.
    pub descr: String,
    /// The size of each axis. A scalar has none.
    pub shape: Vec<usize>,
    pub(super) fortran_order: bool,
}

impl Header {
    /// Reads up to the first element.
    pub fn read(file: &mut dyn Read) -> Result<Self> {
        let start = bytes(file, MAGIC.len() + 2)?;
        ensure!(start.starts_with(MAGIC), "it is not a NumPy array");
        let length = bytes(file, if start[MAGIC.len()] == 1 { 2 } else { 4 })?;
        let length = length.iter().rfold(0, |length, &byte| length << 8 | usize::from(byte));
        ensure!(length <= MAX_HEADER, "its header is damaged");
        let python = bytes(file, length)?;
        let header = str::from_utf8(&python).ok().and_then(|python| dictionary(python).ok());
        Ok(header.context("its header is damaged, or its elements have named fields")?.1)
    }
}

pub(super) fn bytes(file: &mut dyn Read, count: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(count);
    file.take(count as u64).read_to_end(&mut bytes)?;
    ensure!(bytes.len() == count, "it is cut short");
    Ok(bytes)
}

type Parsed<'a, T> = IResult<&'a str, T>;

/// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, in any order. Nothing else of
/// Python is read: the crates that read all of its literals take exponential time on nested brackets.
fn dictionary(text: &str) -> Parsed<'_, Header> {
    let boolean = alt((value(true, tag("True")), value(false, tag("False"))));
    let sizes = separated_list0(mark(","), map_res(digit1, str::parse));
    let sizes = delimited(mark("("), sizes, pair(opt(mark(",")), mark(")")));
    let entries = (entry("descr", string), entry("shape", sizes), entry("fortran_order", boolean));
    let (rest, (descr, shape, fortran_order)) =
        all_consuming(delimited(mark("{"), permutation(entries), mark("}")))(text)?;
    Ok((rest, Header { descr: descr.to_owned(), shape, fortran_order }))
}

fn entry<'a, T>(
    key: &'static str,
    value: impl FnMut(&'a str) -> Parsed<'a, T>,
) -> impl FnMut(&'a str) -> Parsed<'a, T> {
    delimited(tuple((quote, tag(key), quote, mark(":"))), value, opt(mark(",")))
}

fn string(text: &str) -> Parsed<'_, &str> {
    delimited(quote, is_not("'\""), quote)(text)
}

fn quote(text: &str) -> Parsed<'_, char> {
    one_of("'\"")(text)
}

/// Punctuation, with any space around it.
fn mark<'a>(mark: &'static str) -> impl FnMut(&'a str) -> Parsed<'a, &'a str> {
    delimited(multispace0, tag(mark), multispace0)
}
