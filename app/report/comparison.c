#include "app/report/comparison.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "app/base/paths.h"
#include "engine/base/file.h"
#include "engine/base/json_file.h"

static bool drop_suffix(struct span *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool ends = text->size > size && memcmp(text->data + text->size - size, suffix, size) == 0;
    text->size -= ends ? size : 0;
    return ends;
}

/* "out/p" for out/p.json, and for out/p.3.json if that is rank 3's. */
static struct span stem_of(const char *path, const struct run_origin *origin, bool *ranked)
{
    struct span stem = span_of(path);
    char rank[24];
    snprintf(rank, sizeof rank, ".%" PRIu64, origin->rank);
    drop_suffix(&stem, ".json");
    *ranked = origin->launched && drop_suffix(&stem, rank);
    return stem;
}

/* Ranks do not communicate, so they share no job id. Files with their original names must have the
 * same stem; renamed files are matched by their set-up alone. */
static bool belongs_to(const struct report_run *run, const struct profile_file *record,
                       const char *path)
{
    const struct profile_setup *ours = &run_view(run)->setup;
    const struct profile_setup *theirs = &record->view->setup;
    if (!record->origin.launched || !run->records[0].origin.launched ||
        record->origin.size != run->records[0].origin.size ||
        strcmp(ours->model, theirs->model) != 0 || strcmp(ours->format, theirs->format) != 0 ||
        ours->context != theirs->context || ours->batch != theirs->batch)
        return false;
    for (size_t i = 0; i < run->count; i++) {
        if (run->records[i].origin.rank == record->origin.rank)
            return false;
    }
    bool ranked;
    struct span stem = stem_of(path, &record->origin, &ranked);
    return !ranked || !run->ranked ||
           (stem.size == run->stem.size && memcmp(stem.data, run->stem.data, stem.size) == 0);
}

static struct report_run *begin_run(struct comparison *comparison, struct span stem)
{
    struct report_run *run = &comparison->runs[comparison->count++];
    run->stem = stem;
    return run;
}

static struct report_run *run_of_record(struct comparison *comparison,
                                        const struct profile_file *record, const char *path)
{
    for (struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        if (run->count > 0 && !run->repeated && belongs_to(run, record, path))
            return run;
    }
    bool ranked;
    struct report_run *run = begin_run(comparison, stem_of(path, &record->origin, &ranked));
    run->ranked = ranked;
    return run;
}

/* Takes the record's view, unless it fails. */
static bool add_record(struct report_run *run, struct profile_file *record, struct error *error)
{
    if (run->repeated && record->origin.launched && record->origin.size != 1)
        return FAIL(error, "it is one rank of a job, and a folder's files count as repetitions; "
                           "name the ranks' files instead");
    struct profile_file *records =
        array_reserve(run->records, &run->capacity, run->count + 1, sizeof *records);
    if (!records)
        return FAIL_MEMORY(error);
    size_t place = run->count++;
    for (; place > 0 && records[place - 1].origin.rank > record->origin.rank; place--)
        records[place] = records[place - 1];
    records[place] = *record;
    record->view = NULL;
    run->records = records;
    return true;
}

/* `folder` is the run of the folder that the file is in, or null. */
static bool add_text(struct comparison *comparison, struct report_run *folder, const char *path,
                     struct span text, struct error *error)
{
    bool is_bench = bench_file_is(text);
    if (is_bench && comparison->runs->count == 0) {
        struct span stem = span_of(path);
        drop_suffix(&stem, ".json");
        return bench_results_add(&(folder ? folder : begin_run(comparison, stem))->bench, text,
                                 error);
    }
    SCOPED(profile_file_free) struct profile_file record = {0};
    if (!is_bench && !profile_file_parse(&record, text, error))
        return false;
    if (is_bench || comparison_is_of_bench(comparison))
        return FAIL(error, "profiles cannot be compared with results of `vitro bench`");
    return add_record(folder ? folder : run_of_record(comparison, &record, path), &record, error);
}

