//! The latest frames that a board has streamed.

use attnscope_engine::scroll::Scroll;
use attnscope_engine::trace::Trace;

use crate::BoardRun;

/// How many frames are shown.
pub(crate) const SHOWN: usize = 48;

pub(crate) struct Stream {
    scroll: Scroll,
    /// The run of the newest frame.
    newest: Option<BoardRun>,
    /// Which sample that frame belongs to, and how many frames each has, once one has ended.
    sample: (usize, Option<usize>),
}

impl Stream {
    pub fn new() -> Self {
        Self { scroll: Scroll::new(SHOWN), newest: None, sample: (0, None) }
    }

    /// Takes in a whole run, if it is a frame's.
    pub fn add(&mut self, run: &BoardRun) {
        // Frames are numbered through all samples, so a sample starts at the number less the position.
        let Some(start) =
            run.window().zip(run.position()).and_then(|(all, own)| all.checked_sub(own))
        else {
            return;
        };
        let length = self.sample.1.or((start > 0).then_some(start));
        self.sample = (length.map_or(0, |length| start / length), length);
        if let Some(frame) = run.frame() {
            self.scroll.push(frame);
            self.newest = Some(run.clone());
        }
    }

    pub fn trace(&self) -> Option<Trace> {
        let (run, (sample, length)) = (self.newest.as_ref()?, self.sample);
        let heads = Vec::from_iter(run.sizes().iter().map(|[heads, ..]| *heads));
        let samples =
            length.zip(run.place).map_or(1, |(length, place)| place.count as usize / length);
        self.scroll.trace(&run.board.model, &heads, [sample, samples.max(sample + 1)])
    }
}
