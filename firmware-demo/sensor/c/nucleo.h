/* A Nucleo-F4 on its 16 MHz reset clock, sending on USART2 (PA2), which leads to the ST-LINK. */

#ifndef NUCLEO_H
#define NUCLEO_H

#include <stdint.h>

void nucleo_send(uint8_t byte);
void nucleo_wait(uint32_t seconds);

#endif
