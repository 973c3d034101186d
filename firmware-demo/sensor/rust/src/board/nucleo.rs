//! A Nucleo-F4 on its 16 MHz reset clock, sending on USART2 (PA2), which leads to the ST-LINK.

use super::register::Register;

const RCC: usize = 0x4002_3800;
const GPIOA: usize = 0x4002_0000;
const USART2: usize = 0x4000_4400;

pub fn start() {
    Register(RCC + 0x30).update(0, 1); // AHB1ENR: GPIOAEN
    Register(RCC + 0x40).update(0, 1 << 17); // APB1ENR: USART2EN
    Register(GPIOA + 0x20).update(0xf << 8, 7 << 8); // AFRL: PA2's function 7 is USART2_TX.
    Register(GPIOA).update(3 << 4, 2 << 4); // MODER: PA2 is given over to it.
    Register(USART2 + 0x08).write(16_000_000_u32.div_ceil(115_200)); // BRR
    Register(USART2 + 0x0c).write(1 << 13 | 1 << 3); // CR1: UE, TE
}

/// Returns once the byte has left.
pub fn send(byte: u8) {
    Register(USART2 + 0x04).write(byte.into()); // DR
    while !Register(USART2).has(6) {} // SR: TC
}
