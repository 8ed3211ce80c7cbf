/* imported_int8.c: written by kilonet 0.1.0, model 4a6a2fda, optimized for speed.
 *
 * An imported int8 network of 7 layers.
 * It is yours, with no licence terms attached but those of the network.
 * kilonet's next export replaces it.
 */
#include "imported_int8.h"

#include <stddef.h>
#include <stdint.h>

#if IMPORTED_INT8_MODEL_HASH != 0x4a6a2fdaUL
#error "imported_int8.h belongs to another model. Copy imported_int8.c and imported_int8.h together."
#endif
#if IMPORTED_INT8_ARENA_BYTES != 120
#error "imported_int8.h belongs to another export. Copy imported_int8.c and imported_int8.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_8(constant) ((int8_t)pgm_read_byte(&(constant)))
#define KN_READ_32(constant) ((int32_t)pgm_read_dword(&(constant)))
#else
/* So does a Teensy 4, whose PROGMEM this is. */
#if defined(__IMXRT1062__) && !defined(KILONET_TABLES_IN_RAM)
#define KN_IN_FLASH __attribute__((section(".progmem")))
#else
#define KN_IN_FLASH
#endif
#define KN_READ_8(constant) (constant)
#define KN_READ_32(constant) (constant)
#endif

/* A routine may go unused where a tuned kernel takes its caller's place. */
#ifdef __GNUC__
#define KN_STATIC static __attribute__((unused))
#define KN_INLINE static inline __attribute__((always_inline, unused))
#else
#define KN_STATIC static
#define KN_INLINE static inline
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
static __attribute__((noinline, unused)) void imported_int8_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_OPAQUE void imported_int8_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_INLINE int32_t imported_int8_high_product(int32_t a, int32_t b)
{
    const int32_t a_low = (uint16_t)a, a_high = a >> 16;
    const int32_t b_low = (uint16_t)b, b_high = b >> 16;
    const int32_t first = (a_high * b_low) + (int32_t)(((uint32_t)a_low * (uint32_t)b_low) >> 16);
    const int32_t second = (a_low * b_high) + (uint16_t)first + 0x4000;
    return (int32_t)((2u * (uint32_t)((a_high * b_high) + (first >> 16))) + (uint32_t)(second >> 15));
}
#else
/* a * b / 2^31, with halves rounded up. */
KN_INLINE int32_t imported_int8_high_product(int32_t a, int32_t b)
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
KN_INLINE int32_t imported_int8_rectified(int32_t value, int32_t fraction, int shift)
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
/* The same as imported_int8_multiplied for a factor under a half, but 0 for a value under 0. */
KN_INLINE int32_t imported_int8_rectified(int32_t value, int32_t fraction, int shift)
{
    const int down = -1 - shift;
    uint32_t rounded = 0u;
    if (value > 0) {
        const uint32_t high = (uint32_t)imported_int8_high_product(value, fraction);
        rounded = ((high >> (uint32_t)down) + 1u) >> 1u;
    }
    return (int32_t)rounded;
}
#endif

/* It wraps round, as TFLite's sum does. */
KN_INLINE int32_t imported_int8_biased(int32_t sum, int32_t bias)
{
    const uint32_t total = (uint32_t)sum + (uint32_t)bias;
    return (int32_t)total;
}

