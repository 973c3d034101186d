//! Every message, there and back, at its limits.

use std::convert::Infallible;

use attnscope_wire::{
    Begin, Candidate, DecodeError, Description, FaultCode, Message, Precision, RowId, SendError,
    Sender,
};
use half::f16;

use crate::{decoded, enveloped, sent};

const ROW: RowId = RowId { layer: 2, head: 3, query: 1 };

fn errors(stream: &[u8]) -> Vec<Option<DecodeError>> {
    decoded(stream, |result| Some(result.err()))
}

#[test]
fn the_examples_in_the_manual_are_what_is_sent() {
    let manual = include_str!("../../../../docs/formats.md");
    let row = sent(|sender| sender.row(ROW, &[0.75, 0.25]).unwrap());
    let content = [1, 4, 0, 0, 0, 0, 0, 0, 2, 0, 3, 0, 1, 0, 2, 0, 0, 0, 0, 0x3a, 0, 0x34];
    assert_eq!(row, enveloped(&content));
    for frame in [row, sent(|sender| sender.greet().unwrap())] {
        let hex: Vec<_> = frame.iter().map(|byte| format!("{byte:02x}")).collect();
        assert!(manual.contains(&hex.join(" ")), "{}", hex.join(" "));
    }
}

#[test]
fn a_run_arrives_numbered() {
    let description = Description::new("board", "model", 3, 4, 64)
        .with_causal(true)
        .with_prompts()
        .with_checksum(0xfeed);
    let candidate = Candidate { id: 9, probability: 0.5, text: "cat" };
    let stream = sent(|sender| {
        sender.describe(&description).unwrap();
        sender.begin(Begin::new(5).answering(77)).unwrap();
        sender.token(4, 70_000, "the").unwrap();
        sender.next(4, &[candidate]).unwrap();
        sender.timing(1, 123_456).unwrap();
        sender.fault(FaultCode::PROMPT, 77, "too long").unwrap();
        sender.end(5).unwrap();
        sender.leave().unwrap();
    });
    let numbers = decoded(&stream, |result| {
        let frame = result.unwrap();
        match (frame.sequence, frame.message) {
            (0, Message::Description(got)) => assert_eq!(got, description),
            (1, Message::Begin(got)) => assert_eq!((got.given, got.request), (5, 77)),
            (2, Message::Token(got)) => {
                assert_eq!((got.position, got.id, got.text), (4, 70_000, "the"));
            }
            (3, Message::Next(got)) => {
                assert_eq!((got.position, &got.candidates[..]), (4, &[candidate][..]));
            }
            (4, Message::Timing(got)) => assert_eq!((got.tokens, got.micros), (1, 123_456)),
            (5, Message::Fault(got)) => {
                assert_eq!((got.code, got.request, got.text), (FaultCode::PROMPT, 77, "too long"));
            }
            (6, Message::End { tokens: 5 }) | (7, Message::Leave) => {}
            other => panic!("{other:?}"),
        }
        Some(frame.run)
    });
    assert_eq!(numbers, [0, 1, 1, 1, 1, 1, 1, 1]);
}

#[test]
fn long_text_is_cut_between_characters() {
    let long = "€".repeat(100);
    let stream = sent(|sender| {
        sender.describe(&Description::new(&long, &long, 1, 1, 1)).unwrap();
        sender.token(0, 0, &long).unwrap();
        sender.fault(FaultCode::MODEL, 0, &long).unwrap();
        sender.next(0, &[Candidate { text: &"x".repeat(99), ..Candidate::default() }; 9]).unwrap();
    });
    let lengths = decoded(&stream, |result| match result.unwrap().message {
        Message::Description(got) => Some(got.board.len() + got.model.len()),
        Message::Token(got) => Some(got.text.len()),
        Message::Fault(got) => Some(got.text.len()),
        Message::Next(got) => Some(got.candidates.iter().map(|one| one.text.len()).sum()),
        _ => None,
    });
    assert_eq!(lengths, [126, 63, 198, 5 * 32]);
}

#[test]
fn rows_of_any_length_come_in_pieces() {
    for keys in (0..400).chain([65_535]) {
        // No byte of these is zero, which gives COBS its longest blocks.
        let weights: Vec<_> =
            (0..keys).map(|key| f16::from_bits(0x3101 + key % 99).to_f32()).collect();
        let mut got = Vec::new();
        let pieces = decoded(&sent(|sender| sender.row(ROW, &weights).unwrap()), |result| {
            let Message::Row(row) = result.unwrap().message else { return None };
            assert_eq!((row.id, row.keys, usize::from(row.offset)), (ROW, keys, got.len()));
            got.extend(row.weights.iter());
            Some(())
        });
        assert_eq!(got, weights);
        assert_eq!(pieces.len(), weights.len().div_ceil(115).max(1));
    }
}

