//! What a `config.json` says of a task head. Nothing here keeps the model from opening.

use std::borrow::ToOwned;
use std::string::String;
use std::vec::Vec;

use serde_json::Value;

use super::keys::Keys;

/// The keys that describe a task head. One of the wrong type counts as missing.
pub(in crate::checkpoint) struct TaskKeys {
    /// The class that saved the checkpoint, such as `BertForTokenClassification`.
    pub class: String,
    /// The labels' names, by their ids, with `None` for a gap.
    pub labels: Vec<Option<String>>,
    pub problem_type: String,
    pub pooling: String,
    pub padding: Option<u32>,
    /// Whether the `score` of a decoder that classifies tokens has a bias.
    pub tags_have_bias: bool,
}

pub(super) fn read(keys: Keys<'_>) -> TaskKeys {
    let text = |value: Option<&Value>| value.and_then(Value::as_str).unwrap_or("").to_owned();
    let names = keys.object("id2label").unwrap_or_default();
    // Labels that were numbers in a data set are saved as numbers.
    let name = |id: usize| match names.get(&std::format!("{id}"))? {
        Value::String(name) => Some(name.clone()),
        other => Some(std::format!("{other}")),
    };
    TaskKeys {
        class: text(keys.get("architectures").and_then(|all| all.get(0))),
        labels: (0..names.len()).map(name).collect(),
        problem_type: text(keys.get("problem_type")),
        pooling: text(keys.get("classifier_pooling")),
        padding: keys.token("pad_token_id").unwrap_or_default(),
        tags_have_bias: keys.flag("token_classification_bias", true).unwrap_or(true),
    }
}
