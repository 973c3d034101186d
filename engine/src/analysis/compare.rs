//! Two texts through one model, word against word.

use std::ops::Range;

use anyhow::Result;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::heads::{Scores, score_each};
use crate::trace::{Attention, Axis, Cell, Kind, Lens, Map, Token, Trace};

/// The most words in a phrase that is taken to stand for the one that replaces it.
const SHORT: usize = 2;

/// One place in two aligned texts: an index into each, or nothing where that text has a gap.
pub type Pair = [Option<usize>; 2];

/// Lines two lists of words up. A short phrase faces its replacement end to end, since an English
/// phrase ends in its noun. Longer ones have nothing to do with each other, and face gaps.
pub fn align(first: &[Token], second: &[Token]) -> Vec<Pair> {
    let spell =
        |words: &[Token]| words.iter().map(|word| word.text.to_lowercase()).collect::<Vec<_>>();
    let is_word = |token: &Token| !token.special && token.text.contains(char::is_alphanumeric);
    let mut pairs = Vec::new();
    for change in capture_diff_slices(Algorithm::Myers, &spell(first), &spell(second)) {
        let (tag, old, new) = change.as_tag_tuple();
        let places = old.len().max(new.len());
        let from_end = |back| [&old, &new].map(|words| words.clone().nth_back(back));
        let facing = Vec::from_iter((0..places).rev().map(from_end));
        let is_alike = |pair: &Pair| {
            pair[0].zip(pair[1]).is_none_or(|(a, b)| is_word(&first[a]) == is_word(&second[b]))
        };
        if tag == DiffTag::Equal || places <= SHORT && facing.iter().all(is_alike) {
            pairs.extend(facing);
        } else {
            pairs.extend(old.map(|at| [Some(at), None]).chain(new.map(|at| [None, Some(at)])));
        }
    }
    pairs
}

/// The words of two traces of one model, lined up.
#[derive(Clone, Debug)]
pub struct Alignment {
    /// Always by word, since the texts may be cut into pieces differently.
    lens: Lens,
    query_axes: [Axis; 2],
    key_axes: [Axis; 2],
    /// The rows of a difference map.
    pub queries: Vec<Pair>,
    /// Its columns.
    pub keys: Vec<Pair>,
}

impl Alignment {
    /// Lines up the words that `lens` leaves in view.
    pub fn new(both: [&Attention; 2], lens: Lens) -> Self {
        let lens = Lens { words: true, ..lens };
        let query_axes = both.map(|attention| attention.query_axis(lens));
        let key_axes = both.map(|attention| attention.key_axis(lens));
        let pairs = |[first, second]: &[Axis; 2]| align(first.labels(), second.labels());
        Alignment {
            lens,
            queries: pairs(&query_axes),
            keys: pairs(&key_axes),
            query_axes,
            key_axes,
        }
    }

    /// The lens under which maps fit this alignment.
    pub fn lens(&self) -> Lens {
        self.lens
    }

    /// Each text's word in one row.
    pub fn query_words(&self, row: usize) -> [Option<&Token>; 2] {
        words(&self.query_axes, self.queries[row])
    }

    /// Each text's word in one column.
    pub fn key_words(&self, column: usize) -> [Option<&Token>; 2] {
        words(&self.key_axes, self.keys[column])
    }

    /// Each text's tokens in one row.
    pub fn query_tokens(&self, row: usize) -> [Option<Range<usize>>; 2] {
        [0, 1].map(|side| self.queries[row][side].map(|word| self.query_axes[side].span(word)))
    }

    /// The row that holds a query token of the first text.
    pub fn row_of(&self, token: usize) -> Option<usize> {
        let word = self.query_axes[0].index_of(token)?;
        self.queries.iter().position(|pair| pair[0] == Some(word))
    }

    /// The query token of the first text that is nearest to `token`, among the words that both
    /// texts have. A later one comes first, since only that can notice a change in a causal model.
    pub fn nearest_shared(&self, token: usize) -> Option<usize> {
        let is_word = |row| self.query_words(row)[0].is_some_and(|word| !word.special);
        let shared = (0..self.queries.len()).filter(|&row| is_word(row) && !self.differs(row));
        let starts = shared.filter_map(|row| Some(self.query_tokens(row)[0].clone()?.start));
        starts.min_by_key(|&start| (start < token, start.abs_diff(token)))
    }

    /// Whether the texts differ in one row.
    pub fn differs(&self, row: usize) -> bool {
        let [first, second] = self.query_words(row);
        first.map(|word| &word.piece) != second.map(|word| &word.piece)
    }

