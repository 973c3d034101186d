//! Says what may need a guard. Each has costs that are still zeros, and lets no silence pass.

use attnscope_model::internal::settings::{self, Silence};

use crate::compile::image::Guard;
use crate::compile::program::{Axes, Job, View};
use crate::conversion::narrowing::Reference;
use crate::graph::{Kind, Tensor};
use crate::quantise::{BLURRED, Floor};

/// A size that is this many times the blur costs nothing. A fit would only find noise there.
const SHARP: f64 = 8.0;

/// Those operations with `weak` floors that the outputs need.
pub fn operations(floats: &Reference<'_>, weak: &[Floor]) -> Vec<Guard> {
    let each = |&Floor { index, input, blur, .. }: &Floor| {
        let measure = match &floats.writer.program.operations[index].job {
            Job::Norm(norm) if !norm.is_centred => settings::Guard::PEAK_OF_ROW,
            Job::Norm(_) | Job::Reduce { .. } => settings::Guard::SPREAD_OF_ROW,
            _ => settings::Guard::EACH_VALUE,
        };
        Some(candidate(index, floats.writer.needed_of(index, input)?, measure, blur))
    };
    weak.iter().filter_map(each).collect()
}

/// Each real input as a whole, for the ways to scale it up that no list of operations could name.
pub fn inputs(floats: &Reference<'_>) -> Vec<Guard> {
    let (program, mut guards) = (floats.writer.program, Vec::new());
    // One frame of a stream says nothing of how loud its signal is.
    for (index, input) in program.operations.iter().enumerate().filter(|_| program.stream.is_none())
    {
        if let Job::Input(port) = input.job
            && floats.inputs.iter().all(|sample| is_signal(&sample[port]))
        {
            let mut guard = candidate(
                index,
                (input.output, input.shape),
                settings::Guard::PEAK_OF_ROW,
                BLURRED,
            );
            guard.silence.port = port as u32;
            guards.push(guard);
        }
    }
    guards
}

/// An input with −∞ in it is a mask.
pub fn is_signal(input: &Tensor) -> bool {
    input.kind() == Kind::Float && input.to_floats().iter().all(|x| x.is_finite())
}

fn candidate(index: usize, (view, shape): (View, Axes), measure: u32, blur: f64) -> Guard {
    let silence = Silence::default();
    let costs = vec![0.0; 1 + silence.bits((SHARP * blur) as u16)];
    Guard { index, view, shape, measure, silence, costs }
}
