/* features.c: written by kilonet 0.1.0, model c23f3154, optimized for speed.
 *
 * A 42-4-3 int8 network on windows that predicts class.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "features.h"

#include <stddef.h>
#include <stdint.h>

#if FEATURES_MODEL_HASH != 0xc23f3154UL
#error "features.h belongs to another model. Copy features.c and features.h together."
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
#define KN_TOP 32767 /* the largest 16-bit activation */

/* The guard accepts low to low + width. The activation is (reading - low) * gain >> 16. */
typedef struct {
    int32_t low;
    uint32_t width;
    uint32_t gain;
} features_input_step;

/* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
 * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
 * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
static const struct {
    features_input_step steps[42];
    struct {
        int32_t biases[4];
        int8_t weights[168];
    } layer1[1];
    struct {
        int32_t biases[4];
        int8_t weights[16];
    } layer2[1];
} features_table KN_IN_FLASH = {
    {
        {-31991, 63965u, 9279u}, /* x mean: -31991 to 31974, for readings of about -3.199105 to 3.197426 */
        {-55402, 87512u, 5476u}, /* x minimum: -55402 to 32110, for readings of about -5.540244 to 3.21102 */
        {-32645, 88687u, 13969u}, /* x maximum: -32645 to 56042, for readings of about -3.26448 to 5.604214 */
        {-79063, 298890u, 6722u}, /* x deviation: -79063 to 219827, for readings of about -0.7906265 to 2.198268 */
        {-66487, 118230u, 11883u}, /* x log variance: -66487 to 51743, for readings of about -6.648714 to 5.174281 */
        {-4760, 162260u, 4438u}, /* x RMS: -4760 to 157500, for readings of about -0.04759598 to 1.574999 */
        {-20809, 78602u, 19458u}, /* x crest factor: -20809 to 57793, for readings of about -2.080945 to 5.779326 */
        {-59143, 118546u, 995u}, /* x skewness: -59143 to 59403, for readings of about -5.914251 to 5.940273 */
        {-15483, 52977u, 14608u}, /* x kurtosis: -15483 to 37494, for readings of about -1.548273 to 3.749366 */
        {-94156, 241031u, 6760u}, /* x zero crossings: -94156 to 146875, for readings of about -0.9415646 to 1.46875 */
        {-160011, 415465u, 1705u}, /* x autocorrelation: -160011 to 255454, for readings of about -1.600113 to 2.554544 */
        {-102778, 227778u, 9427u}, /* x peak frequency: -102778 to 125000, for readings of about -1.027778 to 1.25 */
        {-42388, 76131u, 7618u}, /* x band 1: -42388 to 33743, for readings of about -42.3878 to 33.74314 */
        {-235074, 412905u, 3077u}, /* x band 2: -235074 to 177831, for readings of about -23.50737 to 17.78313 */
        {-26622, 47024u, 45490u}, /* x band 3: -26622 to 20402, for readings of about -26.62225 to 20.40194 */
        {-247443, 425494u, 3494u}, /* x band 4: -247443 to 178051, for readings of about -24.74428 to 17.80506 */
        {-190421, 315022u, 4573u}, /* x band 5: -190421 to 124601, for readings of about -19.04207 to 12.46013 */
        {-268963, 437083u, 1088u}, /* x band 6: -268963 to 168120, for readings of about -26.89629 to 16.81205 */
        {-28346, 46532u, 8524u}, /* x band 7: -28346 to 18186, for readings of about -28.3457 to 18.18566 */
        {-47458, 83409u, 9981u}, /* x band 8: -47458 to 35951, for readings of about -47.4585 to 35.95132 */
        {-36316, 72587u, 11972u}, /* x correlation with y: -36316 to 36271, for readings of about -3.631602 to 3.627065 */
        {-39944, 79840u, 8822u}, /* x lead over y: -39944 to 39896, for readings of about -3.994438 to 3.98963 */
        {-42721, 85389u, 6256u}, /* y mean: -42721 to 42668, for readings of about -4.27211 to 4.266754 */
        {-65087, 108920u, 7666u}, /* y minimum: -65087 to 43833, for readings of about -6.508708 to 4.383327 */
        {-42542, 106472u, 8886u}, /* y maximum: -42542 to 63930, for readings of about -4.254173 to 6.392999 */
        {-103276, 333011u, 1929u}, /* y deviation: -103276 to 229735, for readings of about -1.032759 to 2.297346 */
        {-85747, 151176u, 3320u}, /* y log variance: -85747 to 65429, for readings of about -8.574721 to 6.542911 */
        {-76861, 305391u, 3215u}, /* y RMS: -76861 to 228530, for readings of about -0.7686068 to 2.285302 */
        {-20699, 79240u, 8838u}, /* y crest factor: -20699 to 58541, for readings of about -2.069925 to 5.854115 */
        {-62033, 124194u, 5001u}, /* y skewness: -62033 to 62161, for readings of about -6.203316 to 6.216136 */
        {-15026, 52643u, 10741u}, /* y kurtosis: -15026 to 37617, for readings of about -1.502621 to 3.761739 */
        {-149022, 342772u, 1715u}, /* y zero crossings: -149022 to 193750, for readings of about -1.490225 to 1.9375 */
        {-27582, 66249u, 9889u}, /* y autocorrelation: -27582 to 38667, for readings of about -2.758169 to 3.866665 */
        {-101994, 226994u, 3707u}, /* y peak frequency: -101994 to 125000, for readings of about -1.019945 to 1.25 */
        {-48127, 87620u, 16140u}, /* y band 1: -48127 to 39493, for readings of about -48.1267 to 39.49254 */
        {-221408, 398103u, 3150u}, /* y band 2: -221408 to 176695, for readings of about -22.1408 to 17.66946 */
        {-26624, 46888u, 23786u}, /* y band 3: -26624 to 20264, for readings of about -26.62411 to 20.2638 */
        {-266995, 441743u, 1974u}, /* y band 4: -266995 to 174748, for readings of about -26.69949 to 17.47483 */
        {-197533, 313200u, 2183u}, /* y band 5: -197533 to 115667, for readings of about -19.75326 to 11.56674 */
        {-31588, 53105u, 12143u}, /* y band 6: -31588 to 21517, for readings of about -31.58773 to 21.51711 */
        {-258569, 415151u, 708u}, /* y band 7: -258569 to 156582, for readings of about -25.85686 to 15.65818 */
        {-42932, 74111u, 23070u}, /* y band 8: -42932 to 31179, for readings of about -42.93202 to 31.17916 */
    },
    /* Layer 1: 42 to 4. */
    {
        { {12918713, -3073744, 6520726, -4374316}, {
            -127, 8, 43, -127, 6, 23, 55, 32, -127, 16, -127, 27, -18, 9, -25, -3, -127, 52, 127, -98,
            -10, 64, 49, 2, 127, 8, -94, 107, 16, -68, 42, -127, 127, -46, -127, -28, 66, -49, -25, 96,
            127, 113, -63, -54, 105, -117, -11, 127, -51, 12, -8, 127, -68, -127, -1, -96, -127, 127,
            -127, -46, -127, -76, -10, 57, -64, -63, -43, -3, -8, 127, 72, 127, -109, -29, -127, -24,
            127, -64, 38, 100, 127, -2, -127, 1, -24, -90, 30, 48, 9, 127, 127, -70, -9, 80, 64, -29,
            -127, 49, -127, 110, -95, -15, -79, 0, -125, 64, -127, -38, -127, 125, -68, 24, -127, -59,
            -16, 127, 69, -30, -55, 109, -72, 9, 17, -127, 38, -127, -106, 46, -127, 83, 127, -97, -47,
            12, 13, 64, -105, 106, -123, 127, -127, 26, -53, 39, -127, -43, 69, -57, -94, 90, -5, 127,
            127, -56, 29, -64, -5, -56, -65, -127, 95, 126, 127, 6, -36, 73, -10, -41,
        } },
    },
    /* Layer 2: 4 to 3. */
    {
        { {-10761, -6659, 12025, 0}, {
            50, 9, -31, 95, -6, 0, -59, 0, 127, -94, -20, -59, -90, 0, 49, 0,
        } },
    },
};

