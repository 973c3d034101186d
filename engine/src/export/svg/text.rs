//! Running text, with each token tinted by its attention.

use std::io::Write;

use anyhow::Result;
use unicode_width::UnicodeWidthStr;

use super::heading::heading;
use super::layout::MARGIN;
use super::palette::Palette;
use crate::colours::is_bright;
use crate::export::figure::Figure;
use crate::export::markup::escape;
use crate::trace::SPACE;

/// The letters of a line, the width of one, and the height of a line.
const COLUMNS: usize = 100;
const LETTER: usize = 8;
const LINE: usize = 20;
/// The corner of the text. Each paragraph's name stands before it.
const LEFT: usize = MARGIN + 64;
const TOP: usize = MARGIN + 48;

/// `most` is the value with the deepest colour.
pub fn write(out: &mut dyn Write, figure: &Figure, most: f32) -> Result<()> {
    let (palette, tokens, mut body) = (Palette::new(figure), figure.map.queries(), Vec::new());
    let (mut x, mut line, mut named) = (0, 0, Vec::new());
    for (index, token) in tokens.iter().enumerate() {
        let text = if token.text == SPACE { " ".into() } else { token.text.replace("\\n", "↵") };
        let is_word = !token.special && !text.starts_with(['↵', ' ']);
        let word = tokens[index..].iter().take_while(|next| next.word == token.word);
        let needed =
            if token.space_before { word.map(|it| it.text.width()).sum() } else { text.width() };
        x += usize::from(token.space_before && x > 0);
        if token.breaks > 0 || x > 0 && x + needed > COLUMNS {
            (x, line) = (0, line + token.breaks.max(1));
        }
        let (left, top, width) = (LEFT + x * LETTER, TOP + line * LINE, text.width() * LETTER);
        let place = figure.words.as_ref().map(|words| &words.rows[index]);
        if let Some(place) = place.filter(|place| x == 0 && is_word && !named.contains(place)) {
            writeln!(
                body,
                r##"<text x="{MARGIN}" y="{}" fill="#555">{}</text>"##,
                top + 14,
                escape(place)
            )?;
            named.push(place);
        }
        let shade = palette.shade(index, 0, figure.map.row(index).map_or(0.0, |row| row[0]));
        let mut ink = if token.special { "#888" } else { "#1a1a1a" };
        if shade >= 0.12 && is_word {
            let fill = palette.colour(0, shade);
            writeln!(
                body,
                r#"<rect x="{left}" y="{top}" width="{width}" height="{}" fill="{fill}"/>"#,
                LINE - 1
            )?;
            ink = if is_bright(palette.rgb(0, shade)) { ink } else { "white" };
        }
        writeln!(
            body,
            r#"<text x="{left}" y="{}" textLength="{width}" fill="{ink}">{}</text>"#,
            top + 14,
            escape(&text)
        )?;
        x += text.width();
    }
    let details =
        format!("{} · the deepest colour is {most:.3} or more", figure.details.join(" · "));
    let size = [LEFT + COLUMNS * LETTER + MARGIN, TOP + (line + 1) * LINE + MARGIN];
    heading(out, size, &figure.title, &details)?;
    writeln!(out, r#"<g font-family="monospace" font-size="13">"#)?;
    out.write_all(&body)?;
    Ok(writeln!(out, "</g></svg>")?)
}
