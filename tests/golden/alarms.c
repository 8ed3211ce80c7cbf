/* alarms.c: written by kilonet 0.1.0, model 40092bf9, optimized for speed.
 *
 * A 2-4-2 float32 network that detects anomalies.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "alarms.h"

#include <stdint.h>

#if ALARMS_MODEL_HASH != 0x40092bf9ul
#error "alarms.h belongs to another model. Copy alarms.c and alarms.h together."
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

KN_INLINE float alarms_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    __asm__("" : KN_FLOAT_REGISTER(value));
    return value;
#else
    volatile float stored = value;
    return stored;
#endif
}

KN_INLINE float alarms_add(float a, float b) { return alarms_rounded(a + b); }
KN_INLINE float alarms_sub(float a, float b) { return alarms_rounded(a - b); }
KN_INLINE float alarms_mul(float a, float b) { return alarms_rounded(a * b); }

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} alarms_word;

KN_INLINE uint32_t alarms_bits(float value)
{
    alarms_word word;
    word.value = alarms_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

KN_INLINE float alarms_from_bits(uint32_t bits)
{
    alarms_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return alarms_rounded(word.value);
}

KN_INLINE float alarms_relu(float x) { return alarms_bits(x) >> 31 ? 0.0f : x; }
KN_INLINE float alarms_twice_relu(float x) { return alarms_relu(alarms_add(x, x)); }

/* Every number of the network, in the order of use. A layer comes in tiles of neurons: a tile's
 * biases, then its weights input by input. The last tile may overlap the one before it. */
static const struct {
    float offsets[2];
    uint32_t reaches[2];
    float layer1[12];
    float layer2[10];
} alarms_table KN_IN_FLASH = {
    /* Subtracted from each reading. */
    {
        7.82817078e+00f, 2.97238439e-01f,
    },
    /* The guard: the largest |reading - offset|, as float bits shifted left by one. */
    {
        0x8368C3E4u, 0x810A0850u,
    },
    /* Layer 1: 2 to 4, relu, in tiles of 4. */
    {
        -1.24591097e-01f, -7.32267350e-02f, -5.44258989e-02f, -3.16300169e-02f,  6.93991601e-01f,
         5.04038513e-01f, -3.74529392e-01f, -6.73460007e-01f, -1.79930961e+00f,  1.19302548e-01f,
        -6.71205139e+00f, -6.31622136e-01f,
    },
    /* Layer 2: 4 to 2, in tiles of 2. The weights are halved: the inputs come doubled. */
    {
        -7.43499249e-02f, -9.21725407e-02f,  1.45533368e-01f,  3.68584126e-01f, -4.54438664e-02f,
         4.83117789e-01f, -2.35181838e-01f,  1.24277577e-01f,  3.19424957e-01f,  3.32383662e-02f,
    },
};

/* The first of the largest logits. Copies them to y unless it is null. */
KN_INLINE int alarms_pick(const float *logits, float *y)
{
    int best = 0, i;
    KN_KEEP_LOOP
    for (i = 0; i < 2; i++) {
        if (y) y[i] = logits[i];
        if (logits[i] > logits[best]) best = i;
    }
    return best;
}

