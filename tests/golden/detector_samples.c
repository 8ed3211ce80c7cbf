/* detector_samples.c: written by kilonet 0.1.0, model 9155cb9e, optimized for speed.
 *
 * A 6-layer float32 detector that finds event in a stream.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "detector_samples.h"

#include <stddef.h>
#include <stdint.h>

#if DETECTOR_SAMPLES_MODEL_HASH != 0x9155cb9eUL
#error "detector_samples.h belongs to another model. Copy detector_samples.c and detector_samples.h together."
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

#define KN_NAN_BITS 0x7FC00000u

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} detector_samples_word;

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float detector_samples_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

KN_INLINE uint32_t detector_samples_bits(float value)
{
    detector_samples_word word;
    word.value = detector_samples_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* The bits without the sign. They order as |value| does, with infinity and NaN above all others. */
KN_INLINE uint32_t detector_samples_size_bits(float value)
{
    return detector_samples_bits(value) << 1u;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float detector_samples_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float detector_samples_sub(float a, float b)
{
    return detector_samples_rounded(a - b);
}
#endif

KN_INLINE int detector_samples_refuses_sample(const float *x)
{
    int refused = 0;
    /* x0, from -4 to 4 */
    if ((detector_samples_size_bits(detector_samples_sub(x[0], 0.00000000e+00f)) > 0x81000000u)) {
        refused = 1;
    }
    /* x1, from -4 to 4 */
    if ((detector_samples_size_bits(detector_samples_sub(x[1], 0.00000000e+00f)) > 0x81000000u)) {
        refused = 1;
    }
    /* x2, from -4 to 4 */
    if ((detector_samples_size_bits(detector_samples_sub(x[2], 0.00000000e+00f)) > 0x81000000u)) {
        refused = 1;
    }
    return refused;
}

typedef struct detector_samples_arena {
    union {
        int8_t int8[156];
        uint8_t uint8[156];
        int16_t int16[156 / 2];
        uint32_t uint32[156 / 4];
        float float32[156 / 4];
    } memory;
} detector_samples_arena;

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FP)
#define KN_VFP
#endif
#endif

/* From the first value on, so `to` may overlap `from` if it lies before it. */
KN_STATIC void detector_samples_copy_float32(const float *from, volatile float *to, int count)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = from[i];
    }
}

