//! Picking runs out of a session, for scripts.

use std::collections::BTreeSet;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use attnscope_wire::Detail;

use crate::question::objection;
use crate::stream::SHOWN;
use crate::{BoardRun, Event, Link, Question, Session, Windows};

/// How many damaged runs are put up with.
const ATTEMPTS: usize = 10;

/// How many times the timeout a board may keep talking without giving the run that is wanted.
const PATIENCE: u32 = 12;

/// How many runs in a row may go without their End, once the timeout has passed.
const UNENDED: u64 = 3;

/// Waits for the board's answer to `question` or, without one, for its next whole run.
///
/// A run with losses is asked for again. `timeout` is the longest silence that is waited out.
pub fn from_board(
    session: &mut Session,
    question: Option<&Question>,
    timeout: Duration,
) -> Result<BoardRun> {
    let mut request = question.map(|question| session.ask(question.clone()));
    let (started, mut spoiled) = (Instant::now(), BTreeSet::new());
    loop {
        let event = session.step()?;
        check_health(session, event, question.zip(request), timeout)?;
        let is_wanted =
            |run: &BoardRun| run.has_begun() && request.is_none_or(|_| run.request() == request);
        let is_ready =
            |run: &BoardRun| if request.is_some() { run.is_past_prompt() } else { run.has_ended() };
        // A reset or a lost End leaves a run that will never be ready.
        let mut failed = session.take_displaced().filter(is_wanted).map(|run| run.number);
        if let Some(run) = session.run().filter(|run| is_wanted(run) && is_ready(run)) {
            if run.is_intact() {
                return Ok(run.clone());
            }
            failed = Some(run.number);
        }
        if failed.is_some_and(|number| spoiled.insert(number)) {
            request = question.map(|question| session.ask(question.clone()));
        }
        if spoiled.len() >= ATTEMPTS || started.elapsed() > timeout.saturating_mul(PATIENCE) {
            bail!("no run came whole in {} s: {}", started.elapsed().as_secs(), diagnose(session));
        }
    }
}

/// Sends the board each of `windows`, until `report` has seen enough, and gives the last run.
///
/// Only the attention of the last window, or of a stream's last frames, is asked for, since that is most
/// of what a board can send. The first window that differs from what is expected is run again, for its stages.
pub fn each_window(
    session: &mut Session,
    windows: &Arc<Windows>,
    timeout: Duration,
    mut report: impl FnMut(&mut Session, &BoardRun) -> Result<ControlFlow<()>>,
) -> Result<BoardRun> {
    let ask = |session: &mut Session, index, detail| {
        from_board(session, Some(&Question::Window(Arc::clone(windows), index, detail)), timeout)
    };
    let mut index = 0;
    loop {
        let is_last = index + 1 == windows.count();
        // A frame is either timed or watched, so the first is never watched.
        let shown =
            windows.frames.map_or(1, |frames| frames.min(SHOWN).min(windows.count() - 1).max(1));
        let detail =
            if index + shown >= windows.count() { Detail::Attention } else { Detail::Output };
        let mut run = ask(session, index, detail)?;
        if session.take_suspect().is_some() {
            run = ask(session, index, Detail::Stages)?;
        }
        if report(session, &run)?.is_break() || is_last {
            return Ok(run);
        }
        index += 1;
    }
}

/// Fails if waiting any longer is pointless.
fn check_health(
    session: &Session,
    event: Option<Event>,
    asked: Option<(&Question, u16)>,
    timeout: Duration,
) -> Result<()> {
    let (status, (question, request)) = (session.status(), asked.unzip());
    let board = session.board().filter(|_| !session.is_recorded());
    if let Some(reason) = board.and_then(|board| objection(question, board)) {
        bail!(reason);
    }
    match (event, &status.link) {
        (Some(Event::Unusable(reason)), _) => bail!(reason),
        (Some(Event::Complaint { request: refused, text }), _) if Some(refused) == request => {
            bail!("the board refused the {}: {text}", question.map_or("input", Question::noun))
        }
        (_, Link::Ended) => bail!("the stream ended before a run was whole: {}", diagnose(session)),
        _ if session.is_recorded() || session.silence() <= timeout => Ok(()),
        (_, Link::Unplugged(message)) => bail!("{message}"),
        _ => bail!("after {} s, {}", timeout.as_secs(), session.explain_silence()),
    }
}

