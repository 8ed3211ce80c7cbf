/* sound.c: written by kilonet 0.1.0, model de589780, optimized for speed, with no assembly.
 *
 * A 8-3 int8 network on windows, behind convolutions, that predicts y.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "sound.h"

#include <stddef.h>
#include <stdint.h>

#if SOUND_MODEL_HASH != 0xde589780UL
#error "sound.h belongs to another model. Copy sound.c and sound.h together."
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
} sound_input_step;

/* The sums of four neurons, two inputs at a time. */
KN_STATIC void sound_tile8(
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

/* Guards the readings and fills `sums` from the last layer. Returns 0 if it did. */
static int sound_sums(const int32_t *x, int32_t *sums)
{
    /* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
     * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
     * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
    static const struct {
        sound_input_step steps[8];
        struct {
            int32_t biases[4];
            int8_t weights[32];
        } layer1[1];
    } sound_table KN_IN_FLASH = {
        {
            {-109756, 225278u, 6671u}, /* filter 1 mean: -109756 to 115522, for readings of about -1.097557 to 1.155224 */
            {-138811, 297433u, 6239u}, /* filter 2 mean: -138811 to 158622, for readings of about -1.388108 to 1.586221 */
            {-122942, 272469u, 5254u}, /* filter 3 mean: -122942 to 149527, for readings of about -1.229416 to 1.495271 */
            {-142614, 316904u, 3186u}, /* filter 4 mean: -142614 to 174290, for readings of about -1.426135 to 1.7429 */
            {-22632, 47632u, 45084u}, /* filter 1 maximum: -22632 to 25000, for readings of about -2.263231 to 2.5 */
            {-20397, 45397u, 46479u}, /* filter 2 maximum: -20397 to 25000, for readings of about -2.039691 to 2.5 */
            {-19654, 44654u, 46479u}, /* filter 3 maximum: -19654 to 25000, for readings of about -1.965422 to 2.5 */
            {-17430, 42430u, 41705u}, /* filter 4 maximum: -17430 to 25000, for readings of about -1.742979 to 2.5 */
        },
        /* Layer 1: 8 to 3. */
        {
            { {-2238662, -7139655, -1857856, 0}, {
                17, 121, -30, 72, -60, 0, -127, 0, 110, -106, 47, 121, 77, 0, 87, 0, 31, 121, 109, 121, 1,
                0, -28, 0, -40, 1, -34, 121, 127, 0, 127, 0,
            } },
        },
    };
    int16_t activations[8];
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(sound_table.steps[i].low);
        if (above > KN_READ_U32(sound_table.steps[i].width)) {
            refused = 1;
            break;
        }
        const uint32_t scaled = (above * KN_READ_U32(sound_table.steps[i].gain)) >> 16u;
        activations[i] = (int16_t)scaled;
    }
    if (refused == 0) {
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            sound_tile8(sound_table.layer1[tile].biases, sound_table.layer1[tile].weights,
                activations, 4, &sums[4 * tile]);
        }
    }
    return refused;
}

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} sound_word;

KN_INLINE uint32_t sound_bits(float value)
{
    volatile sound_word word;
    word.value = value;
    return word.bits;
}

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t sound_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = sound_bits(value);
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

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float sound_rounded(float value)
{
    volatile float hidden = value;
    return hidden;
}

KN_INLINE float sound_mul(float a, float b)
{
    return sound_rounded(a * b);
}

/* One sample's readings as 16-bit integers. Returns 1 if one does not fit, as NaN does not. */
KN_STATIC int sound_to_sample(const float *x, int16_t *sample)
{
    /* A channel that is never read has the scale 0. */
    static const float scales[] KN_IN_FLASH = {
        1.00000000e+00f,
    };
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < SOUND_INPUTS; i++) {
        const float scale = KN_READ_FLOAT(scales[i]);
        int32_t reading = 0;
        if (sound_bits(scale) != 0u) {
            reading = sound_nearest(sound_mul(x[i], scale));
        }
        if ((reading < -32768L) || (reading > 32767L)) {
            refused = 1;
            reading = 0;
        }
        sample[i] = (int16_t)reading;
    }
    return refused;
}

typedef struct sound_arena {
    union {
        int8_t int8[384];
    } memory;
} sound_arena;

/* The sums of four channels, whose weights lie side by side. */
KN_OPAQUE void sound_dot_int8(const int8_t *x, const int8_t *weights, int count, int32_t *sums)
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

/* a * b / 2^31, with halves rounded up. */
KN_INLINE int32_t sound_high_product(int32_t a, int32_t b)
{
    const int64_t half = 1073741824LL;
    const int64_t product = ((int64_t)a * (int64_t)b) + half;
    const uint64_t upper = (uint64_t)product >> 31u;
    return (int32_t)upper;
}

/* The same as sound_multiplied for a factor under a half, but 0 for a value under 0. */
KN_INLINE int32_t sound_rectified(int32_t value, int32_t fraction, int shift)
{
    const int down = -1 - shift;
    uint32_t rounded = 0u;
    if (value > 0) {
        const uint32_t high = (uint32_t)sound_high_product(value, fraction);
        rounded = ((high >> (uint32_t)down) + 1u) >> 1u;
    }
    return (int32_t)rounded;
}

