//! The ways in which the tensors outside the blocks could fill the parts of a network.
//!
//! Shapes decide what is possible. Names and values decide only what is tried first, except that a
//! `bias` always stays with the `weight` of the same name.

use std::fmt;

use anyhow::{Result, bail};

use super::example::Example;
use super::state_dict::{Loose, StateDict};
use super::words::listed;

/// The most partial castings that are looked at, and the most whole ones that are kept.
const MAX_STEPS: usize = 300_000;
const MAX_CASTINGS: usize = 1024;

/// A part of a network that a tensor outside the blocks can be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant is the part of that name")]
pub enum Role {
    Stem,
    Output,
    HeadInner,
    Positions,
    ClassToken,
    FinalNorm,
    HeadNorm,
    StemBias,
    OutputBias,
    HeadInnerBias,
    FinalNormBias,
    HeadNormBias,
}

impl Role {
    /// Every role, each after those that it depends on.
    pub const ALL: [Role; 12] = {
        use Role::*;
        [
            Stem,
            Output,
            HeadInner,
            Positions,
            ClassToken,
            FinalNorm,
            HeadNorm,
            StemBias,
            OutputBias,
            HeadInnerBias,
            FinalNormBias,
            HeadNormBias,
        ]
    };

    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Stem => "stem",
            Self::Output => "output",
            Self::HeadInner => "head-inner",
            Self::Positions => "positions",
            Self::ClassToken => "class-token",
            Self::FinalNorm => "final-norm",
            Self::HeadNorm => "head-norm",
            Self::StemBias => "stem-bias",
            Self::OutputBias => "output-bias",
            Self::HeadInnerBias => "head-inner-bias",
            Self::FinalNormBias => "final-norm-bias",
            Self::HeadNormBias => "head-norm-bias",
        }
    }

    /// The role whose bias this is.
    fn weight(self) -> Option<Role> {
        match self {
            Self::StemBias => Some(Self::Stem),
            Self::OutputBias => Some(Self::Output),
            Self::HeadInnerBias => Some(Self::HeadInner),
            Self::FinalNormBias => Some(Self::FinalNorm),
            Self::HeadNormBias => Some(Self::HeadNorm),
            _ => None,
        }
    }

    fn is_norm(self) -> bool {
        matches!(self, Self::FinalNorm | Self::HeadNorm)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// What fills a role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Filler {
    #[default]
    Nothing,
    /// A norm that has no parameters, and so leaves no trace in a state dict.
    Plain,
    /// An index into [`StateDict::loose`].
    Tensor(usize),
}

/// A filler for each role.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Casting {
    fillers: [Filler; Role::ALL.len()],
    /// How unlikely it looks. 0 is as expected.
    pub doubt: usize,
}

impl Casting {
    pub fn has(&self, role: Role) -> bool {
        self.fillers[role as usize] != Filler::Nothing
    }

    pub fn index(&self, role: Role) -> Option<usize> {
        match self.fillers[role as usize] {
            Filler::Tensor(index) => Some(index),
            _ => None,
        }
    }

    /// The name of a role's filler, as `--tensor` takes it.
    pub fn name<'a>(&self, role: Role, loose: &'a [Loose]) -> &'a str {
        match self.fillers[role as usize] {
            Filler::Nothing => "none",
            Filler::Plain => "plain",
            Filler::Tensor(index) => &loose[index].name,
        }
    }

    /// In how many roles it differs from `other`.
    pub fn differences(&self, other: &Self) -> usize {
        self.fillers.iter().zip(other.fillers).filter(|&(&own, other)| own != other).count()
    }

    fn uses(&self, index: usize) -> bool {
        self.fillers.contains(&Filler::Tensor(index))
    }

    fn used(&self) -> usize {
        self.fillers.iter().filter(|filler| matches!(filler, Filler::Tensor(_))).count()
    }
}

