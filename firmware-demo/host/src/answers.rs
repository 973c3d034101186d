//! What a board has answered to a series of windows.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use serde_json::{Value, json};

use crate::{BoardRun, Received, Verdict};

/// The latest answer to each window, and how they compare with what was expected.
#[derive(Clone, Debug, Default)]
pub struct Answers {
    /// The outputs, and the microseconds that they took.
    by_window: BTreeMap<usize, (Vec<Received>, Option<f64>)>,
    /// The windows that were out of range.
    pub out_of_range: BTreeSet<usize>,
    /// In a stream, the windows at which a sample starts.
    starts: BTreeSet<usize>,
    /// The windows that were compared with anything.
    compared: BTreeSet<usize>,
    /// On the first window that differs, or else on the one that came nearest to it.
    verdict: Option<Verdict>,
}

impl Answers {
    /// Keeps a whole run, if it answers a window.
    pub(crate) fn add(&mut self, run: &BoardRun, verdict: Option<Verdict>) {
        if let (Some(window), outputs @ [_, ..]) = (run.window(), &run.outputs()[..]) {
            self.by_window
                .insert(window, (outputs.iter().copied().cloned().collect(), run.micros()));
            self.starts.extend((run.position() == Some(0)).then_some(window));
            self.out_of_range.extend(run.out_of_range().map(|_| window));
        }
        let Some(new) = verdict else { return };
        self.compared.extend(new.window);
        let replaces = self.verdict.as_ref().is_none_or(|old| match (old.matches, new.matches) {
            (true, true) => new.largest_difference() >= old.largest_difference(),
            (true, false) => true,
            // The same window again, with its stages, says where the difference starts.
            (false, false) => new.window == old.window && new.stages.len() >= old.stages.len(),
            (false, true) => false,
        });
        if replaces {
            self.verdict = Some(new);
        }
    }

    /// The verdict on all of them.
    pub fn verdict(&self) -> Option<Verdict> {
        self.verdict.clone().map(|verdict| verdict.for_windows(self.compared.len()))
    }

    /// The mean microseconds of computing for one window.
    pub fn micros(&self) -> Option<f64> {
        let timed: Vec<f64> = self.by_window.values().filter_map(|(_, micros)| *micros).collect();
        (!timed.is_empty()).then(|| timed.iter().sum::<f64>() / timed.len() as f64)
    }

    /// The outputs in the shape that `run` gives them, with `null` for a window that was passed over.
    /// A window of a network that has several outputs has a list of them.
    pub fn outputs(&self) -> Option<Value> {
        let nested = |(outputs, _): &(Vec<Received>, _)| match &outputs[..] {
            [output] => nested(output),
            several => several.iter().map(nested).collect(),
        };
        let last = *self.by_window.last_key_value()?.0;
        let of = |windows: Range<usize>| -> Value {
            windows.map(|window| self.by_window.get(&window).map_or(Value::Null, nested)).collect()
        };
        let ends = self.starts.iter().skip(1).copied().chain([last + 1]);
        let samples = self.starts.iter().zip(ends).map(|(&start, end)| of(start..end));
        Some(if self.starts.is_empty() { of(0..last + 1) } else { samples.collect() })
    }
}

fn nested(tensor: &Received) -> Value {
    let numbers = Vec::from_iter(tensor.values.iter().map(|&value| json!(value)));
    let group =
        |items: Vec<Value>, &size: &usize| items.chunks(size.max(1)).map(Value::from).collect();
    tensor.shape.iter().skip(1).rev().fold(numbers, group).into()
}
