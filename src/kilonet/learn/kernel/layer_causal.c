/* layers/causal.py. It writes its padding into the margin of x, which no other layer reads. */
#include "conv_layer.h"

#include "convolve.h"

INLINE Sizes sizes_of(const LayerJob *layer)
{
    const int products = layer->settings[CAUSAL_WIDTH] * layer->x->channels;
    const int advance = layer->settings[CAUSAL_STRIDE] * layer->x->channels;
    return (Sizes){layer->y->steps, layer->y->channels, products, products - advance, advance};
}

void causal_forward(const LayerJob *layer, int part, int learning)
{
    const Sizes n = sizes_of(layer);
    Lanes *x = values_of(layer->x, part);
    if (layer->settings[CAUSAL_REPEATS])
        for (int i = -1; i >= -n.before; i--) x[i] = x[i + n.advance];
    convolve(n, layer, part);
}

void causal_backward(const LayerJob *layer, int part)
{
    const Sizes n = sizes_of(layer);
    Lanes *x_error = errors_of(layer->x, part);
    convolve_backward(n, layer, part);
    if (layer->settings[CAUSAL_REPEATS] && layer->x->needs_errors)
        for (int i = -n.before; i < 0; i++) x_error[i + n.advance] += x_error[i];
}
