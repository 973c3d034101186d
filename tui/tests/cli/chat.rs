//! `--chat`, and the newline at the end of a file.

use serde_json::{Value, json};

use crate::support::{Scratch, command, finish, run};

/// The tiny GPT-2, with a chat template.
fn with_template(scratch: &Scratch, template: &str) -> String {
    let model = scratch.model("gpt2", "chat");
    scratch.write("chat/tokenizer_config.json", json!({"chat_template": template}).to_string());
    model
}

fn export(args: &[&str]) -> Value {
    run(&[&["export", "-o", "-"], args].concat()).json()
}

#[test]
fn a_chat_is_the_run_on_what_the_template_writes() {
    let scratch = Scratch::new();
    let model = with_template(&scratch, "{{ bos_token }}Q: {{ messages[0].content }}\nA:");
    let chat = ["{{a}}", "--model", &model, "--chat", "--target", " b"];
    let (found, typed) = (export(&chat), export(&["<|endoftext|>Q: {{a}}\nA: b", "-m", &model]));
    for field in ["ids", "attention", "next"] {
        assert!(found[field].is_array() && found[field] == typed[field], "{field}");
    }
    let own = export(&[&chat[..], &["--hide-special"]].concat());
    let own = own["tokens"].as_array().unwrap().iter().map(|token| token.as_str().unwrap());
    assert_eq!(own.collect::<String>().replace('␣', ""), "{{a}}b");
}

#[test]
fn a_chat_that_cannot_be_made_is_refused_and_the_model_still_runs() {
    run(&["show", "a", "--chat"]).fails(1, &["builtin has no chat template"]);
    run(&["show", "a", "--chat", "--pair", "b"]).fails(2, &["--chat", "--pair"]);
    let scratch = Scratch::new();
    let model = with_template(&scratch, "{{ raise_exception('Start with a system turn') }}");
    run(&["show", "a", "-m", &model, "--chat"]).fails(1, &["line 1: Start with a system turn"]);
    run(&["show", "a", "-m", &model]).ok();
}

#[test]
fn a_files_last_newline_is_dropped_with_a_note_or_kept() {
    let read = |flags: &[&str], text: &str| {
        let args = [flags, &["--model", "./gpt2", "--file", "-"]].concat();
        finish(&mut command(args), text.as_bytes())
    };
    for (flags, file, text, is_noted) in [
        (&[][..], "a cat\r\n", "a cat", true),
        (&[], "a cat\r\n\r\n\r\n", "a cat\n\n", true),
        (&[], "a\ncat", "a\ncat", false),
        (&["--keep-newline"], "a cat\r\n", "a cat\n", false),
    ] {
        let shown = read(&[&["show"], flags].concat(), file);
        let exported = read(&[&["export", "-o", "-"], flags].concat(), file);
        for stderr in [&shown.stderr, &exported.stderr] {
            assert_eq!(stderr.matches("--keep-newline").count(), usize::from(is_noted), "{file:?}");
        }
        assert_eq!(exported.json()["ids"], export(&[text, "--model", "./gpt2"])["ids"]);
    }
}

#[test]
fn the_templates_tokens_stay_special_in_an_export() {
    let scratch = Scratch::new();
    let model = with_template(&scratch, "{{ bos_token }}Q: {{ messages[0].content }}\nA:");
    let (chat, saved) = (["a cat", "--model", &model, "--chat"], scratch.path("chat.json"));
    run(&[&["export", "-o", &saved], &chat[..]].concat()).ok();
    let direct = export(&[&chat[..], &["--hide-special"]].concat());
    assert_eq!(export(&["--tensors", &saved, "--hide-special"])["tokens"], direct["tokens"]);
}
