/* Runs a PyTorch attention layer on one window of a synthetic accelerometer signal, and sends every
 * stage to `attnscope live`. */

#include "attention.h"
#include "nucleo.h"

static float work[ATTENTION_WORK_LEN];
static float result[ATTENTION_FRAMES][ATTENTION_WIDTH];

static bool write_serial(void *context, const uint8_t *bytes, size_t size) {
  (void)context;
  for (size_t i = 0; i < size; i++) nucleo_send(bytes[i]);
  return true;
}

static attnscope_status send_window(attnscope_sender *sender) {
  const attnscope_tensor input =
      ATTNSCOPE_TENSOR(attention_input, 1, ATTENTION_FRAMES, ATTENTION_WIDTH);
  const attnscope_output output = ATTNSCOPE_OUTPUT(result, 1, ATTENTION_FRAMES, ATTENTION_WIDTH);

  attnscope_status status = attnscope_send_description(
      sender, "Nucleo-F4 (C)", "tap finder", 1, ATTENTION_HEADS, ATTENTION_FRAMES, ATTENTION_CAUSAL);
  if (!status) status = attnscope_send_begin(sender, ATTENTION_FRAMES);
  /* Firmware that is done with checking calls attnscope_layer_run, without the sender. */
  if (!status) {
    status = attnscope_send_layer_run(sender, &attention_layer, &input, NULL, &output, work, sizeof work);
  }
  return status ? status : attnscope_send_end(sender, ATTENTION_FRAMES);
}

int main(void) {
  attnscope_sender sender;
  attnscope_status status = attnscope_sender_init(&sender, write_serial, NULL);
  while (!status) {
    status = send_window(&sender);
    nucleo_wait(2);
  }
  for (const char *text = attnscope_status_text(status); *text; text++) nucleo_send((uint8_t)*text);
  return 1;
}
