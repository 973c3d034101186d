//! Chat templates against `transformers`, by way of `tests/fixtures/tokenizers/chat.py`.

use serde_json::{Value, json};

use super::super::tests::{fixture, folder, items, text};
use super::Template;
use crate::tokenizer::Tokenizer;
use crate::trace::{Token, sentence};

const TURNS: &str = "<s>user\n{{ messages[0].content | trim }}</s>\n<s>assistant\n";

/// A tokenizer of bytes, with these settings and perhaps a `chat_template.jinja`.
fn tokenizer(settings: &Value, file: Option<&str>) -> Tokenizer {
    let (made, settings) = (fixture("made.json"), settings.to_string());
    let mut files = vec![("tokenizer.json", text(&made["vocabularies"]["bytes"][1]))];
    files.push(("tokenizer_config.json", &settings));
    files.extend(file.map(|source| ("chat_template.jinja", source)));
    Tokenizer::open(folder(&files).path()).unwrap()
}

fn with_template(source: &str) -> Tokenizer {
    tokenizer(&json!({"bos_token": "<s>", "eos_token": "</s>"}), Some(source))
}

fn refusal(source: impl Into<Value>) -> String {
    Template::new(source.into(), vec![]).unwrap().wrap("the cat").unwrap_err().to_string()
}

#[test]
fn every_way_to_write_a_template_gives_the_text_and_ids_of_transformers() {
    let chats = fixture("chat.json");
    for case in items(&chats["cases"]) {
        let tokenizer = tokenizer(&case["settings"], case["file"].as_str());
        assert_eq!(items(&case["chats"]).count(), items(&chats["texts"]).count());
        for (typed, expected) in items(&chats["texts"]).zip(items(&case["chats"])) {
            let found = tokenizer.encode_chat(text(typed), "").unwrap();
            assert_eq!(found.text, text(&expected["text"]), "{}", case["name"]);
            assert_eq!(json!(found.ids), expected["ids"], "{} on {typed}", case["name"]);
        }
    }
}

#[test]
fn what_the_template_writes_is_special_and_the_rest_keeps_its_place_in_the_text() {
    let tokenizer = with_template(TURNS);
    // The first is also the name of a role.
    for typed in ["user", "  the cat\n", "王 {{ 7 * 7 }}"] {
        let tokens = tokenizer.tokens(&tokenizer.encode_chat(typed, "").unwrap());
        assert_eq!(sentence(&tokens), typed.trim());
        let own: Vec<&Token> = tokens.iter().filter(|token| !token.special).collect();
        assert_eq!(&typed[own[0].span.start..own[own.len() - 1].span.end], typed.trim());
        let markers = tokens.iter().filter(|token| token.special);
        let markers: String = markers.map(|token| &*token.text).collect();
        assert_eq!(markers, r"<s>user\n</s>\n<s>assistant");
    }
}

#[test]
fn a_reply_is_no_part_of_the_template_whether_it_is_given_or_written() {
    let tokenizer = with_template(TURNS);
    let given = tokenizer.encode_chat("a", " the cat").unwrap();
    let prompt = tokenizer.encode_chat("a", "").unwrap();
    let written = tokenizer.extend(&prompt, &given.ids[prompt.ids.len()..]);
    for chat in [given, written] {
        assert_eq!(sentence(&tokenizer.tokens(&chat)), "a the cat");
    }
}

#[test]
fn a_marker_in_the_text_is_named_or_if_the_model_forbids_it_refused() {
    let tokenizer = with_template(TURNS);
    let note = |typed| tokenizer.chat_note(&tokenizer.encode_chat(typed, "").unwrap());
    assert_eq!(note("the cat"), None);
    assert!(note("the</s>cat").unwrap().contains("</s>"));

    let settings = json!({"bos_token": "<s>", "sanitize_control_tokens": true});
    let strict = self::tokenizer(&settings, Some(TURNS));
    assert!(strict.encode_chat("the cat", "").is_ok());
    let message = strict.encode_chat("the<s>cat", "").unwrap_err().to_string();
    assert!(message.contains("<s>") && message.contains("sanitize_control_tokens"), "{message}");
}

