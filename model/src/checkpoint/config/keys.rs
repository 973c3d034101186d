//! The keys of a `config.json`, read with errors that name them.

use std::borrow::ToOwned;
use std::format;
use std::string::{String, ToString};
use std::vec::Vec;

use serde_json::{Map, Value};

use crate::Activation;
use crate::checkpoint::error::CheckpointError as E;

pub(super) fn activation(name: &str) -> Option<Activation> {
    match name {
        "gelu" | "gelu_python" => Some(Activation::Gelu),
        "gelu_new" | "gelu_fast" | "gelu_accurate" | "gelu_pytorch_tanh" | "gelu_python_tanh" => {
            Some(Activation::GeluTanh)
        }
        "silu" | "swish" => Some(Activation::Silu),
        "relu" => Some(Activation::Relu),
        _ => None,
    }
}

/// A JSON object, read with errors that name the key. A null counts as missing.
#[derive(Clone, Copy)]
pub(super) struct Keys<'a>(pub &'a Map<String, Value>);

impl<'a> Keys<'a> {
    pub fn get(self, key: &str) -> Option<&'a Value> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    pub fn first_of(self, key: &'static str, other: &'static str) -> &'static str {
        if self.get(key).is_some() { key } else { other }
    }

    pub fn read<T>(
        self,
        key: &'static str,
        expected: &'static str,
        convert: impl Fn(&'a Value) -> Option<T>,
    ) -> Result<Option<T>, E> {
        let wrong = || E::Value { key, value: self.quote(key), expected };
        self.get(key).map(|value| convert(value).ok_or_else(wrong)).transpose()
    }

    pub fn size(self, key: &'static str, default: usize) -> Result<usize, E> {
        Ok(self.read(key, "a whole number", |v| v.as_u64()?.try_into().ok())?.unwrap_or(default))
    }

    /// A size that a family has its own name for. The common name wins, as in `transformers`.
    pub fn size_or(
        self,
        common: &'static str,
        own: &'static str,
        default: usize,
    ) -> Result<usize, E> {
        self.size(self.first_of(common, own), default)
    }

    /// A size for which null means something else than a missing key does.
    pub fn size_or_null(self, key: &'static str, default: usize) -> Result<Option<usize>, E> {
        let is_null = self.0.get(key).is_some_and(Value::is_null);
        (!is_null).then(|| self.size(key, default)).transpose()
    }

    /// A size that is at least 1.
    pub fn count(self, key: &'static str, default: usize) -> Result<usize, E> {
        let count = |value: &Value| usize::try_from(value.as_u64()?).ok().filter(|&n| n > 0);
        Ok(self.read(key, "a whole number above 0", count)?.unwrap_or(default))
    }

    /// A copy of an object, which is empty if it is missing.
    pub fn object(self, key: &'static str) -> Result<Map<String, Value>, E> {
        Ok(self.read(key, "an object", Value::as_object)?.cloned().unwrap_or_default())
    }

    pub fn number(self, key: &'static str, default: f32) -> Result<f32, E> {
        Ok(self.read(key, "a number", Value::as_f64)?.map_or(default, |x| x as f32))
    }

    pub fn flag(self, key: &'static str, default: bool) -> Result<bool, E> {
        Ok(self.read(key, "true or false", Value::as_bool)?.unwrap_or(default))
    }

    pub fn text(self, key: &'static str, default: &'a str) -> Result<&'a str, E> {
        Ok(self.read(key, "a string", Value::as_str)?.unwrap_or(default))
    }

    /// A token id. Some published files write −1 for none.
    pub fn token(self, key: &'static str) -> Result<Option<u32>, E> {
        Ok(self.read(key, "a token id", Value::as_i64)?.and_then(|id| id.try_into().ok()))
    }

    pub fn end_tokens(self, default: Option<u32>) -> Result<Vec<u32>, E> {
        const KEY: &str = "eos_token_id";
        let list = |ids: &Value| -> Option<Vec<u32>> {
            ids.as_array()?.iter().map(|id| id.as_u64()?.try_into().ok()).collect()
        };
        Ok(match self.0.get(KEY) {
            None => Vec::from_iter(default),
            Some(Value::Array(_)) => {
                self.read(KEY, "a list of token ids", list)?.unwrap_or_default()
            }
            Some(_) => Vec::from_iter(self.token(KEY)?),
        })
    }

    pub fn activation(self, key: &'static str, default: &'a str) -> Result<Activation, E> {
        activation(self.text(key, default)?)
            .ok_or_else(|| self.unsupported(key, "gelu, gelu_new, relu or silu"))
    }

    /// Refuses any value of `key` but `supported`.
    pub fn only(self, key: &'static str, supported: &Value) -> Result<(), E> {
        match self.get(key) {
            Some(value) if value != supported => Err(self.unsupported(key, &supported.to_string())),
            _ => Ok(()),
        }
    }

    pub fn unsupported(self, key: &'static str, supported: &str) -> E {
        E::Unsupported { key, value: self.quote(key), supported: supported.to_owned() }
    }

    /// The value as JSON, made short and safe to print.
    fn quote(self, key: &str) -> String {
        const LONGEST: usize = 120;
        let json =
            self.0.get(key).unwrap_or(&Value::Null).to_string().replace(char::is_control, "?");
        match json.char_indices().nth(LONGEST) {
            Some((end, _)) => format!("{}…", &json[..end]),
            None => json,
        }
    }
}
