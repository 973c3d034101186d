//! Compares a board's answer to one window with the PC's run of the network, or with a file.

use attnscope_convert::network::LoadedNetwork;
use attnscope_engine::tensors::Tensor;
use attnscope_model::{Activations, Observer, Stage};

use super::tolerance::{TOLERANCE, compare};
use super::verdict::{Comparison, Difference, Finding, Verdict};
use crate::BoardRun;

/// One stage, as the PC computes it.
struct Step {
    layer: usize,
    stage: Stage,
    tensor: Tensor,
}

/// The stages in the order of computation.
#[derive(Default)]
struct Steps(Vec<Step>);

impl Observer for Steps {
    fn stage(&mut self, Activations { site, stage, width, values, .. }: Activations<'_>) {
        let layer = site.layer;
        match self.0.iter_mut().rfind(|step| (step.layer, step.stage) == (layer, stage)) {
            // A stage may come a few tokens at a time.
            Some(Step { tensor, .. }) => {
                tensor.values.extend(values);
                tensor.shape[0] += values.len() / width;
            }
            None => {
                let tensor = Tensor::new([values.len() / width, width], values.to_vec());
                self.0.push(Step { layer, stage, tensor });
            }
        }
    }
}

impl Step {
    /// Its name as a tensor on the line.
    fn name(&self) -> String {
        format!("{}.{}", self.layer, self.stage.name())
    }

    /// Where it is, for a person.
    fn place(&self) -> String {
        let stage = self.stage.name();
        match self.stage {
            Stage::Embedding | Stage::Position | Stage::Input => {
                format!("stage {stage}, before layer 0,")
            }
            Stage::Output | Stage::Pooled | Stage::HeadNorm | Stage::HeadInner => {
                format!("stage {stage}, after layer {},", self.layer)
            }
            _ => format!("layer {}, stage {stage},", self.layer),
        }
    }
}

/// Whether the board sent the stages of this run.
pub(crate) fn has_stages(run: &BoardRun) -> bool {
    run.tensors.begun().any(|name| name.starts_with("0."))
}

/// `pc` is the network and the window. `saved` is the output in a file and its tolerance, which take
/// the place of the PC's.
pub(super) fn judge(
    run: &BoardRun,
    pc: Option<(&LoadedNetwork, &[f32])>,
    saved: Option<(Tensor, f32)>,
) -> anyhow::Result<Option<Verdict>> {
    let finding = |name: &str, wanted: Tensor, tolerance| match run.tensors.get(name) {
        Some(found) => {
            compare(name, &Tensor::new(&found.shape[..], found.values.clone()), wanted, tolerance)
        }
        None => Finding::NotSent,
    };
    let (mut steps, is_saved, mut wanted, mut stages) =
        (Steps::default(), saved.is_some(), saved, Vec::new());
    if let Some((network, window)) = pc {
        // Integers have the same bits on every processor.
        let tolerance = if network.network().has_integers() { 0.0 } else { TOLERANCE };
        let output = match has_stages(run) {
            true => network.run(window, &mut steps)?,
            false => network.run(window, &mut ())?,
        };
        wanted
            .get_or_insert_with(|| (Tensor::new(&network.output_shape(1)[1..], output), tolerance));
        let compared = steps
            .0
            .iter()
            .map(|step| (step.name(), finding(&step.name(), step.tensor.clone(), tolerance)));
        stages.extend(compared);
    }
    let Some((output, tolerance)) = wanted else { return Ok(None) };
    stages.push(("output".into(), finding("output", output, tolerance)));
    let stages: Vec<_> = stages
        .into_iter()
        .map(|(name, finding)| Comparison { name, finding, saturated: None })
        .collect();

    let mut verdict = Verdict { window: run.window(), stages, ..Verdict::default() };
    let faults = verdict.stages.iter().enumerate();
    let first = { faults }.find_map(|(at, stage)| Some((steps.0.get(at), fault(&stage.finding)?)));
    let Some((step, fault)) = first else {
        return Ok(Some(verdict.agreeing("the output matches")));
    };
    let other = if is_saved && step.is_none() { "the file" } else { "the PC" };
    let cause = match pc {
        Some((network, _)) if network.network().checksum() != run.board.checksum => {
            "; the board has another image"
        }
        Some(_) if is_saved && step.is_none() && has_stages(run) => {
            "; every stage matches the PC's, so the file is of another network or --store"
        }
        None => "; give --image to find the first stage that differs from the PC",
        Some(_) => "",
    };
    let window = run.window().map(|index| format!(" in window {index}")).unwrap_or_default();
    let place = step.map_or("the output".into(), Step::place);
    verdict.summary = format!("{place} differs from {other}{window}{fault}{cause}");
    verdict.layer = step.map(|step| step.layer);
    verdict.stage = Some(step.map_or("output", |step| step.stage.name()).into());
    Ok(Some(verdict))
}

/// The end of a sentence that says that something differs.
fn fault(finding: &Finding) -> Option<String> {
    match finding {
        Finding::Agrees { .. } => None,
        Finding::Differs(Difference { index, expected, found, count, total, .. }) => Some(format!(
            ", first at {index:?}: {found:?}, not {expected:?} ({count} of {total} values)"
        )),
        Finding::WrongShape { expected, found } => {
            Some(format!(": it is {found:?}, not {expected:?}"))
        }
        _ => Some(": the board did not send it".into()),
    }
}
