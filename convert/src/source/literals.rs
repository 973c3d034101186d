//! Names from outside, made safe to stand in generated source.

use std::path::Path;

/// Text from outside, cut down to characters that can neither end a comment nor extend one.
pub(super) fn plain(text: &str) -> String {
    let keep = |c: char| if c.is_ascii_alphanumeric() || ".-".contains(c) { c } else { '_' };
    text.chars().take(64).map(keep).collect()
}

/// The file's stem as a C identifier. One that is reserved, or the library's, gets `prefix`.
pub(super) fn identifier(path: &Path, prefix: &str) -> String {
    let stem = path.file_stem().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let name = stem.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let is_free =
        name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.starts_with("attnscope");
    if is_free { name } else { format!("{prefix}_{name}") }
}
