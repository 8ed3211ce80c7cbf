/* descent.py again, fused and vectorised. That file is the definition; tests hold the two together. */
#include "lanes.h"

#include "job.h" /* written by job.py */

#include "activations.h"
#include "layers.h"

#ifdef _WIN32
int _fltused;
int DllMainCRTStartup(void *module, unsigned reason, void *reserved) { return 1; }
int _DllMainCRTStartup(void *module, unsigned reason, void *reserved) { return 1; }
#endif

typedef struct {
    int inputs, outputs;
    int64_t start;            /* of its parameters, in vectors */
    Lanes *in;             /* its inputs after dropout, then a row of ones */
    Lanes *slopes, *error; /* of its outputs; a slope includes the dropout mask */
} Layer;

typedef struct {
    Layer layer[MOST_LAYERS + 1]; /* one past the last holds the outputs, then the targets */
    int64_t vectors;                 /* of parameters */
    Lanes *weights, *gradient, *mean, *mean_square, *best, *is_weight, *partial, *targets;
    uint32_t *order;
    int64_t row, step;
    uint64_t draws;
    double total, best_loss, mean_decay, square_decay;
} State;

INLINE int64_t vectors_for(int64_t floats) { return (floats + LANES - 1) / LANES; }

/* Places the arrays after the state, and returns the bytes that all of it takes. */
static int64_t lay_out(const Job *job, State *s, char *base)
{
    uintptr_t next = ((uintptr_t)base + sizeof(State) + 63) & ~(uintptr_t)63;
#define TAKE(count) (Lanes *)((next += sizeof(Lanes) * (count)) - sizeof(Lanes) * (count))
    int64_t widest = 0;
    s->vectors = 0;
    for (int l = 0; l <= job->layers; l++) {
        Layer *layer = s->layer + l;
        layer->inputs = (int)job->widths[l];
        layer->in = TAKE((layer->inputs + 1) * STRIDE);
        if (l == job->layers) break;
        layer->outputs = (int)job->widths[l + 1];
        layer->slopes = TAKE(layer->outputs * STRIDE);
        layer->error = TAKE(layer->outputs * STRIDE);
        layer->start = s->vectors;
        s->vectors += vectors_for((layer->inputs + 1LL) * layer->outputs);
        if (layer->outputs > widest) widest = layer->outputs;
    }
    s->targets = TAKE((job->widths[job->layers] + 1) * STRIDE);
    s->partial = TAKE(4 * widest + PENDING + LANES);
    s->weights = TAKE(s->vectors);
    s->gradient = TAKE(s->vectors);
    s->mean = TAKE(s->vectors);
    s->mean_square = TAKE(s->vectors);
    s->best = TAKE(s->vectors);
    s->is_weight = TAKE(s->vectors);
    s->order = (uint32_t *)TAKE(vectors_for(job->train_rows));
    return (int64_t)(next - (uintptr_t)base);
}

/* chance.py's numbers. */
INLINE uint32_t draw(const Job *job, uint64_t index)
{
    uint64_t z = (job->seed + index) * 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    return (uint32_t)((z ^ z >> 27) * 0x94D049BB133111EBu >> 32);
}

INLINE void turn(const float **row, int64_t from, int64_t until, float *to)
{
    typedef float Four __attribute__((ext_vector_type(4)));
    const float *a = row[0], *b = row[1], *c = row[2], *d = row[3];
#pragma clang loop vectorize(disable) unroll(disable)
    for (int64_t i = from; i < until; i++, to += STRIDE * LANES) *(Four *)to = (Four){a[i], b[i], c[i], d[i]};
}

/* Turn rows on their side. The lanes past the last row repeat it, and count for nothing. */
static void gather(const Job *job, State *s, const float *table, const uint32_t *order, int64_t first,
                   int rows, int vectors)
{
    const int inputs = s->layer[0].inputs, rest = (int)job->widths[job->layers] + 1;
    float *restrict in = (float *)s->layer[0].in, *restrict targets = (float *)s->targets;
    for (int r = 0; r < vectors * LANES; r += 4) {
        const float *row[4];
#pragma unroll
        for (int k = 0; k < 4; k++) {
            const int64_t at = first + (r + k < rows ? r + k : rows - 1);
            row[k] = table + (order ? order[at] : at) * (int64_t)(inputs + rest);
        }
        if (order && inputs >= LANES && first + r + 20 < job->train_rows) {
            for (int k = 16; k < 20; k++) {
                const float *soon = table + order[first + r + k] * (int64_t)(inputs + rest);
                for (int i = 0; i < inputs + rest; i += LANES) __builtin_prefetch(soon + i);
            }
        }
        turn(row, 0, inputs, in + r);
        turn(row, inputs, inputs + rest, targets + r);
    }
    float *importance = targets + (rest - 1) * STRIDE * LANES;
    for (int r = rows; r < vectors * LANES; r++) importance[r] = 0;
}