KN_INLINE int8_t imported_int8_narrow(int32_t steps, int32_t zero_point, int32_t low, int32_t high)
{
    const int32_t least = low - zero_point;
    const int32_t most = high - zero_point;
    const int32_t floored = (steps < least) ? least : steps;
    const int32_t capped = (floored > most) ? most : floored;
    const int32_t value = capped + zero_point;
    return (int8_t)value;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void imported_int8_fill_int8(volatile int8_t *to, int count, int8_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* Copies `count` items of `width` values. */
KN_INLINE void imported_int8_gather_int8(const int8_t *from, volatile int8_t *to, int count, int width, int from_step, int to_step)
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
KN_STATIC void imported_int8_fill_int16(int16_t *to, int count, int16_t value)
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
KN_STATIC void imported_int8_fill_int16(volatile int16_t *to, int count, int16_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}
#endif

/* Halves round away from zero. */
KN_INLINE int8_t imported_int8_average(int32_t sum, int32_t count)
{
    const int32_t half = count / 2;
    const int32_t away = (sum > 0) ? half : -half;
    const int32_t mean = (sum + away) / count;
    return (int8_t)mean;
}

/* value * fraction / 2^31 * 2^shift, by TFLite's double rounding. */
KN_INLINE int32_t imported_int8_multiplied(int32_t value, int32_t fraction, int shift)
{
    const int down = (shift < 0) ? -shift : 0;
    const int up = shift + down;
    const uint32_t raised = (uint32_t)value << (uint32_t)up;
    const int32_t high = imported_int8_high_product((int32_t)raised, fraction);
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
/* For a count that only the caller knows: take `n` off it, and loop while that leaves enough. */
#define KN_SKIP_IF_UNDER(r, n, label) "subs r" #r ", #" #n "\n blt " #label "f\n"
#define KN_WHILE_LEFT(r, n, label) "subs r" #r ", #" #n "\n bge " #label "b\n"
#define KN_ODD(r, word) "sxtb16 r" #r ", r" #word ", ror #8\n"

/* Layer 1: conv 1x2, to 1 x 9 x 4. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels, from 16-bit values, which the caller has widened. */
static const uint32_t imported_int8_layer1_table[] KN_IN_FLASH = {
    0x8E2CDB00u, 0x08000000u, 0x0006D948u, 0xFFFFFE48u, 0xABD1E7FAu, 0x10DBCCF3u, 0x0FF0C852u,
    0xEA03F505u, 0x0001CB0Bu, 0xFFFFFE0Bu, 0xE700FB10u, 0x0AEBB437u, 0x11171C0Eu, 0x3411E609u,
};

static __attribute__((noinline)) void imported_int8_layer1_tiles3(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_LOAD(2, 1, 0) KN_STORE(2, 13, 20)
        KN_LOAD(2, 1, 4) KN_STORE(2, 13, 24) KN_FORWARD(1, 1, 8) KN_STORE(1, 13, 4)
        KN_FORWARD(1, 1, 48) KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4)
        KN_LABEL(7) KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 8)
        KN_LOAD(6, 0, 16) KN_LOAD(7, 1, 4) KN_LOAD(8, 1, 12) KN_LOAD(10, 0, 4) KN_LOAD(11, 0, 12)
        KN_MAC2(14, 2, 3, 4) KN_MAC2(12, 2, 5, 4) KN_MAC2(4, 2, 6, 4) KN_EVEN(2, 2)
        KN_MAC2(3, 2, 3, 7) KN_MAC2(5, 2, 5, 7) KN_MAC2(7, 2, 6, 7) KN_MAC2(14, 8, 10, 14)
        KN_MAC2(12, 8, 11, 12) KN_LOAD(2, 0, 20) KN_LOAD(6, 1, 16) KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8)
        KN_MAC2(3, 8, 10, 3) KN_MAC2(5, 8, 11, 5) KN_MAC2(7, 8, 2, 7) KN_LOAD(2, 0, 8)
        KN_LOAD(8, 0, 16) KN_LOAD(10, 0, 24) KN_LOAD(11, 1, 20) KN_MAC2(14, 6, 2, 14)
        KN_MAC2(12, 6, 8, 12) KN_MAC2(4, 6, 10, 4) KN_EVEN(6, 6) KN_MAC2(3, 6, 2, 3)
        KN_MAC2(5, 6, 8, 5) KN_MAC2(7, 6, 10, 7) KN_LOAD(2, 0, 12) KN_LOAD(6, 0, 20)
        KN_LOAD(8, 0, 28) KN_LOAD(10, 13, 20) KN_MAC2(14, 11, 2, 14) KN_MAC2(12, 11, 6, 12)
        KN_MAC2(4, 11, 8, 4) KN_EVEN(11, 11) KN_MAC2(3, 11, 2, 3) KN_MAC2(5, 11, 6, 5)
        KN_MAC2(7, 11, 8, 7) KN_SPLIT(14, 3) KN_SPLIT(12, 5) KN_SPLIT(4, 7) KN_SET(11, -128)
        KN_HIGH(14, 10) KN_HIGH(12, 10) KN_HIGH(4, 10) KN_LOAD(2, 13, 24) KN_LOAD(6, 13, 0)
        KN_LOAD(8, 13, 8) KN_SHIFT(14, 2, 11) KN_SATURATE(14) KN_SHIFT(12, 2, 11) KN_SATURATE(12)
        KN_SHIFT(4, 2, 11) KN_SATURATE(4) KN_STORE_BYTE(14, 6, 0) KN_STORE_BYTE(12, 6, 4)
        KN_STORE_BYTE(4, 6, 8) KN_HIGH(3, 10) KN_HIGH(5, 10) KN_HIGH(7, 10) KN_SHIFT(3, 2, 11)
        KN_SATURATE(3) KN_SHIFT(5, 2, 11) KN_SATURATE(5) KN_SHIFT(7, 2, 11) KN_SATURATE(7)
        KN_STORE_BYTE(3, 6, 1) KN_STORE_BYTE(5, 6, 5) KN_STORE_BYTE(7, 6, 9) KN_FORWARD(6, 6, 2)
        KN_STORE(6, 13, 0) KN_FORWARD(1, 1, 24) KN_UNTIL(1, 8, 7) KN_LOAD(2, 13, 0)
        KN_FORWARD(2, 2, 8) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 24) KN_COUNT_DOWN_IN(3, 12, 1)
        KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void imported_int8_layer1_widen(const int8_t *from, int16_t *to, int count)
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
KN_OPAQUE void imported_int8_layer1_strip(const int8_t *x, int8_t *y, int16_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        imported_int8_fill_int16(strip, before * 4, 17);
    }
    if (after > 0) {
        imported_int8_fill_int16(&strip[(before + inside) * 4], after * 4, 17);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            imported_int8_layer1_widen(&x[(line * 36)], &strip[(before * 4) + (tap * 4)], inside);
        }
    }
    if (positions >= 3) {
        imported_int8_layer1_tiles3(strip, imported_int8_layer1_table, y, positions / 3);
    }
}