/* The sums of four neurons, two inputs at a time. */
KN_STATIC void features_tile8(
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

KN_INLINE int16_t features_integer_relu(int32_t sum, uint8_t shift)
{
    int16_t activation = 0;
    if (sum >= 0) {
        const uint32_t shifted = (uint32_t)sum >> shift;
        activation = (shifted > (uint32_t)KN_TOP) ? (int16_t)KN_TOP : (int16_t)shifted;
    }
    return activation;
}

#if defined(__GNUC__) && !defined(__CC_ARM) && !defined(KILONET_PORTABLE) && \
    defined(__thumb__) && !defined(__thumb2__)
/* The tuned kernel for the Cortex-M0. r0 walks the inputs and r1 the table; r8, r10,
 * r11 and lr hold a tile's sums. It saves what it uses, so it builds the same under any flags, and
 * it never touches r9, which a platform may reserve. */
#define KN_LABEL(label) #label ":\n"
#define KN_RECALL(r, slot) "ldr r" #r ", [sp, #" #slot "]\n"
#define KN_BUMP(r, bytes) "adds r" #r ", #" #bytes "\n"
#define KN_COPY(to, from) "mov r" #to ", r" #from "\n"
#define KN_UNTIL(end, label) "cmp r0, r" #end "\n bne " #label "b\n"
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
static __attribute__((noinline)) int features_sums(const int32_t *x, int32_t *sums)
{
    int32_t work[23];
    register uintptr_t r0 __asm__("r0") = (uintptr_t)x;
    register const void *r1 __asm__("r1") = &features_table;
    register int32_t *r2 __asm__("r2") = work;
    register int32_t *r3 __asm__("r3") = sums;
    __asm__ __volatile__(
        /* Guard and scale the readings. */
        KN_ENTER() KN_COPY(4, 0) KN_BUMP(4, 168) KN_COPY(12, 4) KN_LABEL(1) KN_READING()
        KN_READING() KN_READING() KN_READING() KN_READING() KN_READING() KN_UNTIL(12, 1)
        KN_GUARD_EXIT()
        /* Layer 1. */
        KN_OFFSETS(1, 4, 5) KN_RECALL(2, 8) KN_BUMP(2, 80) KN_COPY(12, 2) KN_RECALL(0, 8)
        KN_BIASES() KN_LABEL(1) KN_INPUT(0) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 2) KN_INPUT(2) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 6) KN_INPUT(4) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 2) KN_INPUT(6) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 6) KN_INPUT(8) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 2) KN_INPUT(10) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 6) KN_INPUT(12) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 2) KN_INPUT(14) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_MAC(14, 7)
        KN_BUMP(1, 6) KN_BUMP(0, 16) KN_UNTIL(12, 1) KN_INPUT(0) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 2) KN_INPUT(2) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_MAC(14, 7) KN_BUMP(1, 6) KN_RECALL(0, 8) KN_BUMP(0, 84) KN_RELU(8, 10, 0)
        KN_RELU(10, 10, 2) KN_RELU(11, 10, 4) KN_RELU(14, 10, 6)
        /* Layer 2. */
        KN_OFFSETS(1, 4, 5) KN_RECALL(0, 8) KN_BUMP(0, 84) KN_BIASES() KN_INPUT(0) KN_MAC(8, 4)
        KN_MAC(10, 5) KN_MAC(11, 6) KN_BUMP(1, 2) KN_INPUT(2) KN_MAC(8, 4) KN_MAC(10, 5)
        KN_MAC(11, 6) KN_BUMP(1, 6) KN_INPUT(4) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6)
        KN_BUMP(1, 2) KN_INPUT(6) KN_MAC(8, 4) KN_MAC(10, 5) KN_MAC(11, 6) KN_BUMP(1, 6)
        KN_RECALL(0, 12) KN_SUM(8, 0) KN_SUM(10, 4) KN_SUM(11, 8) KN_LEAVE()
        : "+r"(r0), "+r"(r1), "+r"(r2), "+r"(r3) : : "r12", "cc", "memory");
    return (int)r0;
}
#pragma GCC diagnostic pop

#undef KN_LABEL
#undef KN_RECALL
#undef KN_BUMP
#undef KN_COPY
#undef KN_UNTIL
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
/* Guards the readings and fills `sums` from the last layer. Returns 0 if it did. */
static int features_sums(const int32_t *x, int32_t *sums)
{
    int16_t activations[46];
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 42; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(features_table.steps[i].low);
        if (above > KN_READ_U32(features_table.steps[i].width)) {
            refused = 1;
            break;
        }
        const uint32_t scaled = (above * KN_READ_U32(features_table.steps[i].gain)) >> 16u;
        activations[i] = (int16_t)scaled;
    }
    if (refused == 0) {
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            features_tile8(features_table.layer1[tile].biases, features_table.layer1[tile].weights,
                activations, 21, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < 4; i++) {
                const int neuron = (4 * tile) + i;
                activations[42 + neuron] = features_integer_relu(sums[i], 10u);
            }
        }
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            features_tile8(features_table.layer2[tile].biases, features_table.layer2[tile].weights,
                &activations[42], 2, &sums[4 * tile]);
        }
    }
    return refused;
}
#endif

/* Output i, times its scale. */
KN_INLINE int32_t features_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int features_pick(const int32_t *logits)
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

/* Fills y unless it is null. Returns the index of the largest logit, or FEATURES_UNKNOWN. */
KN_STATIC int features_of_features(const int32_t *features, int32_t *y)
{
    int32_t sums[4];
    int answer = FEATURES_UNKNOWN;
    if (features_sums(features, sums) == 0) {
        if (y != NULL) {
            volatile int32_t *const outputs = y; /* which keeps memcpy out */
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                outputs[i] = features_output(sums, i);
            }
        }
        answer = features_pick(sums);
    }
    return answer;
}

/* Where x lies from `low` to low + width, as 0 to 4095. */
KN_INLINE int32_t features_to_steps_int(int32_t x, int32_t low, uint32_t width, uint32_t shift, uint32_t multiplier)
{
    const uint32_t above = (x > low) ? ((uint32_t)x - (uint32_t)low) : 0u;
    const uint32_t inside = (above < width) ? above : width;
    const uint32_t steps = ((inside >> shift) * multiplier) >> 16u;
    return (int32_t)steps;
}

KN_INLINE uint32_t features_capped_squared(int32_t size)
{
    const uint32_t scaled = (uint32_t)size >> 14u;
    const uint32_t capped = (scaled < 4095u) ? scaled : 4095u;
    return capped * capped;
}

/* The squared Mahalanobis distance from the class's mean, where FEATURES_FAMILIAR is the limit. */
KN_APART int features_distance(int16_t *steps, int answer)
{
    static const int16_t centres[FEATURES_CLASSES][2] KN_IN_FLASH = {
        {
            2059, 2276,
        },
        {
            2065, 2256,
        },
        {
            2066, 2253,
        },
    };
    /* A triangular matrix, row by row. */
    static const int16_t weights[] KN_IN_FLASH = {
        3748, 94, 4127,
    };
    static const int16_t shares[] KN_IN_FLASH = {
        188, 256, 256,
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
        total += features_capped_squared((sum < 0) ? -sum : sum);
    }
    total = ((total >> 8u) * (uint32_t)KN_READ_16(shares[answer])) >> 8u;
    return (total < 30000u) ? (int)total : 30000;
}

