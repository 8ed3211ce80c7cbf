/* losses.py, for the views that start at `first`: sets the errors of `y`, and sums the losses. */
static double judge(const ConvJob *job, const TensorJob *y, int part, int64_t first)
{
    const int outputs = y->channels;
    const Lanes *answers = values_of(y, part);
    Lanes *error = errors_of(y, part), largest = answers[0], total = 0, loss = 0;
    for (int o = 0; o < outputs; o++) largest = larger(largest, answers[o]);
    for (int o = 0; o < outputs; o++) total += error[o] = decay(answers[o] - largest);
    for (int o = 0; o < outputs; o++) {
        Lanes target;
        for (int lane = 0; lane < LANES; lane++) target[lane] = job->targets[(first + lane) * outputs + o];
        if (job->loss == LOSS_CROSS_ENTROPY) {
            loss += target * (logarithm(total) - (answers[o] - largest));
            error[o] = (error[o] / total - target) / (float)CONV_BATCH;
        } else {
            const Lanes miss = answers[o] - target;
            loss += miss * miss / (float)outputs;
            error[o] = miss * (2.0f / CONV_BATCH / outputs);
        }
    }
    return sum_lanes(loss);
}
