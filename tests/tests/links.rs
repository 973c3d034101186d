//! Every relative link in the project's Markdown leads to a file, and every anchor to a heading.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, PathBuf},
};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// The Markdown files under `folder`, without those that a build or an installer put there.
fn pages(folder: &Path) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') || ["target", "build", "node_modules"].contains(&name.as_str()) {
            continue;
        }
        if entry.file_type().unwrap().is_dir() {
            found.extend(pages(&entry.path()));
        } else if name.ends_with(".md") {
            found.push(entry.path());
        }
    }
    found
}

/// The lines outside code blocks.
fn prose(text: &str) -> impl Iterator<Item = &str> {
    text.split("\n```").step_by(2).flat_map(str::lines)
}

/// The target of each link and image, outside code.
fn links(text: &str) -> impl Iterator<Item = &str> {
    prose(text)
        .flat_map(|line| line.split('`').step_by(2))
        .flat_map(|words| words.split("](").skip(1))
        .filter_map(|rest| rest.split(')').next())
}

/// The anchor that GitHub gives each heading.
fn anchors(text: &str) -> impl Iterator<Item = String> {
    prose(text).filter(|line| line.starts_with('#')).map(|line| {
        let mut anchor = line.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        anchor.retain(|letter| letter.is_alphanumeric() || "-_".contains(letter));
        anchor
    })
}

fn is_broken(page: &Path, link: &str) -> bool {
    if link.contains("://") {
        return false;
    }
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() { page.to_owned() } else { page.parent().unwrap().join(file) };
    if anchor.is_empty() {
        return !target.exists();
    }
    !fs::read_to_string(target).is_ok_and(|text| anchors(&text).any(|found| found == anchor))
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for page in pages(root()) {
        let text = fs::read_to_string(&page).unwrap();
        let links = links(&text).filter(|link| is_broken(&page, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "broken links:\n{}", broken.join("\n"));
}

#[test]
fn every_page_and_picture_of_the_manual_is_linked_to() {
    let mut linked = BTreeSet::new();
    for page in pages(root()) {
        let text = fs::read_to_string(&page).unwrap();
        let files = links(&text).filter_map(|link| link.split('#').next());
        linked.extend(files.flat_map(|file| page.parent().unwrap().join(file).canonicalize()));
    }
    for folder in ["docs", "docs/images"] {
        for entry in fs::read_dir(root().join(folder)).unwrap() {
            let path = entry.unwrap().path().canonicalize().unwrap();
            assert!(path.is_dir() || linked.contains(&path), "no page links to {}", path.display());
        }
    }
}

#[test]
fn a_missing_file_or_heading_is_noticed() {
    let text =
        "[a](README.md#link) [`b`](gone.md) `[c](code.md)` [d](#gone)\n```\n[e](code.md)\n```";
    let page = root().join("README.md");
    let broken: Vec<_> = links(text).filter(|link| is_broken(&page, link)).collect();
    assert_eq!(broken, ["gone.md", "#gone"]);
}
