use attnscope_engine::Request;
use attnscope_engine::trace::{Lens, Rows, Token, Trace};

use crate::explorer::Source;
use crate::explorer::scope::Form;
use crate::explorer::testing::Rig;

/// Five paragraphs, which take more lines than the screen has.
fn passages() -> String {
    let filler = "The cat saw the dog when it barked. ".repeat(7);
    format!(
        "The queen heard the bell.\nIt rang.\n\n{filler}\n\n{filler}\n\n{filler}\n\nThe girl saw the boy when she"
    )
}

#[test]
fn a_long_text_opens_as_text_with_its_line_breaks_and_each_paragraphs_share() {
    let (mut rig, _folder) = Rig::roomy(Request::new(passages()));
    let screen = rig.resize(140, 44).shows("mean of all heads").lacks("₂").text();
    let line = |words| screen.lines().position(|line| line.contains(words)).expect(words);
    let lines = ["The queen heard the bell.", "It rang.", "│ ¶2 "].map(line);
    assert_eq!([lines[1] - lines[0], lines[2] - lines[1]], [1, 2], "{screen}");

    let (scope, last) = (rig.scope(), rig.scope().trace.tokens().len() - 7);
    let weight = |(layer, head)| {
        let strip = scope.attention().strip(layer, head, Lens::default(), scope.query).unwrap();
        strip.row(0).unwrap()[last..].iter().sum::<f32>()
    };
    let share = scope.attention().places(Default::default()).map(weight).sum::<f32>() / 12.0;
    rig.shows(&format!("{:.1}%", 100.0 * share)).shows("“she” in ¶5, sentence 1");
    rig.survives_any_size().keys("*").shows("head 0.0").keys("* .").shows("head 0.0");
    assert_eq!(rig.keys("M").shows("tokens a pixel").scope().form(), Form::Map);
    rig.keys("M").shows("It rang.");
}

#[test]
fn the_strongest_word_is_in_view_however_far_away_it_is() {
    let mut labels = vec!["filler"; 600];
    (labels[7], labels[300], labels[599]) = ("needle", "second", "cursor");
    let mut rows = Rows::new(1, 1, true);
    for query in 0..600 {
        let weight = |key| {
            [(0, 0.6), (7, 0.2), (300, 0.1)].iter().find(|it| it.0 == key).map_or(1e-4, |it| it.1)
        };
        rows.set(0, 0, query, 0, &Vec::from_iter((0..=query).map(weight)));
    }
    let mut rig =
        Rig::new(Source::Trace(Trace::from_rows("far", Token::labelled(labels), rows).into()));
    rig.shows("filler needle filler")
        .shows("filler cursor")
        .shows("more lines")
        .shows("0.200 to “needle”");
    rig.keys("Enter").shows("filler second filler").lacks("needle").survives_any_size();
    // Scrolling leaves the selection, and Enter comes back to it.
    rig.keys("PageUp PageUp PageUp").shows("filler needle").lacks("filler cursor");
    rig.keys("Enter").shows("filler cursor").shows("to “second”");
    assert_eq!(rig.keys("Up").scope().query, 599 - 11);
}

#[test]
fn a_chats_reply_is_written_in_the_same_view_and_the_cursor_walks_over_it() {
    let (mut rig, _folder) =
        Rig::roomy(Request { chat: true, ..Request::new("The queen saw the boy and") });
    let prompt = rig.shows("space reply").scope().trace.tokens().len();
    let scope = rig.keys("Space").shows("in the reply").scope();
    assert!(scope.query == prompt && scope.request().unwrap().reply.len() > 1);
    assert_eq!(rig.keys("Right").shows("in the reply").scope().query, prompt + 1);
    rig.shows("¶1, sentence").keys("7").shows("log-probability").shows("Score lost by hiding");
}

#[test]
fn the_export_is_the_tinted_text() {
    let (mut rig, _folder) = Rig::roomy(Request::new(passages()));
    let svg = rig.exported("text.svg");
    assert!(svg.contains("Mean of all heads") && svg.contains(">queen<") && svg.contains(">¶5<"));
    let table = rig.exported("text.csv");
    let weights =
        table.lines().skip(1).map(|row| row.split(',').nth(1).unwrap().parse::<f32>().unwrap());
    assert!((weights.sum::<f32>() - 1.0).abs() < 1e-4);
}

#[test]
fn why_starts_from_the_paragraphs_and_goes_finer_on_request() {
    let (mut rig, _folder) = Rig::roomy(Request::new(passages()));
    rig.keys("7")
        .shows("│ paragraph")
        .shows("attention")
        .shows("¶5 The girl saw")
        .shows("% █")
        .shows(" hidden, the score");
    rig.survives_any_size().keys("Home +").shows("¶1.2 It rang.").lacks("¶2");
    rig.keys("Home +").shows("│ token").shows("queen").keys("+").shows("no smaller parts");
    rig.keys("- -")
        .shows("With ¶1 hidden")
        .keys("Enter")
        .shows("mean of all heads")
        .shows("in ¶1, sentence");
}

#[test]
fn why_starts_no_slow_sweep_unasked() {
    let (mut rig, _folder) = Rig::roomy(Request::new("the dog ".repeat(900)));
    rig.keys("7").shows("space starts 1801 runs").shows("% ").lacks("hidden, the score");
}
