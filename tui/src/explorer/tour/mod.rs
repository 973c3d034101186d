//! The tour: chapters of stops that each open on one model, view, head and token, with a caption.

mod chapters;
pub(super) mod stop;

use attnscope_engine::trace::{Kind, Lens};
use attnscope_engine::{Request, catalog};

use super::destination::{Destination, Source, Start};
use super::loader::alias;
pub(super) use chapters::stops;
use stop::{Scene, Stop};

/// Where the stop at `index` stands in its chapter, as in `2 of 10`.
pub(super) fn place(index: usize) -> String {
    let all = stops();
    let in_chapter =
        |stops: &[Stop]| stops.iter().filter(|it| it.chapter == all[index].chapter).count();
    format!("{} of {}", in_chapter(&all[..=index]), in_chapter(&all))
}

/// The nearest stop in the direction of `step` that does without the model of the stop at `index`.
pub(super) fn past(index: usize, step: isize) -> usize {
    let all = stops();
    let mut onward = (1..all.len() as isize)
        .map(|by| (index as isize + by * step.signum()).rem_euclid(all.len() as isize) as usize);
    onward.find(|&next| all[next].model() != all[index].model()).unwrap_or(0)
}

/// The first stop on `model`, and its index.
fn first_on(model: &str) -> Option<(usize, Stop, Scene)> {
    let name = alias(model)?.name;
    let found = |(index, stop): (usize, Stop)| Some((index, stop, stop.scene()?));
    stops().into_iter().enumerate().filter_map(found).find(|(.., scene)| scene.model == name)
}

/// The attention, layer and head that `model` opens on.
pub(super) fn showcase(model: &str) -> (Option<Kind>, usize, usize) {
    first_on(model).map_or((None, 0, 0), |(.., scene)| (scene.kind, scene.head.0, scene.head.1))
}

/// The text that `model` opens on when none is given.
pub(super) fn text_for(model: &str) -> &'static str {
    first_on(model).map_or(chapters::TIRED, |(.., scene)| scene.text)
}

/// Where `start` leads: to the model's first stop, if the command line asks for nothing else.
pub(super) fn opening(start: Start) -> Destination {
    let Start { mut source, kind, layer, head, lens, .. } = start;
    if let Source::Model { name, request } = &mut source
        && request.text.is_empty()
        && request.picture.is_none()
    {
        let model = name.as_deref().unwrap_or(catalog::BUILTIN);
        let is_plain = (kind, layer, head, lens) == (None, None, None, Lens::default())
            && *request == Request { compute: request.compute, ..Request::default() };
        if let Some((index, stop, scene)) = first_on(model).filter(|_| is_plain) {
            let (caption, stop) = (Some(stop.caption.into()), Some(index));
            return Destination { caption, stop, ..scene.destination(request.clone()) };
        }
        text_for(model).clone_into(&mut request.text);
    }
    Destination { kind, layer, head, lens: Some(lens), ..Destination::new(source) }
}
