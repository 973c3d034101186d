//! A picture, and beside it the same with a value painted over each patch.

use std::io::Write;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use unicode_width::UnicodeWidthStr;

use super::heading::heading;
use super::layout::{MARGIN, number};
use crate::export::figure::Figure;
use crate::picture::{Bitmap, Overlay, Photo};

/// The longer side of each picture, and where they start.
const SIDE: usize = 448;
const TOP: usize = MARGIN + 44;

/// Places `bitmap` in the box of a corner and a size.
pub fn image(
    out: &mut dyn Write,
    bitmap: &Bitmap,
    [x, y]: [usize; 2],
    [width, height]: [usize; 2],
) -> Result<()> {
    let png = STANDARD.encode(bitmap.to_png()?);
    Ok(writeln!(
        out,
        r#"<image x="{x}" y="{y}" width="{width}" height="{height}" href="data:image/png;base64,{png}"/>"#
    )?)
}

/// Returns the figure's width and its height.
pub fn write(
    out: &mut dyn Write,
    figure: &Figure,
    photo: &Photo,
    overlay: Overlay,
) -> Result<[usize; 2]> {
    let size @ [width, height] = photo.bitmap.size_within([SIDE; 2]);
    let (plain, details) = (photo.resized(size), figure.details.join(" · "));
    let values =
        Vec::from_iter((0..photo.rows).filter_map(|row| figure.map.row(row)).flatten().copied());
    let legend = 3 * MARGIN + 2 * width;
    let whole =
        [(legend + 90).max(2 * MARGIN + details.width() * 7), TOP + height.max(130) + MARGIN];
    heading(out, whole, &figure.title, &details)?;
    image(out, &plain, [MARGIN, TOP], size)?;
    image(out, &photo.painted(&plain, &values, overlay), [2 * MARGIN + width, TOP], size)?;

    let (lowest, middle) = if overlay == Overlay::Signed { (-1.0, 0.0) } else { (0.0, 0.25) };
    writeln!(
        out,
        r##"<g transform="translate({legend} {TOP})"><text y="9" fill="#555">{}</text>"##,
        figure.measure
    )?;
    for step in 0..26_u8 {
        let fill = overlay.tint(0x808080, 1.0 - (1.0 - lowest) * f32::from(step) / 25.0);
        writeln!(
            out,
            r##"<rect y="{}" width="12" height="5" fill="#{fill:06x}"/>"##,
            18 + 4 * step
        )?;
    }
    for (y, share) in [(26, 1.0), (74, middle), (122, lowest)] {
        writeln!(out, r#"<text x="18" y="{y}">{}</text>"#, number(share * figure.map.max()))?;
    }
    writeln!(out, "</g></svg>")?;
    Ok(whole)
}
