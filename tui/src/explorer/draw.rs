//! Laying out the screen.

use std::time::Duration;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::text::Span;

use super::command::Command;
use super::frame::{self, Sentences};
use super::overlays::{Overlay, help};
use super::state::{Caption, Explorer};
use super::view::Tab;
use super::widgets::{Canvas, Hits, bar, waiting, width, wrap};

/// Work that takes less than this goes unmentioned, so that the footer does not flicker.
const NOTICEABLE: Duration = Duration::from_millis(150);
/// From this many lines on, the parts of the screen get a blank line between them.
const ROOMY: usize = 32;
/// Below this many lines, the caption gives way to the view.
const CRAMPED: usize = 14;

/// What a click can land on.
#[derive(Clone, Copy, Debug)]
pub(super) enum Target {
    Key(KeyCode),
    Item(usize),
    Query(usize),
    LookedAt(usize),
    View,
}

/// The lines from `y` on, without the first and the last column.
fn inset<'a>(canvas: &'a mut Canvas, y: usize, height: usize) -> Canvas<'a> {
    canvas.part(1, y, canvas.width().saturating_sub(2), height)
}

impl Explorer {
    /// Draws the screen into an empty buffer of any size.
    pub fn draw(&mut self, buffer: &mut Buffer) {
        let theme = self.theme;
        let canvas = &mut Canvas::new(&theme, buffer);
        self.hits = Hits::default();
        frame::header(&mut inset(canvas, 0, 1), self.scope.as_ref());
        self.draw_tabs(&mut canvas.part(0, 1, usize::MAX, 1));
        let last = canvas.height().saturating_sub(1);
        let gap = usize::from(canvas.height() >= ROOMY);
        self.draw_body(
            &mut canvas.part(0, 2 + gap, usize::MAX, last.saturating_sub(2 + 2 * gap)),
            gap,
        );
        self.draw_overlay(&mut canvas.part(0, 2, usize::MAX, last.saturating_sub(2)));
        self.draw_footer(&mut inset(canvas, last, 1));
    }

    fn draw_tabs(&mut self, canvas: &mut Canvas) {
        let theme = canvas.theme;
        canvas.text(0, 0, &"─".repeat(canvas.width()), theme.faint());
        let Some(scope) = &self.scope else { return };
        let mut x = 1;
        for tab in Tab::ALL.into_iter().filter(|tab| tab.applies(scope)) {
            let (number, title) = match tab == self.tab {
                true => (theme.selected(), theme.selected()),
                false => (theme.accent(), theme.muted()),
            };
            let middle = canvas.text(x, 0, &format!(" {} ", tab.key()), number);
            let end = canvas.text(middle, 0, &format!("{} ", tab.title()), title);
            self.hits.add(canvas.rect(x, 0, end - x, 1), Target::Key(KeyCode::Char(tab.key())));
            x = end;
        }
        if self.waited() > NOTICEABLE {
            canvas.right(0, Span::styled(format!(" {} ", self.spinner()), theme.warning()));
        } else if let Some(index) = self.example_caption().and_then(|caption| caption.example) {
            let place = format!(" {} of {} ", index + 1, super::tour::examples().len());
            let line =
                vec![Span::styled(place, theme.muted()), Span::styled("t ▸ ", theme.accent())];
            let mut rest = canvas.part(x, 0, canvas.width().saturating_sub(x + 1), 1);
            let start = rest.right(0, line);
            self.hits.add(rest.rect(start, 0, usize::MAX, 1), Target::Key(KeyCode::Char('t')));
        }
    }

    /// The example's caption, while the map that it speaks of is on screen.
    fn example_caption(&self) -> Option<&Caption> {
        let focus = self.scope.as_ref()?.focus();
        self.caption.as_ref().filter(|caption| caption.tab == self.tab && caption.focus == focus)
    }

