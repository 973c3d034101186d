//! A box with a few lines of text, a list to choose from, or both.

use std::path::PathBuf;
use std::sync::Arc;

use attnscope_engine::catalog::{self, ALIASES};
use attnscope_engine::text::safe;
use ratatui::layout::Constraint::Length;
use ratatui::layout::Margin;
use ratatui::text::Span;

use crate::explorer::command::stepped;
use crate::explorer::destination::Destination;
use crate::explorer::loader::alias;
use crate::explorer::saving::Export;
use crate::explorer::tour;
use crate::explorer::widgets::{Canvas, Hits, clip, scrolled, width, wrap};

pub(in crate::explorer) enum Choice {
    Model(&'static str),
    OtherModel,
    /// A stop of the tour, and the way in which the tour is being walked.
    Stop(usize, isize),
    Download(Box<Destination>),
    Replace(Arc<Export>, PathBuf),
    /// An item of the view's own menu, by its index.
    OfView(usize),
    Nothing,
}

pub(in crate::explorer) struct Item {
    /// The heading of the items from this one on, if it is the first of them.
    group: &'static str,
    label: String,
    detail: String,
    /// At the right edge: what choosing it costs.
    cost: String,
    /// Shown under the list while it is selected.
    about: String,
    pub choice: Choice,
}

impl Item {
    fn new(label: &str, choice: Choice) -> Self {
        let none = String::new;
        Self {
            group: "",
            label: label.to_owned(),
            detail: none(),
            cost: none(),
            about: none(),
            choice,
        }
    }
}

pub(in crate::explorer) struct Menu {
    title: &'static str,
    text: String,
    pub items: Vec<Item>,
    pub selected: usize,
    top: usize,
}

/// The size of the download that `model` needs, if it needs one.
fn cost(model: &str) -> String {
    let missing = alias(model).filter(|alias| !catalog::is_cached(alias.name));
    missing.map_or_else(String::new, |alias| format!("↓ {} MB", alias.megabytes))
}

impl Menu {
    fn new(title: &'static str, text: String, items: Vec<Item>, selected: usize) -> Self {
        Self { title, text, items, selected, top: 0 }
    }

    pub fn models(in_use: &str) -> Self {
        let known = ALIASES.iter().map(|alias| Item {
            detail: alias.blurb.to_owned(),
            cost: if alias.name == in_use { "in use".to_owned() } else { cost(alias.name) },
            ..Item::new(alias.name, Choice::Model(alias.name))
        });
        let detail = "Any supported model, by hub id or folder".to_owned();
        let other = Item { detail, ..Item::new("other…", Choice::OtherModel) };
        let selected = ALIASES.iter().position(|alias| alias.name == in_use).unwrap_or(0);
        Self::new("models", String::new(), known.chain([other]).collect(), selected)
    }

    pub fn tour(current: Option<usize>) -> Self {
        let all = tour::stops();
        let items = all.iter().enumerate().map(|(index, stop)| {
            let is_first = index == 0 || all[index - 1].chapter != stop.chapter;
            Item {
                group: if is_first { stop.chapter } else { "" },
                detail: stop.place(),
                cost: stop.model().filter(|_| is_first).map(cost).unwrap_or_default(),
                about: stop.caption.to_owned(),
                ..Item::new(stop.title, Choice::Stop(index, 1))
            }
        });
        Self::new("tour", String::new(), items.collect(), current.unwrap_or(0))
    }

    /// `skip` is where the tour goes on without this model, and in which direction.
    pub fn download(name: &str, destination: Destination, skip: Option<(usize, isize)>) -> Self {
        let what = match alias(name) {
            Some(alias) => format!("{} ({} MB)", alias.id, alias.megabytes),
            None => safe(name).into_owned(),
        };
        let text = format!(
            "This needs {what} from huggingface.co. It is downloaded once, into the Hugging Face \
             cache, and opens without a network from then on."
        );
        let download = Item::new("Download it", Choice::Download(Box::new(destination)));
        let decline = skip.map_or(Item::new("Not now", Choice::Nothing), |(index, step)| Item {
            detail: format!("skip to the chapter “{}”", tour::stops()[index].chapter),
            ..Item::new("Not now", Choice::Stop(index, step))
        });
        Self::new("download", text, vec![download, decline], 0)
    }

