use crate::explorer::testing::Rig;

const FIRST: &str = "the boy saw the girl and she smiled";
const SECOND: &str = "the boy saw the old queen and she smiled";

fn comparing(first: &str, second: &str) -> Rig {
    let mut rig = Rig::builtin(first);
    rig.keys("4").keys("b").enter(second);
    rig
}

#[test]
fn both_pages_look_right_at_any_size() {
    let mut rig = comparing(FIRST, SECOND);
    rig.keys("Enter").shows("1 of 12");
    insta::assert_snapshot!("compare_words", rig.snapshot());
    rig.survives_any_size().keys("M");
    insta::assert_snapshot!("compare_map", rig.snapshot());
    rig.survives_any_size().keys("v s").survives_any_size().keys("v M").survives_any_size();
}

#[test]
fn it_opens_with_an_example_that_follows_the_text() {
    let mut rig = Rig::builtin("");
    rig.keys("4").shows("B  [BOS] The dog feared the cat").shows("has “feared” for “scared”");
    rig.keys("i").enter("the queen left and she smiled").shows("leaves out “queen”");
    rig.shows("B  [BOS] the left and she smiled").keys("i").enter("queen").shows("[BOS] the queen");
    assert_eq!(rig.scope().other, None);
}

#[test]
fn the_arrows_walk_the_ranking() {
    let mut rig = comparing(FIRST, SECOND);
    let head = |rig: &Rig| (rig.scope().layer, rig.scope().head);
    let top = head(rig.keys("Enter"));
    rig.keys("Right Right").shows("3 of 12");
    assert_ne!(head(&rig), top);
    assert_eq!(head(rig.keys("Left Left Left")), top);
}

#[test]
fn a_later_change_cannot_reach_a_causal_models_word() {
    let mut rig =
        comparing("the boy saw the girl and she smiled", "the boy saw the girl and she left");
    rig.shows("differ only after “she”").shows("None can");
    assert!(!rig.keys("Down").text().contains("differ only after"));
}

#[test]
fn a_word_that_one_text_lacks_is_explained() {
    let mut rig = comparing(FIRST, SECOND);
    rig.keys("S").shows("A  [BOS] the boy saw the old queen").click("old").shows("Text B lacks");
    rig.survives_any_size();
}

#[test]
fn a_second_text_that_cannot_run_says_why() {
    comparing(FIRST, &"the ".repeat(70))
        .shows("Text B: the text has 71 tokens")
        .survives_any_size();
}

#[test]
fn the_difference_map_is_what_gets_exported() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("difference.csv");
    comparing("the boy left", "the girl left").keys("M o").enter(path.to_str().unwrap());
    let table = std::fs::read_to_string(path).unwrap();
    let rows: Vec<_> = table.lines().collect();
    assert_eq!(rows[0], "query,[BOS],the,boy/girl,left");
    assert_eq!(rows[2], "the,0.0,0.0,,");
    // Both rows sum to 1, so their difference sums to 0.
    let changes: Vec<f32> = rows[4].split(',').skip(1).map(|cell| cell.parse().unwrap()).collect();
    assert!(
        changes.iter().sum::<f32>().abs() < 1e-5 && changes.iter().any(|&change| change < -1e-4)
    );
}

#[test]
fn the_bars_on_screen_are_exported_as_bars() {
    let mut rig = comparing("the boy left", "the girl left");
    let table = rig.exported("bars.csv");
    let rows = Vec::from_iter(table.lines().map(|line| Vec::from_iter(line.split(','))));
    assert_eq!((&rows[0][1..], rows[3][0]), (&["A", "B", "B − A"][..], "boy/girl"));
    let [a, b, change] = [1, 2, 3].map(|column| rows[3][column].parse::<f32>().unwrap());
    assert_eq!(b - a, change);
    rig.shows(&format!("{a:.3}")).shows(&format!("{b:.3}"));
    assert_eq!(rig.exported("bars.svg").matches("class=\"bar\"").count(), 4 * 3);
}

#[test]
fn it_opens_on_a_word_that_both_texts_have() {
    let mut rig =
        comparing("the boy saw the girl and she smiled", "the boy saw the girl and smiled");
    assert_eq!(rig.scope().query_text(), "smiled");
    rig.keys("Up").shows("Text B lacks").keys("1 4");
    assert_eq!(rig.scope().query_text(), "smiled");
}
