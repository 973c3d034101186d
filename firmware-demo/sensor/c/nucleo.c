#include "nucleo.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define RCC_CR REGISTER(0x40023800)
#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)
#define USART2_SR REGISTER(0x40004400)
#define USART2_DR REGISTER(0x40004404)
#define USART2_BRR REGISTER(0x40004408)
#define USART2_CR1 REGISTER(0x4000440c)
#define SYST_CSR REGISTER(0xe000e010)
#define SYST_RVR REGISTER(0xe000e014)
#define SYST_CVR REGISTER(0xe000e018)
#define CPACR REGISTER(0xe000ed88)

/* QEMU clocks the core at 168 MHz, and has no clock controller. */
enum { HERTZ = 16000000, EMULATED_HERTZ = 168000000, BAUD = 115200, TICKS_A_SECOND = 20 };

/* From nucleo.ld. */
extern uint32_t data_in_flash[], data_start[], data_end[], bss_end[], stack_top[];

int main(void);

void nucleo_send(uint8_t byte) {
  while (!(USART2_SR & 1u << 7)) {} /* TXE */
  USART2_DR = byte;
}

void nucleo_wait(uint32_t seconds) {
  for (uint32_t tick = 0; tick < seconds * TICKS_A_SECOND; tick++) {
    while (!(SYST_CSR & 1u << 16)) {} /* COUNTFLAG */
  }
}

static void start_peripherals(void) {
  RCC_AHB1ENR |= 1;                            /* GPIOAEN */
  RCC_APB1ENR |= 1u << 17;                     /* USART2EN */
  const int is_emulated = !(RCC_CR & 1u << 1); /* HSIRDY. The read also lets the clocks start. */
  GPIOA_AFRL |= 7u << 8;                       /* PA2's alternate function 7 is USART2_TX, */
  GPIOA_MODER |= 2u << 4;                      /* and the pin is given over to it. */
  USART2_BRR = (HERTZ + BAUD / 2) / BAUD;
  USART2_CR1 = 1u << 13 | 1u << 3; /* UE, TE */
  SYST_RVR = (is_emulated ? EMULATED_HERTZ : HERTZ) / TICKS_A_SECOND - 1;
  SYST_CVR = 0;
  SYST_CSR = 1u << 2 | 1; /* CLKSOURCE, ENABLE */
}

static void halt(void) {
  for (;;) {}
}

void reset(void) {
  CPACR |= 0xfu << 20; /* The library uses the FPU, which is off after a reset. */
  __asm__ volatile("dsb\n isb");
  const uint32_t *from = data_in_flash;
  for (uint32_t *to = data_start; to < bss_end; to++) *to = to < data_end ? *from++ : 0;
  start_peripherals();
  main();
  halt();
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, halt, halt}};