fn diagnose(session: &Session) -> String {
    let status = session.status();
    match (&status.last_error, status.lost + status.corrupt) {
        _ if status.board.is_empty() => session.explain_silence(),
        (Some(error), _) if status.lost == 0 => error.clone(),
        (_, 0) => "check that the firmware begins and ends each run".into(),
        _ => format!(
            "{} frames were lost and {} corrupt; check the cable",
            status.lost, status.corrupt
        ),
    }
}

/// Plays a recording through, and gives its last prompt or window with attention, or else its last
/// whole run, or else whatever came last.
pub fn from_recording(session: &mut Session) -> Result<BoardRun> {
    let rank = |run: &BoardRun| {
        let is_whole = run.is_intact() && run.has_ended() && run.carried() == 0;
        (run.request().is_some(), is_whole && (run.request().is_none() || run.inputs().is_some()))
    };
    let keep = |best: Option<BoardRun>, later: Option<BoardRun>| {
        // Of equals, `max_by_key` gives the last.
        best.into_iter()
            .chain(later.filter(|run| run.shown() > 0 || run.window().is_some()))
            .max_by_key(rank)
    };
    let (mut best, mut refusal) = (None, None);
    while session.status().link != Link::Ended {
        if let Some(Event::Unusable(reason)) = session.step()? {
            refusal = Some(reason);
        }
        best = keep(best, session.take_displaced());
    }
    keep(best, session.run().cloned()).with_context(|| {
        refusal.unwrap_or_else(|| "the recording ends before its first token".into())
    })
}

/// Calls `report` with each run that ends, until the stream does or `report` has seen enough.
///
/// `timeout` bounds the silence before the first run, and the wait for a run that does not end.
pub fn each_run(
    session: &mut Session,
    timeout: Duration,
    mut report: impl FnMut(&mut Session, &BoardRun) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let (mut reported, mut unfinished) = (0, None);
    loop {
        let event = session.step()?;
        let is_over = session.status().link == Link::Ended;
        if let Some(run) =
            session.run().filter(|run| run.number > reported && (run.has_ended() || is_over))
        {
            (reported, unfinished) = (run.number, None);
            let run = run.clone();
            if report(session, &run)?.is_break() {
                return Ok(());
            }
        }
        if is_over && reported > 0 {
            return Ok(());
        }
        // Once it has worked, a board may be away between runs for as long as it likes.
        if reported == 0 {
            check_health(session, event, None, timeout)?;
        }
        match session.open_run().filter(|_| !session.is_recorded()) {
            Some(run) => ensure!(
                !unfinished.get_or_insert_with(|| Unfinished::new(run)).is_stuck(run, timeout),
                "after {} s, the board has not ended its run: {}",
                timeout.as_secs(),
                diagnose(session)
            ),
            None => unfinished = None,
        }
    }
}

/// The runs since the last one that ended. A slow line is waited for while its run grows.
struct Unfinished {
    first: u64,
    since: Instant,
    /// The newest run's number and extent, and when either last changed.
    reached: (u64, usize),
    grown: Instant,
}

impl Unfinished {
    fn new(run: &BoardRun) -> Self {
        let now = Instant::now();
        Unfinished { first: run.number, since: now, reached: (run.number, 0), grown: now }
    }

    fn is_stuck(&mut self, run: &BoardRun, timeout: Duration) -> bool {
        let reached = (run.number, run.extent());
        if reached != self.reached {
            (self.reached, self.grown) = (reached, Instant::now());
        }
        let keeps_beginning = run.number - self.first >= UNENDED;
        (if keeps_beginning { self.since } else { self.grown }).elapsed() > timeout
    }
}
