//! Functions of one value or of two.

use attnscope_kernel::internal::passes;
use bytemuck::Contiguous;

use super::range::{HIDDEN, check, hides};
use crate::ops::function::Arithmetic;
use crate::ops::int8::fixed::{saturate, shift};
use crate::ops::int8::table::Table;
use crate::program::call::{Call, Done, Fault};
use crate::program::settings::{Clamp, Lookup, Pair, Rescale, Term};

pub(in crate::program) fn lookup(call: &mut Call<'_>) -> Done {
    let Lookup { input, regions, points } = call.settings()?;
    let regions = call.memory.constants(*regions)?.first_chunk().ok_or(Fault::Damaged)?;
    let table = Table { regions, points: call.memory.constants(*points)? };
    call.map_rows(input, &mut |row, _| table.apply(row).ok_or(Fault::Damaged))?;
    check(call)
}

pub(in crate::program) fn clamp(call: &mut Call<'_>) -> Done {
    let Clamp { input, bounds } = call.settings()?;
    let by @ -15..=15 = i32::from(input.exponent) - i32::from(call.head().output.exponent) else {
        return Err(Fault::Damaged);
    };
    call.map_rows(input, &mut |row, _| {
        passes::clamp(row, *bounds, by);
        Ok(())
    })?;
    check(call)
}

pub(in crate::program) fn rescale(call: &mut Call<'_>) -> Done {
    let (Rescale { input, terms }, memory) = (call.settings()?, call.memory);
    call.map_rows::<i16>(input, &mut |row, place| {
        memory.row::<Term>(terms, place).zip(row, |x, term| {
            let sum = term.offset.saturating_add(i32::from(*x) * i32::from(term.factor));
            *x = saturate(shift(sum, term.shift.into()));
        })
    })?;
    check(call)
}

/// The unit that two operands are brought to, as an exponent, and what each is multiplied by for that.
/// Each is then within ±2²⁹. What is too fine to show beside the other has a factor of 0.
fn common_unit(Pair { left, right, .. }: &Pair) -> (i32, [i32; 2]) {
    let exponents = [left.exponent, right.exponent].map(i32::from);
    let unit = exponents[0].max(exponents[1]) - 14;
    (
        unit,
        exponents.map(|exponent| if exponent < unit { 0 } else { 1 << ((exponent - unit) % 15) }),
    )
}

/// A sum or a difference. This is all that most networks need, and has no choice inside its loop.
pub(in crate::program) fn sum(call: &mut Call<'_>) -> Done {
    let pair = call.settings::<Pair>()?;
    let (unit, [left, right]) = common_unit(pair);
    let right = if pair.function == Arithmetic::Subtract as u16 { -right } else { right };
    let bits @ 1..31 = i32::from(call.head().output.exponent) - unit else {
        return Err(Fault::Damaged);
    };
    let factors = [left as i16, right as i16];
    each_pair(call, pair, &|to, from| passes::add_scaled(to, from, factors, bits.cast_unsigned()))
}

/// A product, such as a gate's.
pub(in crate::program) fn multiply(call: &mut Call<'_>) -> Done {
    let pair = call.settings::<Pair>()?;
    let unit = i32::from(pair.left.exponent) + i32::from(pair.right.exponent);
    let bits @ 1..31 = i32::from(call.head().output.exponent) - unit else {
        return Err(Fault::Damaged);
    };
    each_pair(call, pair, &|to, from| passes::multiply(to, from, bits.cast_unsigned()))
}

/// Has `work` combine runs of the left operand with runs of the right that have no gaps.
#[inline(never)]
fn each_pair<'a>(call: &mut Call<'a>, pair: &'a Pair, work: &dyn Fn(&mut [i16], &[i16])) -> Done {
    /// Those that have gaps, or repeat, are gathered on the stack, this many at a time.
    const GATHERED: usize = 32;
    let right = call.memory.rows::<i16>(&pair.right);
    call.map_rows(&pair.left, &mut |row, place| {
        let mut right = right.at(place);
        if let Some(right) = right.dense(row.len()) {
            work(row, right);
            return Ok(());
        }
        let mut gathered = [0; GATHERED];
        for (index, run) in row.chunks_mut(GATHERED).enumerate() {
            if index == 0 || right.stride != 0 {
                right.each(gathered.get_mut(..run.len()).unwrap_or_default(), |to, x| *to = x)?;
                let rest = right.values.get(right.stride.wrapping_mul(GATHERED)..);
                right.values = rest.unwrap_or_default();
            }
            work(run, &gathered);
        }
        Ok(())
    })?;
    check(call)
}

pub(in crate::program) fn arithmetic(call: &mut Call<'_>) -> Done {
    let (pair, memory, hides) = (call.settings::<Pair>()?, call.memory, hides(call));
    let function = Arithmetic::from_integer(pair.function.into()).ok_or(Fault::Damaged)?;
    let (unit, factors) = common_unit(pair);
    let [left, right, output] =
        [&pair.left, &pair.right, &call.head().output].map(|view| i32::from(view.exponent));
    let of = |a: i32, b: i32| {
        let (x, y) = (a * factors[0], b * factors[1]);
        let (count, exponent) = match function {
            Arithmetic::Add => (x + y, unit),
            Arithmetic::Subtract => (x - y, unit),
            Arithmetic::Multiply => (a * b, left + right),
            Arithmetic::Divide => match (a << 15).checked_div(b) {
                Some(quotient) => (quotient, left - right - 15),
                // Silence over a divisor that is only an epsilon. A floor or a guard tells that from a quiet input.
                None if a == 0 => return 0,
                None => return i16::MAX,
            },
            Arithmetic::Min => (x.min(y), unit),
            Arithmetic::Max => (x.max(y), unit),
            Arithmetic::Equal => ((x == y).into(), 0),
            Arithmetic::Less => ((x < y).into(), 0),
            Arithmetic::LessOrEqual => ((x <= y).into(), 0),
        };
        saturate(shift(count, exponent - output))
    };
    let with_hidden = |a: i16, b: i16| match (function, a, b) {
        (Arithmetic::Max, HIDDEN, HIDDEN) => HIDDEN,
        (Arithmetic::Max, HIDDEN, b) => saturate(shift(b.into(), right - output)),
        (Arithmetic::Max, a, HIDDEN) => saturate(shift(a.into(), left - output)),
        (Arithmetic::Multiply, HIDDEN, 0) | (Arithmetic::Multiply, 0, HIDDEN) => 0,
        (Arithmetic::Multiply | Arithmetic::Divide, HIDDEN, ..0)
        | (Arithmetic::Multiply, ..0, HIDDEN)
        | (Arithmetic::Subtract, _, HIDDEN) => i16::MAX,
        (_, HIDDEN, _) | (_, _, HIDDEN) => HIDDEN,
        _ => of(a.into(), b.into()),
    };
    let mut is_faint = false;
    call.map_rows::<i16>(&pair.left, &mut |row, place| {
        let work = |a: &mut i16, b: i16| {
            is_faint |= b.unsigned_abs() < pair.floor;
            *a = if hides { with_hidden(*a, b) } else { of((*a).into(), b.into()) };
        };
        memory.row(&pair.right, place).zip(row, work)
    })?;
    call.is_out_of_range = is_faint;
    check(call)
}
