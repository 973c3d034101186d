//! `attnscope why`.

mod report;

use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_engine::analysis::spans::{By, is_long};
use attnscope_engine::analysis::why::{Choice, Picture, Question, Sweep, Why, by_size};
use attnscope_engine::export::{Figure, write_figure};
use attnscope_engine::files::{Replace, extension};
use attnscope_engine::text::counted;
use attnscope_engine::trace::HeadId;
use attnscope_engine::{Engine, MAX_REPLY, Request};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use self::report::{Found, fields, report};
use super::flags::{ModelRun, head};
use super::output::{print, print_json, remark, usage};
use super::progress;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    run: ModelRun,
    /// One token, with any space before it, or a label [default: the model's first choice]
    #[arg(long, value_name = "A", allow_hyphen_values = true)]
    answer: Option<String>,
    /// The token or label to set it against [default: the model's next choice]
    #[arg(long, value_name = "F", allow_hyphen_values = true)]
    foil: Option<String>,
    /// Explain a whole reply to the text. Without TEXT, the model writes it
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["answer", "foil", "split"])]
    reply: Option<Option<String>>,
    /// What is hidden at a time [default: tokens, a long text's paragraphs or sentences, or a picture's regions]
    #[arg(long, value_name = "SPAN", value_parser = by())]
    by: Option<By>,
    /// A second text of as many tokens, to patch each head's output from
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    against: Option<String>,
    /// Compute only these pictures [default: all that the model has, but no slow one on a long text]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', value_parser = picture())]
    only: Vec<Picture>,
    /// The head whose direct effect is split by token [default: the largest]
    #[arg(long, value_name = "L.H", value_parser = head)]
    split: Option<HeadId>,
    /// Print every effect as JSON
    #[arg(long)]
    json: bool,
    /// Save one picture as .svg or .csv: that of --only, --against, --split or --by, or else the first
    #[arg(long, short, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
}

fn picture() -> impl TypedValueParser<Value = Picture> {
    PossibleValuesParser::new(Picture::ALL.map(Picture::name))
        .try_map(|name| Picture::named(&name).ok_or("no such picture"))
}

fn by() -> impl TypedValueParser<Value = By> {
    PossibleValuesParser::new(By::ALL.map(By::name))
        .try_map(|name| By::ALL.into_iter().find(|by| by.name() == name).ok_or("no such span"))
}

/// The pictures that run the model again and again.
struct Sweeps {
    ablating: Sweep,
    patching: Option<Sweep>,
    hiding: Sweep,
}

pub fn run(args: Args) -> Result<()> {
    let Args { run, answer, foil, reply, by, against, only, split, json, output } = args;
    if by.is_some() && !only.is_empty() && !only.contains(&Picture::Hidden) {
        return Err(usage("--by goes with the picture \"hidden\"; add that to --only"));
    }
    if only.contains(&Picture::Patched) && against.is_none() {
        return Err(usage("patching needs a second text; give --against TEXT"));
    }
    if let Some(path) = &output {
        if only.len() > 1 {
            return Err(usage("-o saves one picture; give --only one name"));
        }
        let is_figure = matches!(&*extension(path), "svg" | "csv");
        ensure!(is_figure, "{} must end in .svg or .csv; --json prints JSON", path.display());
        run.protect_input(path, Replace::Safely)?;
    }
    let (engine, mut request) = run.open()?;
    if let Some(text) = reply {
        request.reply = reply_to(&engine, &request, text.as_deref())?;
    }
    let trace = engine.run(&request)?;
    trace.notes.iter().for_each(remark);
    let [answer, foil] = [answer, foil].map(|text| text.map(Choice::Exact));
    let why =
        Arc::new(Why::new(&engine, &trace, &Question { answer, foil, ..Question::default() })?);
    why.notes.iter().for_each(remark);

    // Whatever can be refused is refused before the first sweep.
    only.iter().try_for_each(|&picture| why.check(picture))?;
    let patching = against.as_deref().map(|text| Sweep::patching(&why, text)).transpose()?;
    let split = split.map(|id| (id.site.layer, id.head));
    split.map(|head| why.sources(head)).transpose()?;
    let parts = by.unwrap_or_else(|| By::suited(&trace));
    let spans = parts.spans(&trace);
    ensure!(!spans.is_empty(), "there is no {} to hide; leave out --by", parts.name());
    let sweeps = Sweeps {
        ablating: Sweep::ablating(&why),
        patching,
        hiding: Sweep::hiding(&why, parts, spans),
    };
    let flagged = [
        against.as_ref().map(|_| Picture::Patched),
        split.map(|_| Picture::Sources),
        by.map(|_| Picture::Hidden),
    ];
    let flagged = Vec::from_iter(flagged.into_iter().flatten());
    let mut pictures = why.pictures();
    pictures.retain(|it| only.is_empty() || only.contains(it));
    pictures.retain(|&it| it != Picture::Patched || sweeps.patching.is_some());
    if only.is_empty() && (why.is_reply() || is_long(&trace)) {
        pictures.retain(|it| flagged.contains(it) || by.is_none() && sweeps.starts_unasked(*it));
    }
    let find = |picture| Ok((picture, find(&why, picture, &sweeps, split)?));

    if let Some(path) = &output {
        let first = flagged.iter().find(|it| pictures.contains(it)).or(pictures.first());
        let (picture, found) =
            find(*first.context("every picture would take long; choose one with --only")?)?;
        write_figure(&figure(&why, picture, &found, against.as_deref()), path)?;
        if only.is_empty() {
            remark(format!("wrote \"{}\"; --only chooses another picture", picture.name()));
        }
        return Ok(());
    }
    let all = pictures.into_iter().map(find).collect::<Result<Vec<_>>>()?;
    if json {
        print_json(engine.name(), &fields(&why, &all))
    } else {
        print(|out| report(out, &why, &all))
    }
}

