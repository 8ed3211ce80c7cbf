/* layers/image_convolution.py. It reads no padding: a tap that lies outside the image is skipped. */
#include "conv_layer.h"

#include "convolve.h"

typedef struct {
    long height, width, channels, filters, stride, taps, rows, columns; /* the last two of y */
} Plane;

typedef struct {
    long first, end;
} Span;

INLINE Plane plane_of(const LayerJob *layer)
{
    const long width = layer->settings[IMAGE_CONVOLUTION_WIDTH], stride = layer->settings[IMAGE_CONVOLUTION_STRIDE];
    const long columns = (width + stride - 1) / stride;
    return (Plane){layer->x->steps / width, width, layer->x->channels, layer->y->channels, stride,
                   layer->settings[IMAGE_CONVOLUTION_TAPS], layer->y->steps / columns, columns};
}

/* Along a side of this size: the taps of one output that lie inside. */
INLINE Span taps_inside(Plane n, long output, long size)
{
    const long start = output * n.stride - n.taps / 2;
    return (Span){start < 0 ? -start : 0, start + n.taps > size ? size - start : n.taps};
}

/* And the outputs for which one tap does. */
INLINE Span outputs_inside(Plane n, long tap, long size, long outputs)
{
    Span span = {0, outputs};
    while (span.first * n.stride + tap < n.taps / 2) span.first++;
    while ((span.end - 1) * n.stride + tap - n.taps / 2 >= size) span.end--;
    return span;
}

/* Where in x the tap (i, j) of the output (row, column) lies. */
INLINE long place_of(Plane n, long row, long column, long i, long j)
{
    return ((row * n.stride + i - n.taps / 2) * n.width + column * n.stride + j - n.taps / 2) * n.channels;
}

void image_convolution_forward(const LayerJob *layer, int part, int learning)
{
    const Plane n = plane_of(layer);
    const float *weights = layer->parameters, *biases = weights + layer->weight_count;
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    for (long row = 0; row < n.rows; row++) for (long column = 0; column < n.columns; column++, y += n.filters) {
        const Span down = taps_inside(n, row, n.height), across = taps_inside(n, column, n.width);
        const long products = (across.end - across.first) * n.channels;
        for (long f = 0; f < n.filters; f += TILE) {
            Lanes sums[TILE];
            EACH(j) sums[j] = biases[f + j];
            for (long i = down.first; i < down.end; i++) {
                const Lanes *values = x + place_of(n, row, column, i, across.first);
                const float *w = weights + (i * n.taps + across.first) * n.channels * n.filters + f;
                for (long k = 0; k < products; k++, w += n.filters) EACH(j) sums[j] += values[k] * w[j];
            }
            EACH(j) y[f + j] = sums[j];
        }
    }
}

/* Of one tap's weights. A tile may read past the last channel, and then does not write that. */
INLINE void add_tap_gradient(Plane n, long i, long j, const Lanes *x, const Lanes *error, float *gradient)
{
    const Span rows = outputs_inside(n, i, n.height, n.rows), columns = outputs_inside(n, j, n.width, n.columns);
    for (long f = 0; f < n.filters; f += TILE) for (long c = 0; c < n.channels; c += TILE) {
        Lanes tile[TILE * TILE];
        for (int first = 0; first < TILE; first += ROWS) {
            Lanes sums[ROWS][TILE];
            EACH(a) if (a < ROWS) EACH(b) sums[a][b] = 0;
            for (long row = rows.first; row < rows.end && c + first < n.channels; row++) {
                const Lanes *values = x + place_of(n, row, columns.first, i, j) + c + first;
                const Lanes *errors = error + (row * n.columns + columns.first) * n.filters + f;
                for (long left = columns.end - columns.first; left > 0; left--, values += n.stride * n.channels, errors += n.filters)
                    EACH(a) if (a < ROWS) EACH(b) sums[a][b] += values[a] * errors[b];
            }
            EACH(a) if (a < ROWS) EACH(b) tile[(first + a) * TILE + b] = sums[a][b];
        }
        const Lanes totals = sum_each(tile);
        EACH(a) if (c + a < n.channels) EACH(b) gradient[(c + a) * n.filters + f + b] += totals[a * TILE + b];
    }
}

void image_convolution_backward(const LayerJob *layer, int part)
{
    const Plane n = plane_of(layer);
    const long per_tap = n.channels * n.filters;
    const Lanes *error = errors_of(layer->y, part);
    for (long tap = 0; tap < n.taps * n.taps; tap++)
        add_tap_gradient(n, tap / n.taps, tap % n.taps, values_of(layer->x, part), error, layer->gradient + tap * per_tap);
    /* With no products, only the biases are left. */
    add_gradient((Sizes){layer->y->steps, n.filters}, error, error, layer->gradient + layer->weight_count);
    if (!layer->x->needs_errors) return;
    Lanes *x_error = errors_of(layer->x, part);
    for (int i = 0, end = size_of(layer->x); i < end; i++) x_error[i] = 0;
    for (long row = 0; row < n.rows; row++) for (long column = 0; column < n.columns; column++, error += n.filters) {
        const Span down = taps_inside(n, row, n.height), across = taps_inside(n, column, n.width);
        const long products = (across.end - across.first) * n.channels;
        for (long i = down.first; i < down.end; i++) {
            const float *w = layer->parameters + (i * n.taps + across.first) * per_tap;
            Lanes *to = x_error + place_of(n, row, column, i, across.first);
            long k = 0;
            for (; k + TILE <= products; k += TILE) spread(TILE, n.filters, error, w + k * n.filters, to + k);
            for (; k < products; k++) spread(1, n.filters, error, w + k * n.filters, to + k);
        }
    }
}
