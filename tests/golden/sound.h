/* sound.h: written by kilonet 0.1.0, model de589780, optimized for speed, with no assembly.
 *
 * A 8-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_sound_H
#define KILONET_sound_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SOUND_MODEL_HASH 0xde589780UL
#define SOUND_INPUTS 1
#define SOUND_RATE_HZ 2000.0f /* samples a second, as in training */
#define SOUND_WINDOW 512 /* samples, each of SOUND_INPUTS readings */
#define SOUND_HOP 128
#define SOUND_WAIT (-2)
#define SOUND_OUTPUTS 3
#define SOUND_CLASSES 3
/* Returned where a reading is NaN, infinite or outside the range that gets an answer, and for a
 * window that is far stronger than any in training. */
#define SOUND_UNKNOWN (-1)

/* Positions in a sample. x holds one window, sample after sample, in the log's units. */
enum sound_input {
    /* x[0]: ch0. Trained on -3020 to 3190; answers from -12496 to 12505. */
    SOUND_INPUT_CH0
};

enum sound_class {
    SOUND_CLASS_A, /* 0: a */
    SOUND_CLASS_B, /* 1: b */
    SOUND_CLASS_C /* 2: c */
};

/* A class's name in UTF-8, or "unknown". */
const char *sound_label(int class_index);

/* The class of x, or SOUND_UNKNOWN. */
int sound_classify(const float *x);

/* Fills y with SOUND_OUTPUTS logits and returns 0, or with NaN and returns SOUND_UNKNOWN. */
int sound_forward(const float *x, float *y);

/* The same, with SOUND_CLASSES probabilities. */
int sound_probabilities(const float *x, float *p);

/* The _int functions use no floating point. They take round(reading * scale). */
#define SOUND_SCALE_X_CH0 1L
#define SOUND_SCALE_Y 1.47834690e+06f

int sound_classify_int(const int16_t *x);

/* Fills y with round(output * scale) and returns 0, or with INT32_MIN and returns SOUND_UNKNOWN. */
int sound_forward_int(const int16_t *x, int32_t *y);

typedef struct sound_stream {
    int16_t samples[128]; /* of the frame that is being filled */
    int8_t frames[168]; /* a ring that holds one window's */
    int32_t count; /* of samples in the frame; below zero before the first */
    int32_t oldest; /* where the ring starts */
    int32_t due; /* samples until the next answer */
    int32_t unreadable; /* pushes from the latest answer to a window that the guard passes */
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
} sound_stream;

void sound_stream_init(sound_stream *s);

/* Takes one sample. Once the window is full, and then every SOUND_HOP samples, it answers as
 * sound_classify does. In between it returns SOUND_WAIT. */
int sound_stream_push(sound_stream *s, const float *sample);

/* The same with no floating point. */
int sound_stream_push_int(sound_stream *s, const int16_t *sample);

/* Pushes `count` samples, but stops after one that gets an answer, and returns that answer or
 * SOUND_WAIT. Sets `taken` to how many it pushed. Call it again with the rest. */
int sound_stream_push_block_int(sound_stream *s, const int16_t *samples, int count, int *taken);

/* The class that has fired since the last call, or SOUND_WAIT. Sets `confidence`, in percent,
 * unless it is null. A class fires once, when it becomes the steady answer. */
int sound_stream_event(sound_stream *s, int *confidence);

/* An answer that does not flicker: the class that holds now, or SOUND_UNKNOWN. */
int sound_stream_state(const sound_stream *s);

/* The rule for both, as sound_stream_init sets it. */
#define SOUND_DEBOUNCE_AGREE 2 /* windows in a row that make a class the steady answer */
#define SOUND_DEBOUNCE_SURE 0 /* percent: a window that is less confident counts for no class */
#define SOUND_DEBOUNCE_RELEASE 2 /* windows in a row without that class that end it */
#define SOUND_DEBOUNCE_REST 0 /* the fewest windows from an event to the next steady answer */

/* Changes the rule from the next window on. A number out of range counts as the nearest in range. */
void sound_stream_set_debounce(sound_stream *s, int agree, int sure, int release, int rest);

/* What sound_probabilities and sound_forward give for the latest window. */
int sound_stream_probabilities(const sound_stream *s, float *p);
int sound_stream_outputs(const sound_stream *s, float *y);
int sound_stream_outputs_int(const sound_stream *s, int32_t *y);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define SOUND_ASM_STACK_BYTES 0

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int sound_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
