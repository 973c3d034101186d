//! Brings flash images that earlier releases wrote to today's format.

mod network;

pub(crate) use network::network;
