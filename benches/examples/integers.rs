//! Times integers and `f16` beside `f32`, for `int8.py`, which sends the sweep's shapes as JSON.
//!
//! The arguments are the number of rounds, and then text that a row's name must contain.

use std::error::Error;

use attnscope_benches::{Case, Layer, Work, race_for};
use attnscope_kernel::{Backend, f16, int8};

/// Each integer back end that has vectors, slowest first, and the float one of the same width.
fn backends() -> Vec<(int8::Backend, Backend)> {
    let floats = |integers: int8::Backend| Backend::by_name(integers.name().split('-').next()?);
    let mut pairs: Vec<_> =
        int8::Backend::available().filter_map(|one| Some((one, floats(one)?))).collect();
    pairs.reverse();
    pairs
}

/// What is timed beside `f32`, on each back end: `f16`, 8 bits and 16 bits.
const OTHERS: usize = 3;

/// For each back end: `f32`, and those of the others that take the call.
type Contenders<'a> = &'a dyn Fn(int8::Backend, Backend) -> [Option<Work<'static>>; 1 + OTHERS];

/// Prints a row, and returns its speeds over those of `f32`.
fn row(name: &str, rounds: usize, contenders: Contenders<'_>) -> Vec<Option<f64>> {
    let all: Vec<_> = backends().into_iter().flat_map(|(a, b)| contenders(a, b)).collect();
    let runs: Vec<_> = all.iter().map(Option::is_some).collect();
    let mut times =
        race_for(rounds, &mut all.into_iter().flatten().collect::<Vec<_>>()).into_iter();
    let times: Vec<_> = runs.iter().map(|&runs| if runs { times.next() } else { None }).collect();
    let mut speeds = Vec::new();
    print!("| {name} |");
    for &[floats, ref others @ ..] in times.as_chunks::<{ 1 + OTHERS }>().0 {
        let others = others.map(|time| Some(floats? / time?));
        print!(" {} |", cell(floats, 1));
        others.iter().for_each(|&speed| print!(" {} |", cell(speed, 2)));
        speeds.extend(others);
    }
    println!();
    speeds
}

fn cell(figure: Option<f64>, digits: usize) -> String {
    figure.map(|figure| format!("{figure:.digits$}")).unwrap_or_default()
}

fn header(title: &str) {
    print!("\n| {title} |");
    for (integers, floats) in backends() {
        print!(" `{floats}` f32, µs | f16 | `{integers}`, 8 bits | 16 bits |");
    }
    println!("\n| --- |{}", " ---: |".repeat((1 + OTHERS) * backends().len()));
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let rounds = arguments.next().ok_or("give the number of rounds")?.parse()?;
    let (filter, sweep) = (arguments.next().unwrap_or_default(), std::io::stdin());
    let sweep: Vec<Case> = serde_json::from_reader(sweep)?;
    let timed = |name: String, contenders: Contenders<'_>| {
        name.contains(&filter).then(|| row(&name, rounds, contenders))
    };
    let attention = |name, case: &Case| {
        timed(name, &|integers, floats| {
            let (singles, halves) = (case.work::<f32>(floats), case.work::<f16>(floats));
            [
                Some(singles),
                Some(halves),
                case.integer_work::<i8>(integers),
                case.integer_work::<i16>(integers),
            ]
        })
    };

    header("a shape of the sweep");
    let name = |case: &Case| format!("{}, {}", case.name, case.sizes());
    let swept: Vec<_> = sweep.iter().filter_map(|case| attention(name(case), case)).collect();

    header("speed ÷ f32's");
    for case in Case::all() {
        attention(format!("`{}`", case.name), &case);
    }
    for (rows, name) in [(1, "1 row"), (128, "128 rows")] {
        let layer = Layer { width: 768, rows };
        timed(format!("768 × 768 layer, {name}"), &|integers, floats| {
            let (narrow, wide) =
                (layer.integer_work::<i8>(integers), layer.integer_work::<i16>(integers));
            [Some(layer.work(floats)), None, Some(narrow), Some(wide)]
        });
    }
    for (name, share) in [("least", 0.0), ("median", 0.5), ("most", 1.0)] {
        print!("| the sweep's {name} |");
        for column in 0..OTHERS * backends().len() {
            let mut speeds: Vec<f64> = swept.iter().filter_map(|row| row[column]).collect();
            speeds.sort_by(f64::total_cmp);
            let speed = speeds.get((share * (speeds.len() as f64 - 1.0)) as usize).copied();
            print!("{} {} |", if column % OTHERS == 0 { " |" } else { "" }, cell(speed, 2));
        }
        println!();
    }
    Ok(())
}
