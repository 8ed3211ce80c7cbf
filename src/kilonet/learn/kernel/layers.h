/* A dense layer's three products. Values lie neuron by neuron, STRIDE vectors of rows to each.
 * The tiles only keep sums in registers: their sizes change no bit. */

#define SLAB 8            /* vectors of rows that are worked on at once */
#define PENDING 96        /* partial sums that may wait to be added up */
#define STRIDE (SLAB + 1) /* not a power of two, which would crowd the cache */

#ifdef __AVX512F__
#define TILE 8
#define PRODUCT_UNROLL 1
#define GRADIENT_INPUTS 4
#define GRADIENT_OUTPUTS 4
#else
#define TILE 2
#define PRODUCT_UNROLL 4
#define GRADIENT_INPUTS 2
#define GRADIENT_OUTPUTS 2
#endif

/* out[j] = bias[j] + the sum of in[i] * w[i * i_step + j * j_step], for `count` neurons. */
INLINE void product_tile(const int count, const Lanes *in, int inputs, const float *w, long i_step,
                         long j_step, const float *bias, Lanes *out)
{
    Lanes sums[TILE][2];
#pragma unroll
    for (int j = 0; j < count; j++) sums[j][0] = sums[j][1] = (Lanes)(bias ? bias[j] : 0.0f);
#pragma unroll PRODUCT_UNROLL
    for (int i = 0; i < inputs; i++, in += STRIDE, w += i_step) {
#pragma unroll
        for (int j = 0; j < count; j++) {
            sums[j][0] += in[0] * w[j * j_step];
            sums[j][1] += in[1] * w[j * j_step];
        }
    }
#pragma unroll
    for (int j = 0; j < count; j++) {
        out[j * STRIDE] = sums[j][0];
        out[j * STRIDE + 1] = sums[j][1];
    }
}

INLINE void product(const Lanes *in, int inputs, const float *w, long i_step, long j_step,
                    const float *bias, Lanes *out, int outputs, int vectors)
{
    for (int v = 0; v < vectors; v += 2) {
        int j = 0;
#pragma unroll
        for (int count = TILE; count; count /= 2) {
            for (; j + count <= outputs; j += count) {
                product_tile(count, in + v, inputs, w + j * j_step, i_step, j_step,
                             bias ? bias + j : 0, out + j * STRIDE + v);
            }
        }
    }
}

/* For each weight of a tile, input * error summed over the vectors but not yet over the lanes. */
INLINE void gradient_tile(const int rows, const int columns, const Lanes *in, const Lanes *error,
                          int vectors, Lanes *partial, int outputs)
{
    Lanes sums[GRADIENT_INPUTS][GRADIENT_OUTPUTS];
#pragma unroll
    for (int i = 0; i < rows; i++) {
#pragma unroll
        for (int j = 0; j < columns; j++) sums[i][j] = in[i * STRIDE] * error[j * STRIDE];
    }
#pragma unroll
    for (int v = 1; v < SLAB; v++) {
#pragma unroll
        for (int i = 0; i < rows; i++) {
#pragma unroll
            for (int j = 0; j < columns; j++) sums[i][j] += in[i * STRIDE + v] * error[j * STRIDE + v];
        }
        if (v % 2 && v + 1 == vectors) break; /* they come in pairs */
    }
#pragma unroll
    for (int i = 0; i < rows; i++) {
#pragma unroll
        for (int j = 0; j < columns; j++) partial[i * outputs + j] = sums[i][j];
    }
}

/* `inputs` counts a last input of ones, whose weights are the biases. `partial` is scratch. */
static void add_gradient(const Lanes *in, int inputs, const Lanes *error, int outputs, int vectors,
                         Lanes *partial, Lanes *gradient)
{
    int i = 0, waiting = 0;
#pragma unroll
    for (int rows = GRADIENT_INPUTS; rows; rows /= 2) {
        for (; i + rows <= inputs; i += rows) {
            int j = 0, done = 0;
#pragma unroll
            for (int columns = GRADIENT_OUTPUTS; columns; columns /= 2) {
                for (; j + columns <= outputs; j += columns) {
                    gradient_tile(rows, columns, in + i * STRIDE, error + j * STRIDE, vectors,
                                  partial + waiting + j, outputs);
                }
            }
            waiting += rows * outputs;
            if (waiting < PENDING && i + rows < inputs) continue;
            for (; done + LANES <= waiting; done += LANES) *gradient++ += sum_each(partial + done);
            waiting -= done;
#pragma nounroll
            for (int k = 0; k < waiting; k++) partial[k] = partial[done + k];
        }
    }
    if (!waiting) return;
    const Bits lane = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    *gradient += only(lane < waiting, sum_each(partial));
}
