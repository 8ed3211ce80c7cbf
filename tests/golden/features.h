/* features.h: written by kilonet 0.1.0, model c23f3154, optimized for speed.
 *
 * A 42-4-3 int8 network on windows that predicts class.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_features_H
#define KILONET_features_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FEATURES_MODEL_HASH 0xc23f3154UL
#define FEATURES_INPUTS 2
#define FEATURES_WINDOW 16 /* samples, each of FEATURES_INPUTS readings */
#define FEATURES_HOP 8
#define FEATURES_WAIT (-2)
#define FEATURES_OUTPUTS 3
#define FEATURES_CLASSES 3
/* Returned where a reading is NaN, infinite or outside the range that gets an answer, and for a
 * window that is far stronger than any in training. */
#define FEATURES_UNKNOWN (-1)
/* It is also the answer for a window unlike all of training: one whose strangeness is over this. */
#define FEATURES_FAMILIAR 100
#define FEATURES_BROKEN (-1) /* in place of a strangeness */

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum features_input {
    /* x[0]: x. Trained on -1.904 to 1.783; answers from -7.43457 to 7.439453. */
    FEATURES_INPUT_X,
    /* x[1]: y. Trained on -1.973 to 1.752; answers from -7.560547 to 7.567871. */
    FEATURES_INPUT_Y
};

enum features_class {
    FEATURES_CLASS_A, /* 0: a */
    FEATURES_CLASS_B, /* 1: b */
    FEATURES_CLASS_C /* 2: c */
};

/* A class's name in UTF-8, or "unknown". */
const char *features_label(int class_index);

/* The class of x, or FEATURES_UNKNOWN. */
int features_classify(const float *x);

/* Fills y with FEATURES_OUTPUTS logits and returns 0, or with NaN and returns FEATURES_UNKNOWN. */
int features_forward(const float *x, float *y);

/* The same, with FEATURES_CLASSES probabilities. */
int features_probabilities(const float *x, float *p);

/* Says why an answer is unknown. Returns FEATURES_BROKEN for a bad reading, or else how strange x
 * is, from 0 to 30000. Fills y with the logits even if x is too strange, or with NaN if it has none. */
int features_examine(const float *x, float *y);
int features_examine_int(const int16_t *x, int32_t *y);

/* The _int functions use no floating point. They take round(reading * scale). */
#define FEATURES_SCALE_X_X 4096L
#define FEATURES_SCALE_X_Y 4096L
#define FEATURES_SCALE_Y 7.48466768e+03f

int features_classify_int(const int16_t *x);

/* Fills y with round(output * scale) and returns 0, or with INT32_MIN and returns FEATURES_UNKNOWN. */
int features_forward_int(const int16_t *x, int32_t *y);

typedef struct features_stream {
    int16_t window[32];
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
} features_stream;

void features_stream_init(features_stream *s);

/* Takes one sample. Once the window is full, and then every FEATURES_HOP samples, it answers as
 * features_classify does. In between it returns FEATURES_WAIT. */
int features_stream_push(features_stream *s, const float *sample);

/* The same with no floating point. */
int features_stream_push_int(features_stream *s, const int16_t *sample);

/* Pushes `count` samples, but stops after one that gets an answer, and returns that answer or
 * FEATURES_WAIT. Sets `taken` to how many it pushed. Call it again with the rest. */
int features_stream_push_block_int(features_stream *s, const int16_t *samples, int count, int *taken);

/* The class that has fired since the last call, or FEATURES_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int features_stream_event(features_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or FEATURES_UNKNOWN. */
int features_stream_state(const features_stream *s);

/* The rule for both, as features_stream_init sets it. */
#define FEATURES_DEBOUNCE_AGREE 3 /* windows in a row that make a class the steady answer */
#define FEATURES_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define FEATURES_DEBOUNCE_RELEASE 3 /* windows in a row without that class that end it */
#define FEATURES_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void features_stream_set_debounce(features_stream *s, int agree, int sure, int release, int rest);

/* What features_probabilities and features_forward give for the latest window. */
int features_stream_probabilities(const features_stream *s, float *p);
int features_stream_outputs(const features_stream *s, float *y);
int features_stream_outputs_int(const features_stream *s, int32_t *y);

/* Right after a push that answered: what features_examine returns for that window. */
int features_stream_strangeness(const features_stream *s);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define FEATURES_ASM_STACK_BYTES 48

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int features_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
