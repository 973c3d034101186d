//! Sends a board one window after another, slowly enough to watch.

use std::sync::Arc;
use std::time::{Duration, Instant};

use attnscope_wire::Detail;

use crate::{Question, Session, Windows};

/// How long a window stays on the screen.
const PAUSE: Duration = Duration::from_secs(1);
/// How long a stream waits between frames, so that it scrolls at a pace that can be followed.
const FRAME_PAUSE: Duration = Duration::from_millis(60);
/// After this long without a frame, a run's End is taken to be lost.
const PATIENCE: Duration = Duration::from_secs(15);

pub(crate) struct Playlist {
    windows: Arc<Windows>,
    /// The window to send when the board is free, and the screen has been still for long enough.
    next: Option<usize>,
    /// When the picture last grew.
    changed: Instant,
}

impl Playlist {
    pub fn start(windows: Arc<Windows>, session: &mut Session) -> Self {
        let playlist = Playlist { windows, next: Some(1), changed: Instant::now() };
        playlist.send(session, 0, Detail::Attention);
        playlist
    }

    /// Sends this window, and no more after it.
    pub fn stay_on(&mut self, index: usize, session: &mut Session) {
        self.next = None;
        self.send(session, index, Detail::Attention);
    }

    /// Moves on if it is time to. It stays on the first window that differs from what is expected.
    pub fn advance(&mut self, session: &mut Session, has_grown: bool) {
        if has_grown {
            self.changed = Instant::now();
        }
        let pause = if self.windows.frames.is_some() { FRAME_PAUSE } else { PAUSE };
        let rest = if session.open_run().is_some() { PATIENCE } else { pause };
        if let Some(index) = session.take_suspect() {
            self.next = None;
            self.send(session, index, Detail::Stages);
        } else if !session.is_asking()
            && self.changed.elapsed() >= rest
            && let Some(index) = self.next
        {
            self.next = Some(index + 1).filter(|&next| next < self.windows.count());
            self.send(session, index, Detail::Attention);
        }
    }

    fn send(&self, session: &mut Session, index: usize, detail: Detail) {
        if index < self.windows.count() {
            session.ask(Question::Window(Arc::clone(&self.windows), index, detail));
        }
    }
}
