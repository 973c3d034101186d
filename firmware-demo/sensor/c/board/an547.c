/* Arm's MPS3 with the AN547 image, a Cortex-M55, sending on UART0. */

#include "board.h"

#define UART0_DATA REGISTER(0x59303000)
#define UART0_STATE REGISTER(0x59303004)
#define UART0_CTRL REGISTER(0x59303008)
#define UART0_BAUDDIV REGISTER(0x59303010)

void board_start(void) {
  UART0_BAUDDIV = 25000000 / 115200;
  UART0_CTRL = 1; /* Transmit. */
}

void board_send(uint8_t byte) {
  UART0_DATA = byte;
  while (UART0_STATE & 1) {} /* The buffer is full. */
}
