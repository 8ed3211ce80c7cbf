/* ImageViews.array of image_views.py: fills `x` from the views that start at `first`. */

INLINE Lanes clamped(Lanes place, float last) { return either(place > last, (Lanes)last, larger(place, 0.0f)); }

static void look_at_images(const ConvJob *job, const TensorJob *x, int part, int64_t first)
{
    const int channels = x->channels, width = job->width, height = x->steps / width;
    const float *images[LANES];
    Lanes warp[8], *to = values_of(x, part);
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t view = first + lane < job->views ? first + lane : job->views - 1;
        images[lane] = job->values + job->starts[view] * channels;
        for (int i = 0; i < 8; i++) warp[i][lane] = job->warps[8 * view + i];
    }
    for (int row = 0; row < height; row++) for (int column = 0; column < width; column++) {
        const Lanes down = clamped(warp[0] * (float)row + warp[1] * (float)column + warp[2], height - 1);
        const Lanes across = clamped(warp[3] * (float)row + warp[4] * (float)column + warp[5], width - 1);
        const Bits top = __builtin_convertvector(clamped(down, height - 2), Bits);
        const Bits left = __builtin_convertvector(clamped(across, width - 2), Bits);
        const Lanes lower = down - __builtin_convertvector(top, Lanes), further = across - __builtin_convertvector(left, Lanes);
        const Bits place = (top * width + left) * channels;
        for (int c = 0; c < channels; c++) {
            Lanes near[4];
            _Pragma("unroll") for (int lane = 0; lane < LANES; lane++)
                EACH(i) near[i][lane] = images[lane][place[lane] + c + (i / 2 * width + i % 2) * channels];
            const Lanes above = near[0] + further * (near[1] - near[0]), below = near[2] + further * (near[3] - near[2]);
            *to++ = (above + lower * (below - above)) * warp[6] + warp[7];
        }
    }
}
