/* layers/max_pool.py */
#include "conv_layer.h"

void max_pool_forward(const LayerJob *layer, int part, int learning)
{
    const int steps = layer->y->steps, channels = layer->y->channels;
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    for (int t = 0; t < steps; t++, x += 2 * channels, y += channels)
        for (int c = 0; c < channels; c++) y[c] = larger(x[c], x[channels + c]);
}

void max_pool_backward(const LayerJob *layer, int part)
{
    const int steps = layer->y->steps, channels = layer->y->channels;
    const Lanes *x = values_of(layer->x, part), *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    for (int t = 0; t < steps; t++, x += 2 * channels, x_error += 2 * channels, error += channels) {
        for (int c = 0; c < channels; c++) {
            const Bits second = x[channels + c] > x[c];
            const Lanes prize = error[c];
            x_error[c] = only(~second, prize);
            x_error[channels + c] = only(second, prize);
        }
    }
    if (layer->x->steps % 2)
        for (int c = 0; c < channels; c++) x_error[c] = 0;
}
