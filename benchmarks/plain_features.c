/* The usual way to compute window features: loops, libm and a complex radix-2 FFT. */
#include <math.h>

#define WINDOW 128
#define CHANNELS 3
#define BANDS 8

/* Filled in by features.py: the Hann window, and cos and sin for half a circle. */
static const float hann[WINDOW] = {HANN}, cosine[WINDOW / 2] = {COSINE}, sine[WINDOW / 2] = {SINE};

static void fft(float *re, float *im)
{
    for (int i = 1, j = 0; i < WINDOW; i++) {
        int bit = WINDOW >> 1;
        for (; j & bit; bit >>= 1) j ^= bit;
        j ^= bit;
        if (i < j) {
            const float swapped = re[i]; /* im is still all zeros */
            re[i] = re[j];
            re[j] = swapped;
        }
    }
    for (int half = 1; half < WINDOW; half *= 2) {
        for (int k = 0; k < half; k++) {
            const float c = cosine[k * (WINDOW / 2 / half)], s = sine[k * (WINDOW / 2 / half)];
            for (int a = k, b = k + half; a < WINDOW; a += 2 * half, b += 2 * half) {
                const float x = re[b] * c + im[b] * s, y = im[b] * c - re[b] * s;
                re[b] = re[a] - x, im[b] = im[a] - y;
                re[a] += x, im[a] += y;
            }
        }
    }
}

int plain_features(const float *x, float *out)
{
    for (int channel = 0; channel < CHANNELS; channel++, x++) {
        float re[WINDOW], im[WINDOW], mean = 0, low = x[0], high = x[0], squares = 0, fourths = 0;
        float previous = 0, largest = -1;
        int crossings = 0, peak = 0;
        for (int i = 0; i < WINDOW; i++) {
            const float sample = x[i * CHANNELS];
            mean += sample / WINDOW;
            if (sample < low) low = sample;
            if (sample > high) high = sample;
        }
        for (int i = 0; i < WINDOW; i++) {
            const float centred = x[i * CHANNELS] - mean;
            squares += centred * centred;
            fourths += centred * centred * centred * centred;
            crossings += centred * previous < 0;
            previous = centred;
            re[i] = centred * hann[i], im[i] = 0;
        }
        const float variance = squares / WINDOW + 1e-12f, deviation = sqrtf(variance);
        *out++ = mean, *out++ = deviation, *out++ = low, *out++ = high;
        *out++ = sqrtf(variance + mean * mean);
        *out++ = fmaxf(high - mean, mean - low) / deviation;
        *out++ = fourths / WINDOW / (variance * variance);
        *out++ = (float)crossings / WINDOW;
        fft(re, im);
        for (int band = 0, k = 1; band < BANDS; band++) {
            float total = 1e-12f;
            for (int i = 0; i < WINDOW / 2 / BANDS; i++, k++) {
                const float power = re[k] * re[k] + im[k] * im[k];
                total += power;
                if (power > largest) largest = power, peak = k;
            }
            *out++ = logf(total);
        }
        *out++ = (float)peak / WINDOW;
    }
    return 0;
}
