#include "engine/profile/timeline.h"

#include <math.h>
#include <stdlib.h>

#include "engine/base/common.h"
#include "engine/profile/view.h"

struct timeline *timeline_create(size_t threads, size_t layers)
{
    struct timeline *timeline = calloc(1, sizeof *timeline + timeline_data_size(threads, layers));
    if (timeline)
        *timeline = (struct timeline){threads, layers, .data = (void *)(timeline + 1)};
    return timeline;
}

void timeline_destroy(struct timeline *timeline)
{
    free(timeline);
}

static void clamp_span(struct timeline_span *span, struct timeline_span bounds)
{
    span->began = (uint32_t)size_min(size_max(span->began, bounds.began), bounds.ended);
    span->ended = (uint32_t)size_min(size_max(span->ended, span->began), bounds.ended);
}

void timeline_clamp(struct timeline *timeline)
{
    struct timeline_data *data = timeline->data;
    data->step_count = size_min(data->step_count, timeline_capacity(timeline->layers));
    for (size_t i = 0; i < data->step_count; i++) {
        struct timeline_step *step = &data->steps[i];
        clamp_span(&step->span,
                   (struct timeline_span){i > 0 ? step[-1].span.ended : 0, UINT32_MAX});
        step->layer = (uint16_t)size_min(step->layer, timeline->layers);
        step->op %= OP_COUNT;
    }
    for (size_t thread = 0; thread < timeline->threads; thread++) {
        struct timeline_span *spans = timeline_spans(timeline, thread);
        for (size_t i = 0; i < data->step_count; i++)
            clamp_span(&spans[i], data->steps[i].span);
    }
}

struct timeline_part timeline_steps(const struct timeline *timeline, size_t first, size_t end)
{
    const struct timeline_step *steps = timeline->data->steps;
    struct timeline_part part = {timeline, first, end, {0}};
    if (first < end)
        part.span = (struct timeline_span){steps[first].span.began, steps[end - 1].span.ended};
    else if (first > 0) /* an empty part still lies within the token */
        part.span.began = part.span.ended = steps[first - 1].span.ended;
    return part;
}

/* The index after the run of steps that are in the same layer as `first`. */
static size_t end_of_layer(const struct timeline_data *data, size_t first)
{
    size_t end = first;
    while (end < data->step_count && data->steps[end].layer == data->steps[first].layer)
        end++;
    return end;
}

struct timeline_part timeline_layer(const struct timeline *timeline, size_t layer)
{
    const struct timeline_data *data = timeline->data;
    size_t first = 0;
    while (first < data->step_count &&
           data->steps[first].layer != size_min(layer + 1, timeline->layers))
        first++;
    if (layer >= timeline->layers)
        first = end_of_layer(data, first);
    return timeline_steps(timeline, first, end_of_layer(data, first));
}

size_t timeline_slowest_layer(const struct timeline *timeline)
{
    const struct timeline_data *data = timeline->data;
    size_t slowest = 0;
    double longest = 0;
    for (size_t first = 0; first < data->step_count; first = end_of_layer(data, first)) {
        struct timeline_part part = timeline_steps(timeline, first, end_of_layer(data, first));
        if (data->steps[first].layer > 0 && timeline_part_seconds(&part) > longest) {
            longest = timeline_part_seconds(&part);
            slowest = data->steps[first].layer - 1U;
        }
    }
    return slowest;
}

double timeline_place(const struct timeline_part *part, uint32_t time, size_t count)
{
    return ratio((double)time - part->span.began, part->span.ended - part->span.began) *
           (double)count;
}

/* The share of a cell that lies between two places. */
static double overlap(double from, double to, size_t cell)
{
    return fmax(fmin(to, (double)cell + 1) - fmax(from, (double)cell), 0);
}

void timeline_add_work(const struct timeline_part *part, size_t thread, float *cells, size_t count)
{
    const struct timeline_span *spans = timeline_spans(part->timeline, thread);
    for (size_t i = part->first; i < part->end; i++) {
        double from = timeline_place(part, spans[i].began, count);
        double to = timeline_place(part, spans[i].ended, count);
        for (size_t cell = (size_t)from; cell < count && (double)cell < to; cell++)
            cells[cell] += (float)overlap(from, to, cell);
    }
}

/* Error diffusion: of the ops that ran in a cell, it goes to the one with the most time that has
 * no cell yet. */
void timeline_assign_ops(const struct timeline_part *part, enum profile_op *cells, size_t count)
{
    const struct timeline_step *step = part->timeline->data->steps + part->first;
    const struct timeline_step *end = part->timeline->data->steps + part->end;
    double owed[OP_COUNT + 1] = {0};
    for (size_t cell = 0; cell < count; cell++) {
        enum profile_op chosen = OP_COUNT;
        double filled = 0;
        for (; step < end; step++) {
            double to = timeline_place(part, step->span.ended, count);
            double share = overlap(timeline_place(part, step->span.began, count), to, cell);
            owed[step->op] += share;
            filled += share;
            if (share > 0 && (chosen == OP_COUNT || owed[step->op] > owed[chosen]))
                chosen = step->op;
            if (to > (double)cell + 1)
                break;
        }
        owed[chosen] -= filled;
        cells[cell] = chosen;
    }
}

static double mean_end(const struct timeline *timeline, size_t step)
{
    double sum = 0, working = 0;
    for (size_t thread = 0; thread < timeline->threads; thread++) {
        struct timeline_span span = timeline_spans(timeline, thread)[step];
        sum += span.ended > span.began ? span.ended : 0;
        working += span.ended > span.began;
    }
    return ratio(sum, working);
}

struct timeline_outliers timeline_find_outliers(const struct timeline_part *part)
{
    const struct timeline *timeline = part->timeline;
    double late[PROFILE_THREAD_MAX] = {0}, worked[PROFILE_THREAD_MAX] = {0};
    size_t threads = size_min(timeline->threads, PROFILE_THREAD_MAX);
    for (size_t step = part->first; step < part->end; step++) {
        double mean = mean_end(timeline, step);
        for (size_t thread = 0; thread < threads; thread++) {
            struct timeline_span span = timeline_spans(timeline, thread)[step];
            late[thread] += span.ended > span.began ? fmax(span.ended - mean, 0) : 0;
            worked[thread] += span.ended - span.began;
        }
    }
    struct timeline_outliers outliers = {0};
    for (size_t thread = 0; thread < threads; thread++)
        outliers.latest = late[thread] > late[outliers.latest] ? thread : outliers.latest;
    outliers.late_seconds = timeline_seconds(late[outliers.latest]);
    worked[outliers.latest] = INFINITY;
    for (size_t thread = 0; thread < threads; thread++)
        outliers.idlest = worked[thread] < worked[outliers.idlest] ? thread : outliers.idlest;
    return outliers;
}
