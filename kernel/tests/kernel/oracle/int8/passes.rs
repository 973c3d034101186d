//! The passes between a network's products, against exact arithmetic.

use alloc::vec;
use alloc::vec::Vec;

use attnscope_kernel::int8::{Attention, Multiplier, Options, WEIGHT_ONE};
use attnscope_kernel::internal::passes::*;
use attnscope_kernel::{Matrix, MatrixMut, Shape, Tensor};
use fastrand::Rng;

use super::{Number, scale, size};

/// What lies around a result, and must stay as it was.
const GAP: i8 = 77;

pub fn passes(cases: u64) {
    for seed in 0..cases {
        let rng = &mut Rng::with_seed(seed);
        for check in [elementwise, norm, table, columns, row, projection, window, weights] {
            check(rng);
        }
    }
}

fn rounded(x: i64, shift: u32) -> i64 {
    (x + (1 << shift >> 1)) >> shift
}

fn saturate(x: i64) -> i16 {
    x.clamp(i16::MIN.into(), i16::MAX.into()) as i16
}

/// Holds `pass` to `exact`, which is given each value's index, on a row that starts anywhere.
#[track_caller]
fn in_place(values: &[i16], pass: impl Fn(&mut [i16]), exact: impl Fn(usize, i64) -> i64) {
    let gap = &[GAP.into(); 9][values.len() % 2..];
    let mut found = [gap, values, gap].concat();
    pass(&mut found[gap.len()..][..values.len()]);
    let expected = values.iter().enumerate().map(|(at, &x)| saturate(exact(at, x.into())));
    assert_eq!(found, [gap, &Vec::from_iter(expected), gap].concat());
}

fn elementwise(rng: &mut Rng) {
    let (len, shift) = (size(rng, 40) - 1, rng.u32(0..=30));
    let (values, others) = (i16::random(rng, len), i16::random(rng, len + 3));
    let other = |at: usize| i64::from(others[at]);
    in_place(&values, |row| copy(row, &others), |at, _| other(at));
    in_place(&values, |row| multiply(row, &others, shift), |at, x| rounded(x * other(at), shift));

    let factors @ [left, right] = [(); 2].map(|()| rng.i16(-1 << 14..=1 << 14));
    let sum = |at, x| rounded(x * i64::from(left) + other(at) * i64::from(right), shift);
    in_place(&values, |row| add_scaled(row, &others, factors, shift), sum);

    let (least, by) = (rng.i16(..), rng.i32(-15..=15));
    for bounds @ [least, most] in [[0, i16::MAX], [least, rng.i16(least..)]] {
        let held = |_, x: i64| rounded(x.clamp(least.into(), most.into()) << (15 + by), 15);
        in_place(&values, |row| clamp(row, bounds, by), held);
    }

    let mut small = Vec::from_iter(others.iter().map(|x| (x / 2).max(-16_383)));
    let (first, at) = (size(rng, 3) - 1, size(rng, len + 1) + 1);
    assert!(!may_be_saturated(&small[first..]));
    for end in [i16::MIN, -i16::MAX, i16::MAX] {
        small[at] = end;
        assert!(may_be_saturated(&small[first..]) && !may_be_saturated(&small[..at]));
    }
}

fn norm(rng: &mut Rng) {
    let len = size(rng, 40) - 1;
    let [values, gains, biases] = [(); 3].map(|()| i16::random(rng, len));
    let sum = values.iter().map(|&x| i32::from(x)).sum();
    let squares = values.iter().map(|&x| u64::from(x.unsigned_abs()).pow(2)).sum();
    assert_eq!(moments(&values), (sum, squares));
    let whole = rng.u32(1 << 15 | 1..1 << 16);
    for square in [1 << 30, whole * whole - 1, whole * whole, rng.u32(1 << 30..), u32::MAX] {
        assert_eq!(root(square), square.isqrt());
    }

    let (inverse, offset) = (rng.i32(0..1 << 14), rng.i32(-1 << 29..1 << 29));
    let scaling = Scaling { inverse, offset, shift: rng.u32(0..=30) };
    for biases in [&biases[..], &[]] {
        let exact = |at: usize, x: i64| {
            let unit = (x * i64::from(inverse) + i64::from(offset)) >> 15;
            rounded(unit * i64::from(gains[at]), scaling.shift)
                + biases.get(at).map_or(0, |&b| b.into())
        };
        in_place(&values, |row| normalise(row, &gains, biases, &scaling), exact);
    }
}