#if defined(__GNUC__) && !defined(__CC_ARM) && defined(__thumb2__) && defined(__ARM_FP) && \
    !defined(KILONET_PORTABLE)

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
static int alarms_run(const float *x, float *y)
{
    const void *w = &alarms_table;
    int a, b, c, d;
    __asm__ __volatile__(
        /* Layer 1 reads the caller's readings, centred and guarded on the way. */
        KN_GUARD_START() KN_LOAD(in, 10, 11) KN_LOAD(w, 0, 1) KN_SUB(10, 0) KN_SUB(11, 1)
        KN_GUARD_PAIR(w, 10, 11) KN_LOAD(w, 12, 15) KN_LOAD(w, 0, 7) KN_MUL(0, 10) KN_MUL(1, 10)
        KN_ADD(12, 0) KN_MUL(2, 10) KN_ADD(13, 1) KN_MUL(3, 10) KN_ADD(14, 2) KN_MUL(4, 11)
        KN_ADD(15, 3) KN_MUL(5, 11) KN_ADD(12, 4) KN_MUL(6, 11) KN_ADD(13, 5) KN_MUL(7, 11)
        KN_ADD(14, 6) KN_ADD(15, 7) KN_GUARD_END(9)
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

static void alarms_dense(const float *w, const float *in, int inputs, float *out, int outputs, int tile)
{
    int first, i, j;
    for (first = 0; first < outputs; first += tile) {
        float *sums = out + (first + tile > outputs ? outputs - tile : first);
        for (j = 0; j < tile; j++) sums[j] = alarms_rounded(KN_READ_FLOAT(w++));
        for (i = 0; i < inputs; i++) {
            const float value = in[i];
            if (alarms_bits(value) == 0) {
                w += tile; /* adding zero changes no bit */
                continue;
            }
            for (j = 0; j < tile; j++) sums[j] = alarms_add(sums[j], alarms_mul(KN_READ_FLOAT(w++), value));
        }
    }
}

static int alarms_run(const float *x, float *y)
{
    float even[2], odd[4];
    int i;
    KN_KEEP_LOOP
    for (i = 0; i < 2; i++) {
        even[i] = alarms_sub(x[i], KN_READ_FLOAT(alarms_table.offsets + i));
        if ((uint32_t)(alarms_bits(even[i]) << 1) > KN_READ_32(alarms_table.reaches + i)) return ALARMS_UNKNOWN;
    }
    alarms_dense(alarms_table.layer1, even, 2, odd, 4, 4);
    KN_KEEP_LOOP
    for (i = 0; i < 4; i++) odd[i] = alarms_twice_relu(odd[i]);
    alarms_dense(alarms_table.layer2, odd, 4, even, 2, 2);
    return alarms_pick(even, y);
}

#endif

static int alarms_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    while (count--) y[count] = alarms_from_bits(0x7FC00000u);
    return ALARMS_UNKNOWN;
}

/* Sets the score, and returns the input that is most to blame or ALARMS_UNKNOWN. */
static int alarms_judge(const float *x, float *score)
{
    /* For each input: the middle of what the guard accepts, and 1 / the distance to its ends. */
    static const float guards[] KN_IN_FLASH = {
        7.82817078e+00f, 4.43501770e-02f,
        2.97238439e-01f, 2.40572140e-01f,
    };
    float logits[2];
    uint32_t furthest = 0;
    int culprit = alarms_run(x, logits), sample, i;
    if (culprit >= 0) {
        *score = logits[culprit];
        return culprit;
    }
    /* The guard refused a reading. If all are finite, the furthest out is to blame. */
    KN_KEEP_LOOP
    for (sample = 0; sample < 1; sample++) {
        KN_KEEP_LOOP
        for (i = 0; i < 2; i++, x++) {
            const float scale = KN_READ_FLOAT(guards + 2 * i + 1);
            uint32_t distance;
            if (!alarms_bits(scale)) continue; /* never read */
            if ((alarms_bits(*x) & 0x7F800000u) == 0x7F800000u) return alarms_unknown(score, 1);
            distance = alarms_bits(alarms_mul(alarms_sub(*x, KN_READ_FLOAT(guards + 2 * i)), scale)) << 1;
            if (culprit < 0 || distance > furthest) furthest = distance, culprit = i;
        }
    }
    *score = 1.00000000e+09f;
    return culprit;
}

int alarms_forward(const float *x, float *y)
{
    return alarms_judge(x, y) < 0 ? ALARMS_UNKNOWN : 0;
}

int alarms_classify(const float *x)
{
    float score;
    return alarms_judge(x, &score) < 0 ? ALARMS_UNKNOWN : (int32_t)alarms_bits(score) > 0;
}

int alarms_explain(const float *x)
{
    float score;
    return alarms_judge(x, &score);
}

const char *alarms_label(int class_index)
{
    switch (class_index) {
    case ALARMS_CLASS_NORMAL: return "normal";
    case ALARMS_CLASS_ANOMALY: return "anomaly";
    default: return "unknown";
    }
}

int alarms_self_test(void)
{
    /* The bits of each probe's readings, then of its outputs, then its class plus one. */
    static const uint32_t probes[] KN_IN_FLASH = {
        0x41128AC1u, 0x3E7511FDu, 0x3F9275CCu, 0x00000002u,
        0x41087D59u, 0x3F8D696Bu, 0x3E8B65B2u, 0x00000002u,
        0x40E8C50Fu, 0xBE65585Bu, 0x3F9687ADu, 0x00000002u,
        0x40AC749Cu, 0x3ED1D5ECu, 0x3F5C5ADBu, 0x00000002u,
        0x403812AEu, 0x3F6D855Du, 0x3FE40A1Eu, 0x00000002u,
        0x41302392u, 0x3FAA3C8Fu, 0x3FD5D4A1u, 0x00000002u,
        0x40E7A63Du, 0xBEEC94CAu, 0x3FF167ADu, 0x00000002u,
        0x4035D509u, 0x7FC00000u, 0x7FC00000u, 0x00000000u,
    };
    const uint32_t *next = probes;
    float x[2], y[ALARMS_OUTPUTS];
    int probe, i;
    KN_KEEP_LOOP
    for (probe = 1; probe <= 8; probe++) {
        KN_KEEP_LOOP
        for (i = 0; i < 2; i++) x[i] = alarms_from_bits(KN_READ_32(next++));
        alarms_forward(x, y);
        KN_KEEP_LOOP
        for (i = 0; i < ALARMS_OUTPUTS; i++) {
            if (alarms_bits(y[i]) != KN_READ_32(next++)) return probe;
        }
        if ((uint32_t)(alarms_classify(x) + 1) != KN_READ_32(next++)) return probe;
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
