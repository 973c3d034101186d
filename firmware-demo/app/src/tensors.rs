//! The names and shapes under which a network's numbers are sent.

use core::fmt::Write;

use attnscope_model::program::Port;
use attnscope_wire::MAX_RANK;
use heapless::{String, Vec};

pub type Shape = Vec<u16, MAX_RANK>;

/// `stem.number`.
pub fn numbered(stem: &str, number: usize) -> String<24> {
    let mut name = String::new();
    let _ = write!(name, "{stem}.{number}");
    name
}

/// The name of an input or an output. The first has no number.
pub fn port_name(stem: &str, port: usize) -> String<24> {
    if port == 0 { String::try_from(stem).unwrap_or_default() } else { numbered(stem, port) }
}

/// A port's own shape without its batch and a stream's time or, if the line cannot carry that, any shape of its size.
pub fn port_shape(port: &Port<'_>) -> Option<Shape> {
    let axes = port
        .shape()
        .iter()
        .enumerate()
        .filter(|&(axis, _)| ![port.batch_axis(), port.time_axis()].contains(&Some(axis)));
    let mut shape = Shape::new();
    let fits =
        { axes }.all(|(_, &size)| u16::try_from(size).is_ok_and(|size| shape.push(size).is_ok()));
    if fits && !shape.is_empty() { Some(shape) } else { of_size(port.size()) }
}

/// One axis of `size` values or, if that is too long, two.
pub fn of_size(size: usize) -> Option<Shape> {
    let longest = usize::from(u16::MAX);
    let rows = (size.div_ceil(longest).max(1)..=longest).find(|&rows| size.is_multiple_of(rows))?;
    Shape::from_slice(&[rows as u16, (size / rows) as u16][usize::from(rows == 1)..]).ok()
}