KN_STATIC int features_strangeness_int(const int32_t *x, int answer)
{
    static const struct {
        int32_t low;
        uint32_t width;
        uint32_t multiplier;
        int16_t shift;
        int16_t position;
    } traits[] KN_IN_FLASH = {
        {-66834L, 132561u, 8097u, 2, 42},
        {-51257L, 82132u, 6535u, 1, 43},
    };
    int16_t steps[2];
    KN_KEEP_LOOP
    for (int i = 0; i < 2; i++) {
        const int position = KN_READ_16(traits[i].position);
        steps[i] = (int16_t)features_to_steps_int(x[position], KN_READ_32(traits[i].low), KN_READ_U32(traits[i].width), (uint32_t)KN_READ_16(traits[i].shift), KN_READ_U32(traits[i].multiplier));
    }
    return features_distance(steps, answer);
}

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float features_rounded(float value)
{
#ifdef KN_FLOAT_REGISTER
    float hidden = value;
    __asm__("" : KN_FLOAT_REGISTER(hidden));
#else
    volatile float hidden = value;
#endif
    return hidden;
}

KN_INLINE float features_mul(float a, float b)
{
    return features_rounded(a * b);
}

KN_STATIC void features_to_floats(const int32_t *outputs, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        1.33606460e-04f, 1.33606460e-04f, 1.33606460e-04f,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_OUTPUTS; i++) {
        y[i] = features_mul(features_rounded((float)outputs[i]), KN_READ_FLOAT(output_steps[i]));
    }
}

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} features_word;

KN_INLINE uint32_t features_bits(float value)
{
    features_word word;
    word.value = features_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t features_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = features_bits(value);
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
KN_STATIC int features_to_sample(const float *x, int16_t *sample)
{
    /* A channel that is never read has the scale 0. */
    static const float scales[] KN_IN_FLASH = {
        4.09600000e+03f, 4.09600000e+03f,
    };
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_INPUTS; i++) {
        const float scale = KN_READ_FLOAT(scales[i]);
        int32_t reading = 0;
        if (features_bits(scale) != 0u) {
            reading = features_nearest(features_mul(x[i], scale));
        }
        if ((reading < -32768L) || (reading > 32767L)) {
            refused = 1;
            reading = 0;
        }
        sample[i] = (int16_t)reading;
    }
    return refused;
}

/* digits * 2^exponent, in the lower and the upper half. The digits have 30 bits, unless the number
 * is 0. Unlike a struct, it comes back from a function in registers. */
typedef uint64_t features_scaled;

KN_INLINE int32_t features_exponent_of(features_scaled x)
{
    const uint64_t upper = x >> 32u;
    return (int32_t)upper;
}

KN_INLINE int32_t features_digits_of(features_scaled x)
{
    return (int32_t)x;
}

/* The first 32 bits of a size above 0, from its highest 1 on. Sets its length in bits. */
KN_STATIC uint32_t features_leading(uint64_t size, int32_t *length)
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

KN_INLINE features_scaled features_scaled_constant(int32_t digits, int32_t exponent)
{
    return ((uint64_t)(uint32_t)exponent << 32u) | (uint32_t)digits;
}

KN_APART features_scaled features_scaled_of(int64_t whole, int32_t exponent)
{
    const uint64_t size = (whole < 0) ? (0u - (uint64_t)whole) : (uint64_t)whole;
    int32_t length;
    const uint32_t digits = features_leading(size, &length) >> 2u;
    return features_scaled_constant((whole < 0) ? -(int32_t)digits : (int32_t)digits,
        (digits == 0u) ? -10000 : ((exponent + length) - 30));
}

KN_APART features_scaled features_scaled_add(features_scaled a, features_scaled b)
{
    features_scaled large = a;
    features_scaled little = b;
    if (features_exponent_of(b) > features_exponent_of(a)) {
        large = b;
        little = a;
    }
    const int32_t exponent = features_exponent_of(large) - 30;
    const int32_t rise = features_exponent_of(little) - exponent;
    const uint32_t one = 1u;
    const uint32_t factor = (rise < 0) ? 0u : (one << (uint32_t)rise);
    const int64_t raised = (int64_t)features_digits_of(large) * 1073741824L;
    return features_scaled_of(raised + ((int64_t)features_digits_of(little) * (int32_t)factor), exponent);
}

KN_INLINE features_scaled features_scaled_sub(features_scaled a, features_scaled b)
{
    return features_scaled_add(a, features_scaled_constant(-features_digits_of(b), features_exponent_of(b)));
}

KN_APART features_scaled features_scaled_mul(features_scaled a, features_scaled b)
{
    const int64_t product = (int64_t)features_digits_of(a) * features_digits_of(b);
    /* This has 30 bits or one more, so nothing need search for the first. */
    const uint64_t leading = ((product < 0) ? (0u - (uint64_t)product) : (uint64_t)product) >> 29u;
    const uint32_t extra = (uint32_t)leading >> 30u;
    const uint32_t digits = (uint32_t)leading >> extra;
    const int32_t exponent = features_exponent_of(a) + features_exponent_of(b) + (int32_t)extra + 29;
    return features_scaled_constant((product < 0) ? -(int32_t)digits : (int32_t)digits, (digits == 0u) ? -10000 : exponent);
}

/* value / 2^shift, rounded down, in a form that compilers know for one shift. */
KN_INLINE int32_t features_down(int32_t value, uint32_t shift)
{
#ifdef __GNUC__ /* which promises to keep the sign */
    return value >> shift;
#else
    const int64_t wide = value;
    const uint64_t shifted = (uint64_t)wide >> shift;
    return (int32_t)shifted;
#endif
}

/* 1 / sqrt(x) for x > 0: a line through the digits, then Newton's steps with 14 binary places. */
KN_APART features_scaled features_scaled_inverse_root(features_scaled x)
{
    const uint32_t odd = (uint32_t)features_exponent_of(x) & 1u;
    const uint32_t fraction = (uint32_t)features_digits_of(x) >> (15u + odd);
    uint32_t y = 35000u - ((19900u * fraction) >> 15u);
    KN_KEEP_LOOP
    for (int step = 0; step < 3; step++) {
        y = (y * (49152u - ((((y * y) >> 14u) * fraction) >> 15u))) >> 15u;
    }
    return features_scaled_of((int32_t)y, -14 - features_down(features_exponent_of(x) + (int32_t)odd + 30, 1u));
}

/* ln(size * 2^exponent) for a size above 0, with 15 binary places. */
KN_APART int32_t features_fixed_log(uint64_t size, int32_t exponent)
{
    const int32_t ln2 = 22713;
    int32_t length;
    const uint32_t after_the_one = (features_leading(size, &length) << 1u) >> 17u;
    const int32_t fraction = (int32_t)after_the_one;
    int32_t series = 0;
    series = features_down((series + 1332) * fraction, 15u);
    series = features_down((series - 5113) * fraction, 15u);
    series = features_down((series + 10007) * fraction, 15u);
    series = features_down((series - 16279) * fraction, 15u);
    series = features_down((series + 32766) * fraction, 15u);
    return (((exponent + length) - 1) * ln2) + series;
}

KN_STATIC features_scaled features_scaled_log(features_scaled x)
{
    const uint32_t size = (uint32_t)features_digits_of(x) | 1u;
    return features_scaled_of(features_fixed_log(size, features_exponent_of(x)), -15);
}

KN_STATIC features_scaled features_scaled_larger(features_scaled a, features_scaled b)
{
    return (features_digits_of(features_scaled_sub(a, b)) > 0) ? a : b;
}

typedef struct {
    int32_t low;
    int32_t high;
    int32_t total; /* of each sample minus the first */
    int64_t spread;
} features_range;

/* A sum of up to 65,536 products that each fit 32 bits. Its two words need no carry between them. */
typedef struct {
    uint32_t wrapped; /* the sum's lower word */
    int32_t coarse; /* the sum of the products' upper halves */
} features_long_sum;

KN_INLINE void features_add_product(features_long_sum *sum, int32_t a, int32_t b)
{
    const int32_t product = a * b;
    sum->wrapped += (uint32_t)product;
    sum->coarse += features_down(product, 16u);
}

KN_INLINE int64_t features_long_value(const features_long_sum *sum)
{
    const uint32_t lower_halves = sum->wrapped - ((uint32_t)sum->coarse << 16u);
    return ((int64_t)sum->coarse * 65536) + (int64_t)lower_halves;
}

