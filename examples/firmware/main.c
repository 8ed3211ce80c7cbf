/* Judges the pump from its readings. A table stands in for the sensors, which QEMU lacks. */
#include "pump.h"
#include "uart.h"

#define READING(flow, pressure) \
    {"flow " #flow ", pressure " #pressure ": ", {[PUMP_INPUT_FLOW] = flow, [PUMP_INPUT_PRESSURE] = pressure}}

static const struct {
    const char *text;
    float x[PUMP_INPUTS];
} readings[] = {
    READING(30.0, 3.0),
    READING(30.0, 2.4),
    READING(30.0, 1.7),
    READING(30.0, 65535), /* a broken wire */
};

int main(void)
{
    if (pump_self_test() != 0) {
        uart_print("self-test FAILED\r\n");
        return 1;
    }
    uart_print("self-test passed\r\n");
    for (unsigned i = 0; i < sizeof readings / sizeof *readings; i++) {
        uart_print(readings[i].text);
        uart_print(pump_label(pump_classify(readings[i].x)));
        uart_print("\r\n");
    }
    return 0;
}
