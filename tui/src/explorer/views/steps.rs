//! The Steps view.

use crate::explorer::command::Command;
use crate::explorer::scope::Scope;
use crate::explorer::view::View;
use crate::explorer::widgets::Canvas;

/// The Steps view.
#[derive(Default)]
#[non_exhaustive]
pub struct StepsView {}

impl View for StepsView {
    type Action = ();

    fn commands(&self, _: &Scope) -> Vec<Command<()>> {
        Vec::new()
    }

    fn act(&mut self, (): (), _: &mut Scope) {}

    fn draw(&mut self, _: &Scope, canvas: &mut Canvas) {
        canvas.notice("Steps");
    }
}

pub mod worked {
    //! The worked sums of the tour.

    /// A worked sum.
    pub struct Sum {
        /// Its name in the list of examples.
        pub title: &'static str,
        /// What to notice, in two lines.
        pub caption: &'static str,
        /// Builds it.
        pub trace: fn() -> anyhow::Result<crate::trace::Trace>,
    }

    /// The worked sums, in the order of the tour.
    pub const SUMS: [Sum; 0] = [];
}
