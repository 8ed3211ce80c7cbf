/* The start of a block of layers/residual.py. x and y may be one tensor. */
#include "conv_layer.h"

void fork_forward(const LayerJob *layer, int part, int learning)
{
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    if (x != y)
        for (int i = 0, size = size_of(layer->y); i < size; i++) y[i] = x[i];
}

void fork_backward(const LayerJob *layer, int part)
{
    const Lanes *error = errors_of(layer->y, part);
    const Lanes *skipped = errors_of(layer->y + layer->settings[FORK_LENGTH] + 1, part);
    Lanes *x_error = errors_of(layer->x, part);
    for (int i = 0, size = size_of(layer->y); i < size; i++) x_error[i] = error[i] + skipped[i];
}
