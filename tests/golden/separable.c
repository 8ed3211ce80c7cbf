/* separable.c: written by kilonet 0.1.0, model eecc17d9, optimized for speed.
 *
 * A 24-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "separable.h"

#include <stddef.h>
#include <stdint.h>

#if SEPARABLE_MODEL_HASH != 0xeecc17d9UL
#error "separable.h belongs to another model. Copy separable.c and separable.h together."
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
} separable_input_step;

/* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
 * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
 * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
static const struct {
    separable_input_step steps[24];
    struct {
        int32_t biases[4];
        int8_t weights[96];
    } layer1[1];
} separable_table KN_IN_FLASH = {
    {
        {-45384, 107434u, 5993u}, /* filter 1 mean: -45384 to 62050, for readings of about -0.4538397 to 0.6204957 */
        {-37405, 96298u, 2380u}, /* filter 2 mean: -37405 to 58893, for readings of about -0.374054 to 0.5889343 */
        {-82608, 191668u, 3034u}, /* filter 3 mean: -82608 to 109060, for readings of about -0.8260822 to 1.090598 */
        {-72734, 164221u, 4325u}, /* filter 4 mean: -72734 to 91487, for readings of about -0.727345 to 0.9148671 */
        {-99754, 215361u, 1675u}, /* filter 5 mean: -99754 to 115607, for readings of about -0.9975414 to 1.156074 */
        {-100027, 223091u, 1663u}, /* filter 6 mean: -100027 to 123064, for readings of about -1.000267 to 1.230645 */
        {-47290, 112245u, 3493u}, /* filter 7 mean: -47290 to 64955, for readings of about -0.4728965 to 0.6495536 */
        {-36833, 96912u, 4997u}, /* filter 8 mean: -36833 to 60079, for readings of about -0.3683324 to 0.6007937 */
        {-129110, 281569u, 1761u}, /* filter 9 mean: -129110 to 152459, for readings of about -1.291095 to 1.524591 */
        {-41741, 104755u, 2076u}, /* filter 10 mean: -41741 to 63014, for readings of about -0.4174072 to 0.6301411 */
        {-123307, 269509u, 4367u}, /* filter 11 mean: -123307 to 146202, for readings of about -1.233071 to 1.462024 */
        {-42755, 108359u, 2273u}, /* filter 12 mean: -42755 to 65604, for readings of about -0.4275503 to 0.6560352 */
        {-179878, 425698u, 2406u}, /* filter 1 maximum: -179878 to 245820, for readings of about -1.798781 to 2.458205 */
        {-16188, 41188u, 14798u}, /* filter 2 maximum: -16188 to 25000, for readings of about -1.618815 to 2.5 */
        {-138126, 379980u, 909u}, /* filter 3 maximum: -138126 to 241854, for readings of about -1.381255 to 2.41854 */
        {-19208, 44208u, 47941u}, /* filter 4 maximum: -19208 to 25000, for readings of about -1.920792 to 2.5 */
        {-197933, 447933u, 4794u}, /* filter 5 maximum: -197933 to 250000, for readings of about -1.97933 to 2.5 */
        {-16924, 41924u, 32227u}, /* filter 6 maximum: -16924 to 25000, for readings of about -1.692436 to 2.5 */
        {-18068, 43068u, 47941u}, /* filter 7 maximum: -18068 to 25000, for readings of about -1.806819 to 2.5 */
        {-16550, 41550u, 6440u}, /* filter 8 maximum: -16550 to 25000, for readings of about -1.655042 to 2.5 */
        {-18287, 43287u, 39277u}, /* filter 9 maximum: -18287 to 25000, for readings of about -1.828714 to 2.5 */
        {-167863, 411035u, 1212u}, /* filter 10 maximum: -167863 to 243172, for readings of about -1.678627 to 2.431719 */
        {-161838, 410553u, 4368u}, /* filter 11 maximum: -161838 to 248715, for readings of about -1.618375 to 2.487153 */
        {-16995, 41995u, 23558u}, /* filter 12 maximum: -16995 to 25000, for readings of about -1.699518 to 2.5 */
    },
    /* Layer 1: 24 to 3. */
    {
        { {-1255210, -1372861, -8098, 0}, {
            40, -72, 40, 14, -46, 0, -5, 0, -40, 19, 41, -2, 10, 0, 5, 0, 16, -127, 10, 39, -74, 0, -94,
            0, 40, -62, -40, -6, 9, 0, -11, 0, -41, -109, 28, 127, 62, 0, 43, 0, 40, -15, -40, -19, -14,
            0, -13, 0, 40, -43, 41, 25, -26, 0, -91, 0, 36, -114, 35, 127, 94, 0, -21, 0, 25, 50, -40,
            -14, 94, 0, -17, 0, -40, -24, -17, 43, 6, 0, -93, 0, 16, 89, -13, 127, -94, 0, 50, 0, 41,
            -30, -41, -68, 47, 0, 44, 0,
        } },
    },
};

/* The sums of four neurons, two inputs at a time. */
KN_STATIC void separable_tile8(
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
static __attribute__((noinline)) int separable_sums(const int32_t *x, int32_t *sums)
{
    int32_t work[12];
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register const void *r1 __asm__("r1") = &separable_table;
    register int32_t *r2 __asm__("r2") = work;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        /* Guard and scale the readings. */
        KN_ENTER() KN_COPY(4, 0) KN_BUMP(4, 96) KN_COPY(14, 4) KN_LABEL(1) KN_READINGS()
        KN_READINGS() KN_READINGS() KN_UNTIL(14, 1)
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
        KN_MAC2(11, 7, 3) KN_FETCH(4, 1, 64) KN_FETCH(5, 1, 68) KN_FETCH(6, 1, 72)
        KN_FETCH(7, 1, 76) KN_FETCH(2, 0, 32) KN_FETCH(3, 0, 36) KN_MAC4(8, 10, 4, 2)
        KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3) KN_MAC2(11, 7, 3) KN_FETCH(4, 1, 80)
        KN_FETCH(5, 1, 84) KN_FETCH(6, 1, 88) KN_FETCH(7, 1, 92) KN_FETCH(2, 0, 40)
        KN_FETCH(3, 0, 44) KN_MAC4(8, 10, 4, 2) KN_MAC2(11, 5, 2) KN_MAC4(8, 10, 6, 3)
        KN_MAC2(11, 7, 3) KN_BUMP(1, 96) KN_RECALL(0, 12) KN_SUM(8, 0) KN_SUM(10, 4) KN_SUM(11, 8)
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
static int separable_sums(const int32_t *x, int32_t *sums)
{
    int16_t activations[24];
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 24; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(separable_table.steps[i].low);
        if (above > KN_READ_U32(separable_table.steps[i].width)) {
            refused = 1;
            break;
        }
        const uint32_t scaled = (above * KN_READ_U32(separable_table.steps[i].gain)) >> 16u;
        activations[i] = (int16_t)scaled;
    }
    if (refused == 0) {
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            separable_tile8(separable_table.layer1[tile].biases, separable_table.layer1[tile].weights,
                activations, 12, &sums[4 * tile]);
        }
    }
    return refused;
}
#endif

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} separable_word;

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float separable_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

KN_INLINE uint32_t separable_bits(float value)
{
    separable_word word;
    word.value = separable_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t separable_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = separable_bits(value);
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
KN_INLINE float separable_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float separable_mul(float a, float b)
{
    return separable_rounded(a * b);
}
#endif

/* One sample's readings as 16-bit integers. Returns 1 if one does not fit, as NaN does not. */
KN_STATIC int separable_to_sample(const float *x, int16_t *sample)
{
    /* A channel that is never read has the scale 0. */
    static const float scales[] KN_IN_FLASH = {
        4.09600000e+03f, 4.09600000e+03f, 4.09600000e+03f,
    };
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < SEPARABLE_INPUTS; i++) {
        const float scale = KN_READ_FLOAT(scales[i]);
        int32_t reading = 0;
        if (separable_bits(scale) != 0u) {
            reading = separable_nearest(separable_mul(x[i], scale));
        }
        if ((reading < -32768L) || (reading > 32767L)) {
            refused = 1;
            reading = 0;
        }
        sample[i] = (int16_t)reading;
    }
    return refused;
}

typedef struct separable_arena {
    union {
        int8_t int8[592];
        uint8_t uint8[592];
        int16_t int16[592 / 2];
        uint32_t uint32[592 / 4];
        float float32[592 / 4];
    } memory;
} separable_arena;

/* Each tuned kernel saves the registers that it uses, so it builds the same under any flags. None
 * touches r9, which a platform may reserve, or makes an unaligned access. */
#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE)
#pragma GCC diagnostic ignored "-Woverlength-strings"
#if defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
#define KN_DSP
#endif
#endif

/* The sums of four channels, whose weights lie side by side. */
KN_OPAQUE void separable_dot_int16(const int16_t *x, const int8_t *weights, int count, int32_t *sums)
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
KN_INLINE int32_t separable_down(int32_t value, uint32_t shift)
{
#ifdef __GNUC__ /* which promises to keep the sign */
    return value >> shift;
#else
    const int64_t wide = value;
    const uint64_t shifted = (uint64_t)wide >> shift;
    return (int32_t)shifted;
#endif
}

