//! A Nucleo-F4 on its 16 MHz reset clock, sending on USART2 (PA2), which leads to the ST-LINK.

pub use cortex_m_rt::entry;

pub const NAME: &str = "Nucleo-F4 (Rust)";

const RCC_CR: Register = Register(0x4002_3800);
const RCC_AHB1ENR: Register = Register(0x4002_3830);
const RCC_APB1ENR: Register = Register(0x4002_3840);
const GPIOA_MODER: Register = Register(0x4002_0000);
const GPIOA_AFRL: Register = Register(0x4002_0020);
const USART2_SR: Register = Register(0x4000_4400);
const USART2_DR: Register = Register(0x4000_4404);
const USART2_BRR: Register = Register(0x4000_4408);
const USART2_CR1: Register = Register(0x4000_440c);
const SYST_CSR: Register = Register(0xe000_e010);
const SYST_RVR: Register = Register(0xe000_e014);
const SYST_CVR: Register = Register(0xe000_e018);

const HERTZ: u32 = 16_000_000;
/// QEMU clocks the core at this, and has no clock controller.
const EMULATED_HERTZ: u32 = 168_000_000;

pub fn start() {
    RCC_AHB1ENR.set(1); // GPIOAEN
    RCC_APB1ENR.set(1 << 17); // USART2EN
    let is_emulated = RCC_CR.read() & 1 << 1 == 0; // HSIRDY. The read also lets the clocks start.
    GPIOA_AFRL.set(7 << 8); // PA2's alternate function 7 is USART2_TX,
    GPIOA_MODER.set(2 << 4); // and the pin is given over to it.
    USART2_BRR.write(HERTZ.div_ceil(attnscope_wire::BAUD));
    USART2_CR1.write(1 << 13 | 1 << 3); // UE, TE
    SYST_RVR.write(if is_emulated { EMULATED_HERTZ } else { HERTZ } / crate::STEPS_A_SECOND - 1);
    SYST_CVR.write(0);
    SYST_CSR.write(1 << 2 | 1); // CLKSOURCE, ENABLE
}

pub fn send(byte: u8) {
    while USART2_SR.read() & 1 << 7 == 0 {} // TXE
    USART2_DR.write(byte.into());
}

pub fn wait_a_step() {
    while SYST_CSR.read() & 1 << 16 == 0 {} // COUNTFLAG
}

struct Register(usize);

impl Register {
    fn read(&self) -> u32 {
        // SAFETY: each `Register` above is a 32-bit register of every STM32F4.
        unsafe { (self.0 as *const u32).read_volatile() }
    }

    fn write(&self, value: u32) {
        // SAFETY: as in `read`, and none of them can change memory that Rust uses.
        unsafe { (self.0 as *mut u32).write_volatile(value) }
    }

    fn set(&self, bits: u32) {
        self.write(self.read() | bits);
    }
}
