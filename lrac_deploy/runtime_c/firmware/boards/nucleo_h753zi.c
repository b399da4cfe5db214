/* ST's NUCLEO-H753ZI: 400 MHz from the internal oscillator, and USART3 (PD8, PD9), which is the ST-LINK's serial
 * port. It has run only on Renode's model, which does not prove the clocks or the pins. */
#include "board.h"

#define FLASH_ACR REGISTER(0x52002000)
#define PWR_CR3 REGISTER(0x5802480C)
#define PWR_D3CR REGISTER(0x58024818)
#define RCC_CR REGISTER(0x58024400)
#define RCC_CFGR REGISTER(0x58024410)
#define RCC_D1CFGR REGISTER(0x58024418)
#define RCC_D2CFGR REGISTER(0x5802441C)
#define RCC_D3CFGR REGISTER(0x58024420)
#define RCC_PLLCKSELR REGISTER(0x58024428)
#define RCC_PLLCFGR REGISTER(0x5802442C)
#define RCC_PLL1DIVR REGISTER(0x58024430)
#define RCC_D2CCIP2R REGISTER(0x58024454)
#define RCC_AHB4ENR REGISTER(0x580244E0)
#define RCC_APB1LENR REGISTER(0x580244E8)
#define GPIOD_MODER REGISTER(0x58020C00)
#define GPIOD_AFRH REGISTER(0x58020C24)
#define USART_CR1 REGISTER(0x40004800)
#define USART_CR2 REGISTER(0x40004804)
#define USART_CR3 REGISTER(0x40004808)
#define USART_BRR REGISTER(0x4000480C)
#define USART_ISR REGISTER(0x4000481C)
#define USART_RDR REGISTER(0x40004824)
#define USART_TDR REGISTER(0x40004828)

#define PLL_ON (1u << 24)
#define PLL_READY (1u << 25)
#define CORE_HZ 400000000
#define BUS_HZ (CORE_HZ / 4)

static void select_clock(uint32_t source)
{
    RCC_CFGR = (RCC_CFGR & ~7u) | source;
    while ((RCC_CFGR >> 3 & 7) != source) {}
}

static void start_clock(void)
{
    select_clock(0); /* The ROM bootloader leaves the PLL running. */
    RCC_CR &= ~(PLL_ON | 3u << 3);
    while (RCC_CR & PLL_READY) {}

    PWR_CR3 = (PWR_CR3 & ~7u) | 2; /* The LDO supplies the core, at voltage scale 1. */
    PWR_D3CR |= 3u << 14;
    while (!(PWR_D3CR & 1u << 13)) {}
    FLASH_ACR = 2u << 4 | 2;

    RCC_PLLCKSELR = 8u << 4;                                    /* 64 MHz / 8 */
    RCC_PLL1DIVR = 1u << 24 | 1u << 16 | 1u << 9 | (100 - 1);   /* x 100 / 2 */
    RCC_PLLCFGR = 1u << 16 | 3u << 2;                           /* Output P, from an input of 8 to 16 MHz. */
    RCC_CR |= PLL_ON;
    while (!(RCC_CR & PLL_READY)) {}

    RCC_D1CFGR = 4u << 4 | 8; /* AHB at half the core's clock, and each APB at half of that. */
    RCC_D2CFGR = 4u << 8 | 4u << 4;
    RCC_D3CFGR = 4u << 4;
    select_clock(3);
}

uint32_t board_start(void)
{
    start_clock();
    cortex_m_enable_caches();

    RCC_D2CCIP2R &= ~7u;
    RCC_AHB4ENR |= 1u << 3;
    RCC_APB1LENR |= 1u << 18;
    (void)RCC_APB1LENR; /* Gives the clocks time to arrive. */
    GPIOD_AFRH = (GPIOD_AFRH & ~0xFFu) | 0x77;
    GPIOD_MODER = (GPIOD_MODER & ~(0xFu << 16)) | 0xAu << 16;

    USART_CR1 = 0;
    USART_CR2 = 0;
    USART_CR3 = 1u << 12; /* An overrun does not stop the receiver. */
    USART_BRR = BUS_HZ / 115200;
    USART_CR1 = 1u << 3 | 1u << 2 | 1; /* Send, receive, on. */
    return CORE_HZ;
}

uint8_t board_receive(void)
{
    while (!(USART_ISR & 1u << 5)) {}
    return (uint8_t)USART_RDR;
}

void board_send(uint8_t byte)
{
    while (!(USART_ISR & 1u << 7)) {}
    USART_TDR = byte;
}
