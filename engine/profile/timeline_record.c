/* The block's copy is under a seqlock of two serial numbers, so that a reader that takes the words
 * in order, as an export does, can check it. The writer raises the last word, stores the data, and
 * raises the first. A copy is whole if the two agree. */
#include "engine/profile/timeline_record.h"

#include "engine/profile/block.h"

static const uint64_t RECORDING_PERIOD = 500000000; /* nanoseconds */

_Static_assert(sizeof(struct timeline_span) == sizeof(counter) &&
                   sizeof(struct timeline_step) % sizeof(counter) == 0,
               "a timeline is copied in words");

static counter *first_serial(const struct profile *profile)
{
    return block_timeline(profile);
}

static counter *last_serial(const struct profile *profile)
{
    return block_timeline(profile) + block_timeline_words(profile->shape) - 1;
}

/* A range of a timeline's data, in bytes. */
struct piece {
    size_t offset, size;
};

/* The data in use is one piece for each thread, and one that ends with the steps. */
static struct piece piece_in_use(const struct timeline *timeline, size_t index, size_t steps)
{
    if (index == timeline->threads)
        return (struct piece){0, sizeof *timeline->data + steps * sizeof(struct timeline_step)};
    return (struct piece){
        (size_t)((char *)timeline_spans(timeline, index) - (char *)timeline->data),
        steps * sizeof(struct timeline_span)};
}

static void store_piece(const struct profile *profile, const void *data, struct piece piece)
{
    for (size_t at = piece.offset; at < piece.offset + piece.size; at += sizeof(counter)) {
        uint64_t word;
        memcpy(&word, (const char *)data + at, sizeof word);
        atomic_store_explicit(first_serial(profile) + 1 + at / sizeof word, word,
                              memory_order_release);
    }
}

static void load_piece(const struct profile *profile, void *data, struct piece piece)
{
    for (size_t at = piece.offset; at < piece.offset + piece.size; at += sizeof(counter)) {
        uint64_t word = atomic_load(first_serial(profile) + 1 + at / sizeof word);
        memcpy((char *)data + at, &word, sizeof word);
    }
}

static void publish(const struct profile *profile, const struct timeline *timeline)
{
    size_t steps = size_min(timeline->data->step_count, timeline_capacity(timeline->layers));
    uint64_t serial = atomic_fetch_add(last_serial(profile), 1) + 1;
    for (size_t i = 0; i <= timeline->threads; i++)
        store_piece(profile, timeline->data, piece_in_use(timeline, i, steps));
    atomic_store(first_serial(profile), serial);
}

bool profile_read_timeline(const struct profile *profile, uint64_t known, struct timeline *timeline)
{
    timeline->serial = atomic_load(first_serial(profile));
    if (timeline->serial == known)
        return false;
    load_piece(profile, timeline->data, (struct piece){0, sizeof *timeline->data});
    size_t steps = size_min(timeline->data->step_count, timeline_capacity(timeline->layers));
    for (size_t i = 0; i <= timeline->threads; i++)
        load_piece(profile, timeline->data, piece_in_use(timeline, i, steps));
    timeline_clamp(timeline);
    return atomic_load(last_serial(profile)) == timeline->serial;
}

void profile_copy_timeline(struct profile *to, const struct profile *from)
{
    const struct timeline timeline = {from->shape.threads, from->shape.layers - 1,
                                      counter_read(first_serial(from)),
                                      (void *)(first_serial(from) + 1)};
    if (timeline.serial == counter_read(last_serial(from)))
        publish(to, &timeline);
}

void profile_begin_timeline(struct profile *profile, size_t tokens, size_t depth)
{
    profile_finish_timeline(profile->drafts_for ? profile->drafts_for : profile);
    if (profile->drafts_for || profile_is_paused(profile) || tokens == 0 ||
        counter_read(&profile->tally->counted_until) < profile->next_timeline)
        return;
    *profile->timeline->data = (struct timeline_data){.tokens = tokens, .depth = depth};
    profile->timeline_began = counter_read(&profile->tally->counted_until);
    profile->next_timeline = profile->timeline_began + RECORDING_PERIOD;
    profile->recording = profile->timeline;
}

static struct timeline_span span_of_interval(const struct profile *profile, struct interval time)
{
    return (struct timeline_span){
        (uint32_t)size_min((time.began - profile->timeline_began) / TIMELINE_TICK, UINT32_MAX),
        (uint32_t)size_min((time.ended - profile->timeline_began) / TIMELINE_TICK, UINT32_MAX)};
}

static bool has_room(const struct timeline *timeline)
{
    return timeline->data->step_count < timeline_capacity(timeline->layers);
}

void profile_record_work(const struct profile *profile, size_t worker, struct interval work)
{
    const struct timeline *timeline = profile->recording;
    if (has_room(timeline))
        timeline_spans(timeline, worker)[timeline->data->step_count] =
            span_of_interval(profile, work);
}

void profile_record_step(const struct profile *profile, struct interval dispatch, size_t layer,
                         enum profile_op op, size_t items)
{
    struct timeline_data *data = profile->recording->data;
    if (has_room(profile->recording))
        data->steps[data->step_count++] = (struct timeline_step){
            span_of_interval(profile, dispatch), (uint32_t)items, (uint16_t)layer, (uint16_t)op};
}

/* Steps after the last OP_EMIT belong to the next token, and are dropped. */
void profile_finish_timeline(struct profile *profile)
{
    const struct timeline *timeline = profile->recording;
    if (!timeline)
        return;
    struct timeline_data *data = timeline->data;
    size_t recorded = data->step_count;
    while (data->step_count > 0 && data->steps[data->step_count - 1].op != OP_EMIT)
        data->step_count--;
    if (data->step_count > 0 && data->steps[data->step_count - 1].span.ended < UINT32_MAX)
        publish(profile, timeline);
    for (size_t thread = 0; thread < timeline->threads; thread++)
        memset(timeline_spans(timeline, thread), 0, recorded * sizeof(struct timeline_span));
    profile->recording = NULL;
}
