//! What `attnscope why` prints, for a person or as JSON.

use std::io::Write;

use anyhow::Result;
use attnscope_engine::analysis::heads::Scores;
use attnscope_engine::analysis::spans::By;
use attnscope_engine::analysis::why::{
    Picture, Reading, Sweep, Why, by_size, signed, signed_among,
};
use attnscope_engine::text::safe;
use attnscope_engine::trace::{Prediction, names};
use serde_json::{Value, json};

/// How many heads or spans are listed.
const LISTED: usize = 8;
/// The most characters of a span's text in a list.
const QUOTED: usize = 56;

/// The numbers of one picture.
pub enum Found<'a> {
    Heads(Scores),
    Sources((usize, usize), Vec<f32>),
    /// The finished sweep, and the attention on each token.
    Hidden(&'a Sweep, Vec<f32>),
    Lens(Vec<Reading>),
}

pub fn fields(why: &Why, all: &[(Picture, Found)]) -> Value {
    let candidate = |Prediction { token, p }: &Prediction| json!({"id": token.id, "token": token.text, "p": why.has_probabilities().then_some(p)});
    let mut fields = json!({
        "tokens": why.trace().tokens().iter().map(|token| &*token.text).collect::<Value>(),
        "position": why.position(),
        "answer": (!why.is_reply()).then(|| candidate(&why.answer)),
        "foil": why.foil.as_ref().map(candidate),
        "score": why.score,
    });
    if why.is_reply() {
        fields["reply"] = json!(why.answer.token.text);
    }
    for (picture, found) in all {
        if let Some((_, rest)) = why.direct().filter(|_| *picture == Picture::Direct) {
            fields["rest"] = json!({"embedding": rest.embedding, "feed_forward": rest.feed_forward, "biases": rest.biases});
        }
        fields[picture.name()] = match found {
            Found::Heads(effects) => json!(effects),
            Found::Sources((layer, head), effects) => {
                json!({"layer": layer, "head": head, "effects": effects})
            }
            Found::Hidden(sweep, attention) => {
                fields["by"] = json!(sweep.unit());
                fields["spans"] = sweep.spans().iter().map(|span| &*span.text).collect();
                fields["attention"] =
                    sweep.spans().iter().map(|span| span.share(attention)).collect();
                json!(sweep.effects().concat())
            }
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

pub fn report(out: &mut dyn Write, why: &Why, all: &[(Picture, Found)]) -> Result<()> {
    let ((answer, foil), tokens) = (why.names(), names(why.trace().tokens()));
    let described =
        |name: &str, listed: &Prediction| match why.has_probabilities() && !why.is_reply() {
            true => format!("\"{name}\" ({:.1}%)", 100.0 * listed.p),
            false => format!("\"{name}\""),
        };
    let (model, score) = (&why.trace().model, signed(why.score));
    write!(out, "{model}: {}", described(&answer, &why.answer))?;
    match foil.zip(why.foil.as_ref()) {
        Some((name, foil)) => {
            writeln!(out, " minus {} is {score} in logits.", described(&name, foil))?;
            writeln!(
                out,
                "That is the score. A positive number helps \"{answer}\", and a negative one \"{name}\"."
            )?;
        }
        None => {
            writeln!(out, " has the {} {score}.", why.score_name())?;
            writeln!(
                out,
                "That is the score. A positive number helps it, and a negative one hinders it."
            )?;
        }
    }
    for (picture, found) in all {
        let of_head = match found {
            Found::Sources((layer, head), _) => format!(", head {layer}.{head}"),
            _ => String::new(),
        };
        writeln!(out, "\n{}{of_head}\n{}", picture.title(), picture.caveat())?;
        match found {
            Found::Heads(effects) if *picture == Picture::Direct => {
                largest(out, effects, |layer, head, _| format!("{layer}.{head}"))?;
                writeln!(out, "{}.", why.account().unwrap_or_default())?;
            }
            Found::Heads(effects) => largest(out, effects, |layer, head, lost| {
                format!("{:<6} {}", format!("{layer}.{head}"), why.outcome(lost))
            })?,
            Found::Sources(_, effects) => {
                largest(out, &vec![effects.clone()], |_, token, _| tokens[token].clone())?;
            }
            Found::Hidden(sweep, attention) => {
                writeln!(out, "{:>9}  attention  {}", "lost", sweep.unit())?;
                largest(out, &sweep.effects(), |_, index, _| {
                    let span = &sweep.spans()[index];
                    let text = if sweep.by().is_some_and(By::has_text) {
                        quoted(&span.text)
                    } else {
                        String::new()
                    };
                    format!("{:>8.1}%  {}{text}", 100.0 * span.share(attention), span.name)
                })?;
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
    name: impl Fn(usize, usize, f32) -> String,
) -> Result<()> {
    let ranking = by_size(effects);
    for &(row, column, effect) in ranking.iter().take(LISTED) {
        writeln!(out, "{:>9}  {}", signed_among(effect, ranking[0].2), name(row, column, effect))?;
    }
    Ok(())
}

/// The start of a span's text, on one line, as it follows its name.
fn quoted(text: &str) -> String {
    let line = Vec::from_iter(text.split_whitespace()).join(" ");
    let end = line.char_indices().nth(QUOTED).map(|(end, _)| end);
    format!(" {}{}", safe(&line[..end.unwrap_or(line.len())]), if end.is_some() { "…" } else { "" })
}
