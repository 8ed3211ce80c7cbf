/* windows.c: written by kilonet 0.1.0, model 4ec8ce9d, optimized for speed.
 *
 * A 5-4-2 int8 network on windows that predicts state.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "windows.h"

#include <stdint.h>

#if WINDOWS_MODEL_HASH != 0x4ec8ce9dul
#error "windows.h belongs to another model. Copy windows.c and windows.h together."
#endif

/* An AVR keeps constants out of its small RAM only when told to. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define KN_IN_FLASH PROGMEM
#define KN_READ_FLOAT(address) pgm_read_float(address)
#define KN_READ_8(address) ((int8_t)pgm_read_byte(address))
#define KN_READ_16(address) ((int16_t)pgm_read_word(address))
#define KN_READ_32(address) pgm_read_dword(address)
#else
#define KN_IN_FLASH
#define KN_READ_FLOAT(address) (*(address))
#define KN_READ_8(address) (*(address))
#define KN_READ_16(address) (*(address))
#define KN_READ_32(address) (*(address))
#endif

/* clang would unroll these loops, for much flash and little time. */
#ifdef __clang__
#define KN_KEEP_LOOP _Pragma("clang loop unroll(disable)")
#else
#define KN_KEEP_LOOP
#endif

/* Every product and sum passes through a barrier that the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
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

#ifdef __GNUC__
#define KN_INLINE static inline __attribute__((always_inline, unused))
#else
#define KN_INLINE static inline
#endif

KN_INLINE float windows_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    __asm__("" : KN_FLOAT_REGISTER(value));
    return value;
#else
    volatile float stored = value;
    return stored;
#endif
}

#if defined(KN_FLOAT_REGISTER) && defined(__arm__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float windows_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
KN_INLINE float windows_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
KN_INLINE float windows_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float windows_add(float a, float b) { return windows_rounded(a + b); }
KN_INLINE float windows_sub(float a, float b) { return windows_rounded(a - b); }
KN_INLINE float windows_mul(float a, float b) { return windows_rounded(a * b); }
#endif

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} windows_word;

KN_INLINE uint32_t windows_bits(float value)
{
    windows_word word;
    word.value = windows_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

KN_INLINE float windows_from_bits(uint32_t bits)
{
    windows_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return windows_rounded(word.value);
}

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
static float windows_decay(float x)
{
    const float size = windows_from_bits(windows_bits(x) & 0x7FFFFFFFu);
    float whole, r, series;
    int k;
    if (size >= 64.0f) return 0.0f;
    k = (int)windows_add(windows_mul(size, 1.44269502e+00f), 0.5f);
    whole = (float)k;
    r = windows_sub(windows_mul(whole, 6.93359375e-01f), size);
    r = windows_add(r, windows_mul(whole, -2.12194442e-04f));
    series = 1.38888892e-03f;
    series = windows_add(windows_mul(series, r), 8.33333377e-03f);
    series = windows_add(windows_mul(series, r), 4.16666679e-02f);
    series = windows_add(windows_mul(series, r), 1.66666672e-01f);
    series = windows_add(windows_mul(series, r), 5.00000000e-01f);
    series = windows_add(windows_mul(series, r), 1.00000000e+00f);
    series = windows_add(windows_mul(series, r), 1.00000000e+00f);
    return windows_from_bits(windows_bits(series) - ((uint32_t)k << 23));
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float windows_reciprocal(float x) { return windows_rounded(windows_rounded(1.0f) / x); }

/* The guard accepts low to low + width. The activation is (reading - low) * gain >> 16. */
typedef struct { int32_t low; uint32_t width, gain; } windows_step;

/* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
 * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
 * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
static const struct {
    windows_step inputs[5];
    struct { int32_t biases[4]; int8_t weights[24]; } layer1[1];
    struct { int32_t biases[4]; int8_t weights[16]; } layer2[1];
} windows_table KN_IN_FLASH = {
    {
        {34517, 74866u, 23720u}, /* x RMS */
        {-25000, 78112u, 27492u}, /* x peak frequency */
        {39609, 245874u, 8662u}, /* x lead over y */
        {37205, 69188u, 29878u}, /* y RMS */
        {-17188, 62500u, 29255u}, /* y peak frequency */
    },
    /* Layer 1: 5 to 4, relu. */
    {
        { {3023628, 4060683, -666457, -3293836}, {
            16, -127, -24, -10, 78, 24, 78, 127, -32, -127, -127, 43, -7, 56, -127, -104, -23, -49,
            0, 0, 37, 127, 0, 0,
        } },
    },
    /* Layer 2: 4 to 2. */
    {
        { {5706, -6994, 0, 0}, {
            -27, 127, -37, 27, 0, 0, 0, 0, 61, -14, -8, -32, 0, 0, 0, 0,
        } },
    },
};

/* Each kernel guards the readings and fills `sums` from the last layer. It returns 0 if it did. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)

/* The tuned kernel for cores with SMLAD. r0 walks the inputs and r1 the table; r8, r10,
 * r11 and lr hold a tile's sums. It saves what it uses, so it builds the same under any flags, and
 * it never touches r9, which a platform may reserve. */
#define KN_RECALL(r, slot) "ldr r" #r ", [sp, #" #slot "]\n"
#define KN_BUMP(r, bytes) "adds r" #r ", #" #bytes "\n"
/* The guard: reading - low, as an unsigned number, must not pass the range's width. */
#define KN_READING() \
    "ldmia r0!, {r3}\n ldmia r1!, {r4-r6}\n subs r3, r3, r4\n cmp r3, r5\n bhi 8f\n" \
    "muls r3, r6, r3\n lsrs r3, r3, #16\n strh r3, [r2]\n adds r2, #2\n"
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
#define KN_RELU(sum, shift, offset) \
    "usat r2, #15, r" #sum ", asr #" #shift "\n strh r2, [r0, #" #offset "]\n"
