//! The pronoun experiment: which heads look from a pronoun to its referent?

mod read;

use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use anyhow::{Context, Result, bail};
use serde::Serialize;

pub use self::read::{Row, Sheet, Skipped};
use super::heads::{Scores, ranked};
use crate::engine::Engine;
use crate::trace::{Attention, Lens, Measure, Request, Token};

/// What every head did on one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// The row.
    pub row: Row,
    /// The first token of the pronoun, the referent and the distractor.
    pub tokens: [usize; 3],
    /// Whether the model never saw some word of the sentence.
    pub unseen: bool,
    /// The pronoun's weight on the referent and on the distractor: `[layer][head]`.
    pub weights: Vec<Vec<[f32; 2]>>,
}

impl Outcome {
    /// Whether a head gives the referent more weight than the distractor.
    pub fn is_right(&self, layer: usize, head: usize) -> bool {
        let [referent, distractor] = self.weights[layer][head];
        referent > distractor
    }
}

/// The best head of one half of the rows, scored on the other half.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Headline {
    /// The head's layer.
    pub layer: usize,
    /// The head.
    pub head: usize,
    /// How many rows it was chosen on.
    pub chosen_on: usize,
    /// How many others it was scored on.
    pub scored_on: usize,
    /// Its accuracy on those.
    pub accuracy: f32,
    /// Wilson's 95% interval for that accuracy.
    pub interval: [f32; 2],
    /// The nearest mention's accuracy on the same rows.
    pub nearest: f32,
}

/// The result of the experiment.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The rows that ran. Never empty.
    pub outcomes: Vec<Outcome>,
    /// The rows that could not, by line.
    pub skipped: Vec<Skipped>,
    /// Each head's share of right rows.
    pub accuracy: Scores,
    /// The share of rows whose referent is the nearer of the two words.
    pub nearest: f32,
    /// Absent with a single row.
    pub headline: Option<Headline>,
}

impl Report {
    /// The layer and head of the headline or, without one, the most accurate.
    pub fn best(&self) -> (usize, usize) {
        let (layer, head, _) = ranked(&self.accuracy)[0];
        self.headline.map_or((layer, head), |best| (best.layer, best.head))
    }

    /// A warning, if the model was asked about words that it never saw.
    pub fn caveat(&self) -> Option<String> {
        let rows = self.outcomes.iter().filter(|outcome| outcome.unseen).count();
        let all = self.outcomes.len();
        (rows > 0).then(|| format!("the model never saw a word in {rows} of {all} rows"))
    }

    /// The rows that a head gets wrong, the most confidently wrong first.
    pub fn failures(&self, layer: usize, head: usize) -> Vec<&Outcome> {
        let margin = |outcome: &Outcome| {
            let [referent, distractor] = outcome.weights[layer][head];
            referent - distractor
        };
        let mut wrong: Vec<_> = self.outcomes.iter().filter(|o| !o.is_right(layer, head)).collect();
        wrong.sort_by(|a, b| margin(a).total_cmp(&margin(b)));
        wrong
    }
}

/// Runs every row through every head of the attention over the input text, under
/// `measure`. `progress` is told how many rows are done, and may stop the run.
pub fn run(
    engine: &Engine,
    sheet: &Sheet,
    base: &Request,
    measure: Measure,
    mut progress: impl FnMut(usize) -> ControlFlow<()>,
) -> Result<Report> {
    engine.check(base)?;
    let (mut outcomes, mut skipped) = (Vec::new(), sheet.skipped.clone());
    for (done, row) in sheet.rows.iter().enumerate() {
        if progress(done).is_break() {
            bail!("the probe was stopped");
        }
        match try_row(engine, row, base, measure.into()) {
            Ok(outcome) => outcomes.push(outcome),
            Err(error) => skipped.push(Skipped { line: row.line, reason: format!("{error:#}") }),
        }
    }
    skipped.sort_by_key(|skipped| skipped.line);
    if outcomes.is_empty() {
        return Err(read::nothing_usable(&sheet.name, &skipped));
    }
    let all: Vec<_> = outcomes.iter().collect();
    let (accuracy, nearest, headline) = (accuracy(&all), nearest(&all), headline(&outcomes));
    Ok(Report { outcomes, skipped, accuracy, nearest, headline })
}

fn try_row(engine: &Engine, row: &Row, base: &Request, lens: Lens) -> Result<Outcome> {
    let request = Request { text: row.sentence.clone(), pair: None, target: None, ..base.clone() };
    let trace = engine.read(&request)?;
    let attention = trace.primary();
    let pieces = |word: &Range<usize>| {
        pieces(attention.keys(), word)
            .with_context(|| format!("the tokenizer drops {:?}", &row.sentence[word.clone()]))
    };
    let words = [pieces(&row.pronoun)?, pieces(&row.referent)?, pieces(&row.distractor)?];
    let heads = 0..attention.heads_under(lens.measure);
    let layer =
        |layer| heads.clone().map(|head| weigh(attention, (layer, head), lens, &words)).collect();
    Ok(Outcome {
        row: row.clone(),
        unseen: attention.keys().iter().any(|token| token.unseen),
        weights: (0..attention.layers()).map(layer).collect::<Result<_>>()?,
        tokens: words.map(|word| word.start),
    })
}

