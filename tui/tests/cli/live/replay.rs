//! The committed recording is of the Nucleo image in QEMU, in version 1 of the protocol and the
//! file format. It is never made again: it proves that old recordings still replay.
//!
//! `attnscope live --emulate --prompt "the dog scared the cat because it" --json --record FILE`

use attnscope_wire::recording::{HEADER, Record};
use attnscope_wire::{Begin, Description, FaultCode, RowId, Sender};
use serde_json::{Value, json};

use crate::support::{Finished, Scratch, assert_close, fixtures, run};

const RECORDING: &str = "version-1.rec";

fn replay(path: &str) -> Finished {
    run(&["live", "--replay", path, "--json"])
}

#[test]
fn a_version_1_recording_replays() {
    let found = replay(RECORDING).json();
    let tokens = ["[BOS]", "the", "dog", "scared", "the", "cat", "because", "it"];
    assert_eq!((&found["tokens"], &found["next"][0]["token"]), (&json!(tokens), &json!("barked")));
    assert_close(&found["attention"][1][1][7][2], &json!(0.916), 2e-3, "it → dog");
    assert_close(&found["board"]["largest_difference"], &json!(3.65e-4), 1e-5, "from the PC");
    assert_eq!(
        (&found["board"]["name"], &found["board"]["lost"]),
        (&json!("Nucleo-F4"), &json!(0))
    );
}

/// Of the Pico in rp2040js, with `stored/networks/every-part-int8.img`, and its example as `--input`.
#[test]
fn the_first_recording_of_windows_replays() {
    let found = replay("windows-1.rec").json();
    assert_eq!(found["tokens"], json!(["[CLS]", "t0", "t1", "t4", "t7"]));
    assert_eq!(found["output"].as_array().unwrap().len(), 8);
    assert_close(
        &found["output"][7],
        &json!([0.021189, 0.244784, -0.361590, 0.050976]),
        1e-6,
        "the last output",
    );
    assert_close(
        &found["board"],
        &json!({"name": "Pico", "emulated": true, "instructions": 289_000}),
        0.0,
        "board",
    );
}

#[test]
fn a_cut_recording_replays_up_to_the_cut() {
    let (scratch, bytes) = (Scratch::new(), std::fs::read(fixtures().join(RECORDING)).unwrap());
    let whole = replay(RECORDING).json();
    let mut lengths = Vec::new();
    for cut in (0..bytes.len()).step_by(bytes.len() / 24) {
        let replayed = replay(&scratch.write("cut.rec", &bytes[..cut]));
        if lengths.is_empty() && replayed.status == Some(1) {
            replayed.fails(1, &["before its first token"]);
            continue;
        }
        let found = replayed.json();
        let len = found["tokens"].as_array().unwrap().len();
        let last_row =
            |json: &Value| json["attention"][2][3][len - 1].as_array().unwrap()[..len].to_vec();
        assert_eq!(last_row(&found), last_row(&whole));
        lengths.push(len);
    }
    assert!(lengths.is_sorted() && lengths.contains(&2) && lengths.contains(&7), "{lengths:?}");
}

/// Replays runs of one token each, given as its label, its request, and whether it ends.
fn chosen(runs: &[(&str, u16, bool)]) -> Value {
    let mut sender = Sender::new(Vec::new());
    sender.describe(&Description::new("board", "model", 1, 1, 4)).unwrap();
    for &(label, request, ends) in runs {
        sender.begin(Begin::new(1).answering(request)).unwrap();
        sender.token(0, 0, label).unwrap();
        sender.row(RowId { layer: 0, head: 0, query: 0 }, &[1.0]).unwrap();
        if ends {
            sender.end(1).unwrap();
        }
    }
    replay(&recorded(&Scratch::new(), sender)).json()["tokens"][0].take()
}

fn recorded(scratch: &Scratch, sender: Sender<Vec<u8>>) -> String {
    let bytes = sender.into_inner();
    let prefix = Record { millis: 0, bytes: &bytes }.prefix().unwrap();
    scratch.write("runs.rec", [&HEADER[..], &prefix, &bytes].concat())
}