#define KN_SUM(sum, offset) "str r" #sum ", [r0, #" #offset "]\n"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
static __attribute__((noinline)) int windows_sums(const int32_t *x, int32_t *sums)
{
    int32_t work[5];
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register const void *r1 __asm__("r1") = &windows_table;
    register int32_t *r2 __asm__("r2") = work;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        /* Guard and scale the readings. */
        KN_ENTER() KN_READINGS() KN_READINGS() KN_READING()
        /* Layer 1. */
        KN_RECALL(0, 8) KN_BIASES() KN_FETCH(2, 0, 0) KN_FETCH(3, 0, 4) KN_FETCH(4, 1, 0)
        KN_FETCH(5, 1, 4) KN_FETCH(6, 1, 8) KN_FETCH(7, 1, 12) KN_MAC4(8, 10, 4, 2)
        KN_MAC4(11, 14, 5, 2) KN_MAC4(8, 10, 6, 3) KN_MAC4(11, 14, 7, 3) KN_FETCH(2, 0, 8)
        KN_FETCH(4, 1, 16) KN_FETCH(5, 1, 20) KN_MAC4(8, 10, 4, 2) KN_MAC4(11, 14, 5, 2)
        KN_BUMP(1, 24) KN_RECALL(0, 8) KN_BUMP(0, 12) KN_RELU(8, 9, 0) KN_RELU(10, 9, 2)
        KN_RELU(11, 9, 4) KN_RELU(14, 9, 6)
        /* Layer 2. */
        KN_RECALL(0, 8) KN_BUMP(0, 12) KN_BIASES() KN_FETCH(2, 0, 0) KN_FETCH(3, 0, 4)
        KN_FETCH(4, 1, 0) KN_FETCH(5, 1, 8) KN_MAC4(8, 10, 4, 2) KN_MAC4(8, 10, 5, 3) KN_BUMP(1, 16)
        KN_RECALL(0, 12) KN_SUM(8, 0) KN_SUM(10, 4) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : : "r12", "cc", "memory");
    return (int)r0;
}
#pragma GCC diagnostic pop

#undef KN_RECALL
#undef KN_BUMP
#undef KN_READING
#undef KN_ENTER
#undef KN_LEAVE
#undef KN_READINGS
#undef KN_BIASES
#undef KN_FETCH
#undef KN_MAC4
#undef KN_RELU
#undef KN_SUM

#elif defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)

/* The tuned kernel for the Cortex-M0. r0 walks the inputs and r1 the table; r8, r10,
 * r11 and lr hold a tile's sums. It saves what it uses, so it builds the same under any flags, and
 * it never touches r9, which a platform may reserve. */
#define KN_RECALL(r, slot) "ldr r" #r ", [sp, #" #slot "]\n"
#define KN_BUMP(r, bytes) "adds r" #r ", #" #bytes "\n"
/* The guard: reading - low, as an unsigned number, must not pass the range's width. */
#define KN_READING() \
    "ldmia r0!, {r3}\n ldmia r1!, {r4-r6}\n subs r3, r3, r4\n cmp r3, r5\n bhi 8f\n" \
    "muls r3, r6, r3\n lsrs r3, r3, #16\n strh r3, [r2]\n adds r2, #2\n"
#define KN_ENTER() \
    ".syntax unified\n push {r4-r7, lr}\n mov r4, r8\n mov r5, r10\n mov r6, r11\n" \
    "push {r0-r6}\n"
/* A reading that fails the guard leaves r0 above zero. bl is the only branch that reaches far. */
#define KN_GUARD_EXIT() "b 3f\n 8: bl 9f\n 3:\n"
#define KN_LEAVE() \
    "movs r0, #0\n 9: add sp, #16\n pop {r4-r6}\n mov r8, r4\n mov r10, r5\n mov r11, r6\n" \
    "pop {r4-r7}\n pop {r1}\n mov lr, r1\n"
#define KN_OFFSETS(b, c, d) "movs r4, #0\n movs r5, #" #b "\n movs r6, #" #c "\n movs r7, #" #d "\n"
#define KN_BIASES() \
    "ldmia r1!, {r2, r3}\n mov r8, r2\n mov r10, r3\n ldmia r1!, {r2, r3}\n mov r11, r2\n mov lr, r3\n"
#define KN_INPUT(offset) "ldrh r2, [r0, #" #offset "]\n"
#define KN_MAC(sum, at) "ldrsb r3, [r1, r" #at "]\n muls r3, r2, r3\n add r" #sum ", r3\n"
/* Outside 0 to 32767, the sign picks which of the two ends. */
#define KN_RELU(sum, shift, offset) \
    "mov r2, r" #sum "\n asrs r2, r2, #" #shift "\n lsrs r3, r2, #15\n beq 3f\n" \
    "asrs r2, r2, #31\n mvns r2, r2\n lsrs r2, r2, #17\n 3: strh r2, [r0, #" #offset "]\n"
#define KN_SUM(sum, offset) "mov r2, r" #sum "\n str r2, [r0, #" #offset "]\n"

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Woverlength-strings"
static __attribute__((noinline)) int windows_sums(const int32_t *x, int32_t *sums)
{
    int32_t work[5];
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register const void *r1 __asm__("r1") = &windows_table;
    register int32_t *r2 __asm__("r2") = work;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        /* Guard and scale the readings. */
        KN_ENTER() KN_READING() KN_READING() KN_READING() KN_READING() KN_READING() KN_GUARD_EXIT()
        /* Layer 1. */
        KN_OFFSETS(1, 4, 5) KN_RECALL(0, 8) KN_BIASES() KN_INPUT(0) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 2) KN_INPUT(2) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 6) KN_INPUT(4) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 2) KN_INPUT(6) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 6) KN_INPUT(8) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 8) KN_RECALL(0, 8) KN_BUMP(0, 12) KN_RELU(8, 9, 0)
        KN_RELU(10, 9, 2) KN_RELU(11, 9, 4) KN_RELU(14, 9, 6)
        /* Layer 2. */
        KN_OFFSETS(1, 4, 5) KN_RECALL(0, 8) KN_BUMP(0, 12) KN_BIASES() KN_INPUT(0) KN_MAC(8, 4)
        KN_MAC(10, 5) KN_BUMP(1, 2) KN_INPUT(2) KN_MAC(8, 4) KN_MAC(10, 5) KN_BUMP(1, 6) KN_INPUT(4)
        KN_MAC(8, 4) KN_MAC(10, 5) KN_BUMP(1, 2) KN_INPUT(6) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_BUMP(1, 6) KN_RECALL(0, 12) KN_SUM(8, 0) KN_SUM(10, 4) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : : "r12", "cc", "memory");
    return (int)r0;
}
#pragma GCC diagnostic pop

