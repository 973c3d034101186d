//! How far rounding moves a network's outputs from PyTorch's.

use std::fmt;

use anyhow::Result;

use super::example::Example;
use super::measure::distance;
use crate::network::LoadedNetwork;
use crate::text::counted;

/// Outputs that move by more than this share of their variation get a warning. Up to 3% is usual
/// in int8.
const LARGE: f64 = 0.05;

/// Outputs this many times larger than their variation are mostly an offset.
const OFFSET: f64 = 30.0;

/// Ranges that were calibrated on fewer windows are often exceeded by ordinary ones.
const ENOUGH_WINDOWS: usize = 200;

/// The difference between an image's outputs and those of an example. It displays as a clause.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Drift {
    /// The RMS of the differences.
    pub distance: f64,
    /// That as a share of the RMS of the example's outputs about their means, if they vary.
    pub share: Option<f64>,
    /// How many rows have another largest output, and how many rows there are, unless each has
    /// only one output.
    pub classes: Option<(usize, usize)>,
    has_offset: bool,
    /// The windows that the network was calibrated on, if it runs in integers.
    calibration: Option<usize>,
}

impl Drift {
    /// Runs `network` on every window of the example that it was converted with.
    pub fn measure(network: &LoadedNetwork, example: &Example) -> Result<Self> {
        let (found, outputs) = (network.run_all(&example.x)?.values, network.design().outputs);
        let class = |row: &[f32]| (0..outputs).rev().max_by(|&a, &b| row[a].total_cmp(&row[b]));
        let rows = found.chunks(outputs).zip(example.y().chunks(outputs));
        let changed = rows.filter(|(found, wanted)| class(found) != class(wanted)).count();
        let (distance, variation) = (distance(&found, example.y()), example.yardstick.variation);
        Ok(Drift {
            distance,
            share: (variation > 0.0).then(|| distance / variation),
            classes: (outputs > 1).then_some((changed, found.len() / outputs)),
            has_offset: example.yardstick.size > OFFSET * variation,
            calibration: network.network().has_integers().then_some(example.x.len()),
        })
    }

    /// What the user should know before trusting the image.
    pub fn notes(&self) -> Vec<String> {
        let cause = match (self.has_offset, self.calibration) {
            (true, _) => {
                "they are far from zero beside how much they vary: take any offset out of the last \
                 layer and add it in the firmware, or give an example with more varied windows"
            }
            (_, Some(_)) => {
                "they vary little beside the values inside the network, or x has outliers: look for \
                 those, or give --store f16"
            }
            (_, None) => "large weights cancel each other: give --store f32",
        };
        let large = self.share.is_some_and(|share| share > LARGE).then(|| {
            format!("the outputs move by more than {:.0}%, likely because {cause}", 100.0 * LARGE)
        });
        let few = self.calibration.filter(|&windows| windows < ENOUGH_WINDOWS).map(|windows| {
            format!(
                "int8 was calibrated on only {}, so others may saturate and move further; give an \
                 example with a few hundred",
                counted(windows, "window")
            )
        });
        large.into_iter().chain(few).collect()
    }
}

impl fmt::Display for Drift {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on the example, the outputs move by ")?;
        match self.share.map(|share| 100.0 * share) {
            Some(percent) => {
                write!(f, "{percent:.*}% of their variation", if percent < 0.1 { 3 } else { 2 })?
            }
            None => write!(f, "an RMS of {:.1e}", self.distance)?,
        }
        self.classes
            .map_or(Ok(()), |(changed, all)| write!(f, ", and {changed} of {all} classes change"))
    }
}
