/* The least start-up for QEMU's mps2-an386, whose code memory is RAM. Newlib does the rest. */

#include <stdint.h>
#include <stdlib.h>

extern void _start(void);

static void reset(void) {
  /* The library uses the FPU, which is off after a reset: open CP10 and CP11 in CPACR. */
  *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20;
  __asm__ volatile("dsb\n isb");
  _start();
}

static void fault(void) { _Exit(70); }

__attribute__((section(".vectors"))) void (*const vectors[])(void) = {
    (void (*)(void))0x20400000, /* The first stack pointer. */
    reset, fault, fault};
