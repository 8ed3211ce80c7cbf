/* Views.array of views.py: fills `x` from the views that start at `first`. The last one repeats. */
static void look(const ConvJob *job, const TensorJob *x, int part, int64_t first)
{
    const int inputs = x->channels, last = x->steps - 1;
    const float offset = job->offset, level = job->noise;
    const float *windows[LANES], *noises[LANES];
    Lanes starts, speeds, gains, lifts;
    int is_plain[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t view = first + lane < job->views ? first + lane : job->views - 1;
        const float *warp = job->warps + 4 * view;
        windows[lane] = job->values + job->starts[view] * inputs;
        noises[lane] = job->noise_table + job->noise_starts[view];
        starts[lane] = warp[0], speeds[lane] = warp[1], gains[lane] = warp[2], lifts[lane] = warp[3];
        is_plain[lane] = level == 0 && offset == 0 && warp[0] == 0 && warp[1] == 1;
    }
    float *step = (float *)values_of(x, part);
    for (int t = 0; t <= last; t++, step += inputs * LANES) {
        for (int lane = 0; lane < LANES; lane++) {
            const float gain = gains[lane], *window = windows[lane];
            float *to = step + lane;
            if (is_plain[lane]) {
                for (int i = 0; i < inputs; i++) to[i * LANES] = window[t * inputs + i] * gain;
                continue;
            }
            const float *offsets = noises[lane], *noise = offsets + (t + 1) * inputs, lift = lifts[lane];
            float time = starts[lane] + speeds[lane] * t;
            time = time < 0 ? 0 : time > last ? last : time;
            const int before = (int)time, after = before < last ? inputs : 0;
            const float share = time - before, *near = window + before * inputs;
            for (int i = 0; i < inputs; i++) {
                const float value = near[i] + share * (near[i + after] - near[i]);
                to[i * LANES] = value * gain + (lift + offset * offsets[i] + level * noise[i]);
            }
        }
    }
}
