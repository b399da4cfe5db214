/* As much of an STM32F405's port as QEMU needs. */
#include "board.h"

#define USART_SR REGISTER(0x40011000)
#define USART_DR REGISTER(0x40011004)
#define USART_CR1 REGISTER(0x4001100C)

uint32_t board_start(void)
{
    USART_CR1 = 1u << 13 | 3u << 2;
    return 168000000;
}

uint8_t board_receive(void)
{
    while (!(USART_SR & 1u << 5)) {}
    return (uint8_t)USART_DR;
}

void board_send(uint8_t byte)
{
    while (!(USART_SR & 1u << 7)) {}
    USART_DR = byte;
}
