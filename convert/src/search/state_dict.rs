//! A state dict, sorted into its `nn.TransformerEncoderLayer`s and the tensors around them.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use attnscope_model::internal::{BlockModules, Module};

use super::words::listed;
use crate::tensors::{Tensor, TensorFile};

/// Every block has a tensor whose name ends in this.
const MARKER: &str = "self_attn.in_proj_weight";

/// The most parameters that are read: 1 GiB as f32, which is far beyond any chip.
const MAX_PARAMETERS: usize = 1 << 28;

/// A tensor outside the blocks.
#[derive(Debug)]
pub(super) struct Loose {
    pub name: String,
    pub shape: Vec<usize>,
    /// Empty if they are not floats, so that no role fits it.
    pub values: Vec<f32>,
}

impl Loose {
    /// Whether it has this shape, whatever axes of size 1 either has.
    pub fn has_shape(&self, shape: &[usize]) -> bool {
        let long =
            |shape: &[usize]| Vec::from_iter(shape.iter().copied().filter(|&size| size != 1));
        !self.values.is_empty() && long(&self.shape) == long(shape)
    }
}

/// A weight, and perhaps its bias.
#[derive(Debug)]
struct Owned {
    weight: Vec<f32>,
    bias: Option<Vec<f32>>,
}

impl Owned {
    /// One of `parts` equal runs of outputs.
    fn part(&self, index: usize, parts: usize) -> Module<'_> {
        fn cut(all: &[f32], index: usize, parts: usize) -> &[f32] {
            &all[index * all.len() / parts..][..all.len() / parts]
        }
        let bias = self.bias.as_deref().map(|bias| cut(bias, index, parts));
        Module { weight: cut(&self.weight, index, parts), bias }
    }

    fn whole(&self) -> Module<'_> {
        self.part(0, 1)
    }
}

#[derive(Debug)]
struct Block {
    packed: Owned,
    output: Owned,
    up: Owned,
    down: Owned,
    norms: [Owned; 2],
}

/// The finite weights of a network whose blocks agree in their width.
#[derive(Debug)]
pub struct StateDict {
    pub(super) width: usize,
    /// The largest feed-forward size. A block with a smaller one is padded with zeros.
    pub(super) inner: usize,
    /// What each block's names start with, in the order in which the blocks run.
    pub(super) prefixes: Vec<String>,
    blocks: Vec<Block>,
    pub(super) loose: Vec<Loose>,
}

impl StateDict {
    /// Reads every tensor but those that are named in `ignored`, or lie under such a name.
    pub(super) fn read(file: &TensorFile, ignored: &[String]) -> Result<Self> {
        let mut names = file.names();
        for ignored in ignored {
            let (before, under) = (names.len(), format!("{}.", ignored.trim_end_matches('.')));
            names.retain(|name| name != ignored && !name.starts_with(&under));
            ensure!(names.len() < before, "--ignore {ignored} names none of its tensors");
        }
        let prefixes = prefixes(&names)?;
        let mut tensors = Tensors::new(file, names)?;
        let width = tensors.last_size(&prefixes[0], MARKER)?;
        let inners = prefixes.iter().map(|prefix| tensors.last_size(prefix, "linear2.weight"));
        let inners = inners.collect::<Result<Vec<_>>>()?;
        let inner = inners.iter().copied().max().unwrap_or(0);
        let block = |(prefix, own): (&String, usize)| -> Result<Block> {
            Ok(tensors.block(prefix, width, own)?.widened(width, own, inner))
        };
        let blocks = prefixes.iter().zip(inners).map(block).collect::<Result<_>>()?;
        Ok(StateDict { width, inner, prefixes, blocks, loose: tensors.rest()? })
    }

    pub(super) fn blocks(&self) -> Vec<BlockModules<'_>> {
        self.blocks.iter().map(Block::modules).collect()
    }
}

impl Block {
    fn modules(&self) -> BlockModules<'_> {
        let mut modules = BlockModules::default();
        [modules.query, modules.key, modules.value] = [0, 1, 2].map(|n| self.packed.part(n, 3));
        [modules.output, modules.up, modules.down] =
            [&self.output, &self.up, &self.down].map(Owned::whole);
        [modules.attention_norm, modules.feed_forward_norm] =
            self.norms.each_ref().map(Owned::whole);
        modules
    }

    /// The same function, with a feed-forward size of `to` in place of `from`.
    fn widened(mut self, width: usize, from: usize, to: usize) -> Self {
        self.up.weight.resize(to * width, 0.0);
        self.up.bias.iter_mut().for_each(|bias| bias.resize(to, 0.0));
        let padded = |row: &[f32]| [row, &vec![0.0; to - from]].concat();
        self.down.weight = self.down.weight.chunks(from).flat_map(padded).collect();
        self
    }
}

