//! What the explorer shows of a family's own steps, of a chat, and of a newline.

use std::fs;
use std::path::Path;

use attnscope_engine::Request;
use attnscope_engine::trace::{Cell, Lens, sentence};
use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use tempfile::TempDir;

use super::*;

const TEXT: &str = "the cat saw the dog and it ran";

/// One of the model crate's tiny checkpoints, with a few words and a chat template.
fn open(family: &str) -> (Rig, TempDir) {
    let from = Path::new(env!("CARGO_MANIFEST_DIR")).join("../model/tests/fixtures").join(family);
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join(family);
    fs::create_dir(&folder).unwrap();
    for name in ["config.json", "model.safetensors"] {
        fs::copy(from.join(name), folder.join(name)).unwrap();
    }
    let words =
        "[UNK] [CLS] [SEP] [PAD] [MASK] the cat saw dog and it ran user bo ##t a".split(' ');
    let words = words.map(String::from).chain((16..41).map(|id| format!("w{id}")));
    fs::write(folder.join("vocab.txt"), Vec::from_iter(words).join("\n")).unwrap();
    let template = "[CLS] user {{ messages[0].content }} [SEP] bot";
    fs::write(folder.join("chat_template.jinja"), template).unwrap();
    let name = Some(folder.to_str().unwrap().to_owned());
    (Rig::new(Source::Model { name, request: Request::new(TEXT) }), scratch)
}

/// The keys that the query at position 6 may see in the Map.
fn seen(rig: &Rig) -> Vec<usize> {
    let map = rig.scope().map().unwrap();
    (0..map.keys().len()).filter(|&key| map.cell(6, key) != Cell::Masked).collect()
}

#[test]
fn the_map_masks_what_lies_outside_a_layers_window() {
    let (mut rig, _folder) = open("gemma3");
    assert_eq!(seen(rig.shows("window 5")), [2, 3, 4, 5, 6]);
    assert_eq!(seen(rig.keys("]")), [0, 1, 2, 3, 4, 5, 6]);
    assert!(!rig.text().contains("window"));
    let (mut rig, _folder) = open("modernbert");
    assert_eq!(seen(&rig).len(), 10);
    assert_eq!(seen(rig.keys("]").shows("window ±2")), [4, 5, 6, 7, 8]);
}

#[test]
fn steps_shows_each_step_that_a_family_adds() {
    for (family, added) in [
        ("qwen3", &["q, normed", "k, normed", "k, after RoPE"][..]),
        ("mistral", &["too far back for this layer's window"]),
        ("gemma3", &["× √width", "RoPE's base is 20", "its own scale", "norms the result too"]),
        ("gpt-neox", &["first 4 of a head's 10 dimensions", "runs beside the attention"]),
        ("modernbert", &["this one serves", "without a window, as here, RoPE's base is 300"]),
    ] {
        let (mut rig, _folder) = open(family);
        rig.keys("3 Left Left");
        let mut screens = String::new();
        for _ in 0..10 {
            screens += &rig.text();
            rig.keys("Right");
        }
        for words in added {
            assert!(screens.contains(words), "{family} has no {words:?} in\n{screens}");
        }
    }
}

#[test]
fn a_key_wraps_the_text_in_the_chat_template_whose_tokens_are_special() {
    let (mut rig, _folder) = open("qwen3");
    rig.shows("c chat").keys("c").shows(&format!("[CLS] user {TEXT} [SEP] bot")).shows("· chat");
    let hidden = rig.scope().attention().key_axis(Lens { hide: true, ..Lens::default() });
    assert_eq!((&*sentence(hidden.labels()), hidden.labels().len()), (TEXT, 8));
    assert_eq!(rig.scope().query_text(), "it");

    rig.keys("I").shows("start of the reply").enter(" the dog").shows("[SEP] bot the dog");
    rig.keys("c").shows(&format!("[CLS] {TEXT} [SEP]"));
    assert_eq!(rig.scope().request().unwrap().target, None);
    assert!(!Rig::builtin(TEXT).keys("?").text().contains("chat"));
}

#[test]
fn a_reply_that_was_generated_is_kept_in_the_assistants_turn() {
    let (mut rig, _folder) = open("qwen3");
    let prompt = rig.keys("c").scope().trace.tokens().len();
    rig.keys("6 Enter Enter u");
    let request = rig.scope().request().unwrap();
    assert!(request.text == TEXT && request.reply.len() == 2, "{request:?}");
    assert_eq!(rig.scope().trace.tokens().len(), prompt + 2);
}

#[test]
fn a_pastes_last_newline_is_dropped_aloud_and_a_key_inserts_one() {
    let mut rig = Rig::builtin("the cat saw it");
    assert!(!rig.event(Event::Paste("the dog".into())).text().contains("dropped"));
    rig.event(Event::Paste(" ran\r".into())).shows("newline at the end of the paste is dropped");
    for key in [(KeyCode::Char('j'), KeyModifiers::CONTROL), (KeyCode::Enter, KeyModifiers::ALT)] {
        rig.event(Event::Key(KeyEvent::new(key.0, key.1)));
    }
    rig.shows("the dog ran↵↵").shows("ctrl-j newline").keys("Enter");
    assert_eq!(rig.scope().request().unwrap().text, "the dog ran\n\n");
    rig.keys("6 Enter u");
    let request = rig.scope().request().unwrap();
    assert_eq!((&*request.text, request.reply.len()), ("the dog ran\n\n", 1));

    let mut rig = Rig::builtin("the cat saw it");
    rig.event(Event::Paste("the dog\n\n".into())).keys("Enter");
    assert_eq!(rig.scope().request().unwrap().text, "the dog\n");
}
