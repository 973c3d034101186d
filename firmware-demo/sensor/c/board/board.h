/* What main.c needs of a board. In firmware of your own, the SDK provides it. */

#ifndef BOARD_H
#define BOARD_H

#include <stdint.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* Starts the serial port, at 115,200 baud. */
void board_start(void);

/* Returns once the byte has left. */
void board_send(uint8_t byte);

#endif
