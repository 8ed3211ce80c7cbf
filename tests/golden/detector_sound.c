/* detector_sound.c: written by kilonet 0.1.0, model 6ed35f4b, optimized for speed.
 *
 * A 6-layer int8 detector that finds event in a stream.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "detector_sound.h"

#include <stddef.h>
#include <stdint.h>

#if DETECTOR_SOUND_MODEL_HASH != 0x6ed35f4bUL
#error "detector_sound.h belongs to another model. Copy detector_sound.c and detector_sound.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(constant) pgm_read_float(&(constant))
#define KN_READ_8(constant) ((int8_t)pgm_read_byte(&(constant)))
#define KN_READ_U8(constant) pgm_read_byte(&(constant))
#define KN_READ_16(constant) ((int16_t)pgm_read_word(&(constant)))
#define KN_READ_U16(constant) pgm_read_word(&(constant))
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
#define KN_READ_U16(constant) (constant)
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
#define KN_FRACTION_WIDTH 23u
#define KN_NO_READING (-2147483647L - 1L) /* INT32_MIN, which old C++ lacks */

KN_INLINE int detector_sound_refuses_sample(const int16_t *x)
{
    int refused = 0;
    /* x0, from -4 to 4 */
    if ((x[0] < -16384) || (x[0] > 16384)) {
        refused = 1;
    }
    return refused;
}

typedef struct detector_sound_arena {
    union {
        int8_t int8[144];
        uint8_t uint8[144];
        int16_t int16[144 / 2];
        uint32_t uint32[144 / 4];
        float float32[144 / 4];
    } memory;
} detector_sound_arena;

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define KN_DSP
#endif
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && defined(__thumb__)
KN_STATIC void detector_sound_copy_words_int8(const int8_t *from, int8_t *to, int count)
{
    typedef uint32_t __attribute__((may_alias)) word;
    const word *next = (const word *)(const void *)from;
    const word *const end = (const word *)(const void *)&from[count];
    volatile word *target = (word *)(void *)to;
    KN_KEEP_LOOP
    while (next != end) {
        *target++ = *next++;
    }
}
#else
/* From the first value on, so `to` may overlap `from` if it lies before it. */
KN_STATIC void detector_sound_copy_words_int8(const int8_t *from, volatile int8_t *to, int count)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = from[i];
    }
}
#endif

/* The input of `age` steps ago, where x is the latest. The first stands for all before it. */
KN_INLINE const int8_t *detector_sound_earlier_int8(const int8_t *x, const int8_t *ring, int rows, int size, int oldest, int steps, int age)
{
    const int known = (age < steps) ? age : steps;
    const int row = (oldest < known) ? ((oldest - known) + rows) : (oldest - known);
    return (known == 0) ? x : &ring[row * size];
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* r4 to r7 hold the offsets 0 to 3, since a signed byte can only be loaded through a register.
 * Whole fours of inputs come first, until r0 reaches r12. */
static __attribute__((noinline, unused)) void detector_sound_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_OPAQUE void detector_sound_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_INLINE int32_t detector_sound_high_product(int32_t a, int32_t b)
{
    const int32_t a_low = (uint16_t)a, a_high = a >> 16;
    const int32_t b_low = (uint16_t)b, b_high = b >> 16;
    const int32_t first = (a_high * b_low) + (int32_t)(((uint32_t)a_low * (uint32_t)b_low) >> 16);
    const int32_t second = (a_low * b_high) + (uint16_t)first + 0x4000;
    return (int32_t)((2u * (uint32_t)((a_high * b_high) + (first >> 16))) + (uint32_t)(second >> 15));
}
#else
/* a * b / 2^31, with halves rounded up. */
KN_INLINE int32_t detector_sound_high_product(int32_t a, int32_t b)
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
KN_INLINE int32_t detector_sound_rectified(int32_t value, int32_t fraction, int shift)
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
/* The same as detector_sound_multiplied for a factor under a half, but 0 for a value under 0. */
KN_INLINE int32_t detector_sound_rectified(int32_t value, int32_t fraction, int shift)
{
    const int down = -1 - shift;
    uint32_t rounded = 0u;
    if (value > 0) {
        const uint32_t high = (uint32_t)detector_sound_high_product(value, fraction);
        rounded = ((high >> (uint32_t)down) + 1u) >> 1u;
    }
    return (int32_t)rounded;
}
#endif

/* It wraps round, as TFLite's sum does. */
KN_INLINE int32_t detector_sound_biased(int32_t sum, int32_t bias)
{
    const uint32_t total = (uint32_t)sum + (uint32_t)bias;
    return (int32_t)total;
}

KN_INLINE int8_t detector_sound_narrow(int32_t steps, int32_t zero_point, int32_t low, int32_t high)
{
    const int32_t least = low - zero_point;
    const int32_t most = high - zero_point;
    const int32_t floored = (steps < least) ? least : steps;
    const int32_t capped = (floored > most) ? most : floored;
    const int32_t value = capped + zero_point;
    return (int8_t)value;
}

/* value / 2^shift, rounded down. C leaves the shift of a negative number to the compiler. */
KN_INLINE int32_t detector_sound_shift_down(int32_t value, uint8_t shift)
{
    const int32_t mirrored = (value < 0) ? -(value + 1) : value;
    const uint32_t shifted = (uint32_t)mirrored >> shift;
    return (value < 0) ? (-1 - (int32_t)shifted) : (int32_t)shifted;
}

/* Filters each channel's inputs, `dilation` steps apart. Then x replaces the ring's oldest row. */
KN_OPAQUE void detector_sound_filter_5x8_int8(const int8_t *x, int8_t *y, int8_t *ring, int oldest, int steps, int dilation, const int16_t *weights, const int32_t *biases)
{
    const int rows = 4 * dilation;
    const int8_t *const tap0 = detector_sound_earlier_int8(x, ring, rows, 8, oldest, steps, 4 * dilation);
    const int8_t *const tap1 = detector_sound_earlier_int8(x, ring, rows, 8, oldest, steps, 3 * dilation);
    const int8_t *const tap2 = detector_sound_earlier_int8(x, ring, rows, 8, oldest, steps, 2 * dilation);
    const int8_t *const tap3 = detector_sound_earlier_int8(x, ring, rows, 8, oldest, steps, dilation);
    int8_t *const replaced = &ring[oldest * 8];
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        const int16_t *const w = &weights[5 * i];
        const int8_t latest = x[i];
        int32_t sum = KN_READ_32(biases[i]);
        sum = sum + ((int32_t)KN_READ_16(w[0]) * (int32_t)tap0[i]);
        sum = sum + ((int32_t)KN_READ_16(w[1]) * (int32_t)tap1[i]);
        sum = sum + ((int32_t)KN_READ_16(w[2]) * (int32_t)tap2[i]);
        sum = sum + ((int32_t)KN_READ_16(w[3]) * (int32_t)tap3[i]);
        sum = sum + ((int32_t)KN_READ_16(w[4]) * (int32_t)latest);
        replaced[i] = latest;
        y[i] = detector_sound_narrow(detector_sound_shift_down(sum, 12u), 0, -128, 127);
    }
}

#ifdef KN_DSP
/* As if x had always been the input. Each word of a row holds four steps of one channel. */
KN_STATIC void detector_sound_prime(const int8_t *x, int8_t *ring, int rows, int channels)
{
    typedef uint32_t __attribute__((may_alias)) word;
    volatile word *const words = (word *)(void *)ring;
    KN_KEEP_LOOP
    for (int i = 0; i < channels; i++) {
        const uint32_t four = 0x01010101u * (uint8_t)x[i];
        KN_KEEP_LOOP
        for (int at = i; at < (rows * channels); at += channels) {
            words[at] = four;
        }
    }
}
#endif

/* value * fraction / 2^31 * 2^shift, by TFLite's double rounding. */
KN_INLINE int32_t detector_sound_multiplied(int32_t value, int32_t fraction, int shift)
{
    const int down = (shift < 0) ? -shift : 0;
    const int up = shift + down;
    const uint32_t raised = (uint32_t)value << (uint32_t)up;
    const int32_t high = detector_sound_high_product((int32_t)raised, fraction);
    const uint32_t size = (high < 0) ? (0u - (uint32_t)high) : (uint32_t)high;
    const uint32_t rounded = (((size << 1u) >> (uint32_t)down) + 1u) >> 1u;
    return (high < 0) ? -(int32_t)rounded : (int32_t)rounded;
}

#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"
#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"
#define KN_LABEL(label) #label ":\n"
#define KN_SET(r, value) "mov r" #r ", #" #value "\n"
#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"
#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"
#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE_BYTE(r, base, offset) "strb r" #r ", [r" #base ", #" #offset "]\n"
#define KN_COUNT_DOWN(r, label) "subs r" #r ", #1\n bne " #label "b\n"
#define KN_COUNT_DOWN_IN(r, slot, label) \
    "ldr r" #r ", [sp, #" #slot "]\n subs r" #r ", #1\n bne " #label "b\n"
#define KN_UNTIL(r, end, label) "cmp r" #r ", r" #end "\n bne " #label "b\n"
/* Bytes 0 and 2 of a word, or bytes 1 and 3, as two 16-bit numbers. */
#define KN_EVEN(r, word) "sxtb16 r" #r ", r" #word "\n"
#define KN_ODD(r, word) "sxtb16 r" #r ", r" #word ", ror #8\n"
/* r = sum + two products. */
#define KN_MAC2(r, w, x, sum) "smlad r" #r ", r" #w ", r" #x ", r" #sum "\n"
/* r holds 256 times one channel's sum, plus the other's. */
#define KN_SPLIT(r, other) "sub r" #r ", r" #r ", r" #other "\n asr r" #r ", r" #r ", #8\n"
/* r * fraction / 2^31, rounded. The table has twice the fraction, which reads as 2^32 less. */
#define KN_HIGH(r, twice) "smmlar r" #r ", r" #r ", r" #twice ", r" #r "\n"
/* A rounding shift, as a product with 2^(32 - shift). Then the zero point. */
#define KN_SHIFT(r, power, zero) "smmlar r" #r ", r" #r ", r" #power ", r" #zero "\n"
#define KN_SATURATE(r) "ssat r" #r ", #8, r" #r "\n"
#define KN_LOAD_BITS(r, base, offset) "ldrb r" #r ", [r" #base ", #" #offset "]\n"
#define KN_MAC(r, w, x, sum) "mla r" #r ", r" #w ", r" #x ", r" #sum "\n"
/* The byte in r becomes the lowest of the word, whose highest is lost. */
#define KN_SHIFT_IN(r, word) "orr r" #r ", r" #r ", r" #word ", lsl #8\n"
#define KN_OLDEST(word) "asr r" #word ", r" #word ", #24\n"
#define KN_SHIFT_AND_SATURATE(r, shift) "ssat r" #r ", #8, r" #r ", asr #" #shift "\n"
/* Four bytes at once: flip the signs' bits, so that they count from -128; and a saturating sum. */
#define KN_FLIP(r) "eor r" #r ", r" #r ", #0x80808080\n"
#define KN_ADD_BYTES(r, other) "uqadd8 r" #r ", r" #r ", r" #other "\n"
#define KN_ADD(r, a, b) "add r" #r ", r" #a ", r" #b "\n"
/* So that the shift that follows rounds a half away from zero. */
#define KN_LEAN(r) "add r" #r ", r" #r ", r" #r ", asr #31\n"

/* Layer 1: sliding, to 4 x 24. */
KN_OPAQUE void detector_sound_layer1(detector_sound_arena *a, detector_sound_stream *s)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[48];
    int done = 0;
    KN_KEEP_LOOP
    for (int age = 1; age >= 0; age -= 1) {
        const int8_t *const from = detector_sound_earlier_int8(x, s->ring1, 1, 48, s->oldest[0], s->steps, age);
        detector_sound_copy_words_int8(from, &y[done], 48);
        done += 48;
    }
    detector_sound_copy_words_int8(x, &s->ring1[s->oldest[0] * 48], 48);
    s->oldest[0] = 0;
}