/* Returns 0 if one channel's samples lie from `least` to `most`, and their variance times the
 * square of their number is `strongest` at most. */
KN_APART int features_survey(const int16_t *x, features_range *range, int32_t least, int32_t most, int64_t strongest)
{
    const int32_t first = x[0];
    int32_t low = first;
    int32_t high = first;
    int32_t total = 0;
    features_long_sum squares = {0u, 0};
    KN_UNROLL
    for (int i = 0; i < (FEATURES_WINDOW * FEATURES_INPUTS); i += FEATURES_INPUTS) {
        const int32_t sample = x[i];
        low = (sample < low) ? sample : low;
        high = (sample > high) ? sample : high;
        total += sample;
        features_add_product(&squares, sample, sample);
    }
range->low = low;
    range->high = high;
    range->total = total - (first * FEATURES_WINDOW);
    const int64_t spread = (features_long_value(&squares) * FEATURES_WINDOW) - ((int64_t)total * total);
    range->spread = spread;
    return ((low < least) || (high > most) || (spread > strongest)) ? 1 : 0;
}

/* What one channel's samples add up to. A centred sample is the sample minus the window's mean,
 * stretched to 15 bits: (sample * stretch + bias) / 2. It counts in steps of 2^unit. */
typedef struct {
    int32_t stretch;
    int32_t bias;
    int32_t unit;
    features_scaled first;
    features_scaled drift;
    features_scaled centre;
    features_scaled low;
    features_scaled high;
    features_scaled ahead;
    features_scaled crossings;
    features_scaled cubes;
    features_scaled fourths;
    features_scaled joint;
    features_scaled lagged;
    features_scaled peak;
    features_scaled squares;
    features_scaled bands[8];
} features_channel;

/* A sample of 1 is a reading of 2^step, and the sums are of readings times 2^gain. */
KN_APART void features_place(const int16_t *x, const features_range *range, features_channel *c, int32_t step, int32_t gain)
{
    const int32_t width = range->high - range->low;
    const int32_t above = range->total + ((x[0] - range->low) * FEATURES_WINDOW);
    const uint32_t count = 16u;
    const uint32_t size = (uint32_t)width | 1u;
    int32_t length;
    (void)features_leading(size, &length);
    const uint32_t full_scale = 0x10000u;
    const uint32_t stretch = full_scale >> (uint32_t)length;
    const uint32_t mean = (((uint32_t)above * stretch) >> 1u) / count;
    c->stretch = (int32_t)stretch;
    c->bias = -(range->low * c->stretch) - (2 * (int32_t)mean);
    c->unit = (step + gain + length) - 15;
    c->first = features_scaled_of(x[0], step);
    c->drift = features_scaled_mul(features_scaled_of(range->total, step), features_scaled_constant(536870912, -33));
    c->centre = features_scaled_add(c->first, c->drift);
    c->low = features_scaled_of(range->low, step);
    c->high = features_scaled_of(range->high, step);
}

KN_INLINE int32_t features_centred(int32_t sample, int32_t stretch, int32_t bias)
{
    return features_down((sample * stretch) + bias, 1u);
}

/* One pass over the centred samples. */
KN_APART void features_measure1(const int16_t *x, features_channel *c)
{
    const int32_t stretch = c->stretch;
    const int32_t bias = c->bias;
    features_long_sum running_squares = {0u, 0};
    features_long_sum running_cubes = {0u, 0};
    features_long_sum running_fourths = {0u, 0};
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_WINDOW; i++) {
        const int32_t centred = features_centred(x[i * FEATURES_INPUTS], stretch, bias);
        const int32_t rough = features_down(centred * centred, 15u);
        features_add_product(&running_squares, centred, centred);
        features_add_product(&running_cubes, rough, centred);
        features_add_product(&running_fourths, rough, rough);
    }
    const int64_t squares = features_long_value(&running_squares);
    const int64_t cubes = features_long_value(&running_cubes);
    const int64_t fourths = features_long_value(&running_fourths);
    c->squares = features_scaled_of(squares, 2 * c->unit);
    c->cubes = features_scaled_of(cubes, (3 * c->unit) + 15);
    c->fourths = features_scaled_of(fourths, (4 * c->unit) + 30);
}

/* Sample i of 16, under Hann's window, and low enough that the FFT cannot overflow. */
KN_INLINE int32_t features_tapered(int32_t centred, int i)
{
    static const int16_t taper[] KN_IN_FLASH = {
        315, 2761, 7281, 13187, 19580, 25486, 30006, 32452, 32452, 30006, 25486, 19580, 13187, 7281,
        2761, 315,
    };
    return features_down(centred * KN_READ_16(taper[i]), 6u);
}

/* One pass over the centred samples. Leaves them in z, tapered. */
KN_APART void features_measure2(const int16_t *x, features_channel *c, int32_t *z)
{
    const int32_t stretch = c->stretch;
    const int32_t bias = c->bias;
    features_long_sum running_lagged = {0u, 0};
    int32_t previous = 0;
    uint32_t crossings = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_WINDOW; i++) {
        const int32_t centred = features_centred(x[i * FEATURES_INPUTS], stretch, bias);
        features_add_product(&running_lagged, centred, previous);
        crossings += ((uint32_t)previous ^ (uint32_t)centred) >> 31u;
        z[i] = features_tapered(centred, i);
        previous = centred;
    }
    const int64_t lagged = features_long_value(&running_lagged);
    c->lagged = features_scaled_of(lagged, 2 * c->unit);
    int32_t count = (int32_t)crossings;
    if (features_centred(x[0], c->stretch, c->bias) < 0) {
        count--; /* the step from 0 to the first sample is no crossing */
    }
    c->crossings = features_scaled_of(count, 0);
}

/* One pass over the centred samples, and those of a partner channel. */
KN_APART void features_measure3(const int16_t *x, features_channel *c, const int16_t *partner, const features_channel *p)
{
    const int32_t stretch = c->stretch;
    const int32_t bias = c->bias;
    features_long_sum running_joint = {0u, 0};
    features_long_sum running_ahead = {0u, 0};
    int32_t previous = 0;
    int32_t previous_other = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_WINDOW; i++) {
        const int32_t centred = features_centred(x[i * FEATURES_INPUTS], stretch, bias);
        const int32_t other = features_centred(partner[i * FEATURES_INPUTS], p->stretch, p->bias);
        features_add_product(&running_joint, centred, other);
        features_add_product(&running_ahead, centred, previous_other);
        features_add_product(&running_ahead, -previous, other);
        previous_other = other;
        previous = centred;
    }
    const int64_t joint = features_long_value(&running_joint);
    const int64_t ahead = features_long_value(&running_ahead);
    c->joint = features_scaled_of(joint, c->unit + p->unit);
    c->ahead = features_scaled_of(ahead, c->unit + p->unit);
}

/* Of so many steps of a circle of 16, up to a quarter of it. */
KN_INLINE int32_t features_sine(int steps)
{
    static const int16_t sines[] KN_IN_FLASH = {
        0, 6270, 11585, 15137, 16384,
    };
    return KN_READ_16(sines[steps]);
}

/* value * sine / 2^14, rounded down. The FFT keeps each value under 2^29. */
KN_INLINE int32_t features_turn(int32_t value, int32_t sine)
{
#if defined(__AVR__) || (defined(__thumb__) && !defined(__thumb2__)) /* no 64-bit product */
    const uint32_t low = (uint32_t)value & 0x3FFFu;
    return (features_down(value, 14u) * sine) + features_down((int32_t)low * sine, 14u);
#else
    const int32_t raised = value * 4;
    const int32_t fraction = sine * 65536;
    const int64_t product = (int64_t)raised * fraction;
    const uint64_t upper = (uint64_t)product >> 32u;
    return (int32_t)upper;
#endif
}