#[test]
fn tensors_arrive_exactly_in_either_precision() {
    let wide: Vec<_> = (0..600).map(|index| (index as f32).sin() * 1e3).collect();
    let narrow: Vec<_> = wide.iter().copied().map(f16::from_f32).collect();
    let name = "n".repeat(32);
    let stream = sent(|sender| {
        sender.tensor_part(&name, &[1, 2, 3, 100], 250, &wide[250..]).unwrap();
        sender.tensor_part(&name, &[1, 2, 3, 100], 0, &wide[..250]).unwrap();
        sender.tensor(&name, &[1, 2, 3, 100], &narrow).unwrap();
    });
    let mut got = [vec![f32::NAN; 600], vec![f32::NAN; 600]];
    decoded(&stream, |result| {
        let Message::Tensor(piece) = result.unwrap().message else { return None };
        assert_eq!((piece.name, &piece.shape[..]), (&name[..], &[1, 2, 3, 100][..]));
        let whole = &mut got[usize::from(piece.values.precision() == Precision::F16)];
        let slots = whole[piece.offset as usize..].iter_mut();
        slots.zip(piece.values.iter()).for_each(|(slot, value)| *slot = value);
        Some(())
    });
    assert_eq!(got, [wide, narrow.into_iter().map(f16::to_f32).collect()]);
}

#[test]
fn a_prompt_fills_its_frames() {
    let text = [b'a'; 600];
    let pieces = decoded(&sent(|sender| sender.prompt(5, &text).unwrap()), |result| {
        let Message::Prompt(piece) = result.unwrap().message else { return None };
        Some((piece.request, piece.length, piece.offset, piece.bytes.len()))
    });
    assert_eq!(pieces, [(5, 600, 0, 235), (5, 600, 235, 235), (5, 600, 470, 130)]);
}

#[test]
fn wrong_shapes_send_nothing() {
    let stream = sent(|sender| {
        let refused = Err(SendError::Shape);
        assert_eq!(sender.tensor("q", &[2, 2], &[0.0f32; 3]), refused);
        assert_eq!(sender.tensor("q", &[1; 5], &[0.0f32]), refused);
        assert_eq!(sender.tensor_part("q", &[2, 2], 3, &[0.0f32; 2]), refused);
        assert_eq!(sender.tensor_part("q", &[u16::MAX; 3], 0, &[0.0f32]), refused);
        assert_eq!(sender.row(ROW, &vec![0.0; 65_536]), refused);
    });
    assert_eq!(stream, []);
}

#[test]
fn a_port_that_breaks_its_contract_is_an_error() {
    struct Claims(usize);
    impl embedded_io::ErrorType for Claims {
        type Error = Infallible;
    }
    impl embedded_io::Write for Claims {
        fn write(&mut self, _: &[u8]) -> Result<usize, Infallible> {
            Ok(self.0)
        }
        fn flush(&mut self) -> Result<(), Infallible> {
            Ok(())
        }
    }
    assert_eq!(Sender::new(Claims(0)).greet(), Err(SendError::Stalled));
    assert_eq!(Sender::new(Claims(999)).greet(), Err(SendError::Stalled));
    assert_eq!(Sender::new(Claims(1)).greet(), Ok(()));
}

#[test]
fn what_is_not_a_frame_is_told_apart() {
    let banner = "attnscope █▌\r\n".repeat(50);
    assert_eq!(errors(&[banner.as_bytes(), &[0]].concat()), [Some(DecodeError::Text)]);
    assert_eq!(errors(&[1, 1, 1, 1, 1, 0]), [Some(DecodeError::Corrupt)]);
    assert_eq!(errors(&enveloped(&[2, 1, 2, 3])), [Some(DecodeError::Version(2))]);
    assert_eq!(errors(&enveloped(&[1, 7, 0, 0, 0, 0, 0, 0, 5])), [Some(DecodeError::Malformed)]);
}

#[test]
fn new_kinds_and_new_trailing_fields_are_tolerated() {
    let header = |kind| [1, kind, 0, 0, 0, 0, 0, 0];
    let stream = [enveloped(&header(99)), enveloped(&[&header(7)[..], &[5, 0, 42]].concat())];
    let mut expected = [Message::Unknown { kind: 99 }, Message::End { tokens: 5 }].into_iter();
    let same = decoded(&stream.concat(), |result| Some(result.ok()?.message == expected.next()?));
    assert_eq!(same, [true, true]);
}
