/* layers/batch_norm.py. While it learns, the call for the first part does the whole batch. */
#include "conv_layer.h"

#define PARTS (CONV_BATCH / LANES)
#define EACH_VALUE(tensor, parts, at)                                                        \
    for (long part_ = 0; part_ < (parts); part_++)                                           \
        for (long at = part_ * (tensor)->pitch + c, end = at + size_of(tensor); at < end; at += channels)

/* Of TILE channels. `error` is the mean error, and `slope` the mean of error * (x - mean). */
typedef struct {
    float mean[TILE], variance[TILE], error[TILE], slope[TILE];
} Moments;

/* One pass. It sums distances from the first value, so that a large mean costs no precision. */
INLINE Moments moments_of(const LayerJob *layer, long c, const int with_errors)
{
    const long channels = layer->x->channels;
    const Lanes *x = layer->x->values, *errors = layer->y->errors;
    const double count = CONV_BATCH * layer->x->steps;
    Lanes first[TILE], sums[TILE], squares[TILE], error[TILE], slope[TILE];
    EACH(j) first[j] = x[c + j][0], sums[j] = squares[j] = error[j] = slope[j] = 0;
    EACH_VALUE(layer->x, PARTS, at) EACH(j) {
        const Lanes distance = x[at + j] - first[j];
        sums[j] += distance;
        squares[j] += distance * distance;
        if (with_errors) error[j] += errors[at + j], slope[j] += errors[at + j] * distance;
    }
    Moments found;
    EACH(j) {
        const double mean = sum_lanes(sums[j]) / count, variance = sum_lanes(squares[j]) / count - mean * mean;
        found.mean[j] = first[j][0] + mean;
        found.variance[j] = variance < 0 ? 0 : variance;
        found.error[j] = sum_lanes(error[j]) / count;
        found.slope[j] = sum_lanes(slope[j]) / count - mean * found.error[j];
    }
    return found;
}

INLINE float inverse_deviation(float variance) { return 1 / __builtin_sqrtf(variance + (float)LEAST_VARIANCE); }

void batch_norm_forward(const LayerJob *layer, int part, int learning)
{
    const long channels = layer->x->channels;
    float *gains = layer->parameters, *shifts = gains + channels, *means = shifts + channels, *variances = means + channels;
    const Lanes *x = layer->x->values;
    Lanes *y = layer->y->values;
    for (long c = 0; c < channels && !part; c += TILE) {
        Moments seen;
        if (learning) seen = moments_of(layer, c, 0);
        float mean[TILE], factor[TILE], shift[TILE];
        EACH(j) {
            if (learning) {
                means[c + j] += (float)TRACKING * (seen.mean[j] - means[c + j]);
                variances[c + j] += (float)TRACKING * (seen.variance[j] - variances[c + j]);
            }
            mean[j] = learning ? seen.mean[j] : means[c + j];
            factor[j] = gains[c + j] * inverse_deviation(learning ? seen.variance[j] : variances[c + j]);
            shift[j] = shifts[c + j];
        }
        EACH_VALUE(layer->x, learning ? PARTS : 1, at) EACH(j) y[at + j] = (x[at + j] - mean[j]) * factor[j] + shift[j];
    }
}

void batch_norm_backward(const LayerJob *layer, int part)
{
    const long channels = layer->x->channels;
    const float count = CONV_BATCH * layer->x->steps;
    const Lanes *x = layer->x->values, *error = layer->y->errors;
    Lanes *x_error = layer->x->errors;
    for (long c = 0; c < channels && !part; c += TILE) {
        const Moments seen = moments_of(layer, c, 1);
        float factor[TILE], along[TILE];
        EACH(j) {
            const float inverse = inverse_deviation(seen.variance[j]);
            factor[j] = layer->parameters[c + j] * inverse;
            along[j] = seen.slope[j] * inverse * inverse;
            layer->gradient[c + j] += seen.slope[j] * inverse * count;
            layer->gradient[channels + c + j] += seen.error[j] * count;
        }
        EACH_VALUE(layer->x, PARTS, at) EACH(j)
            x_error[at + j] = (error[at + j] - seen.error[j] - (x[at + j] - seen.mean[j]) * along[j]) * factor[j];
    }
}
