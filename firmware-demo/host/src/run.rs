//! One sequence of tokens or time steps, as far as it has arrived.

use std::collections::BTreeMap;
use std::sync::Arc;

use attnscope_engine::trace::{Attention, Blank, Kind, Prediction, Rows, Story, Token, Trace};
use attnscope_wire::{Begin, Message, Next, Place, RowId, RowPiece, TensorPiece, Timing};

use crate::windows::MAX_WINDOWS;
use crate::{BoardInfo, Tensors};

/// Rounding to f16 cannot take a weight further above 1.
const LARGEST_WEIGHT: f32 = 1.001;

/// The token at which an encoder guesses a word.
const MASK: &str = "[MASK]";

/// The most tokens that are kept of a story's earlier runs.
const MAX_EARLIER: usize = 4096;

/// What a board has said about one input.
#[derive(Clone, Debug)]
pub struct BoardRun {
    /// Counts the runs of this connection, from 1.
    pub number: u64,
    /// The board that it came from.
    pub board: Arc<BoardInfo>,
    /// Its named tensors.
    pub tensors: Tensors,
    /// Why the board gave it up, as when a stage was out of range.
    pub fault: Option<String>,
    /// The board's own number for it.
    pub(crate) id: u16,
    /// Whether any of its frames were lost or refused.
    pub(crate) damaged: bool,
    begin: Option<Begin>,
    pub(crate) place: Option<Place>,
    ended: bool,
    /// How many positions have been heard of.
    len: usize,
    pieces: BTreeMap<usize, (u32, String)>,
    pub(crate) rows: Rows,
    /// In a stream, each layer and head with its one row.
    pub(crate) newest_rows: BTreeMap<(usize, usize), Vec<f32>>,
    /// By query, how many rows have come.
    row_counts: BTreeMap<usize, usize>,
    /// The shortest and the longest row.
    row_lengths: Option<(usize, usize)>,
    /// A long row whose first pieces have come.
    growing: Option<(RowId, Vec<f32>)>,
    next: BTreeMap<usize, Vec<Prediction>>,
    /// The given tokens that have been timed, and their microseconds.
    timed: (usize, u64),
    /// The microseconds of the newest token that it has generated.
    newest_micros: Option<f64>,
    /// The text of the runs that this one continues, up to the end of the tokens that it carries.
    told: Arc<[Token]>,
    /// The last of those runs.
    before: Option<Arc<Trace>>,
}

impl BoardRun {
    pub(crate) fn new(number: u64, id: u16, board: Arc<BoardInfo>) -> Self {
        BoardRun {
            number,
            id,
            rows: Rows::new(board.layers, board.heads, board.causal),
            board,
            tensors: Tensors::default(),
            fault: None,
            damaged: false,
            begin: None,
            place: None,
            ended: false,
            len: 0,
            pieces: BTreeMap::new(),
            newest_rows: BTreeMap::new(),
            row_counts: BTreeMap::new(),
            row_lengths: None,
            growing: None,
            next: BTreeMap::new(),
            timed: (0, 0),
            newest_micros: None,
            told: Arc::default(),
            before: None,
        }
    }

    /// Takes in a message, or says why it contradicts the board's description.
    pub(crate) fn add(&mut self, message: &Message<'_>) -> Result<(), String> {
        match message {
            Message::Begin(begin) => {
                self.check_length(begin.given.into())?;
                self.begin = Some(*begin);
            }
            Message::Token(token) => {
                let position = usize::from(token.position);
                self.reach(position + 1)?;
                self.pieces.insert(position, (token.id, token.text.to_owned()));
            }
            Message::Place(Place { count, .. }) if *count > MAX_WINDOWS => {
                return Err(format!("it counts {count} windows, and the limit is {MAX_WINDOWS}"));
            }
            Message::Place(place) => self.place = Some(*place),
            Message::Row(piece) => self.add_row_piece(piece)?,
            Message::Next(next) => self.add_next(next)?,
            Message::Tensor(piece) => self.add_tensor(piece)?,
            &Message::End { tokens } => {
                self.ended = true;
                self.reach(tokens.into())?;
            }
            _ => {}
        }
        Ok(())
    }

    pub(crate) fn add_timing(&mut self, timing: &Timing) {
        let (tokens, micros) = self.timed;
        if tokens < self.given() {
            self.timed = (tokens + usize::from(timing.tokens), micros + u64::from(timing.micros));
        }
        // The tokens that a run carries over are not timed.
        if self.place.is_none() && timing.tokens == 1 && tokens + self.carried() >= self.given() {
            self.newest_micros = Some(timing.micros.into());
        }
    }

    /// Like [`micros`](Self::micros), until it generates tokens, which cost more as the text grows.
    pub(crate) fn micros_now(&self) -> Option<f64> {
        self.newest_micros.or(self.micros().filter(|_| self.carried() == 0))
    }

