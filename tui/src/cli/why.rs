//! `attnscope why`.

use std::io::Write;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_engine::analysis::heads::Scores;
use attnscope_engine::analysis::why::{
    Choice, Picture, Question, Reading, Sweep, Why, by_size, signed, signed_among,
};
use attnscope_engine::export::{Figure, write_figure};
use attnscope_engine::files::{Replace, extension};
use attnscope_engine::text::safe;
use attnscope_engine::trace::{HeadId, Prediction, names};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde_json::{Value, json};

use super::flags::{ModelRun, head};
use super::output::{print, print_json, remark, usage};
use super::progress;

/// How many heads or tokens are listed.
const LISTED: usize = 8;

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
    /// A second text of as many tokens, to patch each head's output from
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    against: Option<String>,
    /// Compute only these pictures [default: all that the model has]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',', value_parser = picture())]
    only: Vec<Picture>,
    /// The head whose direct effect is split by token [default: the largest]
    #[arg(long, value_name = "L.H", value_parser = head)]
    split: Option<HeadId>,
    /// Print every effect as JSON
    #[arg(long)]
    json: bool,
    /// Save one picture as .svg or .csv: that of --only, --against or --split, or else the first
    #[arg(long, short, value_name = "FILE", conflicts_with = "json")]
    output: Option<PathBuf>,
}

fn picture() -> impl TypedValueParser<Value = Picture> {
    PossibleValuesParser::new(Picture::ALL.map(Picture::name))
        .try_map(|name| Picture::named(&name).ok_or("no such picture"))
}

/// The numbers of one picture.
enum Found {
    Heads(Scores),
    Sources((usize, usize), Vec<f32>),
    Hidden(Vec<f32>),
    Lens(Vec<Reading>),
}

