/* A Raspberry Pi Pico on its 12 MHz crystal, sending on UART0 (GP0). The program runs from RAM, so
 * it needs neither the SDK nor a second-stage boot loader. */

#include "board.h"

#define CLK_REF_CTRL REGISTER(0x40008030)
#define CLK_SYS_CTRL REGISTER(0x4000803c)
#define CLK_PERI_CTRL REGISTER(0x40008048)
#define RESET REGISTER(0x4000c000)
#define RESET_DONE REGISTER(0x4000c008)
#define GPIO0_CTRL REGISTER(0x40014004)
#define XOSC_CTRL REGISTER(0x40024000)
#define XOSC_STATUS REGISTER(0x40024004)
#define UART0_DR REGISTER(0x40034000)
#define UART0_FR REGISTER(0x40034018)
#define UART0_IBRD REGISTER(0x40034024)
#define UART0_FBRD REGISTER(0x40034028)
#define UART0_LCR_H REGISTER(0x4003402c)
#define UART0_CR REGISTER(0x40034030)

/* From pico.ld. */
extern uint32_t bss_start[], bss_end[];

int main(void);

void board_send(uint8_t byte) {
  UART0_DR = byte;
  while (UART0_FR & 1u << 3) {} /* BUSY */
}

void board_start(void) {
  XOSC_CTRL = 0xfabu << 12 | 0xaa0;    /* ENABLE, 1 to 15 MHz */
  while (!(XOSC_STATUS & 1u << 31)) {} /* STABLE */
  CLK_REF_CTRL = 2;                    /* The crystal, */
  CLK_SYS_CTRL &= ~1u;                 /* which the core follows, */
  CLK_PERI_CTRL = 1u << 11;            /* and so does the UART. */
  const uint32_t parts = 1u << 5 | 1u << 8 | 1u << 22; /* IO_BANK0, PADS_BANK0, UART0 */
  RESET &= ~parts;
  while (~RESET_DONE & parts) {}
  UART0_IBRD = 6; /* 12 MHz / 16 / 115,200 is 6 + 33/64. */
  UART0_FBRD = 33;
  UART0_LCR_H = 3u << 5;  /* 8 bits */
  UART0_CR = 1u << 8 | 1; /* TXE, UARTEN */
  GPIO0_CTRL = 2;         /* Its function 2 is UART0 TX. */
}

void start(void) {
  for (uint32_t *word = bss_start; word < bss_end; word++) *word = 0;
  main();
  __asm__ volatile("bkpt"); /* This stops the core, and ends the emulator. */
}

/* The boot ROM starts a program in RAM at its lowest address. */
__attribute__((section(".entry"), naked)) void entry(void) {
  __asm__ volatile("ldr r0, =stack_top\n mov sp, r0\n bl start\n b .\n .ltorg");
}