/* Layer 2: dense, to 1 x 1 x 8. */
#ifdef KN_DSP
/* Tiles of 1 position by 4 channels, from bytes, widened as they are used. */
static const uint32_t detector_sound_layer2_table[] KN_IN_FLASH = {
    0xFFCB7EE6u, 0x000005E6u, 0x00759435u, 0xFFFFE835u, 0xE2EC06F8u, 0x162B2204u, 0x2F06DAB0u,
    0xD7DADF02u, 0x5E54F822u, 0x12CE0C0Fu, 0x172CBE60u, 0xBFE54820u, 0x09D810F0u, 0xEBD35537u,
    0xD86B34D9u, 0xF14161C9u, 0xFC0D07DBu, 0x24E1B7C6u, 0x29362DAFu, 0x03C5DA1Au, 0x10E9E1BFu,
    0x99FBC80Bu, 0xD2E04A49u, 0xFEC28133u, 0xB3411AEDu, 0x97F6E3F6u, 0xE921563Au, 0xE63A3902u,
    0xE75838FDu, 0x0760F144u, 0xFFDCDCD9u, 0xD17FAA1Eu, 0x43EAE656u, 0x2DEC35FAu, 0xEEB23F65u,
    0x0AFEBCCFu, 0xD6ABDD0Au, 0xCBFFD361u, 0x17E80031u, 0xF3EADEF8u, 0x0DFEDE2Fu, 0xF7E6C0C5u,
    0x3FBAF113u, 0x3707BC22u, 0x10BC11DDu, 0x3FB9C50Cu, 0xF2A503EDu, 0xF5FF0FC1u, 0xD834EAC8u,
    0x13F04EFEu, 0x312EB87Fu, 0x0C3032F0u, 0xED25D5E1u, 0xB358CBE6u, 0xEC0AF4DBu, 0x032E1D04u,
    0x3223E931u, 0xF82D36FAu, 0x27436EEAu, 0x2953C2FAu, 0x38151DFFu, 0xD4FB1012u, 0xF660D14Bu,
    0x093AFB21u, 0xF52A1D70u, 0xB80FE604u, 0x41134700u, 0xFF12D606u, 0xFB5CE2F8u, 0x220F45D8u,
    0xAD1811D0u, 0xC2B9D7F6u, 0xD2E829B2u, 0x073EFF05u, 0x37E2131Au, 0x28FEBD07u, 0x01B0F5E9u,
    0x22FF03E3u, 0xC2A9FACDu, 0xF45ED112u, 0xDB94B9E5u, 0x01B70DFFu, 0x411780B4u, 0x1C261A40u,
    0x26D4E314u, 0xDC19DEE8u, 0xD947FA5Cu, 0xF830E3EAu, 0x192310B2u, 0xD4B3C63Au, 0xF042C2C1u,
    0xF6CA4606u, 0x1716081Fu, 0x18F507E6u, 0x60C341C4u, 0xFAE4ECACu, 0x478DB2DCu, 0x5D35BFD4u,
    0xD948E0D5u, 0x08EDDAC4u, 0xA2334656u, 0x00800000u, 0xBFD62C18u, 0x01000000u, 0xF24F84F8u,
    0x00800000u, 0xBBFC811Eu, 0x02000000u, 0xFFC252C3u, 0x00002AC3u, 0x0027AD9Au, 0xFFFFE09Au,
    0xFA3AE90Fu, 0xEA0C2A20u, 0xEC099AF7u, 0xDEF9D6E7u, 0x001CE3FAu, 0xD60D1A32u, 0xECCE0AF3u,
    0x38EF2F42u, 0xC91B1AA2u, 0x132C0217u, 0xECE1E328u, 0x08230243u, 0x3D1F162Au, 0x1B27FADCu,
    0xF9DF9F11u, 0xD209ED04u, 0xDD2E1039u, 0xF7030023u, 0x0CFB0F12u, 0xD8AF0C0Du, 0xF6D34EFEu,
    0x13F902CEu, 0x0EEC2810u, 0xC0D413FBu, 0xDE19C8E7u, 0xFA13F114u, 0xFCAA22ECu, 0xEB1704D4u,
    0x4C09EBD5u, 0xF456E8CEu, 0x2DD9B3D7u, 0x1A1D9ADAu, 0x01E0E1EDu, 0xD630DCF4u, 0x8105C2DDu,
    0xDCDE5A23u, 0x02121C20u, 0xF6F0E113u, 0xDCF4341Bu, 0xE2171181u, 0xD30A28FBu, 0x30090DF3u,
    0x491B1BF6u, 0xCE440BF5u, 0x203BF009u, 0xDBEC1C21u, 0xD0C1DCD7u, 0xE40403EAu, 0xC627D510u,
    0xDB2719F0u, 0xF18144D1u, 0xE7060C0Fu, 0xBF3AC03Bu, 0xFDEE22F6u, 0x2F372ED8u, 0xEE043FE2u,
    0xF2F124FCu, 0xADE3F4E4u, 0xEEF5C7ADu, 0x8110DE27u, 0x3813E0CEu, 0xC8E7E8F4u, 0x1EE208E3u,
    0xF70524C0u, 0xF24E5350u, 0x19F9C7FBu, 0xF40C1FEAu, 0x2A0A3B0Au, 0xF9142505u, 0x2D1219EFu,
    0x2DD5F1AFu, 0xE72B1EF4u, 0xD2BF39CBu, 0xCD02FB0Cu, 0x0C21D31Cu, 0x071ACDEDu, 0xF21AF7E3u,
    0xD201F7E6u, 0x4B064E04u, 0x27FE1D1Fu, 0xE621E59Eu, 0x4DC702D5u, 0xD40E3B17u, 0xFB051FF4u,
    0xD2460D05u, 0x29F4FF0Cu, 0x371424E6u, 0xADF52D0Cu, 0x32F1FB0Du, 0xD01DF6F3u, 0xF0021723u,
    0xD7F7121Fu, 0x1966B634u, 0x071C10BFu, 0x5BF320EFu, 0xFFF90F12u, 0xF41C0ACEu, 0x00800000u,
    0xE83C24AEu, 0x01000000u, 0xBCB11FE4u, 0x01000000u, 0xE029BC06u, 0x02000000u,
};