impl Sweeps {
    /// Whether `picture` is quick enough. If not, this says how to ask for it.
    fn starts_unasked(&self, picture: Picture) -> bool {
        let sweep = match picture {
            Picture::Ablated => &self.ablating,
            Picture::Hidden => &self.hiding,
            _ => return true,
        };
        if !sweep.is_quick() {
            let (name, cost) = (picture.name(), sweep.cost());
            remark(format!("\"{name}\" is left out, since it takes {cost}; --only {name} runs it"));
        }
        sweep.is_quick()
    }
}

/// The tokens of `text`, or else of what the model itself replies.
fn reply_to(engine: &Engine, request: &Request, text: Option<&str>) -> Result<Vec<u32>> {
    let name = engine.name();
    ensure!(
        engine.replies(),
        "--reply needs a decoder that predicts tokens, and {name} is not one; try --model smollm2"
    );
    if let Some(text) = text {
        return engine.reply(text);
    }
    let bar = progress::counter(MAX_REPLY as u64, "writing the reply");
    let mut generation = engine.generate(request)?;
    let written = generation.write(|_| {
        bar.inc(1);
        ControlFlow::Continue(())
    })?;
    let reply = written.to_vec();
    bar.finish_and_clear();
    ensure!(!reply.is_empty(), "{name} adds nothing to this text; give a reply after --reply");
    if !generation.ended() {
        remark(format!("the reply is cut off after {}", counted(reply.len(), "token")));
    }
    Ok(reply)
}

fn find<'a>(
    why: &Why,
    picture: Picture,
    sweeps: &'a Sweeps,
    split: Option<(usize, usize)>,
) -> Result<Found<'a>> {
    let swept = |sweep: &Sweep| {
        let bar = progress::bar(
            sweep.progress().1 as u64,
            &format!("{{pos}} of {{len}} {}s", sweep.unit()),
        );
        bar.set_message(picture.title().to_lowercase());
        sweep.run(&mut |done, _| {
            bar.set_position(done as u64);
            ControlFlow::Continue(())
        })?;
        anyhow::Ok(sweep.effects())
    };
    Ok(match picture {
        Picture::Direct => Found::Heads(why.find_direct()?.0.clone()),
        Picture::Sources => {
            let largest =
                by_size(why.find_direct()?.0).first().map(|&(layer, head, _)| (layer, head));
            let head = split.or(largest).unwrap_or_default();
            Found::Sources(head, why.sources(head)?)
        }
        Picture::Ablated => Found::Heads(swept(&sweeps.ablating)?),
        Picture::Patched => {
            Found::Heads(swept(sweeps.patching.as_ref().context("there is no second text")?)?)
        }
        Picture::Hidden => {
            swept(&sweeps.hiding)?;
            Found::Hidden(&sweeps.hiding, why.attention()?)
        }
        Picture::Lens => Found::Lens(why.lens()?),
    })
}

fn figure(why: &Why, picture: Picture, found: &Found, against: Option<&str>) -> Figure {
    match found {
        Found::Heads(effects) => Figure::of_heads(why, picture, effects, against),
        Found::Sources(head, effects) => Figure::of_sources(why, *head, effects),
        Found::Hidden(sweep, attention) => Figure::of_hiding(why, sweep, attention),
        Found::Lens(lens) => Figure::of_lens(why, lens),
    }
}
