//! What tells one architecture from another. The forward pass reads only this, never the family.

use core::fmt;

use crate::{Activation, Error, Kind, Norm, Rotary, Site, Window, Yarn};

/// A family of checkpoints that share their configuration keys and tensor names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// BERT and its smaller copies, such as MiniLM.
    Bert,
    /// DistilBERT.
    DistilBert,
    /// RoBERTa, XLM-RoBERTa and CamemBERT.
    Roberta,
    /// GPT-2.
    Gpt2,
    /// Llama, SmolLM2 and the built-in model.
    Llama,
    /// T5, T5 1.1 and Flan-T5.
    T5,
    /// Qwen1.5, Qwen2 and Qwen2.5.
    Qwen2,
    /// Qwen3, without experts.
    Qwen3,
    /// Mistral.
    Mistral,
    /// Gemma 3 for text, and EmbeddingGemma.
    Gemma3,
    /// GPT-NeoX and Pythia.
    GptNeoX,
    /// ModernBERT.
    ModernBert,
    /// The Vision Transformer. Its one token is the class token: see [`Family::reads_pictures`].
    Vit,
    /// DINOv2, likewise.
    Dinov2,
}

impl Family {
    /// Whether its input is a picture. Such a model runs on the id 0 for the class token and for each
    /// patch, with an [`Observer`](crate::Observer) that replaces the patches' embeddings.
    pub const fn reads_pictures(self) -> bool {
        matches!(self, Self::Vit | Self::Dinov2)
    }
}

impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Bert => "BERT",
            Self::DistilBert => "DistilBERT",
            Self::Roberta => "RoBERTa",
            Self::Gpt2 => "GPT-2",
            Self::Llama => "Llama",
            Self::T5 => "T5",
            Self::Qwen2 => "Qwen2",
            Self::Qwen3 => "Qwen3",
            Self::Mistral => "Mistral",
            Self::Gemma3 => "Gemma 3",
            Self::GptNeoX => "GPT-NeoX",
            Self::ModernBert => "ModernBERT",
            Self::Vit => "ViT",
            Self::Dinov2 => "DINOv2",
        })
    }
}

/// How a model learns where its tokens stand.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Position {
    /// A row of a table is added to each embedding.
    Learned,
    /// The same, as RoBERTa counts: padding takes its own row, and other tokens the rows after it.
    AfterPadding {
        /// The padding token's id, which is also its row.
        padding: u32,
    },
    /// Queries and keys turn by an angle that grows with their position (RoPE).
    Rotary(Rotary),
    /// Each head adds a bias to its scores, by the distance from query to key.
    Relative {
        /// How many classes the distances fall into.
        buckets: usize,
        /// The distance from which all share the last class.
        max_distance: usize,
    },
}

/// A model's sizes and design.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Config {
    /// Where the model came from.
    pub family: Family,
    /// Rows in the token embedding.
    pub vocab: usize,
    /// The most tokens in one sequence.
    pub positions: usize,
    /// How many segments a text can have, or 0 if the model does not tell them apart.
    pub token_types: usize,
    /// The size of the vector that passes from layer to layer.
    pub width: usize,
    /// The size of the feed-forward network's inner vector.
    pub inner: usize,
    /// Query heads.
    pub heads: usize,
    /// Key and value heads.
    pub kv_heads: usize,
    /// The size of one head's query, key and value.
    pub head_dim: usize,
    /// 0 for a decoder alone.
    pub encoder_layers: usize,
    /// 0 for an encoder alone.
    pub decoder_layers: usize,
    /// The kind of every norm.
    pub norm: Norm,
    /// Whether a norm comes before each step of a layer, or after its residual sum.
    pub norm_first: bool,
    /// What a norm adds to the variance.
    pub epsilon: f32,
    /// The feed-forward network's non-linearity.
    pub activation: Activation,
    /// Whether the activation gates a second projection.
    pub gated: bool,
    /// The non-linearity in an encoder's masked-word head.
    pub head_activation: Activation,
    /// The position scheme.
    pub position: Position,
    /// Whether scores are divided by `√head_dim`.
    pub scale_scores: bool,
    /// Whether they are also divided by `layer + 1`.
    pub scale_by_layer: bool,
    /// Whether logits are divided by `√width`.
    pub scale_logits: bool,
    /// The token that a decoder starts from.
    pub start_token: Option<u32>,
    /// The tokens that end a decoder's text.
    pub end_tokens: [Option<u32>; 4],
    /// Whether the token embedding is multiplied by `√width`.
    pub scale_input: bool,
    /// Whether a model that normalises first moves its very first norm to the input, so that the
    /// first residual sum starts from the normalised vector too.
    pub norm_input: bool,
    /// Whether each head's query and key is normalised, before RoPE.
    pub norm_queries_and_keys: bool,
    /// Whether each step's output is also normalised, before its residual sum.
    pub norm_outputs: bool,
    /// Whether the feed-forward network reads the layer's input, beside the attention, instead of
    /// the attention's residual sum.
    pub parallel_residual: bool,
    /// How many dimensions at the end of each head RoPE leaves as they are.
    pub unrotated_dims: usize,
    /// What stands for `head_dim` under the root that divides the scores, if anything does.
    pub score_dim: Option<f32>,
    /// The sliding window of some layers' self-attention.
    pub window: Option<Window>,
}

