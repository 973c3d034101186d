/* Someone's own firmware, which attends by hand and sends its stages to `attnscope live --expect`. */

#include "attnscope.h"
#include "board.h"

static bool write_serial(void *context, const uint8_t *bytes, size_t size) {
  (void)context;
  for (size_t i = 0; i < size; i++) board_send(bytes[i]);
  return true;
}

int main(void) {
  /* With equal scores, each row of the output is the mean of the values so far. */
  static float zeros[2][2], v[2][2] = {{2, 10}, {4, 30}}, out[2][2], scratch[ATTNSCOPE_SCRATCH_LEN(2, 2)];
  const attnscope_tensor same = ATTNSCOPE_TENSOR(zeros, 1, 2, 2), values = ATTNSCOPE_TENSOR(v, 1, 2, 2);
  const attnscope_output output = ATTNSCOPE_OUTPUT(out, 1, 2, 2);
  const attnscope_options causal = {.flags = ATTNSCOPE_CAUSAL};
  const uint16_t shape[] = {2, 2};
  const float weights[2][2] = {{1, 0}, {0.5f, 0.5f}};
  attnscope_sender sender;

  board_start();
  attnscope_attend_f32(&same, &same, &values, &causal, &output, scratch, sizeof scratch);
  attnscope_sender_init(&sender, write_serial, NULL);
  attnscope_send_description(&sender, "my board", "mean", 1, 1, 2, true);
  attnscope_send_begin(&sender, 2);
  for (uint16_t query = 0; query < 2; query++) attnscope_send_row(&sender, 0, 0, query, weights[query], 2);
  attnscope_send_tensor_f32(&sender, "output", shape, 2, 0, out[0], 4);
  attnscope_send_end(&sender, 2);
  for (;;) __asm__ volatile("wfi");
}