static __attribute__((noinline)) void detector_sound_layer2_tiles1(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 864)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 0, 0) KN_LOAD(3, 1, 16) KN_LOAD(4, 1, 0) KN_LOAD(5, 1, 4) KN_LOAD(6, 1, 20)
        KN_LOAD(7, 1, 8) KN_LOAD(8, 1, 12) KN_LOAD(10, 1, 24) KN_LOAD(11, 1, 28) KN_LOAD(12, 0, 4)
        KN_EVEN(14, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 14, 4) KN_EVEN(3, 3) KN_MAC2(5, 3, 14, 5)
        KN_MAC2(7, 6, 14, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 14, 8) KN_MAC2(4, 10, 2, 4)
        KN_EVEN(10, 10) KN_MAC2(5, 10, 2, 5) KN_MAC2(7, 11, 2, 7) KN_EVEN(11, 11)
        KN_MAC2(14, 11, 2, 14) KN_EVEN(11, 12) KN_ODD(12, 12) KN_LOAD(2, 1, 32) KN_LOAD(3, 1, 36)
        KN_LOAD(6, 1, 40) KN_LOAD(8, 1, 44) KN_MAC2(4, 2, 11, 4) KN_EVEN(2, 2) KN_MAC2(5, 2, 11, 5)
        KN_MAC2(7, 3, 11, 7) KN_EVEN(3, 3) KN_MAC2(14, 3, 11, 14) KN_MAC2(4, 6, 12, 4) KN_EVEN(6, 6)
        KN_MAC2(5, 6, 12, 5) KN_MAC2(7, 8, 12, 7) KN_EVEN(8, 8) KN_MAC2(14, 8, 12, 14) KN_SET(12, 2)
        KN_LABEL(2) KN_LOAD(2, 0, 8) KN_LOAD(3, 1, 48) KN_LOAD(6, 1, 52) KN_LOAD(8, 1, 56)
        KN_LOAD(10, 1, 60) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4) KN_EVEN(3, 3)
        KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 12) KN_LOAD(3, 1, 64) KN_LOAD(6, 1, 68)
        KN_LOAD(8, 1, 72) KN_LOAD(10, 1, 76) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 16) KN_LOAD(3, 1, 80) KN_LOAD(6, 1, 84)
        KN_LOAD(8, 1, 88) KN_LOAD(10, 1, 92) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 20) KN_LOAD(3, 1, 96) KN_LOAD(6, 1, 100)
        KN_LOAD(8, 1, 104) KN_LOAD(10, 1, 108) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 24) KN_LOAD(3, 1, 112) KN_LOAD(6, 1, 116)
        KN_LOAD(8, 1, 120) KN_LOAD(10, 1, 124) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 28) KN_LOAD(3, 1, 128) KN_LOAD(6, 1, 132)
        KN_LOAD(8, 1, 136) KN_LOAD(10, 1, 140) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 32) KN_LOAD(3, 1, 144) KN_LOAD(6, 1, 148)
        KN_LOAD(8, 1, 152) KN_LOAD(10, 1, 156) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 36) KN_LOAD(3, 1, 160) KN_LOAD(6, 1, 164)
        KN_LOAD(8, 1, 168) KN_LOAD(10, 1, 172) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 40) KN_LOAD(3, 1, 176) KN_LOAD(6, 1, 180)
        KN_LOAD(8, 1, 184) KN_LOAD(10, 1, 188) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 44) KN_LOAD(3, 1, 192) KN_LOAD(6, 1, 196)
        KN_LOAD(8, 1, 200) KN_LOAD(10, 1, 204) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_LOAD(2, 0, 48) KN_LOAD(3, 1, 208) KN_LOAD(6, 1, 212)
        KN_LOAD(8, 1, 216) KN_LOAD(10, 1, 220) KN_EVEN(11, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 11, 4)
        KN_EVEN(3, 3) KN_MAC2(5, 3, 11, 5) KN_MAC2(7, 6, 11, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 11, 14)
        KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 2, 5) KN_MAC2(7, 10, 2, 7) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 2, 14) KN_FORWARD(1, 1, 176) KN_FORWARD(0, 0, 44) KN_COUNT_DOWN(12, 2)
        KN_BACK(0, 0, 88) KN_SPLIT(4, 5) KN_SPLIT(7, 14) KN_SET(12, -128) KN_LOAD(2, 1, 48)
        KN_LOAD(3, 1, 52) KN_LOAD(6, 13, 0) KN_LOAD(8, 1, 56) KN_LOAD(10, 1, 60) KN_LOAD(11, 1, 64)
        KN_HIGH(4, 2) KN_SHIFT(4, 3, 12) KN_SATURATE(4) KN_STORE_BYTE(4, 6, 0) KN_HIGH(5, 8)
        KN_SHIFT(5, 10, 12) KN_SATURATE(5) KN_STORE_BYTE(5, 6, 1) KN_HIGH(7, 11) KN_LOAD(2, 1, 68)
        KN_LOAD(3, 1, 72) KN_LOAD(4, 1, 76) KN_LOAD(5, 13, 8) KN_SHIFT(7, 2, 12) KN_SATURATE(7)
        KN_STORE_BYTE(7, 6, 2) KN_HIGH(14, 3) KN_SHIFT(14, 4, 12) KN_SATURATE(14)
        KN_STORE_BYTE(14, 6, 3) KN_FORWARD(6, 6, 4) KN_STORE(6, 13, 0) KN_FORWARD(1, 1, 80)
        KN_UNTIL(1, 5, 7) KN_LOAD(2, 13, 0) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 96)
        KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void detector_sound_layer2(detector_sound_arena *a)
{
    const int8_t *const x = &a->memory.int8[48];
    int8_t *const y = a->memory.int8;
    detector_sound_layer2_tiles1(&x[0], detector_sound_layer2_table, &y[0], 1);
}
#else
KN_OPAQUE void detector_sound_layer2_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t detector_sound_layer2_weights[] KN_IN_FLASH = {
        7, -8, 34, 4, -37, -80, -33, 2, -29, -20, 22, 43, 47, 6, -40, -38, -8, 34, 12, 15, -66, 96, 72,
        32, 94, 84, 19, -50, 23, 44, -64, -27, 17, -16, 85, 55, 53, -39, 98, -55, 10, -40, -20, -45,
        -40, 107, -15, 65, 8, -37, -72, -58, 46, -81, -38, 26, -4, 13, 37, -31, 41, 54, 4, -59, -30,
        -65, -56, 11, 74, 73, -127, 51, 17, -23, -102, -5, -45, -32, -1, -62, 27, -19, -28, -10, 86, 58,
        57, 2, -77, 65, -104, -10, -23, 33, -26, 58, 57, -3, -15, 68, -35, -39, -86, 30, -25, 88, 7, 96,
        0, -36, -47, 127, -26, 86, 54, -6, 63, 101, -67, -49, 68, -22, 46, -20, -17, -78, 11, -2, -35,
        10, -45, 97, 0, 49, -33, -8, -41, -85, -52, -1, 24, -24, -12, -22, -34, 47, -63, -59, -15, 19,
        -68, 34, 14, -2, -8, -26, 64, -70, 55, 7, 18, -35, -59, 12, 4, -19, 16, -63, 17, -68, 64, -71,
        -13, -91, -10, -1, -21, -56, 79, -2, -72, 127, 51, -16, -40, 52, 20, -16, 49, 46, 12, 48, -42,
        -31, -52, -26, -11, -37, 29, 4, -19, 37, -77, 88, -20, 10, 3, 46, -23, 49, 55, -6, 111, -22,
        -61, -6, 50, 35, -8, 45, 39, 67, 41, 83, 30, -1, 16, 18, -47, 75, -5, 33, 56, 21, -43, -5, -10,
        96, 9, 58, 29, 112, -26, 4, 71, 0, -42, 6, -11, 42, -72, 15, 65, 19, -1, 18, -29, -8, 70, -40,
        18, -48, -40, -10, -5, 92, 34, 15, -83, 24, -61, -71, 42, -78, -1, 5, 19, 26, -67, 7, -45, -24,
        7, 62, 56, -30, 41, -2, -10, -23, 4, -29, -5, -51, -47, 18, 2, -80, 35, -1, -61, -87, -12, 94,
        -70, -27, 14, -1, -127, -76, 26, 64, -36, -108, 2, -73, 65, 23, 28, 38, -29, 20, -33, -24, -6,
        92, -28, -22, 39, -44, -36, 25, -39, 71, -8, 48, 17, -78, -58, 58, -61, -63, 70, 6, 25, 35, -43,
        -77, -16, 66, -9, -54, 8, 31, 8, -26, 66, -60, -19, -84, 23, 22, 25, -11, 97, -61, -5, -28, -77,
        -36, -64, -44, -31, -43, -37, -60, 72, -115, 93, 53, -39, 72, 9, -19, -23, 15, 42, 32, -101, -9,
        -41, -25, -6, 58, -22, 12, -20, 9, -33, -7, -28, -6, 26, 50, 11, -13, 47, 66, 0, 28, -42, 13,
        -19, -50, 57, -17, 27, -94, 2, 23, -29, 40, 2, 67, -55, 27, 19, 44, -19, -31, 8, 35, 22, 42, -5,
        -36, -97, 17, -19, 4, 61, 31, 27, 39, -6, -33, -46, 9, 16, 57, 0, 35, 15, 18, 12, 13, -35, 46,
        -9, 3, 13, -5, -39, -81, 79, -2, 3, -50, 40, 16, 20, -5, -9, -45, 20, -7, 15, -20, -63, -44,
        -55, -25, -15, 20, 35, -20, 5, -44, -34, 25, -6, 19, -3, -86, -21, 23, -20, -43, -23, -50, -76,
        -41, -101, -38, 76, 9, -12, 86, 46, -39, 26, 29, -30, -19, -35, -12, -61, -35, 90, 35, 2, -32,
        -42, 48, -127, 5, -35, -34, 28, 32, -31, 19, 52, 27, 18, -127, 2, 18, -9, -16, -35, -12, -30,
        23, 41, -5, 14, -13, 28, -10, 12, -11, -45, 10, 48, 9, 73, 27, -50, 68, -16, 9, 28, 33, -35,
        -41, 4, -22, 32, 59, -36, -20, -47, -63, -28, 4, -43, 16, 26, -16, 69, -47, 12, 15, -58, 39,
        -37, 39, -14, -127, -25, 6, -64, 59, 35, -10, 47, -40, 64, -30, -65, 58, -2, -18, 47, 55, -18,
        4, 37, -4, -11, -28, -56, -83, -34, 39, -13, -15, -82, -29, -17, -11, -127, 16, -31, -50, -23,
        -12, 9, -29, 37, -64, 56, 19, -55, -25, 31, -30, -9, 5, 83, 80, -56, -5, 32, -22, 59, 10, -14,
        78, 26, -7, -12, 12, 42, 10, 37, 5, 26, -17, -14, -81, 31, -12, -7, 20, 45, 18, 46, -43, -25,
        43, 58, -53, -5, 12, -45, 28, -50, -19, -45, -65, -51, 2, 12, 33, 7, 26, -8, -29, -8, -26, 78,
        4, 29, 31, -14, 26, -46, 1, 75, 6, 40, -2, -26, -98, 3, -43, 59, 23, 32, -12, -26, 33, 78, -57,
        -44, 14, -5, 5, 13, 5, -1, 12, 37, -26, 45, 12, -46, 70, 42, -12, 55, 20, -82, -11, -5, 13, -9,
        -13, 23, 35, 18, 31, 51, -15, -48, 29, -16, 2, -40, -9, -74, 52, 17, -65, 33, -17, 15, 18, 25,
        102, 7, 28, 92, -13, 0, -7,
    };
    static const int32_t detector_sound_layer2_biases[] KN_IN_FLASH = {
        -13447, 1510, 30124, -6091, -15832, 10947, 10189, -8038,
    };
    static const int32_t detector_sound_layer2_fractions[] KN_IN_FLASH = {
        1360634667, 1609242124, 2032648828, 1576943759, 2047739239, 1948127831, 1582862322, 1880415747,
    };
    static const int8_t detector_sound_layer2_shifts[] KN_IN_FLASH = {
        -9, -8, -9, -7, -9, -8, -8, -7,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            detector_sound_dot_int8(&x[(at * 96)], &detector_sound_layer2_weights[(first * 96)], 96, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(detector_sound_layer2_biases[first + i]);
                const int32_t fraction = KN_READ_32(detector_sound_layer2_fractions[first + i]);
                const int shift = (int)KN_READ_8(detector_sound_layer2_shifts[first + i]);
                out[first + i] = detector_sound_narrow(detector_sound_rectified(detector_sound_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

KN_OPAQUE void detector_sound_layer2(detector_sound_arena *a)
{
    const int8_t *const x = &a->memory.int8[48];
    int8_t *const y = a->memory.int8;
    detector_sound_layer2_multiply(x, y, 1);
}
#endif

/* Layer 3: sliding filter, to 1 x 1 x 8. */
#ifdef KN_DSP
static const uint32_t detector_sound_layer3_table[] KN_IN_FLASH = {
    0xFFDF4780u, 0xDB00E780u, 0xFA00E600u, 0x00001500u, 0x00092C00u, 0x04400780u, 0xF9600B20u,
    0x00000A00u, 0x0000ACC0u, 0x07800720u, 0xFF60FFC0u, 0xFFFFF600u, 0x0000A280u, 0xFA2000E0u,
    0xFCC00240u, 0x00000D60u, 0xFFF45200u, 0xF5002500u, 0xF100F980u, 0xFFFFE600u, 0xFFF9B8E0u,
    0xFA00FC60u, 0xFC40FC60u, 0xFFFFF600u, 0xFFFB7600u, 0xEEC00700u, 0x0980FEC0u, 0xFFFFF0C0u,
    0x000B9280u, 0x0180F980u, 0x10000000u, 0x00001640u,
};

static __attribute__((noinline)) void detector_sound_layer3_channels(const int8_t *x, const uint32_t *table, int8_t *y, int8_t *past)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)past;
    __asm__ __volatile__(
        KN_ENTER() KN_LOAD_BITS(5, 0, 0) KN_LOAD(6, 3, 0) KN_LOAD(7, 1, 0) KN_LOAD(8, 1, 12)
        KN_LOAD(10, 1, 4) KN_LOAD(11, 1, 8) KN_LOAD_BITS(12, 0, 1) KN_LOAD(14, 3, 4)
        KN_SHIFT_IN(5, 6) KN_STORE(5, 3, 0) KN_OLDEST(6) KN_MAC(7, 8, 6, 7) KN_EVEN(8, 5)
        KN_MAC2(7, 10, 8, 7) KN_ODD(10, 5) KN_MAC2(7, 11, 10, 7) KN_SHIFT_AND_SATURATE(7, 12)
        KN_STORE_BYTE(7, 2, 0) KN_SHIFT_IN(12, 14) KN_STORE(12, 3, 4) KN_OLDEST(14)
        KN_LOAD(5, 1, 16) KN_LOAD(6, 1, 28) KN_LOAD(7, 1, 20) KN_LOAD(8, 1, 24)
        KN_LOAD_BITS(10, 0, 2) KN_LOAD(11, 3, 8) KN_MAC(5, 6, 14, 5) KN_EVEN(14, 12)
        KN_MAC2(5, 7, 14, 5) KN_ODD(14, 12) KN_MAC2(5, 8, 14, 5) KN_SHIFT_AND_SATURATE(5, 12)
        KN_STORE_BYTE(5, 2, 1) KN_SHIFT_IN(10, 11) KN_STORE(10, 3, 8) KN_OLDEST(11)
        KN_LOAD(5, 1, 32) KN_LOAD(6, 1, 44) KN_LOAD(7, 1, 36) KN_LOAD(8, 1, 40)
        KN_LOAD_BITS(12, 0, 3) KN_LOAD(14, 3, 12) KN_MAC(5, 6, 11, 5) KN_EVEN(11, 10)
        KN_MAC2(5, 7, 11, 5) KN_ODD(11, 10) KN_MAC2(5, 8, 11, 5) KN_SHIFT_AND_SATURATE(5, 12)
        KN_STORE_BYTE(5, 2, 2) KN_SHIFT_IN(12, 14) KN_STORE(12, 3, 12) KN_OLDEST(14)
        KN_LOAD(5, 1, 48) KN_LOAD(6, 1, 60) KN_LOAD(7, 1, 52) KN_LOAD(8, 1, 56)
        KN_LOAD_BITS(10, 0, 4) KN_LOAD(11, 3, 16) KN_MAC(5, 6, 14, 5) KN_EVEN(14, 12)
        KN_MAC2(5, 7, 14, 5) KN_ODD(14, 12) KN_MAC2(5, 8, 14, 5) KN_SHIFT_AND_SATURATE(5, 12)
        KN_STORE_BYTE(5, 2, 3) KN_SHIFT_IN(10, 11) KN_STORE(10, 3, 16) KN_OLDEST(11)
        KN_LOAD(5, 1, 64) KN_LOAD(6, 1, 76) KN_LOAD(7, 1, 68) KN_LOAD(8, 1, 72)
        KN_LOAD_BITS(12, 0, 5) KN_LOAD(14, 3, 20) KN_MAC(5, 6, 11, 5) KN_EVEN(11, 10)
        KN_MAC2(5, 7, 11, 5) KN_ODD(11, 10) KN_MAC2(5, 8, 11, 5) KN_SHIFT_AND_SATURATE(5, 12)
        KN_STORE_BYTE(5, 2, 4) KN_SHIFT_IN(12, 14) KN_STORE(12, 3, 20) KN_OLDEST(14)
        KN_LOAD(5, 1, 80) KN_LOAD(6, 1, 92) KN_LOAD(7, 1, 84) KN_LOAD(8, 1, 88)
        KN_LOAD_BITS(10, 0, 6) KN_LOAD(11, 3, 24) KN_MAC(5, 6, 14, 5) KN_EVEN(14, 12)
        KN_MAC2(5, 7, 14, 5) KN_ODD(14, 12) KN_MAC2(5, 8, 14, 5) KN_SHIFT_AND_SATURATE(5, 12)
        KN_STORE_BYTE(5, 2, 5) KN_SHIFT_IN(10, 11) KN_STORE(10, 3, 24) KN_OLDEST(11)
        KN_LOAD(5, 1, 96) KN_LOAD(6, 1, 108) KN_LOAD(7, 1, 100) KN_LOAD(8, 1, 104)
        KN_LOAD_BITS(12, 0, 7) KN_LOAD(14, 3, 28) KN_MAC(5, 6, 11, 5) KN_EVEN(11, 10)
        KN_MAC2(5, 7, 11, 5) KN_ODD(11, 10) KN_MAC2(5, 8, 11, 5) KN_SHIFT_AND_SATURATE(5, 12)
        KN_STORE_BYTE(5, 2, 6) KN_SHIFT_IN(12, 14) KN_STORE(12, 3, 28) KN_OLDEST(14)
        KN_LOAD(5, 1, 112) KN_LOAD(6, 1, 124) KN_LOAD(7, 1, 116) KN_LOAD(8, 1, 120)
        KN_MAC(5, 6, 14, 5) KN_EVEN(14, 12) KN_MAC2(5, 7, 14, 5) KN_ODD(14, 12) KN_MAC2(5, 8, 14, 5)
        KN_SHIFT_AND_SATURATE(5, 12) KN_STORE_BYTE(5, 2, 7) KN_FORWARD(0, 0, 8)
        KN_FORWARD(1, 1, 128) KN_FORWARD(2, 2, 8) KN_FORWARD(3, 3, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void detector_sound_layer3(detector_sound_arena *a, detector_sound_stream *s)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[136];
    int8_t *const past = &s->ring2[s->oldest[1] * 32];
    s->oldest[1] = 0;
    if (s->steps == 0) {
        detector_sound_prime(x, s->ring2, 1, 8);
    }
    detector_sound_layer3_channels(x, detector_sound_layer3_table, y, past);
}
#else
KN_OPAQUE void detector_sound_layer3(detector_sound_arena *a, detector_sound_stream *s)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[136];
    static const int16_t detector_sound_layer3_weights[] KN_IN_FLASH = {
        5376, -1536, -9472, -6656, -6272, 2560, -1696, 1088, 2848, 1920, -2560, -160, 1920, -64, 1824,
        3424, -832, -1504, 576, 224, -6656, -3840, -2816, -1664, 9472, -2560, -960, -1536, -928, -928,
        -3904, 2432, -4416, -320, 1792, 5696, 4096, 384, 0, -1664,
    };
    static const int32_t detector_sound_layer3_biases[] KN_IN_FLASH = {
        -2144384, 601088, 44224, 41600, -765440, -411424, -297472, 758400,
    };
    detector_sound_filter_5x8_int8(x, y, s->ring2, s->oldest[1], s->steps, 1, detector_sound_layer3_weights, detector_sound_layer3_biases);
    s->oldest[1] = (s->oldest[1] < 3) ? (s->oldest[1] + 1) : 0;
}
#endif

/* Layer 4: dense, to 1 x 1 x 8. */
#ifdef KN_DSP
/* Tiles of 1 position by 4 channels, from bytes, widened as they are used. */
static const uint32_t detector_sound_layer4_table[] KN_IN_FLASH = {
    0x00120565u, 0x00003165u, 0xFFD7216Fu, 0xFFFFDD6Fu, 0xB937EEE1u, 0xF605FAFFu, 0x7EFCEC00u,
    0x57F5FE10u, 0xF281F302u, 0xDCD91D73u, 0xF70F0F0Bu, 0xFA077F7Fu, 0xDC6374A2u, 0x01000000u,
    0xE607522Au, 0x02000000u, 0x82D31146u, 0x02000000u, 0x81399DF0u, 0x04000000u, 0xFFDD4070u,
    0x00001C70u, 0xFFE2AF2Eu, 0x0000392Eu, 0x8168FDE2u, 0x7F7F0E36u, 0x2923FCFFu, 0x2448CC01u,
    0xEBE7BE81u, 0x5DC4D007u, 0x190EF7BEu, 0x0BF8BBC7u, 0x94471968u, 0x01000000u, 0x99D928B4u,
    0x02000000u, 0x8614EBB6u, 0x01000000u, 0xCCE655FEu, 0x02000000u,
};

static __attribute__((noinline)) void detector_sound_layer4_tiles1(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 160)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 0, 0) KN_LOAD(3, 1, 16) KN_LOAD(4, 1, 0) KN_LOAD(5, 1, 4) KN_LOAD(6, 1, 20)
        KN_LOAD(7, 1, 8) KN_LOAD(8, 1, 12) KN_LOAD(10, 1, 24) KN_LOAD(11, 1, 28) KN_LOAD(12, 0, 4)
        KN_EVEN(14, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 14, 4) KN_EVEN(3, 3) KN_MAC2(5, 3, 14, 5)
        KN_MAC2(7, 6, 14, 7) KN_EVEN(6, 6) KN_MAC2(14, 6, 14, 8) KN_MAC2(4, 10, 2, 4)
        KN_EVEN(10, 10) KN_MAC2(5, 10, 2, 5) KN_MAC2(7, 11, 2, 7) KN_EVEN(11, 11)
        KN_MAC2(14, 11, 2, 14) KN_EVEN(11, 12) KN_ODD(12, 12) KN_LOAD(2, 1, 32) KN_LOAD(3, 1, 36)
        KN_LOAD(6, 1, 40) KN_LOAD(8, 1, 44) KN_LOAD(10, 1, 48) KN_MAC2(4, 2, 11, 4) KN_EVEN(2, 2)
        KN_MAC2(5, 2, 11, 5) KN_MAC2(7, 3, 11, 7) KN_EVEN(3, 3) KN_MAC2(14, 3, 11, 14)
        KN_MAC2(4, 6, 12, 4) KN_EVEN(6, 6) KN_MAC2(5, 6, 12, 5) KN_MAC2(7, 8, 12, 7) KN_EVEN(8, 8)
        KN_MAC2(14, 8, 12, 14) KN_SPLIT(4, 5) KN_SPLIT(7, 14) KN_SET(12, -128) KN_HIGH(4, 10)
        KN_LOAD(2, 1, 52) KN_LOAD(3, 13, 0) KN_LOAD(6, 1, 56) KN_LOAD(8, 1, 60) KN_LOAD(10, 1, 64)
        KN_LOAD(11, 1, 68) KN_SHIFT(4, 2, 12) KN_SATURATE(4) KN_STORE_BYTE(4, 3, 0) KN_HIGH(5, 6)
        KN_SHIFT(5, 8, 12) KN_SATURATE(5) KN_STORE_BYTE(5, 3, 1) KN_HIGH(7, 10) KN_SHIFT(7, 11, 12)
        KN_SATURATE(7) KN_STORE_BYTE(7, 3, 2) KN_LOAD(2, 1, 72) KN_LOAD(4, 1, 76) KN_LOAD(5, 13, 8)
        KN_HIGH(14, 2) KN_SHIFT(14, 4, 12) KN_SATURATE(14) KN_STORE_BYTE(14, 3, 3)
        KN_FORWARD(3, 3, 4) KN_STORE(3, 13, 0) KN_FORWARD(1, 1, 80) KN_UNTIL(1, 5, 7)
        KN_LOAD(2, 13, 0) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 8) KN_COUNT_DOWN_IN(3, 12, 1)
        KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void detector_sound_layer4(detector_sound_arena *a)
{
    const int8_t *const x = &a->memory.int8[136];
    int8_t *const y = &a->memory.int8[128];
    detector_sound_layer4_tiles1(&x[0], detector_sound_layer4_table, &y[0], 1);
}
#else
KN_OPAQUE void detector_sound_layer4_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t detector_sound_layer4_weights[] KN_IN_FLASH = {
        -17, -31, -5, -1, -20, 0, -2, 16, -71, 55, -10, 5, 127, -4, 88, -11, -13, 2, 29, 115, 15, 11,
        127, 127, -13, -127, -35, -39, -9, 15, -6, 7, -2, -30, 14, 54, -3, -1, -52, 1, -127, 104, 127,
        127, 41, 35, 36, 72, -65, -127, -48, 7, -8, -66, -68, -57, -20, -25, 94, -60, 25, 14, 12, -8,
    };
    static const int32_t detector_sound_layer4_biases[] KN_IN_FLASH = {
        4564, 12645, -10428, -8849, -8924, 7280, -7562, 14638,
    };
    static const int32_t detector_sound_layer4_fractions[] KN_IN_FLASH = {
        1848752721, 1929619733, 1097435299, 1084018424, 1243843764, 1290572890, 1124759003, 1718823679,
    };
    static const int8_t detector_sound_layer4_shifts[] KN_IN_FLASH = {
        -8, -7, -7, -6, -8, -7, -8, -7,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            detector_sound_dot_int8(&x[(at * 8)], &detector_sound_layer4_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(detector_sound_layer4_biases[first + i]);
                const int32_t fraction = KN_READ_32(detector_sound_layer4_fractions[first + i]);
                const int shift = (int)KN_READ_8(detector_sound_layer4_shifts[first + i]);
                out[first + i] = detector_sound_narrow(detector_sound_rectified(detector_sound_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

KN_OPAQUE void detector_sound_layer4(detector_sound_arena *a)
{
    const int8_t *const x = &a->memory.int8[136];
    int8_t *const y = &a->memory.int8[128];
    detector_sound_layer4_multiply(x, y, 1);
}
#endif

/* Layer 5: add, to 8. */
#ifdef KN_DSP
static __attribute__((noinline)) void detector_sound_layer5_add(const int8_t *first, const int8_t *second, int8_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)first;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)second;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_LOAD(4, 0, 0) KN_LOAD(5, 1, 0) KN_LOAD(6, 0, 4) KN_LOAD(7, 1, 4) KN_FLIP(4)
        KN_FLIP(5) KN_ADD_BYTES(4, 5) KN_FLIP(4) KN_STORE(4, 2, 0) KN_FLIP(6) KN_FLIP(7)
        KN_ADD_BYTES(6, 7) KN_FLIP(6) KN_STORE(6, 2, 4) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

KN_OPAQUE void detector_sound_layer5(detector_sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    const int8_t *const x1 = &a->memory.int8[128];
    int8_t *const y = a->memory.int8;
    detector_sound_layer5_add(&x[0], &x1[0], &y[0]);
}
#else
KN_OPAQUE void detector_sound_layer5(detector_sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    const int8_t *const x1 = &a->memory.int8[128];
    int8_t *const y = a->memory.int8;
    KN_KEEP_LOOP
    for (int i0 = 0; i0 < 8; i0++) {
        /* For every pair of operands, this gives what TFLite's three roundings do. */
        const int32_t sum = ((int32_t)x[i0] * 4194304) + ((int32_t)x1[i0] * 4194304) + 536870912;
        y[i0] = detector_sound_narrow(detector_sound_shift_down(sum, 22u), 0, -128, 127);
    }
}
#endif

/* Layer 6: sliding filter, to 1 x 1 x 8. */
#ifdef KN_DSP
static const uint32_t detector_sound_layer6_table[] KN_IN_FLASH = {
    0x00019600u, 0xF780ED40u, 0x12C0F500u, 0x00001800u, 0xFFFC0020u, 0x0200F940u, 0xF840F720u,
    0xFFFFFC00u, 0xFFFD0700u, 0xFA40FE60u, 0xFE40F4C0u, 0x000007E0u, 0xFFFF5320u, 0xFE20F3C0u,
    0x05E00280u, 0x00000000u, 0x0006F680u, 0x1E401940u, 0xF4C0FF00u, 0xFFFFE580u, 0x0003F660u,
    0x01600AC0u, 0x04E00000u, 0x000005E0u, 0x00001220u, 0xF7E00420u, 0x06C0F5C0u, 0x00000520u,
    0xFFFABA20u, 0x0120F940u, 0xF5E0FEE0u, 0xFFFFF4C0u,
};

KN_OPAQUE void detector_sound_layer6(detector_sound_arena *a, detector_sound_stream *s)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[136];
    int8_t *const past = &s->ring3[s->oldest[2] * 32];
    s->oldest[2] = (s->oldest[2] < 1) ? (s->oldest[2] + 1) : 0;
    if (s->steps == 0) {
        detector_sound_prime(x, s->ring3, 2, 8);
    }
    detector_sound_layer3_channels(x, detector_sound_layer6_table, y, past);
}
#else
KN_OPAQUE void detector_sound_layer6(detector_sound_arena *a, detector_sound_stream *s)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[136];
    static const int16_t detector_sound_layer6_weights[] KN_IN_FLASH = {
        6144, 4800, -2176, -2816, -4800, -1024, -1984, 512, -2272, -1728, 2016, -448, -1472, -2880,
        -416, 0, 1504, -480, 640, -3136, -6784, -2880, 7744, -256, 6464, 1504, 1248, 352, 0, 2752, 1312,
        1728, -2080, -2624, 1056, -2880, -2592, 288, -288, -1728,
    };
    static const int32_t detector_sound_layer6_biases[] KN_IN_FLASH = {
        103936, -262112, -194816, -44256, 456320, 259680, 4640, -345568,
    };
    detector_sound_filter_5x8_int8(x, y, s->ring3, s->oldest[2], s->steps, 2, detector_sound_layer6_weights, detector_sound_layer6_biases);
    s->oldest[2] = (s->oldest[2] < 7) ? (s->oldest[2] + 1) : 0;
}
#endif

/* Layer 7: dense, to 1 x 1 x 8. */
#ifdef KN_DSP
/* Tiles of 1 position by 4 channels, from bytes, widened as they are used. */
static const uint32_t detector_sound_layer7_table[] KN_IN_FLASH = {
    0x0035B574u, 0xFFFFD374u, 0x00236432u, 0xFFFFD132u, 0x80E749D5u, 0x38EBC903u, 0xE4E7C5F3u,
    0xF4E9D520u, 0xE5F3FF02u, 0x817F1629u, 0x270F0481u, 0x0A0A1EBFu, 0xA40A2A42u, 0x02000000u,
    0xA0901DA8u, 0x04000000u, 0xA61A3C02u, 0x02000000u, 0x835437E4u, 0x08000000u, 0x004EEE6Fu,
    0xFFFFE86Fu, 0x0028CDAFu, 0xFFFFB8AFu, 0xB21980DDu, 0x31F3DDEDu, 0xD1E4DDF0u, 0xFBF4E714u,
    0xDF7F0BDDu, 0x8BF380FFu, 0xD0EC1EDAu, 0xA2065781u, 0xC5A0C0D8u, 0x02000000u, 0xF7970740u,
    0x02000000u, 0x9FE16738u, 0x01000000u, 0x9521008Cu, 0x08000000u,
};

KN_OPAQUE void detector_sound_layer7(detector_sound_arena *a)
{
    const int8_t *const x = &a->memory.int8[136];
    int8_t *const y = &a->memory.int8[128];
    detector_sound_layer4_tiles1(&x[0], detector_sound_layer7_table, &y[0], 1);
}
#else
KN_OPAQUE void detector_sound_layer7_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t detector_sound_layer7_weights[] KN_IN_FLASH = {
        74, -43, -55, 3, -58, -13, -43, 32, -127, -25, 57, -21, -27, -25, -11, -23, -1, 2, 22, 41, 5,
        -127, 31, -65, -26, -13, -127, 127, 39, 15, 10, 10, -127, -35, -34, -19, -34, -16, -25, 20, -78,
        25, 50, -13, -46, -28, -4, -12, 12, -35, -127, -1, 31, -38, 88, -127, -33, 127, -116, -13, -47,
        -20, -94, 6,
    };
    static const int32_t detector_sound_layer7_biases[] KN_IN_FLASH = {
        13794, -11404, 9107, -11982, 20230, -6033, 10517, -18257,
    };
    static const int32_t detector_sound_layer7_fractions[] KN_IN_FLASH = {
        1376064801, 1346899668, 1393368577, 1101667314, 1657823340, 2076935072, 1341174684, 1250984006,
    };
    static const int8_t detector_sound_layer7_shifts[] KN_IN_FLASH = {
        -7, -6, -7, -5, -7, -7, -8, -5,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            detector_sound_dot_int8(&x[(at * 8)], &detector_sound_layer7_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(detector_sound_layer7_biases[first + i]);
                const int32_t fraction = KN_READ_32(detector_sound_layer7_fractions[first + i]);
                const int shift = (int)KN_READ_8(detector_sound_layer7_shifts[first + i]);
                out[first + i] = detector_sound_narrow(detector_sound_rectified(detector_sound_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

KN_OPAQUE void detector_sound_layer7(detector_sound_arena *a)
{
    const int8_t *const x = &a->memory.int8[136];
    int8_t *const y = &a->memory.int8[128];
    detector_sound_layer7_multiply(x, y, 1);
}
#endif

/* Layer 8: add, to 8. */
#ifdef KN_DSP
KN_OPAQUE void detector_sound_layer8(detector_sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    const int8_t *const x1 = &a->memory.int8[128];
    int8_t *const y = a->memory.int8;
    detector_sound_layer5_add(&x[0], &x1[0], &y[0]);
}
#else
KN_OPAQUE void detector_sound_layer8(detector_sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    const int8_t *const x1 = &a->memory.int8[128];
    int8_t *const y = a->memory.int8;
    KN_KEEP_LOOP
    for (int i0 = 0; i0 < 8; i0++) {
        /* For every pair of operands, this gives what TFLite's three roundings do. */
        const int32_t sum = ((int32_t)x[i0] * 4194304) + ((int32_t)x1[i0] * 4194304) + 536870912;
        y[i0] = detector_sound_narrow(detector_sound_shift_down(sum, 22u), 0, -128, 127);
    }
}
#endif

/* Layer 9: dense, to 1 x 1 x 3. */
#ifdef KN_DSP
/* Tiles of 1 position by 2 channels, from bytes, widened as they are used. */
static const uint32_t detector_sound_layer9_table[] KN_IN_FLASH = {
    0xFFFF4FB5u, 0xFFFF4FB5u, 0x001DFFD6u, 0xFFD9FFCBu, 0xFFC2FF81u, 0xFFE8FFF1u, 0x80000000u,
    0x00080000u, 0x8DE03E34u, 0x00800000u, 0x00000001u, 0xFF4F8779u, 0xFFFFD279u, 0x1D7FD5C4u,
    0xD8C6CADAu, 0xC1ED80B0u, 0xE830F118u, 0x8DE03E34u, 0x00800000u, 0x87B5BDE6u, 0x00400000u,
    0x00000002u,
};

static __attribute__((noinline)) void detector_sound_layer9_tiles1(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 88)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 0, 0) KN_LOAD(3, 1, 8) KN_LOAD(4, 1, 0) KN_LOAD(5, 1, 4) KN_LOAD(6, 1, 12)
        KN_LOAD(7, 0, 4) KN_LOAD(8, 1, 16) KN_LOAD(10, 1, 20) KN_LOAD(11, 1, 24) KN_LOAD(12, 1, 28)
        KN_EVEN(14, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 14, 4) KN_EVEN(3, 3) KN_MAC2(14, 3, 14, 5)
        KN_MAC2(4, 6, 2, 4) KN_EVEN(6, 6) KN_MAC2(14, 6, 2, 14) KN_EVEN(6, 7) KN_ODD(7, 7)
        KN_MAC2(4, 8, 6, 4) KN_EVEN(8, 8) KN_MAC2(14, 8, 6, 14) KN_MAC2(4, 10, 7, 4) KN_EVEN(10, 10)
        KN_MAC2(14, 10, 7, 14) KN_SPLIT(4, 14) KN_SET(10, -1) KN_HIGH(4, 11) KN_LEAN(4)
        KN_SHIFT(4, 12, 10) KN_SATURATE(4) KN_LOAD(2, 13, 0) KN_LOAD(3, 1, 32) KN_LOAD(5, 1, 36)
        KN_LOAD(6, 1, 40) KN_LOAD(7, 13, 8) KN_STORE_BYTE(4, 2, 0) KN_HIGH(14, 3) KN_LEAN(14)
        KN_SHIFT(14, 5, 10) KN_SATURATE(14) KN_STORE_BYTE(14, 2, 1) KN_ADD(2, 2, 6)
        KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 44) KN_UNTIL(1, 7, 7) KN_LOAD(2, 13, 0)
        KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 8) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void detector_sound_layer9(detector_sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[140];
    detector_sound_layer9_tiles1(&x[0], detector_sound_layer9_table, &y[0], 1);
}
#else
KN_OPAQUE void detector_sound_layer9_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t detector_sound_layer9_weights[] KN_IN_FLASH = {
        0, -42, -60, 0, 0, -53, -38, 0, 0, 29, 127, 0, 0, -39, -58, 0, 0, -127, -80, 0, 0, -15, 24, 0,
        0, -62, -19, 0, 0, -24, 48, 0,
    };
    static const int32_t detector_sound_layer9_biases[] KN_IN_FLASH = {
        0, -45131, -11655,
    };
    static const int32_t detector_sound_layer9_fractions[] KN_IN_FLASH = {
        1073741824, 1190141722, 1138417395,
    };
    static const int8_t detector_sound_layer9_shifts[] KN_IN_FLASH = {
        -13, -9, -10,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 3)];
        KN_KEEP_LOOP
        for (int first = 0; first < 3; first += 4) {
            const int count = 3;
            int32_t sums[4];
            detector_sound_dot_int8(&x[(at * 8)], &detector_sound_layer9_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(detector_sound_layer9_biases[first + i]);
                const int32_t fraction = KN_READ_32(detector_sound_layer9_fractions[first + i]);
                const int shift = (int)KN_READ_8(detector_sound_layer9_shifts[first + i]);
                out[first + i] = detector_sound_narrow(detector_sound_multiplied(detector_sound_biased(sums[i], bias), fraction, shift), -1, -128, 127);
            }
        }
    }
}

