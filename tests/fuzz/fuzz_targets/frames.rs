//! Wire frames: as noise on the line, and as the content of a frame whose checksum is right.

#![no_main]

use attnscope_fuzz::{decode, envelope};
use attnscope_wire::{Begin, Decoder, Sender};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut decoder = Decoder::new();
    decode(&mut decoder, bytes);
    decode(&mut decoder, &envelope(bytes));

    // Whatever came before, the next whole frame arrives.
    let mut line = [0; 64];
    Sender::new(&mut line[..]).begin(Begin::new(1)).unwrap();
    assert_eq!(decode(&mut decoder, &line), 1);
});