impl Config {
    /// A BERT with no sizes and no option. The readers of every format start from it.
    pub(crate) const PLAIN: Self = Self {
        family: Family::Bert,
        vocab: 0,
        positions: 0,
        token_types: 0,
        width: 0,
        inner: 0,
        heads: 0,
        kv_heads: 0,
        head_dim: 0,
        encoder_layers: 0,
        decoder_layers: 0,
        norm: Norm::Layer,
        norm_first: false,
        epsilon: 1e-12,
        activation: Activation::Gelu,
        gated: false,
        head_activation: Activation::Gelu,
        position: Position::Learned,
        scale_scores: true,
        scale_by_layer: false,
        scale_logits: false,
        start_token: None,
        end_tokens: [None; 4],
        scale_input: false,
        norm_input: false,
        norm_queries_and_keys: false,
        norm_outputs: false,
        parallel_residual: false,
        unrotated_dims: 0,
        score_dim: None,
        window: None,
    };

    /// The most layers in an encoder or a decoder.
    pub const MAX_LAYERS: usize = 1 << 10;

    /// The largest of any other size. It keeps sums of sizes from overflowing, and positions exact
    /// in an `f32`.
    pub const MAX_SIZE: usize = 1 << 24;

    /// How many layers have an attention of this kind.
    pub const fn layers(&self, kind: Kind) -> usize {
        match kind {
            Kind::Encoder => self.encoder_layers,
            Kind::Cross if self.encoder_layers == 0 => 0,
            Kind::Decoder | Kind::Cross => self.decoder_layers,
        }
    }

    /// Every attention in the model: the encoder's, the decoder's, then the cross-attentions.
    pub fn sites(&self) -> impl Iterator<Item = Site> {
        let of = |kind: Kind| (0..self.layers(kind)).map(move |layer| kind.layer(layer));
        of(Kind::Encoder).chain(of(Kind::Decoder)).chain(of(Kind::Cross))
    }

    /// The size of a token's queries, all heads together.
    pub(crate) const fn query_width(&self) -> usize {
        self.heads.saturating_mul(self.head_dim)
    }

    /// The size of a token's keys, or of its values, all heads together.
    pub const fn kv_width(&self) -> usize {
        self.kv_heads.saturating_mul(self.head_dim)
    }

    /// How many dimensions at the start of each head RoPE turns, in a model that has it.
    pub const fn rotated_dims(&self) -> usize {
        self.head_dim.saturating_sub(self.unrotated_dims)
    }

    /// An attention's window, if it has one.
    pub fn window_at(&self, site: Site) -> Option<&Window> {
        self.window.as_ref().filter(|window| site.kind != Kind::Cross && window.is_in(site.layer))
    }

    /// An attention's RoPE, if it has one.
    pub fn rotary_at(&self, site: Site) -> Option<&Rotary> {
        let Position::Rotary(usual) = &self.position else { return None };
        let own = self.window_at(site).and_then(|window| window.rotary.as_ref());
        (site.kind != Kind::Cross).then_some(own.unwrap_or(usual))
    }

    /// Whether `id` ends a decoder's text.
    pub fn is_end(&self, id: u32) -> bool {
        self.end_tokens.contains(&Some(id))
    }

