//! A session on its own thread, so that the screen never waits for the line.

use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use attnscope_engine::text::safe;
use attnscope_engine::trace::Trace;

use crate::playlist::Playlist;
use crate::{Event, Link, Question, Session, Status, Verdict, Windows};

/// An emulator sends far more often than a screen is worth redrawing.
const PUBLISH_EVERY: Duration = Duration::from_millis(25);

/// The state of a stream at one moment.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The newest sequence, as far as it has come. Lost rows are missing in it.
    pub trace: Option<Arc<Trace>>,
    /// Changes with each new sequence.
    pub sequence: u64,
    /// Whether the sequence is over.
    pub finished: bool,
    /// Whether the sequence answers a prompt.
    pub prompted: bool,
    /// The board and the health of its stream.
    pub status: Status,
}

/// How the latest whole run compared with what was expected. It outlasts its [`Feed`].
#[derive(Clone, Debug, Default)]
pub struct LatestVerdict(Arc<Mutex<Option<Verdict>>>);

impl LatestVerdict {
    /// The verdict, if a run has been compared.
    pub fn get(&self) -> Option<Verdict> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, verdict: Option<Verdict>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = verdict;
    }
}

/// What the explorer can ask for.
enum Order {
    Prompt(String),
    Window(usize),
}

/// The explorer's end of a session. Dropping it ends the session, and any QEMU with it.
pub struct Feed {
    newest: Arc<Mutex<Option<Snapshot>>>,
    verdict: LatestVerdict,
    /// Closing this is what tells the thread to stop.
    orders: Option<mpsc::Sender<Order>>,
    has_windows: bool,
    thread: Option<JoinHandle<()>>,
}

impl Feed {
    /// Moves `session` to a thread, which sends the board any `windows` one after another.
    pub fn spawn(mut session: Session, windows: Option<Arc<Windows>>) -> Self {
        let has_windows = windows.as_ref().is_some_and(|windows| windows.frames.is_none());
        let playlist = windows.map(|windows| Playlist::start(windows, &mut session));
        let (orders, inbox) = mpsc::channel();
        let (newest, verdict) = (Arc::default(), LatestVerdict::default());
        let worker = Worker {
            session,
            playlist,
            snapshot: Snapshot::default(),
            newest: Arc::clone(&newest),
            verdict: verdict.clone(),
        };
        let thread = thread::spawn(move || worker.run(&inbox));
        Feed { newest, verdict, orders: Some(orders), has_windows, thread: Some(thread) }
    }

    /// Where the latest verdict can be read, even after the feed has gone.
    pub fn verdict(&self) -> LatestVerdict {
        self.verdict.clone()
    }

    /// The newest state, if it has changed since the last call. It does not wait.
    pub fn poll(&mut self) -> Option<Snapshot> {
        self.newest.lock().unwrap_or_else(PoisonError::into_inner).take()
    }

    /// Sends the board a prompt. If the board refuses it, [`Status::last_error`] says why.
    pub fn send_prompt(&self, text: &str) -> Result<()> {
        Session::check_prompt(text)?;
        self.order(Order::Prompt(text.to_owned()))
    }

    /// Has the board run one of the windows, and stay on it.
    pub fn show_window(&self, index: usize) -> Result<()> {
        ensure!(
            self.has_windows,
            "a recording or a stream has only what was played; {{ and }} step through that"
        );
        self.order(Order::Window(index))
    }

    fn order(&self, order: Order) -> Result<()> {
        let sent = self.orders.as_ref().and_then(|orders| orders.send(order).ok());
        sent.context("the stream is over, so there is no board to ask")
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.orders = None;
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
    }
}

struct Worker {
    session: Session,
    playlist: Option<Playlist>,
    snapshot: Snapshot,
    verdict: LatestVerdict,
    newest: Arc<Mutex<Option<Snapshot>>>,
}

impl Worker {
    fn run(mut self, inbox: &mpsc::Receiver<Order>) {
        if let Err(error) = self.follow(inbox) {
            self.refresh_trace();
            self.snapshot.status.link = Link::Unplugged(safe(&format!("{error:#}")).into_owned());
            self.publish();
        }
    }

    fn follow(&mut self, inbox: &mpsc::Receiver<Order>) -> Result<()> {
        let (mut published, mut grown) = (Instant::now(), false);
        loop {
            match inbox.try_recv() {
                Ok(Order::Prompt(text)) => drop(self.session.ask(Question::Prompt(text))),
                Ok(Order::Window(index)) => {
                    self.playlist
                        .iter_mut()
                        .for_each(|list| list.stay_on(index, &mut self.session));
                }
                Err(mpsc::TryRecvError::Empty) => {}
                Err(mpsc::TryRecvError::Disconnected) => return Ok(()),
            }
            let progressed = self.session.step()? == Some(Event::Progress);
            grown |= progressed;
            if let Some(playlist) = &mut self.playlist {
                playlist.advance(&mut self.session, progressed);
            }
            let is_over = self.session.status().link == Link::Ended;
            // The last state of a run is never skipped, though the next may follow at once.
            let is_final =
                is_over || (progressed && self.session.run().is_some_and(|run| run.has_ended()));
            if is_final {
                self.session.compare_with_pc();
            }
            let changed = grown || *self.session.status() != self.snapshot.status;
            if is_final || (changed && published.elapsed() >= PUBLISH_EVERY) {
                if std::mem::take(&mut grown) {
                    self.refresh_trace();
                }
                self.snapshot.status = self.session.status().clone();
                self.publish();
                published = Instant::now();
            }
            if is_over {
                return Ok(());
            }
        }
    }

    /// A run replaces the one before only when it has something to show.
    fn refresh_trace(&mut self) {
        let Some(run) = self.session.run() else { return };
        let is_ready = |trace: &Trace| run.board.windows.is_none() || trace.signal.is_some();
        let Some(trace) = self.session.trace(run, run.shown()).filter(is_ready) else { return };
        let snapshot = &mut self.snapshot;
        (snapshot.trace, snapshot.sequence) = (Some(Arc::new(trace)), run.number);
        (snapshot.finished, snapshot.prompted) = (run.has_ended(), run.request().is_some());
    }

    fn publish(&self) {
        self.verdict.set(self.snapshot.status.verdict.clone());
        *self.newest.lock().unwrap_or_else(PoisonError::into_inner) = Some(self.snapshot.clone());
    }
}