KN_OPAQUE void imported_int8_layer1(imported_int8_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int16_t *const strip = &a->memory.int16[18];
    imported_int8_layer1_strip(&x[0], &y[0], strip, 0, 0, 9, 1, 9);
}
#else
KN_OPAQUE void imported_int8_layer1_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t imported_int8_layer1_weights[] KN_IN_FLASH = {
        -24, -6, -5, 16, -51, -13, -76, 55, -84, -47, -25, 0, 17, -37, 11, -21, -56, 82, 28, 14, -11, 5,
        -26, 9, 16, -16, 17, 23, -22, 3, 52, 17,
    };
    static const int32_t imported_int8_layer1_biases[] KN_IN_FLASH = {
        1755, -440, 461, -501,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 4)];
        KN_KEEP_LOOP
        for (int first = 0; first < 4; first += 4) {
            const int count = 4;
            int32_t sums[4];
            imported_int8_dot_int8(&x[(at * 4)], &imported_int8_layer1_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(imported_int8_layer1_biases[first + i]);
                const int32_t fraction = 1192652160L;
                const int shift = -5;
                out[first + i] = imported_int8_narrow(imported_int8_rectified(imported_int8_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void imported_int8_layer1_strip(const int8_t *x, int8_t *y, int8_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        imported_int8_fill_int8(strip, before * 4, 17);
    }
    if (after > 0) {
        imported_int8_fill_int8(&strip[(before + inside) * 4], after * 4, 17);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            imported_int8_gather_int8(&x[(line * 36)], &strip[(before * 4) + (tap * 4)], inside, 4, 4, 4);
        }
    }
    imported_int8_layer1_multiply(strip, y, positions);
}

KN_OPAQUE void imported_int8_layer1(imported_int8_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int8_t *const strip = &a->memory.int8[36];
    imported_int8_layer1_strip(&x[0], &y[0], strip, 0, 0, 9, 1, 9);
}
#endif

/* Layer 2: average pool, to 1 x 5 x 4. */
#ifdef KN_DSP
KN_OPAQUE void imported_int8_layer2(imported_int8_arena *a)
{
    /* Four channels to a word. */
    const uint32_t *const x = a->memory.uint32;
    int8_t *const y = &a->memory.int8[100];
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 5; column++) {
        const int left_tap = (column * 2) - 2;
        const int left = (left_tap < 0) ? 0 : left_tap;
        const int columns = ((left_tap > 4) ? 9 : (left_tap + 5)) - left;
        const int window = (top * 9) + left;
        const int out = column;
        KN_KEEP_LOOP
        for (int channel = 0; channel < 1; channel++) {
            uint32_t even = 0u;
            uint32_t odd = 0u;
            KN_KEEP_LOOP
            for (int i = 0; i < rows; i++) {
                KN_KEEP_LOOP
                for (int j = 0; j < columns; j++) {
                    __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8" : "+&r"(even), "+r"(odd) : "r"(x[window + channel + (i * 9) + j]));
                }
            }
            y[(4 * (out + channel)) + 0] = imported_int8_average((int16_t)even, (int32_t)rows * (int32_t)columns);
            y[(4 * (out + channel)) + 1] = imported_int8_average((int16_t)odd, (int32_t)rows * (int32_t)columns);
            y[(4 * (out + channel)) + 2] = imported_int8_average((int16_t)(even >> 16), (int32_t)rows * (int32_t)columns);
            y[(4 * (out + channel)) + 3] = imported_int8_average((int16_t)(odd >> 16), (int32_t)rows * (int32_t)columns);
        }
    }
}
#else
KN_OPAQUE void imported_int8_layer2(imported_int8_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[100];
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 5; column++) {
        const int left_tap = (column * 2) - 2;
        const int left = (left_tap < 0) ? 0 : left_tap;
        const int columns = ((left_tap > 4) ? 9 : (left_tap + 5)) - left;
        const int window = (top * 36) + (left * 4);
        const int out = (column * 4);
        KN_KEEP_LOOP
        for (int channel = 0; channel < 4; channel++) {
            int32_t sum = 0;
            KN_KEEP_LOOP
            for (int i = 0; i < rows; i++) {
                KN_KEEP_LOOP
                for (int j = 0; j < columns; j++) {
                    sum += (int32_t)x[window + channel + (i * 36) + (j * 4)];
                }
            }
            y[out + channel] = imported_int8_average(sum, (int32_t)rows * (int32_t)columns);
        }
    }
}
#endif

