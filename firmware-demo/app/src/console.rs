//! The bars that a serial monitor shows. They are plain ASCII within 80 columns, so that any monitor
//! will do.

use core::fmt::{self, Write};

use attnscope_model::Prediction;

use crate::sampler::Hundredths;
use crate::sequence::Sequence;

const LABEL: usize = 11;
const BAR: usize = 14;

/// A serial port as a terminal: it takes text, and ends lines in CR LF.
pub struct Console<'a, W>(pub &'a mut W);

impl<W: embedded_io::Write> Write for Console<'_, W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for line in text.split_inclusive('\n') {
            let (line, end) = line.strip_suffix('\n').map_or((line, ""), |line| (line, "\r\n"));
            self.0.write_all(line.as_bytes()).map_err(|_| fmt::Error)?;
            self.0.write_all(end.as_bytes()).map_err(|_| fmt::Error)?;
        }
        Ok(())
    }
}

fn rounded(fraction: f32) -> Hundredths {
    Hundredths((fraction * 100.0 + 0.5) as u32)
}

/// A piece of the vocabulary, without anything that a monitor might not show as it is.
struct Plain<'a>(&'a str);

impl fmt::Display for Plain<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self.0.trim_start_matches([' ', '▁', 'Ġ']) {
            "" => "_",
            word if word.bytes().all(|byte| byte.is_ascii_graphic()) => word,
            _ => "?",
        })
    }
}

/// One token, and the two keys that it weighs most.
pub struct Bars<'a> {
    pub sequence: &'a Sequence<'a>,
    pub query: usize,
    pub weights: &'a [f32],
}

impl fmt::Display for Bars<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let label = |position| Plain(self.sequence.piece_at(position));
        write!(f, "{:>LABEL$.LABEL$}", label(self.query))?;
        let heaviest = |except| {
            let keys = self.weights.iter().enumerate().filter(|&(key, _)| Some(key) != except);
            keys.max_by(|a, b| a.1.total_cmp(b.1))
        };
        let first = heaviest(None);
        for (key, &weight) in [first, heaviest(first.map(|(key, _)| key))].into_iter().flatten() {
            let filled = ((weight * BAR as f32 + 0.5) as usize).min(BAR);
            write!(f, " | {:>LABEL$.LABEL$} ", label(key))?;
            write!(f, "{:#<filled$}{:.<2$} ", "", "", BAR - filled)?;
            rounded(weight).fmt(f)?;
        }
        Ok(())
    }
}

/// The likeliest tokens to come next, or to stand at a mask.
pub struct Guesses<'a> {
    pub label: &'a str,
    pub sequence: &'a Sequence<'a>,
    pub likeliest: &'a [Prediction],
}

impl fmt::Display for Guesses<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:>1$}? |", self.label, LABEL - 1)?;
        self.likeliest.iter().take(3).try_for_each(|guess| {
            write!(f, "  {} {}", Plain(self.sequence.piece(guess.id)), rounded(guess.p))
        })
    }
}
