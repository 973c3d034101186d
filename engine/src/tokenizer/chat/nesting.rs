//! Keeps a template from building a value that is too deep to print, compare or free.
//!
//! A namespace is all that outlives a turn of a loop, and all that can come to hold itself. So each
//! assignment to one goes through a filter that looks at the value first.

use std::sync::atomic::{AtomicUsize, Ordering};

use minijinja::value::{Value, ValueKind};
use minijinja::{Environment, Error, ErrorKind};

const FILTER: &str = "checked_for_namespace";
const DEEPEST: usize = 64;
/// The most items that are looked at in one rendering.
const MOST_ITEMS: usize = 1 << 21;

pub fn add_filter(jinja: &mut Environment<'_>) {
    let seen = AtomicUsize::new(0);
    jinja.add_filter(FILTER, move |value: Value, namespace: &Value| {
        check(&value, namespace, 0, &seen).map(|()| value)
    });
}

fn check(value: &Value, namespace: &Value, depth: usize, seen: &AtomicUsize) -> Result<(), Error> {
    let refuse = |what: String| Err(Error::new(ErrorKind::InvalidOperation, what));
    if seen.fetch_add(1, Ordering::Relaxed) > MOST_ITEMS {
        return refuse("it keeps too much in a namespace".to_owned());
    } else if !matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable | ValueKind::Map) {
        return Ok(());
    } else if depth == DEEPEST {
        return refuse(format!("it nests a value more than {DEEPEST} deep"));
    } else if minijinja::tests::is_sameas(value, namespace) {
        return refuse("it nests a namespace in itself".to_owned());
    }
    for item in value.try_iter().into_iter().flatten() {
        check(&item, namespace, depth + 1, seen)?;
        if value.kind() == ValueKind::Map {
            check(&value.get_item(&item)?, namespace, depth + 1, seen)?;
        }
    }
    Ok(())
}

/// `rest`, which follows a `{%`, with the filter put in if it starts with `set namespace.name =`.
pub fn with_filter(rest: &str) -> Option<String> {
    let (start, after) = rest.split_once('=')?;
    let target = start.trim_start_matches(['-', '+']).trim().strip_prefix("set")?;
    let is_name = |c: char| c.is_alphanumeric() || c.is_whitespace() || c == '_' || c == '.';
    let (namespace, _) = target.rsplit_once('.').filter(|_| target.chars().all(is_name))?;
    let value = after[..end_of_tag(after)?].trim_end_matches(['-', '+']);
    Some(format!("{start}= ({value}) | {FILTER}({}) {}", namespace.trim(), &after[value.len()..]))
}

/// Where the first `%}` outside a string starts.
fn end_of_tag(code: &str) -> Option<usize> {
    let (mut quote, mut chars) = (None, code.char_indices());
    while let Some((at, c)) = chars.next() {
        match quote {
            None if code[at..].starts_with("%}") => return Some(at),
            None if c == '"' || c == '\'' => quote = Some(c),
            Some(_) if c == '\\' => drop(chars.next()),
            Some(opening) if c == opening => quote = None,
            _ => {}
        }
    }
    None
}
