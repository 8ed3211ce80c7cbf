/* The end of a block of layers/residual.py. */
#include "conv_layer.h"

void join_forward(const LayerJob *layer, int part, int learning)
{
    const Lanes *x = values_of(layer->x, part), *skipped = values_of(layer->x - layer->settings[JOIN_LENGTH], part);
    Lanes *y = values_of(layer->y, part);
    for (int i = 0, size = size_of(layer->y); i < size; i++) y[i] = x[i] + skipped[i];
}

void join_backward(const LayerJob *layer, int part)
{
    const Lanes *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    for (int i = 0, size = size_of(layer->y); i < size; i++) x_error[i] = error[i];
}
