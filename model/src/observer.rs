//! How a forward pass shows its work, and lets it be changed.

use crate::{HeadId, Site};

/// A point in the forward pass at which every token has a vector.
///
/// They are in the order of a layer that normalises first. One that normalises last, as BERT does,
/// reports each norm after its residual sum. A model reports only the stages that it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Stage {
    /// The token's row of the embedding table, or what a network's stem makes of its frames.
    Embedding,
    /// The position's row, in a model that adds one.
    Position,
    /// The segment's row, in a model that adds one.
    TokenType,
    /// What enters the first layer: the sum of those rows, scaled or normalised in some families.
    Input,
    /// The norm that belongs to the attention.
    AttentionNorm,
    /// The queries before their own norm, which comes before RoPE.
    UnnormedQuery,
    /// The keys before their own norm.
    UnnormedKey,
    /// The queries before RoPE, in a model that has it.
    UnrotatedQuery,
    /// The keys before RoPE.
    UnrotatedKey,
    /// The queries that the kernel is given, heads side by side.
    Query,
    /// The keys, before any rounding to f16 or int8. Cross-attention reports the source's, once.
    Key,
    /// The values, likewise.
    Value,
    /// What a converted network adds to each query's scores, heads side by side. −∞ hides a key.
    Mask,
    /// The heads' outputs side by side, with ablated ones zeroed.
    Joined,
    /// Those after the output projection.
    Projected,
    /// [`Projected`](Self::Projected) after its own norm, which is then what the residual sum adds.
    AttentionOutputNorm,
    /// That added to the attention's input.
    AttentionResidual,
    /// The norm that belongs to the feed-forward network.
    FeedForwardNorm,
    /// The network's inner vector, after the activation and any gate.
    Inner,
    /// The network's output.
    FeedForward,
    /// [`FeedForward`](Self::FeedForward) after its own norm, likewise.
    FeedForwardOutputNorm,
    /// That added to the network's input.
    FeedForwardResidual,
    /// What leaves the layer.
    Hidden,
    /// What leaves the last layer, after any final norm.
    Output,
}

impl Stage {
    /// Its name in a board's stream and in messages, such as `"attention_norm"`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Embedding => "embedding",
            Self::Position => "position",
            Self::TokenType => "token_type",
            Self::Input => "input",
            Self::AttentionNorm => "attention_norm",
            Self::UnnormedQuery => "unnormed_query",
            Self::UnnormedKey => "unnormed_key",
            Self::UnrotatedQuery => "unrotated_query",
            Self::UnrotatedKey => "unrotated_key",
            Self::Query => "query",
            Self::Key => "key",
            Self::Value => "value",
            Self::Mask => "mask",
            Self::Joined => "joined",
            Self::Projected => "projected",
            Self::AttentionOutputNorm => "attention_output_norm",
            Self::AttentionResidual => "attention_residual",
            Self::FeedForwardNorm => "feed_forward_norm",
            Self::Inner => "inner",
            Self::FeedForward => "feed_forward",
            Self::FeedForwardOutputNorm => "feed_forward_output_norm",
            Self::FeedForwardResidual => "feed_forward_residual",
            Self::Hidden => "hidden",
            Self::Output => "output",
        }
    }
}

/// The vectors of some consecutive tokens at one stage.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Activations<'a> {
    /// Where in the model. The stages up to [`Stage::Input`] are in layer 0, [`Stage::Output`] is in
    /// the last, and a decoder's feed-forward stages belong to its self-attention.
    pub site: Site,
    /// Which stage.
    pub stage: Stage,
    /// The position of the first token.
    pub first: usize,
    /// The size of one vector.
    pub width: usize,
    /// The vectors, one after another.
    pub values: &'a [f32],
}

impl<'a> Activations<'a> {
    /// The vector of the token at `position`, if it is one of these.
    pub fn row(&self, position: usize) -> Option<&'a [f32]> {
        self.values.chunks_exact(self.width).nth(position.checked_sub(self.first)?)
    }
}

/// [`Activations`] that may be changed.
#[derive(Debug)]
#[non_exhaustive]
pub struct ActivationsMut<'a> {
    /// Where in the model, as in [`Activations::site`].
    pub site: Site,
    /// Which stage.
    pub stage: Stage,
    /// The position of the first token.
    pub first: usize,
    /// The size of one vector.
    pub width: usize,
    /// The vectors, one after another. The pass goes on from what is left in them.
    pub values: &'a mut [f32],
}

impl ActivationsMut<'_> {
    /// The vector of the token at `position`, if it is one of these.
    pub fn row_mut(&mut self, position: usize) -> Option<&mut [f32]> {
        self.values.chunks_exact_mut(self.width).nth(position.checked_sub(self.first)?)
    }
}

/// Watches a forward pass, and may change it. Every method is optional, and `()` does nothing.
pub trait Observer {
    /// May overwrite any stage, just before [`stage`](Self::stage) is given it. The rest of the pass
    /// uses the new values, and new keys and values stay in the cache for later tokens. Heads that
    /// the model [ablates](crate::Model::with_ablated) are already zero.
    ///
    /// ```
    /// use attnscope_model::{ActivationsMut, Kind, Observer, Stage};
    ///
    /// /// Gives token 3 the vector that it had after layer 1 in another run.
    /// struct Patch(Vec<f32>);
    ///
    /// impl Observer for Patch {
    ///     fn replace(&mut self, mut activations: ActivationsMut<'_>) {
    ///         if (activations.site, activations.stage) == (Kind::Decoder.layer(1), Stage::Hidden)
    ///             && let Some(vector) = activations.row_mut(3)
    ///         {
    ///             vector.copy_from_slice(&self.0);
    ///         }
    ///     }
    /// }
    /// ```
    fn replace(&mut self, activations: ActivationsMut<'_>) {
        let _ = activations;
    }

    /// Is given every stage, in the order of computation.
    fn stage(&mut self, activations: Activations<'_>) {
        let _ = activations;
    }

    /// Is given the result of each operation of a converted network, a few values at a time. `number`
    /// is the operation's in the report of `convert`, and `first` is the index of the first value.
    fn operation(&mut self, number: usize, first: usize, values: &[f32]) {
        let _ = (number, first, values);
    }

    /// Whether it has any use for [`replace`](Self::replace) or [`stage`](Self::stage). A pass in
    /// integers gives them one token at a time, as the floats that its integers stand for, and
    /// rounds what is replaced. It asks this first, to spare the conversion. One in floats does not.
    fn wants_stages(&self) -> bool {
        true
    }

    /// Whether to compute an attention's weights for [`weights`](Self::weights). The pass itself
    /// never holds them.
    fn wants_weights(&self, site: Site) -> bool {
        let _ = site;
        false
    }

    /// Is given one query's weights, over the keys from position 0. A causal row stops at the
    /// query's own position.
    fn weights(&mut self, head: HeadId, position: usize, weights: &[f32]) {
        let _ = (head, position, weights);
    }

    /// Is asked before each layer. `true` ends the pass with [`Error::Stopped`](crate::Error::Stopped).
    fn should_stop(&mut self) -> bool {
        false
    }
}

impl Observer for () {
    fn wants_stages(&self) -> bool {
        false
    }
}
