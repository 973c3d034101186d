//! Which of a file's arrays are attention.

use anyhow::{Result, bail};

/// What an export calls the attention over the text, and an encoder-decoder's other two.
pub const EXPORTED: [&str; 3] = ["attention", "decoder_attention", "cross_attention"];

/// What a tokenizer gives, with a row for each text.
pub const BY_TEXT: [&str; 3] = ["input_ids", "attention_mask", "tokens"];

/// Which of the [`EXPORTED`] an array of this name is. `transformers` names them in the plural.
pub fn role(name: &str) -> Option<usize> {
    match name.strip_suffix('s').unwrap_or(name) {
        "encoder_attention" => Some(0),
        name => EXPORTED.iter().position(|&known| known == name),
    }
}

/// The name of each of the [`EXPORTED`] among `names`. The first is always there, and no array that
/// looks like attention is passed over.
pub fn choose(names: &[String]) -> Result<[Option<&str>; 3]> {
    let mut chosen = [None; 3];
    for name in names {
        if let Some(other) = role(name).and_then(|role| chosen[role].replace(name.as_str())) {
            bail!("it has both {other:?} and {name:?}; save only one of them");
        }
    }
    // `attend` writes `weights`, and `np.savez` calls an array without a name `arr_0`.
    let is_lone = |name: &&str| *name == "weights" || (*name == "arr_0" && names.len() == 1);
    chosen[0] = chosen[0].or(names.iter().map(String::as_str).find(is_lone));
    if chosen[0].is_none() {
        let more = if names.len() > 8 { " and more" } else { "" };
        bail!(
            "it has no tensor \"attention\", and no tensor \"q\" in safetensors; it has \
             {:?}{more}. Stack the layers, and save them as \"attention\"",
            &names[..names.len().min(8)]
        );
    }
    if let Some(name) = names.iter().find(|name| role(name).is_none() && sounds_like_one(name)) {
        bail!(
            "{name:?} would not be shown; save it in a file of its own, or as one of {EXPORTED:?}"
        );
    }
    Ok(chosen)
}

fn sounds_like_one(name: &str) -> bool {
    let name = name.to_lowercase();
    let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    has(&["attention", "attn"]) && !has(&["mask", "bias", "output", "implementation"])
}
