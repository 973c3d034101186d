//! Reads from an image's list of operations what each does, and where it stands in a block.

use attnscope_kernel::{Dtype, Weights};
use attnscope_model::Stage;
use attnscope_model::internal::format::{Detail, Head, Operation, STAGES, View};
use attnscope_model::internal::{Arithmetic, Function, Outline, Reduction, settings};
use attnscope_model::program::Operator;
use bytemuck::Contiguous;

/// What the operation with this number does, in a word or two.
pub fn job(network: Outline<'_>, number: usize) -> Option<String> {
    from(network, number).next().and_then(job_of)
}

/// The first stage that is shown once an operation has run, and its layer.
pub fn stage_after(network: Outline<'_>, number: usize) -> Option<(usize, Stage)> {
    from(network, number).find_map(shown)
}

/// The stages that an observer is shown, in order: each one's layer, and how many values it has.
pub fn stages(network: Outline<'_>) -> impl Iterator<Item = (usize, Stage, usize)> {
    network.operations(Detail::Stages).filter_map(|operation| {
        let (layer, stage) = shown(operation)?;
        Some((layer, stage, operation.head.shape.iter().map(|&size| size as usize).product()))
    })
}

/// The `[outputs][inputs]` weights that mix an attention's heads, in a network of floats.
pub fn output_projection(network: Outline<'_>, layer: usize) -> Option<Vec<f32>> {
    let all = Vec::from_iter(network.operations(Detail::Stages));
    let at = all.iter().position(|&it| shown(it) == Some((layer, Stage::Projected)))?;
    let operation = all[..at].iter().rfind(|it| shown(**it).is_none())?;
    let dtype = match operation.head.operator {
        code if code == Operator::LINEAR.code() => Dtype::F32,
        code if code == Operator::LINEAR_F16.code() => Dtype::F16,
        _ => return None,
    };
    let settings::Linear { inputs, weights, .. } = *operation.settings()?;
    let len = inputs as usize * operation.head.shape[3] as usize;
    let bytes = network.0.bytes().get(weights.offset as usize..)?.get(..len * dtype.size())?;
    let mut values = vec![0.0; len];
    Weights::from_le_bytes(dtype, bytes).ok()?.read(&mut values).ok()?;
    (weights.place == View::IMAGE).then_some(values)
}

/// The operation with this number, and all after it.
fn from(network: Outline<'_>, number: usize) -> impl Iterator<Item = Operation<'_>> {
    // These have the number of an operation beside them.
    let is_beside = |code| {
        [Operator::STAGE.code(), Operator::INT_GUARD.code()].contains(&code)
            || Operator::shows_weights(code)
    };
    let is_it = move |head: &Head| head.number as usize == number && !is_beside(head.operator);
    network.operations(Detail::Stages).skip_while(move |operation| !is_it(operation.head))
}

fn shown(operation: Operation<'_>) -> Option<(usize, Stage)> {
    let is_stage = operation.head.operator == Operator::STAGE.code();
    let settings::Show { layer, stage, .. } = *operation.settings().filter(|_| is_stage)?;
    Some((layer as usize, *STAGES.get(stage as usize)?))
}

fn job_of(operation: Operation<'_>) -> Option<String> {
    fn word<T: Contiguous<Int = u32> + std::fmt::Debug>(code: u32) -> Option<String> {
        let spaced =
            |letter: char| if letter.is_uppercase() { format!(" {letter}") } else { letter.into() };
        Some(
            format!("{:?}", T::from_integer(code)?)
                .chars()
                .map(spaced)
                .collect::<String>()
                .trim()
                .to_lowercase(),
        )
    }
    let operator =
        Operator::ALL.iter().find(|operator| operator.code() == operation.head.operator)?;
    match operator.name().trim_start_matches("INT_").trim_end_matches("_F16") {
        "ACTIVATION" | "FUNCTION" | "WAVE" => {
            word::<Function>(operation.settings::<settings::Map>()?.function)
        }
        "ARITHMETIC" | "SUM" => {
            word::<Arithmetic>(operation.settings::<settings::Pair>()?.function.into())
        }
        "REDUCE" => word::<Reduction>(operation.settings::<settings::Reduce>()?.function),
        "LINEAR" if operation.settings::<settings::Linear>()?.weights.place == View::ARENA => {
            Some("product".into())
        }
        "RING_ATTENTION" => Some("attention".into()),
        "CLAMP" if operation.settings::<settings::Clamp>()?.bounds == [0, i16::MAX] => {
            Some("relu".into())
        }
        "LOOKUP" => Some("function".into()),
        "EMBEDDING" => Some("gather".into()),
        name => Some(name.to_lowercase().replace('_', " ")),
    }
}
