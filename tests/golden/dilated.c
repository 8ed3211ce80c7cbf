/* dilated.c: written by kilonet 0.1.0, model 07d05be6, optimized for speed.
 *
 * A 16-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "dilated.h"

#include <stddef.h>
#include <stdint.h>

#if DILATED_MODEL_HASH != 0x07d05be6UL
#error "dilated.h belongs to another model. Copy dilated.c and dilated.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(constant) pgm_read_float(&(constant))
#define KN_READ_8(constant) ((int8_t)pgm_read_byte(&(constant)))
#define KN_READ_U8(constant) pgm_read_byte(&(constant))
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
#define KN_READ_U8(constant) (constant)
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
} dilated_input_step;

/* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
 * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
 * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
static const struct {
    dilated_input_step steps[16];
    struct {
        int32_t biases[4];
        int8_t weights[64];
    } layer1[1];
} dilated_table KN_IN_FLASH = {
    {
        {-90547, 201289u, 1636u}, /* filter 1 mean: -90547 to 110742, for readings of about -0.9054693 to 1.107418 */
        {-98087, 227638u, 4378u}, /* filter 2 mean: -98087 to 129551, for readings of about -0.9808675 to 1.29551 */
        {-99759, 221194u, 3735u}, /* filter 3 mean: -99759 to 121435, for readings of about -0.9975878 to 1.214352 */
        {-30579, 87924u, 3581u}, /* filter 4 mean: -30579 to 57345, for readings of about -0.3057895 to 0.5734519 */
        {-75095, 184079u, 859u}, /* filter 5 mean: -75095 to 108984, for readings of about -0.7509461 to 1.08984 */
        {-40741, 106621u, 4315u}, /* filter 6 mean: -40741 to 65880, for readings of about -0.4074081 to 0.658802 */
        {-79167, 185421u, 2919u}, /* filter 7 mean: -79167 to 106254, for readings of about -0.7916651 to 1.06254 */
        {-61047, 150020u, 6033u}, /* filter 8 mean: -61047 to 88973, for readings of about -0.6104722 to 0.8897291 */
        {-191110, 435114u, 4856u}, /* filter 1 maximum: -191110 to 244004, for readings of about -1.911101 to 2.440045 */
        {-146919, 374136u, 3466u}, /* filter 2 maximum: -146919 to 227217, for readings of about -1.469188 to 2.272167 */
        {-172637, 406860u, 5210u}, /* filter 3 maximum: -172637 to 234223, for readings of about -1.726371 to 2.342232 */
        {-139926, 355857u, 2550u}, /* filter 4 maximum: -139926 to 215931, for readings of about -1.399256 to 2.159307 */
        {-147314, 381701u, 3534u}, /* filter 5 maximum: -147314 to 234387, for readings of about -1.473143 to 2.343868 */
        {-179138, 413931u, 5188u}, /* filter 6 maximum: -179138 to 234793, for readings of about -1.791376 to 2.347927 */
        {-177287, 417357u, 1806u}, /* filter 7 maximum: -177287 to 240070, for readings of about -1.772872 to 2.400703 */
        {-165370, 401086u, 3822u}, /* filter 8 maximum: -165370 to 235716, for readings of about -1.653703 to 2.357164 */
    },
    /* Layer 1: 16 to 3. */
    {
        { {-224576, 985830, -478675, 0}, {
            -1, 124, 45, -124, 71, 0, 69, 0, -57, 34, -85, -102, 127, 0, 0, 0, -85, -86, -85, -28, 31,
            0, 53, 0, 32, 124, 85, -5, -40, 0, 81, 0, 39, -124, -85, 5, 4, 0, 2, 0, 0, -23, 59, 31, 127,
            0, -127, 0, -85, 85, 84, -39, 6, 0, -69, 0, -85, 83, -19, 62, -65, 0, -127, 0,
        } },
    },
};

/* The sums of four neurons, two inputs at a time. */
KN_STATIC void dilated_tile8(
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
#define KN_LABEL(label) #label ":\n"
#define KN_RECALL(r, slot) "ldr r" #r ", [sp, #" #slot "]\n"
#define KN_BUMP(r, bytes) "adds r" #r ", #" #bytes "\n"
#define KN_COPY(to, from) "mov r" #to ", r" #from "\n"
#define KN_UNTIL(end, label) "cmp r0, r" #end "\n bne " #label "b\n"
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
static __attribute__((noinline)) int dilated_sums(const int32_t *x, int32_t *sums)
{
    int32_t work[8];
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register const void *r1 __asm__("r1") = &dilated_table;
    register int32_t *r2 __asm__("r2") = work;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        /* Guard and scale the readings. */
        KN_ENTER() KN_COPY(4, 0) KN_BUMP(4, 48) KN_COPY(14, 4) KN_LABEL(1) KN_READINGS()
        KN_READINGS() KN_READINGS() KN_UNTIL(14, 1) KN_READINGS() KN_READINGS()
        /* Layer 1. */
        KN_RECALL(0, 8) KN_BIASES() KN_FETCH(4, 1, 0) KN_FETCH(5, 1, 4) KN_FETCH(6, 1, 8)
        KN_FETCH(7, 1, 12) KN_FETCH(2, 0, 0) KN_FETCH(3, 0, 4) KN_MAC4(8, 10, 4, 2)
        KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3) KN_MAC2(11, 7, 3) KN_FETCH(4, 1, 16)
        KN_FETCH(5, 1, 20) KN_FETCH(6, 1, 24) KN_FETCH(7, 1, 28) KN_FETCH(2, 0, 8)
        KN_FETCH(3, 0, 12) KN_MAC4(8, 10, 4, 2) KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3)
        KN_MAC2(11, 7, 3) KN_FETCH(4, 1, 32) KN_FETCH(5, 1, 36) KN_FETCH(6, 1, 40)
        KN_FETCH(7, 1, 44) KN_FETCH(2, 0, 16) KN_FETCH(3, 0, 20) KN_MAC4(8, 10, 4, 2)
        KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3) KN_MAC2(11, 7, 3) KN_FETCH(4, 1, 48)
        KN_FETCH(5, 1, 52) KN_FETCH(6, 1, 56) KN_FETCH(7, 1, 60) KN_FETCH(2, 0, 24)
        KN_FETCH(3, 0, 28) KN_MAC4(8, 10, 4, 2) KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3)
        KN_MAC2(11, 7, 3) KN_BUMP(1, 64) KN_RECALL(0, 12) KN_SUM(8, 0) KN_SUM(10, 4) KN_SUM(11, 8)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : : "r12", "cc", "memory");
    return (int)r0;
}
#pragma GCC diagnostic pop

#undef KN_LABEL
#undef KN_RECALL
#undef KN_BUMP
#undef KN_COPY
#undef KN_UNTIL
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
static int dilated_sums(const int32_t *x, int32_t *sums)
{
    int16_t activations[16];
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 16; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(dilated_table.steps[i].low);
        if (above > KN_READ_U32(dilated_table.steps[i].width)) {
            refused = 1;
            break;
        }
        const uint32_t scaled = (above * KN_READ_U32(dilated_table.steps[i].gain)) >> 16u;
        activations[i] = (int16_t)scaled;
    }
    if (refused == 0) {
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            dilated_tile8(dilated_table.layer1[tile].biases, dilated_table.layer1[tile].weights,
                activations, 8, &sums[4 * tile]);
        }
    }
    return refused;
}
#endif

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} dilated_word;

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float dilated_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

KN_INLINE uint32_t dilated_bits(float value)
{
    dilated_word word;
    word.value = dilated_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t dilated_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = dilated_bits(value);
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

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float dilated_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float dilated_mul(float a, float b)
{
    return dilated_rounded(a * b);
}
#endif

/* One sample's readings as 16-bit integers. Returns 1 if one does not fit, as NaN does not. */
KN_STATIC int dilated_to_sample(const float *x, int16_t *sample)
{
    /* A channel that is never read has the scale 0. */
    static const float scales[] KN_IN_FLASH = {
        4.09600000e+03f, 4.09600000e+03f,
    };
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < DILATED_INPUTS; i++) {
        const float scale = KN_READ_FLOAT(scales[i]);
        int32_t reading = 0;
        if (dilated_bits(scale) != 0u) {
            reading = dilated_nearest(dilated_mul(x[i], scale));
        }
        if ((reading < -32768L) || (reading > 32767L)) {
            refused = 1;
            reading = 0;
        }
        sample[i] = (int16_t)reading;
    }
    return refused;
}

typedef struct dilated_arena {
    union {
        int8_t int8[1444];
        uint8_t uint8[1444];
        int16_t int16[1444 / 2];
        uint32_t uint32[1444 / 4];
        float float32[1444 / 4];
    } memory;
} dilated_arena;

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define KN_DSP
#endif
#endif

/* The sums of four channels, whose weights lie side by side. */
KN_OPAQUE void dilated_dot_int16(const int16_t *x, const int8_t *weights, int count, int32_t *sums)
{
    int32_t sum0 = 0;
    int32_t sum1 = 0;
    int32_t sum2 = 0;
    int32_t sum3 = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        const int8_t *const w = &weights[4 * i];
        const int32_t value = (int32_t)x[i];
        const int32_t product0 = value * (int32_t)KN_READ_8(w[0]);
        sum0 += product0;
        const int32_t product1 = value * (int32_t)KN_READ_8(w[1]);
        sum1 += product1;
        const int32_t product2 = value * (int32_t)KN_READ_8(w[2]);
        sum2 += product2;
        const int32_t product3 = value * (int32_t)KN_READ_8(w[3]);
        sum3 += product3;
    }
    sums[0] = sum0;
    sums[1] = sum1;
    sums[2] = sum2;
    sums[3] = sum3;
}

/* value / 2^shift, rounded down, in a form that compilers know for one shift. */
KN_INLINE int32_t dilated_down(int32_t value, uint32_t shift)
{
#ifdef __GNUC__ /* which promises to keep the sign */
    return value >> shift;
#else
    const int64_t wide = value;
    const uint64_t shifted = (uint64_t)wide >> shift;
    return (int32_t)shifted;
#endif
}

KN_INLINE int16_t dilated_wide_clipped(int32_t value, int32_t low, int32_t high)
{
    const int32_t floored = (value < low) ? low : value;
    const int32_t capped = (floored > high) ? high : floored;
    return (int16_t)capped;
}

#ifdef KN_DSP
KN_STATIC void dilated_fill_int16(int16_t *to, int count, int16_t value)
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
KN_STATIC void dilated_fill_int16(volatile int16_t *to, int count, int16_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}
#endif