#[test]
fn the_date_is_todays() {
    let template = Template::new("{{ strftime_now('%-d %b %Y') }}{{ messages }}".into(), vec![]);
    let today = || chrono::Local::now().format("%-d %b %Y[").to_string();
    let (before, (wrapped, _), after) = (today(), template.unwrap().wrap("a").unwrap(), today());
    assert!(wrapped.starts_with(&before) || wrapped.starts_with(&after), "{wrapped}");
}

#[test]
fn a_template_that_fails_is_refused_with_its_cause() {
    for (source, cause) in [
        ("\n{{ raise_exception('No system\u{1b} role') }}", r"at line 2: No system\u{1b} role"),
        ("{% if messages %}", "syntax error"),
        ("{% include 'config.json' %}", "include"),
        ("{{ messages[0].content.zfill(3) }}", "zfill"),
        ("{{ strftime_now('%!') }}", "no format for a date"),
        ("Hello", "leaves the text out"),
    ] {
        assert!(refusal(source).contains(cause), "{source}: {}", refusal(source));
    }
    assert!(refusal(json!([{"name": "tool_use", "template": ""}])).contains("\"default\""));
    assert!(refusal(7).contains("not a text"));
}

#[test]
fn a_template_cannot_take_endless_time_or_memory() {
    let growing = |step: &str| {
        format!(
            "{{% set n = namespace(x='ab') %}}{{% for _ in range(99) %}}{{% set n.x = {step} %}}\
             {{% endfor %}}{{{{ n.x | tojson }}}}"
        )
    };
    for (source, cause) in [
        ("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}", "steps"),
        ("{% macro again() %}{{ again() }}{% endmacro %}{{ again() }}", "recursion"),
        (&growing("n.x + n.x"), "steps"),
        (&growing("[n.x, n.x]"), "too much"),
        ("{{ 'a' * 300000 }}", "makes 300000 bytes"),
        (&"a".repeat(300_000), "has 300000 bytes"),
    ] {
        assert!(refusal(source).contains(cause), "{source:.80}: {}", refusal(source));
    }
}

#[test]
fn a_template_cannot_overflow_the_stack() {
    let looped = |step: &str| {
        format!(
            "{{% set n = namespace(x=[]) %}}{{% for _ in range(50000) %}}{{%- set n.x = {step} -%}}\
             {{% endfor %}}{{{{ n.x }}}}"
        )
    };
    let nested = format!("{{% set x = {}x{} %}}", "[".repeat(40), "]".repeat(40));
    for (source, cause) in [
        (looped("[n.x]"), "more than 64 deep"),
        (looped("{'%}': n.x}"), "more than 64 deep"),
        (looped("namespace(x=n.x)"), "more than 64 deep"),
        (looped("[n]"), "in itself"),
        (
            format!("{{% set x = 1 %}}{}{{{{ x == x[0] }}}}{{{{ x }}}}", nested.repeat(2500)),
            "text out",
        ),
        (format!("{{{{ {} }}}}", "[".repeat(50_000)), "recursion"),
        (format!("{{{{ 1{} }}}}", "+1".repeat(120_000)), "chat template"),
        (format!("{{{{ x{} }}}}", ".x".repeat(120_000)), "chat template"),
        (format!("{{{{ x{} }}}}", "()".repeat(120_000)), "chat template"),
        (format!("{{{{ {}1 }}}}", "- ".repeat(120_000)), "chat template"),
        (format!("{{% if x %}}{}{{% endif %}}", "{%elif x%}".repeat(25_000)), "chat template"),
    ] {
        let refusal = refusal(&*source);
        assert!(refusal.contains(cause), "{source:.80}: {refusal}");
    }
}
