//! Migrates a network's image from version 2, by way of its graph.

mod design;
mod graph;

use anyhow::{Context, Result};
use attnscope_model::ImageError;
use attnscope_model::internal::tags::Tag;
use attnscope_model::internal::{Element, Entry, Envelope, as_name, sections};
use fastrand::Rng;

use self::design::Design;
use self::graph::{Spelled, spell};
use super::stored::{Narrowed, Stored};
use crate::conversion::{Precision, restore};
use crate::graph::Tensor;
use crate::loaded::LoadedNetwork;

/// How many windows are made up for an image of integers.
const WINDOWS: usize = 96;

pub fn network(bytes: &[u8]) -> Result<LoadedNetwork> {
    let Envelope { bytes, checksum, .. } = Envelope::open(bytes, 2)?;
    let (mut fields, data) = sections(bytes).ok_or(ImageError::Malformed("list of fields"))?;
    let name = as_name(fields.bytes(Tag::Name)).ok_or(ImageError::Malformed("name"))?;
    let entries = fields.records(Tag::Tensors).iter().map(Entry::decode).collect();
    let (design, stored) = (Design::read(&mut fields)?, Stored { entries, data });
    let precision = match stored.element().context("it has no weights")? {
        Element::I8 => Precision::Int8,
        Element::F16 => Precision::F16,
        _ => Precision::F32,
    };
    let Spelled { graph, channels, rooms } = spell(&design, &stored)?;
    let windows = windows_within(&channels, design.frames);
    Ok(restore(&graph, name, precision, &windows, &rooms)?.migrated_from(checksum))
}

/// Seeded windows that fill the stored ranges of their channels: from steady to noisy, and from quiet
/// to loud. An image of floats has no ranges, and needs none.
fn windows_within(channels: &[Narrowed], frames: usize) -> Vec<Vec<Tensor>> {
    let mut rng = Rng::with_seed(2);
    let window = |_| {
        let (loudness, change) = (127.0 * rng.f64().sqrt(), rng.f64().powi(2));
        let mut draw = || loudness * (2.0 * rng.f64() - 1.0);
        let mut levels = Vec::from_iter(channels.iter().map(|_| draw()));
        let mut values = Vec::new();
        for _ in 0..frames {
            for (level, channel) in levels.iter_mut().zip(channels) {
                *level += change * (draw() - *level);
                values.push((channel.centre + *level * channel.unit) as f32);
            }
        }
        vec![Tensor::floats(&[1, frames, channels.len()], values)]
    };
    (0..if channels.is_empty() { 0 } else { WINDOWS }).map(window).collect()
}
