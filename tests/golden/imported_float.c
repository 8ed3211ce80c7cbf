/* imported_float.c: written by kilonet 0.1.0, model 4f4fe1b2, optimized for speed.
 *
 * An imported float32 network of 6 layers.
 * It is yours, with no licence terms attached but those of the network.
 * kilonet's next export replaces it.
 */
#include "imported_float.h"

#include <stddef.h>
#include <stdint.h>

#if IMPORTED_FLOAT_MODEL_HASH != 0x4f4fe1b2UL
#error "imported_float.h belongs to another model. Copy imported_float.c and imported_float.h together."
#endif
#if IMPORTED_FLOAT_ARENA_BYTES != 480
#error "imported_float.h belongs to another export. Copy imported_float.c and imported_float.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(constant) pgm_read_float(&(constant))
#else
/* So does a Teensy 4, whose PROGMEM this is. */
#if defined(__IMXRT1062__) && !defined(KILONET_TABLES_IN_RAM)
#define KN_IN_FLASH __attribute__((section(".progmem")))
#else
#define KN_IN_FLASH
#endif
#define KN_READ_FLOAT(constant) (constant)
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

#define KN_SIZE_BITS 0x7FFFFFFFu /* all of a float but its sign */
#define KN_FRACTION_WIDTH 23u

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FP)
#define KN_VFP
#endif
#endif

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float imported_float_rounded(float value)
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
KN_INLINE float imported_float_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float imported_float_mul(float a, float b)
{
    return imported_float_rounded(a * b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float imported_float_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float imported_float_add(float a, float b)
{
    return imported_float_rounded(a + b);
}
#endif

/* The sums of four channels. Their biases come first, and then their weights side by side. */
KN_OPAQUE void imported_float_dot_float32(const float *x, const float *weights, int count, float *sums)
{
    float sum0 = KN_READ_FLOAT(weights[0]);
    float sum1 = KN_READ_FLOAT(weights[1]);
    float sum2 = KN_READ_FLOAT(weights[2]);
    float sum3 = KN_READ_FLOAT(weights[3]);
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        const float *const w = &weights[4 * (i + 1)];
        const float product0 = imported_float_mul(KN_READ_FLOAT(w[0]), x[i]);
        const float product1 = imported_float_mul(KN_READ_FLOAT(w[1]), x[i]);
        const float product2 = imported_float_mul(KN_READ_FLOAT(w[2]), x[i]);
        const float product3 = imported_float_mul(KN_READ_FLOAT(w[3]), x[i]);
        sum0 = imported_float_add(sum0, product0);
        sum1 = imported_float_add(sum1, product1);
        sum2 = imported_float_add(sum2, product2);
        sum3 = imported_float_add(sum3, product3);
    }
    sums[0] = sum0;
    sums[1] = sum1;
    sums[2] = sum2;
    sums[3] = sum3;
}

KN_INLINE float imported_float_at_least(float x, float low)
{
    return (x < low) ? low : x;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void imported_float_fill_float32(volatile float *to, int count, float value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* Copies `count` items of `width` values. */
KN_INLINE void imported_float_gather_float32(const float *from, volatile float *to, int count, int width, int from_step, int to_step)
{
    KN_KEEP_LOOP
    for (int item = 0; item < count; item++) {
        KN_KEEP_LOOP
        for (int i = 0; i < width; i++) {
            to[(item * to_step) + i] = from[(item * from_step) + i];
        }
    }
}

KN_INLINE float imported_float_larger(float a, float b)
{
    return (a > b) ? a : b;
}

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} imported_float_word;

KN_INLINE uint32_t imported_float_bits(float value)
{
    imported_float_word word;
    word.value = imported_float_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

KN_INLINE float imported_float_from_bits(uint32_t bits)
{
    imported_float_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return imported_float_rounded(word.value);
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float imported_float_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float imported_float_sub(float a, float b)
{
    return imported_float_rounded(a - b);
}
#endif

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float imported_float_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = imported_float_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = imported_float_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)imported_float_add(imported_float_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = imported_float_add(imported_float_sub(imported_float_mul(whole, ln2_high), size), imported_float_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = imported_float_add(imported_float_mul(series, r), 8.33333377e-03f);
        series = imported_float_add(imported_float_mul(series, r), 4.16666679e-02f);
        series = imported_float_add(imported_float_mul(series, r), 1.66666672e-01f);
        series = imported_float_add(imported_float_mul(series, r), 5.00000000e-01f);
        series = imported_float_add(imported_float_mul(series, r), 1.00000000e+00f);
        series = imported_float_add(imported_float_mul(series, r), 1.00000000e+00f);
        result = imported_float_from_bits(imported_float_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float imported_float_reciprocal(float x)
{
    return imported_float_rounded(imported_float_rounded(1.0f) / x);
}

KN_OPAQUE void imported_float_softmax(const float *x, float *y, int count)
{
    float largest = x[0];
    float total = 0.0f;
    KN_KEEP_LOOP
    for (int i = 1; i < count; i++) {
        largest = imported_float_larger(x[i], largest);
    }
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        y[i] = imported_float_decay(imported_float_sub(x[i], largest));
        total = imported_float_add(total, y[i]);
    }
    const float share = imported_float_reciprocal(total);
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        y[i] = imported_float_mul(y[i], share);
    }
}

#define KN_ENTER() "push {r4-r8, r10, r11, lr}\n"
#define KN_LEAVE() "pop {r4-r8, r10, r11, lr}\n"
#define KN_LABEL(label) #label ":\n"
#define KN_SET(r, value) "mov r" #r ", #" #value "\n"
#define KN_COPY(to, from) "mov r" #to ", r" #from "\n"
#define KN_FORWARD(r, base, bytes) "addw r" #r ", r" #base ", #" #bytes "\n"
#define KN_BACK(r, base, bytes) "subw r" #r ", r" #base ", #" #bytes "\n"
#define KN_LOAD(r, base, offset) "ldr r" #r ", [r" #base ", #" #offset "]\n"
#define KN_STORE(r, base, offset) "str r" #r ", [r" #base ", #" #offset "]\n"
#define KN_COUNT_DOWN(r, label) "subs r" #r ", #1\n bne " #label "b\n"
#define KN_COUNT_DOWN_IN(r, slot, label) \
    "ldr r" #r ", [sp, #" #slot "]\n subs r" #r ", #1\n bne " #label "b\n"
#define KN_RECTIFY(r) "bic r" #r ", r" #r ", r" #r ", asr #31\n"
#define KN_FETCH(base, first, last) "vldmia r" #base "!, {s" #first "-s" #last "}\n"
#define KN_FLOAT_COPY(to, from) "vmov.f32 s" #to ", s" #from "\n"
#define KN_TIMES(s, a, b) "vmul.f32 s" #s ", s" #a ", s" #b "\n"
#define KN_PLUS(s, a) "vadd.f32 s" #s ", s" #s ", s" #a "\n"
#define KN_BITS(r, s) "vmov r" #r ", s" #s "\n"

/* Layer 1: conv 4x1, to 3 x 1 x 7. */
static const float imported_float_layer1_weights[] KN_IN_FLASH = {
    4.21188027e-01f, -4.23041880e-01f, -6.17792249e-01f, -8.88182700e-01f, 5.10688238e-02f,
    4.32120822e-02f, -1.29636243e-01f, 1.13922760e-01f, -9.82092768e-02f, 3.18198055e-01f,
    8.64241645e-02f, 4.36049193e-01f, 1.72848329e-01f, -1.33564621e-01f, -1.17851133e-02f,
    5.49971946e-02f, -5.49971946e-02f, -1.92490175e-01f, -2.19988778e-01f, -8.24957937e-02f,
    -5.89255653e-02f, -9.82092768e-02f, -1.57134846e-01f, 3.29983175e-01f, -1.41421363e-01f,
    1.72848329e-01f, 3.14269692e-01f, -1.84633434e-01f, 7.85674229e-02f, -4.32120822e-02f,
    6.28539324e-02f, 1.72848329e-01f, -1.57134831e-02f, 2.35702261e-01f, 7.46390522e-02f,
    -1.68919951e-01f, 9.82092768e-02f, -3.29983175e-01f, -4.71404530e-02f, 6.28539324e-02f,
    -1.06066018e-01f, 2.00346917e-01f, -1.21779501e-01f, -3.49625021e-01f, 2.35702265e-02f,
    1.84633434e-01f, 1.57134846e-01f, 1.57134846e-01f, -1.57134846e-01f, -2.51415730e-01f,
    -1.96418557e-02f, -2.74985973e-02f, 1.49278104e-01f, 2.74985973e-02f, -1.33564621e-01f,
    -1.72848329e-01f, 3.14269662e-02f, 2.16060400e-01f, -2.35702265e-02f, 2.98556209e-01f,
    5.89255653e-02f, 1.57134831e-02f, -1.61063209e-01f, 1.33564621e-01f, 7.07106814e-02f,
    1.76776692e-01f, 3.53553407e-02f, 7.85674155e-03f, -1.76776692e-01f, 4.20335710e-01f,
    2.00346917e-01f, -1.33564621e-01f, 1.37492985e-01f, 4.71404530e-02f, -1.49278104e-01f,
    -7.85674155e-03f, 3.65338504e-01f, -5.10688238e-02f, 2.51415730e-01f, -2.74985973e-02f,
    -2.90699452e-01f, -1.37492985e-01f, -1.17851131e-01f, 1.29636243e-01f, -3.06412935e-01f,
    1.13922760e-01f, 2.74985973e-02f, 1.41421363e-01f, -2.67129242e-01f, -3.53553407e-02f,
    -1.49278104e-01f, -1.17851131e-01f, 1.49278104e-01f, -3.14269662e-02f, -3.92837115e-02f,
    -9.82092768e-02f, 2.35702265e-02f, -1.96418557e-02f, 7.85674155e-03f, -9.42809060e-02f,
    1.92490175e-01f, 1.13922760e-01f, -7.85674229e-02f, -2.39630625e-01f, 1.29636243e-01f,
    -1.88561812e-01f, -1.25707865e-01f, -1.06066018e-01f, 3.53553407e-02f, -2.71057606e-01f,
    -1.21779501e-01f, -1.57134831e-02f, 5.10688238e-02f, -4.32120800e-01f, -1.45349726e-01f,
    1.21779501e-01f, -3.14269662e-02f, 2.12132037e-01f, -2.78914332e-01f, 2.31773883e-01f,
    1.53206468e-01f, 1.17851133e-02f, -4.71404530e-02f, -1.41421363e-01f, -2.00346917e-01f,
    2.67129242e-01f, 7.07106814e-02f, 9.82092768e-02f, -7.46390522e-02f, 0.00000000e+00f,
    1.61063209e-01f, -7.85674229e-02f, -1.67598292e-01f, 3.80078107e-01f, -7.47117624e-02f,
    0.00000000e+00f, 3.65338504e-01f, 1.17851131e-01f, 9.03525352e-02f, 0.00000000e+00f,
    -7.85674155e-03f, 3.92837115e-02f, -1.02137648e-01f, 0.00000000e+00f, 9.03525352e-02f,
    -1.76776692e-01f, 1.64991587e-01f, 0.00000000e+00f, -1.64991587e-01f, 5.49971946e-02f,
    -1.49278104e-01f, 0.00000000e+00f, -1.41421363e-01f, 6.28539324e-02f, 2.35702261e-01f,
    0.00000000e+00f, 3.53553407e-02f, -1.57134846e-01f, 5.49971946e-02f, 0.00000000e+00f,
    -6.67823106e-02f, 1.84633434e-01f, -3.06412935e-01f, 0.00000000e+00f, 6.28539324e-02f,
    9.03525352e-02f, -3.49625021e-01f, 0.00000000e+00f, -2.74985969e-01f, -3.49625021e-01f,
    -5.49971946e-02f, 0.00000000e+00f, 1.17851131e-01f, 1.96418557e-02f, 2.27845520e-01f,
    0.00000000e+00f, -1.57134846e-01f, -2.23917142e-01f, 2.35702265e-02f, 0.00000000e+00f,
    3.06412935e-01f, 2.00346917e-01f, 1.17851133e-02f, 0.00000000e+00f, -5.10688238e-02f,
    1.41421363e-01f, -4.32120822e-02f, 0.00000000e+00f, 1.92490175e-01f, -1.96418554e-01f,
    1.29636243e-01f, 0.00000000e+00f, -2.47487366e-01f, -1.57134846e-01f, 6.67823106e-02f,
    0.00000000e+00f, 7.46390522e-02f, 1.96418557e-02f, 5.10688238e-02f, 0.00000000e+00f,
    -1.57134846e-01f, -4.32120822e-02f, -1.72848329e-01f, 0.00000000e+00f, -8.64241645e-02f,
    2.71057606e-01f, 2.08203658e-01f, 0.00000000e+00f, 3.92837077e-03f, 1.29636243e-01f,
    2.39630625e-01f, 0.00000000e+00f, -5.49971946e-02f, -5.10688238e-02f, -2.31773883e-01f,
    0.00000000e+00f, 4.71404530e-02f, 1.02137648e-01f, 4.08550590e-01f, 0.00000000e+00f,
    1.33564621e-01f, -3.57481748e-01f, 1.29636243e-01f, 0.00000000e+00f, 1.13922760e-01f,
    5.49971946e-02f, -8.64241645e-02f, 0.00000000e+00f, -1.57134831e-02f, 1.53206468e-01f,
    -3.37839901e-01f, 0.00000000e+00f, -2.39630625e-01f, -3.14269662e-02f, 1.17851131e-01f,
    0.00000000e+00f, -1.41421363e-01f, -1.25707865e-01f, 9.82092768e-02f, 0.00000000e+00f,
    -3.53553407e-02f, 9.82092768e-02f, -1.06066018e-01f, 0.00000000e+00f, -3.73195231e-01f,
    3.45696658e-01f, -3.18198055e-01f, 0.00000000e+00f, 1.33564621e-01f, 3.53553407e-02f,
    2.00346917e-01f, 0.00000000e+00f, -4.32120822e-02f, -1.96418554e-01f, -1.02137648e-01f,
    0.00000000e+00f, -4.32120822e-02f, 2.55344123e-01f, -8.24957937e-02f, 0.00000000e+00f,
    1.68919951e-01f, -3.33911538e-01f, 4.98903126e-01f, 0.00000000e+00f,
};
#ifdef KN_VFP
static __attribute__((noinline)) void imported_float_layer1_tiles3(const float *x, const float *table, float *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 16) KN_STORE(1, 13, 0) KN_LABEL(1) KN_STORE(3, 13, 4)
        KN_LOAD(1, 13, 0) KN_COPY(4, 0) KN_COPY(5, 0) KN_FORWARD(5, 5, 32) KN_COPY(6, 0)
        KN_FORWARD(6, 6, 64) KN_FETCH(1, 20, 23) KN_FLOAT_COPY(24, 20) KN_FLOAT_COPY(25, 21)
        KN_FLOAT_COPY(26, 22) KN_FLOAT_COPY(27, 23) KN_FLOAT_COPY(28, 20) KN_FLOAT_COPY(29, 21)
        KN_FLOAT_COPY(30, 22) KN_FLOAT_COPY(31, 23) KN_SET(3, 10) KN_LABEL(2) KN_FETCH(1, 6, 17)
        KN_FETCH(4, 3, 5) KN_TIMES(0, 6, 3) KN_TIMES(1, 7, 3) KN_TIMES(2, 8, 3) KN_PLUS(20, 0)
        KN_TIMES(0, 9, 3) KN_PLUS(21, 1) KN_TIMES(1, 10, 4) KN_PLUS(22, 2) KN_TIMES(2, 11, 4)
        KN_PLUS(23, 0) KN_TIMES(0, 12, 4) KN_PLUS(20, 1) KN_TIMES(1, 13, 4) KN_PLUS(21, 2)
        KN_TIMES(2, 14, 5) KN_PLUS(22, 0) KN_TIMES(0, 15, 5) KN_PLUS(23, 1) KN_TIMES(1, 16, 5)
        KN_PLUS(20, 2) KN_TIMES(2, 17, 5) KN_FETCH(5, 3, 5) KN_PLUS(21, 0) KN_TIMES(0, 6, 3)
        KN_PLUS(22, 1) KN_TIMES(1, 7, 3) KN_PLUS(23, 2) KN_TIMES(2, 8, 3) KN_PLUS(24, 0)
        KN_TIMES(0, 9, 3) KN_PLUS(25, 1) KN_TIMES(1, 10, 4) KN_PLUS(26, 2) KN_TIMES(2, 11, 4)
        KN_PLUS(27, 0) KN_TIMES(0, 12, 4) KN_PLUS(24, 1) KN_TIMES(1, 13, 4) KN_PLUS(25, 2)
        KN_TIMES(2, 14, 5) KN_PLUS(26, 0) KN_TIMES(0, 15, 5) KN_PLUS(27, 1) KN_TIMES(1, 16, 5)
        KN_PLUS(24, 2) KN_TIMES(2, 17, 5) KN_FETCH(6, 3, 5) KN_PLUS(25, 0) KN_TIMES(0, 6, 3)
        KN_PLUS(26, 1) KN_TIMES(1, 7, 3) KN_PLUS(27, 2) KN_TIMES(2, 8, 3) KN_PLUS(28, 0)
        KN_TIMES(0, 9, 3) KN_PLUS(29, 1) KN_TIMES(1, 10, 4) KN_PLUS(30, 2) KN_TIMES(2, 11, 4)
        KN_PLUS(31, 0) KN_TIMES(0, 12, 4) KN_PLUS(28, 1) KN_TIMES(1, 13, 4) KN_PLUS(29, 2)
        KN_TIMES(2, 14, 5) KN_PLUS(30, 0) KN_TIMES(0, 15, 5) KN_PLUS(31, 1) KN_TIMES(1, 16, 5)
        KN_PLUS(28, 2) KN_TIMES(2, 17, 5) KN_PLUS(29, 0) KN_PLUS(30, 1) KN_PLUS(31, 2)
        KN_COUNT_DOWN(3, 2) KN_FETCH(1, 5, 12) KN_FETCH(4, 3, 4) KN_TIMES(0, 5, 3) KN_TIMES(1, 6, 3)
        KN_TIMES(2, 7, 3) KN_PLUS(20, 0) KN_TIMES(0, 8, 3) KN_PLUS(21, 1) KN_TIMES(1, 9, 4)
        KN_PLUS(22, 2) KN_TIMES(2, 10, 4) KN_PLUS(23, 0) KN_TIMES(0, 11, 4) KN_PLUS(20, 1)
        KN_TIMES(1, 12, 4) KN_FETCH(5, 3, 4) KN_PLUS(21, 2) KN_TIMES(2, 5, 3) KN_PLUS(22, 0)
        KN_TIMES(0, 6, 3) KN_PLUS(23, 1) KN_TIMES(1, 7, 3) KN_PLUS(24, 2) KN_TIMES(2, 8, 3)
        KN_PLUS(25, 0) KN_TIMES(0, 9, 4) KN_PLUS(26, 1) KN_TIMES(1, 10, 4) KN_PLUS(27, 2)
        KN_TIMES(2, 11, 4) KN_PLUS(24, 0) KN_TIMES(0, 12, 4) KN_FETCH(6, 3, 4) KN_PLUS(25, 1)
        KN_TIMES(1, 5, 3) KN_PLUS(26, 2) KN_TIMES(2, 6, 3) KN_PLUS(27, 0) KN_TIMES(0, 7, 3)
        KN_PLUS(28, 1) KN_TIMES(1, 8, 3) KN_PLUS(29, 2) KN_TIMES(2, 9, 4) KN_PLUS(30, 0)
        KN_TIMES(0, 10, 4) KN_PLUS(31, 1) KN_TIMES(1, 11, 4) KN_PLUS(28, 2) KN_TIMES(2, 12, 4)
        KN_PLUS(29, 0) KN_PLUS(30, 1) KN_PLUS(31, 2) KN_COPY(4, 2) KN_BITS(3, 20) KN_RECTIFY(3)
        KN_STORE(3, 4, 0) KN_BITS(3, 21) KN_RECTIFY(3) KN_STORE(3, 4, 4) KN_BITS(3, 22)
        KN_RECTIFY(3) KN_STORE(3, 4, 8) KN_BITS(3, 23) KN_RECTIFY(3) KN_STORE(3, 4, 12)
        KN_COPY(4, 2) KN_FORWARD(4, 4, 28) KN_BITS(3, 24) KN_RECTIFY(3) KN_STORE(3, 4, 0)
        KN_BITS(3, 25) KN_RECTIFY(3) KN_STORE(3, 4, 4) KN_BITS(3, 26) KN_RECTIFY(3)
        KN_STORE(3, 4, 8) KN_BITS(3, 27) KN_RECTIFY(3) KN_STORE(3, 4, 12) KN_COPY(4, 2)
        KN_FORWARD(4, 4, 56) KN_BITS(3, 28) KN_RECTIFY(3) KN_STORE(3, 4, 0) KN_BITS(3, 29)
        KN_RECTIFY(3) KN_STORE(3, 4, 4) KN_BITS(3, 30) KN_RECTIFY(3) KN_STORE(3, 4, 8)
        KN_BITS(3, 31) KN_RECTIFY(3) KN_STORE(3, 4, 12) KN_FORWARD(2, 2, 16) KN_COPY(4, 0)
        KN_COPY(5, 0) KN_FORWARD(5, 5, 32) KN_COPY(6, 0) KN_FORWARD(6, 6, 64) KN_FETCH(1, 20, 23)
        KN_FLOAT_COPY(24, 20) KN_FLOAT_COPY(25, 21) KN_FLOAT_COPY(26, 22) KN_FLOAT_COPY(28, 20)
        KN_FLOAT_COPY(29, 21) KN_FLOAT_COPY(30, 22) KN_SET(3, 10) KN_LABEL(2) KN_FETCH(1, 6, 17)
        KN_FETCH(4, 3, 5) KN_TIMES(0, 6, 3) KN_TIMES(1, 7, 3) KN_TIMES(2, 8, 3) KN_PLUS(20, 0)
        KN_TIMES(0, 10, 4) KN_PLUS(21, 1) KN_TIMES(1, 11, 4) KN_PLUS(22, 2) KN_TIMES(2, 12, 4)
        KN_PLUS(20, 0) KN_TIMES(0, 14, 5) KN_PLUS(21, 1) KN_TIMES(1, 15, 5) KN_PLUS(22, 2)
        KN_TIMES(2, 16, 5) KN_FETCH(5, 3, 5) KN_PLUS(20, 0) KN_TIMES(0, 6, 3) KN_PLUS(21, 1)
        KN_TIMES(1, 7, 3) KN_PLUS(22, 2) KN_TIMES(2, 8, 3) KN_PLUS(24, 0) KN_TIMES(0, 10, 4)
        KN_PLUS(25, 1) KN_TIMES(1, 11, 4) KN_PLUS(26, 2) KN_TIMES(2, 12, 4) KN_PLUS(24, 0)
        KN_TIMES(0, 14, 5) KN_PLUS(25, 1) KN_TIMES(1, 15, 5) KN_PLUS(26, 2) KN_TIMES(2, 16, 5)
        KN_FETCH(6, 3, 5) KN_PLUS(24, 0) KN_TIMES(0, 6, 3) KN_PLUS(25, 1) KN_TIMES(1, 7, 3)
        KN_PLUS(26, 2) KN_TIMES(2, 8, 3) KN_PLUS(28, 0) KN_TIMES(0, 10, 4) KN_PLUS(29, 1)
        KN_TIMES(1, 11, 4) KN_PLUS(30, 2) KN_TIMES(2, 12, 4) KN_PLUS(28, 0) KN_TIMES(0, 14, 5)
        KN_PLUS(29, 1) KN_TIMES(1, 15, 5) KN_PLUS(30, 2) KN_TIMES(2, 16, 5) KN_PLUS(28, 0)
        KN_PLUS(29, 1) KN_PLUS(30, 2) KN_COUNT_DOWN(3, 2) KN_FETCH(1, 5, 12) KN_FETCH(4, 3, 4)
        KN_TIMES(0, 5, 3) KN_TIMES(1, 6, 3) KN_TIMES(2, 7, 3) KN_PLUS(20, 0) KN_TIMES(0, 9, 4)
        KN_PLUS(21, 1) KN_TIMES(1, 10, 4) KN_PLUS(22, 2) KN_TIMES(2, 11, 4) KN_FETCH(5, 3, 4)
        KN_PLUS(20, 0) KN_TIMES(0, 5, 3) KN_PLUS(21, 1) KN_TIMES(1, 6, 3) KN_PLUS(22, 2)
        KN_TIMES(2, 7, 3) KN_PLUS(24, 0) KN_TIMES(0, 9, 4) KN_PLUS(25, 1) KN_TIMES(1, 10, 4)
        KN_PLUS(26, 2) KN_TIMES(2, 11, 4) KN_FETCH(6, 3, 4) KN_PLUS(24, 0) KN_TIMES(0, 5, 3)
        KN_PLUS(25, 1) KN_TIMES(1, 6, 3) KN_PLUS(26, 2) KN_TIMES(2, 7, 3) KN_PLUS(28, 0)
        KN_TIMES(0, 9, 4) KN_PLUS(29, 1) KN_TIMES(1, 10, 4) KN_PLUS(30, 2) KN_TIMES(2, 11, 4)
        KN_PLUS(28, 0) KN_PLUS(29, 1) KN_PLUS(30, 2) KN_COPY(4, 2) KN_BITS(3, 20) KN_RECTIFY(3)
        KN_STORE(3, 4, 0) KN_BITS(3, 21) KN_RECTIFY(3) KN_STORE(3, 4, 4) KN_BITS(3, 22)
        KN_RECTIFY(3) KN_STORE(3, 4, 8) KN_COPY(4, 2) KN_FORWARD(4, 4, 28) KN_BITS(3, 24)
        KN_RECTIFY(3) KN_STORE(3, 4, 0) KN_BITS(3, 25) KN_RECTIFY(3) KN_STORE(3, 4, 4)
        KN_BITS(3, 26) KN_RECTIFY(3) KN_STORE(3, 4, 8) KN_COPY(4, 2) KN_FORWARD(4, 4, 56)
        KN_BITS(3, 28) KN_RECTIFY(3) KN_STORE(3, 4, 0) KN_BITS(3, 29) KN_RECTIFY(3)
        KN_STORE(3, 4, 4) KN_BITS(3, 30) KN_RECTIFY(3) KN_STORE(3, 4, 8) KN_FORWARD(2, 2, 12)
        KN_FORWARD(0, 0, 96) KN_FORWARD(2, 2, 56) KN_COUNT_DOWN_IN(3, 4, 1) KN_FORWARD(13, 13, 16)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10",
          "s11", "s12", "s13", "s14", "s15", "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23",
          "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31", "cc", "memory");
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void imported_float_layer1_strip(const float *x, float *y, float *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        imported_float_fill_float32(strip, before * 8, 0.0f);
    }
    if (after > 0) {
        imported_float_fill_float32(&strip[(before + inside) * 8], after * 8, 0.0f);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            imported_float_gather_float32(&x[(line * 8)], &strip[(before * 8) + (tap * 8)], inside, 8, 24, 8);
        }
    }
    if ((positions % 4) == 3) {
        imported_float_layer1_tiles3(&strip[(positions - 3) * 8], imported_float_layer1_weights, &y[(positions - 3) * 7], 1);
    }
}

KN_OPAQUE void imported_float_layer1(imported_float_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = a->memory.float32;
    float *const strip = &a->memory.float32[72];
    imported_float_layer1_strip(&x[0], &y[0], strip, 0, 1, 3, 2, 3);
}
#else
KN_OPAQUE void imported_float_layer1_multiply(const float *x, float *y, int positions)
{
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        float *const out = &y[(at * 7)];
        KN_KEEP_LOOP
        for (int first = 0; first < 7; first += 4) {
            const int left = 7 - first;
            const int count = (left < 4) ? left : 4;
            float sums[4];
            imported_float_dot_float32(&x[(at * 8)], &imported_float_layer1_weights[(first * 33)], 32, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                out[first + i] = imported_float_add(imported_float_rounded(imported_float_at_least(sums[i], 0.00000000e+00f)), imported_float_rounded(0.0f));
            }
        }
    }
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void imported_float_layer1_strip(const float *x, float *y, float *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        imported_float_fill_float32(strip, before * 8, 0.0f);
    }
    if (after > 0) {
        imported_float_fill_float32(&strip[(before + inside) * 8], after * 8, 0.0f);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            imported_float_gather_float32(&x[(line * 8)], &strip[(before * 8) + (tap * 8)], inside, 8, 24, 8);
        }
    }
    imported_float_layer1_multiply(strip, y, positions);
}

