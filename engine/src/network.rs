//! One window's way through a network, as a trace.

use std::sync::Arc;

use anyhow::{Context, Result};
use attnscope_convert::network::{LoadedNetwork, Windows, check_finite};
use attnscope_model::int8::Scale;

use crate::recorder::{Keep, Recorder};
use crate::text::counted;
use crate::trace::{
    Attention, Compute, Operand, Projections, Rules, Signal, Stage, Token, Trace, Vectors,
};

/// The tokens of any window, each with the frames that it is made from.
pub fn tokens(loaded: &LoadedNetwork) -> Vec<Token> {
    let design = loaded.design();
    let of_frames = usize::from(design.class_token)..design.tokens();
    Token::of_frames(design.class_token, of_frames.map(|token| design.frames_of(token)))
}

/// One of `windows`, with the `outputs` that the network gave for it.
fn signal(
    loaded: &LoadedNetwork,
    windows: &Windows,
    index: usize,
    outputs: Vec<f32>,
) -> Result<Signal> {
    let frames = window(windows, index)?.to_vec();
    Ok(Signal {
        frames: Vectors { width: loaded.design().channels, values: frames.into() },
        outputs: Vectors { width: loaded.design().outputs, values: outputs.into() },
        window: index,
        windows: windows.len(),
    })
}

/// Runs one of `windows`. The trace has its attention, its signal, and every stage unless those
/// are very large.
pub fn trace(loaded: &LoadedNetwork, windows: &Windows, index: usize) -> Result<Trace> {
    let (network, design) = (loaded.network(), loaded.design());
    let mut recorder = Recorder::new(Keep::AllIfSmall, network.config(), design.tokens());
    let outputs = loaded.run(window(windows, index)?, &mut recorder)?;
    check_finite(index, &outputs)?;

    let layer = |layer| {
        let site = design.kind().layer(layer);
        let operand = |stage| -> Result<Operand> {
            let vectors = recorder.recording.get(&(site, stage)).context("a stage was not kept")?;
            Ok(Operand::interleaved(Arc::clone(&vectors.values), design.heads, design.head_dim()))
        };
        let operands = [operand(Stage::Query)?, operand(Stage::Key)?, operand(Stage::Value)?];
        let rules = Rules::from(network.model().attention_rules(site));
        let floats = Projections::new(operands, None, rules, Compute::default())?;
        match network.attention_scales(layer) {
            Some(scales) => floats.in_integers(Some(scales.map(Scale::get))),
            None => Ok(floats.owned_by_network(Arc::clone(loaded.bytes()), site)),
        }
    };
    let layers = (0..design.layers).map(layer).collect::<Result<_>>()?;
    let tokens: Arc<[Token]> = tokens(loaded).into();
    let attention = Attention::from_projections(design.kind(), tokens.clone(), tokens, layers);
    let mut trace = Trace::new(network.name(), attention);
    trace.signal = Some(signal(loaded, windows, index, outputs)?);
    (trace.recording, trace.outline) = (recorder.recording, recorder.outline);
    Ok(trace)
}

fn window(windows: &Windows, index: usize) -> Result<&[f32]> {
    windows.get(index).with_context(|| {
        format!(
            "there is no window {index}: the input has {}, counted from 0",
            counted(windows.len(), "window")
        )
    })
}
