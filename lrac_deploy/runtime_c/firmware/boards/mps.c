/* Arm's MPS2 and MPS3 boards, as QEMU models them. The profile defines UART_BASE and CLOCK_HZ. */
#include "board.h"

#define UART_DATA REGISTER(UART_BASE)
#define UART_STATE REGISTER(UART_BASE + 0x04)
#define UART_CONTROL REGISTER(UART_BASE + 0x08)
#define UART_DIVIDER REGISTER(UART_BASE + 0x10)

uint32_t board_start(void)
{
#ifdef __ARM_FEATURE_MVE
    cortex_m_enable_caches();
#endif
    UART_DIVIDER = CLOCK_HZ / 115200;
    UART_CONTROL = 3; /* Send and receive. */
    (void)UART_DATA;  /* QEMU holds back what came early until this is read. */
    return CLOCK_HZ;
}

uint8_t board_receive(void)
{
    while (!(UART_STATE & 2)) {}
    return (uint8_t)UART_DATA;
}

void board_send(uint8_t byte)
{
    while (UART_STATE & 1) {}
    UART_DATA = byte;
}
