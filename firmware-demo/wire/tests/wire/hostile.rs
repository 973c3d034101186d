//! Bytes chosen to hurt: nothing panics, and nothing is accepted that breaks its own bounds.

use attnscope_wire::recording::{HEADER, Records};
use attnscope_wire::{Message, VERSION};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::{decoded, enveloped, seeded, sent};

/// Small values make plausible lengths and counts, so that parsing gets past the first field.
fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
    vec(prop_oneof![3 => 0..5u8, 1 => Just(255), 1 => any::<u8>()], 0..most)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_frame_after_any_noise_arrives(noise in bytes(700)) {
        let stream = [noise, sent(|sender| sender.end(7).unwrap())].concat();
        let ends = decoded(&stream, |result| Some(result.ok()?.message == Message::End { tokens: 7 }));
        prop_assert_eq!(ends, [true]);
    }

    #[test]
    fn pieces_with_a_good_crc_stay_within_their_wholes(
        kind in prop_oneof![0..11u8, 128..132u8],
        rest in bytes(48),
    ) {
        let stream = enveloped(&[&[VERSION, kind], &rest[..]].concat());
        let fits = decoded(&stream, |result| Some(match result.map(|frame| frame.message) {
            Ok(Message::Row(row)) => {
                usize::from(row.offset) + row.weights.iter().count() <= row.keys.into()
            }
            Ok(Message::Tensor(piece)) => {
                let volume: u64 = piece.shape.iter().map(|&size| u64::from(size)).product();
                u64::from(piece.offset) + piece.values.iter().count() as u64 <= volume
            }
            Ok(Message::Prompt(piece)) => {
                usize::from(piece.offset) + piece.bytes.len() <= piece.length.into()
            }
            _ => true,
        }));
        prop_assert_eq!(fits, [true]);
    }

    #[test]
    fn a_recording_never_yields_more_than_it_holds(body in bytes(300)) {
        let file = [&HEADER[..], &body].concat();
        let yielded: usize = Records::new(&file).unwrap().map(|record| 6 + record.bytes.len()).sum();
        prop_assert!(yielded <= body.len());
    }

    #[test]
    fn other_files_are_not_recordings(file in vec(0..128u8, 1..40)) {
        prop_assert!(Records::new(&file).is_err());
    }
}
