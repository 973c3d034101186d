//! A long stream over a bad line.

use std::collections::BTreeSet;
use std::mem;

use attnscope_wire::{Message, RowId, Sender};
use fastrand::Rng;
use half::f16;

use crate::decoded;

const FRAMES: u32 = 10_000;

fn random_row(rng: &mut Rng) -> (RowId, Vec<f32>) {
    let id = RowId { layer: rng.u16(..12), head: rng.u16(..12), query: rng.u16(..115) };
    // Exact zeros are common in real rows, and they are what COBS rewrites.
    let weight = |_| if rng.u8(..5) == 0 { 0.0 } else { f16::from_f32(rng.f32()).to_f32() };
    (id, (0..=id.query).map(weight).collect())
}

/// Flips, drops or inserts one byte. Delimiters are as likely to be hit as any other.
fn damage(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let at = rng.usize(..bytes.len());
    match rng.u8(..5) {
        0 => bytes[at] ^= 1 << rng.u8(..8),
        1 => bytes[at] ^= rng.u8(1..),
        2 => drop(bytes.remove(at)),
        3 => bytes.insert(at, rng.u8(..)),
        _ => bytes.insert(at, 0),
    }
}

#[test]
fn no_wrong_row_is_accepted_and_every_intact_frame_arrives() {
    let mut rng = Rng::with_seed(2026);
    let rows: Vec<_> = (0..FRAMES).map(|_| random_row(&mut rng)).collect();
    let (mut sender, mut line, mut intact) = (Sender::new(Vec::new()), Vec::new(), BTreeSet::new());
    for (sequence, (id, weights)) in (0..).zip(&rows) {
        sender.row(*id, weights).unwrap();
        let mut bytes = mem::take(sender.port());
        match rng.u8(..10) {
            0..3 => (0..rng.u8(1..5)).for_each(|_| damage(&mut bytes, &mut rng)),
            _ => drop(intact.insert(sequence)),
        }
        line.extend(bytes);
        if rng.u8(..20) == 0 {
            line.extend((0..rng.usize(..600)).map(|_| rng.u8(..)));
        }
    }

    let arrived = decoded(&line, |result| {
        let frame = result.ok()?;
        let Message::Row(row) = frame.message else { panic!("{frame:?} was never sent") };
        assert_eq!((row.id, row.weights.iter().collect()), rows[frame.sequence as usize]);
        Some(frame.sequence)
    });

    assert!(arrived.is_sorted_by(|a, b| a < b));
    assert!(intact.is_subset(&arrived.iter().copied().collect()));
    assert!((6500..7500).contains(&arrived.len()), "{} frames arrived", arrived.len());
}