    /// The first thing in the design that the pass in integers lacks, if it lacks any.
    pub(crate) fn beyond_integers(&self) -> Option<&'static str> {
        let has_yarn = |site| self.rotary_at(site).is_some_and(|rotary| rotary.yarn.is_some());
        let steps = [
            (self.layers(Kind::Cross) > 0, "cross-attention"),
            (matches!(self.position, Position::Relative { .. }), "a bias by distance"),
            (self.unrotated_dims > 0, "RoPE on only part of a head"),
            (self.sites().any(has_yarn), "YaRN"),
            (self.norm_queries_and_keys, "a norm of the queries and keys"),
            (self.norm_outputs, "a norm of each step's output"),
            (self.parallel_residual, "a parallel residual"),
            (self.scale_input || self.scale_logits, "a scaled embedding"),
        ];
        steps.into_iter().find_map(|(is_used, step)| is_used.then_some(step))
    }

    /// Checks all that the forward pass takes for granted.
    pub(crate) fn check(&self) -> Result<(), Error> {
        let within = |what, value, least, most| {
            (least..=most).contains(&value).then_some(()).ok_or(Error::Size {
                what,
                value,
                least,
                most,
            })
        };
        for (what, value) in [
            ("vocabulary size", self.vocab),
            ("number of positions", self.positions),
            ("hidden size", self.width),
            ("feed-forward size", self.inner),
            ("number of heads", self.heads),
            ("number of key-value heads", self.kv_heads),
            ("head size", self.head_dim),
            ("size of all heads together", self.query_width()),
        ] {
            within(what, value, 1, Self::MAX_SIZE)?;
        }
        within("number of token types", self.token_types, 0, Self::MAX_SIZE)?;
        within("number of decoder layers", self.decoder_layers, 0, Self::MAX_LAYERS)?;
        let least = usize::from(self.decoder_layers == 0);
        within("number of layers", self.encoder_layers, least, Self::MAX_LAYERS)?;
        if !self.heads.is_multiple_of(self.kv_heads) {
            return Err(Error::Groups { heads: self.heads, kv_heads: self.kv_heads });
        }
        require(
            (-0.0_f32).total_cmp(&self.epsilon).is_le()
                && self.epsilon.total_cmp(&f32::MAX).is_le(),
            "a norm's epsilon is finite and not negative",
        )?;
        require(self.score_dim.is_none_or(positive), "the scores' divisor is positive")?;
        require(
            !self.parallel_residual || (self.norm_first && self.layers(Kind::Cross) == 0),
            "a parallel residual has its norms first, and no cross-attention",
        )?;
        if let Some(Window { reach, rotary, .. }) = &self.window {
            within("window's reach", *reach, 0, Self::MAX_SIZE)?;
            let layers = self.encoder_layers.max(self.decoder_layers);
            within("number of layers in a model with a window", layers, 1, Window::MAX_LAYERS)?;
            rotary.as_ref().map_or(Ok(()), Rotary::check)?;
        }
        match self.position {
            Position::Learned => Ok(()),
            Position::AfterPadding { padding } => {
                within("padding token", padding as usize, 0, Self::MAX_SIZE)?;
                require(self.decoder_layers == 0, "only an encoder counts positions after padding")
            }
            Position::Rotary(rotary) => {
                let dims = self.rotated_dims();
                let is_paired = dims > 0 && dims.is_multiple_of(2);
                require(is_paired, "RoPE turns an even number of a head's dimensions")?;
                rotary.check()
            }
            Position::Relative { buckets, max_distance } => {
                within("number of distance buckets", buckets, 4, Self::MAX_SIZE)?;
                within("largest relative distance", max_distance, buckets / 2 + 1, Self::MAX_SIZE)
            }
        }
    }
}

impl Rotary {
    fn check(&self) -> Result<(), Error> {
        let Self { theta, factor, slow_turns, fast_turns, yarn } = *self;
        require(positive(theta) && positive(factor), "RoPE's theta and factor are positive")?;
        let fades = |Yarn { start, end, gain }| {
            finite(start) && finite(end) && start.to_bits() != end.to_bits() && positive(gain)
        };
        require(yarn.is_none_or(fades), "YaRN fades between two pairs, and its gain is positive")?;
        let is_ordered = [f32::NEG_INFINITY, slow_turns, fast_turns, f32::INFINITY]
            .is_sorted_by(|a, b| a.total_cmp(b).is_le());
        require(is_ordered, "RoPE's low frequency factor is below its high one")
    }
}

fn require(holds: bool, rule: &'static str) -> Result<(), Error> {
    holds.then_some(()).ok_or(Error::Config(rule))
}

/// Whether `x` is finite and over 0. Going by its bits keeps soft floats out of an integer program.
fn positive(x: f32) -> bool {
    (1..f32::INFINITY.to_bits()).contains(&x.to_bits())
}

/// Whether `x` is finite, by its bits too.
fn finite(x: f32) -> bool {
    x.to_bits() << 1 < f32::INFINITY.to_bits() << 1
}