KN_OPAQUE void detector_sound_layer9(detector_sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[140];
    detector_sound_layer9_multiply(x, y, 1);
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
#undef KN_COUNT_DOWN
#undef KN_COUNT_DOWN_IN
#undef KN_UNTIL
#undef KN_EVEN
#undef KN_ODD
#undef KN_MAC2
#undef KN_SPLIT
#undef KN_HIGH
#undef KN_SHIFT
#undef KN_SATURATE
#undef KN_LOAD_BITS
#undef KN_MAC
#undef KN_SHIFT_IN
#undef KN_OLDEST
#undef KN_SHIFT_AND_SATURATE
#undef KN_FLIP
#undef KN_ADD_BYTES
#undef KN_ADD
#undef KN_LEAN

/* The first step sets up the rest, so a run of broken samples takes little time. */
KN_INLINE int detector_sound_restart(detector_sound_stream *s)
{
    s->count = 96;
    s->steps = 0;
    return DETECTOR_SOUND_UNKNOWN;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void detector_sound_fill_uint16(volatile uint16_t *to, int count, uint16_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void detector_sound_fill_uint8(volatile uint8_t *to, int count, uint8_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* value / 2^shift, rounded down, in a form that compilers know for one shift. */
KN_INLINE int32_t detector_sound_down(int32_t value, uint32_t shift)
{
#ifdef __GNUC__ /* which promises to keep the sign */
    return value >> shift;
#else
    const int64_t wide = value;
    const uint64_t shifted = (uint64_t)wide >> shift;
    return (int32_t)shifted;
#endif
}

/* Sample i of 256, under Hann's window, and low enough that the FFT cannot overflow. */
KN_INLINE int32_t detector_sound_tapered(int32_t centred, int i)
{
    static const int16_t taper[] KN_IN_FLASH = {
        1, 11, 31, 60, 100, 149, 208, 277, 355, 443, 541, 648, 765, 891, 1027, 1171, 1325, 1488,
        1660, 1841, 2030, 2229, 2435, 2650, 2874, 3105, 3345, 3592, 3847, 4110, 4380, 4657, 4942,
        5233, 5531, 5835, 6146, 6463, 6786, 7115, 7449, 7789, 8134, 8484, 8838, 9197, 9561, 9929,
        10300, 10675, 11054, 11436, 11820, 12208, 12598, 12990, 13385, 13781, 14179, 14578, 14978,
        15379, 15780, 16182, 16585, 16987, 17388, 17789, 18189, 18588, 18986, 19382, 19777, 20169,
        20559, 20947, 21331, 21713, 22092, 22467, 22838, 23206, 23570, 23929, 24283, 24633, 24978,
        25318, 25652, 25981, 26304, 26621, 26932, 27236, 27534, 27825, 28110, 28387, 28657, 28920,
        29175, 29422, 29662, 29893, 30117, 30332, 30538, 30737, 30926, 31107, 31279, 31442, 31596,
        31740, 31876, 32002, 32119, 32226, 32324, 32412, 32490, 32559, 32618, 32667, 32707, 32736,
        32756, 32766, 32766, 32756, 32736, 32707, 32667, 32618, 32559, 32490, 32412, 32324, 32226,
        32119, 32002, 31876, 31740, 31596, 31442, 31279, 31107, 30926, 30737, 30538, 30332, 30117,
        29893, 29662, 29422, 29175, 28920, 28657, 28387, 28110, 27825, 27534, 27236, 26932, 26621,
        26304, 25981, 25652, 25318, 24978, 24633, 24283, 23929, 23570, 23206, 22838, 22467, 22092,
        21713, 21331, 20947, 20559, 20169, 19777, 19382, 18986, 18588, 18189, 17789, 17388, 16987,
        16585, 16182, 15780, 15379, 14978, 14578, 14179, 13781, 13385, 12990, 12598, 12208, 11820,
        11436, 11054, 10675, 10300, 9929, 9561, 9197, 8838, 8484, 8134, 7789, 7449, 7115, 6786,
        6463, 6146, 5835, 5531, 5233, 4942, 4657, 4380, 4110, 3847, 3592, 3345, 3105, 2874, 2650,
        2435, 2229, 2030, 1841, 1660, 1488, 1325, 1171, 1027, 891, 765, 648, 541, 443, 355, 277,
        208, 149, 100, 60, 31, 11, 1,
    };
    return detector_sound_down(centred * KN_READ_16(taper[i]), 10u);
}

/* Of so many steps of a circle of 256, up to a quarter of it. */
KN_INLINE int32_t detector_sound_sine(int steps)
{
    static const int16_t sines[] KN_IN_FLASH = {
        0, 402, 804, 1205, 1606, 2006, 2404, 2801, 3196, 3590, 3981, 4370, 4756, 5139, 5520, 5897,
        6270, 6639, 7005, 7366, 7723, 8076, 8423, 8765, 9102, 9434, 9760, 10080, 10394, 10702,
        11003, 11297, 11585, 11866, 12140, 12406, 12665, 12916, 13160, 13395, 13623, 13842, 14053,
        14256, 14449, 14635, 14811, 14978, 15137, 15286, 15426, 15557, 15679, 15791, 15893, 15986,
        16069, 16143, 16207, 16261, 16305, 16340, 16364, 16379, 16384,
    };
    return KN_READ_16(sines[steps]);
}

/* value * sine / 2^14, rounded down. The FFT keeps each value under 2^29. */
KN_INLINE int32_t detector_sound_turn(int32_t value, int32_t sine)
{
#if defined(__AVR__) || (defined(__thumb__) && !defined(__thumb2__)) /* no 64-bit product */
    const uint32_t low = (uint32_t)value & 0x3FFFu;
    return (detector_sound_down(value, 14u) * sine) + detector_sound_down((int32_t)low * sine, 14u);
#else
    const int32_t raised = value * 4;
    const int32_t fraction = sine * 65536;
    const int64_t product = (int64_t)raised * fraction;
    const uint64_t upper = (uint64_t)product >> 32u;
    return (int32_t)upper;
#endif
}

/* In each block, two points become their sum, and their difference turned clockwise. */
KN_INLINE void detector_sound_butterflies(int32_t *z, int first, int apart, int32_t cosine, int32_t sine)
{
    int at = first;
    KN_KEEP_LOOP
    do {
        int32_t *const a = &z[at];
        int32_t *const b = &a[apart];
        const int32_t re = a[0] - b[0];
        a[0] += b[0];
        const int32_t im = a[1] - b[1];
        a[1] += b[1];
        b[0] = detector_sound_turn(re, cosine) + detector_sound_turn(im, sine);
        b[1] = detector_sound_turn(im, cosine) - detector_sound_turn(re, sine);
        at += 2 * apart;
    } while (at < 256);
}

/* A complex FFT of 128 points, in place. It leaves each frequency at its bits, reversed. */
KN_OPAQUE void detector_sound_fft(int32_t *z)
{
    int stride = 2; /* steps of the circle from one butterfly to the next */
    KN_KEEP_LOOP
    for (int apart = 128; apart >= 8; apart /= 2) {
        int steps = 0;
        KN_KEEP_LOOP
        for (int first = 0; first < (apart / 2); first += 2) {
            const int32_t cosine = detector_sound_sine(64 - steps);
            const int32_t sine = detector_sound_sine(steps);
            detector_sound_butterflies(z, first, apart, cosine, sine);
            detector_sound_butterflies(z, first + (apart / 2), apart, -sine, cosine);
            steps += stride;
        }
        stride *= 2;
    }
    /* The last two passes turn by nothing, or by a quarter of the circle. */
    KN_KEEP_LOOP
    for (int at = 0; at < 256; at += 8) {
        int32_t *const v = &z[at];
        const int32_t even_re = v[0] + v[4];
        const int32_t even_gap_re = v[0] - v[4];
        const int32_t odd_re = v[2] + v[6];
        const int32_t odd_gap_re = v[2] - v[6];
        v[0] = even_re + odd_re;
        v[2] = even_re - odd_re;
        const int32_t even_im = v[1] + v[5];
        const int32_t even_gap_im = v[1] - v[5];
        const int32_t odd_im = v[3] + v[7];
        const int32_t odd_gap_im = v[3] - v[7];
        v[1] = even_im + odd_im;
        v[3] = even_im - odd_im;
        v[4] = even_gap_re + odd_gap_im;
        v[5] = even_gap_im - odd_gap_re;
        v[6] = even_gap_re - odd_gap_im;
        v[7] = even_gap_im + odd_gap_re;
    }
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* In halves, which is quicker than a 64-bit multiplication. */
static __attribute__((noinline, unused)) int64_t detector_sound_power_of(int32_t value)
{
    const uint32_t low = (uint16_t)value;
    const int32_t high = value >> 16;
    const int32_t middle = (high * (int32_t)low) + (int32_t)((low * low) >> 17);
    const uint32_t upper = (uint32_t)((high * high) + (middle >> 15));
    return (int64_t)(((uint64_t)upper << 32) | ((uint32_t)value * (uint32_t)value));
}
#else
KN_INLINE int64_t detector_sound_power_of(int32_t value)
{
    return (int64_t)value * value;
}
#endif

/* The real signal's powers at the frequencies k and 128 - k, from the FFT's values there. */
KN_INLINE void detector_sound_powers(const int32_t *z, int k, int64_t *rising, int64_t *falling)
{
    /* Where the FFT leaves k and its mirror, and the cosine and sine that untangle them. */
    static const int16_t mirrors[][4] KN_IN_FLASH = {
 {0, 0, 16384, 0}, {128, 254, 16379, 402}, {64, 126, 16364, 804},
 {192, 190, 16340, 1205}, {32, 62, 16305, 1606}, {160, 222, 16261, 2006},
 {96, 94, 16207, 2404}, {224, 158, 16143, 2801}, {16, 30, 16069, 3196},
 {144, 238, 15986, 3590}, {80, 110, 15893, 3981}, {208, 174, 15791, 4370},
 {48, 46, 15679, 4756}, {176, 206, 15557, 5139}, {112, 78, 15426, 5520},
 {240, 142, 15286, 5897}, {8, 14, 15137, 6270}, {136, 246, 14978, 6639},
 {72, 118, 14811, 7005}, {200, 182, 14635, 7366}, {40, 54, 14449, 7723},
 {168, 214, 14256, 8076}, {104, 86, 14053, 8423}, {232, 150, 13842, 8765},
 {24, 22, 13623, 9102}, {152, 230, 13395, 9434}, {88, 102, 13160, 9760},
 {216, 166, 12916, 10080}, {56, 38, 12665, 10394}, {184, 198, 12406, 10702},
 {120, 70, 12140, 11003}, {248, 134, 11866, 11297}, {4, 6, 11585, 11585},
 {132, 250, 11297, 11866}, {68, 122, 11003, 12140}, {196, 186, 10702, 12406},
 {36, 58, 10394, 12665}, {164, 218, 10080, 12916}, {100, 90, 9760, 13160},
 {228, 154, 9434, 13395}, {20, 26, 9102, 13623}, {148, 234, 8765, 13842},
 {84, 106, 8423, 14053}, {212, 170, 8076, 14256}, {52, 42, 7723, 14449},
 {180, 202, 7366, 14635}, {116, 74, 7005, 14811}, {244, 138, 6639, 14978},
 {12, 10, 6270, 15137}, {140, 242, 5897, 15286}, {76, 114, 5520, 15426},
 {204, 178, 5139, 15557}, {44, 50, 4756, 15679}, {172, 210, 4370, 15791},
 {108, 82, 3981, 15893}, {236, 146, 3590, 15986}, {28, 18, 3196, 16069},
 {156, 226, 2801, 16143}, {92, 98, 2404, 16207}, {220, 162, 2006, 16261},
 {60, 34, 1606, 16305}, {188, 194, 1205, 16340}, {124, 66, 804, 16364},
 {252, 130, 402, 16379}, {2, 2, 0, 16384},
    };
    const int32_t *const low = &z[KN_READ_16(mirrors[k][0])];
    const int32_t *const high = &z[KN_READ_16(mirrors[k][1])];
    const int32_t cosine = KN_READ_16(mirrors[k][2]);
    const int32_t sine = KN_READ_16(mirrors[k][3]);
    const int32_t re = low[1] + high[1];
    const int32_t im = high[0] - low[0];
    const int32_t odd_re = detector_sound_turn(re, cosine) + detector_sound_turn(im, sine);
    const int32_t odd_im = detector_sound_turn(im, cosine) - detector_sound_turn(re, sine);
    const int32_t even_re = low[0] + high[0];
    const int32_t even_im = low[1] - high[1];
    *rising = detector_sound_power_of(even_re + odd_re) + detector_sound_power_of(even_im + odd_im);
    *falling = detector_sound_power_of(even_re - odd_re) + detector_sound_power_of(even_im - odd_im);
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"
#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"
#define KN_LABEL(label) #label ":\n"
#define KN_SET(r, value) "mov r" #r ", #" #value "\n"
#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"
#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"
#define KN_ADD(r, a, b) "add r" #r ", r" #a ", r" #b "\n"
#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
#define KN_LOAD_HALF(r, base, offset) "ldrh r" #r ", [r" #base ", #" #offset "]\n"
#define KN_LOAD_AT(r, base, index) "ldr r" #r ", [r" #base ", r" #index "]\n"
#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"
#define KN_COUNT_DOWN(r, label) "subs r" #r ", #1\n bne " #label "b\n"
#define KN_COUNT_DOWN_IN(r, slot, label) \
    "ldr r" #r ", [sp, #" #slot "]\n subs r" #r ", #1\n bne " #label "b\n"
#define KN_SUBTRACT(r, a, b) "sub r" #r ", r" #a ", r" #b "\n"
#define KN_RAISE(r, a, bits) "lsl r" #r ", r" #a ", #" #bits "\n"
/* a times the lower or the upper half of `root`, over 2^16 and rounded down. */
#define KN_BY_COSINE(r, a, root) "smulwb r" #r ", r" #a ", r" #root "\n"
#define KN_BY_SINE(r, a, root) "smulwt r" #r ", r" #a ", r" #root "\n"
#define KN_PLUS_BY_SINE(r, a, root) "smlawt r" #r ", r" #a ", r" #root ", r" #r "\n"
#define KN_ADD_SQUARE(low, high, a) "smlal r" #low ", r" #high ", r" #a ", r" #a "\n"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
static __attribute__((noinline)) void detector_sound_transform(int32_t *z, const uint32_t *table, int64_t *sums)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)z;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)sums;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 8) KN_STORE(2, 13, 0) KN_SET(2, 64) KN_LABEL(1) KN_LOAD(3, 0, 0)
        KN_LOAD(4, 0, 512) KN_LOAD(5, 0, 4) KN_LOAD(6, 0, 516) KN_LOAD(7, 1, 0) KN_ADD(14, 3, 4)
        KN_SUBTRACT(12, 3, 4) KN_ADD(11, 5, 6) KN_SUBTRACT(10, 5, 6) KN_RAISE(12, 12, 2)
        KN_RAISE(10, 10, 2) KN_BY_COSINE(8, 12, 7) KN_BY_SINE(12, 12, 7) KN_PLUS_BY_SINE(8, 10, 7)
        KN_BY_COSINE(10, 10, 7) KN_SUBTRACT(12, 10, 12) KN_STORE(14, 0, 0) KN_STORE(11, 0, 4)
        KN_STORE(8, 0, 512) KN_STORE(12, 0, 516) KN_FORWARD(0, 0, 8) KN_FORWARD(1, 1, 4)
        KN_COUNT_DOWN(2, 1) KN_FORWARD(0, 0, 512) KN_BACK(1, 1, 256) KN_FORWARD(1, 1, 256)
        KN_BACK(0, 0, 1024) KN_SET(2, 2) KN_LABEL(1) KN_STORE(2, 13, 4) KN_SET(2, 16) KN_LABEL(2)
        KN_LOAD(3, 0, 0) KN_LOAD(4, 0, 256) KN_LOAD(5, 0, 4) KN_LOAD(6, 0, 260) KN_LOAD(7, 1, 0)
        KN_LOAD(8, 0, 128) KN_LOAD(10, 0, 384) KN_LOAD(11, 0, 132) KN_LOAD(12, 0, 388)
        KN_ADD(14, 3, 4) KN_SUBTRACT(4, 3, 4) KN_ADD(3, 5, 6) KN_SUBTRACT(6, 5, 6) KN_RAISE(5, 4, 2)
        KN_RAISE(6, 6, 2) KN_BY_COSINE(4, 5, 7) KN_BY_SINE(5, 5, 7) KN_PLUS_BY_SINE(4, 6, 7)
        KN_BY_COSINE(7, 6, 7) KN_SUBTRACT(7, 7, 5) KN_ADD(6, 8, 10) KN_SUBTRACT(10, 8, 10)
        KN_ADD(8, 11, 12) KN_SUBTRACT(12, 11, 12) KN_RAISE(11, 10, 2) KN_RAISE(12, 12, 2)
        KN_LOAD(5, 1, 4) KN_BY_COSINE(10, 11, 5) KN_BY_SINE(11, 11, 5) KN_PLUS_BY_SINE(10, 12, 5)
        KN_BY_COSINE(12, 12, 5) KN_SUBTRACT(12, 12, 11) KN_ADD(11, 14, 6) KN_SUBTRACT(14, 14, 6)
        KN_ADD(6, 3, 8) KN_SUBTRACT(8, 3, 8) KN_RAISE(14, 14, 2) KN_RAISE(8, 8, 2) KN_LOAD(3, 1, 8)
        KN_BY_COSINE(5, 14, 3) KN_BY_SINE(14, 14, 3) KN_PLUS_BY_SINE(5, 8, 3) KN_BY_COSINE(8, 8, 3)
        KN_SUBTRACT(14, 8, 14) KN_ADD(8, 4, 10) KN_SUBTRACT(10, 4, 10) KN_ADD(4, 7, 12)
        KN_SUBTRACT(12, 7, 12) KN_RAISE(10, 10, 2) KN_RAISE(12, 12, 2) KN_BY_COSINE(7, 10, 3)
        KN_BY_SINE(10, 10, 3) KN_PLUS_BY_SINE(7, 12, 3) KN_BY_COSINE(12, 12, 3)
        KN_SUBTRACT(12, 12, 10) KN_STORE(11, 0, 0) KN_STORE(6, 0, 4) KN_STORE(5, 0, 128)
        KN_STORE(14, 0, 132) KN_STORE(8, 0, 256) KN_STORE(4, 0, 260) KN_STORE(7, 0, 384)
        KN_STORE(12, 0, 388) KN_FORWARD(0, 0, 8) KN_FORWARD(1, 1, 12) KN_COUNT_DOWN(2, 2)
        KN_FORWARD(0, 0, 384) KN_BACK(1, 1, 192) KN_COUNT_DOWN_IN(2, 4, 1) KN_FORWARD(1, 1, 192)
        KN_BACK(0, 0, 1024) KN_SET(2, 8) KN_LABEL(1) KN_STORE(2, 13, 4) KN_SET(2, 4) KN_LABEL(2)
        KN_LOAD(3, 0, 0) KN_LOAD(4, 0, 64) KN_LOAD(5, 0, 4) KN_LOAD(6, 0, 68) KN_LOAD(7, 1, 0)
        KN_LOAD(8, 0, 32) KN_LOAD(10, 0, 96) KN_LOAD(11, 0, 36) KN_LOAD(12, 0, 100) KN_ADD(14, 3, 4)
        KN_SUBTRACT(4, 3, 4) KN_ADD(3, 5, 6) KN_SUBTRACT(6, 5, 6) KN_RAISE(5, 4, 2)
        KN_RAISE(6, 6, 2) KN_BY_COSINE(4, 5, 7) KN_BY_SINE(5, 5, 7) KN_PLUS_BY_SINE(4, 6, 7)
        KN_BY_COSINE(7, 6, 7) KN_SUBTRACT(7, 7, 5) KN_ADD(6, 8, 10) KN_SUBTRACT(10, 8, 10)
        KN_ADD(8, 11, 12) KN_SUBTRACT(12, 11, 12) KN_RAISE(11, 10, 2) KN_RAISE(12, 12, 2)
        KN_LOAD(5, 1, 4) KN_BY_COSINE(10, 11, 5) KN_BY_SINE(11, 11, 5) KN_PLUS_BY_SINE(10, 12, 5)
        KN_BY_COSINE(12, 12, 5) KN_SUBTRACT(12, 12, 11) KN_ADD(11, 14, 6) KN_SUBTRACT(14, 14, 6)
        KN_ADD(6, 3, 8) KN_SUBTRACT(8, 3, 8) KN_RAISE(14, 14, 2) KN_RAISE(8, 8, 2) KN_LOAD(3, 1, 8)
        KN_BY_COSINE(5, 14, 3) KN_BY_SINE(14, 14, 3) KN_PLUS_BY_SINE(5, 8, 3) KN_BY_COSINE(8, 8, 3)
        KN_SUBTRACT(14, 8, 14) KN_ADD(8, 4, 10) KN_SUBTRACT(10, 4, 10) KN_ADD(4, 7, 12)
        KN_SUBTRACT(12, 7, 12) KN_RAISE(10, 10, 2) KN_RAISE(12, 12, 2) KN_BY_COSINE(7, 10, 3)
        KN_BY_SINE(10, 10, 3) KN_PLUS_BY_SINE(7, 12, 3) KN_BY_COSINE(12, 12, 3)
        KN_SUBTRACT(12, 12, 10) KN_STORE(11, 0, 0) KN_STORE(6, 0, 4) KN_STORE(5, 0, 32)
        KN_STORE(14, 0, 36) KN_STORE(8, 0, 64) KN_STORE(4, 0, 68) KN_STORE(7, 0, 96)
        KN_STORE(12, 0, 100) KN_FORWARD(0, 0, 8) KN_FORWARD(1, 1, 12) KN_COUNT_DOWN(2, 2)
        KN_FORWARD(0, 0, 96) KN_BACK(1, 1, 48) KN_COUNT_DOWN_IN(2, 4, 1) KN_FORWARD(1, 1, 48)
        KN_BACK(0, 0, 1024) KN_SET(2, 32) KN_LABEL(1) KN_LOAD(3, 0, 0) KN_LOAD(4, 0, 16)
        KN_LOAD(5, 0, 4) KN_LOAD(6, 0, 20) KN_LOAD(7, 0, 8) KN_LOAD(8, 0, 24) KN_LOAD(10, 0, 12)
        KN_LOAD(11, 0, 28) KN_ADD(14, 3, 4) KN_SUBTRACT(12, 3, 4) KN_ADD(4, 5, 6)
        KN_SUBTRACT(6, 5, 6) KN_ADD(5, 7, 8) KN_SUBTRACT(8, 7, 8) KN_ADD(7, 10, 11)
        KN_SUBTRACT(11, 10, 11) KN_ADD(10, 14, 5) KN_SUBTRACT(14, 14, 5) KN_ADD(5, 4, 7)
        KN_SUBTRACT(7, 4, 7) KN_ADD(4, 12, 11) KN_SUBTRACT(12, 12, 11) KN_ADD(11, 6, 8)
        KN_SUBTRACT(8, 6, 8) KN_STORE(10, 0, 0) KN_STORE(5, 0, 4) KN_STORE(14, 0, 8)
        KN_STORE(7, 0, 12) KN_STORE(4, 0, 16) KN_STORE(8, 0, 20) KN_STORE(12, 0, 24)
        KN_STORE(11, 0, 28) KN_FORWARD(0, 0, 32) KN_COUNT_DOWN(2, 1) KN_BACK(0, 0, 1024)
        KN_LOAD(3, 13, 0) KN_FORWARD(4, 0, 4) KN_SET(2, 65) KN_LABEL(1) KN_LOAD_HALF(14, 1, 4)
        KN_LOAD_HALF(12, 1, 6) KN_LOAD(11, 1, 0) KN_LOAD_AT(10, 0, 14) KN_LOAD_AT(14, 4, 14)
        KN_LOAD_AT(8, 0, 12) KN_LOAD_AT(12, 4, 12) KN_LOAD_HALF(5, 1, 8) KN_LOAD_HALF(6, 1, 10)
        KN_ADD(5, 5, 3) KN_ADD(6, 6, 3) KN_ADD(7, 8, 10) KN_SUBTRACT(10, 8, 10) KN_ADD(8, 14, 12)
        KN_SUBTRACT(14, 14, 12) KN_RAISE(12, 8, 2) KN_RAISE(10, 10, 2) KN_BY_COSINE(8, 12, 11)
        KN_BY_SINE(12, 12, 11) KN_PLUS_BY_SINE(8, 10, 11) KN_BY_COSINE(11, 10, 11)
        KN_SUBTRACT(12, 11, 12) KN_ADD(11, 7, 8) KN_SUBTRACT(10, 7, 8) KN_ADD(8, 14, 12)
        KN_SUBTRACT(14, 14, 12) KN_LOAD(12, 5, 0) KN_LOAD(7, 5, 4) KN_ADD_SQUARE(12, 7, 11)
        KN_ADD_SQUARE(12, 7, 8) KN_STORE(12, 5, 0) KN_STORE(7, 5, 4) KN_LOAD(12, 6, 0)
        KN_LOAD(11, 6, 4) KN_ADD_SQUARE(12, 11, 10) KN_ADD_SQUARE(12, 11, 14) KN_STORE(12, 6, 0)
        KN_STORE(11, 6, 4) KN_FORWARD(1, 1, 12) KN_COUNT_DOWN(2, 1) KN_FORWARD(13, 13, 8) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}
#pragma GCC diagnostic pop

#undef KN_ENTER
#undef KN_LEAVE
#undef KN_LABEL
#undef KN_SET
#undef KN_FORWARD
#undef KN_BACK
#undef KN_ADD
#undef KN_LOAD
#undef KN_LOAD_HALF
#undef KN_LOAD_AT
#undef KN_STORE
#undef KN_COUNT_DOWN
#undef KN_COUNT_DOWN_IN
#undef KN_SUBTRACT
#undef KN_RAISE
#undef KN_BY_COSINE
#undef KN_BY_SINE
#undef KN_PLUS_BY_SINE
#undef KN_ADD_SQUARE

KN_INLINE void detector_sound_add_powers(int32_t *z, int64_t *sums)
{
    static const uint32_t table[] KN_IN_FLASH = {
        0x00004000u, 0x03243FECu, 0x06463FB1u, 0x09643F4Fu, 0x0C7C3EC5u, 0x0F8D3E15u, 0x12943D3Fu,
        0x15903C42u, 0x187E3B21u, 0x1B5D39DBu, 0x1E2B3871u, 0x20E736E5u, 0x238E3537u, 0x26203368u,
        0x289A3179u, 0x2AFB2F6Cu, 0x2D412D41u, 0x2F6C2AFBu, 0x3179289Au, 0x33682620u, 0x3537238Eu,
        0x36E520E7u, 0x38711E2Bu, 0x39DB1B5Du, 0x3B21187Eu, 0x3C421590u, 0x3D3F1294u, 0x3E150F8Du,
        0x3EC50C7Cu, 0x3F4F0964u, 0x3FB10646u, 0x3FEC0324u, 0x40000000u, 0x3FECFCDCu, 0x3FB1F9BAu,
        0x3F4FF69Cu, 0x3EC5F384u, 0x3E15F073u, 0x3D3FED6Cu, 0x3C42EA70u, 0x3B21E782u, 0x39DBE4A3u,
        0x3871E1D5u, 0x36E5DF19u, 0x3537DC72u, 0x3368D9E0u, 0x3179D766u, 0x2F6CD505u, 0x2D41D2BFu,
        0x2AFBD094u, 0x289ACE87u, 0x2620CC98u, 0x238ECAC9u, 0x20E7C91Bu, 0x1E2BC78Fu, 0x1B5DC625u,
        0x187EC4DFu, 0x1590C3BEu, 0x1294C2C1u, 0x0F8DC1EBu, 0x0C7CC13Bu, 0x0964C0B1u, 0x0646C04Fu,
        0x0324C014u, 0x00004000u, 0x40000000u, 0x00004000u, 0x06463FB1u, 0x3FB1F9BAu, 0x0C7C3EC5u,
        0x0C7C3EC5u, 0x3EC5F384u, 0x187E3B21u, 0x12943D3Fu, 0x3D3FED6Cu, 0x238E3537u, 0x187E3B21u,
        0x3B21E782u, 0x2D412D41u, 0x1E2B3871u, 0x3871E1D5u, 0x3537238Eu, 0x238E3537u, 0x3537DC72u,
        0x3B21187Eu, 0x289A3179u, 0x3179D766u, 0x3EC50C7Cu, 0x2D412D41u, 0x2D41D2BFu, 0x40000000u,
        0x3179289Au, 0x289ACE87u, 0x3EC5F384u, 0x3537238Eu, 0x238ECAC9u, 0x3B21E782u, 0x38711E2Bu,
        0x1E2BC78Fu, 0x3537DC72u, 0x3B21187Eu, 0x187EC4DFu, 0x2D41D2BFu, 0x3D3F1294u, 0x1294C2C1u,
        0x238ECAC9u, 0x3EC50C7Cu, 0x0C7CC13Bu, 0x187EC4DFu, 0x3FB10646u, 0x0646C04Fu, 0x0C7CC13Bu,
        0x00004000u, 0x40000000u, 0x00004000u, 0x187E3B21u, 0x3B21E782u, 0x2D412D41u, 0x2D412D41u,
        0x2D41D2BFu, 0x40000000u, 0x3B21187Eu, 0x187EC4DFu, 0x2D41D2BFu, 0x00004000u, 0x00000000u,
        0x00C800C8u, 0x01923FFBu, 0x03F80200u, 0x00C000C8u, 0x03243FECu, 0x01F80100u, 0x00C00000u,
        0x04B53FD4u, 0x02F80300u, 0x00C00000u, 0x06463FB1u, 0x00F80080u, 0x00C00008u, 0x07D63F85u,
        0x03780280u, 0x00C00008u, 0x09643F4Fu, 0x01780180u, 0x00C00010u, 0x0AF13F0Fu, 0x02780380u,
        0x00C00010u, 0x0C7C3EC5u, 0x00780040u, 0x00C00018u, 0x0E063E72u, 0x03B80240u, 0x00C00018u,
        0x0F8D3E15u, 0x01B80140u, 0x00C00020u, 0x11123DAFu, 0x02B80340u, 0x00C00020u, 0x12943D3Fu,
        0x00B800C0u, 0x00B80020u, 0x14133CC5u, 0x033802C0u, 0x00B80028u, 0x15903C42u, 0x013801C0u,
        0x00B80028u, 0x17093BB6u, 0x023803C0u, 0x00B80030u, 0x187E3B21u, 0x00380020u, 0x00B80030u,
        0x19EF3A82u, 0x03D80220u, 0x00B80030u, 0x1B5D39DBu, 0x01D80120u, 0x00B80038u, 0x1CC6392Bu,
        0x02D80320u, 0x00B80038u, 0x1E2B3871u, 0x00D800A0u, 0x00B80038u, 0x1F8C37B0u, 0x035802A0u,
        0x00B00040u, 0x20E736E5u, 0x015801A0u, 0x00B00040u, 0x223D3612u, 0x025803A0u, 0x00B00040u,
        0x238E3537u, 0x00580060u, 0x00B00048u, 0x24DA3453u, 0x03980260u, 0x00B00048u, 0x26203368u,
        0x01980160u, 0x00B00048u, 0x27603274u, 0x02980360u, 0x00B00048u, 0x289A3179u, 0x009800E0u,
        0x00B00050u, 0x29CE3076u, 0x031802E0u, 0x00B00050u, 0x2AFB2F6Cu, 0x011801E0u, 0x00B00050u,
        0x2C212E5Au, 0x021803E0u, 0x00A80050u, 0x2D412D41u, 0x00180010u, 0x00A80058u, 0x2E5A2C21u,
        0x03E80210u, 0x00A80058u, 0x2F6C2AFBu, 0x01E80110u, 0x00A80058u, 0x307629CEu, 0x02E80310u,
        0x00A80058u, 0x3179289Au, 0x00E80090u, 0x00A80060u, 0x32742760u, 0x03680290u, 0x00A80060u,
        0x33682620u, 0x01680190u, 0x00A80060u, 0x345324DAu, 0x02680390u, 0x00A00060u, 0x3537238Eu,
        0x00680050u, 0x00A00068u, 0x3612223Du, 0x03A80250u, 0x00A00068u, 0x36E520E7u, 0x01A80150u,
        0x00A00068u, 0x37B01F8Cu, 0x02A80350u, 0x00A00068u, 0x38711E2Bu, 0x00A800D0u, 0x00A00068u,
        0x392B1CC6u, 0x032802D0u, 0x00A00070u, 0x39DB1B5Du, 0x012801D0u, 0x00A00070u, 0x3A8219EFu,
        0x022803D0u, 0x00980070u, 0x3B21187Eu, 0x00280030u, 0x00980070u, 0x3BB61709u, 0x03C80230u,
        0x00980070u, 0x3C421590u, 0x01C80130u, 0x00980078u, 0x3CC51413u, 0x02C80330u, 0x00980078u,
        0x3D3F1294u, 0x00C800B0u, 0x00980078u, 0x3DAF1112u, 0x034802B0u, 0x00980078u, 0x3E150F8Du,
        0x014801B0u, 0x00900078u, 0x3E720E06u, 0x024803B0u, 0x00900078u, 0x3EC50C7Cu, 0x00480070u,
        0x00900080u, 0x3F0F0AF1u, 0x03880270u, 0x00900080u, 0x3F4F0964u, 0x01880170u, 0x00900080u,
        0x3F8507D6u, 0x02880370u, 0x00900080u, 0x3FB10646u, 0x008800F0u, 0x00900080u, 0x3FD404B5u,
        0x030802F0u, 0x00880080u, 0x3FEC0324u, 0x010801F0u, 0x00880088u, 0x3FFB0192u, 0x020803F0u,
        0x00880088u, 0x40000000u, 0x00080008u, 0x00C80088u,
    };
    volatile int64_t *const cleared = sums; /* which keeps memset out */
    KN_KEEP_LOOP
    for (int part = 0; part < 26; part++) {
        cleared[part] = 0;
    }
    detector_sound_transform(z, table, sums);
}
#else
/* Fills `sums` with the power in each part of the spectrum of z, which is used up. */
KN_INLINE void detector_sound_add_powers(int32_t *z, int64_t *sums)
{
    /* For each frequency and its mirror, the part that it is added to. A band is two parts. */
    static const uint8_t parts[][2] KN_IN_FLASH = {
        {25, 25}, {25, 24}, {0, 24}, {0, 24}, {1, 24}, {1, 24}, {2, 24}, {2, 24}, {3, 24}, {3, 24},
        {4, 24}, {4, 24}, {4, 23}, {5, 23}, {5, 23}, {6, 23}, {6, 23}, {6, 23}, {7, 23}, {7, 23},
        {7, 23}, {8, 22}, {8, 22}, {8, 22}, {9, 22}, {9, 22}, {9, 22}, {9, 22}, {10, 22}, {10, 22},
        {10, 22}, {10, 21}, {11, 21}, {11, 21}, {11, 21}, {11, 21}, {12, 21}, {12, 21}, {12, 21},
        {12, 20}, {13, 20}, {13, 20}, {13, 20}, {13, 20}, {13, 20}, {14, 20}, {14, 20}, {14, 19},
        {14, 19}, {14, 19}, {15, 19}, {15, 19}, {15, 19}, {15, 19}, {15, 18}, {15, 18}, {16, 18},
        {16, 18}, {16, 18}, {16, 18}, {16, 18}, {16, 17}, {17, 17}, {17, 17}, {17, 25},
    };
    volatile int64_t *const cleared = sums; /* which keeps memset out */
    detector_sound_fft(z);
    KN_KEEP_LOOP
    for (int part = 0; part < 26; part++) {
        cleared[part] = 0;
    }
    KN_KEEP_LOOP
    for (int k = 0; k <= 64; k++) {
        int64_t rising;
        int64_t falling;
        detector_sound_powers(z, k, &rising, &falling);
        sums[KN_READ_U8(parts[k][0])] += rising;
        sums[KN_READ_U8(parts[k][1])] += falling;
    }
}
#endif

/* The first 32 bits of a size above 0, from its highest 1 on. Sets its length in bits. */
KN_STATIC uint32_t detector_sound_leading(uint64_t size, int32_t *length)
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

/* ln(size * 2^exponent) for a size above 0, with 15 binary places. */
KN_APART int32_t detector_sound_fixed_log(uint64_t size, int32_t exponent)
{
    const int32_t ln2 = 22713;
    int32_t length;
    const uint32_t after_the_one = (detector_sound_leading(size, &length) << 1u) >> 17u;
    const int32_t fraction = (int32_t)after_the_one;
    int32_t series = 0;
    series = detector_sound_down((series + 1332) * fraction, 15u);
    series = detector_sound_down((series - 5113) * fraction, 15u);
    series = detector_sound_down((series + 10007) * fraction, 15u);
    series = detector_sound_down((series - 16279) * fraction, 15u);
    series = detector_sound_down((series + 32766) * fraction, 15u);
    return (((exponent + length) - 1) * ln2) + series;
}

/* Sets y to difference * multiplier / 2^shift, rounded. Returns 1 if it had to be clipped. */
KN_INLINE int detector_sound_to_series(int8_t *y, int32_t difference, int32_t multiplier, uint32_t shift)
{
    const uint32_t one = 1u;
    const uint32_t half = one << (shift - 1u);
    const int32_t steps = detector_sound_down((difference * multiplier) + (int32_t)half, shift);
    const int32_t clipped = (steps < -128) ? -128 : ((steps > 127) ? 127 : steps);
    *y = (int8_t)clipped;
    return (clipped != steps) ? 1 : 0;
}

/* One channel's bands: the log of the power, less `level`, as int8. Returns 1 if one is refused. */
KN_APART int detector_sound_bands(const int16_t *x, int8_t *y, int32_t offset, int64_t silence, int32_t loudest, int32_t level, int32_t multiplier, uint32_t shift)
{
    int32_t z[256];
    int64_t sums[26];
    int loud = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 256; i += 8) {
        z[i] = detector_sound_tapered(x[i] - offset, i);
        z[i + 1] = detector_sound_tapered(x[i + 1] - offset, i + 1);
        z[i + 2] = detector_sound_tapered(x[i + 2] - offset, i + 2);
        z[i + 3] = detector_sound_tapered(x[i + 3] - offset, i + 3);
        z[i + 4] = detector_sound_tapered(x[i + 4] - offset, i + 4);
        z[i + 5] = detector_sound_tapered(x[i + 5] - offset, i + 5);
        z[i + 6] = detector_sound_tapered(x[i + 6] - offset, i + 6);
        z[i + 7] = detector_sound_tapered(x[i + 7] - offset, i + 7);
    }
    detector_sound_add_powers(z, sums);
    KN_KEEP_LOOP
    for (int band = 0; band < 24; band++) {
        const int64_t total = sums[band] + sums[band + 1] + silence;
        const int32_t power = detector_sound_down(detector_sound_fixed_log((uint64_t)total, 0), 5u);
        if (power > loudest) {
            loud = 1;
        }
        (void)detector_sound_to_series(&y[band], power - level, multiplier, shift);
    }
    return loud;
}

/* The bands of 256 samples, channel after channel. Returns 1 if one is far louder than any in training. */
KN_STATIC int detector_sound_frame(const int16_t *x, int8_t *y)
{
    int loud = 0;
    loud += detector_sound_bands(&x[0], &y[0], 0L, 337750LL, 65536L, 26310L, 15615, 20u);
    return (loud > 0) ? 1 : 0;
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && defined(__thumb__)
KN_STATIC void detector_sound_copy_words_int16(const int16_t *from, int16_t *to, int count)
{
    typedef uint32_t __attribute__((may_alias)) word;
    const word *next = (const word *)(const void *)from;
    const word *const end = (const word *)(const void *)&from[count];
    volatile word *target = (word *)(void *)to;
    KN_KEEP_LOOP
    while (next != end) {
        *target++ = *next++;
    }
}
#else
/* From the first value on, so `to` may overlap `from` if it lies before it. */
KN_STATIC void detector_sound_copy_words_int16(const int16_t *from, volatile int16_t *to, int count)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = from[i];
    }
}
#endif

