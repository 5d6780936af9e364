/* The state is a ring of inputs indexed by position, followed by a tail. Up to PARTIAL_COMMIT_ROWS
 * pending rows fit in the ring without overwriting the history. The last inputs of a longer run are
 * held in the tail until the run is committed. */
#include "engine/model/conv.h"

#include <assert.h>

bool conv_load(struct loader *loader, const char *stem, size_t channels, struct conv *conv)
{
    size_t taps = loader->model->shape.recurrent.conv_taps;
    float *stored;
    if (!loader_floats(loader, stem, "weight", (struct matrix_size){taps, .rows = channels},
                       &stored))
        return false;
    *conv = (struct conv){channels, taps, loader_allocate(loader, taps * channels * sizeof(float))};
    for (size_t i = 0; conv->weights && i < taps * channels; i++)
        conv->weights[i % taps * channels + i / taps] = stored[i];
    return conv->weights != NULL;
}

static size_t history_of(const struct conv *conv)
{
    return conv->taps - 1;
}

static size_t ring_slots(const struct conv *conv)
{
    return history_of(conv) + PARTIAL_COMMIT_ROWS;
}

static float *ring_at(const struct conv *conv, float *state, size_t position)
{
    return state + position % ring_slots(conv) * conv->channels;
}

static float *tail_of(const struct conv *conv, float *state)
{
    return state + ring_slots(conv) * conv->channels;
}

struct conv_window conv_window_of(const struct forward *forward, const struct conv *conv,
                                  struct row_run run, const float *inputs, size_t stride)
{
    const struct batch_row *row = &forward->rows[run.first];
    assert(row->position == row->sequence->length && run.count == row->sequence->pending);
    return (struct conv_window){.conv = conv,
                                .state = (void *)workspace_state(forward, run.first)->fixed,
                                .position = row->position,
                                .rows = run.count,
                                .inputs = inputs + run.first * stride,
                                .stride = stride};
}

void conv_apply(const struct kernels *kernels, const struct conv_window *window, size_t row,
                float *out)
{
    const struct conv *conv = window->conv;
    /* Inputs before position zero are zeros, so their taps are left out. */
    size_t taps = size_min(conv->taps, window->position + row + 1);
    const float *inputs[CONV_TAPS_MAX];
    for (size_t back = 0; back < taps; back++) {
        const float *input = back <= row
                                 ? window->inputs + (row - back) * window->stride
                                 : ring_at(conv, window->state, window->position + row - back);
        inputs[taps - 1 - back] = input + window->first_channel;
    }
    const float *weights = conv->weights + (conv->taps - taps) * conv->channels;
    kernels->convolve(inputs, weights + window->first_channel, conv->channels, taps,
                      window->channels, out);
}

void conv_save_inputs(const struct conv_window *window)
{
    const struct conv *conv = window->conv;
    bool fits = window->rows <= PARTIAL_COMMIT_ROWS;
    size_t first = fits ? 0 : window->rows - history_of(conv);
    for (size_t row = first; row < window->rows; row++) {
        float *slot = fits ? ring_at(conv, window->state, window->position + row)
                           : tail_of(conv, window->state) + (row - first) * conv->channels;
        memcpy(slot + window->first_channel,
               window->inputs + row * window->stride + window->first_channel,
               window->channels * sizeof *slot);
    }
}

struct state_layout conv_layout(const struct conv *conv)
{
    size_t row = conv->channels * sizeof(float);
    return (struct state_layout){.fixed_size = (ring_slots(conv) + history_of(conv)) * row,
                                 .checkpoint_size = history_of(conv) * row};
}

size_t conv_copy(const struct conv *conv, float *state, size_t length, uint8_t *checkpoint,
                 bool restore)
{
    size_t size = conv->channels * sizeof *state, rows = size_min(length, history_of(conv));
    for (size_t row = 0; row < rows; row++)
        state_copy_bytes(ring_at(conv, state, length - rows + row), checkpoint + row * size, size,
                         restore);
    return rows * size;
}

void conv_commit(const struct conv *conv, float *state, struct state_commit commit)
{
    if (commit.pending <= PARTIAL_COMMIT_ROWS)
        return;
    assert(commit.kept == commit.pending);
    conv_copy(conv, state, commit.length + commit.kept, (uint8_t *)tail_of(conv, state), true);
}
