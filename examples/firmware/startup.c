/* The vector table, and what must happen before main. */
#include <stdint.h>

#include "uart.h"

#define AIRCR (*(volatile uint32_t *)0xE000ED0Cu)
#define AIRCR_RESET_CHIP 0x05FA0004u
#define CPACR (*(volatile uint32_t *)0xE000ED88u)
#define CPACR_FPU_ON (0xFu << 20)

/* From the linker script. */
extern uint32_t stack_top[], data_in_flash[], data_start[], data_end[], bss_start[], bss_end[];

int main(void);

static void reset_chip(void)
{
    AIRCR = AIRCR_RESET_CHIP;
    for (;;) {}
}

void on_reset(void)
{
    const uint32_t *from = data_in_flash;

    /* The FPU starts switched off, and the first float instruction would fault. */
    CPACR |= CPACR_FPU_ON;
    __asm__ volatile("dsb\n\tisb" ::: "memory");

    for (uint32_t *to = data_start; to != data_end; to++) *to = *from++;
    for (uint32_t *to = bss_start; to != bss_end; to++) *to = 0;
    uart_start();
    main();
    reset_chip();
}

static void on_fault(void)
{
    uart_print("fault\r\n");
    reset_chip();
}

/* Nothing else is enabled, so every fault arrives as a hard fault. Extend this for interrupts. */
__attribute__((section(".vectors"), used)) static const struct {
    uint32_t *stack;
    void (*reset)(void), (*nmi)(void), (*hard_fault)(void);
} vectors = {stack_top, on_reset, on_fault, on_fault};
