/* Runs a converted network on its first sample. Prints the bytes of stack and of buffer that the
 * call took, and the bits of its outputs. */

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "network.h"

enum { PAINT = 0x5ac3e187, PAINTED_WORDS = 2048 };

static float work[NETWORK_WORK_LEN], output[NETWORK_OUTPUT_LEN];

__attribute__((noipa)) void bench_start(void) {}
__attribute__((noipa)) void bench_stop(void) {}

__attribute__((noipa)) static attnscope_status run(void) {
  return network_run((const float *)network_sample_windows, output, work);
}

int main(void) {
  /* The words below the stack pointer are free, as no interrupt is enabled. */
  volatile uint32_t *top;
  __asm__ volatile("mov %0, sp" : "=r"(top));
  unsigned words;
  for (words = PAINTED_WORDS; words > 0; words--) *(top - words) = PAINT;
  bench_start();
  attnscope_status status = run();
  bench_stop();
  for (words = PAINTED_WORDS; *(top - words) == PAINT; words--) continue;
  assert(status == ATTNSCOPE_OK);

  printf("stack %u buffer %u [", 4 * words, (unsigned)sizeof work);
  for (unsigned i = 0; i < NETWORK_OUTPUT_LEN; i++) {
    unsigned bits;
    memcpy(&bits, &output[i], sizeof bits);
    printf("%s%x", i ? ", " : "", bits);
  }
  printf("]\n");
}