    pub fn replace(export: Arc<Export>, path: PathBuf) -> Self {
        let text = format!("{} exists already.", safe(&path.to_string_lossy()));
        let items = vec![
            Item::new("Keep it", Choice::Nothing),
            Item::new("Replace it", Choice::Replace(export, path)),
        ];
        Self::new("export", text, items, 0)
    }

    pub fn of_view(title: &'static str, items: Vec<(String, String)>) -> Self {
        let item = |(index, (label, detail)): (usize, (String, String))| Item {
            detail,
            ..Item::new(&clip(&label, 40), Choice::OfView(index))
        };
        Self::new(title, String::new(), items.into_iter().enumerate().map(item).collect(), 0)
    }

    pub fn failure(message: String) -> Self {
        Self::new("that did not work", message, Vec::new(), 0)
    }

    pub fn step(&mut self, step: isize) {
        self.selected = stepped(self.selected, step, self.items.len());
    }

    /// Draws it in the middle of the canvas, and returns where each item is.
    pub fn draw(&mut self, canvas: &mut Canvas) -> Hits<usize> {
        let theme = canvas.theme;
        let columns = canvas.width().min(if self.text.is_empty() { 84 } else { 64 });
        let inside = columns.saturating_sub(4);
        let gap = usize::from(!self.items.is_empty() && !self.text.is_empty());
        let text = wrap(&self.text, inside).len() + gap;
        let about =
            self.items.iter().map(|item| wrap(&item.about, inside).len()).max().unwrap_or(0);
        let about = if about > 0 { about + 1 } else { 0 };
        let lines = (text + self.items.len() + about + 2).min(canvas.height());
        let area = canvas.area().centered(Length(columns as u16), Length(lines as u16));
        canvas.within(area.outer(Margin::new(2, 0))).clear();

        let visible = lines.saturating_sub(text + about + 2);
        self.top = scrolled(self.top, self.selected, visible, self.items.len());
        let place = format!("{} of {}", self.selected + 1, self.items.len());
        let foot =
            Span::styled(if visible < self.items.len() { &place } else { "" }, theme.muted());
        let style = if self.items.is_empty() { theme.error().bold() } else { theme.accent() };
        let mut canvas = canvas.panel(area, Span::styled(self.title, style), foot);
        canvas.paragraph(0, &self.text, theme.text());
        if let Some(item) = self.items.get(self.selected) {
            canvas.paragraph(text + visible + 1, &item.about, theme.muted());
        }
        self.draw_items(&mut canvas.part(0, text, inside, visible))
    }

    fn draw_items(&self, canvas: &mut Canvas) -> Hits<usize> {
        let theme = canvas.theme;
        let labels = self.items.iter().map(|item| width(&item.label)).max().unwrap_or(0);
        let groups = self.items.iter().map(|item| width(item.group)).max().unwrap_or(0);
        let left = groups + usize::from(groups > 0);
        let mut hits = Hits::default();
        for (y, (index, item)) in self.items.iter().enumerate().skip(self.top).enumerate() {
            let selected = index == self.selected;
            let end = canvas.right(y, Span::styled(&item.cost, theme.warning()));
            let (marker, style) =
                if selected { ("▸", theme.accent()) } else { (" ", theme.text()) };
            canvas.text(0, y, item.group, theme.strong());
            canvas.text(left, y, &format!("{marker} {}", item.label), style);
            let detail = clip(&item.detail, end.saturating_sub(left + labels + 5));
            canvas.text(
                left + labels + 4,
                y,
                &detail,
                if selected { theme.text() } else { theme.muted() },
            );
            hits.add(canvas.rect(0, y, usize::MAX, 1), index);
        }
        hits
    }
}
