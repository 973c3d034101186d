//! `attnscope heads`.

use std::io::Write;

use anyhow::Result;
use attnscope_engine::analysis::heads::{Behaviours, behaviours, ranked};

use super::flags::ModelName;
use super::output::{print, print_json, remark};
use super::settings::ModelComputeFlags;

/// How many heads of each behaviour are listed.
const LISTED: usize = 8;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    model: ModelName,
    /// Print every head's scores as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    compute: ModelComputeFlags,
}

pub fn run(args: Args) -> Result<()> {
    let engine = args.model.open()?;
    let found = behaviours(&engine, args.compute.into())?;
    engine.notes().iter().for_each(remark);
    if args.json {
        print_json(engine.name(), &found)
    } else {
        print(|out| table(out, engine.name(), &found))
    }
}

fn table(out: &mut dyn Write, model: &str, found: &Behaviours) -> Result<()> {
    writeln!(out, "{model}, on {} random tokens given twice\n", found.tokens)?;
    writeln!(out, "{:24}{:24}induction", "previous", "duplicate")?;
    writeln!(out, "{:24}{:24}the token after that", "the token before", "the token's first copy")?;
    let columns = [&found.previous, &found.duplicate, &found.induction].map(ranked);
    for rank in 0..LISTED.min(columns[0].len()) {
        let cells = columns.each_ref().map(|column| {
            let (layer, head, score) = column[rank];
            format!("{:24}", format!("{:<6} {score:.3}", format!("{layer}.{head}")))
        });
        writeln!(out, "{}", cells.concat().trim_end())?;
    }
    Ok(writeln!(
        out,
        "\nA score is a head's mean weight on that key: where it looks, not what it is for."
    )?)
}
