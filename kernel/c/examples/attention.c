/* Causal attention over three tokens: first all at once, then a token at a time through an f16
 * cache. The same file runs on a PC and on a Cortex-M4. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "attnscope.h"

enum { HEADS = 1, TOKENS = 3, DIM = 2 };

/* [head][token][dimension]. The last query matches the first key. */
static const float q[HEADS][TOKENS][DIM] = {{{0, 0}, {0, 0}, {8, 0}}};
static const float k[HEADS][TOKENS][DIM] = {{{2, 0}, {0, 2}, {-2, 0}}};
static const float v[HEADS][TOKENS][DIM] = {{{10, 0}, {0, 20}, {30, 30}}};

static float whole[HEADS][TOKENS][DIM];
static float scratch[ATTNSCOPE_SCRATCH_LEN(DIM, DIM)];
static attnscope_f16 cache_memory[ATTNSCOPE_CACHE_LEN(HEADS, TOKENS, DIM, DIM)];

static void check(attnscope_status status) {
  if (status != ATTNSCOPE_OK) {
    printf("attnscope: %s\n", attnscope_status_text(status));
    exit(1);
  }
}

static void attend_at_once(void) {
  const attnscope_tensor queries = ATTNSCOPE_TENSOR(q, HEADS, TOKENS, DIM);
  const attnscope_tensor keys = ATTNSCOPE_TENSOR(k, HEADS, TOKENS, DIM);
  const attnscope_tensor values = ATTNSCOPE_TENSOR(v, HEADS, TOKENS, DIM);
  const attnscope_output output = ATTNSCOPE_OUTPUT(whole, HEADS, TOKENS, DIM);
  const attnscope_options causal = {.flags = ATTNSCOPE_CAUSAL};

  check(attnscope_attend_f32(&queries, &keys, &values, &causal, &output, scratch, sizeof scratch));
}

static void attend_token_by_token(void) {
  attnscope_cache cache;
  check(attnscope_cache_init(&cache, ATTNSCOPE_F16, HEADS, TOKENS, DIM, DIM, cache_memory,
                             sizeof cache_memory));

  for (int token = 0; token < TOKENS; token++) {
    float out[DIM];
    const attnscope_tensor query = ATTNSCOPE_TENSOR(q[0][token], HEADS, 1, DIM);
    const attnscope_tensor key = ATTNSCOPE_TENSOR(k[0][token], HEADS, 1, DIM);
    const attnscope_tensor value = ATTNSCOPE_TENSOR(v[0][token], HEADS, 1, DIM);
    const attnscope_output output = ATTNSCOPE_OUTPUT(out, HEADS, 1, DIM);

    check(attnscope_cache_stream(&cache, &query, &key, &value, NULL, &output, scratch,
                                 sizeof scratch));
    printf("token %d: %ld %ld at once, %ld %ld through the cache\n", token,
           lroundf(whole[0][token][0]), lroundf(whole[0][token][1]), lroundf(out[0]),
           lroundf(out[1]));
  }
}

int main(void) {
  char backend[16];
  check(attnscope_backend_name(backend, sizeof backend));
  printf("back end: %s\n", backend);
  attend_at_once();
  attend_token_by_token();
  return 0;
}
