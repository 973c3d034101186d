use std::sync::{Arc, mpsc};

use anyhow::{Result, ensure};
use attnscope_engine::pieces;
use attnscope_engine::trace::{Signal, Story, Vectors};
use attnscope_host::{Link, Snapshot, Status};
use attnscope_model::internal::Spelling;
use insta::assert_snapshot;

use super::*;
use crate::explorer::live::Stream;
use crate::explorer::{Depth, Explorer, Theme};

/// The explorer's end of a board that the test plays.
struct Played(mpsc::Receiver<Snapshot>, mpsc::Sender<String>);

impl Stream for Played {
    fn poll(&mut self) -> Option<Snapshot> {
        self.0.try_iter().last()
    }

    fn send_prompt(&self, text: &str) -> Result<()> {
        ensure!(text.is_ascii(), "the board reads only ASCII");
        Ok(self.1.send(text.to_owned())?)
    }

    fn show_window(&self, index: usize) -> Result<()> {
        Ok(self.1.send(format!("window {index}"))?)
    }
}

struct Bench {
    rig: Rig,
    status: Status,
    snapshots: mpsc::Sender<Snapshot>,
    prompts: mpsc::Receiver<String>,
}

impl Bench {
    fn new() -> Self {
        let ((snapshots, incoming), (outgoing, prompts)) = (mpsc::channel(), mpsc::channel());
        let explorer =
            Explorer::watching(Box::new(Played(incoming, outgoing)), Theme::dark(Depth::Indexed));
        let status = Status {
            board: "Nucleo".into(),
            link: Link::Streaming,
            tokens_per_second: Some(12.5),
            lost: 2,
            largest_difference: Some(4.9e-4),
            accepts_prompts: true,
            ..Status::default()
        };
        Self { rig: Rig::around(explorer), status, snapshots, prompts }
    }

    /// Sends the first `tokens` tokens of a sequence whose third row is lost.
    fn send(&mut self, sequence: u64, tokens: usize) -> &mut Rig {
        let trace = (tokens > 0).then(|| Arc::new(invented(giraffe()[..tokens].to_vec(), Some(2))));
        let status = self.status.clone();
        self.snapshots.send(Snapshot { trace, sequence, status, ..Snapshot::default() }).unwrap();
        self.rig.resize(80, 24)
    }
}

fn send_window(bench: &mut Bench, window: usize) -> &mut Rig {
    let mut trace = invented(Token::of_frames(0, (0..4).map(|frame| frame..frame + 1)), None);
    let vectors = |width, values: &[f32]| Vectors { width, values: values.to_vec().into() };
    let (frames, outputs) = (vectors(1, &[0.0, 1.0, 3.0, 2.0]), vectors(2, &[0.5, window as f32]));
    trace.signal =
        Some(Signal { out_of_range: None, is_stream: false, frames, outputs, window, windows: 9 });
    let (trace, sequence, status) = (Some(Arc::new(trace)), window as u64, bench.status.clone());
    let snapshot = Snapshot { trace, sequence, status, finished: true, ..Snapshot::default() };
    bench.snapshots.send(snapshot).unwrap();
    bench.rig.resize(80, 24)
}

#[test]
fn windows_stream_past_one_selection_and_can_be_asked_for() {
    let mut bench = Bench::new();
    send_window(&mut bench, 3).shows("t3 looks at").keys("Up");
    send_window(&mut bench, 4).shows("window 4").shows("4.000").shows("t2 looks at");
    bench.rig.keys("{").shows("window 3").shows("frozen").keys("< g 7 Enter").shows("● live");
    assert_eq!(bench.prompts.try_iter().collect::<Vec<_>>(), ["window 2", "window 7"]);
}

fn length(rig: &Rig) -> usize {
    rig.scope().trace.tokens().len()
}

#[test]
fn the_map_grows_beside_the_boards_figures() {
    let mut bench = Bench::new();
    bench.rig.shows("connecting").survives_any_size();
    bench.send(1, 2).shows("the looks at");
    assert_snapshot!(bench.send(1, 7).survives_any_size().snapshot());
}

#[test]
fn the_selection_follows_the_newest_token_until_it_is_moved() {
    let mut bench = Bench::new();
    bench.send(1, 6).shows("because looks at").keys("Up");
    bench.send(1, 8).shows("ran looks at");
    bench.send(2, 2).shows("the looks at");
}

#[test]
fn a_frozen_picture_steps_through_tokens_and_sequences_and_then_catches_up() {
    let mut bench = Bench::new();
    bench.send(1, 9);
    bench.send(2, 4).keys("Space").shows("frozen");
    assert_eq!(length(bench.send(2, 7)), 4);
    assert_eq!(length(bench.rig.keys("{").shows("this row never arrived")), 3);
    assert_eq!(length(bench.rig.keys("{ { {")), 9);
    assert_eq!(length(bench.rig.keys("} } } } } }")), 4);
    assert_eq!(length(bench.rig.keys("Space").shows("● live")), 7);
}

#[test]
fn a_prompt_is_sent_or_stays_with_the_reason() {
    let mut bench = Bench::new();
    bench.send(1, 0).keys("i").enter("café").shows("only ASCII").enter("the dog");
    assert_eq!(bench.prompts.try_iter().collect::<Vec<_>>(), ["the dog"]);
}

#[test]
fn trouble_is_spelled_out_with_or_without_a_picture() {
    let mut bench = Bench::new();
    bench.status.link = Link::Silent("press the reset button".into());
    bench.send(0, 0).shows("press the reset button");
    bench.status.link = Link::Unplugged("plug it in again".into());
    bench.send(1, 3).shows("plug it in again").shows("unplugged");
}

/// Sends a story of which `count` tokens are in the cache, the first four of them read again.
fn send_story(bench: &mut Bench, count: usize) -> &mut Rig {
    let read = |text: &str| pieces::tokens((0..).zip(text.split('|')), Spelling::Marked);
    let all = "<s>| a| red| bird|.|<0x0A>|\"|H|i|<0x1B>|\"|,| said| the| |c|af|<0xC3>|<0xA9>| cat";
    let mut trace = invented(read(all)[..count].to_vec(), Some(2));
    let before = Some(Arc::new(invented(read("<s>| Once| there| was| a| red| bird"), None)));
    trace.story = Some(Story {
        earlier: read(" Once| there| was").into(),
        carried: 4,
        before,
        positions: 20,
    });
    let (trace, status) = (Some(Arc::new(trace)), bench.status.clone());
    bench.snapshots.send(Snapshot { trace, status, ..Snapshot::default() }).unwrap();
    bench.rig.resize(80, 24)
}

#[test]
fn a_story_runs_as_text_beside_its_map() {
    let mut bench = Bench::new();
    send_story(&mut bench, 5).shows("Once there was a red bird.").shows("5 of 20 positions");
    assert_snapshot!(send_story(&mut bench, 14).survives_any_size().snapshot());
    send_story(&mut bench, 20).shows(r#""Hi\u{1b}", said the café cat"#).shows("cache is full");
    assert_eq!(bench.rig.keys("Home").scope().query, 4);
    bench.rig.keys("M").shows("looks at").keys("M { {").shows("18 of 20 positions").shows("Once");
}
