/* window_alarms.c: written by kilonet 0.1.0, model a159f58d, optimized for speed.
 *
 * A 4-4-2 float32 network on windows that detects anomalies.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "window_alarms.h"

#include <stddef.h>
#include <stdint.h>

#if WINDOW_ALARMS_MODEL_HASH != 0xa159f58dUL
#error "window_alarms.h belongs to another model. Copy window_alarms.c and window_alarms.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(constant) pgm_read_float(&(constant))
#define KN_READ_U32(constant) pgm_read_dword(&(constant))
#else
/* So does a Teensy 4, whose PROGMEM this is. */
#if defined(__IMXRT1062__) && !defined(KILONET_TABLES_IN_RAM)
#define KN_IN_FLASH __attribute__((section(".progmem")))
#else
#define KN_IN_FLASH
#endif
#define KN_READ_FLOAT(constant) (constant)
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

#if defined(__ARM_FP) && (defined(__clang__) || (defined(__GNUC__) && (__GNUC__ >= 8)))
#define KN_UNROLL _Pragma("GCC unroll 4")
#else
#define KN_UNROLL KN_KEEP_LOOP
#endif

/* The kind of register that holds a float, where the compiler takes GNU assembly. */
#if !defined(__GNUC__) || defined(__CC_ARM)
#elif defined(__arm__) && defined(__ARM_FP)
#define KN_FLOAT_REGISTER "+t"
#elif defined(__aarch64__)
#define KN_FLOAT_REGISTER "+w"
#elif defined(__SSE_MATH__)
#define KN_FLOAT_REGISTER "+x"
#elif defined(__riscv_flen)
#define KN_FLOAT_REGISTER "+f"
#elif defined(__arm__) || defined(__riscv) || defined(__AVR__)
#define KN_FLOAT_REGISTER "+r"
#endif