/* In each block, two points become their sum, and their difference turned clockwise. */
KN_INLINE void features_butterflies(int32_t *z, int first, int apart, int32_t cosine, int32_t sine)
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
        b[0] = features_turn(re, cosine) + features_turn(im, sine);
        b[1] = features_turn(im, cosine) - features_turn(re, sine);
        at += 2 * apart;
    } while (at < 16);
}

/* A complex FFT of 8 points, in place. It leaves each frequency at its bits, reversed. */
KN_OPAQUE void features_fft(int32_t *z)
{
    int stride = 2; /* steps of the circle from one butterfly to the next */
    KN_KEEP_LOOP
    for (int apart = 8; apart >= 8; apart /= 2) {
        int steps = 0;
        KN_KEEP_LOOP
        for (int first = 0; first < (apart / 2); first += 2) {
            const int32_t cosine = features_sine(4 - steps);
            const int32_t sine = features_sine(steps);
            features_butterflies(z, first, apart, cosine, sine);
            features_butterflies(z, first + (apart / 2), apart, -sine, cosine);
            steps += stride;
        }
        stride *= 2;
    }
    /* The last two passes turn by nothing, or by a quarter of the circle. */
    KN_KEEP_LOOP
    for (int at = 0; at < 16; at += 8) {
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
static __attribute__((noinline, unused)) int64_t features_power_of(int32_t value)
{
    const uint32_t low = (uint16_t)value;
    const int32_t high = value >> 16;
    const int32_t middle = (high * (int32_t)low) + (int32_t)((low * low) >> 17);
    const uint32_t upper = (uint32_t)((high * high) + (middle >> 15));
    return (int64_t)(((uint64_t)upper << 32) | ((uint32_t)value * (uint32_t)value));
}
#else
KN_INLINE int64_t features_power_of(int32_t value)
{
    return (int64_t)value * value;
}
#endif

/* The real signal's powers at the frequencies k and 8 - k, from the FFT's values there. */
KN_INLINE void features_powers(const int32_t *z, int k, int64_t *rising, int64_t *falling)
{
    /* Where the FFT leaves k and its mirror, and the cosine and sine that untangle them. */
    static const int16_t mirrors[][4] KN_IN_FLASH = {
 {0, 0, 16384, 0}, {8, 14, 15137, 6270}, {4, 6, 11585, 11585},
 {12, 10, 6270, 15137}, {2, 2, 0, 16384},
    };
    const int32_t *const low = &z[KN_READ_16(mirrors[k][0])];
    const int32_t *const high = &z[KN_READ_16(mirrors[k][1])];
    const int32_t cosine = KN_READ_16(mirrors[k][2]);
    const int32_t sine = KN_READ_16(mirrors[k][3]);
    const int32_t re = low[1] + high[1];
    const int32_t im = high[0] - low[0];
    const int32_t odd_re = features_turn(re, cosine) + features_turn(im, sine);
    const int32_t odd_im = features_turn(im, cosine) - features_turn(re, sine);
    const int32_t even_re = low[0] + high[0];
    const int32_t even_im = low[1] - high[1];
    *rising = features_power_of(even_re + odd_re) + features_power_of(even_im + odd_im);
    *falling = features_power_of(even_re - odd_re) + features_power_of(even_im - odd_im);
}

KN_INLINE features_scaled features_band(int64_t power, const features_channel *c)
{
    return features_scaled_mul(features_scaled_of(power, 2 * c->unit), features_scaled_constant(715869720, -55));
}

/* The power of each frequency from 0 to 8, summed in bands from both ends. z is used up. */
KN_APART void features_band_powers(int32_t *z, features_channel *c)
{
    int64_t largest = -1;
    volatile int peak = 0; /* so that a branch skips its rare changes */
    int k = 0;
    features_fft(z);
    KN_KEEP_LOOP
    for (int band = 0; band < 4; band++) {
        /* The last two bands end at the middle frequency, which is its own mirror. */
        const int last = 3;
        const int end = (band == last) ? 5 : (k + 1);
        int64_t rising;
        int64_t falling;
        int64_t lower = 0;
        int64_t upper = 0;
        KN_KEEP_LOOP
        do {
            features_powers(z, k, &rising, &falling);
            lower += rising;
            upper += falling;
            if (rising > largest) {
                largest = rising;
                peak = k;
            }
            if (falling > largest) {
                largest = falling;
                peak = 8 - k;
            }
            k++;
        } while (k != end);
        lower -= (band == last) ? rising : 0;
        c->bands[band] = features_band(lower, c);
        c->bands[7 - band] = features_band(upper, c);
    }
    c->peak = features_scaled_of(peak, 0);
}

/* The nearest integer from low to high. */
KN_APART int32_t features_scaled_whole(features_scaled x, int32_t low, int32_t high)
{
    const int32_t shift = (features_exponent_of(x) < -31) ? 31 : -features_exponent_of(x);
    const int32_t digits = (features_digits_of(x) < 0) ? -features_digits_of(x) : features_digits_of(x);
    const uint32_t size = (shift < 0) ? 0x7FFFFFFFu : (((((uint32_t)digits << 1u) >> (uint32_t)shift) + 1u) >> 1u);
    const int32_t nearest = (features_digits_of(x) < 0) ? -(int32_t)size : (int32_t)size;
    return (nearest < low) ? low : ((nearest > high) ? high : nearest);
}

/* Each feature is held near the range that training saw. Returns 0, or 1 if the window is refused. */
KN_APART int features_features(const int16_t *x, int32_t *features)
{
    features_range ranges[FEATURES_INPUTS];
    int refused;
    refused = features_survey(&x[0], &ranges[0], -30452L, 30472L, 8838242368LL); /* x */
    if (refused == 0) {
        refused = features_survey(&x[1], &ranges[1], -30968L, 30998L, 9393538112LL); /* y */
    }
    if (refused == 0) {
        /* Every channel is far stiller than in any window of training. */
        if ((ranges[0].spread < 97368184LL) &&
            (ranges[1].spread < 82272536LL)) {
            refused = 1;
        }
    }
    if (refused == 0) {
        features_channel sums[FEATURES_INPUTS];
        int32_t z[16];
        features_place(&x[0], &ranges[0], &sums[0], -12, 0);
        features_place(&x[1], &ranges[1], &sums[1], -12, 0);
        features_measure1(&x[0], &sums[0]);
        features_measure2(&x[0], &sums[0], z);
        features_measure3(&x[0], &sums[0], &x[1], &sums[1]);
        features_band_powers(z, &sums[0]);
        features_measure1(&x[1], &sums[1]);
        features_measure2(&x[1], &sums[1], z);
        features_band_powers(z, &sums[1]);
        /* x mean */
        features[42] = features_scaled_whole(
            features_scaled_mul(features_scaled_add(features_scaled_sub(sums[0].first, features_scaled_constant(681754432, -38)), sums[0].drift), features_scaled_constant(655360000, -16)),
            -2147483647L, 2147483647L);
        features[0] = (features[42] < -16272L) ? -16272L : ((features[42] > 15165L) ? 15165L : features[42]);
        /* x minimum */
        features[1] = features_scaled_whole(
            features_scaled_mul(features_scaled_sub(sums[0].low, features_scaled_constant(681754432, -38)), features_scaled_constant(655360000, -16)),
            -29300L, 11640L);
        /* x maximum */
        features[2] = features_scaled_whole(
            features_scaled_mul(features_scaled_sub(sums[0].high, features_scaled_constant(681754432, -38)), features_scaled_constant(655360000, -16)),
            -12465L, 27895L);
        /* x deviation */
        const features_scaled per_sample = features_scaled_constant(536870912, -33);
        const features_scaled channel0_noise_floor = features_scaled_constant(783638976, -59);
        const features_scaled channel0_variance = features_scaled_add(features_scaled_mul(sums[0].squares, per_sample), channel0_noise_floor);
        const features_scaled channel0_scale = features_scaled_inverse_root(channel0_variance);
        features[3] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(channel0_variance, channel0_scale), features_scaled_constant(819200000, -13)),
            -9184L, 130573L);
        /* x log variance */
        features[4] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(channel0_variance), features_scaled_constant(655360000, -16)),
            -40249L, 12226L);
        /* x RMS */
        const features_scaled channel0_mean = sums[0].centre;
        const features_scaled channel0_mean_square = features_scaled_add(features_scaled_mul(channel0_mean, channel0_mean), channel0_variance);
        features[5] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(channel0_mean_square, features_scaled_inverse_root(channel0_mean_square)), features_scaled_constant(819200000, -13)),
            35514L, 116062L);
        /* x crest factor */
        features[6] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(features_scaled_larger(features_scaled_sub(sums[0].high, sums[0].centre), features_scaled_sub(sums[0].centre, sums[0].low)), channel0_scale), features_scaled_constant(655360000, -16)),
            4458L, 40015L);
        /* x skewness */
        features[7] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[0].cubes, per_sample), channel0_scale), channel0_scale), channel0_scale), features_scaled_constant(655360000, -16)),
            -27014L, 30597L);
        /* x kurtosis */
        const features_scaled channel0_inverse_variance = features_scaled_mul(channel0_scale, channel0_scale);
        features[8] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[0].fourths, per_sample), channel0_inverse_variance), channel0_inverse_variance), features_scaled_constant(536870912, -29))), features_scaled_constant(655360000, -16)),
            2450L, 25813L);
        /* x zero crossings */
        features[9] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(sums[0].crossings, per_sample), features_scaled_constant(819200000, -13)),
            -21875L, 90625L);
        /* x autocorrelation */
        const features_scaled channel0_autocorrelation = features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[0].lagged, per_sample), channel0_scale), channel0_scale);
        features[10] = features_scaled_whole(
            features_scaled_mul(channel0_autocorrelation, features_scaled_constant(819200000, -13)),
            -61356L, 135955L);
        /* x peak frequency */
        const features_scaled per_bin = features_scaled_constant(536870912, -33);
        features[11] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(sums[0].peak, per_bin), features_scaled_constant(819200000, -13)),
            -25000L, 75000L);
        /* x band 1 */
        features[12] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[0], channel0_noise_floor)), features_scaled_constant(1048576000, -20)),
            -25856L, 7208L);
        /* x band 2 */
        features[13] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[1], channel0_noise_floor)), features_scaled_constant(655360000, -16)),
            -143343L, 40118L);
        /* x band 3 */
        features[14] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[2], channel0_noise_floor)), features_scaled_constant(1048576000, -20)),
            -16260L, 4465L);
        /* x band 4 */
        features[15] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[3], channel0_noise_floor)), features_scaled_constant(655360000, -16)),
            -151258L, 41111L);
        /* x band 5 */
        features[16] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[4], channel0_noise_floor)), features_scaled_constant(655360000, -16)),
            -116838L, 30328L);
        /* x band 6 */
        features[17] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[5], channel0_noise_floor)), features_scaled_constant(655360000, -16)),
            -170496L, 26438L);
        /* x band 7 */
        features[18] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[6], channel0_noise_floor)), features_scaled_constant(1048576000, -20)),
            -17941L, 2868L);
        /* x band 8 */
        features[19] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[0].bands[7], channel0_noise_floor)), features_scaled_constant(1048576000, -20)),
            -29302L, 7011L);
        /* x correlation with y */
        const features_scaled channel1_noise_floor = features_scaled_constant(799875328, -59);
        const features_scaled channel1_variance = features_scaled_add(features_scaled_mul(sums[1].squares, per_sample), channel1_noise_floor);
        const features_scaled channel1_scale = features_scaled_inverse_root(channel1_variance);
        features[20] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[0].joint, per_sample), channel0_scale), channel1_scale), features_scaled_constant(655360000, -16)),
            -18084L, 18152L);
        /* x lead over y */
        const features_scaled channel1_autocorrelation = features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[1].lagged, per_sample), channel1_scale), channel1_scale);
        const features_scaled above_one = features_scaled_constant(547608320, -29);
        features[21] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[0].ahead, per_sample), channel0_scale), channel1_scale), features_scaled_inverse_root(features_scaled_sub(above_one, features_scaled_mul(channel0_autocorrelation, channel1_autocorrelation)))), features_scaled_constant(655360000, -16)),
            -20114L, 19546L);
        /* y mean */
        features[22] = features_scaled_whole(
            features_scaled_mul(features_scaled_add(features_scaled_sub(sums[1].first, features_scaled_constant(1009460544, -38)), sums[1].drift), features_scaled_constant(655360000, -16)),
            -21492L, 20965L);
        /* y minimum */
        features[23] = features_scaled_whole(
            features_scaled_mul(features_scaled_sub(sums[1].low, features_scaled_constant(1009460544, -38)), features_scaled_constant(655360000, -16)),
            -32487L, 18393L);
        /* y maximum */
        features[24] = features_scaled_whole(
            features_scaled_mul(features_scaled_sub(sums[1].high, features_scaled_constant(1009460544, -38)), features_scaled_constant(655360000, -16)),
            -18532L, 29488L);
        /* y deviation */
        features[25] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(channel1_variance, channel1_scale), features_scaled_constant(819200000, -13)),
            -22529L, 138966L);
        /* y log variance */
        features[26] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(channel1_variance), features_scaled_constant(655360000, -16)),
            -51562L, 16809L);
        /* y RMS */
        const features_scaled channel1_mean = sums[1].centre;
        const features_scaled channel1_mean_square = features_scaled_add(features_scaled_mul(channel1_mean, channel1_mean), channel1_variance);
        features[27] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(channel1_mean_square, features_scaled_inverse_root(channel1_mean_square)), features_scaled_constant(819200000, -13)),
            -517L, 152170L);
        /* y crest factor */
        features[28] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(features_scaled_larger(features_scaled_sub(sums[1].high, sums[1].centre), features_scaled_sub(sums[1].centre, sums[1].low)), channel1_scale), features_scaled_constant(655360000, -16)),
            3777L, 40286L);
        /* y skewness */
        features[29] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[1].cubes, per_sample), channel1_scale), channel1_scale), channel1_scale), features_scaled_constant(655360000, -16)),
            -32121L, 27704L);
        /* y kurtosis */
        const features_scaled channel1_inverse_variance = features_scaled_mul(channel1_scale, channel1_scale);
        features[30] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(features_scaled_mul(features_scaled_mul(features_scaled_mul(sums[1].fourths, per_sample), channel1_inverse_variance), channel1_inverse_variance), features_scaled_constant(536870912, -29))), features_scaled_constant(655360000, -16)),
            2346L, 25860L);
        /* y zero crossings */
        features[31] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(sums[1].crossings, per_sample), features_scaled_constant(819200000, -13)),
            -31250L, 118750L);
        /* y autocorrelation */
        features[32] = features_scaled_whole(
            features_scaled_mul(channel1_autocorrelation, features_scaled_constant(655360000, -16)),
            -13024L, 16090L);
        /* y peak frequency */
        features[33] = features_scaled_whole(
            features_scaled_mul(features_scaled_mul(sums[1].peak, per_bin), features_scaled_constant(819200000, -13)),
            -25000L, 75000L);
        /* y band 1 */
        features[34] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[0], channel1_noise_floor)), features_scaled_constant(1048576000, -20)),
            -29300L, 8353L);
        /* y band 2 */
        features[35] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[1], channel1_noise_floor)), features_scaled_constant(655360000, -16)),
            -135717L, 35665L);
        /* y band 3 */
        features[36] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[2], channel1_noise_floor)), features_scaled_constant(1048576000, -20)),
            -16216L, 4601L);
        /* y band 4 */
        features[37] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[3], channel1_noise_floor)), features_scaled_constant(655360000, -16)),
            -168547L, 28348L);
        /* y band 5 */
        features[38] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[4], channel1_noise_floor)), features_scaled_constant(655360000, -16)),
            -126257L, 16295L);
        /* y band 6 */
        features[39] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[5], channel1_noise_floor)), features_scaled_constant(1048576000, -20)),
            -19989L, 3208L);
        /* y band 7 */
        features[40] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[6], channel1_noise_floor)), features_scaled_constant(655360000, -16)),
            -165679L, 20101L);
        /* y band 8 */
        features[43] = features_scaled_whole(
            features_scaled_mul(features_scaled_log(features_scaled_add(sums[1].bands[7], channel1_noise_floor)), features_scaled_constant(1048576000, -20)),
            -2147483647L, 2147483647L);
        features[41] = (features[43] < -26561L) ? -26561L : ((features[43] > 6180L) ? 6180L : features[43]);
    }
    return refused;
}

