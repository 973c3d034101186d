//! An image in which a stage is out of range on any text. The demo's and the command's tests use it too.

use attnscope_convert::builtin;
use attnscope_model::Kind;
use attnscope_model::internal::tags::Tag;
use attnscope_model::internal::{CRC, Entry, PREAMBLE, Part, Role, Slot, sections, tensor_id};

/// The built-in model in int8, with the results of layer 1's down projection 256 times too large.
pub fn loud_image() -> Vec<u8> {
    let mut image = builtin::image_int8();
    let wanted = tensor_id(Slot::Block(Kind::Decoder.layer(1), Part::Down), Role::Multipliers);
    let (mut fields, data) = sections(&image).unwrap();
    let mut entries = fields.records(Tag::Tensors).iter().map(Entry::decode);
    let entry = entries.find(|entry| entry.id == wanted).unwrap();
    let start = image.len() - data.len() + entry.offset;
    for exponent in image[start..].iter_mut().step_by(4).take(entry.shape.rows) {
        *exponent = exponent.wrapping_add(8);
    }
    let checksum = CRC.checksum(&image[PREAMBLE..]);
    image[PREAMBLE - 4..PREAMBLE].copy_from_slice(&checksum.to_le_bytes());
    image
}
