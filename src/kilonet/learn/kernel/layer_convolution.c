/* layers/convolution.py */
#include "conv_layer.h"

#include "convolve.h"

INLINE Sizes sizes_of(const LayerJob *layer)
{
    const int inputs = layer->x->channels, width = layer->settings[CONVOLUTION_WIDTH];
    const int stride = layer->settings[CONVOLUTION_STRIDE], before = layer->settings[CONVOLUTION_BEFORE];
    return (Sizes){layer->y->steps, layer->y->channels, width * inputs, before * inputs, stride * inputs};
}

void convolution_forward(const LayerJob *layer, int part, int learning) { convolve(sizes_of(layer), layer, part); }

void convolution_backward(const LayerJob *layer, int part) { convolve_backward(sizes_of(layer), layer, part); }
