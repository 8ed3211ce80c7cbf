/* convolutions.h: written by kilonet 0.1.0, model 300234e2, optimized for speed.
 *
 * A 8-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_convolutions_H
#define KILONET_convolutions_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CONVOLUTIONS_MODEL_HASH 0x300234e2UL
#define CONVOLUTIONS_INPUTS 2
#define CONVOLUTIONS_WINDOW 32 /* samples, each of CONVOLUTIONS_INPUTS readings */
#define CONVOLUTIONS_HOP 8
#define CONVOLUTIONS_WAIT (-2)
#define CONVOLUTIONS_OUTPUTS 3
#define CONVOLUTIONS_CLASSES 3
/* Returned where a reading is NaN, infinite or outside the range that gets an answer, and for a
 * window that is far stronger than any in training. */
#define CONVOLUTIONS_UNKNOWN (-1)
/* It is also the answer for a window unlike all of training: one whose strangeness is over this. */
#define CONVOLUTIONS_FAMILIAR 100
#define CONVOLUTIONS_BROKEN (-1) /* in place of a strangeness */

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum convolutions_input {
    /* x[0]: ch0. Trained on -1.348428 to 1.30343; answers from -5.326172 to 5.298584. */
    CONVOLUTIONS_INPUT_CH0,
    /* x[1]: ch1. Trained on -1.366056 to 1.33487; answers from -5.41748 to 5.432129. */
    CONVOLUTIONS_INPUT_CH1
};

enum convolutions_class {
    CONVOLUTIONS_CLASS_A, /* 0: a */
    CONVOLUTIONS_CLASS_B, /* 1: b */
    CONVOLUTIONS_CLASS_C /* 2: c */
};

/* A class's name in UTF-8, or "unknown". */
const char *convolutions_label(int class_index);

/* The class of x, or CONVOLUTIONS_UNKNOWN. */
int convolutions_classify(const float *x);

/* Fills y with CONVOLUTIONS_OUTPUTS logits and returns 0, or with NaN and returns CONVOLUTIONS_UNKNOWN. */
int convolutions_forward(const float *x, float *y);

/* The same, with CONVOLUTIONS_CLASSES probabilities. */
int convolutions_probabilities(const float *x, float *p);

/* Says why an answer is unknown. Returns CONVOLUTIONS_BROKEN for a bad reading, or else how strange x
 * is, from 0 to 30000. Fills y with the logits even if x is too strange, or with NaN if it has none. */
int convolutions_examine(const float *x, float *y);
int convolutions_examine_int(const int16_t *x, int32_t *y);

/* The _int functions use no floating point. They take round(reading * scale). */
#define CONVOLUTIONS_SCALE_X_CH0 4096L
#define CONVOLUTIONS_SCALE_X_CH1 4096L
#define CONVOLUTIONS_SCALE_Y 8.18358850e+05f

int convolutions_classify_int(const int16_t *x);

/* Fills y with round(output * scale) and returns 0, or with INT32_MIN and returns CONVOLUTIONS_UNKNOWN. */
int convolutions_forward_int(const int16_t *x, int32_t *y);

typedef struct convolutions_stream {
    int16_t window[64];
    int count; /* of samples in the window; below zero while samples are being skipped */
    int unreadable; /* pushes until a float that int16 cannot hold has left the window */
    int32_t logits[3]; /* of the latest window, as are the next two */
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
} convolutions_stream;

void convolutions_stream_init(convolutions_stream *s);

/* Takes one sample. Once the window is full, and then every CONVOLUTIONS_HOP samples, it answers as
 * convolutions_classify does. In between it returns CONVOLUTIONS_WAIT. */
int convolutions_stream_push(convolutions_stream *s, const float *sample);

/* The same with no floating point. */
int convolutions_stream_push_int(convolutions_stream *s, const int16_t *sample);

/* Pushes `count` samples, but stops after one that gets an answer, and returns that answer or
 * CONVOLUTIONS_WAIT. Sets `taken` to how many it pushed. Call it again with the rest. */
int convolutions_stream_push_block_int(convolutions_stream *s, const int16_t *samples, int count, int *taken);

/* The class that has fired since the last call, or CONVOLUTIONS_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int convolutions_stream_event(convolutions_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or CONVOLUTIONS_UNKNOWN. */
int convolutions_stream_state(const convolutions_stream *s);

/* The rule for both, as convolutions_stream_init sets it. */
#define CONVOLUTIONS_DEBOUNCE_AGREE 2 /* windows in a row that make a class the steady answer */
#define CONVOLUTIONS_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define CONVOLUTIONS_DEBOUNCE_RELEASE 2 /* windows in a row without that class that end it */
#define CONVOLUTIONS_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void convolutions_stream_set_debounce(convolutions_stream *s, int agree, int sure, int release, int rest);

/* What convolutions_probabilities and convolutions_forward give for the latest window. */
int convolutions_stream_probabilities(const convolutions_stream *s, float *p);
int convolutions_stream_outputs(const convolutions_stream *s, float *y);
int convolutions_stream_outputs_int(const convolutions_stream *s, int32_t *y);

/* Right after a push that answered: what convolutions_examine returns for that window. */
int convolutions_stream_strangeness(const convolutions_stream *s);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define CONVOLUTIONS_ASM_STACK_BYTES 64

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int convolutions_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
