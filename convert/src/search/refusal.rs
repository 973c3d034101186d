//! Says why no design reproduces an example, as far as that can be told.

use std::time::Instant;

use anyhow::{Error, anyhow};

use super::example::Example;
use super::framing::widest_padding;
use super::pins::Pins;
use super::space::Space;
use super::state_dict::StateDict;
use super::walk::{Outcome, search};
use super::weights::Weights;

/// The error for a search that found no fit. It may search again until `deadline`.
pub(super) fn refuse(
    outcome: &Outcome,
    dict: &StateDict,
    example: &Example,
    pins: &Pins,
    deadline: Instant,
) -> Error {
    if fits_transposed(dict, example, pins, deadline) {
        return anyhow!(
            "the example has its channels first: a design reproduces it only with the last two axes \
             of x swapped; save x.transpose(1, 2).contiguous()"
        );
    }
    let Some(nearest) = outcome.nearest else {
        return anyhow!("there was no time to run one design, since the network is so large");
    };
    let (design, yardstick) = (nearest.candidate.design, example.yardstick);
    let error = yardstick.unwidened(nearest.error);
    let padding = pins.padding.is_none().then(|| {
        format!(
            "the stem's padding is over {}, or uneven and neither \"same\" nor causal, which is never \
             tried: give --padding",
            widest_padding(design.kernel, design.frames, example.rows)
        )
    });
    // A kernel of 1 is nearly always a Linear, which has no padding.
    let (likely_padding, unlikely_padding) =
        if design.kernel > 1 { (padding, None) } else { (None, padding) };
    let causes = [
        likely_padding,
        outcome.was_cut_short.then(|| {
            "the time was up before every design was tried: give what you know, such as --heads, \
             --stride and --padding"
                .into()
        }),
        template(dict).map(|block| {
            format!(
                "{block} is the layer that nn.TransformerEncoder copied, and does not run: give \
                 --ignore {block}"
            )
        }),
        example.last_step().map(|step| format!("y looks like the result of {step}: save the outputs from before it")),
        (error < 0.01).then(|| {
            "a small difference: another ε in the norms, GELU by tanh, or a GPU's lower precision".into()
        }),
        Some("dropout was left on: call model.eval() before computing y".into()),
        Some("the channels come first: x must be [n, frames, channels], with batch_first=True".into()),
        Some(
            "the forward pass has a step that convert lacks, such as scaling the input, a padding \
             mask or another activation"
                .into(),
        ),
        unlikely_padding,
        Some("a flag pins the wrong choice, or y came from other weights".into()),
    ];
    anyhow!(
        "none of {} designs reproduces the example. The nearest is off by {:.1e}, where {:.0e} is \
         allowed:\n\n{}\n\nLikely causes:\n- {}",
        outcome.tried,
        error,
        yardstick.unwidened(yardstick.tolerance),
        nearest.candidate.describe(dict),
        Vec::from_iter(causes.into_iter().flatten()).join("\n- ")
    )
}

/// Shapes cannot show that the channels come first if there are as many of them as frames.
fn fits_transposed(dict: &StateDict, example: &Example, pins: &Pins, deadline: Instant) -> bool {
    let example = example.transposed();
    let outcome = Space::new(dict, &example, pins)
        .and_then(|space| search(&space, &Weights::new(dict), &example, deadline));
    outcome.is_ok_and(|outcome| !outcome.fits.is_empty())
}

/// A block without a number, beside others that have one.
fn template(dict: &StateDict) -> Option<&str> {
    let is_numbered = |prefix: &&String| prefix.contains(|c: char| c.is_ascii_digit());
    let block = dict.prefixes.iter().find(|prefix| !is_numbered(prefix))?;
    dict.prefixes.iter().any(|prefix| is_numbered(&prefix)).then(|| block.trim_end_matches('.'))
}
