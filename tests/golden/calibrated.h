/* calibrated.h: written by kilonet 0.1.0, model 7fad5587, optimized for speed, with no assembly.
 *
 * A 1-4-1 float32 network that predicts pressure.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#ifndef KILONET_calibrated_H
#define KILONET_calibrated_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define CALIBRATED_MODEL_HASH 0x7fad5587UL
#define CALIBRATED_INPUTS 1
#define CALIBRATED_OUTPUTS 1
/* Returned where a reading is NaN, infinite or outside the range that gets an answer. */
#define CALIBRATED_UNKNOWN (-1)

/* Positions in x, which holds raw readings in the log's units. */
enum calibrated_input {
    /* x[0]: flow. Trained on 5.02 to 50.47; answers from 0 to 80. */
    CALIBRATED_INPUT_FLOW
};

/* Positions in y, which holds values in the log's units. */
enum calibrated_output {
    CALIBRATED_OUTPUT_PRESSURE /* y[0]: pressure */
};

/* Fills y with CALIBRATED_OUTPUTS values and returns 0, or with NaN and returns CALIBRATED_UNKNOWN. */
int calibrated_forward(const float *x, float *y);

/* Learning on the device. Only the functions below should change these structs. */
typedef struct calibrated_learnt {
    uint32_t squares[1][2]; /* the sum of squared outputs: low word, high word */
    uint32_t products[1][2]; /* the same of output times error */
    int32_t outputs[1]; /* their sum, in steps from the middle of their range */
    int32_t errors[1]; /* the sum of reference less output, in steps */
    int32_t count[1]; /* of the readings in those sums */
    int32_t centre[1]; /* their mean output */
    int32_t offset[1]; /* the correction there */
    int32_t gain[1]; /* and its slope, times 2^16 */
} calibrated_learnt;

/* All that has been learnt. These are plain bytes, the same on every core, so they can be kept in flash. */
#define CALIBRATED_ADAPTATION_BYTES 52
typedef struct calibrated_adaptation {
    uint32_t model; /* CALIBRATED_MODEL_HASH */
    uint32_t checksum; /* of all that follows */
    uint32_t examples; /* how many it has learnt from */
    union {
        uint32_t words[10];
        calibrated_learnt members;
    } learnt;
} calibrated_adaptation;

/* What the learning needs of one row. */
typedef struct calibrated_example {
    float outputs[1]; /* the plain model's */
    int16_t values[1];
    int16_t answer; /* below 0 if there is nothing to learn from */
} calibrated_example;

/* Why nothing was learnt, beside CALIBRATED_UNKNOWN for a reading that gets no answer. */
#define CALIBRATED_BAD_STATE (-3) /* damaged, cut short, or another model's */
#define CALIBRATED_BAD_LABEL (-4) /* out of range */

/* Starts from nothing learnt. */
void calibrated_adaptation_init(calibrated_adaptation *a);

/* 1 if the bytes are whole and this model's, or else 0. Every function below checks that too. */
int calibrated_adaptation_is_valid(const calibrated_adaptation *a);

/* Learns that x should give `reference`, which is NaN where an output has none. It returns 0. One
 * reading corrects the offset, and more correct the gain too. Below 0, it has changed nothing. */
int calibrated_adapt(calibrated_adaptation *a, const float *x, const float *reference);

/* As the plain functions, with what has been learnt. A state that is not valid gives CALIBRATED_UNKNOWN. */
int calibrated_forward_adapted(const calibrated_adaptation *a, const float *x, float *y);

/* The most stack that the inline assembly takes, under any compiler. -fstack-usage cannot see it,
 * so add it to the deepest chain of calls that you work out from that. */
#define CALIBRATED_ASM_STACK_BYTES 0

/* 0 if this build gives the bits that Python gave on built-in probes; else the probe's number. */
int calibrated_self_test(void);

#ifdef __cplusplus
}
#endif

#endif
