/* imported_dense.c: written by kilonet 0.1.0, model 0e6885fc, optimized for speed.
 *
 * An imported int8 network of 3 layers.
 * It is yours, with no licence terms attached but those of the network.
 * kilonet's next export replaces it.
 */
#include "imported_dense.h"

#include <stddef.h>
#include <stdint.h>

#if IMPORTED_DENSE_MODEL_HASH != 0x0e6885fcUL
#error "imported_dense.h belongs to another model. Copy imported_dense.c and imported_dense.h together."
#endif
#if IMPORTED_DENSE_ARENA_BYTES != 16
#error "imported_dense.h belongs to another export. Copy imported_dense.c and imported_dense.h together."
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

#define KN_SIGN_BIT 0x80000000u
#define KN_SIZE_BITS 0x7FFFFFFFu /* all of a float but its sign */

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define KN_DSP
#endif
#endif

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} imported_dense_word;

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float imported_dense_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

KN_INLINE uint32_t imported_dense_bits(float value)
{
    imported_dense_word word;
    word.value = imported_dense_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

KN_INLINE float imported_dense_from_bits(uint32_t bits)
{
    imported_dense_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return imported_dense_rounded(word.value);
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float imported_dense_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float imported_dense_add(float a, float b)
{
    return imported_dense_rounded(a + b);
}
#endif

/* The nearest step, with halves away from zero, held between two ends. NaN goes to one of them. */
KN_STATIC int imported_dense_encode(float value, float scale, int zero_point, int low, int high)
{
    const uint32_t bits_of_512 = 0x44000000u;
    const uint32_t bits = imported_dense_bits(value);
    const uint32_t size = imported_dense_bits(imported_dense_from_bits(bits & KN_SIZE_BITS) / imported_dense_rounded(scale)) & KN_SIZE_BITS;
    const float near = imported_dense_from_bits((size < bits_of_512) ? size : bits_of_512);
    const int whole = ((int)imported_dense_add(near, near) + 1) / 2;
    const int steps = zero_point + (((bits & KN_SIGN_BIT) != 0u) ? -whole : whole);
    const int floored = (steps < low) ? low : steps;
    return (floored > high) ? high : floored;
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* r4 to r7 hold the offsets 0 to 3, since a signed byte can only be loaded through a register.
 * Whole fours of inputs come first, until r0 reaches r12. */
static __attribute__((noinline, unused)) void imported_dense_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_OPAQUE void imported_dense_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_INLINE int32_t imported_dense_high_product(int32_t a, int32_t b)
{
    const int32_t a_low = (uint16_t)a, a_high = a >> 16;
    const int32_t b_low = (uint16_t)b, b_high = b >> 16;
    const int32_t first = (a_high * b_low) + (int32_t)(((uint32_t)a_low * (uint32_t)b_low) >> 16);
    const int32_t second = (a_low * b_high) + (uint16_t)first + 0x4000;
    return (int32_t)((2u * (uint32_t)((a_high * b_high) + (first >> 16))) + (uint32_t)(second >> 15));
}
#else
/* a * b / 2^31, with halves rounded up. */
KN_INLINE int32_t imported_dense_high_product(int32_t a, int32_t b)
{
    const int64_t half = 1073741824LL;
    const int64_t product = ((int64_t)a * (int64_t)b) + half;
    const uint64_t upper = (uint64_t)product >> 31u;
    return (int32_t)upper;
}
#endif

/* value * fraction / 2^31 * 2^shift, by TFLite's double rounding. */
KN_INLINE int32_t imported_dense_multiplied(int32_t value, int32_t fraction, int shift)
{
    const int down = (shift < 0) ? -shift : 0;
    const int up = shift + down;
    const uint32_t raised = (uint32_t)value << (uint32_t)up;
    const int32_t high = imported_dense_high_product((int32_t)raised, fraction);
    const uint32_t size = (high < 0) ? (0u - (uint32_t)high) : (uint32_t)high;
    const uint32_t rounded = (((size << 1u) >> (uint32_t)down) + 1u) >> 1u;
    return (high < 0) ? -(int32_t)rounded : (int32_t)rounded;
}

/* It wraps round, as TFLite's sum does. */
KN_INLINE int32_t imported_dense_biased(int32_t sum, int32_t bias)
{
    const uint32_t total = (uint32_t)sum + (uint32_t)bias;
    return (int32_t)total;
}

KN_INLINE int8_t imported_dense_narrow(int32_t steps, int32_t zero_point, int32_t low, int32_t high)
{
    const int32_t least = low - zero_point;
    const int32_t most = high - zero_point;
    const int32_t floored = (steps < least) ? least : steps;
    const int32_t capped = (floored > most) ? most : floored;
    const int32_t value = capped + zero_point;
    return (int8_t)value;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float imported_dense_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float imported_dense_mul(float a, float b)
{
    return imported_dense_rounded(a * b);
}
#endif

KN_INLINE float imported_dense_decode(int value, float scale, int zero_point)
{
    const int steps = value - zero_point;
    return imported_dense_mul(imported_dense_rounded((float)steps), scale);
}

#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"
#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"
#define KN_LABEL(label) #label ":\n"
#define KN_SET(r, value) "mov r" #r ", #" #value "\n"
#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"
#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"
#define KN_ADD(r, a, b) "add r" #r ", r" #a ", r" #b "\n"
#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE_BYTE(r, base, offset) "strb r" #r ", [r" #base ", #" #offset "]\n"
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
/* So that the shift that follows rounds a half away from zero. */
#define KN_LEAN(r) "add r" #r ", r" #r ", r" #r ", asr #31\n"
/* A rounding shift, as a product with 2^(32 - shift). Then the zero point. */
#define KN_SHIFT(r, power, zero) "smmlar r" #r ", r" #r ", r" #power ", r" #zero "\n"
#define KN_SATURATE(r) "ssat r" #r ", #8, r" #r "\n"

/* Layer 1: quantize, to 4. */
KN_OPAQUE void imported_dense_layer1(imported_dense_arena *a)
{
    const float *const x = a->memory.float32;
    int8_t *const y = a->memory.int8;
    KN_KEEP_LOOP
    for (int i = 0; i < 4; i++) {
        y[i] = (int8_t)imported_dense_encode(x[i], 5.00000007e-02f, 3, -128, 127);
    }
}

/* Layer 2: dense, to 1 x 1 x 3. */
#ifdef KN_DSP
/* Tiles of 1 position by 2 channels, from bytes, widened as they are used. */
static const uint32_t imported_dense_layer2_table[] KN_IN_FLASH = {
    0xEE473C00u, 0x02000000u, 0x000800A0u, 0xFFFFFDA0u, 0xE3C8DF97u, 0x01DFC6F6u, 0x00000001u,
    0xFFFDA1B9u, 0x000001B9u, 0xC81396E8u, 0xDF2FF5F2u, 0x00000002u,
};

static __attribute__((noinline)) void imported_dense_layer2_tiles1(const void *x, const uint32_t *table, int8_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_LOAD(2, 1, 0) KN_STORE(2, 13, 20)
        KN_LOAD(2, 1, 4) KN_STORE(2, 13, 24) KN_FORWARD(1, 1, 8) KN_STORE(1, 13, 4)
        KN_FORWARD(1, 1, 40) KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4)
        KN_LABEL(7) KN_LOAD(2, 0, 0) KN_LOAD(3, 1, 8) KN_LOAD(4, 1, 0) KN_LOAD(5, 1, 4)
        KN_LOAD(6, 1, 12) KN_LOAD(7, 13, 20) KN_LOAD(8, 13, 24) KN_LOAD(10, 13, 0)
        KN_LOAD(11, 1, 16) KN_LOAD(12, 13, 8) KN_EVEN(14, 2) KN_ODD(2, 2) KN_MAC2(4, 3, 14, 4)
        KN_EVEN(3, 3) KN_MAC2(14, 3, 14, 5) KN_MAC2(4, 6, 2, 4) KN_EVEN(6, 6) KN_MAC2(14, 6, 2, 14)
        KN_SPLIT(4, 14) KN_SET(6, -4) KN_HIGH(4, 7) KN_LEAN(4) KN_SHIFT(4, 8, 6) KN_SATURATE(4)
        KN_STORE_BYTE(4, 10, 0) KN_HIGH(14, 7) KN_LEAN(14) KN_SHIFT(14, 8, 6) KN_SATURATE(14)
        KN_STORE_BYTE(14, 10, 1) KN_ADD(10, 10, 11) KN_STORE(10, 13, 0) KN_FORWARD(1, 1, 20)
        KN_UNTIL(1, 12, 7) KN_LOAD(2, 13, 0) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 4)
        KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void imported_dense_layer2(imported_dense_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[12];
    imported_dense_layer2_tiles1(&x[0], imported_dense_layer2_table, &y[0], 1);
}
#else
KN_OPAQUE void imported_dense_layer2_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t imported_dense_layer2_weights[] KN_IN_FLASH = {
        -32, -105, -24, 0, -57, -10, -14, 0, -28, -56, 19, 0, 2, -33, 47, 0,
    };
    static const int32_t imported_dense_layer2_biases[] KN_IN_FLASH = {
        2051, -608, 441,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 3)];
        KN_KEEP_LOOP
        for (int first = 0; first < 3; first += 4) {
            const int count = 3;
            int32_t sums[4];
            imported_dense_dot_int8(&x[(at * 4)], &imported_dense_layer2_weights[(first * 4)], 4, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(imported_dense_layer2_biases[first + i]);
                const int32_t fraction = 1998822912L;
                const int shift = -7;
                out[first + i] = imported_dense_narrow(imported_dense_multiplied(imported_dense_biased(sums[i], bias), fraction, shift), -4, -128, 127);
            }
        }
    }
}

