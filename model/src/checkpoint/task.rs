//! Finds a task head's tensors. A head that cannot run is set aside, and the model still opens.

use std::borrow::ToOwned;
use std::collections::BTreeSet;
use std::string::{String, ToString};
use std::vec::Vec;
use std::{format, vec};

use attnscope_kernel::{Linear, Orientation};

use super::config::Description;
use super::error::CheckpointError as E;
use super::layout::Located;
use super::locate::Finder;
use super::unused::Known;
use crate::text::task::Squash;
use crate::text::weights::parameter::Parameter;
use crate::{Activation, Family, Scoring, Task, TaskHead};

/// How the classes of `transformers` whose heads run begin, and how they end.
const MODELS: [&str; 6] =
    ["Bert", "DistilBert", "Roberta", "XLMRoberta", "Camembert", "ModernBert"];
const TASKS: [(&str, Task); 3] = [
    ("SequenceClassification", Task::Text),
    ("TokenClassification", Task::Tokens),
    ("QuestionAnswering", Task::Span),
];

/// The usual names of a task head's modules, and those of the heads of pretraining.
const TASK_MODULES: [&str; 4] = ["classifier", "score", "qa_outputs", "classification_head"];
const PRETRAINING: [&str; 5] = ["cls", "lm_head", "vocab_transform", "vocab_layer_norm", "pooler"];

/// Where a task head's tensors are, and how they are put together.
pub(super) struct LocatedHead {
    task: Task,
    scoring: Scoring,
    labels: Vec<String>,
    takes_mean: bool,
    dense: Option<(Located, Squash)>,
    norm: Option<Located>,
    output: Located,
}

/// The head, if there is one that runs, and what the user should know of any that does not.
pub(super) fn find(finder: &Finder<'_>, known: &Known) -> (Option<LocatedHead>, Option<String>) {
    let class = &finder.description.task.class;
    let task = class.split_once("For").filter(|(model, _)| MODELS.contains(model));
    let task = task.and_then(|(_, task)| TASKS.into_iter().find(|(name, _)| *name == task));
    let Some((task, modules)) = task.and_then(|(_, task)| Some((task, modules(finder, task)?)))
    else {
        let saved = if class.is_empty() { "names no class" } else { "has another class" };
        let note = strangers(finder, known, &[]).map(|names| {
            format!(
                "its head ({names}) is not run, since \"architectures\" in config.json {saved}; the \
                 heads that run are an encoder's for sequence classification, token classification \
                 and question answering"
            )
        });
        return (None, note);
    };
    let own = [
        modules.dense.as_ref().map(|dense| &dense.0),
        modules.norm.as_ref(),
        Some(&modules.output),
    ];
    let own: Vec<_> = own.into_iter().flatten().map(String::as_str).collect();
    match locate(finder, task, &modules) {
        Ok(head) => {
            let note =
                |names| format!("its head runs without {names}, which {class} does not have");
            (Some(head), strangers(finder, known, &own).map(note))
        }
        Err(reason) => (None, Some(format!("its head is not run: {reason}"))),
    }
}

/// The names of a head's modules, in the order in which they run.
struct Modules {
    dense: Option<(String, Squash)>,
    norm: Option<String>,
    output: String,
}

fn modules(finder: &Finder<'_>, task: Task) -> Option<Modules> {
    use Family::{Bert, DistilBert, ModernBert, Roberta};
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
        (Bert | DistilBert | Roberta, Task::Tokens) => (None, "classifier"),
        (Bert | DistilBert | Roberta, Task::Span) => (None, "qa_outputs"),
        _ => return None,
    };
    let norm = (config.family == ModernBert).then(|| beside("head.norm"));
    Some(Modules { dense, norm, output: beside(output) })
}

