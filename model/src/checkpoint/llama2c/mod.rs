//! The checkpoints of llama2.c: a header, and then the tensors of a Llama in a fixed order.

mod header;

use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::vec::Vec;
use std::{format, vec};

use attnscope_kernel::Dtype;

use self::header::{Header, Version};
use super::error::CheckpointError as E;
use super::files::Files;
use super::layout::{Located, Span};
use crate::text::weights::slot::{Part, Shape, Slot};
use crate::{Config, Kind};

const FLOAT: usize = size_of::<f32>();

/// Whether a file starts as a checkpoint of llama2.c does.
pub fn is_llama2c(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = |file: File| file.take(header::LONG as u64).read_to_end(&mut start);
    File::open(path).and_then(read).is_ok()
        && matches!(Header::read(&start), Ok(_) | Err(E::Llama2cVersion(_)))
}

/// The design of the checkpoint that is the first of `files`, and its tensors by [`Slot::index`].
pub(super) fn read(files: &mut Files) -> Result<(Config, Vec<Option<Located>>), E> {
    let bytes = (*files.contents[0]).as_ref();
    let header = Header::read(bytes)?;
    let config = &header.config;
    let mut slots = vec![None; Slot::all(config).count()];
    for (slot, range) in ranges(&header, bytes.len())? {
        let mut weight = Span { file: 0, range, dtype: Dtype::F32 };
        if let Some(group) = group_of(&header, slot) {
            let floats = widened(&(*files.contents[0]).as_ref()[weight.range], group);
            weight = Span::hold_floats(floats.into_iter(), files);
        }
        if matches!(slot, Slot::Block(_, Part::Query | Part::Key)) {
            let floats = in_halves(config, &weight.floats(files)?);
            weight = Span::hold_floats(floats.into_iter(), files);
        }
        let is_both = slot == Slot::Tokens && header.is_tied;
        let names = [Some(slot), is_both.then_some(Slot::Unembedding)];
        for index in names.into_iter().flatten().filter_map(|slot| slot.index(config)) {
            slots[index] = Some(Located { weight: weight.clone(), transposed: None, bias: None });
        }
    }
    Ok((header.config, slots))
}

/// The tensors in the order of the file. `None` is version 0's table of RoPE's angles, which llama2.c
/// does not read either.
fn order(header: &Header) -> Vec<Option<Slot>> {
    use Part::{AttentionNorm, Down, FeedForwardNorm, Gate, Key, Output, Query, Up, Value};
    let each = |parts: &[Part]| {
        let in_layers = |&part| header.config.sites().map(move |it| Some(Slot::Block(it, part)));
        Vec::from_iter(parts.iter().flat_map(in_layers))
    };
    let (tokens, last) = (vec![Some(Slot::Tokens)], vec![Some(Slot::FinalNorm(Kind::Decoder))]);
    let (attention, feed_forward) = (each(&[Query, Key, Value, Output]), each(&[Gate, Down, Up]));
    let (first_norms, second_norms) = (each(&[AttentionNorm]), each(&[FeedForwardNorm]));
    let mut order = if header.version == Version::Legacy {
        [tokens, first_norms, attention, second_norms, feed_forward, last, vec![None]].concat()
    } else {
        [first_norms, second_norms, last, tokens, attention, feed_forward].concat()
    };
    order.extend((!header.is_tied).then_some(Some(Slot::Unembedding)));
    order
}

/// How many of a slot's bytes share a scale, unless it is in floats.
fn group_of(header: &Header, slot: Slot) -> Option<usize> {
    match header.version {
        Version::Bytes { group } if !slot.is_norm() => Some(group),
        _ => None,
    }
}

/// Where each tensor lies, if they fill a file of `len` bytes exactly.
fn ranges(header: &Header, len: usize) -> Result<Vec<(Slot, Range<usize>)>, E> {
    let (config, mut end, mut ranges) = (&header.config, header.len as u128, Vec::new());
    for slot in order(header) {
        let angles = Shape { rows: config.positions, cols: config.head_dim };
        let Shape { rows, cols } = slot.and_then(|slot| slot.shape(config)).unwrap_or(angles);
        let (start, count) = (end, rows as u128 * cols as u128);
        end += match slot.and_then(|slot| group_of(header, slot)).map(|group| group as u128) {
            None => count * FLOAT as u128,
            Some(group) if count.is_multiple_of(group) => count + count / group * FLOAT as u128,
            Some(group) => {
                let finding = format!("groups of {group} do not fill a matrix of {rows} × {cols}");
                return Err(E::NotLlama2c(finding));
            }
        };
        ranges.extend(slot.map(|slot| (slot, start as usize..end as usize)));
    }
    if end == len as u128 { Ok(ranges) } else { Err(E::Llama2cLength { len, needed: end }) }
}

/// The floats that some bytes stand for. The scales of their groups follow them.
fn widened(stored: &[u8], group: usize) -> Vec<f32> {
    let (bytes, scales) = stored.split_at(stored.len() / (group + FLOAT) * group);
    let groups = bytes.chunks(group).zip(scales.as_chunks().0);
    let floats = groups.flat_map(|(bytes, &scale)| {
        bytes.iter().map(move |byte| f32::from(byte.cast_signed()) * f32::from_le_bytes(scale))
    });
    floats.collect()
}

/// llama2.c's RoPE turns neighbours, and ours pairs the two halves of a head. With the even rows of
/// each head's queries and keys put before the odd ones, every score is the same.
fn in_halves(config: &Config, matrix: &[f32]) -> Vec<f32> {
    let heads = matrix.chunks(config.head_dim * config.width);
    let rows = heads.flat_map(|head| {
        let rows = head.chunks(config.width);
        rows.clone().step_by(2).chain(rows.skip(1).step_by(2))
    });
    rows.flatten().copied().collect()
}