KN_OPAQUE void imported_dense_layer2(imported_dense_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = &a->memory.int8[12];
    imported_dense_layer2_multiply(x, y, 1);
}
#endif

/* Layer 3: dequantize, to 1 x 1 x 3. */
KN_OPAQUE void imported_dense_layer3(imported_dense_arena *a)
{
    const int8_t *const x = &a->memory.int8[12];
    float *const y = a->memory.float32;
    KN_KEEP_LOOP
    for (int i = 0; i < 3; i++) {
        y[i] = imported_dense_decode((int)x[i], 5.00000007e-02f, -4);
    }
}

#undef KN_ENTER
#undef KN_LEAVE
#undef KN_LABEL
#undef KN_SET
#undef KN_FORWARD
#undef KN_BACK
#undef KN_ADD
#undef KN_LOAD
#undef KN_STORE
#undef KN_STORE_BYTE
#undef KN_COUNT_DOWN_IN
#undef KN_UNTIL
#undef KN_EVEN
#undef KN_ODD
#undef KN_MAC2
#undef KN_SPLIT
#undef KN_HIGH
#undef KN_LEAN
#undef KN_SHIFT
#undef KN_SATURATE

KN_STATIC uint32_t imported_dense_checksum_uint8(const uint8_t *values, int count)
{
    uint32_t sum = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        sum = (sum * 1664525UL) + (uint32_t)values[i];
    }
    return sum;
}