/* About 4096 * exp(logit - largest), where 14.14951 steps of a logit make 1. */
KN_INLINE uint32_t detector_sound_odds(int8_t logit, int8_t largest)
{
    static const uint16_t by_gap[] KN_IN_FLASH = {
        4096u, 3839u, 3585u, 3345u, 3118u, 2904u, 2703u, 2515u, 2340u, 2179u, 2032u, 1899u, 1769u,
        1650u, 1537u, 1432u, 1333u, 1240u, 1154u, 1075u, 1003u, 937u, 875u, 814u, 758u, 706u, 657u,
        611u, 569u, 530u, 495u, 462u, 431u, 402u, 375u, 348u, 324u, 301u, 280u, 261u, 244u, 228u,
        213u, 199u, 185u, 172u, 159u, 148u, 138u, 129u, 120u, 112u, 105u, 98u, 91u, 85u, 79u, 73u,
        68u, 63u, 59u, 55u, 51u, 48u, 45u, 42u, 39u, 36u, 33u, 31u, 29u, 27u, 25u, 23u, 22u, 20u,
        19u, 17u, 16u, 15u, 14u, 13u, 12u, 11u, 10u, 10u, 9u, 8u, 8u, 7u, 7u, 6u, 6u, 5u, 5u, 5u,
        4u, 4u, 4u, 3u, 3u, 3u, 3u, 2u, 2u, 2u, 2u, 2u, 2u, 1u, 1u, 1u, 1u, 1u, 1u, 1u, 1u, 1u, 0u,
    };
    const int gap = (int)largest - (int)logit;
    const int last = 118;
    return KN_READ_U16(by_gap[(gap < last) ? gap : last]);
}

