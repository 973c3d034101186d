/* Runs each header that ../convert wrote, on a PC or a board, and says whether it gives the example's
 * outputs. It is both C99 and C++, and prints the same lines as ../src/main.rs. */

#include <math.h>
#include <string.h>

#include "halves.h"
#include "ids.h"
#include "integers.h"
#include "known.h"
#include "kwt.h"
#include "masked.h"
#include "migrated.h"
#include "stream.h"
#include "two_sizes.h"

#ifdef ON_BOARD
#include "board.h"
#else
#include <stdio.h>
#define board_start()
#define board_send putchar
#endif

/* How far a value may be from PyTorch's, as a share of the largest. */
static const float F32 = 1e-4f, F16 = 1e-2f, INT8 = 5e-2f;

/* The latest case's first fault. */
static const char *fault;

static void expect(attnscope_status status, const void *found, const void *wanted, size_t size, float share) {
  const float *a = (const float *)found, *b = (const float *)wanted;
  float most = 0;
  for (size_t i = 0; i < size / sizeof *b; i++) most = fabsf(b[i]) > most ? fabsf(b[i]) : most;
  if (status && !fault) fault = attnscope_status_text(status);
  for (size_t i = 0; i < size / sizeof *b; i++) {
    if (!(fabsf(a[i] - b[i]) <= share * most) && !fault) fault = "wrong";
  }
}

static void conclude(const char *name) {
  const char *parts[] = {name, ": ", fault ? fault : "ok", "\n"};
  for (size_t i = 0; i < 4; i++) {
    for (const char *text = parts[i]; *text; text++) board_send((uint8_t)*text);
  }
  fault = NULL;
}

/* Runs the network `name` on the windows of `samples`. The casts are to the types that it takes. */
#define GIVES(name, UPPER, samples, Input, Output, share)                                            \
  do {                                                                                               \
    float work[UPPER##_WORK_LEN];                                                                    \
    memset(work, 0xff, sizeof work);                                                                 \
    for (size_t i = 0; i < 3; i++) {                                                                 \
      name##_output output;                                                                          \
      expect(name##_run((const Input *)&samples##_sample_windows[i], (Output *)&output, work),       \
             &output, &samples##_sample_outputs[i], sizeof output, share);                           \
    }                                                                                                \
    conclude(#name);                                                                                 \
  } while (0)

static float unit(bool is_output, size_t index) {
  int32_t exponent = 0;
  if (attnscope_network_exponent(integers_image, sizeof integers_image, is_output, index, &exponent)) {
    fault = "it has no exponent";
  }
  return ldexpf(1, (int)exponent);
}

static void in_whole_numbers(void) {
  static float work[INTEGERS_WORK_LEN], window[INTEGERS_INPUT_LEN];
  int32_t input[INTEGERS_INPUT_LEN], counts[INTEGERS_OUTPUT_LEN];
  integers_output scores;
  memcpy(window, integers_sample_windows[0], sizeof window);
  for (size_t i = 0; i < INTEGERS_INPUT_LEN; i++) input[i] = (int32_t)(window[i] / unit(false, i));
  const attnscope_status status = integers_run_integers(input, counts, work);
  for (size_t i = 0; i < INTEGERS_OUTPUT_LEN; i++) scores[i] = (float)counts[i] * unit(true, i);
  expect(status, scores, integers_sample_outputs[0], sizeof scores, INT8);
  conclude("whole_numbers");
}

/* The second pass shows that a reset forgets the first. */
static void stream_twice(void) {
  static float state[STREAM_STATE_LEN];
  for (int pass = 0; pass < 2; pass++, stream_reset(state)) {
    for (size_t i = 0; i < STREAM_SAMPLES; i++) {
      stream_output output;
      expect(stream_step(stream_sample_frames[i], output, state), output, stream_sample_outputs[i],
             sizeof output, F32);
    }
  }
  conclude("stream");
}

int main(void) {
  board_start();
  GIVES(kwt, KWT, kwt, float, float, F32);
  GIVES(masked, MASKED, masked, masked_window, float, F32);
  GIVES(ids, IDS, ids, int32_t, float, F32);
  GIVES(two_sizes, TWO_SIZES, two_sizes, float, two_sizes_output, F32);
  GIVES(halves, HALVES, halves, halves_window, float, F16);
  GIVES(integers, INTEGERS, integers, float, float, INT8);
  in_whole_numbers();
  stream_twice();
  GIVES(migrated, MIGRATED, known, float, float, F32);
  return 0;
}
