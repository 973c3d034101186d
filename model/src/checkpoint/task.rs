//! Finds a task head's tensors.

use std::borrow::ToOwned;
use std::boxed::Box;
use std::collections::BTreeSet;
use std::string::String;
use std::vec::Vec;
use std::{format, vec};

use attnscope_kernel::{Linear, Orientation};

use super::config::Description;
use super::error::CheckpointError as E;
use super::layout::Located;
use super::locate::Finder;
use crate::text::task::{Reads, Squash};
use crate::text::weights::parameter::Parameter;
use crate::{Activation, Family, Scoring, Task, TaskHead};

/// How the classes of `transformers` whose heads run begin, and how they end.
const MODELS: &str = "Bert DistilBert Roberta XLMRoberta Camembert ModernBert GPT2 GPTNeoX Llama \
                      Mistral Qwen2 Qwen3 Gemma3Text ViT Dinov2";
const TASKS: [(&str, Task); 4] = [
    ("ImageClassification", Task::Text),
    ("SequenceClassification", Task::Text),
    ("TokenClassification", Task::Tokens),
    ("QuestionAnswering", Task::Span),
];

/// The modules that make a task's logits.
const OUTPUTS: [&str; 4] = ["classifier", "score", "qa_outputs", "classification_head"];

/// Where a task head's tensors are, and how they are put together.
pub(super) struct LocatedHead {
    task: Task,
    scoring: Scoring,
    labels: Vec<String>,
    reads: Reads,
    dense: Option<(Located, Squash)>,
    norm: Option<Located>,
    output: Located,
    /// The module that holds the output layer.
    module: &'static str,
    /// The names of all of these tensors.
    tensors: Vec<String>,
}

/// The head that the checkpoint's class has, if the weights have it too.
pub(super) fn find(finder: &Finder<'_>) -> Result<Option<LocatedHead>, E> {
    let Some(task) = task_of(finder.description) else { return Ok(None) };
    let Some(modules) = modules(finder, task) else { return Ok(None) };
    let module = modules.output.split('.').next().unwrap_or_default();
    let start = format!("{}{module}.", finder.outer_prefix());
    let is_saved = finder.tensors.keys().any(|name| name.starts_with(&start));
    let head = is_saved.then(|| locate(finder, task, &modules, module)).transpose();
    head.map_err(|cause| E::TaskHead { module, cause: Box::new(cause) })
}

/// The module that makes a task's logits: that of `head`, or one of the `idle` ones.
pub(super) fn module(head: Option<&LocatedHead>, idle: &BTreeSet<&str>) -> Option<&'static str> {
    head.map(|head| head.module).or(OUTPUTS.into_iter().find(|output| idle.contains(output)))
}

/// What the user should know of `head`, or of the `idle` ones if there is none.
pub(super) fn note(
    description: &Description,
    head: Option<&LocatedHead>,
    idle: &BTreeSet<&str>,
) -> Option<String> {
    if let Some(head) = head {
        let has_gap = head.task != Task::Span && description.task.labels.contains(&None);
        let note = "its labels have no names, since id2label in config.json does not count from 0";
        return has_gap.then(|| note.to_owned());
    }
    match (task_of(description), module(None, idle)) {
        (Some(_), _) => Some("its weights lack the head of its class".to_owned()),
        (None, Some(output)) => Some(format!(
            "its head ({output}) is not run, since \"architectures\" in config.json names no class \
             for sequence classification, token classification or question answering that runs"
        )),
        (None, None) => None,
    }
}

fn task_of(description: &Description) -> Option<Task> {
    let (model, task) = description.task.class.split_once("For")?;
    let task = TASKS.into_iter().find_map(|(name, found)| (name == task).then_some(found));
    task.filter(|_| MODELS.split(' ').any(|name| name == model))
}

/// The names of a head's modules, in the order in which they run.
struct Modules {
    dense: Option<(String, Squash)>,
    norm: Option<String>,
    /// Without its prefix.
    output: &'static str,
}

fn modules(finder: &Finder<'_>, task: Task) -> Option<Modules> {
    use Family::{Bert, DistilBert, Gpt2, GptNeoX, ModernBert, Roberta, T5};
    let config = &finder.description.config;
    let beside = |name: &str| format!("{}{name}", finder.outer_prefix());
    let (dense, output) = match (config.family, task) {
        (ModernBert, _) => {
            (Some((beside("head.dense"), Squash::Activation(config.head_activation))), "classifier")
        }
        (Bert, Task::Text) => {
            (Some((format!("{}pooler.dense", finder.prefix), Squash::Tanh)), "classifier")
        }
        (DistilBert, Task::Text) => {
            (Some((beside("pre_classifier"), Squash::Activation(Activation::Relu))), "classifier")
        }
        (Roberta, Task::Text) => {
            (Some((beside("classifier.dense"), Squash::Tanh)), "classifier.out_proj")
        }
        (T5, _) => return None,
        (family, _) if family.reads_pictures() => (None, "classifier"),
        (Bert | DistilBert | Roberta | Gpt2 | GptNeoX, Task::Tokens) => (None, "classifier"),
        (_, Task::Span) => (None, "qa_outputs"),
        (_, Task::Text | Task::Tokens) => (None, "score"),
    };
    let norm = (config.family == ModernBert).then(|| beside("head.norm"));
    Some(Modules { dense, norm, output })
}