fn locate(finder: &Finder<'_>, task: Task, modules: &Modules) -> Result<LocatedHead, String> {
    let Description { config, biases, task: keys, .. } = finder.description;
    let module = |name: &str, shape: &[usize], has_bias: bool| {
        let span = |ending, shape| finder.span(&[format!("{name}.{ending}")], shape);
        let bias = has_bias.then(|| span("bias", &shape[..1])).transpose();
        let located = span("weight", shape)
            .and_then(|weight| Ok(Located { weight, transposed: None, bias: bias? }));
        located.map_err(|error| match error {
            E::Missing(name) => format!("the checkpoint has no {name}"),
            other => other.to_string(),
        })
    };
    let stored = finder.tensors.get(&format!("{}.weight", modules.output));
    let labels = match (task, &keys.labels[..]) {
        (Task::Span, _) => vec!["start".to_owned(), "end".to_owned()],
        (_, []) => {
            // An empty tensor can claim any number of rows, but one that is as wide as the model
            // has the bytes for them.
            let rows = stored.and_then(|entry| match entry.shape[..] {
                [rows, width] if width == config.width => Some(rows),
                _ => None,
            });
            (0..rows.unwrap_or(1).max(1)).map(|id| format!("LABEL_{id}")).collect()
        }
        (_, names) => Option::from_iter(names.iter().cloned())
            .ok_or("id2label in config.json does not number its labels from 0")?,
    };
    let takes_mean = match (config.family, &*keys.pooling) {
        (Family::ModernBert, "mean") => true,
        (Family::ModernBert, other) if !matches!(other, "" | "cls") => {
            return Err("classifier_pooling in config.json is neither cls nor mean".to_owned());
        }
        _ => false,
    };
    let scoring = match &*keys.problem_type {
        "multi_label_classification" => Scoring::Sigmoid,
        problem if problem == "regression" || labels.len() == 1 => Scoring::Plain,
        _ => Scoring::Softmax,
    };
    let width = config.width;
    let dense = modules.dense.as_ref().map(|(name, squash)| {
        module(name, &[width, width], biases.head_dense).map(|located| (located, *squash))
    });
    let norm = modules.norm.as_ref().map(|name| module(name, &[width], biases.norms));
    let output = module(&modules.output, &[labels.len(), width], true)?;
    let (dense, norm) = (dense.transpose()?, norm.transpose()?);
    Ok(LocatedHead { task, scoring, labels, takes_mean, dense, norm, output })
}

/// The first few modules that stand beside the base model, and that nothing reads.
fn strangers(finder: &Finder<'_>, known: &Known, read: &[&str]) -> Option<String> {
    let unread = finder.tensors.keys().filter(|name| {
        let module = name.rsplit_once('.').map_or("", |(module, _)| module);
        !known.tensors.contains(*name) && !read.contains(&module)
    });
    let is_beside = |name: &&String| finder.prefix.is_empty() || !name.starts_with(finder.prefix);
    let tops = unread.filter(is_beside).filter_map(|name| {
        let top = name.strip_prefix(finder.outer_prefix())?.split('.').next()?;
        // Without a prefix, only its name tells a head from a part of the base model.
        let is_head = if finder.prefix.is_empty() {
            TASK_MODULES.contains(&top)
        } else {
            !PRETRAINING.contains(&top)
        };
        is_head.then_some(top)
    });
    let tops: Vec<_> = tops.collect::<BTreeSet<_>>().into_iter().take(3).collect();
    (!tops.is_empty()).then(|| tops.join(", "))
}

impl LocatedHead {
    /// The head over the weights that `lend` finds.
    pub fn lent<'a>(
        &'a self,
        width: usize,
        lend: impl Fn(&Located) -> Option<Parameter<'a>>,
    ) -> Option<TaskHead<'a>> {
        let linear = |located: &Located, outputs| {
            let Parameter { weight, bias, .. } = lend(located)?;
            let linear = Linear::new(weight, width, outputs, Orientation::OutputMajor).ok()?;
            bias.map_or(Some(linear), |bias| linear.with_bias(bias).ok())
        };
        let dense = match &self.dense {
            Some((located, squash)) => Some((linear(located, width)?, *squash)),
            None => None,
        };
        Some(TaskHead {
            task: self.task,
            scoring: self.scoring,
            labels: &self.labels,
            takes_mean: self.takes_mean,
            dense,
            norm: self.norm.as_ref().and_then(&lend),
            output: linear(&self.output, self.labels.len())?,
        })
    }
}
