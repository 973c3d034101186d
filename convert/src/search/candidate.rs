//! One design, with the tensors that fill its parts.

use attnscope_model::Activation;
use attnscope_model::network::{Design, Pooling};

use super::roles::{Casting, Role};
use super::state_dict::StateDict;
use super::words::{
    ACTIVATIONS, NORM_ORDERS, POOLINGS, POSITIONS, Positions, STEM_ACTIVATIONS, YES_OR_NO, listed,
    name_of,
};
use crate::text::counted;

/// A design that the shapes allow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub design: Design,
    pub casting: Casting,
    /// Whether the positions are computed, and are not in the state dict.
    pub sinusoids: bool,
    /// 0 for the simplest design, and more for each choice that is not the plainest.
    pub rank: usize,
}

impl Candidate {
    /// The flags that pin every choice of it.
    fn flags(&self, dict: &StateDict) -> Vec<String> {
        let design = &self.design;
        let choices = [
            ("stride", &*design.stride.to_string()),
            ("padding", &self.padding()),
            ("stem-activation", name_of(STEM_ACTIVATIONS, design.stem_activation)),
            ("scale-stem", name_of(YES_OR_NO, design.scale_stem)),
            ("positions", name_of(POSITIONS, self.positions())),
            ("heads", &design.heads.to_string()),
            ("norm", name_of(NORM_ORDERS, design.norm_first)),
            ("activation", name_of(ACTIVATIONS, design.activation)),
            ("causal", name_of(YES_OR_NO, design.causal)),
            ("pooling", name_of(POOLINGS, design.pooling)),
            ("skip-class-token", name_of(YES_OR_NO, design.skip_class_token)),
            ("head-activation", name_of(ACTIVATIONS, design.head_activation)),
        ]
        .map(|(flag, value)| format!("--{flag} {value}"));
        let tensor = |role| format!("--tensor {role}={}", self.casting.name(role, &dict.loose));
        choices.into_iter().chain(Role::ALL.map(tensor)).collect()
    }

    /// The flags that tell this design from `other`.
    pub fn flags_against(&self, other: &Self, dict: &StateDict) -> Vec<String> {
        let pairs = self.flags(dict).into_iter().zip(other.flags(dict));
        pairs.filter(|(own, other)| own != other).map(|(own, _)| own).collect()
    }

    /// A line for each part, in the order of the forward pass.
    pub fn describe(&self, dict: &StateDict) -> String {
        let (design, width) = (&self.design, self.design.width);
        let name = |role| {
            let name = self.casting.name(role, &dict.loose);
            name.strip_suffix(".weight").unwrap_or(name)
        };
        let norm = |role| match name(role) {
            "plain" => "LayerNorm without parameters".into(),
            name => format!("LayerNorm ({name})"),
        };
        let linear =
            |inputs, outputs, role| format!("Linear {inputs} → {outputs} ({})", name(role));
        let when = |holds: bool, text: String| holds.then_some(text);
        let joined =
            |parts: &[Option<String>]| Vec::from_iter(parts.iter().flatten().cloned()).join(", ");

        let Design { channels, kernel, stride, head_inner, outputs, .. } = *design;
        let stem = match (kernel, stride, design.padding) {
            (1, 1, [0, 0]) => linear(channels, width, Role::Stem),
            _ => format!(
                "Conv1d {channels} → {width} ({}), kernel {kernel}, stride {stride}, padding {}",
                name(Role::Stem),
                self.padding()
            ),
        };
        let stem = [
            Some(stem),
            design.stem_activation.map(spelled),
            when(design.scale_stem, format!("× √{width}")),
        ];
        let positions = match self.positions() {
            Positions::Table => format!("a table ({})", name(Role::Positions)),
            other => name_of(POSITIONS, other).into(),
        };
        let prefixes =
            Vec::from_iter(dict.prefixes.iter().map(|it| it.trim_end_matches('.').to_owned()));
        let block = [
            Some(counted(design.heads, "head")),
            Some(format!("norm {}", name_of(NORM_ORDERS, design.norm_first))),
            Some(format!("{} of {}", spelled(design.activation), design.inner)),
            when(design.causal, "causal".into()),
        ];
        let pooling = [
            Some(match design.pooling {
                pooling @ (Pooling::First | Pooling::Last) => {
                    format!("{} token", name_of(POOLINGS, pooling))
                }
                pooling => name_of(POOLINGS, pooling).into(),
            }),
            when(design.skip_class_token, "without the class token".into()),
        ];
        let head = [
            when(design.head_norm, norm(Role::HeadNorm)),
            when(head_inner > 0, linear(width, head_inner, Role::HeadInner)),
            when(head_inner > 0, spelled(design.head_activation)),
            Some(linear(if head_inner > 0 { head_inner } else { width }, outputs, Role::Output)),
        ];
        let lines = [
            (
                "window",
                Some(format!(
                    "{} of {}",
                    counted(design.frames, "frame"),
                    counted(channels, "channel")
                )),
            ),
            ("stem", Some(joined(&stem))),
            ("class token", when(design.class_token, name(Role::ClassToken).into())),
            ("positions", Some(positions)),
            (
                "blocks",
                Some(format!("{}, on {}", listed(&prefixes, 3), counted(design.tokens(), "token"))),
            ),
            ("each block", Some(joined(&block))),
            ("then", when(design.final_norm, norm(Role::FinalNorm))),
            ("pooling", Some(joined(&pooling))),
            ("head", Some(joined(&head))),
        ];
        let line = |(part, text): (&str, Option<String>)| Some(format!("  {part:<13}{}", text?));
        Vec::from_iter(lines.into_iter().filter_map(line)).join("\n")
    }

    fn positions(&self) -> Positions {
        match (self.sinusoids, self.design.positions) {
            (true, _) => Positions::Sinusoids,
            (_, true) => Positions::Table,
            _ => Positions::None,
        }
    }

    fn padding(&self) -> String {
        match self.design.padding {
            [before, after] if before == after => before.to_string(),
            [before, after] => format!("{before},{after}"),
        }
    }
}

fn spelled(activation: Activation) -> String {
    if activation == Activation::Relu { "ReLU" } else { "GELU" }.into()
}
