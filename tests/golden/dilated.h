/* dilated.h: written by kilonet 0.1.0, model 07d05be6, optimized for speed.
 *
 * A 16-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_dilated_H
#define KILONET_dilated_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DILATED_MODEL_HASH 0x07d05be6UL
#define DILATED_INPUTS 2
#define DILATED_WINDOW 48 /* samples, each of DILATED_INPUTS readings */
#define DILATED_HOP 16
#define DILATED_WAIT (-2)
#define DILATED_OUTPUTS 3
#define DILATED_CLASSES 3
/* Returned where a reading is NaN, infinite or outside the range that gets an answer, and for a
 * window that is far stronger than any in training. */
#define DILATED_UNKNOWN (-1)

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum dilated_input {
    /* x[0]: ch0. Trained on -1.252857 to 1.303523; answers from -5.154541 to 5.138184. */
    DILATED_INPUT_CH0,
    /* x[1]: ch1. Trained on -1.422163 to 1.413329; answers from -5.675293 to 5.700439. */
    DILATED_INPUT_CH1
};

enum dilated_class {
    DILATED_CLASS_A, /* 0: a */
    DILATED_CLASS_B, /* 1: b */
    DILATED_CLASS_C /* 2: c */
};

/* A class's name in UTF-8, or "unknown". */
const char *dilated_label(int class_index);

/* The class of x, or DILATED_UNKNOWN. */
int dilated_classify(const float *x);

/* Fills y with DILATED_OUTPUTS logits and returns 0, or with NaN and returns DILATED_UNKNOWN. */
int dilated_forward(const float *x, float *y);

/* The same, with DILATED_CLASSES probabilities. */
int dilated_probabilities(const float *x, float *p);

/* The _int functions use no floating point. They take round(reading * scale). */
#define DILATED_SCALE_X_CH0 4096L
#define DILATED_SCALE_X_CH1 4096L
#define DILATED_SCALE_Y 3.72860537e+05f

int dilated_classify_int(const int16_t *x);

/* Fills y with round(output * scale) and returns 0, or with INT32_MIN and returns DILATED_UNKNOWN. */
int dilated_forward_int(const int16_t *x, int32_t *y);

typedef struct dilated_stream {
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
} dilated_stream;

void dilated_stream_init(dilated_stream *s);

/* Takes one sample. Once the window is full, and then every DILATED_HOP samples, it answers as
 * dilated_classify does. In between it returns DILATED_WAIT. */
int dilated_stream_push(dilated_stream *s, const float *sample);

/* The same with no floating point. */
int dilated_stream_push_int(dilated_stream *s, const int16_t *sample);

/* Pushes `count` samples, but stops after one that gets an answer, and returns that answer or
 * DILATED_WAIT. Sets `taken` to how many it pushed. Call it again with the rest. */
int dilated_stream_push_block_int(dilated_stream *s, const int16_t *samples, int count, int *taken);

/* The class that has fired since the last call, or DILATED_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int dilated_stream_event(dilated_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or DILATED_UNKNOWN. */
int dilated_stream_state(const dilated_stream *s);

/* The rule for both, as dilated_stream_init sets it. */
#define DILATED_DEBOUNCE_AGREE 2 /* windows in a row that make a class the steady answer */
#define DILATED_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define DILATED_DEBOUNCE_RELEASE 2 /* windows in a row without that class that end it */
#define DILATED_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void dilated_stream_set_debounce(dilated_stream *s, int agree, int sure, int release, int rest);

/* What dilated_probabilities and dilated_forward give for the latest window. */
int dilated_stream_probabilities(const dilated_stream *s, float *p);
int dilated_stream_outputs(const dilated_stream *s, float *y);
int dilated_stream_outputs_int(const dilated_stream *s, int32_t *y);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define DILATED_ASM_STACK_BYTES 64

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int dilated_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
