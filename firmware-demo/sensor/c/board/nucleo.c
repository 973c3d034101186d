/* A Nucleo-F4 on its 16 MHz reset clock, sending on USART2 (PA2), which leads to the ST-LINK. */

#include "board.h"

#define RCC_AHB1ENR REGISTER(0x40023830)
#define RCC_APB1ENR REGISTER(0x40023840)
#define GPIOA_MODER REGISTER(0x40020000)
#define GPIOA_AFRL REGISTER(0x40020020)
#define USART2_SR REGISTER(0x40004400)
#define USART2_DR REGISTER(0x40004404)
#define USART2_BRR REGISTER(0x40004408)
#define USART2_CR1 REGISTER(0x4000440c)

enum { HERTZ = 16000000, BAUD = 115200 };

void board_start(void) {
  RCC_AHB1ENR |= 1;        /* GPIOAEN */
  RCC_APB1ENR |= 1u << 17; /* USART2EN */
  (void)RCC_APB1ENR;       /* The read lets the clocks start. */
  GPIOA_AFRL |= 7u << 8;   /* PA2's alternate function 7 is USART2_TX, */
  GPIOA_MODER |= 2u << 4;  /* and the pin is given over to it. */
  USART2_BRR = (HERTZ + BAUD / 2) / BAUD;
  USART2_CR1 = 1u << 13 | 1u << 3; /* UE, TE */
}

void board_send(uint8_t byte) {
  USART2_DR = byte;
  while (!(USART2_SR & 1u << 6)) {} /* TC */
}
