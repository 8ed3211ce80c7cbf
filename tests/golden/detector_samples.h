/* detector_samples.h: written by kilonet 0.1.0, model 9155cb9e, optimized for speed.
 *
 * A 6-layer float32 detector that finds event in a stream.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_detector_samples_H
#define KILONET_detector_samples_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DETECTOR_SAMPLES_MODEL_HASH 0x9155cb9eUL
#define DETECTOR_SAMPLES_INPUTS 3
#define DETECTOR_SAMPLES_RATE_HZ 50.0f /* samples a second, as in training */
#define DETECTOR_SAMPLES_HOP 4 /* samples in a step. The push that ends a step runs the network. */
#define DETECTOR_SAMPLES_DELAY 41 /* samples from an event's middle to the push that returns it */
#define DETECTOR_SAMPLES_OUTPUTS 3 /* a logit for "nothing", and then one for each class */
#define DETECTOR_SAMPLES_CLASSES 2
#define DETECTOR_SAMPLES_WAIT (-2)
/* Returned where a reading is NaN, infinite or outside the range that gets an answer. */
#define DETECTOR_SAMPLES_UNKNOWN (-1)

/* Positions in a sample, which holds raw readings in the log's units. */
enum detector_samples_input {
    /* x[0]: x0. Trained on -1 to 1; answers from -4 to 4. */
    DETECTOR_SAMPLES_INPUT_X0,
    /* x[1]: x1. Trained on -1 to 1; answers from -4 to 4. */
    DETECTOR_SAMPLES_INPUT_X1,
    /* x[2]: x2. Trained on -1 to 1; answers from -4 to 4. */
    DETECTOR_SAMPLES_INPUT_X2
};

enum detector_samples_class {
    DETECTOR_SAMPLES_CLASS_EVENT_0, /* 0: event 0 */
    DETECTOR_SAMPLES_CLASS_EVENT_1 /* 1: event 1 */
};

/* A class's name in UTF-8, or "unknown". */
const char *detector_samples_label(int class_index);

/* The confidence, in percent, that each class needs after detector_samples_stream_init. */
#define DETECTOR_SAMPLES_THRESHOLD_EVENT_0 30
#define DETECTOR_SAMPLES_THRESHOLD_EVENT_1 30

typedef struct detector_samples_stream {
    int count; /* where the next sample goes */
    int steps; /* since the start, as far as that matters */
    int best; /* the score of the peak that may fire, or 0 */
    int waited; /* steps since that peak */
    int blocked; /* the score of the latest event, until half of it is lost */
    int previous; /* the score of the step before, since a peak must rise */
    int peak; /* where the peak's percents start */
    int confidence; /* of the latest event */
    int oldest[3]; /* the row of each ring to be replaced */
    float samples[12];
    float ring1[24]; /* a layer's inputs in 2 earlier steps */
    float ring2[32]; /* a layer's inputs in 4 earlier steps */
    float ring3[64]; /* a layer's inputs in 8 earlier steps */
    float logits[3]; /* of the latest step */
    uint16_t shares[4]; /* to be smoothed */
    uint8_t percents[4]; /* of the peak and of the latest step */
    uint8_t thresholds[2];
} detector_samples_stream;

/* Call it first, and again after a pause in the samples. */
void detector_samples_stream_init(detector_samples_stream *s);

/* Takes one sample. Returns DETECTOR_SAMPLES_WAIT, or the class of an event whose middle was DETECTOR_SAMPLES_DELAY
 * samples ago. A broken sample gets DETECTOR_SAMPLES_UNKNOWN, and the stream then starts afresh. */
int detector_samples_stream_push(detector_samples_stream *s, const float *sample);

/* The confidence of the latest event, in percent; 0 before the first. */
int detector_samples_stream_confidence(const detector_samples_stream *s);

/* From now on, a class needs this confidence. Under 1 counts as 1, and over 100 never fires.
 * It lasts until detector_samples_stream_init. An index of no class changes nothing. */
void detector_samples_stream_set_threshold(detector_samples_stream *s, int class_index, int percent);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define DETECTOR_SAMPLES_ASM_STACK_BYTES 48

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int detector_samples_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
