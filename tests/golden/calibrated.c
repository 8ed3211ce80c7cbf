/* calibrated.c: written by kilonet 0.1.0, model 7fad5587, optimized for speed, with no assembly.
 *
 * A 1-4-1 float32 network that predicts pressure.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "calibrated.h"

#include <stddef.h>
#include <stdint.h>

#if CALIBRATED_MODEL_HASH != 0x7fad5587UL
#error "calibrated.h belongs to another model. Copy calibrated.c and calibrated.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(constant) pgm_read_float(&(constant))
#define KN_READ_8(constant) ((int8_t)pgm_read_byte(&(constant)))
#define KN_READ_32(constant) ((int32_t)pgm_read_dword(&(constant)))
#define KN_READ_U32(constant) pgm_read_dword(&(constant))
#else
/* So does a Teensy 4, whose PROGMEM this is. */
#if defined(__IMXRT1062__) && !defined(KILONET_TABLES_IN_RAM)
#define KN_IN_FLASH __attribute__((section(".progmem")))
#else
#define KN_IN_FLASH
#endif
#define KN_READ_FLOAT(constant) (constant)
#define KN_READ_8(constant) (constant)
#define KN_READ_32(constant) (constant)
#define KN_READ_U32(constant) (constant)
#endif

/* A routine may go unused where a tuned kernel takes its caller's place. */
#ifdef __GNUC__
#define KN_STATIC static __attribute__((unused))
#define KN_INLINE static inline __attribute__((always_inline, unused))
#define KN_APART static __attribute__((noinline))
#else
#define KN_STATIC static
#define KN_INLINE static inline
#define KN_APART static
#endif

/* clang would unroll these loops, for much flash and little time. */
#ifdef __clang__
#define KN_KEEP_LOOP _Pragma("clang loop unroll(disable)")
#else
#define KN_KEEP_LOOP
#endif

#define KN_SIGN_BIT 0x80000000u
#define KN_SIZE_BITS 0x7FFFFFFFu /* all of a float but its sign */
#define KN_EXPONENT_BITS 0x7F800000u /* all are set in infinity and NaN */
#define KN_FRACTION_WIDTH 23u
#define KN_NAN_BITS 0x7FC00000u
#define KN_NO_READING (-2147483647L - 1L) /* INT32_MIN, which old C++ lacks */

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float calibrated_rounded(float value)
{
    volatile float hidden = value;
    return hidden;
}

KN_INLINE float calibrated_add(float a, float b)
{
    return calibrated_rounded(a + b);
}

KN_INLINE float calibrated_sub(float a, float b)
{
    return calibrated_rounded(a - b);
}

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} calibrated_word;

KN_INLINE uint32_t calibrated_bits(float value)
{
    volatile calibrated_word word;
    word.value = value;
    return word.bits;
}

/* The bits without the sign. They order as |value| does, with infinity and NaN above all others. */
KN_INLINE uint32_t calibrated_size_bits(float value)
{
    return calibrated_bits(value) << 1u;
}

KN_INLINE float calibrated_mul(float a, float b)
{
    return calibrated_rounded(a * b);
}

KN_STATIC void calibrated_dense(const float *numbers, const float *in, int inputs, float *out, int outputs, int tile)
{
    const float *next = numbers;
    for (int first = 0; first < outputs; first += tile) {
        const int last_start = outputs - tile;
        float *const sums = &out[(first > last_start) ? last_start : first];
        for (int j = 0; j < tile; j++) {
            sums[j] = calibrated_rounded(KN_READ_FLOAT(next[j]));
        }
        next = &next[tile];
        for (int i = 0; i < inputs; i++) {
            const float value = in[i];
            if (calibrated_bits(value) != 0u) { /* adding zero changes no bit */
                for (int j = 0; j < tile; j++) {
                    sums[j] = calibrated_add(sums[j], calibrated_mul(KN_READ_FLOAT(next[j]), value));
                }
            }
            next = &next[tile];
        }
    }
}

