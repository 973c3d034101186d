//! The steps that each class puts around a vocabulary, in the form of `tokenizer.json`.

use attnscope_model::internal::{CONTINUES, MAX_WORD, Spelling};
use serde_json::{Map, Value, json};

use super::added::Added;
use super::class::Class;
use super::files::Files;
use super::tokens::{Tokens, piece_id};

/// SentencePiece's sign for a space.
pub const SPACE: &str = "▁";

/// How Qwen finds words.
const QWEN_WORDS: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";

/// `file`, with what `class` replaces in it replaced. Its `model` is an object.
pub fn rebuild(
    class: Class,
    files: &Files,
    tokens: &Tokens,
    added: &Added,
    mut file: Value,
) -> Value {
    let marker = |role| {
        let content = tokens.role(role).unwrap_or_default();
        (content, added.id(content).unwrap_or_default())
    };
    let prefix_space = files.flag("add_prefix_space");
    let mut steps = match class {
        Class::AsWritten => return file,
        Class::Bert => bert(files, marker("unk_token").0, marker("cls_token"), marker("sep_token")),
        Class::Gemma => gemma(marker("unk_token").0),
        Class::Gpt2 => byte_level(prefix_space),
        Class::GptNeoX => {
            let steps = json!({"normalizer": {"type": "NFC"}, "post_processor": null});
            merged(byte_level(prefix_space), steps)
        }
        Class::Llama => llama(prefix_space, files.flag("legacy")),
        Class::Qwen2 => qwen2(prefix_space),
        Class::Roberta => {
            let markers = roberta_markers(marker("cls_token"), marker("sep_token"), prefix_space);
            merged(byte_level(prefix_space), json!({"post_processor": markers}))
        }
        Class::T5 => unigram(&file, 2, None, markers(None, Some(marker("eos_token")), 0)),
        Class::Camembert | Class::XlmRoberta => {
            let unknown = match class {
                Class::Camembert => piece_id(&file["model"]["vocab"], marker("unk_token").0),
                _ => Some(3),
            };
            let mut markers = roberta_markers(marker("bos_token"), marker("eos_token"), None);
            markers["trim_offsets"] = false.into();
            unigram(&file, unknown.unwrap_or_default(), prefix_space, markers)
        }
    };
    steps["model"]["vocab"] = file["model"]["vocab"].take();
    if steps["model"]["type"] == "BPE" {
        steps["model"]["merges"] = file["model"]["merges"].take();
    }
    merged(file, steps)
}

/// A `tokenizer.json` as the `tokenizers` library runs it.
pub fn as_written(files: &Files, mut file: Value) -> Value {
    // Dropout is for training: it cuts the same text differently each time.
    if let Some(dropout) = file["model"].get_mut("dropout") {
        *dropout = Value::Null;
    }
    let scored = file["model"]["vocab"].as_array_mut().into_iter().flatten();
    for score in scored.filter_map(|item| item.get_mut(1)) {
        if let Some(rough) = score.as_f64().and_then(roughly) {
            *score = rough.into();
        }
    }
    // With no `config.json` to name a class, BERT's normalizer is the sign of BERT's class.
    let is_bare =
        files.config["model_type"].is_null() && files.settings["tokenizer_class"].is_null();
    if let Some(lowercase) = files.flag("do_lower_case")
        && is_bare
        && file["normalizer"]["type"] == "BertNormalizer"
    {
        file["normalizer"]["lowercase"] = lowercase.into();
    }
    file
}

/// A score as the `tokenizers` library reads it from a file: its digits over a power of ten, which
/// may be off in the last bit. That bit decides how a run such as `-------` is cut.
fn roughly(score: f64) -> Option<f64> {
    let text = score.abs().to_string();
    let (whole, fraction) = text.split_once('.')?;
    let digits: u64 = format!("{whole}{fraction}").parse().ok()?;
    let power: f64 = format!("1e{}", fraction.len()).parse().ok()?;
    Some((digits as f64 / power).copysign(score))
}

