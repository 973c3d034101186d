/* Runs one network a window at a time and another a frame at a time, on the start of their examples,
 * and prints each class beside PyTorch's. */

#include "board/board.h"
/* The build writes these two with `attnscope convert`. */
#include "stream.h"
#include "window.h"

/* The stream's sensor gives ten frames a second, and its class is printed once a second. */
enum { FRAMES_A_LINE = 10 };

static void print(const char *text) {
  while (*text) board_send((uint8_t)*text++);
}

/* Prints some text, and then a number. */
static void print_number(const char *text, unsigned number) {
  print(text);
  if (number >= 10) print_number("", number / 10);
  board_send((uint8_t)('0' + number % 10));
}

static unsigned class_of(const float *scores, unsigned classes) {
  unsigned best = 0;
  for (unsigned i = 1; i < classes; i++) best = scores[i] > scores[best] ? i : best;
  return best;
}

static void report(const char *what, unsigned index, const float *scores, const float *pytorch,
                   unsigned classes) {
  print_number(what, index);
  print_number(": class ", class_of(scores, classes));
  print_number(", PyTorch ", class_of(pytorch, classes));
  print("\r\n");
}

static attnscope_status classify_windows(void) {
  static float work[WINDOW_WORK_LEN];
  for (unsigned i = 0; i < WINDOW_SAMPLES; i++) {
    window_output scores;
    attnscope_status status = window_run((const float *)window_sample_windows[i], scores, work);
    if (status) return status;
    report("window ", i, scores, window_sample_outputs[i], WINDOW_OUTPUTS);
  }
  return ATTNSCOPE_OK;
}

static attnscope_status follow_stream(void) {
  static float state[STREAM_STATE_LEN];
  stream_reset(state);
  for (unsigned i = 0; i < STREAM_SAMPLES; i++) {
    stream_output scores;
    attnscope_status status = stream_step(stream_sample_frames[i], scores, state);
    if (status) return status;
    if ((i + 1) % FRAMES_A_LINE == 0) report("frame ", i, scores, stream_sample_outputs[i], STREAM_OUTPUTS);
  }
  return ATTNSCOPE_OK;
}

int main(void) {
  board_start();
  attnscope_status status = classify_windows();
  if (!status) status = follow_stream();
  print(attnscope_status_text(status));
  print("\r\n");
  return status;
}
