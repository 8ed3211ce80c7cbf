/* Gradient boosting on histograms. learn/boosting.py describes the method.
 *
 * A row's `slopes` are the pull on each output, then the sum of the outputs' bends, then 1 for
 * counting. A histogram sums those by input and level.
 */
#include "lanes.h"

#include "job.h"

typedef float Four __attribute__((ext_vector_type(4), aligned(4)));
typedef float LooseLanes __attribute__((ext_vector_type(LANES), aligned(4)));

typedef struct {
    int32_t start, end, depth; /* its rows lie between these in `order` */
    int32_t left;              /* its children are this node and the next; 0 in a leaf */
    int32_t feature, level;    /* of its best split */
    float gain;
    float *histogram;
} Node;
_Static_assert(sizeof(Node) <= 8 * NODE_WORDS, "job.py must set more memory aside");

static int64_t stride(const TreeJob *job) { return (job->outputs + 5) / 4 * 4; }
static int64_t cells(const TreeJob *job) { return job->inputs * job->levels * stride(job); }

INLINE void add(float *to, const float *more, int64_t count, float sign)
{
    for (int64_t i = 0; i < count; i += 4) *(Four *)&to[i] += sign * *(const Four *)&more[i];
}

/* From the sums so far: the slopes, each output's own bend, and the mean loss. */
static double find_slopes(TreeJob *job)
{
    const int64_t outputs = job->outputs, width = stride(job);
    LooseLanes *const answers = (LooseLanes *)job->scratch;
    double loss = 0;
    for (int64_t first = 0; first < job->rows; first += LANES) {
        const int count = job->rows - first < LANES ? (int)(job->rows - first) : LANES;
        Lanes largest = -1e30f, total = 0.0f, log_total = 0.0f;
        for (int64_t o = 0; o < outputs; o++) {
            for (int i = 0; i < LANES; i++) answers[o][i] = job->sums[(first + (i < count ? i : 0)) * outputs + o];
            largest = either(answers[o] > largest, answers[o], largest);
        }
        if (job->classify) {
            for (int64_t o = 0; o < outputs; o++) total += answers[o] = decay(answers[o] - largest);
            for (int64_t o = 0; o < outputs; o++) answers[o] /= total;
            log_total = largest + logarithm(total);
        }
        for (int i = 0; i < count; i++) {
            const int64_t row = first + i;
            const float weight = job->importance[row];
            float *const slopes = &job->slopes[row * width], all_bends = 0, own_loss = 0;
            for (int64_t o = 0; o < outputs; o++) {
                const float answer = answers[o][i], target = job->targets[row * outputs + o];
                const float pull = target - answer;
                slopes[o] = weight * pull;
                all_bends += job->bends[row * outputs + o] = weight * (job->classify ? answer * (1 - answer) : 1);
                own_loss += job->classify ? target * (log_total[i] - job->sums[row * outputs + o]) : pull * pull / outputs;
            }
            slopes[outputs] = all_bends / outputs;
            slopes[outputs + 1] = 1;
            loss += weight * own_loss;
        }
    }
    return loss / job->rows;
}

static void fill(const TreeJob *job, const Node *node)
{
    const int64_t width = stride(job), inputs = job->inputs, pitch = job->levels * width;
    for (int64_t i = 0; i < cells(job); i += 4) *(volatile Four *)&node->histogram[i] = 0.0f;
    for (int32_t at = node->start; at < node->end; at++) {
        const uint8_t *const levels = &job->binned[job->order[at] * inputs];
        const float *const slopes = &job->slopes[job->order[at] * width];
        for (int64_t o = 0; o < width; o += 4) {
            const Four some = *(const Four *)&slopes[o];
            float *cell = &node->histogram[o];
            for (int64_t i = 0; i < inputs; i++, cell += pitch) *(Four *)&cell[levels[i] * width] += some;
        }
    }
}

/* Twice the fall in loss from a leaf with these sums. */
INLINE float merit(const TreeJob *job, const float *sums)
{
    float squares = 0;
    for (int64_t o = 0; o < job->outputs; o++) squares += sums[o] * sums[o];
    return squares / (__builtin_fmaxf(sums[job->outputs], 0) + (float)job->l2);
}

