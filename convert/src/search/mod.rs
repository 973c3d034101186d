//! From a PyTorch state dict and an example to a network's flash image.
//!
//! A state dict records only shapes and numbers. [`Conversion::find`] works out the rest of the
//! design, by running the model crate's forward pass until one reproduces the example.

mod candidate;
mod drift;
mod equivalence;
mod example;
mod framing;
mod measure;
mod pins;
mod refusal;
mod roles;
mod space;
mod state_dict;
mod trial;
mod walk;
mod weights;
pub mod words;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};

use self::candidate::Candidate;
pub use self::drift::Drift;
pub use self::example::Example;
pub use self::pins::Pins;
pub use self::roles::Role;
use self::space::Space;
use self::state_dict::StateDict;
use self::weights::Weights;
use crate::network::LoadedNetwork;
use crate::pack::{Precision, pack_network, pack_network_int8};
use crate::tensors::TensorFile;

/// How long the search may take, and how much longer the search for the cause of a failure.
const SEARCH_TIME: Duration = Duration::from_secs(12);
const DIAGNOSIS_TIME: Duration = Duration::from_secs(2);

/// The user is told if rounding can hide an error of this share of the outputs' variation.
const COARSE: f64 = 0.01;

/// A state dict, and the design with which it reproduces an example.
#[derive(Debug)]
pub struct Conversion {
    name: String,
    dict: StateDict,
    chosen: Candidate,
    /// The RMS error on the whole example, as a share of how much its outputs vary.
    pub error: f64,
    /// What the user should know about what the example could not show.
    pub notes: Vec<String>,
}

impl Conversion {
    /// Finds the simplest design that reproduces `example` with the weights in `path`. Fails if
    /// none does, or if several do that differ on other inputs.
    pub fn find(path: &Path, example: &Example, pins: &Pins) -> Result<Self> {
        let file = TensorFile::open(path)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let dict = StateDict::read(&file, &pins.ignored);
        dict.and_then(|dict| Self::search(name, dict, example, pins))
            .with_context(|| format!("cannot convert {}", path.display()))
    }

    fn search(name: String, dict: StateDict, example: &Example, pins: &Pins) -> Result<Self> {
        let deadline = Instant::now() + SEARCH_TIME;
        let (space, weights) = (Space::new(&dict, example, pins)?, Weights::new(&dict));
        let example = &example.with_gain(space.gain(&dict));
        let outcome = walk::search(&space, &weights, example, deadline)?;
        let mut fits = outcome.fits.iter().map(|fit| fit.candidate);
        let Some(chosen) = fits.next() else {
            return Err(refusal::refuse(
                &outcome,
                &dict,
                example,
                pins,
                Instant::now() + DIAGNOSIS_TIME,
            ));
        };
        let yardstick = example.yardstick;
        let coarse = (yardstick.hidden() > COARSE).then(|| {
            format!(
                "rounding can hide an error of {:.0}% of how much y varies, so check the design; \
                 to narrow that, take any large offset out of the last layer, and compute y in f32",
                100.0 * yardstick.hidden()
            )
        });
        let alike =
            equivalence::compare(&chosen, fits, (&dict, &weights), example).map_err(|error| {
                match &coarse {
                    Some(coarse) => anyhow!("{error:#}.\nAlso, {coarse}"),
                    None => error,
                }
            })?;

        // The search has seen only some windows of a long example.
        let (mut outputs, mut buffer) = (Vec::new(), Vec::new());
        for window in example.x.iter() {
            outputs.extend(weights.run(&chosen, window, &mut buffer, &mut ())?);
        }
        let error = measure::distance(&outputs, example.y()) / yardstick.variation;
        ensure!(
            yardstick.square_error(&outputs, example.y()).sqrt() <= yardstick.tolerance,
            "this design reproduces some windows, but is off by {error:.1e} on the whole example; \
             check that all of y came from these weights, in eval mode:\n\n{}",
            chosen.describe(&dict)
        );
        Ok(Conversion {
            name,
            dict,
            chosen,
            error,
            notes: coarse.into_iter().chain(alike).collect(),
        })
    }

    /// The design, as an indented line for each part.
    pub fn describe(&self) -> String {
        crate::text::safe_lines(&self.chosen.describe(&self.dict))
    }

    /// The network as a flash image, with its weights in `precision`.
    pub fn pack(&self, precision: Precision) -> Result<LoadedNetwork> {
        let weights = Weights::new(&self.dict);
        let modules = weights.modules(&self.chosen);
        LoadedNetwork::new(pack_network(&self.name, &self.chosen.design, &modules, precision)?)
    }

    /// The network as a flash image that runs in integers, calibrated on the windows of `example`.
    pub fn pack_int8(&self, example: &Example) -> Result<LoadedNetwork> {
        let (weights, design) = (Weights::new(&self.dict), &self.chosen.design);
        let modules = weights.modules(&self.chosen);
        LoadedNetwork::new(pack_network_int8(&self.name, design, &modules, example.x.values())?)
    }
}
