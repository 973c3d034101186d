//! The Compare view.

use crate::explorer::command::Command;
use crate::explorer::scope::Scope;
use crate::explorer::view::View;
use crate::explorer::widgets::Canvas;

/// The Compare view.
#[derive(Default)]
#[non_exhaustive]
pub struct CompareView {}

impl View for CompareView {
    type Action = ();

    fn commands(&self, _: &Scope) -> Vec<Command<()>> {
        Vec::new()
    }

    fn act(&mut self, (): (), _: &mut Scope) {}

    fn draw(&mut self, _: &Scope, canvas: &mut Canvas) {
        canvas.notice("Compare");
    }
}
