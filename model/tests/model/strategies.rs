//! Odd values for hostile input. The converter's tests include this file too.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::{Value, json};

pub fn word() -> impl Strategy<Value = u32> {
    prop_oneof![
        0..64_u32,
        select(vec![1 << 12, 1 << 24, 1 << 31, u32::MAX - 1, u32::MAX]),
        any::<u32>()
    ]
}

pub fn value() -> impl Strategy<Value = Value> {
    let odd = json!([null, true, false, -1, 0.5, 1e300, u64::MAX, "", "relu", "t5", [], [1, 2], {}, {"type": 1}]);
    prop_oneof![word().prop_map(Value::from), select(odd.as_array().unwrap().clone())]
}

/// Replaces a value somewhere inside `node`.
pub fn replace(node: &mut Value, path: &[Index], value: Value) {
    let children: Vec<_> = match node {
        Value::Object(map) => map.values_mut().collect(),
        Value::Array(list) => list.iter_mut().collect(),
        _ => Vec::new(),
    };
    let count = children.len();
    match path.split_first().filter(|_| count > 0) {
        Some((step, rest)) => {
            replace(children.into_iter().nth(step.index(count)).unwrap(), rest, value)
        }
        None => *node = value,
    }
}