/* It wraps round, as TFLite's sum does. */
KN_INLINE int32_t sound_biased(int32_t sum, int32_t bias)
{
    const uint32_t total = (uint32_t)sum + (uint32_t)bias;
    return (int32_t)total;
}

KN_INLINE int8_t sound_narrow(int32_t steps, int32_t zero_point, int32_t low, int32_t high)
{
    const int32_t least = low - zero_point;
    const int32_t most = high - zero_point;
    const int32_t floored = (steps < least) ? least : steps;
    const int32_t capped = (floored > most) ? most : floored;
    const int32_t value = capped + zero_point;
    return (int8_t)value;
}

/* With `volatile`, no compiler turns this loop or a copy into a call of the C library. */
KN_STATIC void sound_fill_int8(volatile int8_t *to, int count, int8_t value)
{
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        to[i] = value;
    }
}

/* Copies `count` items of `width` values. */
KN_INLINE void sound_gather_int8(const int8_t *from, volatile int8_t *to, int count, int width, int from_step, int to_step)
{
    KN_KEEP_LOOP
    for (int item = 0; item < count; item++) {
        KN_KEEP_LOOP
        for (int i = 0; i < width; i++) {
            to[(item * to_step) + i] = from[(item * from_step) + i];
        }
    }
}

/* Layer 1: conv 1x3, to 1 x 7 x 4. */
KN_OPAQUE void sound_layer1_multiply(const int8_t *x, int8_t *y, int positions)
{
    static const int8_t sound_layer1_weights[] KN_IN_FLASH = {
        -2, -32, 35, -91, 20, -82, -85, 7, -91, -26, -43, -27, -1, 12, 96, 84, 79, 68, 1, -49, 41, 45,
        -50, 51, 31, -23, 43, -20, -85, 90, 49, -49, 21, 43, -59, -39, -6, -87, -55, -127, -59, 5, 20,
        31, 101, -28, -91, 43, -11, -41, 50, -39, 117, 40, 20, -31, -4, -7, 28, -96, -90, -27, 65, 35,
        -54, 57, 38, -74, 21, -73, 99, 15, -15, 45, -64, -1, -37, -18, 43, -83, -88, -1, 41, 52, -122,
        23, -64, -11, -77, 28, 50, -32, -70, -19, 76, 11, -1, -79, -127, -51, 1, -55, 51, -48, 77, -34,
        -19, 16, -5, 93, -13, -7, 19, 53, 11, 42, 56, -13, 101, 32, 61, 76, -28, 3, 11, 127, 69, 41, 77,
        -47, 67, -37, 20, -35, 60, 20, -127, -19, -21, 27, 21, -2, 6, 52, -44, 9, -40, -27, 24, 27, -19,
        -3, -25, -57, 67, -21, -30, 20, 55, -8, -41, 16, 11, -37, -76, -11, 15, 17, 28, 10, 100, 10,
        -63, -53, 36, -4, -88, 73, -82, 77, -47, -7, -81, 12, -98, -36, 79, 5, -61, 21, -26, 15, -2, -2,
        77, -15, 71, -30, 55, -37, -106, 53, 66, 39, -76, -39, -22, 3, 13, -58, 23, 5, 63, 0, -14, -70,
        84, -9, 54, 37, 126, -49, 86, 40, -43, 16, 93, 31, 5, -35, 9, -76, 50, -14, -26, -18, -5, 7,
        103, 109, 65, 15, 68, 39, -35, -7, -115, -17, 87, -17, 83, -37, 50, 8, 81, -43, -6, -87, 57,
        -60, 40, 9, 29, 50, 72, 30, 89, 15, 4, 87, -73, -22, -16, 25, 16, -19, 4, 37, -66, -40, 58, -86,
        2, 16, 1, -2, 1, 18,
    };
    static const int32_t sound_layer1_biases[] KN_IN_FLASH = {
        -568, -99, -22, -398,
    };
    static const int32_t sound_layer1_fractions[] KN_IN_FLASH = {
        2065735409, 1090287357, 1300361813, 1603532725,
    };
    static const int8_t sound_layer1_shifts[] KN_IN_FLASH = {
        -7, -6, -7, -6,
    };
    KN_KEEP_LOOP
    for (int at = 0; at < positions; at++) {
        int8_t *const out = &y[(at * 4)];
        KN_KEEP_LOOP
        for (int first = 0; first < 4; first += 4) {
            const int count = 4;
            int32_t sums[4];
            sound_dot_int8(&x[(at * 24)], &sound_layer1_weights[(first * 72)], 72, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < count; i++) {
                const int32_t bias = KN_READ_32(sound_layer1_biases[first + i]);
                const int32_t fraction = KN_READ_32(sound_layer1_fractions[first + i]);
                const int shift = (int)KN_READ_8(sound_layer1_shifts[first + i]);
                out[first + i] = sound_narrow(sound_rectified(sound_biased(sums[i], bias), fraction, shift), -128, -128, 127);
            }
        }
    }
}

