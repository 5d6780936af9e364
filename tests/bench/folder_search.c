/* folder_search FOLDER QUESTION...: for each question, a line with the seconds that the refresh and
 * the search took, and the number of files that were indexed. */
#include <stdio.h>

#include "app/index/index.h"
#include "app/index/sources.h"
#include "engine/base/clock.h"

static bool time_question(struct index *index, const char *question, struct error *error)
{
    struct index_summary summary;
    struct query query = {0};
    SCOPED(index_hits_free) struct index_hits hits = {0};
    double start = clock_seconds();
    if (!index_refresh(index, NULL, &summary, error))
        return false;
    double refreshed = clock_seconds();
    if (!query_build(&query, (const char *[QUERY_QUESTIONS]){question}))
        return FAIL_MEMORY(error);
    if (!index_search(index, &query, &hits, error))
        return false;
    printf("%f %f %zu\n", refreshed - start, clock_seconds() - refreshed, summary.indexed);
    return true;
}

int main(int count, char **arguments)
{
    struct error error = {.message = "usage: folder_search FOLDER QUESTION..."};
    json_t *source = count > 2 ? source_create(arguments[1], arguments[1], NULL, &error) : NULL;
    json_auto_t *sources = json_pack("[o]", source);
    struct index *index = sources ? index_create(sources, false) : NULL;
    bool ok = index != NULL;
    for (int i = 2; ok && i < count; i++)
        ok = time_question(index, arguments[i], &error);
    index_destroy(index);
    if (!ok)
        fprintf(stderr, "%s\n", error.message);
    return !ok;
}