#undef KN_RECALL
#undef KN_BUMP
#undef KN_READING
#undef KN_ENTER
#undef KN_GUARD_EXIT
#undef KN_LEAVE
#undef KN_OFFSETS
#undef KN_BIASES
#undef KN_INPUT
#undef KN_MAC
#undef KN_RELU
#undef KN_SUM

#else

#if defined(__AVR_HAVE_MUL__) && defined(__OPTIMIZE__) && !defined(KILONET_PORTABLE)

/* sum += the next weight * value. A signed multiply leaves its sign in the carry flag. */
#define KN_MAC(sum) \
    "lpm %[w], Z+\n mulsu %[w], %A[x]\n sbc %[sign], %[sign]\n add %A[" #sum "], r0\n" \
    "adc %B[" #sum "], r1\n adc %C[" #sum "], %[sign]\n adc %D[" #sum "], %[sign]\n" \
    "muls %[w], %B[x]\n sbc %[sign], %[sign]\n add %B[" #sum "], r0\n" \
    "adc %C[" #sum "], r1\n adc %D[" #sum "], %[sign]\n"
#define KN_INPUT() "ld %A[x], X+\n ld %B[x], X+\n" KN_MAC(a) KN_MAC(b)

/* Two neurons at a time, since the registers hold no more. */
static __attribute__((noinline)) void windows_tile8(
    const int32_t *biases, const int8_t *weights, const int16_t *in, int pairs, int32_t *sums)
{
    const int16_t *const end = in + 2 * pairs;
    uint8_t half;
    for (half = 0; half < 2; half++, biases += 2, weights += 4) {
        int32_t a = (int32_t)KN_READ_32(biases), b = (int32_t)KN_READ_32(biases + 1);
        const int8_t *next_weight = weights;
        const int16_t *next_input = in;
        int16_t x;
        int8_t w, sign;
        __asm__ __volatile__(
            "1:" KN_INPUT() KN_INPUT()
            "adiw r30, 4\n cp r26, %A[end]\n cpc r27, %B[end]\n brne 1b\n clr r1"
            : [a] "+&r"(a), [b] "+&r"(b), [x] "=&a"(x), [w] "=&a"(w), [sign] "=&r"(sign),
              "+&z"(next_weight), "+&x"(next_input)
            : [end] "r"(end) : "memory");
        *sums++ = a;
        *sums++ = b;
    }
}

#undef KN_MAC
#undef KN_INPUT

#else

static void windows_tile8(
    const int32_t *biases, const int8_t *w, const int16_t *in, int pairs, int32_t *sums)
{
    int32_t a = (int32_t)KN_READ_32(biases), b = (int32_t)KN_READ_32(biases + 1);
    int32_t c = (int32_t)KN_READ_32(biases + 2), d = (int32_t)KN_READ_32(biases + 3);
    KN_KEEP_LOOP
    for (; pairs; pairs--, in += 2, w += 8) {
        const int32_t first = in[0], second = in[1];
        a += KN_READ_8(w + 0) * first + KN_READ_8(w + 2) * second;
        b += KN_READ_8(w + 1) * first + KN_READ_8(w + 3) * second;
        c += KN_READ_8(w + 4) * first + KN_READ_8(w + 6) * second;
        d += KN_READ_8(w + 5) * first + KN_READ_8(w + 7) * second;
    }
    sums[0] = a;
    sums[1] = b;
    sums[2] = c;
    sums[3] = d;
}

#endif

KN_INLINE int16_t windows_relu(int32_t sum, int shift)
{
    if (sum < 0) return 0;
#ifdef __AVR__ /* which shifts bit by bit, but moves whole bytes at once */
    if (shift >= 16) return (int16_t)((int16_t)(sum >> 16) >> (shift - 16));
    if (shift >= 8 && sum < 32768L << shift) return (int16_t)((__uint24)(sum >> 8) >> (shift - 8));
#endif
    sum >>= shift;
    return (int16_t)(sum > 32767 ? 32767 : sum);
}

static int windows_sums(const int32_t *x, int32_t *sums)
{
    const windows_step *const steps = windows_table.inputs;
    int16_t even[6], odd[4];
    int i, tile;
    KN_KEEP_LOOP
    for (i = 0; i < 5; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(&steps[i].low);
        if (above > KN_READ_32(&steps[i].width)) return 1;
        even[i] = (int16_t)(above * KN_READ_32(&steps[i].gain) >> 16);
    }
    even[5] = 0;
    KN_KEEP_LOOP
    for (tile = 0; tile < 1; tile++) {
        windows_tile8(windows_table.layer1[tile].biases, windows_table.layer1[tile].weights,
            even, 3, sums);
        KN_KEEP_LOOP
        for (i = 0; i < 4; i++) {
            odd[4 * tile + i] = windows_relu(sums[i], 9);
        }
    }
    KN_KEEP_LOOP
    for (tile = 0; tile < 1; tile++) {
        windows_tile8(windows_table.layer2[tile].biases, windows_table.layer2[tile].weights,
            odd, 2, sums + 4 * tile);
    }
    return 0;
}

#endif

KN_INLINE int32_t windows_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int windows_pick(const int32_t *logits)
{
    int32_t largest = logits[0];
    int best = 0, i;
    for (i = 1; i < 2; i++) {
        if (logits[i] > largest) {
            largest = logits[i];
            best = i;
        }
    }
    return best;
}

static const float windows_input_scales[] KN_IN_FLASH = {
    1.00000000e+05f, 1.00000000e+05f, 1.00000000e+05f, 1.00000000e+05f, 1.00000000e+05f,
};

/* Scales each reading and takes the nearest integer, with ties to even. A reading that has none
 * becomes one that no guard accepts, or the function returns 1. */
#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)

