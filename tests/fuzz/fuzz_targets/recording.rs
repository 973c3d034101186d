//! Recordings. Cut anywhere, one must read as the start of the whole.

#![no_main]

use attnscope_fuzz::decode;
use attnscope_wire::Decoder;
use attnscope_wire::recording::{HEADER, Records};

fn replay(file: &[u8]) -> Option<Vec<u8>> {
    let line: Vec<u8> = Records::new(file).ok()?.flat_map(|record| record.bytes).copied().collect();
    assert!(line.len() <= file.len());
    decode(&mut Decoder::new(), &line);
    Some(line)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    replay(bytes);
    let file = [&HEADER, bytes].concat();
    let cut = bytes.iter().map(|&byte| usize::from(byte)).sum::<usize>() % file.len();
    assert!(replay(&file).unwrap().starts_with(&replay(&file[..cut]).unwrap()));
});
