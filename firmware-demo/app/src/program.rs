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