KN_INLINE int16_t separable_wide_clipped(int32_t value, int32_t low, int32_t high)
{
    const int32_t floored = (value < low) ? low : value;
    const int32_t capped = (floored > high) ? high : floored;
    return (int16_t)capped;
}

#ifdef KN_DSP
KN_STATIC void separable_fill_int16(int16_t *to, int count, int16_t value)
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
KN_STATIC void separable_fill_int16(volatile int16_t *to, int count, int16_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}
#endif

/* Copies `count` items of `width` values. */
KN_INLINE void separable_gather_int16(const int16_t *from, volatile int16_t *to, int count, int width, int from_step, int to_step)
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
#define KN_COUNT_DOWN(r, label) "subs r" #r ", #1\n bne " #label "b\n"
#define KN_LARGER_HALVES(r, other, spare) \
    "ssub16 r" #spare ", r" #r ", r" #other "\n sel r" #r ", r" #r ", r" #other "\n"
#define KN_LOAD_HALF(r, base, offset) "ldrh r" #r ", [r" #base ", #" #offset "]\n"
#define KN_MAC2_CROSSED(r, a, b, sum) "smladx r" #r ", r" #a ", r" #b ", r" #sum "\n"
#define KN_TIMES2(r, a, b) "smuad r" #r ", r" #a ", r" #b "\n"
#define KN_TIMES2_CROSSED(r, a, b) "smuadx r" #r ", r" #a ", r" #b "\n"
/* r = sum + one product, of the bottom or top half of each. */
#define KN_MAC_BB(r, w, x, sum) "smlabb r" #r ", r" #w ", r" #x ", r" #sum "\n"
#define KN_LOWER(r, a, bits) "asr r" #r ", r" #a ", #" #bits "\n"
#define KN_REPLACE_LOWER(r, a) "pkhbt r" #r ", r" #a ", r" #r "\n"
#define KN_REPLACE_UPPER(r, a) "pkhbt r" #r ", r" #r ", r" #a ", lsl #16\n"

/* Layer 1: conv 1x8, to 1 x 25 x 8. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels. */
static const uint32_t separable_layer1_pass1_table[] KN_IN_FLASH = {
    0x000A3ACFu, 0xFFFFFACFu, 0xF3D8F623u, 0xB806C7D0u, 0xE0E9D014u, 0x242A0919u, 0x22BA460Eu,
    0x11322F5Cu, 0xF1C7C7FEu, 0x4A1A0B90u, 0x03D50A47u, 0xBE1D7798u, 0xF224E123u, 0x1A04DBF7u,
    0x0000000Fu, 0x00000007u, 0x000BD37Bu, 0x0000057Bu, 0x2116E511u, 0x1737C413u, 0x8823F4F3u,
    0x4AFD6418u, 0x4ED8D5DEu, 0xB6D108B8u, 0x09092423u, 0xF7F4170Eu, 0x0D29A8ABu, 0xF41D6DBEu,
    0x08D52804u, 0xE3FDF103u, 0x0000000Fu, 0x00000007u, 0x00123B81u, 0xFFFFFD81u, 0x134A36BFu,
    0xBA0D0FAFu, 0xFAF7C205u, 0x0806C92Du, 0xCD3BE00Eu, 0x116DDDEAu, 0x468CF209u, 0x260C64F9u,
    0x39071AB1u, 0x23E5082Au, 0xE10DFED0u, 0xC1FCEA1Du, 0x0000000Fu, 0x00000007u, 0xFFE6D9CDu,
    0xFFFFE6CDu, 0x103CEC11u, 0xCBEAFBBBu, 0xE34CFBFCu, 0x04E7E2D8u, 0xF81F0EF1u, 0x0C020DFCu,
    0x3604C6E9u, 0x0220EC14u, 0xD90908DBu, 0x24063EF5u, 0x301A20CCu, 0x1C0DEE11u, 0x0000000Fu,
    0x00000006u,
};

static __attribute__((noinline)) void separable_layer1_pass1_tiles3(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 256)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 12) KN_LOAD(6, 0, 24)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 1, 12) KN_LOAD(10, 0, 36) KN_MAC2(14, 2, 3, 4)
        KN_MAC2(12, 2, 5, 4) KN_MAC2(11, 2, 6, 4) KN_EVEN(2, 2) KN_MAC2(4, 2, 3, 7)
        KN_MAC2(3, 2, 5, 7) KN_MAC2(7, 2, 6, 7) KN_MAC2(14, 8, 5, 14) KN_MAC2(12, 8, 6, 12)
        KN_MAC2(11, 8, 10, 11) KN_EVEN(8, 8) KN_MAC2(4, 8, 5, 4) KN_MAC2(3, 8, 6, 3)
        KN_MAC2(7, 8, 10, 7) KN_LOAD(2, 1, 16) KN_LOAD(5, 0, 48) KN_LOAD(8, 1, 20)
        KN_MAC2(14, 2, 6, 14) KN_MAC2(12, 2, 10, 12) KN_MAC2(11, 2, 5, 11) KN_EVEN(2, 2)
        KN_MAC2(4, 2, 6, 4) KN_MAC2(3, 2, 10, 3) KN_MAC2(7, 2, 5, 7) KN_MAC2(14, 8, 10, 14)
        KN_MAC2(12, 8, 5, 12) KN_LOAD(2, 0, 60) KN_LOAD(6, 1, 24) KN_MAC2(11, 8, 2, 11)
        KN_EVEN(8, 8) KN_MAC2(4, 8, 10, 4) KN_MAC2(3, 8, 5, 3) KN_MAC2(7, 8, 2, 7) KN_LOAD(2, 0, 4)
        KN_LOAD(5, 0, 16) KN_LOAD(8, 0, 28) KN_LOAD(10, 1, 28) KN_MAC2(14, 6, 2, 14)
        KN_MAC2(12, 6, 5, 12) KN_MAC2(11, 6, 8, 11) KN_EVEN(6, 6) KN_MAC2(4, 6, 2, 4)
        KN_MAC2(3, 6, 5, 3) KN_MAC2(7, 6, 8, 7) KN_MAC2(14, 10, 5, 14) KN_MAC2(12, 10, 8, 12)
        KN_LOAD(2, 0, 40) KN_LOAD(6, 1, 32) KN_MAC2(11, 10, 2, 11) KN_EVEN(10, 10)
        KN_MAC2(4, 10, 5, 4) KN_MAC2(3, 10, 8, 3) KN_MAC2(7, 10, 2, 7) KN_MAC2(14, 6, 8, 14)
        KN_MAC2(12, 6, 2, 12) KN_LOAD(5, 0, 52) KN_LOAD(10, 1, 36) KN_MAC2(11, 6, 5, 11)
        KN_EVEN(6, 6) KN_MAC2(4, 6, 8, 4) KN_MAC2(3, 6, 2, 3) KN_MAC2(7, 6, 5, 7)
        KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 5, 12) KN_LOAD(6, 0, 64) KN_LOAD(8, 1, 40)
        KN_MAC2(11, 10, 6, 11) KN_EVEN(10, 10) KN_MAC2(4, 10, 2, 4) KN_MAC2(3, 10, 5, 3)
        KN_MAC2(7, 10, 6, 7) KN_LOAD(2, 0, 8) KN_LOAD(5, 0, 20) KN_LOAD(6, 0, 32) KN_LOAD(10, 1, 44)
        KN_MAC2(14, 8, 2, 14) KN_MAC2(12, 8, 5, 12) KN_MAC2(11, 8, 6, 11) KN_EVEN(8, 8)
        KN_MAC2(4, 8, 2, 4) KN_MAC2(3, 8, 5, 3) KN_MAC2(7, 8, 6, 7) KN_MAC2(14, 10, 5, 14)
        KN_MAC2(12, 10, 6, 12) KN_LOAD(2, 0, 44) KN_LOAD(8, 1, 48) KN_MAC2(11, 10, 2, 11)
        KN_EVEN(10, 10) KN_MAC2(4, 10, 5, 4) KN_MAC2(3, 10, 6, 3) KN_MAC2(7, 10, 2, 7)
        KN_MAC2(14, 8, 6, 14) KN_MAC2(12, 8, 2, 12) KN_LOAD(5, 0, 56) KN_LOAD(10, 1, 52)
        KN_MAC2(11, 8, 5, 11) KN_EVEN(8, 8) KN_MAC2(4, 8, 6, 4) KN_MAC2(3, 8, 2, 3)
        KN_MAC2(7, 8, 5, 7) KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 5, 12) KN_LOAD(6, 0, 68)
        KN_LOAD(8, 1, 56) KN_MAC2(11, 10, 6, 11) KN_EVEN(10, 10) KN_MAC2(4, 10, 2, 4)
        KN_MAC2(3, 10, 5, 3) KN_MAC2(7, 10, 6, 7) KN_SUBTRACT(14, 14, 4)
        KN_SHIFT_AND_RECTIFY(14, 8, 12) KN_LOAD(2, 13, 0) KN_LOAD(5, 1, 60) KN_LOAD(6, 13, 8)
        KN_STORE_HALF(14, 2, 0) KN_SUBTRACT(12, 12, 3) KN_SHIFT_AND_RECTIFY(12, 8, 12)
        KN_STORE_HALF(12, 2, 32) KN_SUBTRACT(11, 11, 7) KN_SHIFT_AND_RECTIFY(11, 8, 12)
        KN_STORE_HALF(11, 2, 64) KN_SHIFT_AND_RECTIFY(4, 5, 12) KN_STORE_HALF(4, 2, 2)
        KN_SHIFT_AND_RECTIFY(3, 5, 12) KN_STORE_HALF(3, 2, 34) KN_SHIFT_AND_RECTIFY(7, 5, 12)
        KN_STORE_HALF(7, 2, 66) KN_FORWARD(2, 2, 4) KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 64)
        KN_UNTIL(1, 6, 7) KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 80) KN_STORE(2, 13, 0)
        KN_FORWARD(0, 0, 36) KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

