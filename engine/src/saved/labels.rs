//! Reads the file that `--tokens` names.

use std::path::Path;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use crate::files::{extension, read_text};

const MAX_BYTES: u64 = 1 << 20;

/// A JSON list, or a label on each line.
pub fn read(path: &Path) -> Result<Vec<String>> {
    parse(&read_text(path, MAX_BYTES)?, extension(path) == "json")
        .with_context(|| format!("cannot read the labels in {}", path.display()))
}

fn parse(text: &str, must_be_json: bool) -> Result<Vec<String>> {
    // A text file may well begin with `[CLS]`.
    match serde_json::from_str(text) {
        Ok(Value::Array(items)) => items.into_iter().map(label).collect(),
        Ok(_) if must_be_json => bail!("it is not a list; save json.dumps(tokens)"),
        Err(error) if must_be_json || text.starts_with("['") => {
            Err(error).context("it is not JSON; save json.dumps(tokens), or a label on each line")
        }
        _ => {
            // A space before a label stays, since it may mark the start of a word.
            let lines = text.lines().map(|line| line.trim_end_matches([' ', '\t']));
            Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
        }
    }
}

fn label(item: Value) -> Result<String> {
    match item {
        Value::String(label) => Ok(label),
        Value::Number(number) => Ok(number.to_string()),
        Value::Array(_) => bail!(
            "it is a list of lists; save the tokens of one text, and choose that text of a batch with --item"
        ),
        other => bail!("{other} is not a label; save a list of strings"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_and_lines_read_alike() {
        for text in [r#"["[CLS]", " a", 1]"#, "[CLS]\n a\n1", "\n[CLS] \n a\t\n \n1\n\n"] {
            assert_eq!(parse(text, false).unwrap(), ["[CLS]", " a", "1"]);
        }
    }

    #[test]
    fn a_printed_python_list_is_not_taken_for_one_label() {
        assert!(parse("['a', 'b']", false).unwrap_err().to_string().contains("json.dumps"));
    }
}
