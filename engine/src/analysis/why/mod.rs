//! Why a model gave its answer: the heads and the tokens behind one score.
//!
//! The score is the answer's logit minus a foil's, or a whole reply's log-probability.
//! A [`Why`] has what the one pass shows of it, and
//! a [`Sweep`] runs the model again with each head or token changed.

mod direct;
mod explanation;
mod picture;
mod question;
mod run;
mod sweep;

pub use self::direct::Rest;
pub use self::explanation::{Reading, Why};
pub use self::picture::Picture;
pub use self::question::{Choice, Question};
pub use self::sweep::Sweep;
use super::heads::{Scores, ranked};

/// `(row, column, effect)` of the effects that are known, from the largest of either sign.
pub fn by_size(effects: &Scores) -> Vec<(usize, usize, f32)> {
    let mut known = ranked(effects);
    known.retain(|(.., effect)| !effect.is_nan());
    known.sort_by(|(.., a), (.., b)| b.abs().total_cmp(&a.abs()));
    known
}

/// An effect with its sign and two decimals, or three if it is small.
pub fn signed(effect: f32) -> String {
    signed_among(effect, effect)
}

/// The same, with the decimals that suit the `largest` of a list.
pub fn signed_among(effect: f32, largest: f32) -> String {
    let decimals = if largest.abs() < 0.0995 { 3 } else { 2 };
    let text = format!("{effect:+.decimals$}");
    if text.trim_matches(['+', '-', '0', '.']).is_empty() { "0".to_owned() } else { text }
}