KN_INLINE int windows_round(const float *x, int32_t *readings)
{
    const float *scale = windows_input_scales;
    float total = 0.0f; /* the FPU turns NaN into 0, but the total keeps it */
    __asm__ __volatile__(
        "vldmia %[x]!, {s0-s4}\n vldmia %[scale]!, {s7-s11}\n"
        "vmul.f32 s0, s0, s7\n"
        "vmul.f32 s1, s1, s8\n"
        "vmul.f32 s2, s2, s9\n"
        "vmul.f32 s3, s3, s10\n"
        "vmul.f32 s4, s4, s11\n"
        "vadd.f32 %[total], %[total], s0\n vcvtr.s32.f32 s0, s0\n"
        "vadd.f32 %[total], %[total], s1\n vcvtr.s32.f32 s1, s1\n"
        "vadd.f32 %[total], %[total], s2\n vcvtr.s32.f32 s2, s2\n"
        "vadd.f32 %[total], %[total], s3\n vcvtr.s32.f32 s3, s3\n"
        "vadd.f32 %[total], %[total], s4\n vcvtr.s32.f32 s4, s4\n"
        "vstmia %[to]!, {s0-s4}"
        : [x] "+r"(x), [scale] "+r"(scale), [to] "+r"(readings), [total] "+t"(total)
        : : "s0", "s7", "s1", "s8", "s2", "s9", "s3", "s10", "s4", "s11", "memory");
    return (uint32_t)(windows_bits(total) << 1) >= 0xFF000000u;
}

#else

static int32_t windows_nearest(float value)
{
    const uint32_t bits = windows_bits(value), digits = bits << 8 | 0x80000000u;
    const int shift = 158 - (int)(bits >> 23 & 255); /* the size is digits >> shift */
    uint32_t whole, rest;
    if (shift <= 0) return -2147483647 - 1;
    if (shift > 32) return 0;
    whole = digits >> 1 >> (shift - 1);
    rest = digits << (32 - shift);
    if (rest > 0x80000000u - (whole & 1)) whole++;
    return bits >> 31 ? -(int32_t)whole : (int32_t)whole;
}

KN_INLINE int windows_round(const float *x, int32_t *readings)
{
    int i;
    KN_KEEP_LOOP
    for (i = 0; i < 5; i++) {
        readings[i] = windows_nearest(windows_mul(x[i], KN_READ_FLOAT(windows_input_scales + i)));
    }
    return 0;
}

#endif

/* What the float functions share. Returns the class, or WINDOWS_UNKNOWN. */
static int windows_run(const float *x, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        3.33722055e-05f, 3.33722055e-05f,
    };
    int32_t readings[5], sums[4];
    int i;
    if (windows_round(x, readings)) return WINDOWS_UNKNOWN;
    if (windows_sums(readings, sums)) return WINDOWS_UNKNOWN;
    KN_KEEP_LOOP
    for (i = 0; y && i < 2; i++) {
        y[i] = windows_mul(windows_rounded((float)windows_output(sums, i)), KN_READ_FLOAT(output_steps + i));
    }
    return windows_pick(sums);
}

#if 1 && defined(__ARM_FP) && (defined(__clang__) || __GNUC__ >= 8)
#define KN_UNROLL _Pragma("GCC unroll 4")
#else
#define KN_UNROLL KN_KEEP_LOOP
#endif
#ifdef __GNUC__
#define KN_APART static __attribute__((noinline))
#else
#define KN_APART static
#endif

/* What one channel's samples add up to. A swing is a sample less the window's mean. */
typedef struct {
    float first, drift, centre, low, high;
    float squares;
    float lagged;
    float ahead;
    float peak;
} windows_channel;

/* The mean and the range. Returns 0 if every sample lies within `reach` of `offset`. */
KN_APART int windows_survey(const float *x, windows_channel *c, float offset, uint32_t reach)
{
    const float first = x[0];
    float total = 0.0f, low = first, high = first;
    int i;
    KN_UNROLL
    for (i = 0; i < 20; i++, x += 2) {
        const float sample = *x, rise = windows_sub(sample, first);
        if (sample < low) low = sample;
        total = windows_add(total, rise);
        if (sample > high) high = sample;
    }
    c->first = first;
    c->drift = windows_mul(total, 5.00000007e-02f);
    c->centre = windows_add(first, c->drift);
    c->low = low;
    c->high = high;
    /* A NaN escapes the comparisons, but not the total. */
    return (uint32_t)(windows_bits(total) << 1) >= 0xFF000000u ||
           (uint32_t)(windows_bits(windows_sub(low, offset)) << 1) > reach ||
           (uint32_t)(windows_bits(windows_sub(high, offset)) << 1) > reach;
}

/* The sums over the swings, also with those of a partner channel. Leaves the tapered swings in z. */
KN_APART void windows_measure(const float *x, windows_channel *c, const float *partner, float partner_centre, float *z)
{
    static const float taper[] KN_IN_FLASH = {
        2.80973909e-04f, 2.48742430e-03f, 6.68434240e-03f, 1.24609051e-02f, 1.92516614e-02f,
        2.63918843e-02f, 3.31826396e-02f, 3.89592052e-02f, 4.31561209e-02f, 4.53625731e-02f,
        4.53625731e-02f, 4.31561209e-02f, 3.89592052e-02f, 3.31826396e-02f, 2.63918843e-02f,
        1.92516614e-02f, 1.24609051e-02f, 6.68434240e-03f, 2.48742430e-03f, 2.80973909e-04f,
    };
    const float centre = c->centre;
    float squares = 0.0f;
    float lagged = 0.0f;
    float ahead = 0.0f;
    float previous = 0.0f;
    float before = 0.0f;
    float previous_other = 0.0f;
    int i;
    KN_UNROLL
    for (i = 0; i < 20; i++, x += 2, partner += 2) {
        /* No result is used by the very next line, which would stall the FPU. */
        const float swing = windows_sub(*x, centre);
        const float other = windows_sub(*partner, partner_centre);
        const float square = windows_mul(swing, swing);
        const float rise = windows_sub(swing, before);
        const float tapered = windows_mul(swing, KN_READ_FLOAT(taper + i));
        const float lag = windows_mul(swing, previous);
        const float turn = windows_mul(previous_other, rise);
        squares = windows_add(squares, square);
        lagged = windows_add(lagged, lag);
        ahead = windows_add(ahead, turn);
        z[i] = tapered;
        previous_other = other;
        before = previous;
        previous = swing;
    }
    ahead = windows_sub(ahead, windows_mul(previous_other, before));
    c->squares = squares;
    c->lagged = lagged;
    c->ahead = ahead;
}