/// The blocks' prefixes, each with its final dot, in their natural order.
fn prefixes(names: &[String]) -> Result<Vec<String>> {
    let prefixes = names.iter().filter_map(|name| name.strip_suffix(MARKER));
    let mut prefixes = Vec::from_iter(prefixes.map(String::from));
    ensure!(
        !prefixes.is_empty(),
        "it holds no nn.TransformerEncoderLayer, since no name ends in {MARKER}; it has {}. For an \
         nn.MultiheadAttention in a block of your own, use `attnscope layer`",
        listed(names, 6)
    );
    prefixes.sort_by_cached_key(|prefix| natural(prefix));
    Ok(prefixes)
}

/// A key that sorts `layers.2` before `layers.10`.
fn natural(name: &str) -> Vec<(usize, Vec<u8>)> {
    let runs = name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit());
    let key = |run: &[u8]| match run[0].is_ascii_digit() {
        true => {
            let digits = &run[run.iter().take_while(|&&digit| digit == b'0').count()..];
            (digits.len(), digits.to_vec())
        }
        false => (usize::MAX, run.to_vec()),
    };
    runs.map(key).collect()
}

/// The tensors of a file that no block has taken yet, with their shapes.
struct Tensors<'a> {
    file: &'a TensorFile,
    left: BTreeMap<String, &'a [usize]>,
}

impl<'a> Tensors<'a> {
    fn new(file: &'a TensorFile, names: Vec<String>) -> Result<Self> {
        let shaped = |name: String| file.require_shape(&name).map(|shape| (name, shape));
        let left = names.into_iter().map(shaped).collect::<Result<BTreeMap<_, _>>>()?;
        let count: usize = left.values().map(|shape| shape.iter().product::<usize>()).sum();
        ensure!(
            count <= MAX_PARAMETERS,
            "it has {count} parameters, and the limit is {MAX_PARAMETERS}"
        );
        Ok(Tensors { file, left })
    }

    fn last_size(&self, prefix: &str, own: &str) -> Result<usize> {
        let name = format!("{prefix}{own}");
        match self.left.get(&name).with_context(|| lacks(&name))? {
            [_, size] if *size > 0 => Ok(*size),
            shape => bail!("{name} is {shape:?}, and must be a matrix"),
        }
    }

    fn block(&mut self, prefix: &str, width: usize, inner: usize) -> Result<Block> {
        let mut module = |own: &str, shape: &[usize]| -> Result<Owned> {
            let name = format!("{prefix}{own}weight");
            let weight = self.take(&name, shape)?.with_context(|| lacks(&name))?;
            Ok(Owned { weight, bias: self.take(&format!("{prefix}{own}bias"), &shape[..1])? })
        };
        Ok(Block {
            packed: module("self_attn.in_proj_", &[3 * width, width])?,
            output: module("self_attn.out_proj.", &[width, width])?,
            up: module("linear1.", &[inner, width])?,
            down: module("linear2.", &[width, inner])?,
            norms: [module("norm1.", &[width])?, module("norm2.", &[width])?],
        })
    }

    fn take(&mut self, name: &str, shape: &[usize]) -> Result<Option<Vec<f32>>> {
        let Some(found) = self.left.remove(name) else { return Ok(None) };
        ensure!(found == shape, "{name} is {found:?}, where the blocks' sizes call for {shape:?}");
        Ok(Some(self.finite(name)?.values))
    }

    fn finite(&self, name: &str) -> Result<Tensor> {
        let tensor = self.file.require(name)?;
        tensor.check_finite(name)?;
        Ok(tensor)
    }

    fn rest(self) -> Result<Vec<Loose>> {
        use safetensors::Dtype::{BF16, F16, F32, F64};
        let loose = |(name, shape): (&String, &&[usize])| {
            let is_float = matches!(self.file.dtype(name), Some(F16 | BF16 | F32 | F64));
            let tensor = is_float.then(|| self.file.require(name)).transpose()?.unwrap_or_default();
            // A mask with −∞ in it is not a damaged weight. It is refused for having no role.
            let is_mask = tensor.values.iter().all(|&x| x == 0.0 || x == f32::NEG_INFINITY);
            let values = match tensor.check_finite(name) {
                Err(_) if is_mask => Vec::new(),
                checked => checked.map(|()| tensor.values)?,
            };
            Ok(Loose { name: name.clone(), shape: shape.to_vec(), values })
        };
        self.left.iter().map(loose).collect()
    }
}

fn lacks(name: &str) -> String {
    format!(
        "it has no {name}; a block must keep the names of nn.TransformerEncoderLayer, with any \
         pruning or parametrisation removed"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_run_in_the_natural_order_of_their_prefixes() {
        let order = ["a.2.", "a.03.", "a.10.", "b9.", "b10.", "first."];
        let names: Vec<_> = order.iter().rev().map(|prefix| format!("{prefix}{MARKER}")).collect();
        assert_eq!(prefixes(&names).unwrap(), order);
    }
}