KN_OPAQUE void imported_float_layer1(imported_float_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = a->memory.float32;
    float *const strip = &a->memory.float32[72];
    imported_float_layer1_strip(&x[0], &y[0], strip, 0, 1, 3, 2, 3);
}
#endif

/* Layer 2: depthwise 3x1, to 1 x 1 x 14. */
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void imported_float_layer2_filter(const float *plane, float *y, int channel)
{
    static const float imported_float_layer2_weights[] KN_IN_FLASH = {
        -3.84900197e-02f, 4.74710226e-01f, -5.51690280e-01f, -8.33950400e-01f, -1.41130060e-01f,
        2.95090139e-01f, 2.56600112e-01f, 4.23390210e-01f, 1.79620087e-01f, -7.44140327e-01f,
        -3.97730172e-01f, 1.51394069e+00f, -2.18110099e-01f, 8.33950400e-01f, -2.30940104e-01f,
        -5.90180278e-01f, 3.20750147e-01f, 6.67160332e-01f, -2.82260120e-01f, -7.82630384e-01f,
        5.13200238e-02f, -7.69800365e-01f, 4.36220199e-01f, 1.53960079e-01f, -9.10930395e-01f,
        4.74710226e-01f, -6.67160332e-01f, -5.51690280e-01f, -1.55243075e+00f, -1.10338056e+00f,
        -3.97730172e-01f, -4.36220199e-01f, -4.49050218e-01f, -1.66790083e-01f, -2.69430131e-01f,
        4.36220199e-01f, 3.84900197e-02f, -1.11621058e+00f, 9.10930395e-01f, 8.85270417e-01f,
        -6.15840316e-01f, 3.46410155e-01f,
    };
    static const float imported_float_layer2_biases[] KN_IN_FLASH = {
        -2.14909688e-01f, -8.95615399e-01f, -2.65627831e-01f, 3.81497622e-01f, -4.22663279e-02f,
        1.14894591e-01f, -5.40200889e-01f, 7.16114566e-02f, 3.64083499e-01f, 1.82240102e-02f,
        9.54007268e-01f, -1.03896789e-01f, -5.20675123e-01f, -8.08829606e-01f,
    };
    const float *const w = &imported_float_layer2_weights[channel * 3];
    const float bias = KN_READ_FLOAT(imported_float_layer2_biases[channel]);
    const float w0 = KN_READ_FLOAT(w[0]);
    const float w1 = KN_READ_FLOAT(w[1]);
    const float w2 = KN_READ_FLOAT(w[2]);
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 1; at++) {
            const float *const x = &plane[line + (at * 2)];
            float sum = bias;
            sum = imported_float_add(sum, imported_float_mul(w0, x[0]));
            sum = imported_float_add(sum, imported_float_mul(w1, x[1]));
            sum = imported_float_add(sum, imported_float_mul(w2, x[2]));
            y[(line * 14) + (at * 14)] = sum;
        }
    }
}