/* Copies `count` items of `width` values. */
KN_INLINE void dilated_gather_int16(const int16_t *from, volatile int16_t *to, int count, int width, int from_step, int to_step)
{
    KN_KEEP_LOOP
    for (int item = 0; item < count; item++) {
        KN_KEEP_LOOP
        for (int i = 0; i < width; i++) {
            to[(item * to_step) + i] = from[(item * from_step) + i];
        }
    }
}

#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"
#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"
#define KN_LABEL(label) #label ":\n"
#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"
#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"
#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE_HALF(r, base, offset) "strh r" #r ", [r" #base ", #" #offset "]\n"
#define KN_COUNT_DOWN_IN(r, slot, label) \
    "ldr r" #r ", [sp, #" #slot "]\n subs r" #r ", #1\n bne " #label "b\n"
#define KN_UNTIL(r, end, label) "cmp r" #r ", r" #end "\n bne " #label "b\n"
/* Bytes 0 and 2 of a word, or bytes 1 and 3, as two 16-bit numbers. */
#define KN_EVEN(r, word) "sxtb16 r" #r ", r" #word "\n"
/* r = sum + two products. */
#define KN_MAC2(r, w, x, sum) "smlad r" #r ", r" #w ", r" #x ", r" #sum "\n"
#define KN_SUBTRACT(r, a, b) "sub r" #r ", r" #a ", r" #b "\n"
/* r >> shift, held from 0 to 2^bits - 1. */
#define KN_SHIFT_AND_RECTIFY(r, shift, bits) \
    "asr r" #r ", r" #r ", r" #shift "\n usat r" #r ", #" #bits ", r" #r "\n"
#define KN_SET(r, value) "mov r" #r ", #" #value "\n"
#define KN_LOAD_HALF(r, base, offset) "ldrh r" #r ", [r" #base ", #" #offset "]\n"
#define KN_MAC2_CROSSED(r, a, b, sum) "smladx r" #r ", r" #a ", r" #b ", r" #sum "\n"
#define KN_TIMES2(r, a, b) "smuad r" #r ", r" #a ", r" #b "\n"
#define KN_TIMES2_CROSSED(r, a, b) "smuadx r" #r ", r" #a ", r" #b "\n"
/* r = sum + one product, of the bottom or top half of each. */
#define KN_MAC_BB(r, w, x, sum) "smlabb r" #r ", r" #w ", r" #x ", r" #sum "\n"
#define KN_LOWER(r, a, bits) "asr r" #r ", r" #a ", #" #bits "\n"
#define KN_REPLACE_LOWER(r, a) "pkhbt r" #r ", r" #a ", r" #r "\n"
#define KN_REPLACE_UPPER(r, a) "pkhbt r" #r ", r" #r ", r" #a ", lsl #16\n"
#define KN_COUNT_DOWN(r, label) "subs r" #r ", #1\n bne " #label "b\n"
/* Of both halves at once: the sum, held from 0 to 2^bits - 1; and the larger. */
#define KN_ADD_HALVES(r, other, bits) \
    "sadd16 r" #r ", r" #r ", r" #other "\n usat16 r" #r ", #" #bits ", r" #r "\n"

/* Layer 1: conv 1x8, to 1 x 41 x 8. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels. */
static const uint32_t dilated_layer1_pass1_table[] KN_IN_FLASH = {
    0xFFFA63ABu, 0x000009ABu, 0xEA12C1E3u, 0x17EC4233u, 0x11EA17F5u, 0xBFF3CFF2u, 0x3644180Au,
    0xF8EA4CCFu, 0xB5F59A5Bu, 0x0DF91FD5u, 0x00000011u, 0x00000008u, 0xFFF0E2E8u, 0xFFFFEEE8u,
    0xD818EF27u, 0x0428EBE3u, 0xFBC203C0u, 0x200B0BFDu, 0xC1040A1Bu, 0x0FF342CAu, 0x0AF2911Eu,
    0x411732FFu, 0x00000011u, 0x00000008u, 0xFFF44983u, 0x00000483u, 0x29E0ECEBu, 0x0C2AEB00u,
    0xDDF65206u, 0xEBBEC103u, 0x203D1BE7u, 0x05FD0E0Cu, 0xAB11CEF0u, 0x2AEA2702u, 0x00000010u,
    0x00000008u, 0xFFE2B63Du, 0x0000013Du, 0xD21E2DE8u, 0x1EE0A328u, 0xF00436E0u, 0xFDF09EFAu,
    0x0B176A0Eu, 0x51EF2EEAu, 0xB204DC47u, 0x310904CCu, 0x00000011u, 0x00000008u,
};

static __attribute__((noinline)) void dilated_layer1_pass1_tiles3(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 192)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 4) KN_LOAD(6, 0, 8)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 1, 12) KN_LOAD(10, 0, 12) KN_MAC2(14, 2, 3, 4)
        KN_MAC2(12, 2, 5, 4) KN_MAC2(11, 2, 6, 4) KN_EVEN(2, 2) KN_MAC2(4, 2, 3, 7)
        KN_MAC2(3, 2, 5, 7) KN_MAC2(7, 2, 6, 7) KN_MAC2(14, 8, 5, 14) KN_MAC2(12, 8, 6, 12)
        KN_MAC2(11, 8, 10, 11) KN_EVEN(8, 8) KN_MAC2(4, 8, 5, 4) KN_MAC2(3, 8, 6, 3)
        KN_MAC2(7, 8, 10, 7) KN_LOAD(2, 1, 16) KN_LOAD(5, 0, 16) KN_LOAD(8, 1, 20)
        KN_MAC2(14, 2, 6, 14) KN_MAC2(12, 2, 10, 12) KN_MAC2(11, 2, 5, 11) KN_EVEN(2, 2)
        KN_MAC2(4, 2, 6, 4) KN_MAC2(3, 2, 10, 3) KN_MAC2(7, 2, 5, 7) KN_MAC2(14, 8, 10, 14)
        KN_MAC2(12, 8, 5, 12) KN_LOAD(2, 0, 20) KN_LOAD(6, 1, 24) KN_MAC2(11, 8, 2, 11)
        KN_EVEN(8, 8) KN_MAC2(4, 8, 10, 4) KN_MAC2(3, 8, 5, 3) KN_MAC2(7, 8, 2, 7)
        KN_MAC2(14, 6, 5, 14) KN_MAC2(12, 6, 2, 12) KN_LOAD(8, 0, 24) KN_LOAD(10, 1, 28)
        KN_MAC2(11, 6, 8, 11) KN_EVEN(6, 6) KN_MAC2(4, 6, 5, 4) KN_MAC2(3, 6, 2, 3)
        KN_MAC2(7, 6, 8, 7) KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 8, 12) KN_LOAD(5, 0, 28)
        KN_LOAD(6, 1, 32) KN_MAC2(11, 10, 5, 11) KN_EVEN(10, 10) KN_MAC2(4, 10, 2, 4)
        KN_MAC2(3, 10, 8, 3) KN_MAC2(7, 10, 5, 7) KN_MAC2(14, 6, 8, 14) KN_MAC2(12, 6, 5, 12)
        KN_LOAD(2, 0, 32) KN_LOAD(10, 1, 36) KN_MAC2(11, 6, 2, 11) KN_EVEN(6, 6) KN_MAC2(4, 6, 8, 4)
        KN_MAC2(3, 6, 5, 3) KN_MAC2(7, 6, 2, 7) KN_MAC2(14, 10, 5, 14) KN_MAC2(12, 10, 2, 12)
        KN_LOAD(6, 0, 36) KN_LOAD(8, 1, 40) KN_MAC2(11, 10, 6, 11) KN_EVEN(10, 10)
        KN_MAC2(4, 10, 5, 4) KN_MAC2(3, 10, 2, 3) KN_MAC2(7, 10, 6, 7) KN_SUBTRACT(14, 14, 4)
        KN_SHIFT_AND_RECTIFY(14, 8, 12) KN_LOAD(2, 13, 0) KN_LOAD(5, 1, 44) KN_LOAD(6, 13, 8)
        KN_STORE_HALF(14, 2, 0) KN_SUBTRACT(12, 12, 3) KN_SHIFT_AND_RECTIFY(12, 8, 12)
        KN_STORE_HALF(12, 2, 16) KN_SUBTRACT(11, 11, 7) KN_SHIFT_AND_RECTIFY(11, 8, 12)
        KN_STORE_HALF(11, 2, 32) KN_SHIFT_AND_RECTIFY(4, 5, 12) KN_STORE_HALF(4, 2, 2)
        KN_SHIFT_AND_RECTIFY(3, 5, 12) KN_STORE_HALF(3, 2, 18) KN_SHIFT_AND_RECTIFY(7, 5, 12)
        KN_STORE_HALF(7, 2, 34) KN_FORWARD(2, 2, 4) KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 48)
        KN_UNTIL(1, 6, 7) KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 32) KN_STORE(2, 13, 0)
        KN_FORWARD(0, 0, 12) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void dilated_layer1_pass1_tiles2(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 192)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 4) KN_LOAD(6, 1, 4)
        KN_LOAD(7, 1, 12) KN_LOAD(8, 0, 8) KN_LOAD(10, 1, 16) KN_LOAD(11, 0, 12) KN_LOAD(12, 1, 20)
        KN_MAC2(14, 2, 3, 4) KN_MAC2(4, 2, 5, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 3, 6)
        KN_MAC2(6, 2, 5, 6) KN_MAC2(14, 7, 5, 14) KN_MAC2(4, 7, 8, 4) KN_EVEN(7, 7)
        KN_MAC2(3, 7, 5, 3) KN_MAC2(6, 7, 8, 6) KN_MAC2(14, 10, 8, 14) KN_MAC2(4, 10, 11, 4)
        KN_EVEN(10, 10) KN_MAC2(3, 10, 8, 3) KN_MAC2(6, 10, 11, 6) KN_MAC2(14, 12, 11, 14)
        KN_LOAD(2, 0, 16) KN_LOAD(5, 1, 24) KN_LOAD(7, 0, 20) KN_LOAD(8, 1, 28) KN_LOAD(10, 0, 24)
        KN_MAC2(4, 12, 2, 4) KN_EVEN(12, 12) KN_MAC2(3, 12, 11, 3) KN_MAC2(6, 12, 2, 6)
        KN_MAC2(14, 5, 2, 14) KN_MAC2(4, 5, 7, 4) KN_EVEN(5, 5) KN_MAC2(3, 5, 2, 3)
        KN_MAC2(6, 5, 7, 6) KN_MAC2(14, 8, 7, 14) KN_MAC2(4, 8, 10, 4) KN_EVEN(8, 8)
        KN_MAC2(3, 8, 7, 3) KN_MAC2(6, 8, 10, 6) KN_LOAD(2, 1, 32) KN_LOAD(5, 0, 28)
        KN_LOAD(7, 1, 36) KN_LOAD(8, 0, 32) KN_LOAD(11, 1, 40) KN_LOAD(12, 13, 0)
        KN_MAC2(14, 2, 10, 14) KN_MAC2(4, 2, 5, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 10, 3)
        KN_MAC2(6, 2, 5, 6) KN_MAC2(14, 7, 5, 14) KN_MAC2(4, 7, 8, 4) KN_EVEN(7, 7)
        KN_MAC2(3, 7, 5, 3) KN_MAC2(6, 7, 8, 6) KN_SUBTRACT(14, 14, 3)
        KN_SHIFT_AND_RECTIFY(14, 11, 12) KN_STORE_HALF(14, 12, 0) KN_SUBTRACT(4, 4, 6)
        KN_SHIFT_AND_RECTIFY(4, 11, 12) KN_STORE_HALF(4, 12, 16) KN_LOAD(2, 1, 44) KN_LOAD(4, 13, 8)
        KN_SHIFT_AND_RECTIFY(3, 2, 12) KN_STORE_HALF(3, 12, 2) KN_SHIFT_AND_RECTIFY(6, 2, 12)
        KN_STORE_HALF(6, 12, 18) KN_FORWARD(12, 12, 4) KN_STORE(12, 13, 0) KN_FORWARD(1, 1, 48)
        KN_UNTIL(1, 4, 7) KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 16) KN_STORE(2, 13, 0)
        KN_FORWARD(0, 0, 8) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void dilated_layer1(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[394];
    dilated_layer1_pass1_tiles3(&x[0], dilated_layer1_pass1_table, &y[0], 13);
    dilated_layer1_pass1_tiles2(&x[78], dilated_layer1_pass1_table, &y[312], 1);
}
#else
KN_OPAQUE void dilated_layer1_multiply(const int16_t *x, int16_t *y, int positions)
{
    static const int8_t dilated_layer1_weights[] KN_IN_FLASH = {
        -62, -29, -17, 39, -22, 18, -40, 24, 66, 51, -20, -29, 24, -20, 4, 40, 24, -11, 4, -64, 18, -22,
        -4, -62, -48, -14, 12, -3, -64, -13, 32, 11, 24, 10, 10, 27, 54, 68, -63, 4, 77, -49, 67, -54,
        -7, -22, 16, -13, -102, 91, -111, 30, -74, -11, 11, -14, 32, -43, 51, -1, 14, -7, 65, 23, -19,
        -21, 46, -24, 42, -32, -46, 30, -21, 0, -93, 40, 12, 42, 31, -32, 82, 6, 55, -32, -34, -10, -16,
        4, -63, 3, -97, -6, -20, -66, -2, -16, 28, -25, 106, 14, 32, 61, 11, 23, 14, 12, 47, -22, 6, -3,
        82, -17, -49, -16, -36, 71, -85, 17, -78, 4, 39, 2, 5, -52, 43, -22, 49, 9,
    };
    static const int32_t dilated_layer1_biases[] KN_IN_FLASH = {
        -1446, 2475, -3852, -4376, -3003, 1155, -7499, 317,
    };
    static const uint8_t dilated_layer1_shifts[] KN_IN_FLASH = {
        9, 8, 9, 8, 8, 8, 9, 8,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int16_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            dilated_dot_int16(&x[(at * 2)], &dilated_layer1_weights[(first * 16)], 16, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(dilated_layer1_biases[first + i]);
                const uint32_t shift = KN_READ_U8(dilated_layer1_shifts[first + i]);
                out[first + i] = dilated_wide_clipped(dilated_down(sums[i] + bias, shift), 0, 4095);
            }
        }
    }
}

