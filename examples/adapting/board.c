#include "board.h"

static enum condition condition;
static float across, along;

void set_condition(enum condition next)
{
    condition = next;
    across = 1.0f; /* or the sway would depend on the moment of the change */
    along = 0.0f;
}

/* From -1 to 1. */
static float noise(void)
{
    static uint32_t seed = 1u;
    seed = seed * 1664525u + 1013904223u;
    return (float)(seed >> 8) / 8388608.0f - 1.0f;
}

/* A large fan, which shakes 10 to 40 times as much as the one that the model was trained on. */
void read_sensor(float *sample)
{
    const float turn = condition == SLOW ? 0.5f : 1.1f; /* about the radians in one sample */
    const float sway = condition == SLOW ? 0.2f : 0.8f;
    across -= turn * along;
    along += turn * across;
    sample[0] = sway * (across + 0.3f * noise());
    sample[1] = sway * (along + (condition == RATTLING ? 1.0f : 0.3f) * noise());
    sample[2] = sway * 0.3f * noise() + 1.0f;
}

/* ARM's semihosting: a call to the debugger, which here is QEMU. */
enum { SYS_OPEN = 1, SYS_CLOSE = 2, SYS_WRITE = 5, WRITE_BINARY = 5 };

static uint32_t call_host(uint32_t operation, const uint32_t *arguments)
{
    register uint32_t r0 __asm__("r0") = operation;
    register const uint32_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

/* run.sh loads this file into the sector. A real board would erase and program it. */
void save_to_flash(const void *bytes, uint32_t count)
{
    static const char path[] = "sector.bin";
    const uint32_t file = call_host(SYS_OPEN, (uint32_t[]){(uint32_t)path, WRITE_BINARY, sizeof path - 1});
    call_host(SYS_WRITE, (uint32_t[]){file, (uint32_t)bytes, count});
    call_host(SYS_CLOSE, &file);
}