KN_INLINE float calibrated_from_bits(uint32_t bits)
{
    volatile calibrated_word word;
    word.bits = bits;
    return word.value;
}

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float calibrated_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = calibrated_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = calibrated_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)calibrated_add(calibrated_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = calibrated_add(calibrated_sub(calibrated_mul(whole, ln2_high), size), calibrated_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = calibrated_add(calibrated_mul(series, r), 8.33333377e-03f);
        series = calibrated_add(calibrated_mul(series, r), 4.16666679e-02f);
        series = calibrated_add(calibrated_mul(series, r), 1.66666672e-01f);
        series = calibrated_add(calibrated_mul(series, r), 5.00000000e-01f);
        series = calibrated_add(calibrated_mul(series, r), 1.00000000e+00f);
        series = calibrated_add(calibrated_mul(series, r), 1.00000000e+00f);
        result = calibrated_from_bits(calibrated_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float calibrated_reciprocal(float x)
{
    return calibrated_rounded(calibrated_rounded(1.0f) / x);
}

KN_STATIC float calibrated_sigmoid(float x)
{
    const float e = calibrated_decay(x);
    const float upper = calibrated_reciprocal(calibrated_add(1.0f, e));
    return ((calibrated_bits(x) & KN_SIGN_BIT) != 0u) ? calibrated_mul(e, upper) : upper;
}

/* Guards the inputs and runs the layers.
 * Returns 0, or CALIBRATED_UNKNOWN. */
static int calibrated_layers(const float *x, float *y)
{
    /* Every number of the network, in the order of use. A layer comes in tiles of neurons: a tile's
     * biases, then its weights input by input. The last tile may overlap the one before it. */
    static const struct {
        float offsets[1];
        uint32_t reaches[1];
        float layer1[8];
        float layer2[5];
    } calibrated_table KN_IN_FLASH = {
        /* Subtracted from each reading. */
        {
            2.79248238e+01f,
        },
        /* The guard: the largest |reading - offset|, as float bits shifted left by one. */
        {
            0x84A099F6u, /* 52.07518: flow from -24.15035 to 80 */
        },
        /* Layer 1: 1 to 4, in tiles of 4. */
        {
             1.93828985e-01f, -1.79767475e-01f, -2.04293072e-01f, -1.93235457e-01f,  3.40021923e-02f,
            -2.73545235e-02f,  5.11427410e-03f, -2.01028436e-02f,
        },
        /* Layer 2: 4 to 1, in tiles of 1. */
        {
            -1.68663070e-01f, -4.88806427e-01f,  7.04822093e-02f,  4.93550301e-01f,  3.52471501e-01f,
        },
    };
    float values[5];
    int answer = CALIBRATED_UNKNOWN;
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 1; i++) {
        values[i] = calibrated_sub(x[i], KN_READ_FLOAT(calibrated_table.offsets[i]));
        if (calibrated_size_bits(values[i]) > KN_READ_U32(calibrated_table.reaches[i])) {
            refused = 1;
            break;
        }
    }
    if (refused == 0) {
        calibrated_dense(calibrated_table.layer1, values, 1, &values[1], 4, 4);
        KN_KEEP_LOOP
        for (int i = 0; i < 4; i++) {
            values[1 + i] = calibrated_sigmoid(values[1 + i]);
        }
        calibrated_dense(calibrated_table.layer2, &values[1], 4, y, 1, 1);
        answer = 0;
    }
    return answer;
}

/* An integer that orders as the float does, with NaN beyond either infinity. */
KN_INLINE int32_t calibrated_ordered(float value)
{
    const uint32_t bits = calibrated_bits(value);
    const uint32_t size = bits & KN_SIZE_BITS;
    return ((bits & KN_SIGN_BIT) != 0u) ? -(int32_t)size : (int32_t)size;
}

static int calibrated_network(const float *x, float *y)
{
    int answer = CALIBRATED_UNKNOWN;
    int refused = 0;
    {
        /* The least and the most that pass, as ordered bits. */
        static const int8_t positions[] KN_IN_FLASH = {
            0, /* flow */
        };
        static const int8_t lows[] KN_IN_FLASH = {
            0, /* 0 */
        };
        static const int32_t highs[] KN_IN_FLASH = {
            1117782016, /* 80 */
        };
        refused = 0;
        KN_KEEP_LOOP
        for (int i = 0; i < 1; i++) {
            const int32_t reading = calibrated_ordered(x[(int32_t)KN_READ_8(positions[i])]);
            if ((reading < (int32_t)KN_READ_8(lows[i])) || (reading > (int32_t)KN_READ_32(highs[i]))) {
                refused = 1;
                break;
            }
        }
    }
    if (refused == 0) {
        answer = calibrated_layers(x, y);
        if (answer >= 0) {
            y[0] = calibrated_add(y[0], 2.29545951e+00f);
        }
    }
    return answer;
}

KN_STATIC int calibrated_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = calibrated_from_bits(KN_NAN_BITS);
    }
    return CALIBRATED_UNKNOWN;
}

