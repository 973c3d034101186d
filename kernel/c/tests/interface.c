/* Tests the library through its header. This file is both C99 and C++, and runs on a PC and on a
 * Cortex-M4. */

#include <math.h>
#include <string.h>

#include "check.h"

enum { HEADS = 4, KV = 2, N = 9, D = 5, WIDTH = HEADS * D };

static float q[HEADS][N][D], k[KV][N][D], v[KV][N][D], out[HEADS][N][D];
static attnscope_f16 k16[KV][N][D], v16[KV][N][D];
static float scratch[ATTNSCOPE_SCRATCH_LEN(D, D)];
static const attnscope_tensor Q = ATTNSCOPE_TENSOR(q, HEADS, N, D);
static const attnscope_tensor K = ATTNSCOPE_TENSOR(k, KV, N, D);
static const attnscope_tensor V = ATTNSCOPE_TENSOR(v, KV, N, D);
static const attnscope_tensor K16 = ATTNSCOPE_TENSOR_OF(ATTNSCOPE_F16, k16, KV, N, D);
static const attnscope_tensor V16 = ATTNSCOPE_TENSOR_OF(ATTNSCOPE_F16, v16, KV, N, D);
static const attnscope_output OUT = ATTNSCOPE_OUTPUT(out, HEADS, N, D);
static const attnscope_options NO_OPTIONS = {0, 0, 0, 0, 0, 0, NULL};

/* Numbers that f16 holds exactly, so that one oracle serves both storage types. */
static void fill(void *array, size_t size) {
  static uint32_t state = 1;
  for (size_t i = 0; i < size / sizeof(float); i++) {
    state = state * 1664525u + 1013904223u;
    ((float *)array)[i] = (float)(state >> 24) / 128 - 1;
  }
}

/* The keys from `back` before a query to `ahead` after it, with their scores' scale and cap. */
typedef struct { int back, ahead; double scale, cap; } rule;
static const rule ALL = {N, N, 0.4472135955, 0}, RECENT = {3, 0, 0.4472135955, 0};

static double term(rule rule, int head, int i, int j) {
  double score = 0;
  for (int d = 0; d < D; d++) score += rule.scale * q[head][i][d] * k[head / (HEADS / KV)][j][d];
  if (rule.cap > 0) score = rule.cap * tanh(score / rule.cap);
  return j >= i - rule.back && j <= i + rule.ahead ? exp(score) : 0;
}

static double weight(rule rule, int head, int i, int j) {
  double sum = 0;
  for (int key = 0; key < N; key++) sum += term(rule, head, i, key);
  return sum > 0 ? term(rule, head, i, j) / sum : 0;
}

static bool near(double found, double wanted) { return fabs(found - wanted) < 1e-5; }

/* Whether `out` is right. It is spoilt afterwards, so that it cannot pass twice. */
static bool output_follows(rule rule) {
  bool right = true;
  for (int head = 0; head < HEADS; head++)
    for (int i = 0; i < N; i++) {
      double wanted[D] = {0};
      for (int j = 0; j < N; j++) {
        const double share = weight(rule, head, i, j);
        for (int d = 0; d < D; d++) wanted[d] += share * v[head / (HEADS / KV)][j][d];
      }
      for (int d = 0; d < D; d++) right = right && near(out[head][i][d], wanted[d]);
    }
  memset(out, 0x7f, sizeof out);
  return right;
}

static attnscope_status attend(const attnscope_options *options) {
  return attnscope_attend_f32(&Q, &K, &V, options, &OUT, scratch, sizeof scratch);
}

