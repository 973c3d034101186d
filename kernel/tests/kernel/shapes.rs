//! Wrong shapes are errors that say what is wrong, and change nothing.

use attnscope_kernel::*;

fn zeros(heads: usize, rows: usize, cols: usize) -> Tensor<'static> {
    Tensor::new(&[0.0; 64][..heads * rows * cols], Shape::new(heads, rows, cols)).unwrap()
}

#[track_caller]
fn assert_refused<T>(result: Result<T, Error>, message: &str) {
    assert_eq!(result.err().map(|error| error.to_string()).as_deref(), Some(message));
}

#[test]
fn views_check_their_lengths_and_strides() {
    let (shape, data) = (Shape::new(2, 2, 2), &mut [0.0; 9]);
    assert_refused(Tensor::new(data, shape), "the tensor's length is 9, but must be 8");
    let wide = Strides { head: 6, row: 2 };
    assert_refused(Tensor::strided(data, shape, wide), "the tensor has 9 elements, but needs 10");
    let vast = Strides { head: usize::MAX, row: 2 };
    assert_eq!(Tensor::strided(data, shape, vast).err(), Some(Error::Overflow));
    assert_eq!(Tensor::new(data, Shape::new(usize::MAX, 2, 2)).err(), Some(Error::Overflow));
    for (head, row) in [(0, 2), (4, 1), (3, 2), (2, 3)] {
        let strides = Strides { head, row };
        assert!(Tensor::strided(data, shape, strides).is_ok());
        assert_eq!(TensorMut::strided(data, shape, strides).err(), Some(Error::Overlap));
    }
    assert_refused(Matrix::strided(data, 2, 4, 6), "the matrix has 9 elements, but needs 10");
    assert_eq!(MatrixMut::strided(data, 2, 4, 3).err(), Some(Error::Overlap));
}

#[test]
fn attention_checks_its_tensors() {
    let new = |q, k, v| Attention::new(q, k, v);
    let ok = zeros(2, 3, 4);
    assert_refused(new(ok, zeros(2, 3, 5), ok), "the key width is 5, but must be 4");
    assert_refused(new(ok, ok, zeros(2, 2, 4)), "the number of values is 2, but must be 3");
    assert_refused(new(ok, ok, zeros(1, 3, 4)), "the number of value heads is 1, but must be 2");
    assert_refused(
        new(zeros(3, 3, 4), ok, ok),
        "3 query heads do not divide among 2 key-value heads",
    );
    let none = zeros(0, 3, 4);
    assert_eq!(new(ok, none, none).err(), Some(Error::Groups { heads: 2, kv_heads: 0 }));

    let attention = new(ok, ok, ok).unwrap();
    let mask = Mask::Additive(zeros(1, 3, 2));
    assert_refused(attention.with_mask(mask), "the mask's number of keys is 2, but must be 3");
    let row = &mut [0.0; 3];
    assert_refused(attention.weights(2, 0, row), "there is no head 2: there are 2, counted from 0");
    assert_refused(
        attention.weights(0, 3, row),
        "there is no query 3: there are 3, counted from 0",
    );

    let (mut output, mut scratch) = ([[[7.0; 4]; 3]; 2], [0.0; MIN_SCRATCH_LEN]);
    let one_head = attention.run(TensorMut::from_heads(&mut output[..1]), &mut scratch);
    assert_refused(one_head, "the number of output heads is 1, but must be 2");
    let short = attention.run(TensorMut::from_heads(&mut output), &mut scratch[1..]);
    assert!(matches!(short, Err(Error::TooShort { needed: MIN_SCRATCH_LEN, .. })));
    assert_eq!(output, [[[7.0; 4]; 3]; 2]);
}

#[test]
fn a_full_cache_takes_none_of_the_tokens() {
    let (mut keys, mut values, mut cursor) = ([[[0.0; 2]; 3]], [[[0.0; 2]; 3]], Cursor::EMPTY);
    let (keys, values) = (TensorMut::from_heads(&mut keys), TensorMut::from_heads(&mut values));
    let mut cache = KvCache::new(keys, values, &mut cursor).unwrap();
    let two = zeros(1, 2, 2);
    cache.append(two, two).unwrap();
    assert_eq!(cache.append(two, two), Err(Error::Full { capacity: 3 }));
    assert_refused(cache.slide(two, zeros(1, 2, 3)), "the value width is 3, but must be 2");
    assert_eq!(cache.len(), 2);
    cache.slide(two, two).unwrap();
    assert_eq!(cache.len(), 3);

    let (mut keys, mut values) = ([[[0.0; 2]; 4]], [[[0.0; 2]; 4]]);
    let (keys, values) = (TensorMut::from_heads(&mut keys), TensorMut::from_heads(&mut values));
    let moved = KvCache::new(keys, values, &mut cursor);
    assert_refused(moved, "the wrapped ring's capacity is 4, but must be 3");
}

#[test]
fn primitives_and_linear_layers_check_their_lengths() {
    assert_refused(dot(&[0.0; 2], &[0.0; 3]), "the second vector's length is 3, but must be 2");
    assert_refused(narrow(&[0.0; 2], &mut []), "the destination's length is 0, but must be 2");
    let odd = Weights::from_le_bytes(Dtype::F32, &[0; 7]);
    assert_refused(odd, "the weights' length in bytes is 7, but must be 8");

    let six = Weights::from_f32(&[0.0; 6]);
    let new = |inputs| Linear::new(six, inputs, 2, Orientation::OutputMajor);
    assert_refused(new(4), "the number of weights is 6, but must be 8");
    let layer = new(3).unwrap();
    assert_refused(layer.with_bias(six), "the bias's length is 6, but must be 2");
    assert_refused(layer.select_outputs(1..3), "the layer's output has 2 elements, but needs 3");
    let applied = layer.apply(Matrix::from_row(&[0.0; 2]), MatrixMut::from_row(&mut [0.0; 2]));
    assert_refused(applied, "the input width is 2, but must be 3");
}
