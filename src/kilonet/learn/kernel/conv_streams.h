/* views.py, and step_cross_entropy of losses.py. Each table has the views last. */

typedef Lanes Unaligned __attribute__((aligned(sizeof(float))));

INLINE Lanes row_of(const float *table, long row, long views) { return *(const Unaligned *)(table + row * views); }

/* Puts each view's own values into the errors of `x`, which are spare, and its noise into the values. */
INLINE void gather(const ConvJob *job, const TensorJob *x, int part, int64_t first)
{
    const StreamJob *streams = job->streams;
    const long inputs = x->channels, stride = streams->stride, views = job->views;
    const float last = streams->length ? streams->length - 1 : __builtin_inff();
    const int are_powers = streams->log_gain != 0;
    float *own = (float *)errors_of(x, part), *noise = (float *)values_of(x, part);
    for (long step = 0; step * stride < x->steps; step++, own += stride * inputs * LANES, noise += stride * inputs * LANES) {
        const long rows = x->steps - step * stride < stride ? x->steps - step * stride : stride;
        const Lanes begins = row_of(streams->times + first, step, views);
        const Lanes speeds = (row_of(streams->times + first, step + 1, views) - begins) / (float)stride;
        for (int lane = 0; lane < LANES; lane++) {
            const float *values = job->values + job->starts[first + lane] * inputs, begin = begins[lane], speed = speeds[lane];
            const float *table = job->noise_table + (job->noise_starts[first + lane] + step * stride) * inputs;
            for (long i = 0; i < rows * inputs; i++) noise[i * LANES + lane] = table[i];
            for (int t = 0; t < rows; t++) {
                const float wanted = begin + speed * t, time = wanted < 0 ? 0 : wanted > last ? last : wanted;
                const int before = (int)(are_powers ? time + 0.5f : time);
                const float share = time - before, *near = values + before * inputs, *next = near + (before < last ? inputs : 0);
                float *to = own + t * inputs * LANES + lane;
                if (are_powers)
                    for (long i = 0; i < inputs; i++) to[i * LANES] = near[i];
                else
                    for (long i = 0; i < inputs; i++) to[i * LANES] = near[i] + share * (next[i] - near[i]);
            }
        }
    }
}

static void look_at_streams(const ConvJob *job, const TensorJob *x, int part, int64_t first)
{
    const StreamJob *streams = job->streams;
    const long inputs = x->channels, views = job->views;
    const float log_gain = streams->log_gain, log_level = streams->log_level;
    const float *mixes = streams->mixes + first, *lifts = streams->lifts + first, *levels = streams->noise_levels + first;
    const int64_t *partners = streams->partners;
    const Lanes *own = errors_of(x, part);
    Lanes *to = values_of(x, part);
    gather(job, x, part, first);
    for (int t = 0; t < x->steps; t++, own += inputs, to += inputs) {
        for (long i = 0; i < inputs; i++) {
            Lanes sum = row_of(lifts, i, views) + row_of(levels, i, views) * to[i];
            for (long k = PARTNERS * i; k < PARTNERS * (i + 1); k++) sum += row_of(mixes, k, views) * own[partners[k]];
            to[i] = log_gain != 0 ? (logarithm(1.0f + sum) - log_level) * log_gain : sum;
        }
    }
}

static double judge_streams(const ConvJob *job, const TensorJob *y, int part, int64_t first)
{
    const StreamJob *streams = job->streams;
    const int outputs = y->channels;
    const Lanes *logits = values_of(y, part);
    Lanes *error = errors_of(y, part), loss = 0;
    for (int t = 0; t < y->steps; t++, logits += outputs, error += outputs) {
        const Lanes label = row_of(streams->labels + first, t, job->views), share = row_of(streams->shares + first, t, job->views);
        const Lanes weight = row_of(streams->weights + first, t, job->views) / (float)y->steps;
        Lanes largest = logits[0], total = 0;
        for (int o = 0; o < outputs; o++) largest = larger(largest, logits[o]);
        for (int o = 0; o < outputs; o++) total += error[o] = decay(logits[o] - largest);
        const Lanes inverse = 1.0f / total, log_total = logarithm(total) + largest;
        for (int o = 0; o < outputs; o++) {
            const Lanes target = o ? only(label == (float)(o - 1), share) : 1.0f - share;
            loss += weight * target * (log_total - logits[o]);
            error[o] = flushed(error[o] * inverse - target, 1e-10f) * (weight / (float)CONV_BATCH);
        }
    }
    return sum_lanes(loss);
}
