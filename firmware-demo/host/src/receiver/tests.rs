use std::mem;

use attnscope_engine::trace::{Kind, Lens};
use attnscope_wire::{Begin, RowId, Sender};
use proptest::prelude::*;

use super::*;

const DECODER: Description<'_> = Description::new("board", "model", 1, 1, 300).with_causal(true);

type Script<'a> = &'a mut Sender<Vec<u8>>;

fn row(query: u16) -> RowId {
    RowId { layer: 0, head: 0, query }
}

/// The frames that `script` sends, one by one.
fn frames(script: impl FnOnce(Script<'_>) -> anyhow::Result<()>) -> Vec<Vec<u8>> {
    let mut sender = Sender::new(Vec::new());
    script(&mut sender).unwrap();
    let bytes = mem::take(sender.port());
    let stuffed = bytes.split(|&byte| byte == 0).filter(|frame| !frame.is_empty());
    stuffed.map(|frame| [&[0], frame, &[0]].concat()).collect()
}

/// Description, Begin, Token, Row, Token, Row, End.
fn two_tokens(sender: Script<'_>, last: [f32; 2]) -> anyhow::Result<()> {
    sender.describe(&DECODER)?;
    sender.begin(Begin::new(2))?;
    sender.token(0, 7, "the")?;
    sender.row(row(0), &[1.0])?;
    sender.token(1, 8, "cat")?;
    sender.row(row(1), &last)?;
    Ok(sender.end(2)?)
}

fn receive(frames: &[Vec<u8>]) -> (Receiver, Vec<Event>) {
    let mut receiver = Receiver::default();
    let events = frames.concat().into_iter().filter_map(|byte| receiver.push(byte)).collect();
    (receiver, events)
}

fn rows(receiver: &Receiver) -> Vec<Option<Vec<f32>>> {
    let run = receiver.run().unwrap();
    let map = run.trace(run.shown()).unwrap().primary().map(0, 0, Lens::default()).unwrap();
    (0..map.queries().len()).map(|query| map.row(query).map(Vec::from)).collect()
}

#[test]
fn a_decoder_grows_by_whole_tokens() {
    let frames = frames(|sender| two_tokens(sender, [0.25, 0.75]));
    let shown = (2..=7).map(|count| receive(&frames[..count]).0.run().unwrap().shown());
    assert_eq!(shown.collect::<Vec<_>>(), [0, 0, 1, 1, 2, 2]);
    assert_eq!(rows(&receive(&frames).0), [Some(vec![1.0, 0.0]), Some(vec![0.25, 0.75])]);
}

#[test]
fn a_damaged_row_is_missing_and_counted() {
    let mut frames = frames(|sender| two_tokens(sender, [0.25, 0.75]));
    frames[3][12] ^= 0x40;
    frames.insert(2, b"a log line\r\n".to_vec());
    let (receiver, _) = receive(&frames);
    assert_eq!(rows(&receiver), [None, Some(vec![0.25, 0.75])]);
    assert_eq!((receiver.lost(), receiver.corrupt()), (1, 1));
    assert!(!receiver.run().unwrap().is_intact());
}

#[test]
fn rows_after_a_lost_beginning_do_not_join_the_run_before() {
    let mut frames = frames(|sender| {
        two_tokens(sender, [0.25, 0.75])?;
        two_tokens(sender, [0.5, 0.5])
    });
    frames.drain(5..11);
    assert_eq!(rows(&receive(&frames).0), [None, Some(vec![0.5, 0.5])]);
}

#[test]
fn rows_after_a_reset_do_not_join_the_run_with_their_number() {
    let before = frames(|sender| two_tokens(sender, [0.25, 0.75]));
    let after = frames(|sender| two_tokens(sender, [0.5, 0.5]));
    let (receiver, _) = receive(&[&before[..6], &after[4..]].concat());
    assert_eq!(rows(&receiver), [None, Some(vec![0.5, 0.5])]);
    assert_eq!(receiver.lost(), 0);
}

#[test]
fn joining_at_any_byte_gives_the_next_run_whole() {
    let first = frames(|sender| two_tokens(sender, [0.25, 0.75])).concat().len();
    let stream = frames(|sender| {
        two_tokens(sender, [0.25, 0.75])?;
        two_tokens(sender, [0.5, 0.5])
    });
    for start in 0..=first {
        let (receiver, _) = receive(&[stream.concat()[start..].to_vec()]);
        assert_eq!(rows(&receiver), [Some(vec![1.0, 0.0]), Some(vec![0.5, 0.5])]);
        assert_eq!((receiver.lost(), receiver.corrupt()), (0, 0));
    }
}

#[test]
fn a_long_row_needs_all_of_its_pieces() {
    let frames = frames(|sender| {
        sender.describe(&DECODER)?;
        sender.row(row(255), &[0.003_906_25; 256])?;
        Ok(sender.end(256)?)
    });
    assert_eq!(rows(&receive(&frames).0)[255], Some(vec![0.003_906_25; 256]));
    for lost in 1..=3 {
        assert_eq!(rows(&receive(&[&frames[..lost], &frames[lost + 1..]].concat()).0)[255], None);
    }
}

#[test]
fn a_weights_tensor_is_drawn_over_numbered_steps() {
    let (receiver, _) = receive(&frames(|sender| {
        sender.describe(&Description::new("sensor", "net", 1, 1, 3))?;
        sender.begin(Begin::new(2))?;
        sender.tensor_part("weights", &[1, 2, 3], 2, &[0.7f32, 0.0, 0.5, 0.5])?;
        sender.tensor_part("weights", &[1, 2, 3], 0, &[0.1f32, 0.2])?;
        sender.tensor_part("q", &[2], 0, &[1.0f32])?;
        Ok(sender.end(2)?)
    }));
    let run = receiver.run().unwrap();
    assert_eq!(rows(&receiver), [Some(vec![0.1, 0.2, 0.7]), Some(vec![0.0, 0.5, 0.5])]);
    assert_eq!(run.trace(2).unwrap().primary().kind(), Kind::Cross);
    assert_eq!(run.tensors.names().collect::<Vec<_>>(), ["weights"]);
}

#[test]
fn sizes_are_bounded_before_anything_is_kept() {
    for (layers, heads, positions) in [(u16::MAX, u16::MAX, u16::MAX), (0, 1, 1), (12, 12, 512)] {
        let (receiver, events) = receive(&frames(|sender| {
            sender.describe(&Description::new("board", "model", layers, heads, positions))?;
            Ok(sender.row(row(0), &[1.0])?)
        }));
        assert!(
            matches!(&events[0], Event::Unusable(why) if why.contains(&format!("{layers} layers")))
        );
        assert!(receiver.run().is_none());
    }
}

#[test]
fn what_contradicts_the_description_is_refused() {
    let (receiver, _) = receive(&frames(|sender| {
        sender.describe(&DECODER)?;
        sender.row(RowId { layer: 1, head: 0, query: 0 }, &[1.0])?;
        sender.row(row(300), &[1.0])?;
        sender.row(row(0), &[f32::NAN])?;
        sender.token(u16::MAX, 0, "far")?;
        sender.tensor_part("q", &[60_000, 60_000], 0, &[0.0f32])?;
        Ok(sender.end(1)?)
    }));
    assert_eq!((rows(&receiver), receiver.corrupt()), (vec![None], 5));
}

#[test]
fn a_board_cannot_steer_the_terminal() {
    let (receiver, events) = receive(&frames(|sender| {
        sender.describe(&Description::new("\x1b[2J", "\x07", 1, 1, 1))?;
        Ok(sender.fault(FaultCode(200), 0, "\x1b]0;")?)
    }));
    let board = receiver.board().unwrap();
    assert_eq!((&board.name[..], &board.model[..]), (r"\u{1b}[2J", r"\u{7}"));
    assert_eq!(events[1], Event::Complaint { request: 0, text: r"\u{1b}]0;".into() });
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_order_of_sound_frames_can_be_drawn(
        script in prop::collection::vec((0..7, 0..4u16, 0..4u16, 0..6u16), 1..40),
    ) {
        let mut receiver = Receiver::default();
        let frames = frames(|sender| script.iter().try_for_each(|&(kind, a, b, c)| Ok(match kind {
            0 => sender.describe(&Description::new("", "", 1, a, c).with_causal(b > 1)),
            1 => sender.begin(Begin::new(c).answering(a)),
            2 => sender.token(c, 0, "##"),
            3 => sender.row(RowId { layer: 0, head: a, query: b }, &vec![0.5; c.into()]),
            4 => sender.tensor("weights", &[a, b, c], &vec![0.5f32; (a * b * c).into()]),
            5 => sender.next(c, &[Default::default()]),
            _ => sender.end(c),
        }?)));
        for frame in frames {
            frame.into_iter().for_each(|byte| drop(receiver.push(byte)));
            let Some(run) = receiver.run() else { continue };
            prop_assert!(run.shown() <= run.board.positions);
            if let Some(trace) = run.trace(run.shown()) {
                prop_assert!(trace.primary().map(0, 0, Lens::default()).is_ok());
            }
        }
    }
}

#[test]
fn a_story_keeps_the_text_that_has_left_the_boards_cache() {
    let windows = [(0, "<s>| a| b| c"), (2, "<s>| c| d| e"), (2, "<s>| e| caf|<0xC3>|<0xA9>")];
    let all = frames(|sender| {
        for (carried, pieces) in windows {
            sender.describe(&DECODER.with_spelling(attnscope_wire::Spelling::Spaces))?;
            sender.begin(Begin::new(carried + 1).carrying(carried))?;
            for (position, piece) in (0..).zip(pieces.split('|')) {
                sender.token(position, 0, piece)?;
                if position >= carried {
                    sender.row(row(position), &vec![0.2; usize::from(position) + 1])?;
                }
            }
            sender.end(pieces.split('|').count() as u16)?;
        }
        Ok(())
    });
    let told = |frames: &[Vec<u8>]| {
        let (receiver, _) = receive(frames);
        let trace = receiver.run().and_then(|run| run.trace(run.shown()))?;
        Some(
            [&trace.story.as_ref()?.earlier, trace.tokens()].map(attnscope_engine::trace::sentence),
        )
    };
    assert_eq!(told(&all).unwrap(), ["a b c d", "e café"]);
    // While the board reads its last half again, there is nothing new to show.
    assert_eq!(told(&all[..16]), None);
    assert_eq!(told(&all[..17]).unwrap(), ["a b", "c d"]);
    // With a whole run lost, what went before is not joined on.
    assert_eq!(told(&[&all[..11], &all[20..]].concat()).unwrap(), ["", "e café"]);
}
