/* What the driver, conv_network.c, asks of a layer. A file in layers/ defines what each computes.
 *
 * layer_NAME.c has NAME_forward, which writes the values of the layer's y, and NAME_backward, which
 * writes the errors of its x and adds to its gradient. Both work on one part of the batch: LANES
 * windows, one in each lane. A tensor lies step after step, with a vector for each channel, so a
 * filter of any width, stride or dilation needs no shuffle.
 *
 * - The values before and after a tensor are zeros, as far as the `margin` of any layer, unless the
 *   layer that reads them writes its own padding. The errors there are scratch.
 * - The tensors lie in one array, and each keeps its values and errors for the whole step. So a skip
 *   connection finds an earlier one at x - n, and the errors of a later one at y + n.
 * - If a layer sets `whole_batch`, each layer does all the parts before the next layer starts.
 * - `learning` is 0 while the network only answers. Then there is one part at a time.
 * - A parameter whose gradient stays zero is left alone, so a layer may keep statistics among them.
 */
#include "lanes.h"

#include "job.h" /* written by job.py */

#ifdef _WIN32
#define INTERNAL
#else
#define INTERNAL __attribute__((visibility("hidden")))
#endif

#define TILE 4 /* FILTER_TILE of convolution.py */
#define EACH(index) _Pragma("unroll") for (int index = 0; index < TILE; index++)

#define DECLARE(number, name)                                                    \
    INTERNAL void name##_forward(const LayerJob *layer, int part, int learning); \
    INTERNAL void name##_backward(const LayerJob *layer, int part);
EACH_LAYER(DECLARE)

INLINE Lanes *values_of(const TensorJob *tensor, int part) { return tensor->values + part * tensor->pitch; }
INLINE Lanes *errors_of(const TensorJob *tensor, int part) { return tensor->errors + part * tensor->pitch; }
INLINE int size_of(const TensorJob *tensor) { return tensor->steps * tensor->channels; }

INLINE Lanes larger(Lanes a, Lanes b) { return either(b > a, b, a); }
