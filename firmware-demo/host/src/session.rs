//! One conversation with a board: greeting it, giving it input and judging what it sends.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use attnscope_engine::text::safe;
use attnscope_engine::trace::Trace;
use attnscope_wire::Sender;

use crate::expect::Checks;
use crate::question::{Question, objection};
use crate::recording::Recorder;
use crate::stream::Stream;
use crate::{
    Answers, BoardInfo, BoardRun, Event, Heard, Line, Link, Receiver, Reference, Status, Verdict,
};

/// The board returns to text, or may have been reset, so the greeting never stops.
const GREET_EVERY: Duration = Duration::from_secs(1);
const GREET_STRANGERS_EVERY: Duration = Duration::from_millis(200);
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(4);
const SILENT_AFTER: Duration = Duration::from_secs(5);

/// Far more than a board takes. It keeps a mistake from occupying the line for seconds.
const MAX_PROMPT: usize = 4096;

/// Input that the board has not answered yet.
struct Pending {
    question: Question,
    sent: Option<Instant>,
}

/// A line, and all that has been learned from it.
pub struct Session {
    line: Box<dyn Line>,
    /// Bytes that have been recorded and not yet decoded.
    unread: VecDeque<u8>,
    receiver: Receiver,
    sender: Sender<Vec<u8>>,
    recorder: Option<Recorder>,
    reference: Reference,
    checks: Option<Checks>,
    answers: Answers,
    stream: Stream,
    /// The first window that differed, until its stages have been asked for.
    suspect: Option<usize>,
    /// Whether the board has been given any input.
    has_asked: bool,
    /// The number of the latest question.
    request: u16,
    pending: Option<Pending>,
    greeted: Option<Instant>,
    /// When the last good frame came, or the line did.
    heard: Instant,
    /// How many bytes have come since then.
    unusable_bytes: usize,
    status: Status,
}

impl Session {
    /// Starts to listen to `line`, and to compare what it sends with `reference`.
    pub fn new(line: Box<dyn Line>, reference: Reference) -> Self {
        Session {
            status: Status { emulation: line.emulation(), ..Status::default() },
            line,
            unread: VecDeque::new(),
            receiver: Receiver::default(),
            sender: Sender::new(Vec::new()),
            recorder: None,
            reference,
            checks: None,
            answers: Answers::default(),
            stream: Stream::new(),
            suspect: None,
            has_asked: false,
            // A board may still be answering an earlier session.
            request: fastrand::u16(..),
            pending: None,
            greeted: None,
            heard: Instant::now(),
            unusable_bytes: 0,
        }
    }

    /// Records the line in `path`. What that holds is kept until the board has begun a run.
    pub fn record(&mut self, path: &Path) -> Result<()> {
        self.recorder = Some(Recorder::create(path, &*self.line)?);
        Ok(())
    }

    /// Compares each whole run's tensors as `checks` says.
    pub fn expect(&mut self, checks: Checks) {
        self.checks = Some(checks);
    }

    /// Refuses a prompt that no board would take. The board itself judges the rest.
    pub fn check_prompt(text: &str) -> Result<()> {
        let bytes = text.len();
        ensure!(!text.trim().is_empty(), "the prompt is empty; give the board some words");
        ensure!(bytes <= MAX_PROMPT, "the prompt has {bytes} bytes, and the limit is {MAX_PROMPT}");
        Ok(())
    }

    /// Sends input once the board is there, and again until it answers. Gives the request number.
    pub fn ask(&mut self, question: Question) -> u16 {
        self.request = self.request.checked_add(1).unwrap_or(1);
        (self.pending, self.has_asked) = (Some(Pending { question, sent: None }), true);
        self.request
    }

    /// Whether the board has yet to begin its answer to the latest question.
    pub(crate) fn is_asking(&self) -> bool {
        self.pending.is_some()
    }

    /// The board's answers to windows, so far.
    pub fn answers(&self) -> &Answers {
        &self.answers
    }

    /// The first window that differed from what was expected, once, if its stages would say where.
    pub(crate) fn take_suspect(&mut self) -> Option<usize> {
        self.suspect.take()
    }