pub fn run(args: Args) -> Result<()> {
    let Args { run, answer, foil, against, only, split, json, output } = args;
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
    let (engine, trace) = run.trace()?;
    let [answer, foil] = [answer, foil].map(|text| text.map(Choice::Exact));
    let why =
        Arc::new(Why::new(&engine, &trace, &Question { answer, foil, ..Question::default() })?);
    why.notes.iter().for_each(remark);

    // Whatever can be refused is refused before the first sweep.
    only.iter().try_for_each(|&picture| why.check(picture))?;
    let patching = against.as_deref().map(|text| Sweep::patching(&why, text)).transpose()?;
    let split = split.map(|id| (id.site.layer, id.head));
    split.map(|head| why.sources(head)).transpose()?;
    let mut pictures = why.pictures();
    pictures.retain(|it| only.is_empty() || only.contains(it));
    pictures.retain(|&it| it != Picture::Patched || patching.is_some());
    let find = |picture| Ok((picture, find(&why, picture, patching.as_ref(), split)?));

    if let Some(path) = &output {
        let implied = [against.as_ref().map(|_| Picture::Patched), split.map(|_| Picture::Sources)];
        let implied = implied.into_iter().flatten().find(|it| pictures.contains(it));
        let (picture, found) = find(implied.unwrap_or(pictures[0]))?;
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

fn find(
    why: &Arc<Why>,
    picture: Picture,
    patching: Option<&Sweep>,
    split: Option<(usize, usize)>,
) -> Result<Found> {
    let swept = |sweep: &Sweep| {
        let bar = progress::bar(sweep.progress().1 as u64, "{pos} of {len}");
        bar.set_message(picture.title().to_lowercase());
        sweep.run(&mut |done, _| {
            bar.set_position(done as u64);
            ControlFlow::Continue(())
        })?;
        anyhow::Ok(sweep.effects())
    };
    let direct = || why.direct().context("the model has no direct effects");
    Ok(match picture {
        Picture::Direct => Found::Heads(direct()?.clone()),
        Picture::Sources => {
            let largest = by_size(direct()?).first().map(|&(layer, head, _)| (layer, head));
            let head = split.or(largest).unwrap_or_default();
            Found::Sources(head, why.sources(head)?)
        }
        Picture::Ablated => Found::Heads(swept(&Sweep::ablating(why))?),
        Picture::Patched => Found::Heads(swept(patching.context("there is no second text")?)?),
        Picture::Hidden => Found::Hidden(swept(&Sweep::hiding(why))?.concat()),
        Picture::Lens => Found::Lens(why.lens()?),
    })
}

fn figure(why: &Why, picture: Picture, found: &Found, against: Option<&str>) -> Figure {
    match found {
        Found::Heads(effects) => Figure::of_heads(why, picture, effects, against),
        Found::Sources(head, effects) => Figure::of_sources(why, *head, effects),
        Found::Hidden(effects) => Figure::of_hiding(why, effects),
        Found::Lens(lens) => Figure::of_lens(why, lens),
    }
}

fn fields(why: &Why, all: &[(Picture, Found)]) -> Value {
    let candidate = |Prediction { token, p }: &Prediction| json!({"id": token.id, "token": token.text, "p": why.has_probabilities().then_some(p)});
    let mut fields = json!({
        "tokens": why.trace().tokens().iter().map(|token| &*token.text).collect::<Value>(),
        "position": why.position(),
        "answer": candidate(&why.answer),
        "foil": why.foil.as_ref().map(candidate),
        "score": why.score,
    });
    for (picture, found) in all {
        fields[picture.name()] = match found {
            Found::Heads(effects) => json!(effects),
            Found::Sources((layer, head), effects) => {
                json!({"layer": layer, "head": head, "effects": effects})
            }
            Found::Hidden(effects) => json!(effects),
            Found::Lens(lens) => {
                let likeliest =
                    |it: &Reading| it.likeliest.iter().map(candidate).collect::<Value>();
                fields["likeliest"] = lens.iter().map(likeliest).collect();
                lens.iter().map(|reading| reading.score).collect()
            }
        };
    }
    fields
}

fn report(out: &mut dyn Write, why: &Why, all: &[(Picture, Found)]) -> Result<()> {
    let ((answer, foil), tokens) = (why.names(), names(why.trace().tokens()));
    let described = |name: &str, listed: &Prediction| match why.has_probabilities() {
        true => format!("\"{name}\" ({:.1}%)", 100.0 * listed.p),
        false => format!("\"{name}\""),
    };
    let (model, score) = (&why.trace().model, signed(why.score));
    write!(out, "{model}: {}", described(&answer, &why.answer))?;
    match foil.zip(why.foil.as_ref()) {
        Some((name, foil)) => {
            writeln!(out, " minus {} is {score} in logits.", described(&name, foil))?;
            writeln!(out, "A positive effect helps \"{answer}\", and a negative one \"{name}\".")?;
        }
        None => writeln!(out, " has the logit {score}.\nA positive effect raises it.")?,
    }
    for (picture, found) in all {
        let of_head = match found {
            Found::Sources((layer, head), _) => format!(", head {layer}.{head}"),
            _ => String::new(),
        };
        writeln!(out, "\n{}{of_head}\n{}", picture.title(), picture.caveat())?;
        match found {
            Found::Heads(effects) => {
                largest(out, effects, |layer, head| format!("{layer}.{head}"))?
            }
            Found::Sources(_, effects) | Found::Hidden(effects) => {
                largest(out, &vec![effects.clone()], |_, token| tokens[token].clone())?;
            }
            Found::Lens(lens) => {
                for (layer, Reading { score, likeliest }) in lens.iter().enumerate() {
                    let first = likeliest.iter().take(3);
                    let first =
                        first.map(|it| format!("{} {:.1}%", safe(&it.token.text), 100.0 * it.p));
                    let first = first.collect::<Vec<_>>().join("   ");
                    writeln!(out, "{:>9}  layer {layer:<3} {first}", signed_among(*score, 1.0))?;
                }
            }
        }
    }
    Ok(())
}

fn largest(
    out: &mut dyn Write,
    effects: &Scores,
    name: impl Fn(usize, usize) -> String,
) -> Result<()> {
    let ranking = by_size(effects);
    for &(row, column, effect) in ranking.iter().take(LISTED) {
        writeln!(out, "{:>9}  {}", signed_among(effect, ranking[0].2), name(row, column))?;
    }
    Ok(())
}
