//! Finds one `nn.MultiheadAttention` in a state dict.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use attnscope_kernel::f16;
use attnscope_model::internal::Alteration;
use safetensors::Dtype;

use super::unused;
use crate::settings::Store;
use crate::tensors::{Tensor, TensorFile};

/// Each kind of layer has one of these. The last belongs to PyTorch's quantisable one.
const MARKERS: [&str; 3] = ["in_proj_weight", "q_proj_weight", "linear_Q."];
const QUANTISED: [&str; 4] = ["linear_Q.", "_packed_params", "zero_point", "scale"];
const MAX_LISTED: usize = 48;

/// One of a layer's four linear maps.
#[derive(Debug)]
pub struct Projection {
    /// `query`, `key`, `value` or `output`.
    pub role: &'static str,
    /// `[outputs, inputs]`.
    pub weight: Tensor,
    pub bias: Option<Vec<f32>>,
}

impl Projection {
    pub fn inputs(&self) -> usize {
        self.weight.shape[1]
    }
}

/// A layer whose weights are finite, and whose shapes agree.
#[derive(Debug)]
pub struct StateDict {
    /// The name of the file that it came from.
    pub(super) file_name: String,
    /// What its tensors' names start with, without the final dot.
    pub(super) prefix: String,
    pub(super) width: usize,
    pub(super) heads: usize,
    /// Query, key, value and output.
    pub(super) projections: [Projection; 4],
}

impl StateDict {
    /// Reads the layer that `prefix` names, or the only one, with its weights as `store` keeps them.
    pub fn open(
        path: &Path,
        prefix: Option<&str>,
        ignored: &[String],
        heads: usize,
        store: Store,
    ) -> Result<Self> {
        store.require_floats()?;
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let layer = Self::read(&TensorFile::open(path)?, file_name, prefix, ignored, heads);
        let layer = if store == Store::F16 { layer.and_then(Self::rounded_to_f16) } else { layer };
        layer.with_context(|| format!("cannot use {}", path.display()))
    }

    fn read(
        file: &TensorFile,
        file_name: String,
        wanted: Option<&str>,
        ignored: &[String],
        heads: usize,
    ) -> Result<Self> {
        let names = file.names();
        let module = Module { file, prefix: choose(&names, wanted)? };
        module.refuse_unsupported(&names)?;
        unused::check(&names, module.prefix, ignored)?;

        let output = module.require("out_proj.weight", [None, None])?;
        let width = output.shape[0];
        module.check_shape("out_proj.weight", &output, &[Some(width), Some(width)])?;
        check_heads(heads, width)?;
        let [query, key, value] = module.input_weights(width)?;
        let biases = module.bias("in_proj_bias", 3 * width)?;
        let bias = |third: usize| biases.as_ref().map(|all| all[third * width..][..width].to_vec());
        let projection = |role, weight, bias| Projection { role, weight, bias };
        let projections = [
            projection("query", query, bias(0)),
            projection("key", key, bias(1)),
            projection("value", value, bias(2)),
            projection("output", output, module.bias("out_proj.bias", width)?),
        ];
        let prefix = shown(module.prefix).to_owned();
        Ok(StateDict { file_name, prefix, width, heads, projections })
    }

    /// The width of the frames that keys and values come from.
    pub fn memory_width(&self) -> usize {
        self.projections[1].inputs()
    }

    pub(super) fn head_dim(&self) -> usize {
        self.width / self.heads
    }

    /// The same layer with each weight rounded to f16. Biases stay f32.
    fn rounded_to_f16(mut self) -> Result<Self> {
        for Projection { role, weight, .. } in &mut self.projections {
            if let Some(at) = weight.values.iter().position(|&w| f16::from_f32(w).is_infinite()) {
                bail!(
                    "the {role} projection's weight{:?} is {}, and f16 holds at most ±65504; use \
                     --store f32, or scale the inputs up and train again",
                    weight.index(at),
                    weight.values[at]
                );
            }
            weight.values.iter_mut().for_each(|w| *w = f16::from_f32(*w).to_f32());
        }
        Ok(self)
    }
}

fn check_heads(heads: usize, width: usize) -> Result<()> {
    if heads > 0 && width.is_multiple_of(heads) {
        return Ok(());
    }
    let fitting = (1..=width).filter(|&n| width.is_multiple_of(n)).map(|n| n.to_string());
    bail!(
        "--heads {heads} does not divide the layer's width of {width}; give the num_heads that it \
         was trained with, which is one of {}",
        fitting.collect::<Vec<_>>().join(", ")
    )
}

/// The prefix, with its final dot, of the one layer that `wanted` names or contains.
fn choose<'a>(names: &'a [String], wanted: Option<&str>) -> Result<&'a str> {
    let mut all: Vec<&str> = names.iter().filter_map(|name| prefix_of(name)).collect();
    // Shorter first, so that layer 2 comes before layer 10.
    all.sort_by_key(|prefix| (prefix.len(), *prefix));
    all.dedup();
    ensure!(
        !all.is_empty(),
        "it holds no nn.MultiheadAttention, since no name ends in in_proj_weight or q_proj_weight; \
         save the state_dict() of one, or of a model that has one. It holds:{}",
        list(names.iter().map(String::as_str), 8)
    );
    let wanted = wanted.map(shown);
    if let Some(exact) = all.iter().find(|prefix| Some(shown(prefix)) == wanted) {
        return Ok(exact);
    }
    let start = wanted.filter(|wanted| !wanted.is_empty()).map(|wanted| format!("{wanted}."));
    let within = all.iter().copied().filter(|it| it.starts_with(start.as_deref().unwrap_or("")));
    let choices = |layers: &[&str]| list(layers.iter().copied().map(shown), MAX_LISTED);
    match within.collect::<Vec<_>>()[..] {
        [one] => Ok(one),
        [] => bail!(
            "no layer has the prefix {:?}; use one of:{}",
            wanted.unwrap_or(""),
            choices(&all)
        ),
        ref many => {
            bail!("it holds {} layers; choose one with --prefix:{}", many.len(), choices(many))
        }
    }
}