/// A board with the built-in model's int8 image of version 2, after the first token of a prompt.
fn after_one_token() -> Sender<Vec<u8>> {
    let (mut sender, board) =
        (Sender::new(Vec::new()), Description::new("Pico", "builtin", 3, 4, 64));
    sender.describe(&board.with_causal(true).with_checksum(0x1430_0898)).unwrap();
    sender.begin(Begin::new(1).answering(7)).unwrap();
    sender.token(0, 1, "[BOS]").unwrap();
    for at in 0..12 {
        sender.row(RowId { layer: at / 4, head: at % 4, query: 0 }, &[1.0]).unwrap();
    }
    sender
}

#[test]
fn a_run_of_the_first_int8_image_is_still_compared_with_the_pc() {
    let mut sender = after_one_token();
    sender.end(1).unwrap();
    let found = replay(&recorded(&Scratch::new(), sender)).json();
    assert_close(&found["board"]["largest_difference"], &json!(0), 1e-4, "from the PC");
}

#[test]
fn a_run_that_the_board_gave_up_is_shown_and_never_exported() {
    let (scratch, mut sender) = (Scratch::new(), after_one_token());
    sender.fault(FaultCode::PROMPT, 7, "a stage is out of range").unwrap();
    sender.end(0).unwrap();
    let path = recorded(&scratch, sender);
    replay(&path).fails(1, &["a stage is out of range"]);
    assert!(run(&["live", "--replay", &path]).ok().contains("| a stage is out of range"));
}

#[test]
fn the_last_prompt_is_printed_or_else_the_last_whole_run() {
    assert_eq!(chosen(&[("a", 1, true), ("b", 2, true), ("c", 0, true)]), "b");
    assert_eq!(chosen(&[("a", 0, true), ("b", 0, true), ("c", 0, false)]), "b");
}

#[test]
fn a_recording_remembers_that_it_was_emulated() {
    use attnscope_host::{Reference, Replay, Session, capture};

    let (scratch, bytes) = (Scratch::new(), std::fs::read(fixtures().join(RECORDING)).unwrap());
    let (header, records) = bytes.split_at(HEADER.len());
    let marked = [header, b"\0\0\0\0\x19\0Recorded in an emulator\n\0", records].concat();
    let line = Replay::open(scratch.write("marked.rec", marked).as_ref()).unwrap();
    let mut session = Session::new(Box::new(line), Reference::new(None));
    session.record(scratch.path("again.rec").as_ref()).unwrap();
    capture::from_recording(&mut session).unwrap();

    let mut expected = replay(RECORDING).json();
    assert_eq!(std::mem::replace(&mut expected["board"]["emulated"], json!(true)), false);
    assert_eq!(replay(&scratch.path("again.rec")).json(), expected);
}

#[test]
fn a_recording_is_not_called_live() {
    use attnscope_host::{Link, Reference, Replay, Session};

    let line = Replay::open(&fixtures().join(RECORDING)).unwrap();
    let mut session = Session::new(Box::new(line), Reference::new(None));
    while session.status().link == Link::Connecting {
        session.step().unwrap();
    }
    assert_eq!(session.status().link, Link::Replaying);
}

#[test]
fn a_recording_is_read_only_as_far_as_it_is_played() {
    use attnscope_host::{Heard, Line, Replay};

    let scratch = Scratch::new();
    let record = Record { millis: 0, bytes: &[1; 60_000] };
    let record = [&record.prefix().unwrap()[..], record.bytes].concat();
    let path = scratch.write("long.rec", [&HEADER[..], &record.repeat(10)].concat());
    let mut replay = Replay::open(path.as_ref()).unwrap();
    let file = std::fs::File::options().write(true).open(path).unwrap();
    file.set_len((HEADER.len() + 3 * record.len()) as u64).unwrap();
    let heard = std::iter::repeat_with(|| replay.listen().unwrap());
    assert_eq!(heard.take_while(|heard| *heard != Heard::Ended).count(), 3);
}