/* Pass 1 of a 16-point complex FFT, in place: butterflies of 8. */
KN_APART void windows_fft1(float *p)
{
    static const float twiddles[] KN_IN_FLASH = {
        9.23879504e-01f, -3.82683426e-01f, 7.07106769e-01f, -7.07106769e-01f, 3.82683426e-01f,
        -9.23879504e-01f, 0.00000000e+00f, -1.00000000e+00f, -3.82683426e-01f, -9.23879504e-01f,
        -7.07106769e-01f, -7.07106769e-01f, -9.23879504e-01f, -3.82683426e-01f,
    };
    const float *w;
    const float *const end = p + 32;
    KN_KEEP_LOOP
    for (; p != end; p += 30) {
        {
            const float re0 = p[0], im0 = p[1];
            const float re1 = p[4], im1 = p[5];
            const float re2 = p[8], im2 = p[9];
            const float re3 = p[12], im3 = p[13];
            const float re4 = p[16], im4 = p[17];
            const float re5 = p[20], im5 = p[21];
            const float re6 = p[24], im6 = p[25];
            const float re7 = p[28], im7 = p[29];
            const float t0 = windows_add(re0, re4);
            const float t1 = windows_add(im0, im4);
            const float t2 = windows_add(re1, re5);
            const float t3 = windows_add(im1, im5);
            const float t4 = windows_add(re2, re6);
            const float t5 = windows_add(im2, im6);
            const float t6 = windows_add(re3, re7);
            const float t7 = windows_add(im3, im7);
            const float t8 = windows_sub(re0, re4);
            const float t9 = windows_sub(im0, im4);
            const float t10 = windows_sub(re1, re5);
            const float t11 = windows_sub(im1, im5);
            const float t12 = windows_add(t10, t11);
            const float t13 = windows_sub(t11, t10);
            const float t14 = windows_mul(t12, 7.07106769e-01f);
            const float t15 = windows_mul(t13, 7.07106769e-01f);
            const float t16 = windows_sub(im2, im6);
            const float t17 = windows_sub(re6, re2);
            const float t18 = windows_sub(im3, im7);
            const float t19 = windows_sub(re7, re3);
            const float t20 = windows_add(t18, t19);
            const float t21 = windows_sub(t19, t18);
            const float t22 = windows_mul(t20, 7.07106769e-01f);
            const float t23 = windows_mul(t21, 7.07106769e-01f);
            const float t24 = windows_add(t0, t4);
            const float t25 = windows_add(t1, t5);
            const float t26 = windows_add(t2, t6);
            const float t27 = windows_add(t3, t7);
            const float t28 = windows_sub(t0, t4);
            const float t29 = windows_sub(t1, t5);
            const float t30 = windows_sub(t3, t7);
            const float t31 = windows_sub(t6, t2);
            const float t32 = windows_add(t24, t26);
            const float t33 = windows_add(t25, t27);
            const float t34 = windows_sub(t24, t26);
            const float t35 = windows_sub(t25, t27);
            const float t36 = windows_add(t28, t30);
            const float t37 = windows_add(t29, t31);
            const float t38 = windows_sub(t28, t30);
            const float t39 = windows_sub(t29, t31);
            const float t40 = windows_add(t8, t16);
            const float t41 = windows_add(t9, t17);
            const float t42 = windows_add(t14, t22);
            const float t43 = windows_add(t15, t23);
            const float t44 = windows_sub(t8, t16);
            const float t45 = windows_sub(t9, t17);
            const float t46 = windows_sub(t15, t23);
            const float t47 = windows_sub(t22, t14);
            const float t48 = windows_add(t40, t42);
            const float t49 = windows_add(t41, t43);
            const float t50 = windows_sub(t40, t42);
            const float t51 = windows_sub(t41, t43);
            const float t52 = windows_add(t44, t46);
            const float t53 = windows_add(t45, t47);
            const float t54 = windows_sub(t44, t46);
            const float t55 = windows_sub(t45, t47);
            p[0] = t32, p[1] = t33;
            p[4] = t48, p[5] = t49;
            p[8] = t36, p[9] = t37;
            p[12] = t52, p[13] = t53;
            p[16] = t34, p[17] = t35;
            p[20] = t50, p[21] = t51;
            p[24] = t38, p[25] = t39;
            p[28] = t54, p[29] = t55;
        }
        KN_KEEP_LOOP
        for (w = twiddles; w != twiddles + 14; w += 14) {
            p += 2;
            const float re0 = p[0], im0 = p[1];
            const float re1 = p[4], im1 = p[5];
            const float re2 = p[8], im2 = p[9];
            const float re3 = p[12], im3 = p[13];
            const float re4 = p[16], im4 = p[17];
            const float re5 = p[20], im5 = p[21];
            const float re6 = p[24], im6 = p[25];
            const float re7 = p[28], im7 = p[29];
            const float t0 = windows_add(re0, re4);
            const float t1 = windows_add(im0, im4);
            const float t2 = windows_add(re1, re5);
            const float t3 = windows_add(im1, im5);
            const float t4 = windows_add(re2, re6);
            const float t5 = windows_add(im2, im6);
            const float t6 = windows_add(re3, re7);
            const float t7 = windows_add(im3, im7);
            const float t8 = windows_sub(re0, re4);
            const float t9 = windows_sub(im0, im4);
            const float t10 = windows_sub(re1, re5);
            const float t11 = windows_sub(im1, im5);
            const float t12 = windows_add(t10, t11);
            const float t13 = windows_sub(t11, t10);
            const float t14 = windows_mul(t12, 7.07106769e-01f);
            const float t15 = windows_mul(t13, 7.07106769e-01f);
            const float t16 = windows_sub(im2, im6);
            const float t17 = windows_sub(re6, re2);
            const float t18 = windows_sub(im3, im7);
            const float t19 = windows_sub(re7, re3);
            const float t20 = windows_add(t18, t19);
            const float t21 = windows_sub(t19, t18);
            const float t22 = windows_mul(t20, 7.07106769e-01f);
            const float t23 = windows_mul(t21, 7.07106769e-01f);
            const float t24 = windows_add(t0, t4);
            const float t25 = windows_add(t1, t5);
            const float t26 = windows_add(t2, t6);
            const float t27 = windows_add(t3, t7);
            const float t28 = windows_sub(t0, t4);
            const float t29 = windows_sub(t1, t5);
            const float t30 = windows_sub(t3, t7);
            const float t31 = windows_sub(t6, t2);
            const float t32 = windows_add(t24, t26);
            const float t33 = windows_add(t25, t27);
            const float t34 = windows_sub(t24, t26);
            const float t35 = windows_sub(t25, t27);
            const float t36 = windows_add(t28, t30);
            const float t37 = windows_add(t29, t31);
            const float t38 = windows_sub(t28, t30);
            const float t39 = windows_sub(t29, t31);
            const float t40 = windows_add(t8, t16);
            const float t41 = windows_add(t9, t17);
            const float t42 = windows_add(t14, t22);
            const float t43 = windows_add(t15, t23);
            const float t44 = windows_sub(t8, t16);
            const float t45 = windows_sub(t9, t17);
            const float t46 = windows_sub(t15, t23);
            const float t47 = windows_sub(t22, t14);
            const float t48 = windows_add(t40, t42);
            const float t49 = windows_add(t41, t43);
            const float t50 = windows_sub(t40, t42);
            const float t51 = windows_sub(t41, t43);
            const float t52 = windows_add(t44, t46);
            const float t53 = windows_add(t45, t47);
            const float t54 = windows_sub(t44, t46);
            const float t55 = windows_sub(t45, t47);
            const float t56 = windows_mul(t48, KN_READ_FLOAT(w + 0));
            const float t57 = windows_mul(t48, KN_READ_FLOAT(w + 1));
            const float t58 = windows_mul(t49, KN_READ_FLOAT(w + 1));
            const float t59 = windows_mul(t49, KN_READ_FLOAT(w + 0));
            const float t60 = windows_sub(t56, t58);
            const float t61 = windows_add(t57, t59);
            const float t62 = windows_mul(t36, KN_READ_FLOAT(w + 2));
            const float t63 = windows_mul(t36, KN_READ_FLOAT(w + 3));
            const float t64 = windows_mul(t37, KN_READ_FLOAT(w + 3));
            const float t65 = windows_mul(t37, KN_READ_FLOAT(w + 2));
            const float t66 = windows_sub(t62, t64);
            const float t67 = windows_add(t63, t65);
            const float t68 = windows_mul(t52, KN_READ_FLOAT(w + 4));
            const float t69 = windows_mul(t52, KN_READ_FLOAT(w + 5));
            const float t70 = windows_mul(t53, KN_READ_FLOAT(w + 5));
            const float t71 = windows_mul(t53, KN_READ_FLOAT(w + 4));
            const float t72 = windows_sub(t68, t70);
            const float t73 = windows_add(t69, t71);
            const float t74 = windows_mul(t34, KN_READ_FLOAT(w + 6));
            const float t75 = windows_mul(t34, KN_READ_FLOAT(w + 7));
            const float t76 = windows_mul(t35, KN_READ_FLOAT(w + 7));
            const float t77 = windows_mul(t35, KN_READ_FLOAT(w + 6));
            const float t78 = windows_sub(t74, t76);
            const float t79 = windows_add(t75, t77);
            const float t80 = windows_mul(t50, KN_READ_FLOAT(w + 8));
            const float t81 = windows_mul(t50, KN_READ_FLOAT(w + 9));
            const float t82 = windows_mul(t51, KN_READ_FLOAT(w + 9));
            const float t83 = windows_mul(t51, KN_READ_FLOAT(w + 8));
            const float t84 = windows_sub(t80, t82);
            const float t85 = windows_add(t81, t83);
            const float t86 = windows_mul(t38, KN_READ_FLOAT(w + 10));
            const float t87 = windows_mul(t38, KN_READ_FLOAT(w + 11));
            const float t88 = windows_mul(t39, KN_READ_FLOAT(w + 11));
            const float t89 = windows_mul(t39, KN_READ_FLOAT(w + 10));
            const float t90 = windows_sub(t86, t88);
            const float t91 = windows_add(t87, t89);
            const float t92 = windows_mul(t54, KN_READ_FLOAT(w + 12));
            const float t93 = windows_mul(t54, KN_READ_FLOAT(w + 13));
            const float t94 = windows_mul(t55, KN_READ_FLOAT(w + 13));
            const float t95 = windows_mul(t55, KN_READ_FLOAT(w + 12));
            const float t96 = windows_sub(t92, t94);
            const float t97 = windows_add(t93, t95);
            p[0] = t32, p[1] = t33;
            p[4] = t60, p[5] = t61;
            p[8] = t66, p[9] = t67;
            p[12] = t72, p[13] = t73;
            p[16] = t78, p[17] = t79;
            p[20] = t84, p[21] = t85;
            p[24] = t90, p[25] = t91;
            p[28] = t96, p[29] = t97;
        }
    }
}

