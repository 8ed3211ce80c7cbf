/* The driver of a list of layers: network.py and conv_descent.py again. Tests hold them together.
 * conv_compiled.py lays out the memory. */
#include "conv_layer.h"

#include "conv_images.h"
#include "conv_loss.h"
#include "conv_streams.h"

_Static_assert(LANES == JOB_LANES, "job.py must know the width of a vector");

#define FORWARD(number, name) case number: name##_forward(layer, part, learning); break;
#define BACKWARD(number, name) case number: name##_backward(layer, part); break;

static void forward(const LayerJob *layer, int parts, int learning)
{
    for (int part = 0; part < parts; part++) switch (layer->kernel) { EACH_LAYER(FORWARD) }
}

static void backward(const LayerJob *layer, int parts)
{
    for (int part = 0; part < parts; part++) switch (layer->kernel) { EACH_LAYER(BACKWARD) }
}

static void show(const ConvJob *job, int part, int64_t first)
{
    (job->width ? look_at_images : look_at_streams)(job, job->layers[0].x, part, first);
}

/* AdamW. It leaves the gradient at zero. */
static void take_step(ConvJob *job, float rate)
{
    const float kept = 1 - rate * (float)job->weight_decay;
    for (const LayerJob *layer = job->layers; layer < job->layers + job->layer_count; layer++) {
        float *weights = layer->parameters;
        for (int64_t i = 0, end = layer->weight_count; i < end; i++) weights[i] *= kept;
    }
    job->mean_decay *= MEAN_DECAY;
    job->square_decay *= SQUARE_DECAY;
    const float to_mean = 1 / (1 - job->mean_decay), to_square = 1 / (1 - job->square_decay);
    if (job->mean_decay < 1e-30) job->mean_decay = 1e-30;
    if (job->square_decay < 1e-30) job->square_decay = 1e-30;
    Lanes *parameters = job->parameters, *gradient = job->gradient, *mean = job->mean, *square = job->mean_square;
    for (int64_t i = 0, end = job->vectors; i < end; i++) {
        const Lanes g = flushed(gradient[i], 1e-15f);
        mean[i] = flushed((float)MEAN_DECAY * mean[i] + (float)MEAN_WEIGHT * g, 1e-20f);
        square[i] = flushed((float)SQUARE_DECAY * square[i] + (float)SQUARE_WEIGHT * g * g, 1e-34f);
        parameters[i] -= rate * (mean[i] * to_mean) / (__builtin_elementwise_sqrt(square[i] * to_square) + (float)EPSILON);
        gradient[i] = 0;
    }
}

/* One step for each CONV_BATCH views. */
EXPORT void conv_train(ConvJob *job)
{
    const LayerJob *layers = job->layers;
    const int count = job->layer_count, parts = job->parts;
    job->total_loss = 0;
    for (int64_t first = 0; first < job->views; first += parts * LANES) {
        for (int part = 0; part < parts; part++) show(job, part, first + part * LANES);
        for (int l = 0; l < count; l++) forward(layers + l, parts, 1);
        for (int part = 0; part < parts; part++)
            job->total_loss += (job->streams->labels ? judge_streams : judge)(job, layers[count - 1].y, part, first + part * LANES);
        for (int l = count - 1; l >= 0; l--) backward(layers + l, parts);
        if ((first + parts * LANES) % CONV_BATCH == 0) take_step(job, job->rates[first / CONV_BATCH]);
    }
}

/* Raises each channel's peak to its largest value, and returns where the next tensor's peaks are. */
static float *raise_peaks(const TensorJob *y, float *peak)
{
    for (int c = 0; c < y->channels; c++, peak++) {
        Lanes largest = 0;
        for (int t = 0; t < y->steps; t++) largest = larger(largest, y->values[t * y->channels + c]);
        for (int lane = 0; lane < LANES; lane++) *peak = largest[lane] > *peak ? largest[lane] : *peak;
    }
    return peak;
}

/* Runs the first `depth` layers, and writes their last tensor to `answers`. `peaks` may be null. */
EXPORT void conv_run(ConvJob *job, int64_t depth, float *peaks)
{
    const TensorJob *y = job->layers[depth - 1].y;
    const int size = size_of(y);
    for (int64_t first = 0; first < job->views; first += LANES) {
        float *peak = peaks;
        show(job, 0, first);
        for (const LayerJob *layer = job->layers; layer < job->layers + depth; layer++) {
            forward(layer, 1, 0);
            if (peaks) peak = raise_peaks(layer->y, peak);
        }
        for (int lane = 0; lane < LANES && first + lane < job->views; lane++)
            for (int i = 0; i < size; i++) job->answers[(first + lane) * size + i] = y->values[i][lane];
    }
}
