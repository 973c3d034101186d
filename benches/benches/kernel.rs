//! Every back end, and `f16` on the fastest, for the dot product, the softmax and attention.
//!
//! An argument runs only the rows whose name contains it: `cargo bench --bench kernel encoder128`.

use std::hint::black_box;

use attnscope_benches::{Case, PEAK_FLOPS, Random, Work, fma_peak, race};
use attnscope_kernel::{Backend, Storage, f16};

fn dot<T: Random + Storage>(backend: Backend, len: usize) -> Work<'static> {
    let (a, b) = (f32::random(1, len), T::random(2, len));
    Box::new(move || _ = black_box(backend.dot(black_box(&a), &b)))
}

fn softmax(backend: Backend, len: usize) -> Work<'static> {
    // The weights of one call are the scores of the next; the cost does not depend on them.
    let mut scores = f32::random(1, len);
    Box::new(move || backend.softmax(black_box(&mut scores)))
}

/// Times `work` on each back end, slowest first, and prints a line of the table.
fn row(
    name: &str,
    flops: Option<f64>,
    work: impl Fn(Backend) -> Work<'static>,
    f16: Option<Work<'_>>,
) {
    let filter = std::env::args().skip(1).find(|argument| !argument.starts_with('-'));
    if filter.is_some_and(|filter| !name.contains(&filter)) {
        return;
    }
    let mut contenders: Vec<Work<'_>> = backends().into_iter().map(work).collect();
    let best = contenders.len() - 1;
    contenders.extend(f16);
    contenders.push(Box::new(fma_peak));
    let mut times = race(&mut contenders);
    let peak = PEAK_FLOPS / times.pop().unwrap();

    print!("| {name:12} |");
    for column in 0..=best + 1 {
        print!("{:>12} |", times.get(column).map_or_else(String::new, |time| format!("{time:.3}")));
    }
    print!("{:>11.1}× |", times[0] / times[best]);
    match flops {
        Some(flops) => {
            println!("{:>4.0}% of {:.0} GFLOP/s |", 100.0 * flops / times[best] / peak, peak / 1e3)
        }
        None => println!(),
    }
}

fn header(title: &str, more: &[&str]) {
    let mut columns: Vec<_> = backends().iter().map(Backend::to_string).collect();
    columns.extend([format!("{} f16", Backend::best()), "speed-up".into()]);
    columns.extend(more.iter().map(|&column| column.into()));
    print!("\n| {title:12} |");
    columns.iter().for_each(|column| print!("{column:>12} |"));
    println!("\n| --- |{}", " ---: |".repeat(columns.len()));
}

fn backends() -> Vec<Backend> {
    let mut backends: Vec<_> = Backend::available().collect();
    backends.reverse();
    backends
}

fn main() {
    let best = Backend::best();
    header("µs a call", &[]);
    for len in [64, 4096] {
        row(
            &format!("dot {len}"),
            None,
            |backend| dot::<f32>(backend, len),
            Some(dot::<f16>(best, len)),
        );
        row(&format!("softmax {len}"), None, |backend| softmax(backend, len), None);
    }
    header("shape, µs", &["of FMA peak"]);
    for case in Case::all() {
        let work = |backend| case.work::<f32>(backend);
        row(&case.name, Some(case.flops()), work, Some(case.work::<f16>(best)));
    }
}