/* One step of the checksum. It is one-to-one, so no change within one word can cancel out. */
KN_INLINE uint32_t calibrated_mix(uint32_t sum, uint32_t word)
{
    const uint32_t factor = 0x9E3779B1u;
    return (((sum << 13u) | (sum >> 19u)) + word) * factor;
}

KN_APART uint32_t calibrated_checksum(const calibrated_adaptation *a)
{
    const uint32_t *const words = a->learnt.words;
    uint32_t sum = calibrated_mix(0x6B696C6Fu, a->examples);
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i += 4) {
        sum = calibrated_mix(sum, words[i]);
        sum = calibrated_mix(sum, words[i + 1]);
        sum = calibrated_mix(sum, words[i + 2]);
        sum = calibrated_mix(sum, words[i + 3]);
    }
    sum = calibrated_mix(sum, words[8]);
    sum = calibrated_mix(sum, words[9]);
    return sum;
}

/* Runs the network, and notes in the example what the learning needs of it. */
KN_APART void calibrated_observe_features(const float *x, calibrated_example *e)
{
    int answer = CALIBRATED_UNKNOWN;
    int refused = 0;
    {
        /* The least and the most that pass, as ordered bits. */
        static const int8_t positions[] KN_IN_FLASH = {
            0, /* flow */
        };
        static const int8_t lows[] KN_IN_FLASH = {
            0, /* 0 */
        };
        static const int32_t highs[] KN_IN_FLASH = {
            1117782016, /* 80 */
        };
        refused = 0;
        KN_KEEP_LOOP
        for (int i = 0; i < 1; i++) {
            const int32_t reading = calibrated_ordered(x[(int32_t)KN_READ_8(positions[i])]);
            if ((reading < (int32_t)KN_READ_8(lows[i])) || (reading > (int32_t)KN_READ_32(highs[i]))) {
                refused = 1;
                break;
            }
        }
    }
    if (refused == 0) {
        answer = calibrated_layers(x, e->outputs);
    }
    if (answer >= 0) {
        e->outputs[0] = calibrated_add(e->outputs[0], 2.29545951e+00f);
    }
    e->answer = (int16_t)answer;
}

/* Output i, or a reference for it, in the whole numbers that the learning works with. */
KN_STATIC int32_t calibrated_to_whole(float value, int i)
{
    static const float scales[] KN_IN_FLASH = {
        4.19430400e+06f,
    };
    const uint32_t limit = 0x4E800000u; /* 2^30 */
    int32_t whole = KN_NO_READING;
    if ((calibrated_bits(value) & KN_EXPONENT_BITS) != KN_EXPONENT_BITS) {
        const uint32_t bits = calibrated_bits(calibrated_mul(value, KN_READ_FLOAT(scales[i])));
        const uint32_t size = bits & KN_SIZE_BITS;
        whole = (size < limit) ? (int32_t)calibrated_add(calibrated_from_bits(size), 0.5f) : 1073741824L;
        whole = (size != bits) ? -whole : whole;
    }
    return whole;
}

KN_STATIC int32_t calibrated_held(int64_t value)
{
    const int64_t largest = 1073741824L;
    const int64_t capped = (value > largest) ? largest : value;
    const int64_t within = (capped < -largest) ? -largest : capped;
    return (int32_t)within;
}

KN_INLINE uint64_t calibrated_wide_size(int64_t value)
{
    const int64_t size = (value < 0) ? -value : value;
    return (uint64_t)size;
}

/* value / 2^shift, with halves rounded away from zero. */
KN_STATIC int64_t calibrated_wide_shifted(int64_t value, uint8_t shift)
{
    const uint32_t half = ((uint32_t)1u << shift) >> 1u;
    const uint64_t size = (calibrated_wide_size(value) + half) >> shift;
    return (value < 0) ? -(int64_t)size : (int64_t)size;
}

/* Adds to a sum that is kept as two words, and returns it. `halve` is 0 or 1. */
KN_STATIC int64_t calibrated_accumulate(uint32_t *words, uint8_t halve, int64_t term)
{
    const uint64_t before = ((uint64_t)words[1] << 32u) | words[0];
    const int64_t sum = calibrated_wide_shifted((int64_t)before, halve) + term;
    words[0] = (uint32_t)sum;
    words[1] = (uint32_t)((uint64_t)sum >> 32u);
    return sum;
}

