//! Packs a network's weights as a flash image.

use attnscope_model::Error;
use attnscope_model::internal::{Element, Module, Modules, Slot, model_of};
use attnscope_model::network::Design;

use super::error::PackError;
use super::int8;
use super::options::{PackOptions, Precision};
use super::weights::encode;
use crate::image::fields;
use crate::image::writer::{Placed, Tensors};

/// Writes a network as a flash image. The same input always gives the same bytes.
///
/// `name` is only a label, and is cut as a text model's is.
///
/// # Errors
///
/// If the design is not valid, the weights do not have its shapes, or one does not fit `precision`.
/// For [`Precision::Int8`] there is [`pack_network_int8`].
pub fn pack_network(
    name: &str,
    design: &Design,
    modules: &Modules<'_>,
    precision: Precision,
) -> Result<Vec<u8>, PackError> {
    design.check()?;
    let mut tensors = Tensors::new(match precision {
        Precision::F16 => Element::F16,
        Precision::F32 => Element::F32,
        Precision::Int8 => return Err(PackError::Uncalibrated),
    });
    for (slot, shape) in design.slots() {
        let Module { mut weight, bias } = modules.module(slot).unwrap_or_default();
        if slot == Slot::Positions {
            weight = weight.get(..shape.rows * shape.cols).unwrap_or(weight);
        }
        if weight.len() != shape.rows * shape.cols
            || bias.is_some_and(|bias| bias.len() != shape.rows)
        {
            return Err(Error::Config("a network's weights have the shapes of its design").into());
        }
        let owner = match slot {
            Slot::Block(site, _) => format!("block {}", site.layer),
            Slot::Stem | Slot::ClassToken | Slot::Positions => "the network's input part".into(),
            _ => "the network's head".into(),
        };
        let mut append =
            |values| encode(&owner, values, precision).map(|bytes| tensors.append(&bytes));
        let (weight, bias) = (append(weight)?, bias.map(append).transpose()?);
        tensors.placed.push(Placed { slot, shape, weight, bias });
    }
    let image = fields::write_network(&PackOptions::new(name).name, design, &tensors);
    image.finish(&tensors).ok_or(PackError::TooLarge)
}

/// Writes a network that runs wholly in integers. The same input always gives the same bytes.
///
/// `windows` lie one after another, and calibrate the scale of every stage. They should be like those
/// that it will meet, since what lies far outside their range saturates.
///
/// # Errors
///
/// As [`pack_network`], or if there is no window, or one is cut short or makes a value not finite.
pub fn pack_network_int8(
    name: &str,
    design: &Design,
    modules: &Modules<'_>,
    windows: &[f32],
) -> Result<Vec<u8>, PackError> {
    // This checks the weights.
    pack_network(name, design, modules, Precision::F32)?;
    let config = design.config();
    let model = model_of(&config, modules);
    let model = if design.positions { model } else { model.without_positions() };
    let tensors = int8::of_network(model, design, windows)?;
    let image = fields::write_network(&PackOptions::new(name).name, design, &tensors);
    image.finish(&tensors).ok_or(PackError::TooLarge)
}