#define ACTIVATE(number, name)                            \
    case number:                                          \
        for (int j = 0; j < count * STRIDE; j += STRIDE) { \
            _Pragma("nounroll")                           \
            for (int v = j; v < j + vectors; v++) {       \
                const Lanes z = values[v];                \
                values[v] = name##_value(z);              \
                slopes[v] = name##_slope(z, values[v]);   \
            }                                             \
        }                                                 \
        break;

INLINE void activate(int64_t activation, Lanes *values, Lanes *slopes, int count, int vectors)
{
    switch (activation) { EACH_ACTIVATION(ACTIVATE) }
}

/* `draws` is where this slab's first row finds its masks; 0 means no dropout. */
static void forward(const Job *job, State *s, int rows, int vectors, uint64_t draws, int64_t hidden)
{
    for (int l = 0; l < job->layers; l++) {
        const Layer *layer = s->layer + l;
        const float *w = (const float *)(s->weights + layer->start);
        Lanes *out = layer[1].in;
        product(layer->in, layer->inputs, w, layer->outputs, 1, w + (int64_t)layer->inputs * layer->outputs,
                out, layer->outputs, vectors);
        if (l + 1 == job->layers) return;
        activate(job->activation, out, layer->slopes, layer->outputs, vectors);
        for (int j = 0; draws && j < layer->outputs; j++, draws++) {
            float *value = (float *)(out + j * STRIDE), *slope = (float *)(layer->slopes + j * STRIDE);
            for (int r = 0; r < rows; r++) {
                const int kept = draw(job, draws + r * hidden) >= job->dropout_below;
                const float mask = kept ? (float)job->dropout_gain : 0.0f;
                value[r] *= mask;
                slope[r] *= mask;
            }
        }
    }
}

/* Returns the summed loss, and leaves the outputs' error times `share` in the last layer. */
static double judge(const Job *job, State *s, int vectors, float share)
{
    const Layer *last = s->layer + job->layers - 1;
    const int end = last->outputs * STRIDE;
    Lanes total = 0.0f;
    for (int v = 0; v < vectors; v++) {
        const Lanes *out = last[1].in + v, *target = s->targets + v, importance = target[end];
        Lanes *error = last->error + v, loss = 0.0f;
        if (job->loss == LOSS_CROSS_ENTROPY) {
            Lanes largest = out[0], sum = 0.0f;
            for (int j = STRIDE; j < end; j += STRIDE) largest = either(out[j] > largest, out[j], largest);
            for (int j = 0; j < end; j += STRIDE) {
                sum += error[j] = decay(out[j] - largest);
                loss += target[j] * (largest - out[j]);
            }
            const Lanes scale = 1.0f / sum, weight = importance * share;
            for (int j = 0; j < end; j += STRIDE) error[j] = flushed((error[j] * scale - target[j]) * weight, 1e-16f);
            loss += logarithm(sum);
        } else {
            const float each = 1.0f / (float)last->outputs;
            for (int j = 0; j < end; j += STRIDE) {
                const Lanes answer = job->loss == LOSS_SQUARED_ERROR ? out[j] : sigmoid(out[j]);
                const Lanes miss = answer - target[j], pull = miss * importance * (2 * each * share);
                loss += miss * miss * each;
                error[j] = job->loss == LOSS_SQUARED_ERROR ? pull : flushed(pull * answer * (1.0f - answer), 1e-16f);
            }
        }
        total += loss * importance;
    }
    return sum_lanes(total);
}