fn table(rng: &mut Rng) {
    let points = Vec::from_iter((0..2100).map(|_| rng.i16(-16_384..16_384)));
    let regions: Regions = [(); _].map(|()| [rng.u16(0..52), rng.u16(0..=REGION_BITS as u16)]);
    let exact = |_, x: i64| {
        let [first, bits] = regions[((x + 32_768) >> REGION_BITS) as usize];
        let within = x.rem_euclid(1 << REGION_BITS);
        let at = usize::from(first) + (within >> bits) as usize;
        let [from, to] = [points[at], points[at + 1]].map(i64::from);
        from + rounded((to - from) * (within % (1 << bits)), bits.into())
    };
    let len = size(rng, 40) - 1;
    let mut values = i16::random(rng, len);
    in_place(&values, |row| look_up(row, &regions, &points), exact);

    // Regions that lead past the points must not make it read there.
    let (fenced, wild) = ([5, 5, 5, 9, 9], [(); _].map(|()| [rng.u16(0..4), rng.u16(..)]));
    values.fill(5);
    look_up(&mut values, &wild, &fenced[..3]);
    assert!(values.iter().all(|&x| x == 5));
}

fn columns(rng: &mut Rng) {
    let (rows, cols, shift) = (size(rng, 9), size(rng, 11), rng.u32(0..20));
    let (step, stride) = (cols + size(rng, 3) - 1, cols + 1);
    let values = i16::random(rng, rows * step);
    let from = Matrix::strided(&values, rows, cols, step).unwrap();
    let each = |exact: &dyn Fn(usize, i64) -> i64| {
        let of = |at: usize| {
            from.row(at / stride).get(at % stride).map(|&x| exact(at % stride, x.into()))
        };
        Vec::from_iter((0..rows * stride).map(|at| of(at).map_or(GAP.into(), saturate)))
    };

    let line = |_| Line { gain: rng.i32(-1 << 15..1 << 15), offset: rng.i32(-1 << 29..1 << 29) };
    let lines = Vec::from_iter((0..cols).map(line));
    let expected =
        each(&|col, x| (x * i64::from(lines[col].gain) + i64::from(lines[col].offset)) >> shift);
    for (from, mut found) in [(Some(&from), each(&|_, _| 0)), (None, each(&|_, x| x))] {
        let to = &mut MatrixMut::strided(&mut found, rows, cols, stride).unwrap();
        map_columns(from, to, (&lines, shift), |&line| line);
        assert_eq!(found, expected);
    }

    let (mut bytes, mut extremes) = (vec![GAP; rows * stride], vec![[0; 2]; cols]);
    let to = &mut MatrixMut::strided(&mut bytes, rows, cols, stride).unwrap();
    narrow_columns(&from, to, (&mut extremes, 11), |kept, found @ [least, _]| {
        *kept = found;
        Line { gain: 3, offset: -3 * least }
    });
    for (col, found) in extremes.iter().enumerate() {
        let column = (0..rows).map(|row| i32::from(from.row(row)[col]));
        assert_eq!(found.map(Some), [column.clone().min(), column.max()]);
    }
    let expected = each(&|col, x| (3 * (x - i64::from(extremes[col][0]))) >> 11);
    assert_eq!(Vec::from_iter(bytes.into_iter().map(i16::from)), expected);
}

fn row(rng: &mut Rng) {
    let column = |_| {
        let reach = rng.u16(1..=1 << 15);
        Column { centre: rng.i16(..), reach, gain: (127 << GAIN_BITS) / i32::from(reach) }
    };
    let columns = Vec::from_iter((0..19).map(column));
    let columns = &columns[..size(rng, 19)];
    let near = |&Column { centre, reach, .. }: &Column| {
        let reach = i64::from(reach);
        saturate(i64::from(centre) + if rng.u8(..) < 20 { reach } else { rng.i64(-reach..reach) })
    };
    let (values, mut bytes) = (Vec::from_iter(columns.iter().map(near)), [GAP; 20]);
    let exact = |(&x, column): (&i16, &Column)| {
        let distance = i64::from(x) - i64::from(column.centre);
        let byte = rounded(distance * i64::from(column.gain), GAIN_BITS);
        (distance.abs() < column.reach.into()).then_some(byte as i8)
    };
    let expected = Vec::from_iter(values.iter().zip(columns).map_while(exact));
    let count = narrow_row(&values, columns, &mut bytes);
    assert_eq!((&bytes[..count], bytes[values.len()]), (&expected[..], GAP));

    let divisor = rng.u32(1..=1 << 15);
    for dividend in [rng.u32(..128 * divisor), 128 * divisor - 1, 128 * divisor, rng.u32(..)] {
        assert_eq!(small_quotient(dividend, divisor), i8::try_from(dividend / divisor).ok());
    }
}

