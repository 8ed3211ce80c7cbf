/* convolutions.c: written by kilonet 0.1.0, model 300234e2, optimized for speed.
 *
 * A 8-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "convolutions.h"

#include <stddef.h>
#include <stdint.h>

#if CONVOLUTIONS_MODEL_HASH != 0x300234e2UL
#error "convolutions.h belongs to another model. Copy convolutions.c and convolutions.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(constant) pgm_read_float(&(constant))
#define KN_READ_8(constant) ((int8_t)pgm_read_byte(&(constant)))
#define KN_READ_16(constant) ((int16_t)pgm_read_word(&(constant)))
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
#define KN_READ_16(constant) (constant)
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

/* gcc 12 can take a loop's address for a null pointer, and then drops calls of its function. */
#if defined(__GNUC__) && !defined(__clang__) && (__GNUC__ >= 8)
#define KN_OPAQUE static __attribute__((noipa, unused))
#elif defined(__GNUC__)
#define KN_OPAQUE static __attribute__((noinline, unused))
#else
#define KN_OPAQUE static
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
#define KN_SIZE_BITS 0x7FFFFFFFu /* all of a float but its sign */
#define KN_EXPONENT_BITS 0x7F800000u /* all are set in infinity and NaN */
#define KN_FRACTION_WIDTH 23u
#define KN_NAN_BITS 0x7FC00000u
#define KN_NO_READING (-2147483647L - 1L) /* INT32_MIN, which old C++ lacks */

/* The guard accepts low to low + width. The activation is (reading - low) * gain >> 16. */
typedef struct {
    int32_t low;
    uint32_t width;
    uint32_t gain;
} convolutions_input_step;

/* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
 * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
 * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
static const struct {
    convolutions_input_step steps[8];
    struct {
        int32_t biases[4];
        int8_t weights[32];
    } layer1[1];
} convolutions_table KN_IN_FLASH = {
    {
        {-29697, 60947u, 161u}, /* filter 1 mean: -29697 to 31250, for readings of about -0.2969683 to 0.3125 */
        {-36368, 87718u, 2282u}, /* filter 2 mean: -36368 to 51350, for readings of about -0.3636823 to 0.5135004 */
        {-61853, 149160u, 8276u}, /* filter 3 mean: -61853 to 87307, for readings of about -0.6185276 to 0.8730677 */
        {-29796, 72393u, 2621u}, /* filter 4 mean: -29796 to 42597, for readings of about -0.297959 to 0.4259718 */
        {-237575, 487575u, 76u}, /* filter 1 maximum: -237575 to 250000, for readings of about -2.375747 to 2.5 */
        {-17016, 42016u, 48500u}, /* filter 2 maximum: -17016 to 25000, for readings of about -1.701626 to 2.5 */
        {-170202, 404327u, 2844u}, /* filter 3 maximum: -170202 to 234125, for readings of about -1.702017 to 2.341248 */
        {-19277, 44277u, 48500u}, /* filter 4 maximum: -19277 to 25000, for readings of about -1.92768 to 2.5 */
    },
    /* Layer 1: 8 to 3. */
    {
        { {-426598, -1404017, -1057590, 0}, {
            73, -49, 51, 124, 99, 0, -60, 0, 73, 29, 64, 123, -18, 0, 35, 0, 40, -124, -73, 2, 78, 0,
            -15, 0, 63, -124, 12, 124, -53, 0, 127, 0,
        } },
    },
};

/* The sums of four neurons, two inputs at a time. */
KN_STATIC void convolutions_tile8(
    const int32_t *biases, const int8_t *weights, const int16_t *inputs, int pairs, int32_t *sums)
{
    const int8_t *w = weights;
    const int16_t *in = inputs;
    int32_t a = KN_READ_32(biases[0]);
    int32_t b = KN_READ_32(biases[1]);
    int32_t c = KN_READ_32(biases[2]);
    int32_t d = KN_READ_32(biases[3]);
    KN_KEEP_LOOP
    for (int left = pairs; left != 0; left--) {
        const int32_t first = in[0];
        const int32_t second = in[1];
        a += (KN_READ_8(w[0]) * first) + (KN_READ_8(w[2]) * second);
        b += (KN_READ_8(w[1]) * first) + (KN_READ_8(w[3]) * second);
        c += (KN_READ_8(w[4]) * first) + (KN_READ_8(w[6]) * second);
        d += (KN_READ_8(w[5]) * first) + (KN_READ_8(w[7]) * second);
        in = &in[2];
        w = &w[8];
    }
    sums[0] = a;
    sums[1] = b;
    sums[2] = c;
    sums[3] = d;
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* The tuned kernel for cores with SMLAD. r0 walks the inputs and r1 the table; r8, r10,
 * r11 and lr hold a tile's sums. It saves what it uses, so it builds the same under any flags, and
 * it never touches r9, which a platform may reserve. */
#define KN_RECALL(r, slot) "ldr r" #r ", [sp, #" #slot "]\n"
#define KN_BUMP(r, bytes) "adds r" #r ", #" #bytes "\n"
/* No register is left to end a loop over inputs, so the stack holds that end, at 16. */
#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n push {r2-r4}\n sub sp, #8\n"
/* A reading that fails the guard leaves r0 above zero. */
#define KN_LEAVE() "movs r0, #0\n 8: add sp, #20\n pop {r4-r8, r10, r11, lr}\n"
#define KN_READINGS() \
    "ldrd r3, r4, [r0], #8\n ldmia r1!, {r5-r8, r10, r11}\n subs r3, r3, r5\n sub r4, r4, r8\n" \
    "cmp r3, r6\n it ls\n cmpls r4, r10\n bhi 8f\n" \
    "muls r3, r7, r3\n mul r4, r4, r11\n pkhtb r4, r4, r3, asr #16\n str r4, [r2], #4\n"
#define KN_BIASES() "ldmia r1!, {r8, r10, r11, lr}\n"
#define KN_FETCH(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
/* A word of 8-bit weights serves two neurons and the two inputs in x. */
#define KN_MAC4(a, b, word, x) \
    "sxtb16 r12, r" #word "\n sxtb16 r" #word ", r" #word ", ror #8\n" \
    "smlad r" #a ", r12, r" #x ", r" #a "\n smlad r" #b ", r" #word ", r" #x ", r" #b "\n"
#define KN_MAC2(a, word, x) "sxtb16 r12, r" #word "\n smlad r" #a ", r12, r" #x ", r" #a "\n"
#define KN_SUM(sum, offset) "str r" #sum ", [r0, #" #offset "]\n"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
static __attribute__((noinline)) int convolutions_sums(const int32_t *x, int32_t *sums)
{
    int32_t work[4];
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register const void *r1 __asm__("r1") = &convolutions_table;
    register int32_t *r2 __asm__("r2") = work;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        /* Guard and scale the readings. */
        KN_ENTER() KN_READINGS() KN_READINGS() KN_READINGS() KN_READINGS()
        /* Layer 1. */
        KN_RECALL(0, 8) KN_BIASES() KN_FETCH(4, 1, 0) KN_FETCH(5, 1, 4) KN_FETCH(6, 1, 8)
        KN_FETCH(7, 1, 12) KN_FETCH(2, 0, 0) KN_FETCH(3, 0, 4) KN_MAC4(8, 10, 4, 2)
        KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3) KN_MAC2(11, 7, 3) KN_FETCH(4, 1, 16)
        KN_FETCH(5, 1, 20) KN_FETCH(6, 1, 24) KN_FETCH(7, 1, 28) KN_FETCH(2, 0, 8)
        KN_FETCH(3, 0, 12) KN_MAC4(8, 10, 4, 2) KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3)
        KN_MAC2(11, 7, 3) KN_BUMP(1, 32) KN_RECALL(0, 12) KN_SUM(8, 0) KN_SUM(10, 4) KN_SUM(11, 8)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : : "r12", "cc", "memory");
    return (int)r0;
}
#pragma GCC diagnostic pop

#undef KN_RECALL
#undef KN_BUMP
#undef KN_ENTER
#undef KN_LEAVE
#undef KN_READINGS
#undef KN_BIASES
#undef KN_FETCH
#undef KN_MAC4
#undef KN_MAC2
#undef KN_SUM
#else
/* Guards the readings and fills `sums` from the last layer. Returns 0 if it did. */
static int convolutions_sums(const int32_t *x, int32_t *sums)
{
    int16_t activations[8];
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(convolutions_table.steps[i].low);
        if (above > KN_READ_U32(convolutions_table.steps[i].width)) {
            refused = 1;
            break;
        }
        const uint32_t scaled = (above * KN_READ_U32(convolutions_table.steps[i].gain)) >> 16u;
        activations[i] = (int16_t)scaled;
    }
    if (refused == 0) {
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            convolutions_tile8(convolutions_table.layer1[tile].biases, convolutions_table.layer1[tile].weights,
                activations, 4, &sums[4 * tile]);
        }
    }
    return refused;
}
#endif

/* Output i, times its scale. */
KN_INLINE int32_t convolutions_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int convolutions_pick(const int32_t *logits)
{
    int32_t largest = logits[0];
    int best = 0;
    for (int i = 1; i < 3; i++) {
        if (logits[i] > largest) {
            largest = logits[i];
            best = i;
        }
    }
    return best;
}

/* Fills y unless it is null. Returns the index of the largest logit, or CONVOLUTIONS_UNKNOWN. */
KN_STATIC int convolutions_of_features(const int32_t *features, int32_t *y)
{
    int32_t sums[4];
    int answer = CONVOLUTIONS_UNKNOWN;
    if (convolutions_sums(features, sums) == 0) {
        if (y != NULL) {
            volatile int32_t *const outputs = y; /* which keeps memcpy out */
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                outputs[i] = convolutions_output(sums, i);
            }
        }
        answer = convolutions_pick(sums);
    }
    return answer;
}

/* Where x lies from `low` to low + width, as 0 to 4095. */
KN_INLINE int32_t convolutions_to_steps_int(int32_t x, int32_t low, uint32_t width, uint32_t shift, uint32_t multiplier)
{
    const uint32_t above = (x > low) ? ((uint32_t)x - (uint32_t)low) : 0u;
    const uint32_t inside = (above < width) ? above : width;
    const uint32_t steps = ((inside >> shift) * multiplier) >> 16u;
    return (int32_t)steps;
}

KN_INLINE uint32_t convolutions_capped_squared(int32_t size)
{
    const uint32_t scaled = (uint32_t)size >> 13u;
    const uint32_t capped = (scaled < 4095u) ? scaled : 4095u;
    return capped * capped;
}

/* The squared Mahalanobis distance from the class's mean, where CONVOLUTIONS_FAMILIAR is the limit. */
KN_APART int convolutions_distance(int16_t *steps, int answer)
{
    static const int16_t centres[CONVOLUTIONS_CLASSES][2] KN_IN_FLASH = {
        {
            2089, 2103,
        },
        {
            2089, 2093,
        },
        {
            2038, 2024,
        },
    };
    /* A triangular matrix, row by row. */
    static const int16_t weights[] KN_IN_FLASH = {
        1652, -5008, 5286,
    };
    static const int16_t shares[] KN_IN_FLASH = {
        256, 256, 199,
    };
    const int16_t *weight = weights;
    uint32_t total = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < 2; i++) {
        int32_t sum = 0;
        steps[i] = (int16_t)(steps[i] - KN_READ_16(centres[answer][i]));
        KN_KEEP_LOOP
        for (int j = 0; j <= i; j++) {
            sum += (int32_t)KN_READ_16(weight[j]) * steps[j];
        }
        weight = &weight[i + 1];
        total += convolutions_capped_squared((sum < 0) ? -sum : sum);
    }
    total = ((total >> 8u) * (uint32_t)KN_READ_16(shares[answer])) >> 8u;
    return (total < 30000u) ? (int)total : 30000;
}

