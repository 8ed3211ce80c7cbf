/* window_alarms.h: written by kilonet 0.1.0, model a159f58d, optimized for speed.
 *
 * A 4-4-2 float32 network on windows that detects anomalies.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_window_alarms_H
#define KILONET_window_alarms_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WINDOW_ALARMS_MODEL_HASH 0xa159f58dUL
#define WINDOW_ALARMS_INPUTS 2
#define WINDOW_ALARMS_WINDOW 8 /* samples, each of WINDOW_ALARMS_INPUTS readings */
#define WINDOW_ALARMS_HOP 4
#define WINDOW_ALARMS_WAIT (-2)
#define WINDOW_ALARMS_OUTPUTS 1
#define WINDOW_ALARMS_CLASSES 2
/* Returned where a reading is NaN or infinite. One outside the stated range is an anomaly. */
#define WINDOW_ALARMS_UNKNOWN (-1)

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum window_alarms_input {
    /* x[0]: x. Trained on -1.221 to 1.223; scored from -4.887 to 4.894156. */
    WINDOW_ALARMS_INPUT_X,
    /* x[1]: y. Trained on -1.217 to 1.212; scored from -4.8605 to 4.860356. */
    WINDOW_ALARMS_INPUT_Y
};

enum window_alarms_class {
    WINDOW_ALARMS_CLASS_NORMAL, /* 0: normal */
    WINDOW_ALARMS_CLASS_ANOMALY /* 1: anomaly */
};

/* A class's name in UTF-8, or "unknown". */
const char *window_alarms_label(int class_index);

/* The class of x, or WINDOW_ALARMS_UNKNOWN. */
int window_alarms_classify(const float *x);

/* Sets y[0] to the score, which is above 0 for an anomaly, and returns 0. For a NaN or infinite
 * reading it sets NaN and returns WINDOW_ALARMS_UNKNOWN. */
int window_alarms_forward(const float *x, float *y);

/* The input that contributes most to the score, or WINDOW_ALARMS_UNKNOWN. */
int window_alarms_explain(const float *x);

typedef struct window_alarms_stream {
    float window[16];
    int count; /* of samples in the window; below zero while samples are being skipped */
    float score; /* of the latest window, as are the next two */
    int16_t culprit;
    int16_t confidence; /* percent; 0 if the answer was unknown */
    int16_t event; /* the class that has fired and not yet been asked for */
    int16_t event_confidence;
    int16_t state; /* the steady answer */
    int16_t vote; /* the latest window's */
    int16_t agreed; /* windows in a row with that vote */
    int16_t missed; /* windows in a row that differ from the steady answer */
    int16_t resting; /* windows until the next event may fire */
    int16_t agree; /* this and the next three are the rule */
    int16_t sure;
    int16_t release;
    int16_t rest;
} window_alarms_stream;

void window_alarms_stream_init(window_alarms_stream *s);

/* Takes one sample. Once the window is full, and then every WINDOW_ALARMS_HOP samples, it answers as
 * window_alarms_classify does. In between it returns WINDOW_ALARMS_WAIT. */
int window_alarms_stream_push(window_alarms_stream *s, const float *sample);

/* The class that has fired since the last call, or WINDOW_ALARMS_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int window_alarms_stream_event(window_alarms_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or WINDOW_ALARMS_UNKNOWN. */
int window_alarms_stream_state(const window_alarms_stream *s);

/* The rule for both, as window_alarms_stream_init sets it. */
#define WINDOW_ALARMS_DEBOUNCE_AGREE 2 /* windows in a row that make a class the steady answer */
#define WINDOW_ALARMS_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define WINDOW_ALARMS_DEBOUNCE_RELEASE 2 /* windows in a row without that class that end it */
#define WINDOW_ALARMS_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void window_alarms_stream_set_debounce(window_alarms_stream *s, int agree, int sure, int release, int rest);

/* What window_alarms_forward and window_alarms_explain give for the latest window: the score, and the channel
 * that is most to blame. Before the first window they return WINDOW_ALARMS_UNKNOWN. */
int window_alarms_stream_outputs(const window_alarms_stream *s, float *y);
int window_alarms_stream_explain(const window_alarms_stream *s);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define WINDOW_ALARMS_ASM_STACK_BYTES 0

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int window_alarms_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