fn prefix_of(name: &str) -> Option<&str> {
    let [packed, separate, quantised] = MARKERS;
    // A layer whose weight is pruned or parametrised is found too, to be refused with its cure.
    let prefix = match name.rsplit_once(packed).or(name.rsplit_once(separate)) {
        Some((prefix, "" | "_orig" | "_v")) => prefix,
        Some((prefix, _)) => prefix.strip_suffix("parametrizations.")?,
        None => name.split_once(quantised)?.0,
    };
    (prefix.is_empty() || prefix.ends_with('.')).then_some(prefix)
}

fn shown(prefix: &str) -> &str {
    prefix.strip_suffix('.').unwrap_or(prefix)
}

fn list<'a>(names: impl ExactSizeIterator<Item = &'a str>, most: usize) -> String {
    let more = names.len().checked_sub(most + 1).map(|more| format!("and {} more", more + 1));
    let line =
        |name: &str| if name.is_empty() { "\"\"".into() } else { name.escape_debug().to_string() };
    names.take(most).map(line).chain(more).map(|line| format!("\n  {line}")).collect()
}

/// The tensors under one prefix.
struct Module<'a> {
    file: &'a TensorFile,
    prefix: &'a str,
}

impl Module<'_> {
    fn refuse_unsupported(&self, names: &[String]) -> Result<()> {
        for (name, own) in names.iter().filter_map(|n| Some((n, n.strip_prefix(self.prefix)?))) {
            ensure!(
                own != "bias_k" && own != "bias_v",
                "it has {name}, so the layer was built with add_bias_kv=True, which is not \
                 supported; train it with add_bias_kv=False"
            );
            let is_parameter = (own.contains("_proj") || own.starts_with("linear_"))
                && Alteration::of(own).is_none();
            let is_float = matches!(
                self.file.dtype(name),
                Some(Dtype::F32 | Dtype::F16 | Dtype::BF16 | Dtype::F64)
            );
            ensure!(
                !is_parameter || (is_float && !QUANTISED.iter().any(|sign| own.contains(sign))),
                "the layer is quantised, as {name} shows, and int8 is not supported; save the float \
                 model from before quantisation, and halve its size with --store f16"
            );
        }
        Ok(())
    }

    fn input_weights(&self, width: usize) -> Result<[Tensor; 3]> {
        if self.file.dtype(&self.name("in_proj_weight")).is_some() {
            let packed = self.require("in_proj_weight", [Some(3 * width), Some(width)])?;
            let third = |n: usize| packed.values[n * width * width..][..width * width].to_vec();
            return Ok([0, 1, 2].map(|n| Tensor::new([width, width], third(n))));
        }
        let query = self.require("q_proj_weight", [Some(width), Some(width)])?;
        let key = self.require("k_proj_weight", [Some(width), None])?;
        let value = self.require("v_proj_weight", [Some(width), None])?;
        let (kdim, vdim) = (key.shape[1], value.shape[1]);
        ensure!(
            kdim == vdim,
            "the layer has kdim={kdim} and vdim={vdim}, but keys and values must come from one \
             memory; train it with kdim equal to vdim"
        );
        Ok([query, key, value])
    }

    fn bias(&self, own: &str, len: usize) -> Result<Option<Vec<f32>>> {
        let is_there = self.file.dtype(&self.name(own)).is_some();
        is_there.then(|| Ok(self.require(own, [Some(len)])?.values)).transpose()
    }

    /// A finite tensor of this shape, where `None` is any size above 0.
    fn require<const RANK: usize>(
        &self,
        own: &str,
        shape: [Option<usize>; RANK],
    ) -> Result<Tensor> {
        let tensor = self.file.require(&self.name(own))?;
        self.check_shape(own, &tensor, &shape)?;
        tensor.check_finite(&self.name(own))?;
        Ok(tensor)
    }

    fn check_shape(&self, own: &str, tensor: &Tensor, wanted: &[Option<usize>]) -> Result<()> {
        let fits =
            |(&size, wanted): (&usize, &Option<usize>)| wanted.map_or(size > 0, |n| n == size);
        let sizes = wanted.iter().map(|size| size.map_or("n".into(), |size| size.to_string()));
        ensure!(
            tensor.shape.len() == wanted.len() && tensor.shape.iter().zip(wanted).all(fits),
            "{} is {:?}, where this nn.MultiheadAttention has [{}]; save its state_dict() unchanged",
            self.name(own),
            tensor.shape,
            sizes.collect::<Vec<_>>().join(", ")
        );
        Ok(())
    }

    fn name(&self, own: &str) -> String {
        format!("{}{own}", self.prefix)
    }
}
