//! One window's way through a network, as a trace.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_convert::graph::{Kind, Tensor};
use attnscope_convert::listing;
use attnscope_convert::loaded::{Answer, LoadedNetwork, flat};
use attnscope_convert::samples::Samples;
use attnscope_model::internal::format::NONE;
use attnscope_model::internal::{Layer, Timeline};
use attnscope_model::{Activations, HeadId, Observer, Site};

use crate::loaded::MAX_TOKENS;
use crate::picture::of_network;
use crate::recorder::{BUDGET, Keep, Recorder};
use crate::scroll::{Frame, Scroll};
use crate::text::counted;
use crate::trace::{
    Addend, Attention, Compute, Operand, Projections, Rules, Signal, Size, Stage, Token, Trace,
};

/// Runs one of `samples`. The trace has its attention, its signal, and every stage unless those
/// are very large.
pub fn trace(network: &LoadedNetwork, samples: &Samples, index: usize) -> Result<Trace> {
    let (outline, windows) = (network.outline(), samples.inputs.len());
    let sample = samples.inputs.get(index).with_context(|| {
        format!(
            "there is no window {index}: the input has {}, counted from 0",
            counted(windows, "window")
        )
    })?;
    let layers = Vec::from_iter(outline.layers());
    ensure!(
        !layers.is_empty(),
        "the network has no attention to show; `attnscope run` gives its outputs"
    );

    if network.network().is_stream() {
        let heads = Vec::from_iter(layers.iter().map(|layer| layer.heads));
        let trace = scroll(network, sample, index)?.trace(
            network.network().name(),
            &heads,
            [index, windows],
        );
        return trace.context("the window has no frames");
    }

    let mut watcher = Watcher::new(network, &layers);
    let answer = network.run(sample, &mut watcher)?;
    answer.check_numbers(index)?;
    let (Answer { outputs, out_of_range }, kind) = (answer, network.network().kind());
    let each = layers.iter().enumerate();
    let projections = each.map(|(at, layer)| watcher.projections(network, kind.layer(at), layer));
    let projections = projections.collect::<Result<_>>()?;

    let timeline @ Timeline { planes, channels, .. } = outline.timeline();
    let count = layers[0].sizes()[2];
    let keys_of = |changed| {
        let mut recorder = Recorder::with_room(Keep::Attention, 1);
        network.run(&[&[changed], &sample[1..]].concat(), &mut recorder).ok()?;
        Some(recorder.recording.get(&(kind.layer(0), Stage::Key))?.values.to_vec())
    };
    let photo =
        timeline.framing.is_none().then(|| of_network(&sample[0], count, keys_of)).flatten();
    let first =
        photo.as_ref().map_or_else(|| tokens(timeline, &sample[0], count), Token::of_patches);
    let sizes = Size::of_network(first.into(), &Vec::from_iter(layers.iter().map(Layer::sizes)));
    let frames =
        timeline.framing.map(|_| Signal::frames_of(&sample[0].to_floats(), planes, channels));
    let width = outputs[0].shape.last().copied().unwrap_or(1);
    let signal = Signal {
        frames: frames.unwrap_or_default(),
        outputs: Signal::outputs_of(outputs[0].to_floats().into_owned(), width, &sizes),
        window: index,
        windows,
        is_stream: false,
        out_of_range: out_of_range.map(|number| network.describe(number)),
    };
    let attention = Attention::from_sized_projections(kind, sizes, projections);
    let mut trace = Trace::new(network.network().name(), attention);
    trace.notes.extend(signal.note());
    trace.photo = photo.map(Arc::new);
    (trace.signal, trace.recording) = (Some(signal), watcher.recorder.recording);
    Ok(trace)
}

/// Runs a stream over the sample at `index`, and keeps as many of its last frames as can be shown.
fn scroll(network: &LoadedNetwork, sample: &[Tensor], index: usize) -> Result<Scroll> {
    let (mut scroll, mut state) = (Scroll::new(MAX_TOKENS), network.buffer());
    for (position, inputs) in network.steps(sample).enumerate() {
        let mut frame = Frame { position, ..Frame::default() };
        let answer = network.step(&flat(&inputs), &mut state, &mut frame)?;
        answer.check_numbers(index)?;
        frame
            .input
            .extend(flat(&inputs[..1]).into_iter().filter(|_| inputs[0].kind() == Kind::Float));
        frame.output = flat(&answer.outputs[..1]);
        frame.out_of_range = answer.out_of_range.map(|number| network.describe(number));
        scroll.push(frame);
    }
    Ok(scroll)
}

