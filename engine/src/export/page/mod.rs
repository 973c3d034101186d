//! Every head as one web page, which needs nothing but itself.

mod cells;
mod data;
mod rows;
mod typed;

use std::io::Write;

use anyhow::Result;

pub use self::data::reads_as_text;
pub use self::rows::check_page;
use super::figure::Opening;
use super::version::VERSION;
use crate::trace::Trace;

/// The script's modules, each after those that it imports. They share one scope on the page.
const MODULES: [&str; 13] = [
    include_str!("script/dom.js"),
    include_str!("script/colours.js"),
    include_str!("script/data.js"),
    include_str!("script/host.js"),
    include_str!("script/keys.js"),
    include_str!("script/captions.js"),
    include_str!("script/text.js"),
    include_str!("script/plot.js"),
    include_str!("script/photo.js"),
    include_str!("script/signal.js"),
    include_str!("script/sheet.js"),
    include_str!("script/lists.js"),
    include_str!("script/page.js"),
];

/// Writes the page, which opens on one head.
pub fn page(out: &mut dyn Write, trace: &Trace, opening: Opening) -> Result<()> {
    write(out, trace, opening, false)
}

/// Writes the same page, which opens on the mean of all heads.
pub fn page_of_mean(out: &mut dyn Write, trace: &Trace, opening: Opening) -> Result<()> {
    write(out, trace, opening, true)
}

/// All of the page lies in one element, so it can also be pasted into a notebook. A host would
/// adopt a title, a viewport, an icon and the attributes of `<html>` and `<body>`, so the script
/// adds those once it knows that there is no host.
fn write(out: &mut dyn Write, trace: &Trace, opening: Opening, on_mean: bool) -> Result<()> {
    check_page(trace, opening.shown.lens)?;
    // Without a `<`, no token can end the script that holds it or open a comment in it.
    let data = data::page(trace, opening, on_mean)?.to_string().replace('<', r"\u003c");
    Ok(write!(
        out,
        r#"<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
</head>
<body>
<div class="attnscope" lang="en" data-version="{VERSION}">
<noscript>This page draws attention with JavaScript, which is switched off.</noscript>
<template><style>{style}</style>{body}</template>
<script type="application/json">{data}</script>
</div>
<script>(() => {{
"use strict";
{script}
}})();</script>
</body>
</html>
"#,
        style = include_str!("page.css"),
        body = include_str!("page.html"),
        script = script(),
    )?)
}

/// The modules as one script. Each of their imports takes one line.
fn script() -> String {
    let lines = MODULES.iter().flat_map(|module| module.lines());
    let lines = lines.filter(|line| !line.starts_with("import "));
    Vec::from_iter(lines.map(|line| line.strip_prefix("export ").unwrap_or(line))).join("\n")
}
