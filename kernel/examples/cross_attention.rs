//! Cross-attention: two queries read from a memory of another length, with a padding mask, and
//! the weights show where they looked.
//!
//! The memory holds beacons: a direction as the key, and a distance as the value.

use attnscope_kernel::{Attention, Error, Mask, Options, Tensor, TensorMut, scratch_len};

const NAMES: [&str; 4] = ["east", "north", "west", "(empty)"];

fn main() -> Result<(), Error> {
    // Every array is [head][token][dimension].
    let directions = [[[1.0, 0.0], [0.0, 1.0], [-1.0, 0.0], [9.0, 9.0]]];
    let distances = [[[10.0], [20.0], [30.0], [999.0]]];
    // True means attend. One row of the mask serves every query.
    let in_use = [[[true, true, true, false]]];
    let headings = [[[-1.0, 0.0], [0.7, 0.7]]];

    let (keys, values) = (Tensor::from_heads(&directions), Tensor::from_heads(&distances));
    let attention = Attention::new(Tensor::from_heads(&headings), keys, values)?
        .with_options(Options::new().scale(12.0))
        .with_mask(Mask::Boolean(Tensor::from_heads(&in_use)))?;

    let mut output = [[[0.0; 1]; 2]];
    attention.run(TensorMut::from_heads(&mut output), &mut [0.0; scratch_len(2, 1)])?;

    for (query, [distance]) in output[0].iter().enumerate() {
        let mut weights = [0.0; NAMES.len()];
        attention.weights(0, query, &mut weights)?;
        println!("heading {:?}: {distance:.1} m", headings[0][query]);
        for (name, weight) in NAMES.iter().zip(weights) {
            println!("  {name:8}{weight:.2}");
        }
    }
    assert_eq!(output[0].map(|[distance]| distance.round()), [30.0, 15.0]);
    Ok(())
}

#[test]
fn runs() -> Result<(), Error> {
    main()
}