static __attribute__((noinline)) void separable_layer1_pass1_tiles1(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 256)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 0) KN_LOAD(4, 1, 0) KN_LOAD(5, 1, 4) KN_LOAD(6, 1, 12)
        KN_LOAD(7, 0, 12) KN_LOAD(8, 1, 16) KN_LOAD(10, 0, 24) KN_LOAD(11, 1, 20) KN_LOAD(12, 0, 36)
        KN_LOAD(14, 1, 24) KN_MAC2(4, 2, 3, 4) KN_EVEN(2, 2) KN_MAC2(5, 2, 3, 5) KN_MAC2(4, 6, 7, 4)
        KN_EVEN(6, 6) KN_MAC2(5, 6, 7, 5) KN_MAC2(4, 8, 10, 4) KN_EVEN(8, 8) KN_MAC2(5, 8, 10, 5)
        KN_MAC2(4, 11, 12, 4) KN_EVEN(11, 11) KN_MAC2(5, 11, 12, 5) KN_LOAD(2, 0, 4)
        KN_LOAD(3, 1, 28) KN_LOAD(6, 0, 16) KN_LOAD(7, 1, 32) KN_LOAD(8, 0, 28) KN_LOAD(10, 1, 36)
        KN_LOAD(11, 0, 40) KN_LOAD(12, 1, 40) KN_MAC2(4, 14, 2, 4) KN_EVEN(14, 14)
        KN_MAC2(5, 14, 2, 5) KN_MAC2(4, 3, 6, 4) KN_EVEN(3, 3) KN_MAC2(5, 3, 6, 5)
        KN_MAC2(4, 7, 8, 4) KN_EVEN(7, 7) KN_MAC2(5, 7, 8, 5) KN_MAC2(4, 10, 11, 4) KN_EVEN(10, 10)
        KN_MAC2(5, 10, 11, 5) KN_LOAD(2, 0, 8) KN_LOAD(3, 1, 44) KN_LOAD(6, 0, 20) KN_LOAD(7, 1, 48)
        KN_LOAD(8, 0, 32) KN_LOAD(10, 1, 52) KN_LOAD(11, 0, 44) KN_LOAD(14, 1, 56)
        KN_MAC2(4, 12, 2, 4) KN_EVEN(12, 12) KN_MAC2(5, 12, 2, 5) KN_MAC2(4, 3, 6, 4) KN_EVEN(3, 3)
        KN_MAC2(5, 3, 6, 5) KN_MAC2(4, 7, 8, 4) KN_EVEN(7, 7) KN_MAC2(5, 7, 8, 5)
        KN_MAC2(4, 10, 11, 4) KN_EVEN(10, 10) KN_MAC2(5, 10, 11, 5) KN_SUBTRACT(4, 4, 5)
        KN_SHIFT_AND_RECTIFY(4, 14, 12) KN_LOAD(2, 13, 0) KN_LOAD(3, 1, 60) KN_LOAD(6, 13, 8)
        KN_STORE_HALF(4, 2, 0) KN_SHIFT_AND_RECTIFY(5, 3, 12) KN_STORE_HALF(5, 2, 2)
        KN_FORWARD(2, 2, 4) KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 64) KN_UNTIL(1, 6, 7)
        KN_LOAD(2, 13, 0) KN_FORWARD(2, 2, 16) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 12)
        KN_COUNT_DOWN_IN(3, 12, 1) KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

/* Tiles of 3 positions by 2 channels. */
static const uint32_t separable_layer1_pass2_table[] KN_IN_FLASH = {
    0x000A3ACFu, 0xFFFFFACFu, 0x00001A04u, 0xF6230000u, 0xC7D003D5u, 0xD014BE1Du, 0x0919F224u,
    0x460EF3D8u, 0x2F5CB806u, 0xC7FEE0E9u, 0x0B90242Au, 0x0A4722BAu, 0x77981132u, 0xE123F1C7u,
    0xDBF74A1Au, 0x0000000Fu, 0x00000007u, 0x000BD37Bu, 0x0000057Bu, 0x0000E3FDu, 0xE5110000u,
    0xC4130D29u, 0xF4F3F41Du, 0x641808D5u, 0xD5DE2116u, 0x08B81737u, 0x24238823u, 0x170E4AFDu,
    0xA8AB4ED8u, 0x6DBEB6D1u, 0x28040909u, 0xF103F7F4u, 0x0000000Fu, 0x00000007u, 0x00123B81u,
    0xFFFFFD81u, 0x0000C1FCu, 0x36BF0000u, 0x0FAF3907u, 0xC20523E5u, 0xC92DE10Du, 0xE00E134Au,
    0xDDEABA0Du, 0xF209FAF7u, 0x64F90806u, 0x1AB1CD3Bu, 0x082A116Du, 0xFED0468Cu, 0xEA1D260Cu,
    0x0000000Fu, 0x00000007u, 0xFFE6D9CDu, 0xFFFFE6CDu, 0x00001C0Du, 0xEC110000u, 0xFBBBD909u,
    0xFBFC2406u, 0xE2D8301Au, 0x0EF1103Cu, 0x0DFCCBEAu, 0xC6E9E34Cu, 0xEC1404E7u, 0x08DBF81Fu,
    0x3EF50C02u, 0x20CC3604u, 0xEE110220u, 0x0000000Fu, 0x00000006u,
};

