/* layers/convolution.py. The tiles only keep sums in registers: their sizes change no bit. */
#include "conv_layer.h"

#define TILE 4 /* FILTER_TILE of convolution.py */
#define EACH(index) _Pragma("unroll") for (int index = 0; index < TILE; index++)
#ifdef __AVX512F__
#define ROWS 4 /* of a tile of the gradient, at once */
#else
#define ROWS 1
#endif

/* The values that one output reads lie side by side: `products` of them, from `-before` on. */
typedef struct {
    int steps, filters, products, before, advance;
} Sizes;

INLINE Sizes sizes_of(const LayerJob *layer)
{
    const int inputs = layer->x->channels, width = layer->settings[CONVOLUTION_WIDTH];
    const int stride = layer->settings[CONVOLUTION_STRIDE];
    return (Sizes){layer->y->steps, layer->y->channels, width * inputs, width / 2 * inputs, stride * inputs};
}

void convolution_forward(const LayerJob *layer, int part, int learning)
{
    const Sizes n = sizes_of(layer);
    const float *weights = layer->parameters, *biases = weights + layer->weight_count;
    const Lanes *x = values_of(layer->x, part) - n.before;
    Lanes *y = values_of(layer->y, part);
    for (int t = 0; t < n.steps; t++, x += n.advance, y += n.filters) {
        for (int f = 0; f < n.filters; f += TILE) {
            Lanes sums[TILE];
            EACH(j) sums[j] = biases[f + j];
            const float *w = weights + f;
            for (int k = 0; k < n.products; k++, w += n.filters) EACH(j) sums[j] += x[k] * w[j];
            EACH(j) y[f + j] = sums[j];
        }
    }
}

/* Input times error, summed over the steps but not yet over the lanes, for ROWS x TILE weights. */
INLINE void gradient_rows(Sizes n, const Lanes *x, const Lanes *error, Lanes *tile)
{
    Lanes sums[ROWS][TILE];
    EACH(i) if (i < ROWS) EACH(j) sums[i][j] = 0;
    for (int t = 0; t < n.steps; t++, x += n.advance, error += n.filters)
        EACH(i) if (i < ROWS) EACH(j) sums[i][j] += x[i] * error[j];
    EACH(i) if (i < ROWS) EACH(j) tile[i * TILE + j] = sums[i][j];
}

INLINE void add_gradient(Sizes n, const Lanes *x, const Lanes *error, float *gradient)
{
    for (int f = 0; f < n.filters; f += TILE) {
        for (int k = 0; k < n.products; k += TILE) {
            Lanes tile[TILE * TILE];
            for (int i = 0; i < TILE; i += ROWS) gradient_rows(n, x + k + i, error + f, tile + i * TILE);
            const Lanes totals = sum_each(tile);
            EACH(i) if (k + i < n.products) EACH(j) gradient[(k + i) * n.filters + f + j] += totals[i * TILE + j];
        }
        Lanes sums[TILE];
        EACH(j) sums[j] = 0;
        for (int t = 0; t < n.steps; t++) EACH(j) sums[j] += error[t * n.filters + f + j];
        EACH(j) gradient[n.products * n.filters + f + j] += (float)sum_lanes(sums[j]);
    }
}

/* Adds one step's errors, along their weights, to those of `count` inputs. */
INLINE void spread(const int count, int filters, const Lanes *error, const float *w, Lanes *to)
{
    Lanes sums[TILE];
    EACH(j) if (j < count) sums[j] = to[j];
    for (int f = 0; f < filters; f++) EACH(j) if (j < count) sums[j] += error[f] * w[j * filters + f];
    EACH(j) if (j < count) to[j] = sums[j];
}

void convolution_backward(const LayerJob *layer, int part)
{
    const Sizes n = sizes_of(layer);
    const float *weights = layer->parameters;
    const Lanes *error = errors_of(layer->y, part);
    add_gradient(n, values_of(layer->x, part) - n.before, error, layer->gradient);
    if (!layer->x->needs_errors) return;
    Lanes *to = errors_of(layer->x, part) - n.before;
    for (int i = 0, end = size_of(layer->x) + 2 * n.before; i < end; i++) to[i] = 0;
    for (int t = 0; t < n.steps; t++, error += n.filters, to += n.advance) {
        int k = 0;
        for (; k + TILE <= n.products; k += TILE) spread(TILE, n.filters, error, weights + k * n.filters, to + k);
        for (; k < n.products; k++) spread(1, n.filters, error, weights + k * n.filters, to + k);
    }
}
