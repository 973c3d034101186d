//! Compares a board's tensors with those in a file, or with the PC's run of a network.

mod network;
mod tolerance;
mod verdict;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use attnscope_convert::loaded::LoadedNetwork;
use attnscope_convert::samples::PortShape;
use attnscope_engine::tensors::{Tensor, TensorFile};
use attnscope_kernel::f16;
use tolerance::{F16_TOLERANCE, TOLERANCE, compare};
use verdict::{Comparison, Finding, Saturation};

use crate::tensors::MAX_VALUES;
use crate::{BoardRun, Tensors, Windows};
pub use verdict::Verdict;

/// A layer's stages, in the order in which it computes them.
const STAGES: [&str; 5] = ["q", "k", "v", "weights", "output"];

/// What goes into a layer. A board need not send these back.
const INPUTS: [&str; 3] = ["x", "memory", "mask"];

/// All that `--expect` compares a run with.
#[derive(Debug)]
pub struct Checks {
    /// A layer's stages, or a network's outputs for each window.
    pub file: Option<Expected>,
    /// The network that the PC runs.
    pub network: Option<LoadedNetwork>,
    /// The windows that the board is sent. Without them, the PC runs the `x` that the board sends.
    pub input: Option<Arc<Windows>>,
    /// In a stream, the PC's state before the window of this number.
    state: RefCell<(usize, Vec<f32>)>,
}

impl Checks {
    /// Compares with whichever of these are given.
    pub fn new(
        file: Option<Expected>,
        network: Option<LoadedNetwork>,
        input: Option<Arc<Windows>>,
    ) -> Self {
        let state = (0, network.as_ref().map(LoadedNetwork::buffer).unwrap_or_default()).into();
        Self { file, network, input, state }
    }

    /// `None` if the run's input is not known, so that there is nothing to compare it with.
    pub fn verdict(&self, run: &BoardRun) -> Option<Verdict> {
        if let (Some(file), None) = (&self.file, run.window()) {
            return Some(file.compare(&run.tensors));
        }
        let judge = || {
            let window = match &self.network {
                Some(network) if network.network().is_stream() => self.catch_up(network, run)?,
                _ => self.sent(run.window()).map(Vec::from).or(run.inputs()),
            };
            let ports = self.network.as_ref().map(LoadedNetwork::outputs).unwrap_or_default();
            let frames = self.input.as_ref().and_then(|windows| windows.frames);
            let saved = self
                .file
                .as_ref()
                .zip(run.window())
                .map(|(file, at)| file.outputs_for(at, frames, &ports));
            let state = &self.state.borrow().1;
            let pc = self
                .network
                .as_ref()
                .zip(window.as_deref())
                .map(|(it, window)| (it, window, &state[..]));
            network::judge(run, pc, saved.transpose()?)
        };
        judge().unwrap_or_else(|error| Some(Verdict::failed(&error, run.window())))
    }

    fn sent(&self, window: Option<usize>) -> Option<&[f32]> {
        self.input.as_ref()?.get(window?)
    }

    /// Brings the PC's stream up to the frame that `run` answers, and gives that frame.
    fn catch_up(&self, network: &LoadedNetwork, run: &BoardRun) -> Result<Option<Vec<f32>>> {
        let frame = |window| self.sent(Some(window))?.split_last();
        let Some((window, (&position, own))) = run.window().and_then(|at| Some((at, frame(at)?)))
        else {
            return Ok(None);
        };
        let ((next, state), start) = (&mut *self.state.borrow_mut(), window - position as usize);
        if !(start + 1..=window).contains(next) {
            (*next, *state) = (start, network.buffer());
        }
        for (_, earlier) in (std::mem::replace(next, window)..window).filter_map(frame) {
            network.step(earlier, state, &mut ())?;
        }
        Ok(Some(own.to_vec()))
    }

    /// Whether a run of the same window with its operations would say more. A stream cannot go back.
    pub(crate) fn could_locate(&self, run: &BoardRun) -> bool {
        self.network.is_some() && !network::has_results(run) && !run.board.is_stream()
    }
}

/// The tensors that a board should send.
#[derive(Debug)]
pub struct Expected {
    file: TensorFile,
    tolerance: Option<f32>,
}

impl Expected {
    /// Reads the file that `--expect` names.
    pub fn open(path: &Path) -> Result<Self> {
        let file = TensorFile::open(path)?;
        Self::new(file).with_context(|| format!("cannot compare with {}", path.display()))
    }

    fn new(file: TensorFile) -> Result<Self> {
        let tolerance = file.metadata("tolerance").map(|text| {
            let share = text.trim().parse().ok().filter(|share| (0.0..1.0).contains(share));
            share.with_context(|| format!("its tolerance is {text:?}; give a number such as 1e-3"))
        });
        let expected = Expected { tolerance: tolerance.transpose()?, file };
        for name in STAGES {
            expected.get(name)?;
        }
        ensure!(
            !expected.results().is_empty(),
            "it has none of {}, nor any other result; save them from PyTorch, under the names that \
             the board sends",
            STAGES.join(", ")
        );
        Ok(expected)
    }

