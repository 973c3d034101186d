//! Accounts for the tensors under a layer's prefix that `nn.MultiheadAttention` does not have.

use anyhow::{Result, bail, ensure};
use attnscope_model::internal::{Alteration, is_named, listed};

/// The weights of the queries, keys and values, in one tensor or in three.
const PACKED: [&str; 1] = ["in_proj_weight"];
const SEPARATE: [&str; 3] = ["q_proj_weight", "k_proj_weight", "v_proj_weight"];
const OTHERS: [&str; 3] = ["in_proj_bias", "out_proj.weight", "out_proj.bias"];
/// One file may hold a layer, its input and its stages.
const DATA: [&str; 8] = ["x", "memory", "mask", "q", "k", "v", "weights", "output"];

/// Refuses every such tensor that `ignored` does not name.
pub fn check(names: &[String], prefix: &str, ignored: &[String]) -> Result<()> {
    for parts in ignored {
        let is_found = names.iter().any(|name| is_named(name, parts));
        ensure!(is_found, "--ignore {parts:?} names no tensor or module in it");
    }
    let is_packed = names.contains(&format!("{prefix}{}", PACKED[0]));
    let weights = if is_packed { &PACKED[..] } else { &SEPARATE };
    // PEFT moves the layer one level down, and puts the adapter beside it.
    let outer = prefix.strip_suffix("base_layer.").unwrap_or(prefix);
    let mut unused = Vec::new();
    for name in names.iter().filter(|name| !ignored.iter().any(|parts| is_named(name, parts))) {
        let Some(own) = name.strip_prefix(prefix).or(name.strip_prefix(outer)) else { continue };
        if weights.contains(&own) || OTHERS.contains(&own) || DATA.contains(&name.as_str()) {
            continue;
        } else if let Some(alteration) = Alteration::of(own) {
            bail!("it has {name:?}, {alteration}");
        } else if is_projection_bias(own) {
            bail!(
                "it has {name:?}, a bias that nn.MultiheadAttention does not have; join the biases \
                 of the queries, keys and values as in_proj_bias, with zeros for any that is missing"
            );
        }
        unused.push(name.clone());
    }
    ensure!(
        unused.is_empty(),
        "it has {}, which nn.MultiheadAttention does not read, so its results may be wrong; to run \
         without a tensor or a module, give --ignore NAME",
        listed(&unused)
    );
    Ok(())
}

/// Whether a name is one like `q_bias` or `k_proj.bias`.
fn is_projection_bias(own: &str) -> bool {
    let words: Vec<_> = own.split(['.', '_']).filter(|&word| word != "proj").collect();
    matches!(words[..], ["q" | "k" | "v" | "qkv" | "in" | "query" | "key" | "value", "bias"])
}
