//! Gathers the nodes that cannot run, so that one message names them all.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, bail};

use super::call::Value;
use super::stored::QUANTISED;

const RECURRENT: &str = "a recurrent layer cannot run; replace it with attention or a convolution";
const CONTROL_FLOW: &str = "a loop cannot run; export by tracing, so that it is unrolled";
const SORTING: &str = "sorting cannot run; end the network before it, or use ArgMax or ReduceMax";
const DATA_SHAPE: &str = "its shape depends on the data; keep sizes fixed, and mask what is not \
                          wanted with torch.where";
const RANDOM: &str = "it draws random numbers; call model.eval() before exporting, or make the \
                      noise an input";
const SPECTRUM: &str = "a Fourier transform cannot run; compute the features before the network, \
                        or spell it as a Conv with fixed weights";

/// Why an operator that is not in our tables cannot run, and the nearest cure.
pub fn cure(operator: &str) -> &'static str {
    let (domain, name) = operator.rsplit_once('.').unwrap_or(("", operator));
    match name {
        "LSTM" | "GRU" | "RNN" | "LinearAttention" => RECURRENT,
        "Loop" | "Scan" | "SequenceMap" => CONTROL_FLOW,
        "TopK" => SORTING,
        "NonZero" | "Unique" | "Compress" | "NonMaxSuppression" => DATA_SHAPE,
        "Bernoulli" | "Multinomial" => RANDOM,
        "DFT" | "STFT" => SPECTRUM,
        "QGemm" | "QAttention" | "MatMulNBits" | "MatMulBnb4" => QUANTISED,
        _ if name.starts_with("Random") => RANDOM,
        _ if ["uantize", "QLinear", "Integer"].iter().any(|part| name.contains(part)) => QUANTISED,
        _ => match domain {
            "" => {
                "this operator is not supported; spell it with others, or leave it out of the \
                   network and compute it in your own code"
            }
            "com.microsoft" => {
                "ONNX Runtime's optimiser wrote it; convert the file from before that"
            }
            _ => "its domain is not ONNX's own; export it with standard operators",
        },
    }
}

/// A node whose results are unknown.
struct Stopped {
    /// Its name, its operator and why it cannot run, unless it only waits for others.
    fault: Option<[String; 3]>,
    /// The earlier ones that it needs.
    needs: Vec<usize>,
}

#[derive(Default)]
pub struct Refusals(Vec<Stopped>);

fn unknown<'v>(values: impl IntoIterator<Item = &'v Value>) -> impl Iterator<Item = usize> {
    values.into_iter().filter_map(|value| match value {
        Value::Unknown(at) => Some(*at),
        _ => None,
    })
}

impl Refusals {
    /// The value of a node that cannot run.
    pub fn refuse(
        &mut self,
        name: &str,
        operator: &str,
        why: String,
        inputs: &[Option<Value>],
    ) -> Value {
        let fault = Some([name.to_owned(), operator.to_owned(), why]);
        self.0.push(Stopped { fault, needs: unknown(inputs.iter().flatten()).collect() });
        Value::Unknown(self.0.len() - 1)
    }

    /// The value of a node with these inputs, if any of them is unknown.
    pub fn wait(&mut self, inputs: &[Option<Value>]) -> Option<Value> {
        let needs: Vec<_> = unknown(inputs.iter().flatten()).collect();
        needs.first()?;
        self.0.push(Stopped { fault: None, needs });
        Some(Value::Unknown(self.0.len() - 1))
    }

    /// Fails if an output needs a node that cannot run. Any other such node does no harm.
    pub fn check(&self, outputs: &[Value]) -> Result<()> {
        let mut is_needed = vec![false; self.0.len()];
        unknown(outputs).for_each(|at| is_needed[at] = true);
        let mut groups = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        let mut count = 0;
        for (at, Stopped { fault, needs }) in self.0.iter().enumerate().rev() {
            if is_needed[at] {
                needs.iter().for_each(|&earlier| is_needed[earlier] = true);
                if let Some([name, operator, why]) = fault {
                    groups.entry(why).or_default().entry(operator).or_default().push(name);
                    count += 1;
                }
            }
        }
        if count == 0 {
            return Ok(());
        }
        let mut message = format!("{count} of its nodes cannot run on a chip:");
        for (why, operators) in groups {
            for (operator, names) in operators {
                let names: Vec<_> = names.iter().rev().map(|name| format!("\"{name}\"")).collect();
                write!(message, "\n  {operator}: {}", names.join(", "))?;
            }
            write!(message, "\n    {why}")?;
        }
        bail!(message)
    }
}