static void backward(const Job *job, State *s, int vectors)
{
    for (const Layer *layer = s->layer + job->layers - 1;; layer--) {
        add_gradient(layer->in, layer->inputs + 1, layer->error, layer->outputs, vectors, s->partial,
                     s->gradient + layer->start);
        if (layer == s->layer) return;
        Lanes *error = layer[-1].error;
        product(layer->error, layer->outputs, (const float *)(s->weights + layer->start), 1,
                layer->outputs, 0, error, layer->inputs, vectors);
        for (int j = 0; j < layer->inputs * STRIDE; j += STRIDE) {
#pragma nounroll
            for (int v = j; v < j + vectors; v++) error[v] *= layer[-1].slopes[v];
        }
    }
}

/* The summed loss of some rows. While `learning`, their gradient is added too. */
static double pass(const Job *job, State *s, const float *table, int64_t first, int64_t count, int learning)
{
    const int dropping = learning && job->dropout_below;
    int64_t hidden = 0;
    for (int l = 1; l < job->layers; l++) hidden += job->widths[l];
    double total = 0;
    for (int64_t done = 0; done < count; done += SLAB * LANES) {
        const int rows = (int)(count - done < SLAB * LANES ? count - done : SLAB * LANES);
        const int vectors = (rows + 2 * LANES - 1) / (2 * LANES) * 2;
        gather(job, s, table, learning && job->shuffle ? s->order : 0, first + done, rows, vectors);
        forward(job, s, rows, vectors, dropping ? s->draws : 0, hidden);
        total += judge(job, s, vectors, 1.0f / (float)count);
        if (learning) backward(job, s, vectors);
        if (dropping) s->draws += rows * hidden;
    }
    return total;
}

static void add_lasso(const Job *job, State *s)
{
    const int64_t size = job->lasso_group * s->layer[0].outputs;
    const float *w = (const float *)s->weights;
    float *gradient = (float *)s->gradient;
    for (int i = 0; i < s->layer[0].inputs; i += job->lasso_group, w += size, gradient += size) {
        float squares[4] = {1e-12f, 0, 0, 0};
        int64_t j = 0;
        for (; j + 4 <= size; j += 4) {
            for (int k = 0; k < 4; k++) squares[k] += w[j + k] * w[j + k];
        }
        for (; j < size; j++) squares[0] += w[j] * w[j];
        const float length = __builtin_sqrtf((squares[0] + squares[1]) + (squares[2] + squares[3]));
        const float pull = (float)job->lasso / length;
        for (j = 0; j < size; j++) gradient[j] += pull * w[j];
    }
}

/* (1 + cos(pi * share)) / 2, as the square of Taylor's series for cos(pi * share / 2). */
static double annealed(double share)
{
    const double angle = share * 1.5707963267948966, x = angle * angle;
    const double high = 1.0 / 40320 - x * (1.0 / 3628800 - x * (1.0 / 479001600));
    const double cosine = 1 - x * (0.5 - x * (1.0 / 24 - x * (1.0 / 720 - x * high)));
    return cosine * cosine;
}

static void update(const Job *job, State *s, double exact_rate)
{
    s->mean_decay = s->mean_decay < 1e-20 ? 0 : s->mean_decay * MEAN_DECAY;
    s->square_decay = s->square_decay < 1e-20 ? 0 : s->square_decay * SQUARE_DECAY;
    const float rate = (float)exact_rate, adam_rate = (float)(exact_rate / (1 - s->mean_decay));
    const float unbias = (float)(1 / (1 - s->square_decay)), l2 = (float)(2 * job->l2);
    const float shrink = (float)(exact_rate * job->weight_decay);
    const int64_t optimizer = job->optimizer;
    Lanes *weights = s->weights, *gradient = s->gradient, *is_weight = s->is_weight;
    Lanes *means = s->mean, *squares = s->mean_square;
    for (int64_t v = 0, end = s->vectors; v < end; v++) {
        const Lanes penalised = weights[v] * is_weight[v];
        const Lanes g = flushed(gradient[v] + l2 * penalised, 1e-16f);
        Lanes step = rate * g;
        if (optimizer == OPTIMIZER_MOMENTUM) {
            step = rate * (means[v] = flushed((float)MOMENTUM * means[v] + g, 1e-20f));
        } else if (optimizer == OPTIMIZER_ADAM) {
            const Lanes mean = means[v] = flushed((float)MEAN_DECAY * means[v] + (float)MEAN_WEIGHT * g, 1e-20f);
            const Lanes square = squares[v] = flushed((float)SQUARE_DECAY * squares[v] + (float)SQUARE_WEIGHT * g * g, 1e-34f);
            step = adam_rate * mean / (__builtin_elementwise_sqrt(square * unbias) + (float)EPSILON);
        }
        weights[v] = flushed(weights[v] - shrink * penalised - step, 1e-16f);
        gradient[v] = 0.0f;
    }
}