/// A token's text and id.
type Marker<'a> = (&'a str, u64);

fn bert(files: &Files, unknown: &str, cls: Marker<'_>, sep: Marker<'_>) -> Value {
    json!({
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": true,
            "handle_chinese_chars": files.flag("tokenize_chinese_chars").unwrap_or(true),
            "strip_accents": files.flag("strip_accents"),
            "lowercase": files.flag("do_lower_case").unwrap_or(true),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "model": {
            "type": "WordPiece",
            "unk_token": unknown,
            "continuing_subword_prefix": CONTINUES,
            "max_input_chars_per_word": MAX_WORD,
        },
        "post_processor": {"type": "BertProcessing", "cls": cls, "sep": sep},
        "decoder": {"type": "WordPiece", "prefix": CONTINUES, "cleanup": true},
    })
}

/// GPT-2's steps. They leave the file's post-processor in place.
fn byte_level(prefix_space: Option<bool>) -> Value {
    let bytes = json!({
        "type": "ByteLevel",
        "add_prefix_space": prefix_space.unwrap_or(false),
        "trim_offsets": true,
        "use_regex": true,
    });
    json!({"normalizer": null, "pre_tokenizer": bytes, "model": {"type": "BPE"}, "decoder": bytes})
}

fn qwen2(prefix_space: Option<bool>) -> Value {
    let mut steps = byte_level(prefix_space);
    let pattern = json!({"Regex": QWEN_WORDS});
    let words =
        json!({"type": "Split", "pattern": pattern, "behavior": "Isolated", "invert": false});
    let bytes = merged(steps["pre_tokenizer"].take(), json!({"use_regex": false}));
    let split = json!({"type": "Sequence", "pretokenizers": [words, bytes]});
    merged(steps, json!({"normalizer": {"type": "NFC"}, "pre_tokenizer": split}))
}

/// Llama 2's steps. They leave the file's post-processor in place.
fn llama(prefix_space: Option<bool>, legacy: Option<bool>) -> Value {
    let scheme = match (prefix_space, legacy) {
        (Some(false), _) => "never",
        // A space goes after each special token too.
        (_, Some(true)) => "always",
        _ => "first",
    };
    json!({
        "normalizer": null,
        "pre_tokenizer": metaspace(scheme, false),
        "model": {"type": "BPE", "fuse_unk": true, "byte_fallback": true},
        "decoder": decoder(Spelling::Marked, scheme != "never"),
    })
}

/// Gemma's steps. They leave the file's post-processor in place.
fn gemma(unknown: &str) -> Value {
    json!({
        "normalizer": replace(" ", SPACE),
        // The class cuts at spaces, of which its normalizer leaves none.
        "pre_tokenizer": null,
        "model": {"type": "BPE", "unk_token": unknown, "fuse_unk": true, "byte_fallback": true},
        "decoder": decoder(Spelling::Marked, false),
    })
}

/// SentencePiece's steps. Of the file's normalizers, only its table of characters stays.
fn unigram(file: &Value, unknown: u64, prefix_space: Option<bool>, markers: Value) -> Value {
    let normalizer = &file["normalizer"];
    let mut normalizers =
        normalizer["normalizers"].as_array().into_iter().flatten().chain([normalizer]);
    let spaces = metaspace(if prefix_space == Some(false) { "never" } else { "always" }, true);
    json!({
        "normalizer": normalizers.find(|normalizer| normalizer["type"] == "Precompiled"),
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [{"type": "WhitespaceSplit"}, spaces]},
        "model": {"type": "Unigram", "unk_id": unknown, "byte_fallback": false},
        "post_processor": markers,
        "decoder": spaces,
    })
}