KN_STATIC int convolutions_strangeness_int(const int32_t *x, int answer)
{
    static const struct {
        int32_t low;
        uint32_t width;
        uint32_t multiplier;
        int16_t shift;
        int16_t position;
    } traits[] KN_IN_FLASH = {
        {-443523L, 723035u, 5938u, 4, 8},
        {-768669L, 1240785u, 6921u, 5, 9},
    };
    int16_t steps[2];
    KN_KEEP_LOOP
    for (int i = 0; i < 2; i++) {
        const int position = KN_READ_16(traits[i].position);
        steps[i] = (int16_t)convolutions_to_steps_int(x[position], KN_READ_32(traits[i].low), KN_READ_U32(traits[i].width), (uint32_t)KN_READ_16(traits[i].shift), KN_READ_U32(traits[i].multiplier));
    }
    return convolutions_distance(steps, answer);
}

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float convolutions_rounded(float value)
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
KN_INLINE float convolutions_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float convolutions_mul(float a, float b)
{
    return convolutions_rounded(a * b);
}
#endif

KN_STATIC void convolutions_to_floats(const int32_t *outputs, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        1.22195786e-06f, 1.22195786e-06f, 1.22195786e-06f,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < CONVOLUTIONS_OUTPUTS; i++) {
        y[i] = convolutions_mul(convolutions_rounded((float)outputs[i]), KN_READ_FLOAT(output_steps[i]));
    }
}

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} convolutions_word;

KN_INLINE uint32_t convolutions_bits(float value)
{
    convolutions_word word;
    word.value = convolutions_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t convolutions_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = convolutions_bits(value);
    const uint32_t exponent = (bits & KN_EXPONENT_BITS) >> KN_FRACTION_WIDTH;
    int32_t nearest = 0;
    if (exponent >= exponent_of_2_31) {
        nearest = KN_NO_READING;
    } else if (exponent >= (exponent_of_2_31 - 32u)) {
        const uint32_t digits = (bits << 8u) | KN_SIGN_BIT;
        const uint32_t shift = exponent_of_2_31 - exponent; /* |value| is digits >> shift */
        const uint32_t rest = digits << (32u - shift);
        uint32_t whole = (digits >> 1u) >> (shift - 1u);
        if (rest > (KN_SIGN_BIT - (whole & 1u))) {
            whole++;
        }
        nearest = ((bits & KN_SIGN_BIT) != 0u) ? -(int32_t)whole : (int32_t)whole;
    } else {
        /* It is under a half. */
    }
    return nearest;
}

/* One sample's readings as 16-bit integers. Returns 1 if one does not fit, as NaN does not. */
KN_STATIC int convolutions_to_sample(const float *x, int16_t *sample)
{
    /* A channel that is never read has the scale 0. */
    static const float scales[] KN_IN_FLASH = {
        4.09600000e+03f, 4.09600000e+03f,
    };
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < CONVOLUTIONS_INPUTS; i++) {
        const float scale = KN_READ_FLOAT(scales[i]);
        int32_t reading = 0;
        if (convolutions_bits(scale) != 0u) {
            reading = convolutions_nearest(convolutions_mul(x[i], scale));
        }
        if ((reading < -32768L) || (reading > 32767L)) {
            refused = 1;
            reading = 0;
        }
        sample[i] = (int16_t)reading;
    }
    return refused;
}

typedef struct convolutions_arena {
    union {
        int8_t int8[284];
        uint8_t uint8[284];
        int16_t int16[284 / 2];
        uint32_t uint32[284 / 4];
        float float32[284 / 4];
    } memory;
} convolutions_arena;

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define KN_DSP
#endif
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* r4 to r7 hold the offsets 0 to 3, since a signed byte can only be loaded through a register.
 * Whole fours of inputs come first, until r0 reaches r12. */
