/* A program that only calls its network, and so holds just the code that the call needs. */

#include "network.h"

attnscope_status call(const float *window, float *output, float *work) {
  return network_run(window, output, work);
}
