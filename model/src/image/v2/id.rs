//! The ids of version 2's tensors. A released id keeps its meaning.
//!
//! In hexadecimal an id is `SLLLCCRR`: the stack, the layer, the slot's code and the role.

use crate::text::weights::integers::Role;
use crate::text::weights::slot::{Part, Slot};
use crate::{Config, Kind};

/// Stack 0 is what lies outside the layers, and these are stacks 1 to 3.
const STACKS: [Kind; 3] = [Kind::Encoder, Kind::Decoder, Kind::Cross];

const LAYERS: usize = 1 << 12;
const _: () = assert!(Config::MAX_LAYERS <= LAYERS);

/// The id of one of a slot's tensors.
pub fn of(slot: Slot, role: Role) -> u32 {
    let (stack, layer) = match slot {
        Slot::Block(site, _) => {
            let before = STACKS.iter().take_while(|&&kind| kind != site.kind).count();
            (1 + before as u32, site.layer as u32)
        }
        _ => (0, 0),
    };
    stack << 28 | layer << 16 | code(slot) << 8 | role as u32
}

/// The tensor that an id stands for, if it is one in a model of this many layers.
pub(crate) fn meaning(id: u32, config: &Config) -> Option<(Slot, Role)> {
    let role = Role::ALL.into_iter().find(|&role| role as u32 == id & 0xff)?;
    let is_meant = |&slot: &Slot| of(slot, role) == id;
    let slot = match (id as usize >> 28).checked_sub(1) {
        None => Slot::shared().find(is_meant),
        Some(stack) => {
            let site = STACKS.get(stack)?.layer((id as usize >> 16) % LAYERS);
            Slot::of(site).find(is_meant).filter(|_| site.layer < config.layers(site.kind))
        }
    };
    Some((slot?, role))
}

fn code(slot: Slot) -> u32 {
    match slot {
        Slot::Tokens => 0,
        Slot::Positions => 1,
        Slot::Types => 2,
        Slot::EmbeddingNorm => 3,
        Slot::RelativeBias(Kind::Encoder) => 4,
        Slot::RelativeBias(Kind::Decoder | Kind::Cross) => 5,
        Slot::FinalNorm(Kind::Encoder) => 6,
        Slot::FinalNorm(Kind::Decoder | Kind::Cross) => 7,
        Slot::HeadDense => 8,
        Slot::HeadNorm => 9,
        Slot::Unembedding => 10,
        // Networks had 16 and 17.
        Slot::Block(_, part) => match part {
            Part::Query => 0,
            Part::Key => 1,
            Part::Value => 2,
            Part::Output => 3,
            Part::AttentionNorm => 4,
            Part::Gate => 5,
            Part::Up => 6,
            Part::Down => 7,
            Part::FeedForwardNorm => 8,
            Part::QueryNorm => 9,
            Part::KeyNorm => 10,
            Part::AttentionOutputNorm => 11,
            Part::FeedForwardOutputNorm => 12,
        },
    }
}
