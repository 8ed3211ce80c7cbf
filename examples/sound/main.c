/* Listens for whistles. A table stands in for the microphone and its DMA, which QEMU lacks. */
#include "uart.h"
#include "whistle.h"

#include "microphone.h"

#define BLOCK 320

static whistle_stream stream;

static void on_block(const int16_t *block)
{
    for (int at = 0, taken; at < BLOCK; at += taken) {
        const int event = whistle_stream_push_block_int(&stream, &block[at], BLOCK - at, &taken);
        if (event != WHISTLE_WAIT) { /* a class, or WHISTLE_UNKNOWN */
            uart_print(whistle_label(event));
            uart_print("\r\n");
        }
    }
}

int main(void)
{
    if (whistle_self_test() != 0) {
        uart_print("self-test FAILED\r\n");
        return 1;
    }
    uart_print("self-test passed\r\n");
    whistle_stream_init(&stream);
    for (unsigned at = 0; at + BLOCK <= sizeof microphone / sizeof *microphone; at += BLOCK) {
        on_block(&microphone[at]);
    }
    return 0;
}
