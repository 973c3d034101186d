//! What the demo's loop asks of the model that it runs.

use attnscope_wire::{Description, WindowPiece};

use crate::Board;
use crate::problem::Problem;
use crate::report::{Audience, Reporter};

/// A model and its memory.
pub trait Program {
    /// What the explorer is told about it.
    fn description(&self, board: &'static str) -> Description<'_>;

    /// Prints its part of the banner.
    fn introduce(&self, reporter: &mut Reporter<impl Board>);

    /// The layer and head that a monitor shows until it is told otherwise.
    fn first_head(&self) -> (usize, usize);

    /// Whether it can take input now. If not, input waits in its queue.
    fn is_listening(&self, audience: Audience) -> bool;

    /// Whether a run is under way.
    fn is_running(&self) -> bool;

    /// Ends the run under way, if there is one.
    fn stop(&mut self, reporter: &mut Reporter<impl Board>);

    /// Starts a run over a person's `text`, in place of any other.
    fn take_text(
        &mut self,
        text: &[u8],
        request: u16,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(), Problem>;

    /// Keeps a piece of a window, and says whether that is now whole.
    fn take_window(&mut self, piece: &WindowPiece<'_>) -> Result<bool, Problem>;

    /// Takes the run one step on, or starts one. Gives the microseconds to rest afterwards.
    fn compute(&mut self, reporter: &mut Reporter<impl Board>) -> u64;
}

/// Firmware lends the demo its program. Each move of one would leave a copy on the stack.
impl<P: Program> Program for &mut P {
    fn description(&self, board: &'static str) -> Description<'_> {
        P::description(self, board)
    }

    fn introduce(&self, reporter: &mut Reporter<impl Board>) {
        P::introduce(self, reporter);
    }

    fn first_head(&self) -> (usize, usize) {
        P::first_head(self)
    }

    fn is_listening(&self, audience: Audience) -> bool {
        P::is_listening(self, audience)
    }

    fn is_running(&self) -> bool {
        P::is_running(self)
    }

    fn stop(&mut self, reporter: &mut Reporter<impl Board>) {
        P::stop(self, reporter);
    }

    fn take_text(
        &mut self,
        text: &[u8],
        request: u16,
        reporter: &mut Reporter<impl Board>,
    ) -> Result<(), Problem> {
        P::take_text(self, text, request, reporter)
    }

    fn take_window(&mut self, piece: &WindowPiece<'_>) -> Result<bool, Problem> {
        P::take_window(self, piece)
    }

    fn compute(&mut self, reporter: &mut Reporter<impl Board>) -> u64 {
        P::compute(self, reporter)
    }
}