static __attribute__((noinline)) void separable_layer1_pass2_tiles3(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 272)
        KN_STORE(1, 13, 8) KN_LABEL(1) KN_STORE(3, 13, 12) KN_LOAD(1, 13, 4) KN_LABEL(7)
        KN_LOAD(2, 1, 8) KN_LOAD(3, 0, 48) KN_LOAD(4, 1, 0) KN_LOAD(5, 0, 60) KN_LOAD(6, 0, 72)
        KN_LOAD(7, 1, 4) KN_LOAD(8, 1, 12) KN_LOAD(10, 0, 0) KN_LOAD(11, 0, 12) KN_MAC2(14, 2, 3, 4)
        KN_MAC2(12, 2, 5, 4) KN_MAC2(4, 2, 6, 4) KN_EVEN(2, 2) KN_MAC2(3, 2, 3, 7)
        KN_MAC2(5, 2, 5, 7) KN_MAC2(7, 2, 6, 7) KN_MAC2(14, 8, 10, 14) KN_MAC2(12, 8, 11, 12)
        KN_LOAD(2, 0, 24) KN_LOAD(6, 1, 16) KN_MAC2(4, 8, 2, 4) KN_EVEN(8, 8) KN_MAC2(3, 8, 10, 3)
        KN_MAC2(5, 8, 11, 5) KN_MAC2(7, 8, 2, 7) KN_MAC2(14, 6, 11, 14) KN_MAC2(12, 6, 2, 12)
        KN_LOAD(8, 0, 36) KN_LOAD(10, 1, 20) KN_MAC2(4, 6, 8, 4) KN_EVEN(6, 6) KN_MAC2(3, 6, 11, 3)
        KN_MAC2(5, 6, 2, 5) KN_MAC2(7, 6, 8, 7) KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 8, 12)
        KN_LOAD(6, 0, 48) KN_LOAD(11, 1, 24) KN_MAC2(4, 10, 6, 4) KN_EVEN(10, 10)
        KN_MAC2(3, 10, 2, 3) KN_MAC2(5, 10, 8, 5) KN_MAC2(7, 10, 6, 7) KN_MAC2(14, 11, 8, 14)
        KN_MAC2(12, 11, 6, 12) KN_LOAD(2, 0, 60) KN_LOAD(10, 1, 28) KN_MAC2(4, 11, 2, 4)
        KN_EVEN(11, 11) KN_MAC2(3, 11, 8, 3) KN_MAC2(5, 11, 6, 5) KN_MAC2(7, 11, 2, 7)
        KN_LOAD(2, 0, 4) KN_LOAD(6, 0, 16) KN_LOAD(8, 0, 28) KN_LOAD(11, 1, 32)
        KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 6, 12) KN_MAC2(4, 10, 8, 4) KN_EVEN(10, 10)
        KN_MAC2(3, 10, 2, 3) KN_MAC2(5, 10, 6, 5) KN_MAC2(7, 10, 8, 7) KN_MAC2(14, 11, 6, 14)
        KN_MAC2(12, 11, 8, 12) KN_LOAD(2, 0, 40) KN_LOAD(10, 1, 36) KN_MAC2(4, 11, 2, 4)
        KN_EVEN(11, 11) KN_MAC2(3, 11, 6, 3) KN_MAC2(5, 11, 8, 5) KN_MAC2(7, 11, 2, 7)
        KN_MAC2(14, 10, 8, 14) KN_MAC2(12, 10, 2, 12) KN_LOAD(6, 0, 52) KN_LOAD(11, 1, 40)
        KN_MAC2(4, 10, 6, 4) KN_EVEN(10, 10) KN_MAC2(3, 10, 8, 3) KN_MAC2(5, 10, 2, 5)
        KN_MAC2(7, 10, 6, 7) KN_MAC2(14, 11, 2, 14) KN_MAC2(12, 11, 6, 12) KN_LOAD(8, 0, 64)
        KN_LOAD(10, 1, 44) KN_MAC2(4, 11, 8, 4) KN_EVEN(11, 11) KN_MAC2(3, 11, 2, 3)
        KN_MAC2(5, 11, 6, 5) KN_MAC2(7, 11, 8, 7) KN_LOAD(2, 0, 8) KN_LOAD(6, 0, 20)
        KN_LOAD(8, 0, 32) KN_LOAD(11, 1, 48) KN_MAC2(14, 10, 2, 14) KN_MAC2(12, 10, 6, 12)
        KN_MAC2(4, 10, 8, 4) KN_EVEN(10, 10) KN_MAC2(3, 10, 2, 3) KN_MAC2(5, 10, 6, 5)
        KN_MAC2(7, 10, 8, 7) KN_MAC2(14, 11, 6, 14) KN_MAC2(12, 11, 8, 12) KN_LOAD(2, 0, 44)
        KN_LOAD(10, 1, 52) KN_MAC2(4, 11, 2, 4) KN_EVEN(11, 11) KN_MAC2(3, 11, 6, 3)
        KN_MAC2(5, 11, 8, 5) KN_MAC2(7, 11, 2, 7) KN_MAC2(14, 10, 8, 14) KN_MAC2(12, 10, 2, 12)
        KN_LOAD(6, 0, 56) KN_LOAD(11, 1, 56) KN_MAC2(4, 10, 6, 4) KN_EVEN(10, 10)
        KN_MAC2(3, 10, 8, 3) KN_MAC2(5, 10, 2, 5) KN_MAC2(7, 10, 6, 7) KN_MAC2(14, 11, 2, 14)
        KN_MAC2(12, 11, 6, 12) KN_LOAD(8, 0, 68) KN_LOAD(10, 1, 60) KN_MAC2(4, 11, 8, 4)
        KN_EVEN(11, 11) KN_MAC2(3, 11, 2, 3) KN_MAC2(5, 11, 6, 5) KN_MAC2(7, 11, 8, 7)
        KN_SUBTRACT(14, 14, 3) KN_SHIFT_AND_RECTIFY(14, 10, 12) KN_LOAD(2, 13, 0) KN_LOAD(6, 1, 64)
        KN_LOAD(8, 13, 8) KN_STORE_HALF(14, 2, 0) KN_SUBTRACT(12, 12, 5)
        KN_SHIFT_AND_RECTIFY(12, 10, 12) KN_STORE_HALF(12, 2, 32) KN_SUBTRACT(4, 4, 7)
        KN_SHIFT_AND_RECTIFY(4, 10, 12) KN_STORE_HALF(4, 2, 64) KN_SHIFT_AND_RECTIFY(3, 6, 12)
        KN_STORE_HALF(3, 2, 2) KN_SHIFT_AND_RECTIFY(5, 6, 12) KN_STORE_HALF(5, 2, 34)
        KN_SHIFT_AND_RECTIFY(7, 6, 12) KN_STORE_HALF(7, 2, 66) KN_FORWARD(2, 2, 4)
        KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 68) KN_UNTIL(1, 8, 7) KN_LOAD(2, 13, 0)
        KN_FORWARD(2, 2, 80) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 36) KN_COUNT_DOWN_IN(3, 12, 1)
        KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void separable_layer1(separable_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[96];
    separable_layer1_pass1_tiles3(&x[0], separable_layer1_pass1_table, &y[0], 4);
    separable_layer1_pass1_tiles1(&x[72], separable_layer1_pass1_table, &y[192], 1);
    separable_layer1_pass2_tiles3(&x[2], separable_layer1_pass2_table, &y[8], 4);
}
#else
KN_OPAQUE void separable_layer1_multiply(const int16_t *x, int16_t *y, int positions)
{
    static const int8_t separable_layer1_weights[] KN_IN_FLASH = {
        -10, 35, -27, 17, -12, -40, 33, 22, 70, 14, -42, -34, 35, -70, 79, -40, 10, 71, -87, -85, 4,
        -43, 13, 41, -56, -48, -60, 19, -72, 6, 23, 55, 47, 92, 9, -72, 17, 50, -73, -47, 120, -104,
        110, -66, -66, 29, -12, 29, -48, 20, -11, -13, -31, -23, -120, 35, -56, -2, 36, 35, -14, -57, 9,
        9, -31, 35, 40, 4, -14, 36, 9, -43, 9, 25, 100, 24, 36, 42, 75, -3, 12, -112, 23, 14, 74, 26,
        -8, -12, -36, -9, -15, 3, 26, 4, -28, -3, 55, -65, -20, 17, 19, 74, 16, 60, -32, 14, 15, -15,
        -51, 59, -8, 31, 27, -79, 9, -37, 57, 7, -39, 9, 16, -81, -4, -69, -70, 13, -52, -22, -34, -22,
        14, -4, 17, 109, 12, 2, 8, 42, 63, -11, 36, -27, 36, 6, -62, 5, -4, -4, -5, -9, -29, 76, -14, 9,
        -57, -23, 71, -116, 54, 4, -1, -48, 33, -52, -31, 13, 48, 26, -55, 45, -29, -40, 8, 6, 5, -25,
        101, -7, -20, 20, 38, 12, 2, 32, -22, 29, -18, 17, -62, -4, 28, 13,
    };
    static const int32_t separable_layer1_biases[] KN_IN_FLASH = {
        2624, -1329, 3022, 1403, 4670, -639, -6413, -6451,
    };
    static const uint8_t separable_layer1_shifts[] KN_IN_FLASH = {
        7, 7, 7, 7, 7, 7, 7, 6,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int16_t *const out = &y[(at * 8)];
        KN_KEEP_LOOP
        for (int first = 0; first < 8; first += 4) {
            const int count = 4;
            int32_t sums[4];
            separable_dot_int16(&x[(at * 3)], &separable_layer1_weights[(first * 24)], 24, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(separable_layer1_biases[first + i]);
                const uint32_t shift = KN_READ_U8(separable_layer1_shifts[first + i]);
                out[first + i] = separable_wide_clipped(separable_down(sums[i] + bias, shift), 0, 4095);
            }
        }
    }
}

KN_OPAQUE void separable_layer1(separable_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[96];
    separable_layer1_multiply(x, y, 25);
}
#endif

/* Layer 2: max pool, to 1 x 12 x 8. */
#ifdef KN_DSP
static __attribute__((noinline)) void separable_layer2_words(const int16_t *x, int16_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_SET(2, 12) KN_LABEL(1) KN_LOAD(4, 0, 0) KN_LOAD(5, 0, 16) KN_LOAD(6, 0, 4)
        KN_LOAD(7, 0, 20) KN_LOAD(8, 0, 8) KN_LOAD(10, 0, 24) KN_LOAD(11, 0, 12) KN_LOAD(12, 0, 28)
        KN_LARGER_HALVES(4, 5, 3) KN_STORE(4, 1, 0) KN_LARGER_HALVES(6, 7, 3) KN_STORE(6, 1, 4)
        KN_LARGER_HALVES(8, 10, 3) KN_STORE(8, 1, 8) KN_LARGER_HALVES(11, 12, 3) KN_STORE(11, 1, 12)
        KN_FORWARD(0, 0, 32) KN_FORWARD(1, 1, 16) KN_COUNT_DOWN(2, 1) KN_LEAVE()
        : "+r"(r0), "+r"(r1)
        :
        : "r3", "r12", "r2", "cc", "memory");
}