/* The input of `age` steps ago, where x is the latest. The first stands for all before it. */
KN_INLINE const float *detector_samples_earlier_float32(const float *x, const float *ring, int rows, int size, int oldest, int steps, int age)
{
    const int known = (age < steps) ? age : steps;
    const int row = (oldest < known) ? ((oldest - known) + rows) : (oldest - known);
    return (known == 0) ? x : &ring[row * size];
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float detector_samples_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float detector_samples_mul(float a, float b)
{
    return detector_samples_rounded(a * b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float detector_samples_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float detector_samples_add(float a, float b)
{
    return detector_samples_rounded(a + b);
}
#endif

/* The sums of four channels. Their biases come first, and then their weights side by side. */
KN_OPAQUE void detector_samples_dot_float32(const float *x, const float *weights, int count, float *sums)
{
    float sum0 = KN_READ_FLOAT(weights[0]);
    float sum1 = KN_READ_FLOAT(weights[1]);
    float sum2 = KN_READ_FLOAT(weights[2]);
    float sum3 = KN_READ_FLOAT(weights[3]);
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        const float *const w = &weights[4 * (i + 1)];
        const float product0 = detector_samples_mul(KN_READ_FLOAT(w[0]), x[i]);
        const float product1 = detector_samples_mul(KN_READ_FLOAT(w[1]), x[i]);
        const float product2 = detector_samples_mul(KN_READ_FLOAT(w[2]), x[i]);
        const float product3 = detector_samples_mul(KN_READ_FLOAT(w[3]), x[i]);
        sum0 = detector_samples_add(sum0, product0);
        sum1 = detector_samples_add(sum1, product1);
        sum2 = detector_samples_add(sum2, product2);
        sum3 = detector_samples_add(sum3, product3);
    }
    sums[0] = sum0;
    sums[1] = sum1;
    sums[2] = sum2;
    sums[3] = sum3;
}

KN_INLINE float detector_samples_at_least(float x, float low)
{
    return (x < low) ? low : x;
}

/* Filters each channel's inputs, `dilation` steps apart. Then x replaces the ring's oldest row. */
KN_OPAQUE void detector_samples_filter_5x8_float32(const float *x, float *y, float *ring, int oldest, int steps, int dilation, const float *weights, const float *biases)
{
    const int rows = 4 * dilation;
    const float *const tap0 = detector_samples_earlier_float32(x, ring, rows, 8, oldest, steps, 4 * dilation);
    const float *const tap1 = detector_samples_earlier_float32(x, ring, rows, 8, oldest, steps, 3 * dilation);
    const float *const tap2 = detector_samples_earlier_float32(x, ring, rows, 8, oldest, steps, 2 * dilation);
    const float *const tap3 = detector_samples_earlier_float32(x, ring, rows, 8, oldest, steps, dilation);
    float *const replaced = &ring[oldest * 8];
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        const float *const w = &weights[5 * i];
        const float latest = x[i];
        float sum = KN_READ_FLOAT(biases[i]);
        sum = detector_samples_add(sum, detector_samples_mul(KN_READ_FLOAT(w[0]), tap0[i]));
        sum = detector_samples_add(sum, detector_samples_mul(KN_READ_FLOAT(w[1]), tap1[i]));
        sum = detector_samples_add(sum, detector_samples_mul(KN_READ_FLOAT(w[2]), tap2[i]));
        sum = detector_samples_add(sum, detector_samples_mul(KN_READ_FLOAT(w[3]), tap3[i]));
        sum = detector_samples_add(sum, detector_samples_mul(KN_READ_FLOAT(w[4]), latest));
        replaced[i] = latest;
        y[i] = sum;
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
#define KN_TIMES(s, a, b) "vmul.f32 s" #s ", s" #a ", s" #b "\n"
#define KN_PLUS(s, a) "vadd.f32 s" #s ", s" #s ", s" #a "\n"
#define KN_BITS(r, s) "vmov r" #r ", s" #s "\n"

/* Layer 1: sliding, to 9 x 3. */
KN_OPAQUE void detector_samples_layer1(detector_samples_arena *a, detector_samples_stream *s)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[12];
    int done = 0;
    int first = 9; /* of the oldest step's values, the first that is in reach */
    KN_KEEP_LOOP
    for (int age = 2; age >= 0; age -= 1) {
        const float *const from = detector_samples_earlier_float32(x, s->ring1, 2, 12, s->oldest[0], s->steps, age);
        detector_samples_copy_float32(&from[first], &y[done], 12 - first);
        done += 12 - first;
        first = 0;
    }
    detector_samples_copy_float32(x, &s->ring1[s->oldest[0] * 12], 12);
    s->oldest[0] = (s->oldest[0] < 1) ? (s->oldest[0] + 1) : 0;
}

/* Layer 2: dense, to 1 x 1 x 8. */
static const float detector_samples_layer2_weights[] KN_IN_FLASH = {
    -7.21135992e-04f, -5.61198108e-02f, -8.67616758e-02f, 3.06603670e-01f, 2.96348967e-02f,
    -3.11374143e-02f, 1.50949061e-01f, 2.47251950e-02f, -1.65871993e-01f, -2.98262715e-01f,
    -1.46907195e-01f, 9.74062644e-03f, -1.28283069e-01f, -7.45526627e-02f, 9.70222503e-02f,
    2.45722756e-01f, 2.12949961e-01f, 2.21589115e-02f, -1.75244451e-01f, -2.17252761e-01f,
    -3.75296958e-02f, 1.27478525e-01f, 5.05956411e-02f, 8.37621540e-02f, -2.96764582e-01f,
    3.56835246e-01f, 3.17225873e-01f, 1.84156865e-01f, 4.24649417e-01f, 3.09972942e-01f,
    8.42353702e-02f, -2.84803420e-01f, 1.01319842e-01f, 1.64058849e-01f, -2.79099286e-01f,
    -1.55964792e-01f, 7.75388852e-02f, -6.09461330e-02f, 3.73228133e-01f, 3.11212063e-01f,
    2.36636013e-01f, -1.45642087e-01f, 4.29452211e-01f, -3.11228573e-01f, 4.44343984e-02f,
    -1.49245277e-01f, -8.89925733e-02f, -2.57185608e-01f, -1.77862287e-01f, 3.98126453e-01f,
    -6.77379295e-02f, 3.71091604e-01f, 3.79503220e-02f, -1.38010472e-01f, -3.16128522e-01f,
    -3.30341488e-01f, 2.05778003e-01f, -3.01791757e-01f, -1.68071762e-01f, 1.46375313e-01f,
    -1.78430211e-02f, 4.76388186e-02f, 1.63617894e-01f, -1.78749472e-01f, 1.85636327e-01f,
    1.98951259e-01f, 1.78175848e-02f, -3.36293817e-01f, -1.34008393e-01f, -2.42727235e-01f,
    -2.45837718e-01f, 6.32665157e-02f, 3.30516994e-01f, 2.71096647e-01f, -5.57507455e-01f,
    2.89603531e-01f, 7.52866566e-02f, -8.45966786e-02f, -4.48219746e-01f, -2.56714467e-02f,
    -2.00254038e-01f, -1.20354868e-01f, -2.71836878e-03f, -3.50106299e-01f, 1.20927550e-01f,
    -7.01412335e-02f, -1.24924183e-01f, -5.56621812e-02f, 3.88281554e-01f, 2.16253996e-01f,
    2.51478970e-01f, 1.12365708e-02f, -3.47398728e-01f, 2.42503300e-01f, -4.56074357e-01f,
    -5.65536171e-02f, -1.02970853e-01f, 1.22527868e-01f, -1.12330757e-01f, 3.27385724e-01f,
    2.56168485e-01f, -1.19274920e-02f, -6.67332187e-02f, 3.87318134e-01f, -1.56396747e-01f,
    -1.44583970e-01f, -3.78337353e-01f, 1.71909302e-01f, -1.11207426e-01f, 3.24786156e-01f,
    3.19920406e-02f, 5.44557869e-01f, -7.73450593e-03f, -2.01666072e-01f, -6.48600608e-02f,
    6.78039715e-02f, -1.26258478e-01f, 8.52287710e-02f, 3.07355762e-01f, 2.23229125e-01f,
    -5.48014998e-01f, -5.15696891e-02f, -2.93664038e-01f, -1.72597066e-01f, -3.02959103e-02f,
    3.22078526e-01f, -1.56787887e-01f, 8.28517154e-02f, -1.07887015e-01f, 5.19004874e-02f,
    -2.37969294e-01f, -4.93031554e-02f, -1.54108882e-01f, -3.05502266e-02f, 1.84784785e-01f,
    3.52005094e-01f, 6.23327903e-02f, -7.39923194e-02f, 3.43658775e-01f, 4.62037325e-01f,
    -1.04984920e-03f, 1.54732630e-01f, -3.03669721e-01f, 9.31311622e-02f, -1.02868773e-01f,
    -2.75724947e-01f, 4.09972936e-01f, -1.16887279e-01f, 1.49282649e-01f, -5.19372284e-01f,
    1.22633465e-02f, 1.61146387e-01f, -1.55923650e-01f, 2.20393389e-01f, 1.15622832e-02f,
    4.71968472e-01f, -3.01152110e-01f, 1.48589417e-01f, 1.36982098e-01f, 3.05130452e-01f,
    -1.02008604e-01f, -1.73355073e-01f, 5.88749759e-02f, 2.43115827e-01f, 1.18483484e-01f,
    2.33277604e-01f, -3.87246050e-02f, -2.53230214e-01f, -5.30363381e-01f, 9.10681859e-02f,
    -1.37094066e-01f, 2.57574711e-02f, 3.34928662e-01f, 1.71141952e-01f, 1.98869690e-01f,
    2.74561077e-01f, -3.18304338e-02f, -1.81376338e-01f, -3.35343450e-01f, 6.09179065e-02f,
    8.45397860e-02f, 3.11706215e-01f, -3.27971880e-03f, 2.45563984e-01f, 8.00492018e-02f,
    9.98838693e-02f, 8.74991417e-02f, 9.02167261e-02f, -1.89441413e-01f, 2.54596949e-01f,
    -6.80629164e-02f, 1.96753293e-02f, 7.08721578e-02f, -2.50014700e-02f, -2.79476851e-01f,
    -5.65268934e-01f, 4.28147495e-01f, -1.17382007e-02f, 2.04163566e-02f, -3.50506425e-01f,
    2.16057599e-01f, 8.74330103e-02f, 1.44530058e-01f, -3.58722247e-02f, -4.82064113e-02f,
    -2.45804489e-01f, 1.44514516e-01f, -4.72181626e-02f, 8.28387588e-02f, -1.11801356e-01f,
    -4.58267659e-01f, -3.08240384e-01f, -3.02323312e-01f, -1.38040870e-01f, -1.11389987e-01f,
    1.38201028e-01f, 1.90008864e-01f, -1.12283073e-01f, 3.84995937e-02f, -3.04679602e-01f,
    -1.85543105e-01f, 1.36774346e-01f, -4.60811667e-02f, 1.33364543e-01f,
};
#ifdef KN_VFP
static __attribute__((noinline)) void detector_samples_layer2_tiles1(const float *x, const float *table, float *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 16) KN_STORE(1, 13, 0) KN_LABEL(1) KN_STORE(3, 13, 4)
        KN_LOAD(1, 13, 0) KN_SET(3, 2) KN_LABEL(2) KN_STORE(3, 13, 8) KN_COPY(4, 0)
        KN_FETCH(1, 28, 31) KN_SET(3, 5) KN_LABEL(3) KN_FETCH(1, 8, 27) KN_FETCH(4, 3, 7)
        KN_TIMES(0, 8, 3) KN_TIMES(1, 9, 3) KN_TIMES(2, 10, 3) KN_PLUS(28, 0) KN_TIMES(0, 11, 3)
        KN_PLUS(29, 1) KN_TIMES(1, 12, 4) KN_PLUS(30, 2) KN_TIMES(2, 13, 4) KN_PLUS(31, 0)
        KN_TIMES(0, 14, 4) KN_PLUS(28, 1) KN_TIMES(1, 15, 4) KN_PLUS(29, 2) KN_TIMES(2, 16, 5)
        KN_PLUS(30, 0) KN_TIMES(0, 17, 5) KN_PLUS(31, 1) KN_TIMES(1, 18, 5) KN_PLUS(28, 2)
        KN_TIMES(2, 19, 5) KN_PLUS(29, 0) KN_TIMES(0, 20, 6) KN_PLUS(30, 1) KN_TIMES(1, 21, 6)
        KN_PLUS(31, 2) KN_TIMES(2, 22, 6) KN_PLUS(28, 0) KN_TIMES(0, 23, 6) KN_PLUS(29, 1)
        KN_TIMES(1, 24, 7) KN_PLUS(30, 2) KN_TIMES(2, 25, 7) KN_PLUS(31, 0) KN_TIMES(0, 26, 7)
        KN_PLUS(28, 1) KN_TIMES(1, 27, 7) KN_PLUS(29, 2) KN_PLUS(30, 0) KN_PLUS(31, 1)
        KN_COUNT_DOWN(3, 3) KN_FETCH(1, 5, 12) KN_FETCH(4, 3, 4) KN_TIMES(0, 5, 3) KN_TIMES(1, 6, 3)
        KN_TIMES(2, 7, 3) KN_PLUS(28, 0) KN_TIMES(0, 8, 3) KN_PLUS(29, 1) KN_TIMES(1, 9, 4)
        KN_PLUS(30, 2) KN_TIMES(2, 10, 4) KN_PLUS(31, 0) KN_TIMES(0, 11, 4) KN_PLUS(28, 1)
        KN_TIMES(1, 12, 4) KN_PLUS(29, 2) KN_PLUS(30, 0) KN_PLUS(31, 1) KN_COPY(4, 2) KN_BITS(3, 28)
        KN_RECTIFY(3) KN_STORE(3, 4, 0) KN_BITS(3, 29) KN_RECTIFY(3) KN_STORE(3, 4, 4)
        KN_BITS(3, 30) KN_RECTIFY(3) KN_STORE(3, 4, 8) KN_BITS(3, 31) KN_RECTIFY(3)
        KN_STORE(3, 4, 12) KN_FORWARD(2, 2, 16) KN_COUNT_DOWN_IN(3, 8, 2) KN_FORWARD(0, 0, 108)
        KN_COUNT_DOWN_IN(3, 4, 1) KN_FORWARD(13, 13, 16) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10",
          "s11", "s12", "s13", "s14", "s15", "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23",
          "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31", "cc", "memory");
}