KN_STATIC uint32_t imported_dense_checksum_float32(const float *values, int count)
{
    uint32_t sum = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        sum = (sum * 1664525UL) + imported_dense_bits(values[i]);
    }
    return sum;
}

float *imported_dense_input(imported_dense_arena *a)
{
    return a->memory.float32;
}

const float *imported_dense_invoke(imported_dense_arena *a)
{
    imported_dense_layer1(a);
    imported_dense_layer2(a);
    imported_dense_layer3(a);
    return a->memory.float32;
}

int imported_dense_self_test(imported_dense_arena *a)
{
    uint32_t state = 0u;
    int failed = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 4; i++) {
        state = (state * 1664525UL) + 1013904223UL;
        const uint32_t top = state >> 24u;
        const int value = (int)top;
        a->memory.float32[i] = imported_dense_add(imported_dense_mul(imported_dense_rounded((float)value), 5.00000007e-02f), -6.55000019e+00f);
    }
    imported_dense_layer1(a);
    if (imported_dense_checksum_uint8(a->memory.uint8, 4) != 0xCE7D1712u) {
        failed = 1;
    }
    imported_dense_layer2(a);
    if ((failed == 0) && (imported_dense_checksum_uint8(&a->memory.uint8[12], 3) != 0x15FB4CDDu)) {
        failed = 2;
    }
    imported_dense_layer3(a);
    if ((failed == 0) && (imported_dense_checksum_float32(a->memory.float32, 3) != 0xA4BD9119u)) {
        failed = 3;
    }
    return failed;
}
