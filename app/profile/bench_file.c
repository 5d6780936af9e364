#include "app/profile/bench_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "app/profile/fields.h"
#include "engine/base/json_file.h"

struct stored_row {
    uint64_t version;
    struct bench_case what;
    struct measurement measurement;
    double deviation;
};

#define FIELD(key, kind, member, required) \
    PROFILE_FIELD(struct stored_row, key, kind, member, required)

static const struct profile_field row_fields[] = {
    FIELD("format_version", COUNT, version, false),
    FIELD("avg_ts", REAL, measurement.speed, true),
    FIELD("model_filename", TEXT, what.model, true),
    FIELD("n_threads", COUNT, what.threads, true),
    FIELD("n_batch", COUNT, what.batch, true),
    FIELD("n_prompt", COUNT, what.prompt, true),
    FIELD("n_gen", COUNT, what.generated, true),
    FIELD("n_depth", COUNT, what.depth, false),
    FIELD("stddev_ts", REAL, deviation, true),
    FIELD("n_repetitions", COUNT, measurement.samples, false),
    FIELD("cpu_wait", REAL, measurement.cpu_wait, false),
    FIELD("unix_time_ms", COUNT, measurement.time_ms, false),
    {0},
};

bool bench_file_is(struct span text)
{
    size_t at = 0;
    while (at < text.size && text.data[at] && strchr(" \t\r\n", text.data[at]))
        at++;
    return at < text.size && text.data[at] == '[';
}

static bool read_row(const json_t *object, struct stored_row *row, struct error *error)
{
    bool read = fields_read(object, row_fields, row, error);
    if (row->version > BENCH_FILE_VERSION)
        return FAIL(error, "version %" PRIu64 " needs a newer vitro; this one reads version %d",
                    row->version, BENCH_FILE_VERSION);
    struct measurement *measurement = &row->measurement;
    read = read && (measurement->speed > 0 || FAIL(error, "avg_ts should be above 0"));
    if (!read)
        return FAIL_IN(error, "not a model's result from `vitro bench -o json`");
    if (measurement->samples > 0)
        measurement->error =
            row->deviation / sqrt((double)measurement->samples) / measurement->speed;
    return true;
}

static bool is_same_test(const struct bench_case *a, const struct bench_case *b)
{
    return a->prompt == b->prompt && a->generated == b->generated && a->depth == b->depth;
}

/* A bit for each of the model, the threads and the batch size in which they differ. */
static unsigned differences(const struct bench_case *a, const struct bench_case *b)
{
    return (strcmp(a->model, b->model) != 0 ? 1U : 0) | (a->threads != b->threads ? 2U : 0) |
           (a->batch != b->batch ? 4U : 0);
}

/* The first row of the same test that matches in the `must_agree` bits, or `count`. */
static size_t find_row(const struct bench_results *results, const struct bench_case *what,
                       unsigned must_agree)
{
    size_t index = 0;
    while (index < results->count &&
           (!is_same_test(&results->rows[index].what, what) ||
            (differences(&results->rows[index].what, what) & must_agree) != 0))
        index++;
    return index;
}

/* A row that one file has twice counts once, since both are from one process. */
static bool add_row(struct bench_results *results, const struct stored_row *stored,
                    struct error *error)
{
    size_t index = find_row(results, &stored->what, ~0U);
    if (index == BENCH_ROWS_MAX)
        return FAIL(error, "at most %d different rows can be compared", BENCH_ROWS_MAX);
    struct bench_row *rows =
        array_reserve(results->rows, &results->capacity, index + 1, sizeof *rows);
    if (!rows)
        return FAIL_MEMORY(error);
    results->rows = rows;
    if (index == results->count)
        rows[results->count++] = (struct bench_row){.what = stored->what};
    if (rows[index].latest_file != results->files)
        speed_series_add(&rows[index].speed, stored->measurement);
    rows[index].latest_file = results->files;
    return true;
}

bool bench_results_add(struct bench_results *results, struct span text, struct error *error)
{
    json_auto_t *list = json_parse(text, JSON_DECODE_INT_AS_REAL, error);
    if (!list)
        return FAIL_IN(error, "no results can be read");
    if (json_array_size(list) == 0)
        return FAIL(error, "there are no results in it; `vitro bench -o json` writes them");
    results->files++;
    for (size_t i = 0; i < json_array_size(list); i++) {
        struct stored_row row = {0};
        if (!read_row(json_array_get(list, i), &row, error) || !add_row(results, &row, error))
            return FAIL_IN(error, "row %zu", i + 1);
    }
    return true;
}

void bench_results_free(struct bench_results *results)
{
    free(results->rows);
}

const struct bench_row *bench_results_match(const struct bench_results *results,
                                            const struct bench_case *what)
{
    unsigned varied = 0;
    for (size_t i = 1; i < results->count; i++)
        varied |= differences(&results->rows[0].what, &results->rows[i].what);
    size_t index = find_row(results, what, varied);
    return index < results->count ? &results->rows[index] : NULL;
}

struct bench_test_name bench_test_name(const struct bench_case *what)
{
    struct bench_test_name name;
    int length = snprintf(name.text, sizeof name.text, "%s%" PRIu64, what->prompt ? "pp" : "tg",
                          what->prompt + what->generated);
    if (what->depth > 0)
        snprintf(name.text + length, sizeof name.text - (size_t)length, " @ d%" PRIu64,
                 what->depth);
    return name;
}
