/* What the convolutions share. The tiles only keep sums in registers: their sizes change no bit.
 * A tile may read past the last filter or product, and then does not write what comes of that. */

#ifdef __AVX512F__
#define ROWS 4 /* of a tile, at once */
#else
#define ROWS 1
#endif

/* The values that one output reads lie side by side: `products` of them, from `-before` on. */
typedef struct {
    int steps, filters, products, before, advance;
} Sizes;

/* For `rows` steps, y[f] = biases[f] + the sum of x[k] * weights[k * k_step + f * f_step]. */
INLINE void multiply_rows(const int rows, Sizes n, const Lanes *x, const float *weights, long k_step,
                          long f_step, const float *biases, Lanes *y)
{
    for (int f = 0; f < n.filters; f += TILE) {
        Lanes sums[ROWS][TILE];
        EACH(i) if (i < rows) EACH(j) sums[i][j] = biases ? biases[f + j] : 0.0f;
        const float *w = weights + f * f_step;
        for (long k = 0; k < n.products; k++, w += k_step)
            EACH(i) if (i < rows) EACH(j) sums[i][j] += x[(long)i * n.advance + k] * w[j * f_step];
        EACH(j) if (f + j < n.filters) EACH(i) if (i < rows) y[i * n.filters + f + j] = sums[i][j];
    }
}

INLINE void multiply(Sizes n, const Lanes *x, const float *weights, long k_step, long f_step,
                     const float *biases, Lanes *y)
{
    int t = 0;
    for (; t + ROWS <= n.steps; t += ROWS)
        multiply_rows(ROWS, n, x + t * n.advance, weights, k_step, f_step, biases, y + t * n.filters);
    for (; ROWS > 1 && t < n.steps; t++)
        multiply_rows(1, n, x + t * n.advance, weights, k_step, f_step, biases, y + t * n.filters);
}

INLINE void convolve(Sizes n, const LayerJob *layer, int part)
{
    const float *weights = layer->parameters, *biases = weights + layer->weight_count;
    multiply(n, values_of(layer->x, part) - n.before, weights, n.filters, 1, biases, values_of(layer->y, part));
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
            EACH(i) if (k + i < n.products) EACH(j) if (f + j < n.filters)
                gradient[(k + i) * n.filters + f + j] += totals[i * TILE + j];
        }
        Lanes sums[TILE];
        EACH(j) sums[j] = 0;
        for (int t = 0; t < n.steps; t++) EACH(j) sums[j] += error[t * n.filters + f + j];
        EACH(j) if (f + j < n.filters) gradient[n.products * n.filters + f + j] += (float)sum_lanes(sums[j]);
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

/* The errors before the start of x are those of what the filters read there. */
INLINE void convolve_backward(Sizes n, const LayerJob *layer, int part)
{
    const float *weights = layer->parameters;
    const Lanes *error = errors_of(layer->y, part);
    add_gradient(n, values_of(layer->x, part) - n.before, error, layer->gradient);
    if (!layer->x->needs_errors) return;
    Lanes *to = errors_of(layer->x, part) - n.before;
    if (n.products == n.advance && !n.before && n.products % TILE == 0) { /* no input is read twice */
        multiply((Sizes){n.steps, n.products, n.filters, 0, n.filters}, error, weights, 1, n.filters, 0, to);
        return;
    }
    for (int i = 0, end = size_of(layer->x) + 2 * n.before; i < end; i++) to[i] = 0;
    for (int t = 0; t < n.steps; t++, error += n.filters, to += n.advance) {
        int k = 0;
        for (; k + TILE <= n.products; k += TILE) spread(TILE, n.filters, error, weights + k * n.filters, to + k);
        for (; k < n.products; k++) spread(1, n.filters, error, weights + k * n.filters, to + k);
    }
}