/* value * 2^places / divisor, rounded down. Bit by bit, since few cores can divide 64 bits. */
KN_APART uint64_t calibrated_quotient(uint64_t value, uint64_t divisor, int places)
{
    uint64_t digits = value;
    uint64_t rest = 0u;
    uint64_t quotient = 0u;
    KN_KEEP_LOOP
    for (int left = 64 + places; left > 0; left--) {
        rest = (rest << 1u) | (digits >> 63u);
        digits <<= 1u;
        quotient <<= 1u;
        if (rest >= divisor) {
            rest -= divisor;
            quotient++;
        }
    }
    return quotient;
}

/* Of a sum of steps, in the outputs' own units. */
KN_STATIC int64_t calibrated_mean_output(int32_t sum, int32_t count, uint8_t shift)
{
    const uint32_t divisor = (uint32_t)count;
    const uint64_t size = calibrated_quotient((calibrated_wide_size(sum) << shift) + (divisor >> 1u), divisor, 0);
    return (sum < 0) ? -(int64_t)size : (int64_t)size;
}

/* A ridge regression of each output's errors on that output. */
KN_STATIC int calibrated_calibrate(calibrated_learnt *state, const int16_t *values, const int32_t *outputs, const int32_t *reference)
{
    static const struct {
        int32_t middle; /* of the output's usual range */
        int32_t shift; /* from outputs to steps */
        int32_t ridge; /* in squared steps: it holds the gain back until readings lie apart */
    } usual[CALIBRATED_OUTPUTS] KN_IN_FLASH = {
        {9544198L, 4, 25960796L}, /* pressure */
    };
    const int32_t no_reading = KN_NO_READING;
    const uint64_t furthest = 524288UL;
    int32_t places[CALIBRATED_OUTPUTS];
    int32_t errors[CALIBRATED_OUTPUTS];
    int given = 0;
    int too_far = 0;
    (void)values;
    KN_KEEP_LOOP
    for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
        const uint8_t shift = (uint8_t)KN_READ_32(usual[i].shift);
        places[i] = calibrated_held(calibrated_wide_shifted((int64_t)outputs[i] - KN_READ_32(usual[i].middle), shift));
        errors[i] = calibrated_held(calibrated_wide_shifted((int64_t)reference[i] - outputs[i], shift));
        if (reference[i] != no_reading) {
            given = 1;
            if ((calibrated_wide_size(places[i]) > furthest) || (calibrated_wide_size(errors[i]) > furthest)) {
                too_far = 1;
            }
        }
    }
    int status = 0;
    if ((given == 0) || (too_far != 0)) {
        status = CALIBRATED_BAD_LABEL;
    }
    KN_KEEP_LOOP
    for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
        if ((status == 0) && (reference[i] != no_reading)) {
            const uint8_t shift = (uint8_t)KN_READ_32(usual[i].shift);
            const uint8_t halve = (state->count[i] == 1024) ? 1u : 0u; /* so that no sum overflows */
            const int32_t count = (int32_t)calibrated_wide_shifted(state->count[i], halve) + 1;
            const int32_t place_sum = (int32_t)calibrated_wide_shifted(state->outputs[i], halve) + places[i];
            const int32_t error_sum = (int32_t)calibrated_wide_shifted(state->errors[i], halve) + errors[i];
            const int64_t squares = calibrated_accumulate(state->squares[i], halve, (int64_t)places[i] * places[i]);
            const int64_t products = calibrated_accumulate(state->products[i], halve, (int64_t)places[i] * errors[i]);
            const int64_t variance = (count * squares) - ((int64_t)place_sum * place_sum);
            const int64_t covariance = (count * products) - ((int64_t)place_sum * error_sum);
            const int64_t spread = ((variance > 0) ? variance : 0) + ((int64_t)count * KN_READ_32(usual[i].ridge));
            const uint64_t slope = calibrated_quotient(calibrated_wide_size(covariance), (uint64_t)spread, 16);
            const uint32_t most = (covariance < 0) ? 49152UL : 196608UL;
            const uint32_t gain = (slope < most) ? (uint32_t)slope : most;
            state->count[i] = count;
            state->outputs[i] = place_sum;
            state->errors[i] = error_sum;
            state->centre[i] = calibrated_held(KN_READ_32(usual[i].middle) + calibrated_mean_output(place_sum, count, shift));
            state->offset[i] = calibrated_held(calibrated_mean_output(error_sum, count, shift));
            state->gain[i] = (covariance < 0) ? -(int32_t)gain : (int32_t)gain;
        }
    }
    return status;
}