/* Fills `odds`, and returns 16777216 / their sum. The stream keeps the logits. */
KN_INLINE uint32_t detector_sound_softmax(detector_sound_stream *s, const int8_t *logits, uint16_t *odds)
{
    volatile int8_t *const kept = s->logits; /* which keeps memcpy out */
    int8_t largest = logits[0];
    uint32_t total = 0u;
    uint32_t rest = 16777216UL;
    uint32_t inverse = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SOUND_OUTPUTS; i++) {
        const int8_t logit = logits[i];
        kept[i] = logit;
        if (logit > largest) {
            largest = logit;
        }
    }
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SOUND_OUTPUTS; i++) {
        const uint32_t own = detector_sound_odds(logits[i], largest);
        odds[i] = (uint16_t)own;
        total += own;
    }
    /* A division, bit by bit, since some cores have no instruction for it. */
    total <<= 12u;
    KN_KEEP_LOOP
    for (uint32_t bit = 4096u; bit > 0u; bit >>= 1u) {
        if (rest >= total) {
            rest -= total;
            inverse += bit;
        }
        total >>= 1u;
    }
    return inverse;
}

/* An event is a peak of the smoothed probability that there is something. Returns its class, or
 * DETECTOR_SOUND_WAIT. Every step runs the same loops, so it takes about the same time. */