KN_OPAQUE void imported_float_layer2(imported_float_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[21];
    float *const plane = &a->memory.float32[117];
    KN_KEEP_LOOP
    for (int channel = 0; channel < 14; channel++) {
        const int source = channel / 2;
        KN_KEEP_LOOP
        for (int line = 0; line < 3; line++) {
            imported_float_gather_float32(&x[(line * 7) + source], &plane[line], 1, 1, 7, 1);
        }
        imported_float_layer2_filter(plane, &y[channel], channel);
    }
}

/* Layer 3: multiply, to 1 x 1 x 1 x 14. */
KN_OPAQUE void imported_float_layer3(imported_float_arena *a)
{
    const float *const x = &a->memory.float32[21];
    float *const y = a->memory.float32;
    static const float imported_float_layer3_constant[] KN_IN_FLASH = {
        1.51562500e+00f,
    };
    KN_KEEP_LOOP
    for (int i0 = 0; i0 < 14; i0++) {
        y[i0] = imported_float_add(imported_float_rounded(imported_float_at_least(imported_float_mul(x[i0], KN_READ_FLOAT(imported_float_layer3_constant[0])), 0.00000000e+00f)), imported_float_rounded(0.0f));
    }
}

/* Layer 4: dense, to 1 x 1 x 4. */
static const float imported_float_layer4_weights[] KN_IN_FLASH = {
    1.63357958e-01f, -4.49188411e-01f, 1.52817118e+00f, -2.85172284e-01f, -1.30661055e-01f,
    -2.96956934e-02f, 1.42539322e-01f, -1.78174153e-02f, 7.72088021e-02f, 1.42539322e-01f,
    4.63252813e-01f, -2.07869858e-01f, 3.14774364e-01f, -2.61322111e-01f, 8.90870839e-02f,
    -5.16705096e-01f, -3.50409180e-01f, -4.75131087e-02f, -2.55382955e-01f, 1.18782772e-02f,
    2.49443829e-01f, -1.18782774e-01f, -1.54417604e-01f, 7.72088021e-02f, -5.34522474e-01f,
    1.90052435e-01f, -2.61322111e-01f, -6.88940108e-01f, -5.76096475e-01f, -2.61322111e-01f,
    -3.32591772e-01f, 1.48478463e-01f, -2.96956934e-02f, -2.25687265e-01f, 3.38530898e-01f,
    1.66295886e-01f, 0.00000000e+00f, 1.54417604e-01f, 2.13808998e-01f, -1.24721915e-01f,
    1.18782774e-01f, 4.81070250e-01f, -3.32591772e-01f, 2.96956934e-02f, -4.39496279e-01f,
    1.00965358e-01f, 4.75131094e-01f, -7.72088021e-02f, -1.78174153e-02f, 8.31479430e-02f,
    6.53305277e-02f, -2.25687265e-01f, 3.56348306e-02f, -9.50262174e-02f, -2.55382955e-01f,
    -9.50262174e-02f, 3.32591772e-01f, 2.91017801e-01f, 1.00965358e-01f, 3.62287462e-01f,
};
#ifdef KN_VFP
static __attribute__((noinline)) void imported_float_layer4_tiles1(const float *x, const float *table, float *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 16) KN_STORE(1, 13, 0) KN_LABEL(1) KN_STORE(3, 13, 4)
        KN_LOAD(1, 13, 0) KN_COPY(4, 0) KN_FETCH(1, 28, 31) KN_SET(3, 2) KN_LABEL(2)
        KN_FETCH(1, 8, 27) KN_FETCH(4, 3, 7) KN_TIMES(0, 8, 3) KN_TIMES(1, 9, 3) KN_TIMES(2, 10, 3)
        KN_PLUS(28, 0) KN_TIMES(0, 11, 3) KN_PLUS(29, 1) KN_TIMES(1, 12, 4) KN_PLUS(30, 2)
        KN_TIMES(2, 13, 4) KN_PLUS(31, 0) KN_TIMES(0, 14, 4) KN_PLUS(28, 1) KN_TIMES(1, 15, 4)
        KN_PLUS(29, 2) KN_TIMES(2, 16, 5) KN_PLUS(30, 0) KN_TIMES(0, 17, 5) KN_PLUS(31, 1)
        KN_TIMES(1, 18, 5) KN_PLUS(28, 2) KN_TIMES(2, 19, 5) KN_PLUS(29, 0) KN_TIMES(0, 20, 6)
        KN_PLUS(30, 1) KN_TIMES(1, 21, 6) KN_PLUS(31, 2) KN_TIMES(2, 22, 6) KN_PLUS(28, 0)
        KN_TIMES(0, 23, 6) KN_PLUS(29, 1) KN_TIMES(1, 24, 7) KN_PLUS(30, 2) KN_TIMES(2, 25, 7)
        KN_PLUS(31, 0) KN_TIMES(0, 26, 7) KN_PLUS(28, 1) KN_TIMES(1, 27, 7) KN_PLUS(29, 2)
        KN_PLUS(30, 0) KN_PLUS(31, 1) KN_COUNT_DOWN(3, 2) KN_FETCH(1, 7, 22) KN_FETCH(4, 3, 6)
        KN_TIMES(0, 7, 3) KN_TIMES(1, 8, 3) KN_TIMES(2, 9, 3) KN_PLUS(28, 0) KN_TIMES(0, 10, 3)
        KN_PLUS(29, 1) KN_TIMES(1, 11, 4) KN_PLUS(30, 2) KN_TIMES(2, 12, 4) KN_PLUS(31, 0)
        KN_TIMES(0, 13, 4) KN_PLUS(28, 1) KN_TIMES(1, 14, 4) KN_PLUS(29, 2) KN_TIMES(2, 15, 5)
        KN_PLUS(30, 0) KN_TIMES(0, 16, 5) KN_PLUS(31, 1) KN_TIMES(1, 17, 5) KN_PLUS(28, 2)
        KN_TIMES(2, 18, 5) KN_PLUS(29, 0) KN_TIMES(0, 19, 6) KN_PLUS(30, 1) KN_TIMES(1, 20, 6)
        KN_PLUS(31, 2) KN_TIMES(2, 21, 6) KN_PLUS(28, 0) KN_TIMES(0, 22, 6) KN_PLUS(29, 1)
        KN_PLUS(30, 2) KN_PLUS(31, 0) KN_COPY(4, 2) KN_BITS(3, 28) KN_STORE(3, 4, 0) KN_BITS(3, 29)
        KN_STORE(3, 4, 4) KN_BITS(3, 30) KN_STORE(3, 4, 8) KN_BITS(3, 31) KN_STORE(3, 4, 12)
        KN_FORWARD(2, 2, 16) KN_FORWARD(0, 0, 56) KN_COUNT_DOWN_IN(3, 4, 1) KN_FORWARD(13, 13, 16)
        KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10",
          "s11", "s12", "s13", "s14", "s15", "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23",
          "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31", "cc", "memory");
}

