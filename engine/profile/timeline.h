/* The timeline of one decoded token: each dispatch from its forward pass to its emission, and when
 * each thread worked on it. Also the queries that the monitor draws it with. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "engine/profile/zones.h"

enum {
    TIMELINE_TICK = 32,          /* nanoseconds, so a token may last two minutes */
    TIMELINE_LAYER_STEPS = 32,   /* more than any layer has */
    TIMELINE_OUTPUT_STEPS = 512, /* and more than it takes to sample for a whole batch */
};

/* In ticks since the token began. */
struct timeline_span {
    uint32_t began, ended;
};

struct timeline_step {
    struct timeline_span span;
    uint32_t items;
    uint16_t layer; /* from 1; 0 outside the layers */
    uint16_t op;
};

/* Plain data, which the profile's block holds as it is. The steps are followed by each thread's
 * span in each step, which is empty if the thread took no item. */
struct timeline_data {
    uint64_t tokens; /* in the pass: more than one with drafts, or with several replies */
    uint64_t depth;  /* of the first of them in its context */
    uint64_t step_count;
    struct timeline_step steps[];
};

struct timeline {
    size_t threads, layers;
    uint64_t serial; /* tells a profile's timelines apart; zero for none */
    struct timeline_data *data;
};

static inline size_t timeline_capacity(size_t layers)
{
    return TIMELINE_LAYER_STEPS * layers + TIMELINE_OUTPUT_STEPS;
}

static inline size_t timeline_data_size(size_t threads, size_t layers)
{
    size_t step_size = sizeof(struct timeline_step) + threads * sizeof(struct timeline_span);
    return sizeof(struct timeline_data) + timeline_capacity(layers) * step_size;
}

/* The thread's spans, indexed by step. */
static inline struct timeline_span *timeline_spans(const struct timeline *timeline, size_t thread)
{
    size_t capacity = timeline_capacity(timeline->layers);
    struct timeline_span *spans = (void *)(timeline->data->steps + capacity);
    return spans + thread * capacity;
}

static inline double timeline_seconds(double ticks)
{
    return ticks * TIMELINE_TICK * 1e-9;
}

/* An empty timeline. Null when memory runs out. */
struct timeline *timeline_create(size_t threads, size_t layers);
void timeline_destroy(struct timeline *timeline);

/* Makes another process's data safe to use: the steps in order, and each span within its step. */
void timeline_clamp(struct timeline *timeline);

/* Consecutive steps, and the time from the first one's start to the last one's end. */
struct timeline_part {
    const struct timeline *timeline;
    size_t first, end;
    struct timeline_span span;
};

struct timeline_part timeline_steps(const struct timeline *timeline, size_t first, size_t end);

/* `layer` is from 0. The one after the last is the output: the logits, sampling and emitting. */
struct timeline_part timeline_layer(const struct timeline *timeline, size_t layer);
size_t timeline_slowest_layer(const struct timeline *timeline);

static inline double timeline_part_seconds(const struct timeline_part *part)
{
    return timeline_seconds(part->span.ended - part->span.began);
}

/* These cut the part's time into `count` equal cells. */

/* Where a time lies, from 0 to `count`. */
double timeline_place(const struct timeline_part *part, uint32_t time, size_t count);

/* Adds to each cell the share of it that the thread worked. */
void timeline_add_work(const struct timeline_part *part, size_t thread, float *cells, size_t count);

/* Gives each cell one of the ops that ran in it, or OP_COUNT if none did. Each op gets cells in
 * proportion to its time, even if it is never the longest in one. */
void timeline_assign_ops(const struct timeline_part *part, enum profile_op *cells, size_t count);

/* The threads that stand out, which a mean over many would hide. */
struct timeline_outliers {
    size_t latest;       /* it finished furthest behind the mean of the working threads */
    double late_seconds; /* added over the steps */
    size_t idlest;       /* of the others, the one that worked least */
};

struct timeline_outliers timeline_find_outliers(const struct timeline_part *part);