/// The tokens that hold some of the bytes `word`.
fn pieces(tokens: &[Token], word: &Range<usize>) -> Option<Range<usize>> {
    let overlaps = |token: &Token| token.span.start.max(word.start) < token.span.end.min(word.end);
    Some(tokens.iter().position(overlaps)?..tokens.iter().rposition(overlaps)? + 1)
}

/// The sum over each word's key pieces, and the mean over the pronoun's query pieces.
fn weigh(
    attention: &Attention,
    (layer, head): (usize, usize),
    lens: Lens,
    [pronoun, words @ ..]: &[Range<usize>; 3],
) -> Result<[f32; 2]> {
    let mut weights = [0.0; 2];
    for query in pronoun.clone() {
        let strip = attention.strip(layer, head, lens, query)?;
        let row = strip.row(0).context("a row is missing")?;
        for (weight, word) in weights.iter_mut().zip(words) {
            *weight += row[word.clone()].iter().sum::<f32>() / pronoun.len() as f32;
        }
    }
    Ok(weights)
}

fn share(outcomes: &[&Outcome], counts: impl Fn(&Outcome) -> bool) -> f32 {
    outcomes.iter().filter(|outcome| counts(outcome)).count() as f32 / outcomes.len() as f32
}

fn nearest(outcomes: &[&Outcome]) -> f32 {
    share(outcomes, |outcome| outcome.row.referent_is_nearer())
}

fn accuracy(outcomes: &[&Outcome]) -> Scores {
    let of_layer = |(layer, heads): (usize, &Vec<_>)| {
        (0..heads.len()).map(|head| share(outcomes, |o| o.is_right(layer, head))).collect()
    };
    outcomes[0].weights.iter().enumerate().map(of_layer).collect()
}

/// Among a hundred heads the best is partly lucky, so it is scored on rows that did not choose it.
fn headline(outcomes: &[Outcome]) -> Option<Headline> {
    let [choosing, scoring] = halves(outcomes);
    if scoring.is_empty() {
        return None;
    }
    let (layer, head, _) = *ranked(&accuracy(&choosing)).first()?;
    let accuracy = share(&scoring, |outcome| outcome.is_right(layer, head));
    Some(Headline {
        layer,
        head,
        chosen_on: choosing.len(),
        scored_on: scoring.len(),
        accuracy,
        interval: wilson(accuracy, scoring.len()),
        nearest: nearest(&scoring),
    })
}

/// Rows about the same two nouns are near copies, so they stay in one half. If all rows are about
/// the same two, the file is cut in the middle.
fn halves(outcomes: &[Outcome]) -> [Vec<&Outcome>; 2] {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for outcome in outcomes {
        let Row { sentence, referent, distractor, .. } = &outcome.row;
        let mut nouns = [referent, distractor].map(|word| sentence[word.clone()].to_lowercase());
        nouns.sort();
        groups.entry(nouns).or_default().push(outcome);
    }
    if groups.len() == 1 {
        let (first, second) = outcomes.split_at(outcomes.len().div_ceil(2));
        return [first, second].map(|half| half.iter().collect());
    }
    let mut halves = [Vec::new(), Vec::new()];
    for group in groups.into_values() {
        halves[usize::from(halves[1].len() < halves[0].len())].extend(group);
    }
    halves
}

fn wilson(accuracy: f32, rows: usize) -> [f32; 2] {
    const Z: f32 = 1.959_964;
    let rows = rows as f32;
    let centre = accuracy + Z * Z / (2.0 * rows);
    let reach = Z * (accuracy * (1.0 - accuracy) / rows + (Z / (2.0 * rows)).powi(2)).sqrt();
    [centre - reach, centre + reach].map(|bound| (bound / (1.0 + Z * Z / rows)).clamp(0.0, 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_is_wilsons() {
        let rounded = |accuracy, rows| wilson(accuracy, rows).map(|bound| (bound * 1e3).round());
        assert_eq!(rounded(0.5, 100), [404.0, 596.0]);
        assert_eq!(rounded(1.0, 10), [722.0, 1000.0]);
    }

    #[test]
    fn the_head_is_scored_on_nouns_that_did_not_choose_it() {
        let text = "sentence,pronoun,referent,distractor
                    ant bee it,it,ant,bee
                    cat dog it,it,cat,dog
                    ant bee it,it,bee,ant
                    cat dog it,it,dog,cat";
        let rows = Sheet::parse("test", text).unwrap().rows;
        // Head 0 is right only about ants and bees, and head 1 only about cats and dogs.
        let outcome = |row: Row| {
            let [first, second] =
                if row.sentence.starts_with("ant") { [1.0, 0.0] } else { [0.0, 1.0] };
            Outcome {
                row,
                tokens: [0; 3],
                unseen: false,
                weights: vec![vec![[first, 0.5], [second, 0.5]]],
            }
        };
        let headline = headline(&rows.into_iter().map(outcome).collect::<Vec<_>>()).unwrap();
        assert_eq!((headline.head, headline.chosen_on, headline.scored_on), (0, 2, 2));
        assert_eq!((headline.accuracy, headline.nearest), (0.0, 0.5));
    }
}