KN_OPAQUE void dilated_layer1(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[394];
    dilated_layer1_multiply(x, y, 41);
}
#endif

/* Layer 2: depthwise 1x7, to 1 x 41 x 8. */
#ifdef KN_DSP
static const uint32_t dilated_layer2_table[] KN_IN_FLASH = {
    0x0013FFC7u, 0x0060004Fu, 0x007E0026u, 0x0000FFD7u, 0xFFCE003Fu, 0xFFE1000Fu, 0x0047FF82u,
    0x00000010u, 0x00070067u, 0x0065007Eu, 0x007C0025u, 0x00000020u, 0xFFE00010u, 0xFFB4005Fu,
    0x002AFF82u, 0x0000FFE3u, 0xFFA30003u, 0x0014FF82u, 0xFFF10069u, 0x0000FFEFu, 0x0021FFCDu,
    0x0017FFEAu, 0x007E0014u, 0x00000020u, 0x007E001Bu, 0x003EFFB7u, 0xFFB30025u, 0x0000FFCCu,
    0x007EFF91u, 0xFFBDFFFCu, 0xFFF60055u, 0x0000FFD4u,
};

static __attribute__((noinline)) void dilated_layer2_channels(const int16_t *x, const uint32_t *table, int16_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 24) KN_STORE(1, 13, 0) KN_LOAD(1, 13, 0) KN_STORE(1, 13, 4)
        KN_SET(1, 8) KN_LABEL(1) KN_STORE(1, 13, 8) KN_LOAD(1, 13, 4) KN_LOAD(5, 1, 0)
        KN_LOAD(6, 1, 4) KN_LOAD(7, 1, 8) KN_LOAD(8, 1, 12) KN_FORWARD(1, 1, 16) KN_STORE(1, 13, 4)
        KN_LOAD_HALF(4, 0, 0) KN_TIMES2_CROSSED(11, 4, 6) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 16) KN_REPLACE_UPPER(4, 1) KN_TIMES2(14, 4, 6) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 32) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_SET(1, 2) KN_LABEL(2)
        KN_STORE(1, 13, 16) KN_LOAD_HALF(1, 0, 48) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 0) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 64) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 16) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 80)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 32) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 96)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 48) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 112) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 64)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 128) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 80)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 144) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 96) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 160) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 112) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 176)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 128) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 192)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 144) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 208) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 160)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 224) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 176)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 240) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 192) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 256) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 208) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 272)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 224) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 288)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 240) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_FORWARD(0, 0, 256) KN_FORWARD(2, 2, 256) KN_COUNT_DOWN_IN(1, 16, 2)
        KN_LOAD_HALF(1, 0, 48) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 0)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 64) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 16)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 80) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 32) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 96) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 48) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 112)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 64) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_LOAD_HALF(1, 0, 128) KN_MAC_BB(3, 8, 1, 3)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 80) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_SET(1, 0) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 96) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 112) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 128) KN_BACK(0, 0, 496) KN_BACK(2, 2, 496)
        KN_BACK(0, 0, 14) KN_BACK(2, 2, 14) KN_COUNT_DOWN_IN(1, 8, 1) KN_FORWARD(13, 13, 24)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

KN_OPAQUE void dilated_layer2(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[394];
    int16_t *const y = &a->memory.int16[66];
    dilated_layer2_channels(x, dilated_layer2_table, y);
}
#else
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void dilated_layer2_filter(const int16_t *plane, int16_t *y, int channel)
{
    static const int8_t dilated_layer2_weights[] KN_IN_FLASH = {
        -57, 19, 79, 96, 38, 126, -41, 63, -50, 15, -31, -126, 71, 16, 103, 7, 126, 101, 37, 124, 32,
        16, -32, 95, -76, -126, 42, -29, 3, -93, -126, 20, 105, -15, -17, -51, 33, -22, 23, 20, 126, 32,
        27, 126, -73, 62, 37, -77, -52, -111, 126, -4, -67, 85, -10, -44,
    };
    
    const int8_t *const w = &dilated_layer2_weights[channel * 7];
    const int32_t bias = 0;
    const uint32_t shift = 10u;
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 41; at++) {
            const int16_t *const x = &plane[(line * 47) + at];
            int32_t sum = 0;
            sum = sum + ((int32_t)KN_READ_8(w[0]) * (int32_t)x[0]);
            sum = sum + ((int32_t)KN_READ_8(w[1]) * (int32_t)x[1]);
            sum = sum + ((int32_t)KN_READ_8(w[2]) * (int32_t)x[2]);
            sum = sum + ((int32_t)KN_READ_8(w[3]) * (int32_t)x[3]);
            sum = sum + ((int32_t)KN_READ_8(w[4]) * (int32_t)x[4]);
            sum = sum + ((int32_t)KN_READ_8(w[5]) * (int32_t)x[5]);
            sum = sum + ((int32_t)KN_READ_8(w[6]) * (int32_t)x[6]);
            y[(line * 328) + (at * 8)] = (int16_t)dilated_down(sum + bias, shift);
        }
    }
}

KN_OPAQUE void dilated_layer2(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[394];
    int16_t *const y = &a->memory.int16[66];
    int16_t *const plane = a->memory.int16;
    dilated_fill_int16(plane, 47, 0);
    KN_KEEP_LOOP
    for (int channel = 0; channel < 8; channel++) {
        const int source = channel;
        KN_KEEP_LOOP
        for (int line = 0; line < 1; line++) {
            dilated_gather_int16(&x[(line * 328) + source], &plane[(line * 47) + 3], 41, 1, 8, 1);
        }
        dilated_layer2_filter(plane, &y[channel], channel);
    }
}
#endif

/* Layer 3: conv 1x1, to 1 x 41 x 8. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels. */
static const uint32_t dilated_layer3_pass1_table[] KN_IN_FLASH = {
    0xFFFB2E06u, 0x00000606u, 0x103039BDu, 0x320C42FCu, 0xC0002702u, 0xF6E30F03u, 0x0000000Cu,
    0x00000003u, 0xFFF483C2u, 0xFFFFF1C2u, 0xD6E0112Au, 0xCD14646Cu, 0xA7F7FEFBu, 0x6253C4D7u,
    0x0000000Du, 0x00000004u, 0x0001701Eu, 0xFFFFEF1Eu, 0x0CC71207u, 0x1BCD075Bu, 0xF5240510u,
    0x28E0A3F3u, 0x0000000Bu, 0x00000004u, 0xFFFA3DC3u, 0xFFFFF9C3u, 0x1ECC0D31u, 0x2B692E2Fu,
    0xE72EF926u, 0x93512CEDu, 0x0000000Cu, 0x00000004u,
};