KN_OPAQUE void separable_layer2(separable_arena *a)
{
    const int16_t *const x = &a->memory.int16[96];
    int16_t *const y = a->memory.int16;
    separable_layer2_words(x, y);
}
#else
KN_OPAQUE void separable_layer2(separable_arena *a)
{
    const int16_t *const x = &a->memory.int16[96];
    int16_t *const y = a->memory.int16;
    const int top = 0;
    const int rows = 1;
    KN_KEEP_LOOP
    for (int column = 0; column < 12; column++) {
        const int left = (column * 2);
        const int columns = 2;
        const int window = (top * 200) + (left * 8);
        const int out = (column * 8);
        KN_KEEP_LOOP
        for (int channel = 0; channel < 8; channel++) {
            int16_t largest = x[window + channel];
            (void)rows;
            (void)columns;
            largest = (x[window + channel + 8] > largest) ? x[window + channel + 8] : largest;
            y[out + channel] = largest;
        }
    }
}
#endif

/* Layer 3: depthwise 1x5, to 1 x 12 x 8. */
#ifdef KN_DSP
static const uint32_t separable_layer3_table[] KN_IN_FLASH = {
    0x00200001u, 0xFFB6FF82u, 0x00000017u, 0x006FFFC8u, 0xFF820017u, 0x0000003Au, 0x0069006Cu,
    0x001DFFC8u, 0x0000FF82u, 0xFFE1004Au, 0xFFFD007Eu, 0x00000059u, 0xFF820063u, 0xFFD0FFE5u,
    0x0000FFF7u, 0xFF82FFF0u, 0x0044FFCBu, 0x0000FF95u, 0x0019FF82u, 0x0041007Au, 0x0000002Eu,
    0xFF8D0050u, 0x00300023u, 0x0000FF82u,
};

static __attribute__((noinline)) void separable_layer3_channels(const int16_t *x, const uint32_t *table, int16_t *y)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 24) KN_STORE(1, 13, 0) KN_LOAD(1, 13, 0) KN_STORE(1, 13, 4)
        KN_SET(1, 8) KN_LABEL(1) KN_STORE(1, 13, 8) KN_LOAD(1, 13, 4) KN_LOAD(5, 1, 0)
        KN_LOAD(6, 1, 4) KN_LOAD(7, 1, 8) KN_FORWARD(1, 1, 12) KN_STORE(1, 13, 4)
        KN_LOAD_HALF(4, 0, 0) KN_TIMES2_CROSSED(8, 4, 5) KN_LOAD_HALF(1, 0, 16)
        KN_REPLACE_UPPER(4, 1) KN_TIMES2(3, 4, 6) KN_TIMES2(10, 4, 5) KN_LOAD_HALF(1, 0, 32)
        KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 0) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 6, 8) KN_TIMES2_CROSSED(8, 4, 5) KN_LOAD_HALF(1, 0, 48)
        KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 16) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 6, 10) KN_TIMES2(10, 4, 5) KN_LOAD_HALF(1, 0, 64) KN_MAC_BB(3, 7, 1, 3)
        KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 32) KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 6, 8)
        KN_TIMES2_CROSSED(8, 4, 5) KN_LOAD_HALF(1, 0, 80) KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9)
        KN_STORE_HALF(3, 2, 48) KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 6, 10) KN_TIMES2(10, 4, 5)
        KN_LOAD_HALF(1, 0, 96) KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 64)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 6, 8) KN_TIMES2_CROSSED(8, 4, 5)
        KN_LOAD_HALF(1, 0, 112) KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 80)
        KN_REPLACE_UPPER(4, 1) KN_MAC2(3, 4, 6, 10) KN_TIMES2(10, 4, 5) KN_LOAD_HALF(1, 0, 128)
        KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 96) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 6, 8) KN_TIMES2_CROSSED(8, 4, 5) KN_LOAD_HALF(1, 0, 144)
        KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 112) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 6, 10) KN_TIMES2(10, 4, 5) KN_LOAD_HALF(1, 0, 160) KN_MAC_BB(3, 7, 1, 3)
        KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 128) KN_REPLACE_LOWER(4, 1)
        KN_MAC2_CROSSED(3, 4, 6, 8) KN_TIMES2_CROSSED(8, 4, 5) KN_LOAD_HALF(1, 0, 176)
        KN_MAC_BB(3, 7, 1, 3) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 144) KN_REPLACE_UPPER(4, 1)
        KN_MAC2(3, 4, 6, 10) KN_SET(1, 0) KN_LOWER(3, 3, 9) KN_STORE_HALF(3, 2, 160)
        KN_REPLACE_LOWER(4, 1) KN_MAC2_CROSSED(3, 4, 6, 8) KN_LOWER(3, 3, 9)
        KN_STORE_HALF(3, 2, 176) KN_FORWARD(0, 0, 16) KN_FORWARD(2, 2, 16) KN_BACK(0, 0, 14)
        KN_BACK(2, 2, 14) KN_COUNT_DOWN_IN(1, 8, 1) KN_FORWARD(13, 13, 24) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2)
        :
        : "r3", "r12", "cc", "memory");
}

KN_OPAQUE void separable_layer3(separable_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = a->memory.int16;
    separable_layer3_channels(x, separable_layer3_table, y);
}
#else
/* The outputs of one channel, from its padded plane. */
KN_OPAQUE void separable_layer3_filter(const int16_t *plane, int16_t *y, int channel)
{
    static const int8_t separable_layer3_weights[] KN_IN_FLASH = {
        1, 32, -126, -74, 23, -56, 111, 23, -126, 58, 108, 105, -56, 29, -126, 74, -31, 126, -3, 89, 99,
        -126, -27, -48, -9, -16, -126, -53, 68, -107, -126, 25, 122, 65, 46, 80, -115, 35, 48, -126,
    };
    
    const int8_t *const w = &separable_layer3_weights[channel * 5];
    const int32_t bias = 0;
    const uint32_t shift = 9u;
    KN_KEEP_LOOP
    for (int line = 0; line < 1; line++) {
        KN_KEEP_LOOP
        for (int at = 0; at < 12; at++) {
            const int16_t *const x = &plane[(line * 16) + at];
            int32_t sum = 0;
            sum = sum + ((int32_t)KN_READ_8(w[0]) * (int32_t)x[0]);
            sum = sum + ((int32_t)KN_READ_8(w[1]) * (int32_t)x[1]);
            sum = sum + ((int32_t)KN_READ_8(w[2]) * (int32_t)x[2]);
            sum = sum + ((int32_t)KN_READ_8(w[3]) * (int32_t)x[3]);
            sum = sum + ((int32_t)KN_READ_8(w[4]) * (int32_t)x[4]);
            y[(line * 96) + (at * 8)] = (int16_t)separable_down(sum + bias, shift);
        }
    }
}

KN_OPAQUE void separable_layer3(separable_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = a->memory.int16;
    int16_t *const plane = &a->memory.int16[280];
    separable_fill_int16(plane, 16, 0);
    KN_KEEP_LOOP
    for (int channel = 0; channel < 8; channel++) {
        const int source = channel;
        KN_KEEP_LOOP
        for (int line = 0; line < 1; line++) {
            separable_gather_int16(&x[(line * 96) + source], &plane[(line * 16) + 2], 12, 1, 8, 1);
        }
        separable_layer3_filter(plane, &y[channel], channel);
    }
}
#endif

/* Layer 4: conv 1x1, to 1 x 12 x 12. */
#ifdef KN_DSP
/* Tiles of 3 positions by 2 channels. */
static const uint32_t separable_layer4_pass1_table[] KN_IN_FLASH = {
    0xFFF174CAu, 0x000029CAu, 0xF8A6FE17u, 0x16F1E6C6u, 0xD1E70705u, 0x2FFDB8DDu, 0x0000000Du,
    0x00000005u, 0xFFA78289u, 0xFFFF5589u, 0xF2DC59C9u, 0x48274A19u, 0xDDA90798u, 0xDF2B32BDu,
    0x0000000Du, 0x00000006u, 0xFFB5E04Cu, 0xFFFFA54Cu, 0xE2BE0CD0u, 0x142B14E0u, 0xD7CA0AFEu,
    0x180650B8u, 0x0000000Du, 0x00000005u, 0xFFD53079u, 0x00008E79u, 0xFA54CC6Cu, 0xBA1B011Cu,
    0xC14A2F4Du, 0xE408420Cu, 0x0000000Du, 0x00000005u, 0xFF25EDA1u, 0x000062A1u, 0xBF43270Bu,
    0x55FEFD33u, 0xA040A425u, 0xF7FD45C5u, 0x0000000Eu, 0x00000005u, 0xFFBD9ABDu, 0x000033BDu,
    0x3A0EC1F2u, 0x2DBDE6EDu, 0xEBAE1D3Eu, 0xBF008A9Au, 0x0000000Du, 0x00000005u,
};

