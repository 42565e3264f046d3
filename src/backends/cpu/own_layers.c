#include "backends/cpu/own_layers.h"

#include "backends/cpu/cpu.h"

#include <string.h>

/* Larger tiles save more multiplications and have more weights, four times as many at 4. On a small
 * image a weight is used so seldom that fetching it costs more than is saved. */
size_t winograd_tile(const layer *of)
{
    if (of->kind != LAYER_CONVOLUTION || of->window != 3 || of->stride != 1 || of->accumulates ||
        of->activation != ACTIVATION_RELU || of->in.channels != of->out.channels ||
        of->in.height < 14) {
        return 0;
    }
    return of->in.height >= 28 ? 4 : 2;
}

size_t own_scratch_bytes(const network *model)
{
    size_t most = 1;
    for (const layer *each = model->layers; each < model->layers + model->count; each++) {
        const size_t tile = winograd_tile(each);
        const size_t floats = tile ? winograd_scratch_floats(tile, each->in.channels)
                                   : attention_scratch_floats(each->sequence);
        most = floats > most ? floats : most;
    }
    return most * sizeof(float);
}

static size_t divide_up(size_t count, size_t by)
{
    return (count + by - 1) / by;
}

static void embed(void *argument, size_t thread)
{
    const own_layer *self = argument;
    const size_t channels = self->of->out.channels;
    const size_t end = cpu_share(self->scratch->on, self->of->out.height, thread + 1);
    for (size_t row = cpu_share(self->scratch->on, self->of->out.height, thread); row < end;
         row++) {
        const float *token = self->weights + (size_t)self->in[row] * channels;
        const float *position = self->weights + (VOCABULARY + row % self->of->sequence) * channels;
#pragma omp simd
        for (size_t i = 0; i < channels; i++) {
            self->out[row * channels + i] = token[i] + self->bias[i] + position[i];
        }
    }
}

static void copy_rows(void *argument, size_t thread)
{
    const own_layer *self = argument;
    const size_t channels = self->of->out.channels;
    const size_t end = cpu_share(self->scratch->on, self->of->out.height, thread + 1);
    for (size_t row = cpu_share(self->scratch->on, self->of->out.height, thread); row < end;
         row++) {
        memcpy(self->out + row * channels, self->in + row * self->of->sequence * channels,
               channels * sizeof(float));
    }
}

static void normalise(void *argument, size_t thread)
{
    const own_layer *self = argument;
    const size_t channels = self->of->out.channels;
    const size_t first = cpu_share(self->scratch->on, self->of->out.height, thread);
    self->kernels->normalise(&(norm_task){
        self->in + first * channels, self->out + first * channels, self->weights, self->bias,
        cpu_share(self->scratch->on, self->of->out.height, thread + 1) - first, channels,
        NORM_EPSILON});
}

/* A thread takes a run of queries, counting through every head of every sequence. */
static void attend(void *argument, size_t thread)
{
    const own_layer *self = argument;
    const size_t width = self->of->out.channels;
    const size_t heads = width / HEAD_CHANNELS;
    const size_t sequence = self->of->sequence;
    const size_t end = cpu_share(self->scratch->on, self->of->out.height * heads, thread + 1);
    for (size_t next = cpu_share(self->scratch->on, self->of->out.height * heads, thread);
         next < end;) {
        const size_t query = next % sequence;
        const size_t first_row = next / sequence / heads * sequence;
        const size_t channel = next / sequence % heads * HEAD_CHANNELS;
        const size_t count = sequence - query < end - next ? sequence - query : end - next;
        const float *in = self->in + first_row * 3 * width + channel;
        self->kernels->attend(
            &(attention_task){in + query * 3 * width, in + width, in + 2 * width, 3 * width,
                              self->out + (first_row + query) * width + channel, width, count,
                              sequence, thread_block(self->scratch, thread)});
        next += count;
    }
}

bool suits_own_dense(const layer *of)
{
    return of->kind == LAYER_DENSE && of->out.channels % WIDEST_PANEL == 0 &&
           of->activation != ACTIVATION_RELU && of->activation != ACTIVATION_TANH;
}