    /// The names under which a board would send the file's tensors, but for a layer's inputs.
    fn results(&self) -> BTreeSet<String> {
        let keys = self.file.names();
        let names = keys.iter().map(|key| key.strip_prefix("expected_").unwrap_or(key));
        names.filter(|name| !INPUTS.contains(name)).map(String::from).collect()
    }

    fn key(&self, name: &str) -> Option<String> {
        let keys = [name.to_owned(), format!("expected_{name}")];
        keys.into_iter().find(|key| self.file.dtype(key).is_some())
    }

    fn get(&self, name: &str) -> Result<Option<Tensor>> {
        let Some(key) = self.key(name) else { return Ok(None) };
        let shape = self.file.require_shape(&key)?;
        ensure!(
            shape.iter().product::<usize>() <= MAX_VALUES,
            "{key} is {shape:?}, and a board can send at most {MAX_VALUES} values"
        );
        let tensor = self.file.require(&key)?;
        tensor.check_finite(&key)?;
        Ok(Some(tensor))
    }

    /// One window's part of each output, and the tolerance for them. A lone one is `output`, as `run`
    /// writes it, or `y`. Several have the names of the network's `ports`.
    fn outputs_for(
        &self,
        window: usize,
        frames: Option<usize>,
        ports: &[PortShape],
    ) -> Result<(Vec<Tensor>, f32)> {
        let row = |at: usize| {
            let (port, lone) =
                (ports.get(at), ["output", "y"].into_iter().filter(|_| ports.len() <= 1));
            let mut names = port.map(|port| &*port.name).into_iter().chain(lone);
            let all = names.find_map(|name| self.get(name).transpose()).transpose()?;
            let Tensor { mut shape, values } = all.context(
                "the file lacks the network's outputs; write them with `attnscope run`, and give \
                 --image if there are several",
            )?;
            let axis = port.and_then(|port| port.batch_axis).unwrap_or(0);
            if let Some(frames) = frames {
                ensure!(
                    shape.get(1) == Some(&frames),
                    "the file's outputs are {shape:?}, and not [n, {frames}, …]"
                );
                // Each frame of each sample is a window.
                shape.splice(..2, [shape[0] * frames]);
            }
            ensure!(
                shape.get(axis).is_some_and(|&count| window < count),
                "the file's outputs are {shape:?}, so it has none for window {window}"
            );
            let (count, inner) = (shape.remove(axis), shape[axis..].iter().product::<usize>());
            let own = values.chunks(inner.max(1)).skip(window).step_by(count).flatten();
            Ok(Tensor::new(shape, own.copied().collect()))
        };
        let rows = (0..ports.len().max(1)).map(row).collect::<Result<_>>()?;
        Ok((rows, self.tolerance.unwrap_or(TOLERANCE)))
    }

    /// Compares the tensors of one run: the file's stages, and any others that both sides name.
    /// The verdict lists the file's other tensors.
    pub fn compare(&self, tensors: &Tensors) -> Verdict {
        // The inputs come before the layer, and anything else is taken to follow it.
        let others = tensors.begun().filter(|name| !STAGES.contains(name));
        let (inputs, later): (Vec<_>, Vec<_>) = others.partition(|it| INPUTS.contains(it));
        let mut tolerance = TOLERANCE;
        let mut stages = Vec::new();
        for name in inputs.into_iter().chain(STAGES).chain(later) {
            let found = tensors.get(name).map(|it| Tensor::new(&it.shape[..], it.values.clone()));
            let finding = match (self.get(name), &found) {
                (Ok(None), None) => continue,
                (Ok(None), Some(_)) => Finding::NotInFile,
                (Err(error), _) => Finding::Unreadable { reason: format!("{error:#}") },
                (Ok(Some(_)), None) => Finding::NotSent,
                (Ok(Some(wanted)), Some(found)) => {
                    if STAGES.contains(&name) && (is_f16(found) || is_f16(&wanted)) {
                        tolerance = F16_TOLERANCE;
                    }
                    compare(name, found, wanted, self.tolerance.unwrap_or(tolerance))
                }
            };
            let saturated = found.as_ref().and_then(saturation);
            stages.push(Comparison { name: name.to_owned(), finding, saturated });
        }
        let mut unsent = self.results();
        unsent.retain(|name| stages.iter().all(|stage| stage.name != *name));
        Verdict::new(stages, unsent.into_iter().collect())
    }
}

/// Whether the values have been through f16, whatever they were sent or saved as.
fn is_f16(tensor: &Tensor) -> bool {
    let mut values = tensor.values.iter();
    // Hand-made numbers such as 0.5 are f16 too, but they leave its last bit clear.
    values.clone().all(|&value| f16::from_f32(value).to_f32() == value)
        && values.any(|&value| f16::from_f32(value).to_bits() & 1 == 1)
}

fn saturation(tensor: &Tensor) -> Option<Saturation> {
    let is_saturated = |value: &f32| value.abs() == f16::MAX.to_f32() || value.is_infinite();
    let first = tensor.index(tensor.values.iter().position(is_saturated)?);
    Some(Saturation { count: tensor.values.iter().filter(|it| is_saturated(it)).count(), first })
}

#[cfg(test)]
mod tests;
