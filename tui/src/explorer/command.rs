//! Commands: one list feeds the keys, the footer and the help, so they cannot drift apart.

use crossterm::event::KeyCode;

/// Where a command is advertised. The help lists them all.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rank {
    /// In the footer at any width.
    Pinned,
    /// In the footer while there is room.
    Footer,
    /// In the footer after the others, on a wide screen.
    Spare,
    /// Only in the help.
    Help,
}

/// Related keys, what each does, and how they are described.
#[derive(Clone, Debug)]
pub struct Command<A> {
    /// The keys as they are shown, such as `↑↓`.
    pub label: &'static str,
    /// A word or two for the footer.
    pub name: &'static str,
    /// A line for the help.
    pub help: &'static str,
    /// Where the command is advertised.
    pub rank: Rank,
    keys: Vec<(KeyCode, A)>,
}

impl<A> Command<A> {
    /// A command for the footer, with no keys yet.
    pub fn new(label: &'static str, name: &'static str, help: &'static str) -> Self {
        Self { label, name, help, rank: Rank::Footer, keys: Vec::new() }
    }

    /// A command on the one character that is its label.
    pub fn letter(label: &'static str, name: &'static str, help: &'static str, action: A) -> Self {
        let key = label.chars().next().map_or(KeyCode::Null, KeyCode::Char);
        Self::new(label, name, help).key(key, action)
    }

    /// `↑` and `↓`, which `k` and `j` also press.
    pub fn vertical(name: &'static str, help: &'static str, up: A, down: A) -> Self {
        Self::new("↑↓", name, help).key(KeyCode::Up, up).key(KeyCode::Down, down)
    }

    /// `←` and `→`, which `h` and `l` also press.
    pub fn horizontal(name: &'static str, help: &'static str, left: A, right: A) -> Self {
        Self::new("←→", name, help).key(KeyCode::Left, left).key(KeyCode::Right, right)
    }

    /// Adds a key.
    pub fn key(mut self, key: KeyCode, action: A) -> Self {
        self.keys.push((key, action));
        self
    }

    /// Adds a character key.
    pub fn char(self, key: char, action: A) -> Self {
        self.key(KeyCode::Char(key), action)
    }

    /// Sets where the command is advertised.
    pub fn rank(self, rank: Rank) -> Self {
        Self { rank, ..self }
    }

    /// The keys that it answers to.
    pub(super) fn keys(&self) -> impl Iterator<Item = KeyCode> {
        self.keys.iter().map(|(key, _)| *key)
    }

    /// The same command with each action wrapped.
    pub(super) fn map<B>(self, wrap: impl Fn(A) -> B) -> Command<B> {
        let Self { label, name, help, rank, keys } = self;
        let keys = keys.into_iter().map(|(key, action)| (key, wrap(action))).collect();
        Command { label, name, help, rank, keys }
    }

    /// The description without the actions, which is all that the footer and the help need.
    pub(super) fn described(self) -> Command<()> {
        self.map(drop)
    }
}

/// The action that `key` stands for.
pub(super) fn lookup<A>(commands: Vec<Command<A>>, key: KeyCode) -> Option<A> {
    let key = match key {
        KeyCode::Char('h') => KeyCode::Left,
        KeyCode::Char('j') => KeyCode::Down,
        KeyCode::Char('k') => KeyCode::Up,
        KeyCode::Char('l') => KeyCode::Right,
        other => other,
    };
    let mut keys = commands.into_iter().flat_map(|command| command.keys);
    keys.find(|(bound, _)| *bound == key).map(|(_, action)| action)
}

/// `index` moved by `step`, and kept below `count`.
pub fn stepped(index: usize, step: isize, count: usize) -> usize {
    index.saturating_add_signed(step).min(count.saturating_sub(1))
}
