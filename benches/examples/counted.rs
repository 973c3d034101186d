//! Runs each of the six shapes once on each vector back end, for `neon.py` to count in QEMU.

use attnscope_benches::{Case, Work};
use attnscope_kernel::{Backend, f16, int8};

/// The counter finds this name in its trace, before and after each call.
#[inline(never)]
fn toggle_counting() {
    std::hint::black_box(());
}

fn count(name: String, mut work: Work<'_>) {
    toggle_counting();
    work();
    toggle_counting();
    println!("{name}");
}

/// The argument is `floats` or `integers`.
fn main() {
    let integers = std::env::args().nth(1).is_some_and(|kind| kind == "integers");
    for case @ Case { name, .. } in &Case::all() {
        if integers {
            count(format!("{name} {} f32", Backend::best()), case.work::<f32>(Backend::best()));
            for backend in int8::Backend::available().filter(|&one| one != int8::Backend::PLAIN) {
                count(format!("{name} {backend} i8"), case.integer_work::<i8>(backend).unwrap());
            }
            let best = int8::Backend::best();
            count(format!("{name} {best} i16"), case.integer_work::<i16>(best).unwrap());
            continue;
        }
        for backend in Backend::available().filter(|&backend| backend != Backend::SCALAR) {
            count(format!("{name} {backend} f32"), case.work::<f32>(backend));
            count(format!("{name} {backend} f16"), case.work::<f16>(backend));
        }
    }
}
