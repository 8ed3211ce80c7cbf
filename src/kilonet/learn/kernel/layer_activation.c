/* layers/activation.py. x and y may be one tensor. */
#include "conv_layer.h"

#include "activations.h"

#define VALUES(number, name) \
    case number: for (int i = 0; i < size; i++) y[i] = name##_value(x[i]); break;

void activation_forward(const LayerJob *layer, int part, int learning)
{
    const int size = size_of(layer->y);
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    switch (layer->settings[ACTIVATION_NUMBER]) { EACH_ACTIVATION(VALUES) }
}

/* x may be gone, so y stands in for it: a slope reads only its sign. */
#define ERRORS(number, name) \
    case number: for (int i = 0; i < size; i++) x_error[i] = error[i] * name##_slope(y[i], y[i]); break;

void activation_backward(const LayerJob *layer, int part)
{
    const int size = size_of(layer->y);
    const Lanes *y = values_of(layer->y, part), *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    switch (layer->settings[ACTIVATION_NUMBER]) { EACH_ACTIVATION(ERRORS) }
}
