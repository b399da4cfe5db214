/* What a board port supplies. boards/mps.c is the shortest example. */
#ifndef LRAC_BOARD_H
#define LRAC_BOARD_H

#include <stdint.h>

/* Sets up the clock, and the UART at 115200 baud, 8N1. Returns the core's clock in Hz. */
uint32_t board_start(void);

/* Both wait. Nothing needs to be received while the firmware computes or sends. */
uint8_t board_receive(void);
void board_send(uint8_t byte);

/* The timer counts the core's clock. cortex_m.c supplies these from SysTick, unless the port defines its own. */
void board_restart_timer(void);
uint32_t board_ticks(void);
int board_counts_cycles(void); /* Not on an emulator, whose ticks say nothing of silicon. */

/* The rest is cortex_m.c's. A port calls this if its core has caches. */
void cortex_m_enable_caches(void);

/* Fills the stack below the caller with a pattern; then, how many bytes of that have been written over. */
void stack_paint(void);
uint32_t stack_used(void);

#define REGISTER(address) (*(volatile uint32_t *)(address))

#endif