/* Pass 2 of a 16-point complex FFT, in place: butterflies of 2. */
KN_APART void windows_fft2(float *p)
{
    const float *const end = p + 32;
    KN_KEEP_LOOP
    for (; p != end; p += 4) {
        const float re0 = p[0], im0 = p[1];
        const float re1 = p[2], im1 = p[3];
        const float t0 = windows_add(re0, re1);
        const float t1 = windows_add(im0, im1);
        const float t2 = windows_sub(re0, re1);
        const float t3 = windows_sub(im0, im1);
        p[0] = t0, p[1] = t1;
        p[2] = t2, p[3] = t3;
    }
}

/* The power of each frequency from 0 to 16, summed in bands from both ends. z is used up. */
KN_APART void windows_spectrum(float *z, windows_channel *c)
{
    /* For each k: where the FFT leaves k and 16 - k, in bytes, and the root that untangles them. */
    static const struct windows_mirror { uint16_t low, high; float root[2]; } steps[] KN_IN_FLASH = {
        {0, 0, {1.00000000e+00f, -0.00000000e+00f} },
        {16, 120, {9.80785251e-01f, -1.95090324e-01f} },
        {32, 104, {9.23879504e-01f, -3.82683426e-01f} },
        {48, 88, {8.31469595e-01f, -5.55570245e-01f} },
        {64, 72, {7.07106769e-01f, -7.07106769e-01f} },
        {80, 56, {5.55570245e-01f, -8.31469595e-01f} },
        {96, 40, {3.82683426e-01f, -9.23879504e-01f} },
        {112, 24, {1.95090324e-01f, -9.80785251e-01f} },
        {8, 8, {0.00000000e+00f, -1.00000000e+00f} },
    };
    const struct windows_mirror *step = steps;
    float largest = -1.0f;
    int peak = 0;
    int band, k = 0;
    KN_KEEP_LOOP
    for (band = 20; band < 32; band++) z[band] = windows_rounded(0.0f);
    windows_fft1(z);
    windows_fft2(z);
    KN_KEEP_LOOP
    for (band = 0; band <= 4; band++) {
        /* The last turn takes only the middle frequency, which is its own mirror. */
        const int end = band < 4 ? k + 2 : k + 1;
        KN_KEEP_LOOP
        do {
            const float *const low = (const float *)(const void *)((const char *)z + KN_READ_16(&step->low));
            const float *const high = (const float *)(const void *)((const char *)z + KN_READ_16(&step->high));
            const float root[2] = {KN_READ_FLOAT(step->root), KN_READ_FLOAT(step->root + 1)};
            const float t0 = windows_add(low[1], high[1]);
            const float t1 = windows_sub(high[0], low[0]);
            const float t2 = windows_add(low[0], high[0]);
            const float t3 = windows_sub(low[1], high[1]);
            const float t4 = windows_mul(t0, root[0]);
            const float t5 = windows_mul(t0, root[1]);
            const float t6 = windows_mul(t1, root[1]);
            const float t7 = windows_mul(t1, root[0]);
            const float t8 = windows_sub(t4, t6);
            const float t9 = windows_add(t5, t7);
            const float t10 = windows_add(t2, t8);
            const float t11 = windows_add(t3, t9);
            const float t12 = windows_sub(t2, t8);
            const float t13 = windows_sub(t3, t9);
            const float t14 = windows_mul(t10, t10);
            const float t15 = windows_mul(t11, t11);
            const float t16 = windows_mul(t12, t12);
            const float t17 = windows_mul(t13, t13);
            const float t18 = windows_add(t14, t15);
            const float t19 = windows_add(t16, t17);
            if (t18 > largest) largest = t18, peak = k;
            if (t19 > largest) largest = t19, peak = 16 - k;
            step++;
        } while (++k != end);
    }
    c->peak = (float)peak;
}