/* One strip: `inside` cells of the input between its padding, from the line `top` on. */
KN_OPAQUE void sound_layer1_strip(const int8_t *x, int8_t *y, int8_t *strip, int top, int before, int inside, int after, int positions)
{
    if (before > 0) {
        sound_fill_int8(strip, before * 24, 0);
    }
    if (after > 0) {
        sound_fill_int8(&strip[(before + inside) * 24], after * 24, 0);
    }
    KN_KEEP_LOOP
    for (int tap = 0; tap < 1; tap++) {
        const int line = top + tap;
        if ((line >= 0) && (line < 1)) {
            sound_gather_int8(&x[(line * 168)], &strip[(before * 24) + (tap * 24)], inside, 24, 24, 24);
        }
    }
    sound_layer1_multiply(strip, y, positions);
}

KN_OPAQUE void sound_layer1(sound_arena *a)
{
    const int8_t *const x = a->memory.int8;
    int8_t *const y = a->memory.int8;
    int8_t *const strip = &a->memory.int8[168];
    sound_layer1_strip(&x[0], &y[0], strip, 0, 1, 7, 1, 7);
}

/* Each filter's total over all steps, and then each one's maximum. */
KN_APART void sound_pool_filters(const int8_t *y, int32_t *pooled)
{
    KN_KEEP_LOOP
    for (int filter = 0; filter < 4; filter++) {
        const int8_t *const own = &y[filter];
        int32_t total = (int32_t)own[0] + 128;
        int32_t largest = total;
        KN_UNROLL
        for (int at = 4; at < 28; at += 4) {
            const int32_t value = (int32_t)own[at] + 128;
            total += value;
            largest = (value > largest) ? value : largest;
        }
        pooled[filter] = total;
        pooled[4 + filter] = largest;
    }
}

/* Runs the layers on the series in the arena. A feature is a filter's mean or its maximum. */
KN_STATIC void sound_convolve(sound_arena *a, int32_t *features)
{
    int32_t pooled[8];
    static const struct {
        uint32_t multiplier;
        int32_t low;
        int32_t high;
        int16_t filter;
    } choices[] KN_IN_FLASH = {
        {17927u, -23104L, 69313L, 0},
        {17927u, -31724L, 95173L, 1},
        {17927u, -29905L, 89716L, 2},
        {17927u, -34858L, 104574L, 3},
        {12549u, -5000L, 15000L, 4},
        {12549u, -5000L, 15000L, 5},
        {12549u, -5000L, 15000L, 6},
        {12549u, -5000L, 15000L, 7},
    };
    sound_layer1(a);
    sound_pool_filters(a->memory.int8, pooled);
    KN_KEEP_LOOP
    for (int i = 0; i < 8; i++) {
        const int choice = KN_READ_16(choices[i].filter);
        const uint64_t product = ((uint64_t)pooled[choice] * KN_READ_U32(choices[i].multiplier)) >> 8u;
        const int32_t low = KN_READ_32(choices[i].low);
        const int32_t high = KN_READ_32(choices[i].high);
        const int32_t capped = ((int64_t)product > high) ? high : (int32_t)product;
        features[i] = (capped < low) ? low : capped;
    }
}

KN_INLINE int sound_refuses_sample(const int16_t *x)
{
    int refused = 0;
    /* ch0, from -12496 to 12505 */
    if ((x[0] < -12496) || (x[0] > 12505)) {
        refused = 1;
    }
    return refused;
}

/* value / 2^shift, rounded down, in a form that compilers know for one shift. */
KN_INLINE int32_t sound_down(int32_t value, uint32_t shift)
{
    const int64_t wide = value;
    const uint64_t shifted = (uint64_t)wide >> shift;
    return (int32_t)shifted;
}

/* Sample i of 128, under Hann's window, and low enough that the FFT cannot overflow. */
KN_INLINE int32_t sound_tapered(int32_t centred, int i)
{
    static const int16_t taper[] KN_IN_FLASH = {
        5, 44, 123, 241, 398, 593, 827, 1098, 1406, 1749, 2128, 2542, 2989, 3468, 3978, 4518, 5086,
        5682, 6304, 6950, 7618, 8308, 9017, 9744, 10487, 11244, 12014, 12794, 13583, 14378, 15178,
        15981, 16786, 17589, 18389, 19184, 19973, 20753, 21523, 22280, 23023, 23750, 24459, 25149,
        25817, 26463, 27085, 27681, 28249, 28789, 29299, 29778, 30225, 30639, 31018, 31361, 31669,
        31940, 32174, 32369, 32526, 32644, 32723, 32762, 32762, 32723, 32644, 32526, 32369, 32174,
        31940, 31669, 31361, 31018, 30639, 30225, 29778, 29299, 28789, 28249, 27681, 27085, 26463,
        25817, 25149, 24459, 23750, 23023, 22280, 21523, 20753, 19973, 19184, 18389, 17589, 16786,
        15981, 15178, 14378, 13583, 12794, 12014, 11244, 10487, 9744, 9017, 8308, 7618, 6950, 6304,
        5682, 5086, 4518, 3978, 3468, 2989, 2542, 2128, 1749, 1406, 1098, 827, 593, 398, 241, 123,
        44, 5,
    };
    return sound_down(centred * KN_READ_16(taper[i]), 9u);
}