/* Fills y with the logits and returns the class, even for a strange x; or else FEATURES_UNKNOWN. */
KN_APART int features_look(const float *x, float *y, int *strangeness)
{
    int16_t activations[32];
    int32_t integers[44];
    int32_t logits[FEATURES_OUTPUTS];
    int answer = FEATURES_UNKNOWN;
    int refused = 0;
    refused = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 32L) && (refused == 0); i += FEATURES_INPUTS) {
        refused = features_to_sample(&x[i], &activations[i]);
    }
    if (refused == 0) {
        refused = features_features(activations, integers);
    }
    if (refused == 0) {
        answer = features_of_features(integers, logits);
        if (answer >= 0) {
            *strangeness = features_strangeness_int(integers, answer);
            features_to_floats(logits, y);
        }
    }
    return answer;
}

/* Fills y unless it is null. Returns the class, or FEATURES_UNKNOWN. */
KN_STATIC int features_decide(const float *x, float *y)
{
    float logits[FEATURES_OUTPUTS];
    int strangeness = 30000;
    const int answer = features_look(x, (y != NULL) ? y : logits, &strangeness);
    return (strangeness > FEATURES_FAMILIAR) ? FEATURES_UNKNOWN : answer;
}

KN_INLINE float features_from_bits(uint32_t bits)
{
    features_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return features_rounded(word.value);
}

