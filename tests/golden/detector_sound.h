/* detector_sound.h: written by kilonet 0.1.0, model 6ed35f4b, optimized for speed.
 *
 * A 6-layer int8 detector that finds event in a stream.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_detector_sound_H
#define KILONET_detector_sound_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DETECTOR_SOUND_MODEL_HASH 0x6ed35f4bUL
#define DETECTOR_SOUND_INPUTS 1
#define DETECTOR_SOUND_RATE_HZ 8000.0f /* samples a second, as in training */
#define DETECTOR_SOUND_HOP 320 /* samples in a step. The push that ends a step runs the network. */
#define DETECTOR_SOUND_DELAY 3359 /* samples from an event's middle to the push that returns it */
#define DETECTOR_SOUND_OUTPUTS 3 /* a logit for "nothing", and then one for each class */
#define DETECTOR_SOUND_CLASSES 2
#define DETECTOR_SOUND_WAIT (-2)
/* Returned where a reading is NaN, infinite or outside the range that gets an answer. */
#define DETECTOR_SOUND_UNKNOWN (-1)

/* Positions in a sample, which holds raw readings in the log's units. */
enum detector_sound_input {
    /* x[0]: x0. Trained on -1 to 1; answers from -4 to 4. */
    DETECTOR_SOUND_INPUT_X0
};

enum detector_sound_class {
    DETECTOR_SOUND_CLASS_EVENT_0, /* 0: event 0 */
    DETECTOR_SOUND_CLASS_EVENT_1 /* 1: event 1 */
};

/* A class's name in UTF-8, or "unknown". */
const char *detector_sound_label(int class_index);

/* The confidence, in percent, that each class needs after detector_sound_stream_init. */
#define DETECTOR_SOUND_THRESHOLD_EVENT_0 30
#define DETECTOR_SOUND_THRESHOLD_EVENT_1 30

typedef struct detector_sound_stream {
    int count; /* where the next sample goes */
    int steps; /* since the start, as far as that matters */
    int best; /* the score of the peak that may fire, or 0 */
    int waited; /* steps since that peak */
    int blocked; /* the score of the latest event, until half of it is lost */
    int previous; /* the score of the step before, since a peak must rise */
    int peak; /* where the peak's percents start */
    int confidence; /* of the latest event */
    int oldest[3]; /* the row of each ring to be replaced */
    int16_t samples[416];
    int8_t ring1[48]; /* a layer's inputs in 1 earlier step */
    int8_t ring2[32]; /* a layer's inputs in 4 earlier steps */
    int8_t ring3[64]; /* a layer's inputs in 8 earlier steps */
    int8_t logits[3]; /* of the latest step */
    uint16_t shares[4]; /* to be smoothed */
    uint8_t percents[4]; /* of the peak and of the latest step */
    uint8_t thresholds[2];
} detector_sound_stream;

/* Call it first, and again after a pause in the samples. */
void detector_sound_stream_init(detector_sound_stream *s);

/* Takes one sample. Returns DETECTOR_SOUND_WAIT, or the class of an event whose middle was DETECTOR_SOUND_DELAY
 * samples ago. A broken sample gets DETECTOR_SOUND_UNKNOWN, and the stream then starts afresh. */
int detector_sound_stream_push(detector_sound_stream *s, const float *sample);

/* The _int functions use no floating point. They take round(reading * scale). */
#define DETECTOR_SOUND_SCALE_X_X0 4096L

int detector_sound_stream_push_int(detector_sound_stream *s, const int16_t *sample);

/* Pushes `count` samples, but stops after one that gets an answer, and returns that answer or
 * DETECTOR_SOUND_WAIT. Sets `taken` to how many it pushed. Call it again with the rest. */
int detector_sound_stream_push_block_int(detector_sound_stream *s, const int16_t *samples, int count, int *taken);

/* The confidence of the latest event, in percent; 0 before the first. */
int detector_sound_stream_confidence(const detector_sound_stream *s);

/* From now on, a class needs this confidence. Under 1 counts as 1, and over 100 never fires.
 * It lasts until detector_sound_stream_init. An index of no class changes nothing. */
void detector_sound_stream_set_threshold(detector_sound_stream *s, int class_index, int percent);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define DETECTOR_SOUND_ASM_STACK_BYTES 64

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int detector_sound_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
