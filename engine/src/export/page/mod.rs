//! Every head as one web page, which needs nothing but itself.

mod data;

use std::io::Write;

use anyhow::{Result, ensure};

use super::contents::{bounds, named};
use super::figure::Opening;
use super::markup::escape;
use super::version::VERSION;
use crate::trace::{Attention, Lens, Trace};

/// The most weights on a page, which make it 11 MB.
const MAX_WEIGHTS: usize = 1 << 22;

/// Writes the page. All of it lies in one element, so it can also be pasted into a notebook.
/// `<html>` and `<body>` have no attributes, which a parser would copy to the host's.
pub fn page(out: &mut dyn Write, trace: &Trace, opening: Opening) -> Result<()> {
    let attentions: Vec<_> = named(trace, opening.shown.lens)?.into_iter().map(|it| it.1).collect();
    check_page(trace, opening.shown.lens)?;
    // Without a `<`, no token can end the script that holds it or open a comment in it.
    let data = data::page(trace, &attentions, opening)?.to_string().replace('<', r"\u003c");
    Ok(write!(
        out,
        r#"<!doctype html>
<html>
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
<title>Attention in {title}</title>
</head>
<body>
<div class="attnscope" lang="en" data-version="{VERSION}">
<noscript>This page draws attention with JavaScript, which is switched off.</noscript>
<template><style>{style}</style>{body}</template>
<script type="application/json">{data}</script>
</div>
<script>(() => {{
"use strict";
{script}}})();</script>
</body>
</html>
"#,
        title = escape(&trace.model),
        style = include_str!("page.css"),
        body = include_str!("page.html"),
        script = include_str!("page.js"),
    )?)
}

/// Fails, from its tokens and sizes alone, if `trace` has too many weights for a page.
pub fn check_page(trace: &Trace, lens: Lens) -> Result<()> {
    let lens = trace.primary().fitted(lens);
    // Whether the first attention can be shown so is known only once its weights are.
    let others = trace.attentions()[1..].iter().filter(|it| it.check_measure(lens.measure).is_ok());
    let attentions = Vec::from_iter([trace.primary()].into_iter().chain(others));
    let maps = |attention: &Attention| attention.places(lens.measure).count();
    let tokens = |attention: &Attention| {
        let [.., queries, keys] = bounds(attention, lens);
        [queries, keys]
    };
    let weights = attentions.iter().map(|it| maps(it) * tokens(it).iter().product::<usize>());
    let weights: usize = weights.sum();
    let heads: usize = attentions.iter().map(|it| maps(it)).sum();
    // A picture cannot be shortened, and ViT-Base's takes a third more.
    let limit = if trace.photo.is_some() { 2 * MAX_WEIGHTS } else { MAX_WEIGHTS };
    ensure!(
        weights <= limit,
        "{} tokens make {weights} weights, and the limit for a page is {limit}, which is {} \
         tokens in this model; shorten the text, or export one head as .svg",
        attentions.iter().flat_map(|it| tokens(it)).max().unwrap_or(0),
        (limit / heads).isqrt(),
    );
    Ok(())
}