static __attribute__((noinline)) void dilated_layer3_pass1_tiles3(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 128)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 16) KN_LOAD(6, 0, 32)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 1, 12) KN_LOAD(10, 0, 4) KN_LOAD(11, 0, 20) KN_MAC2(14, 2, 3, 4)
        KN_MAC2(12, 2, 5, 4) KN_MAC2(4, 2, 6, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 3, 7)
        KN_MAC2(5, 2, 5, 7) KN_MAC2(7, 2, 6, 7) KN_MAC2(14, 8, 10, 14) KN_MAC2(12, 8, 11, 12)
        KN_LOAD(2, 0, 36) KN_LOAD(6, 1, 16) KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(3, 8, 10, 3)
        KN_MAC2(5, 8, 11, 5) KN_MAC2(7, 8, 2, 7) KN_LOAD(2, 0, 8) KN_LOAD(8, 0, 24)
        KN_LOAD(10, 0, 40) KN_LOAD(11, 1, 20) KN_MAC2(14, 6, 2, 14) KN_MAC2(12, 6, 8, 12)
        KN_MAC2(4, 6, 10, 4) KN_EVEN(6, 6) KN_MAC2(3, 6, 2, 3) KN_MAC2(5, 6, 8, 5)
        KN_MAC2(7, 6, 10, 7) KN_LOAD(2, 0, 12) KN_LOAD(6, 0, 28) KN_LOAD(8, 0, 44)
        KN_LOAD(10, 1, 24) KN_MAC2(14, 11, 2, 14) KN_MAC2(12, 11, 6, 12) KN_MAC2(4, 11, 8, 4)
        KN_EVEN(11, 11) KN_MAC2(3, 11, 2, 3) KN_MAC2(5, 11, 6, 5) KN_MAC2(7, 11, 8, 7)
        KN_SUBTRACT(14, 14, 3) KN_SHIFT_AND_RECTIFY(14, 10, 12) KN_LOAD(2, 13, 0) KN_LOAD(6, 1, 28)
        KN_LOAD(8, 13, 8) KN_STORE_HALF(14, 2, 0) KN_SUBTRACT(12, 12, 5)
        KN_SHIFT_AND_RECTIFY(12, 10, 12) KN_STORE_HALF(12, 2, 16) KN_SUBTRACT(4, 4, 7)
        KN_SHIFT_AND_RECTIFY(4, 10, 12) KN_STORE_HALF(4, 2, 32) KN_SHIFT_AND_RECTIFY(3, 6, 12)
        KN_STORE_HALF(3, 2, 2) KN_SHIFT_AND_RECTIFY(5, 6, 12) KN_STORE_HALF(5, 2, 18)
        KN_SHIFT_AND_RECTIFY(7, 6, 12) KN_STORE_HALF(7, 2, 34) KN_FORWARD(2, 2, 4)
        KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 32) KN_UNTIL(1, 8, 7) KN_LOAD(2, 13, 0)
        KN_FORWARD(2, 2, 32) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 48) KN_COUNT_DOWN_IN(3, 12, 1)
        KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void dilated_layer3_pass1_tiles2(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 128)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 16) KN_LOAD(6, 1, 4)
        KN_LOAD(7, 1, 12) KN_LOAD(8, 0, 4) KN_LOAD(10, 0, 20) KN_LOAD(11, 1, 16) KN_LOAD(12, 0, 8)
        KN_MAC2(14, 2, 3, 4) KN_MAC2(4, 2, 5, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 3, 6)
        KN_MAC2(6, 2, 5, 6) KN_MAC2(14, 7, 8, 14) KN_MAC2(4, 7, 10, 4) KN_EVEN(7, 7)
        KN_MAC2(3, 7, 8, 3) KN_MAC2(6, 7, 10, 6) KN_MAC2(14, 11, 12, 14) KN_LOAD(2, 0, 24)
        KN_LOAD(5, 1, 20) KN_LOAD(7, 0, 12) KN_LOAD(8, 0, 28) KN_LOAD(10, 1, 24)
        KN_MAC2(4, 11, 2, 4) KN_EVEN(11, 11) KN_MAC2(3, 11, 12, 3) KN_MAC2(6, 11, 2, 6)
        KN_MAC2(14, 5, 7, 14) KN_MAC2(4, 5, 8, 4) KN_EVEN(5, 5) KN_MAC2(3, 5, 7, 3)
        KN_MAC2(6, 5, 8, 6) KN_SUBTRACT(14, 14, 3) KN_SHIFT_AND_RECTIFY(14, 10, 12)
        KN_LOAD(2, 13, 0) KN_LOAD(5, 1, 28) KN_LOAD(7, 13, 8) KN_STORE_HALF(14, 2, 0)
        KN_SUBTRACT(4, 4, 6) KN_SHIFT_AND_RECTIFY(4, 10, 12) KN_STORE_HALF(4, 2, 16)
        KN_SHIFT_AND_RECTIFY(3, 5, 12) KN_STORE_HALF(3, 2, 2) KN_SHIFT_AND_RECTIFY(6, 5, 12)
        KN_STORE_HALF(6, 2, 18) KN_FORWARD(2, 2, 4) KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 32)
        KN_UNTIL(1, 7, 7) KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 16) KN_STORE(2, 13, 0)
        KN_FORWARD(0, 0, 32) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void dilated_layer3(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[66];
    int16_t *const y = a->memory.int16;
    dilated_layer3_pass1_tiles3(&x[0], dilated_layer3_pass1_table, &y[0], 13);
    dilated_layer3_pass1_tiles2(&x[312], dilated_layer3_pass1_table, &y[312], 1);
}
#else
KN_OPAQUE void dilated_layer3_multiply(const int16_t *x, int16_t *y, int positions)
{
    static const int8_t dilated_layer3_weights[] KN_IN_FLASH = {
        58, -67, 17, 42, 16, 48, -41, -32, 67, -4, 100, 108, 50, 12, -51, 20, 39, 2, -1, -5, -64, 0,
        -88, -9, 15, 3, -59, -41, -9, -29, 98, 83, 18, 7, 13, 49, 13, -57, 31, -52, 7, 91, 46, 47, 28,
        -51, 43, 105, 5, 16, -7, 38, -11, 36, -25, 46, -92, -13, 45, -19, 41, -32, -109, 81,
    };
    static const int32_t dilated_layer3_biases[] KN_IN_FLASH = {
        -1240, 1542, -2926, -3646, 385, -4322, -1468, -1597,
    };
    static const uint8_t dilated_layer3_shifts[] KN_IN_FLASH = {
        4, 3, 5, 4, 3, 4, 4, 4,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int16_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            dilated_dot_int16(&x[(at * 8)], &dilated_layer3_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(dilated_layer3_biases[first + i]);
                const uint32_t shift = KN_READ_U8(dilated_layer3_shifts[first + i]);
                out[first + i] = dilated_wide_clipped(dilated_down(sums[i] + bias, shift), 0, 4095);
            }
        }
    }
}

KN_OPAQUE void dilated_layer3(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[66];
    int16_t *const y = a->memory.int16;
    dilated_layer3_multiply(x, y, 41);
}
#endif

/* Layer 4: sum, to 1 x 41 x 8. */
#ifdef KN_DSP
static __attribute__((noinline)) void dilated_layer4_words(const int16_t *x, const int16_t *x1, int16_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)x1;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_SET(3, 13) KN_LABEL(1) KN_LOAD(4, 0, 0) KN_LOAD(5, 1, 0) KN_LOAD(6, 0, 4)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 0, 8) KN_LOAD(10, 1, 8) KN_LOAD(11, 0, 12) KN_LOAD(12, 1, 12)
        KN_LOAD(14, 0, 16) KN_ADD_HALVES(4, 5, 12) KN_STORE(4, 2, 0) KN_ADD_HALVES(6, 7, 12)
        KN_STORE(6, 2, 4) KN_ADD_HALVES(8, 10, 12) KN_STORE(8, 2, 8) KN_ADD_HALVES(11, 12, 12)
        KN_STORE(11, 2, 12) KN_LOAD(4, 1, 16) KN_LOAD(5, 0, 20) KN_LOAD(6, 1, 20) KN_LOAD(7, 0, 24)
        KN_LOAD(8, 1, 24) KN_LOAD(10, 0, 28) KN_LOAD(11, 1, 28) KN_LOAD(12, 0, 32)
        KN_ADD_HALVES(14, 4, 12) KN_STORE(14, 2, 16) KN_ADD_HALVES(5, 6, 12) KN_STORE(5, 2, 20)
        KN_ADD_HALVES(7, 8, 12) KN_STORE(7, 2, 24) KN_ADD_HALVES(10, 11, 12) KN_STORE(10, 2, 28)
        KN_LOAD(4, 1, 32) KN_LOAD(5, 0, 36) KN_LOAD(6, 1, 36) KN_LOAD(7, 0, 40) KN_LOAD(8, 1, 40)
        KN_LOAD(10, 0, 44) KN_LOAD(11, 1, 44) KN_ADD_HALVES(12, 4, 12) KN_STORE(12, 2, 32)
        KN_ADD_HALVES(5, 6, 12) KN_STORE(5, 2, 36) KN_ADD_HALVES(7, 8, 12) KN_STORE(7, 2, 40)
        KN_ADD_HALVES(10, 11, 12) KN_STORE(10, 2, 44) KN_FORWARD(0, 0, 48) KN_FORWARD(1, 1, 48)
        KN_FORWARD(2, 2, 48) KN_COUNT_DOWN(3, 1) KN_LOAD(4, 0, 0) KN_LOAD(5, 1, 0) KN_LOAD(6, 0, 4)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 0, 8) KN_LOAD(10, 1, 8) KN_LOAD(11, 0, 12) KN_LOAD(12, 1, 12)
        KN_LOAD(14, 0, 16) KN_ADD_HALVES(4, 5, 12) KN_STORE(4, 2, 0) KN_ADD_HALVES(6, 7, 12)
        KN_STORE(6, 2, 4) KN_ADD_HALVES(8, 10, 12) KN_STORE(8, 2, 8) KN_ADD_HALVES(11, 12, 12)
        KN_STORE(11, 2, 12) KN_LOAD(4, 1, 16) KN_LOAD(5, 0, 20) KN_LOAD(6, 1, 20) KN_LOAD(7, 0, 24)
        KN_LOAD(8, 1, 24) KN_LOAD(10, 0, 28) KN_LOAD(11, 1, 28) KN_ADD_HALVES(14, 4, 12)
        KN_STORE(14, 2, 16) KN_ADD_HALVES(5, 6, 12) KN_STORE(5, 2, 20) KN_ADD_HALVES(7, 8, 12)
        KN_STORE(7, 2, 24) KN_ADD_HALVES(10, 11, 12) KN_STORE(10, 2, 28) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

KN_OPAQUE void dilated_layer4(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    const int16_t *const x1 = &a->memory.int16[394];
    int16_t *const y = a->memory.int16;
    dilated_layer4_words(x, x1, y);
}
#else
KN_OPAQUE void dilated_layer4(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    const int16_t *const x1 = &a->memory.int16[394];
    int16_t *const y = a->memory.int16;
    KN_UNROLL
    for (int i = 0; i < 328; i++) {
        y[i] = dilated_wide_clipped((int32_t)x[i] + x1[i], 0, 4095);
    }
}
#endif