static void test_attention(void) {
  float row[N];
  OK(attend(NULL));
  CHECK(output_follows(ALL));
  OK(attnscope_attend_f16(&Q, &K16, &V16, &NO_OPTIONS, &OUT, scratch,
                          ATTNSCOPE_MIN_SCRATCH_LEN * sizeof(float)));
  CHECK(output_follows(ALL));

  const attnscope_options many = {ATTNSCOPE_LOOK_BACK | ATTNSCOPE_LOOK_AHEAD | ATTNSCOPE_OFFSET |
                                      ATTNSCOPE_SCALE | ATTNSCOPE_SOFTCAP,
                                  2, 1, -2, 1.5f, 2.0f, NULL};
  const rule shifted = {4, -1, 1.5, 2};
  OK(attend(&many));
  CHECK(output_follows(shifted));
  OK(attnscope_weights_f32(&Q, &K, &many, 3, 6, row, sizeof row));
  CHECK(near(row[4], weight(shifted, 3, 6, 4)) && row[6] == 0);
  OK(attnscope_weights_f16(&Q, &K16, NULL, 1, 2, row, sizeof row));
  CHECK(near(row[8], weight(ALL, 1, 2, 8)));
  FAILS(INDEX, attnscope_weights_f32(&Q, &K, NULL, HEADS, 0, row, sizeof row));
  FAILS(TOO_SMALL, attnscope_weights_f32(&Q, &K, NULL, 0, 0, row, N));
}

static void test_masks_and_options(void) {
  static uint8_t allowed[N][N];
  static float added[N][N];
  for (int i = 0; i < N; i++)
    for (int j = 0; j < N; j++) {
      allowed[i][j] = j <= i && j >= i - 3;
      added[i][j] = allowed[i][j] ? 0 : -INFINITY;
    }
  const attnscope_tensor masks[] = {ATTNSCOPE_TENSOR(added, 1, N, N),
                                    ATTNSCOPE_TENSOR_OF(ATTNSCOPE_BOOL, allowed, 1, N, N)};
  attnscope_options options = NO_OPTIONS;
  options.flags = ATTNSCOPE_MASK;
  FAILS(NULL, attend(&options));
  for (int kind = 0; kind < 2; kind++) {
    options.mask = &masks[kind];
    OK(attend(&options));
    CHECK(output_follows(RECENT));
  }
  allowed[N - 1][N - 1] = 2;
  FAILS(INVALID, attend(&options));

  const attnscope_options invalid[] = {{0, 3, 0, 0, 0, 0, NULL},
                                       {0, 0, 0, 0, 0, 0, masks},
                                       {1u << 31, 0, 0, 0, 0, 0, NULL},
                                       {ATTNSCOPE_SCALE, 0, 0, 0, NAN, 0, NULL},
                                       {ATTNSCOPE_SOFTCAP, 0, 0, 0, 0, 0, NULL}};
  for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++) FAILS(INVALID, attend(&invalid[i]));
}

/* Spoils one field of each of a call's four tensors in turn. */
#define EACH_TENSOR_FAILS(error, change)                                                         \
  for (int which = 0; which < 4; which++) {                                                      \
    attnscope_tensor in[3] = {Q, K, V};                                                          \
    attnscope_output o = OUT;                                                                    \
    if (which < 3) { attnscope_tensor *t = &in[which]; change; }                                 \
    else { attnscope_output *t = &o; change; }                                                   \
    expect_at(__LINE__, ATTNSCOPE_ERROR_##error,                                                 \
              attnscope_attend_f32(&in[0], &in[1], &in[2], NULL, &o, scratch, sizeof scratch));  \
  }

