/* The profiles of one report, with the ranks of each parallel job gathered into one run. */
#pragma once

#include "app/profile/profile_file.h"
#include "engine/profile/advice.h"

struct report_run {
    char label[96];               /* from its file's name; untrusted */
    struct span stem;             /* its first path, without ".json" */
    bool ranked;                  /* that path also ended in a rank, which `stem` omits */
    struct profile_file *records; /* by rising rank; only one outside a launcher */
    size_t count, capacity;
};

/* The first run is the baseline. */
struct comparison {
    struct report_run *runs;
    size_t count;
};

static inline const struct report_run *runs_end(const struct comparison *comparison)
{
    return comparison->runs + comparison->count;
}

/* Fills a zeroed comparison, which must be freed even if this fails. The paths must outlive it. */
bool comparison_read(struct comparison *comparison, char *const *paths, size_t count,
                     struct error *error);
void comparison_free(struct comparison *comparison);

/* The first rank's, which stands for the run wherever a mean would make no sense. */
static inline const struct profile_view *run_view(const struct report_run *run)
{
    return run->records[0].view;
}

/* Each kind of advice once, with the text of the first rank that it applies to. */
struct run_advice {
    struct advice items[ADVICE_MAX];
    size_t ranks[ADVICE_MAX]; /* how many each applies to */
    size_t count;
};

struct run_advice run_advise(const struct report_run *run);

/* The names of the rows that any run has in this phase: the first run's longest first, and "wait"
 * and "other" last. Returns how many. */
size_t comparison_kernels(const struct comparison *comparison, enum profile_phase phase,
                          const char *names[PROFILE_ROW_MAX]);

/* One setting of a run's set-up, as text. */
struct run_info {
    const char *key;
    char text[320]; /* untrusted; empty if it is not known */
};

/* False once `index` is past the last. With `readable`, sizes have units. */
bool run_info_get(const struct report_run *run, size_t index, bool readable,
                  struct run_info *setting);

/* Whether any two runs know it and disagree. */
bool run_info_differs(const struct comparison *comparison, size_t index);