/* Of so many steps of a circle of 128, up to a quarter of it. */
KN_INLINE int32_t sound_sine(int steps)
{
    static const int16_t sines[] KN_IN_FLASH = {
        0, 804, 1606, 2404, 3196, 3981, 4756, 5520, 6270, 7005, 7723, 8423, 9102, 9760, 10394,
        11003, 11585, 12140, 12665, 13160, 13623, 14053, 14449, 14811, 15137, 15426, 15679, 15893,
        16069, 16207, 16305, 16364, 16384,
    };
    return KN_READ_16(sines[steps]);
}

/* value * sine / 2^14, rounded down. The FFT keeps each value under 2^29. */
KN_INLINE int32_t sound_turn(int32_t value, int32_t sine)
{
#if defined(__AVR__) || (defined(__thumb__) && !defined(__thumb2__)) /* no 64-bit product */
    const uint32_t low = (uint32_t)value & 0x3FFFu;
    return (sound_down(value, 14u) * sine) + sound_down((int32_t)low * sine, 14u);
#else
    const int32_t raised = value * 4;
    const int32_t fraction = sine * 65536;
    const int64_t product = (int64_t)raised * fraction;
    const uint64_t upper = (uint64_t)product >> 32u;
    return (int32_t)upper;
#endif
}

/* In each block, two points become their sum, and their difference turned clockwise. */
KN_INLINE void sound_butterflies(int32_t *z, int first, int apart, int32_t cosine, int32_t sine)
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
        b[0] = sound_turn(re, cosine) + sound_turn(im, sine);
        b[1] = sound_turn(im, cosine) - sound_turn(re, sine);
        at += 2 * apart;
    } while (at < 128);
}