/// The decoder of a BPE vocabulary, which joins the bytes of a character.
pub fn decoder(spelling: Spelling, strips_space: bool) -> Value {
    if spelling == Spelling::Bytes {
        return byte_level(None)["decoder"].take();
    }
    let spaces = (spelling == Spelling::Marked).then(|| replace(SPACE, " "));
    let strip =
        json!({"type": "Strip", "content": " ", "start": usize::from(strips_space), "stop": 0});
    let rest = [json!({"type": "ByteFallback"}), json!({"type": "Fuse"}), strip];
    json!({"type": "Sequence", "decoders": Vec::from_iter(spaces.into_iter().chain(rest))})
}

/// The normalizers that drop the spaces at a text's ends, and make one of those in a row.
pub fn trimming() -> [Value; 2] {
    [replace_matches(r"\A +| +\z", ""), replace_matches(" {2,}", " ")]
}

/// The normalizer after which a text that starts with a space gets one more, like any other.
pub fn doubling() -> Value {
    replace_matches(r"\A▁", "▁▁")
}

fn replace_matches(regex: &str, content: &str) -> Value {
    json!({"type": "Replace", "pattern": {"Regex": regex}, "content": content})
}

pub fn replace(pattern: &str, content: &str) -> Value {
    json!({"type": "Replace", "pattern": {"String": pattern}, "content": content})
}

pub fn metaspace(scheme: &str, split: bool) -> Value {
    json!({"type": "Metaspace", "replacement": SPACE, "prepend_scheme": scheme, "split": split})
}

/// `<s> A </s>`, and `<s> A </s> </s> B </s>` for a pair.
fn roberta_markers(cls: Marker<'_>, sep: Marker<'_>, prefix_space: Option<bool>) -> Value {
    json!({
        "type": "RobertaProcessing",
        "cls": cls,
        "sep": sep,
        "trim_offsets": true,
        "add_prefix_space": prefix_space.unwrap_or(false),
    })
}

/// Puts `start` and `end` around a text, and around the second of a pair, which has `second_type`.
pub fn markers(start: Option<Marker<'_>>, end: Option<Marker<'_>>, second_type: u32) -> Value {
    let around = |text, kind| {
        let marker = |(content, _)| json!({"SpecialToken": {"id": content, "type_id": kind}});
        let text = json!({"Sequence": {"id": text, "type_id": kind}});
        Vec::from_iter(start.map(marker).into_iter().chain([text]).chain(end.map(marker)))
    };
    let entry = |(content, id): Marker<'_>| {
        (content.to_owned(), json!({"id": content, "ids": [id], "tokens": [content]}))
    };
    let pair = [around("A", 0), around("B", second_type)].concat();
    json!({
        "type": "TemplateProcessing",
        "single": around("A", 0),
        "pair": pair,
        "special_tokens": Map::from_iter(start.into_iter().chain(end).map(entry)),
    })
}

/// Has the text lowered before `normalizer` reads it.
pub fn lower_first(normalizer: &mut Value) {
    let lower = json!({"type": "Lowercase"});
    if normalizer["type"] == "BertNormalizer" {
        // Unless it is told otherwise, it strips accents whenever it lowers.
        if normalizer["strip_accents"].is_null() {
            normalizer["strip_accents"] = (normalizer["lowercase"] != false).into();
        }
        normalizer["lowercase"] = true.into();
    } else if normalizer.is_null() {
        *normalizer = lower;
    } else {
        *normalizer = json!({"type": "Sequence", "normalizers": [lower, normalizer.take()]});
    }
}

/// The object `base`, with the fields of `changes` in place of its own.
fn merged(mut base: Value, changes: Value) -> Value {
    if let (Some(base), Value::Object(changes)) = (base.as_object_mut(), changes) {
        base.extend(changes);
    }
    base
}

/// The steps that `step` stands for. A sequence of them lists its own under `key`.
pub fn flattened<'a>(step: &'a Value, key: &str) -> Vec<&'a Value> {
    match step[key].as_array() {
        Some(steps) => steps.iter().flat_map(|step| flattened(step, key)).collect(),
        None => Vec::from_iter(Some(step).filter(|step| !step.is_null())),
    }
}