static __attribute__((noinline, unused)) void convolutions_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
{
    register const int8_t *r0 __asm__("r0") = x;
    register const int8_t *r1 __asm__("r1") = weights;
    register int r2 __asm__("r2") = count;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        ".syntax unified\n push {r4-r7, lr}\n mov r4, r8\n mov r5, r10\n mov r6, r11\n"
        "adds r7, r0, r2\n push {r3-r7}\n movs r7, #3\n bics r2, r7\n adds r2, r0, r2\n mov r12, r2\n"
        "movs r4, #0\n movs r5, #1\n movs r6, #2\n mov r8, r4\n mov r10, r4\n mov r11, r4\n mov lr, r4\n"
        "b 2f\n 1:\n"
        "ldrsb r2, [r0, r4]\n"
        "ldrsb r3, [r1, r4]\n muls r3, r2, r3\n add r8, r3\n"
        "ldrsb r3, [r1, r5]\n muls r3, r2, r3\n add r10, r3\n"
        "ldrsb r3, [r1, r6]\n muls r3, r2, r3\n add r11, r3\n"
        "ldrsb r3, [r1, r7]\n muls r3, r2, r3\n add lr, r3\n"
        "adds r1, #4\n"
        "ldrsb r2, [r0, r5]\n"
        "ldrsb r3, [r1, r4]\n muls r3, r2, r3\n add r8, r3\n"
        "ldrsb r3, [r1, r5]\n muls r3, r2, r3\n add r10, r3\n"
        "ldrsb r3, [r1, r6]\n muls r3, r2, r3\n add r11, r3\n"
        "ldrsb r3, [r1, r7]\n muls r3, r2, r3\n add lr, r3\n"
        "adds r1, #4\n"
        "ldrsb r2, [r0, r6]\n"
        "ldrsb r3, [r1, r4]\n muls r3, r2, r3\n add r8, r3\n"
        "ldrsb r3, [r1, r5]\n muls r3, r2, r3\n add r10, r3\n"
        "ldrsb r3, [r1, r6]\n muls r3, r2, r3\n add r11, r3\n"
        "ldrsb r3, [r1, r7]\n muls r3, r2, r3\n add lr, r3\n"
        "adds r1, #4\n"
        "ldrsb r2, [r0, r7]\n"
        "ldrsb r3, [r1, r4]\n muls r3, r2, r3\n add r8, r3\n"
        "ldrsb r3, [r1, r5]\n muls r3, r2, r3\n add r10, r3\n"
        "ldrsb r3, [r1, r6]\n muls r3, r2, r3\n add r11, r3\n"
        "ldrsb r3, [r1, r7]\n muls r3, r2, r3\n add lr, r3\n"
        "adds r1, #4\n"
        "adds r0, #4\n 2: cmp r0, r12\n bne 1b\n b 4f\n 3:\n"
        "ldrsb r2, [r0, r4]\n"
        "ldrsb r3, [r1, r4]\n muls r3, r2, r3\n add r8, r3\n"
        "ldrsb r3, [r1, r5]\n muls r3, r2, r3\n add r10, r3\n"
        "ldrsb r3, [r1, r6]\n muls r3, r2, r3\n add r11, r3\n"
        "ldrsb r3, [r1, r7]\n muls r3, r2, r3\n add lr, r3\n"
        "adds r1, #4\n"
        "adds r0, #1\n 4: ldr r2, [sp, #16]\n cmp r0, r2\n bne 3b\n"
        "mov r0, r8\n mov r1, r10\n mov r2, r11\n pop {r3-r7}\n mov r7, lr\n stmia r3!, {r0-r2, r7}\n"
        "mov r8, r4\n mov r10, r5\n mov r11, r6\n pop {r4-r7}\n pop {r3}\n mov lr, r3\n"
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : : "r12", "cc", "memory");
}
#else
/* The sums of four channels, whose weights lie side by side. */
KN_OPAQUE void convolutions_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
{
    int32_t sum0 = 0;
    int32_t sum1 = 0;
    int32_t sum2 = 0;
    int32_t sum3 = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        const int8_t *const w = &weights[4 * i];
        const int value = (int)x[i];
        const int product0 = value * (int)KN_READ_8(w[0]);
        sum0 += product0;
        const int product1 = value * (int)KN_READ_8(w[1]);
        sum1 += product1;
        const int product2 = value * (int)KN_READ_8(w[2]);
        sum2 += product2;
        const int product3 = value * (int)KN_READ_8(w[3]);
        sum3 += product3;
    }
    sums[0] = sum0;
    sums[1] = sum1;
    sums[2] = sum2;
    sums[3] = sum3;
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* In halves, since the Cortex-M0 multiplies only to 32 bits. */
KN_INLINE int32_t convolutions_high_product(int32_t a, int32_t b)
{
    const int32_t a_low = (uint16_t)a, a_high = a >> 16;
    const int32_t b_low = (uint16_t)b, b_high = b >> 16;
    const int32_t first = (a_high * b_low) + (int32_t)(((uint32_t)a_low * (uint32_t)b_low) >> 16);
    const int32_t second = (a_low * b_high) + (uint16_t)first + 0x4000;
    return (int32_t)((2u * (uint32_t)((a_high * b_high) + (first >> 16))) + (uint32_t)(second >> 15));
}
#else
/* a * b / 2^31, with halves rounded up. */
KN_INLINE int32_t convolutions_high_product(int32_t a, int32_t b)
{
    const int64_t half = 1073741824LL;
    const int64_t product = ((int64_t)a * (int64_t)b) + half;
    const uint64_t upper = (uint64_t)product >> 31u;
    return (int32_t)upper;
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* Neither factor is below zero, so the two middle products of their halves fit one word. */
KN_INLINE int32_t convolutions_rectified(int32_t value, int32_t fraction, int shift)
{
    uint32_t low = (uint16_t)value, high = (uint32_t)value >> 16;
    uint32_t lower = (uint16_t)fraction, upper = (uint32_t)fraction >> 16;
    if (value <= 0) {
        return 0;
    }
    low = ((((low * lower) >> 16) + (low * upper) + (high * lower)) >> 14) + 1u;
    return (int32_t)(((((low >> 1) + (2u * high * upper)) >> ~shift) + 1u) >> 1);
}
#else
/* The same as convolutions_multiplied for a factor under a half, but 0 for a value under 0. */
KN_INLINE int32_t convolutions_rectified(int32_t value, int32_t fraction, int shift)
{
    const int down = -1 - shift;
    uint32_t rounded = 0u;
    if (value > 0) {
        const uint32_t high = (uint32_t)convolutions_high_product(value, fraction);
        rounded = ((high >> (uint32_t)down) + 1u) >> 1u;
    }
    return (int32_t)rounded;
}
#endif

/* It wraps round, as TFLite's sum does. */
KN_INLINE int32_t convolutions_biased(int32_t sum, int32_t bias)
{
    const uint32_t total = (uint32_t)sum + (uint32_t)bias;
    return (int32_t)total;
}

KN_INLINE int8_t convolutions_narrow(int32_t steps, int32_t zero_point, int32_t low, int32_t high)
{
    const int32_t least = low - zero_point;
    const int32_t most = high - zero_point;
    const int32_t floored = (steps < least) ? least : steps;
    const int32_t capped = (floored > most) ? most : floored;
    const int32_t value = capped + zero_point;
    return (int8_t)value;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void convolutions_fill_int8(volatile int8_t *to, int count, int8_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* Copies `count` items of `width` values. */
KN_INLINE void convolutions_gather_int8(const int8_t *from, volatile int8_t *to, int count, int width, int from_step, int to_step)
{
    KN_KEEP_LOOP
    for (int item = 0; item < count; item++) {
        KN_KEEP_LOOP
        for (int i = 0; i < width; i++) {
            to[(item * to_step) + i] = from[(item * from_step) + i];
        }
    }
}

#ifdef KN_DSP
KN_STATIC void convolutions_fill_int16(int16_t *to, int count, int16_t value)
{
    typedef uint32_t __attribute__((may_alias)) pair;
    const uint32_t both = 0x10001u * (uint16_t)value;
    const int skipped = (int)((uintptr_t)to >> 1) & 1; /* to the next word */
    volatile pair *word = (pair *)(void *)&to[skipped];
    volatile pair *const end = &word[(count - skipped) >> 1];
    to[0] = to[count - 1] = value;
    KN_KEEP_LOOP
    while ((end - word) >= 4) {
        word[0] = both;
        word[1] = both;
        word[2] = both;
        word[3] = both;
        word += 4;
    }
    KN_KEEP_LOOP
    while (word != end) {
        *word++ = both;
    }
}
#else
/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void convolutions_fill_int16(volatile int16_t *to, int count, int16_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}
#endif

#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"
#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"
#define KN_LABEL(label) #label ":\n"
#define KN_SET(r, value) "mov r" #r ", #" #value "\n"
#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"
#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"
#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE_BYTE(r, base, offset) "strb r" #r ", [r" #base ", #" #offset "]\n"
#define KN_COUNT_DOWN_IN(r, slot, label) \
    "ldr r" #r ", [sp, #" #slot "]\n subs r" #r ", #1\n bne " #label "b\n"
#define KN_UNTIL(r, end, label) "cmp r" #r ", r" #end "\n bne " #label "b\n"
/* Bytes 0 and 2 of a word, or bytes 1 and 3, as two 16-bit numbers. */
#define KN_EVEN(r, word) "sxtb16 r" #r ", r" #word "\n"
/* r = sum + two products. */
#define KN_MAC2(r, w, x, sum) "smlad r" #r ", r" #w ", r" #x ", r" #sum "\n"
/* r holds 256 times one channel's sum, plus the other's. */
#define KN_SPLIT(r, other) "sub r" #r ", r" #r ", r" #other "\n asr r" #r ", r" #r ", #8\n"
/* r * fraction / 2^31, rounded. The table has twice the fraction, which reads as 2^32 less. */
#define KN_HIGH(r, twice) "smmlar r" #r ", r" #r ", r" #twice ", r" #r "\n"
/* A rounding shift, as a product with 2^(32 - shift). Then the zero point. */
#define KN_SHIFT(r, power, zero) "smmlar r" #r ", r" #r ", r" #power ", r" #zero "\n"
#define KN_SATURATE(r) "ssat r" #r ", #8, r" #r "\n"
#define KN_LOAD_BYTE(r, base, offset) "ldrsb r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE_HALF(r, base, offset) "strh r" #r ", [r" #base ", #" #offset "]\n"
/* For a count that only the caller knows: take `n` off it, and loop while that leaves enough. */
#define KN_SKIP_IF_UNDER(r, n, label) "subs r" #r ", #" #n "\n blt " #label "f\n"
#define KN_WHILE_LEFT(r, n, label) "subs r" #r ", #" #n "\n bge " #label "b\n"
#define KN_ODD(r, word) "sxtb16 r" #r ", r" #word ", ror #8\n"

/* Layer 1: conv 1x7, to 1 x 32 x 4. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels, from 16-bit values, which the caller has widened. */
static const uint32_t convolutions_layer1_table[] KN_IN_FLASH = {
    0xFFFFE298u, 0xFFFFFF98u, 0x0C8F02ECu, 0x041880D4u, 0x2F4B544Bu, 0xB57B1EC2u, 0xEE811E38u,
    0x5BF181E0u, 0x6A3207C6u, 0xBB164B98u, 0x02000000u, 0xEA884DDEu, 0x02000000u, 0xFFFE1241u,
    0xFFFFFF41u, 0x9CFC1B81u, 0x7F56C4CCu, 0xB9260EB9u, 0x66CB46D5u, 0xD28EACF0u, 0xA00D5723u,
    0x41ED64CEu, 0xC255EF36u, 0x02000000u, 0xF8A4A5B2u, 0x02000000u,
};

static __attribute__((noinline)) void convolutions_layer1_tiles3(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 104)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 4) KN_LOAD(6, 0, 8)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 1, 12) KN_LOAD(10, 0, 4) KN_LOAD(11, 0, 8) KN_MAC2(14, 2, 3, 4)
        KN_MAC2(12, 2, 5, 4) KN_MAC2(4, 2, 6, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 3, 7)
        KN_MAC2(5, 2, 5, 7) KN_MAC2(7, 2, 6, 7) KN_MAC2(14, 8, 10, 14) KN_MAC2(12, 8, 11, 12)
        KN_LOAD(2, 0, 12) KN_LOAD(6, 1, 16) KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(3, 8, 10, 3)
        KN_MAC2(5, 8, 11, 5) KN_MAC2(7, 8, 2, 7) KN_LOAD(2, 0, 8) KN_LOAD(8, 0, 12)
        KN_LOAD(10, 0, 16) KN_LOAD(11, 1, 20) KN_MAC2(14, 6, 2, 14) KN_MAC2(12, 6, 8, 12)
        KN_MAC2(4, 6, 10, 4) KN_EVEN(6, 6) KN_MAC2(3, 6, 2, 3) KN_MAC2(5, 6, 8, 5)
        KN_MAC2(7, 6, 10, 7) KN_LOAD(2, 0, 12) KN_LOAD(6, 0, 16) KN_LOAD(8, 0, 20)
        KN_LOAD(10, 1, 24) KN_MAC2(14, 11, 2, 14) KN_MAC2(12, 11, 6, 12) KN_MAC2(4, 11, 8, 4)
        KN_EVEN(11, 11) KN_MAC2(3, 11, 2, 3) KN_MAC2(5, 11, 6, 5) KN_MAC2(7, 11, 8, 7)
        KN_LOAD(2, 0, 16) KN_LOAD(6, 0, 20) KN_LOAD(8, 0, 24) KN_LOAD(11, 1, 28)
        KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 6, 12) KN_MAC2(4, 10, 8, 4) KN_EVEN(10, 10)
        KN_MAC2(3, 10, 2, 3) KN_MAC2(5, 10, 6, 5) KN_MAC2(7, 10, 8, 7) KN_LOAD(2, 0, 20)
        KN_LOAD(6, 0, 24) KN_LOAD(8, 0, 28) KN_LOAD(10, 1, 32) KN_MAC2(14, 11, 2, 14)
        KN_MAC2(12, 11, 6, 12) KN_MAC2(4, 11, 8, 4) KN_EVEN(11, 11) KN_MAC2(3, 11, 2, 3)
        KN_MAC2(5, 11, 6, 5) KN_MAC2(7, 11, 8, 7) KN_LOAD(2, 0, 24) KN_LOAD(6, 0, 28)
        KN_LOAD(8, 0, 32) KN_LOAD(11, 1, 36) KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 6, 12)
        KN_MAC2(4, 10, 8, 4) KN_EVEN(10, 10) KN_MAC2(3, 10, 2, 3) KN_MAC2(5, 10, 6, 5)
        KN_MAC2(7, 10, 8, 7) KN_SPLIT(14, 3) KN_SPLIT(12, 5) KN_SPLIT(4, 7) KN_SET(10, -128)
        KN_HIGH(14, 11) KN_HIGH(12, 11) KN_HIGH(4, 11) KN_LOAD(2, 1, 40) KN_LOAD(6, 13, 0)
        KN_LOAD(8, 1, 44) KN_LOAD(11, 1, 48) KN_SHIFT(14, 2, 10) KN_SATURATE(14) KN_SHIFT(12, 2, 10)
        KN_SATURATE(12) KN_SHIFT(4, 2, 10) KN_SATURATE(4) KN_STORE_BYTE(14, 6, 0)
        KN_STORE_BYTE(12, 6, 4) KN_STORE_BYTE(4, 6, 8) KN_HIGH(3, 8) KN_HIGH(5, 8) KN_HIGH(7, 8)
        KN_SHIFT(3, 11, 10) KN_SATURATE(3) KN_SHIFT(5, 11, 10) KN_SATURATE(5) KN_SHIFT(7, 11, 10)
        KN_SATURATE(7) KN_STORE_BYTE(3, 6, 1) KN_STORE_BYTE(5, 6, 5) KN_STORE_BYTE(7, 6, 9)
        KN_FORWARD(6, 6, 2) KN_STORE(6, 13, 0) KN_FORWARD(1, 1, 52) KN_LOAD(2, 13, 8)
        KN_UNTIL(1, 2, 7) KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 8) KN_STORE(2, 13, 0)
        KN_FORWARD(0, 0, 12) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void convolutions_layer1_tiles2(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 104)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 4) KN_LOAD(6, 1, 4)
        KN_LOAD(7, 1, 12) KN_LOAD(8, 0, 4) KN_LOAD(10, 0, 8) KN_LOAD(11, 1, 16) KN_LOAD(12, 0, 8)
        KN_MAC2(14, 2, 3, 4) KN_MAC2(4, 2, 5, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 3, 6)
        KN_MAC2(6, 2, 5, 6) KN_MAC2(14, 7, 8, 14) KN_MAC2(4, 7, 10, 4) KN_EVEN(7, 7)
        KN_MAC2(3, 7, 8, 3) KN_MAC2(6, 7, 10, 6) KN_MAC2(14, 11, 12, 14) KN_LOAD(2, 0, 12)
        KN_LOAD(5, 1, 20) KN_LOAD(7, 0, 12) KN_LOAD(8, 0, 16) KN_LOAD(10, 1, 24)
        KN_MAC2(4, 11, 2, 4) KN_EVEN(11, 11) KN_MAC2(3, 11, 12, 3) KN_MAC2(6, 11, 2, 6)
        KN_MAC2(14, 5, 7, 14) KN_MAC2(4, 5, 8, 4) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3)
        KN_MAC2(6, 5, 8, 6) KN_LOAD(2, 0, 16) KN_LOAD(5, 0, 20) KN_LOAD(7, 1, 28) KN_LOAD(8, 0, 20)
        KN_LOAD(11, 0, 24) KN_LOAD(12, 1, 32) KN_MAC2(14, 10, 2, 14) KN_MAC2(4, 10, 5, 4)
        KN_EVEN(10, 10) KN_MAC2(3, 10, 2, 3) KN_MAC2(6, 10, 5, 6) KN_MAC2(14, 7, 8, 14)
        KN_MAC2(4, 7, 11, 4) KN_EVEN(7, 7) KN_MAC2(3, 7, 8, 3) KN_MAC2(6, 7, 11, 6)
        KN_LOAD(2, 0, 24) KN_LOAD(5, 0, 28) KN_LOAD(7, 1, 36) KN_LOAD(8, 1, 40) KN_LOAD(10, 13, 0)
        KN_LOAD(11, 1, 44) KN_MAC2(14, 12, 2, 14) KN_MAC2(4, 12, 5, 4) KN_EVEN(12, 12)
        KN_MAC2(3, 12, 2, 3) KN_MAC2(6, 12, 5, 6) KN_SPLIT(14, 3) KN_SPLIT(4, 6) KN_SET(12, -128)
        KN_HIGH(14, 7) KN_HIGH(4, 7) KN_SHIFT(14, 8, 12) KN_SATURATE(14) KN_SHIFT(4, 8, 12)
        KN_SATURATE(4) KN_STORE_BYTE(14, 10, 0) KN_STORE_BYTE(4, 10, 4) KN_HIGH(3, 11)
        KN_HIGH(6, 11) KN_LOAD(2, 1, 48) KN_LOAD(4, 13, 8) KN_SHIFT(3, 2, 12) KN_SATURATE(3)
        KN_SHIFT(6, 2, 12) KN_SATURATE(6) KN_STORE_BYTE(3, 10, 1) KN_STORE_BYTE(6, 10, 5)
        KN_FORWARD(10, 10, 2) KN_STORE(10, 13, 0) KN_FORWARD(1, 1, 52) KN_UNTIL(1, 4, 7)
        KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 4) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 8)
        KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void convolutions_layer1_widen(const int8_t *from, int16_t *to, int count)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)from;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)to;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)count;
    __asm__ __volatile__(
        KN_ENTER() KN_SKIP_IF_UNDER(2, 4, 8) KN_LABEL(1) KN_LOAD_BYTE(4, 0, 0) KN_LOAD_BYTE(5, 0, 1)
        KN_LOAD_BYTE(6, 0, 2) KN_LOAD_BYTE(7, 0, 3) KN_LOAD_BYTE(8, 0, 4) KN_LOAD_BYTE(10, 0, 5)
        KN_LOAD_BYTE(11, 0, 6) KN_LOAD_BYTE(12, 0, 7) KN_STORE_HALF(4, 1, 0) KN_STORE_HALF(5, 1, 2)
        KN_STORE_HALF(6, 1, 4) KN_STORE_HALF(7, 1, 6) KN_STORE_HALF(8, 1, 8)
        KN_STORE_HALF(10, 1, 10) KN_STORE_HALF(11, 1, 12) KN_STORE_HALF(12, 1, 14)
        KN_FORWARD(0, 0, 8) KN_FORWARD(1, 1, 16) KN_WHILE_LEFT(2, 4, 1) KN_LABEL(8)
        KN_FORWARD(2, 2, 4) KN_SKIP_IF_UNDER(2, 1, 9) KN_LABEL(1) KN_LOAD_BYTE(4, 0, 0)
        KN_LOAD_BYTE(5, 0, 1) KN_STORE_HALF(4, 1, 0) KN_STORE_HALF(5, 1, 2) KN_FORWARD(0, 0, 2)
        KN_FORWARD(1, 1, 4) KN_WHILE_LEFT(2, 1, 1) KN_LABEL(9) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void convolutions_layer1_strip(const int8_t *x, int8_t *y, int16_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        convolutions_fill_int16(strip, before * 2, 0);
    }
    if (after > 0) {
        convolutions_fill_int16(&strip[(before + inside) * 2], after * 2, 0);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            convolutions_layer1_widen(&x[(line * 64)], &strip[(before * 2) + (tap * 2)], inside);
        }
    }
    if (positions >= 3) {
        convolutions_layer1_tiles3(strip, convolutions_layer1_table, y, positions / 3);
    }
    if ((positions % 3) == 2) {
        convolutions_layer1_tiles2(&strip[(positions - 2) * 2], convolutions_layer1_table, &y[(positions - 2) * 4], 1);
    }
}

