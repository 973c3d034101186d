//! Jinja, set up as `transformers` sets it up for chat templates.

use std::fmt::Write;
use std::thread;

use anyhow::{Context, Result, anyhow};
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Value;
use minijinja::{Environment, Error, ErrorKind};

use super::json::tojson;
use super::nesting;
use crate::text::safe;

/// What one rendering may spend: a unit for each step, and one for each 64 bytes that it makes.
/// Published templates take a few thousand, with the longest text.
const FUEL: u64 = 500_000;

/// How deeply macros may call each other.
const DEPTH: usize = 100;

/// MiniJinja recurses over a chain such as `a + a + …`, and over a value such as `[[…]]`. Each byte
/// of a template, and each step, makes at most one level, which takes less stack than this.
const STACK_PER_LEVEL: usize = 2048;

/// Renders a template. It can read `context` and the clock, and nothing else.
pub fn render(source: &str, context: &Value) -> Result<String> {
    let source = with_our_tags(&source.replace("\r\n", "\n").replace('\r', "\n"));
    let attempt = |fuel: u64| {
        let stack = STACK_PER_LEVEL * source.len().max(fuel as usize);
        thread::scope(|scope| {
            let thread = thread::Builder::new().stack_size(stack);
            let thread = thread.spawn_scoped(scope, || run(&source, context, fuel));
            let thread = thread.context("there is too little memory for the chat template")?;
            thread.join().ok().context("the chat template fails")
        })
    };
    // Only a template that needs all of the fuel gets the addresses for a stack to match.
    let rendered = match attempt(FUEL / 50)? {
        Err(error) if error.kind() == ErrorKind::OutOfFuel => attempt(FUEL)?,
        rendered => rendered,
    };
    rendered.map_err(|error| {
        let line = error.line().map(|line| format!(" at line {line}")).unwrap_or_default();
        let cause = match error.kind() {
            ErrorKind::OutOfFuel => format!("it does not finish within {FUEL} steps"),
            ErrorKind::InvalidOperation if let Some(detail) = error.detail() => detail.to_owned(),
            kind => error.detail().map_or(kind.to_string(), |detail| format!("{kind}: {detail}")),
        };
        anyhow!("the chat template fails{line}: {}", safe(&cause))
    })
}

fn run(source: &str, context: &Value, fuel: u64) -> Result<String, Error> {
    let mut jinja = Environment::new();
    jinja.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    jinja.set_fuel(Some(fuel));
    jinja.set_recursion_limit(DEPTH);
    jinja.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    // In Python, none is not iterable, and strings and dictionaries count as sequences.
    let is_iterable = |value: &Value| !value.is_none() && value.try_iter().is_ok();
    jinja.add_test("iterable", is_iterable);
    jinja.add_test("sequence", is_iterable);
    jinja.add_filter("tojson", tojson);
    jinja.add_function("raise_exception", raise_exception);
    jinja.add_function("strftime_now", strftime_now);
    nesting::add_filter(&mut jinja);
    jinja.render_str(source, context.clone())
}

fn raise_exception(message: String) -> Result<Value, Error> {
    Err(Error::new(ErrorKind::InvalidOperation, message))
}

fn strftime_now(format: &str) -> Result<String, Error> {
    let mut now = String::new();
    write!(now, "{}", chrono::Local::now().format(format)).map_err(|_| {
        Error::new(ErrorKind::InvalidOperation, format!("{format:?} is no format for a date"))
    })?;
    Ok(now)
}

/// Has assignments to namespaces checked, and takes out `{% generation %}`. That is `transformers`'
/// own tag, which marks text for training and changes none.
fn with_our_tags(source: &str) -> String {
    let is_padding = |c: char| c.is_whitespace() || c == '-' || c == '+';
    let replace = |part: &str| match part.split_once("%}") {
        Some((tag, _)) => match tag.trim_matches(is_padding) {
            name @ "generation" => part.replacen(name, "if true", 1),
            name @ "endgeneration" => part.replacen(name, "endif", 1),
            _ => nesting::with_filter(part).unwrap_or_else(|| part.to_owned()),
        },
        None => part.to_owned(),
    };
    source.split("{%").map(replace).collect::<Vec<_>>().join("{%")
}
