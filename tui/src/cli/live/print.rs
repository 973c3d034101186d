//! What `attnscope live` prints without the explorer.

use std::io::{self, Write};

use anyhow::{Context, Result, ensure};
use attnscope_engine::export;
use attnscope_engine::text::counted;
use attnscope_engine::trace::{Lens, Trace, sentence};
use attnscope_host::{BoardRun, Received, Session, Verdict};
use serde_json::{Value, json};

use crate::cli::output::{note, print};

/// A prompt's own tokens, or all of any other run.
fn trace_of(session: &Session, run: &BoardRun) -> Option<Trace> {
    session.trace(run, run.request().map_or(run.shown(), |_| run.shown().min(run.given())))
}

/// What `export` prints, and the keys `board`, `output` and `expect`.
pub fn json(
    session: &Session,
    run: &BoardRun,
    difference: Option<f32>,
    verdict: Option<&Verdict>,
) -> Result<()> {
    // A network need not have any attention.
    let trace = trace_of(session, run);
    ensure!(trace.is_some() || run.window().is_some(), "the board ended its run without a token");
    if !run.is_intact() {
        note("frames of this run were lost; their rows are null");
    } else if !run.request().map_or(run.has_ended(), |_| run.is_past_prompt()) {
        note(&format!("the recording is cut off after {}", counted(run.shown(), "token")));
    }
    let (status, answers) = (session.status(), session.answers());
    let micros = answers.micros().or(run.micros());
    let board = json!({
        "name": run.board.name,
        "emulated": status.emulation.is_some(),
        "instructions": status.emulation.zip(micros).and_then(|(how, micros)| how.instructions(micros)),
        "tokens_per_second": status.tokens_per_second,
        "lost": status.lost,
        "corrupt": status.corrupt,
        "largest_difference": difference,
    });
    let mut extras: Vec<(_, Value)> = vec![("board", board)];
    extras.extend(answers.outputs().map(|outputs| ("output", outputs)));
    extras.extend(
        (!answers.out_of_range.is_empty())
            .then(|| ("windows_out_of_range", json!(answers.out_of_range))),
    );
    extras.extend(verdict.map(|verdict| ("expect", json!(verdict))));

    let mut exported = Vec::new();
    match &trace {
        Some(trace) => export::json(&mut exported, trace, Lens::default())?,
        None => write!(exported, "{}", json!({"version": export::VERSION}))?,
    }
    let fields = exported.trim_ascii_end().strip_suffix(b"}");
    print(|out| {
        out.write_all(fields.context("the export is not an object")?)?;
        extras.iter().try_for_each(|(key, value)| write!(out, ",\n\"{key}\":{value}"))?;
        Ok(writeln!(out, "}}")?)
    })
}

/// A network's outputs, in a few words.
fn gist(output: &Received) -> String {
    let largest = output.values.iter().enumerate().min_by(|a, b| b.1.total_cmp(a.1));
    match (&output.shape[..], largest) {
        ([1], Some((_, value))) => format!("{value:.4}"),
        ([_], Some((class, value))) => format!("output {class} is largest, at {value:.4}"),
        (shape, _) => format!("{shape:?} outputs"),
    }
}

/// One line a run, for a log.
pub fn line(
    session: &Session,
    run: &BoardRun,
    difference: Option<f32>,
    verdict: Option<&Verdict>,
) -> Result<()> {
    let tokens = match run.window() {
        Some(window) => {
            let name =
                run.position().map_or(format!("window {window}"), |at| format!("frame {at}"));
            Some(format!(
                "{name}: {}",
                run.outputs().first().copied().map_or("no output".into(), gist)
            ))
        }
        None => trace_of(session, run).map(|trace| {
            sentence(trace.primary().queries().get(run.carried()..).unwrap_or_default())
        }),
    };
    if tokens.is_none() && verdict.is_none() {
        return Ok(());
    }
    let mut parts = vec![format!("{}: {}", run.board.name, tokens.unwrap_or_default())];
    parts.extend((!run.is_intact()).then(|| "incomplete".to_owned()));
    parts.extend(run.what_is_out_of_range().map(|what| format!("{what} is out of range")));
    parts.extend(run.fault.clone());
    parts.extend(difference.map(|difference| format!("within {difference:.1e} of the PC")));
    parts.extend(verdict.map(|verdict| verdict.summary.clone()));
    Ok(writeln!(io::stdout(), "{}", parts.join(" | "))?)
}