static void test_bad_buffers(void) {
  OK(attend(NULL));
  EACH_TENSOR_FAILS(NULL, t->data = NULL);
  EACH_TENSOR_FAILS(MISALIGNED, t->data = (char *)t->data + 2);
  EACH_TENSOR_FAILS(TOO_SMALL, t->size -= 1);
  EACH_TENSOR_FAILS(TOO_SMALL, t->row_stride = D + 1);
  EACH_TENSOR_FAILS(OVERLAP, t->data = scratch + 7);
  EACH_TENSOR_FAILS(OVERFLOW, t->rows = SIZE_MAX / 2);
  EACH_TENSOR_FAILS(OVERFLOW, t->head_stride = SIZE_MAX / 4);
  EACH_TENSOR_FAILS(OVERFLOW, t->data = (void *)(UINTPTR_MAX - 7));
  EACH_TENSOR_FAILS(SHAPE, t->cols -= 1);
  EACH_TENSOR_FAILS(SHAPE, t->heads = 0);
  EACH_TENSOR_FAILS(DTYPE, t->dtype = ATTNSCOPE_F16);

  attnscope_output in_place = OUT, folded = OUT;
  in_place.data = q;
  folded.row_stride = D - 1;
  FAILS(OVERLAP, attnscope_attend_f32(&Q, &K, &V, NULL, &in_place, scratch, sizeof scratch));
  FAILS(OVERLAP, attnscope_attend_f32(&Q, &K, &V, NULL, &folded, scratch, sizeof scratch));
  FAILS(NULL, attnscope_attend_f32(NULL, &K, &V, NULL, &OUT, scratch, sizeof scratch));
  FAILS(NULL, attnscope_attend_f32(&Q, &K, &V, NULL, NULL, scratch, sizeof scratch));
  FAILS(NULL, attnscope_attend_f32(&Q, &K, &V, NULL, &OUT, NULL, sizeof scratch));
  FAILS(OVERFLOW, attnscope_attend_f32(&Q, &K, &V, NULL, &OUT, scratch, SIZE_MAX));
  FAILS(TOO_SMALL, attnscope_attend_f32(&Q, &K, &V, NULL, &OUT, scratch,
                                        ATTNSCOPE_MIN_SCRATCH_LEN * sizeof(float) - 1));
  CHECK(output_follows(ALL)); /* No refused call touched it. */
  OK(attnscope_attend_f32(&Q, &K, &K, NULL, &OUT, scratch, sizeof scratch)); /* Inputs may share. */
}

static void test_primitives(void) {
  float x[] = {1, 2, 3}, scores[2][2] = {{1e30f, 5}, {7, 7}}, sum = 0, wide[2];
  const float large[] = {0.5f, -1e9f};
  attnscope_f16 half[2];
  char name[16];
  const attnscope_output matrix = ATTNSCOPE_OUTPUT(scores, 1, 2, 2);
  OK(attnscope_dot_f32(x, x, 3, &sum));
  CHECK(sum == 14);
  OK(attnscope_narrow(large, half, 2));
  OK(attnscope_widen(half, wide, 2));
  CHECK(half[0] == 0x3800 && wide[1] == -65504);
  OK(attnscope_dot_f16(x, half, 1, &sum));
  CHECK(sum == 0.5f);
  OK(attnscope_causal_mask(&matrix, 0));
  OK(attnscope_softmax(scores[0], 2));
  OK(attnscope_softmax(scores[1], 2));
  CHECK(scores[0][0] == 1 && scores[0][1] == 0 && scores[1][1] == 0.5f);
  sum = -1;
  OK(attnscope_exp(&sum, 1));
  CHECK(near(sum, exp(-1.0)));
  OK(attnscope_softmax(NULL, 0));
  FAILS(NULL, attnscope_softmax(NULL, 1));
  FAILS(NULL, attnscope_dot_f32(x, x, 3, NULL));
  FAILS(OVERFLOW, attnscope_softmax(x, SIZE_MAX / 2));
  FAILS(OVERLAP, attnscope_narrow(x, (attnscope_f16 *)(void *)x, 2));
  OK(attnscope_backend_name(name, sizeof name));
  FAILS(TOO_SMALL, attnscope_backend_name(name, strlen(name)));
  CHECK(strcmp(attnscope_status_text(-1), "unknown status") == 0);
}

