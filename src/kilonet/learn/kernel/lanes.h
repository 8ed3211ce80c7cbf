/* Sixteen floats side by side, one for each of sixteen rows.
 *
 * The width is fixed, whatever the processor's own, and nothing is fused or reordered. So every
 * processor gives the same bits.
 */
#include <stdint.h>

#define LANES 16
#define INLINE static inline __attribute__((always_inline))
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

typedef float Lanes __attribute__((ext_vector_type(LANES)));
typedef int32_t Bits __attribute__((ext_vector_type(LANES)));

INLINE Lanes only(Bits where, Lanes x) { return (Lanes)(where & (Bits)x); }
INLINE Lanes either(Bits where, Lanes a, Lanes b) { return (Lanes)((where & (Bits)a) | (~where & (Bits)b)); }
INLINE Lanes magnitude(Lanes x) { return __builtin_elementwise_abs(x); }

/* Subnormal numbers are very slow on some processors. NaN stays. */
INLINE Lanes flushed(Lanes x, float least) { return only(~(magnitude(x) < least), x); }

/* exp(x) for x <= 0, as 2^k * exp(r) with |r| <= ln 2 / 2. */
INLINE Lanes decay(Lanes x)
{
    x = either(x < -40.0f, (Lanes)-40.0f, x);
    const Lanes shifted = x * 1.44269504f + 12582912.0f; /* its low bits now hold k */
    const Lanes k = shifted - 12582912.0f;
    const Lanes r = x - k * 0.693359375f + k * 2.12194440e-4f, r2 = r * r;
    const Lanes high = (1.0f / 24 + r * (1.0f / 120)) + r2 * (1.0f / 720);
    const Lanes series = (1.0f + r) + r2 * ((0.5f + r * (1.0f / 6)) + r2 * high);
    return series * (Lanes)((((Bits)shifted + 127) & 255) << 23);
}

/* log(x) for x >= 1, as k ln 2 + 2 atanh(s) with |s| < 0.172. */
INLINE Lanes logarithm(Lanes x)
{
    const Bits k = ((Bits)x - 0x3F3504F3) >> 23;
    const Lanes m = (Lanes)((Bits)x - (k << 23)), s = (m - 1.0f) / (m + 1.0f), s2 = s * s;
    const Lanes series = 2.0f + s2 * (2.0f / 3 + s2 * (2.0f / 5 + s2 * (2.0f / 7)));
    return __builtin_convertvector(k, Lanes) * 0.693147181f + s * series;
}

INLINE Lanes sigmoid(Lanes x)
{
    const Lanes e = decay(-magnitude(x));
    return either(x < 0.0f, e, (Lanes)1.0f) / (1.0f + e);
}

INLINE Lanes hyperbolic_tangent(Lanes x)
{
    const Lanes e = decay(-2.0f * magnitude(x)), size = (1.0f - e) / (1.0f + e);
    return either(x < 0.0f, -size, size);
}

#define FOLD(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)

/* Lane i of the result is the sum of the lanes of v[i], added in one fixed tree. */
INLINE Lanes sum_each(const Lanes *v)
{
    Lanes eights[8], fours[4], twos[2];
#pragma unroll
    for (int i = 0; i < 8; i++) {
        const Lanes a = v[2 * i], b = v[2 * i + 1];
        eights[i] = FOLD(a, b, 0, 16, 1, 17, 4, 20, 5, 21, 8, 24, 9, 25, 12, 28, 13, 29) +
                    FOLD(a, b, 2, 18, 3, 19, 6, 22, 7, 23, 10, 26, 11, 27, 14, 30, 15, 31);
    }
#pragma unroll
    for (int i = 0; i < 4; i++) {
        const Lanes a = eights[2 * i], b = eights[2 * i + 1];
        fours[i] = FOLD(a, b, 0, 1, 16, 17, 4, 5, 20, 21, 8, 9, 24, 25, 12, 13, 28, 29) +
                   FOLD(a, b, 2, 3, 18, 19, 6, 7, 22, 23, 10, 11, 26, 27, 14, 15, 30, 31);
    }
#pragma unroll
    for (int i = 0; i < 2; i++) {
        const Lanes a = fours[2 * i], b = fours[2 * i + 1];
        twos[i] = FOLD(a, b, 0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27) +
                  FOLD(a, b, 4, 5, 6, 7, 20, 21, 22, 23, 12, 13, 14, 15, 28, 29, 30, 31);
    }
    return FOLD(twos[0], twos[1], 0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23) +
           FOLD(twos[0], twos[1], 8, 9, 10, 11, 12, 13, 14, 15, 24, 25, 26, 27, 28, 29, 30, 31);
}

INLINE double sum_lanes(Lanes x)
{
    const Lanes quarters = x + FOLD(x, x, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);
    const __auto_type four = quarters.lo.lo + quarters.lo.hi;
    return (double)((four[0] + four[2]) + (four[1] + four[3]));
}