impl Observer for Frame {
    fn wants_stages(&self) -> bool {
        false
    }

    fn wants_weights(&self, _: Site) -> bool {
        true
    }

    fn weights(&mut self, HeadId { site, head }: HeadId, _: usize, row: &[f32]) {
        self.rows.push((site.layer, head, row.to_vec()));
    }
}

/// The first layer's keys: each named after its frames, or its id, or else its place.
fn tokens(timeline: Timeline, input: &Tensor, count: usize) -> Vec<Token> {
    match timeline.framing {
        Some(framing) => Token::framed(framing, timeline.frames, count),
        None if input.kind() == Kind::Integer && input.size() == count => {
            Token::labelled(input.to_integers().iter().map(|id| format!("#{id}")))
        }
        None => Token::numbered(count),
    }
}

/// Keeps the stages and, in integers, the weights, which the float kernel would not quite give.
struct Watcher {
    recorder: Recorder,
    /// For each layer, its `[heads, queries, keys]` and those weights.
    weights: Vec<([usize; 3], Vec<f32>)>,
}

impl Watcher {
    fn new(network: &LoadedNetwork, layers: &[Layer]) -> Self {
        let values: usize = listing::stages(network.outline()).map(|(.., size)| size).sum();
        let keep =
            if values * size_of::<f32>() > BUDGET { Keep::Attention } else { Keep::AllIfSmall };
        let sizes = layers.iter().filter(|_| network.network().has_integers()).map(Layer::sizes);
        let weights = sizes.map(|sizes| (sizes, vec![0.0; sizes.iter().product()])).collect();
        Self { recorder: Recorder::with_room(keep, 1), weights }
    }

    fn projections(
        &mut self,
        network: &LoadedNetwork,
        site: Site,
        layer: &Layer,
    ) -> Result<Projections> {
        let Layer { heads, kv_heads, value_dim, rules, .. } = *layer;
        let operand = |stage, heads, width: usize| {
            let vectors = self.recorder.recording.get(&(site, stage))?;
            Some(Operand::interleaved(Arc::clone(&vectors.values), heads, width))
        };
        let key_dim = rules.key_dim as usize;
        let operands = operand(Stage::Query, heads, key_dim)
            .zip(operand(Stage::Key, kv_heads, key_dim))
            .zip(operand(Stage::Value, kv_heads, value_dim));
        let ((queries, keys), values) =
            operands.context("the network does not show its attention")?;
        let mask = operand(Stage::Mask, heads, rules.keys as usize).map(Addend::Mask);
        let limit = |keys: u32| (keys != NONE).then_some(keys as usize);
        let rules = Rules {
            causal: false,
            offset: Some(rules.offset as isize),
            look_back: limit(rules.look_back),
            look_ahead: limit(rules.look_ahead),
            scale: Some(rules.scale),
            softcap: (rules.softcap > 0.0).then_some(rules.softcap),
        };
        let weights = self.weights.get_mut(site.layer).map(|(_, weights)| std::mem::take(weights));
        Ok(Projections::new([queries, keys, values], mask, rules, Compute::default())?
            .owned_by_network(listing::output_projection(network.outline(), site.layer), site)
            .with_weights(weights))
    }
}

impl Observer for Watcher {
    fn stage(&mut self, activations: Activations<'_>) {
        self.recorder.stage(activations);
    }

    fn wants_weights(&self, site: Site) -> bool {
        site.layer < self.weights.len()
    }

    fn weights(&mut self, HeadId { site, head }: HeadId, query: usize, row: &[f32]) {
        let ([_, queries, keys], all) = &mut self.weights[site.layer];
        all.iter_mut()
            .skip((head * *queries + query) * *keys)
            .zip(row)
            .for_each(|(to, &weight)| *to = weight);
    }
}
