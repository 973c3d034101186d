//! Wraps a text in a model's chat template, as one turn of the user.

mod jinja;
mod json;
mod nesting;
#[cfg(test)]
mod tests;

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use minijinja::{Value, context};

/// The most bytes of a template, and of what it makes.
const LONGEST: usize = 1 << 18;

/// A private-use character. It stands in for the text, to show what the template writes by itself.
const STAND_IN: &str = "\u{e000}";

/// A model's chat template. It is checked only when it is used, since the model runs without it.
pub struct Template {
    /// The template, or a list of them, each with a name.
    source: serde_json::Value,
    /// The special tokens by their roles, such as `bos_token`.
    roles: Vec<(String, String)>,
}

/// Where the user's text lies in what a template made of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wrapping {
    /// Its bytes there.
    pub inner: Range<usize>,
    /// How many bytes the template trimmed from its start.
    pub trimmed: usize,
    /// Where the template's text ends, and the reply begins.
    pub end: usize,
}

impl Wrapping {
    /// Whether the template wrote all of these bytes.
    pub fn wrote(&self, span: &Range<usize>) -> bool {
        span.end <= self.inner.start || (span.start >= self.inner.end && span.end <= self.end)
    }

    /// The bytes of the user's own text that lie in `span`.
    pub fn own(&self, span: &Range<usize>) -> Range<usize> {
        let Range { start, end } = self.inner;
        let [from, to] = [span.start, span.end].map(|at| at.clamp(start, end) - start);
        from + self.trimmed..to + self.trimmed
    }
}

impl Template {
    /// `None` if `source` is null.
    pub fn new(source: serde_json::Value, roles: Vec<(String, String)>) -> Option<Self> {
        (!source.is_null()).then_some(Self { source, roles })
    }

    /// One turn of the user, and the opening of the assistant's.
    pub fn wrap(&self, text: &str) -> Result<(String, Wrapping)> {
        let (wrapped, frame) = (self.render(text)?, self.render(STAND_IN)?);
        let start = shared(wrapped.chars(), frame.chars());
        let after = shared(wrapped[start..].chars().rev(), frame[start..].chars().rev());
        let inner = start..wrapped.len() - after;
        ensure!(!inner.is_empty(), "the chat template leaves the text out");
        let trimmed = text.find(&wrapped[inner.clone()]).unwrap_or(0);
        let wrapping = Wrapping { inner, trimmed, end: wrapped.len() };
        Ok((wrapped, wrapping))
    }

    /// The text is a value that the template reads, so no part of it can run.
    fn render(&self, text: &str) -> Result<String> {
        let source = self.default_source()?;
        let size = source.len();
        ensure!(size <= LONGEST, "the chat template has {size} bytes, and the limit is {LONGEST}");
        let turn = [
            ("messages", Value::from(vec![context!(role => "user", content => text)])),
            ("add_generation_prompt", true.into()),
            ("tools", ().into()),
            ("documents", ().into()),
        ];
        let roles = self.roles.iter().map(|(role, token)| (role.as_str(), token.as_str().into()));
        let wrapped = jinja::render(source, &Value::from_pairs(roles.chain(turn)))?;
        let size = wrapped.len();
        ensure!(
            size <= LONGEST,
            "the chat template makes {size} bytes, and the limit is {LONGEST}"
        );
        Ok(wrapped)
    }

    fn default_source(&self) -> Result<&str> {
        let source = match &self.source {
            serde_json::Value::Array(named) => {
                named.iter().rfind(|one| one["name"] == "default").map(|one| &one["template"])
            }
            serde_json::Value::Object(by_name) => by_name.get("default"),
            source => Some(source),
        };
        source
            .context("tokenizer_config.json has no chat_template with the name \"default\"")?
            .as_str()
            .context("tokenizer_config.json has a chat_template that is not a text")
    }
}

/// How many bytes two texts have in common before they first differ.
fn shared(one: impl Iterator<Item = char>, other: impl Iterator<Item = char>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}
