//! The flags with which `attnscope convert` is told a design's choices.

use attnscope_convert::search::words::{
    ACTIVATIONS, NORM_ORDERS, Names, POOLINGS, POSITIONS, Positions, STEM_ACTIVATIONS, YES_OR_NO,
};
use attnscope_convert::search::{Pins, Role};
use attnscope_model::Activation;
use attnscope_model::network::{Design, Pooling};
use clap::builder::{PossibleValuesParser, TypedValueParser};

/// Under this name, `clap` takes "none" for a value, and not for a flag that has no value.
type OptionalActivation = Option<Activation>;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Choices, which are searched for unless they are given")]
pub struct PinFlags {
    /// The stem's stride
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    stride: Option<u16>,
    /// The stem's padding: N frames at each end, or BEFORE,AFTER
    #[arg(long, value_name = "N", value_parser = padding)]
    padding: Option<[usize; 2]>,
    /// What follows the stem
    #[arg(long, value_name = "NAME", value_parser = one_of(STEM_ACTIVATIONS))]
    stem_activation: Option<OptionalActivation>,
    /// Whether that is multiplied by √width
    #[arg(long, value_name = "yes|no", value_parser = one_of(YES_OR_NO))]
    #[arg(num_args = 0..=1, default_missing_value = "yes", hide_possible_values = true)]
    scale_stem: Option<bool>,
    /// Where the positions come from
    #[arg(long, value_name = "NAME", value_parser = one_of(POSITIONS))]
    positions: Option<Positions>,
    /// The heads in each block
    #[arg(long, value_name = "N")]
    heads: Option<usize>,
    /// Whether a block's norms come before its steps, or after their sums
    #[arg(long, value_name = "ORDER", value_parser = one_of(NORM_ORDERS))]
    norm: Option<bool>,
    /// The blocks' activation
    #[arg(long, value_name = "NAME", value_parser = one_of(ACTIVATIONS))]
    activation: Option<Activation>,
    /// Whether a token sees only those up to itself
    #[arg(long, value_name = "yes|no", value_parser = one_of(YES_OR_NO))]
    #[arg(num_args = 0..=1, default_missing_value = "yes", hide_possible_values = true)]
    causal: Option<bool>,
    /// Which tokens the head reads
    #[arg(long, value_name = "NAME", value_parser = one_of(POOLINGS))]
    pooling: Option<Pooling>,
    /// Whether the pooling leaves out the class token
    #[arg(long, value_name = "yes|no", value_parser = one_of(YES_OR_NO))]
    #[arg(num_args = 0..=1, default_missing_value = "yes", hide_possible_values = true)]
    skip_class_token: Option<bool>,
    /// The activation between the head's two layers
    #[arg(long, value_name = "NAME", value_parser = one_of(ACTIVATIONS))]
    head_activation: Option<Activation>,
    /// Which tensor or module is a part, as in head-norm=norm or class-token=none; may be repeated
    #[arg(long, value_name = "PART=NAME", value_parser = tensor)]
    tensor: Vec<(Role, String)>,
    /// Leave out a tensor or module that the forward pass does not use; may be repeated
    #[arg(long, value_name = "NAME")]
    ignore: Vec<String>,
}

impl From<PinFlags> for Pins {
    fn from(flags: PinFlags) -> Self {
        Pins {
            stride: flags.stride.map(usize::from),
            padding: flags.padding,
            stem_activation: flags.stem_activation,
            scale_stem: flags.scale_stem,
            positions: flags.positions,
            heads: flags.heads,
            norm_first: flags.norm,
            activation: flags.activation,
            causal: flags.causal,
            pooling: flags.pooling,
            skip_class_token: flags.skip_class_token,
            head_activation: flags.head_activation,
            tensors: flags.tensor,
            ignored: flags.ignore,
        }
    }
}

fn one_of<T: Copy + Send + Sync + 'static>(names: Names<T>) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(names.iter().map(|&(name, _)| name)).try_map(|given| {
        names
            .iter()
            .find(|(name, _)| *name == given)
            .map(|&(_, value)| value)
            .ok_or("no such choice")
    })
}

fn padding(text: &str) -> Result<[usize; 2], String> {
    let (before, after) = text.split_once(',').unwrap_or((text, text));
    let frames = |text: &str| text.trim().parse().ok().filter(|&frames| frames <= Design::MAX_SIZE);
    let both = frames(before).zip(frames(after)).map(Into::into);
    both.ok_or_else(|| "give a number of frames, or two with a comma between".into())
}

fn tensor(text: &str) -> Result<(Role, String), String> {
    let named = |(part, name): (&str, &str)| {
        Some((Role::ALL.into_iter().find(|role| role.name() == part)?, name.to_owned()))
    };
    text.split_once('=').and_then(named).ok_or_else(|| {
        format!("give PART=NAME, where PART is one of {}", Role::ALL.map(Role::name).join(", "))
    })
}
