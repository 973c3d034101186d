//! What the fuzz targets share: using whatever a parser accepted.

use std::hint::black_box;

use attnscope_model::{Model, Observer, Plan, Session, Site, Store, Tokenizer};
use attnscope_wire::{Decoder, Message};
use crc::{CRC_32_ISO_HDLC, Crc};

/// A fuzzer cannot guess a checksum, so the targets add the right one.
pub static CRC: Crc<u32> = Crc::<u32>::new(&CRC_32_ISO_HDLC);

/// Runs a few tokens through a model. One that loaded must not fail here.
pub fn run(model: &Model<'_>) {
    struct Watching;
    impl Observer for Watching {
        fn wants_weights(&self, _: Site) -> bool {
            true
        }
    }
    let config = model.config();
    let ids = &[0, config.vocab as u32 - 1][..config.positions.min(2)];
    let plan = Plan::new(config, ids.len(), Store::F16).unwrap();
    let mut session = Session::new(plan, vec![0.0; plan.words()]).unwrap();
    if config.encoder_layers > 0 {
        session.encode(model, ids, &[], &mut Watching).unwrap();
    }
    if config.decoder_layers > 0 {
        session.decode(model, ids, &mut Watching).unwrap();
    }
    assert_eq!(session.logits(model, 0).is_ok(), model.predicts());
}

/// The pieces of a text, unless it is refused. Every id must have one.
pub fn tokenize<'a>(tokenizer: &Tokenizer<'a>, text: &[u8]) -> Option<Vec<(u32, &'a str)>> {
    let mut ids = heapless::Vec::<u32, 256>::new();
    tokenizer.encode(text, &mut ids).ok()?;
    Some(ids.iter().map(|&id| (id, tokenizer.piece(id).unwrap())).collect())
}

/// Decodes part of a serial stream, and returns the number of good frames that it closed.
pub fn decode(decoder: &mut Decoder, bytes: &[u8]) -> usize {
    let mut frames = 0;
    for &byte in bytes {
        let Some(Ok(frame)) = decoder.push(byte) else { continue };
        frames += 1;
        let values = match black_box(frame.message) {
            Message::Row(row) => {
                assert!(usize::from(row.offset) + row.weights.len() <= usize::from(row.keys));
                row.weights
            }
            Message::Tensor(tensor) => tensor.values,
            _ => continue,
        };
        assert_eq!(values.iter().map(black_box).count(), values.len());
    }
    frames
}

/// `content` as a frame: with its checksum, stuffed, between delimiters.
pub fn envelope(content: &[u8]) -> Vec<u8> {
    let checked = [content, &CRC.checksum(content).to_le_bytes()].concat();
    [&[0], &cobs::encode_vec(&checked)[..], &[0]].concat()
}
