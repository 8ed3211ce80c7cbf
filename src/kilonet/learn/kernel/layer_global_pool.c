/* layers/global_pool.py */
#include "conv_layer.h"

void global_pool_forward(const LayerJob *layer, int part, int learning)
{
    const int steps = layer->x->steps, channels = layer->x->channels;
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    for (int c = 0; c < channels; c++) {
        Lanes total = 0, largest = x[c];
        for (int t = 0; t < steps; t++) {
            total += x[t * channels + c];
            largest = larger(largest, x[t * channels + c]);
        }
        y[c] = total / (float)steps;
        y[channels + c] = largest;
    }
}

void global_pool_backward(const LayerJob *layer, int part)
{
    const int steps = layer->x->steps, channels = layer->x->channels;
    const Lanes *x = values_of(layer->x, part), *y = values_of(layer->y, part), *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    for (int c = 0; c < channels; c++) {
        const Lanes share = error[c] / (float)steps, largest = y[channels + c];
        Lanes prize = error[channels + c];
        for (int t = 0; t < steps; t++) {
            const Bits won = x[t * channels + c] == largest;
            x_error[t * channels + c] = share + only(won, prize);
            prize = only(~won, prize);
        }
    }
}