KN_OPAQUE void imported_float_layer4(imported_float_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[116];
    imported_float_layer4_tiles1(&x[0], imported_float_layer4_weights, &y[0], 1);
}
#else
KN_OPAQUE void imported_float_layer4_multiply(const float *x, float *y, int positions)
{
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        float *const out = &y[(at * 4)];
        KN_KEEP_LOOP
        for (int first = 0; first < 4; first += 4) {
            const int count = 4;
            float sums[4];
            imported_float_dot_float32(&x[(at * 14)], &imported_float_layer4_weights[(first * 15)], 14, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                out[first + i] = sums[i];
            }
        }
    }
}

KN_OPAQUE void imported_float_layer4(imported_float_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[116];
    imported_float_layer4_multiply(x, y, 1);
}
#endif

/* Layer 5: depthwise 1x1, to 1 x 1 x 12. */
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void imported_float_layer5_filter(const float *plane, float *y, int channel)
{
    static const float imported_float_layer5_weights[] KN_IN_FLASH = {
        1.04444444e+00f, -6.44444466e-01f, 2.73333335e+00f, -3.77777785e-01f, -9.33333337e-01f,
        -1.91111112e+00f, -1.28888893e+00f, -5.77777803e-01f, -1.00000000e+00f, -1.22222221e+00f,
        -6.88888907e-01f, -2.00000003e-01f,
    };
    static const float imported_float_layer5_biases[] KN_IN_FLASH = {
        4.16695595e-01f, -3.99653912e-01f, -5.00452332e-02f, 8.04708004e-02f, 5.67400530e-02f,
        2.98225522e-01f, 5.12781560e-01f, 4.16814178e-01f, 1.31506279e-01f, -1.73686475e-01f,
        -5.64841807e-01f, -3.67749244e-01f,
    };
    const float *const w = &imported_float_layer5_weights[channel * 1];
    const float bias = KN_READ_FLOAT(imported_float_layer5_biases[channel]);
    const float w0 = KN_READ_FLOAT(w[0]);
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 1; at++) {
            const float *const x = &plane[(line * 2) + (at * 3)];
            float sum = bias;
            sum = imported_float_add(sum, imported_float_mul(w0, x[0]));
            y[(line * 12) + (at * 12)] = imported_float_add(imported_float_rounded(imported_float_at_least(sum, 0.00000000e+00f)), imported_float_rounded(0.0f));
        }
    }
}