/* Layer 3: max pool, to 1 x 2 x 4. */
#ifdef KN_DSP
KN_OPAQUE void imported_int8_layer3(imported_int8_arena *a)
{
    /* Four channels to a word. */
    const uint32_t *const x = &a->memory.uint32[25];
    uint32_t *const y = a->memory.uint32;
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 2; column++) {
        const int left_tap = (column * 3);
        const int left = (left_tap < 0) ? 0 : left_tap;
        const int columns = ((left_tap > 2) ? 5 : (left_tap + 3)) - left;
        const int window = (top * 5) + left;
        const int out = column;
        KN_KEEP_LOOP
        for (int channel = 0; channel < 1; channel++) {
            uint32_t largest = 0x80808080u;
            uint32_t unused;
            KN_KEEP_LOOP
            for (int i = 0; i < rows; i++) {
                KN_KEEP_LOOP
                for (int j = 0; j < columns; j++) {
                    __asm__("ssub8 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(x[window + channel + (i * 5) + j]) : "cc");
                }
            }
            y[out + channel] = largest;
        }
    }
}
#else
KN_OPAQUE void imported_int8_layer3(imported_int8_arena *a)
{
    const int8_t *const x = &a->memory.int8[100];
    int8_t *const y = a->memory.int8;
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 2; column++) {
        const int left_tap = (column * 3);
        const int left = (left_tap < 0) ? 0 : left_tap;
        const int columns = ((left_tap > 2) ? 5 : (left_tap + 3)) - left;
        const int window = (top * 20) + (left * 4);
        const int out = (column * 4);
        KN_KEEP_LOOP
        for (int channel = 0; channel < 4; channel++) {
            int8_t largest = x[window + channel];
            KN_KEEP_LOOP
            for (int i = 0; i < rows; i++) {
                KN_KEEP_LOOP
                for (int j = 0; j < columns; j++) {
                    largest = (x[window + channel + (i * 20) + (j * 4)] > largest) ? x[window + channel + (i * 20) + (j * 4)] : largest;
                }
            }
            y[out + channel] = largest;
        }
    }
}
#endif