KN_OPAQUE void convolutions_layer1(convolutions_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int16_t *const strip = &a->memory.int16[64];
    convolutions_layer1_strip(&x[0], &y[0], strip, 0, 3, 32, 3, 32);
}
#else
KN_OPAQUE void convolutions_layer1_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t convolutions_layer1_weights[] KN_IN_FLASH = {
        3, -20, 28, -127, 13, -113, -99, -4, -127, -44, -59, -52, 4, 24, 127, 86, 84, 75, 15, -71, 47,
        75, -71, 38, 31, -62, 71, -43, -75, 123, 103, -53, 30, 56, -83, -16, -17, -127, -45, -114, -126,
        -32, 87, 35, 92, -15, -96, 13, 8, -58, 101, -50, 106, 50, 66, -19,
    };
    static const int32_t convolutions_layer1_biases[] KN_IN_FLASH = {
        -29, -104, -493, -191,
    };
    static const int32_t convolutions_layer1_fractions[] KN_IN_FLASH = {
        1569400268, 1967400687, 1630205851, 2085769945,
    };
    static const int8_t convolutions_layer1_shifts[] KN_IN_FLASH = {
        -7, -7, -7, -7,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 4)];
        KN_KEEP_LOOP
        for (int first = 0; first < 4; first += 4) {
            const int count = 4;
            int32_t sums[4];
            convolutions_dot_int8(&x[(at * 2)], &convolutions_layer1_weights[(first * 14)], 14, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(convolutions_layer1_biases[first + i]);
                const int32_t fraction = KN_READ_32(convolutions_layer1_fractions[first + i]);
                const int shift = (int)KN_READ_8(convolutions_layer1_shifts[first + i]);
                out[first + i] = convolutions_narrow(convolutions_rectified(convolutions_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void convolutions_layer1_strip(const int8_t *x, int8_t *y, int8_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        convolutions_fill_int8(strip, before * 2, 0);
    }
    if (after > 0) {
        convolutions_fill_int8(&strip[(before + inside) * 2], after * 2, 0);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            convolutions_gather_int8(&x[(line * 64)], &strip[(before * 2) + (tap * 2)], inside, 2, 2, 2);
        }
    }
    convolutions_layer1_multiply(strip, y, positions);
}

KN_OPAQUE void convolutions_layer1(convolutions_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int8_t *const strip = &a->memory.int8[128];
    convolutions_layer1_strip(&x[0], &y[0], strip, 0, 3, 32, 3, 32);
}
#endif

/* Layer 2: max pool, to 1 x 16 x 4. */
#ifdef KN_DSP
KN_OPAQUE void convolutions_layer2(convolutions_arena *a)
{
    /* Four channels to a word. */
    const uint32_t *const x = a->memory.uint32;
    uint32_t *const y = &a->memory.uint32[55];
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 16; column++) {
        const int left = (column * 2);
        const int columns = 2;
        const int window = (top * 32) + left;
        const int out = column;
        KN_KEEP_LOOP
        for (int channel = 0; channel < 1; channel++) {
            uint32_t largest = 0x80808080u;
            uint32_t unused;
            (void)rows;
            (void)columns;
            __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(x[window + channel]) : "cc");
            __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(x[window + channel + 1]) : "cc");
            y[out + channel] = largest;
        }
    }
}
#else
KN_OPAQUE void convolutions_layer2(convolutions_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[220];
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 16; column++) {
        const int left = (column * 2);
        const int columns = 2;
        const int window = (top * 128) + (left * 4);
        const int out = (column * 4);
        KN_KEEP_LOOP
        for (int channel = 0; channel < 4; channel++) {
            int8_t largest = x[window + channel];
            (void)rows;
            (void)columns;
            largest = (x[window + channel + 4] > largest) ? x[window + channel + 4] : largest;
            y[out + channel] = largest;
        }
    }
}
#endif

/* Layer 3: conv 1x5, to 1 x 16 x 4. */
#ifdef KN_DSP
/* Tiles of 2 positions by 4 channels, from 16-bit values, which the caller has widened. */
static const uint32_t convolutions_layer3_table[] KN_IN_FLASH = {
    0x001D71A2u, 0xFFFFFCA2u, 0x01211E22u, 0xFFFFA222u, 0xF761EEF5u, 0x01CD2481u, 0x2DA4A8EDu,
    0x7138270Bu, 0xD4DFEF3Bu, 0x1F3ECA0Au, 0x9BF8DFE2u, 0xB9FE3EB7u, 0xF1ABAE2Bu, 0xA3C127E1u,
    0x319AD902u, 0x40CD3110u, 0x162C7ECFu, 0x131DFD0Cu, 0x52DF2153u, 0x7F21FFF6u, 0x48D62F49u,
    0x24D3FCF6u, 0x0FE2007Fu, 0x5C1D5810u, 0xEB006EDEu, 0x01000000u, 0xA27F448Au, 0x02000000u,
    0xB3373D7Au, 0x01000000u, 0x8483C994u, 0x08000000u,
};