/* Where levels without rows follow the best one, the split lies in the middle of that gap. */
static void find_split(const TreeJob *job, Node *node)
{
    const int64_t width = stride(job), count = job->outputs + 1;
    float *const all = job->scratch, *const left = &all[width], *const right = &left[width];
    for (int64_t o = 0; o < width; o += 4) *(volatile Four *)&all[o] = 0.0f;
    for (int64_t level = 0; level < job->levels; level++) add(all, &node->histogram[level * width], width, 1);
    const float before = merit(job, all);
    node->gain = 0;
    for (int32_t input = 0; input < job->inputs; input++) {
        const float *const cell = &node->histogram[input * job->levels * width];
        for (int64_t o = 0; o < width; o++) left[o] = 0, right[o] = all[o];
        for (int32_t level = 0, last = 0; level < job->levels && right[count] >= job->fewest_rows; level++) {
            if (cell[level * width + count] == 0) continue;
            const float gain = left[count] < job->fewest_rows ? 0 : merit(job, left) + merit(job, right) - before;
            if (gain > node->gain) node->gain = gain, node->feature = input, node->level = (last + level - 1) / 2;
            add(left, &cell[level * width], width, 1);
            add(right, &cell[level * width], width, -1);
            last = level;
        }
    }
}

/* The smaller child's histogram is counted. The other's is what that leaves of the parent's. */
static void split(TreeJob *job, Node *node, Node *children, float *spare, int is_last)
{
    int32_t middle = node->start, end = node->end;
    while (middle < end) {
        const int32_t row = job->order[middle];
        if (job->binned[row * job->inputs + node->feature] <= node->level) {
            middle++;
        } else {
            job->order[middle] = job->order[--end];
            job->order[end] = row;
        }
    }
    for (int side = 0; side < 2; side++) {
        Node *const child = &children[side];
        child->start = side ? middle : node->start, child->end = side ? node->end : middle;
        child->depth = node->depth + 1, child->left = 0, child->gain = 0;
    }
    if (is_last || node->depth + 1 == job->most_depth) return;
    const int smaller = node->end - middle < middle - node->start;
    children[smaller].histogram = spare, children[!smaller].histogram = node->histogram;
    fill(job, &children[smaller]);
    add(node->histogram, spare, cells(job), -1);
    find_split(job, &children[0]);
    find_split(job, &children[1]);
}

/* Writes a subtree in preorder, and adds its leaves to the sums of their rows. */
static void write_out(TreeJob *job, const Node *nodes, const Node *node)
{
    const int64_t outputs = job->outputs;
    if (node->left) {
        const int64_t at = job->splits++;
        job->features[at] = node->feature, job->cuts[at] = node->level;
        write_out(job, nodes, &nodes[node->left]);
        job->lefts[at] = (int32_t)(job->splits - at - 1);
        write_out(job, nodes, &nodes[node->left + 1]);
        return;
    }
    for (int64_t o = 0; o < outputs; o++) {
        double pull = 0, bend = job->l2;
        for (int32_t at = node->start; at < node->end; at++) {
            pull += job->slopes[job->order[at] * stride(job) + o];
            bend += job->bends[job->order[at] * outputs + o];
        }
        const double step = job->classify ? __builtin_fmin(__builtin_fmax(pull / bend, -LARGEST_STEP), LARGEST_STEP) : pull / bend;
        const float value = job->leaves[job->leaf_count * outputs + o] = (float)(job->rate * step);
        for (int32_t at = node->start; at < node->end; at++) job->sums[job->order[at] * outputs + o] += value;
    }
    job->leaf_count++;
}

/* Grows the next tree, best split first. Returns the loss before it. */
EXPORT double boost(TreeJob *job)
{
    Node *const nodes = (Node *)job->nodes;
    const double loss = find_slopes(job);
    const int64_t first_split = job->splits;
    for (int32_t row = 0; row < job->rows; row++) job->order[row] = row;
    nodes[0].start = nodes[0].depth = nodes[0].left = 0;
    nodes[0].end = (int32_t)job->rows, nodes[0].histogram = job->histograms;
    fill(job, nodes);
    find_split(job, nodes);
    for (int32_t leaves = 1; leaves < job->most_leaves; leaves++) {
        Node *best = 0;
        for (Node *node = nodes; node < &nodes[2 * leaves - 1]; node++) {
            if (!node->left && node->gain > (best ? best->gain : LEAST_GAIN)) best = node;
        }
        if (!best) break;
        best->left = 2 * leaves - 1;
        split(job, best, &nodes[best->left], &job->histograms[leaves * cells(job)], leaves + 1 == job->most_leaves);
    }
    write_out(job, nodes, nodes);
    job->sizes[job->trees++] = (int32_t)(job->splits - first_split);
    return loss;
}
