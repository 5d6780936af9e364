/* The results of `vitro bench -o json`, read back to compare them with others. */
#pragma once

#include "engine/base/buffer.h"
#include "engine/bench/statistics.h"

enum {
    BENCH_FILE_VERSION = 1, /* the first release wrote no version */
    BENCH_ROWS_MAX = 4096,
};

/* What a row measured. */
struct bench_case {
    char model[512]; /* as it was named; untrusted */
    uint64_t threads, batch;
    uint64_t prompt, generated, depth;
};

struct bench_row {
    struct bench_case what;
    struct speed_series speed; /* a measurement from each file that has the row */
    size_t latest_file;        /* the number of the last file that had the row */
};

/* Zeroed, it is empty. */
struct bench_results {
    struct bench_row *rows;
    size_t count, capacity;
    size_t files;
};

/* Whether the text is a JSON list, which no profile is. */
bool bench_file_is(struct span text);

/* Adds one file's rows, as repetitions of those that earlier files had. */
bool bench_results_add(struct bench_results *results, struct span text, struct error *error);
void bench_results_free(struct bench_results *results);

/* The row of the same test; null if there is none. The model, thread count and batch size must
 * match only if they vary within `results`, so that any two single runs can be compared. */
const struct bench_row *bench_results_match(const struct bench_results *results,
                                            const struct bench_case *what);

struct bench_test_name {
    char text[64];
};

/* "pp512", "tg128 @ d4096". */
struct bench_test_name bench_test_name(const struct bench_case *what);
