/* The files of one report: profiles, or results of `vitro bench`. The ranks of a parallel job are
 * gathered into one run, and so are the files of a folder. */
#pragma once

#include "app/profile/bench_file.h"
#include "app/profile/profile_file.h"
#include "engine/profile/advice.h"

struct report_run {
    char label[96];               /* from its file's name; untrusted */
    struct span stem;             /* its first path, without ".json" */
    bool ranked;                  /* that path also ended in a rank, which `stem` omits */
    struct profile_file *records; /* one for each rank, in order, or each file of a folder */
    size_t count, capacity;
    bool repeated;              /* it is a folder, whose files are repetitions */
    struct bench_results bench; /* in place of the records */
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

/* Whether the runs are results of `vitro bench`, which have no records. Kinds are never mixed. */
static inline bool comparison_is_of_bench(const struct comparison *comparison)
{
    return comparison->runs->bench.count > 0;
}

/* The word for one of the run's records. */
static inline const char *run_part_name(const struct report_run *run)
{
    return run->repeated ? "file" : "rank";
}

/* Fills a zeroed comparison, which must be freed even if this fails. The paths must outlive it. */
bool comparison_read(struct comparison *comparison, char *const *paths, size_t count,
                     struct error *error);
void comparison_free(struct comparison *comparison);

/* The first record's view, which represents the run wherever a mean would make no sense. */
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
