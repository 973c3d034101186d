use attnscope_engine::trace::{Lens, Store, sentence};
use attnscope_engine::{Engine, Request};

use crossterm::event::KeyCode;

use super::work::{Count, Work};
use super::writer::{Script, Stop, Writer};
use crate::explorer::testing::Rig;

/// The first example ends its sentence, so it is cut after the selected "it".
fn opening() -> Rig {
    let mut rig = Rig::builtin("");
    rig.keys("6");
    rig
}

#[test]
fn the_triangle_and_the_cache_grow_by_a_token() {
    let mut rig = opening();
    rig.shows("8 of 64 tokens").keys("Enter Right");
    rig.shows("because it barked at").shows("10 of 64 tokens");
    insta::assert_snapshot!("two_tokens_on", rig.snapshot());
    insta::assert_snapshot!("large", rig.resize(140, 44).text());
    rig.survives_any_size();
}

#[test]
fn a_token_can_be_taken_back_and_another_chosen() {
    let mut rig = opening();
    rig.keys("Enter Left").shows("8 of 64 tokens").keys("Down Enter").shows("9 of 64 tokens");
    assert!(!rig.text().contains("it barked"), "{}", rig.text());
    rig.keys("Enter Home Left Enter").shows("because it barked");
}

#[test]
fn playing_stops_at_the_end_token_and_the_text_can_be_kept() {
    let mut rig = Rig::builtin("The girl heard the bell when it");
    rig.keys("6 Space").shows("when it rang.").shows("The model ended").shows("space play");
    rig.survives_any_size().keys("Enter u");
    assert_eq!(sentence(rig.scope().trace.tokens()), "The girl heard the bell when it rang.");
    rig.shows("when it rang.").keys("x").shows("when it rang.").keys("Left").lacks("rang.");
}

#[test]
fn a_triangle_that_outgrows_its_panel_is_still_shown_whole() {
    let mut rig = Rig::builtin(&"the dog ".repeat(12));
    insta::assert_snapshot!("zoomed_out", rig.keys("6").text());
}

#[test]
fn a_full_cache_stops_the_writing() {
    let mut rig = Rig::builtin(&"the ".repeat(62));
    rig.keys("6 Enter Enter")
        .shows("64 of 64 tokens")
        .shows("All 64 positions")
        .survives_any_size();
}

#[test]
fn the_cached_triangle_is_the_one_that_a_whole_run_gives() {
    let (engine, writer) = (Engine::builtin().unwrap(), Writer::default());
    let whole = engine.run(&Request::new("the dog scared the cat")).unwrap();
    let mut script = Script { request: Request::new("the dog"), choices: Vec::new() };
    for token in &whole.tokens()[3..] {
        script.choices.push(token.id);
        assert_eq!(writer.perform(&engine, &script).unwrap().stop, None::<Stop>);
    }
    let draft = writer.perform(&engine, &script).unwrap();
    let [grown, whole] =
        [draft.attention(), whole.primary()].map(|a| a.map(1, 1, Lens::default()).unwrap());
    for query in 0..6 {
        let mut pairs = grown.row(query).unwrap().iter().zip(whole.row(query).unwrap());
        assert!(pairs.all(|(a, b)| (a - b).abs() < 1e-5), "row {query}");
    }
}

#[test]
fn the_work_is_counted_from_the_prompt_on() {
    // 3 layers of 4 heads, with 2 KV heads of 16. Without a cache, 2, 3 and then 4 tokens are read.
    let work = Work::new(Engine::builtin().unwrap().config(), Store::F16, 2, 4);
    assert_eq!(work.passes, Count { cached: 4, uncached: 2 + 3 + 4 });
    assert_eq!(work.dots, Count { cached: 12 * 10, uncached: 12 * (3 + 6 + 10) });
    assert_eq!(work.bytes, 4 * 3 * 2 * (2 * 16) * 2);
    assert_eq!(work.passes.saved(), 5.0 / 9.0);
}

#[test]
fn a_prompt_that_was_cut_says_where_and_why() {
    let mut rig = opening();
    rig.shows("would add nothing to your whole text")
        .keys("Enter")
        .shows("prompt cut after \"it\"");
    assert!(!Rig::builtin("the dog saw").keys("6").text().contains("prompt"));
}

#[test]
fn the_text_so_far_is_kept_during_play_too() {
    let mut rig = opening();
    rig.keys("Enter Enter").press(KeyCode::Char(' ')).press(KeyCode::Char('u'));
    rig.resize(80, 24).shows("because it barked at").shows("space play");
    assert!(sentence(rig.scope().trace.tokens()).contains("because it barked at"));
    // The key also works while the last token is still on its way.
    rig.press(KeyCode::Right).press(KeyCode::Char('u')).resize(80, 24);
    assert!(sentence(rig.scope().trace.tokens()).contains("it barked at the"));
}

#[test]
fn numbers_in_narrow_cells_never_touch() {
    let screen = opening().keys("Enter Enter").text();
    let row = screen.lines().find(|line| line.contains("at▸")).unwrap();
    let numbers = Vec::from_iter(row.split('│').nth(1).unwrap().split_whitespace().skip(1));
    assert_eq!(numbers, [".53", ".20"], "{screen}");
}

#[test]
fn the_export_has_the_cache_too() {
    let svg = opening().exported("generate.svg");
    assert!(["Layer 1, head 1", "KV cache: K", "KV cache: V"].iter().all(|it| svg.contains(it)));
    assert_eq!(svg.matches("<svg ").count(), svg.matches("</svg>").count());
}