KN_STATIC int features_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = features_from_bits(KN_NAN_BITS);
    }
    return FEATURES_UNKNOWN;
}

/* Fills y with the logits and returns the class, even for a strange x; or else FEATURES_UNKNOWN. */
KN_APART int features_look_int(const int16_t *x, int32_t *y, int *strangeness)
{
    int32_t integers[44];
    int answer = FEATURES_UNKNOWN;
    int refused = 0;
    refused = features_features(x, integers);
    if (refused == 0) {
        answer = features_of_features(integers, y);
        if (answer >= 0) {
            *strangeness = features_strangeness_int(integers, answer);
        }
    }
    return answer;
}

/* Fills y unless it is null. Returns the class, or FEATURES_UNKNOWN. */
KN_STATIC int features_decide_int(const int16_t *x, int32_t *y)
{
    int32_t logits[FEATURES_OUTPUTS];
    int strangeness = 30000;
    const int answer = features_look_int(x, (y != NULL) ? y : logits, &strangeness);
    return (strangeness > FEATURES_FAMILIAR) ? FEATURES_UNKNOWN : answer;
}

KN_STATIC void features_fill_no_reading(int32_t *y)
{
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_OUTPUTS; i++) {
        y[i] = KN_NO_READING;
    }
}

KN_INLINE float features_add(float a, float b)
{
    return features_rounded(a + b);
}

