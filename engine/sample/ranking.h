/* Scored ids, sorted only as far as someone asks: highest score first, then lowest id. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct candidate {
    float score;
    int32_t id;
};

/* The items are a heap, followed by those already ranked, the best last. */
struct ranking {
    struct candidate *items;
    size_t count;
    size_t unranked;
};

struct ranking ranking_begin(struct candidate *items, size_t count);

/* The candidate of this rank, from 0. */
struct candidate ranking_at(struct ranking *ranking, size_t rank);