static void test_sizes(void) {
  size_t size = 0;
  OK(attnscope_scratch_size(7, 64, &size));
  CHECK(size == ATTNSCOPE_SCRATCH_LEN(7, 64) * sizeof(float));
  OK(attnscope_cache_size(ATTNSCOPE_F16, 2, 30, 8, 4, &size));
  CHECK(size == ATTNSCOPE_CACHE_LEN(2, 30, 8, 4) * sizeof(attnscope_f16));
  /* Without SIMD the scratch is the same for every shape, so it cannot overflow. */
  const bool grows = ATTNSCOPE_SCRATCH_LEN(7, 64) > ATTNSCOPE_MIN_SCRATCH_LEN;
  CHECK(attnscope_scratch_size(SIZE_MAX / 8, 1, &size) ==
        (grows ? ATTNSCOPE_ERROR_OVERFLOW : ATTNSCOPE_OK));
  FAILS(OVERFLOW, attnscope_cache_size(ATTNSCOPE_F32, 2, SIZE_MAX / 16, 1, 1, &size));
  FAILS(DTYPE, attnscope_cache_size(ATTNSCOPE_BOOL, 1, 1, 1, 1, &size));
  FAILS(SHAPE, attnscope_cache_size(ATTNSCOPE_F32, 1, 0, 1, 1, &size));
}

static void test_cache(attnscope_dtype dtype) {
  static float memory[ATTNSCOPE_CACHE_LEN(KV, N, D, D)];
  static attnscope_cache blank;
  attnscope_cache cache;
  float row[N];
  size_t tokens = 0, size = 0;
  FAILS(UNINITIALIZED, attnscope_cache_append(&blank, &K, &V));
  OK(attnscope_cache_size(dtype, KV, N, D, D, &size));
  FAILS(TOO_SMALL, attnscope_cache_init(&cache, dtype, KV, N, D, D, memory, size - 1));
  FAILS(NULL, attnscope_cache_init(&cache, dtype, KV, N, D, D, NULL, size));
  FAILS(MISALIGNED, attnscope_cache_init(&cache, dtype, KV, 2, D, D, (char *)memory + 1, size));
  FAILS(OVERLAP, attnscope_cache_init(&cache, dtype, 1, 1, 1, 1, &cache, sizeof cache));

  OK(attnscope_cache_init(&cache, dtype, KV, N, D, D, memory, size));
  OK(attnscope_cache_append(&cache, &K, &V));
  FAILS(FULL, attnscope_cache_append(&cache, &K, &V));
  OK(attnscope_cache_slide(&cache, &K, &V));
  OK(attnscope_cache_attend(&cache, &Q, NULL, &OUT, scratch, sizeof scratch));
  CHECK(output_follows(ALL));
  OK(attnscope_cache_weights(&cache, &Q, NULL, 2, 1, row, sizeof row));
  CHECK(near(row[3], weight(ALL, 2, 1, 3)));
  FAILS(OVERLAP, attnscope_cache_weights(&cache, &Q, NULL, 2, 1, memory, sizeof row));

  OK(attnscope_cache_init(&cache, dtype, KV, 4, D, D, memory, size));
  OK(attnscope_cache_stream(&cache, &Q, &K, &V, NULL, &OUT, scratch, sizeof scratch));
  CHECK(output_follows(RECENT));
  const bool f32 = dtype == ATTNSCOPE_F32;
  OK(attnscope_cache_clear(&cache));
  OK((f32 ? attnscope_cache_stream_f32 : attnscope_cache_stream_f16)(&cache, &Q, &K, &V, NULL, &OUT,
                                                                     scratch, sizeof scratch));
  FAILS(DTYPE, (f32 ? attnscope_cache_stream_f16 : attnscope_cache_stream_f32)(
                   &cache, &Q, &K, &V, NULL, &OUT, scratch, sizeof scratch));
  CHECK(output_follows(RECENT));
  OK(attnscope_cache_tokens(&cache, &tokens));
  CHECK(tokens == 4);
  OK(attnscope_cache_clear(&cache));
  OK(attnscope_cache_tokens(&cache, &tokens));
  CHECK(tokens == 0);
}

/* A port that counts its bytes, and fails when it has no counter. */
static bool count_bytes(void *context, const uint8_t *bytes, size_t size) {
  CHECK(size <= 256 && bytes[size - 1] == 0);
  if (context) *(size_t *)context += size;
  return context != NULL;
}