KN_OPAQUE void detector_samples_layer2(detector_samples_arena *a)
{
    const float *const x = &a->memory.float32[12];
    float *const y = a->memory.float32;
    detector_samples_layer2_tiles1(&x[0], detector_samples_layer2_weights, &y[0], 1);
}
#else
KN_OPAQUE void detector_samples_layer2_multiply(const float *x, float *y, int positions)
{
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        float *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            float sums[4];
            detector_samples_dot_float32(&x[(at * 27)], &detector_samples_layer2_weights[(first * 28)], 27, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                out[first + i] = detector_samples_add(detector_samples_rounded(detector_samples_at_least(sums[i], 0.00000000e+00f)), detector_samples_rounded(0.0f));
            }
        }
    }
}

KN_OPAQUE void detector_samples_layer2(detector_samples_arena *a)
{
    const float *const x = &a->memory.float32[12];
    float *const y = a->memory.float32;
    detector_samples_layer2_multiply(x, y, 1);
}
#endif

/* Layer 3: sliding filter, to 1 x 1 x 8. */
KN_OPAQUE void detector_samples_layer3(detector_samples_arena *a, detector_samples_stream *s)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[31];
    static const float detector_samples_layer3_weights[] KN_IN_FLASH = {
        -2.73865908e-01f, 6.59675002e-01f, 7.10349798e-01f, -1.77720562e-01f, -3.65707397e-01f,
        7.45147049e-01f, 8.71262729e-01f, -1.89332649e-01f, -6.68891549e-01f, 8.94124210e-02f,
        5.49036145e-01f, -6.88015163e-01f, 4.68075067e-01f, 1.10590659e-01f, -4.55021590e-01f,
        -8.34393054e-02f, -6.47234440e-01f, -2.67819375e-01f, -2.12708265e-02f, 1.28485203e+00f,
        -2.58643329e-01f, -9.68653858e-01f, 9.64357197e-01f, 5.84050000e-01f, -3.85673136e-01f,
        -5.50352156e-01f, -5.27924716e-01f, 1.09116182e-01f, -5.04799664e-01f, -2.48159096e-01f,
        -3.83387476e-01f, -1.70141077e+00f, -2.09231272e-01f, 4.40761626e-01f, -5.83783507e-01f,
        -8.06873679e-01f, -6.25651956e-01f, 1.39802027e+00f, 4.67069566e-01f, -1.89578429e-01f,
    };
    static const float detector_samples_layer3_biases[] KN_IN_FLASH = {
        -5.87602670e-04f, 7.67789111e-02f, -6.10486642e-02f, -1.85773950e-02f, -1.41648933e-01f,
        -8.27402249e-02f, 2.75580764e-01f, 1.04124323e-01f,
    };
    detector_samples_filter_5x8_float32(x, y, s->ring2, s->oldest[1], s->steps, 1, detector_samples_layer3_weights, detector_samples_layer3_biases);
    s->oldest[1] = (s->oldest[1] < 3) ? (s->oldest[1] + 1) : 0;
}