    /// What one row of each map gives each column. A gap in a text gets 0.
    fn columns<'a>(&'a self, rows: [&'a [f32]; 2]) -> impl Iterator<Item = [f32; 2]> + 'a {
        self.keys
            .iter()
            .map(move |pair| [0, 1].map(|side| pair[side].map_or(0.0, |key| rows[side][key])))
    }

    /// Each text's cell at one row and column. A gap in a text counts as masked.
    pub fn cells(&self, maps: [&Map; 2], row: usize, column: usize) -> [Cell; 2] {
        [0, 1].map(|side| match self.queries[row][side].zip(self.keys[column][side]) {
            Some((query, key)) => maps[side].cell(query, key),
            None => Cell::Masked,
        })
    }

    /// The second map minus the first. A word that one text lacks has no row, and gets 0 there.
    pub fn difference(&self, maps: [&Map; 2]) -> Map {
        let queries = (0..self.queries.len()).map(|row| label(self.query_words(row)));
        let keys = (0..self.keys.len()).map(|column| label(self.key_words(column)));
        let cell = |row: usize, column| match self.cells(maps, row, column) {
            _ if self.queries[row].contains(&None) => Cell::Masked,
            [Cell::Value(first), Cell::Value(second)] => Cell::Value(second - first),
            [Cell::Value(first), _] => Cell::Value(-first),
            [_, second] => second,
        };
        Map::from_cells(Token::labelled(queries), Token::labelled(keys), cell)
    }

    /// For each head, how much one row changed between the texts, summed over the words, if both
    /// texts have a word in that row. Special tokens are left out: a head rests on them when it has
    /// nothing to find.
    pub fn shifts(&self, both: [&Attention; 2], row: usize) -> Result<Option<Scores>> {
        let [Some(first), Some(second)] = self.query_tokens(row) else { return Ok(None) };
        let is_word = |column| self.key_words(column).iter().flatten().all(|word| !word.special);
        let words: Vec<bool> = (0..self.keys.len()).map(is_word).collect();
        let scores = score_each(both[0], self.lens, |layer, head| {
            let first = both[0].strip(layer, head, self.lens, first.start)?;
            let second = both[1].strip(layer, head, self.lens, second.start)?;
            let Some((first, second)) = first.row(0).zip(second.row(0)) else {
                return Ok(f32::NAN);
            };
            let changes =
                self.columns([first, second]).zip(&words).filter(|(_, is_word)| **is_word);
            Ok(changes.map(|([before, after], _)| (after - before).abs()).sum::<f32>())
        });
        scores.map(Some)
    }

    /// Whether, in a causal model, every change comes after one row and so cannot reach it.
    pub fn comes_too_late(&self, both: [&Attention; 2], row: usize) -> bool {
        let [Some(first), Some(second)] = self.query_tokens(row) else { return false };
        let ids =
            |side: usize, end: usize| both[side].queries()[..end].iter().map(|token| token.id);
        both[0].kind() == Kind::Decoder
            && ids(0, first.end).eq(ids(1, second.end))
            && (row..self.queries.len()).any(|later| self.differs(later))
    }
}

fn words(axes: &[Axis; 2], pair: Pair) -> [Option<&Token>; 2] {
    [0, 1].map(|side| pair[side].map(|word| &axes[side].labels()[word]))
}

/// One label for both texts' words: `tired/wide`, or `river/–` where one has a gap.
fn label(words: [Option<&Token>; 2]) -> String {
    let [first, second] = words.map(|word| word.map_or("–", |word| &word.text));
    if first.to_lowercase() == second.to_lowercase() {
        first.to_owned()
    } else {
        format!("{first}/{second}")
    }
}

/// The cosine distance between a query word's vectors in two texts: as it enters the model, then after
/// each layer. A word of several tokens has their mean. Empty unless both traces are a model's.
pub fn divergence(traces: [&Trace; 2], kind: Kind, words: [Range<usize>; 2]) -> Vec<f32> {
    let vector = |side: usize, depth: usize| {
        let mut pieces =
            words[side].clone().map(|token| traces[side].representation(kind, depth, token));
        let mut sum: Vec<f64> = pieces.next()??.iter().map(|&x| x.into()).collect();
        for piece in pieces {
            sum.iter_mut().zip(piece?).for_each(|(sum, x)| *sum += f64::from(x));
        }
        Some(sum)
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let distance = |depth| {
        let (a, b) = (vector(0, depth)?, vector(1, depth)?);
        Some((1.0 - dot(&a, &b) / (dot(&a, &a) * dot(&b, &b)).sqrt()).max(0.0) as f32)
    };
    (0..).map_while(distance).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn aligned(first: &str, second: &str) -> Vec<String> {
        let texts = [first, second].map(|text| Token::labelled(text.split(' ')));
        let word =
            |side: usize, index: Option<usize>| index.map_or("-", |index| &texts[side][index].text);
        let pairs = align(&texts[0], &texts[1]);
        pairs.iter().map(|&[a, b]| format!("{}/{}", word(0, a), word(1, b))).collect()
    }

    #[test]
    fn unrelated_phrases_face_gaps() {
        assert_eq!(
            aligned("it is in the bag .", "it is out ."),
            ["it/it", "is/is", "in/-", "the/-", "bag/-", "-/out", "./."]
        );
        assert_eq!(aligned("well , no", "well said no")[1..3], [",/-", "-/said"]);
    }

    #[test]
    fn shared_words_face_each_other() {
        assert_eq!(
            aligned("waited beside the river bank", "Waited outside the bank"),
            ["waited/Waited", "beside/outside", "the/the", "river/-", "bank/bank"]
        );
        assert_eq!(aligned("the girl left", "the old queen left")[1..3], ["-/old", "girl/queen"]);
        assert_eq!(aligned("is open", "is not open"), ["is/is", "-/not", "open/open"]);
    }
}
