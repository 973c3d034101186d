//! `attnscope export`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use attnscope_engine::export::{self, Opening, Shown};
use attnscope_engine::files::{extension, write_atomically};
use attnscope_engine::trace::{Kind, Lens, Measure, Trace};

use super::flags::{Subject, View};
use super::output::{Force, note, print, remark, usage};
use crate::explorer::{opening_head, opening_token};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Every head as .html, .json or .safetensors, or one as .csv or .svg. - prints JSON
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    force: Force,
    /// Draw a thumbnail of every head in the .svg
    #[arg(long, conflicts_with_all = ["layer", "head"])]
    all_heads: bool,
    #[command(flatten)]
    subject: Subject,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Json,
    Safetensors,
    Page,
    Sheet,
    OneHead,
}

impl Format {
    fn of(output: &Path, all_heads: bool) -> Result<Self> {
        Ok(match &*extension(output) {
            "svg" if all_heads => Self::Sheet,
            _ if all_heads => return Err(usage("--all-heads draws an .svg")),
            _ if output.as_os_str() == "-" => Self::Json,
            "json" => Self::Json,
            "safetensors" => Self::Safetensors,
            "html" | "htm" => Self::Page,
            "csv" | "svg" => Self::OneHead,
            _ => bail!("{} must end in .html, .json, .safetensors, .csv or .svg", output.display()),
        })
    }
}

pub fn run(Args { output, force, all_heads, subject }: Args) -> Result<()> {
    let View { layer, head, attention, lens } = subject.view;
    let (lens, format) = (Lens::from(lens), Format::of(&output, all_heads)?);
    let to_stdout = output.as_os_str() == "-";
    let is_data = matches!(format, Format::Json | Format::Safetensors);
    if !to_stdout {
        subject.protect_input(&output, force.into())?;
    }
    let trace = subject.trace(&|outline| match format {
        Format::Json | Format::Safetensors => export::check_data(outline),
        Format::Page => export::check_page(outline, lens),
        Format::Sheet | Format::OneHead => Ok(()),
    })?;
    let lens = trace.primary().fitted(lens);
    let kind = attention.unwrap_or(trace.primary().kind());
    let usual = if layer.or(head).is_some() { (0, 0) } else { opening_head(&trace, kind) };
    let shown =
        Shown { kind, layer: layer.unwrap_or(usual.0), head: head.unwrap_or(usual.1), lens };
    trace.require(kind)?.check_head(shown.layer, shown.head)?;

    let query = opening_token(&trace, kind, shown.layer);
    if format == Format::OneHead {
        export::write_map(&output, &trace, shown, query)?;
        if layer.is_none() || (head.is_none() && lens.measure != Measure::Rollout) {
            note(&format!(
                "wrote head {}.{}; --layer and --head choose another",
                shown.layer, shown.head
            ));
        }
        return Ok(());
    }
    if is_data && (layer.is_some() || head.is_some() || attention.is_some()) {
        remark("this format holds every head; .csv and .svg hold one");
    }
    let has_cross = trace.attentions().iter().skip(1).any(|it| it.kind() == Kind::Cross);
    if lens.measure == Measure::Rollout && has_cross && format != Format::Sheet {
        remark("cross-attention has no rollout, and is left out");
    }
    let is_text = format == Format::Page && export::reads_as_text(&trace, trace.require(kind)?);
    let query = last_word(&trace, kind).filter(|_| is_text).unwrap_or(query);
    let opening = Opening { shown, query, key: None };
    let write = |out: &mut dyn Write| match format {
        Format::Safetensors => export::safetensors(out, &trace, lens),
        Format::Page if is_text && layer.or(head).is_none() => {
            export::page_of_mean(out, &trace, opening)
        }
        Format::Page => export::page(out, &trace, opening),
        Format::Sheet => export::sheet(out, &trace, kind, lens, query),
        Format::Json | Format::OneHead => export::json(out, &trace, lens),
    };
    if to_stdout { print(write) } else { write_atomically(&output, force.into(), write) }
}

/// A decoder's long text leads up to its last word, which ends the question or the reply.
fn last_word(trace: &Trace, kind: Kind) -> Option<usize> {
    let decoder =
        trace.attention(kind).filter(|_| kind == Kind::Decoder && trace.verdict.is_none());
    let mut tokens = decoder?.queries().iter();
    tokens.rposition(|token| !token.special && token.text.starts_with(char::is_alphanumeric))
}