/* Copy between the caller's packed parameters and ours, where each layer starts on a vector. */
static void transfer(const Job *job, State *s, Lanes *ours, int outwards)
{
    float *theirs = job->parameters;
    for (const Layer *layer = s->layer; layer < s->layer + job->layers; layer++) {
        float *own = (float *)(ours + layer->start);
        for (int64_t k = 0; k < (layer->inputs + 1LL) * layer->outputs; k++, theirs++) {
            if (outwards) *theirs = own[k];
            else own[k] = *theirs;
        }
    }
}

static void end_epoch(Job *job, State *s)
{
    const double loss = job->train_losses[job->epoch] = s->total / (double)job->train_rows;
    double validation = 0;
    if (job->validation_rows) {
        validation = pass(job, s, job->validation, 0, job->validation_rows, 0);
        validation = job->validation_losses[job->epoch] = validation / (double)job->validation_rows;
    }
    job->epoch++;
    s->row = 0;
    s->total = 0;
    job->finished = job->epoch == job->epochs || !__builtin_isfinite(loss);
    if (!job->validation_rows || !job->patience || !__builtin_isfinite(loss)) return;
    if (validation < s->best_loss) {
        s->best_loss = validation;
        job->best_epoch = job->epoch;
        for (int64_t v = 0; v < s->vectors; v++) s->best[v] = s->weights[v];
    } else if (job->epoch - job->best_epoch >= job->patience) {
        job->finished = 1;
    }
}

EXPORT int64_t memory_needed(const Job *job)
{
    State state;
    return lay_out(job, &state, 0) + 64;
}

EXPORT void start(Job *job)
{
    State *s = job->memory;
    lay_out(job, s, job->memory);
    transfer(job, s, s->weights, 0);
    for (const Layer *layer = s->layer; layer < s->layer + job->layers; layer++) {
        for (int v = 0; v < SLAB; v++) layer->in[layer->inputs * STRIDE + v] = 1.0f;
        float *is_weight = (float *)(s->is_weight + layer->start);
        for (int64_t k = 0; k < (int64_t)layer->inputs * layer->outputs; k++) is_weight[k] = 1;
    }
    for (int64_t row = 0; row < job->train_rows; row++) s->order[row] = (uint32_t)row;
    s->best_loss = __builtin_inf();
    s->mean_decay = s->square_decay = 1;
    s->draws = 1;
    const int64_t sample = job->train_rows < FIRST_LOSS_ROWS ? job->train_rows : FIRST_LOSS_ROWS;
    job->first_loss = pass(job, s, job->train, 0, sample, 0) / (double)sample;
}

/* Take up to this many steps. When the run is over, `parameters` holds the kept weights. */
EXPORT void advance(Job *job, int64_t steps)
{
    State *s = job->memory;
    const int64_t batches = (job->train_rows + job->batch_size - 1) / job->batch_size;
    const double share_per_step = 1 / ((double)job->epochs * (double)batches);
    for (; steps && !job->finished; steps--, s->step++) {
        if (!s->row && job->shuffle) {
            uint32_t *restrict order = s->order;
            uint64_t draws = s->draws;
            for (int64_t i = job->train_rows - 1; i > 0; i--) {
                const uint64_t j = (uint64_t)draw(job, draws++) * (uint64_t)(i + 1) >> 32;
                const uint32_t moved = order[i];
                order[i] = order[j];
                order[j] = moved;
            }
            s->draws = draws;
        }
        const int64_t left = job->train_rows - s->row, rows = left < job->batch_size ? left : job->batch_size;
        s->total += pass(job, s, job->train, s->row, rows, 1);
        if (job->lasso) add_lasso(job, s);
        update(job, s, job->learning_rate * (job->anneal ? annealed((double)s->step * share_per_step) : 1));
        if ((s->row += rows) == job->train_rows) end_epoch(job, s);
    }
    if (job->finished) transfer(job, s, job->best_epoch ? s->best : s->weights, 1);
}
