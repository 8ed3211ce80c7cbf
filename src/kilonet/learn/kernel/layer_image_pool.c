/* layers/image_pool.py */
#include "conv_layer.h"

/* Runs the statement for each channel of each block. `from` is its place in x, and `to` in y. */
#define EACH_BLOCK(layer)                                                                                \
    const long width = layer->settings[IMAGE_POOL_WIDTH], channels = layer->x->channels;                 \
    const long rows = layer->settings[IMAGE_POOL_ROWS], columns = layer->settings[IMAGE_POOL_COLUMNS];   \
    for (long top = 0, to = 0; to < size_of(layer->y); top += rows)                                      \
        for (long left = 0; left + columns <= width; left += columns)                                    \
            for (long from = (top * width + left) * channels, end = from + channels; from < end; from++, to++)

#define EACH_PIXEL(at)              \
    for (long i = 0; i < rows; i++) \
        for (long j = 0, at = from + i * width * channels; j < columns; j++, at += channels)

void image_pool_forward(const LayerJob *layer, int part, int learning)
{
    const Lanes *x = values_of(layer->x, part);
    Lanes *y = values_of(layer->y, part);
    EACH_BLOCK(layer) {
        Lanes largest = x[from];
        EACH_PIXEL(at) largest = larger(largest, x[at]);
        y[to] = largest;
    }
}

void image_pool_backward(const LayerJob *layer, int part)
{
    const Lanes *x = values_of(layer->x, part), *y = values_of(layer->y, part), *error = errors_of(layer->y, part);
    Lanes *x_error = errors_of(layer->x, part);
    for (int i = 0, end = size_of(layer->x); i < end; i++) x_error[i] = 0;
    EACH_BLOCK(layer) {
        Lanes prize = error[to];
        EACH_PIXEL(at) {
            const Bits won = x[at] == y[to];
            x_error[at] = only(won, prize);
            prize = only(~won, prize);
        }
    }
}
