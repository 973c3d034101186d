//! The outcome of a comparison, for scripts and in words.

use attnscope_engine::text::safe;
use serde::Serialize;

/// How one run compares with what was expected.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Verdict {
    /// Whether something was compared, and every stage agrees.
    pub matches: bool,
    /// One line for a person. Safe for a terminal.
    pub summary: String,
    /// The first stage that does not agree.
    pub stage: Option<String>,
    /// That stage's layer, in a network.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub layer: Option<usize>,
    /// In a network, the number of the first operation that does not agree. It leads to that stage.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operation: Option<usize>,
    /// The window that this is about, if the board was sent windows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<usize>,
    /// Every stage, in the order of computation.
    pub stages: Vec<Comparison>,
    /// The file's other tensors, which the board did not send.
    pub not_compared: Vec<String>,
}

/// One tensor.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    pub name: String,
    #[serde(flatten)]
    pub finding: Finding,
    pub saturated: Option<Saturation>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Finding {
    Agrees { largest_difference: f32, allowed: f32 },
    Differs(Difference),
    WrongShape { expected: Vec<usize>, found: Vec<usize> },
    NotSent,
    NotInFile,
    Unreadable { reason: String },
}

/// The first value of a stage that is too far off, and how many more are.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Difference {
    pub head: Option<usize>,
    /// Within the head, if there is one.
    pub index: Vec<usize>,
    pub expected: f32,
    pub found: f32,
    pub count: usize,
    pub total: usize,
    pub largest_difference: f32,
    pub allowed: f32,
    /// Whether rounding to f16 could explain it.
    #[serde(skip)]
    pub is_slight: bool,
}

/// Values at the end of f16's range.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Saturation {
    pub count: usize,
    pub first: Vec<usize>,
}

impl Verdict {
    pub(super) fn new(stages: Vec<Comparison>, not_compared: Vec<String>) -> Self {
        let faults = stages.iter().filter_map(|stage| Some((stage, stage.fault()?)));
        // A wrong value says more than a stage that was left out before it.
        let first = faults.min_by_key(|(stage, _)| stage.finding == Finding::NotSent);
        let stage = first.as_ref().map(|(stage, _)| stage.name.clone());
        let agreement = agreement(&stages);
        let matches = stage.is_none() && agreement.is_some();
        let headline = first.map(|(_, fault)| fault).or(agreement);
        let mut parts = vec![headline.unwrap_or_else(|| nothing_in_common(&stages))];
        parts.extend(stages.iter().filter_map(Comparison::saturation));
        if !not_compared.is_empty() {
            parts.push(format!("never sent, so not compared: {}", listed(&not_compared)));
        }
        let summary = safe(&parts.join("; ")).into_owned();
        Verdict { matches, summary, stage, stages, not_compared, ..Verdict::default() }
    }

    /// The comparison could not be made.
    pub(super) fn failed(error: &anyhow::Error, window: Option<usize>) -> Self {
        Verdict { summary: safe(&format!("{error:#}")).into_owned(), window, ..Verdict::default() }
    }

    /// Marks it as a match, in a summary that starts with `claim`.
    pub(super) fn agreeing(self, claim: &str) -> Self {
        let summary = match self.largest_difference() {
            0.0 => format!("{claim} exactly"),
            largest => format!("{claim}, within {largest:.1e}"),
        };
        Verdict { matches: true, summary, ..self }
    }

    /// Makes the verdict on the worst of `count` windows speak for them all.
    pub(crate) fn for_windows(self, count: usize) -> Self {
        if self.matches && count > 1 {
            self.agreeing(&format!("the outputs of {count} windows match"))
        } else {
            self
        }
    }

    /// Among the stages that agree.
    pub(crate) fn largest_difference(&self) -> f32 {
        let agreeing = self.stages.iter().map(|stage| match stage.finding {
            Finding::Agrees { largest_difference, .. } => largest_difference,
            _ => 0.0,
        });
        agreeing.fold(0.0, f32::max)
    }
}

fn listed(names: &[String]) -> String {
    const SHOWN: usize = 4;
    match names.split_at_checked(SHOWN) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

fn nothing_in_common(stages: &[Comparison]) -> String {
    let names: Vec<_> = stages.iter().map(|stage| stage.name.clone()).collect();
    if names.is_empty() {
        return "the board sent no tensors".into();
    }
    format!("the board sent {}, which the file does not have", listed(&names))
}

/// The stages that agree, if any do.
fn agreement(stages: &[Comparison]) -> Option<String> {
    let agreeing = stages.iter().filter_map(|stage| match stage.finding {
        Finding::Agrees { largest_difference, .. } => Some((&stage.name[..], largest_difference)),
        _ => None,
    });
    let (names, differences): (Vec<_>, Vec<_>) = agreeing.unzip();
    let verb = if names.len() == 1 { "matches" } else { "match" };
    let largest = differences.into_iter().reduce(f32::max)?;
    Some(format!("{} {verb}, within {largest:.1e}", names.join(", ")))
}

impl Comparison {
    fn fault(&self) -> Option<String> {
        let name = &self.name;
        Some(match &self.finding {
            Finding::Agrees { .. } | Finding::NotInFile => return None,
            Finding::Unreadable { reason } => reason.clone(),
            Finding::NotSent => {
                format!("{name} did not arrive whole; send all of it, or leave it out of the file")
            }
            Finding::WrongShape { expected, found } => {
                let advice = if name == "weights" && found.ends_with(expected) {
                    "save it with average_attn_weights=False"
                } else {
                    "check the number of heads and of frames"
                };
                format!("{name} is {found:?} on the board and {expected:?} in the file; {advice}")
            }
            Finding::Differs(difference) => {
                let Difference { index, expected, found, count, total, .. } = difference;
                let head = difference.head.map(|head| format!("head {head}, ")).unwrap_or_default();
                format!(
                    "{name} differs first at {head}index {index:?}: {found:?}, not {expected:?} \
                     ({count} of {total} values){}",
                    self.advice(difference)
                )
            }
        })
    }

    /// The likely cause, given that the stages before this one agree.
    fn advice(&self, difference: &Difference) -> &'static str {
        match self.name.as_str() {
            _ if self.saturated.is_some() => "",
            "q" | "k" | "v" | "output" if difference.is_slight => {
                "; if the board's weights are f16, put a `tolerance` of 1e-2 in the file's metadata"
            }
            "q" => "; check the input, and whether the query projection is transposed",
            "k" => "; check the key projection, which may be transposed, and any memory",
            "v" => "; check the value projection, which may be transposed",
            "weights" => "; check --causal, the scale, and any mask, where true means attend",
            "output" => "; check the output projection, which may be transposed",
            _ => "",
        }
    }

    fn saturation(&self) -> Option<String> {
        let (name, Saturation { count, first }) = (&self.name, self.saturated.as_ref()?);
        Some(format!(
            "f16 saturation in {count} of {name}'s values, first at {first:?}: store it as f32, or \
             scale the input down"
        ))
    }
}
