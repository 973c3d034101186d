//! Compares a board's answer to one window with the PC's run of the network, or with a file.

use std::collections::BTreeMap;

use attnscope_convert::listing;
use attnscope_convert::loaded::LoadedNetwork;
use attnscope_engine::tensors::Tensor;
use attnscope_model::Observer;

use super::tolerance::{TOLERANCE, compare};
use super::verdict::{Comparison, Difference, Finding, Verdict};
use crate::BoardRun;
use crate::window_run::port_name;

/// How far a board that still runs an older image of integers may be from the PC's migration of it.
const MIGRATED_TOLERANCE: f32 = 0.1;

/// Each operation's result, as the PC computes it.
#[derive(Default)]
struct Results(BTreeMap<usize, Vec<f32>>);

impl Observer for Results {
    fn operation(&mut self, number: usize, _: usize, values: &[f32]) {
        self.0.entry(number).or_default().extend(values);
    }
}

/// Whether the board sent each operation's result in this run.
pub(crate) fn has_results(run: &BoardRun) -> bool {
    run.tensors.begun().any(|name| name.starts_with("operation."))
}

/// `pc` is the network, the window, and the state that a stream has before it. `saved` is the outputs in a file and their tolerance, which take
/// the place of the PC's.
pub(super) fn judge(
    run: &BoardRun,
    pc: Option<(&LoadedNetwork, &[f32], &[f32])>,
    saved: Option<(Vec<Tensor>, f32)>,
) -> anyhow::Result<Option<Verdict>> {
    let comparison = |name: String, mut wanted: Tensor, tolerance| {
        let finding = run.tensors.get(&name).map_or(Finding::NotSent, |found| {
            // The line has room for few axes, and only short ones.
            if pc.is_some() && found.values.len() == wanted.values.len() {
                wanted.shape.clone_from(&found.shape);
            }
            compare(&name, &Tensor::new(&found.shape[..], found.values.clone()), wanted, tolerance)
        });
        Comparison { name, finding, saturated: None }
    };
    let (mut results, is_saved, mut wanted) = (Results::default(), saved.is_some(), saved);
    let (mut stages, mut has_same_status) = (Vec::new(), true);
    if let Some((network, window, state)) = pc {
        let is_older = network.has_checksum(run.board.checksum)
            && network.network().checksum() != run.board.checksum;
        let tolerance = match (network.network().has_integers(), is_older) {
            // Integers have the same bits on every processor.
            (true, false) => 0.0,
            (true, true) => MIGRATED_TOLERANCE,
            (false, _) => TOLERANCE,
        };
        let answer = network.step(window, &mut state.to_vec(), &mut ())?;
        has_same_status = is_older || answer.out_of_range == run.out_of_range();
        let outputs =
            answer.outputs.iter().map(|it| Tensor::new(&it.shape[..], it.to_floats().into_owned()));
        wanted.get_or_insert_with(|| (outputs.collect(), tolerance));
        if has_results(run) {
            network.step(window, &mut state.to_vec(), &mut results)?;
        }
        stages.extend(results.0.iter().map(|(number, values)| {
            comparison(
                format!("operation.{number}"),
                Tensor::new([values.len()], values.clone()),
                tolerance,
            )
        }));
    }
    let Some((outputs, tolerance)) = wanted else { return Ok(None) };
    let outputs = outputs.into_iter().enumerate();
    stages
        .extend(outputs.map(|(at, output)| comparison(port_name("output", at), output, tolerance)));

    let mut verdict = Verdict { window: run.window(), stages, ..Verdict::default() };
    let faults = verdict.stages.iter().enumerate();
    let first =
        { faults }.find_map(|(at, stage)| Some((results.0.keys().nth(at), fault(&stage.finding)?)));
    let status =
        (!has_same_status).then(|| (None, ": one of them finds it out of range".to_owned()));
    let Some((number, fault)) = first.or(status) else {
        return Ok(Some(verdict.agreeing("the output matches")));
    };
    let other = if is_saved && number.is_none() { "the file" } else { "the PC" };
    let cause = match pc {
        Some((network, ..)) if !network.has_checksum(run.board.checksum) => {
            "; the board has another image"
        }
        Some(_) if is_saved && number.is_none() && has_results(run) => {
            "; every operation matches the PC's, so the file is of another network or --store"
        }
        None => "; give --image to find the first operation that differs from the PC",
        Some(_) => "",
    };
    let culprit = pc.map(|(network, ..)| network).zip(number.copied());
    let stage =
        culprit.and_then(|(network, number)| listing::stage_after(network.outline(), number));
    let place = culprit.map_or("the output".into(), |(network, number)| network.describe(number));
    let window = run.window().map(|index| format!(" in window {index}")).unwrap_or_default();
    verdict.summary = format!("{place} differs from {other}{window}{fault}{cause}");
    (verdict.operation, verdict.layer) = (number.copied(), stage.map(|(layer, _)| layer));
    verdict.stage = Some(stage.map_or("output", |(_, stage)| stage.name()).into());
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