KN_APART int detector_sound_detect(detector_sound_stream *s, const int8_t *logits)
{
    uint16_t odds[DETECTOR_SOUND_OUTPUTS];
    const uint32_t inverse = detector_sound_softmax(s, logits, odds);
    const uint8_t *const at_peak = &s->percents[s->peak];
    uint8_t *const latest = &s->percents[DETECTOR_SOUND_CLASSES - s->peak];
    int score = 0; /* out of 16384 */
    int winner = DETECTOR_SOUND_WAIT; /* of the peak's classes, the one that passes its threshold furthest */
    int furthest = -1;
    int event = DETECTOR_SOUND_WAIT;
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SOUND_CLASSES; i++) {
        uint16_t *const before = &s->shares[2 * i]; /* the oldest first */
        const uint32_t share = ((uint32_t)odds[i + 1] * inverse) >> 12u;
        const uint32_t smoothed = (uint32_t)before[0] + (2u * (uint32_t)before[1]) + share;
        const int margin = (int)at_peak[i] - (int)s->thresholds[i];
        before[0] = before[1];
        before[1] = (uint16_t)share;
        latest[i] = (uint8_t)(((smoothed * 100u) + 8192u) >> 14u);
        score += (int)smoothed;
        if (margin > furthest) {
            furthest = margin;
            winner = i;
        }
    }
    if (score < (s->blocked - score)) {
        s->blocked = 0;
    }
    if (s->steps < 7) {
        score = 0; /* its event would lie before the start */
    }
    if ((score > s->best) && (score > s->previous) && (s->blocked == 0)) {
        s->best = score;
        s->waited = 0;
        s->peak = DETECTOR_SOUND_CLASSES - s->peak;
    } else if (s->waited < 2) {
        s->waited++;
    } else {
        if ((s->best > 0) && (winner >= 0)) {
            event = winner;
            s->confidence = (int)at_peak[winner];
            s->blocked = (score < (s->best - score)) ? 0 : s->best;
        }
        s->best = 0;
    }
    s->previous = score;
    return event;
}