/* Layer 5: depthwise 1x7, to 1 x 41 x 8. */
#ifdef KN_DSP
static const uint32_t dilated_layer5_table[] KN_IN_FLASH = {
    0xFF820024u, 0x0012FFA6u, 0x000CFFFAu, 0x0000FFBFu, 0x0015007Eu, 0x0043FF86u, 0x00050011u,
    0x0000FFBCu, 0xFFD40053u, 0xFF82000Eu, 0xFFC30060u, 0x0000FFE1u, 0x007EFFD9u, 0x006AFFFAu,
    0x000AFFCBu, 0x0000004Du, 0xFFF2FF82u, 0xFFFFFFE2u, 0xFFF30036u, 0x0000FFBFu, 0xFFCFFF82u,
    0xFF9C003Fu, 0xFFAFFFD0u, 0x0000003Cu, 0x007E0020u, 0x00260038u, 0xFFE7FFADu, 0x00000036u,
    0x0022FF95u, 0xFF820029u, 0xFFF3005Cu, 0x0000FFFCu,
};

static __attribute__((noinline)) void dilated_layer5_channels(const int16_t *x, const uint32_t *table, int16_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 24) KN_STORE(1, 13, 0) KN_LOAD(1, 13, 0) KN_STORE(1, 13, 4)
        KN_SET(1, 8) KN_LABEL(1) KN_STORE(1, 13, 8) KN_LOAD(1, 13, 4) KN_LOAD(5, 1, 0)
        KN_LOAD(6, 1, 4) KN_LOAD(7, 1, 8) KN_LOAD(8, 1, 12) KN_FORWARD(1, 1, 16) KN_STORE(1, 13, 4)
        KN_LOAD_HALF(4, 0, 0) KN_TIMES2_CROSSED(11, 4, 6) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 32) KN_REPLACE_UPPER(4, 1) KN_TIMES2(14, 4, 6) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 64) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 96)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 0) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 128)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 32) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 160) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 64)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 192) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 96)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 224) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 128) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 256) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 160) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 288)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 192) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 320)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 224) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 352) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 256)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 384) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 288)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 416) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 320) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 448) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 352) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 480)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 384) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 512)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 416) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 544) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 448)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 576) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 480)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 608) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 512) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_LOAD_HALF(1, 0, 640) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 544)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_SET(1, 0) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 576) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 608) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 640)
        KN_FORWARD(0, 0, 16) KN_FORWARD(2, 2, 16) KN_BACK(0, 0, 14) KN_BACK(2, 2, 14)
        KN_COUNT_DOWN_IN(1, 8, 1) KN_LOAD(1, 13, 0) KN_STORE(1, 13, 4) KN_SET(1, 8) KN_LABEL(1)
        KN_STORE(1, 13, 8) KN_LOAD(1, 13, 4) KN_LOAD(5, 1, 0) KN_LOAD(6, 1, 4) KN_LOAD(7, 1, 8)
        KN_LOAD(8, 1, 12) KN_FORWARD(1, 1, 16) KN_STORE(1, 13, 4) KN_LOAD_HALF(4, 0, 0)
        KN_TIMES2_CROSSED(11, 4, 6) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 32)
        KN_REPLACE_UPPER(4, 1) KN_TIMES2(14, 4, 6) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 64)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 96) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 0) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 128) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 32) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 160)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 64) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 192)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 96) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 224) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 128)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 256) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 160)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 288) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 192) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 320) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 224) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 352)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 256) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 384)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 288) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 416) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 320)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 448) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 352)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 480) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 384) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 512) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 416) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 544)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 448) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 576)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 480) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_LOAD_HALF(1, 0, 608)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 512) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_SET(1, 0) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 544) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 576) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 608) KN_FORWARD(0, 0, 16) KN_FORWARD(2, 2, 16)
        KN_BACK(0, 0, 14) KN_BACK(2, 2, 14) KN_COUNT_DOWN_IN(1, 8, 1) KN_FORWARD(13, 13, 24)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

KN_OPAQUE void dilated_layer5(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[394];
    dilated_layer5_channels(x, dilated_layer5_table, y);
}
#else
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void dilated_layer5_filter(const int16_t *plane, int16_t *y, int channel)
{
    static const int8_t dilated_layer5_weights[] KN_IN_FLASH = {
        36, -126, -90, 18, -6, 12, -65, 126, 21, -122, 67, 17, 5, -68, 83, -44, 14, -126, 96, -61, -31,
        -39, 126, -6, 106, -53, 10, 77, -126, -14, -30, -1, 54, -13, -65, -126, -49, 63, -100, -48, -81,
        60, 32, 126, 56, 38, -83, -25, 54, -107, 34, 41, -126, 92, -13, -4,
    };
    
    const int8_t *const w = &dilated_layer5_weights[channel * 7];
    const int32_t bias = 0;
    const uint32_t shift = 10u;
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 41; at++) {
            const int16_t *const x = &plane[(line * 53) + at];
            int32_t sum = 0;
            sum = sum + ((int32_t)KN_READ_8(w[0]) * (int32_t)x[0]);
            sum = sum + ((int32_t)KN_READ_8(w[1]) * (int32_t)x[2]);
            sum = sum + ((int32_t)KN_READ_8(w[2]) * (int32_t)x[4]);
            sum = sum + ((int32_t)KN_READ_8(w[3]) * (int32_t)x[6]);
            sum = sum + ((int32_t)KN_READ_8(w[4]) * (int32_t)x[8]);
            sum = sum + ((int32_t)KN_READ_8(w[5]) * (int32_t)x[10]);
            sum = sum + ((int32_t)KN_READ_8(w[6]) * (int32_t)x[12]);
            y[(line * 328) + (at * 8)] = (int16_t)dilated_down(sum + bias, shift);
        }
    }
}

KN_OPAQUE void dilated_layer5(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[394];
    int16_t *const plane = &a->memory.int16[328];
    dilated_fill_int16(plane, 53, 0);
    KN_KEEP_LOOP
    for (int channel = 0; channel < 8; channel++) {
        const int source = channel;
        KN_KEEP_LOOP
        for (int line = 0; line < 1; line++) {
            dilated_gather_int16(&x[(line * 328) + source], &plane[(line * 53) + 6], 41, 1, 8, 1);
        }
        dilated_layer5_filter(plane, &y[channel], channel);
    }
}
#endif

/* Layer 6: conv 1x1, to 1 x 41 x 8. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels. */
static const uint32_t dilated_layer6_pass1_table[] KN_IN_FLASH = {
    0xFFEC6396u, 0xFFFFED96u, 0xFC29A4AAu, 0x050B2325u, 0xA5C8D711u, 0x34DBA7E5u, 0x0000000Du,
    0x00000004u, 0xFFED7AAAu, 0x00002CAAu, 0xEEEE6729u, 0x03BAA222u, 0x8461102Eu, 0xCC9E12C8u,
    0x0000000Du, 0x00000005u, 0xFFF09559u, 0x00000759u, 0x11EE5190u, 0x10FE39FCu, 0xC43CE1F1u,
    0x3D015EBCu, 0x0000000Cu, 0x00000004u, 0xFFDB55EBu, 0xFFFFDDEBu, 0x332C0549u, 0x55501BC4u,
    0xD798EDE9u, 0xE4275723u, 0x0000000Du, 0x00000005u,
};

KN_OPAQUE void dilated_layer6(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[394];
    int16_t *const y = &a->memory.int16[370];
    dilated_layer3_pass1_tiles3(&x[0], dilated_layer6_pass1_table, &y[0], 13);
    dilated_layer3_pass1_tiles2(&x[312], dilated_layer6_pass1_table, &y[312], 1);
}
#else
KN_OPAQUE void dilated_layer6_multiply(const int16_t *x, int16_t *y, int positions)
{
    static const int8_t dilated_layer6_weights[] KN_IN_FLASH = {
        -91, -86, 103, 41, -4, 41, -17, -18, 35, 37, -94, 34, 5, 11, 4, -70, -41, 17, 16, 46, -90, -56,
        -124, 97, -88, -27, 19, -56, 53, -37, -51, -98, 82, -112, 5, 73, 18, -18, 51, 44, 58, -4, 28,
        -60, 17, -2, 85, 80, -30, -15, -18, -23, -60, 60, -40, -104, 95, -68, 87, 35, 61, 1, -28, 39,
    };
    static const int32_t dilated_layer6_biases[] KN_IN_FLASH = {
        -5002, -4714, -4786, 11434, -3954, 1881, -9352, -8725,
    };
    static const uint8_t dilated_layer6_shifts[] KN_IN_FLASH = {
        5, 4, 5, 5, 4, 4, 5, 5,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int16_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            dilated_dot_int16(&x[(at * 8)], &dilated_layer6_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(dilated_layer6_biases[first + i]);
                const uint32_t shift = KN_READ_U8(dilated_layer6_shifts[first + i]);
                out[first + i] = dilated_wide_clipped(dilated_down(sums[i] + bias, shift), 0, 4095);
            }
        }
    }
}

KN_OPAQUE void dilated_layer6(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[394];
    int16_t *const y = &a->memory.int16[370];
    dilated_layer6_multiply(x, y, 41);
}
#endif

/* Layer 7: sum, to 1 x 41 x 8. */
#ifdef KN_DSP
KN_OPAQUE void dilated_layer7(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[370];
    const int16_t *const x1 = a->memory.int16;
    int16_t *const y = a->memory.int16;
    dilated_layer4_words(x, x1, y);
}
#else
KN_OPAQUE void dilated_layer7(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[370];
    const int16_t *const x1 = a->memory.int16;
    int16_t *const y = a->memory.int16;
    KN_UNROLL
    for (int i = 0; i < 328; i++) {
        y[i] = dilated_wide_clipped((int32_t)x[i] + x1[i], 0, 4095);
    }
}
#endif

/* Layer 8: depthwise 1x7, to 1 x 41 x 8. */
#ifdef KN_DSP
static const uint32_t dilated_layer8_table[] KN_IN_FLASH = {
    0x0033007Eu, 0x00580032u, 0x0006FFA1u, 0x0000FFE7u, 0xFF820004u, 0xFFDD000Eu, 0xFFB9FFD4u,
    0x0000FFE1u, 0xFF92FF82u, 0x0075001Cu, 0xFFB20065u, 0x00000004u, 0x000E001Au, 0xFF820038u,
    0x0013002Fu, 0x0000FF9Eu, 0xFFE80002u, 0x000EFFFCu, 0xFFF6007Eu, 0x0000004Bu, 0x0027FFF2u,
    0xFF82FFA2u, 0xFFCF0047u, 0x00000026u, 0xFFC5FFCAu, 0xFFDEFFE4u, 0xFFFF0018u, 0x0000007Eu,
    0x0036FFEEu, 0xFFB8FF82u, 0x0031FFC2u, 0x0000FFE9u,
};