static __attribute__((noinline)) void convolutions_layer3_tiles2(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 128)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 16) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 8) KN_LOAD(6, 1, 4)
        KN_LOAD(7, 1, 20) KN_LOAD(8, 1, 8) KN_LOAD(10, 1, 12) KN_LOAD(11, 1, 24)
        KN_MAC2(14, 2, 3, 4) KN_MAC2(12, 2, 5, 4) KN_EVEN(2, 2) KN_MAC2(4, 2, 3, 6)
        KN_MAC2(6, 2, 5, 6) KN_MAC2(2, 7, 3, 8) KN_MAC2(8, 7, 5, 8) KN_EVEN(7, 7)
        KN_MAC2(3, 7, 3, 10) KN_MAC2(10, 7, 5, 10) KN_LOAD(5, 0, 4) KN_LOAD(7, 0, 12)
        KN_MAC2(14, 11, 5, 14) KN_MAC2(12, 11, 7, 12) KN_EVEN(11, 11) KN_MAC2(4, 11, 5, 4)
        KN_MAC2(6, 11, 7, 6) KN_LOAD(11, 1, 28) KN_MAC2(2, 11, 5, 2) KN_MAC2(8, 11, 7, 8)
        KN_EVEN(11, 11) KN_MAC2(3, 11, 5, 3) KN_MAC2(10, 11, 7, 10) KN_LOAD(5, 1, 32)
        KN_LOAD(7, 0, 8) KN_LOAD(11, 0, 16) KN_MAC2(14, 5, 7, 14) KN_MAC2(12, 5, 11, 12)
        KN_EVEN(5, 5) KN_MAC2(4, 5, 7, 4) KN_MAC2(6, 5, 11, 6) KN_LOAD(5, 1, 36) KN_MAC2(2, 5, 7, 2)
        KN_MAC2(8, 5, 11, 8) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3) KN_MAC2(10, 5, 11, 10)
        KN_LOAD(5, 1, 40) KN_LOAD(7, 0, 12) KN_LOAD(11, 0, 20) KN_MAC2(14, 5, 7, 14)
        KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5) KN_MAC2(4, 5, 7, 4) KN_MAC2(6, 5, 11, 6)
        KN_LOAD(5, 1, 44) KN_MAC2(2, 5, 7, 2) KN_MAC2(8, 5, 11, 8) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3)
        KN_MAC2(10, 5, 11, 10) KN_LOAD(5, 1, 48) KN_LOAD(7, 0, 16) KN_LOAD(11, 0, 24)
        KN_MAC2(14, 5, 7, 14) KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5) KN_MAC2(4, 5, 7, 4)
        KN_MAC2(6, 5, 11, 6) KN_LOAD(5, 1, 52) KN_MAC2(2, 5, 7, 2) KN_MAC2(8, 5, 11, 8)
        KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3) KN_MAC2(10, 5, 11, 10) KN_LOAD(5, 1, 56) KN_LOAD(7, 0, 20)
        KN_LOAD(11, 0, 28) KN_MAC2(14, 5, 7, 14) KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5)
        KN_MAC2(4, 5, 7, 4) KN_MAC2(6, 5, 11, 6) KN_LOAD(5, 1, 60) KN_MAC2(2, 5, 7, 2)
        KN_MAC2(8, 5, 11, 8) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3) KN_MAC2(10, 5, 11, 10)
        KN_LOAD(5, 1, 64) KN_LOAD(7, 0, 24) KN_LOAD(11, 0, 32) KN_MAC2(14, 5, 7, 14)
        KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5) KN_MAC2(4, 5, 7, 4) KN_MAC2(6, 5, 11, 6)
        KN_LOAD(5, 1, 68) KN_MAC2(2, 5, 7, 2) KN_MAC2(8, 5, 11, 8) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3)
        KN_MAC2(10, 5, 11, 10) KN_LOAD(5, 1, 72) KN_LOAD(7, 0, 28) KN_LOAD(11, 0, 36)
        KN_MAC2(14, 5, 7, 14) KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5) KN_MAC2(4, 5, 7, 4)
        KN_MAC2(6, 5, 11, 6) KN_LOAD(5, 1, 76) KN_MAC2(2, 5, 7, 2) KN_MAC2(8, 5, 11, 8)
        KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3) KN_MAC2(10, 5, 11, 10) KN_LOAD(5, 1, 80) KN_LOAD(7, 0, 32)
        KN_LOAD(11, 0, 40) KN_MAC2(14, 5, 7, 14) KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5)
        KN_MAC2(4, 5, 7, 4) KN_MAC2(6, 5, 11, 6) KN_LOAD(5, 1, 84) KN_MAC2(2, 5, 7, 2)
        KN_MAC2(8, 5, 11, 8) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3) KN_MAC2(10, 5, 11, 10)
        KN_LOAD(5, 1, 88) KN_LOAD(7, 0, 36) KN_LOAD(11, 0, 44) KN_MAC2(14, 5, 7, 14)
        KN_MAC2(12, 5, 11, 12) KN_EVEN(5, 5) KN_MAC2(4, 5, 7, 4) KN_MAC2(6, 5, 11, 6)
        KN_LOAD(5, 1, 92) KN_MAC2(2, 5, 7, 2) KN_MAC2(8, 5, 11, 8) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3)
        KN_MAC2(10, 5, 11, 10) KN_SPLIT(14, 4) KN_SPLIT(12, 6) KN_SPLIT(2, 3) KN_SPLIT(8, 10)
        KN_SET(11, -128) KN_LOAD(5, 1, 96) KN_LOAD(7, 1, 100) KN_HIGH(14, 5) KN_HIGH(12, 5)
        KN_SHIFT(14, 7, 11) KN_SATURATE(14) KN_SHIFT(12, 7, 11) KN_SATURATE(12) KN_LOAD(5, 13, 0)
        KN_LOAD(7, 1, 104) KN_STORE_BYTE(14, 5, 0) KN_STORE_BYTE(12, 5, 4) KN_HIGH(4, 7)
        KN_HIGH(6, 7) KN_LOAD(7, 1, 108) KN_LOAD(12, 1, 112) KN_LOAD(14, 1, 116) KN_SHIFT(4, 7, 11)
        KN_SATURATE(4) KN_SHIFT(6, 7, 11) KN_SATURATE(6) KN_STORE_BYTE(4, 5, 1)
        KN_STORE_BYTE(6, 5, 5) KN_HIGH(2, 12) KN_HIGH(8, 12) KN_SHIFT(2, 14, 11) KN_SATURATE(2)
        KN_SHIFT(8, 14, 11) KN_SATURATE(8) KN_STORE_BYTE(2, 5, 2) KN_STORE_BYTE(8, 5, 6)
        KN_LOAD(2, 1, 120) KN_LOAD(4, 1, 124) KN_LOAD(6, 13, 8) KN_HIGH(3, 2) KN_HIGH(10, 2)
        KN_SHIFT(3, 4, 11) KN_SATURATE(3) KN_SHIFT(10, 4, 11) KN_SATURATE(10) KN_STORE_BYTE(3, 5, 3)
        KN_STORE_BYTE(10, 5, 7) KN_FORWARD(5, 5, 4) KN_STORE(5, 13, 0) KN_FORWARD(1, 1, 128)
        KN_UNTIL(1, 6, 7) KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 4) KN_STORE(2, 13, 0)
        KN_FORWARD(0, 0, 16) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void convolutions_layer3_widen(const int8_t *from, int16_t *to, int count)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)from;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)to;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)count;
    __asm__ __volatile__(
        KN_ENTER() KN_SKIP_IF_UNDER(2, 8, 8) KN_LABEL(1) KN_LOAD(4, 0, 0) KN_LOAD(5, 0, 4)
        KN_LOAD(6, 0, 8) KN_LOAD(7, 0, 12) KN_LOAD(8, 0, 16) KN_LOAD(10, 0, 20) KN_LOAD(11, 0, 24)
        KN_LOAD(12, 0, 28) KN_EVEN(14, 4) KN_STORE(14, 1, 0) KN_ODD(14, 4) KN_STORE(14, 1, 4)
        KN_EVEN(14, 5) KN_STORE(14, 1, 8) KN_ODD(14, 5) KN_STORE(14, 1, 12) KN_EVEN(14, 6)
        KN_STORE(14, 1, 16) KN_ODD(14, 6) KN_STORE(14, 1, 20) KN_EVEN(14, 7) KN_STORE(14, 1, 24)
        KN_ODD(14, 7) KN_STORE(14, 1, 28) KN_EVEN(14, 8) KN_STORE(14, 1, 32) KN_ODD(14, 8)
        KN_STORE(14, 1, 36) KN_EVEN(14, 10) KN_STORE(14, 1, 40) KN_ODD(14, 10) KN_STORE(14, 1, 44)
        KN_EVEN(14, 11) KN_STORE(14, 1, 48) KN_ODD(14, 11) KN_STORE(14, 1, 52) KN_EVEN(14, 12)
        KN_STORE(14, 1, 56) KN_ODD(14, 12) KN_STORE(14, 1, 60) KN_FORWARD(0, 0, 32)
        KN_FORWARD(1, 1, 64) KN_WHILE_LEFT(2, 8, 1) KN_LABEL(8) KN_FORWARD(2, 2, 8)
        KN_SKIP_IF_UNDER(2, 1, 9) KN_LABEL(1) KN_LOAD(4, 0, 0) KN_EVEN(14, 4) KN_STORE(14, 1, 0)
        KN_ODD(14, 4) KN_STORE(14, 1, 4) KN_FORWARD(0, 0, 4) KN_FORWARD(1, 1, 8)
        KN_WHILE_LEFT(2, 1, 1) KN_LABEL(9) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void convolutions_layer3_strip(const int8_t *x, int8_t *y, int16_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        convolutions_fill_int16(strip, before * 4, -128);
    }
    if (after > 0) {
        convolutions_fill_int16(&strip[(before + inside) * 4], after * 4, -128);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            convolutions_layer3_widen(&x[(line * 64)], &strip[(before * 4) + (tap * 4)], inside);
        }
    }
    if (positions >= 2) {
        convolutions_layer3_tiles2(strip, convolutions_layer3_table, y, positions / 2);
    }
}

KN_OPAQUE void convolutions_layer3(convolutions_arena *a)
{
    const int8_t *const x = &a->memory.int8[220];
    int8_t *const y = &a->memory.int8[220];
    int16_t *const strip = a->memory.int16;
    convolutions_layer3_strip(&x[0], &y[0], strip, 0, 2, 16, 2, 16);
}
#else
KN_OPAQUE void convolutions_layer3_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t convolutions_layer3_weights[] KN_IN_FLASH = {
        -17, -11, 37, -127, -87, -19, 39, 11, -9, 97, 2, -51, 46, -92, 113, 56, -17, 59, -54, 10, -32,
        -30, 63, -73, -43, -33, 31, 62, -100, -8, -70, -2, -82, 43, 40, -31, -39, 2, 49, 16, -14, -85,
        -92, -63, 50, -102, 65, -51, 127, -49, -3, 12, 33, 83, 0, -10, 22, 44, 19, 29, 83, -33, 127, 33,
        47, 73, -3, -10, 0, 127, 88, 16, 73, -42, 37, -45, 16, -30, 92, 29,
    };
    static const int32_t convolutions_layer3_biases[] KN_IN_FLASH = {
        7541, -862, 74108, -24030,
    };
    static const int32_t convolutions_layer3_fractions[] KN_IN_FLASH = {
        1971337071, 1363124805, 1503370941, 1111614666,
    };
    static const int8_t convolutions_layer3_shifts[] KN_IN_FLASH = {
        -8, -7, -8, -5,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 4)];
        KN_KEEP_LOOP
        for (int first = 0; first < 4; first += 4) {
            const int count = 4;
            int32_t sums[4];
            convolutions_dot_int8(&x[(at * 4)], &convolutions_layer3_weights[(first * 20)], 20, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(convolutions_layer3_biases[first + i]);
                const int32_t fraction = KN_READ_32(convolutions_layer3_fractions[first + i]);
                const int shift = (int)KN_READ_8(convolutions_layer3_shifts[first + i]);
                out[first + i] = convolutions_narrow(convolutions_rectified(convolutions_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void convolutions_layer3_strip(const int8_t *x, int8_t *y, int8_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        convolutions_fill_int8(strip, before * 4, -128);
    }
    if (after > 0) {
        convolutions_fill_int8(&strip[(before + inside) * 4], after * 4, -128);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            convolutions_gather_int8(&x[(line * 64)], &strip[(before * 4) + (tap * 4)], inside, 4, 4, 4);
        }
    }
    convolutions_layer3_multiply(strip, y, positions);
}

KN_OPAQUE void convolutions_layer3(convolutions_arena *a)
{
    const int8_t *const x = &a->memory.int8[220];
    int8_t *const y = &a->memory.int8[220];
    int8_t *const strip = a->memory.int8;
    convolutions_layer3_strip(&x[0], &y[0], strip, 0, 2, 16, 2, 16);
}
#endif

/* Layer 4: max pool, to 1 x 8 x 4. */
#ifdef KN_DSP
KN_OPAQUE void convolutions_layer4(convolutions_arena *a)
{
    /* Four channels to a word. */
    const uint32_t *const x = &a->memory.uint32[55];
    uint32_t *const y = a->memory.uint32;
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 8; column++) {
        const int left = (column * 2);
        const int columns = 2;
        const int window = (top * 16) + left;
        const int out = column;
        KN_KEEP_LOOP
        for (int channel = 0; channel < 1; channel++) {
            uint32_t largest = 0x80808080u;
            uint32_t unused;
            (void)rows;
            (void)columns;
            __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(x[window + channel]) : "cc");
            __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(x[window + channel + 1]) : "cc");
            y[out + channel] = largest;
        }
    }
}
#else
KN_OPAQUE void convolutions_layer4(convolutions_arena *a)
{
    const int8_t *const x = &a->memory.int8[220];
    int8_t *const y = a->memory.int8;
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 8; column++) {
        const int left = (column * 2);
        const int columns = 2;
        const int window = (top * 64) + (left * 4);
        const int out = (column * 4);
        KN_KEEP_LOOP
        for (int channel = 0; channel < 4; channel++) {
            int8_t largest = x[window + channel];
            (void)rows;
            (void)columns;
            largest = (x[window + channel + 4] > largest) ? x[window + channel + 4] : largest;
            y[out + channel] = largest;
        }
    }
}
#endif

