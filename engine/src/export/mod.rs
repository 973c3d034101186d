//! Traces as files. All but the page are written map by map, and are never whole in memory.

mod contents;
mod context;
mod csv;
mod figure;
mod json;
mod markup;
mod masks;
mod page;
mod save;
mod svg;
mod tensors;
mod version;
mod why;

pub use self::contents::check_data;
pub use self::figure::{Figure, Opening, Shading, Shown, Words};
pub use self::json::json;
pub use self::page::{check_page, page, page_of_mean, reads_as_text};
pub use self::save::{write_figure, write_map};
pub use self::svg::sheet;
pub use self::tensors::safetensors;
pub use self::version::VERSION;