KN_APART float windows_inverse_root(float x)
{
    const float half = windows_mul(x, 0.5f);
    float y = windows_from_bits(0x5F3759DFu - (windows_bits(x) >> 1));
    y = windows_mul(y, windows_sub(1.5f, windows_mul(windows_mul(half, y), y)));
    return windows_mul(y, windows_sub(1.5f, windows_mul(windows_mul(half, y), y)));
}

KN_INLINE float windows_larger(float a, float b) { return a > b ? a : b; }
KN_INLINE float windows_within(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

/* Each feature is held near the range that training saw. Returns 0, or 1 if the window is refused. */
KN_APART int windows_features(const float *x, float *features)
{
    windows_channel sums[2];
    float z[32];
    if (windows_survey(x + 0, &sums[0], -5.29600075e-03f, 0x813C8E9Au)) return 1;
    if (windows_survey(x + 1, &sums[1], -1.99400028e-03f, 0x814082FAu)) return 1;
    windows_measure(x + 0, &sums[0], x + 1, sums[1].centre, z);
    windows_spectrum(z, &sums[0]);
    windows_measure(x + 1, &sums[1], x + 1, sums[1].centre, z);
    windows_spectrum(z, &sums[1]);
    /* x RMS */
    const float t0 = windows_mul(sums[0].centre, sums[0].centre);
    const float t1 = windows_mul(sums[0].squares, 5.00000007e-02f);
    const float t2 = windows_add(t1, 6.11572848e-10f);
    const float t3 = windows_add(t0, t2);
    const float t4 = windows_inverse_root(t3);
    const float t5 = windows_mul(t3, t4);
    features[0] = windows_within(t5, 5.28677702e-01f, 8.95698428e-01f);
    /* x peak frequency */
    const float t6 = windows_mul(sums[0].peak, 3.12500000e-02f);
    features[1] = windows_within(t6, -6.25000000e-02f, 3.12500000e-01f);
    /* x lead over y */
    const float t7 = windows_mul(sums[0].lagged, 5.00000007e-02f);
    const float t8 = windows_inverse_root(t2);
    const float t9 = windows_mul(t7, t8);
    const float t10 = windows_mul(t9, t8);
    const float t11 = windows_mul(sums[1].lagged, 5.00000007e-02f);
    const float t12 = windows_mul(sums[1].squares, 5.00000007e-02f);
    const float t13 = windows_add(t12, 6.20009988e-10f);
    const float t14 = windows_inverse_root(t13);
    const float t15 = windows_mul(t11, t14);
    const float t16 = windows_mul(t15, t14);
    const float t17 = windows_mul(t10, t16);
    const float t18 = windows_mul(sums[0].ahead, 5.00000007e-02f);
    const float t19 = windows_mul(t18, t8);
    const float t20 = windows_mul(t19, t14);
    const float t21 = windows_sub(1.01999998e+00f, t17);
    const float t22 = windows_inverse_root(t21);
    const float t23 = windows_mul(t20, t22);
    features[2] = windows_within(t23, 9.91186380e-01f, 2.18137622e+00f);
    /* y RMS */
    const float t24 = windows_mul(sums[1].centre, sums[1].centre);
    const float t25 = windows_add(t24, t13);
    const float t26 = windows_inverse_root(t25);
    const float t27 = windows_mul(t25, t26);
    features[3] = windows_within(t27, 5.46352506e-01f, 8.91404152e-01f);
    /* y peak frequency */
    const float t28 = windows_mul(sums[1].peak, 3.12500000e-02f);
    features[4] = windows_within(t28, -1.56250000e-02f, 2.96875000e-01f);
    return 0;
}

static int windows_run_window(const float *x, float *y)
{
    float features[5];
    return windows_features(x, features) ? WINDOWS_UNKNOWN : windows_run(features, y);
}

#undef KN_APART
#undef KN_UNROLL

static int windows_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    while (count--) y[count] = windows_from_bits(0x7FC00000u);
    return WINDOWS_UNKNOWN;
}

