//! Goes through a file's nodes in order, into its functions and the branches that it takes.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::call::{Attributes, Call, Value};
use super::limits::{MAX_DEPTH, MAX_FILE_BYTES, MAX_FILE_NODES, MAX_LIST, OPSETS};
use super::refusals::Refusals;
use super::wire::Message;
use super::wire::fields::{attribute, function, graph, model, node, opset, port, tensor};
use super::{operators, stored};
use crate::graph::Graph;
use crate::graph::limits::{TooLarge, at_most};

/// The most characters of a node's name that are kept.
const MAX_NAME: usize = 200;
/// No operator has nearly so many.
const MAX_ATTRIBUTES: usize = 64;

/// The names that a graph or a function can see.
struct Scope<'a, 'outer> {
    /// `None` stands for an input that a function's caller left out.
    values: HashMap<&'a str, Option<Value>>,
    /// The graph around a branch.
    outer: Option<&'outer Scope<'a, 'outer>>,
    /// What a function's caller gave it.
    attributes: &'outer Attributes<'a>,
    opset: i64,
    depth: usize,
}

impl Scope<'_, '_> {
    fn get(&self, name: &str) -> Result<Option<Value>> {
        match (self.values.get(name), self.outer) {
            _ if name.is_empty() => Ok(None),
            (Some(value), _) => Ok(value.clone()),
            (None, Some(outer)) => outer.get(name),
            (None, None) => bail!("{name:?} is used before any node gives it"),
        }
    }

    fn require(&self, name: &str) -> Result<Value> {
        self.get(name)?.with_context(|| format!("nothing gives the output {name:?}"))
    }
}

pub struct Walk<'a> {
    pub graph: Graph,
    path: Option<&'a Path>,
    /// By domain, name and overload.
    functions: HashMap<[&'a str; 3], Message<'a>>,
    refusals: Refusals,
    visited: Visited,
}

/// How much has been read so far. A function counts at each call.
#[derive(Default)]
struct Visited {
    nodes: usize,
    bytes: u64,
    /// The inputs and outputs of nodes, with each tensor of a sequence.
    links: usize,
}

impl Visited {
    fn nodes(&mut self, count: usize, bytes: usize) -> Result<()> {
        (self.nodes, self.bytes) = (self.nodes + count, self.bytes + bytes as u64);
        at_most(self.nodes, MAX_FILE_NODES, "nodes and initializers")?;
        at_most(self.bytes, 2 * MAX_FILE_BYTES, "bytes, with its functions written out,")
    }

    fn links(&mut self, count: usize) -> Result<()> {
        self.links += count;
        at_most(self.links, 20 * MAX_FILE_NODES, "inputs and outputs of nodes")
    }
}

/// A name from the file, cut short and safe to print.
fn printable(name: &str) -> String {
    name.chars().take(MAX_NAME).collect::<String>().escape_debug().collect()
}

/// The version of ONNX's own operators that a model or a function asks for.
fn version(message: Message<'_>, field: u64) -> Result<Option<i64>> {
    for entry in message.children(field) {
        let entry = entry?;
        if matches!(entry.text(opset::DOMAIN)?, "" | "ai.onnx") {
            let (version, (oldest, newest)) =
                (entry.integer(opset::VERSION).unwrap_or(0), OPSETS.into_inner());
            ensure!(
                OPSETS.contains(&version),
                "its opset is {version}, and {oldest} to {newest} can be read; export it again \
                 with opset_version=18, or use onnx.version_converter"
            );
            return Ok(Some(version));
        }
    }
    Ok(None)
}

fn names<'a>(message: Message<'a>, field: u64) -> Result<Vec<&'a str>> {
    at_most(message.bytes(field).count(), MAX_LIST, "inputs or outputs of one node")?;
    message.texts(field).collect()
}

/// A node's attributes, with those that refer to a function's own taken from `given`.
fn attributes<'a>(
    message: Message<'a>,
    field: u64,
    given: &Attributes<'a>,
) -> Result<Attributes<'a>> {
    at_most(message.bytes(field).count(), MAX_ATTRIBUTES, "attributes of one node")?;
    let mut attributes = Vec::new();
    for found in message.children(field) {
        let found = found?;
        let name = found.text(attribute::NAME)?;
        attributes.extend(match found.text(attribute::REFERENCE)? {
            "" => Some((name, found)),
            other => given.iter().find(|given| given.0 == other).map(|given| (name, given.1)),
        });
    }
    Ok(attributes)
}

impl<'a> Walk<'a> {
    /// Spells the whole model after the inputs that `graph` has, and gives its outputs.
    pub fn model(
        graph: Graph,
        file: Message<'a>,
        path: Option<&'a Path>,
    ) -> Result<(Graph, Vec<Value>)> {
        let opset = version(file, model::OPSETS)?.context("it names no opset of ONNX's")?;
        let inputs = graph.inputs.clone();
        let (functions, refusals) = (HashMap::new(), Refusals::default());
        let mut walk = Walk { graph, path, functions, refusals, visited: Visited::default() };
        for function in file.children(model::FUNCTIONS) {
            let function = function?;
            walk.visited.nodes(1, 0)?;
            let [domain, name, overload] =
                [function::DOMAIN, function::NAME, function::OVERLOAD].map(|at| function.text(at));
            walk.functions.insert([domain?, name?, overload?], function);
        }
        let values = inputs.iter().map(|port| (&*port.name, Some(Value::Tensor(port.node))));
        let scope = Scope {
            values: values.collect(),
            outer: None,
            attributes: &Vec::new(),
            opset,
            depth: 0,
        };
        let outputs = walk.body(file.required(model::GRAPH)?, scope)?;
        walk.refusals.check(&outputs)?;
        Ok((walk.graph, outputs))
    }