/* Layer 4: depthwise 1x1, to 1 x 2 x 8. */
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void imported_int8_layer4_filter(const int8_t *plane, int8_t *y, int channel)
{
    static const int8_t imported_int8_layer4_weights[] KN_IN_FLASH = {
        38, -34, 27, 50, -57, -51, -127, -18,
    };
    static const int32_t imported_int8_layer4_biases[] KN_IN_FLASH = {
        4161, -3832, 3472, 5447, -6170, -5134, -13226, -1946,
    };
    static const int32_t imported_int8_layer4_fractions[] KN_IN_FLASH = {
        2147129856, 1147739008, 1645374976, 1378685440, 1506377088, 2106076160, 1175954432, 1726815104,
    };
    static const int8_t imported_int8_layer4_shifts[] KN_IN_FLASH = {
        -5, -4, -5, -5, -5, -5, -5, 3,
    };
    const int8_t *const w = &imported_int8_layer4_weights[channel * 1];
    const int32_t bias = KN_READ_32(imported_int8_layer4_biases[channel]);
    const int32_t fraction = KN_READ_32(imported_int8_layer4_fractions[channel]);
    const int shift = (int)KN_READ_8(imported_int8_layer4_shifts[channel]);
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 2; at++) {
            const int8_t *const x = &plane[(line * 4) + at];
            int32_t sum = 0;
            sum = sum + ((int32_t)KN_READ_8(w[0]) * (int32_t)x[0]);
            y[(line * 16) + (at * 8)] = imported_int8_narrow(imported_int8_multiplied(imported_int8_biased(sum, bias), fraction, shift), -128, -128, 127);
        }
    }
}

KN_OPAQUE void imported_int8_layer4(imported_int8_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[8];
    int8_t *const plane = &a->memory.int8[116];
    KN_KEEP_LOOP
    for (int channel = 0; channel < 8; channel++) {
        const int source = channel / 2;
        KN_KEEP_LOOP
        for (int line = 0; line < 1; line++) {
            imported_int8_gather_int8(&x[(line * 8) + source], &plane[(line * 2)], 2, 1, 4, 1);
        }
        imported_int8_layer4_filter(plane, &y[channel], channel);
    }
}