/* Learns from one example. If it returns less than 0, it has changed nothing. */
KN_APART int calibrated_teach(calibrated_adaptation *a, const calibrated_example *e, const int32_t *reference)
{
    int status;
    if (calibrated_adaptation_is_valid(a) == 0) {
        status = CALIBRATED_BAD_STATE;
    } else if (e->answer < 0) {
        status = CALIBRATED_UNKNOWN;
    } else {
        int32_t outputs[CALIBRATED_OUTPUTS];
        KN_KEEP_LOOP
        for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
            outputs[i] = calibrated_to_whole(e->outputs[i], i);
        }
        status = calibrated_calibrate(&a->learnt.members, e->values, outputs, reference);
        if (status >= 0) {
            if (a->examples < 0xFFFFFFFFu) {
                a->examples++;
            }
            a->checksum = calibrated_checksum(a);
        }
    }
    return status;
}

KN_INLINE int calibrated_apply_calibration(const calibrated_learnt *state, const int16_t *values, int32_t *outputs)
{
    (void)values;
    KN_KEEP_LOOP
    for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
        const int64_t output = outputs[i];
        const int64_t slope = calibrated_wide_shifted((output - state->centre[i]) * state->gain[i], 16u);
        outputs[i] = calibrated_held(output + state->offset[i] + slope);
    }
    return 0;
}

KN_STATIC void calibrated_from_whole(const int32_t *outputs, float *y)
{
    static const float steps[] KN_IN_FLASH = {
        2.38418579e-07f,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
        y[i] = calibrated_mul(calibrated_rounded((float)outputs[i]), KN_READ_FLOAT(steps[i]));
    }
}

/* Fills y and returns 0, or else CALIBRATED_UNKNOWN. Without a state, as the plain model does. */
KN_APART int calibrated_correct(const calibrated_adaptation *a, const calibrated_example *e, float *y)
{
    int answer = e->answer;
    if ((answer < 0) || ((a != NULL) && (calibrated_adaptation_is_valid(a) == 0))) {
        answer = CALIBRATED_UNKNOWN;
    } else if ((a == NULL) || (a->examples == 0u)) {
        volatile float *const copy = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
            copy[i] = e->outputs[i];
        }
    } else {
        int32_t outputs[CALIBRATED_OUTPUTS];
        KN_KEEP_LOOP
        for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
            outputs[i] = calibrated_to_whole(e->outputs[i], i);
        }
        (void)calibrated_apply_calibration(&a->learnt.members, e->values, outputs);
        calibrated_from_whole(outputs, y);
    }
    return answer;
}

/* Fills y and returns 0; or else CALIBRATED_UNKNOWN. */
KN_STATIC int calibrated_look_adapted(const calibrated_adaptation *a, const float *x, float *y)
{
    calibrated_example example;
    calibrated_observe_features(x, &example);
    return calibrated_correct(a, &example, y);
}

/* From 0 to 4095, by a linear congruential generator. */
KN_STATIC int32_t calibrated_draw(uint32_t *seed)
{
    *seed = ((*seed * 25173u) + 13849u) & 0xFFFFu;
    const uint32_t drawn = *seed >> 4u;
    return (int32_t)drawn;
}