    /// The board, once it has described itself.
    pub(crate) fn board(&self) -> Option<&BoardInfo> {
        self.receiver.board().map(|board| &**board)
    }

    /// The board and the health of its stream.
    pub fn status(&self) -> &Status {
        &self.status
    }

    /// The run that the newest one replaced, once.
    pub fn take_displaced(&mut self) -> Option<BoardRun> {
        self.receiver.take_displaced()
    }

    fn is_described(&self) -> bool {
        self.receiver.board().is_some()
    }

    /// The newest run.
    pub fn run(&self) -> Option<&BoardRun> {
        self.receiver.run()
    }

    /// The first `len` positions of `run` or, if the board streams, its latest frames.
    pub fn trace(&self, run: &BoardRun, len: usize) -> Option<Trace> {
        if run.board.is_stream() { self.stream.trace() } else { run.trace(len) }
    }

    /// The newest run, while more of it may come.
    pub(crate) fn open_run(&self) -> Option<&BoardRun> {
        self.receiver.open_run()
    }

    /// Whether the line is a recording, which is never waited for.
    pub fn is_recorded(&self) -> bool {
        self.line.is_recorded()
    }

    /// How long it is since the last usable frame.
    pub fn silence(&self) -> Duration {
        self.heard.elapsed()
    }

    /// Why there is nothing to show, and what to do about it.
    pub fn explain_silence(&self) -> String {
        let (line, advice) = (self.line.name(), self.line.advice());
        let explanation = match self.unusable_bytes {
            0 => format!("{line} is silent; {advice}"),
            bytes => format!("{line} gave {bytes} bytes, but no attnscope stream; {advice}"),
        };
        safe(&explanation).into_owned()
    }