static __attribute__((noinline)) void dilated_layer8_channels(const int16_t *x, const uint32_t *table, int16_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 24) KN_STORE(1, 13, 0) KN_LOAD(1, 13, 0) KN_STORE(1, 13, 4)
        KN_SET(1, 8) KN_LABEL(1) KN_STORE(1, 13, 8) KN_LOAD(1, 13, 4) KN_LOAD(5, 1, 0)
        KN_LOAD(6, 1, 4) KN_LOAD(7, 1, 8) KN_LOAD(8, 1, 12) KN_FORWARD(1, 1, 16) KN_STORE(1, 13, 4)
        KN_LOAD_HALF(4, 0, 0) KN_TIMES2_CROSSED(11, 4, 6) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 64) KN_REPLACE_UPPER(4, 1) KN_TIMES2(14, 4, 6) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 128) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 192)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 0) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 256)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 64) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 320) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 128)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 384) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 192)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 448) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 256) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 512) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 320) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 576)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 384) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_LOAD_HALF(1, 0, 640) KN_MAC_BB(3, 8, 1, 3)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 448) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_SET(1, 0) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 512) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 576) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 640) KN_FORWARD(0, 0, 16) KN_FORWARD(2, 2, 16)
        KN_BACK(0, 0, 14) KN_BACK(2, 2, 14) KN_COUNT_DOWN_IN(1, 8, 1) KN_LOAD(1, 13, 0)
        KN_STORE(1, 13, 4) KN_SET(1, 8) KN_LABEL(1) KN_STORE(1, 13, 8) KN_LOAD(1, 13, 4)
        KN_LOAD(5, 1, 0) KN_LOAD(6, 1, 4) KN_LOAD(7, 1, 8) KN_LOAD(8, 1, 12) KN_FORWARD(1, 1, 16)
        KN_STORE(1, 13, 4) KN_SET(1, 3) KN_LABEL(2) KN_STORE(1, 13, 12) KN_LOAD_HALF(4, 0, 0)
        KN_TIMES2_CROSSED(11, 4, 6) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 64)
        KN_REPLACE_UPPER(4, 1) KN_TIMES2(14, 4, 6) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 128)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 192) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 0) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12)
        KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 256) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10)
        KN_STORE_HALF(3, 2, 64) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11)
        KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5) KN_LOAD_HALF(1, 0, 320)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 128) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5) KN_LOAD_HALF(1, 0, 384)
        KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 192) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10) KN_TIMES2_CROSSED(10, 4, 5)
        KN_LOAD_HALF(1, 0, 448) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 256)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_TIMES2(12, 4, 5)
        KN_LOAD_HALF(1, 0, 512) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 320)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 7, 11) KN_MAC2_CROSSED(11, 4, 6, 10)
        KN_LOAD_HALF(1, 0, 576) KN_MAC_BB(3, 8, 1, 3) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 384)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_MAC2(14, 4, 6, 12) KN_SET(1, 0)
        KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 448) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 7, 11) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 512)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 7, 14) KN_LOWER(3, 3, 10) KN_STORE_HALF(3, 2, 576)
        KN_FORWARD(0, 0, 16) KN_FORWARD(2, 2, 16) KN_COUNT_DOWN_IN(1, 12, 2) KN_BACK(0, 0, 46)
        KN_BACK(2, 2, 46) KN_COUNT_DOWN_IN(1, 8, 1) KN_FORWARD(0, 0, 32) KN_FORWARD(2, 2, 32)
        KN_FORWARD(13, 13, 24) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

KN_OPAQUE void dilated_layer8(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[394];
    dilated_layer8_channels(x, dilated_layer8_table, y);
}
#else
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void dilated_layer8_filter(const int16_t *plane, int16_t *y, int channel)
{
    static const int8_t dilated_layer8_weights[] KN_IN_FLASH = {
        126, 51, 50, 88, -95, 6, -25, 4, -126, 14, -35, -44, -71, -31, -126, -110, 28, 117, 101, -78, 4,
        26, 14, 56, -126, 47, 19, -98, 2, -24, -4, 14, 126, -10, 75, -14, 39, -94, -126, 71, -49, 38,
        -54, -59, -28, -34, 24, -1, 126, -18, 54, -126, -72, -62, 49, -23,
    };
    
    const int8_t *const w = &dilated_layer8_weights[channel * 7];
    const int32_t bias = 0;
    const uint32_t shift = 10u;
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 41; at++) {
            const int16_t *const x = &plane[(line * 65) + at];
            int32_t sum = 0;
            sum = sum + ((int32_t)KN_READ_8(w[0]) * (int32_t)x[0]);
            sum = sum + ((int32_t)KN_READ_8(w[1]) * (int32_t)x[4]);
            sum = sum + ((int32_t)KN_READ_8(w[2]) * (int32_t)x[8]);
            sum = sum + ((int32_t)KN_READ_8(w[3]) * (int32_t)x[12]);
            sum = sum + ((int32_t)KN_READ_8(w[4]) * (int32_t)x[16]);
            sum = sum + ((int32_t)KN_READ_8(w[5]) * (int32_t)x[20]);
            sum = sum + ((int32_t)KN_READ_8(w[6]) * (int32_t)x[24]);
            y[(line * 328) + (at * 8)] = (int16_t)dilated_down(sum + bias, shift);
        }
    }
}

KN_OPAQUE void dilated_layer8(dilated_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[394];
    int16_t *const plane = &a->memory.int16[328];
    dilated_fill_int16(plane, 65, 0);
    KN_KEEP_LOOP
    for (int channel = 0; channel < 8; channel++) {
        const int source = channel;
        KN_KEEP_LOOP
        for (int line = 0; line < 1; line++) {
            dilated_gather_int16(&x[(line * 328) + source], &plane[(line * 65) + 12], 41, 1, 8, 1);
        }
        dilated_layer8_filter(plane, &y[channel], channel);
    }
}
#endif

/* Layer 9: conv 1x1, to 1 x 41 x 8. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels. */
static const uint32_t dilated_layer9_pass1_table[] KN_IN_FLASH = {
    0xFFFECFD5u, 0x000005D5u, 0x05191925u, 0x02300A19u, 0x00010FFBu, 0x240484B9u, 0x0000000Du,
    0x00000004u, 0xFFF03D13u, 0x00000713u, 0xE7F953B8u, 0xFAE614E7u, 0xFDE9FAE2u, 0x13FDC51Au,
    0x0000000Du, 0x00000004u, 0xFFEAEE87u, 0x00001987u, 0x0C3ABC01u, 0xC30478DEu, 0xB7594B0Eu,
    0xFC06AE9Cu, 0x0000000Du, 0x00000005u, 0xFFE5DE5Au, 0x0000025Au, 0xA216C1E6u, 0xFCEBAD1Fu,
    0xD7EBF908u, 0xF1056FA1u, 0x0000000Du, 0x00000004u,
};

KN_OPAQUE void dilated_layer9(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[394];
    int16_t *const y = &a->memory.int16[370];
    dilated_layer3_pass1_tiles3(&x[0], dilated_layer9_pass1_table, &y[0], 13);
    dilated_layer3_pass1_tiles2(&x[312], dilated_layer9_pass1_table, &y[312], 1);
}
#else
KN_OPAQUE void dilated_layer9_multiply(const int16_t *x, int16_t *y, int positions)
{
    static const int8_t dilated_layer9_weights[] KN_IN_FLASH = {
        25, 37, 84, -72, 5, 25, -24, -7, 10, 25, 21, -25, 2, 48, -5, -26, 16, -5, -5, -30, 0, 1, -2,
        -23, -123, -71, -59, 26, 36, 4, 20, -3, -68, 1, -62, -26, 12, 58, -94, 22, 121, -34, -83, 31,
        -61, 4, -3, -21, 75, 14, -7, 8, -73, 89, -40, -21, -81, -100, 112, -95, -4, 6, -15, 5,
    };
    static const int32_t dilated_layer9_biases[] KN_IN_FLASH = {
        -310, 1493, -4042, 1811, -5419, 6535, -6692, 602,
    };
    static const uint8_t dilated_layer9_shifts[] KN_IN_FLASH = {
        5, 4, 5, 4, 5, 5, 5, 4,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int16_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            dilated_dot_int16(&x[(at * 8)], &dilated_layer9_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(dilated_layer9_biases[first + i]);
                const uint32_t shift = KN_READ_U8(dilated_layer9_shifts[first + i]);
                out[first + i] = dilated_wide_clipped(dilated_down(sums[i] + bias, shift), 0, 4095);
            }
        }
    }
}

KN_OPAQUE void dilated_layer9(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[394];
    int16_t *const y = &a->memory.int16[370];
    dilated_layer9_multiply(x, y, 41);
}
#endif

/* Layer 10: sum, to 1 x 41 x 8. */
#ifdef KN_DSP
KN_OPAQUE void dilated_layer10(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[370];
    const int16_t *const x1 = a->memory.int16;
    int16_t *const y = a->memory.int16;
    dilated_layer4_words(x, x1, y);
}
#else
KN_OPAQUE void dilated_layer10(dilated_arena *a)
{
    const int16_t *const x = &a->memory.int16[370];
    const int16_t *const x1 = a->memory.int16;
    int16_t *const y = a->memory.int16;
    KN_UNROLL
    for (int i = 0; i < 328; i++) {
        y[i] = dilated_wide_clipped((int32_t)x[i] + x1[i], 0, 4095);
    }
}
#endif

#undef KN_ENTER
#undef KN_LEAVE
#undef KN_LABEL
#undef KN_FORWARD
#undef KN_BACK
#undef KN_LOAD
#undef KN_STORE
#undef KN_STORE_HALF
#undef KN_COUNT_DOWN_IN
#undef KN_UNTIL
#undef KN_EVEN
#undef KN_MAC2
#undef KN_SUBTRACT
#undef KN_SHIFT_AND_RECTIFY
#undef KN_SET
#undef KN_LOAD_HALF
#undef KN_MAC2_CROSSED
#undef KN_TIMES2
#undef KN_TIMES2_CROSSED
#undef KN_MAC_BB
#undef KN_LOWER
#undef KN_REPLACE_LOWER
#undef KN_REPLACE_UPPER
#undef KN_COUNT_DOWN
#undef KN_ADD_HALVES

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Each filter's total over all steps, and then each one's maximum. Two filters share a word. */
KN_APART void dilated_pool_filters(const int16_t *y, int32_t *pooled)
{
    typedef uint32_t __attribute__((may_alias)) word;
    KN_KEEP_LOOP
    for (int filter = 0; filter < 8; filter += 2) {
        const word *const own = (const word *)(const void *)&y[filter];
        uint32_t largest = own[0], unused;
        int32_t lower = 0, upper = 0;
        KN_UNROLL
        for (int at = 0; at < 164; at += 4) {
            const uint32_t pair = own[at];
            __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(pair) : "cc");
            lower += (int16_t)pair;
            upper += (int32_t)pair >> 16;
        }
        pooled[filter] = lower;
        pooled[filter + 1] = upper;
        pooled[filter + 8] = (int16_t)largest;
        pooled[filter + 9] = (int32_t)largest >> 16;
    }
}
#else
/* Each filter's total over all steps, and then each one's maximum. */
KN_APART void dilated_pool_filters(const int16_t *y, int32_t *pooled)
{
    KN_KEEP_LOOP
    for (int filter = 0; filter < 8; filter++) {
        const int16_t *const own = &y[filter];
        int32_t total = (int32_t)own[0];
        int32_t largest = total;
        KN_UNROLL
        for (int at = 8; at < 328; at += 8) {
            const int32_t value = (int32_t)own[at];
            total += value;
            largest = (value > largest) ? value : largest;
        }
        pooled[filter] = total;
        pooled[8 + filter] = largest;
    }
}
#endif

