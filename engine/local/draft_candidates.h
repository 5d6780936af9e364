/* The files on disk that could draft for a model, judged by their headers. */
#pragma once

#include "engine/backend/config.h"
#include "engine/model/model.h"

enum { DRAFT_CANDIDATES_MAX = 16 }; /* also the most headers that are read in full */

struct draft_candidate {
    const char *path;
    double penalty; /* zero for an ideal draft model; a head is better still */
};

/* Zeroed, it is empty. */
struct draft_candidates {
    struct draft_candidate items[DRAFT_CANDIDATES_MAX]; /* the best first */
    size_t count;
    struct buffer paths;
};

/* Fills an empty list with the files that have the model's vocabulary and are small enough. */
void draft_candidates_find(struct draft_candidates *candidates, const struct engine_config *config,
                           const struct model *model);
void draft_candidates_free(struct draft_candidates *candidates);
