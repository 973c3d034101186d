//! Writes a story with a packed text model, and prints the ticks of SysTick that some tokens take.
//!
//! A late position needs every token before it, which is too many instructions to trace. So QEMU
//! counts them instead, as time.

#![no_std]
#![no_main]

use core::hint::black_box;

use attnscope_model::{Image, Observer, Session};
use emulated_runtime::cortex_m::peripheral::syst::SystClkSource;
use emulated_runtime::cortex_m::peripheral::{Peripherals, SYST};
use emulated_runtime::println;
use window_bench::{Live, counted};

const POSITIONS: [usize; 2] = [8, 200];
const MOST_TICKS: u32 = (1 << 24) - 1;

#[repr(align(8))]
struct Aligned<T: ?Sized>(T);

macro_rules! measure {
    ($name:literal, $image:literal) => {{
        static IMAGE: &Aligned<[u8]> = &Aligned(*include_bytes!($image));
        &IMAGE.0
    }};
}

fn main() {
    let mut clock = Peripherals::take().unwrap().SYST;
    clock.set_clock_source(SystClkSource::Core);
    clock.set_reload(MOST_TICKS);
    clock.enable_counter();

    let (bytes,) = include!(concat!(env!("OUT_DIR"), "/networks.rs"));
    let (image, mut arena) = (Image::parse(bytes).unwrap(), [0.0; 1 << 15]);
    let model = image.integer_model();
    let mut session = Session::new(image.plan().unwrap(), &mut arena[..]).unwrap();
    let mut write = |until: usize, name: &str, observer: &mut dyn Observer| {
        session.reset();
        session.decode(&model, &[image.config().start_token.unwrap_or(1)], &mut ()).unwrap();
        while session.decoded() < until {
            session.generate(&model, &mut ()).unwrap();
        }
        let start = SYST::get_current();
        black_box(counted(|| session.generate(&model, observer)).unwrap());
        let ticks = start.wrapping_sub(SYST::get_current()) & MOST_TICKS;
        println!("position {until}{name}: {ticks}");
    };
    for position in POSITIONS {
        write(position, "", &mut ());
        write(position, ", with the rows", &mut Live);
    }
}

emulated_runtime::entry!(main);
