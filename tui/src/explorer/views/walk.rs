//! Walking through running text, with the same keys in a long text and in a board's story.

use crossterm::event::KeyCode;
use ratatui::text::Span;

use crate::explorer::command::Command;
use crate::explorer::widgets::Canvas;

/// A move of the selection, or of the lines in view.
#[derive(Clone, Copy, Debug)]
pub enum Walk {
    Token(isize),
    Line { is_below: bool },
    Scroll(isize),
}

impl Walk {
    /// The keys that select a token.
    pub fn arrows(help: &'static str) -> Command<Self> {
        Command::new("←↓↑→", "token", help)
            .key(KeyCode::Left, Self::Token(-1))
            .key(KeyCode::Right, Self::Token(1))
            .key(KeyCode::Up, Self::Line { is_below: false })
            .key(KeyCode::Down, Self::Line { is_below: true })
            .key(KeyCode::Home, Self::Token(isize::MIN))
            .key(KeyCode::End, Self::Token(isize::MAX))
    }

    /// The keys that scroll.
    pub fn pages() -> Command<Self> {
        Command::new("pgup pgdn", "scroll", "Scroll, and leave the selection where it is")
            .key(KeyCode::PageUp, Self::Scroll(-1))
            .key(KeyCode::PageDown, Self::Scroll(1))
    }
}

/// Says on the top edge of a panel that it has more lines above or below those in view.
pub fn mark_more(panel: &mut Canvas, above: bool, below: bool) {
    let arrows = match (above, below) {
        (false, false) => return,
        (true, false) => "↑",
        (false, true) => "↓",
        (true, true) => "↑↓",
    };
    let mark = Span::styled(format!(" more {arrows} "), panel.theme.muted());
    panel.part(0, 0, panel.width().saturating_sub(2), 1).right(0, mark);
}