static bool add_file(struct comparison *comparison, struct report_run *folder, const char *path,
                     struct error *error)
{
    SCOPED_BUFFER text = {0};
    return file_read_text_within(path, PROFILE_FILE_BYTES_MAX, &text, error) &&
           (add_text(comparison, folder, path, buffer_span(&text), error) ||
            FAIL_IN(error, "%s", path));
}

static int is_json_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && path_ends_with(entry->d_name, ".json");
}

static bool add_folder(struct comparison *comparison, const char *path, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(path, &entries, is_json_file, versionsort);
    if (count < 0)
        return FAIL(error, "%s: %s", path, strerror(errno));
    struct span stem = span_of(path);
    while (drop_suffix(&stem, "/"))
        continue;
    struct report_run *run = begin_run(comparison, stem);
    run->repeated = true;
    bool added = count > 0 || FAIL(error, "%s: there is no .json file in this folder", path);
    for (int i = 0; i < count; i++) {
        SCOPED_BUFFER file = {0};
        added = added && folder_path(path, entries[i]->d_name, &file, error) &&
                add_file(comparison, run, file.data, error);
        free(entries[i]);
    }
    free(entries);
    return added;
}

/* A label omits the folders that all the paths share. */
static void label_runs(struct comparison *comparison)
{
    struct span first = comparison->runs[0].stem;
    size_t shared = first.size;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        while (shared > 0 && (first.data[shared - 1] != '/' || shared > run->stem.size ||
                              memcmp(first.data, run->stem.data, shared) != 0))
            shared--;
    }
    for (struct report_run *run = comparison->runs; run < runs_end(comparison); run++)
        memcpy(run->label, run->stem.data + shared,
               size_min(run->stem.size - shared, sizeof run->label - 1));
}

bool comparison_read(struct comparison *comparison, char *const *paths, size_t count,
                     struct error *error)
{
    comparison->runs = calloc(count, sizeof *comparison->runs);
    if (!comparison->runs)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        struct stat status;
        bool is_folder = stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode);
        if (!(is_folder ? add_folder(comparison, paths[i], error)
                        : add_file(comparison, NULL, paths[i], error)))
            return false;
    }
    label_runs(comparison);
    return true;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++) {
        for (size_t rank = 0; rank < comparison->runs[i].count; rank++)
            profile_file_free(&comparison->runs[i].records[rank]);
        free(comparison->runs[i].records);
        bench_results_free(&comparison->runs[i].bench);
    }
    free(comparison->runs);
}

struct run_advice run_advise(const struct report_run *run)
{
    struct run_advice all = {.count = 0};
    for (size_t rank = 0; rank < run->count; rank++) {
        struct advice advice[ADVICE_MAX];
        size_t own = profile_advise(run->records[rank].view, advice);
        for (size_t i = 0; i < own; i++) {
            size_t place = 0;
            while (place < all.count && all.items[place].id != advice[i].id)
                place++;
            if (all.ranks[place]++ == 0)
                all.items[all.count++] = advice[i];
        }
    }
    return all;
}

size_t comparison_kernels(const struct comparison *comparison, enum profile_phase phase,
                          const char *names[PROFILE_ROW_MAX])
{
    bool named[OP_COUNT + 1] = {[OP_COUNT] = true};
    size_t count = 0;
    for (const struct report_run *run = comparison->runs; run < runs_end(comparison); run++) {
        for (size_t rank = 0; rank < run->count; rank++) {
            const struct phase_summary *summary = &run->records[rank].view->phases[phase];
            for (const struct kernel_row *row = summary->rows; row < kernel_rows_end(summary);
                 row++) {
                if (!named[row->op])
                    names[count++] = row->name;
                named[row->op] = true;
            }
        }
    }
    if (count > 0) {
        names[count++] = PROFILE_WAIT;
        names[count++] = PROFILE_OTHER;
    }
    return count;
}
