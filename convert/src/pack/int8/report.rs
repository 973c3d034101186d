//! What rounding to integers did to a model, in words.

use std::fmt;

use crate::measure::shown;
use crate::pack::trial::Difference;

/// How an image in int8 fared against its model in f32, on text that calibration did not see.
#[derive(Clone, Debug)]
pub struct Rounding {
    pub(super) difference: Difference,
    pub(super) is_decoder: bool,
    /// The operations whose weights were left twice as wide, since they cost too much.
    pub widened: Vec<String>,
}

impl Rounding {
    /// The share of the predictions that change. Without a head, the error of the final vectors.
    pub fn error(&self) -> f64 {
        self.difference.error()
    }

    /// The middle of a sentence.
    pub(super) fn finding(&self) -> String {
        let (Difference { answers, changed, .. }, share) = (&self.difference, shown(self.error()));
        let words = if self.is_decoder { "next" } else { "masked" };
        let result = match changed {
            Some(changed) => format!("{changed} of {answers} {words} words change ({share})"),
            None => format!("the final vectors of {answers} tokens are off by {share}"),
        };
        format!("on text that calibration did not see, {result}")
    }
}

impl fmt::Display for Rounding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "In int8, {}.", self.finding())?;
        if !self.widened.is_empty() {
            write!(f, "\nThese were widened to 16-bit weights, since 8 bits cost too much:")?;
        }
        self.widened.iter().try_for_each(|name| write!(f, "\n  {name}"))
    }
}
