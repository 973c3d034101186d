use crate::explorer::tab::Tab;
use crate::explorer::testing::Rig;

fn on_file(table: &str) -> (Rig, tempfile::NamedTempFile) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, table).unwrap();
    let mut rig = Rig::builtin("");
    rig.keys("5 O").enter(file.path().to_str().unwrap());
    (rig, file)
}

#[test]
fn the_built_in_pairs_run_at_once() {
    let mut rig = Rig::builtin("");
    rig.keys("5").shows("model-labelled").shows("nearest mention 50%");
    insta::assert_snapshot!("probe", rig.snapshot());
    rig.survives_any_size().keys("Right Down v v").survives_any_size();
}

#[test]
fn enter_opens_a_failure_in_the_map() {
    // The referent comes after the pronoun, where a causal head cannot look.
    let (mut rig, _file) =
        on_file("sentence,pronoun,referent,distractor\nthe boy said she is a girl,she,girl,boy\n");
    rig.shows("fails on 1 of 1").shows("she → boy, not girl").keys("Enter");
    assert_eq!(rig.explorer.tab, Tab::Map);
    let scope = rig.scope();
    assert_eq!(scope.request().unwrap().text, "the boy said she is a girl");
    assert_eq!([scope.query_text(), scope.key_text()], ["she", "boy"]);
}

#[test]
fn skipped_rows_head_the_list_and_a_mended_file_is_read_again() {
    let header =
        "sentence;pronoun;referent;distractor\nthe boy saw the girl and she left;she;girl;boy\n";
    let (mut rig, file) = on_file(&format!("{header}it saw it;it;cat;dog\n"));
    rig.shows("1 row skipped").shows("line 3: the pronoun \"it\" occurs twice").survives_any_size();
    std::fs::write(&file, header).unwrap();
    assert!(!rig.keys("O Enter").text().contains("skipped"));
}

#[test]
fn a_file_that_cannot_be_read_says_why() {
    let (mut rig, _file) = on_file("sentence,pronoun\n");
    rig.shows("referent").shows("Press O").keys("O").enter("").shows("model-labelled");
}

#[test]
fn the_headline_leads_with_the_figure_in_its_cell() {
    let mut rig = Rig::builtin("");
    rig.keys("5").shows("86% right on all 80 rows").shows("fails on 11 of 80").shows(" 86 ");
    rig.lacks("80% right").shows("On the 40 that did not choose it: 80%");
    rig.resize(120, 30).shows("which flatters it. On the other 40: 80%");
}

#[test]
fn its_picture_names_the_table_and_not_its_path() {
    let (mut rig, file) =
        on_file("sentence,pronoun,referent,distractor\nthe boy said she is a girl,she,girl,boy\n");
    let folder = tempfile::tempdir().unwrap();
    let picture = folder.path().join("probe.svg");
    rig.keys("o").enter(picture.to_str().unwrap());
    let name = file.path().file_name().unwrap().display();
    assert!(std::fs::read_to_string(picture).unwrap().contains(&format!("rows of {name}")));
}