/* Layer 4: dense, to 1 x 1 x 8. */
static const float detector_samples_layer4_weights[] KN_IN_FLASH = {
    3.20361182e-02f, -1.07256278e-01f, 1.18915439e-01f, -1.70354456e-01f, -3.38366538e-01f,
    -5.79109967e-01f, -4.22439754e-01f, -9.39241797e-03f, 1.95585534e-01f, -1.62192717e-01f,
    -9.55491066e-02f, -2.29293421e-01f, -2.77241766e-01f, 3.17095935e-01f, -5.06854713e-01f,
    -6.21062100e-01f, -1.26280546e-01f, 1.30463347e-01f, -5.46011806e-01f, 3.60653877e-01f,
    1.12855993e-01f, -1.10181449e-02f, -6.36725724e-02f, -2.73048282e-01f, 5.32499015e-01f,
    -4.78637993e-01f, 4.46070284e-01f, 7.65620396e-02f, 1.50645882e-01f, -2.41099820e-01f,
    -4.77274537e-01f, 1.30646899e-01f, 2.92583238e-02f, -1.26129195e-01f, 1.27323985e-01f,
    -6.53750658e-01f, -1.03923880e-01f, 2.35666074e-02f, 1.46284223e-01f, 2.78126299e-02f,
    1.50375739e-02f, -3.22317600e-01f, -5.57103097e-01f, 6.15907967e-01f, -1.27134502e+00f,
    5.00830412e-02f, -4.63559330e-01f, -4.34175044e-01f, 2.77064085e-01f, 3.26651305e-01f,
    -4.15230483e-01f, 2.43525341e-01f, 5.21026433e-01f, 2.75860816e-01f, 2.41768301e-01f,
    -1.63344312e+00f, 2.39737369e-02f, 1.78452075e-01f, -1.14223622e-01f, -2.00625241e-01f,
    -3.48274559e-01f, -1.25565842e-01f, -3.98368925e-01f, 2.92311519e-01f, 4.14560139e-01f,
    -4.92925867e-02f, 1.81151941e-01f, -1.62824526e-01f, 2.78942674e-01f, -9.95636880e-02f,
    1.55281842e-01f, -1.47358611e-01f,
};
#ifdef KN_VFP
static __attribute__((noinline)) void detector_samples_layer4_tiles1(const float *x, const float *table, float *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 16) KN_STORE(1, 13, 0) KN_LABEL(1) KN_STORE(3, 13, 4)
        KN_LOAD(1, 13, 0) KN_SET(3, 2) KN_LABEL(2) KN_STORE(3, 13, 8) KN_COPY(4, 0)
        KN_FETCH(1, 28, 31) KN_FETCH(1, 8, 27) KN_FETCH(4, 3, 7) KN_TIMES(0, 8, 3) KN_TIMES(1, 9, 3)
        KN_TIMES(2, 10, 3) KN_PLUS(28, 0) KN_TIMES(0, 11, 3) KN_PLUS(29, 1) KN_TIMES(1, 12, 4)
        KN_PLUS(30, 2) KN_TIMES(2, 13, 4) KN_PLUS(31, 0) KN_TIMES(0, 14, 4) KN_PLUS(28, 1)
        KN_TIMES(1, 15, 4) KN_PLUS(29, 2) KN_TIMES(2, 16, 5) KN_PLUS(30, 0) KN_TIMES(0, 17, 5)
        KN_PLUS(31, 1) KN_TIMES(1, 18, 5) KN_PLUS(28, 2) KN_TIMES(2, 19, 5) KN_PLUS(29, 0)
        KN_TIMES(0, 20, 6) KN_PLUS(30, 1) KN_TIMES(1, 21, 6) KN_PLUS(31, 2) KN_TIMES(2, 22, 6)
        KN_PLUS(28, 0) KN_TIMES(0, 23, 6) KN_PLUS(29, 1) KN_TIMES(1, 24, 7) KN_PLUS(30, 2)
        KN_TIMES(2, 25, 7) KN_PLUS(31, 0) KN_TIMES(0, 26, 7) KN_PLUS(28, 1) KN_TIMES(1, 27, 7)
        KN_PLUS(29, 2) KN_PLUS(30, 0) KN_PLUS(31, 1) KN_FETCH(1, 6, 17) KN_FETCH(4, 3, 5)
        KN_TIMES(0, 6, 3) KN_TIMES(1, 7, 3) KN_TIMES(2, 8, 3) KN_PLUS(28, 0) KN_TIMES(0, 9, 3)
        KN_PLUS(29, 1) KN_TIMES(1, 10, 4) KN_PLUS(30, 2) KN_TIMES(2, 11, 4) KN_PLUS(31, 0)
        KN_TIMES(0, 12, 4) KN_PLUS(28, 1) KN_TIMES(1, 13, 4) KN_PLUS(29, 2) KN_TIMES(2, 14, 5)
        KN_PLUS(30, 0) KN_TIMES(0, 15, 5) KN_PLUS(31, 1) KN_TIMES(1, 16, 5) KN_PLUS(28, 2)
        KN_TIMES(2, 17, 5) KN_PLUS(29, 0) KN_PLUS(30, 1) KN_PLUS(31, 2) KN_COPY(4, 2) KN_BITS(3, 28)
        KN_RECTIFY(3) KN_STORE(3, 4, 0) KN_BITS(3, 29) KN_RECTIFY(3) KN_STORE(3, 4, 4)
        KN_BITS(3, 30) KN_RECTIFY(3) KN_STORE(3, 4, 8) KN_BITS(3, 31) KN_RECTIFY(3)
        KN_STORE(3, 4, 12) KN_FORWARD(2, 2, 16) KN_COUNT_DOWN_IN(3, 8, 2) KN_FORWARD(0, 0, 32)
        KN_COUNT_DOWN_IN(3, 4, 1) KN_FORWARD(13, 13, 16) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10",
          "s11", "s12", "s13", "s14", "s15", "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23",
          "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31", "cc", "memory");
}

