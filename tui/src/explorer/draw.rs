//! Laying out the screen.

use std::time::Duration;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::style::Style;
use ratatui::text::Span;

use super::command::{Command, Rank};
use super::frame::{self, Sentences};
use super::live::Live;
use super::overlays::{Overlay, help};
use super::scope::{Form, Scope};
use super::signal;
use super::state::{Caption, Explorer, Subject};
use super::tab::Tab;
use super::target::Target;
use super::theme::Theme;
use super::tour;
use super::widgets::{Canvas, Hits, bar, waiting, width, wrap};

/// Work that takes less than this goes unmentioned, so that the footer does not flicker.
const NOTICEABLE: Duration = Duration::from_millis(150);
/// From this many lines on, the parts of the screen get a blank line between them.
const ROOMY: usize = 32;
/// Below this many lines, the caption gives way to the view.
const CRAMPED: usize = 14;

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
        let board = self.live.as_ref().map(Live::board);
        let is_pooled = self.tab == Tab::Map && self.scope.as_ref().is_some_and(Scope::pools_heads);
        frame::header(&mut inset(canvas, 0, 1), self.scope.as_ref(), board, is_pooled);
        self.draw_tabs(&mut canvas.part(0, 1, usize::MAX, 1));
        let last = canvas.height().saturating_sub(1);
        let gap = usize::from(canvas.height() >= ROOMY);
        let mut bottom = last.saturating_sub(gap);
        if let Some(live) = &self.live {
            bottom = bottom.saturating_sub(1);
            live.draw_status(&mut inset(canvas, bottom, 1));
        }
        self.draw_body(
            &mut canvas.part(0, 2 + gap, usize::MAX, bottom.saturating_sub(2 + gap)),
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
        for tab in Tab::ALL.into_iter().filter(|tab| scope.offers(*tab)) {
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
        } else if let Some(index) = self.stop.filter(|_| scope.is_touring) {
            let place = format!(" {} ", tour::place(index));
            let line =
                vec![Span::styled(place, theme.muted()), Span::styled("t ▸ ", theme.accent())];
            let mut rest = canvas.part(x, 0, canvas.width().saturating_sub(x + 1), 1);
            let start = rest.right(0, line);
            self.hits.add(rest.rect(start, 0, usize::MAX, 1), Target::Key(KeyCode::Char('t')));
        }
    }

    /// The stop's caption, while the numbers that it speaks of are on screen.
    pub(super) fn stop_caption(&self) -> Option<&Caption> {
        let (scope, page) = (self.scope.as_ref()?, self.views[self.tab as usize].own_page());
        let caption = self.caption.as_ref().filter(|it| it.page.is_none() || it.page == page);
        caption.filter(|it| it.tab == self.tab && it.subject == Subject::of(scope, self.tab))
    }

    fn draw_body(&mut self, canvas: &mut Canvas, gap: usize) {
        let top = self.draw_text(canvas, gap);
        if self.scope.is_none() {
            return self.draw_wait(&mut canvas.below(top));
        }
        let bottom = canvas.height() - self.draw_caption(canvas);
        let mut canvas = canvas.part(0, top, usize::MAX, bottom.saturating_sub(top));
        self.hits.add(canvas.area(), Target::View);
        if let Some(scope) = &self.scope {
            self.views[self.tab as usize].on_draw(scope, &mut canvas);
        }
    }

    /// Draws the field being typed in, or else the sentence, and returns the lines that it took.
    fn draw_text(&mut self, canvas: &mut Canvas, gap: usize) -> usize {
        if let Some(Overlay::Field(field)) = &self.overlay {
            let height = field.height(canvas.width());
            field.draw(&mut canvas.part(0, 0, usize::MAX, height));
            return height;
        }
        let is_framed = self.views[self.tab as usize].is_framed();
        let Some(scope) = self.scope.as_ref().filter(|_| is_framed) else { return 0 };
        match scope.timeline() {
            _ if scope.photo().is_some() && !scope.attention().crosses() => return 0,
            _ if self.tab == Tab::Map && matches!(scope.form(), Form::Text | Form::Story) => {
                return 0;
            }
            // The Map has the signal above its own columns.
            Some(_) if self.tab == Tab::Map => return 0,
            Some(signal) => {
                let height = signal::height(signal, canvas.height() / 8) + 1;
                let tokens = signal::strip(&mut inset(canvas, 0, height), scope, signal);
                self.hits.merge(tokens, Target::Query);
                return height + gap;
            }
            None => {}
        }
        let sentences = Sentences::new(scope, canvas.theme);
        let heights =
            sentences.heights(canvas.width().saturating_sub(2), (canvas.height() / 7).max(1));
        let [queries, keys] = sentences.draw(&mut inset(canvas, 0, usize::MAX), heights);
        self.hits.merge(queries, Target::Query);
        self.hits.merge(keys, Target::LookedAt);
        heights.0 + heights.1 + gap
    }

    /// What stands in for a view until the first trace is there.
    fn draw_wait(&self, canvas: &mut Canvas) {
        match (&self.live, self.loader.activity()) {
            (Some(live), _) => {
                let report = live.report(canvas.theme).map(|(text, _)| text);
                canvas.notice(report.as_deref().unwrap_or("Waiting for the first token."));
            }
            (None, Some((what, progress))) => {
                waiting(canvas, &format!("{} {what}", self.spinner()), progress)
            }
            (None, None) => {}
        }
    }

    /// The most pressing thing to say beneath the view.
    fn caption(&self, theme: &Theme) -> Option<(String, Style)> {
        let (scope, view) = (self.scope.as_ref()?, &self.views[self.tab as usize]);
        let report = self.live.as_ref().and_then(|live| live.report(theme));
        let stop = || Some((self.stop_caption()?.text.to_string(), theme.text()));
        let usual = || view.is_framed().then(|| frame::caption(scope, &frame::notice(scope)));
        report
            .or_else(stop)
            .or_else(|| Some((view.own_caption(scope).or_else(usual)?, theme.muted())))
    }

    /// Draws the caption at the bottom, and returns the lines that it took.
    fn draw_caption(&self, canvas: &mut Canvas) -> usize {
        let caption = self.caption(canvas.theme).filter(|_| canvas.height() >= CRAMPED);
        let Some((text, style)) = caption else { return 0 };
        // Lines that were broken for a wider screen flow together.
        let columns = canvas.width().saturating_sub(2);
        let is_wide = text.lines().any(|line| width(line) > columns);
        let text = if is_wide { text.replace('\n', " ") } else { text };
        // Two lines are kept even for one, so that the view does not jump. A board's status is one.
        let lines = wrap(&text, columns).len().clamp(2 - usize::from(self.live.is_some()), 4);
        inset(canvas, canvas.height() - lines, lines).paragraph(0, &text, style);
        lines
    }

    /// The view's commands, and the shell's that it leaves a key to.
    pub(super) fn described(&self) -> [Vec<Command<()>>; 2] {
        let view = &self.views[self.tab as usize];
        let mut own = self.scope.as_ref().map(|scope| view.described(scope)).unwrap_or_default();
        if self.stop_caption().is_some() {
            own.iter_mut().skip(2).for_each(|command| command.rank = Rank::Help);
        }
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
