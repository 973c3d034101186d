//! Making other people's text safe to show.

use std::borrow::Cow;

/// Whether `c` would steer a terminal, reorder what follows it, or be illegal in XML.
fn is_unsafe(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}')
        || matches!(c, '\u{2066}'..='\u{2069}' | '\u{fffe}' | '\u{ffff}')
}

/// `text` on one line, with control and bidirectional characters spelled out as `\n` or `\u{1b}`.
pub fn safe(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unsafe(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// Like [`safe`], but keeps line breaks: for messages that quote file names or file contents.
pub fn safe_lines(text: &str) -> String {
    text.lines().map(safe).collect::<Vec<_>>().join("\n")
}

/// `count` and `noun`, as in "1 head" and "12 heads".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steering_characters_are_spelled_out() {
        assert_eq!(safe("a\x1b[2Jb\n\u{9b}\u{202e}"), r"a\u{1b}[2Jb\n\u{9b}\u{202e}");
        assert_eq!(safe_lines("one\x07\ntwo"), "one\\u{7}\ntwo");
    }

    #[test]
    fn ordinary_text_is_untouched() {
        let text = "Seán's \"王\" 👩‍🔬 \\n";
        assert_eq!(safe(text), text);
    }
}
