/* Tests whole networks through the header. The script `networks` writes the three that it includes.
 * Run it from the repository's root. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "floats.h"
#include "integers.h"
#include "stream.h"

enum { INPUTS = FLOATS_INPUT_LEN, OUTPUTS = FLOATS_OUTPUT_LEN };

static float work[FLOATS_WORK_LEN + INTEGERS_WORK_LEN], x[INPUTS], y[OUTPUTS];
static uint32_t other[sizeof floats_image / 4 + 1];

/* Reads a file into `other`, and gives its size. */
static size_t load(const char *path) {
  FILE *stream = fopen(path, "rb");
  if (!stream) printf("cannot open %s\n", path), exit(1);
  const size_t size = fread(other, 1, sizeof other, stream);
  CHECK(size < sizeof other);
  fclose(stream);
  return size;
}

static bool near(const float *found, const float *wanted, size_t len, float bound) {
  for (size_t i = 0; i < len; i++) {
    if (!(fabsf(found[i] - wanted[i]) <= bound)) return false;
  }
  return true;
}

static attnscope_status run(const void *image, size_t size, const attnscope_operator *const *operators) {
  return attnscope_network_run(image, size, operators, x, sizeof x, y, sizeof y, work, sizeof work);
}

static void test_floats(void) {
  attnscope_network_info info;
  OK(attnscope_network_check(floats_image, sizeof floats_image, &info));
  CHECK(info.frames == FLOATS_FRAMES && info.channels == FLOATS_CHANNELS && info.frames * info.channels == 300);
  CHECK(info.output_rows == 1 && info.outputs == 5 && !info.integers && !info.is_stream);
  CHECK(info.input_size == sizeof x && info.output_size == sizeof y);
  CHECK(info.work_size <= sizeof(float) * FLOATS_WORK_LEN);

  for (int window = 0; window < FLOATS_SAMPLES; window++) {
    memset(work, 0xff, sizeof work);
    memcpy(x, floats_sample_windows[window], sizeof x);
    OK(attnscope_network_run(floats_image, sizeof floats_image, window ? floats_operators : attnscope_all_operators,
                             x, sizeof x, y, sizeof y, work, info.work_size));
    CHECK(near(y, floats_sample_outputs[window], OUTPUTS, 2e-5f));
  }
}

static void test_refusals(void) {
  static const attnscope_operator *const too_few[] = {&attnscope_operator_INPUT, &attnscope_operator_OUTPUT, NULL};
  const size_t size = sizeof floats_image;
  attnscope_network_info info;
  for (int i = 0; i < OUTPUTS; i++) y[i] = 7;

#define RUN(...) attnscope_network_run(floats_image, size, floats_operators, __VA_ARGS__)
  FAILS(TOO_SMALL, RUN(x, sizeof x - 1, y, sizeof y, work, sizeof work));
  FAILS(TOO_SMALL, RUN(x, sizeof x, y, sizeof y - 1, work, sizeof work));
  FAILS(TOO_SMALL, RUN(x, sizeof x, y, sizeof y, work, 400));
  FAILS(OVERLAP, RUN(work, sizeof x, y, sizeof y, work, sizeof work));
  FAILS(NULL, run(NULL, size, floats_operators));
  FAILS(NULL, run(floats_image, size, NULL));
  FAILS(NULL, attnscope_network_check(floats_image, size, NULL));
  FAILS(OPERATOR, run(floats_image, size, too_few));
  FAILS(OPERATOR, run(integers_image, sizeof integers_image, floats_operators));
  FAILS(IMAGE, run(floats_image, size - 4, floats_operators));
  FAILS(IMAGE, run(floats_sample_windows, sizeof floats_sample_windows, floats_operators));

  memcpy((char *)other + 2, floats_image, size);
  FAILS(MISALIGNED, run((char *)other + 2, size, floats_operators));
  memcpy(other, floats_image, size);
  other[size / 4 - 10] ^= 1;
  FAILS(IMAGE, attnscope_network_check(other, size, &info));
  memcpy(other, floats_image, size);
  other[2] = 99; /* The format's version. */
  FAILS(VERSION, run(other, size, floats_operators));

  const size_t old = load("tests/fixtures/stored/networks/plain-f32.img");
  FAILS(VERSION, attnscope_network_check(other, old, &info));
  FAILS(VERSION, run(other, old, attnscope_all_operators));
  FAILS(IMAGE, attnscope_network_check(other, load("tests/fixtures/stored/bert.img"), &info));
  for (int i = 0; i < OUTPUTS; i++) CHECK(y[i] == 7); /* No refused call touched it. */
}

static float unit(bool is_output, size_t index) {
  int32_t exponent = 0;
  if (attnscope_network_exponent(integers_image, sizeof integers_image, is_output, index, &exponent)) return NAN;
  return ldexpf(1, (int)exponent);
}

static void test_integers(void) {
  attnscope_network_info info;
  OK(attnscope_network_check(integers_image, sizeof integers_image, &info));
  CHECK(info.integers && info.outputs == OUTPUTS && info.work_size <= sizeof(float) * INTEGERS_WORK_LEN);

  /* Floats that are whole counts of their units give the same answer either way. */
  static int32_t counts[INPUTS], scores[OUTPUTS];
  memcpy(x, integers_sample_windows[0], sizeof x);
  for (size_t i = 0; i < INPUTS; i++) {
    counts[i] = (int32_t)lroundf(x[i] / unit(false, i));
    x[i] = (float)counts[i] * unit(false, i);
  }
  OK(integers_run(x, y, work));
  CHECK(near(y, integers_sample_outputs[0], OUTPUTS, 0.05f));
  OK(integers_run_integers(counts, scores, work));
  for (size_t i = 0; i < OUTPUTS; i++) CHECK(fabsf((float)scores[i] * unit(true, i) - y[i]) <= unit(true, i));
  int32_t exponent;
  FAILS(INDEX, attnscope_network_exponent(integers_image, sizeof integers_image, false, INPUTS, &exponent));
  FAILS(INDEX, attnscope_network_exponent(integers_image, sizeof integers_image, true, OUTPUTS, &exponent));

  /* Out of range, the outputs are still written. */
  for (size_t i = 0; i < INPUTS; i++) x[i] *= 1000, counts[i] *= 1000;
  y[0] = NAN, scores[0] = INT32_MIN;
  FAILS(RANGE, integers_run(x, y, work));
  FAILS(RANGE, integers_run_integers(counts, scores, work));
  CHECK(y[0] == y[0] && scores[0] != INT32_MIN);
  x[5] = NAN;
  FAILS(INVALID, integers_run(x, y, work));
}

/* This network has a table of positions, so it fills up. */
static void test_stream(void) {
  static float state[STREAM_STATE_LEN];
  const int32_t unknown_id = 20;
  stream_output scores;
  attnscope_network_info info;
  OK(attnscope_network_check(stream_image, sizeof stream_image, &info));
  CHECK(info.is_stream && info.input_size == sizeof unknown_id && STREAM_SAMPLES == 8);

  for (int pass = 0; pass < 2; pass++) {
    for (int frame = 0; frame < STREAM_SAMPLES; frame++) {
      OK(stream_step(stream_sample_frames[frame], scores, state));
      CHECK(near(scores, stream_sample_outputs[frame], STREAM_OUTPUTS, 2e-5f));
    }
    FAILS(FULL, stream_step(stream_sample_frames[0], scores, state));
    stream_reset(state);
  }
  FAILS(INDEX, stream_step(&unknown_id, scores, state));
}

int main(void) {
  test_floats();
  test_refusals();
  test_integers();
  test_stream();
  return verdict();
}