KN_OPAQUE void imported_float_layer5(imported_float_arena *a)
{
    const float *const x = &a->memory.float32[116];
    float *const y = &a->memory.float32[104];
    float *const plane = a->memory.float32;
    KN_KEEP_LOOP
    for (int channel = 0; channel < 12; channel++) {
        const int source = channel / 3;
        KN_KEEP_LOOP
        for (int line = 0; line < 1; line++) {
            imported_float_gather_float32(&x[(line * 4) + source], &plane[line], 1, 1, 4, 1);
        }
        imported_float_layer5_filter(plane, &y[channel], channel);
    }
}

/* Layer 6: softmax, to 1 x 1 x 12. */
KN_OPAQUE void imported_float_layer6(imported_float_arena *a)
{
    const float *const x = &a->memory.float32[104];
    float *const y = a->memory.float32;
    imported_float_softmax(&x[0], &y[0], 12);
}

#undef KN_ENTER
#undef KN_LEAVE
#undef KN_LABEL
#undef KN_SET
#undef KN_COPY
#undef KN_FORWARD
#undef KN_BACK
#undef KN_LOAD
#undef KN_STORE
#undef KN_COUNT_DOWN
#undef KN_COUNT_DOWN_IN
#undef KN_RECTIFY
#undef KN_FETCH
#undef KN_FLOAT_COPY
#undef KN_TIMES
#undef KN_PLUS
#undef KN_BITS