/* Layer 5: conv 1x5, to 1 x 8 x 4. */
#ifdef KN_DSP
/* Tiles of 2 positions by 4 channels, from 16-bit values, which the caller has widened. */
static const uint32_t convolutions_layer5_table[] KN_IN_FLASH = {
    0xFF1916D0u, 0xFFFF88D0u, 0x008F4AEAu, 0x00000AEAu, 0xEAF780D2u, 0xD6C50D2Cu, 0x030414F7u,
    0xFEFF262Au, 0xF232D8C7u, 0xD9AE43D7u, 0xEBF8D91Fu, 0x040E27DAu, 0x99491003u, 0x817F6F18u,
    0xF9F1CFBAu, 0xEE092B0Fu, 0x22F6B9CDu, 0x4FBB421Cu, 0x11F5F31Bu, 0x09EAD832u, 0x2581B431u,
    0x2DFE371Cu, 0x0FFEDEC5u, 0xFDDBEBF9u, 0xC2E6B060u, 0x40000000u, 0xE52AF5ECu, 0x04000000u,
    0x936652A6u, 0x02000000u, 0x85E62244u, 0x04000000u,
};

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void convolutions_layer5_strip(const int8_t *x, int8_t *y, int16_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        convolutions_fill_int16(strip, before * 4, -128);
    }
    if (after > 0) {
        convolutions_fill_int16(&strip[(before + inside) * 4], after * 4, -128);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            convolutions_layer3_widen(&x[(line * 32)], &strip[(before * 4) + (tap * 4)], inside);
        }
    }
    if (positions >= 2) {
        convolutions_layer3_tiles2(strip, convolutions_layer5_table, y, positions / 2);
    }
}

KN_OPAQUE void convolutions_layer5(convolutions_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int16_t *const strip = &a->memory.int16[92];
    convolutions_layer5_strip(&x[0], &y[0], strip, 0, 2, 8, 2, 8);
}
#else
KN_OPAQUE void convolutions_layer5_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t convolutions_layer5_weights[] KN_IN_FLASH = {
        -127, -46, 13, 44, 21, -9, 38, 42, -21, -9, -41, -59, 3, 4, -1, -1, -39, -57, 68, -41, -39, 31,
        40, -38, -14, 50, -38, -82, -20, -8, 4, 14, 16, 3, 111, 24, -48, -70, 43, 15, -103, 73, -127,
        127, -6, -15, -18, 9, -70, -51, 66, 28, -13, 27, -40, 50, 35, -10, 80, -69, 18, -11, 10, -22,
        -76, 49, 55, 28, -33, -59, -20, -7, 38, -127, 46, -2, 16, -2, -2, -37,
    };
    static const int32_t convolutions_layer5_biases[] KN_IN_FLASH = {
        -58994, -30512, 36672, 2794,
    };
    static const int32_t convolutions_layer5_fractions[] KN_IN_FLASH = {
        1634949168, 1922398966, 1236478291, 1123225890,
    };
    static const int8_t convolutions_layer5_shifts[] KN_IN_FLASH = {
        -2, -6, -7, -6,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 4)];
        KN_KEEP_LOOP
        for (int first = 0; first < 4; first += 4) {
            const int count = 4;
            int32_t sums[4];
            convolutions_dot_int8(&x[(at * 4)], &convolutions_layer5_weights[(first * 20)], 20, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(convolutions_layer5_biases[first + i]);
                const int32_t fraction = KN_READ_32(convolutions_layer5_fractions[first + i]);
                const int shift = (int)KN_READ_8(convolutions_layer5_shifts[first + i]);
                out[first + i] = convolutions_narrow(convolutions_rectified(convolutions_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void convolutions_layer5_strip(const int8_t *x, int8_t *y, int8_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        convolutions_fill_int8(strip, before * 4, -128);
    }
    if (after > 0) {
        convolutions_fill_int8(&strip[(before + inside) * 4], after * 4, -128);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            convolutions_gather_int8(&x[(line * 32)], &strip[(before * 4) + (tap * 4)], inside, 4, 4, 4);
        }
    }
    convolutions_layer5_multiply(strip, y, positions);
}

KN_OPAQUE void convolutions_layer5(convolutions_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int8_t *const strip = &a->memory.int8[184];
    convolutions_layer5_strip(&x[0], &y[0], strip, 0, 2, 8, 2, 8);
}
#endif

#undef KN_ENTER
#undef KN_LEAVE
#undef KN_LABEL
#undef KN_SET
#undef KN_FORWARD
#undef KN_BACK
#undef KN_LOAD
#undef KN_STORE
#undef KN_STORE_BYTE
#undef KN_COUNT_DOWN_IN
#undef KN_UNTIL
#undef KN_EVEN
#undef KN_MAC2
#undef KN_SPLIT
#undef KN_HIGH
#undef KN_SHIFT
#undef KN_SATURATE
#undef KN_LOAD_BYTE
#undef KN_STORE_HALF
#undef KN_SKIP_IF_UNDER
#undef KN_WHILE_LEFT
#undef KN_ODD

/* The first 32 bits of a size above 0, from its highest 1 on. Sets its length in bits. */
KN_STATIC uint32_t convolutions_leading(uint64_t size, int32_t *length)
{
    const uint64_t upper = size >> 32u;
    uint32_t high = (uint32_t)upper;
    uint32_t low = (uint32_t)size;
    int32_t bits = 64;
    if (high == 0u) {
        high = low;
        low = 0u;
        bits = 32;
    }
#if defined(__GNUC__) && defined(__ARM_FEATURE_CLZ)
    const uint32_t zeros = (uint32_t)__builtin_clz(high | 1u);
    high = (high << zeros) | ((low >> 1u) >> (31u - zeros));
    bits -= (int32_t)zeros;
#else
    if ((high >> 16u) == 0u) {
        high = (high << 16u) | (low >> 16u);
        low <<= 16u;
        bits -= 16;
    }
    if ((high >> 24u) == 0u) {
        high = (high << 8u) | (low >> 24u);
        low <<= 8u;
        bits -= 8;
    }
    if ((high >> 28u) == 0u) {
        high = (high << 4u) | (low >> 28u);
        low <<= 4u;
        bits -= 4;
    }
    if ((high >> 30u) == 0u) {
        high = (high << 2u) | (low >> 30u);
        low <<= 2u;
        bits -= 2;
    }
    if ((high >> 31u) == 0u) {
        high = (high << 1u) | (low >> 31u);
        bits -= 1;
    }
#endif
    *length = bits;
    return high;
}

/* value / 2^shift, rounded down, in a form that compilers know for one shift. */
KN_INLINE int32_t convolutions_down(int32_t value, uint32_t shift)
{
#ifdef __GNUC__ /* which promises to keep the sign */
    return value >> shift;
#else
    const int64_t wide = value;
    const uint64_t shifted = (uint64_t)wide >> shift;
    return (int32_t)shifted;
#endif
}

/* ln(size * 2^exponent) for a size above 0, with 15 binary places. */
KN_APART int32_t convolutions_fixed_log(uint64_t size, int32_t exponent)
{
    const int32_t ln2 = 22713;
    int32_t length;
    const uint32_t after_the_one = (convolutions_leading(size, &length) << 1u) >> 17u;
    const int32_t fraction = (int32_t)after_the_one;
    int32_t series = 0;
    series = convolutions_down((series + 1332) * fraction, 15u);
    series = convolutions_down((series - 5113) * fraction, 15u);
    series = convolutions_down((series + 10007) * fraction, 15u);
    series = convolutions_down((series - 16279) * fraction, 15u);
    series = convolutions_down((series + 32766) * fraction, 15u);
    return (((exponent + length) - 1) * ln2) + series;
}

/* The logarithms of the mean and the variance of some of a layer's filters. */
KN_APART void convolutions_filter_statistics(const int8_t *y, int32_t *logs)
{
    const int start = 12;
    const int stop = 116;
    const int stride = 4;
    KN_KEEP_LOOP
    for (int filter = 0; filter < 1; filter++) {
        const int8_t *const own = &y[filter];
        int32_t *const pair = &logs[2 * filter];
        const uint32_t count = 26u;
        const int32_t unit = -281025L;
        uint32_t total = 0u;
        uint32_t squares = 0u;
        KN_KEEP_LOOP
        for (int at = start; at < stop; at += stride) {
            const int32_t value = (int32_t)own[at] + 128;
            total += (uint32_t)value;
            squares += (uint32_t)value * (uint32_t)value;
        }
        const uint32_t least = 26u; /* a step of int8 for each value */
        const uint32_t level = total + least;
        const uint64_t spread = (((uint64_t)count * (uint64_t)squares) - ((uint64_t)total * (uint64_t)total)) + ((uint64_t)least * (uint64_t)least);
        pair[0] = convolutions_fixed_log(level, 0) + unit;
        pair[1] = convolutions_fixed_log(spread, 0) + (2 * unit);
    }
}

/* Each filter's total over all steps, and then each one's maximum. */
KN_APART void convolutions_pool_filters(const int8_t *y, int32_t *pooled)
{
    KN_KEEP_LOOP
    for (int filter = 0; filter < 4; filter++) {
        const int8_t *const own = &y[filter];
        int32_t total = (int32_t)own[0] + 128;
        int32_t largest = total;
        KN_UNROLL
        for (int at = 4; at < 32; at += 4) {
            const int32_t value = (int32_t)own[at] + 128;
            total += value;
            largest = (value > largest) ? value : largest;
        }
        pooled[filter] = total;
        pooled[4 + filter] = largest;
    }
}

/* Runs the layers on the series in the arena. A feature is a filter's mean or its maximum. */
KN_STATIC void convolutions_convolve(convolutions_arena *a, int32_t *features)
{
    int32_t pooled[8];
    static const struct {
        uint32_t multiplier;
        int32_t low;
        int32_t high;
        int16_t filter;
    } choices[] KN_IN_FLASH = {
        {15686u, -6250L, 18750L, 0},
        {15686u, -10270L, 30810L, 1},
        {15686u, -13447L, 53722L, 2},
        {15686u, -8519L, 25558L, 3},
        {125490u, -50000L, 150000L, 4},
        {12549u, -5000L, 15000L, 5},
        {125490u, -34125L, 144708L, 6},
        {12549u, -5000L, 15000L, 7},
    };
    convolutions_layer1(a);
    convolutions_filter_statistics(a->memory.int8, &features[8]);
    convolutions_layer2(a);
    convolutions_layer3(a);
    convolutions_layer4(a);
    convolutions_layer5(a);
    convolutions_pool_filters(a->memory.int8, pooled);
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        const int choice = KN_READ_16(choices[i].filter);
        const uint64_t product = ((uint64_t)pooled[choice] * KN_READ_U32(choices[i].multiplier)) >> 8u;
        const int32_t low = KN_READ_32(choices[i].low);
        const int32_t high = KN_READ_32(choices[i].high);
        const int32_t capped = ((int64_t)product > high) ? high : (int32_t)product;
        features[i] = (capped < low) ? low : capped;
    }
}

typedef struct {
    int32_t low;
    int32_t high;
    int32_t total; /* of each sample minus the first */
    int64_t spread;
} convolutions_range;

/* A sum of up to 65,536 products that each fit 32 bits. Its two words need no carry between them. */
typedef struct {
    uint32_t wrapped; /* the sum's lower word */
    int32_t coarse; /* the sum of the products' upper halves */
} convolutions_long_sum;

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Here one instruction carries, so `coarse` is the sum's upper word. */
KN_INLINE void convolutions_add_product(convolutions_long_sum *sum, int32_t a, int32_t b)
{
    __asm__("smlal %0, %1, %2, %3" : "+r"(sum->wrapped), "+r"(sum->coarse) : "r"(a), "r"(b));
}
#else
KN_INLINE void convolutions_add_product(convolutions_long_sum *sum, int32_t a, int32_t b)
{
    const int32_t product = a * b;
    sum->wrapped += (uint32_t)product;
    sum->coarse += convolutions_down(product, 16u);
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
KN_INLINE int64_t convolutions_long_value(const convolutions_long_sum *sum)
{
    return (int64_t)(((uint64_t)sum->coarse << 32) | sum->wrapped);
}
#else
KN_INLINE int64_t convolutions_long_value(const convolutions_long_sum *sum)
{
    const uint32_t lower_halves = sum->wrapped - ((uint32_t)sum->coarse << 16u);
    return ((int64_t)sum->coarse * 65536) + (int64_t)lower_halves;
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int convolutions_survey(const int16_t *x, convolutions_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    /* Two samples to a word. */
    uint32_t lows = 0x10001u * (uint16_t)first, highs = lows, unused;
    int32_t total = 0;
    convolutions_long_sum squares = {0u, 0};
    KN_KEEP_LOOP
    for (int i = 0; i < 64; i += 8) {
        const int16_t *const next = &x[i];
        uint32_t pair0 = (uint16_t)next[0], pair1 = (uint16_t)next[2];
        const uint32_t upper0 = (uint16_t)next[4], upper1 = (uint16_t)next[6];
        __asm__("pkhbt %0, %0, %2, lsl #16\n pkhbt %1, %1, %3, lsl #16" : "+&r"(pair0), "+r"(pair1) : "r"(upper0), "r"(upper1));
        __asm__("ssub16 %1, %2, %0\n sel %0, %0, %2" : "+r"(lows), "=&r"(unused) : "r"(pair0) : "cc");
        __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(highs), "=&r"(unused) : "r"(pair0) : "cc");
        __asm__("smlad %0, %1, %2, %0" : "+r"(total) : "r"(pair0), "r"(0x10001u));
        __asm__("smlald %0, %1, %2, %2" : "+r"(squares.wrapped), "+r"(squares.coarse) : "r"(pair0));
        __asm__("ssub16 %1, %2, %0\n sel %0, %0, %2" : "+r"(lows), "=&r"(unused) : "r"(pair1) : "cc");
        __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(highs), "=&r"(unused) : "r"(pair1) : "cc");
        __asm__("smlad %0, %1, %2, %0" : "+r"(total) : "r"(pair1), "r"(0x10001u));
        __asm__("smlald %0, %1, %2, %2" : "+r"(squares.wrapped), "+r"(squares.coarse) : "r"(pair1));
    }
    __asm__("ssub16 %1, %2, %0\n sel %0, %0, %2" : "+r"(lows), "=&r"(unused) : "r"(lows >> 16) : "cc");
    __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(highs), "=&r"(unused) : "r"(highs >> 16) : "cc");
    const int32_t low = (int16_t)lows, high = (int16_t)highs;
range->low = low;
    range->high = high;
    range->total = total - (first * CONVOLUTIONS_WINDOW);
    const int64_t spread = (convolutions_long_value(&squares) * CONVOLUTIONS_WINDOW) - ((int64_t)total * total);
    range->spread = spread;
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}
#else
/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int convolutions_survey(const int16_t *x, convolutions_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    int32_t low = first;
    int32_t high = first;
    int32_t total = 0;
    convolutions_long_sum squares = {0u, 0};
    KN_UNROLL
    for (int i = 0; i < (CONVOLUTIONS_WINDOW * CONVOLUTIONS_INPUTS); i += CONVOLUTIONS_INPUTS) {
        const int32_t sample = x[i];
        low = (sample < low) ? sample : low;
        high = (sample > high) ? sample : high;
        total += sample;
        convolutions_add_product(&squares, sample, sample);
    }
range->low = low;
    range->high = high;
    range->total = total - (first * CONVOLUTIONS_WINDOW);
    const int64_t spread = (convolutions_long_value(&squares) * CONVOLUTIONS_WINDOW) - ((int64_t)total * total);
    range->spread = spread;
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}
#endif

