//! Drives the explorer without a terminal, for the tests of the shell and of every view.

use std::fmt::Write;

use attnscope_engine::Request;
use attnscope_engine::trace::Lens;
use crossterm::event::{Event, KeyCode, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};

use super::print::runs;
use super::scope::Scope;
use super::theme::{Depth, Theme};
use super::widgets::width;
use super::{Explorer, Source, Start};

/// An explorer that finishes its background work after every event.
pub struct Rig {
    pub explorer: Explorer,
    size: (u16, u16),
}

impl Rig {
    /// On `source` at 80×24, in 256 colours, which rounding errors seldom change.
    pub fn new(source: Source) -> Self {
        let start = Start {
            flags: Default::default(),
            source,
            kind: None,
            layer: None,
            head: None,
            lens: Lens::default(),
            remark: None,
        };
        Self::around(Explorer::new(start, Theme::dark(Depth::Indexed)))
    }

    pub fn around(explorer: Explorer) -> Self {
        let mut rig = Self { explorer, size: (80, 24) };
        rig.resize(80, 24);
        rig
    }

    /// On the built-in model and the scalar back end, which every machine has. An empty text opens
    /// the first example.
    pub fn builtin(text: &str) -> Self {
        let mut request = Request::new(text);
        request.compute.backend = Some(attnscope_kernel::Backend::SCALAR);
        Self::new(Source::Model { name: None, request })
    }

    /// On a copy of the built-in model that takes long texts and has a chat template.
    pub fn roomy(request: Request) -> (Self, tempfile::TempDir) {
        let (from, folder) = (
            concat!(env!("CARGO_MANIFEST_DIR"), "/../model/builtin"),
            tempfile::tempdir().unwrap(),
        );
        let read = |name| std::fs::read(format!("{from}/{name}")).unwrap();
        let mut config: serde_json::Value = serde_json::from_slice(&read("config.json")).unwrap();
        config["max_position_embeddings"] = 2048.into();
        for (name, bytes) in [
            ("config.json", config.to_string().into()),
            ("model.safetensors", read("model.safetensors")),
            ("tokenizer.json", read("tokenizer.json")),
            ("chat_template.jinja", "[BOS] {{ messages[0].content }} the".into()),
        ] {
            std::fs::write(folder.path().join(name), bytes).unwrap();
        }
        let name = Some(folder.path().to_str().unwrap().to_owned());
        (Self::new(Source::Model { name, request }), folder)
    }

    pub fn scope(&self) -> &Scope {
        self.explorer.scope.as_ref().expect("a trace is loaded")
    }

    pub fn event(&mut self, event: Event) -> &mut Self {
        self.explorer.handle(&event);
        self.explorer.settle().unwrap();
        self.buffer();
        self
    }

    pub fn resize(&mut self, columns: u16, lines: u16) -> &mut Self {
        self.size = (columns, lines);
        self.event(Event::Resize(columns, lines))
    }

    /// Presses keys separated by spaces: characters, or names such as `Down`, `Enter` and `Space`.
    pub fn keys(&mut self, keys: &str) -> &mut Self {
        use KeyCode::*;
        let named =
            [Up, Down, Left, Right, Enter, Esc, Tab, Home, End, PageUp, PageDown, Backspace];
        for name in keys.split_whitespace() {
            let key = match name.parse() {
                Ok(c) => Char(c),
                Err(_) if name == "Space" => Char(' '),
                Err(_) => named.into_iter().find(|key| format!("{key:?}") == name).expect(name),
            };
            self.event(Event::Key(key.into()));
        }
        self
    }

    /// Replaces the text of the open field, and presses Enter.
    pub fn enter(&mut self, text: &str) -> &mut Self {
        let clear = crossterm::event::KeyEvent::new(KeyCode::Char('u'), KeyModifiers::CONTROL);
        self.event(Event::Key(clear)).event(Event::Paste(text.to_owned())).keys("Enter")
    }

    /// What the export key writes to a file of this name.
    pub fn exported(&mut self, name: &str) -> String {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(name);
        self.keys("o").enter(path.to_str().unwrap());
        std::fs::read_to_string(path).unwrap()
    }

    /// Fails, showing the screen, if `text` is on it.
    #[track_caller]
    pub fn lacks(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(!screen.contains(text), "{text:?} is in\n{screen}");
        self
    }

    /// Presses a key, and takes one turn without waiting for the work that it starts.
    pub fn press(&mut self, key: KeyCode) -> &mut Self {
        self.explorer.handle(&Event::Key(key.into()));
        self.explorer.sync().unwrap();
        self
    }

    /// Clicks where `text` first stands on the screen.
    pub fn click(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        let found = screen
            .lines()
            .enumerate()
            .find_map(|(y, line)| Some((width(&line[..line.find(text)?]), y)));
        let (x, y) = found.unwrap_or_else(|| panic!("no {text:?} in\n{screen}"));
        let (kind, modifiers) = (MouseEventKind::Down(MouseButton::Left), KeyModifiers::NONE);
        self.event(Event::Mouse(MouseEvent { kind, column: x as u16, row: y as u16, modifiers }))
    }

    pub fn buffer(&mut self) -> Buffer {
        let mut buffer = Buffer::empty(Rect::new(0, 0, self.size.0, self.size.1));
        self.explorer.draw(&mut buffer);
        buffer
    }

    /// The screen's text.
    pub fn text(&mut self) -> String {
        let line =
            |runs: Vec<(Style, String)>| runs.into_iter().map(|(_, text)| text).collect::<String>();
        runs(&self.buffer()).map(|runs| line(runs).trim_end().to_owned() + "\n").collect()
    }

    /// Fails, showing the screen, unless `text` is on it.
    #[track_caller]
    pub fn shows(&mut self, text: &str) -> &mut Self {
        let screen = self.text();
        assert!(screen.contains(text), "no {text:?} in\n{screen}");
        self
    }

    /// The screen's text, then the same screen with a letter for each style, then the styles.
    pub fn snapshot(&mut self) -> String {
        let letter = |index: usize| {
            (' '..=' ').chain('a'..='z').chain('A'..='Z').chain('α'..).nth(index).unwrap()
        };
        let mut styles = vec![Style::new()];
        let mut snapshot = self.text();
        for line in runs(&self.buffer()) {
            snapshot.push_str("\n|");
            for (style, text) in line {
                if !styles.contains(&style) {
                    styles.push(style);
                }
                let index = styles.iter().position(|known| *known == style).unwrap();
                snapshot.extend(std::iter::repeat_n(letter(index), width(&text)));
            }
        }
        snapshot.push('\n');
        for (index, style) in styles.iter().enumerate().skip(1) {
            let [fg, bg] = [style.fg, style.bg].map(|colour| colour.unwrap_or(Color::Reset));
            write!(snapshot, "\n{}: {fg} on {bg}, {:?}", letter(index), style.add_modifier)
                .unwrap();
        }
        snapshot
    }

    /// Draws the present state at tiny, odd and large sizes. Any of them may panic, and none must.
    pub fn survives_any_size(&mut self) -> &mut Self {
        let size = self.size;
        for columns in [0, 1, 2, 3, 5, 8, 13, 21, 40, 57, 79, 251] {
            for lines in [0, 1, 2, 3, 4, 5, 6, 7, 9, 13, 18, 33, 70] {
                self.size = (columns, lines);
                self.buffer();
            }
        }
        self.resize(size.0, size.1)
    }
}