/* Runs the layers on the series in the arena. A feature is a filter's mean or its maximum. */
KN_STATIC void dilated_convolve(dilated_arena *a, int32_t *features)
{
    int32_t pooled[16];
    static const struct {
        uint32_t multiplier;
        int32_t low;
        int32_t high;
        int16_t filter;
    } choices[] KN_IN_FLASH = {
        {3061u, -20791L, 66897L, 0},
        {3061u, -18169L, 80311L, 1},
        {3061u, -22432L, 73480L, 2},
        {3061u, -622L, 38023L, 3},
        {3061u, -17397L, 66857L, 4},
        {3061u, -5947L, 41938L, 5},
        {3061u, -19174L, 64445L, 6},
        {3061u, -12663L, 55094L, 7},
        {125490u, -44004L, 148001L, 8},
        {125490u, -27217L, 142406L, 9},
        {125490u, -34223L, 144741L, 10},
        {125490u, -15931L, 138644L, 11},
        {125490u, -34387L, 144796L, 12},
        {125490u, -34793L, 144931L, 13},
        {125490u, -40070L, 146690L, 14},
        {125490u, -35716L, 145239L, 15},
    };
    dilated_layer1(a);
    dilated_layer2(a);
    dilated_layer3(a);
    dilated_layer4(a);
    dilated_layer5(a);
    dilated_layer6(a);
    dilated_layer7(a);
    dilated_layer8(a);
    dilated_layer9(a);
    dilated_layer10(a);
    dilated_pool_filters(a->memory.int16, pooled);
    KN_KEEP_LOOP
    for (int i = 0; i < 16; i++) {
        const int choice = KN_READ_16(choices[i].filter);
        const uint64_t product = ((uint64_t)pooled[choice] * KN_READ_U32(choices[i].multiplier)) >> 12u;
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
} dilated_range;

/* A sum of up to 65,536 products that each fit 32 bits. Its two words need no carry between them. */
typedef struct {
    uint32_t wrapped; /* the sum's lower word */
    int32_t coarse; /* the sum of the products' upper halves */
} dilated_long_sum;

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Here one instruction carries, so `coarse` is the sum's upper word. */
KN_INLINE void dilated_add_product(dilated_long_sum *sum, int32_t a, int32_t b)
{
    __asm__("smlal %0, %1, %2, %3" : "+r"(sum->wrapped), "+r"(sum->coarse) : "r"(a), "r"(b));
}
#else
KN_INLINE void dilated_add_product(dilated_long_sum *sum, int32_t a, int32_t b)
{
    const int32_t product = a * b;
    sum->wrapped += (uint32_t)product;
    sum->coarse += dilated_down(product, 16u);
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
KN_INLINE int64_t dilated_long_value(const dilated_long_sum *sum)
{
    return (int64_t)(((uint64_t)sum->coarse << 32) | sum->wrapped);
}
#else
KN_INLINE int64_t dilated_long_value(const dilated_long_sum *sum)
{
    const uint32_t lower_halves = sum->wrapped - ((uint32_t)sum->coarse << 16u);
    return ((int64_t)sum->coarse * 65536) + (int64_t)lower_halves;
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int dilated_survey(const int16_t *x, dilated_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    /* Two samples to a word. */
    uint32_t lows = 0x10001u * (uint16_t)first, highs = lows, unused;
    int32_t total = 0;
    dilated_long_sum squares = {0u, 0};
    KN_KEEP_LOOP
    for (int i = 0; i < 96; i += 8) {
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
    range->total = total - (first * DILATED_WINDOW);
    const int64_t spread = (dilated_long_value(&squares) * DILATED_WINDOW) - ((int64_t)total * total);
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}
#else
/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int dilated_survey(const int16_t *x, dilated_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    int32_t low = first;
    int32_t high = first;
    int32_t total = 0;
    dilated_long_sum squares = {0u, 0};
    KN_UNROLL
    for (int i = 0; i < (DILATED_WINDOW * DILATED_INPUTS); i += DILATED_INPUTS) {
        const int32_t sample = x[i];
        low = (sample < low) ? sample : low;
        high = (sample > high) ? sample : high;
        total += sample;
        dilated_add_product(&squares, sample, sample);
    }
range->low = low;
    range->high = high;
    range->total = total - (first * DILATED_WINDOW);
    const int64_t spread = (dilated_long_value(&squares) * DILATED_WINDOW) - ((int64_t)total * total);
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}
#endif

/* Sets y to difference * multiplier / 2^shift, rounded. Returns 1 if it had to be clipped. */
KN_INLINE int dilated_to_series(int16_t *y, int32_t difference, int32_t multiplier, uint32_t shift)
{
    const uint32_t one = 1u;
    const uint32_t half = one << (shift - 1u);
    const int32_t steps = dilated_down((difference * multiplier) + (int32_t)half, shift);
    const int32_t clipped = (steps < -2048) ? -2048 : ((steps > 2047) ? 2047 : steps);
    *y = (int16_t)clipped;
    return (clipped != steps) ? 1 : 0;
}

/* One channel's part of the series. */
KN_APART void dilated_scale_channel(const int16_t *x, int16_t *series, int32_t level, int32_t multiplier, uint32_t shift)
{
    KN_KEEP_LOOP
    for (int i = 0; i < 96; i += 8) {
        const int32_t sample0 = x[i];
        const int32_t sample1 = x[i + 2];
        const int32_t sample2 = x[i + 4];
        const int32_t sample3 = x[i + 6];
        (void)dilated_to_series(&series[i], sample0 - level, multiplier, shift);
        (void)dilated_to_series(&series[i + 2], sample1 - level, multiplier, shift);
        (void)dilated_to_series(&series[i + 4], sample2 - level, multiplier, shift);
        (void)dilated_to_series(&series[i + 6], sample3 - level, multiplier, shift);
    }
}

/* Returns 0, unless the window is refused. */
KN_APART int dilated_features(const int16_t *x, int32_t *features)
{
    dilated_arena memory;
    dilated_arena *const a = &memory;
    int16_t *const series = a->memory.int16;
    dilated_range ranges[DILATED_INPUTS];
    int refused;
    refused = dilated_survey(&x[0], &ranges[0], -21113L, 21046L, 43139623488LL); /* ch0 */
    if (refused == 0) {
        refused = dilated_survey(&x[1], &ranges[1], -23246L, 23349L, 47999770176LL); /* ch1 */
    }
    if (refused == 0) {
        dilated_scale_channel(&x[0], &series[0], -34L, 9913, 15u);
        dilated_scale_channel(&x[1], &series[1], 51L, 9064, 15u);
        dilated_convolve(a, features);
    }
    return refused;
}

/* Output i, times its scale. */
KN_INLINE int32_t dilated_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int dilated_pick(const int32_t *logits)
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

/* What the float functions share. Returns the index of the largest logit, or DILATED_UNKNOWN. */
static int dilated_network(const float *x, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        2.68196800e-06f, 2.68196800e-06f, 2.68196800e-06f,
    };
    int32_t sums[4];
    int answer = DILATED_UNKNOWN;
    int16_t activations[96];
    int32_t integers[16];
    int refused;
    refused = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 96L) && (refused == 0); i += DILATED_INPUTS) {
        refused = dilated_to_sample(&x[i], &activations[i]);
    }
    if (refused == 0) {
        refused = dilated_features(activations, integers);
    }
    if (refused == 0) {
        refused = dilated_sums(integers, sums);
    }
    if (refused == 0) {
        if (y != NULL) {
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                y[i] = dilated_mul(dilated_rounded((float)dilated_output(sums, i)), KN_READ_FLOAT(output_steps[i]));
            }
        }
        answer = dilated_pick(sums);
    }
    return answer;
}

KN_INLINE float dilated_from_bits(uint32_t bits)
{
    dilated_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return dilated_rounded(word.value);
}

KN_STATIC int dilated_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = dilated_from_bits(KN_NAN_BITS);
    }
    return DILATED_UNKNOWN;
}

KN_INLINE int dilated_sums_int(const int16_t *x, int32_t *sums)
{
    int32_t integers[16];
    int refused;
    refused = dilated_features(x, integers);
    if (refused == 0) {
        refused = dilated_sums(integers, sums);
    }
    return refused;
}