#define KN_SIGN_BIT 0x80000000u
#define KN_EXPONENT_BITS 0x7F800000u /* all are set in infinity and NaN */
#define KN_NAN_BITS 0x7FC00000u

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float window_alarms_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float window_alarms_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float window_alarms_sub(float a, float b)
{
    return window_alarms_rounded(a - b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float window_alarms_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float window_alarms_add(float a, float b)
{
    return window_alarms_rounded(a + b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float window_alarms_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float window_alarms_mul(float a, float b)
{
    return window_alarms_rounded(a * b);
}
#endif

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} window_alarms_word;

KN_INLINE float window_alarms_from_bits(uint32_t bits)
{
    window_alarms_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return window_alarms_rounded(word.value);
}

KN_INLINE uint32_t window_alarms_bits(float value)
{
    window_alarms_word word;
    word.value = window_alarms_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* 1 / sqrt(x) for normal x > 0: a guess from the bits, then two of Newton's steps. */
KN_APART float window_alarms_inverse_root(float x)
{
    const uint32_t guess = 0x5F3759DFu;
    const float half = window_alarms_mul(x, 0.5f);
    float y = window_alarms_from_bits(guess - (window_alarms_bits(x) >> 1u));
    y = window_alarms_mul(y, window_alarms_sub(1.5f, window_alarms_mul(window_alarms_mul(half, y), y)));
    return window_alarms_mul(y, window_alarms_sub(1.5f, window_alarms_mul(window_alarms_mul(half, y), y)));
}

/* What one channel's samples add up to. A centred sample is the sample minus the window's mean. */
typedef struct {
    float first;
    float drift; /* the mean minus the first sample */
    float centre; /* the mean */
    float low;
    float high;
    float squares;
} window_alarms_channel;

/* The bits without the sign. They order as |value| does, with infinity and NaN above all others. */
KN_INLINE uint32_t window_alarms_size_bits(float value)
{
    return window_alarms_bits(value) << 1u;
}

/* The mean and the range. Returns 0 if every sample lies within `reach` of `offset`. */
KN_APART int window_alarms_survey(const float *x, window_alarms_channel *c, float offset, uint32_t reach)
{
    const int channels = WINDOW_ALARMS_INPUTS;
    const float per_sample = 1.25000000e-01f;
    const float first = x[0];
    float total = 0.0f;
    float low = first;
    float high = first;
    int refused = 1;
    KN_UNROLL
    for (int i = 0; i < WINDOW_ALARMS_WINDOW; i++) {
        const float sample = x[i * channels];
        const float rise = window_alarms_sub(sample, first);
        if (sample < low) {
            low = sample;
        }
        total = window_alarms_add(total, rise);
        if (sample > high) {
            high = sample;
        }
    }
    c->first = first;
    c->drift = window_alarms_mul(total, per_sample);
    c->centre = window_alarms_add(first, c->drift);
    c->low = low;
    c->high = high;
    /* A NaN escapes the comparisons above, but not the total. */
    if ((window_alarms_size_bits(total) < (KN_EXPONENT_BITS << 1u)) &&
        (window_alarms_size_bits(window_alarms_sub(low, offset)) <= reach) &&
        (window_alarms_size_bits(window_alarms_sub(high, offset)) <= reach)) {
        refused = 0;
    }
    return refused;
}

/* The sums over the centred samples. */
KN_APART void window_alarms_measure(const float *x, window_alarms_channel *c)
{
    const int channels = WINDOW_ALARMS_INPUTS;
    const float centre = c->centre;
    float squares = 0.0f;
    KN_UNROLL
    for (int i = 0; i < WINDOW_ALARMS_WINDOW; i++) {
        /* No result is used by the very next line, which would stall the FPU. */
        const float centred = window_alarms_sub(x[i * channels], centre);
        const float square = window_alarms_mul(centred, centred);
        squares = window_alarms_add(squares, square);
    }
    c->squares = squares;
}

KN_INLINE float window_alarms_within(float x, float low, float high)
{
    return (x < low) ? low : ((x > high) ? high : x);
}

/* Each feature is held near the range that training saw. Returns 0, or 1 if the window is refused. */
KN_APART int window_alarms_features(const float *x, float *features)
{
    window_alarms_channel sums[WINDOW_ALARMS_INPUTS];
    int refused;
    /* x, from -4.887 to 4.894156 */
    refused = window_alarms_survey(&x[0], &sums[0], 3.57800047e-03f, 0x8138FF3Au);
    if (refused == 0) {
        /* y, from -4.8605 to 4.860356 */
        refused = window_alarms_survey(&x[1], &sums[1], -7.19999589e-05f, 0x81371140u);
    }
    if (refused == 0) {
        window_alarms_measure(&x[0], &sums[0]);
        window_alarms_measure(&x[1], &sums[1]);
        /* x mean */
        features[0] = window_alarms_within(
            window_alarms_add(window_alarms_sub(sums[0].first, 3.57800047e-03f), sums[0].drift),
            -1.38470304e+00f, 1.41429710e+00f);
        /* x RMS */
        const float channel0_mean = sums[0].centre;
        const float per_sample = 1.25000000e-01f;
        const float channel0_noise_floor = 5.97313587e-10f;
        const float channel0_variance = window_alarms_add(window_alarms_mul(sums[0].squares, per_sample), channel0_noise_floor);
        const float channel0_mean_square = window_alarms_add(window_alarms_mul(channel0_mean, channel0_mean), channel0_variance);
        features[1] = window_alarms_within(
            window_alarms_mul(channel0_mean_square, window_alarms_inverse_root(channel0_mean_square)),
            5.34053206e-01f, 8.96495342e-01f);
        /* y mean */
        features[2] = window_alarms_within(
            window_alarms_add(window_alarms_sub(sums[1].first, -7.19999589e-05f), sums[1].drift),
            -1.37742794e+00f, 1.39807200e+00f);
        /* y RMS */
        const float channel1_mean = sums[1].centre;
        const float channel1_noise_floor = 5.90004101e-10f;
        const float channel1_variance = window_alarms_add(window_alarms_mul(sums[1].squares, per_sample), channel1_noise_floor);
        const float channel1_mean_square = window_alarms_add(window_alarms_mul(channel1_mean, channel1_mean), channel1_variance);
        features[3] = window_alarms_within(
            window_alarms_mul(channel1_mean_square, window_alarms_inverse_root(channel1_mean_square)),
            5.27215898e-01f, 9.20820892e-01f);
    }
    return refused;
}

/* Every number of the network, in the order of use. A layer comes in tiles of neurons: a tile's
 * biases, then its weights input by input. The last tile may overlap the one before it. */
static const struct {
    float offsets[4];
    uint32_t reaches[4];
    float layer1[20];
    float layer2[10];
} window_alarms_table KN_IN_FLASH = {
    /* Subtracted from each reading. */
    {
        5.58763696e-03f, 7.10402548e-01f, 3.07894940e-03f, 7.16052353e-01f,
    },
    /* The guard: the largest |reading - offset|, as float bits shifted left by one. */
    {
        0x80677368u, /* 2.808209: x mean from -2.802622 to 2.813797 */
        0x7D78211Eu, /* 0.3673138: x RMS from 0.3430887 to 1.077716 */
        0x806430ECu, /* 2.782743: y mean from -2.779664 to 2.785822 */
        0x7D9B3570u, /* 0.401571: y RMS from 0.3144813 to 1.117623 */
    },
    /* Layer 1: 4 to 4, in tiles of 4. */
    {
        -7.92831123e-01f, -5.58692992e-01f, -8.33375812e-01f, -1.48693383e-01f,  2.41451442e-01f,
         3.58325660e-01f,  1.25114202e+00f, -9.77611244e-01f,  6.95369720e+00f,  4.48495150e+00f,
         1.93027115e+01f, -1.29499578e+01f,  2.71105742e+00f, -2.82395649e+00f,  5.25273904e-02f,
         5.92758477e-01f, -3.01035480e+01f, -1.50809164e+01f, -5.81479549e+00f,  3.31730537e+01f,
    },
    /* Layer 2: 4 to 2, in tiles of 2. The weights are halved: the inputs come doubled. */
    {
        -2.79833603e+00f, -3.44871140e+00f,  2.08539620e-01f,  4.47419524e-01f,  2.47880310e-01f,
         4.79385227e-01f,  5.73210835e-01f,  1.05364323e-01f,  3.36022168e-01f,  4.23202693e-01f,
    },
};

/* The first of the largest logits. Copies them to y unless it is null. */
KN_INLINE int window_alarms_pick(const float *logits, float *y)
{
    int best = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 2; i++) {
        if (y != NULL) {
            y[i] = logits[i];
        }
        if (logits[i] > logits[best]) {
            best = i;
        }
    }
    return best;
}

KN_STATIC void window_alarms_dense(const float *numbers, const float *in, int inputs, float *out, int outputs, int tile)
{
    const float *next = numbers;
    for (int first = 0; first < outputs; first += tile) {
        const int last_start = outputs - tile;
        float *const sums = &out[(first > last_start) ? last_start : first];
        for (int j = 0; j < tile; j++) {
            sums[j] = window_alarms_rounded(KN_READ_FLOAT(next[j]));
        }
        next = &next[tile];
        for (int i = 0; i < inputs; i++) {
            const float value = in[i];
            if (window_alarms_bits(value) != 0u) { /* adding zero changes no bit */
                for (int j = 0; j < tile; j++) {
                    sums[j] = window_alarms_add(sums[j], window_alarms_mul(KN_READ_FLOAT(next[j]), value));
                }
            }
            next = &next[tile];
        }
    }
}

KN_INLINE float window_alarms_relu(float x)
{
    return ((window_alarms_bits(x) & KN_SIGN_BIT) != 0u) ? 0.0f : x;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The tuned kernel for Arm's FPU. The portable C below does the same sums in the same order. */
#define KN_LABEL(label) #label ":\n"
#define KN_SET(r, value) "mov %[" #r "], #" #value "\n"
#define KN_SKIP_IF_NULL(r, label) "cbz %[" #r "], " #label "f\n"
#define KN_LOAD(from, first, last) "vldmia %[" #from "]!, {s" #first "-s" #last "}\n"
#define KN_STORE(to, first, last) "vstmia %[" #to "]!, {s" #first "-s" #last "}\n"
/* A multiply and an add take 2 cycles and round twice; vfma takes 3 and rounds once. */
#define KN_MUL(d, s) "vmul.f32 s" #d ", s" #d ", s" #s "\n"
#define KN_ADD(d, s) "vadd.f32 s" #d ", s" #d ", s" #s "\n"
#define KN_SUB(d, s) "vsub.f32 s" #d ", s" #d ", s" #s "\n"
/* h + |h| is twice ReLU. The weights that follow are halved to match, which changes no bit. */
#define KN_ABS(d, s) "vabs.f32 s" #d ", s" #s "\n"
/* The carry flag stays set while each |reading - offset| is within its reach. */
#define KN_GUARD_START() "cmp %[w], #0\n"
/* The bits of floats order like their sizes, with infinity and NaN above all others. */
#define KN_GUARD_PAIR(from, first, second) \
    "vmov %[a], %[b], s" #first ", s" #second "\n ldrd %[c], %[d], [%[" #from "]], #8\n" \
    "itt cs\n cmpcs %[c], %[a], lsl #1\n cmpcs %[d], %[b], lsl #1\n"
#define KN_GUARD_END(label) "mov %[a], #-1\n bcc " #label "f\n"
#define KN_BETTER_LAST(best, s, index) \
    "vcmp.f32 s" #s ", s" #best "\n vmrs APSR_nzcv, fpscr\n it gt\n movgt %[a], #" #index "\n"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
static int window_alarms_layers(const float *x, float *y)
{
    const void *w = &window_alarms_table;
    int a, b, c, d;
    __asm__ __volatile__(
        /* Layer 1 reads the caller's readings, centred and guarded on the way. */
        KN_GUARD_START() KN_LOAD(in, 8, 11) KN_LOAD(w, 0, 3) KN_SUB(8, 0) KN_SUB(9, 1) KN_SUB(10, 2)
        KN_SUB(11, 3) KN_GUARD_PAIR(w, 8, 9) KN_GUARD_PAIR(w, 10, 11) KN_LOAD(w, 12, 15)
        KN_LOAD(w, 0, 7) KN_MUL(0, 8) KN_MUL(1, 8) KN_ADD(12, 0) KN_MUL(2, 8) KN_ADD(13, 1)
        KN_MUL(3, 8) KN_ADD(14, 2) KN_MUL(4, 9) KN_ADD(15, 3) KN_MUL(5, 9) KN_ADD(12, 4)
        KN_MUL(6, 9) KN_ADD(13, 5) KN_MUL(7, 9) KN_ADD(14, 6) KN_ADD(15, 7) KN_LOAD(w, 0, 7)
        KN_MUL(0, 10) KN_MUL(1, 10) KN_ADD(12, 0) KN_MUL(2, 10) KN_ADD(13, 1) KN_MUL(3, 10)
        KN_ADD(14, 2) KN_MUL(4, 11) KN_ADD(15, 3) KN_MUL(5, 11) KN_ADD(12, 4) KN_MUL(6, 11)
        KN_ADD(13, 5) KN_MUL(7, 11) KN_ADD(14, 6) KN_ADD(15, 7) KN_GUARD_END(9)
        /* Layer 2 reads the sums that the layer before left in registers. */
        KN_ABS(2, 12) KN_ABS(3, 13) KN_ABS(4, 14) KN_ABS(5, 15) KN_ADD(12, 2) KN_ADD(13, 3)
        KN_ADD(14, 4) KN_ADD(15, 5) KN_LOAD(w, 0, 1) KN_LOAD(w, 2, 9) KN_MUL(2, 12) KN_MUL(3, 12)
        KN_ADD(0, 2) KN_MUL(4, 13) KN_ADD(1, 3) KN_MUL(5, 13) KN_ADD(0, 4) KN_MUL(6, 14)
        KN_ADD(1, 5) KN_MUL(7, 14) KN_ADD(0, 6) KN_MUL(8, 15) KN_ADD(1, 7) KN_MUL(9, 15)
        KN_ADD(0, 8) KN_ADD(1, 9)
        /* The logits, if they are wanted, and the largest of them. */
        KN_SKIP_IF_NULL(y, 8) KN_STORE(y, 0, 1) KN_LABEL(8) KN_SET(a, 0) KN_BETTER_LAST(0, 1, 1)
        KN_LABEL(9)
        : [in] "+&r"(x), [w] "+&r"(w), [y] "+&l"(y),
          [a] "=&r"(a), [b] "=&r"(b), [c] "=&r"(c), [d] "=&r"(d)
        :
        : "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11",
          "s12", "s13", "s14", "s15", "cc", "memory");
    return a;
}
#pragma GCC diagnostic pop

#undef KN_LABEL
#undef KN_SET
#undef KN_SKIP_IF_NULL
#undef KN_LOAD
#undef KN_STORE
#undef KN_MUL
#undef KN_ADD
#undef KN_SUB
#undef KN_ABS
#undef KN_GUARD_START
#undef KN_GUARD_PAIR
#undef KN_GUARD_END
#undef KN_BETTER_LAST
#else
/* Guards the inputs and runs the layers.
 * Returns the index of the largest logit, or WINDOW_ALARMS_UNKNOWN. */
static int window_alarms_layers(const float *x, float *y)
{
    float values[8];
    int answer = WINDOW_ALARMS_UNKNOWN;
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 4; i++) {
        values[i] = window_alarms_sub(x[i], KN_READ_FLOAT(window_alarms_table.offsets[i]));
        if (window_alarms_size_bits(values[i]) > KN_READ_U32(window_alarms_table.reaches[i])) {
            refused = 1;
            break;
        }
    }
    if (refused == 0) {
        window_alarms_dense(window_alarms_table.layer1, values, 4, &values[4], 4, 4);
        KN_KEEP_LOOP
        for (int i = 0; i < 4; i++) {
            values[4 + i] = window_alarms_relu(values[4 + i]);
        }
        KN_KEEP_LOOP
        for (int i = 0; i < 4; i++) {
            values[4 + i] = window_alarms_add(values[4 + i], values[4 + i]);
        }
        window_alarms_dense(window_alarms_table.layer2, &values[4], 4, values, 2, 2);
        answer = window_alarms_pick(values, y);
    }
    return answer;
}
#endif

static int window_alarms_run(const float *x, float *y)
{
    float values[4];
    int answer = WINDOW_ALARMS_UNKNOWN;
    int refused = 0;
    refused = window_alarms_features(x, values);
    if (refused == 0) {
        answer = window_alarms_layers(values, y);
    }
    return answer;
}

/* The input whose reading lies furthest outside its guard, or WINDOW_ALARMS_UNKNOWN if any is not finite. */
KN_INLINE int window_alarms_furthest_out(const float *x)
{
    /* For each input: the middle of what the guard accepts, and 1 / the distance to its ends. */
    static const float guards[WINDOW_ALARMS_INPUTS][2] KN_IN_FLASH = {
        {3.57800047e-03f, 2.04474822e-01f}, /* x */
        {-7.19999589e-05f, 2.05743209e-01f}, /* y */
    };
    uint32_t furthest = 0u;
    int culprit = WINDOW_ALARMS_UNKNOWN;
    int broken = 0;
    KN_KEEP_LOOP
    for (int start = 0; start < 16; start += WINDOW_ALARMS_INPUTS) {
        KN_KEEP_LOOP
        for (int i = 0; i < WINDOW_ALARMS_INPUTS; i++) {
            const float scale = KN_READ_FLOAT(guards[i][1]);
            if (window_alarms_bits(scale) != 0u) {
                const float reading = x[start + i];
                const uint32_t distance = window_alarms_size_bits(window_alarms_mul(window_alarms_sub(reading, KN_READ_FLOAT(guards[i][0])), scale));
                if ((window_alarms_bits(reading) & KN_EXPONENT_BITS) == KN_EXPONENT_BITS) {
                    broken = 1;
                }
                if ((culprit < 0) || (distance > furthest)) {
                    furthest = distance;
                    culprit = i;
                }
            }
        }
    }
    return (broken != 0) ? WINDOW_ALARMS_UNKNOWN : culprit;
}

/* Sets the score, and returns the input that is most to blame or WINDOW_ALARMS_UNKNOWN. */
KN_INLINE int window_alarms_judge(const float *x, float *score)
{
    const float far_score = 1.00000000e+09f;
    float logits[2];
    int culprit = window_alarms_run(x, logits);
    if (culprit >= 0) {
        *score = logits[culprit];
    } else {
        culprit = window_alarms_furthest_out(x);
        *score = (culprit < 0) ? window_alarms_from_bits(KN_NAN_BITS) : far_score;
    }
    return culprit;
}

KN_INLINE int window_alarms_is_positive(float value)
{
    return ((int32_t)window_alarms_bits(value) > 0) ? 1 : 0;
}

/* Scores the full window, and returns its class or WINDOW_ALARMS_UNKNOWN. */
KN_INLINE int window_alarms_stream_judge(window_alarms_stream *s)
{
    const int culprit = window_alarms_judge(s->window, &s->score);
    s->culprit = (int16_t)culprit;
    return (culprit < 0) ? WINDOW_ALARMS_UNKNOWN : window_alarms_is_positive(s->score);
}

/* Moves the steady answer on, and fires an event when that becomes another class. */
KN_STATIC void window_alarms_debounce(window_alarms_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : WINDOW_ALARMS_UNKNOWN;
    if (vote != s->vote) {
        s->vote = (int16_t)vote;
        s->agreed = 0;
    }
    if (s->agreed < 30000) {
        s->agreed++;
    }
    if (s->resting > 0) {
        s->resting--;
    }
    s->missed++;
    if (vote == s->state) {
        s->missed = 0;
    }
    if (s->missed >= s->release) {
        s->state = WINDOW_ALARMS_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != WINDOW_ALARMS_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        if ((vote != (int)WINDOW_ALARMS_CLASS_NORMAL)) {
            s->event = (int16_t)vote;
            s->event_confidence = s->confidence;
            s->resting = s->rest;
        }
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int window_alarms_settle(window_alarms_stream *s, int best)
{
    int answer = WINDOW_ALARMS_UNKNOWN;
    s->confidence = 0;
    if (best >= 0) {
        s->confidence = 100;
        answer = best;
    }
    window_alarms_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t window_alarms_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

KN_STATIC int window_alarms_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = window_alarms_from_bits(KN_NAN_BITS);
    }
    return WINDOW_ALARMS_UNKNOWN;
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int window_alarms_differ(const float *values, const uint32_t *expected, int count)
{
    int differ = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        if (window_alarms_bits(values[i]) != KN_READ_U32(expected[i])) {
            differ = 1;
        }
    }
    return differ;
}

int window_alarms_forward(const float *x, float *y)
{
    return (window_alarms_judge(x, y) < 0) ? WINDOW_ALARMS_UNKNOWN : 0;
}

int window_alarms_classify(const float *x)
{
    float score;
    return (window_alarms_judge(x, &score) < 0) ? WINDOW_ALARMS_UNKNOWN : window_alarms_is_positive(score);
}

int window_alarms_explain(const float *x)
{
    float score;
    return window_alarms_judge(x, &score);
}

const char *window_alarms_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case WINDOW_ALARMS_CLASS_NORMAL:
        label = "normal";
        break;
    case WINDOW_ALARMS_CLASS_ANOMALY:
        label = "anomaly";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void window_alarms_stream_init(window_alarms_stream *s)
{
    s->count = 0;
    s->culprit = WINDOW_ALARMS_UNKNOWN;
    s->confidence = 0;
    s->event = WINDOW_ALARMS_WAIT;
    s->event_confidence = 0;
    s->state = WINDOW_ALARMS_UNKNOWN;
    s->vote = WINDOW_ALARMS_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = WINDOW_ALARMS_DEBOUNCE_AGREE;
    s->sure = WINDOW_ALARMS_DEBOUNCE_SURE;
    s->release = WINDOW_ALARMS_DEBOUNCE_RELEASE;
    s->rest = WINDOW_ALARMS_DEBOUNCE_REST;
}

int window_alarms_stream_push(window_alarms_stream *s, const float *sample)
{
    const int channels = WINDOW_ALARMS_INPUTS;
    int answer = WINDOW_ALARMS_WAIT;
    if (s->count == WINDOW_ALARMS_WINDOW) {
        const int hop = WINDOW_ALARMS_HOP;
        KN_KEEP_LOOP
        for (int i = 0; i < ((WINDOW_ALARMS_WINDOW - hop) * channels); i++) {
            /* The barrier keeps memmove out. */
            s->window[i] = window_alarms_rounded(s->window[i + (hop * channels)]);
        }
        s->count = WINDOW_ALARMS_WINDOW - WINDOW_ALARMS_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < channels; i++) {
            s->window[(s->count * channels) + i] = window_alarms_rounded(sample[i]);
        }
    }
    s->count++;
    if (s->count >= WINDOW_ALARMS_WINDOW) {
        answer = window_alarms_stream_judge(s);
        answer = window_alarms_settle(s, answer);
    }
    return answer;
}

void window_alarms_stream_set_debounce(window_alarms_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = window_alarms_within_int(agree, 1, 30000);
    s->sure = window_alarms_within_int(sure, 0, 100);
    s->release = window_alarms_within_int(release, 1, 30000);
    s->rest = window_alarms_within_int(rest, 0, 30000);
}

int window_alarms_stream_event(window_alarms_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = WINDOW_ALARMS_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int window_alarms_stream_state(const window_alarms_stream *s)
{
    return s->state;
}

int window_alarms_stream_explain(const window_alarms_stream *s)
{
    return s->culprit;
}

int window_alarms_stream_outputs(const window_alarms_stream *s, float *y)
{
    int status = 0;
    if (s->culprit < 0) {
        status = window_alarms_fill_unknown(y, WINDOW_ALARMS_OUTPUTS);
    } else {
        y[0] = s->score;
    }
    return status;
}

/* Streams made-up samples, the last of them NaN. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int window_alarms_self_test(void)
{
    /* Each channel's lowest sample and its step. */
    static const float ranges[WINDOW_ALARMS_INPUTS][2] KN_IN_FLASH = {
        {-1.22099996e+00f, 3.72924806e-05f},
        {-1.21700001e+00f, 3.70635971e-05f},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][3] KN_IN_FLASH = {
        {
            0xBF4911C8u, 0x00000001u, 0x78D61E54u,
        },
        {
            0xBF3364C8u, 0x00000001u, 0x7ACA3870u,
        },
        {
            0x7FC00000u, 0x00000000u, 0xFFFFFFFFu,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x3E384E24u, 0x3F35D149u, 0x3DC63845u, 0x3F4CEC92u,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0xBF8BBB2Eu, 0xBFA64D16u,
    };
    window_alarms_stream stream;
    float sample[WINDOW_ALARMS_INPUTS];
    float features[4];
    float y[2];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = WINDOW_ALARMS_WINDOW;
    int probe = 1;
    int failed = 0;
    window_alarms_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < WINDOW_ALARMS_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            sample[i] = window_alarms_mul(window_alarms_rounded((float)(int32_t)state), KN_READ_FLOAT(ranges[i][1]));
            sample[i] = window_alarms_add(sample[i], KN_READ_FLOAT(ranges[i][0]));
            if ((probe == 3) && (due == 0)) {
                sample[i] = window_alarms_from_bits(KN_NAN_BITS);
            }
        }
        const int answer = window_alarms_stream_push(&stream, sample);
        if ((answer == WINDOW_ALARMS_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[WINDOW_ALARMS_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.culprit + (uint32_t)stream.confidence;
            (void)window_alarms_stream_outputs(&stream, y);
            if (window_alarms_features(stream.window, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 4; i++) {
                    sum += window_alarms_bits(features[i]);
                }
            }
            if ((window_alarms_differ(y, words, WINDOW_ALARMS_OUTPUTS) != 0) || (sum != KN_READ_U32(words[2]))) {
                failed = probe;
            }
            probe++;
            due = WINDOW_ALARMS_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 4; i++) {
            features[i] = window_alarms_from_bits(KN_READ_U32(row[i]));
        }
        if ((window_alarms_layers(features, y) < 0) || (window_alarms_differ(y, outputs, 2) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