KN_OPAQUE void detector_samples_layer4(detector_samples_arena *a)
{
    const float *const x = &a->memory.float32[31];
    float *const y = &a->memory.float32[15];
    detector_samples_layer4_tiles1(&x[0], detector_samples_layer4_weights, &y[0], 1);
}
#else
KN_OPAQUE void detector_samples_layer4_multiply(const float *x, float *y, int positions)
{
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        float *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            float sums[4];
            detector_samples_dot_float32(&x[(at * 8)], &detector_samples_layer4_weights[(first * 9)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                out[first + i] = detector_samples_add(detector_samples_rounded(detector_samples_at_least(sums[i], 0.00000000e+00f)), detector_samples_rounded(0.0f));
            }
        }
    }
}

KN_OPAQUE void detector_samples_layer4(detector_samples_arena *a)
{
    const float *const x = &a->memory.float32[31];
    float *const y = &a->memory.float32[15];
    detector_samples_layer4_multiply(x, y, 1);
}
#endif

/* Layer 5: add, to 8. */
KN_OPAQUE void detector_samples_layer5(detector_samples_arena *a)
{
    const float *const x = a->memory.float32;
    const float *const x1 = &a->memory.float32[15];
    float *const y = a->memory.float32;
    KN_KEEP_LOOP
    for (int i0 = 0; i0 < 8; i0++) {
        y[i0] = detector_samples_add(x[i0], x1[i0]);
    }
}

/* Layer 6: sliding filter, to 1 x 1 x 8. */
KN_OPAQUE void detector_samples_layer6(detector_samples_arena *a, detector_samples_stream *s)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[31];
    static const float detector_samples_layer6_weights[] KN_IN_FLASH = {
        -1.35785058e-01f, -2.16355816e-01f, -7.53229380e-01f, -4.18938726e-01f, 5.16295254e-01f,
        -7.80553997e-01f, -4.81699914e-01f, 1.09461343e+00f, 4.44342345e-01f, 3.93779963e-01f,
        -1.04766540e-01f, 8.07793617e-01f, 5.18617451e-01f, 1.99681759e-01f, 1.24168076e-01f,
        -1.08870873e-02f, -2.72523519e-02f, -2.07696974e-01f, -2.16115579e-01f, 6.36684299e-01f,
        9.25962567e-01f, -2.01234698e-01f, -4.48398471e-01f, 4.02163982e-01f, -5.96038103e-01f,
        3.40752006e-01f, 1.19834021e-01f, -5.30749977e-01f, 7.48944104e-01f, -8.10157180e-01f,
        -8.37518632e-01f, 4.62764651e-01f, 6.75771534e-02f, -5.99480331e-01f, -4.74605620e-01f,
        1.11011267e+00f, 5.44072628e-01f, -3.54933143e-01f, -3.30436587e-01f, 6.71201646e-02f,
    };
    static const float detector_samples_layer6_biases[] KN_IN_FLASH = {
        -7.96086788e-02f, -4.87218164e-02f, -9.75000113e-02f, -6.20429143e-02f, -1.00478724e-01f,
        3.67466211e-02f, 7.94891044e-02f, -4.80445921e-02f,
    };
    detector_samples_filter_5x8_float32(x, y, s->ring3, s->oldest[2], s->steps, 2, detector_samples_layer6_weights, detector_samples_layer6_biases);
    s->oldest[2] = (s->oldest[2] < 7) ? (s->oldest[2] + 1) : 0;
}

