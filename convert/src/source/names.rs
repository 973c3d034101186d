//! The names of a graph's inputs and outputs, as fields in Rust, C and C++.

/// The keywords of those languages, and the macros of common C headers, that are in lower case.
const TAKEN: &str = "abstract alignas alignof and and_eq as asm assert async auto await become bitand \
    bitor bool box break case catch char char8_t char16_t char32_t class co_await co_return co_yield compl \
    complex concept const const_cast consteval constexpr constinit continue crate decltype default delete do \
    double dyn dynamic_cast else enum errno explicit export extern false final float fn for friend gen goto if \
    imaginary impl in inline int int32_t let linux long loop macro match mod move mut mutable namespace new \
    noexcept noreturn not not_eq nullptr operator or or_eq override priv private protected pub public ref \
    register reinterpret_cast requires restrict return self short signed sizeof static static_assert \
    static_cast stderr stdin stdout struct super switch template this thread_local throw trait true try type \
    typedef typeid typename typeof typeof_unqual union unix unsafe unsigned unsized use using virtual void \
    volatile wchar_t where while xor xor_eq yield";

/// A different identifier for each of `names`. One that cannot stand alone starts with `prefix`.
pub(super) fn fields<'a>(names: impl Iterator<Item = &'a str>, prefix: &str) -> Vec<String> {
    let mut fields: Vec<String> = Vec::new();
    for name in names {
        let lower = String::from_iter(name.chars().take(48)).to_ascii_lowercase();
        let words =
            lower.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut words = Vec::from_iter(words);
        let is_free = words.first().is_some_and(|first| first.starts_with(char::is_alphabetic))
            && !TAKEN.split_whitespace().any(|taken| taken == words.join("_"));
        if !is_free {
            words.insert(0, prefix);
        }
        let stem = words.join("_");
        let mut tries = std::iter::once(stem.clone()).chain((2..).map(|n| format!("{stem}_{n}")));
        let field = tries.find(|field| !fields.contains(field));
        fields.extend(field);
    }
    fields
}

#[cfg(test)]
mod tests {
    #[test]
    fn any_names_become_different_identifiers() {
        let names = ["input_ids", "x:0", "X.0", "17", "type", "*/ 王\n", ""];
        assert_eq!(
            super::fields(names.into_iter(), "input"),
            ["input_ids", "x_0", "x_0_2", "input_17", "input_type", "input", "input_2"]
        );
    }
}