    fn draw_body(&mut self, canvas: &mut Canvas, gap: usize) {
        let Some(scope) = &self.scope else {
            let (what, progress) = self.loader.activity().unwrap_or_default();
            return waiting(canvas, &format!("{} {what}", self.spinner()), progress);
        };
        let view = &self.views[self.tab as usize];
        let columns = canvas.width().saturating_sub(2);
        let mut top = 0;
        if let Some(Overlay::Field(field)) = &self.overlay {
            top = field.height(canvas.width());
            field.draw(&mut canvas.part(0, 0, usize::MAX, top));
        } else if view.is_framed() {
            let sentences = Sentences::new(scope, canvas.theme);
            let heights = sentences.heights(columns, (canvas.height() / 7).max(1));
            let [queries, keys] = sentences.draw(&mut inset(canvas, 0, usize::MAX), heights);
            self.hits.merge(queries, Target::Query);
            self.hits.merge(keys, Target::LookedAt);
            top = heights.0 + heights.1 + gap;
        }

        let caption = self
            .example_caption()
            .map(|caption| caption.text.to_string())
            .or_else(|| view.own_caption(scope));
        let caption = caption
            .or_else(|| view.is_framed().then(|| frame::caption(scope, &frame::notice(scope))));
        let mut bottom = canvas.height();
        if let Some(caption) = caption.filter(|_| canvas.height() >= CRAMPED) {
            let style = if self.example_caption().is_some() {
                canvas.theme.text()
            } else {
                canvas.theme.muted()
            };
            // Lines that were broken for a wider screen flow together.
            let is_wide = caption.lines().any(|line| width(line) > columns);
            let caption = if is_wide { caption.replace('\n', " ") } else { caption };
            bottom -= wrap(&caption, columns).len().clamp(2, 4);
            inset(canvas, bottom, usize::MAX).paragraph(0, &caption, style);
        }

        let mut canvas = canvas.part(0, top, usize::MAX, bottom.saturating_sub(top));
        self.hits.add(canvas.area(), Target::View);
        self.views[self.tab as usize].on_draw(scope, &mut canvas);
    }

    /// The view's commands, and the shell's that it leaves a key to.
    pub(super) fn described(&self) -> [Vec<Command<()>>; 2] {
        let view = &self.views[self.tab as usize];
        let own = self.scope.as_ref().map(|scope| view.described(scope)).unwrap_or_default();
        let taken: Vec<_> = own.iter().flat_map(Command::keys).collect();
        let shell = self.commands().into_iter().map(Command::described);
        [own, shell.filter(|command| !command.keys().all(|key| taken.contains(&key))).collect()]
    }

    fn draw_overlay(&mut self, canvas: &mut Canvas) {
        let [own, shell] = self.described();
        let Some(overlay) = &mut self.overlay else { return };
        self.hits = Hits::default();
        match overlay {
            Overlay::Field(_) => {}
            Overlay::Menu(menu) => {
                canvas.fade();
                self.hits.merge(menu.draw(canvas), Target::Item);
            }
            Overlay::Help { top } => {
                canvas.fade();
                help::draw(canvas, &[(self.tab.title(), own), ("Everywhere", shell)], top);
            }
        }
    }

    fn waited(&self) -> Duration {
        self.busy_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn spinner(&self) -> &'static str {
        ["◐", "◓", "◑", "◒"][self.waited().as_millis() as usize / 150 % 4]
    }

    fn draw_footer(&mut self, canvas: &mut Canvas) {
        let theme = canvas.theme;
        let is_slow = self.waited() > NOTICEABLE;
        let is_typing = matches!(&self.overlay, Some(Overlay::Field(field)) if !field.is_submitted);
        let activity = self.loader.activity().filter(|_| self.scope.is_some() && !is_typing);
        if let Some((what, (done, total))) = activity.filter(|_| is_slow) {
            let spinner = self.spinner();
            let x = canvas.text(0, 0, &format!("{spinner} {what}  "), theme.warning());
            canvas.text(x, 0, &bar(done as f32 / total.max(1) as f32, 20), theme.accent());
            canvas.right(
                0,
                vec![Span::styled("esc", theme.accent()), Span::styled(" cancel", theme.muted())],
            );
        } else if let Some(message) = &self.message {
            canvas.line(0, 0, Span::styled(message, theme.warning()));
        } else {
            let commands = match &self.overlay {
                Some(overlay) => overlay.commands().into_iter().map(Command::described).collect(),
                None => self.described().concat(),
            };
            self.hits.merge(frame::footer(canvas, &commands), Target::Key);
        }
    }
}
