#include "app/report/report.h"

#include <errno.h>
#include <jansson.h>
#include <stdio.h>

#include "app/version.h"
#include "engine/base/text.h"

enum {
    PROFILE_FORMAT_VERSION = 1
};

/* Each builder returns null when memory runs out; json_pack then frees its other parts. */
static json_t *append(json_t *array, json_t *item)
{
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static json_t *kernels_json(const struct phase_summary *summary)
{
    json_t *rows = json_array();
    for (const struct kernel_row *row = summary->rows; row < summary->rows + summary->row_count;
         row++)
        rows = append(rows,
                      json_pack("{ss sf sf sI sI sI sI}", "name", row->name, "seconds",
                                row->seconds, "share", row->share, "calls", (json_int_t)row->calls,
                                "items", (json_int_t)row->items, "bytes", (json_int_t)row->bytes,
                                "operations", (json_int_t)row->operations));
    return rows;
}

static json_t *threads_json(const struct report *report, enum profile_phase phase)
{
    json_t *rows = json_array();
    for (size_t thread = 0; thread < report->info->threads; thread++) {
        struct thread_row row = profile_thread(report->window, phase, thread);
        rows = append(rows,
                      json_pack("{so sf sf sf sf}", "cpu",
                                row.cpu < 0 ? json_null() : json_integer(row.cpu), "work_seconds",
                                row.work_seconds, "wait_seconds", row.wait_seconds, "spin_seconds",
                                row.spin_seconds, "sleep_seconds", row.sleep_seconds));
    }
    return rows;
}

static json_t *metrics_json(const struct phase_summary *summary)
{
    return json_pack("{sf sf sf sf sf}", "activity_ratio", summary->activity_ratio,
                     "average_active_threads", summary->average_active_threads,
                     "affinity_stability", summary->affinity_stability, "speedup_perfect_threading",
                     summary->speedup_perfect_threading, "speedup_perfect_balance",
                     summary->speedup_perfect_balance);
}

static json_t *phase_json(const struct report *report, enum profile_phase phase)
{
    struct phase_summary summary = profile_summarize(report->window, phase);
    return json_pack("{sI sf so so so}", "tokens", (json_int_t)summary.tokens, "seconds",
                     summary.seconds, "kernels", kernels_json(&summary), "threads",
                     threads_json(report, phase), "metrics", metrics_json(&summary));
}

static json_t *run_json(const struct report *report)
{
    const struct engine_info *info = report->info;
    char seed[24]; /* as text, since many readers of JSON round whole numbers above 2^53 */
    snprintf(seed, sizeof seed, "%llu", (unsigned long long)report->seed);
    return json_pack("{ss ss% ss ss sI sI sI sb ss}", "vitro", VITRO_VERSION, "model", info->name,
                     text_valid_length(span_of(info->name)), "quant", info->format, "isa",
                     info->isa, "threads", (json_int_t)info->threads, "context",
                     (json_int_t)info->context, "batch", (json_int_t)info->batch, "exact",
                     info->exact, "seed", seed);
}

static bool write_json(const json_t *root, const char *path, struct error *error)
{
    FILE *file = fopen(path, "we");
    if (!file)
        return FAIL(error, "%s: %s", path, strerror(errno));
    bool written = json_dumpf(root, file, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) == 0 &&
                   fputc('\n', file) != EOF;
    return (fclose(file) == 0 && written) || FAIL(error, "%s: %s", path, strerror(errno));
}

bool report_write_json(const struct report *report, const char *path, struct error *error)
{
    json_t *root =
        json_pack("{ss si so s{so so}}", "format", "vitro-profile", "version",
                  PROFILE_FORMAT_VERSION, "run", run_json(report), "phases", "prefill",
                  phase_json(report, PHASE_PREFILL), "decode", phase_json(report, PHASE_DECODE));
    bool written = root ? write_json(root, path, error) : FAIL_MEMORY(error);
    json_decref(root);
    return written;
}