/* Layer 7: dense, to 1 x 1 x 8. */
static const float detector_samples_layer7_weights[] KN_IN_FLASH = {
    -8.91732350e-02f, 1.17245123e-01f, -8.45214911e-03f, 7.86944404e-02f, -8.97487253e-02f,
    -2.51594484e-01f, 2.30038524e-01f, 3.85623947e-02f, -1.56075180e-01f, 2.52677679e-01f,
    -6.22898579e-01f, 9.17468607e-01f, -1.66612044e-01f, 6.85991347e-02f, 2.30985247e-02f,
    4.76631850e-01f, -1.90728322e-01f, 3.33342195e-01f, 4.39649493e-01f, -6.39870688e-02f,
    9.12915647e-01f, -1.51067510e-01f, -4.92387295e-01f, -6.74951747e-02f, 4.13276970e-01f,
    2.35759124e-01f, -6.67086616e-02f, 4.67884511e-01f, 3.24401885e-01f, 4.58949745e-01f,
    3.33331198e-01f, 8.65810573e-01f, 2.43778616e-01f, -7.68261403e-03f, 1.30611882e-01f,
    1.84508771e-01f, -1.29736379e-01f, -1.93816811e-01f, -1.04909122e-01f, 1.14662699e-01f,
    6.90290213e-01f, -4.74353313e-01f, 1.56968191e-01f, 1.92253917e-01f, -5.81122279e-01f,
    3.98288220e-01f, -4.85460371e-01f, 4.98346984e-01f, -1.39234126e-01f, -1.28482819e+00f,
    -3.29115123e-01f, 7.95497671e-02f, -6.45035386e-01f, 5.99361062e-01f, 4.68975931e-01f,
    -1.29553556e-01f, 4.66715693e-01f, -4.05929238e-01f, 8.44905257e-01f, -3.88207227e-01f,
    -6.49431944e-01f, 5.87845802e-01f, -2.75759939e-02f, -2.34881356e-01f, 4.67968106e-01f,
    5.55774689e-01f, -2.33767942e-01f, 4.61261496e-02f, 3.65568340e-01f, -4.39979397e-02f,
    -1.51467502e-01f, -3.58671188e-01f,
};
#ifdef KN_VFP
KN_OPAQUE void detector_samples_layer7(detector_samples_arena *a)
{
    const float *const x = &a->memory.float32[31];
    float *const y = &a->memory.float32[15];
    detector_samples_layer4_tiles1(&x[0], detector_samples_layer7_weights, &y[0], 1);
}
#else
KN_OPAQUE void detector_samples_layer7_multiply(const float *x, float *y, int positions)
{
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        float *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            float sums[4];
            detector_samples_dot_float32(&x[(at * 8)], &detector_samples_layer7_weights[(first * 9)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                out[first + i] = detector_samples_add(detector_samples_rounded(detector_samples_at_least(sums[i], 0.00000000e+00f)), detector_samples_rounded(0.0f));
            }
        }
    }
}

KN_OPAQUE void detector_samples_layer7(detector_samples_arena *a)
{
    const float *const x = &a->memory.float32[31];
    float *const y = &a->memory.float32[15];
    detector_samples_layer7_multiply(x, y, 1);
}
#endif

/* Layer 8: add, to 8. */
KN_OPAQUE void detector_samples_layer8(detector_samples_arena *a)
{
    const float *const x = a->memory.float32;
    const float *const x1 = &a->memory.float32[15];
    float *const y = a->memory.float32;
    KN_KEEP_LOOP
    for (int i0 = 0; i0 < 8; i0++) {
        y[i0] = detector_samples_add(x[i0], x1[i0]);
    }
}

/* Layer 9: dense, to 1 x 1 x 3. */
static const float detector_samples_layer9_weights[] KN_IN_FLASH = {
    1.35543808e-01f, 2.21160255e-04f, -7.90544823e-02f, 0.00000000e+00f, 4.62491095e-01f,
    1.43776938e-01f, -3.47349852e-01f, 0.00000000e+00f, -5.66392057e-02f, -1.28934070e-01f,
    -1.49377838e-01f, 0.00000000e+00f, -1.08516002e+00f, -3.71493012e-01f, -8.23195577e-02f,
    0.00000000e+00f, 6.56632483e-01f, 6.96037859e-02f, 6.06602430e-01f, 0.00000000e+00f,
    -1.70480087e-01f, -1.09417364e-01f, -1.68849909e+00f, 0.00000000e+00f, 2.00627923e-01f,
    2.36899376e-01f, 7.63730109e-01f, 0.00000000e+00f, -2.10773781e-01f, 4.07699458e-02f,
    -3.05502564e-01f, 0.00000000e+00f, -5.09334266e-01f, -3.08784813e-01f, -1.49388745e-01f,
    0.00000000e+00f,
};
#ifdef KN_VFP
static __attribute__((noinline)) void detector_samples_layer9_tiles1(const float *x, const float *table, float *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 16) KN_STORE(1, 13, 0) KN_LABEL(1) KN_STORE(3, 13, 4)
        KN_LOAD(1, 13, 0) KN_COPY(4, 0) KN_FETCH(1, 28, 31) KN_FETCH(1, 8, 27) KN_FETCH(4, 3, 7)
        KN_TIMES(0, 8, 3) KN_TIMES(1, 9, 3) KN_TIMES(2, 10, 3) KN_PLUS(28, 0) KN_TIMES(0, 12, 4)
        KN_PLUS(29, 1) KN_TIMES(1, 13, 4) KN_PLUS(30, 2) KN_TIMES(2, 14, 4) KN_PLUS(28, 0)
        KN_TIMES(0, 16, 5) KN_PLUS(29, 1) KN_TIMES(1, 17, 5) KN_PLUS(30, 2) KN_TIMES(2, 18, 5)
        KN_PLUS(28, 0) KN_TIMES(0, 20, 6) KN_PLUS(29, 1) KN_TIMES(1, 21, 6) KN_PLUS(30, 2)
        KN_TIMES(2, 22, 6) KN_PLUS(28, 0) KN_TIMES(0, 24, 7) KN_PLUS(29, 1) KN_TIMES(1, 25, 7)
        KN_PLUS(30, 2) KN_TIMES(2, 26, 7) KN_PLUS(28, 0) KN_PLUS(29, 1) KN_PLUS(30, 2)
        KN_FETCH(1, 6, 17) KN_FETCH(4, 3, 5) KN_TIMES(0, 6, 3) KN_TIMES(1, 7, 3) KN_TIMES(2, 8, 3)
        KN_PLUS(28, 0) KN_TIMES(0, 10, 4) KN_PLUS(29, 1) KN_TIMES(1, 11, 4) KN_PLUS(30, 2)
        KN_TIMES(2, 12, 4) KN_PLUS(28, 0) KN_TIMES(0, 14, 5) KN_PLUS(29, 1) KN_TIMES(1, 15, 5)
        KN_PLUS(30, 2) KN_TIMES(2, 16, 5) KN_PLUS(28, 0) KN_PLUS(29, 1) KN_PLUS(30, 2) KN_COPY(4, 2)
        KN_BITS(3, 28) KN_STORE(3, 4, 0) KN_BITS(3, 29) KN_STORE(3, 4, 4) KN_BITS(3, 30)
        KN_STORE(3, 4, 8) KN_FORWARD(2, 2, 12) KN_FORWARD(0, 0, 32) KN_COUNT_DOWN_IN(3, 4, 1)
        KN_FORWARD(13, 13, 16) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "s0", "s1", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10",
          "s11", "s12", "s13", "s14", "s15", "s16", "s17", "s18", "s19", "s20", "s21", "s22", "s23",
          "s24", "s25", "s26", "s27", "s28", "s29", "s30", "s31", "cc", "memory");
}