/* Computes the step that the samples have filled. Returns an event's class, or DETECTOR_SOUND_WAIT. */
KN_APART int detector_sound_advance(detector_sound_stream *s)
{
    detector_sound_arena memory;
    detector_sound_arena *const a = &memory;
    int8_t *const series = a->memory.int8;
    const int16_t *const x = s->samples;
    if (s->steps == 0) {
        s->best = 0;
        s->waited = 0;
        s->blocked = 0;
        s->previous = 0;
        s->peak = 0;
        detector_sound_fill_uint16(s->shares, 2 * DETECTOR_SOUND_CLASSES, 0u);
        detector_sound_fill_uint8(s->percents, DETECTOR_SOUND_CLASSES, 0u);
        s->oldest[0] = 0;
        s->oldest[1] = 0;
        s->oldest[2] = 0;
        /* As if the first step had always been repeated. */
        volatile int16_t *const earlier = s->samples; /* which keeps memmove out */
        KN_KEEP_LOOP
        for (int i = 95; i >= 0; i--) {
            earlier[i] = x[i + 320];
        }
    }
    KN_KEEP_LOOP
    for (int i = 0; i < 2; i++) {
        (void)detector_sound_frame(&x[i * 160], &series[i * 24]);
    }
    detector_sound_copy_words_int16(&x[320], s->samples, 96);
    detector_sound_layer1(a, s);
    detector_sound_layer2(a);
    detector_sound_layer3(a, s);
    detector_sound_layer4(a);
    detector_sound_layer5(a);
    detector_sound_layer6(a, s);
    detector_sound_layer7(a);
    detector_sound_layer8(a);
    detector_sound_layer9(a);
    const int event = detector_sound_detect(s, &a->memory.int8[140]);
    s->count = 96;
    if (s->steps < 8) {
        s->steps++;
    }
    return event;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void detector_sound_fill_int8(volatile int8_t *to, int count, int8_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} detector_sound_word;

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float detector_sound_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

KN_INLINE uint32_t detector_sound_bits(float value)
{
    detector_sound_word word;
    word.value = detector_sound_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t detector_sound_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = detector_sound_bits(value);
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
KN_INLINE float detector_sound_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float detector_sound_mul(float a, float b)
{
    return detector_sound_rounded(a * b);
}
#endif

/* One sample's readings as 16-bit integers. Returns 1 if one does not fit, as NaN does not. */
KN_STATIC int detector_sound_to_sample(const float *x, int16_t *sample)
{
    /* A channel that is never read has the scale 0. */
    static const float scales[] KN_IN_FLASH = {
        4.09600000e+03f,
    };
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SOUND_INPUTS; i++) {
        const float scale = KN_READ_FLOAT(scales[i]);
        int32_t reading = 0;
        if (detector_sound_bits(scale) != 0u) {
            reading = detector_sound_nearest(detector_sound_mul(x[i], scale));
        }
        if ((reading < -32768L) || (reading > 32767L)) {
            refused = 1;
            reading = 0;
        }
        sample[i] = (int16_t)reading;
    }
    return refused;
}

const char *detector_sound_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case DETECTOR_SOUND_CLASS_EVENT_0:
        label = "event 0";
        break;
    case DETECTOR_SOUND_CLASS_EVENT_1:
        label = "event 1";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void detector_sound_stream_init(detector_sound_stream *s)
{
    (void)detector_sound_restart(s);
    s->confidence = 0;
    detector_sound_fill_int8(s->logits, DETECTOR_SOUND_OUTPUTS, 0);
    s->thresholds[0] = (uint8_t)DETECTOR_SOUND_THRESHOLD_EVENT_0;
    s->thresholds[1] = (uint8_t)DETECTOR_SOUND_THRESHOLD_EVENT_1;
}

void detector_sound_stream_set_threshold(detector_sound_stream *s, int class_index, int percent)
{
    const int raised = (percent < 1) ? 1 : percent;
    const int held = (raised > 101) ? 101 : raised;
    if ((class_index >= 0) && (class_index < DETECTOR_SOUND_CLASSES)) {
        s->thresholds[class_index] = (uint8_t)held;
    }
}

int detector_sound_stream_confidence(const detector_sound_stream *s)
{
    return s->confidence;
}

int detector_sound_stream_push_int(detector_sound_stream *s, const int16_t *sample)
{
    int answer = DETECTOR_SOUND_WAIT;
    if (detector_sound_refuses_sample(sample) != 0) {
        answer = detector_sound_restart(s);
    } else {
        const int count = s->count + DETECTOR_SOUND_INPUTS;
        volatile int16_t *const kept = &s->samples[s->count]; /* which keeps memcpy out */
        kept[0] = sample[0];
        s->count = count;
        if (count == 416) {
            answer = detector_sound_advance(s);
        }
    }
    return answer;
}

int detector_sound_stream_push_block_int(detector_sound_stream *s, const int16_t *samples, int count, int *taken)
{
    int answer = DETECTOR_SOUND_WAIT;
    int done = 0;
    while ((done < count) && (answer == DETECTOR_SOUND_WAIT)) {
        const int room = (416 - s->count);
        const int left = count - done;
        const int wanted = (left < room) ? left : room;
        const int16_t *const from = &samples[done];
        volatile int16_t *const kept = &s->samples[s->count]; /* which keeps memcpy out */
        int good = 0;
        KN_KEEP_LOOP
        while ((good < wanted) && (detector_sound_refuses_sample(&from[good]) == 0)) {
            kept[good] = from[good];
            good++;
        }
        s->count += good;
        done += good;
        if (good < wanted) {
            answer = detector_sound_restart(s);
            done++;
        }
        if (good == room) {
            answer = detector_sound_advance(s);
        }
    }
    *taken = done;
    return answer;
}

int detector_sound_stream_push(detector_sound_stream *s, const float *sample)
{
    int16_t whole[DETECTOR_SOUND_INPUTS];
    int answer;
    if (detector_sound_to_sample(sample, whole) != 0) {
        answer = detector_sound_restart(s);
    } else {
        answer = detector_sound_stream_push_int(s, whole);
    }
    return answer;
}

/* Streams made-up samples at the lowest thresholds. It holds a whole stream on the stack. */
int detector_sound_self_test(void)
{
    /* Each channel's lowest sample and its width. */
    static const int32_t ranges[DETECTOR_SOUND_INPUTS][2] KN_IN_FLASH = {
        {-4096, 8192},
    };
    /* Of the answers, the confidence and the logits of each probe's 6 steps. */
    static const uint32_t checksums[] KN_IN_FLASH = {
        0xCB4A03ACu, 0xBE60BA78u, 0x2BFEB4CFu,
    };
    const uint32_t factor = 1664525UL;
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    detector_sound_stream stream;
    uint32_t state = 0u; /* of a linear congruential generator */
    uint32_t sum = 0u;
    uint32_t answers = 0u;
    int due = DETECTOR_SOUND_HOP;
    int steps = 0;
    int probe = 1;
    int failed = 0;
    detector_sound_stream_init(&stream);
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SOUND_CLASSES; i++) {
        detector_sound_stream_set_threshold(&stream, i, 1);
    }
    while ((failed == 0) && (probe <= 3)) {
        int16_t sample[DETECTOR_SOUND_INPUTS];
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < DETECTOR_SOUND_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            const uint32_t above = (state * (uint32_t)KN_READ_32(ranges[i][1])) >> 16u;
            const int32_t reading = KN_READ_32(ranges[i][0]) + (int32_t)above;
            sample[i] = (int16_t)reading;
        }
        const int answer = detector_sound_stream_push_int(&stream, sample) - DETECTOR_SOUND_WAIT;
        answers += (uint32_t)answer;
        if (due == 0) {
            sum = (sum * factor) + answers + (uint32_t)detector_sound_stream_confidence(&stream);
            KN_KEEP_LOOP
            for (int i = 0; i < DETECTOR_SOUND_OUTPUTS; i++) {
                const uint32_t bits = (uint32_t)(stream.logits[i]);
                sum = (sum * factor) + bits;
            }
            answers = 0u;
            due = DETECTOR_SOUND_HOP;
            steps++;
        }
        if (steps == 6) {
            if (sum != KN_READ_U32(checksums[probe - 1])) {
                failed = probe;
            }
            sum = 0u;
            steps = 0;
            probe++;
        }
    }
    return failed;
}
