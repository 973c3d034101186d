//! Which characters GPT-2's pattern takes for letters, numbers and white space.

use super::error::TokenizerError as E;

/// The list of [classes](attnscope_model::internal::Class) that goes into an image. They come from
/// the tables that `tokenizers` uses, so a board cuts any text as this PC does.
#[cfg(feature = "unicode")]
pub fn classes() -> Result<Vec<u32>, E> {
    use attnscope_model::internal::Class;
    use regex_syntax::hir::{self, HirKind};

    let numeral = |code| char::from_u32(code).is_some_and(char::is_numeric);
    let mut all = Vec::from_iter(
        (0..=char::MAX as u32).map(|code| u32::from(numeral(code)) * Class::NUMERAL),
    );
    for (pattern, class) in
        [(r"\p{L}", Class::Letter), (r"\p{N}", Class::Number), (r"\s", Class::Space)]
    {
        let parsed = regex_syntax::parse(pattern).map(hir::Hir::into_kind);
        let Ok(HirKind::Class(hir::Class::Unicode(ranges))) = parsed else {
            unreachable!("{pattern} is a class of characters")
        };
        for range in ranges.iter() {
            all[range.start() as usize..=range.end() as usize]
                .iter_mut()
                .for_each(|bits| *bits |= class as u32);
        }
    }
    let changes = (1..all.len()).filter(|&code| all[code] != all[code - 1]);
    Ok(changes.map(|code| code as u32 * 8 + all[code]).collect())
}

#[cfg(not(feature = "unicode"))]
pub fn classes() -> Result<Vec<u32>, E> {
    Err(super::error::refuse("it is byte-level, and this build lacks the feature `unicode`"))
}