KN_INLINE float features_sub(float a, float b)
{
    return features_rounded(a - b);
}

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float features_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = features_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = features_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)features_add(features_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = features_add(features_sub(features_mul(whole, ln2_high), size), features_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = features_add(features_mul(series, r), 8.33333377e-03f);
        series = features_add(features_mul(series, r), 4.16666679e-02f);
        series = features_add(features_mul(series, r), 1.66666672e-01f);
        series = features_add(features_mul(series, r), 5.00000000e-01f);
        series = features_add(features_mul(series, r), 1.00000000e+00f);
        series = features_add(features_mul(series, r), 1.00000000e+00f);
        result = features_from_bits(features_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float features_reciprocal(float x)
{
    return features_rounded(features_rounded(1.0f) / x);
}

/* Turns the logits in p into probabilities, unless there is no best class. */
KN_INLINE int features_softmax(float *p, int best)
{
    int status = 0;
    if (best < 0) {
        status = features_fill_unknown(p, FEATURES_CLASSES);
    } else {
        const float largest = p[best];
        float total = 0.0f;
        KN_KEEP_LOOP
        for (int i = 0; i < FEATURES_CLASSES; i++) {
            p[i] = features_decay(features_sub(p[i], largest));
            total = features_add(total, p[i]);
        }
        const float share = features_reciprocal(total);
        KN_KEEP_LOOP
        for (int i = 0; i < FEATURES_CLASSES; i++) {
            p[i] = features_mul(p[i], share);
        }
    }
    return status;
}

KN_INLINE int features_refuses_sample(const int16_t *x)
{
    int refused = 0;
    /* x, from -7.43457 to 7.439453 */
    if ((x[0] < -30452) || (x[0] > 30472)) {
        refused = 1;
    }
    /* y, from -7.560547 to 7.567871 */
    if ((x[1] < -30968) || (x[1] > 30998)) {
        refused = 1;
    }
    return refused;
}

KN_STATIC int features_has_bad_reading(const float *x)
{
    int bad = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 32L) && (bad == 0); i += FEATURES_INPUTS) {
        int16_t sample[FEATURES_INPUTS];
        bad = features_to_sample(&x[i], sample);
        bad += features_refuses_sample(sample);
    }
    return bad;
}

KN_STATIC int features_has_bad_reading_int(const int16_t *x)
{
    int bad = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 32L) && (bad == 0); i += FEATURES_INPUTS) {
        bad = features_refuses_sample(&x[i]);
    }
    return bad;
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t features_odds(int32_t logit, int32_t largest)
{
    const int32_t gap = features_to_steps_int(largest, logit, 119754u, 1u, 4481u);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* The probability of the best class, in percent. */
KN_STATIC int features_confidence(const int32_t *logits, int best)
{
    const int32_t largest = logits[best];
    uint32_t total = 0u;
    uint32_t percent = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < FEATURES_OUTPUTS; i++) {
        total += features_odds(logits[i], largest);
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
KN_STATIC void features_debounce(features_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : FEATURES_UNKNOWN;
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
        s->state = FEATURES_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != FEATURES_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        s->event = (int16_t)vote;
        s->event_confidence = s->confidence;
        s->resting = s->rest;
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int features_settle(features_stream *s, int best, int strangeness)
{
    int answer = FEATURES_UNKNOWN;
    s->strangeness = 30000;
    s->confidence = 0;
    if (best >= 0) {
        const int confidence = features_confidence(s->logits, best);
        s->strangeness = (int16_t)strangeness;
        if (strangeness <= FEATURES_FAMILIAR) {
            s->confidence = (int16_t)confidence;
            answer = best;
        }
    } else {
        features_fill_no_reading(s->logits);
    }
    features_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t features_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int features_differ(const int32_t *values, const uint32_t *expected, int count)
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

int features_forward(const float *x, float *y)
{
    int status = 0;
    if (features_decide(x, y) < 0) {
        status = features_fill_unknown(y, FEATURES_OUTPUTS);
    }
    return status;
}

int features_forward_int(const int16_t *x, int32_t *y)
{
    int status = 0;
    if (features_decide_int(x, y) < 0) {
        features_fill_no_reading(y);
        status = FEATURES_UNKNOWN;
    }
    return status;
}

int features_classify(const float *x)
{
    return features_decide(x, NULL);
}

int features_classify_int(const int16_t *x)
{
    return features_decide_int(x, NULL);
}

int features_probabilities(const float *x, float *p)
{
    return features_softmax(p, features_decide(x, p));
}

int features_examine(const float *x, float *y)
{
    int strangeness = 30000;
    if (features_look(x, y, &strangeness) < 0) {
        (void)features_fill_unknown(y, FEATURES_OUTPUTS);
        if (features_has_bad_reading(x) != 0) {
            strangeness = FEATURES_BROKEN;
        }
    }
    return strangeness;
}

int features_examine_int(const int16_t *x, int32_t *y)
{
    int strangeness = 30000;
    if (features_look_int(x, y, &strangeness) < 0) {
        features_fill_no_reading(y);
        if (features_has_bad_reading_int(x) != 0) {
            strangeness = FEATURES_BROKEN;
        }
    }
    return strangeness;
}

const char *features_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case FEATURES_CLASS_A:
        label = "a";
        break;
    case FEATURES_CLASS_B:
        label = "b";
        break;
    case FEATURES_CLASS_C:
        label = "c";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void features_stream_init(features_stream *s)
{
    s->count = 0;
    s->unreadable = 0;
    s->strangeness = 30000;
    s->confidence = 0;
    s->event = FEATURES_WAIT;
    s->event_confidence = 0;
    s->state = FEATURES_UNKNOWN;
    s->vote = FEATURES_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = FEATURES_DEBOUNCE_AGREE;
    s->sure = FEATURES_DEBOUNCE_SURE;
    s->release = FEATURES_DEBOUNCE_RELEASE;
    s->rest = FEATURES_DEBOUNCE_REST;
}

int features_stream_push_int(features_stream *s, const int16_t *sample)
{
    const int channels = FEATURES_INPUTS;
    volatile int16_t *const window = s->window; /* which keeps memmove out */
    int answer = FEATURES_WAIT;
    if (s->unreadable > 0) {
        s->unreadable--;
    }
    if (s->count == FEATURES_WINDOW) {
        const int hop = FEATURES_HOP;
        KN_KEEP_LOOP
        for (int i = 0; i < ((FEATURES_WINDOW - hop) * channels); i++) {
            window[i] = s->window[i + (hop * channels)];
        }
        s->count = FEATURES_WINDOW - FEATURES_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < channels; i++) {
            window[(s->count * channels) + i] = sample[i];
        }
    }
    s->count++;
    if (s->count >= FEATURES_WINDOW) {
        int strangeness = 0;
        answer = features_look_int(s->window, s->logits, &strangeness);
        if (s->unreadable > 0) {
            answer = FEATURES_UNKNOWN;
        }
        answer = features_settle(s, answer, strangeness);
    }
    return answer;
}

void features_stream_set_debounce(features_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = features_within_int(agree, 1, 30000);
    s->sure = features_within_int(sure, 0, 100);
    s->release = features_within_int(release, 1, 30000);
    s->rest = features_within_int(rest, 0, 30000);
}

int features_stream_event(features_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = FEATURES_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int features_stream_state(const features_stream *s)
{
    return s->state;
}

int features_stream_outputs_int(const features_stream *s, int32_t *y)
{
    int status = 0;
    if ((s->strangeness >= 0) && (s->strangeness <= FEATURES_FAMILIAR)) {
        volatile int32_t *const outputs = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < FEATURES_OUTPUTS; i++) {
            outputs[i] = s->logits[i];
        }
    } else {
        features_fill_no_reading(y);
        status = FEATURES_UNKNOWN;
    }
    return status;
}

int features_stream_outputs(const features_stream *s, float *y)
{
    int status = 0;
    if ((s->strangeness >= 0) && (s->strangeness <= FEATURES_FAMILIAR)) {
        features_to_floats(s->logits, y);
    } else {
        status = features_fill_unknown(y, FEATURES_OUTPUTS);
    }
    return status;
}

int features_stream_probabilities(const features_stream *s, float *p)
{
    int best = FEATURES_UNKNOWN;
    if ((s->strangeness >= 0) && (s->strangeness <= FEATURES_FAMILIAR)) {
        features_to_floats(s->logits, p);
        best = features_pick(s->logits);
    }
    return features_softmax(p, best);
}

int features_stream_strangeness(const features_stream *s)
{
    int strangeness = s->strangeness;
    if ((strangeness == 30000) && (s->count == FEATURES_WINDOW)) {
        if ((s->unreadable > 0) || (features_has_bad_reading_int(s->window) != 0)) {
            strangeness = FEATURES_BROKEN;
        }
    }
    return strangeness;
}

int features_stream_push_block_int(features_stream *s, const int16_t *samples, int count, int *taken)
{
    int answer = FEATURES_WAIT;
    int done = 0;
    while ((done < count) && (answer == FEATURES_WAIT)) {
        answer = features_stream_push_int(s, &samples[done * FEATURES_INPUTS]);
        done++;
    }
    *taken = done;
    return answer;
}

int features_stream_push(features_stream *s, const float *sample)
{
    int16_t whole[FEATURES_INPUTS];
    if (features_to_sample(sample, whole) != 0) {
        s->unreadable = FEATURES_WINDOW + 1;
    }
    return features_stream_push_int(s, whole);
}

/* Streams made-up samples. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int features_self_test(void)
{
    /* Each channel's lowest sample and its width. */
    static const int32_t ranges[FEATURES_INPUTS][2] KN_IN_FLASH = {
        {-5536, 10576},
        {-5904, 10903},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][5] KN_IN_FLASH = {
        {
            0xFFFF6C07u, 0xFFFEAD79u, 0x00013285u, 0x00000003u, 0x00038842u,
        },
        {
            0xFFFFB92Du, 0xFFFF4D6Fu, 0x0000AE64u, 0x00000003u, 0x00035A65u,
        },
        {
            0x0000FD05u, 0xFFFFC374u, 0xFFFFD37Fu, 0x00000001u, 0x00021A73u,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x00000516u, 0xFFFFDB48u, 0x0000230Du, 0x00015725u, 0xFFFFC43Bu, 0x00010099u, 0x000047D6u,
        0x00000D18u, 0x00002328u, 0x0000C8F1u, 0x0000FE6Bu, 0x0000C2B5u, 0xFFFFD834u, 0xFFFEB37Bu,
        0xFFFFD70Fu, 0xFFFEBE6Du, 0xFFFF772Du, 0xFFFE83CBu, 0xFFFFD2B8u, 0xFFFFC026u, 0x000003E2u,
        0xFFFFE21Cu, 0x00002375u, 0x000014EDu, 0xFFFFFFF2u, 0x00013F32u, 0xFFFFC25Fu, 0x000133B9u,
        0x00006912u, 0xFFFFD7E5u, 0x00004ADEu, 0x0001165Cu, 0xFFFFEBC6u, 0x0000575Du, 0xFFFFB90Eu,
        0xFFFFDA98u, 0xFFFFD896u, 0xFFFED784u, 0xFFFEA64Au, 0xFFFFEF47u, 0xFFFF7A4Du, 0xFFFFC5C6u,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0x00031BC0u, 0xFFFD77ECu, 0xFFFED221u,
    };
    features_stream stream;
    int16_t sample[FEATURES_INPUTS];
    int32_t features[44];
    int32_t y[3];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = FEATURES_WINDOW;
    int probe = 1;
    int failed = 0;
    features_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < FEATURES_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            const uint32_t above = (state * (uint32_t)KN_READ_32(ranges[i][1])) >> 16u;
            const int32_t reading = KN_READ_32(ranges[i][0]) + (int32_t)above;
            sample[i] = (int16_t)reading;
        }
        const int answer = features_stream_push_int(&stream, sample);
        if ((answer == FEATURES_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[FEATURES_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.strangeness + (uint32_t)stream.confidence;
            if (features_features(stream.window, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 42; i++) {
                    sum += (uint32_t)(features[i]);
                }
            }
            if ((features_differ(stream.logits, words, FEATURES_OUTPUTS) != 0) || (sum != KN_READ_U32(words[4]))) {
                failed = probe;
            }
            probe++;
            due = FEATURES_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 42; i++) {
            features[i] = (int32_t)(KN_READ_U32(row[i]));
        }
        if ((features_of_features(features, y) < 0) || (features_differ(y, outputs, 3) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