static __attribute__((noinline)) void separable_layer4_pass1_tiles3(const int16_t *x, const uint32_t *table, int16_t *y, int tiles)
{
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register uintptr_t r1 __asm__("r1") = (uintptr_t)table;
    register uintptr_t r2 __asm__("r2") = (uintptr_t)y;
    register uintptr_t r3 __asm__("r3") = (uintptr_t)tiles;
    __asm__ __volatile__(
        KN_ENTER() KN_BACK(13, 13, 32) KN_STORE(2, 13, 0) KN_STORE(1, 13, 4) KN_FORWARD(1, 1, 192)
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
        KN_SHIFT_AND_RECTIFY(12, 10, 12) KN_STORE_HALF(12, 2, 24) KN_SUBTRACT(4, 4, 7)
        KN_SHIFT_AND_RECTIFY(4, 10, 12) KN_STORE_HALF(4, 2, 48) KN_SHIFT_AND_RECTIFY(3, 6, 12)
        KN_STORE_HALF(3, 2, 2) KN_SHIFT_AND_RECTIFY(5, 6, 12) KN_STORE_HALF(5, 2, 26)
        KN_SHIFT_AND_RECTIFY(7, 6, 12) KN_STORE_HALF(7, 2, 50) KN_FORWARD(2, 2, 4)
        KN_STORE(2, 13, 0) KN_FORWARD(1, 1, 32) KN_UNTIL(1, 8, 7) KN_LOAD(2, 13, 0)
        KN_FORWARD(2, 2, 48) KN_STORE(2, 13, 0) KN_FORWARD(0, 0, 48) KN_COUNT_DOWN_IN(3, 12, 1)
        KN_FORWARD(13, 13, 32) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3)
        :
        : "r12", "cc", "memory");
}

KN_OPAQUE void separable_layer4(separable_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[152];
    separable_layer4_pass1_tiles3(&x[0], separable_layer4_pass1_table, &y[0], 4);
}
#else
KN_OPAQUE void separable_layer4_multiply(const int16_t *x, int16_t *y, int positions)
{
    static const int8_t separable_layer4_weights[] KN_IN_FLASH = {
        -2, 23, 90, -55, -7, -90, -13, -36, -25, -58, 74, 25, 23, -15, 72, 39, 7, 5, 8, -104, -46, -25,
        -34, -87, -71, -35, 51, -67, 48, -3, -33, 43, 13, -48, -52, 108, -29, -66, -6, 84, 21, -32, 1,
        28, 20, 43, -70, 27, 11, -2, 47, 77, -40, -54, -63, 74, 81, -72, 66, 12, 24, 6, -28, 8, 39, 11,
        -62, -14, -65, 67, 58, 14, -3, 51, -25, -19, 86, -2, 46, -67, -92, 37, 29, 62, -96, 64, -20,
        -82, 70, -59, -117, -102, -8, -3, -65, 0,
    };
    static const int32_t separable_layer4_biases[] KN_IN_FLASH = {
        -3765, 10698, -22483, -43639, -18885, -23220, -11102, 36473, -55925, 25249, -17049, 13245,
    };
    static const uint8_t separable_layer4_shifts[] KN_IN_FLASH = {
        5, 5, 5, 6, 5, 5, 5, 5, 6, 5, 5, 5,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int16_t *const out = &y[(at * 12)];
        KN_KEEP_LOOP
        for (int first = 0; first < 12; first += 4) {
            const int count = 4;
            int32_t sums[4];
            separable_dot_int16(&x[(at * 8)], &separable_layer4_weights[(first * 8)], 8, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(separable_layer4_biases[first + i]);
                const uint32_t shift = KN_READ_U8(separable_layer4_shifts[first + i]);
                out[first + i] = separable_wide_clipped(separable_down(sums[i] + bias, shift), 0, 4095);
            }
        }
    }
}

KN_OPAQUE void separable_layer4(separable_arena *a)
{
    const int16_t *const x = a->memory.int16;
    int16_t *const y = &a->memory.int16[152];
    separable_layer4_multiply(x, y, 12);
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
#undef KN_COUNT_DOWN
#undef KN_LARGER_HALVES
#undef KN_LOAD_HALF
#undef KN_MAC2_CROSSED
#undef KN_TIMES2
#undef KN_TIMES2_CROSSED
#undef KN_MAC_BB
#undef KN_LOWER
#undef KN_REPLACE_LOWER
#undef KN_REPLACE_UPPER

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Each filter's total over all steps, and then each one's maximum. Two filters share a word. */
KN_APART void separable_pool_filters(const int16_t *y, int32_t *pooled)
{
    typedef uint32_t __attribute__((may_alias)) word;
    KN_KEEP_LOOP
    for (int filter = 0; filter < 12; filter += 2) {
        const word *const own = (const word *)(const void *)&y[filter];
        uint32_t largest = own[0], unused;
        int32_t lower = 0, upper = 0;
        KN_UNROLL
        for (int at = 0; at < 72; at += 6) {
            const uint32_t pair = own[at];
            __asm__("ssub16 %1, %0, %2\n sel %0, %0, %2" : "+r"(largest), "=&r"(unused) : "r"(pair) : "cc");
            lower += (int16_t)pair;
            upper += (int32_t)pair >> 16;
        }
        pooled[filter] = lower;
        pooled[filter + 1] = upper;
        pooled[filter + 12] = (int16_t)largest;
        pooled[filter + 13] = (int32_t)largest >> 16;
    }
}
#else
/* Each filter's total over all steps, and then each one's maximum. */
KN_APART void separable_pool_filters(const int16_t *y, int32_t *pooled)
{
    KN_KEEP_LOOP
    for (int filter = 0; filter < 12; filter++) {
        const int16_t *const own = &y[filter];
        int32_t total = (int32_t)own[0];
        int32_t largest = total;
        KN_UNROLL
        for (int at = 12; at < 144; at += 12) {
            const int32_t value = (int32_t)own[at];
            total += value;
            largest = (value > largest) ? value : largest;
        }
        pooled[filter] = total;
        pooled[12 + filter] = largest;
    }
}
#endif

/* Runs the layers on the series in the arena. A feature is a filter's mean or its maximum. */
KN_STATIC void separable_convolve(separable_arena *a, int32_t *features)
{
    int32_t pooled[24];
    static const struct {
        uint32_t multiplier;
        int32_t low;
        int32_t high;
        int16_t filter;
    } choices[] KN_IN_FLASH = {
        {10458u, -11876L, 37408L, 0},
        {10458u, -11779L, 35336L, 1},
        {10458u, -21269L, 65617L, 2},
        {10458u, -18297L, 54892L, 3},
        {10458u, -23121L, 69364L, 4},
        {10458u, -24613L, 73839L, 5},
        {10458u, -12991L, 38973L, 6},
        {10458u, -12016L, 36048L, 7},
        {10458u, -30492L, 91475L, 8},
        {10458u, -12148L, 37960L, 9},
        {10458u, -29155L, 87750L, 10},
        {10458u, -13121L, 39362L, 11},
        {125490u, -45820L, 148607L, 12},
        {12549u, -5000L, 15000L, 13},
        {125490u, -41854L, 147285L, 14},
        {12549u, -5000L, 15000L, 15},
        {125490u, -50000L, 150000L, 16},
        {12549u, -5000L, 15000L, 17},
        {12549u, -5000L, 15000L, 18},
        {12549u, -5000L, 15000L, 19},
        {12549u, -5000L, 15000L, 20},
        {125490u, -43172L, 147724L, 21},
        {125490u, -48715L, 149572L, 22},
        {12549u, -5000L, 15000L, 23},
    };
    separable_layer1(a);
    separable_layer2(a);
    separable_layer3(a);
    separable_layer4(a);
    separable_pool_filters(&a->memory.int16[152], pooled);
    KN_KEEP_LOOP
    for (int i = 0; i < 24; i++) {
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
} separable_range;

/* A sum of up to 65,536 products that each fit 32 bits. Its two words need no carry between them. */
typedef struct {
    uint32_t wrapped; /* the sum's lower word */
    int32_t coarse; /* the sum of the products' upper halves */
} separable_long_sum;

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Here one instruction carries, so `coarse` is the sum's upper word. */
KN_INLINE void separable_add_product(separable_long_sum *sum, int32_t a, int32_t b)
{
    __asm__("smlal %0, %1, %2, %3" : "+r"(sum->wrapped), "+r"(sum->coarse) : "r"(a), "r"(b));
}
#else
KN_INLINE void separable_add_product(separable_long_sum *sum, int32_t a, int32_t b)
{
    const int32_t product = a * b;
    sum->wrapped += (uint32_t)product;
    sum->coarse += separable_down(product, 16u);
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
KN_INLINE int64_t separable_long_value(const separable_long_sum *sum)
{
    return (int64_t)(((uint64_t)sum->coarse << 32) | sum->wrapped);
}
#else
KN_INLINE int64_t separable_long_value(const separable_long_sum *sum)
{
    const uint32_t lower_halves = sum->wrapped - ((uint32_t)sum->coarse << 16u);
    return ((int64_t)sum->coarse * 65536) + (int64_t)lower_halves;
}
#endif

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb2__) && defined(__ARM_FEATURE_DSP) && !defined(__ARM_BIG_ENDIAN)
/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int separable_survey(const int16_t *x, separable_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    /* Two samples to a word. */
    uint32_t lows = 0x10001u * (uint16_t)first, highs = lows, unused;
    int32_t total = 0;
    separable_long_sum squares = {0u, 0};
    KN_KEEP_LOOP
    for (int i = 0; i < 96; i += 12) {
        const int16_t *const next = &x[i];
        uint32_t pair0 = (uint16_t)next[0], pair1 = (uint16_t)next[3];
        const uint32_t upper0 = (uint16_t)next[6], upper1 = (uint16_t)next[9];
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
    range->total = total - (first * SEPARABLE_WINDOW);
    const int64_t spread = (separable_long_value(&squares) * SEPARABLE_WINDOW) - ((int64_t)total * total);
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}
#else
/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int separable_survey(const int16_t *x, separable_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    int32_t low = first;
    int32_t high = first;
    int32_t total = 0;
    separable_long_sum squares = {0u, 0};
    KN_UNROLL
    for (int i = 0; i < (SEPARABLE_WINDOW * SEPARABLE_INPUTS); i += SEPARABLE_INPUTS) {
        const int32_t sample = x[i];
        low = (sample < low) ? sample : low;
        high = (sample > high) ? sample : high;
        total += sample;
        separable_add_product(&squares, sample, sample);
    }
range->low = low;
    range->high = high;
    range->total = total - (first * SEPARABLE_WINDOW);
    const int64_t spread = (separable_long_value(&squares) * SEPARABLE_WINDOW) - ((int64_t)total * total);
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}
#endif

/* Sets y to difference * multiplier / 2^shift, rounded. Returns 1 if it had to be clipped. */
KN_INLINE int separable_to_series(int16_t *y, int32_t difference, int32_t multiplier, uint32_t shift)
{
    const uint32_t one = 1u;
    const uint32_t half = one << (shift - 1u);
    const int32_t steps = separable_down((difference * multiplier) + (int32_t)half, shift);
    const int32_t clipped = (steps < -2048) ? -2048 : ((steps > 2047) ? 2047 : steps);
    *y = (int16_t)clipped;
    return (clipped != steps) ? 1 : 0;
}

/* One channel's part of the series. */
KN_APART void separable_scale_channel(const int16_t *x, int16_t *series, int32_t level, int32_t multiplier, uint32_t shift)
{
    KN_KEEP_LOOP
    for (int i = 0; i < 96; i += 12) {
        const int32_t sample0 = x[i];
        const int32_t sample1 = x[i + 3];
        const int32_t sample2 = x[i + 6];
        const int32_t sample3 = x[i + 9];
        (void)separable_to_series(&series[i], sample0 - level, multiplier, shift);
        (void)separable_to_series(&series[i + 3], sample1 - level, multiplier, shift);
        (void)separable_to_series(&series[i + 6], sample2 - level, multiplier, shift);
        (void)separable_to_series(&series[i + 9], sample3 - level, multiplier, shift);
    }
}

/* Returns 0, unless the window is refused. */
KN_APART int separable_features(const int16_t *x, int32_t *features)
{
    separable_arena memory;
    separable_arena *const a = &memory;
    int16_t *const series = a->memory.int16;
    separable_range ranges[SEPARABLE_INPUTS];
    int refused;
    refused = separable_survey(&x[0], &ranges[0], -22687L, 22647L, 20114487552LL); /* ch0 */
    if (refused == 0) {
        refused = separable_survey(&x[1], &ranges[1], -22793L, 22753L, 21324105984LL); /* ch1 */
    }
    if (refused == 0) {
        refused = separable_survey(&x[2], &ranges[2], -21071L, 21231L, 18548054272LL); /* ch2 */
    }
    if (refused == 0) {
        separable_scale_channel(&x[0], &series[0], -20L, 9350, 15u);
        separable_scale_channel(&x[1], &series[1], -20L, 8856, 15u);
        separable_scale_channel(&x[2], &series[2], 80L, 9780, 15u);
        separable_convolve(a, features);
    }
    return refused;
}

/* Output i, times its scale. */
KN_INLINE int32_t separable_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int separable_pick(const int32_t *logits)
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

/* What the float functions share. Returns the index of the largest logit, or SEPARABLE_UNKNOWN. */
static int separable_network(const float *x, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        1.21291134e-06f, 1.21291134e-06f, 1.21291134e-06f,
    };
    int32_t sums[4];
    int answer = SEPARABLE_UNKNOWN;
    int16_t activations[96];
    int32_t integers[24];
    int refused;
    refused = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 96L) && (refused == 0); i += SEPARABLE_INPUTS) {
        refused = separable_to_sample(&x[i], &activations[i]);
    }
    if (refused == 0) {
        refused = separable_features(activations, integers);
    }
    if (refused == 0) {
        refused = separable_sums(integers, sums);
    }
    if (refused == 0) {
        if (y != NULL) {
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                y[i] = separable_mul(separable_rounded((float)separable_output(sums, i)), KN_READ_FLOAT(output_steps[i]));
            }
        }
        answer = separable_pick(sums);
    }
    return answer;
}