/* Learns from made-up examples, and answers each one. It holds a whole state on the stack. */
KN_APART int calibrated_test_learning(void)
{
    /* After each lesson: a checksum of the state's own, of what was returned, and of the answer. */
    static const uint32_t expected[] KN_IN_FLASH = {
        0x91E07798u, 0xA22AD50Au, 0xA4AB5B2Bu, 0x2C238064u, 0xD8E796B5u, 0x3A01557Du,
    };
    static const int32_t usual[] KN_IN_FLASH = {
        9405342,
    };
    calibrated_adaptation a;
    calibrated_example e;
    int32_t outputs[CALIBRATED_OUTPUTS];
    int32_t reference[CALIBRATED_OUTPUTS];
    uint32_t seed = 0u;
    int failed = 0;
    calibrated_adaptation_init(&a);
    e.answer = 0;
    KN_KEEP_LOOP
    for (int lesson = 0; (lesson < 6) && (failed == 0); lesson++) {
        KN_KEEP_LOOP
        for (int i = 0; i < 0; i++) {
            e.values[i] = (int16_t)calibrated_draw(&seed);
        }
        KN_KEEP_LOOP
        for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
            outputs[i] = KN_READ_32(usual[i]) + calibrated_draw(&seed);
            reference[i] = KN_READ_32(usual[i]) + calibrated_draw(&seed);
        }
        calibrated_from_whole(outputs, e.outputs);
        const int status = calibrated_teach(&a, &e, reference);
        const int note = (a.examples != 0u) ? calibrated_apply_calibration(&a.learnt.members, e.values, outputs) : 0;
        uint32_t sum = calibrated_mix(calibrated_mix(a.checksum, (uint32_t)status), (uint32_t)note);
        KN_KEEP_LOOP
        for (int i = 0; (i < CALIBRATED_OUTPUTS) && (note >= 0); i++) {
            sum = calibrated_mix(sum, (uint32_t)outputs[i]);
        }
        if (sum != KN_READ_U32(expected[lesson])) {
            failed = 101 + lesson;
        }
    }
    return failed;
}

int calibrated_forward(const float *x, float *y)
{
    int status = 0;
    if (calibrated_network(x, y) < 0) {
        status = calibrated_fill_unknown(y, CALIBRATED_OUTPUTS);
    }
    return status;
}

void calibrated_adaptation_init(calibrated_adaptation *a)
{
    volatile uint32_t *const words = a->learnt.words; /* which keeps memset out */
    KN_KEEP_LOOP
    for (int i = 0; i < 10; i++) {
        words[i] = 0u;
    }
    a->model = (uint32_t)CALIBRATED_MODEL_HASH;
    a->examples = 0u;
    a->checksum = calibrated_checksum(a);
}

int calibrated_adaptation_is_valid(const calibrated_adaptation *a)
{
    return ((calibrated_checksum(a) == a->checksum) && (a->model == CALIBRATED_MODEL_HASH)) ? 1 : 0;
}

int calibrated_adapt(calibrated_adaptation *a, const float *x, const float *reference)
{
    calibrated_example example;
    calibrated_observe_features(x, &example);
    int32_t whole[CALIBRATED_OUTPUTS];
    KN_KEEP_LOOP
    for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
        whole[i] = calibrated_to_whole(reference[i], i);
    }
    return calibrated_teach(a, &example, whole);
}

int calibrated_forward_adapted(const calibrated_adaptation *a, const float *x, float *y)
{
    int status = 0;
    if (calibrated_look_adapted(a, x, y) < 0) {
        (void)calibrated_fill_unknown(y, CALIBRATED_OUTPUTS);
        status = CALIBRATED_UNKNOWN;
    }
    return status;
}

int calibrated_self_test(void)
{
    /* The bits of each probe's readings, then of its outputs. */
    static const uint32_t probes[8][2] KN_IN_FLASH = {
        {
            0x42047047u, 0x400F839Eu,
        },
        {
            0x41D3D422u, 0x4011ECC7u,
        },
        {
            0x41F49D4Bu, 0x40106D49u,
        },
        {
            0x42359E05u, 0x400B5137u,
        },
        {
            0x41CC16C6u, 0x40124800u,
        },
        {
            0x4182C717u, 0x4015AAC6u,
        },
        {
            0x418F4CFFu, 0x4015172Du,
        },
        {
            0x7FC00000u, 0x7FC00000u,
        },
    };
    int failed = 0;
    KN_KEEP_LOOP
    for (int probe = 8; probe > 0; probe--) {
        const uint32_t *const words = probes[probe - 1];
        float x[CALIBRATED_INPUTS];
        float y[CALIBRATED_OUTPUTS];
        KN_KEEP_LOOP
        for (int i = 0; i < CALIBRATED_INPUTS; i++) {
            x[i] = calibrated_from_bits(KN_READ_U32(words[i]));
        }
        (void)calibrated_forward(x, y);
        KN_KEEP_LOOP
        for (int i = 0; i < CALIBRATED_OUTPUTS; i++) {
            if (calibrated_bits(y[i]) != KN_READ_U32(words[CALIBRATED_INPUTS + i])) {
                failed = probe;
            }
        }
    }
    return (failed != 0) ? failed : calibrated_test_learning();
}
