/* layers/differences.py */
#include "conv_layer.h"

void differences_forward(const LayerJob *layer, int part, int learning)
{
    const long channels = layer->x->channels, back = layer->settings[DIFFERENCES_LAG] * channels;
    const float gain = layer->settings[DIFFERENCES_GAIN];
    const Lanes *x = values_of(layer->x, part) + back;
    Lanes *y = values_of(layer->y, part);
    for (long t = 0; t < layer->y->steps; t++, x += channels, y += 2 * channels)
        for (long c = 0; c < channels; c++) y[c] = x[c], y[channels + c] = (x[c] - x[c - back]) * gain;
}

void differences_backward(const LayerJob *layer, int part)
{
    if (!layer->x->needs_errors) return;
    const long channels = layer->x->channels, back = layer->settings[DIFFERENCES_LAG] * channels;
    const float gain = layer->settings[DIFFERENCES_GAIN];
    const Lanes *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    for (long i = 0; i < back; i++) *x_error++ = 0;
    for (long t = 0; t < layer->y->steps; t++, x_error += channels, error += 2 * channels) {
        for (long c = 0; c < channels; c++) {
            x_error[c] = error[c] + error[channels + c] * gain;
            x_error[c - back] -= error[channels + c] * gain;
        }
    }
}
