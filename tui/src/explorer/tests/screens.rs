use attnscope_engine::trace::{Attention, Kind};
use insta::assert_snapshot;
use ratatui::style::Color;

use super::*;
use crate::explorer::tab::Tab;
use crate::explorer::theme::{Depth, Theme};
use crate::explorer::widgets::width;

#[test]
fn the_first_screen_shows_a_pronoun_looking_at_its_referent() {
    assert_snapshot!(Rig::builtin("").snapshot());
}

#[test]
fn heads() {
    assert_snapshot!(on(giraffe()).keys("2 Right").snapshot());
}

#[test]
fn help() {
    assert_snapshot!(Rig::builtin("").resize(90, 48).keys("?").text());
}

#[test]
fn a_lost_row_on_a_light_background() {
    let mut rig = Rig::new(Source::Trace(invented(giraffe(), Some(4)).into()));
    rig.explorer.theme = Theme::light(Depth::Indexed);
    assert_snapshot!(rig.snapshot());
    rig.keys("Up Up").shows("this row never arrived");
}

#[test]
fn without_colour_shades_carry_the_weights() {
    let mut rig = Rig::builtin("");
    rig.explorer.theme = Theme::dark(Depth::Plain);
    assert_snapshot!(rig.text());
    for keys in ["-", "2", "3", "4", "5", "6", "?", "Esc e", "Esc i"] {
        let buffer = rig.keys(keys).buffer();
        let is_plain = buffer.content.iter().all(|cell| [cell.fg, cell.bg] == [Color::Reset; 2]);
        assert!(is_plain, "colour after {keys}");
    }
}

#[test]
fn long_text_opens_whole_and_zooms_in_on_the_selection() {
    let mut rig = on(Token::numbered(300));
    rig.shows("tokens a pixel").keys("+ + + + + +").shows("299▸").shows("more ↑←");
    rig.keys("Home").shows("0▐1.0▌").shows("more ↓→");
    assert_snapshot!(rig.keys("- - - - - - . . PageDown").snapshot());
}

#[test]
fn wide_characters_keep_the_frame_straight_and_controls_stay_text() {
    let mut rig = on(Token::labelled(["注意力", "👩‍🔬", "é", "\x1b[2J", "a\tb", "it"]));
    let screen = rig.shows("注意力 👩🔬 é \\u{1b}[2J a\\tb it").text();
    assert!(screen.lines().filter(|line| line.starts_with('│')).all(|line| width(line) == 80));
    assert!(!screen.contains(|c: char| c.is_control() && c != '\n'));
}

#[test]
fn no_size_causes_a_panic() {
    let mut rig = Rig::builtin("");
    for keys in ["1", "-", "2", "r", "+ + +", "v v", "v x 1", "?", "Esc e", "Esc m", "Esc i"] {
        rig.keys(keys).survives_any_size();
    }
    rig.enter("").survives_any_size();
    on(Token::numbered(1)).survives_any_size().keys("2").survives_any_size();
    on(Token::numbered(70)).survives_any_size().keys("+ + +").survives_any_size();
}

#[test]
fn no_two_commands_of_a_view_share_a_key() {
    let mut rig = Rig::builtin("");
    for tab in Tab::ALL {
        rig.keys(&tab.key().to_string());
        let commands = rig.explorer.described().concat();
        let keys: Vec<_> = commands.iter().flat_map(|command| command.keys()).collect();
        for (index, key) in keys.iter().enumerate() {
            assert!(!keys[..index].contains(key), "{key} is bound twice in {tab:?}");
        }
    }
}

#[test]
fn a_letter_has_one_meaning_in_every_view() {
    let mut rig = Rig::builtin("the dog saw the cat and it");
    let mut meanings = std::collections::HashMap::new();
    for tab in Tab::ALL {
        for command in rig.keys(&tab.key().to_string()).explorer.described().concat() {
            // M goes to the map and back, and is named after where it leads.
            let letters = command.keys().filter_map(|key| key.as_char());
            for letter in letters.filter(|letter| letter.is_ascii_alphabetic() && *letter != 'M') {
                let known = *meanings.entry(letter).or_insert(command.name);
                assert_eq!(known, command.name, "{letter} in {tab:?}");
            }
            let words = format!("{} {}", command.name, command.help).to_lowercase();
            assert!(!words.contains("ablat") && !words.contains("example"), "{words}");
        }
    }
}

#[test]
fn each_axis_of_a_map_shrinks_by_itself() {
    let mut rows = Rows::new(1, 1, false);
    (0..20).for_each(|query| rows.set(0, 0, query, 0, &[1.0 / 1500.0; 1500]));
    let [queries, keys] = [20, 1500].map(|count| Token::numbered(count).into());
    let attention = Attention::from_rows(Kind::Cross, queries, keys, rows);
    let mut rig = Rig::new(Source::Trace(Trace::new("wide", attention).into()));
    let buffer = rig.shows("1 × 3").buffer();
    assert_eq!((6..21).filter(|&y| buffer[(30, y)].bg != Color::Reset).count(), 10);
    assert!(rig.exported("wide.svg").contains(r#"width="1500" height="600""#));
}

#[test]
fn every_label_in_heads_has_a_thumbnail_beneath_it() {
    let mut rig = Rig::builtin("the dog saw the cat and it");
    rig.keys("2 + +");
    for lines in 16..40 {
        let screen = rig.resize(80, lines).text();
        let last = screen.lines().take_while(|line| !line.contains("its own scale")).last();
        let last = last.unwrap().split('│').nth(1).unwrap();
        assert!(!last.contains(|c: char| c.is_ascii_digit()), "{screen}");
    }
}

#[test]
fn an_exported_map_has_the_colours_of_a_light_screen() {
    let mut rig = Rig::builtin("");
    rig.explorer.theme = Theme::light(Depth::Full);
    let (buffer, svg) = (rig.buffer(), rig.exported("map.svg"));
    let fills =
        svg.split("fill=\"#").filter_map(|rest| u32::from_str_radix(rest.get(..6)?, 16).ok());
    let fills = Vec::from_iter(fills.map(|fill| fill.to_be_bytes()));
    let cells = (7..20).flat_map(|y| (10..50).map(move |x| (x, y)));
    let tints = Vec::from_iter(cells.map(|at| buffer[at].bg).filter(|&bg| bg != Color::Reset));
    assert!(tints.len() > 200);
    for tint in tints {
        let Color::Rgb(r, g, b) = tint else { panic!("{tint}") };
        let is_near =
            |fill: &[u8; 4]| fill[1..].iter().zip([r, g, b]).all(|(a, b)| a.abs_diff(b) <= 2);
        assert!(fills.iter().any(is_near), "{tint} is not in the picture");
    }
}

#[test]
fn at_80_columns_no_line_of_help_is_cut_short() {
    let mut rig = Rig::builtin("the cat saw it");
    for tab in ["1", "2", "3", "4", "5", "6"] {
        let screen = rig.resize(80, 70).keys(tab).keys("?").shows("feed-forward.").text();
        let help = screen.lines().skip_while(|line| !line.contains("╭ help"));
        let cut = help.take_while(|line| !line.starts_with('╰')).find(|l| l.contains('…'));
        assert_eq!(cut, None);
        rig.keys("Esc");
    }
}
