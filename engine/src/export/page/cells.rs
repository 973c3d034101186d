//! A page's weights, in 16 bits each.

use std::ops::Range;

use attnscope_model::internal::add;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::trace::{Cell, Map, Token};

/// A cell is a share of its map's largest value in so many steps, or one of two marks.
const STEPS: u16 = 0xfffd;
const MISSING: u16 = 0xfffe;
const MASKED: u16 = 0xffff;

/// The same rows of several maps.
pub struct Cells {
    rows: Range<usize>,
    steps: Vec<u8>,
    peaks: Vec<f32>,
    /// What each row gave to the keys that the lens hides.
    omitted: Vec<f32>,
}

impl Cells {
    pub fn new(rows: Range<usize>) -> Self {
        Cells { rows, steps: Vec::new(), peaks: Vec::new(), omitted: Vec::new() }
    }

    pub fn push(&mut self, map: &Map) {
        self.peaks.push(map.max());
        for query in self.rows.clone() {
            self.omitted.push(map.hidden(query));
            self.steps.extend((0..map.keys().len()).flat_map(|key| {
                u16::to_le_bytes(match map.cell(query, key) {
                    Cell::Value(value) => (value / map.max() * f32::from(STEPS)).round() as u16,
                    Cell::Masked => MASKED,
                    Cell::Missing => MISSING,
                })
            }));
        }
    }

    pub fn to_json(&self) -> Value {
        let omits = self.omitted.iter().any(|&weight| weight != 0.0);
        let omitted = self.omitted.iter().filter(|_| omits).flat_map(|it| it.to_le_bytes());
        json!({
            "rows": [self.rows.start, self.rows.end],
            "peaks": self.peaks,
            "cells": STANDARD.encode(&self.steps),
            "omitted": STANDARD.encode(Vec::from_iter(omitted)),
        })
    }
}

/// The mean of some maps. A cell is masked if all of them mask it, and a row that is missing
/// from some is the mean of the others.
pub struct Mean {
    keys: usize,
    sums: Vec<f32>,
    masked: Vec<bool>,
    omitted: Vec<f32>,
    counts: Vec<u32>,
}

impl Mean {
    pub fn new(queries: usize, keys: usize) -> Self {
        let (sums, masked) = (vec![0.0; queries * keys], vec![true; queries * keys]);
        Mean { keys, sums, masked, omitted: vec![0.0; queries], counts: vec![0; queries] }
    }

    pub fn push(&mut self, map: &Map) {
        let rows = self.sums.chunks_mut(self.keys).zip(self.masked.chunks_mut(self.keys));
        for (query, (sums, masked)) in rows.enumerate() {
            if masked[..] != map.masked(query)[..] {
                masked.iter_mut().zip(map.masked(query)).for_each(|(all, own)| *all &= *own);
            }
            if let Some(row) = map.row(query) {
                add(sums, row);
                self.omitted[query] += map.hidden(query);
                self.counts[query] += 1;
            }
        }
    }

    pub fn cells(&self) -> Cells {
        let cell = |query: usize, key: usize| match (query * self.keys + key, self.counts[query]) {
            (at, _) if self.masked[at] => Cell::Masked,
            (_, 0) => Cell::Missing,
            (at, count) => Cell::Value(self.sums[at] / count as f32),
        };
        let queries = self.counts.len();
        let mut cells = Cells::new(0..queries);
        cells.push(&Map::from_cells(Token::numbered(queries), Token::numbered(self.keys), cell));
        let omitted = self.omitted.iter().zip(&self.counts);
        cells.omitted = omitted.map(|(sum, &count)| sum / count.max(1) as f32).collect();
        cells
    }
}
