//! Every label says which token, and which place in the text, it stands for.

use attnscope_engine::trace::Prediction;
use ratatui::backend::{Backend, CrosstermBackend};
use ratatui::buffer::Buffer;
use unicode_width::UnicodeWidthChar;

use super::*;
use crate::explorer::widgets::pin_syllables;

fn guessing(pieces: &[&str], guesses: &[&str]) -> Rig {
    let tokens = |pieces: &[&str]| Token::from_word_pieces((0..).zip(pieces.iter().copied()));
    let mut trace = invented(tokens(pieces), None);
    trace.next = tokens(guesses).into_iter().map(|token| Prediction { token, p: 0.25 }).collect();
    Rig::new(Source::Trace(trace.into()))
}

#[test]
fn each_note_is_a_sentence_of_its_own() {
    let mut trace = invented(Token::labelled(["a", "b"]), None);
    trace.notes = vec!["a row is missing".into(), "a word is new".into()];
    Rig::new(Source::Trace(trace.into())).shows("Note: a row is missing. Note: a word is new.");
}

#[test]
fn a_repeated_token_has_its_number_in_every_view() {
    let mut rig = Rig::builtin("the dog saw the cat and the");
    rig.keys("End P P P").shows("the₃ looks at").shows("the₁ ").shows("the₂ ").shows("the₃▸");
    rig.keys("2 r").shows("heads by the₃ → the₂");
    rig.keys("3").shows("\"the₃\" against each key").shows("for \"the₂\"").shows("│ the₁");
    rig.keys("Left").shows("\"the₃\" enters layer");
    rig.keys("6").shows("the₃▸");
}

#[test]
fn hiding_the_first_use_of_a_token_does_not_renumber_the_others() {
    let mut rig = on(Token::labelled(["a", "b", "a", "a"]));
    let screen = rig.keys("End s").text();
    let bars: Vec<_> = screen.lines().filter_map(|line| line.split("││").nth(1)).collect();
    let is_listed = |name| bars.iter().any(|bar| bar.contains(name));
    assert_eq!(["a₁", "a₂", "a₃"].map(is_listed), [false, true, true], "{screen}");
}

#[test]
fn the_next_token_says_what_it_follows_whichever_is_selected() {
    let mut rig = Rig::builtin("the dog saw the cat");
    rig.keys("Home").shows("next token at the end").shows("after \"cat\"");
    rig.keys("x").shows("next token at the end").shows("before → after");
}

#[test]
fn nothing_is_guessed_after_the_end_of_a_text() {
    guessing(&["[BOS]", "it", "ran"], &["zebra"]).shows("zebra");
    let mut rig = guessing(&["[BOS]", "it", "ran", "[EOS]"], &["zebra"]);
    assert!(!rig.shows("The text has ended.").text().contains("zebra"));
}

#[test]
fn guesses_that_read_alike_show_their_spellings() {
    guessing(&["[BOS]", "it"], &["s", "##s", "##ing"]).shows("##s █").shows(" ing █");
}

#[test]
fn an_emoji_takes_the_same_cells_whether_or_not_the_terminal_joins_it() {
    let mut rig = on(Token::labelled(["👨‍👩‍👧", "❤️", "👍🏽", "🇮🇳", "1️⃣", "it"]));
    for line in rig.shows("👨👩👧").text().lines().filter(|line| line.starts_with('│')) {
        assert_eq!(line.chars().filter_map(char::width).sum::<usize>(), 80, "{line}");
        assert_eq!(unicode_width::UnicodeWidthStr::width(line), 80, "{line}");
    }
}

#[test]
fn a_vowel_sign_rejoins_its_letter_in_the_sentence_but_not_in_a_label() {
    let pieces = ["भ", "##◌ार", "##त", "क", "##◌े"];
    let mut rig = on(Token::from_word_pieces((0..).zip(pieces)));
    rig.shows(" भारत क◌े\n").keys("Home Down").shows("◌ार looks at");
}

#[test]
fn a_syllable_leaves_nothing_behind_however_wide_the_terminal_draws_it() {
    // vt100 gives these two signs no column. A letter in their place makes it a terminal that does.
    for signs in [["া", "ா"], ["a", "a"]] {
        let play = |terminal: &mut vt100::Parser, old: &Buffer, new: &Buffer| {
            let mut bytes = Vec::new();
            CrosstermBackend::new(&mut bytes).draw(old.diff(new).into_iter()).unwrap();
            let text = String::from_utf8(bytes).unwrap();
            terminal.process(text.replace('া', signs[0]).replace('ா', signs[1]).as_bytes());
        };
        let lines = |terminal: &vt100::Parser| -> Vec<_> {
            terminal.screen().rows(0, 80).map(|line| line.trim_end().to_owned()).collect()
        };
        let mut rig = on(Token::labelled(["বাংলা", "it", "ভাষা", "தமிழ்நாடு", "a", "भारत"]));
        let blank = Buffer::empty(rig.buffer().area);
        let (mut terminal, mut old) = (vt100::Parser::new(24, 80, 0), blank.clone());
        for keys in ["End", "Up", "Up", ".", "Up", "2", "1"] {
            let (mut new, mut fresh) = (rig.keys(keys).buffer(), vt100::Parser::new(24, 80, 0));
            pin_syllables(&mut new);
            play(&mut terminal, &old, &new);
            play(&mut fresh, &blank, &new);
            assert_eq!(lines(&terminal), lines(&fresh), "after {keys}");
            old = new;
        }
        assert_eq!(lines(&terminal)[2].contains("বaংলa it"), signs[0] == "a");
    }
}
