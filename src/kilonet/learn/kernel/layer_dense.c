/* layers/dense.py and image_dense.py. A network of dense layers alone has a faster trainer, trainer.c. */
#include "conv_layer.h"

void dense_forward(const LayerJob *layer, int part, int learning)
{
    const int inputs = size_of(layer->x), outputs = layer->y->channels;
    const float *weights = layer->parameters, *biases = weights + layer->weight_count;
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    for (int o = 0; o < outputs; o++) {
        Lanes sum = biases[o];
        for (int i = 0; i < inputs; i++) sum += x[i] * weights[i * outputs + o];
        y[o] = sum;
    }
}

void dense_backward(const LayerJob *layer, int part)
{
    const int inputs = size_of(layer->x), outputs = layer->y->channels;
    const float *weights = layer->parameters;
    const Lanes *x = values_of(layer->x, part), *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    float *gradient = layer->gradient;
    for (int i = 0; i < inputs; i++) {
        Lanes sum = 0;
        for (int o = 0; o < outputs; o++) {
            gradient[i * outputs + o] += (float)sum_lanes(x[i] * error[o]);
            sum += error[o] * weights[i * outputs + o];
        }
        x_error[i] = sum;
    }
    for (int o = 0; o < outputs; o++) gradient[inputs * outputs + o] += (float)sum_lanes(error[o]);
}
