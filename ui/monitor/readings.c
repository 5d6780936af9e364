#include "ui/monitor/readings.h"

#include <math.h>
#include <stdlib.h>

#include "engine/profile/timeline_record.h"

static const double sample_interval = 0.25;
static const double recent_interval = 1;

/* The ceilings are measured while the engine is idle, with no notification when they are ready. So
 * after a reply that lacked them, the profile is polled for a while. */
static const double ceilings_interval = 1;
static const double ceilings_timeout = 10;

struct readings *readings_create(const struct profile *profile)
{
    struct profile_view *view = profile_view_create_for(profile);
    struct readings *readings =
        view ? calloc(1, sizeof *readings + view->setup.threads * sizeof(struct series)) : NULL;
    if (!readings) {
        profile_view_destroy(view);
        return NULL;
    }
    readings->profile = profile;
    readings->view = view;
    profile_read_requests(profile, &readings->requests);
    readings->requests_at = profile_now(profile);
    readings->reply_start = profile_snapshot_create(profile);
    readings->previous = profile_snapshot_create(profile);
    readings->latest = profile_snapshot_create(profile);
    readings->nodes = calloc(profile_tree_capacity(view), sizeof *readings->nodes);
    readings->timeline = timeline_create(view->setup.threads, view->setup.layers);
    readings->spare_timeline = timeline_create(view->setup.threads, view->setup.layers);
    bool allocated = readings->reply_start && readings->previous && readings->latest &&
                     readings->nodes && readings->timeline && readings->spare_timeline;
    for (size_t i = 0; allocated && i < READINGS_RECENT; i++)
        allocated = (readings->recent[i] = profile_snapshot_create(profile)) != NULL;
    if (allocated)
        return readings;
    readings_destroy(readings);
    return NULL;
}

void readings_destroy(struct readings *readings)
{
    if (!readings)
        return;
    for (size_t i = 0; i < READINGS_RECENT; i++)
        profile_snapshot_destroy(readings->recent[i]);
    profile_snapshot_destroy(readings->reply_start);
    profile_snapshot_destroy(readings->previous);
    profile_snapshot_destroy(readings->latest);
    profile_view_destroy(readings->view);
    timeline_destroy(readings->timeline);
    timeline_destroy(readings->spare_timeline);
    free(readings->nodes);
    free(readings);
}

static void add_activity(struct readings *readings)
{
    struct profile_window window = {readings->previous, readings->latest};
    for (size_t thread = 0; thread < readings->view->setup.threads; thread++) {
        double work = 0;
        double wait = 0;
        for (enum profile_phase phase = 0; phase < PHASE_COUNT; phase++) {
            struct thread_row row = profile_thread(window, phase, thread);
            work += row.work_seconds;
            wait += row.wait_seconds;
        }
        struct series *series = &readings->activity[thread];
        if (work + wait > 0)
            series->values[series->added++ % SERIES_CAPACITY] = (float)(work / (work + wait));
    }
}

static void renew_timeline(struct readings *readings)
{
    struct timeline *next = readings->spare_timeline;
    if (profile_read_timeline(readings->profile, readings->timeline->serial, next)) {
        readings->spare_timeline = readings->timeline;
        readings->timeline = next;
    }
}

static void sample(struct readings *readings, double now)
{
    if (now >= readings->next_recent) {
        profile_snapshot_take(readings->recent[readings->recent_count++ % READINGS_RECENT],
                              readings->profile);
        readings->next_recent = now + recent_interval;
    }
    struct profile_snapshot *oldest = readings->previous;
    readings->previous = readings->latest;
    readings->latest = oldest;
    profile_snapshot_take(readings->latest, readings->profile);
    add_activity(readings);
    renew_timeline(readings);
    profile_read_requests(readings->profile, &readings->requests);
    readings->requests_at = profile_now(readings->profile);
    if (readings->ended)
        readings->requests.count = readings->requests.queued = 0;
}

bool readings_refresh(struct readings *readings, bool busy, double now)
{
    struct profile_state state = profile_state(readings->profile);
    state.running &= !readings->ended;
    bool wanted = now >= readings->due || state.replies != readings->state.replies ||
                  state.running != readings->state.running ||
                  state.has_ceilings != readings->state.has_ceilings;
    if (state.replies != readings->state.replies)
        profile_snapshot_take_reply_start(readings->reply_start, readings->profile);
    readings->refreshed = now;
    if (wanted) {
        readings->sampled = now;
        readings->state = state;
        readings->due = INFINITY;
        sample(readings, now);
    }
    if (busy || state.running || readings->requests.count > 0)
        readings->due = fmin(readings->due, now + sample_interval);
    return wanted;
}

double readings_deadline(const struct readings *readings)
{
    bool awaits_ceilings = readings->state.replies > 0 && !readings->state.has_ceilings &&
                           !readings_are_remote(readings) &&
                           readings->refreshed < readings->sampled + ceilings_timeout;
    return fmin(readings->due,
                awaits_ceilings ? readings->refreshed + ceilings_interval : INFINITY);
}

static const struct profile_snapshot *start_of(const struct readings *readings, enum period period)
{
    size_t oldest = readings->recent_count < READINGS_RECENT ? 0 : readings->recent_count;
    return period == PERIOD_REPLY    ? readings->reply_start
           : period == PERIOD_RECENT ? readings->recent[oldest % READINGS_RECENT]
                                     : NULL;
}

static enum profile_phase phase_of(const struct readings *readings, enum shown_phase shown)
{
    if (shown != SHOW_LATEST_PHASE)
        return shown == SHOW_DECODE ? PHASE_DECODE : PHASE_PREFILL;
    if (readings->state.running)
        return readings->view->phase;
    return readings->view->phases[PHASE_DECODE].seconds > 0 ? PHASE_DECODE : PHASE_PREFILL;
}

void readings_analyze(struct readings *readings, const struct choices *choices)
{
    const int *chosen = choices->values;
    readings->window =
        (struct profile_window){start_of(readings, chosen[CHOICE_PERIOD]), readings->latest};
    profile_view_fill(readings->view, readings->window);
    readings->choices = *choices;
    readings->phase = phase_of(readings, chosen[CHOICE_PHASE]);
    readings->advice_count = profile_advise(readings->view, readings->advice);
    if (chosen[CHOICE_TREE] != TREE_NONE)
        readings->node_count = profile_tree(
            readings->view, readings->phase,
            chosen[CHOICE_TREE] == TREE_BLOCKS ? GROUP_BY_BLOCK : GROUP_BY_LAYER, readings->nodes);
}
