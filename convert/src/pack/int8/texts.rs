//! The texts that a text model is calibrated on.

use attnscope_model::WordPiece;
use attnscope_model::internal::MAX_TOKENS;

/// What a text model is calibrated on unless it is given another text: sentences of the built-in
/// model's training grammar, and some of everyday English.
pub const CALIBRATION_TEXT: &str = include_str!("calibration.txt");

/// The ranges hardly move after this many tokens.
const ENOUGH: usize = 4096;

/// The ids that calibration runs for `text`: a sequence of up to `positions` tokens for each line,
/// or several for a long one, until there are 4,096 tokens. Words that the tokenizer cannot read
/// are left out.
pub fn calibration_ids(tokenizer: &WordPiece<'_>, positions: usize, text: &str) -> Vec<Vec<u32>> {
    let mut ids = Box::new(heapless::Vec::<u32, MAX_TOKENS>::new());
    let mut encode = |words: &[&str]| {
        tokenizer.encode(words.join(" ").as_bytes(), &mut *ids).ok().map(|()| ids.to_vec())
    };
    let (mut sequences, mut tokens) = (Vec::new(), 0);
    for line in text.lines() {
        let words =
            Vec::from_iter(line.split_whitespace().filter(|word| encode(&[word]).is_some()));
        let mut rest = &words[..];
        while !rest.is_empty() {
            let counts = Vec::from_iter(1..=rest.len().min(positions));
            let fits =
                |&count: &usize| encode(&rest[..count]).is_some_and(|ids| ids.len() <= positions);
            let taken;
            (taken, rest) = rest.split_at(counts.partition_point(fits).max(1));
            let mut sequence = encode(taken).unwrap_or_default();
            sequence.truncate(positions);
            tokens += sequence.len();
            sequences.extend((!sequence.is_empty()).then_some(sequence));
            if tokens >= ENOUGH {
                return sequences;
            }
        }
    }
    sequences
}
