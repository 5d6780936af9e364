#include "engine/sample/ranking.h"

#include <stdbool.h>

static bool outranks(struct candidate a, struct candidate b)
{
    return a.score > b.score || (a.score == b.score && a.id < b.id);
}

/* Puts `item` at `place` or below, where the heap has a hole. */
static void sift_down(struct ranking *ranking, size_t place, struct candidate item)
{
    struct candidate *heap = ranking->items;
    for (size_t child = 2 * place + 1; child < ranking->unranked; child = 2 * place + 1) {
        if (child + 1 < ranking->unranked && outranks(heap[child + 1], heap[child]))
            child++;
        if (!outranks(heap[child], item))
            break;
        heap[place] = heap[child];
        place = child;
    }
    heap[place] = item;
}

struct ranking ranking_begin(struct candidate *items, size_t count)
{
    struct ranking ranking = {items, count, count};
    for (size_t place = count / 2; place-- > 0;)
        sift_down(&ranking, place, items[place]);
    return ranking;
}

struct candidate ranking_at(struct ranking *ranking, size_t rank)
{
    while (ranking->count - ranking->unranked <= rank) {
        struct candidate best = ranking->items[0];
        sift_down(ranking, 0, ranking->items[--ranking->unranked]);
        ranking->items[ranking->unranked] = best;
    }
    return ranking->items[ranking->count - 1 - rank];
}
