//! Flash images, as they are and with their length and checksum put right.

#![no_main]

use attnscope_fuzz::{CRC, run, tokenize};
use attnscope_model::internal::Outline;
use attnscope_model::program::Operator;
use attnscope_model::{Image, Network};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Image::parse(bytes);
    let Some(body) = bytes.get(20..) else { return };
    let (len, checksum) = (bytes.len() as u32, CRC.checksum(body));
    let repaired = [&bytes[..12], &len.to_le_bytes(), &checksum.to_le_bytes(), body].concat();
    // A network that is part of a program runs with none of its operations checked.
    if let Ok(network) = Network::in_program(&repaired, Operator::ALL) {
        let [window, mut output] = Outline(network).ends().map(|len| vec![0.5; len.min(1 << 12)]);
        let _ = network.run(
            &window,
            &mut output,
            &mut vec![0.0; network.words().min(1 << 16)],
            &mut (),
        );
    }
    let _ = attnscope_convert::open::stored(repaired.clone());
    let _ = attnscope_convert::open::text(repaired.clone());
    if let Ok(image) = Image::parse(&repaired) {
        let _ = image.plan().map(|plan| plan.board_words());
        let pieces = tokenize(&image.tokenizer(), b"The unaffable [MASK] sat.");
        assert_eq!(pieces.is_some(), image.has_tokenizer());
        if !image.has_integers() {
            run(&image.model());
        }
    }
});
