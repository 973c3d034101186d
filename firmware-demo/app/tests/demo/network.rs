//! The demo with a network in place of a text model.

use attnscope_app::{Demo, NetworkProgram, Operator, Stored};
use attnscope_convert::open;
use attnscope_wire::{Detail, FaultCode, Message, Place};

use crate::explorer::{faults, framed, heard};
use crate::{Bench, Rig};

/// A board with just the memory that its firmware gives it, and a window for it.
fn rig() -> (Rig<NetworkProgram<'static>>, Vec<f32>) {
    let stored = include_bytes!("../../../../tests/fixtures/stored/networks/every-part-int8.img");
    let network = open::stored(stored.to_vec()).unwrap();
    let arena = vec![0.0; Stored::network(network.bytes(), usize::MAX).unwrap().words].leak();
    let window = (0..network.outline().ends()[0]).map(|at| (at as f32).sin()).collect();
    let program = NetworkProgram::new(network.bytes().to_vec().leak(), Operator::ALL, arena);
    (Rig(Demo::new(Bench::default(), program)), window)
}

fn sent(window: &[f32], detail: Detail) -> Vec<u8> {
    framed(|sender| sender.window(9, Place { index: 2, count: 3 }, detail, window).unwrap())
}

#[test]
fn a_window_is_answered_in_as_much_detail_as_was_asked() {
    let (mut rig, window) = rig();
    for (detail, order) in [
        (Detail::Output, "DBPtoE"),
        (Detail::Attention, "DBPtozxrE"),
        (Detail::Stages, "DBPtozxsrE"),
    ] {
        let mut letters = heard(&rig.exchange(&sent(&window, detail), 0.1), |message| {
            Some(match message {
                Message::Description(said) if said.windows.is_some() && !said.takes_prompts => 'D',
                Message::Begin(begin) if begin.request == 9 => 'B',
                Message::Place(Place { index: 2, count: 3 }) => 'P',
                Message::Timing(_) => 't',
                Message::Tensor(piece) if piece.name == "output" => 'o',
                Message::Tensor(piece) if piece.name == "x" => 'x',
                Message::Tensor(piece) if piece.name == "sizes" => 'z',
                Message::Tensor(piece) if piece.name.starts_with("operation.") => 's',
                Message::Row(_) => 'r',
                Message::End { .. } => 'E',
                _ => '?',
            })
        });
        let mut seen = Vec::new();
        letters.retain(|letter| {
            !seen.contains(letter) && {
                seen.push(*letter);
                true
            }
        });
        assert_eq!(String::from_iter(letters), order);
    }
}

#[test]
fn a_window_of_another_length_is_refused_once_and_text_is_too() {
    let (mut rig, _) = rig();
    assert_eq!(
        faults(&rig.exchange(&sent(&[0.5; 999], Detail::Output), 0.1)),
        [(FaultCode::PROMPT, 9)]
    );
    let prompt = framed(|sender| sender.prompt(4, b"the dog").unwrap());
    assert_eq!(faults(&rig.exchange(&prompt, 0.1)), [(FaultCode::PROMPT, 4)]);
    assert_eq!(
        faults(&Rig::new().exchange(&sent(&[0.5; 999], Detail::Output), 0.1)),
        [(FaultCode::PROMPT, 9)]
    );
}

#[test]
fn a_window_that_is_out_of_range_is_answered_and_flagged() {
    let (mut rig, window) = rig();
    let loud = Vec::from_iter(window.iter().map(|x| 100.0 * x));
    for (window, expected) in [(window, &["output"][..]), (loud, &["out_of_range", "output"])] {
        let names =
            heard(&rig.exchange(&sent(&window, Detail::Output), 0.1), |message| match message {
                Message::Tensor(piece) => Some(piece.name.to_owned()),
                _ => None,
            });
        assert_eq!(names, expected);
    }
}

#[test]
fn a_monitor_is_told_how_long_a_window_takes_and_what_to_do() {
    let screen = rig().0.text(b"hello\r", 5.0);
    for phrase in ["channels, int8", "A window takes", "error: a network takes no text"] {
        assert!(screen.contains(phrase), "{screen}");
    }
}
