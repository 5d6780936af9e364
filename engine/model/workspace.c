#include "engine/model/workspace.h"

#include "engine/threads/partition.h"

/* A batch with rows of both phases divides its time and its work between them by rows. */
bool workspace_dispatch(struct forward *forward, struct pool_job job, struct profile_zone zone)
{
    size_t decode_rows = forward->batch->decode_rows;
    zone.profile = forward->profile;
    zone.phase = decode_rows > 0 ? PHASE_DECODE : PHASE_PREFILL;
    zone.layer = forward->layer < forward->shape->layers ? forward->layer + 1 : 0;
    zone.planned = forward->is_planning;
    struct profile_zone decode = zone;
    if (decode_rows > 0 && decode_rows < forward->count) {
        decode.bytes = zone.bytes * decode_rows / forward->count;
        decode.operations = zone.operations * decode_rows / forward->count;
        zone.phase = PHASE_PREFILL;
        zone.bytes -= decode.bytes;
        zone.operations -= decode.operations;
        decode.planned = false;
        job.second_share = (double)decode_rows / (double)forward->count;
        job.second_zone = &decode;
    }
    job.zone = &zone;
    job.cancel = forward->batch->cancel;
    forward->serial++;
    forward->is_planning = true;
    return pool_run(forward->pool, &job);
}

void workspace_add_residual(const struct forward *forward, size_t row, size_t first,
                            const float *output, float weight, size_t count)
{
    float *x = forward->residual + row * forward->shape->width + first;
    forward->kernels->blend(x, 1, output, weight * forward->shape->residual_scale, count, x);
}

bool workspace_for_each_row(struct forward *forward, void (*run)(void *, size_t, size_t),
                            void *context, struct profile_zone zone)
{
    return workspace_dispatch(forward, (struct pool_job){run, context, .items = forward->count},
                              zone);
}

struct scheduled_ranges {
    const struct range_job *job;
    const struct teams *teams;
    struct schedule schedule;
};

static void run_range(void *context, size_t item, size_t worker)
{
    const struct scheduled_ranges *ranges = context;
    struct team_range own = schedule_item(&ranges->schedule, item);
    size_t first = team_share(ranges->teams, own.team, ranges->job->units).begin;
    ranges->job->run(ranges->job->context,
                     (struct unit_range){first + own.range.begin, first + own.range.end}, worker);
}

bool workspace_for_ranges(struct forward *forward, const struct range_job *job,
                          struct profile_zone zone)
{
    struct scheduled_ranges ranges = {job, .teams = pool_teams(forward->pool)};
    for (size_t team = 0; team < ranges.teams->count; team++) {
        struct unit_range share = team_share(ranges.teams, team, job->units);
        schedule_add(&ranges.schedule,
                     (struct partition){share.end - share.begin, ranges.teams->team[team].workers,
                                        job->largest, .parts = 1});
    }
    const struct pool_job items = {run_range, &ranges, ranges.schedule.items,
                                   .team_ends = ranges.schedule.ends};
    return workspace_dispatch(forward, items, zone);
}

static void move_row(struct forward *forward, size_t from, size_t to)
{
    size_t width = forward->shape->width, size = width * sizeof(float);
    forward->rows[to] = forward->rows[from];
    memcpy(forward->residual + to * width, forward->residual + from * width, size);
    if (forward->embedded)
        memcpy(forward->embedded + to * width, forward->embedded + from * width, size);
    for (enum rope_kind kind = 0; kind < ROPE_KINDS; kind++)
        memcpy(workspace_rotations(forward, kind, to), workspace_rotations(forward, kind, from),
               forward->shape->ropes[kind].size / 2 * sizeof(struct rope_rotation));
}

void workspace_keep_rows(struct forward *forward, bool (*wanted)(const struct batch_row *))
{
    size_t kept = 0;
    for (size_t row = 0; row < forward->count; row++) {
        if (!wanted(&forward->rows[row]))
            continue;
        if (kept < row)
            move_row(forward, row, kept);
        kept++;
    }
    forward->count = kept;
}

size_t workspace_find_runs(const struct forward *forward, struct row_run *runs)
{
    size_t count = 0;
    for (size_t i = 0; i < forward->count; i++) {
        const struct batch_row *row = &forward->rows[i];
        if (i > 0 && row[-1].sequence == row->sequence && row[-1].position + 1 == row->position)
            runs[count - 1].count++;
        else
            runs[count++] = (struct row_run){i, 1};
    }
    return count;
}