    /// Handles the next frame, or waits a moment for one.
    pub fn step(&mut self) -> Result<Option<Event>> {
        if self.unread.is_empty() {
            self.talk()?;
            self.listen()?;
        }
        while let Some(byte) = self.unread.pop_front() {
            self.unusable_bytes += 1;
            if let Some(event) = self.receiver.push(byte) {
                self.note(&event);
                if let (Event::Progress, Some(recorder)) = (&event, &mut self.recorder) {
                    recorder.replace_earlier()?;
                }
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn talk(&mut self) -> Result<()> {
        let is_due = |last: Option<Instant>, every| last.is_none_or(|at| at.elapsed() >= every);
        let every = if self.is_described() { GREET_EVERY } else { GREET_STRANGERS_EVERY };
        if is_due(self.greeted, every) {
            self.greeted = Some(Instant::now());
            self.sender.greet()?;
        }
        let asked = self.pending.as_ref().map(|pending| &pending.question);
        let is_waiting = !self.line.is_recorded() && (asked.is_some() || !self.has_asked);
        let objection = self.board().map(|board| objection(asked, board).filter(|_| is_waiting));
        let mut has_sent = false;
        match (objection, &self.pending) {
            (Some(Some(reason)), _) => self.status.last_error = Some(reason),
            (Some(None), Some(pending)) if is_due(pending.sent, ASK_AGAIN_AFTER) => {
                pending.question.send(self.request, &mut self.sender)?;
                has_sent = true;
            }
            _ => {}
        }
        self.flush();
        // A long window takes seconds to send, in which the board is right to say nothing.
        if let Some(pending) = self.pending.as_mut().filter(|_| has_sent) {
            let is_first = pending.sent.replace(Instant::now()).is_none();
            self.heard = if is_first { Instant::now() } else { self.heard };
        }
        Ok(())
    }

    fn flush(&mut self) {
        let bytes = std::mem::take(self.sender.port());
        if !bytes.is_empty() {
            self.line.say(&bytes);
        }
    }

    fn listen(&mut self) -> Result<()> {
        let was_unplugged = matches!(self.status.link, Link::Unplugged(_));
        match self.line.listen()? {
            Heard::Bytes(bytes) => {
                if was_unplugged && !(bytes.is_empty() && self.line.is_recorded()) {
                    (self.status.link, self.heard) = (Link::Connecting, Instant::now());
                }
                if !bytes.is_empty() {
                    self.keep(&bytes)?;
                }
                self.unread.extend(bytes);
            }
            Heard::Unplugged(_) if was_unplugged => {}
            Heard::Unplugged(message) => {
                self.keep(&[])?;
                self.receiver.hang_up();
                self.status.link = Link::Unplugged(safe(&message).into_owned());
            }
            Heard::Ended => self.status.link = Link::Ended,
        }
        let hopeful = matches!(self.status.link, Link::Connecting | Link::Streaming);
        if hopeful && self.silence() > SILENT_AFTER && !self.line.is_recorded() {
            self.status.link = Link::Silent(self.explain_silence());
        }
        Ok(())
    }

    fn keep(&mut self, bytes: &[u8]) -> Result<()> {
        self.recorder.as_mut().map_or(Ok(()), |recorder| recorder.add(bytes))
    }

    fn note(&mut self, event: &Event) {
        (self.status.lost, self.status.corrupt) = (self.receiver.lost(), self.receiver.corrupt());
        match event {
            Event::Noise => return,
            Event::Unusable(reason) => return self.status.link = Link::Silent(reason.clone()),
            Event::Complaint { request, text } => {
                self.status.last_error = Some(text.clone());
                self.pending.take_if(|_| *request == self.request);
            }
            Event::Progress => self.note_progress(),
            Event::Alive => {}
        }
        let Some(board) = self.receiver.board() else { return };
        (self.heard, self.unusable_bytes) = (Instant::now(), 0);
        let status = &mut self.status;
        if (&status.board, &status.model) != (&board.name, &board.model) {
            (status.board, status.model) = (board.name.clone(), board.model.clone());
            status.largest_difference = None;
        }
        status.link = if self.line.is_recorded() { Link::Replaying } else { Link::Streaming };
        status.accepts_prompts = board.takes_prompts && !self.line.is_recorded();
        status.runs_windows = board.windows.is_some();
        status.tokens_per_second = self.receiver.tokens_per_second();
        let micros = self.receiver.run().and_then(BoardRun::micros_now);
        let counted =
            status.emulation.zip(micros).and_then(|(how, micros)| how.instructions(micros));
        status.instructions = counted.or(status.instructions);
    }

    fn note_progress(&mut self) {
        let Some(run) = self.receiver.run() else { return };
        if self.pending.take_if(|_| run.request() == Some(self.request)).is_some() {
            self.status.last_error = None;
        }
        if !(run.has_ended() && run.is_intact()) {
            return;
        }
        let verdict = self.checks.as_ref().and_then(|checks| checks.verdict(run));
        if run.window().is_none() {
            return self.status.verdict = verdict;
        }
        let has_differed = |status: &Status| status.verdict.as_ref().is_some_and(|it| !it.matches);
        let had_differed = has_differed(&self.status);
        self.stream.add(run);
        self.answers.add(run, verdict);
        self.status.verdict = self.answers.verdict();
        let could_locate = self.checks.as_ref().is_some_and(|checks| checks.could_locate(run));
        if has_differed(&self.status) && !had_differed && could_locate {
            self.suspect = run.window();
        }
    }

    /// How `run` compares with the PC's weights and with the expected tensors, where there are any.
    pub fn judge(&mut self, run: &BoardRun) -> (Option<f32>, Option<Verdict>) {
        let verdict = self.checks.as_ref().and_then(|checks| checks.verdict(run));
        (self.reference.largest_difference(run), verdict)
    }

    /// Runs the newest run's tokens on the PC, and notes the difference in the status.
    pub fn compare_with_pc(&mut self) {
        let found = self.receiver.run().and_then(|run| self.reference.largest_difference(run));
        let largest = &mut self.status.largest_difference;
        *largest = found.into_iter().chain(*largest).reduce(f32::max);
    }
}

impl Drop for Session {
    /// Hands the board back to a serial monitor.
    fn drop(&mut self) {
        let _ = self.sender.leave();
        self.flush();
    }
}
