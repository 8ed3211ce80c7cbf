/* layers/depthwise.py */
#include "conv_layer.h"

#define WIDEST 7 /* as in depthwise.py */
#define EACH_TAP(k) _Pragma("unroll") for (int k = 0; k < WIDEST; k++) if (k < width)

void depthwise_forward(const LayerJob *layer, int part, int learning)
{
    const long steps = layer->x->steps, channels = layer->x->channels;
    const long width = layer->settings[DEPTHWISE_WIDTH], dilation = layer->settings[DEPTHWISE_DILATION];
    const long repeats = layer->settings[DEPTHWISE_REPEATS], after = layer->settings[DEPTHWISE_AFTER];
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    for (long t = 0; t < steps; t++) {
        for (long c = 0; c < channels; c += TILE) {
            Lanes sums[TILE];
            EACH(j) sums[j] = 0;
            const float *w = layer->parameters + c;
            for (long at = t + after - (width - 1) * dilation; at <= t + after && at < steps; at += dilation, w += channels)
                if (at >= 0 || repeats) EACH(j) sums[j] += x[(at < 0 ? 0 : at) * channels + c + j] * w[j];
            EACH(j) y[t * channels + c + j] = sums[j];
        }
    }
}

/* Each step of x meets, through each tap, the error of one step of y. */
void depthwise_backward(const LayerJob *layer, int part)
{
    const long steps = layer->x->steps, channels = layer->x->channels;
    const long width = layer->settings[DEPTHWISE_WIDTH], dilation = layer->settings[DEPTHWISE_DILATION];
    const long padded = layer->settings[DEPTHWISE_REPEATS] ? steps : 0, after = layer->settings[DEPTHWISE_AFTER];
    for (long c = 0; c < channels; c += TILE) {
        const Lanes *x = values_of(layer->x, part) + c, *error = errors_of(layer->y, part) + c;
        Lanes *x_error = errors_of(layer->x, part) + c, slopes[WIDEST][TILE], sums[TILE];
        const float *w = layer->parameters + c;
        EACH_TAP(k) EACH(j) slopes[k][j] = 0;
        for (long t = 0; t < steps; t++) {
            EACH(j) sums[j] = 0;
            EACH_TAP(k) {
                const long at = t - after + (width - 1 - k) * dilation;
                if (at >= 0 && at < steps) EACH(j) {
                    sums[j] += error[at * channels + j] * w[k * channels + j];
                    slopes[k][j] += error[at * channels + j] * x[t * channels + j];
                }
            }
            EACH(j) x_error[t * channels + j] = sums[j];
        }
        /* The first step also meets those of all the steps that read it as padding. */
        EACH_TAP(k) {
            EACH(j) sums[j] = 0;
            for (long t = 0; t < (width - 1 - k) * dilation && t < padded; t++) EACH(j) sums[j] += error[t * channels + j];
            EACH(j) {
                x_error[j] += sums[j] * w[k * channels + j];
                layer->gradient[k * channels + c + j] += (float)sum_lanes(slopes[k][j] + sums[j] * x[j]);
            }
        }
    }
}
