//! What the explorer is sent.

use attnscope_app::{Demo, TextProgram};
use attnscope_convert::pack::{PackOptions, pack_without_tokenizer};
use attnscope_model::builtin;
use attnscope_wire::{Decoder, FaultCode, Message, Sender};

use crate::loud::loud_image;
use crate::{Bench, Rig, corrupt_image};

pub fn framed(script: impl FnOnce(&mut Sender<Vec<u8>>)) -> Vec<u8> {
    let mut sender = Sender::new(Vec::new());
    script(&mut sender);
    sender.into_inner()
}

fn greeting() -> Vec<u8> {
    framed(|sender| sender.greet().unwrap())
}

fn prompt(text: &str) -> Vec<u8> {
    framed(|sender| sender.prompt(9, text.as_bytes()).unwrap())
}

pub fn heard<T>(bytes: &[u8], mut keep: impl FnMut(Message<'_>) -> Option<T>) -> Vec<T> {
    let mut decoder = Decoder::new();
    bytes.iter().filter_map(|&byte| keep(decoder.push(byte)?.ok()?.message)).collect()
}

pub fn faults(bytes: &[u8]) -> Vec<(FaultCode, u16)> {
    heard(bytes, |message| match message {
        Message::Fault(fault) => Some((fault.code, fault.request)),
        _ => None,
    })
}

fn greeted() -> Rig {
    let mut rig = Rig::new();
    rig.exchange(&greeting(), 1.0);
    rig
}

#[test]
fn every_greeting_is_answered_even_in_the_middle_of_a_line() {
    // Each greeting has another CRC, and some of those hold a line ending or a backspace.
    let mut sender = Sender::new(Vec::new());
    for _ in 0..100 {
        sender.greet().unwrap();
        let input = [b"half a li", &std::mem::take(sender.port())[..]].concat();
        let shapes = heard(&Rig::new().exchange(&input, 0.1), |message| match message {
            Message::Description(board) => Some((board.layers, board.heads, board.positions)),
            _ => None,
        });
        assert_eq!(shapes, [(3, 4, 64)]);
    }
}

#[test]
fn a_prompt_ends_the_run_under_way_and_is_answered_in_order() {
    let letters = heard(&greeted().exchange(&prompt("the"), 0.1), |message| {
        Some(match message {
            Message::End { .. } => 'E',
            Message::Description(_) => 'D',
            Message::Begin(begin) if (begin.given, begin.request) == (2, 9) => 'B',
            Message::Token(_) => 'T',
            Message::Row(row) if (row.weights.iter().sum::<f32>() - 1.0).abs() < 1e-3 => 'r',
            Message::Next(next) if next.candidates.len() == 5 => 'N',
            Message::Timing(_) => 't',
            _ => '?',
        })
    });
    assert_eq!(String::from_iter(letters), format!("EDB{}", "TrrrrrrrrrrrrtN".repeat(2)));
}

#[test]
fn a_prompt_of_several_frames_runs_only_when_whole() {
    let bytes = prompt(&"because ".repeat(60));
    let given = |bytes: &[u8]| {
        heard(&greeted().exchange(bytes, 0.1), |message| match message {
            Message::Begin(begin) => Some(begin.given),
            _ => None,
        })
    };
    assert_eq!(given(&bytes), [61]);
    assert_eq!(given(&[&bytes[..256], &bytes[512..]].concat()), [0u16; 0]);
}

#[test]
fn bad_prompts_and_garbage_get_faults() {
    let mut rig = greeted();
    for text in ["a".repeat(2000), "the ".repeat(64), "café".into(), " ".into(), "\x07".into()] {
        assert_eq!(faults(&rig.exchange(&prompt(&text), 0.1)), [(FaultCode::PROMPT, 9)], "{text}");
    }
    assert_eq!(faults(&rig.exchange(b"\x01\x02\x03\0", 0.1)), [(FaultCode::GARBLED, 0)]);
    // A frame that holds only the version 2, and its CRC.
    let newer = [0, 6, 2, 0xa1, 0x8e, 0x0c, 0x3c, 0];
    assert_eq!(faults(&rig.exchange(&newer, 0.1)), [(FaultCode::VERSION, 0)]);
    assert_eq!(faults(&rig.exchange(&prompt("the cat"), 1.0)), []);
}

#[test]
fn it_returns_to_text_when_told_or_abandoned() {
    let has_banner = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).contains("press Enter");
    assert!(has_banner(greeted().exchange(&framed(|sender| sender.leave().unwrap()), 0.1)));
    let mut rig = greeted();
    assert!(!has_banner(rig.exchange(b"", 8.0)));
    assert!(has_banner(rig.exchange(b"", 2.0)));
}

#[test]
fn a_corrupt_image_is_the_answer_to_a_greeting() {
    let answer = Rig::with_image(corrupt_image()).exchange(&greeting(), 0.1);
    assert_eq!(faults(&answer), [(FaultCode::MODEL, 0)]);
}

#[test]
fn an_image_without_a_tokenizer_is_refused_at_the_start() {
    let image = pack_without_tokenizer(&builtin::checkpoint(), &PackOptions::new("ids")).unwrap();
    let answer = Rig::with_image(image).exchange(&greeting(), 0.1);
    assert_eq!(faults(&answer), [(FaultCode::MODEL, 0)]);
}

#[test]
fn a_stage_out_of_range_is_a_fault_before_the_end_of_its_run() {
    let program = TextProgram::integers(loud_image().leak(), vec![0.0; 8192].leak());
    let mut rig = Rig(Demo::new(Bench::default(), program));
    assert!(rig.text(b"the dog\r", 0.1).contains("feed_forward of layer 1 is out of range"));
    rig.exchange(&greeting(), 0.1);
    let said = heard(&rig.exchange(&prompt("the dog"), 0.1), |message| match message {
        Message::Fault(fault) => {
            Some(format!("{} {}", fault.request, fault.code == FaultCode::PROMPT))
        }
        Message::End { .. } => Some("end".into()),
        Message::Next(_) => Some("next".into()),
        _ => None,
    });
    assert_eq!(said, ["9 true", "end"]);
}