KN_INLINE int dilated_outputs_int(const int16_t *x, int32_t *y)
{
    const int32_t no_reading = KN_NO_READING;
    int32_t sums[4];
    const int refused = dilated_sums_int(x, sums);
    KN_KEEP_LOOP
    for (int i = 0; i < 3; i++) {
        y[i] = (refused != 0) ? no_reading : dilated_output(sums, i);
    }
    return (refused != 0) ? DILATED_UNKNOWN : 0;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float dilated_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float dilated_add(float a, float b)
{
    return dilated_rounded(a + b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float dilated_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float dilated_sub(float a, float b)
{
    return dilated_rounded(a - b);
}
#endif

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float dilated_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = dilated_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = dilated_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)dilated_add(dilated_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = dilated_add(dilated_sub(dilated_mul(whole, ln2_high), size), dilated_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = dilated_add(dilated_mul(series, r), 8.33333377e-03f);
        series = dilated_add(dilated_mul(series, r), 4.16666679e-02f);
        series = dilated_add(dilated_mul(series, r), 1.66666672e-01f);
        series = dilated_add(dilated_mul(series, r), 5.00000000e-01f);
        series = dilated_add(dilated_mul(series, r), 1.00000000e+00f);
        series = dilated_add(dilated_mul(series, r), 1.00000000e+00f);
        result = dilated_from_bits(dilated_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float dilated_reciprocal(float x)
{
    return dilated_rounded(dilated_rounded(1.0f) / x);
}

/* Turns the logits in p into probabilities, unless there is no best class. */
KN_INLINE int dilated_softmax(float *p, int best)
{
    int status = 0;
    if (best < 0) {
        status = dilated_fill_unknown(p, DILATED_CLASSES);
    } else {
        const float largest = p[best];
        float total = 0.0f;
        KN_KEEP_LOOP
        for (int i = 0; i < DILATED_CLASSES; i++) {
            p[i] = dilated_decay(dilated_sub(p[i], largest));
            total = dilated_add(total, p[i]);
        }
        const float share = dilated_reciprocal(total);
        KN_KEEP_LOOP
        for (int i = 0; i < DILATED_CLASSES; i++) {
            p[i] = dilated_mul(p[i], share);
        }
    }
    return status;
}

/* Fills y unless it is null. Returns the index of the largest logit, or DILATED_UNKNOWN. */
KN_STATIC int dilated_of_features(const int32_t *features, int32_t *y)
{
    int32_t sums[4];
    int answer = DILATED_UNKNOWN;
    if (dilated_sums(features, sums) == 0) {
        if (y != NULL) {
            volatile int32_t *const outputs = y; /* which keeps memcpy out */
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                outputs[i] = dilated_output(sums, i);
            }
        }
        answer = dilated_pick(sums);
    }
    return answer;
}

/* Fills y with the logits and returns the class; or else DILATED_UNKNOWN. */
KN_APART int dilated_look_int(const int16_t *x, int32_t *y)
{
    int32_t integers[16];
    int answer = DILATED_UNKNOWN;
    int refused = 0;
    refused = dilated_features(x, integers);
    if (refused == 0) {
        answer = dilated_of_features(integers, y);
    }
    return answer;
}

/* Where x lies from `low` to low + width, as 0 to 4095. */
KN_INLINE int32_t dilated_to_steps_int(int32_t x, int32_t low, uint32_t width, uint32_t shift, uint32_t multiplier)
{
    const uint32_t above = (x > low) ? ((uint32_t)x - (uint32_t)low) : 0u;
    const uint32_t inside = (above < width) ? above : width;
    const uint32_t steps = ((inside >> shift) * multiplier) >> 16u;
    return (int32_t)steps;
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t dilated_odds(int32_t logit, int32_t largest)
{
    const int32_t gap = dilated_to_steps_int(largest, logit, 5965768u, 7u, 5758u);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* The probability of the best class, in percent. */
KN_STATIC int dilated_confidence(const int32_t *logits, int best)
{
    const int32_t largest = logits[best];
    uint32_t total = 0u;
    uint32_t percent = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < DILATED_OUTPUTS; i++) {
        total += dilated_odds(logits[i], largest);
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

KN_STATIC void dilated_fill_no_reading(int32_t *y)
{
    KN_KEEP_LOOP
    for (int i = 0; i < DILATED_OUTPUTS; i++) {
        y[i] = KN_NO_READING;
    }
}

/* Moves the steady answer on, and fires an event when that becomes another class. */
KN_STATIC void dilated_debounce(dilated_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : DILATED_UNKNOWN;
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
        s->state = DILATED_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != DILATED_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        s->event = (int16_t)vote;
        s->event_confidence = s->confidence;
        s->resting = s->rest;
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int dilated_settle(dilated_stream *s, int best)
{
    int answer = DILATED_UNKNOWN;
    s->strangeness = 30000;
    s->confidence = 0;
    if (best >= 0) {
        s->strangeness = 0;
        s->confidence = (int16_t)dilated_confidence(s->logits, best);
        answer = best;
    } else {
        dilated_fill_no_reading(s->logits);
    }
    dilated_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t dilated_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

KN_STATIC void dilated_to_floats(const int32_t *outputs, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        2.68196800e-06f, 2.68196800e-06f, 2.68196800e-06f,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < DILATED_OUTPUTS; i++) {
        y[i] = dilated_mul(dilated_rounded((float)outputs[i]), KN_READ_FLOAT(output_steps[i]));
    }
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int dilated_differ(const int32_t *values, const uint32_t *expected, int count)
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

int dilated_forward(const float *x, float *y)
{
    int status = 0;
    if (dilated_network(x, y) < 0) {
        status = dilated_fill_unknown(y, DILATED_OUTPUTS);
    }
    return status;
}

int dilated_forward_int(const int16_t *x, int32_t *y)
{
    return dilated_outputs_int(x, y);
}

int dilated_classify(const float *x)
{
    return dilated_network(x, NULL);
}

int dilated_classify_int(const int16_t *x)
{
    int32_t sums[4];
    return (dilated_sums_int(x, sums) != 0) ? DILATED_UNKNOWN : dilated_pick(sums);
}

int dilated_probabilities(const float *x, float *p)
{
    return dilated_softmax(p, dilated_network(x, p));
}

const char *dilated_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case DILATED_CLASS_A:
        label = "a";
        break;
    case DILATED_CLASS_B:
        label = "b";
        break;
    case DILATED_CLASS_C:
        label = "c";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void dilated_stream_init(dilated_stream *s)
{
    s->count = 0;
    s->unreadable = 0;
    s->strangeness = 30000;
    s->confidence = 0;
    s->event = DILATED_WAIT;
    s->event_confidence = 0;
    s->state = DILATED_UNKNOWN;
    s->vote = DILATED_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = DILATED_DEBOUNCE_AGREE;
    s->sure = DILATED_DEBOUNCE_SURE;
    s->release = DILATED_DEBOUNCE_RELEASE;
    s->rest = DILATED_DEBOUNCE_REST;
}

int dilated_stream_push_int(dilated_stream *s, const int16_t *sample)
{
    const int channels = DILATED_INPUTS;
    volatile int16_t *const window = s->window; /* which keeps memmove out */
    int answer = DILATED_WAIT;
    if (s->unreadable > 0) {
        s->unreadable--;
    }
    if (s->count == DILATED_WINDOW) {
        const int hop = DILATED_HOP;
        KN_KEEP_LOOP
        for (int i = 0; i < ((DILATED_WINDOW - hop) * channels); i++) {
            window[i] = s->window[i + (hop * channels)];
        }
        s->count = DILATED_WINDOW - DILATED_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < channels; i++) {
            window[(s->count * channels) + i] = sample[i];
        }
    }
    s->count++;
    if (s->count >= DILATED_WINDOW) {
        answer = dilated_look_int(s->window, s->logits);
        if (s->unreadable > 0) {
            answer = DILATED_UNKNOWN;
        }
        answer = dilated_settle(s, answer);
    }
    return answer;
}

void dilated_stream_set_debounce(dilated_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = dilated_within_int(agree, 1, 30000);
    s->sure = dilated_within_int(sure, 0, 100);
    s->release = dilated_within_int(release, 1, 30000);
    s->rest = dilated_within_int(rest, 0, 30000);
}

int dilated_stream_event(dilated_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = DILATED_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int dilated_stream_state(const dilated_stream *s)
{
    return s->state;
}

int dilated_stream_outputs_int(const dilated_stream *s, int32_t *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        volatile int32_t *const outputs = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < DILATED_OUTPUTS; i++) {
            outputs[i] = s->logits[i];
        }
    } else {
        dilated_fill_no_reading(y);
        status = DILATED_UNKNOWN;
    }
    return status;
}

int dilated_stream_outputs(const dilated_stream *s, float *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        dilated_to_floats(s->logits, y);
    } else {
        status = dilated_fill_unknown(y, DILATED_OUTPUTS);
    }
    return status;
}

int dilated_stream_probabilities(const dilated_stream *s, float *p)
{
    int best = DILATED_UNKNOWN;
    if (s->strangeness == 0) {
        dilated_to_floats(s->logits, p);
        best = dilated_pick(s->logits);
    }
    return dilated_softmax(p, best);
}

int dilated_stream_push_block_int(dilated_stream *s, const int16_t *samples, int count, int *taken)
{
    int answer = DILATED_WAIT;
    int done = 0;
    while ((done < count) && (answer == DILATED_WAIT)) {
        answer = dilated_stream_push_int(s, &samples[done * DILATED_INPUTS]);
        done++;
    }
    *taken = done;
    return answer;
}

int dilated_stream_push(dilated_stream *s, const float *sample)
{
    int16_t whole[DILATED_INPUTS];
    if (dilated_to_sample(sample, whole) != 0) {
        s->unreadable = DILATED_WINDOW + 1;
    }
    return dilated_stream_push_int(s, whole);
}

/* Streams made-up samples. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int dilated_self_test(void)
{
    /* Each channel's lowest sample and its width. */
    static const int32_t ranges[DILATED_INPUTS][2] KN_IN_FLASH = {
        {-3791, 7789},
        {-4126, 8216},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][5] KN_IN_FLASH = {
        {
            0xFFFD85DAu, 0xFFFCA93Fu, 0xFFFF5CD8u, 0x00000003u, 0x0007E0AAu,
        },
        {
            0xFFFCF35Fu, 0xFFFDEC14u, 0xFFFD6406u, 0x00000002u, 0x0008CB10u,
        },
        {
            0xFFFA4AD4u, 0x0000DD4Fu, 0xFFFEDE22u, 0x00000002u, 0x000A9C7Eu,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x00006E44u, 0x00007403u, 0x00006F60u, 0x00006660u, 0x00005883u, 0x00002ED7u, 0x00003516u,
        0x00005A0Bu, 0x00002666u, 0x0001457Eu, 0x00013A77u, 0x000185B0u, 0x0000C55Bu, 0x000056DFu,
        0x00002EE3u, 0x000071C9u,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0xFFFBE84Du, 0xFFFF52BCu, 0x0008C3A9u,
    };
    dilated_stream stream;
    int16_t sample[DILATED_INPUTS];
    int32_t features[16];
    int32_t y[3];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = DILATED_WINDOW;
    int probe = 1;
    int failed = 0;
    dilated_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < DILATED_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            const uint32_t above = (state * (uint32_t)KN_READ_32(ranges[i][1])) >> 16u;
            const int32_t reading = KN_READ_32(ranges[i][0]) + (int32_t)above;
            sample[i] = (int16_t)reading;
        }
        const int answer = dilated_stream_push_int(&stream, sample);
        if ((answer == DILATED_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[DILATED_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.strangeness + (uint32_t)stream.confidence;
            if (dilated_features(stream.window, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 16; i++) {
                    sum += (uint32_t)(features[i]);
                }
            }
            if ((dilated_differ(stream.logits, words, DILATED_OUTPUTS) != 0) || (sum != KN_READ_U32(words[4]))) {
                failed = probe;
            }
            probe++;
            due = DILATED_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 16; i++) {
            features[i] = (int32_t)(KN_READ_U32(row[i]));
        }
        if ((dilated_of_features(features, y) < 0) || (dilated_differ(y, outputs, 3) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