/// Every casting that uses all of the loose tensors, likeliest first. There is at least one.
pub(super) fn castings(dict: &StateDict, example: &Example) -> Result<Vec<Casting>> {
    let [_, frames, channels] = example.x.shape();
    let loose = &dict.loose;
    let bias_of = |weight: &Loose| {
        let (before, after) = weight.name.rsplit_once("weight")?;
        loose.iter().position(|other| other.name == format!("{before}bias{after}"))
    };
    let biases = loose.iter().map(bias_of).collect();
    let (width, outputs) = (dict.width, example.outputs);
    let mut caster = Caster {
        loose,
        biases,
        width,
        channels,
        outputs,
        steps: 0,
        whole: Vec::new(),
        fullest: None,
        uses_all: true,
    };
    caster.fill(Casting::default(), 0);

    if !caster.whole.is_empty() {
        caster.whole.sort_by_key(|casting| casting.doubt);
        caster.whole.truncate(MAX_CASTINGS);
        return Ok(caster.whole);
    }
    (caster.uses_all, caster.steps) = (false, 0);
    caster.fill(Casting::default(), 0);
    let show = |tensors: &mut dyn Iterator<Item = &Loose>| {
        listed(&Vec::from_iter(tensors.map(|it| format!("{} {:?}", it.name, it.shape))), 12)
    };
    if let Some(fullest) = caster.fullest {
        let unused = loose.iter().enumerate().filter(|&(index, _)| !fullest.uses(index));
        bail!(
            "no part of a network that can be converted would use {}; if the forward pass does not \
             use a tensor either, give --ignore NAME",
            show(&mut unused.map(|(_, tensor)| tensor))
        );
    }
    let has_stem = |channels| loose.iter().any(|tensor| kernel(tensor, width, channels).is_some());
    let fault = if has_stem(channels) {
        format!("y has {outputs} outputs, and no head leads to that many from a width of {width}")
    } else if has_stem(frames) {
        bail!(
            "x is {:?}, and the stem takes {frames} channels; the example seems to have its channels \
             first, so save x.transpose(1, 2).contiguous()",
            example.x.shape()
        )
    } else {
        format!(
            "x has {channels} channels, and no tensor is a [{width}, {channels}] Linear or a [{width}, {channels}, kernel] Conv1d"
        )
    };
    bail!("{fault}; outside the blocks, there is {}", show(&mut loose.iter()))
}

/// The kernel size that `tensor` has as a stem, if it can be one.
pub(super) fn kernel(tensor: &Loose, width: usize, channels: usize) -> Option<usize> {
    Some(tensor.values.len() / (width * channels))
        .filter(|&size| tensor.has_shape(&[width, channels, size]))
}

/// Fills the roles one after another, in every way.
struct Caster<'a> {
    loose: &'a [Loose],
    /// For each tensor, the bias that has its name.
    biases: Vec<Option<usize>>,
    width: usize,
    channels: usize,
    outputs: usize,
    steps: usize,
    whole: Vec<Casting>,
    /// Of those that leave some tensors out, the one that leaves fewest.
    fullest: Option<Casting>,
    /// Whether to give up a casting as soon as it must leave a tensor out.
    uses_all: bool,
}