/* A complex FFT of 64 points, in place. It leaves each frequency at its bits, reversed. */
KN_OPAQUE void sound_fft(int32_t *z)
{
    int stride = 2; /* steps of the circle from one butterfly to the next */
    KN_KEEP_LOOP
    for (int apart = 64; apart >= 8; apart /= 2) {
        int steps = 0;
        KN_KEEP_LOOP
        for (int first = 0; first < (apart / 2); first += 2) {
            const int32_t cosine = sound_sine(32 - steps);
            const int32_t sine = sound_sine(steps);
            sound_butterflies(z, first, apart, cosine, sine);
            sound_butterflies(z, first + (apart / 2), apart, -sine, cosine);
            steps += stride;
        }
        stride *= 2;
    }
    /* The last two passes turn by nothing, or by a quarter of the circle. */
    KN_KEEP_LOOP
    for (int at = 0; at < 128; at += 8) {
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

KN_INLINE int64_t sound_power_of(int32_t value)
{
    return (int64_t)value * value;
}

/* The real signal's powers at the frequencies k and 64 - k, from the FFT's values there. */
KN_INLINE void sound_powers(const int32_t *z, int k, int64_t *rising, int64_t *falling)
{
    /* Where the FFT leaves k and its mirror, and the cosine and sine that untangle them. */
    static const int16_t mirrors[][4] KN_IN_FLASH = {
 {0, 0, 16384, 0}, {64, 126, 16364, 804}, {32, 62, 16305, 1606},
 {96, 94, 16207, 2404}, {16, 30, 16069, 3196}, {80, 110, 15893, 3981},
 {48, 46, 15679, 4756}, {112, 78, 15426, 5520}, {8, 14, 15137, 6270},
 {72, 118, 14811, 7005}, {40, 54, 14449, 7723}, {104, 86, 14053, 8423},
 {24, 22, 13623, 9102}, {88, 102, 13160, 9760}, {56, 38, 12665, 10394},
 {120, 70, 12140, 11003}, {4, 6, 11585, 11585}, {68, 122, 11003, 12140},
 {36, 58, 10394, 12665}, {100, 90, 9760, 13160}, {20, 26, 9102, 13623},
 {84, 106, 8423, 14053}, {52, 42, 7723, 14449}, {116, 74, 7005, 14811},
 {12, 10, 6270, 15137}, {76, 114, 5520, 15426}, {44, 50, 4756, 15679},
 {108, 82, 3981, 15893}, {28, 18, 3196, 16069}, {92, 98, 2404, 16207},
 {60, 34, 1606, 16305}, {124, 66, 804, 16364}, {2, 2, 0, 16384},
    };
    const int32_t *const low = &z[KN_READ_16(mirrors[k][0])];
    const int32_t *const high = &z[KN_READ_16(mirrors[k][1])];
    const int32_t cosine = KN_READ_16(mirrors[k][2]);
    const int32_t sine = KN_READ_16(mirrors[k][3]);
    const int32_t re = low[1] + high[1];
    const int32_t im = high[0] - low[0];
    const int32_t odd_re = sound_turn(re, cosine) + sound_turn(im, sine);
    const int32_t odd_im = sound_turn(im, cosine) - sound_turn(re, sine);
    const int32_t even_re = low[0] + high[0];
    const int32_t even_im = low[1] - high[1];
    *rising = sound_power_of(even_re + odd_re) + sound_power_of(even_im + odd_im);
    *falling = sound_power_of(even_re - odd_re) + sound_power_of(even_im - odd_im);
}

/* Fills `sums` with the power in each part of the spectrum of z, which is used up. */
KN_INLINE void sound_add_powers(int32_t *z, int64_t *sums)
{
    /* For each frequency and its mirror, the part that it is added to. A band is two parts. */
    static const uint8_t parts[][2] KN_IN_FLASH = {
        {25, 25}, {25, 24}, {25, 24}, {25, 24}, {0, 23}, {1, 23}, {1, 23}, {2, 23}, {2, 22}, {3, 22},
        {3, 22}, {4, 21}, {5, 21}, {5, 21}, {6, 20}, {6, 20}, {7, 20}, {7, 19}, {8, 19}, {8, 19},
        {9, 18}, {9, 18}, {10, 18}, {10, 17}, {10, 17}, {11, 17}, {11, 16}, {12, 16}, {12, 15},
        {13, 15}, {13, 15}, {13, 14}, {14, 25},
    };
    volatile int64_t *const cleared = sums; /* which keeps memset out */
    sound_fft(z);
    KN_KEEP_LOOP
    for (int part = 0; part < 26; part++) {
        cleared[part] = 0;
    }
    KN_KEEP_LOOP
    for (int k = 0; k <= 32; k++) {
        int64_t rising;
        int64_t falling;
        sound_powers(z, k, &rising, &falling);
        sums[KN_READ_U8(parts[k][0])] += rising;
        sums[KN_READ_U8(parts[k][1])] += falling;
    }
}

/* The first 32 bits of a size above 0, from its highest 1 on. Sets its length in bits. */
KN_STATIC uint32_t sound_leading(uint64_t size, int32_t *length)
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
    *length = bits;
    return high;
}

/* ln(size * 2^exponent) for a size above 0, with 15 binary places. */
KN_APART int32_t sound_fixed_log(uint64_t size, int32_t exponent)
{
    const int32_t ln2 = 22713;
    int32_t length;
    const uint32_t after_the_one = (sound_leading(size, &length) << 1u) >> 17u;
    const int32_t fraction = (int32_t)after_the_one;
    int32_t series = 0;
    series = sound_down((series + 1332) * fraction, 15u);
    series = sound_down((series - 5113) * fraction, 15u);
    series = sound_down((series + 10007) * fraction, 15u);
    series = sound_down((series - 16279) * fraction, 15u);
    series = sound_down((series + 32766) * fraction, 15u);
    return (((exponent + length) - 1) * ln2) + series;
}

/* Sets y to difference * multiplier / 2^shift, rounded. Returns 1 if it had to be clipped. */
KN_INLINE int sound_to_series(int8_t *y, int32_t difference, int32_t multiplier, uint32_t shift)
{
    const uint32_t one = 1u;
    const uint32_t half = one << (shift - 1u);
    const int32_t steps = sound_down((difference * multiplier) + (int32_t)half, shift);
    const int32_t clipped = (steps < -128) ? -128 : ((steps > 127) ? 127 : steps);
    *y = (int8_t)clipped;
    return (clipped != steps) ? 1 : 0;
}

/* One channel's bands: the log of the power, less `level`, as int8. Returns 1 if one is refused. */
KN_APART int sound_bands(const int16_t *x, int8_t *y, int32_t offset, int64_t silence, int32_t loudest, int32_t level, int32_t multiplier, uint32_t shift)
{
    int32_t z[128];
    int64_t sums[26];
    int loud = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 128; i++) {
        z[i] = sound_tapered(x[i] - offset, i);
    }
    sound_add_powers(z, sums);
    KN_KEEP_LOOP
    for (int band = 0; band < 24; band++) {
        const int64_t total = sums[band] + sums[band + 1] + silence;
        const int32_t power = sound_down(sound_fixed_log((uint64_t)total, 0), 5u);
        if (power > loudest) {
            loud = 1;
        }
        (void)sound_to_series(&y[band], power - level, multiplier, shift);
    }
    return loud;
}

/* The bands of 128 samples, channel after channel. Returns 1 if one is far louder than any in training. */
KN_STATIC int sound_frame(const int16_t *x, int8_t *y)
{
    int loud = 0;
    loud += sound_bands(&x[0], &y[0], 5L, 194088LL, 33936L, 27853L, 10140, 19u);
    return (loud > 0) ? 1 : 0;
}

/* Returns 0, unless the window is refused. */
KN_APART int sound_features(const int16_t *x, int32_t *features)
{
    sound_arena memory;
    sound_arena *const a = &memory;
    int8_t *const series = a->memory.int8;
    int refused = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; i < 512L; i++) {
        if (sound_refuses_sample(&x[i]) != 0) {
            refused = 1;
        }
    }
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 7) && (refused == 0); i++) {
        refused = sound_frame(&x[((i * 64))], &series[i * 24]);
    }
    if (refused == 0) {
        sound_convolve(a, features);
    }
    return refused;
}