/* Sets y to difference * multiplier / 2^shift, rounded. Returns 1 if it had to be clipped. */
KN_INLINE int convolutions_to_series(int8_t *y, int32_t difference, int32_t multiplier, uint32_t shift)
{
    const uint32_t one = 1u;
    const uint32_t half = one << (shift - 1u);
    const int32_t steps = convolutions_down((difference * multiplier) + (int32_t)half, shift);
    const int32_t clipped = (steps < -128) ? -128 : ((steps > 127) ? 127 : steps);
    *y = (int8_t)clipped;
    return (clipped != steps) ? 1 : 0;
}

/* One channel's part of the series. */
KN_APART void convolutions_scale_channel(const int16_t *x, int8_t *series, int32_t level, int32_t multiplier, uint32_t shift)
{
    KN_KEEP_LOOP
    for (int i = 0; i < 64; i += 8) {
        const int32_t sample0 = x[i];
        const int32_t sample1 = x[i + 2];
        const int32_t sample2 = x[i + 4];
        const int32_t sample3 = x[i + 6];
        (void)convolutions_to_series(&series[i], sample0 - level, multiplier, shift);
        (void)convolutions_to_series(&series[i + 2], sample1 - level, multiplier, shift);
        (void)convolutions_to_series(&series[i + 4], sample2 - level, multiplier, shift);
        (void)convolutions_to_series(&series[i + 6], sample3 - level, multiplier, shift);
    }
}

/* Returns 0, unless the window is refused. */
KN_APART int convolutions_features(const int16_t *x, int32_t *features)
{
    convolutions_arena memory;
    convolutions_arena *const a = &memory;
    int8_t *const series = a->memory.int8;
    convolutions_range ranges[CONVOLUTIONS_INPUTS];
    int refused;
    refused = convolutions_survey(&x[0], &ranges[0], -21816L, 21703L, 25769840896LL); /* ch0 */
    if (refused == 0) {
        refused = convolutions_survey(&x[1], &ranges[1], -22190L, 22250L, 22676627712LL); /* ch1 */
    }
    if (refused == 0) {
        /* Every channel is far stiller than in any window of training. */
        if ((ranges[0].spread < 91777632LL) &&
            (ranges[1].spread < 22676627456LL)) {
            refused = 1;
        }
    }
    if (refused == 0) {
        convolutions_scale_channel(&x[0], &series[0], -57L, 9744, 19u);
        convolutions_scale_channel(&x[1], &series[1], 30L, 9469, 19u);
        convolutions_convolve(a, features);
    }
    return refused;
}

/* Fills y with the logits and returns the class, even for a strange x; or else CONVOLUTIONS_UNKNOWN. */
KN_APART int convolutions_look(const float *x, float *y, int *strangeness)
{
    int16_t activations[64];
    int32_t integers[10];
    int32_t logits[CONVOLUTIONS_OUTPUTS];
    int answer = CONVOLUTIONS_UNKNOWN;
    int refused = 0;
    refused = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 64L) && (refused == 0); i += CONVOLUTIONS_INPUTS) {
        refused = convolutions_to_sample(&x[i], &activations[i]);
    }
    if (refused == 0) {
        refused = convolutions_features(activations, integers);
    }
    if (refused == 0) {
        answer = convolutions_of_features(integers, logits);
        if (answer >= 0) {
            *strangeness = convolutions_strangeness_int(integers, answer);
            convolutions_to_floats(logits, y);
        }
    }
    return answer;
}

/* Fills y unless it is null. Returns the class, or CONVOLUTIONS_UNKNOWN. */
KN_STATIC int convolutions_decide(const float *x, float *y)
{
    float logits[CONVOLUTIONS_OUTPUTS];
    int strangeness = 30000;
    const int answer = convolutions_look(x, (y != NULL) ? y : logits, &strangeness);
    return (strangeness > CONVOLUTIONS_FAMILIAR) ? CONVOLUTIONS_UNKNOWN : answer;
}

KN_INLINE float convolutions_from_bits(uint32_t bits)
{
    convolutions_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return convolutions_rounded(word.value);
}

KN_STATIC int convolutions_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = convolutions_from_bits(KN_NAN_BITS);
    }
    return CONVOLUTIONS_UNKNOWN;
}

/* Fills y with the logits and returns the class, even for a strange x; or else CONVOLUTIONS_UNKNOWN. */
KN_APART int convolutions_look_int(const int16_t *x, int32_t *y, int *strangeness)
{
    int32_t integers[10];
    int answer = CONVOLUTIONS_UNKNOWN;
    int refused = 0;
    refused = convolutions_features(x, integers);
    if (refused == 0) {
        answer = convolutions_of_features(integers, y);
        if (answer >= 0) {
            *strangeness = convolutions_strangeness_int(integers, answer);
        }
    }
    return answer;
}

/* Fills y unless it is null. Returns the class, or CONVOLUTIONS_UNKNOWN. */
KN_STATIC int convolutions_decide_int(const int16_t *x, int32_t *y)
{
    int32_t logits[CONVOLUTIONS_OUTPUTS];
    int strangeness = 30000;
    const int answer = convolutions_look_int(x, (y != NULL) ? y : logits, &strangeness);
    return (strangeness > CONVOLUTIONS_FAMILIAR) ? CONVOLUTIONS_UNKNOWN : answer;
}