    /// The mean microseconds of computing for one of its given tokens, or for its whole window.
    pub fn micros(&self) -> Option<f64> {
        let (tokens, micros) = self.timed;
        (tokens > 0).then(|| micros as f64 / if self.place.is_some() { 1.0 } else { tokens as f64 })
    }

    fn check_length(&self, len: usize) -> Result<(), String> {
        let positions = self.board.positions;
        if len > positions {
            return Err(format!("it sent {len} positions, after describing {positions}"));
        }
        Ok(())
    }

    fn reach(&mut self, len: usize) -> Result<(), String> {
        self.check_length(len)?;
        self.len = self.len.max(len);
        Ok(())
    }

    fn add_row_piece(&mut self, piece: &RowPiece<'_>) -> Result<(), String> {
        self.check_length(piece.keys.into())?;
        let offset = usize::from(piece.offset);
        let mut row = match self.growing.take() {
            _ if offset == 0 => Vec::new(),
            Some((id, row)) if id == piece.id && row.len() == offset => row,
            // An earlier piece was lost, so the whole row stays missing.
            _ => return Ok(()),
        };
        row.extend(piece.weights.iter());
        if row.len() < piece.keys.into() {
            self.growing = Some((piece.id, row));
            return Ok(());
        }
        let RowId { layer, head, query } = piece.id;
        self.set_row([layer, head, query].map(usize::from), &row)
    }

    fn set_row(&mut self, [layer, head, query]: [usize; 3], row: &[f32]) -> Result<(), String> {
        let BoardInfo { layers, heads, .. } = *self.board;
        if layer >= layers || head >= heads {
            return Err(format!(
                "it sent head {layer}.{head}, after describing {layers} × {heads} heads"
            ));
        }
        self.check_length(row.len())?;
        self.reach(query + 1)?;
        if let Some(bad) = row.iter().find(|weight| !(0.0..=LARGEST_WEIGHT).contains(*weight)) {
            return Err(format!(
                "it sent {bad} as a weight of query {query} in head {layer}.{head}"
            ));
        }
        self.rows.set(layer, head, query, 0, row);
        if self.board.is_stream() {
            self.newest_rows.insert((layer, head), row.to_vec());
        }
        *self.row_counts.entry(query).or_default() += 1;
        let (shortest, longest) = self.row_lengths.unwrap_or((row.len(), row.len()));
        self.row_lengths = Some((shortest.min(row.len()), longest.max(row.len())));
        Ok(())
    }

    fn add_next(&mut self, next: &Next<'_>) -> Result<(), String> {
        self.check_length(usize::from(next.position) + 1)?;
        let likely = next.candidates.iter().filter(|one| (0.0..=1.0).contains(&one.probability));
        let predictions = likely.flat_map(|one| {
            let token = self.board.tokens([(one.id, one.text)]).pop()?;
            Some(Prediction { token, p: one.probability })
        });
        self.next.insert(next.position.into(), predictions.collect());
        Ok(())
    }

    /// Firmware with one layer need not send its weights twice: their tensor is drawn too.
    fn add_tensor(&mut self, piece: &TensorPiece<'_>) -> Result<(), String> {
        self.tensors.add(piece)?;
        let ("weights", 1, &[.., queries @ (1..), keys @ (1..)]) =
            (piece.name, self.board.layers, &piece.shape[..])
        else {
            return Ok(());
        };
        let (queries, keys, start) =
            (usize::from(queries), usize::from(keys), piece.offset as usize);
        for index in start / keys..(start + piece.values.len()).div_ceil(keys) {
            if let Some(row) = self.tensors.stretch("weights", index * keys..(index + 1) * keys) {
                // A row that cannot be drawn stays missing, and `--expect` says what is wrong.
                let _ = self.set_row([0, index / queries, index % queries], &Vec::from(row));
            }
        }
        Ok(())
    }

    /// The prompt that it answers, unless the board chose the input.
    pub fn request(&self) -> Option<u16> {
        self.begin.map(|begin| begin.request).filter(|&request| request != 0)
    }

    /// How many of its tokens were input. The rest were generated.
    pub fn given(&self) -> usize {
        self.begin.map_or(0, |begin| begin.given.into())
    }

    /// How many of its given tokens come from the run before, whose story it continues.
    pub fn carried(&self) -> usize {
        self.begin.map_or(0, |begin| begin.carried.min(begin.given).into())
    }

