/* A full-text index of the passages of some sources, in SQLite's FTS5. Each set of sources has a
 * file of its own in the user's cache, which any number of processes may share. The results depend
 * only on the files and the query. */
#pragma once

#include <jansson.h>

#include "app/index/query.h"
#include "engine/base/progress.h"

enum { INDEX_HITS_MAX = 64 };

struct index;

struct index_summary {
    size_t files;      /* that have text */
    size_t indexed;    /* files that were new or had changed */
    size_t unreadable; /* files and folders */
    uint64_t bytes;
};

struct index_hit {
    const char *file; /* its label; valid until the next refresh, and the same pointer for each */
    size_t number;    /* among the passages of that file */
    size_t line;
    struct buffer text;
};

struct index_hits {
    struct index_hit items[INDEX_HITS_MAX]; /* in the order in which to send them */
    size_t count;
    bool matched; /* if no word was found, these are the beginnings of files */
};

/* `sources` is an array, as sources.h describes. Null when memory runs out. */
struct index *index_create(json_t *sources, bool in_memory);
void index_destroy(struct index *index);

bool index_is_of(const struct index *index, const json_t *sources);

/* Indexes the files that are new or have changed, and erases those that are gone. If `progress`
 * stops it, the work so far is kept. */
bool index_refresh(struct index *index, const struct progress *progress,
                   struct index_summary *summary, struct error *error);

/* After a refresh. Fills zeroed hits, which must be freed even if this fails. */
bool index_search(struct index *index, const struct query *query, struct index_hits *hits,
                  struct error *error);
void index_hits_free(struct index_hits *hits);

/* After a failure: deletes a file that is damaged or of another version, or else moves to memory.
 * True if it is worth refreshing again. */
bool index_recover(struct index *index);