/* Output i, times its scale. */
KN_INLINE int32_t sound_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int sound_pick(const int32_t *logits)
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

/* What the float functions share. Returns the index of the largest logit, or SOUND_UNKNOWN. */
static int sound_network(const float *x, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        6.76431227e-07f, 6.76431227e-07f, 6.76431227e-07f,
    };
    int32_t sums[4];
    int answer = SOUND_UNKNOWN;
    int16_t activations[512];
    int32_t integers[8];
    int refused;
    refused = 0;
    KN_KEEP_LOOP
    for (int32_t i = 0; (i < 512L) && (refused == 0); i += SOUND_INPUTS) {
        refused = sound_to_sample(&x[i], &activations[i]);
    }
    if (refused == 0) {
        refused = sound_features(activations, integers);
    }
    if (refused == 0) {
        refused = sound_sums(integers, sums);
    }
    if (refused == 0) {
        if (y != NULL) {
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                y[i] = sound_mul(sound_rounded((float)sound_output(sums, i)), KN_READ_FLOAT(output_steps[i]));
            }
        }
        answer = sound_pick(sums);
    }
    return answer;
}

KN_INLINE float sound_from_bits(uint32_t bits)
{
    volatile sound_word word;
    word.bits = bits;
    return word.value;
}

KN_STATIC int sound_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = sound_from_bits(KN_NAN_BITS);
    }
    return SOUND_UNKNOWN;
}

KN_INLINE int sound_sums_int(const int16_t *x, int32_t *sums)
{
    int32_t integers[8];
    int refused;
    refused = sound_features(x, integers);
    if (refused == 0) {
        refused = sound_sums(integers, sums);
    }
    return refused;
}

KN_INLINE int sound_outputs_int(const int16_t *x, int32_t *y)
{
    const int32_t no_reading = KN_NO_READING;
    int32_t sums[4];
    const int refused = sound_sums_int(x, sums);
    KN_KEEP_LOOP
    for (int i = 0; i < 3; i++) {
        y[i] = (refused != 0) ? no_reading : sound_output(sums, i);
    }
    return (refused != 0) ? SOUND_UNKNOWN : 0;
}

KN_INLINE float sound_add(float a, float b)
{
    return sound_rounded(a + b);
}

