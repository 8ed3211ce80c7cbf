/* A firmware loop around the fan model. Here the "sensor" is a log on standard input. */
#include <stdio.h>

#include "fan.h"

static int read_sensor(float *sample)
{
    return scanf("%*f,%f,%f,%f", &sample[FAN_INPUT_X_G], &sample[FAN_INPUT_Y_G], &sample[FAN_INPUT_Z_G]) == 3;
}

int main(void)
{
    static fan_stream stream;
    float sample[FAN_INPUTS];
    if (fan_self_test() != 0 || scanf("%*s") != 0) return 1; /* skips the log's header */
    fan_stream_init(&stream);
    while (read_sensor(sample)) {
        const int answer = fan_stream_push(&stream, sample);
        if (answer != FAN_WAIT) puts(fan_label(answer));
    }
    return 0;
}
