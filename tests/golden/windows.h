/* windows.h: written by kilonet 0.1.0, model 4ec8ce9d, optimized for speed.
 *
 * A 5-4-2 int8 network on windows that predicts state.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_windows_H
#define KILONET_windows_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define WINDOWS_MODEL_HASH 0x4ec8ce9dUL
#define WINDOWS_INPUTS 2
#define WINDOWS_RATE_HZ 100.0f /* samples a second, as in training */
#define WINDOWS_WINDOW 20 /* samples, each of WINDOWS_INPUTS readings */
#define WINDOWS_HOP 10
#define WINDOWS_WAIT (-2)
#define WINDOWS_OUTPUTS 2
#define WINDOWS_CLASSES 2
/* Returned where a reading is NaN, infinite or outside the range that gets an answer. */
#define WINDOWS_UNKNOWN (-1)

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum windows_input {
    /* x[0]: x. Trained on -1.242 to 1.231; answers from -4.9515 to 4.940908. */
    WINDOWS_INPUT_X,
    /* x[1]: y. Trained on -1.219 to 1.271; answers from -5.009988 to 5.006. */
    WINDOWS_INPUT_Y
};

enum windows_class {
    WINDOWS_CLASS_FAST, /* 0: fast */
    WINDOWS_CLASS_SLOW /* 1: slow */
};

/* A class's name in UTF-8, or "unknown". */
const char *windows_label(int class_index);

/* The class of x, or WINDOWS_UNKNOWN. */
int windows_classify(const float *x);

/* Fills y with WINDOWS_OUTPUTS logits and returns 0, or with NaN and returns WINDOWS_UNKNOWN. */
int windows_forward(const float *x, float *y);

/* The same, with WINDOWS_CLASSES probabilities. */
int windows_probabilities(const float *x, float *p);

typedef struct windows_stream {
    float window[40];
    int count; /* of samples in the window; below zero while samples are being skipped */
    float logits[2]; /* of the latest window, as are the next two */
    int16_t strangeness;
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
} windows_stream;

void windows_stream_init(windows_stream *s);

/* Takes one sample. Once the window is full, and then every WINDOWS_HOP samples, it answers as
 * windows_classify does. In between it returns WINDOWS_WAIT. */
int windows_stream_push(windows_stream *s, const float *sample);

/* The class that has fired since the last call, or WINDOWS_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int windows_stream_event(windows_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or WINDOWS_UNKNOWN. */
int windows_stream_state(const windows_stream *s);

/* The rule for both, as windows_stream_init sets it. */
#define WINDOWS_DEBOUNCE_AGREE 2 /* windows in a row that make a class the steady answer */
#define WINDOWS_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define WINDOWS_DEBOUNCE_RELEASE 2 /* windows in a row without that class that end it */
#define WINDOWS_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void windows_stream_set_debounce(windows_stream *s, int agree, int sure, int release, int rest);

/* What windows_probabilities and windows_forward give for the latest window. */
int windows_stream_probabilities(const windows_stream *s, float *p);
int windows_stream_outputs(const windows_stream *s, float *y);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define WINDOWS_ASM_STACK_BYTES 52

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int windows_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
