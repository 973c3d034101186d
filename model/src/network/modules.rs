//! A network's weights as plain slices, before they are packed as an image.

use attnscope_kernel::Weights;

use crate::Error;
use crate::text::weights::parameter::{Parameter, Parameters};
use crate::text::weights::slot::{Part, Slot};

/// A linear layer's `[outputs][inputs]` weights or a norm's gain, and perhaps a bias.
#[derive(Clone, Copy, Debug, Default)]
pub struct Module<'a> {
    /// The weights, or the gain.
    pub weight: &'a [f32],
    /// One value for each output.
    pub bias: Option<&'a [f32]>,
}

/// The weights of one block.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each field is the part of that name")]
pub struct BlockModules<'a> {
    pub query: Module<'a>,
    pub key: Module<'a>,
    pub value: Module<'a>,
    pub output: Module<'a>,
    pub attention_norm: Module<'a>,
    pub up: Module<'a>,
    pub down: Module<'a>,
    pub feed_forward_norm: Module<'a>,
}

/// The weights of a network. Those that its [`Design`](crate::network::Design) does not call for
/// are not read, so one set can be tried with many designs.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Modules<'a> {
    /// `[width][kernel][channels]`. PyTorch's `Conv1d` has the last two axes the other way round.
    pub stem: Module<'a>,
    /// `[width]`.
    pub class_token: &'a [f32],
    /// `[rows][width]`, with at least a row for each token.
    pub positions: &'a [f32],
    /// In the order in which they run.
    pub blocks: &'a [BlockModules<'a>],
    /// The norm after the last block.
    pub final_norm: Module<'a>,
    /// The norm after the pooling.
    pub head_norm: Module<'a>,
    /// The first of the head's two linear layers.
    pub head_inner: Module<'a>,
    /// The head's last linear layer.
    pub output: Module<'a>,
}

impl<'a> Modules<'a> {
    /// The weights of a slot, if a network can have it.
    pub fn module(&self, slot: Slot) -> Option<Module<'a>> {
        let table = |weight| Module { weight, bias: None };
        Some(match slot {
            Slot::Stem => self.stem,
            Slot::ClassToken => table(self.class_token),
            Slot::Positions => table(self.positions),
            Slot::FinalNorm(_) => self.final_norm,
            Slot::HeadNorm => self.head_norm,
            Slot::HeadDense => self.head_inner,
            Slot::Unembedding => self.output,
            Slot::Block(site, part) => {
                let block = self.blocks.get(site.layer)?;
                match part {
                    Part::Query => block.query,
                    Part::Key => block.key,
                    Part::Value => block.value,
                    Part::Output => block.output,
                    Part::AttentionNorm => block.attention_norm,
                    Part::Up => block.up,
                    Part::Down => block.down,
                    Part::FeedForwardNorm => block.feed_forward_norm,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }
}

impl Parameters for Modules<'_> {
    fn get(&self, slot: Slot) -> Result<Parameter<'_>, Error> {
        let Module { weight, bias } =
            self.module(slot).ok_or(Error::Config("there are weights for every block"))?;
        let (weight, bias) = (Weights::from_f32(weight), bias.map(Weights::from_f32));
        Ok(Parameter { weight, bias, transposed: None })
    }
}
