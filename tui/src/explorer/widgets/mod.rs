//! The pieces that views are built from. None of them knows a model or a trace.

mod bars;
mod canvas;
mod heatmap;
mod photograph;
mod pixels;
mod scale;
mod sentence;
mod text;
mod waveform;

pub use bars::{Bar, bar, bar_ink, bars, waiting};
pub use canvas::{Canvas, Hits, columns, pin_syllables, rows};
pub use heatmap::{Heatmap, LONG, Viewport};
pub use photograph::{half_blocks, overlay_legend, photograph};
pub use pixels::{pixels, pooled, share};
pub use scale::{Scale, Value};
pub use sentence::{Prose, Sentence, Word};
pub use text::{clip, figure, percent, scrolled, width, wrap};
pub use waveform::{Waveform, waveform_height};
