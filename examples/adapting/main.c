/* At its first start, this firmware learns what is normal at its site. From then on, it watches. */
#include "board.h"
#include "fan.h"
#include "uart.h"

static fan_stream stream;

static void say(const char *what, const char *result)
{
    uart_print(what);
    uart_print(": ");
    uart_print(result);
    uart_print("\r\n");
}

/* Pushes samples until the stream answers. */
static int next_window(const fan_adaptation *a)
{
    float sample[FAN_INPUTS];
    int answer;
    do {
        read_sensor(sample);
        answer = fan_stream_push_adapted(&stream, a, sample);
    } while (answer == FAN_WAIT);
    return answer;
}

static void learn(fan_adaptation *a, enum condition condition, const char *name)
{
    set_condition(condition);
    fan_stream_init(&stream);
    do {
        next_window(a);
    } while (fan_stream_adapt(a, &stream) < 100); /* percent */
    say(name, "learnt");
}

static void watch(const fan_adaptation *a, enum condition condition, const char *name)
{
    static const char *const faults[FAN_INPUTS] = {
        [FAN_INPUT_X_G] = "anomaly on x", [FAN_INPUT_Y_G] = "anomaly on y", [FAN_INPUT_Z_G] = "anomaly on z"};
    set_condition(condition);
    fan_stream_init(&stream);
    for (int window = 0; window < 20; window++) next_window(a);
    const int state = fan_stream_state(&stream); /* the steady answer */
    const int culprit = fan_stream_explain(&stream);
    say(name, state == FAN_CLASS_ANOMALY && culprit >= 0 ? faults[culprit] : fan_label(state));
}

int main(void)
{
    static fan_adaptation fresh;
    const fan_adaptation *saved = SAVED_STATE; /* it can answer straight from flash */
    if (fan_self_test() != 0) {
        uart_print("self-test FAILED\r\n");
        return 1;
    }
    uart_print("self-test passed\r\n");
    if (fan_adaptation_is_valid(saved)) {
        say("state", "found");
        watch(saved, SLOW, "slow");
        watch(saved, FAST, "fast");
        watch(saved, RATTLING, "rattling");
    } else {
        say("state", "none");
        fan_adaptation_init(&fresh);
        learn(&fresh, SLOW, "slow");
        learn(&fresh, FAST, "fast");
        save_to_flash(&fresh, sizeof fresh);
        say("state", "saved");
    }
    return 0;
}