fn projection(rng: &mut Rng) {
    let (inputs, outputs) = (size(rng, 70), size(rng, 9));
    let (input, weights) = (i16::random(rng, inputs), i8::random(rng, inputs * outputs));
    let multipliers = Vec::from_iter((0..outputs).map(|_| scale(rng, -14..-6).1));
    let bias = Vec::from_iter((0..outputs).map(|_| rng.i32(-1 << 20..1 << 20)));
    let exact = |output: usize, _| {
        let terms = input.iter().zip(&weights[output * inputs..]);
        let sum: i32 = terms.map(|(&x, &weight)| i32::from(x) * i32::from(weight)).sum();
        multipliers[output].apply(sum + bias[output]).into()
    };
    let run = |scratch: usize, output: &mut [i16]| {
        project((&input, &weights), (&multipliers, &bias), &mut vec![i32::MAX; scratch], output)
    };
    in_place(&vec![0; outputs], |output| run(inputs + outputs, output).unwrap(), exact);
    assert!(run(inputs + outputs - 1, &mut vec![0; outputs]).is_err());
    assert!(can_project(inputs, &bias) && !can_project(512, &[]) && !can_project(511, &[1 << 22]));
}

fn window(rng: &mut Rng) {
    let (channels, size_of_window @ [height, width]) =
        (size(rng, 11), [size(rng, 4) - 1, size(rng, 4)]);
    let [input_steps, weight_steps] = [(); 2].map(|()| [size(rng, 40), size(rng, 12)]);
    let len = |[down, across]: [usize; 2]| {
        height.saturating_sub(1) * down + (width - 1) * across + channels
    };
    let (inputs, weights) =
        (i16::random(rng, len(input_steps)), i8::random(rng, len(weight_steps)));
    let multipliers = Vec::from_iter((0..channels).map(|_| scale(rng, -14..2).1));
    let bias = Vec::from_iter((0..channels).map(|_| rng.i32(-1 << 20..1 << 20)));
    let exact = |channel: usize, _| {
        let at = |tap: usize, [down, across]: [usize; 2]| {
            tap / width * down + tap % width * across + channel
        };
        let term = |tap| {
            i32::from(inputs[at(tap, input_steps)]) * i32::from(weights[at(tap, weight_steps)])
        };
        multipliers[channel]
            .apply((0..height * width).map(term).sum::<i32>() + bias[channel])
            .into()
    };
    let run = |inputs: &[i16], output: &mut [i16]| {
        let inputs = Taps { values: inputs, steps: input_steps };
        let weights = Taps { values: &weights[..], steps: weight_steps };
        let mut sums = vec![GAP.into(); channels + 1];
        let window = (inputs, weights, size_of_window);
        let done = depthwise(window, (&multipliers, &bias), &mut sums[..channels], output);
        assert_eq!(sums[channels], GAP.into());
        done
    };
    in_place(&vec![0; channels], |output| run(&inputs, output).unwrap(), exact);
    assert_eq!(run(&inputs[1..], &mut vec![0; channels]).is_err(), height > 0);
}

fn weights(rng: &mut Rng) {
    let most_keys = if rng.u8(..) < 16 { 200 } else { 20 };
    let (queries, keys, dim) = (size(rng, 9), size(rng, most_keys), size(rng, 9));
    let (query_values, key_values) = (i16::random(rng, queries * dim), i8::random(rng, keys * dim));
    let key_tensor = Tensor::new(&key_values, Shape::new(1, keys, dim)).unwrap();
    let options = Options::new(scale(rng, -24..-16).1);
    let attention = Attention::for_queries(
        Tensor::new(&query_values, Shape::new(1, queries, dim)).unwrap(),
        key_tensor,
        key_tensor,
        if rng.bool() { options.causal().look_back(5) } else { options },
    );
    let (mut attention, bias) = (attention.unwrap(), i16::random(rng, queries * keys));
    if rng.bool() {
        let bias = Tensor::new(&bias, Shape::new(1, queries, keys)).unwrap();
        attention = attention.with_bias(bias, Multiplier::power_of_two(-12)).unwrap();
    }
    let (mut scratch, mut next) = (vec![i32::MAX; weights_scratch_len(keys, dim)], 0);
    let mut check = |query: usize, found: &[f32]| {
        let mut fine = vec![0; keys];
        attention.weights(0, query, &mut fine, &mut vec![0; dim]).unwrap();
        assert_eq!((query, found.len()), (next, keys));
        for (&found, &fine) in found.iter().zip(&fine) {
            let fine = fine as f32 / WEIGHT_ONE as f32;
            assert!((0.0..=1.0).contains(&found) && (found - fine).abs() <= 0.005 * fine + 2e-5);
        }
        let (total, has_key) = (found.iter().sum::<f32>(), fine.iter().any(|&weight| weight > 0));
        assert!((total - f32::from(has_key)).abs() < 1e-4, "the weights add up to {total}");
        next += 1;
    };
    show_weights(&attention, &mut scratch, &mut check).unwrap();
    assert_eq!(next, queries);
}
