//! A sliding window over sensor samples, one sample at a time, in a `static` of fixed size.
//!
//! Each sample attends to the recent ones that resemble it. That smooths noise like a moving
//! average, but a sudden step stays sharp, because samples from before it get no weight.

use attnscope_kernel::fixed::KvCache;
use attnscope_kernel::{Options, f16};
use static_cell::ConstStaticCell;

/// One head over the last 16 samples, with keys of two numbers and values of one, stored as `f16`.
static WINDOW: ConstStaticCell<KvCache<f16, 1, 16, 2, 1>> = ConstStaticCell::new(KvCache::new());

/// Samples that differ by much more than this are not averaged.
const SPREAD: f32 = 0.25;
const OPTIONS: Options = Options::new().scale(1.0 / (SPREAD * SPREAD));

fn main() {
    let window = WINDOW.take();
    let mut noise = fastrand::Rng::with_seed(1);
    let (mut raw_error, mut smooth_error) = (0.0, 0.0);

    println!("time  sample  smoothed");
    for time in 0..64 {
        let level = if time < 32 { 0.0 } else { 1.0 };
        let sample = level + 0.2 * (noise.f32() - 0.5);

        // q·k = xy − y²/2, which the softmax cannot tell from −(x − y)²/2.
        let (query, key) = ([sample, 1.0], [sample, -sample * sample / 2.0]);
        let [[smoothed]] = window.step(&[query], &[key], &[[sample]], OPTIONS);

        raw_error += (sample - level).abs();
        smooth_error += (smoothed - level).abs();
        if (28..36).contains(&time) {
            println!("{time:4}  {sample:6.3}  {smoothed:8.3}");
        }
    }
    println!("mean error: {:.3} raw, {:.3} smoothed", raw_error / 64.0, smooth_error / 64.0);
    assert!(smooth_error < raw_error / 2.0);
}

#[test]
fn runs() {
    main();
}