impl Caster<'_> {
    fn fill(&mut self, casting: Casting, filled: usize) {
        self.steps += 1;
        if self.uses_all && !self.may_use_all(&casting, filled) {
            return;
        }
        let Some(&role) = Role::ALL.get(filled) else {
            let rank = |casting: &Casting| (usize::MAX - casting.used(), casting.doubt);
            if casting.used() == self.loose.len() {
                self.whole.push(casting);
            } else if self.fullest.is_none_or(|fullest| rank(&casting) < rank(&fullest)) {
                self.fullest = Some(casting);
            }
            return;
        };
        let mut options = self.options(&casting, role);
        options.sort_by_key(|&(_, doubt)| doubt);
        for (filler, doubt) in options {
            if self.steps < MAX_STEPS {
                let mut next = Casting { doubt: casting.doubt + doubt, ..casting };
                next.fillers[role as usize] = filler;
                self.fill(next, filled + 1);
            }
        }
    }

    /// Each role that is left takes one tensor, and from the class token on, that is a vector.
    fn may_use_all(&self, casting: &Casting, filled: usize) -> bool {
        let mut left = (0..self.loose.len()).filter(|&index| !casting.uses(index));
        let is_vector = |tensor: &Loose| tensor.has_shape(&[tensor.values.len()]);
        self.loose.len() - casting.used() <= Role::ALL.len() - filled
            && (filled != Role::ClassToken as usize
                || left.all(|index| is_vector(&self.loose[index])))
    }

    /// What could fill `role`, each with the doubt that it adds.
    fn options(&self, casting: &Casting, role: Role) -> Vec<(Filler, usize)> {
        let len = |role| casting.index(role).map(|index| self.loose[index].values.len());
        let (width, head_width) = (self.width, len(Role::Output).unwrap_or(0) / self.outputs);
        let fits = |tensor: &Loose| match role {
            Role::Stem => kernel(tensor, width, self.channels).is_some(),
            Role::Output => tensor.has_shape(&[self.outputs, tensor.values.len() / self.outputs]),
            Role::HeadInner => tensor.has_shape(&[head_width, width]),
            Role::Positions => tensor.has_shape(&[tensor.values.len() / width, width]),
            Role::OutputBias => tensor.has_shape(&[self.outputs]),
            Role::HeadInnerBias => tensor.has_shape(&[head_width]),
            _ => tensor.has_shape(&[width]),
        };
        match role.weight().map(|weight| casting.index(weight).map(|index| self.biases[index])) {
            Some(None) => return vec![(Filler::Nothing, 0)],
            Some(Some(Some(bias))) if fits(&self.loose[bias]) => {
                return vec![(Filler::Tensor(bias), 0)];
            }
            _ => {}
        }
        let takes_bias = Role::ALL.iter().any(|bias| bias.weight() == Some(role));
        let is_free = |&index: &usize| {
            let is_bound =
                self.biases.contains(&Some(index)) || (self.biases[index].is_some() && !takes_bias);
            !is_bound && !casting.uses(index) && fits(&self.loose[index])
        };
        let tensors = Vec::from_iter((0..self.loose.len()).filter(is_free));
        // A bias is usually named much as its weight is, as `b_in` is beside `w_in`.
        let weight = role.weight().and_then(|weight| casting.index(weight));
        let likeness = |index: usize| {
            weight.map(|weight| shared(&self.loose[weight].name, &self.loose[index].name))
        };
        let likest = tensors.iter().filter_map(|&index| likeness(index)).max();
        let tensors = tensors.into_iter().map(|index| {
            (
                Filler::Tensor(index),
                doubt(role, &self.loose[index]) + usize::from(likeness(index) < likest),
            )
        });
        let is_needed = match role {
            Role::Stem | Role::Output => true,
            Role::HeadInner => head_width != width,
            _ => false,
        };
        let nothing = (!is_needed).then_some((Filler::Nothing, 0));
        tensors.chain(nothing).chain(role.is_norm().then_some((Filler::Plain, 4))).collect()
    }
}

/// How many bytes two names have in common, at their starts and at their ends.
fn shared(a: &str, b: &str) -> usize {
    let is_same = |(a, b): &(u8, u8)| a == b;
    a.bytes().zip(b.bytes()).take_while(is_same).count()
        + a.bytes().rev().zip(b.bytes().rev()).take_while(is_same).count()
}

/// How little a tensor's name and values look like those of `role`.
fn doubt(role: Role, tensor: &Loose) -> usize {
    let name = tensor.name.to_lowercase();
    let lacks = |words: &[&str]| usize::from(!words.iter().any(|word| name.contains(word)));
    // A norm's gain starts as ones, and everything else about zero.
    let is_gain = tensor.values.iter().sum::<f32>() > 0.4 * tensor.values.len() as f32;
    3 * usize::from(is_gain != role.is_norm())
        + match role {
            Role::Positions => lacks(&["pos", "pe"]),
            Role::ClassToken => lacks(&["cls", "class", "token"]),
            Role::HeadNorm => 1,
            _ if role.weight().is_some() => lacks(&["bias", "beta"]),
            _ => 0,
        }
}
