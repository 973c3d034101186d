//! The steps of a layer, and what each is for.

use attnscope_engine::trace::Kind;
use attnscope_model::{Config, Position, Stage};

use crate::explorer::command::stepped;
use crate::explorer::scope::Scope;

/// One step of a layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    /// From an id to a vector.
    Embed,
    /// From that vector to a query, a key and a value.
    Project,
    /// The query against each key.
    #[default]
    Dot,
    /// The division by √d.
    Scale,
    /// The mask, and any bias.
    Mask,
    /// From scores to weights.
    Softmax,
    /// The weighted sum of the values.
    Sum,
    /// The heads side by side, and the output projection.
    Join,
    /// The residual sum and its norm.
    Add,
    /// The feed-forward network.
    FeedForward,
}

use Step::*;

const ATTENTION: [Step; 5] = [Dot, Scale, Mask, Softmax, Sum];
const BLOCK: [Step; 10] = [Embed, Project, Dot, Scale, Mask, Softmax, Sum, Join, Add, FeedForward];

impl Step {
    /// The steps that the source has. Bare tensors have no layer around them, and a network has as much
    /// of one as is of the usual design.
    pub(super) fn all(scope: &Scope) -> &'static [Step] {
        let has =
            |layer, stage| scope.trace.recording.contains_key(&(scope.kind.layer(layer), stage));
        if scope.engine.is_some() {
            return &BLOCK;
        } else if scope.input.is_none() || !has(scope.layer, Stage::Joined) {
            return &ATTENTION;
        }
        let has_stem = has(0, Stage::Input) && scope.attention().shares_tokens_with(0);
        let lacking =
            [Stage::AttentionResidual, Stage::Inner].map(|stage| !has(scope.layer, stage));
        &BLOCK[usize::from(!has_stem)
            ..BLOCK.len() - lacking.into_iter().filter(|&lacks| lacks).count()]
    }

    /// The step with this short name.
    pub(super) fn named(name: &str) -> Option<Step> {
        BLOCK.into_iter().find(|step| step.names()[0] == name)
    }

    /// Whether the kernel does this step.
    pub(super) fn is_attention(self) -> bool {
        ATTENTION.contains(&self)
    }

    /// The step `by` places along `steps`, from this one or the nearest to it.
    pub(super) fn moved(self, by: isize, steps: &[Step]) -> Step {
        let here = stepped(steps.partition_point(|step| *step < self), 0, steps.len());
        steps[stepped(here, by, steps.len())]
    }

    /// Its name where there is little room, and in full.
    pub(super) fn names(self) -> [&'static str; 2] {
        match self {
            Embed => ["embed", "embedding"],
            Project => ["qkv", "Q, K and V"],
            Dot => ["q·k"; 2],
            Scale => ["÷√d"; 2],
            Mask => ["mask"; 2],
            Softmax => ["softmax"; 2],
            Sum => ["sum", "weighted sum"],
            Join => ["join", "heads joined"],
            Add => ["add", "residual and norm"],
            FeedForward => ["feed-forward"; 2],
        }
    }

    /// What the step does and why, in two lines of 76 columns.
    pub(super) fn lesson(self, scope: &Scope) -> &'static str {
        let config = scope.config();
        let position = config.map(|config| config.position);
        let has = |option: fn(&Config) -> bool| config.as_ref().is_some_and(option);
        let site = scope.kind.layer(scope.layer);
        let has_window = config.is_some_and(|config| config.window_at(site).is_some());
        match (self, position) {
            (Embed, _) if scope.photo().is_some() => {
                "The picture is cut into patches, and each one's pixels become a vector: a token. \
                 Attention is blind to order, so a vector for the patch's place is added."
            }
            (Embed, _) if scope.input.is_some() && scope.timeline().is_none() => {
                "The network's first layers turn its input into vectors: the tokens. Attention \
                 is blind to order, so most networks add a vector for the position."
            }
            (Embed, _) if scope.input.is_some() => {
                "The stem turns a few frames of the signal into one vector: a token. Attention \
                 is blind to order, so most networks add a vector for the position."
            }
            (Embed, Some(Position::Rotary(_))) => {
                "The id picks a row of a table. The row is the same wherever the word stands: \
                 this model learns of position later, by turning q and k (RoPE)."
            }
            (Embed, Some(Position::Relative { .. })) => {
                "The id picks a row of a table. The row is the same wherever the word stands: \
                 this model learns of position later, from a bias on the scores."
            }
            (Embed, _) => {
                "The id picks a row of one table, and the position a row of another. Their sum \
                 is all that the first layer knows: attention itself is blind to order."
            }
            (Project, Some(Position::Rotary(_)))
                if scope.request().is_some_and(|it| it.no_positions) =>
            {
                "Three matrices turn the vector into what the token seeks (Q), offers (K) and \
                 hands on (V). With positions off, nothing turns q and k by their place."
            }
            (Project, _) if scope.kind == Kind::Cross => {
                "The query comes from the token being written. The keys and values come from \
                 the encoder's reading of the source. Each head gets a slice of all three."
            }
            (Project, _) if has(|config| config.norm_queries_and_keys) => {
                "Three matrices make what the token seeks (Q), offers (K) and hands on (V). A \
                 head norms its q and k, which bounds the scores, and RoPE turns them."
            }
            (Project, Some(Position::Rotary(_))) => {
                "Three matrices turn the vector into what the token seeks (Q), offers (K) and \
                 hands on (V). A head takes its slices, and RoPE turns q and k by position."
            }
            (Project, _) => {
                "Three learned matrices turn the token's vector into what it seeks (Q), what it \
                 can be found by (K) and what it hands on (V). Each head gets a slice."
            }
            (Dot, _) => {
                "The query q meets each key k: multiply them dimension by dimension, and add up. \
                 The sum is large where the two point the same way."
            }
            (Scale, _) if config.is_some_and(|config| !config.scale_scores) => {
                "Most models divide by √d here, to keep softmax from giving one key everything. \
                 This one does not: it learned smaller queries instead."
            }
            (Scale, _) if has(|config| config.score_dim.is_some()) => {
                "Undivided, wide scores give one key nearly all the weight. Most models divide \
                 by √d. This one has a number of its own in place of d. Press d to see."
            }
            (Scale, _) => {
                "A sum of d products spreads about √d times as widely as one. Undivided, wide \
                 scores give one key nearly all the weight (low entropy). Press d to see."
            }
            (Mask, Some(Position::Relative { .. })) if scope.kind != Kind::Cross => {
                "This model adds a learned bias for each distance, which is how it knows order. \
                 A key that the query may not see gets −∞, and so a weight of exactly 0."
            }
            (Mask, _) if has_window && scope.kind == Kind::Decoder => {
                "Later keys get −∞, and so do those too far back for this layer's window. News \
                 of them can only come through nearer tokens. Press U to lift the mask."
            }
            (Mask, _) if has_window => {
                "This layer has a window: keys too far away on either side get −∞, and so a \
                 weight of exactly 0. That saves work on long texts. Press U to lift it."
            }
            (Mask, _) if scope.kind == Kind::Decoder => {
                "A model that predicts what comes next must not see it. Later keys get −∞, and so \
                 a weight of exactly 0. Press U to lift the mask."
            }
            (Mask, _) if config.is_some() => {
                "A mask gives −∞ to the keys that a query may not see. Here the whole input is \
                 known at once, so every key is allowed and the scores pass unchanged."
            }
            (Mask, _) => {
                "A key that the query may not see gets −∞, and so a weight of exactly 0. An \
                 additive mask shifts the scores instead."
            }
            (Softmax, _) => {
                "Raise e to each score and divide by the total: weights that add up to 1. Where \
                 scores are extreme, the largest is taken off first, which changes no weight."
            }
            (Sum, _) => {
                "Each key hands over its value v, times its weight. The sum is this head's \
                 output. A large weight on a small value still passes on little."
            }
            (Join, _) if has(|config| config.norm_outputs) => {
                "The heads' sums are laid side by side, and one matrix mixes them. This model \
                 norms the result too, so that the norm's gain sets how much is added."
            }
            (Join, _) => {
                "Every head has made its own sum. They are laid side by side, and one learned \
                 matrix mixes them into a vector of the model's width."
            }
            (Add, _) if has(|config| config.parallel_residual) => {
                "Attention does not replace the token's vector: it is added to it (the residual). \
                 In this model, only the next layer reads that sum."
            }
            (FeedForward, _) if has(|config| config.parallel_residual) => {
                "Here the small network runs beside the attention, not after it: it reads the \
                 layer's input through a norm of its own, and both results are added."
            }
            (Add, _) => {
                "Attention does not replace the token's vector: it is added to it (the residual). \
                 A norm then brings the sum back to a standard size."
            }
            (FeedForward, _) => {
                "Each token now passes alone through a small network, and that is added too. \
                 Attention is the only step of a layer in which tokens meet."
            }
        }
    }
}
