//! A model with a BPE tokenizer, which writes running text. Its weights are random, so it writes any bytes.

use std::path::Path;

use attnscope_app::{Demo, TextProgram};
use attnscope_convert::llama2c;
use attnscope_convert::pack::{PackOptions, pack};
use attnscope_convert::tokenizer::Vocabulary;
use attnscope_model::{Image, Session};
use attnscope_wire::{Message, Spelling};

use crate::explorer::{faults, framed, heard};
use crate::{Bench, Rig};

const POSITIONS: usize = 24;

fn image() -> Vec<u8> {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures");
    let (checkpoint, setup) = llama2c::open(&fixtures.join("llama2c/v0-untied.bin"), None).unwrap();
    let options = PackOptions::new("tales").tokens(POSITIONS);
    pack(&checkpoint, &Vocabulary::new(&setup).unwrap(), &options).unwrap()
}

fn rig() -> Rig {
    let image = image().leak();
    let arena = vec![0.0; Image::parse(image).unwrap().plan().unwrap().words()].leak();
    Rig(Demo::new(Bench::default(), TextProgram::floats(image, arena)))
}

/// The start of the story that follows the last of `lines`, typed after `wait` seconds.
fn story(wait: f32, lines: &str) -> String {
    let mut rig = rig();
    rig.exchange(b"", wait);
    let screen = rig.text(lines.as_bytes(), 2.0);
    let typed = lines.trim_end().rsplit('\r').next().unwrap();
    screen.split_once(&format!("> {typed}\r\n\r\n")).unwrap().1.chars().take(24).collect()
}

#[test]
fn a_seed_repeats_its_story_and_without_a_temperature_needs_none() {
    let seeded = story(0.0, "/seed 7\rthe café ☕\r");
    assert!(seeded.starts_with("the café ☕"), "{seeded}");
    assert_eq!(story(3.3, "/seed 7\r/temp 0.8\rthe café ☕\r"), seeded);
    for other in ["/seed 8\r", "/seed 7\r/temp 5\r", "/temp 0\r"] {
        assert_ne!(story(0.0, &format!("{other}the café ☕\r")), seeded, "{other}");
    }
    assert_eq!(story(0.0, "/temp 0\r/seed 1\ra\r"), story(0.0, "/temp 0\r/seed 2\ra\r"));
    assert_eq!(story(0.0, "/seed 7\r"), story(1.7, "/seed 7\r"));
    assert_ne!(story(0.0, "a\r"), story(1.7, "a\r"));
}

#[test]
fn stories_come_as_they_are_written_and_end_with_their_seeds() {
    let mut rig = rig();
    rig.exchange(b"/seed 3\r/temp 3\r", 0.1);
    let moments = Vec::from_iter((0..400).map(|_| rig.text(b"", 0.25)));
    assert!(moments[..4].iter().all(|text| (1..40).contains(&text.chars().count())), "{moments:?}");
    let screen = moments.concat().replace("\r\n", "\n");
    assert!(screen.contains("/temp 3.00, /seed 3)") && screen.contains("/seed 4)"), "{screen}");
    assert!(
        screen.contains('�') && !screen.contains(|c: char| c.is_control() && !"\n\t".contains(c))
    );
    let counts =
        screen.split("\n  (").filter_map(|rest| rest.split_once(" tokens")?.0.parse().ok());
    assert!((3 * POSITIONS..=1024).contains(&counts.max().unwrap()), "{screen}");
}

#[test]
fn a_character_is_echoed_and_taken_back_whole() {
    let mut rig = rig();
    let back = "\x08 \x08";
    let screen = rig.text("é王\x7f\x7f\u{9b}\x7f".as_bytes(), 1.0);
    assert!(screen.ends_with(&format!("> é王{back}{back}{back}?{back}")), "{screen:?}");
    assert!(rig.text(b"caf\xe9\r", 1.0).contains("error: byte 3 is not UTF-8"));
    for wrong in ["/temp -1\r", "/temp hot\r", "/seed\r", "/seed 1.5\r"] {
        assert!(rig.text(wrong.as_bytes(), 1.0).contains("error: the commands are"), "{wrong}");
    }
}

#[test]
fn a_monitor_can_have_a_heads_bars_in_place_of_the_text() {
    let mut rig = rig();
    assert!(rig.text(b"/head 1.2\rthe cat\r", 0.2).contains("        cat | "));
    assert!(!rig.text(b"/story\rthe cat\r", 0.2).contains(" | "));
}

/// What the explorer hears of one run.
#[derive(Default)]
struct Run {
    carried: usize,
    ids: Vec<u32>,
    rows: usize,
}

fn runs(bytes: &[u8]) -> Vec<Run> {
    let mut runs = Vec::new();
    heard(bytes, |message| {
        match message {
            Message::Description(board) => assert_eq!(board.spelling, Spelling::Spaces),
            Message::Begin(begin) => {
                runs.push(Run { carried: begin.carried.into(), ..Run::default() })
            }
            Message::Token(token) => runs.last_mut()?.ids.push(token.id),
            Message::Row(_) => runs.last_mut()?.rows += 1,
            _ => {}
        }
        Some(())
    });
    runs
}

#[test]
fn past_its_cache_a_story_goes_on_from_its_later_half() {
    // Spaces at its ends and control characters count, as they do on the PC.
    const PROMPT: &str = " the\x01 cat ";
    let mut rig = rig();
    rig.exchange(&framed(|sender| sender.prompt(8, b"/temp 0").unwrap()), 0.1);
    let sent = rig.exchange(&framed(|sender| sender.prompt(9, PROMPT.as_bytes()).unwrap()), 4.0);
    let runs = runs(&sent);
    assert!(faults(&sent).is_empty() && runs.len() > 3);

    let bytes = image();
    let (image, mut ids) = (Image::parse(&bytes).unwrap(), heapless::Vec::<u32, 16>::new());
    image.tokenizer().encode(PROMPT.as_bytes(), &mut ids).unwrap();
    assert!(runs[0].ids.starts_with(&ids));
    for (before, run) in runs.iter().zip(&runs[1..3]) {
        assert_eq!((before.ids.len(), run.ids[0]), (POSITIONS, 1));
        assert!(before.ids.ends_with(&run.ids[1..run.carried]) && run.carried > POSITIONS / 3);
        assert_eq!(run.rows, 2 * 4 * (POSITIONS - run.carried));

        // The rest is what a session writes that has read only that half.
        let plan = image.plan().unwrap();
        let mut session = Session::new(plan, vec![0.0; plan.words()]).unwrap();
        session.decode(&image.model(), &run.ids[..=run.carried], &mut ()).unwrap();
        for &id in &run.ids[run.carried + 1..] {
            assert_eq!(session.generate(&image.model(), &mut ()).unwrap().id, id);
        }
    }
}
