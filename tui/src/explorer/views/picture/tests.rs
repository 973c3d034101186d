use attnscope_engine::Request;
use attnscope_engine::picture::Bitmap;
use attnscope_engine::trace::{Rows, Token, Trace};
use ratatui::style::Color;

use super::*;
use crate::explorer::testing::Rig;
use crate::explorer::{Depth, Source, Theme};

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/pictures");

fn vit() -> Rig {
    let picture = Bitmap::open(format!("{FIXTURES}/waves.png").as_ref()).unwrap();
    let request = Request { picture: Some(picture.into()), ..Request::default() };
    Rig::new(Source::Model { name: Some(format!("{FIXTURES}/vit")), request })
}

#[test]
fn the_arrows_move_over_the_patches_and_the_map_is_one_key_away() {
    let mut rig = vit();
    rig.shows("[CLS] looks").shows("9 × 9 patches").shows("╭ label").lacks("Compare");
    rig.keys("Down").shows("r4c4 looks").keys("Up Left Left").shows("r3c2 looks");
    assert_eq!(rig.scope().query_text(), "r3c2");
    rig.keys("Left Left Left").shows("r3c0 looks").keys("Home").shows("[CLS] looks");
    rig.keys("M").shows("a pixel").keys("M *").shows("mean of all heads");
    assert!(rig.exported("it.svg").contains("data:image/png"));
    rig.keys("i").enter("absent.png").shows("cannot read").enter(&format!("{FIXTURES}/turned.jpg"));
    assert_eq!(rig.scope().request().unwrap().picture.as_ref().unwrap().width, 29);
}

#[test]
fn the_patch_that_gets_the_attention_is_the_one_that_glows() {
    let mut rows = Rows::new(1, 1, false);
    let row = Vec::from_iter((0..17).map(|key| if key == 1 + 4 + 3 { 1.0 } else { 0.0 }));
    (0..17).for_each(|query| rows.set(0, 0, query, 0, &row));
    let mut trace = Trace::from_rows("grey", Token::numbered(17), rows);
    trace.photo =
        Some(Photo::under_keys(Bitmap::from_fn(8, 8, |_, _| [128; 3]), 17).unwrap().into());
    let mut rig = Rig::new(Source::Trace(trace.into()));
    rig.explorer.theme = Theme::dark(Depth::Full);
    // In the Map and in Heads, it is in the second quarter from the top and the last from the left.
    for keys in ["1", "2"] {
        let buffer = rig.keys(keys).buffer();
        let pixels = buffer
            .area
            .positions()
            .filter(|&at| at.x < 40 && at.y < 20 && buffer[at].symbol() == "▄");
        let pixels = Vec::from_iter(pixels);
        let red = |&&at: &&Position| if let Color::Rgb(red, ..) = buffer[at].fg { red } else { 0 };
        let (first, last, reddest) =
            (pixels[0], pixels[pixels.len() - 1], pixels.iter().max_by_key(red).unwrap());
        let quarter = |at: u16, first: u16, last: u16| 4 * (at - first) / (last + 1 - first);
        assert_eq!(
            (quarter(reddest.y, first.y, last.y), quarter(reddest.x, first.x, last.x)),
            (1, 3)
        );
    }
    rig.keys("1").shows("looks most at row 1, column 3 (1.000)").keys("Enter").shows("r1c3 looks");
}

#[test]
fn every_view_of_a_picture_fits_any_size_and_needs_no_colour() {
    let mut rig = vit();
    rig.keys("7").shows("on the picture").shows("│ region").keys("+").shows("│ token");
    // Large sizes hold no surprise here, and take long to paint.
    for keys in ["7", "2", "3 Left Left", "1 Down"] {
        rig.keys(keys);
        for (columns, lines) in
            [(0, 0), (3, 9), (9, 5), (21, 7), (57, 4), (13, 33), (130, 18), (80, 24)]
        {
            rig.resize(columns, lines);
        }
    }
    rig.explorer.theme = Theme::dark(Depth::Plain);
    assert!(
        rig.shows("░").buffer().content.iter().all(|cell| [cell.fg, cell.bg] == [Color::Reset; 2])
    );
}