/* Layer 5: mean, to 1 x 1 x 8. */
#ifdef KN_DSP
KN_OPAQUE void imported_int8_layer5(imported_int8_arena *a)
{
    /* Four channels to a word. */
    const uint32_t *const x = &a->memory.uint32[2];
    int8_t *const y = a->memory.int8;
    const int top = 0;
    const int rows = 1;
    const int left = 0;
    const int columns = 2;
    const int window = (top * 4) + (left * 2);
    const int out = 0;
    KN_KEEP_LOOP
    for (int channel = 0; channel < 2; channel++) {
        uint32_t even = 0u;
        uint32_t odd = 0u;
        (void)rows;
        (void)columns;
        __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8" : "+&r"(even), "+r"(odd) : "r"(x[window + channel]));
        __asm__("sxtab16 %0, %0, %2\n sxtab16 %1, %1, %2, ror #8" : "+&r"(even), "+r"(odd) : "r"(x[window + channel + 2]));
        y[(4 * (out + channel)) + 0] = imported_int8_narrow(imported_int8_multiplied((int16_t)even - (-256L), 1267273155L, 0), 31, -128, 127);
        y[(4 * (out + channel)) + 1] = imported_int8_narrow(imported_int8_multiplied((int16_t)odd - (-256L), 1267273155L, 0), 31, -128, 127);
        y[(4 * (out + channel)) + 2] = imported_int8_narrow(imported_int8_multiplied((int16_t)(even >> 16) - (-256L), 1267273155L, 0), 31, -128, 127);
        y[(4 * (out + channel)) + 3] = imported_int8_narrow(imported_int8_multiplied((int16_t)(odd >> 16) - (-256L), 1267273155L, 0), 31, -128, 127);
    }
}
#else
KN_OPAQUE void imported_int8_layer5(imported_int8_arena *a)
{
    const int8_t *const x = &a->memory.int8[8];
    int8_t *const y = a->memory.int8;
    const int top = 0;
    const int rows = 1;
    const int left = 0;
    const int columns = 2;
    const int window = (top * 16) + (left * 8);
    const int out = 0;
    KN_KEEP_LOOP
    for (int channel = 0; channel < 8; channel++) {
        int32_t sum = 0;
        (void)rows;
        (void)columns;
        sum += (int32_t)x[window + channel];
        sum += (int32_t)x[window + channel + 8];
        y[out + channel] = imported_int8_narrow(imported_int8_multiplied(sum - (-256L), 1267273155L, 0), 31, -128, 127);
    }
}
#endif

/* Layer 6: lookup, to 1 x 1 x 8. */
KN_OPAQUE void imported_int8_layer6(imported_int8_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    static const int8_t imported_int8_layer6_table[] KN_IN_FLASH = {
        -128, -128, -128, -128, -128, -128, -128, -128, -128, -128, -128, -128, -127, -127, -127, -127,
        -127, -127, -127, -127, -127, -127, -127, -127, -127, -127, -127, -127, -127, -127, -127, -127,
        -127, -127, -127, -127, -127, -127, -126, -126, -126, -126, -126, -126, -126, -126, -126, -126,
        -126, -126, -125, -125, -125, -125, -125, -125, -125, -125, -125, -124, -124, -124, -124, -124,
        -124, -123, -123, -123, -123, -122, -122, -122, -122, -121, -121, -121, -121, -120, -120, -120,
        -119, -119, -119, -118, -118, -117, -117, -116, -116, -115, -115, -114, -114, -113, -113, -112,
        -111, -111, -110, -109, -109, -108, -107, -106, -105, -104, -103, -103, -102, -101, -99, -98,
        -97, -96, -95, -94, -92, -91, -90, -88, -87, -85, -84, -82, -81, -79, -77, -76, -74, -72, -70,
        -68, -66, -64, -62, -60, -58, -56, -53, -51, -49, -47, -44, -42, -39, -37, -34, -32, -29, -27,
        -24, -21, -19, -16, -14, -11, -8, -5, -3, 0, 3, 5, 8, 11, 14, 16, 19, 21, 24, 27, 29, 32, 34,
        37, 39, 42, 44, 47, 49, 51, 53, 56, 58, 60, 62, 64, 66, 68, 70, 72, 74, 76, 77, 79, 81, 82, 84,
        85, 87, 88, 90, 91, 92, 94, 95, 96, 97, 98, 99, 101, 102, 103, 103, 104, 105, 106, 107, 108,
        109, 109, 110, 111, 111, 112, 113, 113, 114, 114, 115, 115, 116, 116, 117, 117, 118, 118, 119,
        119, 119, 120, 120, 120, 121, 121, 121, 121, 122, 122, 122, 122, 123, 123, 123, 123, 124, 124,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        y[i] = KN_READ_8(imported_int8_layer6_table[(int)x[i] + 128]);
    }
}

