/* A depthwise causal convolution along a sequence. Its state is the latest inputs. */
#pragma once

#include "engine/model/loader.h"
#include "engine/model/workspace.h"

struct conv {
    size_t channels, taps;
    float *weights; /* [tap][channel]; the last tap multiplies the current input */
};

bool conv_load(struct loader *loader, const char *stem, size_t channels, struct conv *conv);

/* Some channels of all the pending rows of one sequence. */
struct conv_window {
    const struct conv *conv;
    float *state;
    size_t position, rows; /* the first row's position, and the number of rows */
    const float *inputs;   /* [row][stride], from the first row and channel zero */
    size_t stride;
    size_t first_channel, channels;
};

/* `inputs` holds every row of the pass. The convolution's state is at the start of the block's. */
struct conv_window conv_window_of(const struct forward *forward, const struct conv *conv,
                                  struct row_run run, const float *inputs, size_t stride);

/* The output for one of the window's rows. */
void conv_apply(const struct kernels *kernels, const struct conv_window *window, size_t row,
                float *out);

/* Keeps the inputs that later rows may need, without changing what conv_apply reads. */
void conv_save_inputs(const struct conv_window *window);

/* See struct block_type. */
struct state_layout conv_layout(const struct conv *conv);
size_t conv_copy(const struct conv *conv, float *state, size_t length, uint8_t *checkpoint,
                 bool restore);
void conv_commit(const struct conv *conv, float *state, struct state_commit commit);
