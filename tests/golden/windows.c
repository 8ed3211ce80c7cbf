/* windows.c: written by kilonet 0.1.0, model 4ec8ce9d, optimized for speed.
 *
 * A 5-4-2 int8 network on windows that predicts state.
 * It is yours, with no licence terms attached. kilonet's next export replaces it.
 */
#include "windows.h"

#include <stddef.h>
#include <stdint.h>

#if WINDOWS_MODEL_HASH != 0x4ec8ce9dUL
#error "windows.h belongs to another model. Copy windows.c and windows.h together."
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

/* Every product and sum passes through this barrier, which the compiler cannot see through. So no
 * flag, -ffast-math included, can fuse or reorder them, and the bits are the same everywhere. */
KN_INLINE float windows_rounded(float value)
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
KN_INLINE float windows_mul(float a, float b)
{
    float result;
    __asm__("vmul.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float windows_mul(float a, float b)
{
    return windows_rounded(a * b);
}
#endif

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float windows_add(float a, float b)
{
    float result;
    __asm__("vadd.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float windows_add(float a, float b)
{
    return windows_rounded(a + b);
}
#endif

/* NaN is only ever handled by its bits, since -ffast-math assumes that no float is NaN. */
typedef union {
    uint32_t bits;
    float value;
} windows_word;

KN_INLINE float windows_from_bits(uint32_t bits)
{
    windows_word word;
    word.bits = bits;
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return windows_rounded(word.value);
}

KN_INLINE uint32_t windows_bits(float value)
{
    windows_word word;
    word.value = windows_rounded(value);
#ifdef KN_FLOAT_REGISTER
    __asm__("" : "+r"(word.bits));
#endif
    return word.bits;
}

#if defined(KN_FLOAT_REGISTER) && defined(__thumb2__) && defined(__ARM_FP) && !defined(KILONET_PORTABLE)
/* The instruction itself is as good a barrier, and spares gcc many moves between registers. */
KN_INLINE float windows_sub(float a, float b)
{
    float result;
    __asm__("vsub.f32 %0, %1, %2" : "=t"(result) : "t"(a), "t"(b));
    return result;
}
#else
KN_INLINE float windows_sub(float a, float b)
{
    return windows_rounded(a - b);
}
#endif

/* 1 / sqrt(x) for normal x > 0: a guess from the bits, then two of Newton's steps. */
KN_APART float windows_inverse_root(float x)
{
    const uint32_t guess = 0x5F3759DFu;
    const float half = windows_mul(x, 0.5f);
    float y = windows_from_bits(guess - (windows_bits(x) >> 1u));
    y = windows_mul(y, windows_sub(1.5f, windows_mul(windows_mul(half, y), y)));
    return windows_mul(y, windows_sub(1.5f, windows_mul(windows_mul(half, y), y)));
}

/* What one channel's samples add up to. A centred sample is the sample minus the window's mean. */
typedef struct {
    float first;
    float drift; /* the mean minus the first sample */
    float centre; /* the mean */
    float low;
    float high;
    float squares;
    float lagged;
    float ahead;
    float peak;
} windows_channel;

/* The bits without the sign. They order as |value| does, with infinity and NaN above all others. */
KN_INLINE uint32_t windows_size_bits(float value)
{
    return windows_bits(value) << 1u;
}

/* The mean and the range. Returns 0 if every sample lies within `reach` of `offset`. */
KN_APART int windows_survey(const float *x, windows_channel *c, float offset, uint32_t reach)
{
    const int channels = WINDOWS_INPUTS;
    const float per_sample = 5.00000007e-02f;
    const float first = x[0];
    float total = 0.0f;
    float low = first;
    float high = first;
    int refused = 1;
    KN_UNROLL
    for (int i = 0; i < WINDOWS_WINDOW; i++) {
        const float sample = x[i * channels];
        const float rise = windows_sub(sample, first);
        if (sample < low) {
            low = sample;
        }
        total = windows_add(total, rise);
        if (sample > high) {
            high = sample;
        }
    }
    c->first = first;
    c->drift = windows_mul(total, per_sample);
    c->centre = windows_add(first, c->drift);
    c->low = low;
    c->high = high;
    /* A NaN escapes the comparisons above, but not the total. */
    if ((windows_size_bits(total) < (KN_EXPONENT_BITS << 1u)) &&
        (windows_size_bits(windows_sub(low, offset)) <= reach) &&
        (windows_size_bits(windows_sub(high, offset)) <= reach)) {
        refused = 0;
    }
    return refused;
}

/* The sums over the centred samples, also with those of a partner channel. Leaves them in z, tapered. */
KN_APART void windows_measure(const float *x, windows_channel *c, const float *partner, float partner_centre, float *z)
{
    static const float taper[] KN_IN_FLASH = {
        2.80973909e-04f, 2.48742430e-03f, 6.68434240e-03f, 1.24609051e-02f, 1.92516614e-02f,
        2.63918843e-02f, 3.31826396e-02f, 3.89592052e-02f, 4.31561209e-02f, 4.53625731e-02f,
        4.53625731e-02f, 4.31561209e-02f, 3.89592052e-02f, 3.31826396e-02f, 2.63918843e-02f,
        1.92516614e-02f, 1.24609051e-02f, 6.68434240e-03f, 2.48742430e-03f, 2.80973909e-04f,
    };
    const int channels = WINDOWS_INPUTS;
    const float centre = c->centre;
    float squares = 0.0f;
    float lagged = 0.0f;
    float ahead = 0.0f;
    float previous = 0.0f;
    float before = 0.0f;
    float previous_other = 0.0f;
    KN_UNROLL
    for (int i = 0; i < WINDOWS_WINDOW; i++) {
        /* No result is used by the very next line, which would stall the FPU. */
        const float centred = windows_sub(x[i * channels], centre);
        const float other = windows_sub(partner[i * channels], partner_centre);
        const float square = windows_mul(centred, centred);
        const float rise = windows_sub(centred, before);
        const float tapered = windows_mul(centred, KN_READ_FLOAT(taper[i]));
        const float lag = windows_mul(centred, previous);
        const float turn = windows_mul(previous_other, rise);
        squares = windows_add(squares, square);
        lagged = windows_add(lagged, lag);
        ahead = windows_add(ahead, turn);
        z[i] = tapered;
        previous_other = other;
        before = previous;
        previous = centred;
    }
    ahead = windows_sub(ahead, windows_mul(previous_other, before));
    c->squares = squares;
    c->lagged = lagged;
    c->ahead = ahead;
}

/* For each k: where the FFT leaves k and its mirror, and the root that untangles them. */
typedef struct {
    int16_t low;
    int16_t high;
    float root[2];
} windows_mirror;

typedef struct {
    float re;
    float im;
} windows_complex;

/* a + b */
KN_INLINE windows_complex windows_plus(windows_complex a, windows_complex b)
{
    windows_complex result;
    result.re = windows_add(a.re, b.re);
    result.im = windows_add(a.im, b.im);
    return result;
}

/* a - b */
KN_INLINE windows_complex windows_minus(windows_complex a, windows_complex b)
{
    windows_complex result;
    result.re = windows_sub(a.re, b.re);
    result.im = windows_sub(a.im, b.im);
    return result;
}

/* a, turned clockwise by an eighth of a circle */
KN_INLINE windows_complex windows_eighth(windows_complex a)
{
    const float root_half = 7.07106769e-01f;
    const float sum = windows_add(a.re, a.im);
    const float difference = windows_sub(a.im, a.re);
    windows_complex result;
    result.re = windows_mul(sum, root_half);
    result.im = windows_mul(difference, root_half);
    return result;
}

/* a - b, turned clockwise by a quarter of a circle */
KN_INLINE windows_complex windows_minus_turned(windows_complex a, windows_complex b)
{
    windows_complex result;
    result.re = windows_sub(a.im, b.im);
    result.im = windows_sub(b.re, a.re);
    return result;
}

/* The DFT of 2 values, in place. */
KN_INLINE void windows_dft2(windows_complex *v)
{
    windows_complex even[1];
    windows_complex odd[1];
    even[0] = windows_plus(v[0], v[1]);
    odd[0] = windows_minus(v[0], v[1]);
    v[0] = even[0];
    v[1] = odd[0];
}

/* The DFT of 4 values, in place. */
KN_INLINE void windows_dft4(windows_complex *v)
{
    windows_complex even[2];
    windows_complex odd[2];
    even[0] = windows_plus(v[0], v[2]);
    even[1] = windows_plus(v[1], v[3]);
    odd[0] = windows_minus(v[0], v[2]);
    odd[1] = windows_minus_turned(v[1], v[3]);
    windows_dft2(even);
    windows_dft2(odd);
    v[0] = even[0];
    v[1] = odd[0];
    v[2] = even[1];
    v[3] = odd[1];
}

/* The DFT of 8 values, in place. */
KN_INLINE void windows_dft8(windows_complex *v)
{
    windows_complex even[4];
    windows_complex odd[4];
    even[0] = windows_plus(v[0], v[4]);
    even[1] = windows_plus(v[1], v[5]);
    even[2] = windows_plus(v[2], v[6]);
    even[3] = windows_plus(v[3], v[7]);
    odd[0] = windows_minus(v[0], v[4]);
    odd[1] = windows_eighth(windows_minus(v[1], v[5]));
    odd[2] = windows_minus_turned(v[2], v[6]);
    odd[3] = windows_eighth(windows_minus_turned(v[3], v[7]));
    windows_dft4(even);
    windows_dft4(odd);
    v[0] = even[0];
    v[1] = odd[0];
    v[2] = even[1];
    v[3] = odd[1];
    v[4] = even[2];
    v[5] = odd[2];
    v[6] = even[3];
    v[7] = odd[3];
}

/* a * b, where b is two constants */
KN_INLINE windows_complex windows_times(windows_complex a, const float *b)
{
    const float b_re = KN_READ_FLOAT(b[0]);
    const float b_im = KN_READ_FLOAT(b[1]);
    const float re_re = windows_mul(a.re, b_re);
    const float re_im = windows_mul(a.re, b_im);
    const float im_im = windows_mul(a.im, b_im);
    const float im_re = windows_mul(a.im, b_re);
    windows_complex result;
    result.re = windows_sub(re_re, im_im);
    result.im = windows_add(re_im, im_re);
    return result;
}

/* The DFT of 8 points that lie `apart` floats from each other, times any `twiddles`. */
KN_INLINE void windows_butterfly8(float *z, int apart, const float *twiddles)
{
    windows_complex v[8];
    v[0].re = z[0];
    v[0].im = z[1];
    v[1].re = z[apart];
    v[1].im = z[apart + 1];
    v[2].re = z[(2 * apart)];
    v[2].im = z[(2 * apart) + 1];
    v[3].re = z[(3 * apart)];
    v[3].im = z[(3 * apart) + 1];
    v[4].re = z[(4 * apart)];
    v[4].im = z[(4 * apart) + 1];
    v[5].re = z[(5 * apart)];
    v[5].im = z[(5 * apart) + 1];
    v[6].re = z[(6 * apart)];
    v[6].im = z[(6 * apart) + 1];
    v[7].re = z[(7 * apart)];
    v[7].im = z[(7 * apart) + 1];
    windows_dft8(v);
    if (twiddles != NULL) {
        v[1] = windows_times(v[1], &twiddles[0]);
        v[2] = windows_times(v[2], &twiddles[2]);
        v[3] = windows_times(v[3], &twiddles[4]);
        v[4] = windows_times(v[4], &twiddles[6]);
        v[5] = windows_times(v[5], &twiddles[8]);
        v[6] = windows_times(v[6], &twiddles[10]);
        v[7] = windows_times(v[7], &twiddles[12]);
    }
    z[0] = v[0].re;
    z[1] = v[0].im;
    z[apart] = v[1].re;
    z[apart + 1] = v[1].im;
    z[(2 * apart)] = v[2].re;
    z[(2 * apart) + 1] = v[2].im;
    z[(3 * apart)] = v[3].re;
    z[(3 * apart) + 1] = v[3].im;
    z[(4 * apart)] = v[4].re;
    z[(4 * apart) + 1] = v[4].im;
    z[(5 * apart)] = v[5].re;
    z[(5 * apart) + 1] = v[5].im;
    z[(6 * apart)] = v[6].re;
    z[(6 * apart) + 1] = v[6].im;
    z[(7 * apart)] = v[7].re;
    z[(7 * apart) + 1] = v[7].im;
}

/* Pass 1 of a 16-point complex FFT, in place. */
KN_APART void windows_fft1(float *z)
{
    static const float twiddles[1][14] KN_IN_FLASH = {
        {
            9.23879504e-01f, -3.82683426e-01f, 7.07106769e-01f, -7.07106769e-01f, 3.82683426e-01f,
            -9.23879504e-01f, 0.00000000e+00f, -1.00000000e+00f, -3.82683426e-01f, -9.23879504e-01f,
            -7.07106769e-01f, -7.07106769e-01f, -9.23879504e-01f, -3.82683426e-01f,
        },
    };
    const int radix = 8;
    const int apart = 4; /* floats between a butterfly's points */
    KN_KEEP_LOOP
    for (int block = 0; block < 32; block += radix * apart) {
        windows_butterfly8(&z[block], apart, NULL);
        KN_KEEP_LOOP
        for (int k = 1; k < 2; k++) {
            windows_butterfly8(&z[block + (2 * k)], apart, twiddles[k - 1]);
        }
    }
}

/* The DFT of 2 points that lie `apart` floats from each other, times any `twiddles`. */
KN_INLINE void windows_butterfly2(float *z, int apart, const float *twiddles)
{
    windows_complex v[2];
    v[0].re = z[0];
    v[0].im = z[1];
    v[1].re = z[apart];
    v[1].im = z[apart + 1];
    windows_dft2(v);
    if (twiddles != NULL) {
        v[1] = windows_times(v[1], &twiddles[0]);
    }
    z[0] = v[0].re;
    z[1] = v[0].im;
    z[apart] = v[1].re;
    z[apart + 1] = v[1].im;
}

/* Pass 2 of a 16-point complex FFT, in place. */
KN_APART void windows_fft2(float *z)
{
    const int radix = 2;
    const int apart = 2; /* floats between a butterfly's points */
    KN_KEEP_LOOP
    for (int block = 0; block < 32; block += radix * apart) {
        windows_butterfly2(&z[block], apart, NULL);
    }
}

/* The power of each frequency from 0 to 16, summed in bands from both ends. z is used up. */
KN_APART void windows_spectrum(float *z, windows_channel *c)
{
    static const windows_mirror mirrors[] KN_IN_FLASH = {
        {0, 0, {1.00000000e+00f, -0.00000000e+00f} },
        {4, 30, {9.80785251e-01f, -1.95090324e-01f} },
        {8, 26, {9.23879504e-01f, -3.82683426e-01f} },
        {12, 22, {8.31469595e-01f, -5.55570245e-01f} },
        {16, 18, {7.07106769e-01f, -7.07106769e-01f} },
        {20, 14, {5.55570245e-01f, -8.31469595e-01f} },
        {24, 10, {3.82683426e-01f, -9.23879504e-01f} },
        {28, 6, {1.95090324e-01f, -9.80785251e-01f} },
        {2, 2, {0.00000000e+00f, -1.00000000e+00f} },
    };
    const int band_width = 2;
    const windows_mirror *mirror = mirrors;
    float largest = -1.0f;
    int peak = 0;
    int k = 0;
    KN_KEEP_LOOP
    for (int i = WINDOWS_WINDOW; i < 32; i++) {
        z[i] = windows_rounded(0.0f); /* the barrier keeps memset out */
    }
    windows_fft1(z);
    windows_fft2(z);
    KN_KEEP_LOOP
    for (int band = 0; band <= 4; band++) {
        /* The last turn takes only the middle frequency, which is its own mirror. */
        const int end = k + ((band < 4) ? band_width : 1);
        KN_KEEP_LOOP
        do {
            const float *const low = &z[KN_READ_16(mirror->low)];
            const float *const high = &z[KN_READ_16(mirror->high)];
            windows_complex odd;
            windows_complex even;
            odd.re = windows_add(low[1], high[1]);
            odd.im = windows_sub(high[0], low[0]);
            even.re = windows_add(low[0], high[0]);
            even.im = windows_sub(low[1], high[1]);
            odd = windows_times(odd, mirror->root);
            const windows_complex at_k = windows_plus(even, odd);
            const windows_complex mirrored = windows_minus(even, odd);
            const float at_k_re = windows_mul(at_k.re, at_k.re);
            const float at_k_im = windows_mul(at_k.im, at_k.im);
            const float mirrored_re = windows_mul(mirrored.re, mirrored.re);
            const float mirrored_im = windows_mul(mirrored.im, mirrored.im);
            const float rising = windows_add(at_k_re, at_k_im);
            const float falling = windows_add(mirrored_re, mirrored_im);
            if (rising > largest) {
                largest = rising;
                peak = k;
            }
            if (falling > largest) {
                largest = falling;
                peak = 16 - k;
            }
            mirror++;
            k++;
        } while (k != end);
    }
    c->peak = (float)peak;
}

KN_INLINE float windows_within(float x, float low, float high)
{
    return (x < low) ? low : ((x > high) ? high : x);
}

/* Each feature is held near the range that training saw. Returns 0, or 1 if the window is refused. */
KN_APART int windows_features(const float *x, float *features)
{
    windows_channel sums[WINDOWS_INPUTS];
    int refused;
    /* x, from -4.9515 to 4.940908 */
    refused = windows_survey(&x[0], &sums[0], -5.29600075e-03f, 0x813C8E9Au);
    if (refused == 0) {
        /* y, from -5.009988 to 5.006 */
        refused = windows_survey(&x[1], &sums[1], -1.99400028e-03f, 0x814082FAu);
    }
    if (refused == 0) {
        float z[32];
        windows_measure(&x[0], &sums[0], &x[1], sums[1].centre, z);
        windows_spectrum(z, &sums[0]);
        windows_measure(&x[1], &sums[1], &x[1], sums[1].centre, z);
        windows_spectrum(z, &sums[1]);
        /* x RMS */
        const float channel0_mean = sums[0].centre;
        const float per_sample = 5.00000007e-02f;
        const float channel0_noise_floor = 6.11572848e-10f;
        const float channel0_variance = windows_add(windows_mul(sums[0].squares, per_sample), channel0_noise_floor);
        const float channel0_mean_square = windows_add(windows_mul(channel0_mean, channel0_mean), channel0_variance);
        features[0] = windows_within(
            windows_mul(channel0_mean_square, windows_inverse_root(channel0_mean_square)),
            5.28677702e-01f, 8.95698428e-01f);
        /* x peak frequency */
        const float per_bin = 3.12500000e-02f;
        features[1] = windows_within(
            windows_mul(sums[0].peak, per_bin),
            -6.25000000e-02f, 3.12500000e-01f);
        /* x lead over y */
        const float channel0_scale = windows_inverse_root(channel0_variance);
        const float channel0_autocorrelation = windows_mul(windows_mul(windows_mul(sums[0].lagged, per_sample), channel0_scale), channel0_scale);
        const float channel1_noise_floor = 6.20009988e-10f;
        const float channel1_variance = windows_add(windows_mul(sums[1].squares, per_sample), channel1_noise_floor);
        const float channel1_scale = windows_inverse_root(channel1_variance);
        const float channel1_autocorrelation = windows_mul(windows_mul(windows_mul(sums[1].lagged, per_sample), channel1_scale), channel1_scale);
        const float above_one = 1.01999998e+00f;
        features[2] = windows_within(
            windows_mul(windows_mul(windows_mul(windows_mul(sums[0].ahead, per_sample), channel0_scale), channel1_scale), windows_inverse_root(windows_sub(above_one, windows_mul(channel0_autocorrelation, channel1_autocorrelation)))),
            9.91186380e-01f, 2.18137622e+00f);
        /* y RMS */
        const float channel1_mean = sums[1].centre;
        const float channel1_mean_square = windows_add(windows_mul(channel1_mean, channel1_mean), channel1_variance);
        features[3] = windows_within(
            windows_mul(channel1_mean_square, windows_inverse_root(channel1_mean_square)),
            5.46352506e-01f, 8.91404152e-01f);
        /* y peak frequency */
        features[4] = windows_within(
            windows_mul(sums[1].peak, per_bin),
            -1.56250000e-02f, 2.96875000e-01f);
    }
    return refused;
}

/* The guard accepts low to low + width. The activation is (reading - low) * gain >> 16. */
typedef struct {
    int32_t low;
    uint32_t width;
    uint32_t gain;
} windows_input_step;

/* Every number of the network, in the order of use. A layer comes in tiles of four neurons, a to
 * d, padded with zeros: their biases, then their weights for each pair of inputs, 0 and 1. The
 * order is a0 b0 a1 b1 c0 d0 c1 d1 in 8 bits, and a0 a1 b0 b1 c0 c1 d0 d1 in 16. */
static const struct {
    windows_input_step steps[5];
    struct {
        int32_t biases[4];
        int8_t weights[24];
    } layer1[1];
    struct {
        int32_t biases[4];
        int8_t weights[16];
    } layer2[1];
} windows_table KN_IN_FLASH = {
    {
        {34517, 74866u, 23720u}, /* x RMS: 34517 to 109383, for readings of about 0.3451674 to 1.093833 */
        {-25000, 78112u, 27492u}, /* x peak frequency: -25000 to 53112, for readings of about -0.25 to 0.5311153 */
        {39609, 245874u, 8662u}, /* x lead over y: 39609 to 285483, for readings of about 0.3960915 to 2.854833 */
        {37205, 69188u, 29878u}, /* y RMS: 37205 to 106393, for readings of about 0.3720478 to 1.06393 */
        {-17188, 62500u, 29255u}, /* y peak frequency: -17188 to 45312, for readings of about -0.171875 to 0.453125 */
    },
    /* Layer 1: 5 to 4. */
    {
        { {3023628, 4060683, -666457, -3293836}, {
            16, -127, -24, -10, 78, 24, 78, 127, -32, -127, -127, 43, -7, 56, -127, -104, -23, -49, 0,
            0, 37, 127, 0, 0,
        } },
    },
    /* Layer 2: 4 to 2. */
    {
        { {5706, -6994, 0, 0}, {
            -27, 127, -37, 27, 0, 0, 0, 0, 61, -14, -8, -32, 0, 0, 0, 0,
        } },
    },
};

/* The sums of four neurons, two inputs at a time. */
KN_STATIC void windows_tile8(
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

KN_INLINE int16_t windows_integer_relu(int32_t sum, uint8_t shift)
{
    int16_t activation = 0;
    if (sum >= 0) {
        const uint32_t shifted = (uint32_t)sum >> shift;
        activation = (shifted > (uint32_t)KN_TOP) ? (int16_t)KN_TOP : (int16_t)shifted;
    }
    return activation;
}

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
        KN_RECALL(0, 8) KN_BIASES() KN_FETCH(4, 1, 0) KN_FETCH(5, 1, 4) KN_FETCH(6, 1, 8)
        KN_FETCH(7, 1, 12) KN_FETCH(2, 0, 0) KN_FETCH(3, 0, 4) KN_MAC4(8, 10, 4, 2)
        KN_MAC4(11, 14, 5, 2) KN_MAC4(8, 10, 6, 3) KN_MAC4(11, 14, 7, 3) KN_FETCH(4, 1, 16)
        KN_FETCH(5, 1, 20) KN_FETCH(2, 0, 8) KN_MAC4(8, 10, 4, 2) KN_MAC4(11, 14, 5, 2)
        KN_BUMP(1, 24) KN_RECALL(0, 8) KN_BUMP(0, 12) KN_RELU(8, 9, 0) KN_RELU(10, 9, 2)
        KN_RELU(11, 9, 4) KN_RELU(14, 9, 6)
        /* Layer 2. */
        KN_RECALL(0, 8) KN_BUMP(0, 12) KN_BIASES() KN_FETCH(4, 1, 0) KN_FETCH(5, 1, 8)
        KN_FETCH(2, 0, 0) KN_FETCH(3, 0, 4) KN_MAC4(8, 10, 4, 2) KN_MAC4(8, 10, 5, 3) KN_BUMP(1, 16)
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
#else
/* Guards the readings and fills `sums` from the last layer. Returns 0 if it did. */
static int windows_sums(const int32_t *x, int32_t *sums)
{
    int16_t activations[10];
    int refused = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 5; i++) {
        const uint32_t above = (uint32_t)x[i] - (uint32_t)KN_READ_32(windows_table.steps[i].low);
        if (above > KN_READ_U32(windows_table.steps[i].width)) {
            refused = 1;
            break;
        }
        const uint32_t scaled = (above * KN_READ_U32(windows_table.steps[i].gain)) >> 16u;
        activations[i] = (int16_t)scaled;
    }
    activations[5] = 0; /* the layers read pairs */
    if (refused == 0) {
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            windows_tile8(windows_table.layer1[tile].biases, windows_table.layer1[tile].weights,
                activations, 3, sums);
            KN_KEEP_LOOP
            for (int i = 0; i < 4; i++) {
                const int neuron = (4 * tile) + i;
                activations[6 + neuron] = windows_integer_relu(sums[i], 9u);
            }
        }
        KN_KEEP_LOOP
        for (int tile = 0; tile < 1; tile++) {
            windows_tile8(windows_table.layer2[tile].biases, windows_table.layer2[tile].weights,
                &activations[6], 2, &sums[4 * tile]);
        }
    }
    return refused;
}
#endif

/* The nearest integer, with ties to even. One that int32 lacks becomes one that no guard accepts. */
KN_STATIC int32_t windows_nearest(float value)
{
    const uint32_t exponent_of_2_31 = 158u;
    const uint32_t bits = windows_bits(value);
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
/* Scales each reading and takes the nearest integer. Returns 0, unless it finds a NaN. */
KN_INLINE int windows_round(const float *x, const float *scales, int32_t *readings)
{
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
        : [x] "+r"(x), [scale] "+r"(scales), [to] "+r"(readings), [total] "+t"(total)
        : : "s0", "s7", "s1", "s8", "s2", "s9", "s3", "s10", "s4", "s11", "memory");
    return (windows_size_bits(total) >= (KN_EXPONENT_BITS << 1u)) ? 1 : 0;
}
#else
/* Scales each reading and takes the nearest integer. Returns 0: the guard refuses a NaN. */
KN_INLINE int windows_round(const float *x, const float *scales, int32_t *readings)
{
    KN_KEEP_LOOP
    for (int i = 0; i < 5; i++) {
        readings[i] = windows_nearest(windows_mul(x[i], KN_READ_FLOAT(scales[i])));
    }
    return 0;
}
#endif

/* Output i, times its scale. */
KN_INLINE int32_t windows_output(const int32_t *sums, int i)
{
    return sums[i];
}

/* The first of the largest logits. */
KN_INLINE int windows_pick(const int32_t *logits)
{
    int32_t largest = logits[0];
    int best = 0;
    for (int i = 1; i < 2; i++) {
        if (logits[i] > largest) {
            largest = logits[i];
            best = i;
        }
    }
    return best;
}

/* What the float functions share. Returns the index of the largest logit, or WINDOWS_UNKNOWN. */
static int windows_network(const float *x, float *y)
{
    static const float output_steps[] KN_IN_FLASH = {
        3.33722055e-05f, 3.33722055e-05f,
    };
    int32_t sums[4];
    int answer = WINDOWS_UNKNOWN;
    int32_t integers[5];
    int refused;
    static const float input_scales[] KN_IN_FLASH = {
        1.00000000e+05f, 1.00000000e+05f, 1.00000000e+05f, 1.00000000e+05f, 1.00000000e+05f,
    };
    refused = windows_round(x, input_scales, integers);
    if (refused == 0) {
        refused = windows_sums(integers, sums);
    }
    if (refused == 0) {
        if (y != NULL) {
            KN_KEEP_LOOP
            for (int i = 0; i < 2; i++) {
                y[i] = windows_mul(windows_rounded((float)windows_output(sums, i)), KN_READ_FLOAT(output_steps[i]));
            }
        }
        answer = windows_pick(sums);
    }
    return answer;
}

static int windows_run(const float *x, float *y)
{
    float values[5];
    int answer = WINDOWS_UNKNOWN;
    int refused = 0;
    refused = windows_features(x, values);
    if (refused == 0) {
        answer = windows_network(values, y);
    }
    return answer;
}

KN_STATIC int windows_fill_unknown(float *y, int count)
{
    KN_KEEP_LOOP
    for (int i = count; i > 0; i--) {
        y[i - 1] = windows_from_bits(KN_NAN_BITS);
    }
    return WINDOWS_UNKNOWN;
}

/* exp(-|x|), as 2^-k * exp(r) with |r| <= ln 2 / 2. */
KN_STATIC float windows_decay(float x)
{
    const uint32_t limit = 0x42800000u; /* 64.0 */
    const uint32_t magnitude = windows_bits(x) & KN_SIZE_BITS;
    float result = 0.0f;
    if (magnitude < limit) {
        const float size = windows_from_bits(magnitude);
        const float log2_e = 1.44269502e+00f;
        const float ln2_high = 6.93359375e-01f;
        const float ln2_low = -2.12194442e-04f;
        const int k = (int)windows_add(windows_mul(size, log2_e), 0.5f);
        const float whole = (float)k;
        const float r = windows_add(windows_sub(windows_mul(whole, ln2_high), size), windows_mul(whole, ln2_low));
        float series = 1.38888892e-03f; /* Taylor's, from the sixth power down */
        series = windows_add(windows_mul(series, r), 8.33333377e-03f);
        series = windows_add(windows_mul(series, r), 4.16666679e-02f);
        series = windows_add(windows_mul(series, r), 1.66666672e-01f);
        series = windows_add(windows_mul(series, r), 5.00000000e-01f);
        series = windows_add(windows_mul(series, r), 1.00000000e+00f);
        series = windows_add(windows_mul(series, r), 1.00000000e+00f);
        result = windows_from_bits(windows_bits(series) - ((uint32_t)k << KN_FRACTION_WIDTH));
    }
    return result;
}

/* The 1 is hidden, or -ffast-math could swap the division for an estimate. */
KN_INLINE float windows_reciprocal(float x)
{
    return windows_rounded(windows_rounded(1.0f) / x);
}

/* Turns the logits in p into probabilities, unless there is no best class. */
KN_INLINE int windows_softmax(float *p, int best)
{
    int status = 0;
    if (best < 0) {
        status = windows_fill_unknown(p, WINDOWS_CLASSES);
    } else {
        const float largest = p[best];
        float total = 0.0f;
        KN_KEEP_LOOP
        for (int i = 0; i < WINDOWS_CLASSES; i++) {
            p[i] = windows_decay(windows_sub(p[i], largest));
            total = windows_add(total, p[i]);
        }
        const float share = windows_reciprocal(total);
        KN_KEEP_LOOP
        for (int i = 0; i < WINDOWS_CLASSES; i++) {
            p[i] = windows_mul(p[i], share);
        }
    }
    return status;
}

/* Fills y with the logits and returns the class; or else WINDOWS_UNKNOWN. */
KN_APART int windows_look(const float *x, float *y)
{
    float values[5];
    int answer = WINDOWS_UNKNOWN;
    int refused = 0;
    refused = windows_features(x, values);
    if (refused == 0) {
        answer = windows_network(values, y);
    }
    return answer;
}

/* Where x lies from `low` to `high`, as 0 to 4095. */
KN_INLINE int32_t windows_to_steps(float x, float low, float high, float gain)
{
    return (int32_t)windows_mul(windows_sub(windows_within(x, low, high), low), gain);
}

/* About 4096 * exp(logit - largest). */
KN_INLINE uint32_t windows_odds(float logit, float largest)
{
    const int32_t gap = windows_to_steps(windows_sub(largest, logit), 0.00000000e+00f, 1.60000000e+01f, 2.55937500e+02f);
    const uint32_t halvings = ((uint32_t)gap * 369u) >> 8u; /* times 256 */
    const uint32_t part = halvings & 255u;
    const uint32_t power = (65536u - (168u * part)) + ((40u * part * part) >> 8u);
    return power >> ((halvings >> 8u) + 4u);
}

/* The probability of the best class, in percent. */
KN_STATIC int windows_confidence(const float *logits, int best)
{
    const float largest = logits[best];
    uint32_t total = 0u;
    uint32_t percent = 0u;
    KN_KEEP_LOOP
    for (int i = 0; i < WINDOWS_OUTPUTS; i++) {
        total += windows_odds(logits[i], largest);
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
KN_STATIC void windows_debounce(windows_stream *s, int answer)
{
    const int vote = (s->confidence >= s->sure) ? answer : WINDOWS_UNKNOWN;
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
        s->state = WINDOWS_UNKNOWN;
        s->missed = 0;
    }
    if ((vote != WINDOWS_UNKNOWN) && (vote != s->state) && (s->agreed >= s->agree) && (s->resting == 0)) {
        s->state = (int16_t)vote;
        s->missed = 0;
        s->event = (int16_t)vote;
        s->event_confidence = s->confidence;
        s->resting = s->rest;
    }
}

/* Notes the latest window's class, and returns what the caller gets. */
KN_APART int windows_settle(windows_stream *s, int best)
{
    int answer = WINDOWS_UNKNOWN;
    s->strangeness = 30000;
    s->confidence = 0;
    if (best >= 0) {
        s->strangeness = 0;
        s->confidence = (int16_t)windows_confidence(s->logits, best);
        answer = best;
    } else {
        (void)windows_fill_unknown(s->logits, WINDOWS_OUTPUTS);
    }
    windows_debounce(s, answer);
    return answer;
}

KN_STATIC int16_t windows_within_int(int value, int low, int high)
{
    const int raised = (value < low) ? low : value;
    const int held = (raised > high) ? high : raised;
    return (int16_t)held;
}

/* The first of the largest logits. Copies them to y unless it is null. */
KN_INLINE int windows_pick_float(const float *logits, float *y)
{
    int best = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < 2; i++) {
        if (y != NULL) {
            y[i] = logits[i];
        }
        if (logits[i] > logits[best]) {
            best = i;
        }
    }
    return best;
}

/* Whether any of the values lacks the expected bits. */
KN_STATIC int windows_differ(const float *values, const uint32_t *expected, int count)
{
    int differ = 0;
    KN_KEEP_LOOP
    for (int i = 0; i < count; i++) {
        if (windows_bits(values[i]) != KN_READ_U32(expected[i])) {
            differ = 1;
        }
    }
    return differ;
}

int windows_forward(const float *x, float *y)
{
    int status = 0;
    if (windows_run(x, y) < 0) {
        status = windows_fill_unknown(y, WINDOWS_OUTPUTS);
    }
    return status;
}

int windows_classify(const float *x)
{
    return windows_run(x, NULL);
}

int windows_probabilities(const float *x, float *p)
{
    return windows_softmax(p, windows_run(x, p));
}

const char *windows_label(int class_index)
{
    const char *label;
    switch (class_index) {
    case WINDOWS_CLASS_FAST:
        label = "fast";
        break;
    case WINDOWS_CLASS_SLOW:
        label = "slow";
        break;
    default:
        label = "unknown";
        break;
    }
    return label;
}

void windows_stream_init(windows_stream *s)
{
    s->count = 0;
    s->strangeness = 30000;
    s->confidence = 0;
    s->event = WINDOWS_WAIT;
    s->event_confidence = 0;
    s->state = WINDOWS_UNKNOWN;
    s->vote = WINDOWS_UNKNOWN;
    s->agreed = 0;
    s->missed = 0;
    s->resting = 0;
    s->agree = WINDOWS_DEBOUNCE_AGREE;
    s->sure = WINDOWS_DEBOUNCE_SURE;
    s->release = WINDOWS_DEBOUNCE_RELEASE;
    s->rest = WINDOWS_DEBOUNCE_REST;
}

int windows_stream_push(windows_stream *s, const float *sample)
{
    const int channels = WINDOWS_INPUTS;
    int answer = WINDOWS_WAIT;
    if (s->count == WINDOWS_WINDOW) {
        const int hop = WINDOWS_HOP;
        KN_KEEP_LOOP
        for (int i = 0; i < ((WINDOWS_WINDOW - hop) * channels); i++) {
            /* The barrier keeps memmove out. */
            s->window[i] = windows_rounded(s->window[i + (hop * channels)]);
        }
        s->count = WINDOWS_WINDOW - WINDOWS_HOP;
    }
    if (s->count >= 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < channels; i++) {
            s->window[(s->count * channels) + i] = windows_rounded(sample[i]);
        }
    }
    s->count++;
    if (s->count >= WINDOWS_WINDOW) {
        answer = windows_look(s->window, s->logits);
        answer = windows_settle(s, answer);
    }
    return answer;
}

void windows_stream_set_debounce(windows_stream *s, int agree, int sure, int release, int rest)
{
    s->agree = windows_within_int(agree, 1, 30000);
    s->sure = windows_within_int(sure, 0, 100);
    s->release = windows_within_int(release, 1, 30000);
    s->rest = windows_within_int(rest, 0, 30000);
}

int windows_stream_event(windows_stream *s, int *confidence)
{
    const int event = s->event;
    s->event = WINDOWS_WAIT;
    if (confidence != NULL) {
        *confidence = s->event_confidence;
    }
    return event;
}

int windows_stream_state(const windows_stream *s)
{
    return s->state;
}

int windows_stream_outputs(const windows_stream *s, float *y)
{
    int status = 0;
    if (s->strangeness == 0) {
        volatile float *const outputs = y; /* which keeps memcpy out */
        KN_KEEP_LOOP
        for (int i = 0; i < WINDOWS_OUTPUTS; i++) {
            outputs[i] = s->logits[i];
        }
    } else {
        (void)windows_fill_unknown(y, WINDOWS_OUTPUTS);
        status = WINDOWS_UNKNOWN;
    }
    return status;
}

int windows_stream_probabilities(const windows_stream *s, float *p)
{
    int best = WINDOWS_UNKNOWN;
    if (s->strangeness == 0) {
        best = windows_pick_float(s->logits, p);
    }
    return windows_softmax(p, best);
}

/* Streams made-up samples, the last of them NaN. Since the guard may refuse their features, it then
 * runs the network alone. It holds a whole stream on the stack. */
int windows_self_test(void)
{
    /* Each channel's lowest sample and its step. */
    static const float ranges[WINDOWS_INPUTS][2] KN_IN_FLASH = {
        {-1.24199998e+00f, 3.77349861e-05f},
        {-1.21899998e+00f, 3.79943849e-05f},
    };
    /* The bits of each answer's outputs, then its class plus one, then a sum of its features' bits. */
    static const uint32_t answers[3][4] KN_IN_FLASH = {
        {
            0xBFB891B2u, 0xBF8C54FDu, 0x00000002u, 0x3B1B6E23u,
        },
        {
            0xC01AA342u, 0x40B42CFDu, 0x00000002u, 0x39D854CBu,
        },
        {
            0x7FC00000u, 0x7FC00000u, 0x00000000u, 0x00007530u,
        },
    };
    /* The bits of a row of features, and of the network's outputs for it. */
    static const uint32_t row[] KN_IN_FLASH = {
        0x3F3BDD80u, 0x3DF54CDAu, 0x3FCFCA3Cu, 0x3F49318Bu, 0x3E0822CEu,
    };
    static const uint32_t outputs[] KN_IN_FLASH = {
        0xBE997D18u, 0x3DFE9702u,
    };
    windows_stream stream;
    float sample[WINDOWS_INPUTS];
    float features[5];
    float y[2];
    const uint32_t multiplier = 25173u;
    const uint32_t increment = 13849u;
    uint32_t state = 0u; /* of a linear congruential generator */
    int due = WINDOWS_WINDOW;
    int probe = 1;
    int failed = 0;
    windows_stream_init(&stream);
    while ((failed == 0) && (probe <= 3)) {
        due--;
        KN_KEEP_LOOP
        for (int i = 0; i < WINDOWS_INPUTS; i++) {
            state = ((state * multiplier) + increment) & 0xFFFFu;
            sample[i] = windows_mul(windows_rounded((float)(int32_t)state), KN_READ_FLOAT(ranges[i][1]));
            sample[i] = windows_add(sample[i], KN_READ_FLOAT(ranges[i][0]));
            if ((probe == 3) && (due == 0)) {
                sample[i] = windows_from_bits(KN_NAN_BITS);
            }
        }
        const int answer = windows_stream_push(&stream, sample);
        if ((answer == WINDOWS_WAIT) != (due != 0)) {
            failed = probe;
        }
        if ((failed == 0) && (due == 0)) {
            const uint32_t *const words = answers[probe - 1];
            uint32_t sum = 0u;
            const int class_plus_one = answer + 1;
            if ((uint32_t)class_plus_one != KN_READ_U32(words[WINDOWS_OUTPUTS])) {
                failed = probe;
            }
            sum = (uint32_t)stream.strangeness + (uint32_t)stream.confidence;
            if (windows_features(stream.window, features) == 0) {
                KN_KEEP_LOOP
                for (int i = 0; i < 5; i++) {
                    sum += windows_bits(features[i]);
                }
            }
            if ((windows_differ(stream.logits, words, WINDOWS_OUTPUTS) != 0) || (sum != KN_READ_U32(words[3]))) {
                failed = probe;
            }
            probe++;
            due = WINDOWS_HOP;
        }
    }
    if (failed == 0) {
        KN_KEEP_LOOP
        for (int i = 0; i < 5; i++) {
            features[i] = windows_from_bits(KN_READ_U32(row[i]));
        }
        if ((windows_network(features, y) < 0) || (windows_differ(y, outputs, 2) != 0)) {
            failed = probe;
        }
    }
    return failed;
}