KN_OPAQUE void detector_samples_layer9(detector_samples_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[36];
    detector_samples_layer9_tiles1(&x[0], detector_samples_layer9_weights, &y[0], 1);
}
#else
KN_OPAQUE void detector_samples_layer9_multiply(const float *x, float *y, int positions)
{
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        float *const out = &y[(at * 3)];
        KN_KEEP_LOOP
        for (int first = 0; first < 3; first += 4) {
            const int count = 3;
            float sums[4];
            detector_samples_dot_float32(&x[(at * 8)], &detector_samples_layer9_weights[(first * 9)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                out[first + i] = sums[i];
            }
        }
    }
}

KN_OPAQUE void detector_samples_layer9(detector_samples_arena *a)
{
    const float *const x = a->memory.float32;
    float *const y = &a->memory.float32[36];
    detector_samples_layer9_multiply(x, y, 1);
}
#endif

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
#undef KN_TIMES
#undef KN_PLUS
#undef KN_BITS

/* The first step sets up the rest, so a run of broken samples takes little time. */
KN_INLINE int detector_samples_restart(detector_samples_stream *s)
{
    s->count = 0;
    s->steps = 0;
    return DETECTOR_SAMPLES_UNKNOWN;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void detector_samples_fill_uint16(volatile uint16_t *to, int count, uint16_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void detector_samples_fill_uint8(volatile uint8_t *to, int count, uint8_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

KN_INLINE float detector_samples_within(float x, float low, float high)
{
    return (x < low) ? low : ((x > high) ? high : x);
}

/* Where x lies from `low` to `high`, as 0 to 4095. */
KN_INLINE int32_t detector_samples_to_steps(float x, float low, float high, float gain)
{
    return (int32_t)detector_samples_mul(detector_samples_sub(detector_samples_within(x, low, high), low), gain);
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t detector_samples_odds(float logit, float largest)
{
    const int32_t gap = detector_samples_to_steps(detector_samples_sub(largest, logit), 0.00000000e+00f, 1.60000000e+01f, 2.55937500e+02f);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* Fills `odds`, and returns 16777216 / their sum. The stream keeps the logits. */
KN_INLINE uint32_t detector_samples_softmax(detector_samples_stream *s, const float *logits, uint16_t *odds)
{
    volatile float *const kept = s->logits; /* which keeps memcpy out */
    float largest = logits[0];
    uint32_t total = 0u;
    uint32_t rest = 16777216UL;
    uint32_t inverse = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SAMPLES_OUTPUTS; i++) {
        const float logit = logits[i];
        kept[i] = logit;
        if (logit > largest) {
            largest = logit;
        }
    }
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SAMPLES_OUTPUTS; i++) {
        const uint32_t own = detector_samples_odds(logits[i], largest);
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
 * DETECTOR_SAMPLES_WAIT. Every step runs the same loops, so it takes about the same time. */
KN_APART int detector_samples_detect(detector_samples_stream *s, const float *logits)
{
    uint16_t odds[DETECTOR_SAMPLES_OUTPUTS];
    const uint32_t inverse = detector_samples_softmax(s, logits, odds);
    const uint8_t *const at_peak = &s->percents[s->peak];
    uint8_t *const latest = &s->percents[DETECTOR_SAMPLES_CLASSES - s->peak];
    int score = 0; /* out of 16384 */
    int winner = DETECTOR_SAMPLES_WAIT; /* of the peak's classes, the one that passes its threshold furthest */
    int furthest = -1;
    int event = DETECTOR_SAMPLES_WAIT;
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SAMPLES_CLASSES; i++) {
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
        s->peak = DETECTOR_SAMPLES_CLASSES - s->peak;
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

/* Computes the step that the samples have filled. Returns an event's class, or DETECTOR_SAMPLES_WAIT. */
KN_APART int detector_samples_advance(detector_samples_stream *s)
{
    detector_samples_arena memory;
    detector_samples_arena *const a = &memory;
    float *const series = a->memory.float32;
    const float *const x = s->samples;
    if (s->steps == 0) {
        s->best = 0;
        s->waited = 0;
        s->blocked = 0;
        s->previous = 0;
        s->peak = 0;
        detector_samples_fill_uint16(s->shares, 2 * DETECTOR_SAMPLES_CLASSES, 0u);
        detector_samples_fill_uint8(s->percents, DETECTOR_SAMPLES_CLASSES, 0u);
        s->oldest[0] = 0;
        s->oldest[1] = 0;
        s->oldest[2] = 0;
    }
    KN_KEEP_LOOP
    for (int i = 0; i < (DETECTOR_SAMPLES_HOP * DETECTOR_SAMPLES_INPUTS); i += DETECTOR_SAMPLES_INPUTS) {
        series[i] = detector_samples_mul(detector_samples_sub(x[i], 0.00000000e+00f), 1.00000000e+00f);
        series[i + 1] = detector_samples_mul(detector_samples_sub(x[i + 1], 0.00000000e+00f), 1.00000000e+00f);
        series[i + 2] = detector_samples_mul(detector_samples_sub(x[i + 2], 0.00000000e+00f), 1.00000000e+00f);
    }
    detector_samples_layer1(a, s);
    detector_samples_layer2(a);
    detector_samples_layer3(a, s);
    detector_samples_layer4(a);
    detector_samples_layer5(a);
    detector_samples_layer6(a, s);
    detector_samples_layer7(a);
    detector_samples_layer8(a);
    detector_samples_layer9(a);
    const int event = detector_samples_detect(s, &a->memory.float32[36]);
    s->count = 0;
    if (s->steps < 8) {
        s->steps++;
    }
    return event;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void detector_samples_fill_float32(volatile float *to, int count, float value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

KN_INLINE float detector_samples_from_bits(uint32_t bits)
{
    detector_samples_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return detector_samples_rounded(word.value);
}

const char *detector_samples_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case DETECTOR_SAMPLES_CLASS_EVENT_0:
        label = "event 0";
        break;
    case DETECTOR_SAMPLES_CLASS_EVENT_1:
        label = "event 1";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void detector_samples_stream_init(detector_samples_stream *s)
{
    (void)detector_samples_restart(s);
    s->confidence = 0;
    detector_samples_fill_float32(s->logits, DETECTOR_SAMPLES_OUTPUTS, 0.0f);
    s->thresholds[0] = (uint8_t)DETECTOR_SAMPLES_THRESHOLD_EVENT_0;
    s->thresholds[1] = (uint8_t)DETECTOR_SAMPLES_THRESHOLD_EVENT_1;
}

void detector_samples_stream_set_threshold(detector_samples_stream *s, int class_index, int percent)
{
    const int raised = (percent < 1) ? 1 : percent;
    const int held = (raised > 101) ? 101 : raised;
    if ((class_index >= 0) && (class_index < DETECTOR_SAMPLES_CLASSES)) {
        s->thresholds[class_index] = (uint8_t)held;
    }
}

int detector_samples_stream_confidence(const detector_samples_stream *s)
{
    return s->confidence;
}

int detector_samples_stream_push(detector_samples_stream *s, const float *sample)
{
    int answer = DETECTOR_SAMPLES_WAIT;
    if (detector_samples_refuses_sample(sample) != 0) {
        answer = detector_samples_restart(s);
    } else {
        const int count = s->count + DETECTOR_SAMPLES_INPUTS;
        volatile float *const kept = &s->samples[s->count]; /* which keeps memcpy out */
        kept[0] = sample[0];
        kept[1] = sample[1];
        kept[2] = sample[2];
        s->count = count;
        if (count == 12) {
            answer = detector_samples_advance(s);
        }
    }
    return answer;
}

/* Streams made-up samples, the last of them NaN, at the lowest thresholds. It holds a whole stream on the stack. */
int detector_samples_self_test(void)
{
    /* Each channel's lowest sample and its step. */
    static const float ranges[DETECTOR_SAMPLES_INPUTS][2] KN_IN_FLASH = {
        {-1.00000000e+00f, 3.05175781e-05f},
        {-1.00000000e+00f, 3.05175781e-05f},
        {-1.00000000e+00f, 3.05175781e-05f},
    };
    /* Of the answers, the confidence and the logits of each probe's 6 steps. */
    static const uint32_t checksums[] KN_IN_FLASH = {
        0x26B00807u, 0x7498ECDCu, 0x7D84783Fu,
    };
    const uint32_t factor = 1664525UL;
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    detector_samples_stream stream;
    uint32_t state = 0u; /* of a linear congruential generator */
    uint32_t sum = 0u;
    uint32_t answers = 0u;
    int due = DETECTOR_SAMPLES_HOP;
    int steps = 0;
    int probe = 1;
    int failed = 0;
    detector_samples_stream_init(&stream);
    KN_KEEP_LOOP
    for (int i = 0; i < DETECTOR_SAMPLES_CLASSES; i++) {
        detector_samples_stream_set_threshold(&stream, i, 1);
    }
    while ((failed == 0) && (probe <= 3)) {
        float sample[DETECTOR_SAMPLES_INPUTS];
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < DETECTOR_SAMPLES_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            sample[i] = detector_samples_mul(detector_samples_rounded((float)(int32_t)state), KN_READ_FLOAT(ranges[i][1]));
            sample[i] = detector_samples_add(sample[i], KN_READ_FLOAT(ranges[i][0]));
            if ((probe == 3) && (steps == 5) && (due == 0)) {
                sample[i] = detector_samples_from_bits(KN_NAN_BITS);
            }
        }
        const int answer = detector_samples_stream_push(&stream, sample) - DETECTOR_SAMPLES_WAIT;
        answers += (uint32_t)answer;
        if (due == 0) {
            sum = (sum * factor) + answers + (uint32_t)detector_samples_stream_confidence(&stream);
            KN_KEEP_LOOP
            for (int i = 0; i < DETECTOR_SAMPLES_OUTPUTS; i++) {
                const uint32_t bits = detector_samples_bits(stream.logits[i]);
                sum = (sum * factor) + bits;
            }
            answers = 0u;
            due = DETECTOR_SAMPLES_HOP;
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
