//! Brings flash images that earlier releases wrote to today's format.

mod network;
mod stored;
mod text;

pub(crate) use network::network;
pub(crate) use text::text;
