use attnscope_engine::trace::Measure;
use crossterm::event::KeyCode;

use crate::explorer::tab::Tab;
use crate::explorer::testing::Rig;

const TEXT: &str = "The queen saw the boy when she";

fn why() -> Rig {
    let mut rig = Rig::builtin(TEXT);
    rig.keys("7");
    rig
}

#[test]
fn it_opens_on_the_largest_direct_effect_of_the_models_first_choice() {
    let mut rig = why();
    rig.shows("Why  waved ").shows("Direct effect").shows("1 of 12").shows("not what it does");
    rig.keys("f Enter").enter("shouted");
    insta::assert_snapshot!("why", rig.snapshot());
}

#[test]
fn every_picture_has_its_limit_and_survives_any_size() {
    let mut rig = why();
    for limit in ["why it looks", "cover for it", "Press b", "deleting it", "stopped after"] {
        rig.keys("Right Down").shows(limit).survives_any_size();
    }
}

#[test]
fn even_a_large_screen_has_one_picture_at_a_time() {
    why()
        .resize(160, 50)
        .shows("Direct effect")
        .lacks("Logit lens")
        .lacks("hiding")
        .lacks("takes it");
}

/// The numbers on the line that has `words`.
fn numbers(rig: &mut Rig, words: &str) -> Vec<f32> {
    let screen = rig.shows(words).text();
    let line = screen.lines().find(|line| line.contains(words)).unwrap();
    line.split_whitespace()
        .filter_map(|it| it.trim_end_matches([',', '.', ':']).parse().ok())
        .collect()
}

#[test]
fn the_direct_effects_add_up_to_the_score() {
    let mut rig = why();
    let [heads, networks, embedding, biases, all] = numbers(&mut rig, "in all")[..] else {
        panic!()
    };
    assert!((heads + networks + embedding - all).abs() < 0.02 && biases == 0.0);
    assert_eq!(numbers(&mut rig, "logit difference"), [all]);
}

#[test]
fn a_head_that_is_said_to_raise_or_lower_the_score_does_so_when_it_is_switched_off() {
    let mut rig = why();
    rig.keys("Right Right Home").shows("Score lost by switching off");
    let mut said = Vec::new();
    for _ in 0..12 {
        let [_, before, after] = numbers(&mut rig, "With head")[..] else { continue };
        said.push(rig.text().contains("score rises"));
        assert_eq!(said.last(), Some(&(after > before)));
        assert!((numbers(rig.keys("x"), "logit difference")[0] - after).abs() < 0.011);
        rig.keys("X Down");
    }
    assert!(said.contains(&true) && said.contains(&false), "{said:?}");
}

#[test]
fn enter_opens_a_head_even_if_the_rollout_was_on() {
    let mut rig = Rig::builtin(TEXT);
    rig.keys("v v 7 Enter").shows(" · weights");
    assert_eq!(rig.scope().lens.measure, Measure::Weights);
}

#[test]
fn enter_opens_the_head_on_the_token_that_its_effect_comes_from() {
    let mut rig = why();
    rig.keys("f Enter")
        .enter("shouted")
        .keys("Enter")
        .shows("Direct effect +")
        .shows("from queen +");
    assert_eq!(rig.explorer.tab, Tab::Map);
    assert_eq!([rig.scope().query_text(), rig.scope().key_text()], ["she", "queen"]);
}

#[test]
fn the_answer_and_the_foil_are_picked_typed_and_swapped() {
    let mut rig = why();
    rig.keys("a Enter").enter("shouted").shows("Why  shouted ").shows("not  waved ");
    rig.keys("S").shows("Why  waved ").shows("not  shouted ");
    rig.keys("a Enter").enter("zebroid").shows("tokens (\"z\"").shows("Press a");
    rig.keys("a Down Enter").shows("Why  waved ");
    rig.keys("f Down Down Enter").shows("not  waved ");
}

#[test]
fn switching_heads_off_keeps_the_question() {
    let mut rig = why();
    let question = |rig: &mut Rig| {
        let line = rig.text().lines().nth(2).unwrap().replace("logit difference", "");
        line.replace(|c: char| !c.is_alphabetic(), "")
    };
    let asked = question(&mut rig);
    rig.keys("x Home x Home x Home x Home x").shows("Switched off throughout");
    assert_ne!(rig.scope().trace.next[0].token.text, "waved");
    assert_eq!(question(&mut rig), asked);
}

#[test]
fn patching_needs_a_text_of_the_same_length() {
    let mut rig = why();
    rig.keys("b").enter("The queen saw he").shows("has 8 tokens").shows("has 5");
    rig.keys("b")
        .enter("The queen saw the boy when he")
        .shows("Score lost by patching")
        .shows("of 12");
    rig.keys("4").shows("when he");
}

#[test]
fn a_sweep_stops_and_goes_on() {
    let mut rig = why();
    rig.press(KeyCode::Right).press(KeyCode::Right).shows("of 12 heads").shows("space stop");
    rig.press(KeyCode::Char(' ')).lacks("of 12 heads").resize(80, 24);
    rig.keys("Space").shows(" of 12 ").lacks("stopped").lacks("space");
}

#[test]
fn the_picture_on_screen_is_the_one_exported() {
    let (mut rig, folder) = (why(), tempfile::tempdir().unwrap());
    rig.keys("o")
        .shows("why-direct.svg")
        .keys("Esc Right Right Right o")
        .shows("nothing to export");
    let path = folder.path().join("lens.csv");
    rig.keys("Right Right o").shows("why-lens.svg").enter(path.to_str().unwrap());
    assert!(std::fs::read_to_string(path).unwrap().contains("layer,score,likeliest"));
}
