use attnscope_engine::catalog::BUILTIN;
use attnscope_engine::trace::Cell;

use super::*;
use crate::explorer::tab::Tab;
use crate::explorer::tour::stop::Subject;
use crate::explorer::tour::stops;
use crate::explorer::widgets::wrap;

#[test]
fn every_caption_is_two_lines_at_80_columns() {
    for stop in stops() {
        assert_eq!(wrap(stop.caption, 76).len(), 2, "{}", stop.title);
    }
}

/// Opens the stops whose model is `wanted`. Each must land on the tokens that it names, with its
/// caption in view. In Map and Compare, the caption's first decimal must be their weight. In the
/// other views, each of its decimals must be on the screen.
fn check_stops(wanted: impl Fn(&str) -> bool) {
    let mut rig = Rig::builtin("");
    for stop in stops() {
        let Subject::Scene(run) = stop.subject else { continue };
        if !wanted(run.model) {
            continue;
        }
        rig.explorer.load(stop.destination(Default::default()).unwrap());
        let screen = rig.resize(80, 24).shows(stop.caption.lines().next().unwrap()).text();
        let scope = rig.scope();
        assert_eq!((scope.query_text(), scope.key_text()), (run.query, run.key));
        let words = stop.caption.split(|c: char| !c.is_ascii_digit() && c != '.');
        let mut decimals = words.map(|word| word.trim_matches('.')).filter(|it| it.contains('.'));
        if !matches!(run.tab, Tab::Map | Tab::Compare) {
            let view = screen.lines().take(21).collect::<String>();
            decimals.for_each(|claim| assert!(view.contains(claim), "no {claim} in\n{screen}"));
            continue;
        }
        let Cell::Value(weight) = scope.map().unwrap().cell(scope.query, scope.key) else {
            panic!("{}: the key is masked", stop.title)
        };
        let claim = decimals.find(|word| word.starts_with("0."));
        let claim = claim.unwrap_or_else(|| panic!("{} names no weight", stop.title));
        assert_eq!(format!("{weight:.0$}", claim.len() - 2), claim, "{}", stop.title);
    }
}

#[test]
fn the_built_in_stops_are_true() {
    check_stops(|model| model == BUILTIN);
}

#[test]
#[ignore = "needs BERT, GPT-2 and T5 from the hub; tests/run runs it"]
fn the_pretrained_stops_are_true() {
    check_stops(|model| model != BUILTIN);
    let request = attnscope_engine::Request::default();
    Rig::new(Source::Model { name: Some("t5".into()), request }).shows("Le chat noir est petit.");
}

#[test]
fn a_caption_goes_when_its_numbers_do() {
    let mut rig = Rig::builtin("");
    for (title, changes) in [
        ("From scores to weights", &["d", "Left"][..]),
        ("The softmax", &["d", "U", "Right", ".", "n"]),
        ("Writing", &["Right"]),
        ("Why that word?", &["Right", "S"]),
        ("A map of attention", &["Down", "x"]),
    ] {
        let index = stops().iter().position(|stop| stop.title == title).unwrap();
        let first_line = stops()[index].caption.lines().next().unwrap();
        for key in changes {
            rig.explorer.open_stop(index, 1);
            rig.resize(80, 24).shows(first_line).keys(key).lacks(first_line);
        }
    }
}

#[test]
fn the_first_chapter_is_calm_and_comes_to_each_idea_in_turn() {
    let mut rig = Rig::builtin("");
    rig.resize(160, 50);
    let mut screens = Vec::new();
    for _ in stops().iter().filter(|stop| stop.chapter == "The basics") {
        let screen = rig.lacks("f16").lacks("int8").lacks("f32").lacks("scalar").text();
        let hints = screen.lines().last().unwrap().split("  ").filter(|it| !it.trim().is_empty());
        assert!(hints.count() <= 7 && screen.matches('╭').count() <= 4, "{screen}");
        screens.push(screen);
        rig.resize(80, 24).resize(160, 50);
        if screens.len() < 16 {
            rig.keys("t");
        }
    }
    let first = |word| screens.iter().position(|screen| screen.contains(word)).expect(word);
    let order = ["a vector", "On paper", "dot product", "a value", "RoPE", "That is attention"];
    assert!(order.map(first).is_sorted_by(|a, b| a < b), "{:?}", order.map(first));
    assert_eq!(first("RMS norm"), first("RoPE"));
}

#[test]
fn a_score_is_always_the_scaled_dot_product() {
    let caption = |title| stops().into_iter().find(|stop| stop.title == title).unwrap().caption;
    assert!(!caption("A query meets the keys").contains("score"));
    assert!(!caption("The dot product").contains("score"));
}

#[test]
fn the_tour_ends_and_leads_back_to_the_users_own_text() {
    let mut rig = Rig::builtin("the queen saw the boy");
    rig.keys("2 Right t t t").shows("esc your own").shows("invented").keys("Esc");
    let scope = rig.scope();
    assert_eq!((&*scope.request().unwrap().text, scope.head), ("the queen saw the boy", 2));
    assert_eq!(rig.lacks("your own").explorer.tab, Tab::Heads);

    // A text that was typed along the way is not lost either.
    rig.keys("e PageUp Enter x i").enter("the cat ran").keys("t Esc").shows("the cat ran");
    rig.explorer.open_stop(stops().len() - 1, 1);
    rig.resize(80, 24).shows("The tour ends").keys("t").shows("the cat ran");
    rig.keys("Esc").shows("the queen saw the boy");

    let mut rig = on(giraffe());
    rig.keys("t Esc").shows("giraffe").explorer.open_stop(0, 1);
    let mut rig = Rig::builtin("");
    rig.keys("T").shows("starts here").explorer.open_stop(stops().len() - 1, 1);
    rig.resize(80, 24).keys("t").shows("The tour has ended");
}

#[test]
fn not_now_skips_the_chapters_that_need_that_model() {
    let mut rig = Rig::builtin("");
    let all = stops();
    let stop_on = |model| all.iter().position(|stop| stop.model() == Some(model)).unwrap();
    rig.explorer.open_stop_with(stop_on("bert"), 1, |_| false);
    rig.shows("skip to the chapter “Inside GPT-2”").keys("Esc t").shows("2 of ");
    rig.explorer.open_stop_with(stop_on("bert") + 7, -1, |_| false);
    rig.keys("Down Enter").shows(all[stop_on("bert") - 1].caption.lines().next().unwrap());
    rig.explorer.open_stop_with(stop_on("t5"), 1, |_| false);
    rig.keys("Down Enter").shows("The tour ends").shows("1 of 1");
}

#[test]
fn a_download_is_offered_and_not_started() {
    let mut rig = Rig::builtin("");
    let request = attnscope_engine::Request::new("a text");
    let source = Source::Model { name: Some("attnscope/not-in-any-cache".into()), request };
    rig.explorer.open(crate::explorer::destination::Destination::new(source));
    assert!(rig.explorer.loader.activity().is_none());
    rig.shows("Download it").keys("Down Enter").shows("it looks at");
}
