//! What a person sees in a serial monitor.

use std::collections::BTreeSet;

use crate::{Rig, corrupt_image};

const ANSWER: &str = "  the dog scared the cat because it barked at the moon.\r\n";

fn errors(screen: &str) -> Vec<&str> {
    screen.lines().filter_map(|line| line.strip_prefix("error: ")).collect()
}

#[test]
fn left_alone_it_makes_up_sentences_and_beats() {
    let mut rig = Rig::new();
    let screen = rig.text(b"", 60.0);
    assert!(
        screen.contains(" on the bench\r\nbuiltin: 3 layers of 4 heads, 64 positions"),
        "{screen}"
    );
    let sentences: BTreeSet<_> =
        screen.lines().filter(|line| line.ends_with('.') && line.starts_with("  ")).collect();
    assert!(sentences.len() >= 6, "{screen}");
    assert!(screen.is_ascii());
    assert!(screen.lines().filter(|line| !sentences.contains(line)).all(|line| line.len() < 80));
    assert_eq!(screen.matches('\n').count(), screen.matches("\r\n").count());
    assert_eq!(rig.0.board().flashes, 120);
}

#[test]
fn the_bars_show_a_pronoun_looking_at_its_referent() {
    let screen = Rig::new().text(b"The dog scared the cat because it\r", 5.0);
    assert!(screen.contains("it |         dog #############. 0.92 |         cat #"), "{screen}");
    assert!(screen.contains("next? |  barked") && screen.contains(ANSWER), "{screen}");
}

#[test]
fn every_line_ending_enters_once_and_pasted_lines_all_run() {
    for end in ["\r", "\n", "\r\n"] {
        let line = format!("the dog scared the cat because it{end}");
        let screen = Rig::new().text(line.repeat(3).as_bytes(), 10.0);
        assert_eq!(
            (screen.matches("\n> ").count(), screen.matches(ANSWER).count()),
            (3, 3),
            "{screen}"
        );
    }
}

#[test]
fn typing_is_echoed_and_can_be_taken_back() {
    let mut rig = Rig::new();
    rig.exchange(b"", 1.5);
    assert_eq!(rig.text(b"the dox\x08g\x1b\x7f", 30.0), "\r\n> the dox\x08 \x08g?\x08 \x08");
    assert!(rig.text(b" scared the cat because it\r", 5.0).contains(ANSWER));
}

#[test]
fn a_stray_byte_does_not_stop_it_for_good() {
    assert!(Rig::new().text(b"\xff", 70.0).contains("us each"));
}

#[test]
fn bad_lines_get_errors_and_it_keeps_running() {
    let (long, wordy) = ("a".repeat(9000), "the ".repeat(64));
    for (line, error) in [
        (long.as_bytes(), "9000 bytes and the limit is 512"),
        (wordy.as_bytes(), "65 tokens and the limit is 64"),
        ("café".as_bytes(), "not ASCII"),
        (b"\0\x01\x02\0x", "control byte 0x00"),
        (b"/head 3.0", "0.0 to /head 2.3"),
        (b"/reboot", "the commands are"),
    ] {
        let screen =
            Rig::new().text(&[line, b"\rthe dog scared the cat because it\r"].concat(), 5.0);
        assert!(matches!(errors(&screen)[..], [one] if one.contains(error)), "{screen}");
        assert!(screen.contains(ANSWER) && screen.replace("> café", "").is_ascii());
    }
}

#[test]
fn a_prompt_may_fill_every_position() {
    let screen = Rig::new().text(format!("{}\r", "the ".repeat(63)).as_bytes(), 1.0);
    assert!(screen.contains("(64 tokens") && errors(&screen).is_empty(), "{screen}");
}

#[test]
fn a_line_with_lost_bytes_is_not_run() {
    let mut rig = Rig::new();
    rig.0.board().received.extend([Some(b't'), None]);
    assert!(errors(&rig.text(b"e dog\r", 1.0))[0].contains("were lost"));
}

#[test]
fn it_survives_any_bytes() {
    let mut rng = fastrand::Rng::with_seed(3);
    let noise: Vec<_> = (0..50_000).map(|_| rng.u8(..)).collect();
    let mut rig = Rig::new();
    rig.exchange(&noise, 100.0);
    assert!(rig.text(b"\rthe dog scared the cat because it\r", 5.0).contains(ANSWER));
}

#[test]
fn commands_choose_the_head_and_report_the_stack() {
    let screen = Rig::new().text(b"/stack\r/head 2.3\r", 1.0);
    assert!(screen.contains("at most 1234 bytes") && screen.contains("in head 2.3"), "{screen}");
}

#[test]
fn a_corrupt_image_is_reported_again_and_again() {
    let screen = Rig::with_image(corrupt_image()).text(b"", 10.0);
    assert!(errors(&screen).len() >= 3 && errors(&screen)[0].contains("corrupt"), "{screen}");
}

#[test]
fn a_monitor_that_is_opened_late_still_sees_the_banner() {
    let mut rig = Rig::new();
    rig.exchange(b"", 5.0);
    let text = rig.text(b"", 40.0);
    assert_eq!(text.matches("press Enter").count(), 1, "{text}");
}

#[test]
fn an_encoder_shows_its_guesses_for_each_mask() {
    let image = include_bytes!("../../../../tests/fixtures/stored/bert.img");
    let screen = Rig::with_image(image.to_vec()).text(b"the [MASK] was [MASK]\r", 0.5);
    assert_eq!(screen.matches("    [MASK]? |  ").count(), 2, "{screen}");
}
