/* The start and the end of a program on a Cortex-M with an FPU. */

#include "board.h"

#define AIRCR REGISTER(0xe000ed0c)
#define CPACR REGISTER(0xe000ed88)

/* From cortex.ld. */
extern uint32_t data_in_flash[], data_start[], data_end[], bss_end[], stack_top[];

int main(void);

static void halt(void) {
  for (;;) {}
}

void reset(void) {
  CPACR |= 0xfu << 20; /* The library uses the FPU, which is off after a reset. */
  __asm__ volatile("dsb\n isb");
  const uint32_t *from = data_in_flash;
  for (uint32_t *to = data_start; to < bss_end; to++) *to = to < data_end ? *from++ : 0;
  main();
  /* A board starts again, and QEMU with -no-reboot ends. */
  AIRCR = 0x05fau << 16 | 1u << 2; /* VECTKEY, SYSRESETREQ */
  halt();
}

__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*handlers[3])(void);
} vectors = {stack_top, {reset, halt, halt}};
