/* Tests whole networks through the header, on stored images. Run it from the repository's root. */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"

enum { FRAMES = 11, CHANNELS = 3, INPUTS = FRAMES * CHANNELS, WINDOWS = 8, MOST_OUTPUTS = 5 };

typedef struct { uint32_t words[5200]; size_t size; } file;
static file floats, integers, text, example;
static float work[ATTNSCOPE_SCRATCH_LEN(16, 16) + 4000];

static void load(file *into, const char *path) {
  FILE *stream = fopen(path, "rb");
  if (!stream) printf("cannot open %s\n", path), exit(1);
  into->size = fread(into->words, 1, sizeof into->words, stream);
  fclose(stream);
}

static void test_floats(void) {
  enum { OUTPUTS = 4 };
  /* In the example, the windows and then PyTorch's outputs follow a header whose length comes first. */
  static struct { float x[WINDOWS][INPUTS], y[WINDOWS][OUTPUTS]; } known;
  memcpy(&known, (const char *)example.words + 8 + example.words[0], sizeof known);
  float y[OUTPUTS];
  attnscope_network_info info;
  OK(attnscope_network_check(floats.words, floats.size, &info));
  CHECK(info.frames == FRAMES && info.channels == CHANNELS && info.output_rows == 1 &&
        info.outputs == OUTPUTS && !info.integers && info.work_size <= sizeof work);

  for (int window = 0; window < WINDOWS; window++) {
    memset(work, 0xff, sizeof work);
    OK(attnscope_network_run_f32(floats.words, floats.size, known.x[window], sizeof *known.x, y, sizeof y,
                                 work, info.work_size));
    for (int i = 0; i < OUTPUTS; i++) CHECK(fabsf(y[i] - known.y[window][i]) < 2e-5f);
  }

#define RUN(image, size) attnscope_network_run_f32(image, size, known.x[0], sizeof *known.x, y, sizeof y, work, sizeof work)
  FAILS(DTYPE, attnscope_network_run_int8(floats.words, floats.size, known.x[0], sizeof *known.x, y, sizeof y, work, sizeof work));
  FAILS(NULL, RUN(NULL, floats.size));
  FAILS(IMAGE, RUN(floats.words, floats.size - 4));
  FAILS(IMAGE, RUN(example.words, example.size));
  FAILS(IMAGE, RUN(text.words, text.size));
  FAILS(TOO_SMALL, attnscope_network_run_f32(floats.words, floats.size, known.x[0], INPUTS, y, sizeof y, work, sizeof work));
  FAILS(TOO_SMALL, attnscope_network_run_f32(floats.words, floats.size, known.x[0], sizeof *known.x, y, sizeof y - 1, work, sizeof work));
  FAILS(TOO_SMALL, attnscope_network_run_f32(floats.words, floats.size, known.x[0], sizeof *known.x, y, sizeof y, work, 400));
  FAILS(OVERLAP, attnscope_network_run_f32(floats.words, floats.size, work, sizeof *known.x, y, sizeof y, work, sizeof work));
  FAILS(DTYPE, attnscope_network_scales(floats.words, floats.size, work, sizeof work, y));

  static file changed;
  memcpy((char *)changed.words + 2, floats.words, floats.size);
  FAILS(MISALIGNED, RUN((char *)changed.words + 2, floats.size));
  changed = floats;
  changed.words[floats.size / 4 - 10] ^= 1;
  FAILS(IMAGE, attnscope_network_check(changed.words, floats.size, &info));
  changed = floats;
  changed.words[2] = 99; /* The format's version. */
  FAILS(VERSION, RUN(changed.words, floats.size));
  CHECK(fabsf(y[0] - known.y[WINDOWS - 1][0]) < 2e-5f); /* No refused call touched it. */
}

static void test_integers(void) {
  /* The bits that model/tests/model/int8_networks.rs holds this image to, on every processor. */
  static const float wanted[MOST_OUTPUTS] = {0.24773216f, 0.31158066f, -0.102894306f, -0.2941451f, 0.15038776f};
  static const float units[CHANNELS] = {1, 1e3f, 1e-3f};
  float x[INPUTS], y[MOST_OUTPUTS], scales[CHANNELS], scale = 0;
  for (int i = 0; i < INPUTS; i++) x[i] = (float)(i % 7 - 2) / 4 * units[i % CHANNELS];
  attnscope_network_info info;
  OK(attnscope_network_check(integers.words, integers.size, &info));
  CHECK(info.integers && info.outputs == MOST_OUTPUTS && info.work_size <= sizeof work);
  OK(attnscope_network_run_int8(integers.words, integers.size, x, sizeof x, y, sizeof y, work, info.work_size));
  CHECK(memcmp(y, wanted, sizeof y) == 0);

  int16_t x16[INPUTS], y16[MOST_OUTPUTS];
  static int32_t room[sizeof work / sizeof *work];
  OK(attnscope_network_scales(integers.words, integers.size, scales, sizeof scales, &scale));
  for (int i = 0; i < INPUTS; i++) x16[i] = (int16_t)lroundf(x[i] / scales[i % CHANNELS]);
  OK(attnscope_network_run_i16(integers.words, integers.size, x16, sizeof x16, y16, sizeof y16, room, info.work_size));
  for (int i = 0; i < MOST_OUTPUTS; i++) CHECK(fabsf((float)y16[i] * scale - wanted[i]) < scale / 2);

  FAILS(TOO_SMALL, attnscope_network_scales(integers.words, integers.size, scales, sizeof scales - 1, &scale));
  FAILS(DTYPE, attnscope_network_run_f32(integers.words, integers.size, x, sizeof x, y, sizeof y, work, sizeof work));
  FAILS(DTYPE, attnscope_network_run_i16(floats.words, floats.size, x16, sizeof x16, y16, sizeof y16, room, sizeof room));
  x[5] = NAN;
  FAILS(INVALID, attnscope_network_run_int8(integers.words, integers.size, x, sizeof x, y, sizeof y, work, sizeof work));
  CHECK(memcmp(y, wanted, sizeof y) == 0);
}

int main(void) {
  load(&floats, "tests/fixtures/networks/every-part-v2.img");
  load(&example, "tests/fixtures/networks/every-part-example.safetensors");
  load(&integers, "model/tests/fixtures/network-int8-v2.img");
  load(&text, "model/tests/fixtures/bert-v2.img");
  test_floats();
  test_integers();
  return verdict();
}
