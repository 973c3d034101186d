//! What a board says about itself.

use attnscope_engine::pieces;
use attnscope_engine::text::safe;
use attnscope_engine::trace::Token;
use attnscope_model::internal::{self, format::Framing};
use attnscope_wire::{Description, Spelling, WindowShape};

const MAX_LAYERS_OR_HEADS: usize = 128;
const MAX_POSITIONS: usize = 1024;
const MAX_WEIGHTS: u64 = 1 << 24;

/// A board's description, within the explorer's limits. Its names are safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct BoardInfo {
    /// The board's name.
    pub name: String,
    /// Its model's name.
    pub model: String,
    /// Attention layers.
    pub layers: usize,
    /// Heads in each layer.
    pub heads: usize,
    /// The most queries, and the most keys, in a run.
    pub positions: usize,
    /// Whether a query sees only itself and earlier keys.
    pub causal: bool,
    /// Whether it runs text that it is sent.
    pub takes_prompts: bool,
    /// The checksum of its flash image, or 0.
    pub checksum: u32,
    /// The windows that it waits to be sent, if it runs a network.
    pub windows: Option<WindowShape>,
    /// How its tokens join up into a text.
    pub spelling: Spelling,
}

impl BoardInfo {
    /// Whether it writes running text.
    pub(crate) fn tells_stories(&self) -> bool {
        self.causal && self.spelling != Spelling::Words
    }

    /// The tokens that it means by some ids and spellings in a row.
    pub(crate) fn tokens<'a>(&self, all: impl IntoIterator<Item = (u32, &'a str)>) -> Vec<Token> {
        match self.spelling {
            Spelling::Spaces => pieces::tokens(all, internal::Spelling::Marked),
            Spelling::Bytes => pieces::tokens(all, internal::Spelling::Bytes),
            _ => Token::from_word_pieces(all),
        }
    }

    /// Whether it runs a network that takes a frame at a time.
    pub(crate) fn is_stream(&self) -> bool {
        self.windows.is_some_and(|shape| shape.frames == 0)
    }

    /// The first `len` tokens of any window, each with the frames that it is made from.
    pub(crate) fn window_tokens(&self, len: usize) -> Option<Vec<Token>> {
        let shape = self.windows.filter(|shape| shape.kernel > 0)?;
        let [kernel, stride, padding] = [shape.kernel, shape.stride, shape.padding].map(u32::from);
        let framing =
            Framing { axis: 0, class_tokens: shape.class_token.into(), kernel, stride, padding };
        Some(Token::framed(framing, shape.frames.into(), len))
    }
}

impl TryFrom<&Description<'_>> for BoardInfo {
    type Error = String;

    fn try_from(said: &Description<'_>) -> Result<Self, String> {
        let sizes = [said.layers, said.heads, said.positions, said.positions];
        let weights: u64 = sizes.map(u64::from).iter().product();
        let [layers, heads, positions, _] = sizes.map(usize::from);
        let modest = layers.max(heads) <= MAX_LAYERS_OR_HEADS && positions <= MAX_POSITIONS;
        // A network need not have any attention.
        if !modest || !(u64::from(said.windows.is_none())..=MAX_WEIGHTS).contains(&weights) {
            return Err(format!(
                "the board describes {layers} layers of {heads} heads over {positions} positions, \
                 and the explorer takes 1 to {MAX_LAYERS_OR_HEADS} layers and heads, 1 to \
                 {MAX_POSITIONS} positions and {MAX_WEIGHTS} weights in all; stream fewer"
            ));
        }
        Ok(BoardInfo {
            name: safe(said.board).into_owned(),
            model: safe(said.model).into_owned(),
            layers,
            heads,
            positions,
            causal: said.causal,
            takes_prompts: said.takes_prompts,
            checksum: said.checksum,
            windows: said.windows,
            spelling: said.spelling,
        })
    }
}