KN_INLINE float separable_from_bits(uint32_t bits)
{
    separable_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return separable_rounded(word.value);
}

KN_STATIC int separable_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = separable_from_bits(KN_NAN_BITS);
    }
    return SEPARABLE_UNKNOWN;
}

KN_INLINE int separable_sums_int(const int16_t *x, int32_t *sums)
{
    int32_t integers[24];
    int refused;
    refused = separable_features(x, integers);
    if (refused == 0) {
        refused = separable_sums(integers, sums);
    }
    return refused;
}

KN_INLINE int separable_outputs_int(const int16_t *x, int32_t *y)
{
    const int32_t no_reading = KN_NO_READING;
    int32_t sums[4];
    const int refused = separable_sums_int(x, sums);
    KN_KEEP_LOOP
    for (int i = 0; i < 3; i++) {
        y[i] = (refused != 0) ? no_reading : separable_output(sums, i);
    }
    return (refused != 0) ? SEPARABLE_UNKNOWN : 0;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float separable_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float separable_add(float a, float b)
{
    return separable_rounded(a + b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float separable_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float separable_sub(float a, float b)
{
    return separable_rounded(a - b);
}
#endif

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float separable_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = separable_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = separable_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)separable_add(separable_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = separable_add(separable_sub(separable_mul(whole, ln2_high), size), separable_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = separable_add(separable_mul(series, r), 8.33333377e-03f);
        series = separable_add(separable_mul(series, r), 4.16666679e-02f);
        series = separable_add(separable_mul(series, r), 1.66666672e-01f);
        series = separable_add(separable_mul(series, r), 5.00000000e-01f);
        series = separable_add(separable_mul(series, r), 1.00000000e+00f);
        series = separable_add(separable_mul(series, r), 1.00000000e+00f);
        result = separable_from_bits(separable_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float separable_reciprocal(float x)
{
    return separable_rounded(separable_rounded(1.0f) / x);
}

/* Turns the logits in p into probabilities, unless there is no best class. */
KN_INLINE int separable_softmax(float *p, int best)
{
    int status = 0;
    if (best < 0) {
        status = separable_fill_unknown(p, SEPARABLE_CLASSES);
    } else {
        const float largest = p[best];
        float total = 0.0f;
        KN_KEEP_LOOP
        for (int i = 0; i < SEPARABLE_CLASSES; i++) {
            p[i] = separable_decay(separable_sub(p[i], largest));
            total = separable_add(total, p[i]);
        }
        const float share = separable_reciprocal(total);
        KN_KEEP_LOOP
        for (int i = 0; i < SEPARABLE_CLASSES; i++) {
            p[i] = separable_mul(p[i], share);
        }
    }
    return status;
}

/* Fills y unless it is null. Returns the index of the largest logit, or SEPARABLE_UNKNOWN. */
KN_STATIC int separable_of_features(const int32_t *features, int32_t *y)
{
    int32_t sums[4];
    int answer = SEPARABLE_UNKNOWN;
    if (separable_sums(features, sums) == 0) {
        if (y != NULL) {
            volatile int32_t *const outputs = y; /* which keeps memcpy out */
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                outputs[i] = separable_output(sums, i);
            }
        }
        answer = separable_pick(sums);
    }
    return answer;
}

/* Fills y with the logits and returns the class; or else SEPARABLE_UNKNOWN. */
KN_APART int separable_look_int(const int16_t *x, int32_t *y)
{
    int32_t integers[24];
    int answer = SEPARABLE_UNKNOWN;
    int refused = 0;
    refused = separable_features(x, integers);
    if (refused == 0) {
        answer = separable_of_features(integers, y);
    }
    return answer;
}

/* Where x lies from `low` to low + width, as 0 to 4095. */
KN_INLINE int32_t separable_to_steps_int(int32_t x, int32_t low, uint32_t width, uint32_t shift, uint32_t multiplier)
{
    const uint32_t above = (x > low) ? ((uint32_t)x - (uint32_t)low) : 0u;
    const uint32_t inside = (above < width) ? above : width;
    const uint32_t steps = ((inside >> shift) * multiplier) >> 16u;
    return (int32_t)steps;
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t separable_odds(int32_t logit, int32_t largest)
{
    const int32_t gap = separable_to_steps_int(largest, logit, 13191400u, 8u, 5208u);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* The probability of the best class, in percent. */
KN_STATIC int separable_confidence(const int32_t *logits, int best)
{
    const int32_t largest = logits[best];
    uint32_t total = 0u;
    uint32_t percent = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < SEPARABLE_OUTPUTS; i++) {
        total += separable_odds(logits[i], largest);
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

KN_STATIC void separable_fill_no_reading(int32_t *y)
{
    KN_KEEP_LOOP
    for (int i = 0; i < SEPARABLE_OUTPUTS; i++) {
        y[i] = KN_NO_READING;
    }
}

/* Moves the steady answer on, and fires an event when that becomes another class. */
KN_STATIC void separable_debounce(separable_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : SEPARABLE_UNKNOWN;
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
        s->state = SEPARABLE_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != SEPARABLE_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        s->event = (int16_t)vote;
        s->event_confidence = s->confidence;
        s->resting = s->rest;
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int separable_settle(separable_stream *s, int best)
{
    int answer = SEPARABLE_UNKNOWN;
    s->strangeness = 30000;
    s->confidence = 0;
    if (best >= 0) {
        s->strangeness = 0;
        s->confidence = (int16_t)separable_confidence(s->logits, best);
        answer = best;
    } else {
        separable_fill_no_reading(s->logits);
    }
    separable_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t separable_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

KN_STATIC void separable_to_floats(const int32_t *outputs, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        1.21291134e-06f, 1.21291134e-06f, 1.21291134e-06f,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < SEPARABLE_OUTPUTS; i++) {
        y[i] = separable_mul(separable_rounded((float)outputs[i]), KN_READ_FLOAT(output_steps[i]));
    }
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int separable_differ(const int32_t *values, const uint32_t *expected, int count)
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

int separable_forward(const float *x, float *y)
{
    int status = 0;
    if (separable_network(x, y) < 0) {
        status = separable_fill_unknown(y, SEPARABLE_OUTPUTS);
    }
    return status;
}

int separable_forward_int(const int16_t *x, int32_t *y)
{
    return separable_outputs_int(x, y);
}

int separable_classify(const float *x)
{
    return separable_network(x, NULL);
}

int separable_classify_int(const int16_t *x)
{
    int32_t sums[4];
    return (separable_sums_int(x, sums) != 0) ? SEPARABLE_UNKNOWN : separable_pick(sums);
}

int separable_probabilities(const float *x, float *p)
{
    return separable_softmax(p, separable_network(x, p));
}

const char *separable_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case SEPARABLE_CLASS_A:
        label = "a";
        break;
    case SEPARABLE_CLASS_B:
        label = "b";
        break;
    case SEPARABLE_CLASS_C:
        label = "c";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void separable_stream_init(separable_stream *s)
{
    s->count = 0;
    s->unreadable = 0;
    s->strangeness = 30000;
    s->confidence = 0;
    s->event = SEPARABLE_WAIT;
    s->event_confidence = 0;
    s->state = SEPARABLE_UNKNOWN;
    s->vote = SEPARABLE_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = SEPARABLE_DEBOUNCE_AGREE;
    s->sure = SEPARABLE_DEBOUNCE_SURE;
    s->release = SEPARABLE_DEBOUNCE_RELEASE;
    s->rest = SEPARABLE_DEBOUNCE_REST;
}

int separable_stream_push_int(separable_stream *s, const int16_t *sample)
{
    const int channels = SEPARABLE_INPUTS;
    volatile int16_t *const window = s->window; /* which keeps memmove out */
    int answer = SEPARABLE_WAIT;
    if (s->unreadable > 0) {
        s->unreadable--;
    }
    if (s->count == SEPARABLE_WINDOW) {
        const int hop = SEPARABLE_HOP;
        KN_KEEP_LOOP
        for (int i = 0; i < ((SEPARABLE_WINDOW - hop) * channels); i++) {
            window[i] = s->window[i + (hop * channels)];
        }
        s->count = SEPARABLE_WINDOW - SEPARABLE_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < channels; i++) {
            window[(s->count * channels) + i] = sample[i];
        }
    }
    s->count++;
    if (s->count >= SEPARABLE_WINDOW) {
        answer = separable_look_int(s->window, s->logits);
        if (s->unreadable > 0) {
            answer = SEPARABLE_UNKNOWN;
        }
        answer = separable_settle(s, answer);
    }
    return answer;
}

void separable_stream_set_debounce(separable_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = separable_within_int(agree, 1, 30000);
    s->sure = separable_within_int(sure, 0, 100);
    s->release = separable_within_int(release, 1, 30000);
    s->rest = separable_within_int(rest, 0, 30000);
}

int separable_stream_event(separable_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = SEPARABLE_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int separable_stream_state(const separable_stream *s)
{
    return s->state;
}

int separable_stream_outputs_int(const separable_stream *s, int32_t *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        volatile int32_t *const outputs = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < SEPARABLE_OUTPUTS; i++) {
            outputs[i] = s->logits[i];
        }
    } else {
        separable_fill_no_reading(y);
        status = SEPARABLE_UNKNOWN;
    }
    return status;
}

int separable_stream_outputs(const separable_stream *s, float *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        separable_to_floats(s->logits, y);
    } else {
        status = separable_fill_unknown(y, SEPARABLE_OUTPUTS);
    }
    return status;
}

int separable_stream_probabilities(const separable_stream *s, float *p)
{
    int best = SEPARABLE_UNKNOWN;
    if (s->strangeness == 0) {
        separable_to_floats(s->logits, p);
        best = separable_pick(s->logits);
    }
    return separable_softmax(p, best);
}

int separable_stream_push_block_int(separable_stream *s, const int16_t *samples, int count, int *taken)
{
    int answer = SEPARABLE_WAIT;
    int done = 0;
    while ((done < count) && (answer == SEPARABLE_WAIT)) {
        answer = separable_stream_push_int(s, &samples[done * SEPARABLE_INPUTS]);
        done++;
    }
    *taken = done;
    return answer;
}

int separable_stream_push(separable_stream *s, const float *sample)
{
    int16_t whole[SEPARABLE_INPUTS];
    if (separable_to_sample(sample, whole) != 0) {
        s->unreadable = SEPARABLE_WINDOW + 1;
    }
    return separable_stream_push_int(s, whole);
}

/* Streams made-up samples. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int separable_self_test(void)
{
    /* Each channel's lowest sample and its width. */
    static const int32_t ranges[SEPARABLE_INPUTS][2] KN_IN_FLASH = {
        {-4049, 7978},
        {-4555, 8214},
        {-3539, 7661},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][5] KN_IN_FLASH = {
        {
            0x0006357Au, 0x00055FC3u, 0x0001AD50u, 0x00000001u, 0x0006ABE0u,
        },
        {
            0x0004FD22u, 0x00094144u, 0xFFF9E6D6u, 0x00000002u, 0x0008675Cu,
        },
        {
            0x0006933Fu, 0x0006A03Eu, 0xFFFEFFDFu, 0x00000002u, 0x00085F45u,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x00003D3Au, 0x00002B72u, 0x00006131u, 0x00007F04u, 0x00005171u, 0x00002FECu, 0x00001CCAu,
        0x00003406u, 0x00000E79u, 0x0000501Cu, 0x0000B2DCu, 0x00006630u, 0x0000B4E9u, 0x00000543u,
        0x00002A82u, 0x00000877u, 0x0000EEFEu, 0x0000097Eu, 0x0000044Fu, 0x00000858u, 0x0000159Au,
        0x000041ACu, 0x00016F61u, 0x00002694u,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0x000825C6u, 0x00013167u, 0x00047F86u,
    };
    separable_stream stream;
    int16_t sample[SEPARABLE_INPUTS];
    int32_t features[24];
    int32_t y[3];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = SEPARABLE_WINDOW;
    int probe = 1;
    int failed = 0;
    separable_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < SEPARABLE_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            const uint32_t above = (state * (uint32_t)KN_READ_32(ranges[i][1])) >> 16u;
            const int32_t reading = KN_READ_32(ranges[i][0]) + (int32_t)above;
            sample[i] = (int16_t)reading;
        }
        const int answer = separable_stream_push_int(&stream, sample);
        if ((answer == SEPARABLE_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[SEPARABLE_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.strangeness + (uint32_t)stream.confidence;
            if (separable_features(stream.window, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 24; i++) {
                    sum += (uint32_t)(features[i]);
                }
            }
            if ((separable_differ(stream.logits, words, SEPARABLE_OUTPUTS) != 0) || (sum != KN_READ_U32(words[4]))) {
                failed = probe;
            }
            probe++;
            due = SEPARABLE_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 24; i++) {
            features[i] = (int32_t)(KN_READ_U32(row[i]));
        }
        if ((separable_of_features(features, y) < 0) || (separable_differ(y, outputs, 3) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
