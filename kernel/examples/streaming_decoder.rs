//! A streaming decoder: read a prompt in one call, then write a token at a time until the cache is
//! full. The shapes are given at run time, over buffers that the program owns.
//!
//! The model is one induction head, wired by hand. A letter's query matches the keys of the letters
//! that once followed it, so the decoder continues whatever pattern it has seen.

use attnscope_kernel::{
    Cursor, Error, KvCache, MIN_SCRATCH_LEN, Options, Shape, Tensor, TensorMut, f16,
};

const LETTERS: usize = 26;
const CAPACITY: usize = 24;

fn one_hot(letter: u8) -> [f32; LETTERS] {
    core::array::from_fn(|index| f32::from(index == usize::from(letter - b'a')))
}

fn likeliest(scores: &[f32; LETTERS]) -> u8 {
    let best = (b'a'..).zip(scores).max_by(|a, b| a.1.total_cmp(b.1));
    best.map_or(b'?', |(letter, _)| letter)
}

/// Views vectors as one head's `[1, tokens, LETTERS]`.
fn head(tokens: &[[f32; LETTERS]]) -> Result<Tensor<'_>, Error> {
    Tensor::new(tokens.as_flattened(), Shape::new(1, tokens.len(), LETTERS))
}

fn main() -> Result<(), Error> {
    let mut memory = [[[[f16::ZERO; LETTERS]; CAPACITY]; 1]; 2];
    let [keys, values] = memory.each_mut().map(|heads| TensorMut::from_heads(heads));
    let mut cursor = Cursor::EMPTY;
    let mut cache = KvCache::new(keys, values, &mut cursor)?;
    let mut scratch = [0.0; MIN_SCRATCH_LEN];

    // Each token's key is the letter before it, and its value is the letter itself.
    let prompt = *b"signals";
    let letters = prompt.map(one_hot);
    cache.append(head(&letters[..prompt.len() - 1])?, head(&letters[1..])?)?;

    let mut text = prompt.to_vec();
    let mut last = letters[prompt.len() - 1];
    loop {
        let query = [last];
        let attention = cache.attention(head(&query)?)?.with_options(Options::new().scale(10.0));
        let mut scores = [0.0; LETTERS];
        attention.run(TensorMut::new(&mut scores, attention.output_shape())?, &mut scratch)?;

        let letter = likeliest(&scores);
        last = one_hot(letter);
        match cache.append(head(&query)?, head(&[last])?) {
            // `slide`, in place of `append`, would forget the oldest token and go on for ever.
            Err(Error::Full { .. }) => break,
            outcome => outcome?,
        }
        text.push(letter);
    }
    println!("{}", text.escape_ascii());
    assert_eq!(text, b"signalsignalsignalsignals");
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