    /// Takes up the text of the run `before`, if that is the one that it continues.
    pub(crate) fn follow(&mut self, before: &BoardRun) {
        if self.carried() == 0 || !before.ended || before.id.wrapping_add(1) != self.id {
            return;
        }
        let Some(mut trace) = before.trace(before.len) else { return };
        let earlier = trace.story.iter().flat_map(|story| &story.earlier[..]);
        let all = Vec::from_iter(earlier.chain(trace.tokens()).filter(|it| !it.special).cloned());
        self.told = all[all.len().saturating_sub(MAX_EARLIER)..].into();
        // With its own story, it would keep every run before it.
        trace.story = None;
        self.before = Some(Arc::new(trace));
    }

    /// The story that `tokens` of this run are the end of.
    fn story(&self, tokens: &[Token]) -> Story {
        let carried = self.carried().min(tokens.len());
        let repeated = tokens[..carried].iter().filter(|token| !token.special).count();
        let earlier = self.told[..self.told.len().saturating_sub(repeated)].into();
        Story { earlier, carried, before: self.before.clone(), positions: self.board.positions }
    }

    /// Whether its beginning was heard.
    pub fn has_begun(&self) -> bool {
        self.begin.is_some()
    }

    /// Whether the board has said that it is over.
    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Whether it was heard from its beginning, with nothing lost so far.
    pub fn is_intact(&self) -> bool {
        self.has_begun() && !self.damaged
    }

    /// Whether the board has finished with the given tokens.
    pub fn is_past_prompt(&self) -> bool {
        let given = self.given();
        let predicted = given.checked_sub(1).is_some_and(|last| self.next.contains_key(&last));
        self.ended || (self.board.causal && self.place.is_none() && (predicted || self.len > given))
    }

    /// How many positions there are to show. A decoder's newest one waits for its rows.
    pub fn shown(&self) -> usize {
        // A network runs all of its tokens at once, causal or not.
        if self.place.is_some() {
            return self.len.max(self.given());
        }
        let Some(last) = self.len.checked_sub(1) else { return 0 };
        let rows = self.row_counts.get(&last).copied().unwrap_or_default();
        // A story is watched token by token, and its guesses would flicker if they came after.
        let guesses = self.board.tells_stories() && !self.next.is_empty();
        let is_awaited = guesses && !self.next.contains_key(&last);
        let shown = match (self.ended, self.board.causal) {
            (false, true) if rows < self.board.layers * self.board.heads || is_awaited => last,
            (false, false) => self.len.max(self.given()),
            _ => self.len,
        };
        // The run before stays on screen until this one has something new.
        if shown > self.carried() { shown } else { 0 }
    }

    /// A count that grows with what has arrived, and stops growing if the board only repeats itself.
    pub(crate) fn extent(&self) -> usize {
        let heads = self.board.layers * self.board.heads;
        let rows: usize = self.row_counts.values().map(|&count| count.min(heads)).sum();
        self.pieces.len() + rows + self.tensors.arrived()
    }

    /// The ids and spellings of the tokens, up to the first that is missing.
    pub(crate) fn pieces(&self) -> impl Iterator<Item = (u32, &str)> {
        (0..self.shown()).map_while(|at| self.pieces.get(&at).map(|(id, text)| (*id, &text[..])))
    }

    /// Its first `len` positions, or `None` if that is none.
    pub fn trace(&self, len: usize) -> Option<Trace> {
        let last = len.checked_sub(1)?;
        if self.place.is_some() {
            return self.window_trace();
        }
        let piece = |at| self.pieces.get(&at).map_or((0, "�"), |(id, text)| (*id, &text[..]));
        let tokens = match self.pieces.is_empty() {
            true => self.board.window_tokens(len).unwrap_or_else(|| Token::numbered(len)),
            false => self.board.tokens((0..len).map(piece)),
        };
        let (model, rows) = (&self.board.model, self.rows.clone());
        let mut trace = match self.other_keys() {
            None => Trace::from_rows(model, tokens, rows),
            Some(keys) => {
                let keys = Token::numbered(keys).into();
                Trace::new(model, Attention::from_rows(Kind::Cross, tokens.into(), keys, rows))
            }
        };
        trace.story = self.board.tells_stories().then(|| self.story(trace.tokens()));
        let is_mask = |position: &usize| !self.board.causal && piece(*position).1 == MASK;
        let guesses = self.next.range(..len).filter(|(position, _)| is_mask(position));
        trace.blanks =
            guesses.map(|(&position, all)| Blank { position, candidates: all.clone() }).collect();
        trace.next = self.next.get(&last).filter(|_| !is_mask(&last)).cloned().unwrap_or_default();
        Some(trace)
    }

    /// How many keys there are, if the rows show that they are not the queries themselves.
    fn other_keys(&self) -> Option<usize> {
        let (shortest, longest) = self.row_lengths.filter(|_| !self.board.causal)?;
        let queries = self.len.max(self.given());
        let fewer = self.begin.is_some() && shortest == longest && (1..queries).contains(&longest);
        (fewer || (longest > queries && (self.begin.is_some() || self.ended))).then_some(longest)
    }
}
