/* A board port whose UART is standard input and output, so that the firmware can run under sanitizers. Each frame
 * takes it FRAME_TICKS cycles. */
#include <stdio.h>
#include <stdlib.h>

#include "board.h"

uint32_t board_start(void) { return 100000000; }
void board_send(uint8_t byte) { putchar(byte); }
void board_restart_timer(void) {}
uint32_t board_ticks(void) { return FRAME_TICKS; }
int board_counts_cycles(void) { return 1; }
void stack_paint(void) {}
uint32_t stack_used(void) { return 400; }

uint8_t board_receive(void)
{
    fflush(stdout);
    const int byte = getchar();
    if (byte == EOF)
        exit(0);
    return (uint8_t)byte;
}