fn locate(
    finder: &Finder<'_>,
    task: Task,
    modules: &Modules,
    outermost: &'static str,
) -> Result<LocatedHead, E> {
    let Description { config, biases, task: keys, .. } = finder.description;
    let output = format!("{}{}", finder.outer_prefix(), modules.output);
    let labels = labels(finder, task, &output);
    let is_score = modules.output == "score";
    let reads = match (config.family, &*keys.pooling) {
        _ if is_score => Reads::Last { padding: keys.padding },
        (Family::Dinov2, _) => Reads::FirstAndMean,
        (Family::ModernBert, "mean") => Reads::Mean,
        (Family::ModernBert, other) if !matches!(other, "" | "cls") => {
            let (key, value) = ("classifier_pooling", format!("{other:?}"));
            return Err(E::Value { key, value, expected: "cls or mean" });
        }
        _ => Reads::First,
    };
    let scoring = match &*keys.problem_type {
        "multi_label_classification" => Scoring::Sigmoid,
        problem if problem == "regression" || labels.len() == 1 => Scoring::Plain,
        _ => Scoring::Softmax,
    };
    let mut tensors = Vec::new();
    let mut module = |name: &str, shape: &[usize], has_bias: bool| {
        let mut span = |ending, shape| {
            tensors.push(format!("{name}.{ending}"));
            finder.span(&tensors[tensors.len() - 1..], shape)
        };
        let weight = span("weight", shape)?;
        let bias = has_bias.then(|| span("bias", &shape[..1])).transpose()?;
        Ok::<_, E>(Located { weight, transposed: None, bias })
    };
    let width = config.width;
    let dense = modules.dense.as_ref().map(|(name, squash)| {
        module(name, &[width, width], biases.head_dense).map(|located| (located, *squash))
    });
    let norm = modules.norm.as_ref().map(|name| module(name, &[width], biases.norms));
    let has_bias = !is_score || (task == Task::Tokens && keys.tags_have_bias);
    let output = module(&output, &[labels.len(), reads.width(width)], has_bias)?;
    let (dense, norm) = (dense.transpose()?, norm.transpose()?);
    Ok(LocatedHead {
        task,
        scoring,
        labels,
        reads,
        dense,
        norm,
        output,
        module: outermost,
        tensors,
    })
}

/// The names of the logits of the module `output`.
fn labels(finder: &Finder<'_>, task: Task, output: &str) -> Vec<String> {
    let Description { config, task: keys, .. } = finder.description;
    let numbered = |count: usize| (0..count).map(|id| format!("LABEL_{id}")).collect();
    match (task, &keys.labels[..]) {
        (Task::Span, _) => vec!["start".to_owned(), "end".to_owned()],
        (_, []) => {
            // An empty tensor can claim any number of rows, but one that is as wide as the model
            // has the bytes for them.
            let stored = finder.tensors.get(&format!("{output}.weight"));
            numbered(match stored.map(|entry| &entry.shape[..]) {
                Some(&[rows, width]) if width >= config.width => rows.max(1),
                _ => 1,
            })
        }
        (_, names) => {
            Option::from_iter(names.iter().cloned()).unwrap_or_else(|| numbered(names.len()))
        }
    }
}

impl LocatedHead {
    pub fn tensors(&self) -> &[String] {
        &self.tensors
    }

    /// The head over the weights that `lend` finds.
    pub fn lent<'a>(
        &'a self,
        width: usize,
        lend: impl Fn(&Located) -> Option<Parameter<'a>>,
    ) -> Option<TaskHead<'a>> {
        let linear = |located: &Located, inputs, outputs| {
            let Parameter { weight, bias, .. } = lend(located)?;
            let linear = Linear::new(weight, inputs, outputs, Orientation::OutputMajor).ok()?;
            bias.map_or(Some(linear), |bias| linear.with_bias(bias).ok())
        };
        let dense = match &self.dense {
            Some((located, squash)) => Some((linear(located, width, width)?, *squash)),
            None => None,
        };
        Some(TaskHead {
            task: self.task,
            scoring: self.scoring,
            labels: &self.labels,
            reads: self.reads,
            dense,
            norm: self.norm.as_ref().and_then(&lend),
            output: linear(&self.output, self.reads.width(width), self.labels.len())?,
        })
    }
}
