//! Reads a JSON export, whose weights are lists within lists.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Value};

use super::contents::{Array, Contents};
use super::names::{BY_TEXT, role};
use crate::files::read_verbatim;
use crate::loaded::MAX_TOKENS;
use crate::tensors::{Tensor, check_size};

const MAX_BYTES: u64 = 1 << 32;

pub fn read(path: &Path) -> Result<Contents<'static>> {
    let text = read_verbatim(path, MAX_BYTES)?;
    let contents = || {
        let Fields { names, mut attentions, others } = serde_json::from_str(&text)?;
        let contents = Contents::find(&names, |name| {
            let lists = match attentions.remove(name) {
                Some(lists) => lists,
                None => Lists::deserialize(&others[name])?,
            };
            let Tensor { shape, values } = lists.into_tensor();
            Ok(Array::new(shape, || Ok(values)))
        })?;
        let mut by_text = BY_TEXT.iter().filter_map(|&name| others.get(name)?.as_array());
        let texts = by_text.find(|rows| rows.first().is_some_and(Value::is_array)).map(Vec::len);
        let description = serde_json::from_value(others.into())?;
        anyhow::Ok(Contents { description, texts, ..contents })
    };
    contents().with_context(|| format!("cannot read {}", path.display()))
}

/// An object, with its attentions kept as floats: as a [`Value`] they would be eight times as large.
#[derive(Default)]
struct Fields {
    /// The keys whose values are lists.
    names: Vec<String>,
    attentions: BTreeMap<String, Lists>,
    others: Map<String, Value>,
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> Visitor<'de> for Fields {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with \"attention\"")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut fields: A) -> Result<Self, A::Error> {
        while let Some(name) = fields.next_key::<String>()? {
            if role(&name).is_none() {
                let value: Value = fields.next_value()?;
                self.names.extend(value.is_array().then(|| name.clone()));
                self.others.insert(name, value);
            } else if self.others.contains_key("sizes") && self.others.contains_key("version") {
                let lists = Lists::padded(fields.next_value()?).map_err(A::Error::custom)?;
                self.names.push(name.clone());
                self.attentions.insert(name, lists);
            } else if let Some(lists) = fields.next_value()? {
                self.names.push(name.clone());
                self.attentions.insert(name, lists);
            }
        }
        Ok(self)
    }
}

/// Nested lists of equal lengths, as they are read.
#[derive(Default)]
struct Lists {
    /// The length of the lists at each depth, once one has ended.
    lengths: Vec<Option<usize>>,
    /// The depth of the numbers.
    depth: Option<usize>,
    values: Vec<f32>,
    /// Where in `values` each row belongs that is `null`, since it never arrived from a board.
    gaps: Vec<usize>,
}

impl Lists {
    /// Layers of different sizes, each padded with zeros, as the safetensors export has them.
    fn padded(layers: Vec<Lists>) -> Result<Self> {
        let layers = Vec::from_iter(layers.into_iter().map(Lists::into_tensor));
        ensure!(
            layers.iter().all(|it| it.shape.len() == 3),
            "a layer is not [heads, queries, keys]"
        );
        let most = |axis: usize| layers.iter().map(|layer| layer.shape[axis]).max().unwrap_or(0);
        let shape @ [_, heads, queries, keys] = [layers.len(), most(0), most(1), most(2)];
        check_size("the attention", &shape)?;
        let mut values = vec![0.0; shape.iter().product()];
        for (layer, Tensor { shape, values: own }) in layers.iter().enumerate() {
            for (at, row) in own.chunks(shape[2].max(1)).enumerate() {
                let start = ((layer * heads + at / shape[1]) * queries + at % shape[1]) * keys;
                values[start..][..row.len()].copy_from_slice(row);
            }
        }
        Ok(Self { lengths: shape.map(Some).into(), values, ..Self::default() })
    }

    /// A missing row becomes NaN, as in the safetensors export.
    fn into_tensor(mut self) -> Tensor {
        let shape: Vec<_> = self.lengths.into_iter().flatten().collect();
        if !self.gaps.is_empty() {
            let (gap, given) = (vec![f32::NAN; shape[shape.len() - 1]], self.values.split_off(0));
            let mut start = 0;
            for end in self.gaps {
                self.values.extend(given[start..end].iter().chain(&gap));
                start = end;
            }
            self.values.extend(&given[start..]);
        }
        Tensor::new(shape, self.values)
    }
}

impl<'de> Deserialize<'de> for Lists {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut lists = Self::default();
        deserializer.deserialize_seq(Item { lists: &mut lists, depth: 0 })?;
        Ok(lists)
    }
}

/// A list, a missing row or a number, within `depth` lists.
struct Item<'a> {
    lists: &'a mut Lists,
    depth: usize,
}

impl Item<'_> {
    fn has_numbers_at<E: Error>(&mut self, depth: usize) -> Result<(), E> {
        let is_even = *self.lists.depth.get_or_insert(depth) == depth;
        is_even.then_some(()).ok_or_else(|| E::custom("a weight is null, or at another depth"))
    }
}

impl<'de> DeserializeSeed<'de> for Item<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Item<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("lists of weights")
    }

    fn visit_f64<E: Error>(mut self, value: f64) -> Result<(), E> {
        self.lists.values.try_reserve(1).map_err(|_| E::custom("there is too little memory"))?;
        self.lists.values.push(value as f32);
        self.has_numbers_at(self.depth)
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_unit<E: Error>(mut self) -> Result<(), E> {
        self.lists.gaps.push(self.lists.values.len());
        self.has_numbers_at(self.depth + 1)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (Self { lists, depth }, mut length) = (self, 0);
        while items.next_element_seed(Item { lists, depth: depth + 1 })?.is_some() {
            length += 1;
        }
        if length > MAX_TOKENS {
            let message = format!("a list has {length} items, and the limit is {MAX_TOKENS}");
            return Err(A::Error::custom(message));
        }
        lists.lengths.resize(lists.lengths.len().max(depth + 1), None);
        match *lists.lengths[depth].get_or_insert(length) {
            usual if usual == length => Ok(()),
            usual => {
                Err(A::Error::custom(format!("a list has {length} items, and others {usual}")))
            }
        }
    }
}