static void test_sender(void) {
  const uint16_t shape[] = {KV, N, D};
  static attnscope_sender sender;
  size_t sent = 0;
  FAILS(UNINITIALIZED, attnscope_send_begin(&sender, N));
  FAILS(NULL, attnscope_sender_init(&sender, NULL, NULL));
  OK(attnscope_sender_init(&sender, count_bytes, &sent));
  FAILS(NULL, attnscope_send_description(&sender, NULL, "model", 1, HEADS, N, false));
  FAILS(INVALID, attnscope_send_token(&sender, 0, 0, "\xff"));
  FAILS(SHAPE, attnscope_send_tensor_f32(&sender, "k", shape, 3, 1, k[0][0], KV * N * D));
  CHECK(sent == 0);
  OK(attnscope_send_description(&sender, "board", "model", 1, HEADS, N, false));
  OK(attnscope_send_begin(&sender, N));
  OK(attnscope_send_token(&sender, 0, 0, "first"));
  OK(attnscope_send_row(&sender, 0, 0, 0, q[0][0], D));
  OK(attnscope_send_tensor_f32(&sender, "k", shape, 3, 0, k[0][0], KV * N * D));
  OK(attnscope_send_tensor_f16(&sender, "v", shape, 3, 0, v16[0][0], KV * N * D));
  OK(attnscope_send_timing(&sender, N, 1000));
  OK(attnscope_send_end(&sender, N));
  CHECK(sent > sizeof k + sizeof v16);
  OK(attnscope_sender_init(&sender, count_bytes, NULL));
  FAILS(PORT, attnscope_send_end(&sender, N));
}

static void test_linear(void) {
  static float w[WIDTH][WIDTH], b[WIDTH], x[N][WIDTH], y[N][WIDTH];
  static attnscope_f16 w16[WIDTH][WIDTH];
  fill(w, sizeof w), fill(b, sizeof b), fill(x, sizeof x);
  OK(attnscope_narrow(w[0], w16[0], WIDTH * WIDTH));
  attnscope_linear linear = {w, sizeof w, ATTNSCOPE_F32, WIDTH, WIDTH, b, sizeof b};
  const attnscope_linear halves = {w16, sizeof w16, ATTNSCOPE_F16, WIDTH, WIDTH, NULL, 0};
  const attnscope_tensor input = ATTNSCOPE_TENSOR(x, 1, N, WIDTH);
  const attnscope_output output = ATTNSCOPE_OUTPUT(y, 1, N, WIDTH);
  const attnscope_output onto_weights = ATTNSCOPE_OUTPUT(w, 1, N, WIDTH);

  float product = 0;
  OK(attnscope_dot_f32(w[3], x[2], WIDTH, &product));
  OK(attnscope_linear_apply(&linear, &input, &output));
  CHECK(near(y[2][3], product + b[3]));
  OK(attnscope_linear_apply(&halves, &input, &output));
  CHECK(near(y[2][3], product));

  FAILS(OVERLAP, attnscope_linear_apply(&linear, &input, &onto_weights));
  linear.inputs -= 1;
  FAILS(SHAPE, attnscope_linear_apply(&linear, &input, &output));
  linear.bias_size -= 1;
  FAILS(TOO_SMALL, attnscope_linear_apply(&linear, &input, &output));
  linear.weights = NULL;
  FAILS(NULL, attnscope_linear_apply(&linear, &input, &output));
  linear.dtype = ATTNSCOPE_I8;
  FAILS(DTYPE, attnscope_linear_apply(&linear, &input, &output));
}

int main(void) {
  fill(q, sizeof q), fill(k, sizeof k), fill(v, sizeof v);
  OK(attnscope_narrow(k[0][0], k16[0][0], KV * N * D));
  OK(attnscope_narrow(v[0][0], v16[0][0], KV * N * D));
  test_attention();
  test_masks_and_options();
  test_bad_buffers();
  test_primitives();
  test_sizes();
  test_cache(ATTNSCOPE_F32);
  test_cache(ATTNSCOPE_F16);
  test_sender();
  test_linear();
  return verdict();
}
