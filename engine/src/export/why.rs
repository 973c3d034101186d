//! The pictures that explain a score, as figures.

use super::figure::{Figure, Shading, Words, details};
use crate::analysis::heads::Scores;
use crate::analysis::spans::By;
use crate::analysis::why::{Picture, Reading, Sweep, Why, signed};
use crate::picture::Overlay;
use crate::trace::{Cell, Lens, Map, Token, names};

impl Figure {
    /// An effect for each head. `against` is the text that they were patched from, if they were.
    pub fn of_heads(why: &Why, picture: Picture, effects: &Scores, against: Option<&str>) -> Self {
        let (model, title) = (&why.trace().model, picture.title());
        let mut figure = Figure::of_scores(model, title, picture.measure(), effects);
        let (answer, foil) = why.names();
        let question = foil.map_or(shortened(&answer), |foil| format!("{answer} minus {foil}"));
        figure.details.push(format!("{question}: {}", signed(why.score)));
        figure.details.extend(details(why.trace(), Lens::default()));
        figure.details.extend(why.account().filter(|_| picture == Picture::Direct));
        let against = against.filter(|_| picture == Picture::Patched);
        figure.details.extend(against.map(|text| format!("from \"{}\"", shortened(text))));
        Figure { name: format!("why-{}", picture.name()), shading: Shading::Signed, ..figure }
    }

    /// The score lost by hiding each span, beside its share of the `attention`. NaN is left blank.
    pub fn of_hiding(why: &Why, sweep: &Sweep, attention: &[f32]) -> Self {
        let (spans, lost) = (sweep.spans(), sweep.effects().concat());
        let cell = |span: usize, column| match [spans[span].share(attention), lost[span]][column] {
            value if f32::is_nan(value) => Cell::Masked,
            value => Cell::Value(value),
        };
        let names = Token::labelled(spans.iter().map(|span| &span.name));
        let painted = why.trace().photo.as_ref().map(|photo| {
            let figure = Figure::of_heads(why, Picture::Hidden, &Vec::new(), None);
            figure.on_photo(photo, &sweep.by_token(), Overlay::Signed)
        });
        let texts = || spans.iter().map(|span| shortened(&span.text)).collect();
        Figure {
            axes: [sweep.unit(), ""],
            shading: Shading::Bars { amounts: 1 },
            beneath: Vec::from_iter(painted),
            map: Map::from_cells(names, Token::labelled(["attention", "score lost"]), cell).into(),
            words: sweep
                .by()
                .is_some_and(By::has_text)
                .then(|| Words { heading: "text", rows: texts() }),
            ..Figure::of_heads(why, Picture::Hidden, &Vec::new(), None)
        }
    }

    /// One head's direct effect, by the token that it came from.
    pub fn of_sources(why: &Why, (layer, head): (usize, usize), effects: &[f32]) -> Self {
        let tokens = Token::labelled(names(why.trace().tokens()));
        let row = Token::labelled([format!("{layer}.{head}")]);
        let map = Map::from_cells(row, tokens, |_, token| Cell::Value(effects[token])).into();
        let figure = Figure::of_heads(why, Picture::Sources, &Vec::new(), None);
        let (name, title) = (&figure.name, &figure.title);
        Figure {
            name: format!("{name}-{layer}.{head}"),
            title: format!("{title}, head {layer}.{head}"),
            axes: ["", "token"],
            map,
            ..figure
        }
    }

    /// The score after each layer, with the likeliest tokens there.
    pub fn of_lens(why: &Why, lens: &[Reading]) -> Self {
        let score = |layer: usize, _| Cell::Value(lens[layer].score);
        let map = Map::from_cells(Token::numbered(lens.len()), Token::labelled(["score"]), score);
        let likeliest = |reading: &Reading| {
            let each = reading.likeliest.iter();
            let each = each.map(|it| format!("{} {:.1}%", it.token.text, 100.0 * it.p));
            each.collect::<Vec<_>>().join(" · ")
        };
        Figure {
            axes: ["layer", ""],
            shading: Shading::ByColumn,
            map: map.into(),
            words: Some(Words { heading: "likeliest", rows: lens.iter().map(likeliest).collect() }),
            ..Figure::of_heads(why, Picture::Lens, &Vec::new(), None)
        }
    }
}

/// As much of a text as suits a figure's heading.
fn shortened(text: &str) -> String {
    let text = crate::text::safe(text);
    text.char_indices().nth(80).map_or(text.to_string(), |(end, _)| format!("{}…", &text[..end]))
}