    /// The main graph, or a branch.
    fn body(&mut self, body: Message<'a>, mut scope: Scope<'a, '_>) -> Result<Vec<Value>> {
        let is_dense = body.bytes(graph::SPARSE_INITIALIZERS).next().is_none();
        ensure!(is_dense, "it has sparse weights; export them dense");
        self.visited.nodes(body.bytes(graph::INITIALIZERS).count(), 0)?;
        for stored in body.children(graph::INITIALIZERS) {
            let stored = stored?;
            let name = stored.text(tensor::NAME)?;
            let shown = printable(name);
            self.graph.name(&shown);
            let value = match stored::dtype(stored.integer(tensor::TYPE).unwrap_or(0)) {
                Err(why) => self.refusals.refuse(&shown, "Constant", why.to_string(), &[]),
                Ok(_) => Value::Tensor(
                    stored::load(&mut self.graph, stored, self.path)
                        .with_context(|| format!("cannot read the tensor \"{shown}\""))?,
                ),
            };
            scope.values.insert(name, Some(value));
        }
        self.nodes(body, graph::NODES, &mut scope)?;
        self.visited.links(body.bytes(graph::OUTPUTS).count())?;
        body.children(graph::OUTPUTS).map(|port| scope.require(port?.text(port::NAME)?)).collect()
    }

    fn nodes(&mut self, owner: Message<'a>, field: u64, scope: &mut Scope<'a, '_>) -> Result<()> {
        at_most(scope.depth, MAX_DEPTH, "functions and branches inside each other")?;
        self.visited.nodes(owner.bytes(field).count(), owner.size())?;
        owner.children(field).try_for_each(|node| self.node(node?, scope))
    }

    fn node(&mut self, node: Message<'a>, scope: &mut Scope<'a, '_>) -> Result<()> {
        let (inputs, outputs) = (names(node, node::INPUTS)?, names(node, node::OUTPUTS)?);
        let (domain, short) = (node.text(node::DOMAIN)?, node.text(node::OPERATOR)?);
        let operator = match domain {
            "" | "ai.onnx" => printable(short),
            _ => format!("{}.{}", printable(domain), printable(short)),
        };
        let name = match node.text(node::NAME)? {
            "" => printable(outputs.first().unwrap_or(&short)),
            name => printable(name),
        };
        let call = Call {
            inputs: inputs.into_iter().map(|name| scope.get(name)).collect::<Result<_>>()?,
            attributes: attributes(node, node::ATTRIBUTES, scope.attributes)?,
            outputs: outputs.len(),
            opset: scope.opset,
            model: self.path,
        };
        let tensors = call.inputs.iter().map(|input| match input {
            Some(Value::Sequence(items)) => items.len(),
            _ => 1,
        });
        self.visited.links(tensors.sum::<usize>() + call.outputs)?;
        self.graph.name(&name);
        let results = match self.functions.get(&[domain, short, node.text(node::OVERLOAD)?]) {
            Some(&function) => Ok(self.function(function, &call, scope.depth + 1)?),
            None if operator == "If" => self.branch(&call, scope),
            None => operators::find(&operator, &call).and_then(|found| {
                match self.refusals.wait(&call.inputs) {
                    Some(unknown) => Ok(vec![unknown; call.outputs]),
                    None => found.spell(&mut self.graph, &call),
                }
            }),
        };
        let (mut results, why) = match results {
            Ok(results) => (results, "only its first output can be computed".to_owned()),
            Err(error) if error.is::<TooLarge>() => {
                return Err(error.context(format!("at the {operator} node \"{name}\"")));
            }
            Err(error) => (Vec::new(), format!("{error:#}")),
        };
        if results.len() < outputs.len() {
            results
                .resize(outputs.len(), self.refusals.refuse(&name, &operator, why, &call.inputs));
        }
        scope.values.extend(outputs.into_iter().zip(results.into_iter().map(Some)));
        Ok(())
    }

    fn function(&mut self, body: Message<'a>, call: &Call<'a>, depth: usize) -> Result<Vec<Value>> {
        let given = call.inputs.iter().cloned().chain(std::iter::repeat(None));
        let defaults = attributes(body, function::DEFAULTS, &Vec::new())?;
        let mut scope = Scope {
            values: names(body, function::INPUTS)?.into_iter().zip(given).collect(),
            outer: None,
            attributes: &[call.attributes.clone(), defaults].concat(),
            opset: version(body, function::OPSETS)?.unwrap_or(call.opset),
            depth,
        };
        self.visited
            .links(body.bytes(function::INPUTS).chain(body.bytes(function::OUTPUTS)).count())?;
        self.nodes(body, function::NODES, &mut scope)?;
        names(body, function::OUTPUTS)?.into_iter().map(|name| scope.require(name)).collect()
    }

    fn branch(&mut self, call: &Call<'a>, scope: &Scope<'a, '_>) -> Result<Vec<Value>> {
        if let Some(unknown) = self.refusals.wait(&call.inputs) {
            return Ok(vec![unknown; call.outputs]);
        }
        let condition = self.graph.value(call.input(0)?).context(
            "its condition depends on the data; compute both sides, and choose with torch.where",
        )?;
        ensure!(condition.size() == 1, "its condition is not one bool");
        let body = call.graph(if condition.is_all(0.0) { "else_branch" } else { "then_branch" })?;
        let (values, depth) = (HashMap::new(), scope.depth + 1);
        self.body(body, Scope { values, outer: Some(scope), depth, ..*scope })
    }
}
