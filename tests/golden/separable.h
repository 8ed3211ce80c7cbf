/* separable.h: written by kilonet 0.1.0, model eecc17d9, optimized for speed.
 *
 * A 24-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_separable_H
#define KILONET_separable_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SEPARABLE_MODEL_HASH 0xeecc17d9UL
#define SEPARABLE_INPUTS 3
#define SEPARABLE_WINDOW 32 /* samples, each of SEPARABLE_INPUTS readings */
#define SEPARABLE_HOP 16
#define SEPARABLE_WAIT (-2)
#define SEPARABLE_OUTPUTS 3
#define SEPARABLE_CLASSES 3
/* Returned where a reading is NaN, infinite or outside the range that gets an answer, and for a
 * window that is far stronger than any in training. */
#define SEPARABLE_UNKNOWN (-1)

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum separable_input {
    /* x[0]: ch0. Trained on -1.395672 to 1.366367; answers from -5.538818 to 5.529053. */
    SEPARABLE_INPUT_CH0,
    /* x[1]: ch1. Trained on -1.473223 to 1.254417; answers from -5.564697 to 5.554932. */
    SEPARABLE_INPUT_CH1,
    /* x[2]: ch2. Trained on -1.206912 to 1.349187; answers from -5.144287 to 5.18335. */
    SEPARABLE_INPUT_CH2
};

enum separable_class {
    SEPARABLE_CLASS_A, /* 0: a */
    SEPARABLE_CLASS_B, /* 1: b */
    SEPARABLE_CLASS_C /* 2: c */
};

/* A class's name in UTF-8, or "unknown". */
const char *separable_label(int class_index);

/* The class of x, or SEPARABLE_UNKNOWN. */
int separable_classify(const float *x);

/* Fills y with SEPARABLE_OUTPUTS logits and returns 0, or with NaN and returns SEPARABLE_UNKNOWN. */
int separable_forward(const float *x, float *y);

/* The same, with SEPARABLE_CLASSES probabilities. */
int separable_probabilities(const float *x, float *p);

/* The _int functions use no floating point. They take round(reading * scale). */
#define SEPARABLE_SCALE_X_CH0 4096L
#define SEPARABLE_SCALE_X_CH1 4096L
#define SEPARABLE_SCALE_X_CH2 4096L
#define SEPARABLE_SCALE_Y 8.24462540e+05f

int separable_classify_int(const int16_t *x);

/* Fills y with round(output * scale) and returns 0, or with INT32_MIN and returns SEPARABLE_UNKNOWN. */
int separable_forward_int(const int16_t *x, int32_t *y);

typedef struct separable_stream {
    int16_t window[96];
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
} separable_stream;

void separable_stream_init(separable_stream *s);

/* Takes one sample. Once the window is full, and then every SEPARABLE_HOP samples, it answers as
 * separable_classify does. In between it returns SEPARABLE_WAIT. */
int separable_stream_push(separable_stream *s, const float *sample);

/* The same with no floating point. */
int separable_stream_push_int(separable_stream *s, const int16_t *sample);

/* Pushes `count` samples, but stops after one that gets an answer, and returns that answer or
 * SEPARABLE_WAIT. Sets `taken` to how many it pushed. Call it again with the rest. */
int separable_stream_push_block_int(separable_stream *s, const int16_t *samples, int count, int *taken);

/* The class that has fired since the last call, or SEPARABLE_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int separable_stream_event(separable_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or SEPARABLE_UNKNOWN. */
int separable_stream_state(const separable_stream *s);

/* The rule for both, as separable_stream_init sets it. */
#define SEPARABLE_DEBOUNCE_AGREE 2 /* windows in a row that make a class the steady answer */
#define SEPARABLE_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define SEPARABLE_DEBOUNCE_RELEASE 2 /* windows in a row without that class that end it */
#define SEPARABLE_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void separable_stream_set_debounce(separable_stream *s, int agree, int sure, int release, int rest);

/* What separable_probabilities and separable_forward give for the latest window. */
int separable_stream_probabilities(const separable_stream *s, float *p);
int separable_stream_outputs(const separable_stream *s, float *y);
int separable_stream_outputs_int(const separable_stream *s, int32_t *y);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define SEPARABLE_ASM_STACK_BYTES 64

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int separable_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