KN_INLINE float sound_sub(float a, float b)
{
    return sound_rounded(a - b);
}

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float sound_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = sound_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = sound_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)sound_add(sound_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = sound_add(sound_sub(sound_mul(whole, ln2_high), size), sound_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = sound_add(sound_mul(series, r), 8.33333377e-03f);
        series = sound_add(sound_mul(series, r), 4.16666679e-02f);
        series = sound_add(sound_mul(series, r), 1.66666672e-01f);
        series = sound_add(sound_mul(series, r), 5.00000000e-01f);
        series = sound_add(sound_mul(series, r), 1.00000000e+00f);
        series = sound_add(sound_mul(series, r), 1.00000000e+00f);
        result = sound_from_bits(sound_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float sound_reciprocal(float x)
{
    return sound_rounded(sound_rounded(1.0f) / x);
}

/* Turns the logits in p into probabilities, unless there is no best class. */
KN_INLINE int sound_softmax(float *p, int best)
{
    int status = 0;
    if (best < 0) {
        status = sound_fill_unknown(p, SOUND_CLASSES);
    } else {
        const float largest = p[best];
        float total = 0.0f;
        KN_KEEP_LOOP
        for (int i = 0; i < SOUND_CLASSES; i++) {
            p[i] = sound_decay(sound_sub(p[i], largest));
            total = sound_add(total, p[i]);
        }
        const float share = sound_reciprocal(total);
        KN_KEEP_LOOP
        for (int i = 0; i < SOUND_CLASSES; i++) {
            p[i] = sound_mul(p[i], share);
        }
    }
    return status;
}

/* Of the frames that the stream holds. Returns 0, unless their window is refused. */
KN_APART int sound_stream_features(const sound_stream *s, int32_t *features)
{
    sound_arena memory;
    sound_arena *const a = &memory;
    volatile int8_t *const series = a->memory.int8; /* which keeps memcpy out */
    if (s->unreadable == 0) {
        int32_t from = s->oldest;
        KN_KEEP_LOOP
        for (int32_t i = 0; i < 168L; i += 4) { /* a frame's size divides by 4 */
            series[i] = s->frames[from];
            series[i + 1] = s->frames[from + 1];
            series[i + 2] = s->frames[from + 2];
            series[i + 3] = s->frames[from + 3];
            from += 4;
            if (from == 168L) {
                from = 0;
            }
        }
        sound_convolve(a, features);
    }
    return (s->unreadable == 0) ? 0 : 1;
}

/* Fills y unless it is null. Returns the index of the largest logit, or SOUND_UNKNOWN. */
KN_STATIC int sound_of_features(const int32_t *features, int32_t *y)
{
    int32_t sums[4];
    int answer = SOUND_UNKNOWN;
    if (sound_sums(features, sums) == 0) {
        if (y != NULL) {
            volatile int32_t *const outputs = y; /* which keeps memcpy out */
            KN_KEEP_LOOP
            for (int i = 0; i < 3; i++) {
                outputs[i] = sound_output(sums, i);
            }
        }
        answer = sound_pick(sums);
    }
    return answer;
}

/* Fills y. Returns the class, or SOUND_UNKNOWN. */
KN_APART int sound_stream_answer(const sound_stream *s, int32_t *y)
{
    int32_t features[8];
    int answer = SOUND_UNKNOWN;
    if (sound_stream_features(s, features) == 0) {
        answer = sound_of_features(features, y);
    }
    return answer;
}

/* The samples make a frame, which takes the oldest one's place. */
KN_APART void sound_end_frame(sound_stream *s)
{
    const int32_t now = (SOUND_HOP - s->due) + 1; /* pushes since the latest answer */
    const int32_t gone = now + 384L; /* the last push with this frame in its window */
    if ((sound_frame(s->samples, &s->frames[s->oldest]) != 0) && (s->unreadable <= gone)) {
        s->unreadable = gone + 1;
    }
    s->oldest = (s->oldest < 144L) ? (s->oldest + 24) : 0;
    volatile int16_t *const kept = s->samples; /* which keeps memmove out */
    KN_KEEP_LOOP
    for (int i = 0; i < (64); i++) {
        kept[i] = s->samples[i + (64)];
    }
    s->count = 64;
}

/* Where x lies from `low` to low + width, as 0 to 4095. */
KN_INLINE int32_t sound_to_steps_int(int32_t x, int32_t low, uint32_t width, uint32_t shift, uint32_t multiplier)
{
    const uint32_t above = (x > low) ? ((uint32_t)x - (uint32_t)low) : 0u;
    const uint32_t inside = (above < width) ? above : width;
    const uint32_t steps = ((inside >> shift) * multiplier) >> 16u;
    return (int32_t)steps;
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t sound_odds(int32_t logit, int32_t largest)
{
    const int32_t gap = sound_to_steps_int(largest, logit, 23653550u, 9u, 5809u);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* The probability of the best class, in percent. */
KN_STATIC int sound_confidence(const int32_t *logits, int best)
{
    const int32_t largest = logits[best];
    uint32_t total = 0u;
    uint32_t percent = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < SOUND_OUTPUTS; i++) {
        total += sound_odds(logits[i], largest);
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

KN_STATIC void sound_fill_no_reading(int32_t *y)
{
    KN_KEEP_LOOP
    for (int i = 0; i < SOUND_OUTPUTS; i++) {
        y[i] = KN_NO_READING;
    }
}

/* Moves the steady answer on, and fires an event when that becomes another class. */
KN_STATIC void sound_debounce(sound_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : SOUND_UNKNOWN;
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
        s->state = SOUND_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != SOUND_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        s->event = (int16_t)vote;
        s->event_confidence = s->confidence;
        s->resting = s->rest;
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int sound_settle(sound_stream *s, int best)
{
    int answer = SOUND_UNKNOWN;
    s->strangeness = 30000;
    s->confidence = 0;
    if (best >= 0) {
        s->strangeness = 0;
        s->confidence = (int16_t)sound_confidence(s->logits, best);
        answer = best;
    } else {
        sound_fill_no_reading(s->logits);
    }
    sound_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t sound_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

KN_STATIC void sound_to_floats(const int32_t *outputs, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        6.76431227e-07f, 6.76431227e-07f, 6.76431227e-07f,
    };
    KN_KEEP_LOOP
    for (int i = 0; i < SOUND_OUTPUTS; i++) {
        y[i] = sound_mul(sound_rounded((float)outputs[i]), KN_READ_FLOAT(output_steps[i]));
    }
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int sound_differ(const int32_t *values, const uint32_t *expected, int count)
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

int sound_forward(const float *x, float *y)
{
    int status = 0;
    if (sound_network(x, y) < 0) {
        status = sound_fill_unknown(y, SOUND_OUTPUTS);
    }
    return status;
}

int sound_forward_int(const int16_t *x, int32_t *y)
{
    return sound_outputs_int(x, y);
}

int sound_classify(const float *x)
{
    return sound_network(x, NULL);
}

int sound_classify_int(const int16_t *x)
{
    int32_t sums[4];
    return (sound_sums_int(x, sums) != 0) ? SOUND_UNKNOWN : sound_pick(sums);
}

int sound_probabilities(const float *x, float *p)
{
    return sound_softmax(p, sound_network(x, p));
}

const char *sound_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case SOUND_CLASS_A:
        label = "a";
        break;
    case SOUND_CLASS_B:
        label = "b";
        break;
    case SOUND_CLASS_C:
        label = "c";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void sound_stream_init(sound_stream *s)
{
    s->count = 0;
    s->oldest = 0;
    s->due = SOUND_WINDOW;
    s->unreadable = 0;
    s->strangeness = 30000;
    s->confidence = 0;
    s->event = SOUND_WAIT;
    s->event_confidence = 0;
    s->state = SOUND_UNKNOWN;
    s->vote = SOUND_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = SOUND_DEBOUNCE_AGREE;
    s->sure = SOUND_DEBOUNCE_SURE;
    s->release = SOUND_DEBOUNCE_RELEASE;
    s->rest = SOUND_DEBOUNCE_REST;
}

int sound_stream_push_int(sound_stream *s, const int16_t *sample)
{
    int answer = SOUND_WAIT;
    if (sound_refuses_sample(sample) != 0) {
        s->unreadable = ((SOUND_HOP - s->due) + 1) + SOUND_WINDOW;
    }
    if (s->count >= 0) {
        s->samples[(s->count)] = sample[0];
    }
    s->count++;
    if (s->count == 128) {
        sound_end_frame(s);
    }
    s->due--;
    if (s->due == 0) {
        s->due = SOUND_HOP;
        s->unreadable = (s->unreadable > SOUND_HOP) ? (s->unreadable - SOUND_HOP) : 0;
        answer = sound_settle(s, sound_stream_answer(s, s->logits));
    }
    return answer;
}

void sound_stream_set_debounce(sound_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = sound_within_int(agree, 1, 30000);
    s->sure = sound_within_int(sure, 0, 100);
    s->release = sound_within_int(release, 1, 30000);
    s->rest = sound_within_int(rest, 0, 30000);
}

int sound_stream_event(sound_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = SOUND_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int sound_stream_state(const sound_stream *s)
{
    return s->state;
}

int sound_stream_outputs_int(const sound_stream *s, int32_t *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        volatile int32_t *const outputs = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < SOUND_OUTPUTS; i++) {
            outputs[i] = s->logits[i];
        }
    } else {
        sound_fill_no_reading(y);
        status = SOUND_UNKNOWN;
    }
    return status;
}

int sound_stream_outputs(const sound_stream *s, float *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        sound_to_floats(s->logits, y);
    } else {
        status = sound_fill_unknown(y, SOUND_OUTPUTS);
    }
    return status;
}

int sound_stream_probabilities(const sound_stream *s, float *p)
{
    int best = SOUND_UNKNOWN;
    if (s->strangeness == 0) {
        sound_to_floats(s->logits, p);
        best = sound_pick(s->logits);
    }
    return sound_softmax(p, best);
}

int sound_stream_push_block_int(sound_stream *s, const int16_t *samples, int count, int *taken)
{
    int answer = SOUND_WAIT;
    int done = 0;
    while ((done < count) && (answer == SOUND_WAIT)) {
        answer = sound_stream_push_int(s, &samples[done]);
        done++;
    }
    *taken = done;
    return answer;
}

int sound_stream_push(sound_stream *s, const float *sample)
{
    int16_t whole[SOUND_INPUTS];
    if (sound_to_sample(sample, whole) != 0) {
        s->unreadable = ((SOUND_HOP - s->due) + 1) + SOUND_WINDOW;
    }
    return sound_stream_push_int(s, whole);
}

/* Streams made-up samples. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int sound_self_test(void)
{
    /* Each channel's lowest sample and its width. */
    static const int32_t ranges[SOUND_INPUTS][2] KN_IN_FLASH = {
        {-3020, 6210},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][5] KN_IN_FLASH = {
        {
            0x000E0562u, 0x00027B1Du, 0x001517AAu, 0x00000003u, 0x0001FC59u,
        },
        {
            0x000C3369u, 0x000432CAu, 0x001AEE18u, 0x00000003u, 0x000203A6u,
        },
        {
            0x000CA3E8u, 0x00000A35u, 0x001823F1u, 0x00000003u, 0x0001E371u,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x00006F8Fu, 0x00007504u, 0x00008360u, 0x0000F1FAu, 0x0000119Cu, 0x000009BCu, 0x00000B15u,
        0x000015A6u,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0x0008D968u, 0x00186F4Fu, 0x00082998u,
    };
    sound_stream stream;
    int16_t sample[SOUND_INPUTS];
    int32_t features[8];
    int32_t y[3];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = SOUND_WINDOW;
    int probe = 1;
    int failed = 0;
    sound_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < SOUND_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            const uint32_t above = (state * (uint32_t)KN_READ_32(ranges[i][1])) >> 16u;
            const int32_t reading = KN_READ_32(ranges[i][0]) + (int32_t)above;
            sample[i] = (int16_t)reading;
        }
        const int answer = sound_stream_push_int(&stream, sample);
        if ((answer == SOUND_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[SOUND_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.strangeness + (uint32_t)stream.confidence;
            if (sound_stream_features(&stream, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 8; i++) {
                    sum += (uint32_t)(features[i]);
                }
            }
            if ((sound_differ(stream.logits, words, SOUND_OUTPUTS) != 0) || (sum != KN_READ_U32(words[4]))) {
                failed = probe;
            }
            probe++;
            due = SOUND_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 8; i++) {
            features[i] = (int32_t)(KN_READ_U32(row[i]));
        }
        if ((sound_of_features(features, y) < 0) || (sound_differ(y, outputs, 3) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
