/* What every Cortex-M has in common: its vectors, its start, SysTick and the stack. */
#include <stddef.h>

#include "board.h"

#define SYST_CSR REGISTER(0xE000E010)
#define SYST_RVR REGISTER(0xE000E014)
#define SYST_CVR REGISTER(0xE000E018)
#define NVIC_ICER(n) REGISTER(0xE000E180 + 4 * (n))
#define VTOR REGISTER(0xE000ED08)
#define CCR REGISTER(0xE000ED14)
#define CCSIDR REGISTER(0xE000ED80)
#define CSSELR REGISTER(0xE000ED84)
#define CPACR REGISTER(0xE000ED88)
#define DEMCR REGISTER(0xE000EDFC)
#define ICIALLU REGISTER(0xE000EF50)
#define DCISW REGISTER(0xE000EF60)
#define DWT_CTRL REGISTER(0xE0001000)
#define DWT_CYCCNT REGISTER(0xE0001004)
#define DWT_LAR REGISTER(0xE0001FB0)

#define DATA_CACHE (1u << 16)
#define INSTRUCTION_CACHE (1u << 17)
#define LOOP_CACHE (1u << 19)
#define TICK_MASK 0xFFFFFFu

#define WEAK __attribute__((weak))
#define BARRIER() __asm__ volatile("dsb\n isb" ::: "memory")

extern uint32_t data_image[], data_start[], data_end[], bss_start[], bss_end[], stack_bottom[], stack_top[];

int main(void);
void reset(void);

static volatile uint32_t wraps;
uint32_t *painted_top;

static void count_wrap(void)
{
    wraps++;
}

/* The host looks for these words. */
static void fault(void)
{
    for (;;) {
        board_receive();
        for (const char *text = "lrac: fault\r\n"; *text; text++)
            board_send((uint8_t)*text);
    }
}

typedef struct {
    uint32_t *stack;
    void (*handlers[15])(void);
} vector_table;

__attribute__((section(".vectors"))) static const vector_table vectors = {
    stack_top, {reset, fault, fault, fault, fault, fault, fault, 0, 0, 0, fault, fault, 0, fault, count_wrap}};

/* Kept only for an emulated core that starts somewhere other than the flash. */
__attribute__((section(".boot"))) const vector_table boot_vectors = {stack_top, {reset}};

/* A bootloader may have run first, so nothing is taken to be as after a reset. */
void reset(void)
{
    SYST_CSR = 0;
    for (uint32_t n = 0; n < 8; n++)
        NVIC_ICER(n) = ~0u;
    VTOR = (uint32_t)&vectors;
    CPACR |= 0xFu << 20; /* The FPU's registers, which Helium shares. */
    BARRIER();
    for (volatile uint32_t *to = data_start, *from = data_image; to < data_end;)
        *to++ = *from++;
    for (volatile uint32_t *to = bss_start; to < bss_end;)
        *to++ = 0;
    __asm__ volatile("msr basepri, %0\n cpsie i" ::"r"(0) : "memory");
    main();
}

void cortex_m_enable_caches(void)
{
    if (!(CCR & DATA_CACHE)) {
        CSSELR = 0;
        BARRIER();
        const uint32_t sets = CCSIDR >> 13 & 0x7FFF, ways = CCSIDR >> 3 & 3;
        for (uint32_t set = 0; set <= sets; set++)
            for (uint32_t way = 0; way <= ways; way++)
                DCISW = way << 30 | set << 5;
    }
    ICIALLU = 0;
    BARRIER();
    CCR |= DATA_CACHE | INSTRUCTION_CACHE;
#ifdef __ARM_FEATURE_MVE
    CCR |= LOOP_CACHE;
#endif
    BARRIER();
}

WEAK void board_restart_timer(void)
{
    SYST_CSR = 0;
    SYST_RVR = TICK_MASK;
    SYST_CVR = 0;
    wraps = 0;
    SYST_CSR = 7; /* The core's clock, with the interrupt. */
}

WEAK uint32_t board_ticks(void)
{
    uint32_t high, low;
    do {
        high = wraps;
        low = -SYST_CVR & TICK_MASK;
        BARRIER();
    } while (high != wraps);
    return high << 24 | low;
}

/* On silicon, and not on an emulator, the cycle counter moves a little between two readings. */
WEAK int board_counts_cycles(void)
{
    DEMCR |= 1u << 24;
    DWT_LAR = 0xC5ACCE55;
    DWT_CTRL |= 1;
    BARRIER();
    const uint32_t before = DWT_CYCCNT;
    return DWT_CYCCNT - before - 1 < 100;
}

/* In assembly, so that it has no frame of its own. */
__attribute__((naked)) void stack_paint(void)
{
    __asm__("ldr r0, =painted_top\n mov r1, sp\n str r1, [r0]\n"
            "ldr r0, =stack_bottom\n ldr r2, =0xC0DEC0DE\n"
            "1: str r2, [r0], #4\n cmp r0, r1\n blo 1b\n"
            "bx lr\n .ltorg");
}

uint32_t stack_used(void)
{
    const volatile uint32_t *word = stack_bottom;
    while (word < painted_top && *word == 0xC0DEC0DE)
        word++;
    return 4 * (uint32_t)(painted_top - word);
}

/* Compilers call these even with no C library. Volatile, or the loops would become calls to themselves. */
WEAK void *memmove(void *to, const void *from, size_t count)
{
    volatile uint8_t *bytes = to;
    for (size_t done = 0; done < count; done++) {
        const size_t i = (uintptr_t)to < (uintptr_t)from ? done : count - 1 - done;
        bytes[i] = ((const uint8_t *)from)[i];
    }
    return to;
}

WEAK void *memcpy(void *to, const void *from, size_t count)
{
    return memmove(to, from, count);
}

WEAK void *memset(void *to, int value, size_t count)
{
    for (volatile uint8_t *bytes = to; count--;)
        *bytes++ = (uint8_t)value;
    return to;
}
