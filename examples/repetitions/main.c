/* Counts repetitions. A table stands in for the accelerometer, which QEMU lacks. */
#include "reps.h"
#include "uart.h"

#include "accelerometer.h"

static reps_stream stream;
static unsigned counts[REPS_CLASSES];

static void on_sample(float x, float y, float z)
{
    float sample[REPS_INPUTS];
    sample[REPS_INPUT_X_G] = x;
    sample[REPS_INPUT_Y_G] = y;
    sample[REPS_INPUT_Z_G] = z;
    const int event = reps_stream_push(&stream, sample);
    if (event >= 0) {
        counts[event]++;
    } else if (event == REPS_UNKNOWN) {
        uart_print("broken sample\r\n");
    }
}

static void print_number(unsigned number)
{
    if (number >= 10) print_number(number / 10);
    uart_put('0' + (int)(number % 10));
}

int main(void)
{
    if (reps_self_test() != 0) {
        uart_print("self-test FAILED\r\n");
        return 1;
    }
    uart_print("self-test passed\r\n");
    reps_stream_init(&stream);
    for (unsigned at = 0; at < sizeof accelerometer / sizeof *accelerometer; at++) {
        on_sample(accelerometer[at][0], accelerometer[at][1], accelerometer[at][2]);
    }
    for (int exercise = 0; exercise < REPS_CLASSES; exercise++) {
        uart_print(reps_label(exercise));
        uart_print(": ");
        print_number(counts[exercise]);
        uart_print("\r\n");
    }
    return 0;
}
