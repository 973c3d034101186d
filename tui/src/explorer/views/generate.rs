//! The Generate view.

use crate::explorer::command::Command;
use crate::explorer::scope::Scope;
use crate::explorer::view::View;
use crate::explorer::widgets::Canvas;

/// The Generate view.
#[derive(Default)]
#[non_exhaustive]
pub struct GenerateView {}

impl View for GenerateView {
    type Action = ();

    fn commands(&self, _: &Scope) -> Vec<Command<()>> {
        Vec::new()
    }

    fn act(&mut self, (): (), _: &mut Scope) {}

    fn draw(&mut self, _: &Scope, canvas: &mut Canvas) {
        canvas.notice("Generate");
    }
}