/* The outputs are shared out as far as they divide evenly among the threads, and then the rows. */
static dense_task dense_share(const own_layer *self, size_t thread)
{
    static const dense_activation activations[] = {
        [ACTIVATION_GELU] = DENSE_GELU, [ACTIVATION_GELU_TANH] = DENSE_GELU_TANH};
    const layer *of = self->of;
    const size_t threads = cpu_threads(self->scratch->on);
    const size_t panels = of->out.channels / WIDEST_PANEL;
    size_t groups = threads;
    while (threads % groups != 0 || panels % groups != 0) {
        groups--;
    }
    const size_t rows = shape_rows(of->out);
    const size_t first = thread / groups * rows / (threads / groups);
    return (dense_task){(thread / groups + 1) * rows / (threads / groups) - first,
                        of->in.channels,
                        of->out.channels,
                        self->in + first * of->in.channels,
                        self->out + first * of->out.channels,
                        self->weights,
                        self->bias,
                        of->accumulates,
                        activations[of->activation],
                        thread % groups * of->out.channels / groups,
                        of->out.channels / groups};
}

static void dense(void *argument, size_t thread)
{
    const own_layer *self = argument;
    const dense_task task = dense_share(self, thread);
    self->kernels->dense(&task);
}

typedef struct {
    const own_layer *into;
    const float *rows;
} packing;

static void pack_dense(void *argument, size_t thread)
{
    const packing *task = argument;
    const own_layer *self = task->into;
    const size_t outputs = self->of->out.channels;
    const size_t first =
        WIDEST_PANEL * cpu_share(self->scratch->on, outputs / WIDEST_PANEL, thread);
    const size_t end =
        WIDEST_PANEL * cpu_share(self->scratch->on, outputs / WIDEST_PANEL, thread + 1);
    self->kernels->pack_dense(self->of->in.channels, outputs, first, end - first, task->rows,
                              self->weights);
}

void pack_own_layer(const own_layer *self, const float *rows)
{
    if (self->tile) {
        self->kernels->pack_winograd(self->tile, self->of->in.channels, rows, self->weights);
    } else {
        cpu_launch(self->scratch->on, pack_dense, &(packing){self, rows});
    }
}

/* Tiles are shared out first. Where there are too few for the threads, so are the channels. */
static void convolve(void *argument, size_t thread)
{
    const own_layer *self = argument;
    const tensor_shape shape = self->of->out;
    const size_t threads = cpu_threads(self->scratch->on);
    const size_t across = divide_up(shape.height, self->tile);
    const size_t tiles = shape.images * across * across;
    const size_t even_runs = threads * divide_up(tiles, threads * MOST_TILES);
    const size_t runs =
        even_runs < divide_up(tiles, TILE_ROWS) ? even_runs : divide_up(tiles, TILE_ROWS);
    const size_t panels = shape.channels / WIDEST_PANEL;
    size_t groups = 1;
    while (2 * groups * runs <= threads && panels % (2 * groups) == 0) {
        groups *= 2;
    }
    const size_t end = cpu_share(self->scratch->on, runs * groups, thread + 1);
    for (size_t task = cpu_share(self->scratch->on, runs * groups, thread); task < end; task++) {
        const size_t first = task / groups * tiles / runs;
        self->kernels->winograd(&(winograd_task){
            self->tile, shape.height, shape.channels, self->block ? self->block : shape.channels,
            self->in, self->out, self->weights, self->bias, first,
            (task / groups + 1) * tiles / runs - first, task % groups * shape.channels / groups,
            shape.channels / groups, thread_block(self->scratch, thread)});
    }
}

void run_own_layer(const own_layer *self)
{
    static cpu_step *const steps[] = {
        [LAYER_CONVOLUTION] = convolve, [LAYER_DENSE] = dense,      [LAYER_EMBEDDING] = embed,
        [LAYER_NORM] = normalise,       [LAYER_ATTENTION] = attend, [LAYER_ROWS] = copy_rows};
    cpu_launch(self->scratch->on, steps[self->of->kind], (void *)self);
}

typedef struct {
    const network_request *request;
    const layer *of;
    float *rows;
    bool failed;
    error *problem;
} fetching;

static void fetch_share(void *argument, size_t thread)
{
    fetching *task = argument;
    const size_t first = cpu_share(task->request->on, weight_rows(task->of), thread);
    const size_t count = cpu_share(task->request->on, weight_rows(task->of), thread + 1) - first;
    error problem;
    if (!weights_read(task->request->weights, task->of, first, count,
                      task->rows + first * weight_columns(task->of), &problem)) {
#pragma omp critical
        {
            task->failed = true;
            *task->problem = problem;
        }
    }
}

bool cpu_fetch_weights(const network_request *request, const layer *of, float *rows, error *problem)
{
    fetching task = {request, of, rows, .problem = problem};
    cpu_launch(request->on, fetch_share, &task);
    return !task.failed;
}