/* Layer 7: multiply, to 1 x 1 x 2 x 8. */
KN_OPAQUE void imported_int8_layer7(imported_int8_arena *a)
{
    const int8_t *const x = &a->memory.int8[8];
    const int8_t *const x1 = a->memory.int8;
    int8_t *const y = &a->memory.int8[104];
    KN_KEEP_LOOP
    for (int i0 = 0; i0 < 2; i0++) {
        KN_KEEP_LOOP
        for (int i1 = 0; i1 < 8; i1++) {
            const int32_t first = (int32_t)x[(i0 * 8) + i1] - (-128);
            const int32_t second = (int32_t)x1[i1] - (-128);
            y[(i0 * 8) + i1] = imported_int8_narrow(imported_int8_multiplied(first * second, 1867298202L, -5), -39, -128, 127);
        }
    }
}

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
#undef KN_SKIP_IF_UNDER
#undef KN_WHILE_LEFT
#undef KN_ODD

KN_STATIC uint32_t imported_int8_checksum_uint8(const uint8_t *values, int count)
{
    uint32_t sum = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        sum = (sum * 1664525UL) + (uint32_t)values[i];
    }
    return sum;
}

int8_t *imported_int8_input(imported_int8_arena *a)
{
    return a->memory.int8;
}

const int8_t *imported_int8_invoke(imported_int8_arena *a)
{
    imported_int8_layer1(a);
    imported_int8_layer2(a);
    imported_int8_layer3(a);
    imported_int8_layer4(a);
    imported_int8_layer5(a);
    imported_int8_layer6(a);
    imported_int8_layer7(a);
    return &a->memory.int8[104];
}

int imported_int8_self_test(imported_int8_arena *a)
{
    uint32_t state = 0u;
    int failed = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 36; i++) {
        state = (state * 1664525UL) + 1013904223UL;
        const uint32_t top = state >> 24u;
        const int value = (int)top - 128;
        a->memory.int8[i] = (int8_t)value;
    }
    imported_int8_layer1(a);
    if (imported_int8_checksum_uint8(a->memory.uint8, 36) != 0xDD7F649Eu) {
        failed = 1;
    }
    imported_int8_layer2(a);
    if ((failed == 0) && (imported_int8_checksum_uint8(&a->memory.uint8[100], 20) != 0x9D324B07u)) {
        failed = 2;
    }
    imported_int8_layer3(a);
    if ((failed == 0) && (imported_int8_checksum_uint8(a->memory.uint8, 8) != 0x8963C0E6u)) {
        failed = 3;
    }
    imported_int8_layer4(a);
    if ((failed == 0) && (imported_int8_checksum_uint8(&a->memory.uint8[8], 16) != 0xC81A6D41u)) {
        failed = 4;
    }
    imported_int8_layer5(a);
    if ((failed == 0) && (imported_int8_checksum_uint8(a->memory.uint8, 8) != 0x14106DF1u)) {
        failed = 5;
    }
    imported_int8_layer6(a);
    if ((failed == 0) && (imported_int8_checksum_uint8(a->memory.uint8, 8) != 0x919F7DDDu)) {
        failed = 6;
    }
    imported_int8_layer7(a);
    if ((failed == 0) && (imported_int8_checksum_uint8(&a->memory.uint8[104], 16) != 0xD762327Cu)) {
        failed = 7;
    }
    return failed;
}