KN_STATIC uint32_t imported_float_checksum_float32(const float *values, int count)
{
    uint32_t sum = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        sum = (sum * 1664525UL) + imported_float_bits(values[i]);
    }
    return sum;
}

float *imported_float_input(imported_float_arena *a)
{
    return a->memory.float32;
}

const float *imported_float_invoke(imported_float_arena *a)
{
    imported_float_layer1(a);
    imported_float_layer2(a);
    imported_float_layer3(a);
    imported_float_layer4(a);
    imported_float_layer5(a);
    imported_float_layer6(a);
    return a->memory.float32;
}

int imported_float_self_test(imported_float_arena *a)
{
    uint32_t state = 0u;
    int failed = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 72; i++) {
        state = (state * 1664525UL) + 1013904223UL;
        const uint32_t top = state >> 24u;
        const int value = (int)top;
        a->memory.float32[i] = imported_float_add(imported_float_mul(imported_float_rounded((float)value), 7.84313772e-03f), -1.00000000e+00f);
    }
    imported_float_layer1(a);
    if (imported_float_checksum_float32(a->memory.float32, 21) != 0xB9232BF3u) {
        failed = 1;
    }
    imported_float_layer2(a);
    if ((failed == 0) && (imported_float_checksum_float32(&a->memory.float32[21], 14) != 0xA4AD36A5u)) {
        failed = 2;
    }
    imported_float_layer3(a);
    if ((failed == 0) && (imported_float_checksum_float32(a->memory.float32, 14) != 0xD8912CCCu)) {
        failed = 3;
    }
    imported_float_layer4(a);
    if ((failed == 0) && (imported_float_checksum_float32(&a->memory.float32[116], 4) != 0xA92BD4F7u)) {
        failed = 4;
    }
    imported_float_layer5(a);
    if ((failed == 0) && (imported_float_checksum_float32(&a->memory.float32[104], 12) != 0x4FDBF533u)) {
        failed = 5;
    }
    imported_float_layer6(a);
    if ((failed == 0) && (imported_float_checksum_float32(a->memory.float32, 12) != 0x2CC65B63u)) {
        failed = 6;
    }
    return failed;
}