int windows_forward(const float *x, float *y)
{
    if (windows_run_window(x, y) < 0) return windows_unknown(y, WINDOWS_OUTPUTS);
    return 0;
}

int windows_classify(const float *x)
{
    return windows_run_window(x, 0);
}

int windows_probabilities(const float *x, float *p)
{
    float largest, total = 0.0f;
    int i = windows_run_window(x, p);
    if (i < 0) return windows_unknown(p, WINDOWS_CLASSES);
    largest = p[i];
    KN_KEEP_LOOP
    for (i = 0; i < WINDOWS_CLASSES; i++) {
        p[i] = windows_decay(windows_sub(p[i], largest));
        total = windows_add(total, p[i]);
    }
    total = windows_reciprocal(total);
    KN_KEEP_LOOP
    for (i = 0; i < WINDOWS_CLASSES; i++) p[i] = windows_mul(p[i], total);
    return 0;
}

const char *windows_label(int class_index)
{
    switch (class_index) {
    case WINDOWS_CLASS_FAST: return "fast";
    case WINDOWS_CLASS_SLOW: return "slow";
    default: return "unknown";
    }
}

void windows_stream_init(windows_stream *s)
{
    s->count = 0;
}

int windows_stream_push(windows_stream *s, const float *sample)
{
    int i;
    if (s->count == WINDOWS_WINDOW) {
        float *to = s->window;
        KN_KEEP_LOOP
        for (; to != s->window + 20; to++) *to = windows_rounded(to[20]);
        s->count = WINDOWS_WINDOW - WINDOWS_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (i = 0; i < WINDOWS_INPUTS; i++) s->window[s->count * WINDOWS_INPUTS + i] = windows_rounded(sample[i]);
    }
    if (++s->count < WINDOWS_WINDOW) return WINDOWS_WAIT;
    return windows_classify(s->window);
}

/* Streams made-up samples, the last of them NaN. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int windows_self_test(void)
{
    /* Each channel's lowest sample and its step. */
    static const float ranges[] KN_IN_FLASH = {
        -1.24199998e+00f, 3.77349861e-05f,
        -1.21899998e+00f, 3.79943849e-05f,
    };
    /* The bits of each answer's outputs, then its class plus one, then the sum of its features' bits.
     * Last, those of a row of features and of the network's outputs. */
    static const uint32_t answers[] KN_IN_FLASH = {
        0xBFB891B2u, 0xBF8C54FDu, 0x00000002u, 0x3B1B6DE9u,
        0xC01AA342u, 0x40B42CFDu, 0x00000002u, 0x39D85467u,
        0x7FC00000u, 0x7FC00000u, 0x00000000u, 0x00000000u,
        0x3F3BDD80u, 0x3DF54CDAu, 0x3FCFCA3Cu, 0x3F49318Bu, 0x3E0822CEu,
        0xBE997D18u, 0x3DFE9702u,
    };
    static const int16_t in_use[] KN_IN_FLASH = {
        0, 1, 2, 3, 4,
    };
    const uint32_t *next = answers;
    windows_stream stream;
    float sample[WINDOWS_INPUTS], features[5], y[2];
    uint32_t state = 0, sum;
    int probe = 1, due = WINDOWS_WINDOW, answer, i;
    windows_stream_init(&stream);
    while (probe <= 3) {
        due--;
        KN_KEEP_LOOP
        for (i = 0; i < WINDOWS_INPUTS; i++) {
            state = (state * 25173u + 13849u) & 0xFFFFu;
            sample[i] = windows_mul(windows_rounded((float)(int32_t)state), KN_READ_FLOAT(ranges + 2 * i + 1));
            sample[i] = windows_add(sample[i], KN_READ_FLOAT(ranges + 2 * i));
            if (probe == 3 && !due) sample[i] = windows_from_bits(0x7FC00000u);
        }
        answer = windows_stream_push(&stream, sample);
        if ((answer == WINDOWS_WAIT) != (due != 0)) return probe;
        if (due) continue;
        windows_forward(stream.window, y);
        KN_KEEP_LOOP
        for (i = 0; i < WINDOWS_OUTPUTS; i++) {
            if (windows_bits(y[i]) != KN_READ_32(next++)) return probe;
        }
        if ((uint32_t)(answer + 1) != KN_READ_32(next++)) return probe;
        sum = 0;
        if (!windows_features(stream.window, features)) {
            KN_KEEP_LOOP
            for (i = 0; i < 5; i++) sum += windows_bits(features[KN_READ_16(in_use + i)]);
        }
        if (sum != KN_READ_32(next++)) return probe;
        probe++;
        due = WINDOWS_HOP;
    }
    KN_KEEP_LOOP
    for (i = 0; i < 5; i++) features[KN_READ_16(in_use + i)] = windows_from_bits(KN_READ_32(next++));
    if (windows_run(features, y) < 0) return probe;
    KN_KEEP_LOOP
    for (i = 0; i < 2; i++) {
        if (windows_bits(y[i]) != KN_READ_32(next++)) return probe;
    }
    return 0;
}

#undef KN_FLOAT_REGISTER
#undef KN_INLINE
#undef KN_IN_FLASH
#undef KN_KEEP_LOOP
#undef KN_READ_8
#undef KN_READ_16
#undef KN_READ_32
#undef KN_READ_FLOAT
