//! From the terminal's events to actions.

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind,
};
use ratatui::layout::Position;

use super::command::lookup;
use super::overlays::Overlay;
use super::paste::is_chord;
use super::scope::Scope;
use super::state::Explorer;
use super::target::Target;

impl Explorer {
    /// Takes one event, and says whether the screen may have changed.
    pub fn handle(&mut self, event: &Event) -> bool {
        match event {
            // Windows reports releases too, which would make every key act twice.
            Event::Key(key) if key.is_release() => return false,
            Event::Key(key) => self.on_key(*key),
            Event::Mouse(mouse) if mouse.kind == MouseEventKind::Moved => return false,
            Event::Mouse(mouse) => self.on_mouse(*mouse),
            Event::Paste(text) => self.on_paste(text),
            Event::Resize(..) => {}
            Event::FocusGained | Event::FocusLost => return false,
        }
        self.grant_wishes();
        true
    }

    fn on_key(&mut self, key: KeyEvent) {
        match (&self.overlay, key.code) {
            (_, KeyCode::Char('c')) if key.modifiers == KeyModifiers::CONTROL => {
                self.has_quit = true
            }
            (Some(Overlay::Field(_)), _) => self.type_key(key),
            (_, KeyCode::Char(_)) if is_chord(key) => {}
            (_, code) => self.press(code),
        }
    }

    /// Offers a key to the overlay, or else to the view and then the shell.
    fn press(&mut self, key: KeyCode) {
        self.message = None;
        if let Some(overlay) = &self.overlay {
            if let Some(action) = lookup(overlay.commands(), key) {
                self.act_on_overlay(action);
            }
            return;
        }
        let view = &mut self.views[self.tab as usize];
        if !self.scope.as_mut().is_some_and(|scope| view.on_key(key, scope))
            && let Some(action) = lookup(self.commands(), key)
        {
            self.act(action);
        }
    }

    fn on_mouse(&mut self, mouse: MouseEvent) {
        let position = Position::new(mouse.column, mouse.row);
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.click(position),
            MouseEventKind::ScrollUp => self.press(KeyCode::Up),
            MouseEventKind::ScrollDown => self.press(KeyCode::Down),
            MouseEventKind::ScrollLeft => self.press(KeyCode::Left),
            MouseEventKind::ScrollRight => self.press(KeyCode::Right),
            _ => {}
        }
    }

    fn click(&mut self, position: Position) {
        self.message = None;
        match (self.hits.at(position), &mut self.scope) {
            (Some(Target::Key(key)), _) => self.press(key),
            (Some(Target::Item(index)), _) => self.choose(index),
            (Some(Target::Query(token)), Some(scope)) => scope.query = token,
            (Some(Target::LookedAt(token)), Some(scope)) => scope.key = token,
            (Some(Target::View), Some(scope)) => {
                self.views[self.tab as usize].on_click(position, scope)
            }
            _ => {}
        }
    }

    /// A paste outside any field starts a new text, which Enter accepts and Esc takes back.
    fn on_paste(&mut self, text: &str) {
        if self.overlay.is_none() && self.scope.as_ref().is_some_and(Scope::has_text) {
            self.edit_text();
            self.type_key(KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL));
        }
        self.paste(text);
    }
}