KN_STATIC void convolutions_fill_no_reading(int32_t *y)
{
    KN_KEEP_LOOP
    for (int i = 0; i < CONVOLUTIONS_OUTPUTS; i++) {
        y[i] = KN_NO_READING;
    }
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float convolutions_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float convolutions_add(float a, float b)
{
    return convolutions_rounded(a + b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float convolutions_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float convolutions_sub(float a, float b)
{
    return convolutions_rounded(a - b);
}
#endif

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float convolutions_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = convolutions_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = convolutions_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)convolutions_add(convolutions_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = convolutions_add(convolutions_sub(convolutions_mul(whole, ln2_high), size), convolutions_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = convolutions_add(convolutions_mul(series, r), 8.33333377e-03f);
        series = convolutions_add(convolutions_mul(series, r), 4.16666679e-02f);
        series = convolutions_add(convolutions_mul(series, r), 1.66666672e-01f);
        series = convolutions_add(convolutions_mul(series, r), 5.00000000e-01f);
        series = convolutions_add(convolutions_mul(series, r), 1.00000000e+00f);
        series = convolutions_add(convolutions_mul(series, r), 1.00000000e+00f);
        result = convolutions_from_bits(convolutions_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float convolutions_reciprocal(float x)
{
    return convolutions_rounded(convolutions_rounded(1.0f) / x);
}

/* Turns the logits in p into probabilities, unless there is no best class. */
KN_INLINE int convolutions_softmax(float *p, int best)
{
    int status = 0;
    if (best < 0) {
        status = convolutions_fill_unknown(p, CONVOLUTIONS_CLASSES);
    } else {
        const float largest = p[best];
        float total = 0.0f;
        KN_KEEP_LOOP
        for (int i = 0; i < CONVOLUTIONS_CLASSES; i++) {
            p[i] = convolutions_decay(convolutions_sub(p[i], largest));
            total = convolutions_add(total, p[i]);
        }
        const float share = convolutions_reciprocal(total);
        KN_KEEP_LOOP
        for (int i = 0; i < CONVOLUTIONS_CLASSES; i++) {
            p[i] = convolutions_mul(p[i], share);
        }
    }
    return status;
}

KN_INLINE int convolutions_refuses_sample(const int16_t *x)
{
    int refused = 0;
    /* ch0, from -5.326172 to 5.298584 */
    if ((x[0] < -21816) || (x[0] > 21703)) {
        refused = 1;
    }
    /* ch1, from -5.41748 to 5.432129 */
    if ((x[1] < -22190) || (x[1] > 22250)) {
        refused = 1;
    }
    return refused;
}

KN_STATIC int convolutions_has_bad_reading(const float *x)
{
    int bad = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 64L) && (bad == 0); i += CONVOLUTIONS_INPUTS) {
        int16_t sample[CONVOLUTIONS_INPUTS];
        bad = convolutions_to_sample(&x[i], sample);
        bad += convolutions_refuses_sample(sample);
    }
    return bad;
}

KN_STATIC int convolutions_has_bad_reading_int(const int16_t *x)
{
    int bad = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 64L) && (bad == 0); i += CONVOLUTIONS_INPUTS) {
        bad = convolutions_refuses_sample(&x[i]);
    }
    return bad;
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t convolutions_odds(int32_t logit, int32_t largest)
{
    const int32_t gap = convolutions_to_steps_int(largest, logit, 13093741u, 8u, 5246u);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* The probability of the best class, in percent. */
KN_STATIC int convolutions_confidence(const int32_t *logits, int best)
{
    const int32_t largest = logits[best];
    uint32_t total = 0u;
    uint32_t percent = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < CONVOLUTIONS_OUTPUTS; i++) {
        total += convolutions_odds(logits[i], largest);
    }
    /* A division, bit by bit, since some cores have no instruction for it. */
    KN_KEEP_LOOP
    for (uint32_t bit = 64u; bit > 0u; bit >>= 1u) {
        if (((percent + bit) * total) <= (409600u + (total >> 1u))) {
            percent += bit;
        }
    }
    return (int)percent;
}

/* Moves the steady answer on, and fires an event when that becomes another class. */
KN_STATIC void convolutions_debounce(convolutions_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : CONVOLUTIONS_UNKNOWN;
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
        s->state = CONVOLUTIONS_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != CONVOLUTIONS_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        s->event = (int16_t)vote;
        s->event_confidence = s->confidence;
        s->resting = s->rest;
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int convolutions_settle(convolutions_stream *s, int best, int strangeness)
{
    int answer = CONVOLUTIONS_UNKNOWN;
    s->strangeness = 30000;
    s->confidence = 0;
    if (best >= 0) {
        const int confidence = convolutions_confidence(s->logits, best);
        s->strangeness = (int16_t)strangeness;
        if (strangeness <= CONVOLUTIONS_FAMILIAR) {
            s->confidence = (int16_t)confidence;
            answer = best;
        }
    } else {
        convolutions_fill_no_reading(s->logits);
    }
    convolutions_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t convolutions_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int convolutions_differ(const int32_t *values, const uint32_t *expected, int count)
{
    int differ = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        if ((uint32_t)(values[i]) != KN_READ_U32(expected[i])) {
            differ = 1;
        }
    }
    return differ;
}

int convolutions_forward(const float *x, float *y)
{
    int status = 0;
    if (convolutions_decide(x, y) < 0) {
        status = convolutions_fill_unknown(y, CONVOLUTIONS_OUTPUTS);
    }
    return status;
}

int convolutions_forward_int(const int16_t *x, int32_t *y)
{
    int status = 0;
    if (convolutions_decide_int(x, y) < 0) {
        convolutions_fill_no_reading(y);
        status = CONVOLUTIONS_UNKNOWN;
    }
    return status;
}

int convolutions_classify(const float *x)
{
    return convolutions_decide(x, NULL);
}

int convolutions_classify_int(const int16_t *x)
{
    return convolutions_decide_int(x, NULL);
}

int convolutions_probabilities(const float *x, float *p)
{
    return convolutions_softmax(p, convolutions_decide(x, p));
}

int convolutions_examine(const float *x, float *y)
{
    int strangeness = 30000;
    if (convolutions_look(x, y, &strangeness) < 0) {
        (void)convolutions_fill_unknown(y, CONVOLUTIONS_OUTPUTS);
        if (convolutions_has_bad_reading(x) != 0) {
            strangeness = CONVOLUTIONS_BROKEN;
        }
    }
    return strangeness;
}

int convolutions_examine_int(const int16_t *x, int32_t *y)
{
    int strangeness = 30000;
    if (convolutions_look_int(x, y, &strangeness) < 0) {
        convolutions_fill_no_reading(y);
        if (convolutions_has_bad_reading_int(x) != 0) {
            strangeness = CONVOLUTIONS_BROKEN;
        }
    }
    return strangeness;
}

const char *convolutions_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case CONVOLUTIONS_CLASS_A:
        label = "a";
        break;
    case CONVOLUTIONS_CLASS_B:
        label = "b";
        break;
    case CONVOLUTIONS_CLASS_C:
        label = "c";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void convolutions_stream_init(convolutions_stream *s)
{
    s->count = 0;
    s->unreadable = 0;
    s->strangeness = 30000;
    s->confidence = 0;
    s->event = CONVOLUTIONS_WAIT;
    s->event_confidence = 0;
    s->state = CONVOLUTIONS_UNKNOWN;
    s->vote = CONVOLUTIONS_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = CONVOLUTIONS_DEBOUNCE_AGREE;
    s->sure = CONVOLUTIONS_DEBOUNCE_SURE;
    s->release = CONVOLUTIONS_DEBOUNCE_RELEASE;
    s->rest = CONVOLUTIONS_DEBOUNCE_REST;
}

int convolutions_stream_push_int(convolutions_stream *s, const int16_t *sample)
{
    const int channels = CONVOLUTIONS_INPUTS;
    volatile int16_t *const window = s->window; /* which keeps memmove out */
    int answer = CONVOLUTIONS_WAIT;
    if (s->unreadable > 0) {
        s->unreadable--;
    }
    if (s->count == CONVOLUTIONS_WINDOW) {
        const int hop = CONVOLUTIONS_HOP;
        KN_KEEP_LOOP
        for (int i = 0; i < ((CONVOLUTIONS_WINDOW - hop) * channels); i++) {
            window[i] = s->window[i + (hop * channels)];
        }
        s->count = CONVOLUTIONS_WINDOW - CONVOLUTIONS_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < channels; i++) {
            window[(s->count * channels) + i] = sample[i];
        }
    }
    s->count++;
    if (s->count >= CONVOLUTIONS_WINDOW) {
        int strangeness = 0;
        answer = convolutions_look_int(s->window, s->logits, &strangeness);
        if (s->unreadable > 0) {
            answer = CONVOLUTIONS_UNKNOWN;
        }
        answer = convolutions_settle(s, answer, strangeness);
    }
    return answer;
}

void convolutions_stream_set_debounce(convolutions_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = convolutions_within_int(agree, 1, 30000);
    s->sure = convolutions_within_int(sure, 0, 100);
    s->release = convolutions_within_int(release, 1, 30000);
    s->rest = convolutions_within_int(rest, 0, 30000);
}

int convolutions_stream_event(convolutions_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = CONVOLUTIONS_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int convolutions_stream_state(const convolutions_stream *s)
{
    return s->state;
}

int convolutions_stream_outputs_int(const convolutions_stream *s, int32_t *y)
{
    int status = 0;
    if ((s->strangeness >= 0) && (s->strangeness <= CONVOLUTIONS_FAMILIAR)) {
        volatile int32_t *const outputs = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < CONVOLUTIONS_OUTPUTS; i++) {
            outputs[i] = s->logits[i];
        }
    } else {
        convolutions_fill_no_reading(y);
        status = CONVOLUTIONS_UNKNOWN;
    }
    return status;
}

int convolutions_stream_outputs(const convolutions_stream *s, float *y)
{
    int status = 0;
    if ((s->strangeness >= 0) && (s->strangeness <= CONVOLUTIONS_FAMILIAR)) {
        convolutions_to_floats(s->logits, y);
    } else {
        status = convolutions_fill_unknown(y, CONVOLUTIONS_OUTPUTS);
    }
    return status;
}

int convolutions_stream_probabilities(const convolutions_stream *s, float *p)
{
    int best = CONVOLUTIONS_UNKNOWN;
    if ((s->strangeness >= 0) && (s->strangeness <= CONVOLUTIONS_FAMILIAR)) {
        convolutions_to_floats(s->logits, p);
        best = convolutions_pick(s->logits);
    }
    return convolutions_softmax(p, best);
}

int convolutions_stream_strangeness(const convolutions_stream *s)
{
    int strangeness = s->strangeness;
    if ((strangeness == 30000) && (s->count == CONVOLUTIONS_WINDOW)) {
        if ((s->unreadable > 0) || (convolutions_has_bad_reading_int(s->window) != 0)) {
            strangeness = CONVOLUTIONS_BROKEN;
        }
    }
    return strangeness;
}

int convolutions_stream_push_block_int(convolutions_stream *s, const int16_t *samples, int count, int *taken)
{
    int answer = CONVOLUTIONS_WAIT;
    int done = 0;
    while ((done < count) && (answer == CONVOLUTIONS_WAIT)) {
        answer = convolutions_stream_push_int(s, &samples[done * CONVOLUTIONS_INPUTS]);
        done++;
    }
    *taken = done;
    return answer;
}

int convolutions_stream_push(convolutions_stream *s, const float *sample)
{
    int16_t whole[CONVOLUTIONS_INPUTS];
    if (convolutions_to_sample(sample, whole) != 0) {
        s->unreadable = CONVOLUTIONS_WINDOW + 1;
    }
    return convolutions_stream_push_int(s, whole);
}

/* Streams made-up samples. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int convolutions_self_test(void)
{
    /* Each channel's lowest sample and its width. */
    static const int32_t ranges[CONVOLUTIONS_INPUTS][2] KN_IN_FLASH = {
        {-4607, 9030},
        {-4299, 8470},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][5] KN_IN_FLASH = {
        {
            0xFFFF234Fu, 0x00047376u, 0x0002E9EEu, 0x00000002u, 0x0000FEE3u,
        },
        {
            0x0001E872u, 0x00018ACBu, 0x0000A54Bu, 0x00000001u, 0x000156A6u,
        },
        {
            0xFFFF4493u, 0x00048259u, 0x00033BFDu, 0x00000002u, 0x00014B57u,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x00001E2Du, 0x000025E2u, 0x000056D6u, 0x00003B24u, 0x0000B01Du, 0x000009BCu, 0x00008C6Cu,
        0x000015A6u,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0x00048139u, 0x000742FDu, 0x00060493u,
    };
    convolutions_stream stream;
    int16_t sample[CONVOLUTIONS_INPUTS];
    int32_t features[10];
    int32_t y[3];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = CONVOLUTIONS_WINDOW;
    int probe = 1;
    int failed = 0;
    convolutions_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < CONVOLUTIONS_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            const uint32_t above = (state * (uint32_t)KN_READ_32(ranges[i][1])) >> 16u;
            const int32_t reading = KN_READ_32(ranges[i][0]) + (int32_t)above;
            sample[i] = (int16_t)reading;
        }
        const int answer = convolutions_stream_push_int(&stream, sample);
        if ((answer == CONVOLUTIONS_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[CONVOLUTIONS_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.strangeness + (uint32_t)stream.confidence;
            if (convolutions_features(stream.window, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 8; i++) {
                    sum += (uint32_t)(features[i]);
                }
            }
            if ((convolutions_differ(stream.logits, words, CONVOLUTIONS_OUTPUTS) != 0) || (sum != KN_READ_U32(words[4]))) {
                failed = probe;
            }
            probe++;
            due = CONVOLUTIONS_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 8; i++) {
            features[i] = (int32_t)(KN_READ_U32(row[i]));
        }
        if ((convolutions_of_features(features, y) < 0) || (convolutions_differ(y, outputs, 3) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
